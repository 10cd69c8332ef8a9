//! The solver that the `export_c` example exports, on all three backends.

use super::*;

#[path = "../../examples/export_c/fluid.rs"]
pub mod fluid;

use fluid::{Fluid, Spoon, TANK};

#[kernel]
pub fn advance(fluid: &mut Fluid, spoon: &Spoon) {
    fluid::step(fluid, spoon);
}

/// The mass on the grid and the centre of mass after 200 steps, and how far the water got.
fn splash(backend: Backend) -> (f32, Vec2, Rect) {
    let device = Device::new(backend).unwrap();
    let mut fluid = Fluid::new(&device, 800).unwrap();
    // Half the water flies into the far corner and half into the near one, so it meets all four walls.
    for i in 0..fluid.particles.len() {
        let particle = &mut fluid.particles[i];
        let high = particle.position.y > 7.0;
        particle.position += if high { TANK - 18.0 } else { Vec2::splat(3.0) };
        particle.velocity = if high { vec2(90.0, 110.0) } else { vec2(-80.0, -40.0) };
    }
    let (mut positions, mut reach) = (Vec::new(), Rect::EMPTY);
    for _ in 0..10 {
        (0..20).for_each(|_| advance(&mut fluid, &Spoon::default()));
        positions = fluid.particles.to_vec().iter().map(|particle| particle.position).collect();
        reach = positions.iter().fold(reach, |reach, &position| reach.union_point(position));
    }
    device.sync().unwrap();
    let mass: f32 = fluid.grid.to_vec().iter().map(|node| node.mass).sum();
    assert!((mass / (800.0 * fluid.particle_mass) - 1.0).abs() < 1e-4, "{backend} has a mass of {mass}");
    (mass, positions.iter().sum::<Vec2>() / 800.0, reach)
}

#[test]
fn the_backends_agree_on_mass_and_centre_of_mass() {
    let [(mass, centre, bounds), compiled @ ..] = BACKENDS.map(splash);
    assert!(
        bounds.min.max_element() < 1.0 && (TANK - bounds.max).max_element() < 1.0,
        "it reaches each wall: {bounds:?}"
    );
    for (other_mass, other_centre, _) in compiled {
        assert!((other_mass / mass - 1.0).abs() < 1e-4, "{other_mass} against {mass}");
        assert!(other_centre.distance(centre) < 0.01, "{other_centre} against {centre}");
    }
}
