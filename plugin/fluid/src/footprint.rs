//! Where a paused fluid is, as the host knows it.
//!
//! No kernel runs in a pause, so none can say that a body has reached the fluid.

use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use bevy_eddy::prelude::*;

use crate::FluidState;

/// The cells that have a particle.
pub(crate) struct Footprint {
    cell: f32,
    cells: HashSet<IVec3>,
}

impl Footprint {
    /// It waits for the device.
    pub fn of(state: &FluidState) -> Self {
        let cell = state.extent().cell;
        let particles = state.particles().into_iter();
        Self { cell, cells: particles.map(|particle| (particle.position / cell).floor().as_ivec3()).collect() }
    }

    /// Whether there is fluid in a point's cell or in one next to that.
    pub fn touches(&self, point: Vec3) -> bool {
        let middle = (point / self.cell).floor().as_ivec3();
        ndrange(middle - 1, middle + 2).any(|cell| self.cells.contains(&cell))
    }
}
