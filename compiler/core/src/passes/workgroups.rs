//! Plans a task for a GPU: which reductions a workgroup does locally, and how many iterations one invocation runs.
//!
//! A reduction into a word that is the same in all iterations, such as `total[0] += x`, gets an *accumulator* in each
//! invocation. A buffer that is only reduced into, such as `counts` in `counts[bucket] += 1`, gets a *histogram* in
//! workgroup memory. Either way, a workgroup then needs only one atomic for each word.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::analysis::{Reductions, uniformity};
use crate::ir::*;
use crate::{Buffer, Task};

/// The invocations in a workgroup of a `par` loop.
pub const GROUP_SIZE: u32 = 128;
/// Each accumulator takes a register for the whole task.
const MAX_ACCUMULATORS: usize = 32;
/// Each histogram takes workgroup memory, even in a launch where its buffer is too large to use it.
const MAX_HISTOGRAMS: usize = 2;
/// A histogram doubles the code of its atomics. A buffer with more than this many is the target of a stencil, and
/// seldom small enough to gain.
const MAX_HISTOGRAM_ATOMICS: usize = 8;
/// An iteration of this many instructions costs little more than starting an invocation.
const LIGHT: usize = 256;

#[derive(Default)]
pub struct WorkgroupPlan<'a> {
    /// For each accumulator, one of the reductions that go to it.
    pub accumulators: Vec<&'a Inst>,
    /// For each reduction that goes to an accumulator, the index of that.
    pub accumulated: FxHashMap<InstId, usize>,
    pub histograms: Vec<Histogram>,
    /// The base-2 logarithm of the most iterations that one invocation runs.
    pub round_bits: u32,
}

/// A buffer that the task only reduces into.
pub struct Histogram {
    pub buffer: BufferId,
    /// The number of words after which the pattern of `ops` repeats.
    pub stride: u32,
    /// Each word that is reduced, and an atomic that does it.
    pub ops: Vec<(u32, Op, Type)>,
}

impl<'a> WorkgroupPlan<'a> {
    pub fn of(task: &'a Task, buffers: &[Buffer]) -> Self {
        let (body, mut plan) = (&task.function.body, Self::default());
        // A tile's inner loops have reductions of their own.
        if task.rank == 0 || task.is_tiled() {
            return plan;
        }
        let varying = uniformity::varying_in(task);
        for (buffer, accesses) in buffer_accesses(body) {
            let (reductions, mut scattered) = (Reductions::of(&accesses), 0);
            for &inst in &accesses {
                let has_one_word = reductions.is_undisturbed(inst) && !varying.has_any(&inst.args[..2]);
                scattered += usize::from(!(has_one_word && plan.accumulate(inst)));
            }
            if accesses.iter().all(|inst| reductions.is_undisturbed(inst) && !inst.access_type().is_wide())
                && buffers[buffer.index()].word_bytes == 4
                && (1..=MAX_HISTOGRAM_ATOMICS).contains(&scattered)
                && plan.histograms.len() < MAX_HISTOGRAMS
            {
                plan.histograms.push(Histogram::of(buffer, &accesses, buffers[buffer.index()].element_words));
            }
        }
        // An iteration with a loop is long enough to run alone. Mesa also counts all of an invocation's loops against
        // one limit.
        let atomics = body.filter(|inst| matches!(inst.op, Op::Atomic(..))).len() - plan.accumulated.len();
        let is_straight = !body.any(&Inst::is_loop) && atomics <= MAX_HISTOGRAMS * MAX_HISTOGRAM_ATOMICS;
        plan.round_bits = match is_straight {
            true if !plan.accumulators.is_empty() || !plan.histograms.is_empty() => 6,
            true if body.size() <= LIGHT => 2,
            _ => 0,
        };
        plan
    }

    /// Sends a reduction to an accumulator, and says whether there was room for that.
    fn accumulate(&mut self, inst: &'a Inst) -> bool {
        let is_same = |other: &&Inst| other.op == inst.op && other.args[..2] == inst.args[..2];
        let index = self.accumulators.iter().position(is_same).unwrap_or(self.accumulators.len());
        if index == MAX_ACCUMULATORS {
            return false;
        }
        if index == self.accumulators.len() {
            self.accumulators.push(inst);
        }
        self.accumulated.insert(inst.id, index);
        true
    }
}

impl fmt::Display for WorkgroupPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "iterations for each invocation: up to {}", 1 << self.round_bits)?;
        for Inst { op, args, .. } in &self.accumulators {
            writeln!(f, "accumulator: {op} {} {}", args[0], args[1])?;
        }
        self.histograms.iter().try_for_each(|it| writeln!(f, "histogram: {}", Memory::Buffer(it.buffer)))
    }
}

impl Histogram {
    /// The operation can differ between words only if all the words are constant, and then the buffer is an array of
    /// structs.
    fn of(buffer: BufferId, accesses: &[&Inst], element_words: u32) -> Self {
        let first = accesses[0];
        if accesses.iter().all(|inst| inst.reduction() == first.reduction()) {
            return Self { buffer, stride: 1, ops: vec![(0, first.op, first.access_type())] };
        }
        let words = accesses.iter().filter_map(|inst| Some((inst.constant_word()?, inst.op, inst.access_type())));
        let mut ops = Vec::from_iter(words.filter(|&(word, ..)| word < element_words));
        ops.sort_by_key(|&(word, ..)| word);
        ops.dedup();
        Self { buffer, stride: element_words, ops }
    }
}
