//! Runs a launch on the GPU: interprets the program's host code, and queues a dispatch for each task that it reaches.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use eddy_compiler::Grid;
use eddy_compiler::interpret::{self, Executor};
use eddy_compiler::ir::BufferId;

use super::bind_groups::BindGroups;
use super::packing::{Scratch, places};
use super::pipelines::{Pipelines, Task, refused};
use super::{Gpu, GpuBuffer, Queue, State};
use crate::{Call, Compiled, Engine, Error, Memory};

/// Queues a kernel, and gives the words of its result. It waits only for that, and where host code needs a value from the device.
pub(super) fn queue(gpu: &Gpu, Call { kernel, words, buffers, order, .. }: Call) -> Result<Vec<u32>, Error> {
    if gpu.health.is_known_lost() {
        return Err(Error::Lost);
    }
    let mut state = gpu.state();
    if !state.kernels.contains_key(&kernel.number) {
        // The lock is released, so that other kernels can be launched while this one compiles.
        drop(state);
        gpu.prepare(kernel)?;
        state = gpu.state();
    }
    let State { queue, kernels, groups, packs } = &mut *state;
    let Pipelines { tasks, frame, can_fault } = kernels.get_mut(&kernel.number).expect("it is prepared");
    queue.begin_launch();
    let (peeks, fetched, is_unchecked) = Default::default();
    let mut dispatcher =
        Dispatcher { gpu, queue, groups, packs, kernel, tasks, buffers, order, frame, peeks, fetched, is_unchecked };
    match interpret::run(&kernel.program, words, &mut dispatcher) {
        // Host code has faulted, but a queued task may have faulted before it. The report waits until that is known.
        Err(fault @ Error::Fault(_)) if dispatcher.is_unchecked => {
            queue.faults.end_with(kernel, fault);
            Ok(Vec::new())
        }
        // A fault makes the result zero, even one that host code has computed by itself.
        Ok(result) if dispatcher.is_unchecked && gpu.health.can_wait && result.iter().any(|&word| word != 0) => {
            can_fault.then(|| dispatcher.fetch(0)).transpose().map(|_| result)
        }
        outcome => outcome,
    }
}

struct Dispatcher<'a> {
    gpu: &'a Gpu,
    queue: &'a mut Queue,
    groups: &'a mut BindGroups,
    packs: &'a mut Scratch,
    kernel: &'static Compiled,
    tasks: &'a mut [Task],
    buffers: &'a [&'a dyn Memory],
    order: &'a mut [usize],
    frame: &'a GpuBuffer,
    peeks: u32,
    /// The words of the kernel's frame buffer, if no task has been queued since they were read.
    fetched: Option<Vec<u32>>,
    /// Whether tasks have been queued whose faults are not known yet.
    is_unchecked: bool,
}

/// When device code breaks out of a counted loop, the host does not know, and goes on queueing empty dispatches. After
/// each this many rounds it waits to find out, so that a loop with a huge count wastes no more rounds than that.
const ROUNDS_BETWEEN_LOOKS: u32 = 4096;

impl Dispatcher<'_> {
    /// Queues one task. With no `extents` it is an indirect dispatch.
    fn dispatch(&mut self, task: usize, extents: Option<&[u32]>, values: &[u32]) -> Result<(), Error> {
        let buffer = |index: usize| self.order.get(index).map_or(self.frame, |&from| GpuBuffer::of(self.buffers[from]));
        let (bytes, refused) = (|id: BufferId| buffer(id.index()).bytes, |error| refused(self.kernel.name, error));
        let (pipeline, uses) = self.tasks[task].pipeline((self.gpu, self.kernel, task), bytes)?;
        let (mut values, mut packed) = (Cow::from(values), Vec::new());
        for (index, pack) in pipeline.packs.iter().enumerate() {
            let replaced = self.packs.reserve(self.gpu, index, pack.iter().copied().map(bytes).sum());
            replaced.map_err(refused)?.inspect(|old| State::retire(self.groups, self.queue, old));
            for (id, start) in places(pack, bytes) {
                self.queue.copy((buffer(id.index()), 0), (&self.packs.0[index], start), bytes(id));
                values.to_mut().push((start / 4) as u32);
                packed.push((id, index, start));
            }
        }
        let group = pipeline.bind(&self.gpu.health, self.queue, self.groups, &self.packs.0, buffer).map_err(refused)?;
        let (shape, groups) = extents.map(|extents| pipeline.spread.of(extents)).unzip();
        self.queue.dispatch(self.kernel, (pipeline, group), (shape.unwrap_or(0), &values), groups);
        for (id, index, start) in packed {
            if uses.iter().any(|it| it.buffer == id && it.is_written) {
                self.queue.copy((&self.packs.0[index], start), (buffer(id.index()), 0), bytes(id));
            }
        }
        self.gpu.dispatches.fetch_add(1, Relaxed);
        (self.fetched, self.is_unchecked) = (None, true);
        Ok(())
    }
}

impl Executor for Dispatcher<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Error> {
        self.dispatch(task, Some(extents), values)
    }

    fn launch_indirect(&mut self, task: usize, _: Grid, _: usize, values: &mut [u32]) -> Result<(), Error> {
        self.dispatch(task, None, values)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.order.swap(a, b);
    }

    fn peek(&mut self, word: u32) -> Result<u32, Error> {
        self.peeks = self.peeks.wrapping_add(1);
        if self.peeks.is_multiple_of(ROUNDS_BETWEEN_LOOKS) && self.gpu.health.can_wait {
            self.fetch(word)
        } else {
            Ok(1)
        }
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        if !self.gpu.health.can_wait {
            return Err(Error::CannotWait(format!(
                "kernel `{}` needs a value from it for its result or for a `while`, so store the result in a `Global` and \
                 call `read_async`, or give the loop a fixed number of rounds and a `break`",
                self.kernel.name
            )));
        }
        if self.fetched.is_none() {
            self.gpu.waits.fetch_add(1, Relaxed);
            let cause = || format!("kernel `{}`, whose result or `while` needs a value on the host,", self.kernel.name);
            self.gpu.health.reports.stall(cause);
            (self.fetched, self.is_unchecked) = (Some(self.queue.read(self.frame)), false);
            // After a fault the frame's words are unspecified, and a loop that tests them might never end.
            self.queue.outcome()?;
        }
        Ok(self.fetched.as_ref().and_then(|frame| frame.get(word as usize)).copied().unwrap_or(0))
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Error {
        self.kernel.fault(site, values)
    }
}
