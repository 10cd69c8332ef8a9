//! Finds the atomics that need not be atomic on a CPU, because nothing reads their word meanwhile.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::{Buffer, Task};

#[derive(Clone, Default)]
pub struct Plan {
    uses: BTreeMap<BufferId, Reductions>,
    /// Reductions into one word. Each goes into a vector first, and is applied once at the end.
    accumulated: FxHashSet<*const Inst>,
    /// Buffers that each thread has a copy of.
    pub private: Vec<BufferId>,
    /// Whether no other thread touches the words of idle lanes, so that they can be written back.
    pub owns_vectors: bool,
}

impl Plan {
    pub fn accumulates(&self, inst: &Inst) -> bool {
        self.accumulated.contains(&std::ptr::from_ref(inst))
    }

    /// Whether this is an atomic that is done as a plain load and store.
    pub fn is_private(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Atomic(_, Memory::Buffer(buffer)) if self.private.contains(&buffer))
    }

    fn is_undisturbed(&self, buffer: BufferId, inst: &Inst) -> bool {
        self.uses.get(&buffer).is_some_and(|uses| uses.is_undisturbed(inst))
    }

    /// This plan for a body that does part of what its task does, or all of it.
    pub fn for_task(&self, task: &Task) -> Self {
        let body = &task.function.body;
        let mut invariant: FxHashSet<Reg> = body.params[task.rank..].iter().copied().collect();
        let mut accumulated = FxHashSet::default();
        body.walk(&mut |inst| {
            let is_invariant =
                |values: &[Value]| values.iter().filter_map(|v| v.reg()).all(|reg| invariant.contains(&reg));
            match inst.op {
                op if op.is_pure() && is_invariant(&inst.args) => invariant.extend(&inst.results),
                Op::Atomic(_, Memory::Buffer(buffer))
                    if !self.is_private(inst) && self.is_undisturbed(buffer, inst) && is_invariant(&inst.args[..2]) =>
                {
                    accumulated.insert(std::ptr::from_ref(inst));
                }
                _ => {}
            }
        });
        Self { accumulated, ..self.clone() }
    }

    /// The task that merges a copy of a private buffer, and its own plan.
    pub fn merge(&self, buffer: BufferId, buffers: &[Buffer]) -> (Task, Self) {
        let ops: Vec<_> = self.uses[&buffer].words().collect();
        (merge(&ops, buffers[buffer.index()].element_words), Self { owns_vectors: true, ..Self::default() })
    }
}

pub fn plan(task: &Task) -> Plan {
    let accesses = buffer_accesses(&task.function.body);
    let uses = accesses.iter().map(|(&buffer, insts)| (buffer, Reductions::of(insts))).collect();
    let mut plan = Plan { uses, ..Plan::default() }.for_task(task);
    // A copy starts as zeros, so zero must be the operation's identity. It is merged word by word.
    let starts_at_zero =
        |inst: &Inst| matches!(reduction(inst), Some((Binary::Add | Binary::Or | Binary::Xor, ty)) if !ty.is_wide());
    for (buffer, insts) in accesses {
        if insts.iter().all(|inst| plan.is_undisturbed(buffer, inst) && starts_at_zero(inst))
            && !insts.iter().all(|inst| plan.accumulates(inst))
        {
            plan.private.push(buffer);
        }
    }
    plan
}

/// The task that applies one word of a copy to the original. `ops` says how, for each word of an element.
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
