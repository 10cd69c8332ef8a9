//! Turns a launch into dispatches.

use eddy_compiler::back::naga::{self, launch};
use eddy_compiler::interpret::{self, Executor};

use super::pipelines::{Pipeline, Pipelines, refused};
use super::{Gpu, GpuBuffer, Queue, State};
use crate::Error;
use crate::arguments::Arguments;
use crate::kernel::{Compiled, on_large_stack};

impl Gpu {
    /// Queues a kernel, and gives the words of its result. It waits only where host code needs a
    /// value from the device.
    pub fn launch(&self, kernel: &'static Compiled, args: &Arguments) -> Result<Vec<u32>, Error> {
        let State { queue, kernels, launches } = &mut *self.state();
        let pipelines = kernels.entry(kernel.number).or_insert_with(|| {
            queue.introduce(kernel);
            on_large_stack(kernel.name, || Pipelines::new(self, kernel))
        });
        let Pipelines { tasks, frame } = pipelines.as_mut().map_err(|error| error.clone())?;
        let buffers = args.buffers.iter().map(|(storage, _)| storage.gpu_buffer()).chain([&*frame]).collect();
        *launches = launches.wrapping_add(1);
        let mut launch = Launch { gpu: self, queue, kernel, serial: *launches, tasks, buffers, frame: None };
        interpret::run(&kernel.program, &args.words, &mut launch)
    }
}

struct Launch<'a> {
    gpu: &'a Gpu,
    queue: &'a mut Queue,
    kernel: &'a Compiled,
    serial: u32,
    tasks: &'a mut [Pipeline],
    buffers: Vec<&'a GpuBuffer>,
    /// The frame's words, if no task has been queued since they were read.
    frame: Option<Vec<u32>>,
}

impl Executor for Launch<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Error> {
        let (name, task) = (self.kernel.name, &mut self.tasks[task]);
        let iterations = extents.iter().try_fold(1_u32, |product, &extent| product.checked_mul(extent));
        let iterations = iterations.filter(|&iterations| iterations <= naga::MAX_ITERATIONS).ok_or_else(|| {
            let most = naga::MAX_ITERATIONS;
            Error::Limit(format!(
                "kernel `{name}` has a `par` loop over {extents:?}, but a GPU runs at most {most} iterations"
            ))
        })?;
        let mut words = vec![0; launch::VALUES];
        (words[launch::KERNEL], words[launch::SERIAL], words[launch::ITERATIONS]) =
            (self.kernel.number, self.serial, iterations);
        words.extend(values);
        let fields = task.bind(&self.gpu.device, &self.buffers).map_err(|error| refused(name, error))?;
        self.queue.dispatch(task.pipeline.clone(), fields, &words, naga::workgroups(iterations));
        self.frame = None;
        Ok(())
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        if self.frame.is_none() {
            let download = self.queue.download(&self.buffers[self.kernel.program.frame().index()].buffer);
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
