//! Turns a launch into dispatches.

use std::sync::atomic::Ordering::Relaxed;

use eddy_compiler::Grid;
use eddy_compiler::interpret::{self, Executor};

use super::bind_groups::BindGroups;
use super::pipelines::{Pipeline, Pipelines, refused};
use super::{Gpu, GpuBuffer, Queue, State};
use crate::kernel::Compiled;
use crate::launch::Call;
use crate::storage::Storage;
use crate::threads::on_large_stack;
use crate::{Error, exit};

impl Gpu {
    /// Builds a kernel's pipelines, once. Launches of other kernels go on meanwhile.
    pub fn prepare(&self, kernel: &'static Compiled) -> Result<(), Error> {
        let once = crate::lock(&self.prepared).entry(kernel.number).or_default().clone();
        once.get_or_init(|| {
            let pipelines = exit::compiling(|| {
                log::debug!("the GPU compiles kernel `{}`", kernel.name);
                on_large_stack(kernel.name, || Pipelines::new(self, kernel))
            });
            self.state().kernels.insert(kernel.number, pipelines);
        });
        self.state().kernels[&kernel.number].as_ref().map(drop).map_err(Error::clone)
    }

    /// Queues a kernel, and gives the words of its result. It waits only where host code needs a
    /// value from the device.
    pub fn launch(&self, Call { kernel, words, storages, order }: Call) -> Result<Vec<u32>, Error> {
        if self.health.is_known_lost() {
            return Err(Error::Lost);
        }
        let mut state = self.state();
        if !state.kernels.contains_key(&kernel.number) {
            drop(state);
            self.prepare(kernel)?;
            state = self.state();
        }
        let State { queue, kernels, groups } = &mut *state;
        let pipelines = kernels.get_mut(&kernel.number).expect("it is prepared");
        let Pipelines { tasks, frame } = pipelines.as_mut().map_err(|error| error.clone())?;
        queue.begin_launch();
        let (peeks, fetched, is_unchecked) = Default::default();
        let mut launch =
            Launch { gpu: self, queue, groups, kernel, tasks, storages, order, frame, peeks, fetched, is_unchecked };
        match interpret::run(&kernel.program, words, &mut launch) {
            // Host code has faulted, but one of the tasks before it may have done so first.
            Err(fault @ Error::Fault(_)) if launch.is_unchecked => {
                queue.faults.end_with(kernel, fault);
                Ok(Vec::new())
            }
            outcome => outcome,
        }
    }
}

struct Launch<'a> {
    gpu: &'a Gpu,
    queue: &'a mut Queue,
    groups: &'a mut BindGroups,
    kernel: &'static Compiled,
    tasks: &'a mut [Pipeline],
    storages: &'a [&'a Storage],
    order: &'a mut [usize],
    frame: &'a GpuBuffer,
    peeks: u32,
    /// The frame's words, if no task has been queued since they were read.
    fetched: Option<Vec<u32>>,
    /// Whether it has queued tasks whose faults are not known yet.
    is_unchecked: bool,
}

/// A counted loop that the device has left goes on queueing empty dispatches. After this many
/// rounds the host looks, so that a huge count costs no more than this.
const ROUNDS_BETWEEN_LOOKS: u32 = 4096;

impl Launch<'_> {
    fn dispatch(&mut self, task: usize, shape: u32, values: &[u32], groups: Option<[u32; 3]>) -> Result<(), Error> {
        let buffer = |index: usize| self.order.get(index).map_or(self.frame, |&from| self.storages[from].gpu_buffer());
        let task = &mut self.tasks[task];
        let buffers = task.bind(&self.gpu.device, self.queue, self.groups, buffer);
        let buffers = buffers.map_err(|error| refused(self.kernel.name, error))?;
        self.queue.dispatch(self.kernel, (task, buffers), (shape, values), groups);
        self.gpu.dispatches.fetch_add(1, Relaxed);
        (self.fetched, self.is_unchecked) = (None, true);
        Ok(())
    }
}

impl Executor for Launch<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Error> {
        let (shape, groups) = self.tasks[task].spread.of(extents);
        self.dispatch(task, shape, values, Some(groups))
    }

    fn launch_indirect(&mut self, task: usize, _: Grid, _: usize, values: &mut [u32]) -> Result<(), Error> {
        self.dispatch(task, 0, values, None)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.order.swap(a, b);
    }

    fn peek(&mut self, word: u32) -> Result<u32, Error> {
        self.peeks = self.peeks.wrapping_add(1);
        if self.peeks.is_multiple_of(ROUNDS_BETWEEN_LOOKS) { self.fetch(word) } else { Ok(1) }
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        if self.fetched.is_none() {
            self.gpu.waits.fetch_add(1, Relaxed);
            let cause = || format!("kernel `{}`, whose result or `while` needs a value on the host,", self.kernel.name);
            self.storages.first().inspect(|storage| storage.device.meter().stall(cause));
            (self.fetched, self.is_unchecked) = (Some(self.queue.read(self.frame)), false);
            // After a fault the frame is unspecified, and a loop on it might never end.
            self.queue.outcome()?;
        }
        Ok(self.fetched.as_ref().and_then(|frame| frame.get(word as usize)).copied().unwrap_or(0))
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Error {
        self.kernel.fault(site, values)
    }
}
