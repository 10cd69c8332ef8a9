//! What is written in the kernel language itself: lists, mathematics, random numbers and parallel algorithms.

pub mod algebra;
pub mod algorithms;
pub mod custom_derivative;
pub mod decompose;
pub mod list;
pub mod noise;
pub mod quantised;
pub mod random;
mod sampling;
pub mod short_list;
