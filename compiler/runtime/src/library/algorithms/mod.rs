//! Parallel algorithms, written as ordinary kernels.
//!
//! Each algorithm works in levels: an iteration runs a short serial loop over one block of elements, and the next level
//! has one number for each block.
//!
//! A public method calls a kernel. From host code that is a launch, and in another kernel it is inlined. The kernels
//! are all generic, so none is compiled before it is used. Their serial loops are all counted and swap no fields, so
//! the host need not wait for a GPU, even if they run under a condition that only the GPU knows.

mod fourier;
mod neighbours;
mod poisson;
mod reduce;
mod saved;
mod scan;
mod sort;
mod triangles;

use std::ops::IndexMut;

pub use fourier::{Fourier, Signal};
pub use neighbours::{NeighbourGrid, Position};
pub use poisson::{CellKind, Convergence, PoissonSolver};
pub use reduce::Reduction;
pub use scan::PrefixSum;
pub use sort::{RadixSort, SortKey};
pub use triangles::{MeshHit, TriangleTree};

use crate::{Element, Error, Field, KernelArg, List, func};

/// What the parallel algorithms work on: a dense [`Field`], or a [`List`] up to the length that it has on the device.
pub trait Sequence<T>: KernelArg + IndexMut<i32, Output = T> + 'static {
    /// The first index, and the number of elements.
    #[doc(hidden)]
    fn first_and_len(&self) -> (i32, i32);
}

#[func]
impl<T: Element> Sequence<T> for Field<T> {
    fn first_and_len(&self) -> (i32, i32) {
        (self.origin(), self.len())
    }
}

#[func]
impl<T: Element> Sequence<T> for List<T> {
    fn first_and_len(&self) -> (i32, i32) {
        (0, self.len())
    }
}

/// How many blocks of `1 << shift` it takes to hold `len`.
#[func]
#[inline]
fn blocks(len: i32, shift: i32) -> i32 {
    ((len - 1) >> shift) + 1
}

#[func]
fn require_room(len: i32, capacity: i32) {
    assert!(len as u32 <= capacity as u32, "{len} elements were given to an algorithm with a capacity of {capacity}");
}

/// Checks an algorithm's capacity. The limit is such that twice the capacity still fits an `i32` index.
fn checked_capacity(capacity: i32) -> Result<i32, Error> {
    const LIMIT: i32 = (1 << 30) - 1;
    match capacity {
        ..0 => Err(Error::Shape(format!("a capacity cannot be {capacity}"))),
        0..=LIMIT => Ok(capacity),
        _ => Err(Error::Limit(format!("an algorithm's capacity is {capacity}, but the limit is {LIMIT}"))),
    }
}
