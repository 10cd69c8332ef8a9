//! Emitters that are switched on and off.

use bevy::ecs::entity_disabling::Disabled;

use super::*;

#[test]
fn each_adds_its_rate_times_the_time_that_it_is_on() {
    // A particle is a sixteenth, so in a tick this is half of one, a third, and a little over one.
    for (rate, period) in [(1.875, 2), (1.25, 3), (3.9, 5)] {
        in_one(Fluid::new_2d(vec2(16.0, 4.0), 0.5).with_gravity(Vec3::ZERO), |tank| {
            // Each has a density of its own.
            let tap = |number: u32| {
                let emitter =
                    FluidEmitter::new(Circle::new(1.0), WATER.with_density(16.0 * (60 + number) as f32), rate);
                (emitter, Transform::from_xyz(4.0 * number as f32 - 6.0, 0.0, 0.0))
            };
            let [by_rate, by_disabling] = [0, 1].map(|number| tank.app.world_mut().spawn(tap(number)).id());
            for tick in 0..12 * period {
                let (world, is_on) = (tank.app.world_mut(), tick % period == 0);
                world.get_mut::<FluidEmitter>(by_rate).unwrap().rate = if is_on { rate } else { 0.0 };
                let mut entity = world.entity_mut(by_disabling);
                _ = if is_on { entity.remove::<Disabled>() } else { entity.insert(Disabled) };
                let by_spawning = is_on.then(|| [2, 3].map(|number| world.spawn(tap(number)).id()));
                tank.frame(1);
                by_spawning.into_iter().flatten().for_each(|it| _ = tank.app.world_mut().despawn(it));
            }
            let particles = tank.state().particles();
            for number in 0..4 {
                let count = particles.iter().filter(|it| it.mass == (60 + number) as f32).count();
                let error = (count as f32 - 16.0 * rate * 12.0 / 60.0).abs();
                tank.expect_below(&format!("the error of tap {number} at a rate of {rate}"), error, 1.0);
            }
        });
    }
}

#[test]
fn taps_that_take_turns_or_race_about_add_their_own_shares() {
    in_2d(vec2(16.0, 8.0), 0.5, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        // Each is on in every other tick, and then owes half a particle. Two share a place, and two a material.
        let taps = [(-4.0, 61.0), (-4.0, 62.0), (-4.0, 63.0), (4.0, 63.0), (4.0, 64.0)];
        let taps = taps.map(|(x, mass)| {
            tank.spawn([x, 0.0, 0.0], FluidEmitter::new(Circle::new(1.0), WATER.with_density(16.0 * mass), 1.875))
        });
        for tick in 0..40 {
            for (number, tap) in taps.into_iter().enumerate() {
                let mut entity = tank.app.world_mut().entity_mut(tap);
                _ = if (tick + number) % 2 == 0 { entity.remove::<Disabled>() } else { entity.insert(Disabled) };
            }
            // The last is never within a cell of where it has been.
            let spot = tick / 2;
            tank.get_mut::<Transform>(taps[4]).translation = vec3((2 + spot % 5) as f32, (spot / 5) as f32 - 2.0, 0.0);
            tank.frame(1);
        }
        let particles = tank.state().particles();
        for (side, mass, most) in
            [(-1.0, 61.0, 0.0), (-1.0, 62.0, 0.0), (-1.0, 63.0, 0.0), (1.0, 63.0, 0.0), (1.0, 64.0, 2.0)]
        {
            let count = particles.iter().filter(|it| it.mass == mass && it.position.x * side > 0.0).count();
            tank.expect_below(
                &format!("the error of the mass {mass} on side {side}"),
                (count as f32 - 10.0).abs(),
                most,
            );
        }
    });
}
