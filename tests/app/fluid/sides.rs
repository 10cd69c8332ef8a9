//! Volumes of particles that are open, long, or carried.

use super::*;

#[test]
fn what_crosses_an_open_side_is_gone_under_either_solver() {
    for is_flat in [true, false] {
        let fluid = volume(is_flat, vec3(3.0, 3.0, 0.5), 0.25).with_side(Dir3::X, FluidSide::Open);
        in_one(fluid.with_side(Dir3::NEG_Y, FluidSide::Open), |tank| {
            for material in tank.cases([WATER, FluidMaterial::SAND]) {
                let block = FluidFill::new(Cuboid::new(0.5, 0.5, 9.0), material);
                tank.spawn([-0.75, -0.5, 0.0], block.clone());
                tank.spawn([0.75, 1.0, 0.0], block.with_velocity(4.0 * Vec3::X));
                tank.run(0.8);
                assert_eq!(tank.state().amount(), 0.0, "on {}", tank.name);
                assert!(tank.state().left() == tank.state().added() && tank.state().left() > 0.0);
            }
        });
    }
}

#[test]
fn a_level_fills_an_empty_volume_and_takes_from_a_full_one() {
    for is_flat in [true, false] {
        let fluid =
            volume(is_flat, vec3(3.0, 3.0, 0.5), 0.25).with_side(Dir3::NEG_X, FluidSide::water(0.0, Vec3::ZERO));
        on(backends_at_length(is_flat), fluid, |tank| {
            // Water comes in as a bore, but the last of it runs out slowly.
            for (level, seconds) in tank.cases([(0.0, 8.0), (-0.7, 12.0)]) {
                tank.get_mut::<Fluid>(tank.fluid).sides[0] = FluidSide::water(level, Vec3::ZERO);
                tank.run(seconds);
                tank.expect_near("the depth", tank.state().amount() / (3.0 * tank.width()), level + 1.5, 0.08);
                tank.expect_balance(tank.fluid);
            }
            tank.expect_below("the speed", tank.speed(), 0.3);
        });
    }
}

#[test]
fn a_current_flows_from_one_level_to_the_other() {
    for is_flat in [true, false] {
        let river = FluidSide::water(0.0, Vec3::X);
        let mut fluid =
            volume(is_flat, vec3(6.0, 3.0, 0.5), 0.25).with_side(Dir3::NEG_X, river).with_side(Dir3::X, river);
        fluid.wall_friction = 0.0;
        on(backends_at_length(is_flat), fluid, |tank| {
            tank.spawn(-0.75 * Vec3::Y, FluidFill::new(Cuboid::new(9.0, 1.5, 9.0), WATER).with_velocity(Vec3::X));
            let sensor = tank.spawn(Vec3::ZERO, FluidSensor::new(Cuboid::new(3.0, 9.0, 9.0)));
            tank.run(5.0);
            let (sensor, width) = (tank.get::<FluidSensor>(sensor), tank.width());
            tank.expect_near("the speed", sensor.velocity().x, 1.0, 0.1);
            tank.expect_near("the depth", sensor.amount() / (3.0 * width), 1.5, 0.05);
            assert!(tank.state().entered().min(tank.state().left()) > 7.0 * width, "on {}", tank.name);
            tank.expect_balance(tank.fluid);
        });
    }
}

#[test]
fn a_level_of_two_kilometres_holds_a_pool_at_its_far_end_as_a_small_one_does() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let [small, large] = [vec2(8.0, 6.0), vec2(2000.0, 100.0)].map(|size| {
            let tank = &mut Tank::new(backend, Fluid::new_2d(size, 0.1).with_budget(2000), |_| {});
            let corner = 0.5 * vec3(size.x, -size.y, 0.0);
            tank.spawn(corner + vec3(-2.25, 0.0, 0.0), FluidCollider::new(Rectangle::new(0.5, 9.0)));
            tank.spawn(corner + vec3(-0.5, 1.0, 0.0), FluidFill::new(Rectangle::new(1.0, 2.0), WATER));
            let probe = tank.spawn(corner + vec3(-1.0, 0.2, 0.0), FluidProbe::default());
            tank.run(0.5);
            let memory = tank.compute().memory() as f32;
            tank.spawn(corner, FluidForce::current(Circle::new(9.0), Vec3::ZERO, 3.0));
            tank.run(2.5);
            tank.expect_near("the depth", tank.get::<FluidProbe>(probe).depth().unwrap(), 0.8, 0.04);
            tank.expect_errors(&[]);
            memory
        });
        assert!(large < 1.5 * small, "{large} bytes against {small} on {backend}");
    }
}

#[test]
fn the_surface_in_a_volume_that_accelerates_leans_by_as_much_as_it_sloshes() {
    let size = vec3(2.0, 2.0, 0.25);
    for fluid in [volume(true, size, 0.125), volume(false, size, 0.125), Fluid::shallow(size, 0.125)] {
        on(slow_backends(), fluid, |tank| {
            tank.pour(WATER, 1.0);
            let probes = [-0.6, 0.6].map(|x| tank.spawn([x, -0.8, 0.0], (FluidProbe::default(), ChildOf(tank.fluid))));
            tank.spawn(Vec3::ZERO, (FluidForce::current(Sphere::new(9.0), Vec3::ZERO, 4.0), ChildOf(tank.fluid)));
            tank.app.add_systems(FixedUpdate, |mut place: Single<&mut Transform, With<Fluid>>, time: Res<Time>| {
                place.translation.x = 0.5 * 2.0 * time.elapsed_secs().powi(2);
            });
            for sloshing in [0.0, 1.0] {
                tank.get_mut::<Fluid>(tank.fluid).sloshing = sloshing;
                tank.run(2.5);
                let [back, front] = probes.map(|it| tank.get::<FluidProbe>(it).depth().unwrap());
                tank.expect_below(
                    "the error in the slope",
                    ((back - front) / 1.2 - sloshing * 2.0 / GRAVITY).abs(),
                    0.03,
                );
            }
        });
    }
}
