//! Finds the atomics that need not be atomic on a CPU, because nothing reads their word meanwhile.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::{Buffer, Task};

#[derive(Default)]
pub struct Plan {
    /// Reductions into one word. Each goes into a vector first, and is applied once at the end.
    accumulated: FxHashSet<*const Inst>,
    /// Buffers that each thread has a copy of, and the task that merges a copy.
    pub private: Vec<(BufferId, Task)>,
}

impl Plan {
    pub fn accumulates(&self, inst: &Inst) -> bool {
        self.accumulated.contains(&std::ptr::from_ref(inst))
    }

    /// Whether this is an atomic that is done as a plain load and store.
    pub fn is_private(&self, inst: &Inst) -> bool {
        let is_copied = |&(buffer, _): &(BufferId, Task)| inst.op.memory() == Some(Memory::Buffer(buffer));
        !self.accumulates(inst) && self.private.iter().any(is_copied)
    }
}

/// The operation of an atomic whose old value is not used.
pub fn reduction(inst: &Inst) -> Option<(Binary, Type)> {
    match inst.op {
        Op::Atomic(op, _) if inst.results.is_empty() => Some((op.binary()?, inst.access_type())),
        _ => None,
    }
}

pub fn plan(task: &Task, buffers: &[Buffer]) -> Plan {
    let body = &task.function.body;
    let mut invariant: FxHashSet<Reg> = body.params[task.rank..].iter().copied().collect();
    let all_in =
        |set: &FxHashSet<Reg>, values: &[Value]| values.iter().filter_map(|v| v.reg()).all(|reg| set.contains(&reg));
    body.walk(&mut |inst| {
        if inst.op.is_pure() && all_in(&invariant, &inst.args) {
            invariant.extend(&inst.results);
        }
    });

    let mut plan = Plan::default();
    for (buffer, accesses) in buffer_accesses(body) {
        // What is done to each word of an element, with `None` for a word chosen at run time.
        let mut uses = BTreeMap::new();
        for inst in &accesses {
            for half in 0..inst.access_type().size() {
                let common = uses.entry(inst.constant_word().map(|word| word + half)).or_insert(reduction(inst));
                *common = common.filter(|&op| Some(op) == reduction(inst));
            }
        }
        let is_undisturbed = |inst: &Inst| {
            let word = inst.constant_word();
            let mut overlapping = uses.iter().filter(|(other, _)| {
                word.zip(**other).is_none_or(|(word, other)| (word..word + inst.access_type().size()).contains(&other))
            });
            overlapping.all(|(_, &op)| op.is_some() && op == reduction(inst))
        };
        let has_one_word = |inst: &&&Inst| is_undisturbed(inst) && all_in(&invariant, &inst.args[..2]);
        plan.accumulated.extend(accesses.iter().filter(has_one_word).map(|&inst| std::ptr::from_ref(inst)));

        // A copy starts as zeros, so zero must be the operation's identity. It is merged word by word.
        let starts_at_zero = |inst: &Inst| matches!(reduction(inst), Some((Binary::Add | Binary::Or | Binary::Xor, ty)) if !ty.is_wide());
        if accesses.iter().all(|inst| is_undisturbed(inst) && starts_at_zero(inst))
            && !accesses.iter().all(|inst| plan.accumulates(inst))
        {
            let ops: Vec<_> = uses.into_iter().filter_map(|(word, op)| Some((word, op?))).collect();
            plan.private.push((buffer, merge(&ops, buffers[buffer.index()].element_words)));
        }
    }
    plan
}

/// The task that applies one word of a copy to the original. `ops` says how, for each word of an element.
fn merge(ops: &[(Option<u32>, (Binary, Type))], element_words: u32) -> Task {
    let (original, copy, zero) = (Memory::Buffer(BufferId(0)), Memory::Buffer(BufferId(1)), Type::U32.zero());
    let mut b = Builder::new(Vec::new());
    let index = b.param(Type::U32);
    let (old, change) = (b.load(original, index, zero, Type::U32), b.load(copy, index, zero, Type::U32));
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
    // An untouched word keeps its bits, whatever its type.
    let untouched = b.binary(Binary::Eq, change, zero);
    let new = b.select(untouched, old, merged.unwrap_or(old));
    b.store(original, index, zero, new);
    b.store(copy, index, zero, zero);
    Task { rank: 1, grid: None, function: b.finish(Vec::new()) }
}
