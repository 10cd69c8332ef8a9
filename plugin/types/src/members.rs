//! The members of each type, in the order in which Bevy declares them, and how to take a value apart and rebuild it.

use bevy_math::{Affine3A, Quat, Vec2, Vec3, Vec3A};
use bevy_reflect::Reflect;
use bevy_reflect::tuple_struct::{GetTupleStructField, TupleStruct};

use crate::names::*;

/// A struct that kernels can take.
pub trait Described {
    /// A tuple of the members.
    type Members;
    /// The names of the members.
    const NAMES: &[&str];
    /// The standard traits that behave as if they were derived.
    const DERIVES: &[&str];

    /// Takes the value apart.
    fn members(&self) -> Self::Members;

    /// The default value's members, if the type has one.
    const DEFAULT: Option<fn() -> Self::Members>;
}

/// A struct that fields can hold.
pub trait Stored: Described {
    /// Rebuilds a value. Any bits must do, since a new field holds zeros.
    fn from_members(members: Self::Members) -> Self;
}

const COMPARABLE: &[&str] = &["Clone", "Debug", "PartialEq"];

macro_rules! described {
    ($ty:ty, $derives:expr, [$($default:ident)?], |$it:ident| { $($name:tt: $member:ty = $value:expr),* }) => {
        impl Described for $ty {
            type Members = ($($member,)*);
            const NAMES: &[&str] = &[$(stringify!($name)),*];
            const DERIVES: &[&str] = $derives;
            const DEFAULT: Option<fn() -> Self::Members> = described!($($default)?);

            fn members(&self) -> Self::Members {
                let $it = self;
                ($($value,)*)
            }
        }
    };
    (Default) => { Some(|| Self::default().members()) };
    () => { None };
}

macro_rules! with_public_members {
    ($($ty:ty $(: $default:ident)? { $($name:ident: $member:ty),* })*) => {$(
        described!($ty, COMPARABLE, [$($default)?], |it| { $($name: $member = it.$name),* });

        impl Stored for $ty {
            fn from_members(($($name,)*): Self::Members) -> Self {
                Self { $($name),* }
            }
        }
    )*};
}

with_public_members! {
    Transform: Default { translation: Vec3, rotation: Quat, scale: Vec3 }
    Isometry2d: Default { rotation: Rot2, translation: Vec2 }
    Isometry3d: Default { rotation: Quat, translation: Vec3A }
    Rot2: Default { cos: f32, sin: f32 }
    Rect: Default { min: Vec2, max: Vec2 }
    Circle: Default { radius: f32 }
    Sphere: Default { radius: f32 }
    Plane2d: Default { normal: Dir2 }
    InfinitePlane3d: Default { normal: Dir3 }
    Aabb2d { min: Vec2, max: Vec2 }
    Aabb3d { min: Vec3A, max: Vec3A }
    BoundingCircle { center: Vec2, circle: Circle }
    BoundingSphere { center: Vec3A, sphere: Sphere }
    Ray2d { origin: Vec2, direction: Dir2 }
    Ray3d { origin: Vec3, direction: Dir3 }
    LinearRgba: Default { red: f32, green: f32, blue: f32, alpha: f32 }
}

described!(GlobalTransform, COMPARABLE, [Default], |it| { 0: Affine3A = it.affine() });

impl Stored for GlobalTransform {
    fn from_members((affine,): Self::Members) -> Self {
        affine.into()
    }
}

/// Puts any vector in a direction. In a debug build each of Bevy's constructors panics on one that is not normalised.
fn holding<D: TupleStruct, V: Reflect>(mut direction: D, vector: V) -> D {
    *direction.get_field_mut(0).expect("a direction holds its vector") = vector;
    direction
}

macro_rules! directions {
    ($($ty:ty => $vector:ty),*) => {$(
        described!($ty, COMPARABLE, [], |it| { 0: $vector = **it });

        impl Stored for $ty {
            fn from_members((vector,): Self::Members) -> Self {
                holding(Self::X, vector)
            }
        }
    )*};
}

directions!(Dir2 => Vec2, Dir3 => Vec3, Dir3A => Vec3A);

macro_rules! casts {
    ($($ty:ty = |$it:ident| $members:tt)*) => { $(described!($ty, &["Clone", "Debug"], [], |$it| $members);)* };
}

casts! {
    RayCast2d = |it| { ray: Ray2d = it.ray, max: f32 = it.max, direction_recip: Vec2 = it.direction_recip() }
    RayCast3d = |it| {
        origin: Vec3A = it.origin,
        direction: Dir3A = it.direction,
        max: f32 = it.max,
        direction_recip: Vec3A = it.direction_recip()
    }
    AabbCast2d = |it| { ray: RayCast2d = it.ray.clone(), aabb: Aabb2d = it.aabb }
    AabbCast3d = |it| { ray: RayCast3d = it.ray.clone(), aabb: Aabb3d = it.aabb }
    BoundingCircleCast = |it| { ray: RayCast2d = it.ray.clone(), circle: BoundingCircle = it.circle }
    BoundingSphereCast = |it| { ray: RayCast3d = it.ray.clone(), sphere: BoundingSphere = it.sphere }
}
