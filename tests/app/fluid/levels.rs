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
