//! What the game does while a fluid stands still, and avian's own clock and gravity.

use bevy::ecs::entity_disabling::Disabled;

use super::*;

fn set_paused(tank: &mut Tank, is_paused: bool) {
    let mut clock = tank.app.world_mut().resource_mut::<SimulationClock>();
    if is_paused { clock.pause() } else { clock.unpause() }
}

#[test]
fn a_paddle_that_was_moved_during_a_break_leaves_the_water_calm() {
    type Switch = fn(&mut Tank, Entity, bool);
    let breaks: [(&str, Switch); 5] = [
        ("a pause", |tank, _, begins| set_paused(tank, begins)),
        ("a pause of virtual time", |tank, _, begins| {
            let mut time = tank.app.world_mut().resource_mut::<Time<Virtual>>();
            if begins { time.pause() } else { time.unpause() }
        }),
        ("disabling the volume", |tank, _, begins| set_disabled(tank, tank.fluid, begins)),
        ("disabling the paddle", set_disabled),
        ("a restore", |tank, _, begins| {
            if !begins {
                let saved = tank.state().snapshot().unwrap();
                tank.get_mut::<FluidState>(tank.fluid).restore(&saved).unwrap();
            }
        }),
    ];
    fn set_disabled(tank: &mut Tank, entity: Entity, is_disabled: bool) {
        let mut entity = tank.app.world_mut().entity_mut(entity);
        _ = if is_disabled { entity.insert(Disabled) } else { entity.remove::<Disabled>() };
    }
    in_2d(vec2(3.0, 2.0), 0.1, |tank| {
        let paddle = tank.spawn([0.0, -0.3, 0.0], FluidCollider::new(Rectangle::new(0.1, 0.8)));
        tank.pour(WATER, 1.0);
        tank.calm(0.5);
        for (number, (name, set)) in breaks.into_iter().enumerate() {
            set(tank, paddle, true);
            tank.frame(2);
            tank.get_mut::<Transform>(paddle).translation.x = if number % 2 == 0 { 0.2 } else { 0.0 };
            set(tank, paddle, false);
            for _ in 0..4 {
                tank.settle();
                tank.expect_below(&format!("the speed after {name}"), tank.speed(), 0.3);
            }
            tank.calm(0.4);
        }
    });
}

#[test]
fn single_steps_sweep() {
    in_2d(vec2(4.0, 2.0), 0.25, |tank| {
        let piston = tank.spawn([-1.5, 0.0, 0.0], FluidCollider::new(Rectangle::new(1.0, 9.0)));
        tank.spawn([-0.5, -0.5, 0.0], FluidFill::new(Rectangle::new(1.0, 1.0), WATER));
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        tank.settle();
        let push = move |mut all: Query<&mut Transform>| all.get_mut(piston).unwrap().translation.x += 1.0 / 60.0;
        tank.app.add_systems(FixedUpdate, push.run_if(simulating));
        set_paused(tank, true);
        tank.frame(1);
        for _ in 0..12 {
            tank.app.world_mut().resource_mut::<SimulationClock>().step();
            tank.frame(2);
        }
        let speed = mean(tank.state().particles().iter().map(|it| it.velocity.x));
        assert!(speed > 0.6, "{speed} on {}", tank.name);
    });
}

macro_rules! with_avian {
    ($module:ident, $avian:ident, $is_flat:literal, $cuboid:expr) => {
        mod $module {
            use $avian::prelude::*;

            use super::*;

            /// A crate of half the density of water, which has come to float with its middle at zero.
            fn afloat(backend: Backend, gravity: f32) -> (Tank, Entity) {
                let physics = |app: &mut App| {
                    app.add_plugins(PhysicsPlugins::default())
                        .insert_resource(Gravity($avian::math::Vector::NEG_Y * gravity));
                };
                let mut tank = Tank::new(backend, volume($is_flat, vec3(6.0, 4.0, 0.5), 0.25), physics);
                let raft = spawn_crate(&mut tank, Vec3::ZERO);
                tank.pour(WATER, 2.0);
                tank.calm(1.0);
                (tank, raft)
            }

            fn spawn_crate(tank: &mut Tank, place: Vec3) -> Entity {
                // In 3D it sticks out of the volume by half, and so counts as half as dense.
                let (cuboid, density): (fn(f32, f32) -> Collider, _) = ($cuboid, 500.0 * tank.width());
                let upright = LockedAxes::from_bits(if $is_flat { 0 } else { 0b001_110 });
                tank.spawn(place, (RigidBody::Dynamic, cuboid(2.5, 1.0), ColliderDensity(density), upright))
            }

            #[track_caller]
            fn expect_afloat(tank: &mut Tank, raft: Entity, seconds: f32, when: &str) {
                for _ in 0..(5.0 * seconds) as u32 {
                    tank.run(0.2);
                    let (height, speed) =
                        (tank.get::<Transform>(raft).translation.y, tank.get::<LinearVelocity>(raft).length());
                    tank.expect_below(&format!("its distance from the surface {when}"), height.abs(), 0.2);
                    tank.expect_below(&format!("its speed {when}"), speed, 0.6);
                }
            }

            #[test]
            fn a_crate_floats_whatever_the_two_clocks_do() {
                for &backend in backends_at_length($is_flat) {
                    let (tank, raft) = &mut afloat(backend, GRAVITY);
                    for speed in [0.0, 1.0, 0.3, 2.0, 1.0] {
                        tank.app.world_mut().resource_mut::<Time<Physics>>().set_relative_speed(speed);
                        expect_afloat(tank, *raft, soak(0.6, 2.0), &format!("at avian's speed of {speed}"));
                    }

                    let before = tank.get::<Transform>(*raft).translation;
                    set_paused(tank, true);
                    let outside = spawn_crate(tank, 9.0 * Vec3::X);
                    tank.run(2.0);
                    let moved = tank.get::<Transform>(*raft).translation.distance(before);
                    tank.expect_below("its way during a pause", moved, 0.02);
                    tank.expect_below("the height of one outside", tank.get::<Transform>(outside).translation.y, -15.0);
                    set_paused(tank, false);
                    expect_afloat(tank, *raft, 0.6, "after a pause");
                    tank.expect_errors(&[]);
                }
            }

            #[test]
            fn a_crate_that_falls_into_paused_water_does_not_sink() {
                for &backend in backends_at_length($is_flat) {
                    let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default());
                    let tank = &mut Tank::new(backend, volume($is_flat, vec3(10.0, 4.0, 0.5), 0.25), physics);
                    tank.pour(WATER, 2.0);
                    let falling = spawn_crate(tank, vec3(-3.0, 1.5, 0.0));
                    tank.run(0.1);
                    set_paused(tank, true);
                    let [late, under] = [vec3(0.0, 4.0, 0.0), vec3(3.0, -1.0, 0.0)].map(|at| spawn_crate(tank, at));
                    tank.run(1.5);
                    for (raft, height) in [(falling, 0.1), (late, 0.1), (under, -1.0)] {
                        let error = (tank.get::<Transform>(raft).translation.y - height).abs();
                        tank.expect_below("the error in its height", error, 0.2);
                        tank.expect_below("its speed", tank.get::<LinearVelocity>(raft).length(), 0.01);
                    }
                    tank.app.world_mut().despawn(under);
                    set_paused(tank, false);
                    for _ in 0..4 {
                        tank.run(0.2);
                        for raft in [falling, late] {
                            let height = tank.get::<Transform>(raft).translation.y;
                            tank.expect_below("its distance from the surface", height.abs(), 0.6);
                        }
                    }
                    tank.expect_errors(&[]);
                }
            }

            #[test]
            fn a_volume_has_avians_gravity_until_the_game_sets_another() {
                let (tank, raft) = &mut afloat(Backend::Cpu, 30.0);
                expect_afloat(tank, *raft, 0.6, "under a gravity of 30");
                let gravity = |tank: &Tank, fluid| tank.get::<Fluid>(fluid).gravity.y;
                let new = || volume($is_flat, Vec3::ONE, 0.5);
                let given = tank.spawn(9.0 * Vec3::X, new().with_gravity(GRAVITY * Vec3::NEG_Y));
                let [written, left] = [(); 2].map(|()| tank.spawn(9.0 * Vec3::X, new()));
                tank.get_mut::<Fluid>(written).gravity.y = -2.0;
                tank.get_mut::<Fluid>(tank.fluid).gravity.y = -GRAVITY;
                tank.settle();
                tank.app.world_mut().resource_mut::<Gravity>().0.y = -5.0;
                tank.settle();
                assert_eq!(
                    [given, written, tank.fluid, left].map(|it| gravity(tank, it)),
                    [-GRAVITY, -2.0, -GRAVITY, -5.0]
                );
            }
        }
    };
}

with_avian!(in_2d, avian2d, true, Collider::rectangle);
with_avian!(in_3d, avian3d, false, |x, y| Collider::cuboid(x, y, 1.0));

#[test]
fn a_body_goes_on_after_a_pause_as_it_was_going() {
    use avian2d::prelude::*;
    let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default()).insert_resource(Gravity::ZERO);
    for backend in [Backend::Cpu, Backend::Gpu] {
        let tank = &mut Tank::new(backend, Fluid::new_2d(vec2(8.0, 4.0), 0.25), physics);
        let body =
            (RigidBody::Dynamic, Collider::rectangle(1.0, 1.0), ColliderDensity(3000.0), LinearVelocity(2.0 * Vec2::X));
        let body = tank.spawn([-1.0, 0.0, 0.0], body);
        tank.spawn([-1.0, 0.0, 0.0], FluidFill::new(Circle::new(1.5), WATER).with_velocity(1.5 * Vec3::X));
        tank.run(0.2);
        let before = tank.get::<LinearVelocity>(body).x;
        set_paused(tank, true);
        tank.run(0.3);
        tank.expect_below("its speed in the pause", tank.get::<LinearVelocity>(body).length(), 0.01);
        set_paused(tank, false);
        tank.settle();
        tank.expect_near("its speed", tank.get::<LinearVelocity>(body).x, before, 0.05);
    }
}
