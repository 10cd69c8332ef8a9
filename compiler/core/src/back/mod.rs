//! The code generators. Each takes verified tasks, and prints primitives only.

mod hoist;
#[cfg(feature = "llvm")]
pub mod llvm;
pub mod naga;
