//! Making one volume's scene from the entities around it.

use bevy::prelude::*;

use crate::check::Checked;
use crate::coupling::{Coupling, Ledger, in_plane, motion};
use crate::material::Matter;
use crate::shape::{Atlas, Pose, Region};
use crate::solver::{Body, Collider, Extent, Scene, Source, Substeps, Wrench};
use crate::surroundings::{Found, Surroundings};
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
    pub colliders: Vec<Entity>,
    /// Each body that the fluid can touch, and the rows of its colliders.
    pub bodies: Vec<(Entity, std::ops::Range<usize>)>,
    pub sensors: Vec<Entity>,
    pub probes: Vec<Entity>,
}

pub(crate) struct Staging<'a> {
    /// The volume's place in the world.
    frame: Isometry3d,
    extent: Extent,
    atlas: &'a mut Atlas,
    scene: Scene,
    cast: Cast,
    /// That of each of the scene's emitters.
    rates: Vec<f32>,
}

impl<'a> Staging<'a> {
    /// Takes all that does not depend on the substeps.
    pub fn new(all: &Surroundings, frame: Isometry3d, extent: Extent, atlas: &'a mut Atlas) -> Self {
        atlas.begin_tick();
        let mut this = Self { frame, extent, atlas, scene: default(), cast: default(), rates: Vec::new() };
        for &Found { entity, pose, component, checked } in &all.fills {
            if let Some(source) = this.source(&component.shape, pose, checked, component.velocity) {
                let (centre, reach) = (source.region.centre, source.region.reach(extent));
                let size = (centre + reach).min(extent.half) - (centre - reach).max(-extent.half);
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
        for &Found { entity, pose, component, checked } in &all.emitters {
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
        for &Found { pose, component, .. } in all.drains.iter().filter(|drain| drain.component.is_open) {
            let region = this.region(&component.shape, pose);
            this.scene.drains.extend(region);
        }
        for &Found { pose, component, .. } in &all.forces {
            let region = this.region(&component.shape, pose);
            this.scene.forces.extend(region.map(|region| component.over(region, pose.seen_from(frame))));
        }
        for &Found { entity, pose, component, .. } in &all.sensors {
            if let Some(region) = this.region(&component.shape, pose) {
                this.scene.sensors.push(region);
                this.cast.sensors.push(entity);
            }
        }
        (this.cast.probes, this.scene.probes) =
            all.probes.iter().filter_map(|probe| Some((probe.entity, this.point(probe.pose)?))).unzip();
        this
    }

    fn point(&self, pose: Pose) -> Option<Vec3> {
        let point = self.extent.flatten(pose.seen_from(self.frame).place.translation.into());
        // What stands on a wall is inside, however it is rounded.
        let nearest = point.clamp(-self.extent.half, self.extent.half);
        (point.distance(nearest) < 0.5 * self.extent.cell).then_some(nearest)
    }

    fn region(&mut self, shape: &FluidShape, pose: Pose) -> Option<Region> {
        Region::new(shape, pose.seen_from(self.frame), self.extent, 0.0, self.atlas)
    }

    fn source(&mut self, shape: &FluidShape, pose: Pose, matter: Matter, velocity: Vec3) -> Option<Source> {
        let velocity = pose.seen_from(self.frame).direction(velocity);
        self.region(shape, pose).map(|region| Source { region, matter, velocity })
    }

    /// The materials that are about to be added.
    pub fn matters(&self) -> impl Iterator<Item = &Matter> {
        self.scene.fills.iter().chain(self.scene.emitters.iter().map(|(source, ..)| source)).map(|it| &it.matter)
    }

    /// Counts each emitter's particles from the volume's `ticks` so far, so that no remainder has to be kept.
    pub fn count_emissions(&mut self, ticks: u32, budget: i32, substeps: Substeps) {
        let time_over_share = f64::from(substeps.count) * f64::from(substeps.dt) / f64::from(self.extent.share());
        for ((_, first, count), &rate) in self.scene.emitters.iter_mut().zip(&self.rates) {
            let in_tick = (f64::from(rate) * time_over_share).min(f64::from(budget));
            let [before, after] = [0.0, 1.0].map(|more| (in_tick * (f64::from(ticks) + more)) as u64);
            (*first, *count) = (before as u32, (after - before) as i32);
        }
    }

    /// Takes the colliders. `report` is the number of this tick's report, and `tick` its length.
    pub fn couple(&mut self, all: &Surroundings, coupling: &mut Coupling, substeps: Substeps, report: u64, tick: f32) {
        let (places, mut ledgers) = (std::mem::take(&mut coupling.places), std::mem::take(&mut coupling.ledgers));
        let (frame, extent, size) = (self.frame, self.extent, 2.0 * self.extent.half.length());
        // Where a collider starts the tick, and its velocity there over what carries it.
        let mut sweep = |collider: &Found<FluidCollider>, body: Option<Entity>, carrier: Isometry3d| {
            let on_carrier = collider.pose.seen_from(carrier).place;
            coupling.places.insert(collider.entity, (body, on_carrier));
            let pose = collider.pose.seen_from(frame);
            let swept = places.get(&collider.entity).filter(|(old, _)| *old == body).and_then(|&(_, from)| {
                let (time, reach) = (substeps.duration(), collider.component.shape.reach(pose.scale).min(size));
                let (velocity, carrier) = (motion(from, on_carrier, time), frame.inverse_mul(carrier));
                let start = Pose { place: carrier * from, ..pose };
                let is_jump = velocity.fastest_within(reach) >= substeps.top_speed;
                (!is_jump).then(|| (start, in_plane(velocity.turned(carrier.rotation), extent)))
            });
            swept.unwrap_or((pose, default()))
        };
        for collider in &all.colliders {
            let (pose, velocity) = sweep(collider, None, frame);
            let body = Body::kinematic(extent.flatten(pose.place.translation.into()), velocity);
            let rows = self.add_colliders([(collider, (pose, default()))], body, substeps);
            if !rows.is_empty() {
                self.scene.bodies.push(Body { first: rows.start as i32, end: rows.end as i32, ..body });
            }
        }
        let drift = coupling.drift.follow(frame, tick, size, substeps.top_speed).turned(frame.rotation.inverse());
        for (Found { entity, pose, component, .. }, colliders) in &all.bodies {
            let mut ledger = ledgers.remove(entity).unwrap_or(Ledger::new(report));
            let (row, place) = (self.scene.bodies.len() as i32, pose.seen_from(frame).place);
            let body = ledger.send(row, component, place, (frame.rotation, drift), extent, tick);
            let colliders = colliders.iter().map(|collider| (collider, sweep(collider, Some(*entity), pose.place)));
            let rows = self.add_colliders(colliders, body, substeps);
            if !rows.is_empty() {
                ledger.expect();
                self.cast.bodies.push((*entity, rows.clone()));
            }
            if !ledger.is_settled() {
                self.scene.bodies.push(Body { first: rows.start as i32, end: rows.end as i32, ..body });
                coupling.ledgers.insert(*entity, ledger);
            }
        }
    }

    /// Adds those that can reach the fluid in this tick, and gives their rows.
    fn add_colliders<'b>(
        &mut self,
        colliders: impl IntoIterator<Item = (&'b Found<'b, FluidCollider>, (Pose, Wrench))>,
        Body { pivot, velocity, .. }: Body,
        substeps: Substeps,
    ) -> std::ops::Range<usize> {
        let first = self.scene.colliders.len();
        for (Found { entity, component, .. }, (pose, own)) in colliders {
            let margin = 4.0 * self.extent.cell + (velocity + own).linear.length() * substeps.duration();
            if let Some(region) = Region::new(&component.shape, pose, self.extent, margin, self.atlas) {
                let own = own.at(pivot - self.extent.flatten(pose.place.translation.into()));
                self.scene.colliders.push(Collider { region, friction: component.friction, pivot, velocity, own });
                self.cast.colliders.push(*entity);
            }
        }
        first..self.scene.colliders.len()
    }

    pub fn finish(self) -> (Scene, Cast) {
        (Scene { samples: self.atlas.take_change(), ..self.scene }, self.cast)
    }
}
