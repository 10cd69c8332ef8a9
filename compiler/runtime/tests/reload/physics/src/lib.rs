//! Another crate's kernel code, for the tests of hot reload.

use eddy_runtime::prelude::*;

/// The game calls this.
#[func]
pub fn drag(speed: f32) -> f32 {
    speed * 0.5
}

/// The game does not call this.
#[func]
pub fn lift(speed: f32) -> f32 {
    speed * speed
}
