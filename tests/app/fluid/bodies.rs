//! Bodies that the fluid moves, with the least physics that a game could bring.

use super::*;

pub fn fall(mut bodies: Query<(&mut FluidBody, &mut Transform)>, fluid: Single<&Fluid>, time: Res<Time>) {
    let dt = time.delta_secs();
    for (mut body, mut place) in &mut bodies {
        let (velocity, spin) = (body.velocity, body.angular_velocity);
        body.velocity = velocity + (body.force() * body.inverse_mass + fluid.gravity) * dt * vec3(1.0, 1.0, 0.0);
        body.angular_velocity = spin + body.inverse_inertia * body.torque() * dt * Vec3::Z;
        place.translation += velocity.midpoint(body.velocity) * dt;
        place.rotate(Quat::from_scaled_axis(spin.midpoint(body.angular_velocity) * dt));
    }
}

/// A box across the volume, whose two halves are colliders of their own.
fn spawn_box(tank: &mut Tank, size: Vec2, density: f32, place: Transform) -> Entity {
    let mass = density * size.element_product() * tank.width();
    let body = FluidBody::new(mass, Vec3::Z * mass * size.length_squared() / 12.0);
    let half = |side: f32| {
        (
            FluidCollider::new(Cuboid::new(0.75 * size.x, size.y, 9.0)),
            Transform::from_xyz(side * size.x / 8.0, 0.0, 0.0),
        )
    };
    tank.app.add_systems(FixedLast, fall);
    tank.app.world_mut().spawn((place, body, children![half(-1.0), half(1.0)])).id()
}

/// The share of a floating box's height that is under the water beside it, over two seconds.
pub fn draught(tank: &mut Tank, raft: Entity, height: f32) -> f32 {
    let probes = [-0.4, 0.4].map(|side| tank.spawn(side * tank.state().size().x * Vec3::X, FluidProbe::default()));
    tank.run(0.2);
    mean((0..30).map(|_| {
        tank.run(1.0 / 15.0);
        let level = mean(probes.iter().map(|&probe| tank.get::<FluidProbe>(probe).height().unwrap()));
        (level - tank.get::<Transform>(raft).translation.y) / height + 0.5
    }))
}

#[test]
fn a_box_of_half_the_density_rights_itself_and_floats_half_under() {
    in_both_slowly(vec3(9.0, 5.0, 0.5), 0.25, |tank| {
        tank.pour(WATER, 2.5);
        let raft = spawn_box(
            tank,
            vec2(4.5, 1.5),
            500.0,
            Transform::from_xyz(0.2, 1.3, 0.0).with_rotation(Quat::from_rotation_z(0.2)),
        );
        tank.run(2.0);
        tank.calm(3.0);
        let draught = draught(tank, raft, 1.5);
        tank.expect_near("the share under water", draught, 0.5, 0.1);
        tank.expect_below("the tilt", tank.get::<Transform>(raft).rotation.angle_between(Quat::IDENTITY), 0.1);
        tank.expect_below("its speed", tank.get::<FluidBody>(raft).velocity.length(), 0.3);
    });
}

#[test]
fn a_body_as_light_as_air_comes_to_rest_on_the_water() {
    in_2d(vec2(6.0, 4.0), 0.25, |tank| {
        tank.pour(WATER, 2.0);
        let raft = spawn_box(
            tank,
            vec2(2.0, 1.0),
            1.0,
            Transform::from_xyz(0.0, 1.0, 0.0).with_rotation(Quat::from_rotation_z(0.1)),
        );
        tank.run(4.0);
        tank.expect_near("its height", tank.get::<Transform>(raft).translation.y, 0.72, 0.35);
        tank.expect_below("its speed", tank.get::<FluidBody>(raft).velocity.length(), 0.3);
    });
}

#[test]
fn a_body_takes_each_impulse_once_and_the_fluid_loses_as_much() {
    in_both(vec3(10.0, 6.0, 0.5), 0.25, |tank| {
        let fluid = &mut *tank.get_mut::<Fluid>(tank.fluid);
        (fluid.gravity, fluid.wall_friction) = (Vec3::ZERO, 0.0);
        tank.record_impulses();
        tank.spawn(
            [-3.0, 0.4, 0.0],
            FluidFill::new(Cuboid::from_length(1.0), FluidMaterial::GOO).with_velocity(3.0 * Vec3::X),
        );
        let raft = spawn_box(tank, vec2(1.0, 2.0), 2000.0, Transform::from_xyz(-1.0, 0.0, 0.0));
        tank.run(1.2);
        let left: f32 = tank.state().particles().iter().map(|it| it.mass * it.velocity.x).sum();
        tank.get_mut::<FluidState>(tank.fluid).clear();
        tank.run(1.5);
        let (impulses, body) = (tank.impulses(), tank.get::<FluidBody>(raft).clone());
        let momentum = body.velocity.x / body.inverse_mass;
        tank.expect_near("the impulses", impulses.iter().map(|it| it.impulse.x).sum(), momentum, 1e-3);
        let spin = body.angular_velocity.z / body.inverse_inertia.z_axis.z;
        tank.expect_near("the angular ones", impulses.iter().map(|it| it.angular_impulse.z).sum(), spin, 1e-3);
        tank.expect_near("all momentum", momentum + left, 3900.0 * tank.width(), 0.02);
        assert!(momentum > left && spin < 0.0, "{momentum}, {left} and {spin} on {}", tank.name);
    });
}

#[test]
fn a_body_that_rides_along_with_its_volume_feels_no_current() {
    in_2d(vec2(6.0, 4.0), 0.25, |tank| {
        tank.pour(WATER, 2.0);
        let raft = spawn_box(tank, vec2(2.0, 1.0), 500.0, Transform::from_xyz(0.0, 0.6, 0.0));
        tank.get_mut::<FluidBody>(raft).velocity.x = 5.0;
        tank.settle();
        tank.app.add_systems(FixedUpdate, |mut place: Single<&mut Transform, With<Fluid>>| {
            place.translation.x += 5.0 / 60.0
        });
        tank.run(2.0);
        let [own, ship] = [raft, tank.fluid].map(|it| tank.get::<Transform>(it).translation.x);
        tank.expect_near("its way", own, ship, 0.04);
    });
}

#[test]
fn nor_does_one_in_a_volume_that_outruns_its_fluid_and_then_jumps() {
    in_2d(vec2(6.0, 4.0), 0.25, |tank| {
        tank.pour(WATER, 2.0);
        tank.settle();
        tank.app.add_systems(FixedUpdate, |mut place: Single<&mut Transform, With<Fluid>>| place.translation.x += 1.0);
        tank.run(0.1);
        let place = *tank.get::<Transform>(tank.fluid) * Transform::from_xyz(1.0, 0.6, 0.0);
        let raft = spawn_box(tank, vec2(2.0, 1.0), 500.0, place);
        tank.get_mut::<FluidBody>(raft).velocity.x = 60.0;
        for _ in 0..2 {
            tank.run(0.7);
            tank.expect_near("its speed", tank.get::<FluidBody>(raft).velocity.x, 60.0, 0.005);
            [raft, tank.fluid].into_iter().for_each(|it| tank.get_mut::<Transform>(it).translation.x -= 100.0);
        }
    });
}

#[test]
fn a_paddle_on_a_body_drives_it_and_alone_gets_the_impulse() {
    in_2d(vec2(8.0, 4.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        tank.record_impulses();
        tank.pour(WATER, 2.0);
        let boat = tank.spawn([0.0, 1.4, 0.0], FluidBody::new(200.0, Vec3::ZERO));
        tank.spawn(Vec3::ZERO, (FluidCollider::new(Rectangle::new(2.0, 0.4)), ChildOf(boat)));
        let paddle = tank.spawn([0.0, -2.2, 0.0], (FluidCollider::new(Rectangle::new(0.1, 1.5)), ChildOf(boat)));
        let row = move |mut all: Query<&mut Transform>| all.get_mut(paddle).unwrap().translation.x -= 1.0 / 60.0;
        tank.app.add_systems(FixedUpdate, row).add_systems(FixedLast, fall);
        tank.run(0.5);
        tank.expect_near("its speed", tank.get::<FluidBody>(boat).velocity.x, 0.9, 0.2);
        assert!(tank.impulses().iter().all(|it| it.collider == paddle), "on {}", tank.name);
    });
}
