//! A file with no kernel code, so it is not watched.

pub use eddy_runtime::prelude::*;

pub use super::shapes::{Ball, Phase, area as disc};

pub const LIMIT: f32 = 2.0 * 21.0;
