//! Parallel algorithms, written as ordinary kernels.
//!
//! Kernels have no workgroup memory, so each works in levels: an iteration runs a short serial loop
//! over one block, and the next level has a number for each block.

mod scan;

pub use scan::PrefixSum;

use crate::{Error, func};

/// How many blocks of `1 << shift` it takes to hold `len`.
#[func]
fn blocks(len: i32, shift: i32) -> i32 {
    ((len - 1) >> shift) + 1
}

#[func]
fn require_room(len: i32, capacity: i32) {
    assert!(len as u32 <= capacity as u32, "{len} elements were given to an algorithm with a capacity of {capacity}");
}

fn checked_capacity(capacity: i32) -> Result<i32, Error> {
    if capacity < 0 { Err(Error::Shape(format!("a capacity cannot be {capacity}"))) } else { Ok(capacity) }
}
