//! Sensors and probes.

use super::*;

#[test]
fn they_read_amounts_heights_and_velocities_in_the_world() {
    in_both(vec3(8.0, 4.0, 1.0), 0.25, |tank| {
        let origin = vec3(10.0, 20.0, 0.0);
        *tank.get_mut(tank.fluid) =
            Transform::from_translation(origin).with_rotation(Quat::from_rotation_y(std::f32::consts::PI));
        let fill = FluidFill::new(Cuboid::new(4.0, 2.0, 1.0), WATER.with_density(800.0)).with_velocity(Vec3::X);
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        tank.spawn(origin - Vec3::Y, fill);
        let sensor =
            |tank: &mut Tank, y| tank.spawn(origin + y * Vec3::Y, FluidSensor::new(Cuboid::new(2.0, 2.0, 5.0)));
        let [half, dry, outside] = [0.0, 1.5, 9.0].map(|y| sensor(tank, y));
        let probes = [(0.0, -1.3), (0.5, 1.7), (3.7, -1.0), (0.0, -9.0)];
        let probes = probes.map(|(x, y)| tank.spawn(origin + vec3(x, y, 0.0), FluidProbe::default()));
        tank.run(0.3);

        let half = tank.get::<FluidSensor>(half);
        tank.expect_near("the amount", half.amount(), 2.0, 0.02);
        tank.expect_near("the mass", half.mass(), 1600.0, 0.02);
        tank.expect_below("the error in the velocity", half.velocity().distance(Vec3::X), 0.03);
        assert_eq!(
            [dry, outside].map(|it| tank.get::<FluidSensor>(it)).map(|it| (it.amount(), it.velocity())),
            [(0.0, Vec3::ZERO); 2]
        );
        let [under, above, beside, outside] = probes.map(|it| *tank.get::<FluidProbe>(it));
        tank.expect_near("the height from below", under.height().unwrap(), 20.0, 0.002);
        tank.expect_near("the height from above", above.height().unwrap(), 20.0, 0.002);
        tank.expect_near("the depth", under.depth().unwrap(), 1.3, 0.03);
        tank.expect_near("the depth above", above.depth().unwrap(), -1.7, 0.03);
        tank.expect_below("the error in a probe's velocity", under.velocity().distance(Vec3::X), 0.03);
        assert_eq!((above.velocity(), beside, outside), default());
    });
}

#[test]
fn a_probe_goes_round_colliders() {
    in_both(vec3(12.0, 6.0, 0.5), 0.25, |tank| {
        let mut solid = |x, y, size: Vec2| {
            tank.spawn([x, y, 0.0], (FluidCollider::new(Cuboid::from_size(size.extend(9.0))), FluidProbe::default()))
        };
        let swimmer = solid(-4.5, -1.5, vec2(0.75, 1.25));
        let boat = solid(-1.5, 0.25, vec2(2.5, 1.5));
        let bird = solid(4.5, 2.0, vec2(0.75, 0.75));
        let wader = solid(1.0, -2.75, vec2(0.75, 0.75));
        solid(3.0, -1.0, vec2(2.0, 0.75));
        let [under_boat, over_boat, under_ledge] =
            [(-1.5, -2.0), (-1.5, 2.0), (3.0, -2.5)].map(|(x, y)| tank.spawn([x, y, 0.0], FluidProbe::default()));
        tank.pour(WATER, 3.0);
        tank.run(0.3);
        for (number, probe) in [swimmer, boat, bird, wader, under_boat, over_boat, under_ledge].into_iter().enumerate()
        {
            let (found, y) = (tank.get::<FluidProbe>(probe), tank.get::<Transform>(probe).translation.y);
            let error = found.height().zip(found.depth()).map(|(height, depth)| height.abs().max((depth + y).abs()));
            tank.expect_below(&format!("the error of probe {number}"), error.unwrap_or(f32::MAX), 0.1);
        }
    });
}

#[test]
fn a_sensor_in_its_own_collider_reads_what_that_displaces() {
    in_both(vec3(14.0, 6.0, 1.0), 0.25, |tank| {
        let block = |x, y| Cuboid::new(x, y, 9.0);
        let both = |shape: FluidShape| (FluidCollider::new(shape.clone()), FluidSensor::new(shape));
        let bake = if tank.is_flat() { DistanceField::from_mesh_2d } else { DistanceField::from_mesh };
        let baked = bake(tank.compute(), &Cuboid::new(1.0, 1.0, 2.0).into(), 0.25).unwrap();
        // The surface is at zero. The wader stands on a pillar, and only the diver's belly is a sensor.
        let swimmer = tank.spawn([-6.0, -1.5, 0.0], both(Sphere::new(0.5).into()));
        let statue = tank.spawn([-4.0, -1.5, 0.0], both(baked.into()));
        let bird = tank.spawn([-4.0, 1.5, 0.0], both(block(1.0, 1.0).into()));
        let wader = tank.spawn([-1.5, 0.0, 0.0], both(block(0.5, 2.0).into()));
        tank.spawn([-1.5, -2.0, 0.0], FluidCollider::new(block(2.0, 2.0)));
        let diver = tank.spawn([1.0, -1.5, 0.0], FluidBody::new(1e9, Vec3::ZERO));
        tank.spawn(Vec3::ZERO, (FluidCollider::new(block(1.0, 2.0)), ChildOf(diver)));
        let belly = tank.spawn(Vec3::ZERO, (FluidSensor::new(block(0.5, 0.5)), ChildOf(diver)));
        // Neither another's collider counts, nor one that takes the lesser part of its sensor.
        let stranger = tank.spawn([1.0, -1.5, 0.0], FluidSensor::new(block(0.5, 0.5)));
        let buoy =
            tank.spawn([4.5, -1.5, 0.0], (FluidCollider::new(block(1.0, 1.0)), FluidSensor::new(block(2.0, 2.0))));
        tank.pour(WATER.with_density(800.0), 3.0);
        tank.run(0.2);

        let ball = std::f32::consts::PI * if tank.is_flat() { 0.25 } else { 1.0 / 6.0 };
        let expected =
            [(swimmer, ball), (statue, 1.0), (bird, 0.0), (wader, 0.5), (belly, 0.25), (stranger, 0.0), (buoy, 3.0)];
        for (number, (sensor, amount)) in expected.into_iter().enumerate() {
            let sensor = tank.get::<FluidSensor>(sensor);
            tank.expect_near(&format!("the amount of sensor {number}"), sensor.amount(), amount, 0.12);
            tank.expect_near(&format!("the mass of sensor {number}"), sensor.mass(), 800.0 * sensor.amount(), 1e-3);
        }
    });
}

#[test]
fn a_sensor_in_a_collider_that_drifts_along_reads_the_current() {
    in_2d(vec2(8.0, 4.0), 0.25, |tank| {
        tank.get_mut::<Fluid>(tank.fluid).gravity = Vec3::ZERO;
        let swimmer = tank.spawn(Vec3::ZERO, FluidCollider::new(Capsule2d::new(0.3, 0.6)));
        let sensor = tank.spawn(Vec3::ZERO, (FluidSensor::new(Capsule2d::new(0.3, 0.6)), ChildOf(swimmer)));
        tank.spawn(Vec3::ZERO, FluidFill::new(Circle::new(1.5), WATER).with_velocity(Vec3::X));
        let drift = move |mut all: Query<&mut Transform>| all.get_mut(swimmer).unwrap().translation.x += 1.0 / 60.0;
        tank.app.add_systems(FixedUpdate, drift);
        tank.run(0.3);
        let sensor = tank.get::<FluidSensor>(sensor);
        tank.expect_near("the amount", sensor.amount(), Capsule2d::new(0.3, 0.6).area(), 0.06);
        tank.expect_below("the error in the velocity", sensor.velocity().distance(Vec3::X), 0.15);
    });
}

#[test]
fn nothing_is_read_of_fluid_that_has_been_cleared_or_replaced() {
    in_2d(Vec2::splat(4.0), 0.5, |tank| {
        let empty = tank.state().snapshot().unwrap();
        let sensor = tank.spawn(Vec3::ZERO, FluidSensor::new(Circle::new(9.0)));
        for round in 1..=2 {
            tank.pour(WATER, 1.0);
            tank.run(0.05);
            let mut state = tank.get_mut::<FluidState>(tank.fluid);
            if round == 1 {
                state.clear()
            } else {
                state.restore(&empty).unwrap()
            }
            tank.settle();
            let found = [tank.state().amount(), tank.get::<FluidSensor>(sensor).amount(), tank.state().added()];
            assert_eq!(found, [0.0, 0.0, 4.0 * round as f32], "on {}", tank.name);
        }
    });
}

#[test]
fn one_fill_and_one_sensor_span_two_volumes() {
    in_2d(Vec2::splat(4.0), 0.5, |tank| {
        let other = tank.spawn([5.0, 0.0, 0.0], Fluid::new_3d(vec3(4.0, 4.0, 2.0), 0.5));
        let slab = Cuboid::new(20.0, 2.0, 20.0);
        tank.spawn([0.0, -2.0, 0.0], FluidFill::new(slab, WATER));
        let sensor = tank.spawn([0.0, -1.5, 0.0], FluidSensor::new(slab));
        tank.run(0.15);
        assert_eq!((tank.state().amount(), tank.get::<FluidSensor>(sensor).amount()), (4.0, 12.0));
        tank.app.world_mut().despawn(other);
        tank.settle();
        assert_eq!(tank.get::<FluidSensor>(sensor).amount(), 4.0);
    });
}

/// The GPU gets a read from the start of a frame at that frame's end, unless something waits before that.
#[test]
fn no_frame_waits_for_the_gpu() {
    #[derive(Resource)]
    struct Witness(Global<u32>, Option<bevy_eddy::Readback<u32>>);
    for fluid in [Fluid::new_2d(Vec2::splat(4.0), 0.5), Fluid::new_3d(Vec3::splat(4.0), 0.5).sparse()] {
        let tank = &mut Tank::new(Backend::Gpu, fluid, |_| {});
        let sensor = everything(tank.app.world_mut());
        tank.app.insert_resource(Witness(Global::new(tank.compute(), 0).unwrap(), None));
        tank.app.add_systems(First, |mut witness: ResMut<Witness>| witness.1 = Some(witness.0.read_async()));
        tank.app.add_systems(Update, |mut witness: ResMut<Witness>| {
            assert_eq!(witness.1.take().unwrap().try_take_passively(), None, "it has waited");
        });
        tank.run(0.3);
        assert!(tank.get::<FluidSensor>(sensor).amount() > 0.0 && tank.compute().waits() == 0);
        tank.expect_errors(&[]);
    }
}
