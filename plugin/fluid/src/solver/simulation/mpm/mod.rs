//! The moving least squares material point method, in the dimension of the enclosing module.
//!
//! Particles carry the fluid. In each substep they hand their momentum and their stress to a grid, where
//! forces and colliders act, and then take the velocity back.

pub(super) mod first_release;
mod nodes;
mod stress;
mod transfer;

use super::lattice::{BLOCK_CELLS, open_share, room_for};
use super::*;

#[derive(Element, Clone, Copy)]
pub(crate) struct Particle {
    pub position: Vector,
    velocity: Vector,
    /// The gradient of the velocity.
    affine: Matrix,
    /// How much room it has beyond what its stress accounts for, as a logarithm. In a liquid, less than none is pressure.
    slack: f32,
    /// How full the space around it is: 1 in the body of the fluid, and near 0 in spray.
    crowd: f32,
    /// The elastic deformation, of all but a liquid.
    strain: Matrix,
    pub matter: Matter,
}

/// What particles add to lies together, and so does what they read.
#[derive(Element, Clone, Copy)]
pub(crate) struct Node {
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

#[func]
impl Carrier for Particle {
    fn new(parcel: Parcel) -> Self {
        let (position, velocity, Parcel { crowd, matter, .. }) =
            (lower(parcel.position), lower(parcel.velocity), parcel);
        Self { position, velocity, affine: Matrix::ZERO, slack: 0.0, crowd, strain: Matrix::IDENTITY, matter }
    }

    fn parcel(&self) -> Parcel {
        Parcel { position: lift(self.position), velocity: lift(self.velocity), crowd: self.crowd, matter: self.matter }
    }

    fn set_position(&mut self, position: Vec3) {
        self.position = lower(position);
    }
}

#[func]
impl Particle {
    /// Gives a liquid the stress of a pressure, so that a pool which becomes compressible does not sag and bounce.
    pub(super) fn set_pressure(&mut self, pressure: f32, speed_of_sound: f32) {
        self.slack =
            (-pressure / (self.matter.density * speed_of_sound * speed_of_sound)).clamp(-stress::MOST_SQUEEZE, 0.0);
    }
}

#[derive(KernelArg)]
pub(crate) struct Nodes {
    grid: Grid<Node>,
}

pub(crate) struct Mpm {
    nodes: Nodes,
    /// The cells in use of a sparse grid.
    counter: Global<i32>,
    cells: Forecast<i32>,
}

impl Method for Mpm {
    type Particle = Particle;
    type Grid = Nodes;

    fn new(device: &Device, extent: Extent, sparse_cells: Option<i32>) -> Result<Self, Error> {
        let nodes = Nodes { grid: grid_of(device, extent, sparse_cells)? };
        Ok(Self { nodes, counter: Global::new(device, 0)?, cells: default() })
    }

    fn grid(&self) -> &Nodes {
        &self.nodes
    }

    fn cells_in_use(&self) -> i32 {
        if self.nodes.grid.capacity().is_some() { self.cells.now() } else { self.nodes.grid.len() }
    }

    fn make_room(&mut self, store: &Store<Particle>, demand: &Demand) -> Result<(), Error> {
        let Some(blocks) = self.nodes.grid.capacity() else { return Ok(()) };
        let blocks_in = |cells: Vector| ((cells + 2.0) / BLOCK as f32 + 1.0).element_product();
        let most = |it: &Arrival| blocks_in(lower(it.cells)).min(it.particles * blocks_in(Vector::ZERO));
        // What is in use gets three times the room, for it to scatter into. Half of that does for this upper bound.
        let added = (0.5 * demand.arrivals.iter().map(most).sum::<f32>() * BLOCK_CELLS as f32) as i32;
        let cells = self.cells.now().combine(added).max(store.history.cells);
        let room = room_for(cells, store.budget, store.extent);
        if blocks < room / BLOCK_CELLS {
            match grid_of(self.nodes.grid.device(), store.extent, Some(room)) {
                Ok(grid) => self.nodes.grid = grid,
                Err(error) if blocks * BLOCK_CELLS / 2 < cells => return Err(error),
                // It can do without the spare room for now.
                Err(_) => {}
            }
        }
        self.cells.expect(added);
        Ok(())
    }

    fn survey(&mut self, store: &Store<Particle>) {
        survey(&mut self.nodes.grid, &store.particles, store.extent);
    }

    fn advance(&mut self, store: &mut Store<Particle>, stage: &mut Stage, substeps: Substeps, _: Needs) {
        advance(&mut store.particles, &mut self.nodes.grid, stage, store.extent, substeps);
        if self.nodes.grid.capacity().is_some() {
            self.counter.set(0);
            count_cells(&mut self.counter, &self.nodes.grid);
            self.cells.ask(self.counter.read_async());
        }
    }
}

#[func]
impl Nodes {
    /// Calls `visit` with each of the nodes nearest to a position, and its linear weight.
    fn for_each_around(&self, position: Vec3, extent: Extent, mut visit: impl FnMut(Node, f32)) {
        let at = on_grid(lower(position), extent);
        for cell in ndrange(to_cell(at), to_cell(at) + 2) {
            visit(self.grid[cell.min(self.grid.shape() - 1)], (1.0 - (at - to_vector(cell)).abs()).element_product());
        }
    }
}

#[func]
impl Node {
    /// The share of its cell that walls and colliders left free in the last substep. Far from fluid it is 1.
    fn room(&self) -> f32 {
        1.0 + self.fill - self.crowd
    }
}

#[func]
impl Medium for Nodes {
    fn is_taken(&self, position: Vec3, extent: Extent) -> bool {
        let mut excess = 0.0;
        Stencil::around(lower(position), extent).for_each(|cell, weight, _| {
            excess += weight * (self.grid[cell].fill - 0.5 * between_walls(to_vector(cell), extent));
        });
        excess >= 0.0
    }

    fn reading(&self, position: Vec3, extent: Extent) -> Reading {
        let (mut excess, mut flow, mut mass) = (0.0, Vector::ZERO, 1e-20);
        self.for_each_around(position, extent, |node, weight| {
            excess += weight * (node.fill - 0.5 * node.room().max(0.1));
            (flow, mass) = (flow + weight * node.mass * node.flow, mass + weight * node.mass);
        });
        Reading { excess, velocity: lift(flow / mass) }
    }

    fn room(&self, position: Vec3, extent: Extent) -> f32 {
        let mut room = 0.0;
        self.for_each_around(position, extent, |node, weight| room += weight * node.room());
        room
    }
}

#[kernel(lazy)]
fn survey(grid: &mut Grid<Node>, particles: &List<Particle>, extent: Extent) {
    grid.deactivate_all();
    for i in par(&particles) {
        Stencil::around(particles[i].position, extent).for_each(|cell, weight, _| grid[cell].fill += weight * SHARE);
    }
}

#[kernel(lazy)]
fn advance(
    particles: &mut List<Particle>,
    grid: &mut Grid<Node>,
    stage: &mut Stage,
    extent: Extent,
    substeps: Substeps,
) {
    for _ in 0..substeps.count {
        grid.deactivate_all();
        transfer::to_grid(particles, grid, extent, substeps);
        nodes::update(grid, stage, extent, substeps);
        stage.bodies.advance(substeps);
        transfer::to_particles(grid, particles, extent, substeps);
    }
}

#[kernel(lazy)]
fn count_cells(counter: &mut Global<i32>, grid: &Grid<Node>) {
    for _ in par(&grid) {
        **counter += 1;
    }
}
