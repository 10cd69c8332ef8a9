//! The backends that run a compiled [`Program`](eddy_compiler::Program), each behind the one trait [`Engine`].
//!
//! This crate sees buffers of 32-bit words and programs. It knows nothing of syntax, types or fields. It is an
//! implementation detail of `eddy_runtime`, with no stable API of its own.

pub mod allocation;
mod backend;
pub mod choice;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod cpu;
mod engine;
pub mod error;
pub mod files;
pub mod gpu;
pub mod interpreter;
mod machine;
mod native;
mod once_map;
pub mod process;

pub use backend::Backend;
pub use engine::{
    Call, Compiled, Counts, Drawable, Effort, Engine, Fence, Host, HostMemory, KernelTimes, Memory, PerBuffer,
    Properties, Read, Reports, Staged,
};
pub use error::{Error, Fault, Location, SnapshotError};
pub use machine::describe_machine;
pub use native::Native;
pub use once_map::OnceMap;

/// Locks a mutex, even after a panic. The data behind Eddy's mutexes stays usable then.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
