//! Turns a launch into dispatches.

use eddy_compiler::Grid;
use eddy_compiler::back::naga::launch;
use eddy_compiler::interpret::{self, Executor};

use super::pipelines::{Pipeline, Pipelines, refused};
use super::queue::Groups;
use super::{Gpu, GpuBuffer, Queue, State};
use crate::Error;
use crate::kernel::Compiled;
use crate::launch::Call;
use crate::threads::on_large_stack;
use std::sync::atomic::Ordering::Relaxed;

impl Gpu {
    /// Builds a kernel's pipelines, once. Launches of other kernels go on meanwhile.
    pub fn prepare(&self, kernel: &'static Compiled) {
        let once = crate::lock(&self.prepared).entry(kernel.number).or_default().clone();
        once.get_or_init(|| {
            log::debug!("the GPU compiles kernel `{}`", kernel.name);
            let pipelines = on_large_stack(kernel.name, || Pipelines::new(self, kernel));
            let mut state = self.state();
            state.queue.introduce(kernel);
            state.kernels.insert(kernel.number, pipelines);
        });
    }

    /// Queues a kernel, and gives the words of its result. It waits only where host code needs a
    /// value from the device.
    pub fn launch(&self, Call { kernel, words, storages, order }: Call) -> Result<Vec<u32>, Error> {
        let mut state = self.state();
        if !state.kernels.contains_key(&kernel.number) {
            drop(state);
            self.prepare(kernel);
            state = self.state();
        }
        let State { queue, kernels, launches } = &mut *state;
        let pipelines = kernels.get_mut(&kernel.number).expect("it is prepared");
        let Pipelines { tasks, frame } = pipelines.as_mut().map_err(|error| error.clone())?;
        let buffers = storages.iter().map(|storage| storage.gpu_buffer()).chain([&*frame]).collect();
        *launches = launches.wrapping_add(1);
        let mut launch =
            Launch { gpu: self, queue, kernel, serial: *launches, tasks, buffers, order, peeks: 0, frame: None };
        interpret::run(&kernel.program, words, &mut launch)
    }
}

struct Launch<'a> {
    gpu: &'a Gpu,
    queue: &'a mut Queue,
    kernel: &'a Compiled,
    serial: u32,
    tasks: &'a mut [Pipeline],
    buffers: Vec<&'a GpuBuffer>,
    order: &'a mut [usize],
    peeks: u32,
    /// The frame's words, if no task has been queued since they were read.
    frame: Option<Vec<u32>>,
}

/// A counted loop that the device has left goes on queueing empty dispatches. After this many
/// rounds the host looks, so that a huge count costs no more than this.
const ROUNDS_BETWEEN_LOOKS: u32 = 4096;

impl Launch<'_> {
    fn dispatch(&mut self, task: usize, iterations: u32, values: &[u32], groups: Groups) -> Result<(), Error> {
        let mut words = vec![0; launch::VALUES];
        (words[launch::KERNEL], words[launch::SERIAL], words[launch::ITERATIONS]) =
            (self.kernel.number, self.serial, iterations);
        words.extend(values);
        let task = &mut self.tasks[task];
        let fields = task.bind(&self.gpu.device, &self.buffers).map_err(|error| refused(self.kernel.name, error))?;
        self.queue.dispatch(task.pipeline.clone(), fields, &words, groups);
        self.frame = None;
        Ok(())
    }

    fn frame_buffer(&self) -> wgpu::Buffer {
        self.buffers[self.kernel.program.frame().index()].buffer.clone()
    }
}

impl Executor for Launch<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Error> {
        let iterations = extents.iter().product();
        self.dispatch(task, iterations, values, Groups::Known(Grid::workgroups(iterations)))
    }

    fn launch_indirect(&mut self, task: usize, grid: Grid, rank: usize, values: &mut [u32]) -> Result<(), Error> {
        self.dispatch(task, 0, values, Groups::InFrame { frame: self.frame_buffer(), grid, rank })
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.buffers.swap(a, b);
        self.order.swap(a, b);
    }

    fn peek(&mut self, word: u32) -> Result<u32, Error> {
        self.peeks = self.peeks.wrapping_add(1);
        if self.peeks.is_multiple_of(ROUNDS_BETWEEN_LOOKS) { self.fetch(word) } else { Ok(1) }
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        if self.frame.is_none() {
            let download = self.queue.download(&self.frame_buffer());
            self.gpu.waits.fetch_add(1, Relaxed);
            self.queue.submit();
            self.frame = download.receive(&self.gpu.device, true, &self.gpu.errors);
            self.queue.collect(0);
            // After a fault the frame is unspecified, and a loop on it might never end.
            self.queue.outcome(self.kernel, self.serial)?;
        }
        Ok(self.frame.as_ref().and_then(|frame| frame.get(word as usize)).copied().unwrap_or(0))
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Error {
        self.kernel.fault(site, values)
    }
}
