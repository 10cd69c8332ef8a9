//! Each of avian's shapes as a collider, and their layers.

use std::f32::consts::PI;

use super::meshes::{await_fills, count, displaced, few_backends, hills, refill};
use super::*;

/// The tests that are the same in both dimensions. Their shapes come from the enclosing module.
macro_rules! in_each_dimension {
    () => {
        fn with_physics(backends: &[Backend], size: Vec3, test: impl Fn(&mut Tank)) {
            for &backend in backends {
                let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default());
                let tank = &mut Tank::new(backend, volume(IS_FLAT, size, 0.25), physics);
                test(tank);
                tank.expect_errors(&[]);
            }
        }

        #[test]
        fn each_solid_displaces_its_own_volume() {
            with_physics(&[Backend::Cpu, Backend::Gpu], Vec3::splat(3.0), |tank| {
                // The GPU reads every field with the same code.
                let step = if tank.name.starts_with("cpu") || soak(false, true) { 1 } else { 5 };
                for (name, collider, scale, volume) in solids().into_iter().step_by(step) {
                    // It is a child, which is turned and moved back to the middle by its parent.
                    let place = Transform::from_xyz(0.03, 5.02, 0.01).with_rotation(Quat::from_rotation_z(0.3));
                    let offset = Transform::from_translation(place.rotation.inverse() * vec3(0.0, -5.0, 0.0));
                    let child = children![(collider, offset.with_scale(scale))];
                    let body = tank.app.world_mut().spawn((RigidBody::Static, place, child)).id();
                    tank.settle();
                    let found = displaced(tank);
                    tank.expect_near(&format!("what {name} displaces"), found, volume, 0.04);
                    tank.app.world_mut().despawn(body);
                }
            });
        }

        #[test]
        fn each_vessel_holds_water() {
            with_physics(few_backends(), vec3(4.0, 4.0, 0.5), |tank| {
                for (name, colliders) in vessels() {
                    tank.get_mut::<FluidState>(tank.fluid).clear();
                    let all =
                        Vec::from_iter(colliders.into_iter().map(|it| tank.spawn(Vec3::ZERO, (RigidBody::Static, it))));
                    let fill = FluidFill::new(Cuboid::new(1.0, 0.75, 1.0), WATER).with_velocity(-2.0 * Vec3::Y);
                    tank.spawn([0.0, 0.375, 0.0], fill);
                    await_fills(tank);
                    tank.run(1.0);
                    let (held, lost) = (count(tank, |it| it.y > -1.0), count(tank, |it| it.y <= -1.0));
                    assert!(held >= 48 && lost == 0, "{name} holds {held} and has lost {lost} on {}", tank.name);
                    all.into_iter().for_each(|entity| _ = tank.app.world_mut().despawn(entity));
                }
            });
        }

        /// Each is as large above its middle as below, and half as dense as water.
        #[test]
        fn baked_bodies_float_half_under_water() {
            with_physics(few_backends(), vec3(14.0, 4.0, 0.5), |tank| {
                // In 3D they stick out of the volume by half, and so count as half as dense.
                let density = ColliderDensity(if IS_FLAT { 500.0 } else { 250.0 });
                let upright = LockedAxes::from_bits(if IS_FLAT { 0b000_001 } else { 0b001_111 });
                let bodies =
                    Vec::from_iter(floats().into_iter().zip([-5.25, -1.75, 1.75, 5.25]).map(|((name, it), x)| {
                        (name, tank.spawn([x, 0.4, 0.0], (RigidBody::Kinematic, it, density, upright)))
                    }));
                refill(tank, 2.0);
                bodies
                    .iter()
                    .for_each(|&(_, body)| _ = tank.app.world_mut().entity_mut(body).insert(RigidBody::Dynamic));
                tank.calm(2.5);
                let between =
                    tank.positions().into_iter().filter(|it| ((it.x + 1.75).rem_euclid(3.5) - 1.75).abs() < 0.3);
                let level = 2.0 * mean(Vec::from_iter(between.map(|it| it.y)).into_iter()) + 2.0;
                for (name, body) in bodies {
                    let height = tank.get::<Transform>(body).translation.y - level;
                    tank.expect_below(&format!("how far {name} is off the water line"), height.abs(), 0.15);
                }
            });
        }
    };
}

/// A cup, as points on its left rim, along its bottom and on its right rim.
const CUP: [Vec2; 4] = [vec2(-1.3, 1.8), vec2(-0.9, -0.6), vec2(0.9, -0.6), vec2(1.3, 1.8)];
/// Three squares, as the cells of voxels.
const STEPS: [IVec2; 3] = [ivec2(-1, -1), ivec2(0, -1), ivec2(-1, 0)];

/// The cells of a cup, for voxels of 0.25.
fn cup_cells() -> impl Iterator<Item = IVec2> {
    ndrange(ivec2(-5, -3), ivec2(5, 7)).filter(|cell| cell.y == -3 || cell.x == -5 || cell.x == 4)
}

/// Each of the cup's sides: its middle, its angle and its length.
fn cup_sides() -> impl Iterator<Item = (Vec2, f32, f32)> {
    CUP.windows(2).map(|it| (it[0].midpoint(it[1]), (it[1] - it[0]).to_angle(), it[0].distance(it[1])))
}

mod flat {
    use avian2d::parry::shape::SharedShape;
    use avian2d::prelude::*;

    use super::*;

    const IS_FLAT: bool = true;
    in_each_dimension!();

    fn diamond(half: Vec2) -> Vec<Vec2> {
        vec![half * Vec2::X, half * Vec2::Y, half * Vec2::NEG_X, half * Vec2::NEG_Y]
    }

    fn solids() -> Vec<(&'static str, Collider, Vec3, f32)> {
        let (one, stretched, diamond) = (Vec3::ONE, vec3(1.5, 1.0, 1.0), diamond(vec2(1.3, 1.1)));
        let [a, b, c] = [vec2(-1.0, -1.0), vec2(1.2, -0.8), vec2(0.0, 1.2)];
        let cross =
            || Collider::compound([0.0, 0.5 * PI].map(|turn| (Vec2::ZERO, turn, Collider::rectangle(2.0, 0.8))).into());
        let round = SharedShape::round_convex_hull(&super::flat::diamond(Vec2::splat(0.4)), 0.4).unwrap();
        let cells = Vec::from(STEPS);
        vec![
            ("a hull", Collider::convex_hull(diamond.clone()).unwrap(), one, 2.86),
            ("a triangle", Collider::triangle(a, b, c), one, 2.32),
            ("an ellipse", Collider::ellipse(1.2, 0.8), one, 0.96 * PI),
            ("a hexagon", Collider::regular_polygon(1.1, 6), one, 3.144),
            ("a stretched circle", Collider::circle(0.8), stretched, 0.96 * PI),
            ("a compound", cross(), one, 2.56),
            ("a stretched compound", cross(), vec3(1.2, 1.0, 1.0), 3.2),
            ("a mesh", Collider::trimesh(diamond, vec![[0, 1, 2], [0, 3, 2]]), -one, 2.86),
            ("voxels", Collider::voxels(Vec2::splat(0.5), &cells), 2.0 * one, 3.0),
            (
                "a slanted capsule",
                Collider::capsule_endpoints(0.6, vec2(-0.5, -0.2), vec2(0.3, 0.4)),
                one,
                1.2 + 0.36 * PI,
            ),
            ("a round rectangle", Collider::round_rectangle(0.6, 0.4, 0.4), 2.0 * one, 2.56 + 0.16 * PI),
            ("a round hull", round.into(), 2.0 * one, 1.28 + 1.81 + 0.16 * PI),
            ("a half-space", Collider::half_space(vec2(0.6, 0.8)), one, 4.5),
            (
                "a half-space in a compound",
                Collider::compound(vec![(Vec2::ZERO, 1.0, Collider::half_space(Vec2::Y))]),
                one,
                4.5,
            ),
            ("a heightfield", Collider::heightfield(vec![0.0; 5], vec2(9.0, 1.0)), one, 4.5),
        ]
    }

    fn vessels() -> Vec<(&'static str, Vec<Collider>)> {
        let planks = cup_sides().map(|(middle, angle, length)| (middle, angle, Collider::rectangle(length, 0.02)));
        vec![
            ("a polyline", vec![Collider::polyline(CUP.into(), None)]),
            ("segments", CUP.windows(2).map(|it| Collider::segment(it[0], it[1])).collect()),
            ("a compound", vec![Collider::compound(planks.collect())]),
            ("voxels", vec![Collider::voxels(Vec2::splat(0.25), &Vec::from_iter(cup_cells()))]),
            ("a heightfield", vec![Collider::heightfield(vec![0.5, -0.6, -0.3, 0.2], vec2(4.0, 1.0))]),
        ]
    }

    fn floats() -> [(&'static str, Collider); 4] {
        let plank = |x| (vec2(x, 0.0), 0.0, Collider::rectangle(1.2, 1.5));
        let diamond = diamond(vec2(1.3, 1.1));
        [
            ("a hull", Collider::convex_hull(diamond.clone()).unwrap()),
            ("an ellipse", Collider::ellipse(1.2, 0.8)),
            ("a compound", Collider::compound(vec![plank(-0.6), plank(0.6)])),
            ("a mesh", Collider::trimesh(diamond, vec![[0, 1, 2], [0, 2, 3]])),
        ]
    }

    #[test]
    fn layers_decide_for_each_volume() {
        with_physics(few_backends(), Vec3::splat(3.0), |tank| {
            let first = tank.fluid;
            let second =
                tank.spawn(Vec3::ZERO, (Fluid::new_2d(Vec2::splat(3.0), 0.25), CollisionLayers::from_bits(2, 3)));
            let net = tank.spawn(Vec3::ZERO, (RigidBody::Static, Collider::rectangle(1.0, 1.0)));
            let own = tank.spawn([0.0, 1.0, 0.0], FluidCollider::new(Rectangle::new(1.0, 0.5)));
            let mut expect = |entity: Entity, layers: Option<CollisionLayers>, expected: [f32; 2]| {
                match layers {
                    Some(layers) => _ = tank.app.world_mut().entity_mut(entity).insert(layers),
                    None => _ = tank.app.world_mut().entity_mut(entity).remove::<CollisionLayers>(),
                }
                // They are not cleared after the change, so each must see that for itself.
                let drain = tank.spawn(Vec3::ZERO, FluidDrain::new(Circle::new(9.0)));
                tank.settle();
                tank.app.world_mut().despawn(drain);
                tank.pour(WATER, 3.0);
                tank.run(2.0 / 60.0);
                tank.settle();
                let found = [first, second].map(|fluid| 9.0 - tank.get::<FluidState>(fluid).amount());
                assert_eq!(found, expected, "with {layers:?} on {}", tank.name);
            };
            expect(own, None, [1.5, 1.5]);
            expect(net, Some(CollisionLayers::from_bits(1, 2)), [0.5, 1.5]);
            expect(net, Some(CollisionLayers::from_bits(4, 3)), [1.5, 0.5]);
            expect(own, Some(CollisionLayers::NONE), [1.0, 0.0]);
            expect(second, None, [1.0, 1.0]);
            expect(first, Some(CollisionLayers::from_bits(1, 1)), [0.0, 1.0]);
        });
    }

    #[test]
    fn a_floor_that_changes_in_every_tick_holds_its_water() {
        with_physics(&[Backend::Cpu], Vec3::splat(4.0), |tank| {
            let floor = |height: f32| Collider::heightfield(vec![height, height - 0.1, height], vec2(4.0, 1.0));
            let ground = tank.spawn(Vec3::ZERO, (RigidBody::Static, floor(-1.0)));
            refill(tank, 2.0);
            for tick in 1..=50 {
                *tank.get_mut(ground) = floor(-1.0 + 0.01 * tick as f32);
                tank.settle();
            }
            // It is full where this is, so it only waits for the last bake.
            tank.spawn([0.0, -0.2, 0.0], FluidFill::new(Circle::new(0.1), WATER));
            await_fills(tank);
            tank.run(0.3);
            assert!(count(tank, |it| it.y < -0.65) == 0 && count(tank, |it| it.y > 0.1) > 50);
        });
    }
}

mod solid {
    use avian3d::parry::shape::SharedShape;
    use avian3d::prelude::*;

    use super::*;

    const IS_FLAT: bool = false;
    in_each_dimension!();

    fn trimesh(mesh: impl Into<Mesh>) -> Collider {
        let corners = Vec::from_iter(mesh.into().triangles().unwrap().flat_map(|it| it.vertices));
        let indices = (0..corners.len() as u32 / 3).map(|it| [3 * it, 3 * it + 1, 3 * it + 2]).collect();
        Collider::trimesh(corners, indices)
    }

    fn heightfield(side: f32, cells: i32) -> Collider {
        let height = |x, z| hills((ivec2(x, z).as_vec2() / cells as f32 - 0.5) * side);
        Collider::heightfield(
            (0..=cells).map(|x| (0..=cells).map(|z| height(x, z)).collect()).collect(),
            vec3(side, 1.0, side),
        )
    }

    fn solids() -> Vec<(&'static str, Collider, Vec3, f32)> {
        let (one, stretched) = (Vec3::ONE, vec3(1.5, 1.0, 1.0));
        let octahedron = Vec::from_iter(Vec3::AXES.into_iter().flat_map(|axis| [1.3 * axis, -1.3 * axis]));
        let barbell = [
            (-0.5, Collider::cuboid(1.2, 1.5, 1.5)),
            (0.1, Collider::sphere(0.5)),
            (0.5, Collider::cuboid(1.2, 1.5, 1.5)),
        ];
        let compound = Collider::compound(barbell.map(|(x, part)| (x * Vec3::X, Quat::IDENTITY, part)).into());
        let cells = Vec::from_iter(STEPS.iter().flat_map(|cell| [cell.extend(-1), cell.extend(0)]));
        let slanted = Collider::capsule_endpoints(0.8, vec3(-0.3, -0.2, 0.0), vec3(0.18, 0.16, 0.0));
        let plane = (Vec3::ZERO, Quat::from_rotation_x(1.0), Collider::half_space(Vec3::Y));
        vec![
            ("a hull", Collider::convex_hull(octahedron).unwrap(), one, 2.929),
            ("a cylinder", Collider::cylinder(0.9, 1.6), one, 1.296 * PI),
            ("a cone", Collider::cone(0.5, 1.0), 2.0 * one, 2.0 / 3.0 * PI),
            ("a stretched ball", Collider::sphere(0.8), stretched, 1.024 * PI),
            ("a slanted capsule", slanted, one, (0.384 + 0.6827) * PI),
            ("a compound", compound, one, 4.95),
            ("a mesh", trimesh(Torus::new(0.4, 1.3)), one, 2.0 * PI * PI * 0.85 * 0.2025),
            ("voxels", Collider::voxels(Vec3::splat(0.9), &cells), -one, 4.374),
            ("a round cuboid", Collider::round_cuboid(0.5, 0.5, 0.5, 0.4), 2.0 * one, 3.4 + (0.48 + 0.0853) * PI),
            ("a round cylinder", SharedShape::round_cylinder(0.5, 0.5, 0.4).into(), one, 3.0725 + 0.7896 + 0.3686),
            ("a heightfield", Collider::heightfield(vec![vec![0.0; 4]; 4], vec3(9.0, 1.0, 9.0)), one, 13.5),
            ("a half-space", Collider::half_space(vec3(0.6, 0.0, 0.8)), one, 13.5),
            ("a half-space in a compound", Collider::compound(vec![plane]), one, 13.5),
        ]
    }

    fn vessels() -> Vec<(&'static str, Vec<Collider>)> {
        let planks = cup_sides().map(|(middle, angle, length)| {
            (middle.extend(0.0), Quat::from_rotation_z(angle), Collider::cuboid(length, 0.02, 2.0))
        });
        let fins =
            CUP.windows(2).map(|it| [it[0].extend(-1.0), it[1].extend(-1.0), it[1].extend(1.0), it[0].extend(1.0)]);
        let triangles = fins.flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        let indices = (0..6).map(|it| [3 * it, 3 * it + 1, 3 * it + 2]).collect();
        let cells = Vec::from_iter(cup_cells().flat_map(|cell| (-3..3).map(move |z| cell.extend(z))));
        let wires = (-3..=3).map(|z| Collider::polyline(CUP.map(|it| it.extend(0.1 * z as f32)).into(), None));
        vec![
            ("a mesh", vec![Collider::trimesh(triangles.clone().flatten().collect(), indices)]),
            ("triangles", triangles.map(|[a, b, c]| Collider::triangle(a, b, c)).collect()),
            ("polylines", wires.collect()),
            ("a compound", vec![Collider::compound(planks.collect())]),
            ("voxels", vec![Collider::voxels(Vec3::splat(0.25), &cells)]),
            ("a heightfield", vec![heightfield(4.0, 8)]),
        ]
    }

    fn floats() -> [(&'static str, Collider); 4] {
        let prism = [vec2(1.3, 0.0), vec2(0.0, 1.1), vec2(-1.3, 0.0), vec2(0.0, -1.1)]
            .map(|it| [it.extend(-0.5), it.extend(0.5)]);
        let plank = |x| (x * Vec3::X, Quat::IDENTITY, Collider::cuboid(1.2, 1.5, 1.0));
        [
            ("a hull", Collider::convex_hull(prism.concat()).unwrap()),
            (
                "a cylinder",
                Collider::compound(vec![(Vec3::ZERO, Quat::from_rotation_x(0.5 * PI), Collider::cylinder(1.1, 1.0))]),
            ),
            ("a compound", Collider::compound(vec![plank(-0.6), plank(0.6)])),
            ("a mesh", trimesh(Cuboid::new(2.4, 1.5, 1.0))),
        ]
    }

    #[test]
    fn a_volume_finds_the_ground_wherever_it_is_on_a_large_level() {
        with_physics(&[Backend::Cpu], vec3(2.0, 3.0, 2.0), |tank| {
            tank.spawn(Vec3::ZERO, (RigidBody::Static, heightfield(150.0, 300)));
            for place in [vec2(-70.0, 31.0), vec2(-66.0, 31.0), vec2(74.0, -74.0)] {
                tank.get_mut::<Transform>(tank.fluid).translation = vec3(place.x, 0.0, place.y);
                tank.get_mut::<FluidState>(tank.fluid).clear();
                tank.spawn([place.x, -0.5, place.y], FluidFill::new(Cuboid::from_length(2.0), WATER));
                await_fills(tank);
                let heights = tank.positions().into_iter().map(|it| it.y - hills(it.xz() + place));
                tank.expect_below("the gap at the ground", quantile(heights, 0.0).abs(), 0.06);
            }
        });
    }

    #[test]
    fn a_bad_shape_is_an_error_that_names_its_entity() {
        with_physics(&[Backend::Cpu], Vec3::splat(2.0), |tank| {
            let shapes = [
                (Collider::heightfield(vec![vec![0.0, f32::NAN], vec![0.0; 2]], Vec3::ONE), "shape's height must be"),
                (Collider::triangle(Vec3::X, Vec3::Y, vec3(0.0, f32::NAN, 1.0)), "shape's vertex must be"),
                (Collider::cylinder(1e10, 1.0), "shape's size must be"),
            ];
            for (collider, cause) in shapes {
                let entity = tank.spawn(Vec3::ZERO, collider);
                assert_eq!(displaced(tank), 0.0);
                tank.expect_errors(&[&format!("entity {entity} does nothing, because its {cause}")]);
                tank.app.world_mut().despawn(entity);
            }
        });
    }
}
