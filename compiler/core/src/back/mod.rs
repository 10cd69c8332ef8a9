//! The code generators. Each takes verified tasks, and prints primitives only.

pub mod c;
mod hoist;
#[cfg(feature = "llvm")]
pub mod llvm;
pub mod naga;
