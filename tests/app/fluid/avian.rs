//! avian's bodies in fluids.

use super::*;

macro_rules! tests {
    ($name:ident, $avian:ident, $is_flat:literal, $cuboid:expr, $ball:ident) => {
        #[test]
        fn $name() {
            use $avian::prelude::*;
            for backend in [Backend::Cpu, Backend::Gpu] {
                let fluid = volume($is_flat, vec3(9.0, 5.0, 0.5), 0.25);
                let tank = &mut Tank::new(backend, fluid, |app| _ = app.add_plugins(PhysicsPlugins::default()));
                let (cuboid, width): (fn(f32, f32) -> Collider, _) = ($cuboid, tank.width());
                // In 3D they stick out of the volume by half, and so count as half as dense.
                let (upright, density) =
                    (LockedAxes::from_bits(if $is_flat { 0 } else { 0b001_110 }), if $is_flat { 1.0 } else { width });
                let body = |relative: f32| (RigidBody::Dynamic, ColliderDensity(1000.0 * relative * density), upright);
                tank.spawn([0.0, -2.75, 0.0], (RigidBody::Static, cuboid(20.0, 1.0)));
                let raft = tank.spawn([0.0, 1.3, 0.0], (body(0.5), cuboid(4.5, 1.5)));
                let ghost = tank.spawn([2.7, -1.0, 0.0], (RigidBody::Static, Collider::$ball(0.5), IgnoredByFluids));
                tank.pour(WATER, 2.75);
                tank.run(1.5);
                tank.calm(2.5);
                let draught = bodies::draught(tank, raft, 1.5);
                tank.expect_near("the share under water", draught, 0.5, 0.1);
                let stone = tank.spawn([-3.6, 1.5, 0.0], (body(3.0), cuboid(0.75, 0.75)));
                tank.run(2.5);
                tank.expect_near("the stone's height", tank.get::<Transform>(stone).translation.y, -1.875, 0.02);
                assert!(
                    tank.positions().iter().any(|it| it.distance(vec3(2.7, -1.0, 0.0)) < 0.3),
                    "it flows through {ghost}"
                );

                let before = tank.get::<Transform>(raft).translation.x;
                tank.spawn([0.0, 0.5, 0.0], FluidForce::current(Cuboid::new(8.0, 2.0, 2.0), 2.0 * Vec3::X, 3.0));
                tank.run(1.5);
                let moved = tank.get::<Transform>(raft).translation.x - before;
                assert!(moved > 0.3, "a current moved it by {moved} on {}", tank.name);

                tank.app.world_mut().entity_mut(raft).insert(Sensor);
                tank.app.world_mut().entity_mut(stone).insert(RigidBody::Static);
                tank.settle();
                let world = tank.app.world();
                assert!(
                    !world.entity(raft).contains::<FluidCollider>() && !world.entity(stone).contains::<FluidBody>()
                );
                tank.expect_errors(&[]);
            }
        }
    };
}

tests!(in_2d_they_float_and_sink_and_are_pushed, avian2d, true, Collider::rectangle, circle);
tests!(in_3d_they_float_and_sink_and_are_pushed, avian3d, false, |x, y| Collider::cuboid(x, y, 1.0), sphere);
