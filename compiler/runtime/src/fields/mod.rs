//! The fields and `Global`s that users hold, and the loops and atomics that kernels use on them.

pub mod atomic;
pub mod contents;
pub mod field;
pub mod global;
pub mod index;
pub mod loops;
mod region;
mod saved;
mod share;
mod sparse;
