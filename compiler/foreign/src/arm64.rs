//! Runs LLVM's objects for arm64 under qemu, one task at a time.

use std::fmt;

use crate::job::{Failure, Job, Runner};
use eddy_compiler::back::abi::{self, Function, fault_values};
use eddy_compiler::back::llvm::{self, Target};
use eddy_compiler::interpret::{self, Executor};
use eddy_runtime::{Backend, Device, Error};

use crate::Toolchain;
use crate::process::{Process, Recent};

/// A device whose kernels are the CPU backend's code for arm64.
pub fn arm64() -> Result<Device, Error> {
    arm64_with(|_| {})
}

/// The same, with the target changed. Deterministic mode then works only for kernels that have no sums of floats.
pub fn arm64_with(change: impl FnOnce(&mut Target)) -> Result<Device, Error> {
    // That loads LLVM.
    Device::new(Backend::Cpu)?;
    let mut target = Target::named("aarch64-unknown-linux-gnu", "generic", 4, true);
    change(&mut target);
    Ok(crate::job::device_of(Emulated { target, running: Recent::new() }))
}

struct Emulated {
    target: Target,
    running: Recent<(Process, Vec<Function>)>,
}

impl fmt::Display for Emulated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("LLVM's code for arm64, under qemu")
    }
}

/// The functions of an object, in the order of the driver's table.
fn entries(tasks: &[Function]) -> impl Iterator<Item = &Function> {
    tasks.iter().flat_map(Function::family)
}

impl Runner for Emulated {
    fn run(&self, job: &mut Job) -> Result<Vec<u32>, Failure> {
        let start = |job: &Job| {
            let object = llvm::object(job.program, "task", &self.target, job.options, None)?;
            let names = Vec::from_iter(entries(&object.tasks).map(|entry| &*entry.name).chain(["no_task"])).join(", ");
            let main =
                include_str!("arm64.c.in").replace("$ENTRIES", &names).replace("$PADDING", &abi::PADDING.to_string());
            let files = [("main.c", main.as_bytes()), ("tasks.o", &*object.bytes)];
            Ok((Process::start(Toolchain::ARM64, &files, job.is_cached)?, object.tasks))
        };
        self.running.with(job, start, |job, (process, tasks)| {
            let (program, words) = (job.program, job.words);
            job.buffers.push(vec![0; program.frame_words() as usize]);
            let outcome = interpret::run(program, words, &mut Launch { job, process, tasks });
            job.buffers.pop();
            outcome
        })
    }
}

struct Launch<'a, 'b> {
    job: &'a mut Job<'b>,
    process: &'a mut Process,
    tasks: &'a [Function],
}

fn call(
    (process, tasks): (&mut Process, &[Function]),
    function: &Function,
    (buffers, places): (&mut [Vec<u32>], Vec<u32>),
    values: &[u32],
    vectors: [u64; 2],
) -> Result<(), Failure> {
    let entry = entries(tasks).position(|entry| entry.name == function.name).expect("it is in the object") as u32;
    let chunks =
        [vec![entry, function.scratch_words as u32], bytemuck::cast_slice(&vectors).into(), places, values.into()];
    let answer = process.ask(buffers, &chunks)?;
    answer[0][0].checked_sub(1).map_or(Ok(()), |site| Err(Failure::Fault(site, fault_values(&answer[1]))))
}

impl Executor for Launch<'_, '_> {
    type Error = Failure;

    /// As two threads would: the second half adds into private copies, which are then merged.
    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Failure> {
        let (task, buffers) = (&self.tasks[task], &mut self.job.buffers);
        let vectors = extents.split_last().map_or(1, |(length, outer)| {
            outer.iter().chain([&length.div_ceil(task.lanes)]).map(|&extent| u64::from(extent)).product()
        });
        let (originals, half) = (buffers.len(), if task.private.is_empty() { vectors } else { vectors.div_ceil(2) });
        let shared = Vec::from_iter(self.job.order.iter().chain([&(originals - 1)]).map(|&place| place as u32));
        call((self.process, self.tasks), task, (buffers, shared.clone()), values, [0, half])?;
        if half == vectors {
            return Ok(());
        }
        let mut own = shared.clone();
        for (buffer, _) in &task.private {
            own[buffer.index()] = buffers.len() as u32;
            buffers.push(vec![0; buffers[shared[buffer.index()] as usize].len()]);
        }
        let mut outcome = call((self.process, self.tasks), task, (buffers, own.clone()), values, [half, vectors]);
        for (buffer, merge) in &task.private {
            let pair = vec![shared[buffer.index()], own[buffer.index()]];
            let len = buffers[pair[0] as usize].len() as u32;
            let all = [0, len.div_ceil(merge.lanes).into()];
            if len > 0 {
                outcome = outcome.and(call((self.process, self.tasks), merge, (buffers, pair), &[len], all));
            }
        }
        buffers.truncate(originals);
        outcome
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.job.order.swap(a, b);
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Failure> {
        Ok(self.job.buffers[self.job.program.frame().index()][word as usize])
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Failure {
        Failure::Fault(site, values.into())
    }
}
