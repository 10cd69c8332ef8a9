//! Emitters, fills and drains.

use super::*;

#[test]
fn mass_is_conserved_through_emitters_and_drains() {
    for (is_flat, is_sparse) in [(true, false), (true, true), (false, false), (false, true)] {
        let fluid = volume(is_flat, vec3(6.0, 4.0, 1.0), 0.25);
        let backends = if is_sparse { slow_backends() } else { backends_at_length(is_flat) };
        on(backends, if is_sparse { fluid.sparse() } else { fluid }, |tank| {
            let mass = |tank: &Tank| tank.state().particles().iter().map(|it| f64::from(it.mass)).sum::<f64>() as f32;
            let taps =
                [(-2.0, FluidShape::from(Sphere::new(0.4)), 1.3), (-0.5, Cuboid::new(0.5, 0.0, 0.5).into(), 0.013)];
            let taps = taps.map(|(x, shape, rate)| tank.spawn([x, 1.0, 0.0], FluidEmitter::new(shape, WATER, rate)));
            let drain = tank.spawn([2.5, -2.0, 0.0], FluidDrain::new(Cuboid::new(1.0, 1.0, 2.0)));
            tank.get_mut::<FluidDrain>(drain).is_open = false;
            tank.run(2.0);
            tank.expect_near("the mass", mass(tank), 2.0 * 1313.0, 0.01);

            tank.get_mut::<FluidDrain>(drain).is_open = true;
            tank.run(2.0);
            taps.into_iter().for_each(|tap| tank.get_mut::<FluidEmitter>(tap).rate = 0.0);
            tank.run(0.5);
            assert!(tank.positions().iter().all(|it| it.x < 2.0 || it.y > -1.5), "some is left in the drain");
            tank.app.world_mut().despawn(drain);
            tank.settle();
            let state = tank.state();
            tank.expect_near("what was added", state.added(), 4.0 * 1.313, 0.005);
            tank.expect_near(
                "the mass and what was drained",
                mass(tank) + 1000.0 * state.drained(),
                1000.0 * state.added(),
                1e-5,
            );
            assert!(state.drained() > 1.0 && state.particle_count() as usize == tank.positions().len(), "{state:?}");
        });
    }
}

#[test]
fn a_jet_leaves_along_its_entity_and_a_fill_is_used_once() {
    in_both(vec3(8.0, 4.0, 2.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        let turned = Transform::from_xyz(-3.0, 1.0, 0.0).with_rotation(Quat::from_rotation_z(-90_f32.to_radians()));
        let jet = FluidEmitter::new(Sphere::new(0.3), WATER, 0.3).with_velocity(3.0 * Vec3::Y);
        tank.app.world_mut().spawn((turned, children![jet]));
        let lump = FluidFill::new(Capsule3d::new(0.5, 0.5), FluidMaterial::JELLY).with_velocity(Vec3::NEG_X);
        let lump = tank.spawn([3.0, -1.0, 0.0], lump);
        tank.run(0.5);
        assert!(!tank.app.world().entity(lump).contains::<FluidFill>());
        let particles = tank.state().particles();
        let of = |kind| Vec::from_iter(particles.iter().filter(|it| it.kind == kind));
        tank.expect_near("the jet's speed", mean(of(FluidKind::Liquid).iter().map(|it| it.velocity.x)), 3.0, 0.01);
        tank.expect_near("the lump's place", mean(of(FluidKind::Jelly).iter().map(|it| it.position.x)), 2.5, 0.01);
        let size = std::f32::consts::PI * 0.25 * if tank.is_flat() { 1.0 } else { 0.5 + 2.0 / 3.0 }
            + 0.5 * f32::from(tank.is_flat());
        tank.expect_near("its mass", of(FluidKind::Jelly).iter().map(|it| it.mass).sum(), 1100.0 * size, 0.06);
    });
}

#[test]
fn a_mirror_turns_jets_and_forces_round() {
    in_2d(vec2(8.0, 4.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        for mirror in [vec3(-1.0, 1.0, 1.0), vec3(1.0, -1.0, 1.0), vec3(-2.0, -2.0, 0.0)] {
            tank.get_mut::<FluidState>(tank.fluid).clear();
            let mut force = FluidForce::push(Circle::new(9.0), vec3(0.0, 5.0, 0.0));
            force.swirl = 10.0 * Vec3::Z;
            let fill = FluidFill::new(Circle::new(0.3), WATER).with_velocity(vec3(0.5, 0.0, 0.0));
            let parts = children![fill, (force, Transform::from_xyz(-4.0, 0.0, 0.0))];
            let all = tank.app.world_mut().spawn((Transform::from_scale(mirror), parts)).id();
            tank.run(0.1);
            let particles = tank.state().particles();
            let velocity = particles.iter().map(|it| it.velocity.xy()).sum::<Vec2>() / particles.len() as f32;
            tank.expect_below("the error", velocity.distance(vec2(0.5, 1.5) * mirror.xy().signum()), 0.03);
            tank.app.world_mut().despawn(all);
        }
    });
}

#[test]
fn nothing_falls_through_a_thin_drain() {
    in_both(vec3(1.0, 12.0, 0.4), 0.1, |tank| {
        tank.spawn([0.0, -5.0, 0.0], FluidDrain::new(Cuboid::new(9.0, 0.1, 9.0)));
        let below = tank.spawn([0.0, -5.6, 0.0], FluidSensor::new(Cuboid::new(9.0, 0.8, 9.0)));
        for material in [WATER, FluidMaterial::SAND] {
            let block = FluidFill::new(Cuboid::new(0.6, 1.0, 0.4), material).with_velocity(-20.0 * Vec3::Y);
            tank.spawn([0.0, -2.0, 0.0], block);
            tank.run(0.3);
            assert!(tank.state().added() > 0.0 && tank.positions().is_empty(), "{material:?} on {}", tank.name);
            assert_eq!(tank.get::<FluidSensor>(below).amount(), 0.0);
        }
    });
}

#[test]
fn a_huge_emitter_runs_in_a_sparse_volume() {
    in_one(Fluid::new_3d(Vec3::splat(20.0), 0.1).with_budget(20_000).sparse(), |tank| {
        for material in [WATER, FluidMaterial::SNOW] {
            tank.get_mut::<FluidState>(tank.fluid).clear();
            let rain = tank.spawn(Vec3::ZERO, FluidEmitter::new(Sphere::new(8.0), material, 7.5));
            tank.run(2.0 / 60.0);
            assert!(tank.positions().len() > 1000, "{material:?} on {}", tank.name);
            tank.app.world_mut().despawn(rain);
        }
    });
}
