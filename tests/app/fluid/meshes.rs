//! Meshes as artists make them. `eddy_distance` has the tests of the distances themselves.

use std::f32::consts::PI;

use bevy::mesh::Indices;

use super::*;

/// All shapes go through the same kernels, which the shorter tests run on the GPU. So that is left to the soak in the others.
pub fn few_backends() -> &'static [Backend] {
    soak(&[Backend::Cpu][..], &[Backend::Cpu, Backend::Gpu])
}

/// Empties the tank, fills it to `depth` as soon as every shape is baked, and gives where the particles are after that tick.
pub fn refill(tank: &mut Tank, depth: f32) -> Vec<Vec3> {
    tank.get_mut::<FluidState>(tank.fluid).clear();
    tank.pour(WATER, depth);
    await_fills(tank);
    tank.positions()
}

/// Gives how many ticks that took.
pub fn await_fills(tank: &mut Tank) -> usize {
    let is_filled = |_: &usize| {
        tank.settle();
        tank.app.world_mut().query::<&FluidFill>().iter(tank.app.world()).next().is_none()
    };
    (1..3000).find(is_filled).expect("the fills are done")
}

/// How much of a full tank is not fluid.
pub fn displaced(tank: &mut Tank) -> f32 {
    let size = tank.state().size();
    refill(tank, size.y);
    tank.settle();
    size.x * size.y * tank.width() - tank.state().amount()
}

pub fn count(tank: &Tank, test: impl Fn(Vec3) -> bool) -> usize {
    tank.positions().into_iter().filter(|&it| test(it)).count()
}

/// A square sheet of `cells` by `cells`, twice as many triangles.
pub fn terrain(side: f32, cells: u32, height: impl Fn(Vec2) -> f32) -> Mesh {
    let mut mesh = Plane3d::default().mesh().size(side, side).subdivisions(cells - 1).build();
    let flat = mesh.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap().to_vec();
    let raised = Vec::from_iter(flat.into_iter().map(|[x, _, z]| [x, height(vec2(x, z)), z]));
    mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, raised);
    mesh
}

/// It has a hollow at the origin.
pub fn hills(place: Vec2) -> f32 {
    -0.4 - 0.2 * (1.6 * place.x).cos() - 0.15 * (1.3 * place.y).cos()
}

/// Each triangle is dropped, kept or flipped as `edit` says of its number.
fn edited(mesh: impl Into<Mesh>, edit: impl Fn(usize) -> Option<bool>) -> Mesh {
    let mesh = mesh.into();
    let indices = Vec::from_iter(mesh.indices().unwrap().iter().map(|index| index as u32));
    let triangles = indices.as_chunks().0.iter().enumerate();
    let triangles =
        triangles.filter_map(|(number, &[a, b, c])| Some(if edit(number)? { [c, b, a] } else { [a, b, c] }));
    mesh.with_inserted_indices(Indices::U32(triangles.flatten().collect()))
}

fn inverted(mesh: impl Into<Mesh>) -> Mesh {
    edited(mesh, |_| Some(true))
}

fn merged(mut mesh: Mesh, others: impl IntoIterator<Item = Mesh>) -> Mesh {
    others.into_iter().for_each(|other| mesh.merge(&other).unwrap());
    mesh
}

fn baked(tank: &Tank, mesh: &Mesh) -> DistanceField {
    DistanceField::from_mesh(tank.compute(), mesh, 0.2).unwrap()
}

/// Runs `test` while the mesh is a collider at the origin.
fn with_collider<T>(tank: &mut Tank, mesh: &Mesh, test: impl FnOnce(&mut Tank) -> T) -> T {
    let collider = tank.spawn(Vec3::ZERO, FluidCollider::new(baked(tank, mesh)));
    let result = test(tank);
    tank.app.world_mut().despawn(collider);
    result
}

#[test]
fn a_mesh_is_solid_with_open_edges_flipped_faces_and_overlapping_pieces() {
    let (ball, block) = (Sphere::new(1.0).mesh().ico(7).unwrap(), Cuboid::from_length(1.5));
    let pair = |first: bool, second: bool| {
        let piece =
            |is_flipped, way: f32| edited(block, |_| Some(is_flipped)).translated_by(way * vec3(0.5, 0.0, 0.25));
        merged(piece(first, -1.0), [piece(second, 1.0)])
    };
    let ground = || terrain(3.0, 1, |_| -0.5);
    let meshes = [
        (edited(ball, |number| (number % 400 > 2).then_some(number % 50 == 7)), 4.0 / 3.0 * PI),
        (edited(block, |number| (number != 3).then_some(number == 8)), 3.375),
        (pair(false, true), 6.0),
        (pair(true, true), 6.0),
        (merged(pair(true, false), [ground()]), 14.0),
        (merged(inverted(ground()), [pair(true, true)]), 14.0),
    ];
    in_one(Fluid::new_3d(Vec3::splat(3.0), 0.25), |tank| {
        for (number, (mesh, volume)) in meshes.iter().enumerate() {
            let found = with_collider(tank, mesh, displaced);
            tank.expect_near(&format!("what mesh {number} displaces"), found, *volume, 0.03);
        }
    });
}

#[test]
fn a_mesh_whose_faces_look_inwards_is_a_room() {
    let room = inverted(Cuboid::new(2.0, 2.0, 1.5));
    on(few_backends(), Fluid::new_3d(Vec3::splat(3.0), 0.25), |tank| {
        tank.spawn(Vec3::ZERO, FluidFill::new(baked(tank, &room), WATER));
        tank.settle();
        tank.settle();
        tank.expect_near("a fill in its shape", tank.state().amount(), 6.0, 0.01);

        tank.get_mut::<FluidState>(tank.fluid).clear();
        with_collider(tank, &merged(room.clone(), [Cuboid::from_length(0.5).into()]), |tank| {
            tank.spawn(
                [0.0, -0.5, 0.0],
                FluidFill::new(Cuboid::new(2.0, 1.0, 1.5), WATER).with_velocity(3.0 * Vec3::X),
            );
            tank.run(0.6);
        });
        tank.expect_near("a fill in it", tank.state().amount(), 3.0 - 0.0625, 0.01);
        assert_eq!(count(tank, |it| (it.abs() - vec3(1.0, 1.0, 0.75)).max_element() > 0.05), 0, "on {}", tank.name);
    });
}

#[test]
fn a_pond_lies_on_a_terrain_and_none_is_under_it() {
    let (side, cells) = soak((32.0, 127), (64.0, 255));
    let level =
        DistanceField::from_mesh(&Device::new(Backend::Native).unwrap(), &terrain(side, cells, hills), 0.2).unwrap();
    on(few_backends(), Fluid::new_3d(vec3(2.4, 2.4, 2.4), 0.2), |tank| {
        let chunk =
            |centre: Vec2| (baked(tank, &terrain(1.2, 6, |it| hills(it + centre))), vec3(centre.x, 0.0, centre.y));
        let chunks = [vec2(-0.6, -0.6), vec2(-0.6, 0.6), vec2(0.6, -0.6), vec2(0.6, 0.6)].map(chunk);
        for pieces in [&[(level.clone(), Vec3::ZERO)][..], &chunks] {
            let ground =
                Vec::from_iter(pieces.iter().map(|(shape, at)| tank.spawn(*at, FluidCollider::new(shape.clone()))));
            refill(tank, 1.2);
            tank.run(soak(0.6, 5.0));
            // It is the integral of the depth.
            tank.expect_near("the pond", tank.state().amount(), 5.76 * (0.4 + 0.2 * 0.4895 + 0.15 * 0.641), 0.03);
            let heights = Vec::from_iter(tank.positions().iter().map(|it| it.y - hills(it.xz())));
            tank.expect_below("the deepest in the ground", -quantile(heights.iter().copied(), 0.0), 0.05);
            // A twelfth of an even layer is within 0.05 of the ground.
            tank.expect_below("the gap under it", quantile(heights.into_iter(), 0.08), 0.1);
            ground.into_iter().for_each(|entity| _ = tank.app.world_mut().despawn(entity));
        }
    });
}

#[test]
fn a_sheet_is_ground_only_where_fluid_cannot_go_round_it() {
    let mut bowl = terrain(2.0, 12, |it| it.abs().max_element().powi(2) * 0.7 - 0.5);
    bowl.invert_winding().unwrap();
    let sheets = [
        ("a flat terrain", terrain(3.0, 8, |_| -0.5), false),
        ("a valley", terrain(3.0, 8, |it| 0.2 * it.x * it.x - 0.5), false),
        ("a lid", terrain(3.0, 1, |_| -0.5), true),
        ("a shelf", terrain(2.0, 1, |_| -0.5), true),
        ("a bowl", bowl, true),
        ("a ceiling", terrain(9.0, 1, |_| 1.5), true),
        ("a terrain overhead", terrain(9.0, 12, |it| hills(it) + 2.2), true),
    ];
    on(few_backends(), Fluid::new_3d(Vec3::splat(3.0), 0.25), |tank| {
        for (name, mesh, has_room_below) in &sheets {
            let below = with_collider(tank, mesh, |tank| refill(tank, 0.5).len());
            assert_eq!(below, if *has_room_below { 24 * 24 * 4 } else { 0 }, "under {name} on {}", tank.name);
        }
    });
}

#[test]
fn a_plane_across_the_volume_has_water_on_both_sides() {
    on(few_backends(), Fluid::new_3d(vec3(1.5, 3.0, 1.5), 0.25), |tank| {
        with_collider(tank, &terrain(1.5, 1, |_| 0.0), |tank| {
            tank.pour(WATER, 0.5);
            tank.spawn([0.0, 0.25, 0.0], FluidFill::new(Cuboid::new(1.5, 0.5, 1.5), WATER));
            tank.run(0.5);
        });
        let [below, above] = [-1.0, 1.0].map(|side| count(tank, |it| it.y * side > 0.0));
        assert_eq!([below, above], [12 * 12 * 4; 2], "on {}", tank.name);
        let upper = Vec::from_iter(tank.positions().into_iter().map(|it| it.y).filter(|&y| y > 0.0));
        tank.expect_below("the middle of the upper layer", mean(upper.into_iter()), 0.3);
    });
}
