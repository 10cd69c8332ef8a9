//! Finding the entities that act on fluids, and checking them.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::check::{self, Checked, Complaints};
use crate::material::Matter;
use crate::shape::Pose;
use crate::{FluidBody, FluidCollider, FluidDrain, FluidEmitter, FluidFill, FluidForce, FluidProbe, FluidSensor};

#[derive(SystemParam)]
pub(crate) struct Entities<'w, 's> {
    /// A `GlobalTransform` would be that of the last frame.
    transforms: Query<'w, 's, &'static Transform>,
    parents: Query<'w, 's, &'static ChildOf>,
    fills: Query<'w, 's, (Entity, &'static FluidFill)>,
    emitters: Query<'w, 's, (Entity, &'static FluidEmitter)>,
    drains: Query<'w, 's, (Entity, &'static FluidDrain)>,
    forces: Query<'w, 's, (Entity, &'static FluidForce)>,
    colliders: Query<'w, 's, (Entity, &'static FluidCollider)>,
    sensors: Query<'w, 's, (Entity, &'static FluidSensor)>,
    probes: Query<'w, 's, (Entity, &'static FluidProbe)>,
}

/// A component that passed its checks, with what those gave.
pub(crate) struct Found<'a, C, T = ()> {
    pub entity: Entity,
    pub pose: Pose,
    pub component: &'a C,
    pub checked: T,
}

/// All that acts on fluids in a tick, in world space and in the order of the entities.
pub(crate) struct Surroundings<'a> {
    pub fills: Vec<Found<'a, FluidFill, Matter>>,
    pub emitters: Vec<Found<'a, FluidEmitter, Matter>>,
    pub drains: Vec<Found<'a, FluidDrain>>,
    pub forces: Vec<Found<'a, FluidForce>>,
    /// Those that have no body.
    pub colliders: Vec<Found<'a, FluidCollider>>,
    pub bodies: Vec<(Found<'a, FluidBody>, Vec<Found<'a, FluidCollider>>)>,
    pub sensors: Vec<Found<'a, FluidSensor>>,
    pub probes: Vec<Found<'a, FluidProbe>>,
}

impl Entities<'_, '_> {
    /// `bodies` are given, since the caller writes to them.
    pub fn find<'a>(
        &'a self,
        bodies: impl IntoIterator<Item = (Entity, &'a FluidBody)>,
        complaints: &mut Complaints,
    ) -> Surroundings<'a> {
        let bodies = self.all(bodies, complaints, FluidBody::check);
        let (mut bodies, mut colliders) = (Vec::from_iter(bodies.into_iter().map(|it| (it, Vec::new()))), Vec::new());
        let check =
            |it: &FluidCollider| it.shape.check().and(check::number("friction", it.friction, check::NOT_NEGATIVE));
        for collider in self.all(self.colliders, complaints, check) {
            match self
                .line(collider.entity)
                .find_map(|entity| bodies.binary_search_by_key(&entity, |(body, _)| body.entity).ok())
            {
                Some(row) => bodies[row].1.push(collider),
                None => colliders.push(collider),
            }
        }
        Surroundings {
            fills: self.all(self.fills, complaints, |it| it.shape.check().and(it.check())),
            emitters: self.all(self.emitters, complaints, |it| it.shape.check().and(it.check())),
            drains: self.all(self.drains, complaints, |it| it.shape.check()),
            forces: self.all(self.forces, complaints, |it| it.shape.check().and(it.check())),
            colliders,
            bodies,
            sensors: self.all(self.sensors, complaints, |it| it.shape.check()),
            probes: self.all(self.probes, complaints, |_| Ok(())),
        }
    }

    fn all<'a, C: Component, T>(
        &self,
        components: impl IntoIterator<Item = (Entity, &'a C)>,
        complaints: &mut Complaints,
        check: impl Fn(&C) -> Checked<T>,
    ) -> Vec<Found<'a, C, T>> {
        let mut all = Vec::from_iter(components.into_iter().filter_map(|(entity, component)| {
            let name = std::any::type_name::<C>().rsplit("::").next().unwrap_or_default();
            let outcome = self.pose(entity).transpose()?.and_then(|pose| Ok((check(component)?, pose)));
            let (checked, pose) = complaints.unless_bad(entity, name, outcome)?;
            Some(Found { entity, pose, component, checked })
        }));
        all.sort_unstable_by_key(|found| found.entity);
        all
    }

    pub fn pose(&self, entity: Entity) -> Checked<Option<Pose>> {
        let transforms = self.line(entity).map_while(|entity| self.transforms.get(entity).ok());
        Pose::new(transforms.fold(bevy::math::Affine3A::IDENTITY, |inner, outer| outer.compute_affine() * inner))
    }

    /// The entity, and those above it.
    fn line(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        std::iter::once(entity).chain(self.parents.iter_ancestors(entity))
    }
}
