//! Making one volume's scene from the entities around it.

use std::ops::Range;
use std::sync::Arc;

use bevy::prelude::*;

use crate::check::{Checked, Complaints};
use crate::coupling::{Coupling, Ledger, in_plane};
use crate::dosing::{self, Dose};
use crate::hierarchy::Line;
use crate::immersion::Immersion;
use crate::material::Matter;
use crate::path::Pace;
use crate::shape::{Atlas, Pose, Region, Role};
use crate::solver::{Body, Collider, Extent, Scene, Source, Substeps, Wrench};
use crate::surroundings::{Found, Surroundings};
use crate::tracks::{Mover, Tracks, Viewpoint};
use crate::{FluidCollider, FluidShape};

/// The most places that a fill looks at. A driver takes a long launch for a hang.
const MOST_PLACES: f32 = 5e7;

/// The entity of each row of a scene.
#[derive(Default)]
pub(crate) struct Cast {
    /// With those that are refused.
    pub fills: Vec<(Entity, Checked)>,
    /// With those that are off, and without.
    pub emitters: Vec<Entity>,
    pub running: Vec<Entity>,
    still: Arc<[Entity]>,
    moving: Vec<Entity>,
    /// Each body that the fluid can touch, and the rows of its colliders.
    pub bodies: Vec<(Entity, Range<i32>)>,
    /// The scene has more rows of these two, which belong to the `immersions`.
    pub sensors: Vec<Entity>,
    pub probes: Vec<Entity>,
    pub immersions: Vec<Immersion>,
}

impl Cast {
    pub fn collider(&self, row: i32) -> Entity {
        self.still.get(row as usize).copied().unwrap_or_else(|| self.moving[row as usize - self.still.len()])
    }
}

/// The colliders that stand still within reach of a volume, as the device has them. They are in the order of their entities.
#[derive(Default)]
pub(crate) struct Level {
    entities: Arc<[Entity]>,
    rows: Vec<Collider>,
    is_on_device: bool,
}

pub(crate) struct Staging<'a> {
    volume: &'a Line<'a>,
    extent: Extent,
    atlas: &'a mut Atlas,
    /// Whether the samples of the level's colliders are no longer where their rows say.
    has_atlas_moved: bool,
    scene: Scene,
    cast: Cast,
    /// That of each of the scene's emitters.
    rates: Vec<f32>,
}

/// Each of `all` that is within reach of a volume, with its pose there.
fn seen_from<'a, C, T: Copy>(volume: &Line, all: &[Found<'a, C, T>]) -> Vec<(Entity, Pose, &'a C, T)> {
    let seen =
        |it: &Found<'a, C, T>| Some((it.entity, it.line.seen_from(volume, Vec3::ONE)?, it.component, it.checked));
    all.iter().filter_map(seen).collect()
}

impl<'a> Staging<'a> {
    /// Takes all that does not depend on the substeps.
    pub fn new(all: &Surroundings, volume: &'a Line<'a>, extent: Extent, atlas: &'a mut Atlas) -> Self {
        let (has_atlas_moved, (scene, cast, rates)) = (atlas.begin_tick(all.is_deterministic), default());
        let mut this = Self { volume, extent, atlas, has_atlas_moved, scene, cast, rates };
        for (entity, pose, component, checked) in seen_from(volume, &all.fills) {
            if let Some(source) = this.source(&component.shape, pose, checked, component.velocity) {
                let size = source.region.size_within(extent);
                let places = size.x * size.y * if extent.is_flat() { 1.0 } else { size.z } / extent.share();
                if places <= MOST_PLACES {
                    this.scene.fills.push(source);
                    this.cast.fills.push((entity, Ok(())));
                } else {
                    let problem =
                        format!("the box around it holds {places:.1e} particles, and the most is {MOST_PLACES:e}");
                    this.cast.fills.push((entity, Err(problem)));
                }
            }
        }
        for (entity, pose, component, checked) in seen_from(volume, &all.emitters) {
            if this.point(pose).is_some() {
                this.cast.emitters.push(entity);
                let source = this.source(&component.shape, pose, checked, component.velocity);
                if let Some(source) = source.filter(|_| component.rate > 0.0) {
                    this.scene.emitters.push((source, 0, 0));
                    this.cast.running.push(entity);
                    this.rates.push(component.rate);
                }
            }
        }
        for (_, pose, component, ()) in seen_from(volume, &all.drains).into_iter().filter(|drain| drain.2.is_open) {
            let region = this.region(&component.shape, pose);
            this.scene.drains.extend(region);
        }
        for (_, pose, component, ()) in seen_from(volume, &all.forces) {
            let region = this.region(&component.shape, pose);
            this.scene.forces.extend(region.map(|region| component.over(region, pose)));
        }
        for (entity, pose, component, ()) in seen_from(volume, &all.sensors) {
            if let Some(region) = this.region(&component.shape, pose) {
                this.scene.sensors.push(region);
                this.cast.sensors.push(entity);
            }
        }
        let probes = seen_from(volume, &all.probes).into_iter();
        (this.cast.probes, this.scene.probes) =
            probes.filter_map(|(entity, pose, ..)| Some((entity, this.point(pose)?))).unzip();
        this
    }

    fn point(&self, pose: Pose) -> Option<Vec3> {
        let point = self.extent.flatten(pose.place.translation.into());
        // What stands on a wall is inside, however it is rounded.
        let nearest = point.clamp(-self.extent.half, self.extent.half);
        (point.distance(nearest) < 0.5 * self.extent.cell).then_some(nearest)
    }

    fn region(&mut self, shape: &FluidShape, pose: Pose) -> Option<Region> {
        Region::new(shape, pose, self.extent, 0.0, self.atlas)
    }

    fn source(&mut self, shape: &FluidShape, pose: Pose, matter: Matter, velocity: Vec3) -> Option<Source> {
        let velocity = pose.direction(velocity);
        self.region(shape, pose).map(|region| Source { region, matter, velocity })
    }

    /// The materials that are about to be added.
    pub fn matters(&self) -> impl Iterator<Item = &Matter> {
        self.scene.fills.iter().chain(self.scene.emitters.iter().map(|(source, ..)| source)).map(|it| &it.matter)
    }

    /// Decides how many particles each emitter adds in this tick.
    pub fn count_emissions(&mut self, doses: &mut Vec<Dose>, budget: i32, substeps: Substeps) {
        dosing::assign(
            doses,
            &Vec::from_iter(self.scene.emitters.iter().map(|&(source, ..)| source)),
            self.extent.cell,
        );
        let time_over_share = f64::from(substeps.count) * f64::from(substeps.dt) / f64::from(self.extent.share());
        for (((_, first, count), dose), &rate) in self.scene.emitters.iter_mut().zip(doses).zip(&self.rates) {
            (*first, *count) = dose.add((f64::from(rate) * time_over_share).min(f64::from(budget)));
        }
    }

    /// Takes the colliders and the bodies. `frame` is the volume's place in the world, and `report` is the number of
    /// this tick's report.
    pub fn couple(
        &mut self,
        all: &Surroundings,
        coupling: &mut Coupling,
        (frame, report): (Isometry3d, u64),
        (substeps, tick): (Substeps, f32),
        complaints: &mut Complaints,
    ) {
        let (extent, simulated) = (self.extent, substeps.duration());
        let resumption = coupling.resume(all.watch.journal.run, all.is_deterministic);
        let top_stride = substeps.top_speed * simulated;
        let pace = Pace { tick, simulated, top_stride, is_flat: extent.is_flat(), resumption };
        let viewpoint = Viewpoint { line: self.volume, size: 2.0 * extent.half.length(), pace };
        let (mut movers, suspects) = coupling.tracks.update(all, &viewpoint, complaints);
        self.update_level(&mut coupling.level, all, &coupling.tracks, suspects);

        movers.sort_by_key(|mover| mover.body);
        let (free, mut carried) = movers.split_at(movers.partition_point(|mover| mover.body.is_none()));
        for mover in free {
            let origin = extent.flatten(mover.pose.place.translation.into());
            let body = Body::kinematic(origin, in_plane(mover.velocity, extent));
            let rows =
                self.add_colliders(&[Mover { velocity: default(), ..*mover }], Isometry3d::IDENTITY, body, simulated);
            if !rows.is_empty() {
                self.scene.bodies.push(Body { first: rows.start, end: rows.end, ..body });
            }
        }

        let view = coupling.drift.follow(frame, extent, pace);
        coupling.recognise_bodies(all, self.volume, view, tick);
        let mut ledgers = std::mem::take(&mut coupling.ledgers);
        for found @ &Found { entity, component, .. } in &all.bodies {
            let colliders;
            (colliders, carried) = carried.split_at(carried.partition_point(|mover| mover.body == Some(entity)));
            let Some((body, carrier)) = view.see(found, self.volume) else { continue };
            // A ledger whose body has jumped is dropped, as a record of it would be after a restore.
            let is_of_use = |ledger: &Ledger| !ledger.is_settled() || ledger.leads_to(&body, extent, tick);
            let new = || Ledger::new(view.weight_of(component, substeps.gravity));
            let mut ledger = ledgers.remove(&entity).filter(is_of_use).unwrap_or_else(new);
            let body = ledger.send(self.scene.bodies.len() as i32, body, extent, tick);
            let rows = self.add_colliders(colliders, carrier, body, simulated);
            if !rows.is_empty() {
                ledger.expect(report);
                self.cast.bodies.push((entity, rows.clone()));
            }
            if !ledger.is_settled() {
                self.scene.bodies.push(Body { first: rows.start, end: rows.end, ..body });
                coupling.ledgers.insert(entity, ledger);
            }
        }
        self.immerse_sensors(all, &coupling.level);
    }

    /// A sensor's own colliders are those on its entity or above it, and those of a body there.
    fn immerse_sensors(&mut self, all: &Surroundings, level: &Level) {
        for (row, &sensor) in self.cast.sensors.iter().enumerate() {
            let mut own = Vec::new();
            for entity in all.hierarchy.line(sensor).entities() {
                own.extend(level.entities.binary_search(&entity).map(|row| level.rows[row].region));
                let of_body = self.cast.bodies.iter().find(|(body, _)| *body == entity).map(|(_, rows)| rows.clone());
                if of_body.is_some() || all.colliders.contains(entity) {
                    let moving = (level.rows.len() as i32..).zip(&self.cast.moving).zip(&self.scene.moving);
                    let of_body = of_body.unwrap_or_default();
                    own.extend(
                        moving.filter(|&((row, &it), _)| it == entity || of_body.contains(&row)).map(|it| it.1.region),
                    );
                }
            }
            self.cast.immersions.extend(Immersion::new(row, &own, &mut self.scene, self.extent, self.atlas));
        }
    }

    /// Puts the level in the scene if any of its rows has changed. Only those of the `suspects` can have.
    fn update_level(&mut self, level: &mut Level, all: &Surroundings, tracks: &Tracks, suspects: Vec<Entity>) {
        let extent = self.extent;
        let row_of = |entity, atlas: &mut Atlas| {
            let (pose, (_, component)) = (tracks.still(entity)?, all.colliders.get(entity).ok()?);
            let body = Body::kinematic(extent.flatten(pose.place.translation.into()), default());
            collider((component, Role::Scenery), pose, default(), body, extent, 0.0, atlas)
        };
        let old_row = |entity| level.entities.binary_search(&entity).ok().map(|row| level.rows[row]);
        if !level.is_on_device
            || self.has_atlas_moved
            || suspects.iter().any(|&it| row_of(it, self.atlas) != old_row(it))
        {
            let mut entities = [suspects, level.entities.to_vec()].concat();
            entities.sort();
            entities.dedup();
            let (entities, rows): (Vec<_>, Vec<_>) =
                self.atlas.keep(|atlas| entities.into_iter().filter_map(|it| Some((it, row_of(it, atlas)?))).unzip());
            self.scene.still = Some((rows.clone(), extent));
            *level = Level { entities: entities.into(), rows, is_on_device: true };
        }
        self.cast.still = level.entities.clone();
    }

    /// Adds those of a body's colliders that can reach the fluid in `time`, and gives their rows. Their poses and
    /// velocities are relative to `carrier`.
    fn add_colliders(&mut self, colliders: &[Mover], carrier: Isometry3d, body: Body, time: f32) -> Range<i32> {
        let first = self.cast.still.len() + self.cast.moving.len();
        for &Mover { entity, component, body: owner, pose, velocity } in colliders {
            let role = if owner.is_some() { Role::Carried } else { Role::Scenery };
            let pose = Pose { place: carrier * pose.place, ..pose };
            let own = in_plane(velocity.turned(carrier.rotation), self.extent);
            if let Some(row) = collider((component, role), pose, own, body, self.extent, time, self.atlas) {
                self.scene.moving.push(row);
                self.cast.moving.push(entity);
            }
        }
        first as i32..(self.cast.still.len() + self.cast.moving.len()) as i32
    }

    /// Whether the tick must be put off until a shape is baked. A volume `is_fresh` when it is new, cleared or restored.
    pub fn must_wait(&mut self, is_fresh: bool) -> bool {
        self.atlas.bakery.must_wait(is_fresh || !self.scene.fills.is_empty())
    }

    pub fn abandon(self) -> Cast {
        self.cast
    }

    pub fn finish(self) -> (Scene, Cast) {
        (Scene { samples: self.atlas.take_change(), ..self.scene }, self.cast)
    }
}

/// The row of a collider that can reach the fluid in `time`. `own` is the velocity of its origin over its body.
fn collider(
    (component, role): (&FluidCollider, Role),
    pose: Pose,
    own: Wrench,
    Body { pivot, velocity, .. }: Body,
    extent: Extent,
    time: f32,
    atlas: &mut Atlas,
) -> Option<Collider> {
    let margin = 4.0 * extent.cell + (velocity + own).linear.length() * time;
    let region = Region::in_role(role, &component.shape, pose, extent, margin, atlas)?;
    let own = own.at(pivot - extent.flatten(pose.place.translation.into()));
    Some(Collider { region, friction: component.friction, pivot, velocity, own, body: None })
}
