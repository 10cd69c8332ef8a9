//! Describes Bevy's transforms, shapes and colours to Eddy's kernel compiler. Use it through `bevy_eddy`. It has no
//! stable API.
//!
//! Rust lets only the crate that declares `Element` implement it for `Transform`. So this crate lies below
//! `eddy_runtime`, as its optional dependency `extension`, and holds only tables, from which the runtime makes the
//! `impl`s. The runtime names no item of Bevy's.
//!
//! | table | what it has |
//! |---|---|
//! | [`types!`], [`Described`], [`Stored`] | The types and their members |
//! | [`LIBRARY`] | Their methods, and the functions of `ops`, in the kernel language |
//! | [`methods!`], [`traits!`] | The same methods by name, so that rustc can check each call |
//! | [`free_function`], [`CRATES`] | How to tell these functions from others of the same names |
//! | [`module`], [`declares`], [`constants!`] | Their paths, for hot reload |

mod members;
mod paths;
#[cfg(doctest)]
mod refused;
mod witness;

pub use members::{Described, Stored};
pub use paths::{declares, module};
pub use witness::NoVolume;
pub use {bevy_color, bevy_math, bevy_transform};

/// The types and traits that the tables name.
pub mod names {
    pub use bevy_color::color_difference::EuclideanDistance;
    pub use bevy_color::{Alpha, ColorToComponents, ColorToPacked, LinearRgba, Luminance, Mix};
    pub use bevy_math::bounding::{
        Aabb2d, Aabb3d, AabbCast2d, AabbCast3d, BoundingCircle, BoundingCircleCast, BoundingSphere, BoundingSphereCast,
        BoundingVolume, IntersectsVolume, RayCast2d, RayCast3d,
    };
    pub use bevy_math::primitives::{Circle, InfinitePlane3d, Plane2d, Sphere};
    pub use bevy_math::{
        Dir2, Dir3, Dir3A, FloatPow, InvalidDirectionError, Isometry2d, Isometry3d, Ray2d, Ray3d, Rect, Rot2,
        StableInterpolate, VectorSpace,
    };
    pub use bevy_transform::components::{GlobalTransform, Transform};
}

/// Calls a macro with the types. Fields can hold the `elements` and the `wrappers`, which dereference to their one
/// member. The `arguments` are not `Copy`, and nor are the `enums`, which have their derives and their variants.
#[macro_export]
macro_rules! types {
    ($each:ident) => {
        $each! {
            elements: Transform GlobalTransform Isometry2d Isometry3d Rot2 Rect Circle Sphere Plane2d InfinitePlane3d
                Aabb2d Aabb3d BoundingCircle BoundingSphere Ray2d Ray3d LinearRgba;
            wrappers: Dir2 Dir3 Dir3A;
            arguments: RayCast2d RayCast3d AabbCast2d AabbCast3d BoundingCircleCast BoundingSphereCast;
            enums: InvalidDirectionError ["Debug", "PartialEq"] { Zero Infinite NaN };
        }
    };
}

/// Calls a macro with the traits. Each has a bound that holds for the types with its methods, and one `impl` of it.
///
/// A generic method cannot infer the types of its arguments in the check of a call, so it has a row that gives their
/// type in parentheses.
#[macro_export]
macro_rules! traits {
    ($each:ident) => {
        $each! {
            Alpha: $crate::Described, Alpha => LinearRgba;
            BoundingVolume: BoundingVolume, BoundingVolume => Aabb2d;
            ColorToComponents: ColorToComponents, ColorToComponents => LinearRgba;
            ColorToPacked: ColorToPacked, ColorToPacked => LinearRgba;
            EuclideanDistance: EuclideanDistance, EuclideanDistance => LinearRgba;
            FloatPow: FloatPow, FloatPow => f32;
            GenericVolume(()): BoundingVolume, BoundingVolume<Translation = (), Rotation = (), HalfSize = ()>
                => $crate::NoVolume;
            IntersectsVolume: $crate::Described, IntersectsVolume<Aabb2d> => Aabb2d;
            Luminance: Luminance, Luminance => LinearRgba;
            Mix: Mix, Mix => LinearRgba;
            StableInterpolate: StableInterpolate, StableInterpolate => f32;
            VectorSpace: VectorSpace, VectorSpace => LinearRgba;
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/methods.rs"));

/// Each name in `library/`, sorted, with the encoded functions of that name.
pub static LIBRARY: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// The crates whose functions the library stands for.
pub const CRATES: &[&str] = &["bevy_color", "bevy_math", "bevy_transform"];

/// The library's name for the free function that has this full name, if it is one of Bevy's `ops`.
pub fn free_function(path: &str) -> Option<&str> {
    path.strip_prefix("bevy_math::ops::")?.rsplit("::").next()
}
