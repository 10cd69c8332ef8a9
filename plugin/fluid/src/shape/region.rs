//! A shape where it stands in a volume, and the distance to it.

use bevy::math::Affine3A;
use bevy::prelude::*;
use bevy_eddy::prelude::*;

use super::{Atlas, FluidShape, Form, Sample};
use crate::check::{self, Checked};
use crate::solver::Extent;

/// Half of the least thickness of a region, in cells. A particle reaches nodes 1.5 cells away, so one that
/// touches a wall reaches no node outside its far side.
const THINNEST: f32 = 0.75;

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

/// A shape in a volume's space: all within `radius` of a box, or a distance field that fills the box.
#[derive(Element, Clone, Copy, PartialEq)]
pub(crate) struct Region {
    pub centre: Vec3,
    pub axes: Mat3,
    half: Vec3,
    radius: f32,
    /// Where its samples start in the atlas, or −1.
    first: i32,
    counts: IVec3,
    /// The way from one sample to the next along each axis. It is negative in a mirror.
    stride: Vec3,
    /// [`THINNEST`] as a length.
    thinnest: f32,
}

impl Region {
    /// There is none if it is more than `margin` outside the volume.
    pub fn new(shape: &FluidShape, pose: Pose, extent: Extent, margin: f32, atlas: &mut Atlas) -> Option<Self> {
        let (scale, thinnest) = (pose.scale.abs(), THINNEST * extent.cell);
        let (middle, half, radius) = match &shape.0 {
            Form::Rounded { half, radius } => {
                let radius = radius * extent.flatten(scale).max_element();
                (Vec3::ZERO, (half * scale).max(Vec3::splat(thinnest - radius)), radius)
            }
            Form::Baked(field) => (field.0.centre * pose.scale, field.0.half() * scale, thinnest),
        };
        // A flat volume cuts through what is baked in 3D. All else goes on along z without end.
        let is_prism = extent.is_flat() && !matches!(&shape.0, Form::Baked(field) if field.0.counts.z > 1);
        let (centre, axes) = (extent.flatten(pose.place * middle), Mat3::from_quat(pose.place.rotation));
        let (half, axes) = if is_prism { (half.with_z(check::LARGEST), upright(axes)) } else { (half, axes) };
        let region = Self { centre, axes, half, radius, first: -1, counts: IVec3::ONE, stride: Vec3::ONE, thinnest };
        if (centre.abs() - region.reach(extent) - extent.half).max_element() > margin {
            return None;
        }
        let Form::Baked(field) = &shape.0 else { return Some(region) };
        let (counts, stride) = (field.0.counts, field.0.spacing * pose.scale);
        Some(Self { first: atlas.first_sample(field), counts, stride, ..region })
    }
}

/// Axes that are turned out of the plane of x and y, back in it. They keep which side they show.
fn upright(axes: Mat3) -> Mat3 {
    let z = Vec3::Z.copysign(axes.z_axis).with_xy(Vec2::ZERO);
    let y = if axes.y_axis.xy().length() > 0.1 { axes.y_axis.with_z(0.0) } else { z.cross(axes.x_axis) }.normalize();
    Mat3::from_cols(y.cross(z), y, z)
}

#[func]
impl Region {
    /// Half of its size along its own axes, as far as the volume has them.
    pub fn bounds(&self, extent: Extent) -> Vec3 {
        extent.flatten(self.half + self.radius)
    }

    /// The same along the volume's axes.
    pub fn reach(&self, extent: Extent) -> Vec3 {
        self.axes.abs() * self.bounds(extent)
    }

    /// False only if the point is farther away than `margin`. It is cheaper than the distance.
    pub fn is_near(&self, point: Vec3, margin: f32) -> bool {
        (self.axes.mul_transpose_vec3(point - self.centre).abs() - self.half).max_element() < self.radius + margin
    }

    pub fn contains(&self, point: Vec3, samples: &Field<Sample>) -> bool {
        self.is_near(point, 0.0) && self.distance(point, samples).0 <= 0.0
    }

    /// The distance to its surface, which is negative inside, and the way out.
    pub fn distance(&self, point: Vec3, samples: &Field<Sample>) -> (f32, Vec3) {
        let local = self.axes.mul_transpose_vec3(point - self.centre);
        let beyond = local.abs() - self.half;
        let (outside, nearest_face) = (beyond.max(Vec3::ZERO), beyond.max_element());
        let to_box = outside.length() + nearest_face.min(0.0) - self.radius;
        if self.first >= 0 {
            let (distance, normal) = self.sample(local, samples);
            return (distance.max(to_box), self.axes * normal);
        }
        let face = if beyond.x == nearest_face {
            Vec3::X
        } else if beyond.y == nearest_face {
            Vec3::Y
        } else {
            Vec3::Z
        };
        (to_box, self.axes * outside.normalize_or(face).copysign(local))
    }

    /// The nearest sample stands for a slab, so a flat wall is exact however far apart the samples are.
    fn sample(&self, local: Vec3, samples: &Field<Sample>) -> (f32, Vec3) {
        let at = local / self.stride + 0.5 * (self.counts - 1).as_vec3();
        let nearest = (at + 0.5).as_ivec3().clamp(IVec3::ZERO, self.counts - 1);
        let slab = samples[self.first + (nearest.x * self.counts.y + nearest.y) * self.counts.z + nearest.z];
        let slope = slab.normal / self.stride;
        let spacing = slope.length().recip();
        let from_middle = (slab.distance + slab.depth + slab.normal.dot(at - nearest.as_vec3())) * spacing;
        (from_middle.abs() - (slab.depth * spacing).max(self.thinnest), slope * spacing.copysign(from_middle))
    }
}
