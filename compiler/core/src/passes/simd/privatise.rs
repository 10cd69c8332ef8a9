//! Finds the reductions that need no atomic instruction on a CPU, because nothing reads their words meanwhile.
//!
//! A reduction into one word, such as `total[0] += x`, is *accumulated* in a vector register and applied once at the
//! end. A buffer that is only added to, such as a histogram, is *private*: each thread updates a copy of its own, and
//! the copies are merged after the loop.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::{Reductions, uniformity};
use crate::ir::*;
use crate::{Buffer, Task};

/// How a task's reductions are done.
#[derive(Clone, Default)]
pub struct Privatisation {
    uses: BTreeMap<BufferId, Reductions>,
    /// The reductions that are accumulated in a register.
    accumulated: FxHashSet<InstId>,
    /// The buffers of which each thread has a copy.
    pub private: Vec<BufferId>,
    /// Whether no other thread touches the words of idle lanes, so that a masked store can be a load, a blend and a
    /// store.
    pub owns_vectors: bool,
}

impl Privatisation {
    pub fn accumulates(&self, inst: &Inst) -> bool {
        self.accumulated.contains(&inst.id)
    }

    /// Whether this is an atomic that is done as a plain load and store.
    pub fn is_private(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Atomic(_, Memory::Buffer(buffer)) if self.private.contains(&buffer))
    }

    fn is_undisturbed(&self, buffer: BufferId, inst: &Inst) -> bool {
        self.uses.get(&buffer).is_some_and(|uses| uses.is_undisturbed(inst))
    }

    /// Adapts this plan to a copy of its task, whose instructions have other ids, and may be fewer.
    pub fn for_task(&self, task: &Task) -> Self {
        let varying = uniformity::varying_in(task);
        let has_one_word = |inst: &Inst| {
            matches!(inst.op, Op::Atomic(_, Memory::Buffer(buffer)) if self.is_undisturbed(buffer, inst))
                && !varying.has_any(&inst.args[..2])
        };
        let atomics = task.function.body.filter(|inst| has_one_word(inst) && !self.is_private(inst));
        let accumulated = atomics.iter().map(|inst| inst.id).collect();
        Self { accumulated, ..self.clone() }
    }

    /// Makes the task that merges a copy of a private buffer, with that task's own plan.
    pub fn merge(&self, buffer: BufferId, buffers: &[Buffer]) -> (Task, Self) {
        let ops: Vec<_> = self.uses[&buffer].words().collect();
        (merge(&ops, buffers[buffer.index()].element_words), Self { owns_vectors: true, ..Self::default() })
    }
}

/// Whether this is a reduction of one word to which zero adds nothing.
pub fn is_sum(inst: &Inst) -> bool {
    matches!(inst.reduction(), Some((Binary::Add | Binary::Or | Binary::Xor, ty)) if !ty.is_wide())
}

pub fn plan(task: &Task, buffers: &[Buffer]) -> Privatisation {
    let accesses = buffer_accesses(&task.function.body);
    let uses = accesses.iter().map(|(&buffer, insts)| (buffer, Reductions::of(insts))).collect();
    let mut plan = Privatisation { uses, ..Privatisation::default() }.for_task(task);
    // A copy starts as zeros, so zero must be the operation's identity. It is merged in words of 32 bits.
    for (buffer, insts) in accesses {
        if insts.iter().all(|inst| plan.is_undisturbed(buffer, inst) && is_sum(inst))
            && !insts.iter().all(|inst| plan.accumulates(inst))
            && buffers[buffer.index()].word_bytes == 4
        {
            plan.private.push(buffer);
        }
    }
    plan
}

/// Makes a task whose iteration applies one word of a copy to the original, and zeroes it in the copy. `ops` has the
/// operation for each word of an element.
fn merge(ops: &[(Option<u32>, (Binary, Type))], element_words: u32) -> Task {
    let (original, copy, zero) = (Memory::Buffer(BufferId(0)), Memory::Buffer(BufferId(1)), Type::U32.zero());
    let mut b = Builder::new(Vec::new());
    let index = b.param(Type::U32);
    let change = b.load(copy, index, zero, Type::U32);
    // An untouched word keeps its bits, whatever its type, and an untouched page is only read.
    let is_touched = b.binary(Binary::Ne, change, zero);
    b.open();
    let old = b.load(original, index, zero, Type::U32);
    let mut merged = None;
    for &(word, (op, ty)) in ops {
        let (x, y) = (b.bitcast(old, ty), b.bitcast(change, ty));
        let new = b.binary(op, x, y);
        let new = b.bitcast(new, Type::U32);
        merged = Some(match (merged, word) {
            (Some(other), Some(word)) if other != new => {
                let position = b.binary(Binary::Rem, index, element_words);
                let is_this_word = b.binary(Binary::Eq, position, word);
                b.select(is_this_word, new, other)
            }
            _ => new,
        });
    }
    b.store(original, index, zero, merged.unwrap_or(old));
    b.store(copy, index, zero, zero);
    let then = b.close(Vec::new());
    b.branch(is_touched, then, Block::default());
    Task::new(1, b.finish(Vec::new()))
}
