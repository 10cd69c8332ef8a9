//! The materials against what is known of them.

use super::*;

#[test]
fn water_at_rest_stays_at_rest_and_keeps_its_volume() {
    in_both_slowly(vec3(4.5, 12.0, 2.25), 0.75, |tank| {
        tank.pour(WATER, 9.0);
        let probes = [-1.5, -0.5, 0.5, 1.5].map(|x| tank.spawn([x, 0.0, 0.3 * x], FluidProbe::default()));
        for _ in 0..soak(1, 3) {
            tank.run(20.0);
            tank.expect_near("the depth by the centre of mass", tank.depth(), 9.0, 0.03);
            let height = mean(probes.iter().map(|&probe| tank.get::<FluidProbe>(probe).height().unwrap()));
            tank.expect_near("the depth by probes", height - tank.floor(), 9.0, 0.03);
            tank.expect_below("the speed over that of a wave", tank.speed() / (GRAVITY * 9.0).sqrt(), 0.01);
        }
    });
}

#[test]
fn water_has_its_volume_after_a_splash() {
    on(slow_backends(), Fluid::new_2d(vec2(8.0, 8.0), 0.4), |tank| {
        tank.spawn([-2.0, 0.0, 0.0], FluidFill::new(Cuboid::new(4.0, 8.0, 1.0), WATER));
        tank.run(5.0);
        tank.calm(5.0);
        tank.expect_near("the depth", tank.depth(), 4.0, 0.03);
    });
}

/// J. C. Martin and W. J. Moyce, "An experimental study of the collapse of liquid columns on a rigid horizontal plane",
/// Phil. Trans. R. Soc. A 244 (1952), figure 3: a column 2.25 inches wide and twice as high. The numbers are as PySPH
/// read them off that figure. Each is `t √(2g / a)`, and the front's distance from the back wall over the width `a`.
const MARTIN_AND_MOYCE: [(f32, f32); 8] = [
    (0.832, 1.217),
    (1.219, 1.474),
    (1.997, 2.292),
    (2.547, 2.995),
    (3.345, 4.134),
    (4.034, 4.944),
    (4.418, 5.881),
    (5.091, 6.980),
];

#[test]
fn a_dam_breaks_as_in_the_experiment() {
    let a = 2.25 * 0.0254;
    in_both(a * vec3(9.0, 2.5, 1.0 / 6.0), a / 12.0, |tank| {
        // The thin 3D volume has smooth walls, so its floor is a collider.
        let floor = if tank.is_flat() { -1.25 } else { -1.0 };
        if !tank.is_flat() {
            tank.spawn(-2.0 * a * Vec3::Y, FluidCollider::new(Cuboid::new(2.0, 2.0 * a, 2.0)));
        }
        tank.spawn(a * vec3(-4.0, floor + 1.0, 0.0), FluidFill::new(Cuboid::new(a, 2.0 * a, a), WATER));
        let mut now = 0.0;
        for (time, front) in MARTIN_AND_MOYCE {
            let seconds = (time - std::mem::replace(&mut now, time)) / (2.0 * GRAVITY / a).sqrt();
            tank.app.world_mut().resource_mut::<Time<Fixed>>().set_timestep_seconds(f64::from(seconds / 8.0));
            tank.run(seconds);
            let found = quantile(tank.positions().iter().map(|it| it.x), 1.0) / a + 4.5;
            tank.expect_near(&format!("the front at {time}"), found, front, 0.08);
        }
    });
}

/// The angle at which the top of a heap falls away from the left wall, in degrees.
fn slope(tank: &Tank) -> f32 {
    let positions = tank.positions();
    let share = tank.state().amount() / positions.len() as f32 / tank.width();
    let height = |x: f32| positions.iter().filter(|it| (it.x - x).abs() < 0.25).count() as f32 * share / 0.5;
    (height(-1.25) - height(0.25)).atan2(1.5).to_degrees()
}

#[test]
fn sand_holds_a_slope_and_water_does_not() {
    in_both_at_length(vec3(4.0, 2.5, 0.25), 0.125, |tank| {
        tank.roughen_floor();
        let column = |material| FluidFill::new(Cuboid::new(1.25, 1.75, 1.0), material);
        tank.spawn([-1.375, 0.0, 0.0], column(FluidMaterial::SAND));
        tank.run(2.5);
        let (first, before) = (slope(tank), tank.positions());
        tank.run(2.0);
        tank.expect_near("sand's slope", first, 26.0, 0.3);
        tank.expect_near("sand's slope later", slope(tank), first, 0.05);
        let ways = tank.positions().into_iter().zip(before).map(|(now, before)| now.distance(before));
        tank.expect_below("the way that a grain has crept", mean(ways), 0.02);

        tank.get_mut::<FluidState>(tank.fluid).clear();
        tank.spawn([-1.375, 0.0, 0.0], column(WATER));
        tank.run(1.0);
        tank.calm(2.5);
        tank.expect_below("water's slope", slope(tank).abs(), 2.0);
    });
}

/// Where the front of a column is after it has fallen for a while, in the volume's own space and in `metres`.
fn front(tank: &mut Tank, place: Transform, metre: f32) -> f32 {
    *tank.get_mut(tank.fluid) = place;
    let fluid = &mut *tank.get_mut::<Fluid>(tank.fluid);
    (fluid.gravity, fluid.wall_friction) = (place.down() * GRAVITY * metre, 0.0);
    let column = FluidFill::new(Cuboid::from_size(vec3(2.0, 3.0, 1.0) * metre), FluidMaterial::GOO.scaled(metre));
    tank.app.world_mut().spawn((column, place * Transform::from_translation(vec3(-3.0, -0.5, 0.0) * metre)));
    tank.run(0.7);
    mean(tank.positions().iter().map(|it| it.x)) / metre + 4.0
}

#[test]
fn units_places_and_sparse_grids_change_nothing() {
    let elsewhere = Transform::from_xyz(30.0, -7.0, 2.0).with_rotation(Quat::from_euler(EulerRot::XYZ, 0.4, 1.0, 2.2));
    for is_flat in [true, false] {
        let fluid = |metre| volume(is_flat, vec3(8.0, 4.0, 0.5) * metre, 0.25 * metre);
        let plain = front(&mut Tank::new(Backend::Cpu, fluid(1.0), |_| {}), Transform::IDENTITY, 1.0);
        assert!(plain > 1.4, "it has moved to {plain}");
        in_one(fluid(100.0), |tank| {
            let found = front(tank, Transform::IDENTITY, 100.0);
            tank.expect_near("the front in pixels", found, plain, 0.003);
        });
        in_one(fluid(1.0).sparse(), |tank| {
            let found = front(tank, elsewhere, 1.0);
            tank.expect_near("the front elsewhere, on a sparse grid", found, plain, 0.003);
        });
    }
}

#[test]
fn a_sparse_volume_can_be_far_larger_than_memory() {
    in_one(Fluid::new_3d(Vec3::splat(1000.0), 0.25).with_budget(2000).with_speed_of_sound(30.0).sparse(), |tank| {
        tank.spawn([400.0, 300.0, -400.0], FluidFill::new(Sphere::new(0.7), WATER));
        tank.run(0.5);
        let fallen = 300.0 - mean(tank.positions().iter().map(|it| it.y));
        tank.expect_near("the fall", fallen, 0.5 * GRAVITY * 0.25, 0.02);
        tank.expect_below("the memory", tank.compute().memory() as f32, 1e7);
    });
}

#[test]
fn a_sparse_grid_grows_as_the_fluid_scatters_and_as_that_is_loaded() {
    let fluid = Fluid::new_3d(Vec3::splat(200.0), 0.25).with_budget(2000).with_speed_of_sound(7.0).sparse();
    in_one(fluid.with_gravity(Vec3::ZERO), |tank| {
        let before = tank.compute().memory();
        // Each drop is alone, and so takes several blocks.
        tank.spawn(Vec3::ZERO, FluidEmitter::new(Sphere::new(90.0), WATER, 1.5));
        tank.run(1.5);
        assert!(tank.positions().len() > 1100 && tank.compute().memory() > 3 * before, "on {}", tank.name);

        let loaded = &mut Tank::new(tank.compute().backend(), tank.get::<Fluid>(tank.fluid).clone(), |_| {});
        loaded.get_mut::<FluidState>(loaded.fluid).restore(&tank.state().snapshot().unwrap()).unwrap();
        loaded.run(0.05);
        assert_eq!(loaded.positions().len(), tank.positions().len());
    });
}

#[test]
fn forces_accelerate_what_is_in_their_shapes() {
    in_both(vec3(12.0, 4.0, 2.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        let shape = Cuboid::new(2.0, 4.0, 4.0);
        let forces = [
            (FluidForce::push(shape, 3.0 * Vec3::Y), vec2(0.0, 0.3)),
            (FluidForce::radial(shape, -2.0), vec2(0.0, -0.2)),
            (FluidForce::swirl(shape, 4.0 * Vec3::Z), vec2(-0.4, 0.0)),
            (FluidForce::current(shape, Vec3::X, 10.0), vec2(1.0 - (-1.0_f32).exp(), 0.0)),
            (FluidForce::push(Sphere::new(0.3), Vec3::Y), Vec2::ZERO),
        ];
        let x = |number: usize| 2.25 * number as f32 - 4.5;
        for (number, (force, _)) in forces.iter().enumerate() {
            tank.spawn([x(number), 0.0, 0.0], force.clone());
            tank.spawn([x(number), 1.25, 0.0], FluidFill::new(Cuboid::from_length(0.5), WATER));
        }
        tank.run(0.1);
        let particles = tank.state().particles();
        for (number, (_, expected)) in forces.into_iter().enumerate() {
            let own = Vec::from_iter(particles.iter().filter(|it| (it.position.x - x(number)).abs() < 1.0));
            let found = own.iter().map(|it| it.velocity.xy()).sum::<Vec2>() / own.len() as f32;
            tank.expect_below(&format!("the error of force {number}"), found.distance(expected), 0.015);
        }
    });
}
