//! Where entities are, in the world and as seen from each other.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::math::{Affine3A, DAffine3, DVec3};
use bevy::prelude::*;

use crate::check::Checked;
use crate::shape::Pose;

/// It composes `Transform`s, since a `GlobalTransform` would be that of the last frame.
#[derive(SystemParam)]
pub(crate) struct Hierarchy<'w, 's> {
    nodes: Query<'w, 's, (Ref<'static, Transform>, Option<&'static ChildOf>), Allow<Disabled>>,
    children: Query<'w, 's, &'static Children, Allow<Disabled>>,
}

/// An entity and its ancestors from the bottom up, each with its transform.
pub(crate) struct Line<'a>(Vec<(Entity, Ref<'a, Transform>)>);

impl Hierarchy<'_, '_> {
    pub fn line(&self, entity: Entity) -> Line<'_> {
        let (mut line, mut next) = (Vec::new(), Some(entity));
        while let Some(entity) = next
            && let Ok((transform, parent)) = self.nodes.get(entity)
        {
            line.push((entity, transform));
            next = parent.map(ChildOf::parent);
        }
        Line(line)
    }

    pub fn descendants(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.children.iter_descendants(entity)
    }
}

impl<'a> Line<'a> {
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().map(|&(entity, _)| entity)
    }

    pub fn transforms(&self) -> impl Iterator<Item = &Ref<'a, Transform>> {
        self.0.iter().map(|(_, transform)| transform)
    }

    /// Its entity's pose in the world.
    pub fn pose(&self) -> Checked<Option<Pose>> {
        Pose::new(self.transforms().fold(Affine3A::IDENTITY, |inner, outer| outer.compute_affine() * inner))
    }

    /// How many of its entities are below the lowest one that `other` has too, and how many of `other`'s are.
    pub fn fork(&self, other: &Self) -> (usize, usize) {
        let shared = self.0.iter().rev().zip(other.0.iter().rev()).take_while(|(a, b)| a.0 == b.0).count();
        (self.0.len() - shared, other.0.len() - shared)
    }

    /// Its entity's pose along the axes of `base`'s entity, whose scale in the world is `scale`.
    ///
    /// Ancestors that both have do not enter into it. So it has the same bits however those move, and is as exact
    /// 100 km from the origin as it is there.
    pub fn seen_from(&self, base: &Self, scale: Vec3) -> Option<Pose> {
        let (own, others) = self.fork(base);
        let (own, mut base) = (self.compose(own), base.compose(others));
        // 2D games often leave the scale along z at zero.
        if base.z_axis == DVec3::ZERO {
            base.z_axis = base.x_axis.cross(base.y_axis).normalize_or_zero();
        }
        let seen = DAffine3::from_scale(scale.as_dvec3()) * base.inverse() * own;
        Pose::new(Affine3A::from_mat3_translation(seen.matrix3.as_mat3(), seen.translation.as_vec3())).ok()?
    }

    /// The product of the lowest `count` transforms.
    fn compose(&self, count: usize) -> DAffine3 {
        let exact = |it: &Ref<Transform>| {
            let (scale, rotation) = (it.scale.as_dvec3(), it.rotation.as_dquat());
            DAffine3::from_scale_rotation_translation(scale, rotation, it.translation.as_dvec3())
        };
        self.transforms().take(count).map(exact).reduce(|inner, outer| outer * inner).unwrap_or_default()
    }
}
