//! Bakes triangles into a sparse signed distance field that kernels can read. It serves `bevy_eddy_fluid`, and has no
//! stable API. It is a crate of its own so that a debug build can optimise it.
//!
//! 1. A [`Model`] collects triangles, and decides which of them are solids, thin sheets, rooms and ground.
//! 2. [`Model::bake`] cuts away the faces that are buried in a solid, and measures the distance to the others. It keeps
//!    the [`Sample`]s in an octree of bricks, which are fine only where the surface is near and is not flat.
//! 3. A [`Grid`] reads the distance at any point, on the host or in a kernel.
//!
//! Baking runs on the calling thread, and the same input always gives the same bits.

mod bricks;
mod exposed;
mod geometry;
mod grid;
mod model;
mod pieces;
mod surface;
mod topology;
mod tree;

pub use bricks::{Baked, Footing, Plan, TooFine};
pub use geometry::{Bounds, Triangle};
pub use grid::{Grid, Sample};
pub use model::{Level, Model};
