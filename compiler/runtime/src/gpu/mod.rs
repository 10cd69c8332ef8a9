//! The GPU backend: compute passes on a wgpu device.

mod adapter;
mod bind_groups;
mod download;
mod faults;
mod health;
mod launch;
mod pipelines;
mod queue;
mod shown;
mod stopwatch;
#[cfg(test)]
mod tests;
mod watchdog;
mod words;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub use adapter::{Candidate, SharedGpu, adapters, find_adapter};
pub use download::Download;
use eddy_compiler::back::naga::Options;
pub use shown::Frame;
use wgpu::BufferUsages;

use crate::error::Errors;
use crate::meter::Times;
use crate::placement::Placement;
use crate::{Error, exit};
use bind_groups::BindGroups;
use health::Health;
use pipelines::Pipelines;
use queue::Queue;

/// Direct3D's come out of the 64 words that also hold the bindings.
const MOST_IMMEDIATES: usize = 32;

pub struct Gpu {
    device: wgpu::Device,
    info: wgpu::AdapterInfo,
    limits: wgpu::Limits,
    options: Options,
    /// The layout of bind group 1, in a task that has no immediates.
    words_layout: wgpu::BindGroupLayout,
    health: Arc<Health>,
    waits: AtomicU64,
    dispatches: AtomicU64,
    /// By the kernel's number: whether it is in [`State::kernels`], or on its way there.
    prepared: Mutex<HashMap<u32, Arc<OnceLock<()>>>>,
    /// A launch holds this from its first task to its last, so that no other comes between.
    state: Mutex<State>,
    /// It is set when the drop begins, and as the last member it lasts until the driver has destroyed the others.
    dropping: Option<exit::Inside>,
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.dropping = Some(exit::enter());
    }
}

struct State {
    queue: Queue,
    /// By the kernel's number.
    kernels: HashMap<u32, Result<Pipelines, Error>>,
    groups: BindGroups,
}

/// A storage buffer.
#[derive(Clone)]
pub struct GpuBuffer {
    pub buffer: wgpu::Buffer,
    /// The part that kernels, uploads and reads use. The rest is for a renderer.
    bytes: u64,
    /// Unique in the process.
    id: u64,
    writes: Arc<AtomicU64>,
}

impl GpuBuffer {
    /// How many of the commands so far write it.
    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// Only the holder of the queue may count.
    fn count_write(&self) {
        self.writes.store(self.writes() + 1, Relaxed);
    }

    fn binding(&self) -> wgpu::BufferBinding<'_> {
        wgpu::BufferBinding { buffer: &self.buffer, offset: 0, size: wgpu::BufferSize::new(self.bytes) }
    }
}

impl Gpu {
    fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        info: wgpu::AdapterInfo,
        is_shared: bool,
        errors: Arc<Errors>,
    ) -> Result<Self, String> {
        let has = |feature| device.features().contains(feature);
        let options = Options {
            float_atomics: has(wgpu::Features::SHADER_FLOAT32_ATOMIC),
            int64: has(wgpu::Features::SHADER_INT64),
            float64: has(wgpu::Features::SHADER_F64),
            int64_atomics: has(wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS),
            subgroups: has(wgpu::Features::SUBGROUP),
            // OpenGL has none of its own, and wgpu sets them there one at a time.
            immediate_words: match has(wgpu::Features::IMMEDIATES) && info.backend != wgpu::Backend::Gl {
                true => (device.limits().max_immediate_size as usize / 4).min(MOST_IMMEDIATES),
                false => 0,
            },
            // Mesa's software adapters end an invocation's loops after 65,535 iterations in all.
            cuts_loops: info.name.contains("llvmpipe"),
            checks_bounds: info.backend != wgpu::Backend::Gl,
        };
        let health = Health::new(device.clone(), errors);
        let (words_layout, queue) = guarded(&device, || {
            let layout = pipelines::words_layout(&device);
            let mut queue = Queue::new(health.clone(), queue, layout.clone(), is_shared);
            queue.counter = (info.backend == wgpu::Backend::Metal).then(|| watchdog::PassCounter::new(&device));
            (layout, queue)
        })?;
        let state = Mutex::new(State { queue, kernels: HashMap::new(), groups: BindGroups::default() });
        Ok(Self {
            limits: device.limits(),
            device,
            info,
            options,
            words_layout,
            health,
            waits: AtomicU64::new(0),
            dispatches: AtomicU64::new(0),
            prepared: Mutex::default(),
            state,
            dropping: None,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
    }

    /// Nothing is submitted for as long as the result lives.
    pub fn hold(&self) -> impl Sized {
        self.state()
    }

    pub fn waits(&self) -> u64 {
        self.waits.load(Relaxed)
    }

    pub fn dispatches(&self) -> u64 {
        self.dispatches.load(Relaxed)
    }

    pub fn has_int64(&self) -> bool {
        self.options.int64
    }

    pub fn is_lost(&self) -> bool {
        self.health.is_lost()
    }

    pub fn abandon(&self) {
        self.health.lose();
    }

    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub fn time_kernels(&self) {
        self.state().queue.time_kernels();
    }

    pub fn take_kernel_times(&self) -> Vec<Times> {
        self.state().queue.take_kernel_times()
    }

    /// The size of the largest field.
    pub fn max_words(&self) -> u64 {
        // A shader computes a byte's offset in 32 bits.
        self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(u32::MAX.into()) / 4
    }

    /// Waits for the GPU if its unfinished work keeps much memory from being freed.
    pub fn make_room(&self) {
        self.state().queue.make_room();
    }

    /// A zeroed buffer.
    pub fn allocate(&self, words: u64) -> Result<GpuBuffer, String> {
        self.make_room();
        self.new_buffer(words)
    }

    fn new_buffer(&self, words: u64) -> Result<GpuBuffer, String> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        // A binding needs one item, which can be a vector.
        let words = if words == 0 { 4 } else { words };
        // One that has no room for the trailer is too large to be drawn.
        let size = Some(words + Placement::TRAILER_WORDS as u64).filter(|size| 4 * size <= self.limits.max_buffer_size);
        let buffer = guarded(&self.device, || buffer(&self.device, "eddy field", size.unwrap_or(words), usage))?;
        Ok(GpuBuffer { buffer, bytes: 4 * words, id: new_id(), writes: Arc::default() })
    }

    /// Lets go of a buffer that is being dropped. It is freed once the commands so far have finished.
    pub fn release(&self, buffer: &GpuBuffer) {
        let mut state = self.state();
        let _inside = exit::enter();
        state.groups.release(buffer.id);
        state.queue.retire(buffer.bytes);
    }

    /// Does the part of an upload that can fail.
    pub fn stage(&self, words: &[u32]) -> Result<Option<wgpu::Buffer>, String> {
        self.state().queue.stage(words)
    }

    /// Replaces a buffer's words by those that were [staged](Self::stage), or zeroes them, after the launches so far.
    pub fn upload(&self, target: &GpuBuffer, staged: Option<wgpu::Buffer>) {
        self.state().queue.upload(target, staged);
    }

    /// Copies a whole buffer to another, after the launches so far.
    pub fn copy(&self, source: &GpuBuffer, target: &GpuBuffer) {
        self.state().queue.copy(source, target);
    }

    /// Starts to read a buffer, after the launches so far.
    pub fn download(&self, source: &GpuBuffer) -> Download {
        self.state().queue.download(source)
    }

    /// The same for some runs of its words.
    pub fn download_runs(&self, source: &GpuBuffer, runs: Vec<Range<usize>>) -> Download {
        self.state().queue.download_runs(&source.buffer, runs)
    }

    /// The words of a download if they have arrived. It submits nothing.
    pub fn look(&self, download: &Download) -> Option<Result<Vec<u32>, Error>> {
        download.try_receive(&self.health, false)
    }

    /// The words of a download, or `None` if they have not arrived and `wait` is not set.
    pub fn receive(&self, download: &Download, wait: bool) -> Option<Result<Vec<u32>, Error>> {
        let mut state = self.state();
        if wait || !state.queue.is_shared() {
            state.queue.submit();
        }
        drop(state);
        download.try_receive(&self.health, wait)
    }

    /// Submits what is waiting.
    pub fn flush(&self) {
        self.state().queue.submit();
    }

    /// Submits what is waiting, and keeps `buffers` as that leaves them for as long as a frame needs it.
    pub fn show(&self, buffers: impl Iterator<Item = GpuBuffer>) -> Frame {
        self.state().queue.show(buffers)
    }

    /// Reports the faults of the submissions that have finished.
    pub fn collect(&self) {
        self.state().queue.collect(usize::MAX);
    }

    /// Submits what is waiting, waits for it all, and reports its faults.
    pub fn finish(&self) {
        let mut state = self.state();
        state.queue.submit();
        state.queue.collect(0);
        state.queue.spares.thin_out();
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let atomics = if self.options.float_atomics { "with" } else { "without" };
        write!(f, "{} on {}, {atomics} float atomics", self.info.name, self.info.backend)
    }
}

/// A number that is unique in the process.
fn new_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Relaxed)
}

fn buffer(device: &wgpu::Device, label: &str, words: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: 4 * words,
        usage,
        mapped_at_creation: false,
    })
}

/// Calls into the driver, and catches the errors of `work`. Bevy quits on one that reaches the device's own handler.
fn guarded<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, String> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let _inside = exit::enter();
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let result = work();
    let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    errors.first().map_or(Ok(result), |error| Err(error.to_string()))
}
