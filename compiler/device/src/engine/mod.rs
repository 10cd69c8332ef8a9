//! [`Engine`], the trait that every backend implements, and the types in its methods.
//!
//! Work is ordered: each launch, upload and read sees all that was asked of its engine before it. An asynchronous
//! engine queues that work and returns at once, and its results are polled for with an [`Effort`]. It blocks the caller
//! in three cases only: for [`Effort::Wait`], in a launch whose host code needs a value from the device, and when the
//! caller has run so far ahead that the queued work would hold too much memory. A browser cannot block, so there the
//! first two are errors, and the third is left to the browser, which slows its frames down.

mod compiled;
mod host;
mod memory;
mod reports;

use std::any::Any;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use compiled::Compiled;
pub(crate) use host::Locked;
pub use host::{Host, HostMemory};
pub use memory::{Drawable, Memory, Read, Staged};
pub use reports::Reports;
use web_time::Instant;

use crate::{Backend, Error};

/// A backend that has started. The provided methods suit one that works in main memory, and finishes each launch at
/// once.
pub trait Engine: Any + Display + Send + Sync {
    /// What the runtime may know about this engine. The answer never changes.
    fn properties(&self) -> Properties;

    /// Whether the runtime should call this kernel's own Rust body, because the engine has no code for it.
    fn declines(&self, _kernel: &Compiled) -> bool {
        false
    }

    /// Runs or queues a program, and gives the words of its result.
    fn launch(&self, call: Call) -> Result<Vec<u32>, Error>;

    /// Generates a kernel's code ahead of its first launch. If that fails, the launch gives the same error.
    fn prepare(&self, _kernel: &'static Compiled) -> Result<(), Error> {
        Ok(())
    }

    /// Makes a buffer of zeros, or says why there is no memory for it.
    fn allocate(self: Arc<Self>, words: usize) -> Result<Box<dyn Memory>, String> {
        Ok(Box::new(Host::zeroed(words).ok_or("memory ran out")?))
    }

    /// Does the part of an upload that can fail. [`Memory::upload`] does the rest.
    fn stage(&self, words: Arc<Vec<u32>>) -> Result<Staged, Error> {
        Ok(Some(words))
    }

    /// Moves queued work along, and hands the faults of finished launches to the engine's [`Reports`].
    fn poll(&self, _effort: Effort) {}

    /// Submits the queued work, and gives a fence behind it.
    fn fence(&self) -> Fence {
        Arc::new(Instant::now().into())
    }

    /// If unfinished work keeps a lot of memory from being freed, waits until enough of that work has finished.
    fn make_room(&self) {}

    /// Whether the device has gone, as in a driver's reset.
    fn is_lost(&self) -> bool {
        false
    }

    /// The totals of its work so far.
    fn counts(&self) -> Counts {
        Counts::default()
    }

    /// Starts to time kernels on the device. An engine that is not asynchronous leaves that to the host's clock.
    fn time_kernels(&self) {}

    /// The times of the launches that have finished since the last call.
    fn take_kernel_times(&self) -> KernelTimes {
        Vec::new()
    }
}

/// What differs between engines. Code that must adapt tests one of these properties, and not which backend it has.
#[derive(Clone, Copy)]
pub struct Properties {
    /// The name that users know it by.
    pub backend: Backend,
    /// Whether it runs compiled programs. If it does not, the runtime calls each kernel's own Rust body.
    pub runs_programs: bool,
    /// Whether launches are queued, so that the host has to wait for their results.
    pub is_asynchronous: bool,
    /// Whether [`Effort::Wait`] works. It does not on a GPU in a browser.
    pub can_wait: bool,
    /// Whether it has thousands of slow threads, and so prefers many short loops to a few long ones.
    pub has_many_threads: bool,
    /// Whether the same launches on the same state always give the same bits.
    pub is_deterministic: bool,
    /// The size of the largest buffer.
    pub max_words: u64,
}

impl Properties {
    /// The properties of compiled code on a CPU.
    pub const HOST: Self = Self {
        backend: Backend::Cpu,
        runs_programs: true,
        is_asynchronous: false,
        can_wait: true,
        has_many_threads: false,
        is_deterministic: false,
        max_words: HostMemory::MAX_WORDS,
    };
}

/// How much a caller does for a result that has not arrived.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only look whether it has arrived.
    Look,
    /// Hand the queued work to the device.
    Submit,
    /// Hand the queued work to the device, and wait for the result.
    Wait,
}

/// The time at which the work before some point finished. A [poll](Engine::poll) sets it, once it has reported that work's
/// faults.
pub type Fence = Arc<OnceLock<Instant>>;

/// Running totals of an engine's work. Each is zero on an engine that has no such thing.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The compute dispatches that have been queued.
    pub dispatches: u64,
    /// How often a launch has waited for the device.
    pub waits: u64,
    /// The loops that deterministic mode has kept on one thread.
    pub ordered_loops: u64,
}

/// Kernels' names, each with a time that it has taken.
pub type KernelTimes = Vec<(&'static str, Duration)>;

/// One item for each buffer of a launch. It allocates only if there are many.
pub type PerBuffer<T> = smallvec::SmallVec<[T; 16]>;

/// One launch of a program.
pub struct Call<'a> {
    /// What to run.
    pub kernel: &'static Compiled,
    /// The arguments of its host code.
    pub words: &'a [u32],
    /// All of the program's buffers but its frame. The engine that runs the launch has made them.
    pub buffers: &'a [&'a dyn Memory],
    /// For each of the program's buffers, its index in `buffers`. The engine updates this when the kernel swaps two
    /// fields.
    pub order: &'a mut [usize],
    /// The seed and the position in a stream, from which the random key among `words` was made.
    pub random: (u64, u64),
}
