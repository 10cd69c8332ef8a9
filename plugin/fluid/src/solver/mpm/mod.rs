//! The moving least squares material point method, in the dimension of the enclosing module.
//!
//! Particles carry the fluid. In each substep they hand their momentum and their stress to a grid, where
//! forces and colliders act, and then take the velocity back.

mod measure;
mod nodes;
mod probes;
mod sources;
mod stress;
mod transfer;

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};

use super::{AXES, BLOCK, Cell, Grid, Matrix, Vector, lift, lower, to_cell, to_vector};
use crate::material::{FluidKind, Matter};
use crate::solver::{Extent, History, MARGIN, Outcome, PER_CELL, Scene, Stage, Substeps};
use crate::state::FluidParticle;

#[derive(Element, Clone, Copy)]
pub(crate) struct Particle {
    pub position: Vector,
    pub velocity: Vector,
    /// The gradient of the velocity.
    affine: Matrix,
    /// How much room it has beyond what its stress accounts for, as a logarithm. In a liquid, less than none is pressure.
    slack: f32,
    /// How full the space around it is: 1 in the body of the fluid, and near 0 in spray.
    pub crowd: f32,
    /// The elastic deformation, of all but a liquid.
    strain: Matrix,
    pub matter: Matter,
}

/// What particles add to lies together, and so does what they read.
#[derive(Element, Clone, Copy)]
struct Node {
    /// The share of its cell that fluid takes.
    fill: f32,
    /// That times the density.
    mass: f32,
    /// The momentum, and then the velocity.
    flow: Vector,
    /// The share of its cell that fluid and solids take.
    crowd: f32,
    /// The distance to the nearest collider in cells, up to a few.
    clearance: f32,
    /// The fill times the share of a wall's friction that applies.
    grip: f32,
}

#[derive(KernelArg)]
pub(crate) struct Simulation {
    pub particles: List<Particle>,
    #[snapshot(skip)]
    grid: Grid<Node>,
    pub extent: Extent,
    pub budget: i32,
    pub history: History,
}

/// A grid with an element for each node of a volume. It is sparse if it has room for only so many `cells`.
pub(crate) fn grid_of<T: Element>(device: &Device, extent: Extent, cells: Option<i32>) -> Result<Grid<T>, Error> {
    let shape = to_cell(lower(extent.cells().as_vec3())) + 2 * MARGIN + 1;
    let Some(cells) = cells else { return Grid::zeros(device, shape) };
    let all = blocks_in(shape);
    let blocks = (cells / BLOCK.pow(AXES as u32)).clamp(1, all);
    // A table of all blocks is the faster, as long as it is smaller than the blocks in use.
    let top = if all / 4 <= cells { Layout::new().pointer(2) } else { Layout::new().hashed() };
    Grid::with_layout(device, shape, &top.dense(BLOCK).capacity(blocks))
}

fn blocks_in(shape: Cell) -> i32 {
    to_vector((shape + BLOCK - 1) / BLOCK).element_product() as i32
}

/// The cells that a sparse grid starts with: 32 times the fluid's own in 2D, and 64 times in 3D.
fn first_room(budget: i32) -> i32 {
    8 * budget + (1 << 16)
}

impl Simulation {
    pub fn new(device: &Device, extent: Extent, budget: i32, is_sparse: bool) -> Result<Self, Error> {
        let particles = List::with_layout(device, budget, &Layout::new().blocked(16))?;
        let grid = grid_of(device, extent, is_sparse.then(|| first_room(budget)))?;
        Ok(Self { particles, grid, extent, budget, history: default() })
    }

    /// The cells that a sparse grid has room for.
    pub fn sparse_cells(&self) -> Option<i32> {
        self.grid.capacity().map(|blocks| blocks * BLOCK.pow(AXES as u32))
    }

    /// Whether the grid is sparse, has room for fewer than `needed` cells, and could have more.
    fn is_short_of(&self, needed: i32) -> bool {
        let wanted = (needed / BLOCK.pow(AXES as u32)).min(blocks_in(self.grid.shape()));
        self.grid.capacity().is_some_and(|blocks| blocks < wanted)
    }

    /// Keeps a sparse grid at most a third full, given how many cells a recent tick used.
    pub fn make_room(&mut self, used: i32) -> Result<(), Error> {
        self.history.cells = self.history.cells.max(used);
        if self.is_short_of(used.saturating_mul(3)) {
            self.grid = grid_of(self.grid.device(), self.extent, Some(used.saturating_mul(5)))?;
        }
        Ok(())
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let (mut extent, mut budget, mut history) = (self.extent, self.budget, self.history);
        snapshot.restore_member("extent", &mut extent)?;
        snapshot.restore_member("budget", &mut budget)?;
        snapshot.restore_member("history", &mut history)?;
        let needed = first_room(budget).max(history.cells.saturating_mul(3));
        // A snapshot of the other dimension fails below.
        let is_new = (extent != self.extent || self.is_short_of(needed)) && extent.is_flat() == self.extent.is_flat();
        let cells = self.sparse_cells().and(Some(needed));
        let grid = is_new.then(|| grid_of(self.grid.device(), extent, cells)).transpose()?;
        snapshot.restore(self)?;
        if let Some(grid) = grid {
            self.grid = grid;
        }
        Ok(())
    }

    /// Runs a tick of `scene`, which `stage` holds.
    pub fn tick(&mut self, stage: &mut Stage, scene: &Scene, substeps: Substeps) -> Readback<Outcome> {
        scene.fills.iter().for_each(|&source| sources::fill(self, stage, source));
        for (row, &(source, first, count)) in (0..).zip(&scene.emitters) {
            sources::emit(self, stage, source, row, first, count);
        }
        advance(self, stage, substeps);
        if self.sparse_cells().is_some() {
            measure::count_cells(&self.grid, &mut stage.tally);
        } else {
            self.history.cells = self.grid.len();
        }
        if !scene.drains.is_empty() {
            sources::drain(self, stage);
        }
        if !scene.sensors.is_empty() {
            measure::gauge(&self.particles, stage);
        }
        if !scene.probes.is_empty() {
            probes::sound(self, stage);
        }
        self.history.ticks = self.history.ticks.wrapping_add(1);
        stage.read(self.particles.read_len())
    }

    pub fn clear(&mut self) {
        sources::clear(&mut self.particles);
        self.history = History { ticks: self.history.ticks, ..default() };
    }

    pub fn particles(&self) -> Vec<FluidParticle> {
        let public = |Particle { position, velocity, matter, .. }| FluidParticle {
            position: lift(position),
            velocity: lift(velocity),
            kind: matter.kind,
            mass: matter.density * self.extent.share(),
        };
        self.particles.to_vec().into_iter().map(public).collect()
    }
}

#[func]
impl Simulation {
    /// The share of a node's cell that walls and colliders left free in the last substep. Far from fluid it is 1.
    pub fn room_at(&self, cell: Cell) -> f32 {
        1.0 + self.grid[cell].fill - self.grid[cell].crowd
    }
}

#[func]
impl Particle {
    /// How white it is, from 0 to 1: a thin liquid foams where it is fast and has air around it.
    #[allow(dead_code, reason = "only surfaces use it")]
    pub fn foam(&self, extent: Extent) -> f32 {
        let speed = self.velocity.length();
        let is_thin = self.matter.kind == FluidKind::Liquid && self.matter.viscosity < 0.05 * speed * extent.cell;
        f32::from(is_thin) * (speed / (70.0 * extent.cell)).min(1.0) * (1.25 - 1.4 * self.crowd).clamp(0.16, 1.0)
    }
}

#[kernel(lazy)]
fn advance(simulation: &mut Simulation, stage: &mut Stage, substeps: Substeps) {
    let Simulation { particles, grid, extent, .. } = simulation;
    stage.bodies.begin_tick(substeps);
    for _ in 0..substeps.count {
        grid.deactivate_all();
        transfer::to_grid(particles, grid, *extent, substeps);
        nodes::update(grid, stage, *extent, substeps);
        stage.bodies.advance(substeps);
        transfer::to_particles(grid, particles, *extent, substeps);
    }
}

/// A position in units of nodes.
#[func]
pub(crate) fn on_grid(position: Vector, extent: Extent) -> Vector {
    (position + lower(extent.half)) * extent.cell.recip() + MARGIN as f32
}

#[func]
pub(crate) fn position_of(node: Vector, extent: Extent) -> Vector {
    (node - MARGIN as f32) * extent.cell - lower(extent.half)
}

/// The nodes around a position, three along each axis, with quadratic B-spline weights.
#[derive(Element, Clone, Copy)]
pub(crate) struct Stencil {
    corner: Cell,
    /// The position from the corner, in cells.
    local: Vector,
    weights: [Vector; 3],
}

#[func]
impl Stencil {
    pub fn around(position: Vector, extent: Extent) -> Self {
        let at = on_grid(position, extent);
        let corner = to_cell(at - 0.5);
        let local = at - to_vector(corner);
        let (before, middle, after) = (1.5 - local, local - 1.0, local - 0.5);
        Self { corner, local, weights: [0.5 * before * before, 0.75 - middle * middle, 0.5 * after * after] }
    }

    /// Calls `visit` with each node, its weight, and the way to it in cells.
    pub fn for_each(&self, mut visit: impl FnMut(Cell, f32, Vector)) {
        for offset in ndrange(Cell::ZERO, Cell::splat(3)) {
            let mut weight = 1.0;
            for axis in 0..AXES {
                weight *= self.weights[offset[axis] as usize][axis];
            }
            visit(self.corner + offset, weight, to_vector(offset) - self.local);
        }
    }
}

/// The share of a cell that a particle takes.
pub(crate) const SHARE: f32 = 1.0 / PER_CELL.pow(AXES as u32) as f32;
