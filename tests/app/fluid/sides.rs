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
            // Water comes in as a bore, but the last of it comes and goes slowly.
            for (level, seconds) in tank.cases([(0.0, 10.0), (-0.7, 12.0)]) {
                tank.get_mut::<Fluid>(tank.fluid).sides[0] = FluidSide::water(level, Vec3::ZERO);
                tank.run(seconds);
                tank.expect_near("the depth", tank.state().amount() / (3.0 * tank.width()), level + 1.5, 0.08);
                tank.expect_balance(tank.fluid);
            }
            tank.expect_below("the speed", tank.speed(), 0.3);
        });
    }
}

/// Moves a particle out of the second cell from the side at x = -1.5, to just beyond the nearer of that cell's faces.
/// A grid hardly notices this.
#[func]
fn parted(x: f32) -> f32 {
    if (x + 1.125).abs() < 0.125 { -1.125 + 0.135 * (x + 1.125).signum() } else { x }
}

#[kernel(lazy)]
fn part_2d(particles: &mut FluidParticles2d) {
    for i in par(0..particles.len()) {
        particles[i].position.x = parted(particles[i].position.x);
    }
}

#[kernel(lazy)]
fn part_3d(particles: &mut FluidParticles3d) {
    for i in par(0..particles.len()) {
        particles[i].position.x = parted(particles[i].position.x);
    }
}

#[test]
fn calm_water_stays_at_the_level_beside_it_and_is_not_fed_under_either_solver() {
    for (is_flat, has_sand) in [(true, false), (true, true), (false, false), (false, true)] {
        for depth in [0.75, 0.85] {
            let side = FluidSide::water(depth - 1.5, Vec3::ZERO);
            let mut fluid = volume(is_flat, vec3(3.0, 3.0, 0.5), 0.25).with_side(Dir3::NEG_X, side);
            fluid.can_sleep = false;
            on(backends_at_length(is_flat && !has_sand && depth == 0.75), fluid, |tank| {
                if has_sand {
                    tank.spawn([1.25, 1.0, 0.0], FluidCollider::new(Cuboid::new(1.0, 0.5, 9.0)));
                    tank.spawn([1.375, 1.375, 0.0], FluidFill::new(Cuboid::new(0.25, 0.25, 9.0), FluidMaterial::SAND));
                }
                tank.pour(WATER, depth);
                let sensor = tank.spawn(-Vec3::Y, FluidSensor::new(Cuboid::new(9.0, 2.5, 9.0)));
                tank.run(0.2);
                let (entered, mut state) = (tank.state().entered(), tank.get_mut::<FluidState>(tank.fluid));
                if is_flat {
                    part_2d(state.particles_2d().unwrap());
                } else {
                    part_3d(state.particles_3d().unwrap());
                }
                tank.run(4.0);
                let floor = 3.0 * tank.width();
                tank.expect_near("the depth", tank.get::<FluidSensor>(sensor).amount() / floor, depth, 0.05);
                tank.expect_below("the depth that came in", (tank.state().entered() - entered) / floor, 0.06);
            });
        }
    }
}

#[test]
fn a_drag_on_half_of_a_pool_leaves_its_surface_flat() {
    in_2d(vec2(3.0, 3.0), 0.25, |tank| {
        tank.pour(WATER, 1.0);
        tank.spawn([-1.5, 0.0, 0.0], FluidForce::current(Rectangle::new(3.0, 9.0), Vec3::ZERO, 20.0));
        tank.run(2.0);
        tank.expect_below("the shift of the centre of mass", tank.centre_of(WATER).x.abs(), 0.01);
    });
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
