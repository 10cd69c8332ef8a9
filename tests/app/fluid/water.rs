//! Water against theory and experiments. The soak runs them longer, or with smaller cells.

use std::f32::consts::PI;

use super::*;

/// Still water that is 40 cells deep, beside what `build` puts into it.
fn stays_still(build: impl Fn(&mut Tank)) {
    let cell = 0.1;
    in_both_at_length(vec3(soak(1.6, 2.0), 4.6, soak(0.6, 1.0)), cell, |tank| {
        build(tank);
        tank.get_mut::<Fluid>(tank.fluid).can_sleep = false;
        tank.pour(WATER, 4.0);
        let probes = [-0.6, -0.2, 0.2, 0.6].map(|x| tank.spawn([x, 1.0, 0.3 * x], FluidProbe::default()));
        tank.settle();
        let depth = tank.depth();
        for _ in 0..soak(1, 6) {
            tank.run(soak(2.0, 10.0));
            tank.expect_near("the depth by the centre of mass", tank.depth(), depth, 0.01);
            let height = mean(probes.iter().map(|&probe| tank.get::<FluidProbe>(probe).height().unwrap()));
            tank.expect_near("the depth by probes", height - tank.floor(), 4.0, 0.01);
            tank.expect_below("the speed over that of a wave", tank.speed() / (GRAVITY * 4.0).sqrt(), 0.003);
        }
        assert_eq!(tank.state().substeps(), 1);
    });
}

#[test]
fn deep_water_stays_still() {
    stays_still(|_| {});
}

#[test]
fn deep_water_stays_still_around_a_sunken_ball() {
    stays_still(|tank| _ = tank.spawn([0.13, -0.42, 0.05], FluidCollider::new(Sphere::new(0.47))));
}

#[test]
fn deep_water_stays_still_on_a_slope() {
    stays_still(|tank| {
        let place = Transform::from_xyz(0.7, 1.7, 0.0).with_rotation(Quat::from_rotation_z(1.25));
        let bank = FluidCollider::new(Cuboid::new(20.0, 4.0, 9.0));
        tank.app.world_mut().spawn((bank, place * Transform::from_xyz(0.0, -2.0, 0.0)));
    });
}

/// It is the scene of the example `fluid_speed`.
#[test]
fn a_broken_dam_comes_to_rest_at_the_depth_that_its_amount_gives() {
    for (is_flat, cell) in [(true, soak(0.15, 0.06)), (false, soak(0.3, 0.2))] {
        on(slow_backends(), volume(is_flat, vec3(9.6, 5.4, 3.0), cell), |tank| {
            tank.spawn([-2.55, -0.7, 0.0], FluidFill::new(Cuboid::new(4.5, 4.0, 9.0), WATER));
            tank.run(soak(3.0, 60.0));
            tank.calm(3.0);
            let probes =
                Vec::from_iter((0..47).map(|it| {
                    tank.spawn([0.2 * it as f32 - 4.6, -2.0, 0.6 * (it % 5 - 2) as f32], FluidProbe::default())
                }));
            tank.settle();
            tank.settle();
            let depth = tank.state().amount() / (tank.state().size().x * tank.width());
            tank.expect_near("the depth by the centre of mass", tank.depth(), depth, 0.01);
            let heights = Vec::from_iter(probes.iter().map(|&probe| tank.get::<FluidProbe>(probe).height().unwrap()));
            tank.expect_near("the depth by probes", mean(heights.iter().copied()) - tank.floor(), depth, 0.01);
            let highest = quantile(tank.positions().iter().map(|it| it.y), 1.0) - tank.floor();
            tank.expect_below("the highest particle, in cells above the surface", (highest - depth) / cell, 0.75);
            // A second difference leaves out what remains of the long waves, and is √6 times as large as noise is.
            let roughness = mean(heights.windows(3).map(|it| (it[0] - 2.0 * it[1] + it[2]).powi(2) / 6.0)).sqrt();
            tank.expect_below("the roughness of the surface, in cells", roughness / cell, 0.08);
        });
    }
}

/// The period of a swing around zero, and the share of it that is left after so many periods. It is sampled in every third tick.
fn swing(tank: &mut Tank, periods: usize, measure: impl Fn(&Tank) -> f32) -> (f32, f32) {
    let (mut values, mut crossings) = (vec![measure(tank)], Vec::new());
    while crossings.len() < 2 * periods + 2 {
        assert!(values.len() < 700, "on {} it does not swing", tank.name);
        tank.run(0.05);
        let (before, now) = (values[values.len() - 1], measure(tank));
        if before * now < 0.0 {
            crossings.push((values.len() - 1) as f32 + before / (before - now));
        }
        values.push(now);
    }
    let peak = |half: usize| {
        values[crossings[half] as usize..crossings[half + 1] as usize]
            .iter()
            .fold(0.0, |most: f32, it| most.max(it.abs()))
    };
    ((crossings[2 * periods] - crossings[0]) / (20 * periods) as f32, peak(2 * periods) / peak(0))
}

#[test]
fn a_tank_sloshes_at_its_period_and_keeps_its_swing() {
    in_both_at_length(vec3(1.0, 0.75, soak(0.04, 0.25)), 1.0 / 48.0, |tank| {
        tank.pour(WATER, 0.5);
        tank.get_mut::<Fluid>(tank.fluid).gravity.x = 0.5;
        tank.run(0.55);
        tank.get_mut::<Fluid>(tank.fluid).gravity.x = 0.0;
        let (period, left) = swing(tank, 4, |tank| mean(tank.positions().iter().map(|it| it.x)));
        tank.expect_near("the period", period, 2.0 * PI / (GRAVITY * PI * (0.5 * PI).tanh()).sqrt(), 0.02);
        tank.expect_below("the share of the swing that is lost", 1.0 - left, 0.25);
        tank.expect_below("the share of the swing that is left", left, 1.0);
    });
}

/// The force along x on a collider in each tick.
fn forces_on(tank: &mut Tank, collider: Entity, seconds: f32) -> Vec<f32> {
    tank.record_impulses();
    let first = tank.app.world().resource::<SimulationClock>().tick();
    tank.run(seconds);
    tank.settle();
    let mut forces = vec![0.0; (60.0 * seconds) as usize + 3];
    for it in tank.impulses().iter().filter(|it| it.collider == collider) {
        forces[(it.tick - first) as usize] = 60.0 * it.impulse.x;
    }
    forces
}

/// Puts a box into a volume, between two corners that are measured from the volume's lowest.
fn place_box<B: Bundle>(tank: &mut Tank, low: Vec3, high: Vec3, bundle: impl Fn(Cuboid) -> B) -> Entity {
    tank.spawn(low.midpoint(high) - 0.5 * tank.state().size(), bundle(Cuboid::from_corners(low, high)))
}

/// The experiment of Yeh and Petroff: a bore strikes a square column, and comes back from the far wall.
#[test]
fn a_bore_pushes_a_column_as_in_the_experiment() {
    on(backends_at_length(false), Fluid::new_3d(vec3(1.6, 0.6, 0.61), 0.02), |tank| {
        let (water, middle) = (|shape| FluidFill::new(shape, WATER), 0.5 * tank.width());
        let column =
            place_box(tank, vec3(0.9, -1.0, middle - 0.06), vec3(1.02, 1.0, middle + 0.06), FluidCollider::new);
        place_box(tank, Vec3::NEG_ONE, vec3(0.4, 0.3, 1.0), water);
        place_box(tank, vec3(0.4, -1.0, -1.0), vec3(2.0, 0.01, 1.0), water);
        let forces = forces_on(tank, column, 1.8);
        for (sign, force, time) in [(1.0, 33.0, 0.4), (-1.0, 11.7, 1.57)] {
            // The gauge of the experiment did not follow single ticks.
            let smooth = forces.windows(3).map(|three| sign * three.iter().sum::<f32>() / 3.0);
            let peak = smooth.clone().fold(0.0, f32::max);
            tank.expect_near("the force", peak, force, 0.25);
            // A peak is broad, and which of its ticks is the highest varies from run to run. So its top's centroid counts.
            let top = smooth.map(|force| (force - 0.8 * peak).max(0.0));
            let tick =
                (1..).zip(top.clone()).map(|(tick, excess)| tick as f32 * excess).sum::<f32>() / top.sum::<f32>();
            tank.expect_below("the error of its time", (tick / 60.0 - time).abs(), 0.1);
        }
    });
}

/// The experiment of Kleefsman and others, with a box on the floor.
#[test]
fn a_wave_reaches_a_box_when_it_does_in_the_experiment() {
    on(backends_at_length(false), Fluid::new_3d(vec3(3.22, 1.0, 1.0), soak(0.05, 0.03)), |tank| {
        let block = place_box(tank, vec3(2.42, 0.0, 0.3), vec3(2.58, 0.161, 0.7), FluidCollider::new);
        place_box(tank, Vec3::NEG_ONE, vec3(1.228, 0.55, 2.0), |shape| FluidFill::new(shape, WATER));
        let forces = forces_on(tank, block, 0.55);
        let peak = forces.iter().copied().fold(0.0, f32::max);
        let tick = forces.iter().position(|&force| force > 0.25 * peak).unwrap();
        // Each force is the mean over its tick, and so belongs to the middle of that.
        let before_middle = (forces[tick] - 0.25 * peak) / (forces[tick] - forces[tick - 1]);
        let time = (tick as f32 - 0.5 - before_middle) / 60.0;
        tank.expect_below("the error of its time", (time - 0.405).abs(), 0.04);
    });
}

#[test]
fn a_weightless_drop_gains_no_energy_from_its_surface_tension() {
    on(slow_backends(), Fluid::new_2d(Vec2::splat(4.0), 0.1).with_gravity(Vec3::ZERO), |tank| {
        tank.spawn(Vec3::ZERO, FluidFill::new(Rectangle::new(2.0, 1.5), WATER.with_surface_tension(3400.0)));
        let mut fastest = |ticks: u32| (0..ticks / 6).map(|_| (tank.run(0.1), tank.speed()).1).fold(0.0, f32::max);
        let [first, _, last] = [90, soak(240, 1200), 90].map(&mut fastest);
        tank.expect_below("its speed in the end", last, first);
    });
}

#[test]
fn a_drop_swings_as_its_surface_tension_says() {
    for (is_flat, radius) in [(true, 1.0), (false, soak(1.0, 1.2))] {
        let fluid = volume(is_flat, Vec3::splat(4.0), 0.1).with_gravity(Vec3::ZERO);
        on(backends_at_length(is_flat), fluid, |tank| {
            let tension = 3000.0;
            let mesh = if is_flat {
                Ellipse::new(1.1 * radius, radius / 1.1).into()
            } else {
                Mesh::from(Sphere::new(radius)).scaled_by(vec3(1.12, 0.945, 0.945))
            };
            let bake = if is_flat { DistanceField::from_mesh_2d } else { DistanceField::from_mesh };
            let oval = bake(tank.compute(), &mesh, 0.1).unwrap();
            tank.spawn(Vec3::ZERO, FluidFill::new(oval, WATER.with_surface_tension(tension)));
            tank.settle();
            let (period, _) = swing(tank, soak(1, 3), |tank| {
                let positions = tank.positions();
                let centre = positions.iter().sum::<Vec3>() / positions.len() as f32;
                mean(positions.iter().map(|it| (it.x - centre.x).powi(2) - (it.y - centre.y).powi(2)))
            });
            let amount = tank.state().amount();
            let (factor, cube) = if is_flat { (6.0, (amount / PI).powf(1.5)) } else { (8.0, 0.75 * amount / PI) };
            tank.expect_near(
                "the square of its frequency",
                (2.0 * PI / period).powi(2),
                factor * tension / (1000.0 * cube),
                0.1,
            );
            tank.expect_below(
                "its drift",
                tank.positions().iter().sum::<Vec3>().length() / tank.positions().len() as f32,
                0.05,
            );
        });
    }
}

/// Between the volume's own walls, and between colliders that lie anywhere among the cells.
#[test]
fn goo_falls_between_two_walls_as_a_parabola() {
    for (width, viscosity) in [(1.6, 4.0), (1.27, 8.0)] {
        in_2d(vec2(1.6, 8.0), 0.1, |tank| {
            if width < 1.6 {
                for side in [-1.0, 1.0] {
                    tank.spawn([side * (0.5 * width + 1.0), 0.0, 0.0], FluidCollider::new(Rectangle::new(2.0, 20.0)));
                }
            }
            tank.spawn(
                [0.0, 0.5, 0.0],
                FluidFill::new(Rectangle::new(2.0, 6.5), FluidMaterial::GOO.with_viscosity(viscosity)),
            );
            tank.run(0.5);
            assert_eq!(tank.state().substeps(), 1);
            let middle = Vec::from_iter(tank.state().particles().into_iter().filter(|it| it.position.y.abs() < 1.0));
            let expected = GRAVITY * width * width / (12.0 * viscosity);
            tank.expect_near("the mean speed", -mean(middle.iter().map(|it| it.velocity.y)), expected, 0.05);
            let parabola = |x: f32| 1.5 * expected * (1.0 - (2.0 * x / width).powi(2));
            let error = mean(middle.iter().map(|it| (it.velocity.y + parabola(it.position.x)).powi(2))).sqrt();
            tank.expect_below("the error of the profile", error / (1.5 * expected), 0.05);
        });
    }
}
