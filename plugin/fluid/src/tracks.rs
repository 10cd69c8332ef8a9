//! Keeping track of all colliders as one volume sees them, with no work for those that stand still.

use std::collections::BTreeSet;

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;

use crate::FluidCollider;
use crate::check::{self, Complaints};
use crate::hierarchy::Line;
use crate::path::{Pace, Path, Written};
use crate::shape::Pose;
use crate::solver::Wrench;
use crate::surroundings::Surroundings;

#[derive(Default)]
pub(crate) struct Tracks {
    all: EntityHashMap<Track>,
    /// Those that are looked at in every tick: they have moved of late, have a body, or are bad.
    awake: BTreeSet<Entity>,
    /// The ancestors of the others.
    ancestors: EntityHashSet,
}

struct Track {
    body: Option<Entity>,
    /// On its body, or else in the volume. One that is bad or out of reach has none.
    path: Option<Path>,
    /// How many of the volume's entity and its ancestors are not above the collider too.
    fork: usize,
}

/// A collider that moves or has a body, at the start of a tick.
pub(crate) struct Mover<'a> {
    pub entity: Entity,
    pub component: &'a FluidCollider,
    pub body: Option<Entity>,
    /// On its body, or else in the volume. A body that carries the volume does not count for this.
    pub pose: Pose,
    pub velocity: Wrench,
}

/// The volume that the colliders are seen from.
pub(crate) struct Viewpoint<'a> {
    pub line: &'a Line<'a>,
    /// The length of its diagonal.
    pub size: f32,
    pub pace: Pace,
}

impl Tracks {
    /// Follows the colliders for a tick. It gives those that move, in the order of their entities, and all that it has
    /// looked at. No other one has changed.
    pub fn update<'a>(
        &mut self,
        all: &Surroundings<'a>,
        volume: &Viewpoint,
        complaints: &mut Complaints,
    ) -> (Vec<Mover<'a>>, Vec<Entity>) {
        let mut suspects = self.suspects(all, volume);
        let is_new = |entity: &&Entity| !self.all.contains_key(*entity) && all.colliders.contains(**entity);
        let is_gone = |entity: &&Entity| self.all.contains_key(*entity) && !all.colliders.contains(**entity);
        // A game can disable entities with a component of its own, which nothing here observes.
        let expected =
            self.all.len() + suspects.iter().filter(is_new).count() - suspects.iter().filter(is_gone).count();
        let rearranged = &all.watch.journal.rearranged;
        if volume.pace.resumption.is_some()
            || expected != all.colliders.count()
            || volume.line.entities().any(|entity| rearranged.contains(&entity))
        {
            self.ancestors.clear();
            suspects.extend(self.all.keys().copied().chain(all.colliders.iter().map(|(entity, _)| entity)));
        }
        let movers = suspects.iter().filter_map(|&entity| self.look_at(entity, all, volume, complaints)).collect();
        (movers, Vec::from_iter(suspects))
    }

    /// The pose of a collider that stands still in the volume.
    pub fn still(&self, entity: Entity) -> Option<Pose> {
        self.all.get(&entity).filter(|_| !self.awake.contains(&entity))?.path.map(|path| path.goal)
    }

    /// The entities that may be colliders which have changed.
    fn suspects(&mut self, all: &Surroundings, volume: &Viewpoint) -> BTreeSet<Entity> {
        let mut suspects = self.awake.clone();
        suspects.extend(&all.changes.colliders);
        let rearranged = &all.watch.journal.rearranged;
        suspects.extend(rearranged.iter().filter(|&&it| self.all.contains_key(&it) || all.colliders.contains(it)));
        // One that the volume is under too moves both alike.
        let moved = all.changes.parents.iter().filter(|&&parent| volume.line.entities().all(|it| it != parent));
        for &parent in moved.chain(rearranged) {
            // Those below it put it back.
            if self.ancestors.remove(&parent) {
                suspects.extend(all.hierarchy.descendants(parent).filter(|it| self.all.contains_key(it)));
            }
        }
        if let Some(lowest) = volume.line.transforms().position(DetectChanges::is_changed) {
            suspects.extend(self.all.iter().filter(|(_, track)| track.fork > lowest).map(|(entity, _)| entity));
        }
        suspects
    }

    fn look_at<'a>(
        &mut self,
        entity: Entity,
        all: &Surroundings<'a>,
        volume: &Viewpoint,
        complaints: &mut Complaints,
    ) -> Option<Mover<'a>> {
        let old = self.all.remove(&entity);
        self.awake.remove(&entity);
        let (_, component) = all.colliders.get_inner(entity).ok()?;
        let line = all.hierarchy.line(entity);
        let checked = line.pose().and_then(|pose| {
            component.shape.check()?;
            check::number("friction", component.friction, check::NOT_NEGATIVE).and(Ok(pose))
        });
        let is_bad = checked.is_err();
        let is_in_reach = complaints.unless_bad(entity, "FluidCollider", checked).flatten().is_some();

        let body = line.entities().find_map(|entity| all.body(entity));
        let carrier = body.filter(|body| !body.carries(volume.line));
        let (base, scale) = carrier.map_or((volume.line, Vec3::ONE), |body| (&body.line, steady(body.pose.scale)));
        let (body, goal) = (body.map(|body| body.entity), line.seen_from(base, scale).filter(|_| is_in_reach));
        let mut path =
            goal.map(|goal| old.filter(|old| old.body == body).and_then(|old| old.path).unwrap_or(Path::at_rest(goal)));
        let start = path.as_mut().zip(goal).map(|(path, goal)| {
            let reach = Vec3::from(Vec3::AXES.map(|axis| component.shape.reach(axis * goal.scale).min(volume.size)));
            path.follow(goal, reach, written(&line, base, all), volume.pace)
        });
        self.all.insert(entity, Track { body, path, fork: line.fork(volume.line).1 });

        let has_body = line.entities().any(|entity| all.has_body(entity));
        if !is_bad && !has_body && path.is_none_or(|path| path.has_settled()) {
            self.ancestors.extend(line.entities().skip(1));
            return None;
        }
        self.awake.insert(entity);
        start.map(|(pose, velocity)| Mover { entity, component, body, pose, velocity })
    }
}

/// When the transforms between a collider and what carries it were last written.
fn written(line: &Line, base: &Line, all: &Surroundings) -> Written {
    let ((own, others), now) = (line.fork(base), all.watch.ticks.this_run());
    let between = line.transforms().take(own).chain(base.transforms().take(others));
    let mut written = Written::Not;
    for transform in between.filter(|it| it.is_changed()) {
        match all.frames.filter(|(frames, _)| frames.contain(transform.last_changed(), now)) {
            Some((_, in_frame)) => written = in_frame,
            None => return Written::InTick,
        }
    }
    written
}

/// A scale without its last bits, which change as its entity turns.
fn steady(scale: Vec3) -> Vec3 {
    scale.map(|factor| f32::from_bits((factor.to_bits() + 0x100) & !0x1FF))
}
