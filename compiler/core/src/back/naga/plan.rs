//! Decides which of a task's atomics are gathered in the workgroup, and how many rounds it can have.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;
use crate::{Buffer, Task};

/// Each takes a register for the whole task.
const MAX_ACCUMULATORS: usize = 32;
/// Each takes workgroup memory, even in a launch where it is too large for that.
const MAX_HISTOGRAMS: usize = 2;
/// A buffer with more atomics is a stencil's target and seldom small, so its code is not doubled.
const MAX_HISTOGRAM_ATOMICS: usize = 8;
/// An iteration of this many instructions costs little more than starting an invocation.
const LIGHT: usize = 256;

#[derive(Default)]
pub struct Plan<'a> {
    /// One of the reductions into each word that is the same in all iterations.
    pub accumulators: Vec<&'a Inst>,
    /// Which of them an atomic goes to.
    accumulated: FxHashMap<*const Inst, usize>,
    pub histograms: Vec<Histogram>,
    /// The base-2 logarithm of the most iterations that one invocation runs.
    pub round_bits: u32,
}

/// A buffer that the task only reduces into.
pub struct Histogram {
    pub buffer: BufferId,
    /// The words after which `ops` repeats.
    pub stride: u32,
    /// Each word that is reduced, and an atomic that does it.
    pub ops: Vec<(u32, Op, Type)>,
}

impl<'a> Plan<'a> {
    pub fn of(task: &'a Task, buffers: &[Buffer]) -> Self {
        let (body, mut plan) = (&task.function.body, Self::default());
        if task.rank == 0 {
            return plan;
        }
        let mut uniform: FxHashSet<Reg> = body.params[task.rank..].iter().copied().collect();
        let all_in = |set: &FxHashSet<Reg>, values: &[Value]| {
            values.iter().filter_map(|value| value.reg()).all(|reg| set.contains(&reg))
        };
        let (mut size, mut loops, mut atomics) = (0, 0, 0);
        body.walk(&mut |inst| {
            size += 1;
            loops += usize::from(inst.op == Op::Loop);
            atomics += usize::from(matches!(inst.op, Op::Atomic(..)));
            if inst.op.is_pure() && all_in(&uniform, &inst.args) {
                uniform.extend(&inst.results);
            }
        });
        for (buffer, accesses) in buffer_accesses(body) {
            let (reductions, mut scattered) = (Reductions::of(&accesses), 0);
            for &inst in &accesses {
                let has_one_word = reductions.is_undisturbed(inst) && all_in(&uniform, &inst.args[..2]);
                scattered += usize::from(!(has_one_word && plan.accumulate(inst)));
            }
            if accesses.iter().all(|inst| reductions.is_undisturbed(inst) && !inst.access_type().is_wide())
                && (1..=MAX_HISTOGRAM_ATOMICS).contains(&scattered)
                && plan.histograms.len() < MAX_HISTOGRAMS
            {
                plan.histograms.push(Histogram::of(buffer, &accesses, buffers[buffer.index()].element_words));
            }
        }
        // An iteration that loops is long enough, and Mesa counts the loops of all rounds against one limit.
        let is_straight = loops == 0 && atomics - plan.accumulated.len() <= MAX_HISTOGRAMS * MAX_HISTOGRAM_ATOMICS;
        plan.round_bits = match is_straight {
            true if plan.gathers() => 6,
            true if size <= LIGHT => 2,
            _ => 0,
        };
        plan
    }

    /// Whether there is room.
    fn accumulate(&mut self, inst: &'a Inst) -> bool {
        let is_same = |other: &&Inst| other.op == inst.op && other.args[..2] == inst.args[..2];
        let index = self.accumulators.iter().position(is_same).unwrap_or(self.accumulators.len());
        if index == MAX_ACCUMULATORS {
            return false;
        }
        if index == self.accumulators.len() {
            self.accumulators.push(inst);
        }
        self.accumulated.insert(std::ptr::from_ref(inst), index);
        true
    }

    pub fn accumulator(&self, inst: &Inst) -> Option<usize> {
        self.accumulated.get(&std::ptr::from_ref(inst)).copied()
    }

    fn gathers(&self) -> bool {
        !self.accumulators.is_empty() || !self.histograms.is_empty()
    }
}

impl Histogram {
    /// Words differ in their operation only where all are constant, and then elements lie whole.
    fn of(buffer: BufferId, accesses: &[&Inst], element_words: u32) -> Self {
        let first = accesses[0];
        if accesses.iter().all(|inst| reduction(inst) == reduction(first)) {
            return Self { buffer, stride: 1, ops: vec![(0, first.op, first.access_type())] };
        }
        let words = accesses.iter().filter_map(|inst| Some((inst.constant_word()?, inst.op, inst.access_type())));
        let mut ops = Vec::from_iter(words.filter(|&(word, ..)| word < element_words));
        ops.sort_by_key(|&(word, ..)| word);
        ops.dedup();
        Self { buffer, stride: element_words, ops }
    }
}
