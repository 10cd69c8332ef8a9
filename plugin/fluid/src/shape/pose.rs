//! Where an entity is, and how it is scaled.

use bevy::math::Affine3A;
use bevy::prelude::*;

use crate::check::{self, Checked};

/// Where an entity is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Pose {
    pub place: Isometry3d,
    pub scale: Vec3,
}

impl Pose {
    /// There is none for a transform that shrinks everything to a line or a point, or that is out of all reach.
    pub fn new(mut affine: Affine3A) -> Checked<Option<Self>> {
        // A body that has fallen off the level gets this far.
        if affine.is_finite() && affine.translation.abs().max_element() > check::LARGEST {
            return Ok(None);
        }
        check::all("transform", affine, &affine.to_cols_array(), check::ANY)?;
        // 2D games often leave the scale along z at zero.
        if affine.matrix3.z_axis == Vec3A::ZERO {
            affine.matrix3.z_axis = affine.matrix3.x_axis.cross(affine.matrix3.y_axis).normalize_or_zero();
        }
        if affine.matrix3.determinant().abs() < 1e-18 {
            return Ok(None);
        }
        let (scale, rotation, translation) = affine.to_scale_rotation_translation();
        Ok(Some(Self { place: Isometry3d::new(translation, rotation.normalize()), scale }))
    }

    /// A vector along the entity's axes, mirrored with them but not scaled.
    pub fn direction(self, vector: Vec3) -> Vec3 {
        self.place.rotation * (vector * self.scale.signum())
    }
}
