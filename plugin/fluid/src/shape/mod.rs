//! The shapes of emitters, drains, forces, colliders and sensors.

mod atlas;
mod bake;
mod facets;
mod region;
mod seams;

pub(crate) use atlas::Atlas;
pub use bake::DistanceField;
pub(crate) use bake::Sample;
use bevy::prelude::*;
pub(crate) use region::{Pose, Region};

use crate::check::{self, Checked};

/// A shape around its entity's origin. It comes from one of Bevy's primitives, or from a [`DistanceField`].
///
/// | from | in a 2D volume | in a 3D volume |
/// |---|---|---|
/// | `Rectangle` | A rectangle | A thin plate |
/// | `Cuboid` | A rectangle | A box |
/// | `Circle`, `Sphere` | A circle | A sphere |
/// | `Capsule2d`, `Capsule3d` | A capsule along y | The same |
///
/// The entity's scale applies. A radius takes the largest factor. In a 2D volume only the turn around z does.
#[derive(Clone, Debug)]
pub struct FluidShape(Form);

#[derive(Clone, Debug)]
enum Form {
    /// All within `radius` of a box.
    Rounded {
        half: Vec3,
        radius: f32,
    },
    Baked(DistanceField),
}

impl FluidShape {
    pub(crate) fn rounded(half: Vec3, radius: f32) -> Self {
        Self(Form::Rounded { half, radius })
    }

    #[cfg(any(feature = "avian2d", feature = "avian3d"))]
    pub(crate) fn is_rounded(&self, with_half: Vec3, with_radius: f32) -> bool {
        matches!(self.0, Form::Rounded { half, radius } if (half, radius) == (with_half, with_radius))
    }

    /// The farthest that it gets from its entity's origin, or more.
    pub(crate) fn reach(&self, scale: Vec3) -> f32 {
        match &self.0 {
            Form::Rounded { half, radius } => (half * scale).length() + radius * scale.abs().max_element(),
            Form::Baked(field) => ((field.0.centre.abs() + field.0.half()) * scale).length(),
        }
    }

    pub(crate) fn check(&self) -> Checked {
        let Form::Rounded { half, radius } = self.0 else { return Ok(()) };
        check::vector("shape's size", 2.0 * half, check::NOT_NEGATIVE)?;
        check::number("shape's radius", radius, check::NOT_NEGATIVE)
    }
}

macro_rules! primitives {
    ($($name:ident($shape:ident) => $half:expr, $radius:expr;)*) => {$(
        impl From<$name> for FluidShape {
            fn from($shape: $name) -> Self {
                Self::rounded($half, $radius)
            }
        }
    )*};
}

primitives! {
    Rectangle(shape) => shape.half_size.extend(0.0), 0.0;
    Cuboid(shape) => shape.half_size, 0.0;
    Circle(shape) => Vec3::ZERO, shape.radius;
    Sphere(shape) => Vec3::ZERO, shape.radius;
    Capsule2d(shape) => vec3(0.0, shape.half_length, 0.0), shape.radius;
    Capsule3d(shape) => vec3(0.0, shape.half_length, 0.0), shape.radius;
}

impl From<DistanceField> for FluidShape {
    fn from(field: DistanceField) -> Self {
        Self(Form::Baked(field))
    }
}
