//! What a tick of liquid takes, in all that can be counted and need not be timed.

use super::*;

/// The dam break of the example `fluid_speed`, with about so many particles.
fn dam(backend: Backend, is_flat: bool, particles: f32) -> Tank {
    let cell = 2.0 * if is_flat { (18.0 / particles).sqrt() } else { (54.0 / particles).cbrt() };
    let mut tank =
        Tank::new(backend, volume(is_flat, vec3(9.6, 5.4, 3.0), cell).with_budget((1.25 * particles) as u32), |_| {});
    tank.spawn([-2.55, -0.7, 0.0], FluidFill::new(Cuboid::new(4.5, 4.0, 3.0), WATER));
    tank
}

#[test]
fn a_particle_takes_at_most_300_bytes_with_its_grid() {
    for is_flat in [true, false] {
        for &backend in backends_at_length(is_flat) {
            let tank = &mut dam(backend, is_flat, if is_flat { 20_000.0 } else { 50_000.0 });
            let mut most = 0;
            for _ in 0..soak(if backend == Backend::Gpu { 1 } else { 8 }, 40) {
                tank.run(0.25);
                most = most.max(tank.compute().memory());
            }
            tank.expect_below("the bytes of a particle", most as f32 / tank.positions().len() as f32, 300.0);
        }
    }
}

#[test]
fn a_tick_of_liquid_takes_at_most_150_dispatches() {
    for (is_flat, particles) in [(true, soak(20_000.0, 100_000.0)), (false, soak(20_000.0, 200_000.0))] {
        let tank = &mut dam(Backend::Gpu, is_flat, particles);
        let check = |tank: &mut Tank, what: &str| {
            (0..3).for_each(|_| tank.settle());
            let before = tank.compute().dispatches();
            tank.settle();
            tank.expect_below(
                &format!("the dispatches of {what}"),
                (tank.compute().dispatches() - before) as f32,
                150.0,
            );
        };
        check(tank, "water");
        tank.spawn([2.0, 1.0, 0.0], FluidEmitter::new(Sphere::new(0.3), WATER, 0.5));
        tank.spawn([4.0, -2.5, 0.0], FluidDrain::new(Sphere::new(0.3)));
        tank.spawn([-2.0, -1.0, 0.0], FluidForce::push(Sphere::new(1.0), Vec3::X));
        tank.spawn([-2.0, 1.3, 0.0], (FluidCollider::new(Sphere::new(0.5)), FluidBody::new(100.0, Vec3::ONE)));
        tank.spawn([-3.0, -1.0, 0.0], (FluidSensor::new(Sphere::new(0.5)), FluidProbe::default()));
        check(tank, "one of everything");
        tank.spawn([3.0, 1.0, 0.0], FluidFill::new(Sphere::new(0.5), FluidMaterial::GOO));
        check(tank, "that with goo");
        tank.expect_errors(&[]);
    }
}

#[test]
fn a_pool_takes_no_more_memory_in_a_large_volume() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let [small, large] = [vec2(6.0, 3.0), vec2(100.0, 30.0)].map(|size| {
            let tank = &mut Tank::new(backend, Fluid::new_2d(size, 0.1).with_budget(4000), |_| {});
            tank.spawn((vec2(3.0, 0.75) - 0.5 * size).extend(0.0), FluidFill::new(Rectangle::new(6.0, 1.5), WATER));
            tank.run(0.2);
            tank.compute().memory() as f32
        });
        assert!(large < 1.3 * small, "{large} bytes against {small} on {backend}");
    }
}

#[test]
fn a_volume_takes_one_step_again_when_its_sand_has_left() {
    in_both(vec3(4.0, 4.0, 1.0), 0.25, |tank| {
        tank.spawn([0.0, -1.0, 0.0], FluidCollider::new(Cuboid::new(0.2, 2.0, 9.0)));
        tank.spawn([-1.1, -1.5, 0.0], FluidFill::new(Cuboid::new(1.8, 1.0, 9.0), WATER));
        tank.run(0.2);
        let (water, depth) = (tank.positions().len(), tank.depth());
        assert_eq!(tank.state().substeps(), 1);

        tank.spawn([1.2, -1.0, 0.0], FluidFill::new(Sphere::new(0.4), FluidMaterial::SAND));
        tank.spawn([1.2, -2.0, 0.0], FluidDrain::new(Cuboid::new(1.8, 0.6, 9.0)));
        tank.run(0.1);
        assert!(tank.state().substeps() > 3 && tank.positions().len() > water, "on {}", tank.name);
        tank.run(1.0);
        assert_eq!((tank.state().substeps(), tank.positions().len()), (1, water), "on {}", tank.name);
        tank.expect_near("the depth", tank.depth(), depth, 0.03);
        tank.expect_below("the speed", tank.speed(), 0.1);
    });
}
