//! The GPU backend: compute passes on a wgpu device.
//!
//! A launch runs the program's host code at once, which adds a dispatch for each task to one ordered `Queue`. Uploads
//! and reads go into the same queue. It is submitted when the caller polls, when a renderer begins a frame, or when it
//! has grown long.

mod adapter;
mod bind_groups;
mod download;
mod faults;
mod health;
mod launch;
mod memory;
mod packing;
mod pipelines;
mod queue;
mod scopes;
mod shown;
mod stopwatch;
mod watchdog;
mod words;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

pub use adapter::{Candidate, SharedGpu, adapters, find_adapter};
use eddy_compiler::back::naga::Options;
pub use shown::FrameGuard;
use wgpu::BufferUsages;

use crate::OnceMap;
use crate::process::exit;
use crate::{
    Backend, Call, Compiled, Counts, Effort, Engine, Error, Fence, KernelTimes, Memory, Properties, Reports, Staged,
};
use bind_groups::BindGroups;
use health::Health;
use memory::{GpuBuffer, GpuMemory};
use pipelines::Pipelines;
use queue::Queue;

/// The most words of immediate data, also known as push constants. Direct3D has 64 words for those and the bindings
/// together.
const MOST_IMMEDIATES: usize = 32;

/// The engine of [`Backend::Gpu`].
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
    /// Whether each kernel's pipelines could be built. They are then in [`State::kernels`].
    prepared: OnceMap<u32, Result<(), Error>>,
    /// A launch holds this from its first task to its last, so that no other launch comes between.
    state: Mutex<State>,
    /// Set when the drop begins, so that an exit of the process waits for it. This must be the last member, so that it
    /// lasts until the driver has destroyed the others.
    dropping: Option<exit::Inside>,
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.dropping = Some(exit::enter());
    }
}

struct State {
    queue: Queue,
    /// The pipelines of each kernel, by its [`Compiled::number`].
    kernels: HashMap<u32, Pipelines>,
    groups: BindGroups,
    packs: packing::Scratch,
}

impl State {
    /// Notes that a buffer has been dropped. Its memory is freed once the commands so far have finished.
    fn retire(groups: &mut BindGroups, queue: &mut Queue, buffer: &GpuBuffer) {
        groups.release(buffer.id);
        queue.retire(buffer.bytes);
    }
}

impl Gpu {
    fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        info: wgpu::AdapterInfo,
        (is_shared, can_wait): (bool, bool),
        reports: Arc<Reports>,
    ) -> Result<Self, String> {
        let has = |feature| device.features().contains(feature);
        let options = Options {
            float_atomics: has(wgpu::Features::SHADER_FLOAT32_ATOMIC),
            int64: has(wgpu::Features::SHADER_INT64),
            float64: has(wgpu::Features::SHADER_F64),
            int64_atomics: has(wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS),
            subgroups: has(wgpu::Features::SUBGROUP),
            // OpenGL has no immediate data, and wgpu makes up for that with one call for each word.
            immediate_words: match has(wgpu::Features::IMMEDIATES) && info.backend != wgpu::Backend::Gl {
                true => (device.limits().max_immediate_size as usize / 4).min(MOST_IMMEDIATES),
                false => 0,
            },
            // Metal has one table for all of a shader's buffers, and wgpu gives its whole size as the limit. The launch's words,
            // the size of an indirect dispatch and the lengths of the buffers take three of its places.
            storage_bindings: (device.limits().max_storage_buffers_per_shader_stage as usize)
                .saturating_sub(if info.backend == wgpu::Backend::Metal { 3 } else { 0 }),
            // Mesa's software adapters end an invocation's loops after 65,535 iterations in all.
            is_llvmpipe: info.name.contains("llvmpipe"),
            loses_loop_values: info.name.contains("llvmpipe") || info.name.contains("SwiftShader"),
            checks_bounds: info.backend != wgpu::Backend::Gl,
        };
        let health = Health::new(device.clone(), reports, can_wait);
        let (words_layout, queue) = health.guarded(|| {
            let layout = pipelines::words_layout(&device);
            let mut queue = Queue::new(health.clone(), queue, layout.clone(), is_shared);
            queue.counter = (info.backend == wgpu::Backend::Metal).then(|| watchdog::PassCounter::new(&device));
            (layout, queue)
        })?;
        let (kernels, groups, packs) = Default::default();
        let state = Mutex::new(State { queue, kernels, groups, packs });
        Ok(Self {
            limits: device.limits(),
            device,
            info,
            options,
            words_layout,
            health,
            waits: AtomicU64::new(0),
            dispatches: AtomicU64::new(0),
            prepared: OnceMap::default(),
            state,
            dropping: None,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
    }

    /// The GPU behind an engine, if that is one. It is for code that shares the GPU with a renderer.
    pub fn of(engine: &dyn Engine) -> Option<&Self> {
        (engine as &dyn Any).downcast_ref()
    }

    /// Its wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Keeps all threads from submitting, for as long as the result lives.
    pub fn hold(&self) -> impl Sized {
        self.state()
    }

    /// Makes the device count as lost, because its renderer has stopped using it.
    pub fn abandon(&self) {
        self.health.lose();
    }

    /// Submits the queued work. A renderer then sees `buffers` as that work leaves them, for as long as the result
    /// lives.
    pub fn show<'a>(&self, buffers: impl Iterator<Item = &'a dyn Memory>) -> FrameGuard {
        self.state().queue.show(buffers.map(GpuBuffer::of).cloned())
    }
}

impl Engine for Gpu {
    fn properties(&self) -> Properties {
        // A shader computes a byte's offset in 32 bits.
        let bytes = self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(u32::MAX.into());
        let (backend, max_words, can_wait) = (Backend::Gpu, bytes / 4, self.health.can_wait);
        Properties { backend, is_asynchronous: true, can_wait, has_many_threads: true, max_words, ..Properties::HOST }
    }

    fn launch(&self, call: Call) -> Result<Vec<u32>, Error> {
        launch::queue(self, call)
    }

    fn prepare(&self, kernel: &'static Compiled) -> Result<(), Error> {
        self.prepared.get_or_make(kernel.number, || {
            let pipelines = exit::compiling(|| Pipelines::new(self, kernel))?;
            self.state().kernels.insert(kernel.number, pipelines);
            Ok(())
        })
    }

    fn allocate(self: Arc<Self>, words: usize) -> Result<Box<dyn Memory>, String> {
        self.make_room();
        let buffer = GpuBuffer::new(&self, words as u64).map_err(|error| format!("the GPU says: {error}"))?;
        Ok(Box::new(GpuMemory { buffer, gpu: self }))
    }

    fn stage(&self, words: Arc<Vec<u32>>) -> Result<Staged, Error> {
        let staged = self.state().queue.stage(&words).map_err(|reason| memory::no_memory(words.len(), &reason))?;
        Ok(staged.map(|buffer| Arc::new(buffer) as _))
    }

    fn poll(&self, effort: Effort) {
        let queue = &mut self.state().queue;
        match effort {
            Effort::Look => queue.collect(usize::MAX),
            Effort::Submit => queue.submit(),
            Effort::Wait => {
                queue.submit();
                queue.collect(0);
                queue.spares.thin_out();
            }
        }
    }

    fn fence(&self) -> Fence {
        self.state().queue.fence()
    }

    fn make_room(&self) {
        self.state().queue.make_room();
    }

    fn is_lost(&self) -> bool {
        self.health.is_lost()
    }

    fn counts(&self) -> Counts {
        Counts { dispatches: self.dispatches.load(Relaxed), waits: self.waits.load(Relaxed), ..Counts::default() }
    }

    fn time_kernels(&self) {
        self.state().queue.time_kernels();
    }

    fn take_kernel_times(&self) -> KernelTimes {
        self.state().queue.take_kernel_times()
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let atomics = if self.options.float_atomics { "with" } else { "without" };
        // A browser keeps the adapter's name to itself.
        let name = if self.info.name.is_empty() { "a GPU" } else { &self.info.name };
        write!(f, "{name} on {}, {atomics} float atomics", self.info.backend)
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
