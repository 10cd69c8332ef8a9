//! The GPU backend: compute passes on a wgpu device.

mod adapter;
mod download;
mod health;
mod launch;
mod pipelines;
mod queue;
mod shown;
mod stopwatch;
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

use crate::Error;
use crate::error::Errors;
use crate::meter::Times;
use crate::placement::Placement;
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
    /// By the kernel's number: whether it is in [`State::kernels`], or on its way there.
    prepared: Mutex<HashMap<u32, Arc<OnceLock<()>>>>,
    /// A launch holds this from its first task to its last, so that no other comes between.
    state: Mutex<State>,
}

struct State {
    queue: Queue,
    /// By the kernel's number.
    kernels: HashMap<u32, Result<Pipelines, Error>>,
    launches: u32,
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
        };
        let health = Arc::new(Health::new(device.clone(), errors));
        let (words_layout, queue) = guarded(&device, || {
            let layout = pipelines::words_layout(&device);
            (layout.clone(), Queue::new(health.clone(), queue, layout, is_shared))
        })?;
        let state = Mutex::new(State { queue, kernels: HashMap::new(), launches: 0 });
        Ok(Self {
            limits: device.limits(),
            device,
            info,
            options,
            words_layout,
            health,
            waits: AtomicU64::new(0),
            prepared: Mutex::default(),
            state,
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

    /// A zeroed buffer.
    pub fn allocate(&self, words: u64) -> Result<GpuBuffer, String> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        // A binding needs one item, which can be a vector.
        let words = if words == 0 { 4 } else { words };
        // One that has no room for the trailer is too large to be drawn.
        let size = Some(words + Placement::TRAILER_WORDS as u64).filter(|size| 4 * size <= self.limits.max_buffer_size);
        let buffer = guarded(&self.device, || buffer(&self.device, "eddy field", size.unwrap_or(words), usage))?;
        Ok(GpuBuffer { buffer, bytes: 4 * words, id: COUNT.fetch_add(1, Relaxed), writes: Arc::default() })
    }

    /// Drops the bind groups that would keep a buffer alive.
    pub fn release(&self, buffer: &GpuBuffer) {
        self.state().kernels.values_mut().flatten().for_each(|pipelines| pipelines.release(buffer));
    }

    /// Replaces a buffer's words, or zeroes them, after the launches so far.
    pub fn upload(&self, target: &GpuBuffer, words: Option<&[u32]>) {
        self.state().queue.upload(target, words);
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
    pub fn look(&self, download: &Download) -> Option<Vec<u32>> {
        download.receive(&self.health, false)
    }

    /// The words of a download, or `None` if they have not arrived and `wait` is not set.
    pub fn receive(&self, download: &Download, wait: bool) -> Option<Vec<u32>> {
        let mut state = self.state();
        if wait || !state.queue.is_shared() {
            state.queue.submit();
        }
        drop(state);
        download.receive(&self.health, wait)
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
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let atomics = if self.options.float_atomics { "with" } else { "without" };
        write!(f, "{} on {}, {atomics} float atomics", self.info.name, self.info.backend)
    }
}

fn buffer(device: &wgpu::Device, label: &str, words: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: 4 * words,
        usage,
        mapped_at_creation: false,
    })
}

/// Catches the errors of `work`. Bevy quits on one that reaches the device's own handler.
fn guarded<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, String> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let result = work();
    let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    errors.first().map_or(Ok(result), |error| Err(error.to_string()))
}
