//! What a device measures of itself: its memory, its dispatches, its kernels' times, and what waits for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Device, lock};

/// By the kernel's name.
pub(crate) type Times = BTreeMap<&'static str, Duration>;

#[derive(Default)]
pub(crate) struct Meter {
    pub bytes: AtomicU64,
    times_host: AtomicBool,
    times: Mutex<Times>,
    /// There are none unless somebody takes them.
    stalls: Mutex<Option<BTreeSet<String>>>,
}

impl Meter {
    /// Runs the host's part of a launch.
    pub fn launch<R>(&self, kernel: &'static str, work: impl FnOnce() -> R) -> R {
        let _span = tracing::debug_span!("kernel", name = kernel).entered();
        let start = self.times_host.load(Relaxed).then(Instant::now);
        let result = work();
        if let Some(start) = start {
            *lock(&self.times).entry(kernel).or_default() += start.elapsed();
        }
        result
    }

    /// Notes that the host is about to wait for a GPU.
    pub fn stall(&self, cause: impl FnOnce() -> String) {
        if let Some(stalls) = &mut *lock(&self.stalls) {
            stalls.insert(cause());
        }
    }
}

impl Device {
    /// The bytes that all its fields take, with the snapshots that are still on it.
    ///
    /// On a GPU, unfinished launches can keep dropped fields, uploads and reads alive beside these. If that has reached
    /// 64 MiB, this waits until it is less.
    pub fn memory(&self) -> u64 {
        self.gpu().inspect(|gpu| gpu.make_room());
        self.meter().bytes.load(Relaxed)
    }

    /// How many compute dispatches its kernels have sent to the GPU so far. It is 0 on the other backends.
    ///
    /// A dispatch is one `par` loop, or one stretch of serial code that uses a field. It counts from its launch, also
    /// if the GPU then skips it, so this does not wait. Uploads, copies and reads are not dispatches.
    pub fn dispatches(&self) -> u64 {
        self.gpu().map_or(0, |gpu| gpu.dispatches())
    }

    /// Starts to measure for [`Self::take_kernel_times`].
    #[doc(hidden)]
    pub fn time_kernels(&self) {
        match self.gpu() {
            Some(gpu) => gpu.time_kernels(),
            None => self.meter().times_host.store(true, Relaxed),
        }
    }

    /// The time of each kernel's launches: on the host since the last call, and on a GPU in each submission
    /// that has finished since.
    #[doc(hidden)]
    pub fn take_kernel_times(&self) -> Vec<(&'static str, Duration)> {
        match self.gpu() {
            Some(gpu) => gpu.take_kernel_times().into_iter().flatten().collect(),
            None => std::mem::take(&mut *lock(&self.meter().times)).into_iter().collect(),
        }
    }

    /// Starts to note causes for [`Self::take_stalls`].
    #[doc(hidden)]
    pub fn watch_stalls(&self) {
        lock(&self.meter().stalls).get_or_insert_default();
    }

    /// What has waited for the GPU since the last call, where the code does not show that it waits.
    #[doc(hidden)]
    pub fn take_stalls(&self) -> BTreeSet<String> {
        lock(&self.meter().stalls).as_mut().map(std::mem::take).unwrap_or_default()
    }
}
