//! What a method of simulation must give, so that sources, sensors, saves and looks need not know which one runs.

use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use super::{Extent, History, Needs, Stage, Substeps};
use crate::material::{FluidKind, Matter};

/// What a particle of any method has.
#[derive(Element, Clone, Copy)]
pub(crate) struct Parcel {
    pub position: Vec3,
    pub velocity: Vec3,
    /// How full the space around it is: 1 in the body of the fluid, and near 0 in spray.
    pub crowd: f32,
    pub matter: Matter,
}

#[func]
impl Parcel {
    /// How white it is, from 0 to 1: a thin liquid foams where it is fast and has air around it.
    #[allow(dead_code, reason = "only surfaces use it")]
    pub fn foam(&self, extent: Extent) -> f32 {
        let speed = self.velocity.length();
        let is_thin = self.matter.kind == FluidKind::Liquid && self.matter.viscosity < 0.05 * speed * extent.cell;
        f32::from(is_thin) * (speed / (70.0 * extent.cell)).min(1.0) * (1.25 - 1.4 * self.crowd).clamp(0.16, 1.0)
    }
}

/// A method's particle.
#[func]
pub(crate) trait Carrier: Element {
    /// One that is under no stress.
    fn new(parcel: Parcel) -> Self;

    fn parcel(&self) -> Parcel;

    fn set_position(&mut self, position: Vec3);
}

/// The fluid at a point.
#[derive(Element, Clone, Copy)]
pub(crate) struct Reading {
    /// It is positive in the fluid, and changes about evenly through the surface.
    pub excess: f32,
    pub velocity: Vec3,
}

/// A method's grid, as kernels sample it.
#[func]
pub(crate) trait Medium: KernelArg + 'static {
    /// Whether there is fluid at a position, after [`Method::survey`].
    fn is_taken(&self, position: Vec3, extent: Extent) -> bool;

    /// The fluid of the last substep.
    fn reading(&self, position: Vec3, extent: Extent) -> Reading;

    /// The share of the space around a position that walls and colliders left free in the last substep.
    #[allow(dead_code, reason = "only surfaces use it")]
    fn room(&self, position: Vec3, extent: Extent) -> f32;
}

/// What a snapshot holds. The names and the types of its members are part of the file.
#[derive(KernelArg)]
pub(crate) struct Store<P: Element> {
    pub particles: List<P>,
    pub extent: Extent,
    pub budget: i32,
    pub history: History,
}

impl<P: Element> Store<P> {
    pub fn new(device: &Device, extent: Extent, budget: i32, history: History) -> Result<Self, Error> {
        Ok(Self { particles: List::with_layout(device, budget, &Layout::new().blocked(16))?, extent, budget, history })
    }

    /// It fails unless the snapshot has particles of this type.
    pub fn load(device: &Device, snapshot: &Snapshot) -> Result<Self, Error> {
        let mut store = Self::new(device, Extent { half: Vec3::ZERO, cell: 1.0 }, 1, default())?;
        snapshot.restore(&mut store).map(|()| store)
    }

    /// Its particles, as they are to a grid that has not seen them.
    pub fn arrival(&self) -> Arrival {
        let side = (self.history.cells as f32).powf(if self.extent.is_flat() { 0.5 } else { 1.0 / 3.0 });
        Arrival { particles: self.budget as f32, cells: Vec3::splat(side) }
    }
}

/// Particles that a grid has not seen yet: at most so many, in a box of so many cells.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub particles: f32,
    pub cells: Vec3,
}

/// What the next tick will need.
pub(crate) struct Demand {
    pub arrivals: Vec<Arrival>,
    /// Whether all particles are new to the method, as after a restore.
    pub is_start: bool,
    pub needs: Needs,
    pub substeps: Substeps,
    pub has_colliders: bool,
    /// Whether the fluid can move any collider.
    pub has_bodies: bool,
    /// What sources, drains and sensors will take on a GPU.
    pub dispatches: i32,
}

pub(crate) trait Method: Sized {
    type Particle: Carrier;
    type Grid: Medium;

    /// A sparse volume has `sparse_cells`, which is how many a lattice needs room for at first.
    fn new(device: &Device, extent: Extent, sparse_cells: Option<i32>) -> Result<Self, Error>;

    fn grid(&self) -> &Self::Grid;

    /// About how many cells of a lattice the fluid takes.
    fn cells_in_use(&self) -> i32;

    fn make_room(&mut self, store: &Store<Self::Particle>, demand: &Demand) -> Result<(), Error>;

    /// Notes where the particles are, for [`Medium::is_taken`].
    fn survey(&mut self, store: &Store<Self::Particle>);

    /// Runs the substeps of a tick.
    fn advance(&mut self, store: &mut Store<Self::Particle>, stage: &mut Stage, substeps: Substeps, needs: Needs);
}
