//! The solver of the `fluid` example.

use super::*;

#[path = "../../examples/fluid.rs"]
#[allow(dead_code, reason = "only its solver runs here")]
mod fluid;

use fluid::{DAM, Fluid, Particle, Spoon, TANK, simulate};

fn after(ticks: u32, world: &mut World) -> Vec<Particle> {
    (0..ticks).for_each(|_| world.run_system_cached(simulate).unwrap());
    world.resource::<Fluid>().particles.to_vec()
}

fn mean(particles: &[Particle], value: impl Fn(&Particle) -> f32) -> f32 {
    particles.iter().map(value).sum::<f32>() / particles.len() as f32
}

#[test]
fn the_water_splashes_then_rests_flat_at_its_depth_until_it_is_stirred() {
    let (device, mut world) = (Device::new(Backend::Cpu).unwrap(), World::new());
    world.insert_resource(Fluid::new(&device, soak(2_900, 72_000)).unwrap());
    world.init_resource::<Spoon>();
    let splash = after(110, &mut world);
    assert!(splash.iter().any(|particle| (TANK - particle.position).max_element() < 1.0), "it reaches the far corner");

    let (still, depth) = (after(soak(1_700, 3_600), &mut world), DAM.element_product() / TANK.x);
    let found = 2.0 * mean(&still, |particle| particle.position.y);
    assert!((found / depth - 1.0).abs() < 0.01, "it is {found} deep, and should be {depth}");
    let centre = mean(&still, |particle| particle.position.x);
    assert!((centre / TANK.x - 0.5).abs() < 0.005, "it leans, with its centre at {centre}");
    let top = depth + world.resource::<Fluid>().cell_size;
    for Particle { position, velocity, .. } in still {
        assert!(position.y < top && velocity.length() < 0.05, "one at {position} moves at {velocity}");
    }

    world.insert_resource(Spoon { position: vec2(6.0, 1.5), velocity: vec2(8.0, 0.0) });
    let drift = mean(&after(10, &mut world), |particle| particle.velocity.length());
    assert!(drift > 0.1, "stirred water moves at {drift}");
    device.sync().unwrap();
}
