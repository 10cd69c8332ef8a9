//! The kernels, and the fields that they work on. Nothing here knows of entities.
//!
//! Lengths, speeds and times are the world's, in the frame of the volume. What does not depend on the dimension
//! is in three, and a flat volume is the plane of x and y.
#![allow(clippy::duplicate_mod, reason = "`simulation` is compiled once for each dimension")]

mod bins;
mod bodies;
mod forecast;
mod method;
mod nearby;
mod needs;
pub(crate) mod plane;
mod scene;
pub(crate) mod space;

use bevy::prelude::*;
use bevy_eddy::prelude::*;
pub(crate) use bodies::{Body, Collider, Wrench};
#[allow(unused_imports, reason = "only looks use some")]
pub(crate) use method::{Carrier, Medium, Method, Parcel};
pub(crate) use needs::Needs;
pub(crate) use scene::{Force, Gauge, Outcome, Scene, Sounding, Source, Stage, Tally};

/// Particles stand this many to a cell along each axis.
const PER_CELL: i32 = 2;
/// The usual gravity. Where there is less, this still sets the pace of the fluid.
pub(crate) const EARTH: f32 = 9.81;
/// The grid has this many nodes beyond each wall.
pub(crate) const MARGIN: i32 = 2;

pub(crate) enum Solver {
    Plane(plane::Simulation),
    Space(space::Simulation),
}

/// Runs the same code on a [`Solver`] of either dimension.
macro_rules! either {
    ($solver:expr, $simulation:ident => $code:expr) => {
        match $solver {
            $crate::solver::Solver::Plane($simulation) => $code,
            $crate::solver::Solver::Space($simulation) => $code,
        }
    };
}
pub(crate) use either;

/// Something of the method that a volume runs at present.
pub(crate) enum ByMethod<L, M> {
    /// It holds only liquids.
    Liquid(L),
    /// It holds sand, snow or jelly, and perhaps liquids.
    Mixed(M),
}

/// Runs the same code on either variant of a [`ByMethod`].
macro_rules! by_method {
    ($value:expr, $inner:ident => $code:expr) => {
        match $value {
            $crate::solver::ByMethod::Liquid($inner) => $code,
            $crate::solver::ByMethod::Mixed($inner) => $code,
        }
    };
}
pub(crate) use by_method;

/// Makes a field of scratch values anew, unless it has the length already.
fn fit<T: Element>(field: &mut Field<T>, len: i32) -> Result<(), bevy_eddy::Error> {
    if field.len() != len {
        *field = Field::zeros(field.device(), len)?;
    }
    Ok(())
}

/// A volume's box around its origin, whose sides are whole numbers of cells.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    /// A flat one's is zero along z.
    pub half: Vec3,
    pub cell: f32,
}

#[func]
impl Extent {
    pub fn is_flat(self) -> bool {
        self.half.z == 0.0
    }

    pub fn flatten(self, vector: Vec3) -> Vec3 {
        if self.is_flat() { vector.with_z(0.0) } else { vector }
    }

    pub fn cells(self) -> IVec3 {
        (2.0 * self.half / self.cell).round().as_ivec3()
    }

    pub fn contains(self, point: Vec3) -> bool {
        self.flatten(point).abs().cmple(self.half).all()
    }
}

impl Extent {
    /// About that of a wave that is a few cells long.
    #[allow(dead_code, reason = "only looks use it")]
    pub fn ripple_speed(self, gravity: Vec3) -> f32 {
        (gravity.length().max(EARTH) * self.cell).sqrt()
    }

    /// The volume of a particle, or its area.
    pub fn share(self) -> f32 {
        (self.cell / PER_CELL as f32).powi(if self.is_flat() { 2 } else { 3 })
    }
}

/// What a snapshot holds beside the particles.
#[derive(Element, Clone, Copy, Default)]
pub(crate) struct History {
    pub ticks: u32,
    /// As in [`Needs`].
    pub wave_speed: f32,
    pub viscosity: f32,
    /// The most cells that its grid has used.
    pub cells: i32,
}

/// What all substeps of a tick have in common.
#[derive(Element, Clone, Copy)]
pub(crate) struct Substeps {
    pub count: i32,
    pub dt: f32,
    pub speed_of_sound: f32,
    pub top_speed: f32,
    pub gravity: Vec3,
    pub wall_friction: f32,
}

impl Substeps {
    /// The time that they cover.
    pub fn duration(&self) -> f32 {
        self.count as f32 * self.dt
    }
}
