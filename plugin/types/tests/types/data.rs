//! Bevy's types as arguments, results, members and elements.

use super::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Ship {
    place: Transform,
    paint: LinearRgba,
    heading: Option<Dir3>,
}

#[derive(KernelArg)]
struct Fleet {
    places: Field<Transform>,
    ships: Field<Ship>,
    glow: Global<LinearRgba>,
    harbour: GlobalTransform,
    beam: Ray3d,
}

const LIFT: Transform = Transform::from_xyz(0.0, 2.0, 0.0);

#[kernel]
fn sail(fleet: &mut Fleet, wind: Dir3, lookout: &RayCast3d) -> (Rect, i32) {
    let (mut seen, mut extent) = (0, Rect::EMPTY);
    for i in par(&fleet.places) {
        fleet.places[i].translation += wind * i as f32;
        let place = (fleet.harbour * LIFT * fleet.places[i]).translation();
        fleet.ships[i] = Ship { place: fleet.places[i], heading: (i > 0).then_some(-wind), ..Ship::default() };
        *fleet.glow += LinearRgba::RED * fleet.beam.direction.z;
        seen += i32::from(lookout.intersects(&BoundingSphere::new(place, 0.75)));
        extent.min = extent.min.min(place.xy());
        extent.max = extent.max.max(place.xy());
    }
    (extent, seen)
}

fn fleet(device: &Device) -> Fleet {
    Fleet {
        places: Field::from_slice(device, 40, &[Transform::IDENTITY; 40]).unwrap(),
        ships: Field::zeros(device, 40).unwrap(),
        glow: Global::new(device, LinearRgba::NONE).unwrap(),
        harbour: GlobalTransform::from_scale(Vec3::splat(2.0)),
        beam: Ray3d::new(Vec3::ZERO, Dir3::Z),
    }
}

#[test]
fn they_are_arguments_results_members_and_elements() {
    everywhere(|device| {
        let mut fleet = fleet(device);
        let lookout = RayCast3d::new(vec3(-5.0, 4.0, 0.0), Dir3::X, 9.0);
        assert_eq!(sail(&mut fleet, Dir3::X, &lookout), (Rect::new(0.0, 4.0, 78.0, 4.0), 3));
        let place = Transform::from_xyz(3.0, 0.0, 0.0);
        assert_eq!(fleet.ships[3], Ship { place, paint: LinearRgba::WHITE, heading: Some(Dir3::NEG_X) });
        assert_eq!((fleet.ships[0].heading, *fleet.glow), (None, LinearRgba::new(40.0, 0.0, 0.0, 40.0)));
    });
}

#[test]
fn a_snapshot_keeps_them() {
    let device = named("cpu");
    let (mut saved, mut other) = (fleet(&device), fleet(&device));
    sail(&mut saved, Dir3::Y, &RayCast3d::new(Vec3::ZERO, Dir3::X, 1.0));
    (other.harbour, other.beam.direction) = (GlobalTransform::IDENTITY, Dir3::X);
    let bytes = Snapshot::take(&saved).unwrap().to_bytes().unwrap();
    Snapshot::from_bytes(&bytes).unwrap().restore(&mut other).unwrap();
    assert_eq!((other.ships.to_vec(), other.harbour, other.beam), (saved.ships.to_vec(), saved.harbour, saved.beam));
}

/// Bevy's constructors panic on such a direction in a debug build.
#[test]
fn a_new_field_holds_directions_of_length_zero() {
    let rays = Field::<(Ray2d, Ray3d, Dir3A)>::zeros(&named("cpu"), 1).unwrap();
    assert_eq!((*rays[0].0.direction, *rays[0].1.direction, *rays[0].2), (Vec2::ZERO, Vec3::ZERO, Vec3A::ZERO));
}

#[kernel]
fn make_shapes(out: &mut Global<f32>, size: Vec2, normal: Vec3) {
    assert!(size.x != 7.0, "{:?} {:?}", Dir2::X, Rot2::PI);
    **out = Rect::from_center_size(Vec2::ZERO, size).area() + InfinitePlane3d::new(normal).normal.x;
}

#[test]
fn they_fault_and_print_as_in_bevy() {
    everywhere(|device| {
        let printed = format!("{:?} {:?}", Dir2::X, Rot2::PI);
        for (size, normal, message) in [
            (Vec2::NEG_X, Vec3::X, "Rect size must be positive"),
            (Vec2::ONE, Vec3::ZERO, "normal must be nonzero and finite"),
            (Vec2::X * 7.0, Vec3::X, &printed),
        ] {
            make_shapes(&mut Global::new(device, 0.0).unwrap(), size, normal);
            let fault = device.sync().unwrap_err().to_string();
            assert!(fault.contains(message), "{fault}");
        }
    });
}

#[func]
fn height_towards(target: Vec3) -> Result<f32, InvalidDirectionError> {
    Ok(Dir3::new(target)?.y)
}

#[kernel]
fn aim(targets: &Field<Vec3>, heights: &mut Field<f32>, excused: Result<f32, InvalidDirectionError>) {
    for i in par(targets) {
        heights[i] = match height_towards(targets[i]) {
            Ok(height) => height,
            Err(InvalidDirectionError::Zero) => 10.0,
            other if other == excused => 20.0,
            _ => 30.0,
        };
    }
}

#[test]
fn a_vector_with_no_direction_gives_the_reason() {
    everywhere(|device| {
        let targets =
            Field::from_slice(device, 4, &[Vec3::NEG_Y * 4.0, Vec3::ZERO, Vec3::INFINITY, Vec3::NAN]).unwrap();
        let mut heights = Field::zeros(device, 4).unwrap();
        aim(&targets, &mut heights, Err(InvalidDirectionError::Infinite));
        // WGSL promises nothing about an infinity or a NaN.
        let count = if device.backend() == Backend::Gpu { 2 } else { 4 };
        assert_eq!(heights.to_vec()[..count], [-1.0, 10.0, 20.0, 30.0][..count]);
    });
}
