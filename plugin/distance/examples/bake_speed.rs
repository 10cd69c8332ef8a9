//! Measures how long terrains take to bake, as `DistanceField::from_mesh` bakes them. It prints a line of JSON for each.

use std::time::Instant;

use eddy_distance::{Model, Plan, Triangle};
use eddy_runtime::ndrange;
use glam::{IVec2, Vec3, vec3};

const QUAD: f32 = 0.25;
const PLAN: Plan = Plan { spacing: Vec3::splat(0.2), thinnest: 0.75, band: 1.5, window: None };

/// Hills with bumps on them.
fn terrain(quads: i32) -> Vec<Triangle> {
    let point = |corner: IVec2| {
        let [x, z] = (corner.as_vec2() * QUAD).into();
        vec3(x, 1.5 * (0.4 * x).sin() * (0.3 * z).cos() + 0.2 * (1.6 * x).cos() + 0.15 * (1.3 * z).cos(), z)
    };
    let quad = |corner: IVec2| {
        let [a, b, c, d] = [IVec2::ZERO, IVec2::Y, IVec2::ONE, IVec2::X].map(|step| point(corner + step));
        [[a, b, c], [a, c, d]]
    };
    ndrange(IVec2::ZERO, IVec2::splat(quads)).flat_map(quad).collect()
}

fn main() {
    for triangles in [63, 127, 255].map(terrain) {
        let (start, mut model) = (Instant::now(), Model::default());
        model.add_mesh(&triangles);
        let samples = model.bake(PLAN).expect("the spacing is not too fine").samples;
        let (seconds, megabytes) = (start.elapsed().as_secs_f32(), size_of_val(&samples[..]) as f32 / 1e6);
        println!(r#"{{"triangles": {}, "seconds": {seconds:.2}, "megabytes": {megabytes:.1}}}"#, triangles.len());
    }
}
