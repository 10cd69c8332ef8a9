//! Many colliders that stand still, and colliders at the walls of a volume.

use bevy::ecs::entity_disabling::Disabled;

use super::*;

/// The area that colliders take, of a square volume whose sides are 4.
fn displaced(tank: &mut Tank) -> f32 {
    tank.get_mut::<FluidState>(tank.fluid).clear();
    tank.pour(WATER, 4.0);
    tank.settle();
    tank.settle();
    16.0 - tank.state().amount()
}

#[test]
fn every_change_to_a_collider_that_stood_still_is_seen() {
    #[derive(Component)]
    struct Frozen;
    for backend in [Backend::Cpu, Backend::Gpu] {
        let register = |app: &mut App| app.world_mut().register_disabling_component::<Frozen>();
        let tank = &mut Tank::new(backend, Fluid::new_2d(Vec2::splat(4.0), 0.25), register);
        let [top, away] = [0.0, 50.0].map(|x| tank.spawn([x, 0.0, 0.0], ()));
        let group = tank.spawn(Vec3::ZERO, ChildOf(top));
        let rock = tank.spawn([1.0, 0.0, 0.0], (FluidCollider::new(Rectangle::new(1.0, 1.0)), ChildOf(group)));
        let fluid = tank.fluid;
        let mut expect = |area: f32, change: &dyn Fn(&mut World)| {
            change(tank.app.world_mut());
            let at = std::panic::Location::caller();
            assert_eq!(displaced(tank), area, "at {at} on {}", tank.name);
        };
        let shift = |entity, x| move |world: &mut World| world.get_mut::<Transform>(entity).unwrap().translation.x = x;
        expect(1.0, &|_| {});
        expect(2.0, &|world| world.get_mut::<FluidCollider>(rock).unwrap().shape = Rectangle::new(1.0, 2.0).into());
        expect(0.0, &|world| _ = world.entity_mut(rock).insert(Disabled));
        expect(2.0, &|world| _ = world.entity_mut(rock).remove::<Disabled>());
        expect(0.0, &|world| _ = world.entity_mut(rock).insert(Frozen));
        expect(2.0, &|world| _ = world.entity_mut(rock).remove::<Frozen>());
        expect(0.0, &|world| _ = world.entity_mut(group).insert(ChildOf(away)));
        expect(2.0, &|world| _ = world.entity_mut(group).remove::<ChildOf>());
        expect(2.0, &|world| _ = world.entity_mut(group).insert(ChildOf(top)));
        expect(0.0, &shift(top, 20.0));
        // Each of these is a new collider, which stands still.
        let renew = |world: &mut World| {
            let old = world.entity_mut(rock).take::<FluidCollider>().unwrap();
            world.run_schedule(FixedPostUpdate);
            world.entity_mut(rock).insert(old);
        };
        expect(0.0, &renew);
        expect(2.0, &shift(top, 0.0));
        expect(0.0, &|world| _ = world.despawn(top));
        expect(1.0, &|world| _ = world.spawn(FluidCollider::new(Rectangle::new(1.0, 1.0))));
        shift(fluid, 3.0)(tank.app.world_mut());
        tank.get_mut::<FluidState>(fluid).clear();
        tank.spawn([3.0, 0.0, 0.0], FluidFill::new(Rectangle::new(4.0, 4.0), WATER));
        tank.run(0.1);
        assert_eq!(tank.state().amount(), 16.0);
        tank.expect_errors(&[]);
    }
}

#[test]
fn baked_colliders_keep_their_shapes_while_others_come_and_go() {
    in_2d(Vec2::splat(4.0), 0.25, |tank| {
        let bake = |tank: &Tank, width| {
            DistanceField::from_mesh_2d(tank.compute(), &Rectangle::new(width, 1.0).into(), 0.25).unwrap()
        };
        let sensor = tank.spawn(Vec3::ZERO, FluidSensor::new(bake(tank, 3.0)));
        let first = tank.spawn([0.0, 1.0, 0.0], FluidCollider::new(bake(tank, 1.0)));
        tank.spawn([0.0, -1.0, 0.0], FluidCollider::new(bake(tank, 2.0)));
        assert_eq!(displaced(tank), 3.0);
        for (gone, left) in [(sensor, 3.0), (first, 2.0)] {
            tank.app.world_mut().despawn(gone);
            tank.run(0.1);
            assert_eq!(displaced(tank), left, "on {}", tank.name);
        }
    });
}

#[test]
fn among_thousands_of_tiles_the_wet_ones_hold_and_get_the_weight() {
    for material in [WATER, FluidMaterial::SAND] {
        in_2d(vec2(60.0, 20.0), 0.25, |tank| {
            let tile = |tank: &mut Tank, x: i32, y: i32| {
                tank.spawn([0.5 * x as f32, 0.5 * y as f32, 0.0], FluidCollider::new(Rectangle::new(0.5, 0.5)))
            };
            (0..2000).for_each(|number| _ = tile(tank, number % 50 + 8, number / 50 - 20));
            let cup = (-3..=3).map(|x| (x, 0)).chain((1..5).flat_map(|y| [(-3, y), (3, y)]));
            let cup = Vec::from_iter(cup.map(|(x, y)| tile(tank, x, y)));
            tank.spawn([0.0, 0.75, 0.0], FluidFill::new(Rectangle::new(2.5, 1.0), material));
            tank.calm(0.6);
            tank.record_impulses();
            tank.run(4.0 / 60.0);
            tank.impulses();
            tank.run(0.2);
            let impulses = tank.impulses();
            assert!(impulses.iter().all(|it| cup.contains(&it.collider)));
            assert!(tank.positions().iter().all(|it| it.x.abs() < 1.3 && it.y > 0.2), "on {}", tank.name);
            let force = -impulses.iter().map(|it| it.impulse.y).sum::<f32>() / 0.2;
            tank.expect_near("the force", force, 2.5 * material.density * GRAVITY, 0.08);
        });
    }
}

/// Sand makes the volume use the solver for solids.
#[test]
fn a_dam_that_ends_at_the_walls_passes_nothing() {
    for is_flat in [true, false] {
        let size = soak(vec3(1.6, 1.2, 0.5), vec3(4.0, 2.4, 0.8));
        for &backend in backends_at_length(is_flat) {
            // It spans the volume exactly, or leaves a crack, or is turned, or is baked.
            let dams = [(0.0, 0.0, false), (0.04, 0.0, false), (-0.03, 0.1, false), (0.0, 0.0, true)];
            let dams = dams.into_iter().take(if backend == Backend::Cpu { 4 } else { soak(1, 4) });
            // With sand in it the water goes by another method.
            for ((crack, turn, is_baked), has_sand) in dams.flat_map(|dam| [(dam, false), (dam, true)]) {
                let tank = &mut Tank::new(backend, volume(is_flat, size, 0.1), |_| {});
                let dam = Cuboid::from_size((size - 2.0 * crack).with_x(0.4));
                let bake = if is_flat { DistanceField::from_mesh_2d } else { DistanceField::from_mesh };
                let shape: FluidShape =
                    if is_baked { bake(tank.compute(), &dam.into(), 0.1).unwrap().into() } else { dam.into() };
                let place = Transform::from_xyz(0.03, 0.0, 0.0).with_rotation(Quat::from_rotation_z(turn));
                tank.app.world_mut().spawn((FluidCollider::new(shape), place));
                let (back, grain) = (-0.5 * size.x * Vec3::X, FluidMaterial::SAND.with_stiffness(1e5));
                if has_sand {
                    tank.spawn(back, FluidFill::new(Sphere::new(0.1), grain));
                }
                tank.spawn(
                    back - 0.5 * size * Vec3::Y,
                    FluidFill::new(Cuboid::from_size(size * vec3(0.85, 1.5, 2.0)), WATER),
                );
                tank.run(soak(0.8, 6.0));
                let through = tank.positions().iter().filter(|it| it.x > 0.0).count();
                assert_eq!(through, 0, "with a crack of {crack} and a turn of {turn} on {}", tank.name);
            }
        }
    }
}
