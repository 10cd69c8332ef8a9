//! What sets each material apart.

use std::f32::consts::FRAC_PI_2;

use super::*;

/// The width and the height of all of one kind.
fn extent_of(tank: &Tank, kind: FluidKind) -> Vec2 {
    let own = Vec::from_iter(tank.state().particles().into_iter().filter(|it| it.kind == kind).map(|it| it.position));
    Vec2::from_array([0, 1].map(|axis| {
        let [low, high] = [0.0, 1.0].map(|share| quantile(own.iter().map(|it| it[axis]), share));
        high - low
    }))
}

#[test]
fn dropped_side_by_side_jelly_springs_back_and_snow_packs_and_sand_spreads() {
    in_both_at_length(vec3(8.0, 3.0, 0.25), 0.125, |tank| {
        tank.roughen_floor();
        for (x, material) in [(-3.0, FluidMaterial::JELLY), (-1.0, FluidMaterial::SNOW), (2.0, FluidMaterial::SAND)] {
            tank.spawn([x, 0.0, 0.0], FluidFill::new(Cuboid::from_length(0.75), material));
        }
        tank.settle();
        let (before, mut flattest) = (extent_of(tank, FluidKind::Jelly), f32::MAX);
        for _ in 0..15 {
            tank.run(1.0 / 20.0);
            flattest = flattest.min(extent_of(tank, FluidKind::Jelly).y);
        }
        tank.calm(2.0);
        let [jelly, snow, sand] =
            [FluidKind::Jelly, FluidKind::Snow, FluidKind::Sand].map(|it| extent_of(tank, it) / before);
        tank.expect_below("jelly's least height", flattest / before.y, 0.8);
        tank.expect_below("jelly's lasting change", (jelly - 1.0).abs().max_element(), 0.13);
        tank.expect_below("snow's height", snow.y, 0.87);
        tank.expect_below("snow's width", snow.x, 1.6);
        tank.expect_below("sand's height over its width", sand.y / sand.x, 0.2);
    });
}

/// Layers that slide past each other even out as `exp(-ν k² t)`, where `k` is the wave number across them.
#[test]
fn shear_dies_away_as_the_viscosity_says() {
    in_2d(vec2(14.0, 2.0), 0.125, |tank| {
        let fluid = &mut *tank.get_mut::<Fluid>(tank.fluid);
        (fluid.gravity, fluid.wall_friction) = (Vec3::ZERO, 0.0);
        for (y, speed) in [(-0.5, 0.2), (0.5, -0.2)] {
            let layer = FluidFill::new(Cuboid::new(14.0, 1.0, 1.0), FluidMaterial::GOO.with_viscosity(1.0));
            tank.spawn([0.0, y, 0.0], layer.with_velocity(speed * Vec3::X));
        }
        let [early, late] = [0.2, 0.4].map(|seconds| {
            tank.run(seconds);
            let middle = Vec::from_iter(tank.state().particles().into_iter().filter(|it| it.position.x.abs() < 1.0));
            mean(middle.iter().map(|it| -it.velocity.x * (it.position.y * FRAC_PI_2).sin()))
        });
        tank.expect_near("the viscosity", (early / late).ln() / 0.4 / FRAC_PI_2.powi(2), 1.0, 0.15);
    });
}

#[test]
fn in_water_sand_sinks_and_oil_rises() {
    in_2d(vec2(6.0, 4.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).wall_friction = 0.0;
        let oil = FluidMaterial::GOO.with_density(500.0).with_viscosity(0.02);
        tank.spawn([-1.5, -0.5, 0.0], FluidFill::new(Cuboid::from_length(1.0), FluidMaterial::SAND));
        tank.spawn([1.5, -0.5, 0.0], FluidFill::new(Cuboid::from_length(1.0), oil));
        tank.settle();
        tank.pour(WATER, 3.0);
        tank.run(4.0);
        let particles = tank.state().particles();
        let water = quantile(particles.iter().map(|it| it.mass), 0.5);
        let height = |is_it: &dyn Fn(f32) -> bool| {
            quantile(particles.iter().filter(|it| is_it(it.mass)).map(|it| it.position.y), 0.5)
        };
        tank.expect_below("sand's height", height(&|mass| mass > water) + 2.0, 0.9);
        tank.expect_below("oil's depth", 1.0 - height(&|mass| mass < water), 0.6);
        tank.expect_near("all of it", tank.state().amount(), 18.0 * tank.width(), 0.01);
    });
}
