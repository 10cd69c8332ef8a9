//! Keeping track of all colliders as one volume sees them, with no work for those that stand still.

use std::collections::BTreeSet;

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use bevy_eddy::prelude::*;

use crate::FluidCollider;
use crate::check::{self, Complaints};
use crate::hierarchy::Line;
use crate::pairing::{pair_the_rest, pair_up};
use crate::path::{Pace, Path, PathRecord, Resumption, Written, way};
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
    /// From a restore until the next tick. They then take the place of the tracks' paths.
    restored: Option<Vec<TrackRecord>>,
}

struct Track {
    body: Option<Entity>,
    /// On its body, or else in the volume. One that is bad, out of reach or on other layers has none.
    path: Option<Path>,
    /// How many of the volume's entity and its ancestors are not above the collider too.
    fork: usize,
    /// One that is its own body cannot move on that, so it needs no record.
    likeness: Option<Likeness>,
}

/// What a collider is known again by after a restore, beside its path.
#[derive(Element, Clone, Copy)]
struct Likeness {
    reach: Vec3,
    /// Where the body that carries it is in the volume.
    carrier: Option<Vec3>,
}

/// A [`Track`] in a snapshot.
#[derive(Element, Clone, Copy)]
pub(crate) struct TrackRecord {
    path: PathRecord,
    likeness: Likeness,
}

/// A collider as it is in this tick.
struct Sight<'a> {
    entity: Entity,
    component: &'a FluidCollider,
    line: Line<'a>,
    is_bad: bool,
    body: Option<Entity>,
    /// As a [`Mover`]'s pose. One that is bad or out of reach has none.
    goal: Option<Pose>,
    /// How far it gets from its origin along each of its axes.
    reach: Vec3,
    likeness: Option<Likeness>,
    written: Written,
    /// Whether it was among the tracks before this tick.
    is_known: bool,
    /// Its path so far.
    path: Option<Path>,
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
        let (mut suspects, is_first) = (self.suspects(all, volume), self.all.is_empty());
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
        let mut sights = Vec::from_iter(suspects.iter().filter_map(|&it| self.look_at(it, all, volume, complaints)));
        if let Some(records) = self.restored.take() {
            recognise(&mut sights, &records, volume.pace, is_first);
        }
        (sights.into_iter().filter_map(|sight| self.follow(sight, all, volume)).collect(), Vec::from_iter(suspects))
    }

    /// What a snapshot holds of them, in the order of their entities.
    pub fn records(&self) -> Vec<TrackRecord> {
        self.restored.clone().unwrap_or_else(|| {
            let mut tracks = Vec::from_iter(&self.all);
            tracks.sort_unstable_by_key(|&(&entity, _)| entity);
            let record = |track: &Track| Some(TrackRecord { path: track.path?.into(), likeness: track.likeness? });
            tracks.into_iter().filter_map(|(_, track)| record(track)).collect()
        })
    }

    pub fn restore(&mut self, records: Vec<TrackRecord>) {
        self.restored = Some(records);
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

    /// Takes an entity out of the tracks, and gives what it is now if it is a collider.
    fn look_at<'a>(
        &mut self,
        entity: Entity,
        all: &Surroundings<'a>,
        volume: &Viewpoint,
        complaints: &mut Complaints,
    ) -> Option<Sight<'a>> {
        let old = self.all.remove(&entity);
        self.awake.remove(&entity);
        let (_, component) = all.colliders.get_inner(entity).ok()?;
        let line = all.hierarchy.line(entity);
        let checked = line.pose().and_then(|pose| {
            component.shape.check()?;
            check::number("friction", component.friction, check::NOT_NEGATIVE).and(Ok(pose))
        });
        let is_bad = checked.is_err();
        let is_in_reach = complaints.unless_bad(entity, "FluidCollider", checked).flatten().is_some()
            && all.meets(entity, volume.line);

        let body = line.entities().find_map(|entity| all.body(entity));
        let carrier = body.filter(|body| !body.carries(volume.line));
        let (base, scale) = carrier.map_or((volume.line, Vec3::ONE), |body| (&body.line, steady(body.pose.scale)));
        let (body, goal) = (body.map(|body| body.entity), line.seen_from(base, scale).filter(|_| is_in_reach));
        let scale = goal.map_or(Vec3::ZERO, |goal| goal.scale);
        let reach = Vec3::from(Vec3::AXES.map(|axis| component.shape.reach(axis * scale).min(volume.size)));
        // Spawning one is no move.
        let is_known = old.is_some();
        let written = if is_known { written(&line, base, all) } else { Written::Not };
        let path = old.filter(|old| old.body == body).and_then(|old| old.path);
        let likeness = carrier.is_none_or(|body| body.entity != entity).then(|| {
            let carrier = carrier.and_then(|body| body.line.seen_from(volume.line, Vec3::ONE));
            Likeness { reach, carrier: carrier.map(|pose| pose.place.translation.into()) }
        });
        Some(Sight { entity, component, line, is_bad, body, goal, reach, likeness, written, is_known, path })
    }

    /// Puts a collider in the tracks, a tick further along its path.
    fn follow<'a>(&mut self, sight: Sight<'a>, all: &Surroundings, volume: &Viewpoint) -> Option<Mover<'a>> {
        let Sight { entity, component, line, is_bad, body, goal, reach, likeness, written, path, .. } = sight;
        let mut path = goal.map(|goal| path.unwrap_or(Path::at_rest(goal)));
        let start = path.as_mut().zip(goal).map(|(path, goal)| path.follow(goal, reach, written, volume.pace));
        self.all.insert(entity, Track { body, path, fork: line.fork(volume.line).1, likeness });

        let has_body = line.entities().any(|entity| all.has_body(entity));
        if !is_bad && !has_body && path.is_none_or(|path| path.has_settled()) {
            self.ancestors.extend(line.entities().skip(1));
            return None;
        }
        self.awake.insert(entity);
        start.map(|(pose, velocity)| Mover { entity, component, body, pose, velocity })
    }
}

/// Gives each collider the path of the record that it can have come from, or else none. `is_first` says that the volume
/// knew of no colliders before, as when a game has just been loaded.
fn recognise(sights: &mut [Sight], records: &[TrackRecord], pace: Pace, is_first: bool) {
    sights.iter_mut().for_each(|sight| sight.path = None);
    let sights = Vec::from_iter(sights.iter_mut().filter_map(|sight| Some((sight.goal?, sight.likeness?, sight))));
    let paths = Vec::from_iter(records.iter().map(|record| Path::from(record.path)));
    let point = |goal: Pose| Vec3::from(goal.place.translation) * vec3(1.0, 1.0, f32::from(!pace.is_flat));
    let new = Vec::from_iter(sights.iter().map(|&(goal, ..)| point(goal)));
    let old = Vec::from_iter(paths.iter().map(|path| point(path.goal)));
    let radius = paths.iter().map(|path| path.allowance(Written::InTick, pace)).fold(0.0, f32::max);
    let mut rows = pair_up(&new, &old, radius, |row, other| {
        let ((goal, now, sight), then) = (&sights[row], records[other].likeness);
        let way = way(paths[other].goal.place, goal.place, now.reach, pace);
        let apart = then.carrier.zip(now.carrier).map_or(0.0, |(then, now)| then.distance(now));
        let fits =
            then.carrier.is_some() == now.carrier.is_some() && way <= paths[other].allowance(sight.written, pace);
        fits.then(|| way + apart + then.reach.distance(now.reach))
    });
    if pace.resumption == Some(Resumption::Rollback) {
        // One that has started suddenly or has jumped is known by its size alone. One that is new has no record.
        pair_the_rest(&mut rows, records.len(), |row, other| {
            let ((_, now, sight), then) = (&sights[row], records[other].likeness);
            (sight.is_known || is_first)
                && then.carrier.is_some() == now.carrier.is_some()
                && then.reach.abs_diff_eq(now.reach, 1e-3 * then.reach.max_element())
        });
    }
    sights.into_iter().zip(rows).for_each(|((.., sight), row)| sight.path = row.map(|row| paths[row]));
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
