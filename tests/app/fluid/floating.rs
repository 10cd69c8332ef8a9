//! Buoyancy and added mass.

use std::f32::consts::PI;

use super::bodies::fall;
use super::*;

/// A body that cannot turn, with the volume of its shape.
fn spawn_body(tank: &mut Tank, place: Vec3, shape: impl Into<FluidShape>, mass: f32) -> Entity {
    tank.spawn(place, (FluidBody::new(mass, Vec3::ZERO), FluidCollider::new(shape)))
}

/// The volume of a ball, or the area of a disc, that is under a level which is `depth` above its lowest point.
fn cap(tank: &Tank, radius: f32, depth: f32) -> f32 {
    let depth = depth.clamp(0.0, 2.0 * radius);
    let above = radius - depth;
    match tank.is_flat() {
        true => radius * radius * (above / radius).acos() - above * (radius * radius - above * above).sqrt(),
        false => PI * depth * depth * (radius - depth / 3.0),
    }
}

#[test]
fn boxes_and_balls_of_six_cells_float_as_deep_as_their_density_says() {
    let shares = soak(&[0.9, 0.5, 0.1][..], &[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]);
    in_both_at_length(vec3(1.8, 1.8, 1.4), 0.1, |tank| {
        tank.app.add_systems(FixedLast, fall);
        let probes = [-0.75, 0.75].map(|x| tank.spawn([x, -0.5, 0.0], FluidProbe::default()));
        for (&share, is_ball) in tank.cases(shares.iter().flat_map(|share| [(share, false), (share, true)])) {
            let (place, side) = (vec3(0.03, 0.1 + 0.6 * (0.5 - share), 0.02), 0.6_f32);
            let whole = if is_ball { cap(tank, 0.3, side) } else { side.powi(if tank.is_flat() { 2 } else { 3 }) };
            let shape: FluidShape = if is_ball { Sphere::new(0.3).into() } else { Cuboid::from_length(side).into() };
            let body = spawn_body(tank, place, shape, 1000.0 * share * whole);
            tank.get_mut::<FluidState>(tank.fluid).clear();
            tank.pour(WATER, 1.0);
            tank.calm(soak(1.0, 6.0));
            let under = mean((0..soak(20, 60)).map(|_| {
                tank.run(1.0 / 15.0);
                let level = mean(probes.iter().map(|&probe| tank.get::<FluidProbe>(probe).height().unwrap()));
                let depth = level - tank.get::<Transform>(body).translation.y + 0.3;
                if is_ball { cap(tank, 0.3, depth) / whole } else { depth / side }
            }));
            let what = format!("the error of a {} of {share}", if is_ball { "ball" } else { "box" });
            tank.expect_below(&what, (under - share).abs(), 0.03);
            tank.app.world_mut().despawn(body);
        }
    });
}

/// A ball carries half of the water that it displaces along, and a disc all of it.
#[test]
fn a_light_ball_starts_up_with_the_water_that_it_must_move_and_goes_on() {
    for (is_flat, size) in [(true, vec3(4.0, 4.0, 0.0)), (false, vec3(2.4, 2.64, 2.4))] {
        on(backends_at_length(is_flat), volume(is_flat, size, 0.06).with_budget(600_000), |tank| {
            tank.app.add_systems(FixedLast, fall);
            let start = vec3(0.01, -0.4, 0.02);
            let ball = spawn_body(tank, start, Sphere::new(0.3), 500.0 * cap(tank, 0.3, 0.6));
            tank.pour(WATER, size.y - 0.25);
            tank.record_impulses();
            (0..30).for_each(|_| tank.settle());
            // A GPU's impulses reach the ball late, but are those of its copy.
            let lift = 10.0 * tank.impulses()[..6].iter().map(|it| it.impulse.y).sum::<f32>();
            let acceleration = lift * tank.get::<FluidBody>(ball).inverse_mass - GRAVITY;
            tank.expect_near("its acceleration", acceleration, GRAVITY / if is_flat { 3.0 } else { 2.0 }, 0.15);
            let way = tank.get::<Transform>(ball).translation.y - start.y;
            tank.expect_near("its way in half a second", way, if is_flat { 0.37 } else { 0.55 }, 0.15);
        });
    }
}

#[derive(Resource)]
struct Ground(f32);

/// A rail lets each body move only up and down, and the ground holds its middle at least at its height.
fn stand(mut bodies: Query<(&mut FluidBody, &mut Transform)>, ground: Res<Ground>) {
    for (mut body, mut place) in &mut bodies {
        let least = if place.translation.y <= ground.0 { 0.0 } else { f32::MIN };
        (place.translation, body.velocity) =
            (vec3(0.2, place.translation.y.max(ground.0), 0.0), body.velocity.y.max(least) * Vec3::Y);
    }
}

/// It lies on the volume's floor or on a collider, and the water comes all at once or from a tap.
#[test]
fn a_crate_on_the_floor_floats_when_the_room_is_flooded() {
    in_both_slowly(vec3(2.0, 2.0, 1.2), 0.1, |tank| {
        tank.app.add_systems(FixedLast, (fall, stand).chain());
        let probe = tank.spawn([0.8, -0.6, 0.0], FluidProbe::default());
        for (raised, density, is_sudden) in
            [(0.0, 850.0, true), (0.0, 400.0, false), (0.23, 400.0, true), (0.27, 400.0, false)]
        {
            let (floor, mass) = (tank.floor() + raised, density * 0.36 * if tank.is_flat() { 1.0 } else { 0.6 });
            tank.get_mut::<FluidState>(tank.fluid).clear();
            tank.app.insert_resource(Ground(floor + 0.3));
            let slab = tank.spawn([0.0, floor - 0.5, 0.0], FluidCollider::new(Cuboid::new(9.0, 1.0, 9.0)));
            let body = spawn_body(tank, vec3(0.2, floor + 0.3, 0.0), Cuboid::from_length(0.6), mass);
            if is_sudden {
                tank.pour(WATER, raised + 0.75);
            } else {
                let tap = tank
                    .spawn([-0.75, floor + 0.5, 0.0], FluidEmitter::new(Sphere::new(0.25), WATER, 0.9 * tank.width()));
                tank.run(2.0);
                tank.app.world_mut().despawn(tap);
            }
            tank.run(0.5);
            tank.calm(2.5);
            let under = mean((0..15).map(|_| {
                tank.run(1.0 / 15.0);
                let bottom = tank.get::<Transform>(body).translation.y - 0.3;
                (tank.get::<FluidProbe>(probe).height().unwrap() - bottom) / 0.6
            }));
            tank.expect_below(
                &format!("the error of its draught, {raised} up"),
                (under - density / 1000.0).abs(),
                0.06,
            );
            [slab, body].into_iter().for_each(|it| _ = tank.app.world_mut().despawn(it));
        }
    });
}
