//! Colliders that move once a frame or in bursts, and volumes that move far from the origin.

use std::time::Duration;

use bevy::time::TimeUpdateStrategy;

use super::*;

/// Runs frames of these lengths in turn.
fn run_frames(tank: &mut Tank, lengths: &[f32], seconds: f32) {
    let count = seconds * lengths.len() as f32 / lengths.iter().sum::<f32>();
    for &length in lengths.iter().cycle().take(count.round() as usize) {
        tank.app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(length))).update();
        tank.compute().sync().unwrap();
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moved {
    EachTick,
    EachFrame,
    EveryFourthTick,
}

/// Puts an entity where `place` says, for the seconds since this call.
fn animate(tank: &mut Tank, entity: Entity, moved: Moved, place: impl Fn(f32) -> Transform + Send + Sync + 'static) {
    let start = tank.app.world().resource::<Time<Virtual>>().elapsed_secs();
    let system = move |mut all: Query<&mut Transform>, time: Res<Time>, mut runs: Local<u32>| {
        *runs += 1;
        if let Ok(mut transform) = all.get_mut(entity)
            && (moved != Moved::EveryFourthTick || runs.is_multiple_of(4))
        {
            *transform = place(time.elapsed_secs() - start);
        }
    };
    match moved {
        Moved::EachFrame => tank.app.add_systems(Update, system),
        Moved::EachTick | Moved::EveryFourthTick => tank.app.add_systems(FixedUpdate, system),
    };
}

#[test]
fn a_shut_box_of_thin_walls_keeps_its_water_at_16_frames_a_second() {
    for is_flat in [true, false] {
        for &backend in backends_at_length(is_flat) {
            for moved in [Moved::EachFrame, Moved::EveryFourthTick] {
                let tank = &mut Tank::new(backend, volume(is_flat, vec3(6.4, 3.0, 0.2), 0.1), |_| {});
                let bucket = tank.spawn(Vec3::ZERO, ());
                for side in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y] {
                    let wall = Cuboid::from_size(vec3(1.6, 1.6, 9.0) - 1.6 * side.abs());
                    tank.spawn(0.8 * side, (FluidCollider::new(wall), ChildOf(bucket)));
                }
                tank.spawn([0.0, -0.3, 0.0], FluidFill::new(Cuboid::new(1.4, 0.8, 1.0), WATER));
                tank.settle();
                // It starts at its full speed of 6 m/s.
                animate(tank, bucket, moved, |time| {
                    Transform::from_xyz(2.0 * (3.0 * time).sin(), 0.0, 0.0)
                        .with_rotation(Quat::from_rotation_z(1.5 * time))
                });
                run_frames(tank, &[1.0 / 16.0], soak(1.25, 6.0));
                // The fluid's copy of the box catches up.
                let place = *tank.get::<Transform>(bucket);
                tank.app.add_systems(FixedPostUpdate, stop_at(bucket, place).before(FluidSystems));
                tank.run(0.3);
                let inside =
                    |it: &&Vec3| (place.rotation.inverse() * (**it - place.translation)).abs().max_element() < 0.8;
                let positions = tank.positions();
                assert!(positions.len() > 400);
                assert_eq!(positions.iter().filter(inside).count(), positions.len(), "{moved:?} on {}", tank.name);
            }
        }
    }
}

fn stop_at(entity: Entity, place: Transform) -> impl Fn(Query<&mut Transform>) {
    move |mut all| *all.get_mut(entity).unwrap() = place
}

#[test]
fn a_steady_motion_is_steady_for_the_fluid_at_any_frame_rate() {
    let cases: [(Moved, &[f32], f32); 6] = [
        (Moved::EachTick, &[1.0 / 16.0], 0.1),
        (Moved::EachFrame, &[1.0 / 16.0], 0.1),
        (Moved::EachFrame, &[1.0 / 55.0], 0.1),
        (Moved::EachFrame, &[1.0 / 144.0], 0.1),
        (Moved::EachFrame, &[0.03, 0.05, 0.04], 0.35),
        (Moved::EveryFourthTick, &[1.0 / 60.0], 0.1),
    ];
    for (moved, frames, share) in cases {
        let mut fluid = Fluid::new_2d(vec2(8.0, 2.0), 0.25).with_gravity(Vec3::ZERO);
        fluid.wall_friction = 0.0;
        let tank = &mut Tank::new(Backend::Cpu, fluid, |_| {});
        let piston = tank.spawn([-3.0, 0.0, 0.0], FluidCollider::new(Rectangle::new(1.0, 9.0)));
        tank.spawn([-2.0, 0.0, 0.0], FluidFill::new(Rectangle::new(1.0, 2.0), WATER));
        // The drag keeps the water against the piston, so that it has that one's speed.
        tank.spawn(Vec3::ZERO, FluidForce::current(Circle::new(9.0), Vec3::ZERO, 30.0));
        tank.settle();
        animate(tank, piston, moved, |time| Transform::from_xyz(2.0 * time - 3.0, 0.0, 0.0));
        run_frames(tank, frames, 0.7);
        let (sender, speeds) = std::sync::mpsc::channel();
        tank.app.add_systems(FixedLast, move |state: Single<&FluidState>| {
            sender.send(mean(state.particles().iter().map(|it| it.velocity.x))).unwrap();
        });
        run_frames(tank, frames, 0.5);
        let speeds = Vec::from_iter(speeds.try_iter());
        assert!(speeds.len() > 25);
        let error = quantile(speeds.iter().map(|speed| (speed / 2.0 - 1.0).abs()), 1.0);
        tank.expect_below(&format!("the error in the speed, {moved:?} in frames of {frames:?}"), error, share);
    }
}

#[test]
fn water_on_a_ship_far_from_the_origin_is_as_it_is_there() {
    for is_flat in [true, false] {
        let cases = [(0.0, false), (1e5, false), (0.0, true), (1e5, true)];
        let [near, far, near_hull, hull] = cases.map(|(distance, has_body)| {
            let eddy = EddyPlugin::default().deterministic();
            let tank = &mut Tank::with(eddy, volume(is_flat, vec3(4.0, 3.0, 0.5), 0.25), |_| {});
            let course = move |time: f32| {
                let place = Transform::from_xyz(distance + 7.3 * time, 0.0, -0.7 * distance);
                place.with_rotation(Quat::from_rotation_y(0.4 * time))
            };
            let ship = tank.app.world_mut().spawn(course(0.0)).id();
            if has_body {
                let mut body = FluidBody::new(1e3, Vec3::splat(1e3));
                (body.velocity, body.angular_velocity) = (7.3 * Vec3::X, 0.4 * Vec3::Y);
                tank.app.world_mut().entity_mut(ship).insert(body);
            }
            let deck = tank.spawn([3.1, 0.7, -9.2], ChildOf(ship));
            tank.app.world_mut().entity_mut(tank.fluid).insert(ChildOf(deck));
            // No node is equally deep under two of its faces, where the last bit would choose between them.
            tank.spawn([0.3, -1.0, 0.0], (FluidCollider::new(Cuboid::new(1.14, 0.7, 9.0)), ChildOf(deck)));
            tank.spawn([3.1, -0.3, -9.2], (FluidFill::new(Cuboid::new(4.0, 2.0, 1.0), WATER), ChildOf(ship)));
            animate(tank, ship, Moved::EachTick, course);
            tank.run(0.5);
            tank.expect_errors(&[]);
            (tank.positions(), tank.speed())
        });
        assert!(near.0.len() > 300 && near == far, "a speed of {} in place of {}", far.1, near.1);
        assert!(near_hull == hull, "a speed of {} on a body, in place of {}", hull.1, near_hull.1);
        assert!(hull.1 < 1.2 * near.1, "a speed of {} on a body, in place of {}", hull.1, near.1);
    }
}
