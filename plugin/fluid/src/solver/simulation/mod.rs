//! The contents of a volume, in the dimension of the enclosing module.
//!
//! Liquids alone are incompressible, and take about one step a tick. While there is any sand, snow or jelly, all goes by the
//! material point method, which has one law for every mixture and steps at the speed of sound.

mod flip;
mod lattice;
mod measure;
mod mpm;
mod probes;
mod sources;

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};
use flip::Flip;
pub(crate) use lattice::{Stencil, between_walls, grid_of, on_grid, position_of};
use mpm::Mpm;

use super::{AXES, BLOCK, Cell, Grid, Matrix, TILE, TILE_BITS, Vector, lift, lower, to_cell, to_vector};
use crate::finish::{Contents, Finish};
use crate::material::{FluidKind, Matter};
use crate::solver::forecast::{Combine, Forecast};
use crate::solver::method::{Arrival, Carrier, Demand, Medium, Method, Parcel, Reading, Store};
use crate::solver::nearby::{FAR, Nearby};
use crate::solver::{
    Body, ByMethod, EARTH, Extent, History, Needs, Outcome, PER_CELL, Scene, Source, Stage, Substeps, Wrench,
    by_method, fit,
};
use crate::state::FluidParticle;

/// The share of a cell that a particle takes.
pub(crate) const SHARE: f32 = 1.0 / PER_CELL.pow(AXES as u32) as f32;
/// The attachment of a snapshot that has what [`History`] lacks of the [`Needs`].
const TENSION: &str = "tension";
/// The one that has the [`Contents`].
const CONTENTS: &str = "contents";
/// In a volume of more nodes, the grid of a surface is sparse.
const MOST_DENSE_SURFACE: i32 = 1 << 19;

pub(crate) struct Run<M: Method> {
    pub store: Store<M::Particle>,
    pub method: M,
    /// Whether its method has yet to make room for the particles that it was given.
    is_start: bool,
}

pub(crate) struct Simulation {
    pub run: ByMethod<Run<Flip>, Run<Mpm>>,
    pub contents: Contents,
    /// How often it has been cleared, or replaced by another fluid.
    generation: u32,
    is_sparse: bool,
    needs: Forecast<Needs>,
    census: Global<Needs>,
    /// Where each particle began the tick, while there are drains.
    starts: Field<Vec3>,
}

/// The cells that a sparse lattice needs room for.
fn room_for<P: Element>(store: &Store<P>) -> i32 {
    lattice::room_for(store.history.cells, store.budget, store.extent)
}

impl<M: Method> Run<M> {
    fn new(store: Store<M::Particle>, is_sparse: bool) -> Result<Self, Error> {
        let method = M::new(store.particles.field().device(), store.extent, is_sparse.then(|| room_for(&store)))?;
        Ok(Self { store, method, is_start: true })
    }

    /// One of another method with the same size and history, and no particles yet.
    fn successor<N: Method>(&self, is_sparse: bool) -> Result<Run<N>, Error> {
        let Store { extent, budget, history, .. } = self.store;
        Run::new(Store::new(self.store.particles.field().device(), extent, budget, history)?, is_sparse)
    }

    /// Takes a snapshot of the same volume into the same memory, which a rollback and what draws it both gain from.
    fn roll_back(&mut self, snapshot: &Snapshot) -> Result<bool, Error> {
        let (mut extent, mut budget) = (self.store.extent, self.store.budget);
        snapshot.restore_member("extent", &mut extent)?;
        snapshot.restore_member("budget", &mut budget)?;
        let is_done =
            (extent, budget) == (self.store.extent, self.store.budget) && snapshot.restore(&mut self.store).is_ok();
        self.is_start |= is_done;
        Ok(is_done)
    }

    fn tick(&mut self, starts: &mut Field<Vec3>, stage: &mut Stage, scene: &Scene, substeps: Substeps, needs: Needs) {
        let (extent, Self { store, method, .. }) = (self.store.extent, self);
        for &source in &scene.fills {
            method.survey(store);
            sources::fill(&mut store.particles, method.grid(), stage, source, extent);
        }
        for (row, &(source, first, count)) in (0..).zip(&scene.emitters) {
            sources::emit(&mut store.particles, stage, source, extent, row, first, count);
        }
        if !scene.drains.is_empty() {
            sources::note_starts(starts, &store.particles);
        }
        method.advance(store, stage, substeps, needs);
        if !scene.drains.is_empty() {
            sources::drain(&mut store.particles, stage, starts, extent);
        }
        if !scene.sensors.is_empty() {
            measure::gauge(stage, &store.particles);
        }
        if !scene.probes.is_empty() {
            probes::sound(stage, method.grid(), extent);
        }
        store.history.ticks = store.history.ticks.wrapping_add(1);
        store.history.cells = store.history.cells.max(method.cells_in_use());
    }
}

impl Simulation {
    pub fn new(device: &Device, extent: Extent, budget: i32, is_sparse: bool) -> Result<Self, Error> {
        let run = ByMethod::Liquid(Run::new(Store::new(device, extent, budget, default())?, is_sparse)?);
        let (census, starts) = (Global::new(device, default())?, Field::zeros(device, 0)?);
        Ok(Self { run, contents: default(), generation: 0, is_sparse, needs: default(), census, starts })
    }

    pub fn extent(&self) -> Extent {
        by_method!(&self.run, run => run.store.extent)
    }

    pub fn budget(&self) -> i32 {
        by_method!(&self.run, run => run.store.budget)
    }

    /// Those of all that it holds. On a GPU they fall a few ticks after a material has left.
    pub fn needs(&self) -> Needs {
        self.needs.now()
    }

    /// The cells that the lattice of its surface needs room for, if that is to be sparse.
    #[allow(dead_code, reason = "only surfaces use it")]
    pub fn surface_cells(&self) -> Option<i32> {
        let is_large = lattice::blocks_in(self.extent()) > MOST_DENSE_SURFACE / lattice::BLOCK_CELLS;
        (self.is_sparse || is_large).then(|| by_method!(&self.run, run => room_for(&run.store)))
    }

    /// Its count of ticks, and its generation.
    #[allow(dead_code, reason = "only whitewater uses it")]
    pub fn progress(&self) -> (u32, u32) {
        (by_method!(&self.run, run => run.store.history.ticks), self.generation)
    }

    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        Ok(by_method!(&self.run, run => Snapshot::take(&run.store))?
            .attach(TENSION, &[self.needs().tension])
            .attach(CONTENTS, &[self.contents]))
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if !by_method!(&mut self.run, run => run.roll_back(snapshot))? {
            let (device, is_sparse) = (self.starts.device(), self.is_sparse);
            self.run = match Store::load(device, snapshot) {
                Ok(store) => ByMethod::Liquid(Run::new(store, is_sparse)?),
                Err(_) => {
                    let store =
                        Store::load(device, snapshot).or_else(|_| mpm::first_release::load(device, snapshot))?;
                    ByMethod::Mixed(Run::new(store, is_sparse)?)
                }
            };
            self.generation += 1;
        }
        self.contents = snapshot.attached(CONTENTS).unwrap_or_default().pop().unwrap_or(Contents::UNKNOWN);
        let History { wave_speed, viscosity, .. } = by_method!(&self.run, run => run.store.history);
        // A save of the first release has no surface tension.
        let tension = snapshot.attached(TENSION).unwrap_or_default().pop().unwrap_or(0.0);
        self.needs = Forecast::starting_at(Needs { wave_speed, viscosity, tension });
        Ok(())
    }

    /// Chooses the method for a tick of `scene`, and makes room for that. After an error the fluid is as it was.
    pub fn prepare(&mut self, stage: &Stage, scene: &Scene, substeps: Substeps) -> Result<(), Error> {
        let (extent, budget) = (self.extent(), self.budget());
        let emitted = scene.emitters.iter().map(|(source, _, count)| (source, *count));
        let sources = Vec::from_iter(scene.fills.iter().map(|source| (source, budget)).chain(emitted));
        let added = sources.iter().map(|(source, _)| &source.matter).fold(default(), Needs::with);
        let needs = self.needs().combine(added);
        match &self.run {
            ByMethod::Liquid(old) if needs.has_solids() => {
                let mut new = old.successor::<Mpm>(self.is_sparse)?;
                compress(&mut new.store.particles, &old.store.particles, substeps.speed_of_sound);
                self.run = ByMethod::Mixed(new);
            }
            ByMethod::Mixed(old) if !needs.has_solids() => {
                let mut new = old.successor::<Flip>(self.is_sparse)?;
                convert(&mut new.store.particles, &old.store.particles);
                self.run = ByMethod::Liquid(new);
            }
            _ => {}
        }
        fit(&mut self.starts, if scene.drains.is_empty() { 0 } else { budget })?;
        let arrival = |&(source, count): &(&Source, i32)| Arrival {
            particles: count as f32,
            cells: source.region.size_within(extent) / extent.cell,
        };
        let (has_colliders, has_bodies) = (!stage.bodies.colliders.is_empty(), scene.bodies.iter().any(Body::is_free));
        let once =
            [(scene.drains.len(), 16), (scene.sensors.len(), 2), (scene.probes.len(), 1), (scene.forces.len(), 1)];
        let dispatches = once.iter().map(|&(rows, each)| rows.min(1) * each).sum::<usize>() + 2 * scene.emitters.len();
        let (arrivals, dispatches) = (sources.iter().map(arrival).collect(), dispatches as i32);
        let is_start = by_method!(&self.run, run => run.is_start);
        let demand = Demand { arrivals, is_start, needs, substeps, has_colliders, has_bodies, dispatches };
        by_method!(&mut self.run, run => run.method.make_room(&run.store, &demand).map(|()| run.is_start = false))?;
        self.needs.expect(added);
        self.contents =
            sources.iter().fold(self.contents, |contents, (source, _)| contents.with(&source.matter, extent));
        Ok(())
    }

    /// Runs a tick of `scene`, which `stage` holds.
    pub fn tick(&mut self, stage: &mut Stage, scene: &Scene, substeps: Substeps) -> Readback<Outcome> {
        let needs = self.needs();
        by_method!(&mut self.run, run => run.tick(&mut self.starts, stage, scene, substeps, needs));
        // Only a drain takes a material away. A solid that was never added, or that a save only remembers, is found too.
        if !scene.drains.is_empty() || needs.has_solids() {
            self.census.set(default());
            by_method!(&self.run, run => measure::census(&mut self.census, &run.store.particles));
            self.needs.ask(self.census.read_async());
        }
        self.note_needs();
        stage.read(by_method!(&mut self.run, run => run.store.particles.read_len()))
    }

    fn note_needs(&mut self) {
        let Needs { wave_speed, viscosity, .. } = self.needs();
        by_method!(&mut self.run, run => run.store.history = History { wave_speed, viscosity, ..run.store.history });
    }

    pub fn clear(&mut self) {
        by_method!(&mut self.run, run => sources::clear(&mut run.store.particles));
        by_method!(&mut self.run, run => run.store.history.cells = 0);
        (self.needs, self.contents, self.generation) = (default(), default(), self.generation + 1);
        self.note_needs();
    }

    pub fn particles(&self) -> Vec<FluidParticle> {
        let share = self.extent().share();
        let public = |Parcel { position, velocity, matter, .. }| FluidParticle {
            position,
            velocity,
            kind: matter.kind,
            mass: matter.density * share,
        };
        by_method!(&self.run, run => run.store.particles.to_vec().iter().map(Carrier::parcel).map(public).collect())
    }
}

/// Fills an empty list with the particles of another method. Pushes land in any order, so a second loop restores theirs.
#[kernel(lazy)]
fn convert<A: Carrier, B: Carrier>(new: &mut List<A>, old: &List<B>) {
    for i in par(&old) {
        new.push(A::new(old[i].parcel()));
    }
    for i in par(&old) {
        new[i] = A::new(old[i].parcel());
    }
}

#[kernel(lazy)]
fn compress(new: &mut List<mpm::Particle>, old: &List<flip::Particle>, speed_of_sound: f32) {
    convert(new, old);
    for i in par(&old) {
        new[i].set_pressure(old[i].pressure, speed_of_sound);
    }
}
