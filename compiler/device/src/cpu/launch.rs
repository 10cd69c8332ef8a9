//! Runs a launch on the CPU: interprets the program's host code, and runs each of its tasks on the thread pool.
//!
//! A task's iterations are counted in *vectors*. A vector is the iterations along the last axis that the task's body
//! runs at once, one in each lane. A task's *work* is an estimate of its instructions, and decides how many threads it
//! gets.
#![allow(unsafe_code, reason = "it calls generated code")]

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use eddy_compiler::back::abi::{Binding, HELPERS, PORTABLE_HELPERS, Schedule, Sorted, fault_values};
use eddy_compiler::float_mode;
use eddy_compiler::interpret::{self, Executor};
use eddy_compiler::ir::BufferId;
use smallvec::{SmallVec, smallvec};

use super::copies::Copies;
use super::shares::Shares;
use super::{Contest, Cpu, Task, order};
use crate::allocation::{collect, copied};
use crate::engine::Locked;
use crate::{Call, Compiled, Error, HostMemory, PerBuffer};

/// The work that makes one more thread worth waking.
const WORK_FOR_A_THREAD: u64 = 50_000;
/// The work that makes the overhead of a call into generated code negligible.
const WORK_FOR_A_CALL: u64 = 4_000;
/// The fewest iterations that are tried in a sorted order.
const WORTH_SORTING: u32 = 1024;

pub(super) fn run(
    cpu: &Cpu,
    tasks: &[Task],
    Call { kernel, words, buffers, order, .. }: Call,
) -> Result<Vec<u32>, Error> {
    let program = &kernel.program;
    let frame = (program.frame_words() > 0)
        .then(|| HostMemory::zeroed(program.frame_words() as usize).ok_or_else(|| kernel.out_of_memory()));
    let mut frame = frame.transpose()?;
    let buffers = Locked::all(program, buffers).chain(frame.as_mut().map(Locked::Frame)).collect();
    // Host code computes with floats too, and a library may have left the caller in another mode.
    float_mode::standard(words, |words| {
        interpret::run(program, words, &mut Runner { cpu, kernel, tasks, buffers, order })
    })
}

/// The `buffers` argument of a generated function.
#[derive(Clone)]
struct Bindings(PerBuffer<Binding>);

// SAFETY: only generated code follows the pointers, and it is made to share them between threads.
unsafe impl Sync for Bindings {}

struct Runner<'a> {
    cpu: &'a Cpu,
    kernel: &'a Compiled,
    tasks: &'a [Task],
    buffers: PerBuffer<Locked<'a>>,
    order: &'a mut [usize],
}

/// The site and the values of a fault.
type Failure = (u32, Vec<u32>);

/// One set of bindings for the original buffers, and one for each set of private copies. Each has a flag that says
/// whether it was used. The first is stored inline, so a task on one thread allocates nothing.
type Views = SmallVec<[(Bindings, AtomicBool); 1]>;

impl Task {
    /// The vectors and the work of a launch.
    fn size(&self, extents: &[u32]) -> (u64, u64) {
        let (&length, outer) = extents.split_last().unwrap_or((&1, &[]));
        let in_row = u64::from(length.div_ceil(self.function.lanes));
        let vectors = outer.iter().fold(in_row, |vectors, &extent| vectors * u64::from(extent));
        (vectors, vectors.saturating_mul(self.function.cost))
    }

    /// The fewest vectors that are worth a call.
    fn grain(&self) -> u64 {
        (WORK_FOR_A_CALL / self.function.cost).next_power_of_two().max(self.function.together.into())
    }

    /// Runs some vectors, and gives what `read` then finds in the task's scratch memory.
    ///
    /// # Safety
    /// `buffers` and `values` must be what the task was compiled for, and each buffer that it adds
    /// to privately must belong to this thread.
    unsafe fn call<R>(
        &self,
        buffers: &Bindings,
        values: &[u32],
        vectors: Range<u64>,
        read: impl FnOnce(&[u32]) -> R,
    ) -> Result<R, Failure> {
        thread_local!(static SCRATCH: Cell<Vec<u32>> = const { Cell::new(Vec::new()) });
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        // `resize` would go word by word in a debug build, which can take longer than the call.
        match scratch.get_mut(..self.function.scratch_words) {
            Some(words) => bytemuck::fill_zeroes(words),
            None => scratch = vec![0; self.function.scratch_words],
        }
        let (buffers, values) = (buffers.0.as_ptr(), values.as_ptr());
        let helpers = if self.function.schedule.is_some() { &PORTABLE_HELPERS } else { &HELPERS };
        // SAFETY: the caller vouches for the buffers and the values. The rest is as `Entry` asks. The only Rust that
        // computes with floats meanwhile is in the helpers, which go back to the standard mode.
        let site = unsafe {
            float_mode::flushing(|| {
                (self.entry)(buffers, values, vectors.start, vectors.end, scratch.as_mut_ptr(), helpers)
            })
        };
        let outcome =
            site.checked_sub(1).map_or_else(|| Ok(read(&scratch)), |site| Err((site, fault_values(&scratch))));
        _ = SCRATCH.try_with(|kept| kept.set(scratch));
        outcome
    }
}

impl Runner<'_> {
    /// Gives the number of threads that `work` is worth, and makes the private copies that they need.
    fn recruit(&mut self, task: &Task, work: u64) -> usize {
        let wanted = (1 + work / WORK_FOR_A_THREAD).min(self.cpu.pool.threads() as u64) as usize;
        task.merges.iter().fold(wanted, |threads, (buffer, _)| {
            let memory = self.buffers[buffer.index()].written();
            let len = memory.words().len();
            Copies::of(memory).prepare(len, work, threads)
        })
    }

    fn views(&mut self, task: &Task, count: usize, order: Option<&mut HostMemory>) -> Views {
        let mut shared = Bindings(self.buffers.iter_mut().map(Locked::pointer).map(unmarked).collect());
        if let Some(order) = order {
            // An empty frame has no binding.
            shared.0.resize(self.kernel.program.buffers.len(), unmarked(std::ptr::null_mut()));
            shared.0.push(unmarked(order.as_mut_ptr()));
        }
        let mut views: Views = std::iter::repeat_n(shared, count).map(|own| (own, AtomicBool::new(false))).collect();
        for (buffer, _) in &task.merges {
            for (copy, (own, _)) in views[1..].iter_mut().enumerate() {
                own.0[buffer.index()] = Copies::of(self.buffers[buffer.index()].written()).binding(copy);
            }
        }
        views
    }

    /// Runs a task in the usual mode, where any thread takes any vectors and a fault stops them all.
    fn run_freely(
        &mut self,
        task: &Task,
        extents: &[u32],
        values: &[u32],
        order: Option<&mut HostMemory>,
    ) -> Option<Failure> {
        let (vectors, work) = task.size(extents);
        let threads = self.recruit(task, work);
        let (views, fault) = (self.views(task, threads, order), OnceLock::new());
        self.cpu.pool.run(threads, vectors, task.grain(), &task.finishes, &|thread, vectors| {
            views[thread].1.store(true, Relaxed);
            // SAFETY: the arguments were checked against the program, whose own checks keep each access inside the
            // shapes among `values`. The buffers are padded, and locked for writing if it writes them. Each thread has
            // its own number, and so its own private copies. An order has a word for each iteration, and is a permutation
            // of them if it is read.
            let outcome = unsafe { task.call(&views[thread].0, values, vectors, |_| ()) };
            outcome.map_err(|found| fault.set(found)).is_ok()
        });
        self.merge(task, &views);
        fault.into_inner()
    }

    /// Runs a task in whichever order has been faster.
    fn run_contested(
        &mut self,
        task: &Task,
        (sorted, contest): &(Sorted<Task>, Mutex<Contest>),
        len: u32,
        values: &[u32],
    ) -> Option<Failure> {
        let (start, sorts) = (Instant::now(), crate::lock(contest).is_rivals_turn());
        // Without memory for the order, the task runs as it is.
        let fault = match sorts.then(|| self.sort(sorted, len, values)).flatten() {
            Some(mut order) => self.run_freely(&sorted.body, &[len], values, Some(&mut order)),
            None => self.run_freely(task, &[len], values, None),
        };
        crate::lock(contest).record(sorts, start.elapsed().as_secs_f32() / len as f32);
        fault
    }

    fn sort(&mut self, sorted: &Sorted<Task>, len: u32, values: &[u32]) -> Option<HostMemory> {
        let length = |buffer: &BufferId| {
            let word_bytes = self.kernel.program.buffers[buffer.index()].word_bytes;
            (self.buffers[buffer.index()].len() as u32).saturating_mul(4 / word_bytes)
        };
        let values = Vec::from_iter(values.iter().copied().chain(sorted.lengths.iter().map(length)));
        let (table, mut keys) = (length(&sorted.table), HostMemory::zeroed(len as usize)?);
        self.run_freely(&sorted.keys, &[len], &values, Some(&mut keys));
        order::by_address(keys.words(), table)
    }

    /// Runs a task in deterministic mode. A fault stops only its own share, and the fault of the earliest share is
    /// reported.
    fn run_in_shares(
        &mut self,
        task: &Task,
        schedule: &Schedule,
        extents: &[u32],
        values: &[u32],
    ) -> Result<Option<Failure>, Error> {
        let (vectors, work) = task.size(extents);
        let may_race = extents.iter().any(|&extent| extent > schedule.longest);
        self.cpu.ordered_loops.fetch_add(may_race.into(), Relaxed);
        let worth = if may_race { 1 } else { 1 + work / WORK_FOR_A_THREAD };
        let lens =
            schedule.float_copies.iter().map(|buffer| self.buffers[buffer.index()].written().words().len() as u64);
        let copied = lens.reduce(|a, b| a + b);
        let shares = Shares::new(vectors, task.grain(), (work, worth), copied);
        let threads = match copied {
            None if may_race => 1,
            None => self.recruit(task, work),
            Some(_) => {
                for (buffer, _) in &task.merges {
                    let memory = self.buffers[buffer.index()].written();
                    let len = memory.words().len();
                    if Copies::of(memory).provide(len, work, shares.count()) < shares.count() {
                        return Err(self.kernel.out_of_memory());
                    }
                }
                shares.count()
            }
        };
        let views = self.views(task, threads, None);
        let (sums, faults) = (Mutex::new(SmallVec::<[_; 16]>::new()), Mutex::new(Vec::new()));
        self.cpu.pool.run(threads, shares.count() as u64, 1, &task.finishes, &|thread, taken| {
            for share in taken {
                let (buffers, is_used) = &views[if copied.is_some() { share as usize } else { thread }];
                is_used.store(true, Relaxed);
                let outcome = shares.calls(share).try_for_each(|vectors| {
                    let start = vectors.start;
                    let keep_sums = |scratch: &[u32]| {
                        for (index, sum) in schedule.sums.iter().enumerate() {
                            crate::lock(&sums).extend(sum.read(scratch).map(|found| (start, index, found)));
                        }
                    };
                    // SAFETY: as in `run_freely`. Where the private copies belong to a share, only one thread runs that
                    // share.
                    unsafe { task.call(buffers, values, vectors, keep_sums) }
                });
                outcome.unwrap_or_else(|fault| crate::lock(&faults).push((share, fault)));
            }
            true
        });
        self.merge(task, &views);
        let mut sums = sums.into_inner().unwrap_or_else(PoisonError::into_inner);
        sums.sort_unstable();
        for (_, index, found) in sums {
            let sum = &schedule.sums[index];
            sum.add(self.buffers[sum.buffer.index()].written().words_mut(), found);
        }
        if let Some(listing) = schedule.listing {
            sort_listing(self.buffers[listing.index()].written().words_mut())?;
        }
        Ok(faults.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().min().map(|(_, fault)| fault))
    }

    /// Adds the private copies that were used to the original, in order, and zeroes them.
    fn merge(&mut self, task: &Task, views: &Views) {
        let used = &Vec::from_iter((0..views.len() - 1).filter(|copy| views[copy + 1].1.load(Relaxed)));
        for (buffer, merge) in task.merges.iter().filter(|_| !used.is_empty()) {
            let memory = self.buffers[buffer.index()].written();
            let (len, original) = (memory.words().len(), unmarked(memory.as_mut_ptr()));
            let (copies, lanes) = (Copies::of(memory), merge.function.lanes as usize);
            let pairs = Vec::from_iter(used.iter().map(|&copy| Bindings(smallvec![original, copies.binding(copy)])));
            let threads = 1 + (len * used.len()) as u64 / WORK_FOR_A_THREAD;
            self.cpu.pool.run(threads as usize, copies.groups(), 1, &merge.finishes, &|_, groups| {
                for (&copy, pair) in used.iter().zip(&pairs) {
                    copies.written(copy, groups.clone(), |words| {
                        let vectors = (words.start / lanes) as u64..words.end.div_ceil(lanes) as u64;
                        // SAFETY: a merge takes the original and a copy, both `len` long, and touches the
                        // words of its own vectors only. It has no check that could fail.
                        _ = unsafe { merge.call(pair, &[len as u32], vectors, |_| ()) };
                    });
                }
                true
            });
            copies.finish(used);
        }
    }
}

/// Sorts the listing of a sparse field's blocks by their keys, so that its order does not depend on where the blocks
/// are stored. A listing is a count, the size of an entry, and then the entries. The key is words 1 to 3 of an entry.
fn sort_listing(listing: &mut [u32]) -> Result<(), Error> {
    let ([count, size], entries) = listing.split_first_chunk_mut().expect("it has a header");
    let copy = copied(&entries[..entries.len().min(*count as usize * *size as usize)])?;
    let mut sorted = collect(copy.chunks_exact(*size as usize))?;
    sorted.sort_unstable_by_key(|entry| [entry[1], entry[2], entry[3]]);
    entries.iter_mut().zip(sorted.into_iter().flatten()).for_each(|(word, sorted)| *word = *sorted);
    Ok(())
}

fn unmarked(words: *mut u32) -> Binding {
    Binding { words, marks: std::ptr::null_mut() }
}

impl Executor for Runner<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Error> {
        let task = &self.tasks[task];
        if extents.contains(&0) {
            return Ok(());
        }
        let fault = match (&task.function.schedule, &task.sorted, extents) {
            (Some(schedule), ..) => self.run_in_shares(task, schedule, extents, values)?,
            (_, Some(sorted), &[len]) if len >= WORTH_SORTING => self.run_contested(task, sorted, len, values),
            _ => self.run_freely(task, extents, values, None),
        };
        fault.map_or(Ok(()), |(site, values)| Err(self.kernel.fault(site, &values)))
    }

    fn is_deterministic(&self) -> bool {
        self.cpu.is_deterministic
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.buffers.swap(a, b);
        self.order.swap(a, b);
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        Ok(self.buffers[self.kernel.program.frame().index()].written().words()[word as usize])
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Error {
        self.kernel.fault(site, values)
    }
}
