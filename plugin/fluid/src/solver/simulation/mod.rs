//! Volumes of particles and of gas. This module is compiled twice, by `plane` and by `space`, which give it its
//! `Vector`, `Matrix`, `Cell` and `Grid` types. Their `lift` and `lower` convert a `Vector` to and from a `Vec3`.
//!
//! Liquids alone are incompressible, and `flip` moves them in about one step a tick. While there is any sand, snow or
//! jelly, `mpm` moves all particles by the material point method, which handles every mixture but needs substeps as
//! short as sound takes to cross a cell. `tick` has the order of a whole tick.

mod access;
mod cells;
mod chart;
mod chemistry;
mod first_release;
mod flip;
mod gas;
mod lattice;
mod measure;
mod method;
mod mpm;
mod particle;
mod probes;
mod rock;
mod saving;
mod sides;
mod sleep;
mod sources;
mod tick;

use std::sync::Arc;

pub use access::{Particles, Sample};
use bevy::math::bounding::Aabb3d;
use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};
use cells::*;
use chart::Chart;
use flip::Flip;
#[allow(unused_imports, reason = "only looks use some")]
pub(crate) use gas::{Atmosphere, Gas};
#[allow(unused_imports, reason = "only looks use some")]
pub(crate) use lattice::{Stencil, between_walls, grid_of, on_grid, position_of};
use method::{Arrival, Demand, Method, Run};
use mpm::Mpm;
pub use particle::Particle;
use particle::{History, Store, list_of};

use super::{AXES, BLOCK, Cell, Grid, Matrix, TILE, TILE_BITS, Vector, lift, lower, to_cell, to_vector};
use crate::check::Checked;
use crate::extent::{EARTH, Extent, PER_CELL};
use crate::material::{Contents, Finish, FluidKind, Matter};
use crate::solver::any_particle::*;
use crate::solver::forecast::{Combine, Forecast};
use crate::solver::nearby::{FAR, Nearby};
use crate::solver::sleeping_pools::SleepingPools;
use crate::solver::stage::{clear, fit_list, plain_list, upload};
use crate::solver::{
    Body, ByMethod, Emission, Jolt, Measure, Needs, Rule, Scene, Sides, Simulator, Source, Stage, Substeps, Tally,
    Wrench, by_method, fit,
};
use crate::{FluidFilter, FluidId};

/// The share of a cell that a particle takes.
pub(crate) const SHARE: f32 = 1.0 / PER_CELL.pow(AXES as u32) as f32;
/// In a volume with more nodes than this, every lattice is sparse.
const MOST_DENSE: i32 = 1 << 19;

/// Who has had the particles since the last tick.
#[derive(Element, Clone, Copy, Default)]
struct Visits {
    /// Whether they were lent to a game's kernel. `by_volume` says whether they were lent to another volume.
    by_game: bool,
    by_volume: bool,
}

pub(crate) struct Simulation {
    pub particles: Particles,
    pub run: ByMethod<Run<Flip>, Run<Mpm>>,
    /// Whether the method has yet to make room for the particles that it was given.
    is_start: bool,
    /// Counts how often the volume has been cleared, or replaced by another fluid.
    generation: u32,
    is_sparse: bool,
    needs: Forecast<Needs>,
    census: Global<Needs>,
    tally: Global<Tally<u32>>,
    visits: Visits,
    /// Whether the chart is up to date with all particles.
    is_charted: bool,
    sleeping_pools: SleepingPools,
    activity: sleep::ActivityGrid,
    /// Whether the grid of the sleeping pools is out of date. `weights` is a pending read of the impulse that they give
    /// to each collider.
    needs_weighing: bool,
    weights: Option<Readback<Vec<(i32, Wrench)>>>,
    rock: rock::Rock,
    scratch: Scratch,
}

/// Fields that stay empty until a scene needs them.
struct Scratch {
    /// Where each particle began the tick, for drains.
    starts: Field<Vec3>,
    holes: Field<i32>,
    columns: Field<sides::Column>,
    warmth: Grid<chemistry::HeatCell>,
}

impl Simulation {
    pub fn new(device: &Device, extent: Extent, budget: i32, is_sparse: bool) -> Result<Self, Error> {
        Self::of(Store::new(device, extent, budget, default())?, is_sparse)
    }

    fn of(store: Store, is_sparse: bool) -> Result<Self, Error> {
        let device = &store.device().clone();
        let (starts, holes, columns) = (Field::zeros(device, 0)?, Field::zeros(device, 0)?, Field::zeros(device, 0)?);
        Ok(Self {
            run: run_for(&store, is_sparse)?,
            is_start: true,
            generation: 0,
            is_sparse,
            needs: default(),
            census: Global::new(device, default())?,
            tally: Global::new(device, default())?,
            visits: default(),
            is_charted: false,
            sleeping_pools: default(),
            activity: sleep::ActivityGrid::new(&store)?,
            needs_weighing: true,
            weights: None,
            rock: rock::Rock::new(device)?,
            scratch: Scratch { starts, holes, columns, warmth: Grid::zeros(device, Cell::ZERO)? },
            particles: Particles { store, chart: Chart::new(device)?, needs: default(), contents: default() },
        })
    }

    pub fn store(&self) -> &Store {
        &self.particles.store
    }

    /// The cells that a lattice needs room for, if the volume is sparse.
    pub fn sparse_cells(&self) -> Option<i32> {
        sparse_cells(self.store(), self.is_sparse)
    }

    /// Returns the count of ticks, and the generation.
    #[allow(dead_code, reason = "only whitewater uses it")]
    pub fn progress(&self) -> (u32, u32) {
        (self.store().history.ticks, self.generation)
    }

    /// Lends the particles to a game's kernels.
    pub fn lend(&mut self) -> Result<&mut Particles, Error> {
        let cells = self.sparse_cells();
        let Particles { store, chart, contents, .. } = &mut self.particles;
        fit(&mut self.scratch.holes, store.budget)?;
        if !self.is_charted {
            lattice::fit_grid(&mut chart.sites, store.extent, cells)?;
            chart::survey(chart, &store.particles, store.extent, FluidFilter::ALL, 0);
        }
        // A kernel can give each particle a colour of its own.
        (self.is_charted, self.visits.by_game, contents.is_varied) = (true, true, true);
        Ok(&mut self.particles)
    }

    /// Lends the particles to another volume in the middle of a tick. That volume may add particles of the materials in
    /// `added`. It returns `None` if memory has run out.
    pub(in crate::solver) fn lend_to_volume(&mut self, added: &[Matter]) -> Option<&mut List<Particle>> {
        let Particles { store, contents, .. } = &mut self.particles;
        fit(&mut self.scratch.holes, store.budget).ok()?;
        for matter in added {
            *contents = contents.with(matter, store.extent);
            self.needs.expect(Needs::of(matter));
            self.sleeping_pools.stir();
        }
        self.visits.by_volume = true;
        Some(&mut store.particles)
    }
}

fn sparse_cells(store: &Store, is_sparse: bool) -> Option<i32> {
    let is_large = lattice::blocks_in(store.extent) > MOST_DENSE / lattice::BLOCK_CELLS;
    (is_sparse || is_large).then(|| lattice::room_for(store.history.cells, store.budget, store.extent))
}

/// Starts the method that suits the particles of a store.
fn run_for(store: &Store, is_sparse: bool) -> Result<ByMethod<Run<Flip>, Run<Mpm>>, Error> {
    let cells = sparse_cells(store, is_sparse);
    let has_solids = store.deformations.capacity() > 0;
    Ok(if has_solids { ByMethod::Mixed(Run::new(store, cells)?) } else { ByMethod::Liquid(Run::new(store, cells)?) })
}
