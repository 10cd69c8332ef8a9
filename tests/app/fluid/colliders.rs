//! Colliders that the game moves, or that stand still.

use bevy::mesh::PrimitiveTopology;

use super::*;

/// Walls with no thickness, or next to none, whose normal is x.
fn thin_walls(tank: &Tank) -> Vec<FluidShape> {
    let (slab, device) = (Cuboid::new(0.01, 9.0, 4.0), tank.compute());
    let sheet = DistanceField::from_mesh(device, &Plane3d::new(Vec3::X, Vec2::splat(4.5)).into(), 0.2);
    let baked = match tank.is_flat() {
        true => DistanceField::from_mesh_2d(device, &Rectangle::new(0.01, 9.0).into(), 0.6),
        false => DistanceField::from_mesh(device, &slab.into(), 0.6),
    };
    vec![Cuboid::new(0.0, 9.0, 4.0).into(), sheet.unwrap().into(), baked.unwrap().into()]
}

/// How many particles are on the side of `wall` that its x axis points to.
fn beyond(tank: &Tank, wall: Entity) -> usize {
    let wall = tank.get::<Transform>(wall);
    tank.positions().iter().filter(|&&it| wall.right().dot(it - wall.translation) > 0.0).count()
}

#[test]
fn thin_walls_hold_a_wave_and_a_jet() {
    in_both_slowly(vec3(6.0, 4.0, 0.5), 0.25, |tank| {
        for (number, shape) in thin_walls(tank).into_iter().enumerate() {
            tank.get_mut::<FluidState>(tank.fluid).clear();
            let place =
                Transform::from_xyz(0.6, 0.0, 0.0).with_rotation(Quat::from_rotation_z(0.35 * number as f32 - 0.3));
            let wall = tank.app.world_mut().spawn((FluidCollider::new(shape), place)).id();
            tank.spawn([-2.25, 0.0, 0.0], FluidFill::new(Cuboid::new(1.5, 4.0, 1.0), WATER));
            let jet = FluidEmitter::new(Sphere::new(0.2), FluidMaterial::SAND, 0.5 * tank.width())
                .with_velocity(20.0 * Vec3::X);
            let jet = tank.spawn([-1.0, 1.0, 0.0], jet);
            tank.run(2.5);
            assert_eq!(beyond(tank, wall), 0, "wall {number} on {}", tank.name);
            tank.app.world_mut().despawn(wall);
            tank.app.world_mut().despawn(jet);
        }
    });
}

#[test]
fn a_thin_wall_that_moves_sweeps_the_water_before_it() {
    in_both_at_length(vec3(6.0, 4.0, 0.5), 0.25, |tank| {
        let wall = tank.spawn([2.5, 0.0, 0.0], FluidCollider::new(Cuboid::new(0.0, 9.0, 4.0)));
        tank.spawn([-0.5, -1.5, 0.0], FluidFill::new(Cuboid::new(5.0, 1.0, 1.0), WATER));
        tank.app.add_systems(FixedUpdate, move |mut all: Query<&mut Transform>, time: Res<Time>| {
            let x = &mut all.get_mut(wall).unwrap().into_inner().translation.x;
            *x = (*x - 4.0 * time.delta_secs()).max(-0.8125);
        });
        tank.run(0.5);
        let near = Vec::from_iter(tank.state().particles().into_iter().filter(|it| it.position.x > 0.1));
        tank.expect_near("the speed at the wall", mean(near.iter().map(|it| it.velocity.x)), -4.0, 0.15);
        tank.run(1.0);
        tank.calm(3.0);
        assert_eq!(beyond(tank, wall), 0, "on {}", tank.name);
        tank.expect_near("the depth", tank.depth(), 2.5, 0.04);
    });
}

#[test]
fn each_shape_displaces_its_own_volume() {
    use std::f32::consts::PI;
    in_both(vec3(4.0, 4.0, 3.0), 0.25, |tank| {
        let (ball, is_flat) = (Sphere::new(0.5), tank.is_flat());
        let (baked, of_ring) = match is_flat {
            true => (DistanceField::from_mesh_2d(tank.compute(), &Annulus::new(0.25, 0.6).into(), 0.05), 0.2975 * PI),
            false => (DistanceField::from_mesh(tank.compute(), &Torus::new(0.1, 0.6).into(), 0.1), 0.04375 * PI * PI),
        };
        // They are scaled by two.
        let shapes: [(FluidShape, f32); 4] = [
            (Cuboid::new(1.0, 0.5, 1.0).into(), 0.5),
            (ball.into(), if is_flat { PI / 4.0 } else { PI / 6.0 }),
            (Capsule3d::new(0.3, 0.6).into(), if is_flat { 0.36 + 0.09 * PI } else { 0.09 * PI }),
            (baked.unwrap().into(), of_ring),
        ];
        for (shape, size) in shapes {
            let place = Transform::from_scale(Vec3::splat(2.0)).with_rotation(Quat::from_rotation_z(0.4));
            // On the collider's own entity the sensor would read what that displaces.
            let collider = tank.app.world_mut().spawn((FluidCollider::new(shape.clone()), place)).id();
            let sensor = tank.app.world_mut().spawn((FluidSensor::new(shape), place)).id();
            tank.get_mut::<FluidState>(tank.fluid).clear();
            tank.pour(WATER, 4.0);
            tank.run(0.1);
            let missing = 16.0 * tank.width() - tank.state().amount();
            tank.expect_near("what it displaces", missing, size * if is_flat { 4.0 } else { 8.0 }, 0.04);
            tank.expect_below("what is in it", tank.get::<FluidSensor>(sensor).amount() / missing, 0.005);
            tank.app.world_mut().despawn(collider);
        }
    });
}

#[test]
fn in_2d_a_shape_keeps_its_size_however_it_is_turned() {
    in_2d(Vec2::splat(4.0), 0.125, |tank| {
        let capsule = tank.spawn(Vec3::ZERO, FluidCollider::new(Capsule3d::new(0.5, 1.0)));
        for turn in [
            Quat::from_rotation_y(90_f32.to_radians()),
            Quat::from_rotation_x(90_f32.to_radians()),
            Quat::from_rotation_y(2.0),
        ] {
            tank.get_mut::<Transform>(capsule).rotation = turn;
            tank.get_mut::<FluidState>(tank.fluid).clear();
            tank.settle();
            tank.pour(WATER, 4.0);
            tank.run(0.1);
            tank.expect_near("what it displaces", 16.0 - tank.state().amount(), 1.785, 0.03);
        }
    });
}

#[test]
fn fluid_leaves_a_collider_that_jumps_into_it() {
    in_both(vec3(6.0, 5.0, 0.5), 0.25, |tank| {
        let mesh = Cuboid::new(2.0, 2.0, 3.0).into();
        let bake = if tank.is_flat() { DistanceField::from_mesh_2d } else { DistanceField::from_mesh };
        let (baked, place) = (bake(tank.compute(), &mesh, 0.25).unwrap(), vec3(0.1, -1.0, 0.0));
        let rock = tank.spawn([99.0, 0.0, 0.0], FluidCollider::new(baked));
        tank.pour(WATER, 3.0);
        tank.settle();
        tank.get_mut::<Transform>(rock).translation = place;
        tank.run(0.3);
        let inside = tank.positions().iter().filter(|it| (**it - place).xy().abs().max_element() < 0.9).count();
        assert_eq!(inside, 0, "on {}", tank.name);
    });
}

#[test]
fn pieces_that_touch_and_overlap_bake_to_one_solid() {
    in_both(vec3(8.0, 5.0, 0.5), 0.25, |tank| {
        let is_flat = tank.is_flat();
        let piece = |x, y, size: Vec2| {
            let mesh =
                if is_flat { Rectangle::from_size(size).into() } else { Cuboid::from_size(size.extend(4.0)).into() };
            Mesh::translated_by(mesh, vec3(x, y, 0.0))
        };
        // Together they are 4 by 2.
        let mut mesh = piece(-1.4, 0.0, vec2(1.2, 2.0));
        for other in
            [piece(0.1, 0.5, vec2(1.8, 1.0)), piece(0.1, -0.4, vec2(1.8, 1.2)), piece(1.2, 0.0, vec2(1.6, 2.0))]
        {
            mesh.merge(&other).unwrap();
        }
        let bake = if is_flat { DistanceField::from_mesh_2d } else { DistanceField::from_mesh };
        let rock = tank.spawn([0.0, -0.5, 0.0], FluidCollider::new(bake(tank.compute(), &mesh, 0.25).unwrap()));
        let inside =
            |tank: &Tank| tank.positions().iter().filter(|it| it.x.abs() < 1.9 && (it.y + 0.5).abs() < 0.9).count();
        tank.pour(WATER, 3.5);
        tank.settle();
        assert_eq!((inside(tank), tank.positions().len()), (0, if is_flat { 1280 } else { 5120 }), "on {}", tank.name);

        tank.get_mut::<Transform>(rock).translation.x = 99.0;
        tank.pour(WATER, 3.5);
        tank.settle();
        assert!(inside(tank) > 300);
        tank.get_mut::<Transform>(rock).translation.x = 0.0;
        tank.run(0.3);
        assert_eq!(inside(tank), 0, "after a jump on {}", tank.name);
    });
}

#[test]
fn a_floor_gets_the_weight_and_its_torque_once_in_each_tick_while_others_come_and_go() {
    in_2d(vec2(4.0, 4.0), 0.25, |tank| {
        let post = |tank: &mut Tank| tank.spawn([1.0, -0.5, 0.0], FluidCollider::new(Sphere::new(0.0)));
        let mut other = post(tank);
        let floor = tank.spawn([-1.0, -2.0, 0.0], FluidCollider::new(Cuboid::new(9.0, 2.0, 9.0)));
        tank.pour(WATER, 3.0);
        tank.calm(2.0);
        tank.record_impulses();
        tank.run(0.2);
        tank.impulses();
        let mut all = Vec::new();
        for _ in 0..30 {
            tank.app.world_mut().despawn(other);
            other = post(tank);
            tank.run(4.0 / 60.0);
            let new = tank.impulses();
            assert!(new.iter().all(|it| it.collider == floor || it.collider == other), "one is for a despawned entity");
            all.extend(new);
        }
        let (own, others): (Vec<FluidImpulse>, Vec<_>) = all.iter().partition(|it| it.collider == floor);
        assert!(own.len() == 120 && own.windows(2).all(|pair| pair[1].tick == pair[0].tick + 1), "on {}", tank.name);
        assert!(all.iter().all(|it| it.fluid == tank.fluid));
        let weight = 1000.0 * GRAVITY * tank.state().amount();
        tank.expect_near("the force", -60.0 * mean(own.iter().map(|it| it.impulse.y)), weight, 0.03);
        tank.expect_near("the torque", -60.0 * mean(own.iter().map(|it| it.angular_impulse.z)), weight, 0.04);
        assert!(
            others.iter().all(|it| 60.0 * it.impulse.length() < 0.2 * weight),
            "one got the floor's on {}",
            tank.name
        );
    });
}

#[test]
fn a_mesh_that_cannot_be_baked_says_why() {
    for backend in BACKENDS {
        let device = Device::new(backend).unwrap();
        let bake = |mesh: Mesh, spacing| DistanceField::from_mesh(&device, &mesh, spacing);
        let of = |topology, corners: Vec<Vec3>| {
            Mesh::new(topology, default()).with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners)
        };
        let triangle = |third| of(PrimitiveTopology::TriangleList, vec![Vec3::X, Vec3::Y, third]);
        bake(triangle(Vec3::Z), 0.3).unwrap();
        fails(bake(triangle(Vec3::Z), f32::NAN), "its spacing must be from 1e-6 to 1e9, but is NaN");
        fails(bake(triangle(Vec3::Z), 1e-5), "samples, and the most is");
        fails(bake(triangle(Vec3::NAN), 0.3), "its vertex must be");
        fails(bake(triangle(Vec3::Y), 0.3), "no triangle with an area");
        fails(
            bake(triangle(Vec3::Z).with_inserted_indices(bevy::mesh::Indices::U16(vec![0, 1, 7])), 0.3),
            "an index beyond",
        );
        fails(bake(of(PrimitiveTopology::LineList, vec![Vec3::X, Vec3::Y]), 0.3), "it gives no triangles");
        fails(bake(Mesh::new(PrimitiveTopology::TriangleList, default()), 0.3), "its positions cannot be read");
        if soak(false, true) {
            fails(bake(Sphere::new(1.0).mesh().ico(4).unwrap(), 2e-4), "takes too many samples, and the most is");
        }
    }
}
