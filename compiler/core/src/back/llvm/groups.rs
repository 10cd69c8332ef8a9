//! Brings together the accesses to one element, so that each lane moves its words in one piece.

use std::collections::BTreeSet;

use super::privatise::Plan;
use crate::ir::*;

/// The instructions of `block` in steps. A step with several holds loads, stores or private
/// atomics of distinct constant words of one element. Loads move up to the first of their step,
/// and the others move down to the last.
pub fn steps<'a>(block: &'a Block, plan: &Plan) -> Vec<Vec<&'a Inst>> {
    let mut steps: Vec<Vec<&Inst>> = vec![Vec::new(); block.insts.len()];
    let mut open: Vec<Group> = Vec::new();
    for (position, inst) in block.insts.iter().enumerate() {
        steps[position].push(inst);
        if !inst.blocks.is_empty() {
            open.clear();
        }
        let Some(memory @ Memory::Buffer(_)) = inst.op.memory() else { continue };
        let is_plain = !matches!(inst.op, Op::Atomic(..)) || plan.is_private(inst);
        let Some(word) = inst.constant_word().filter(|_| is_plain) else {
            open.retain(|group| group.first.op.memory() != Some(memory));
            continue;
        };
        // A write cannot move past another access to its word, unless both are reductions.
        open.retain(|group| {
            let overlaps = group.first.op.written() == Some(memory) && group.words.contains(&word);
            !overlaps || plan.is_private(inst) && !group.accepts(inst)
        });
        let joined = open.iter().position(|group| group.accepts(inst) && !group.words.contains(&word));
        let mut group =
            joined.map_or(Group { first: inst, position, words: BTreeSet::new() }, |index| open.remove(index));
        group.words.insert(word);
        let (from, to) =
            if inst.op.written().is_some() { (group.position, position) } else { (position, group.position) };
        let moved = std::mem::take(&mut steps[from]);
        steps[to].extend(moved);
        group.position = to;
        // No later load of these words may move up past this write.
        for loads in open.iter_mut().filter(|other| inst.op.written().is_some() && other.first.op == Op::Load(memory)) {
            loads.words.extend(&group.words);
        }
        open.push(group);
    }
    steps.retain(|step| !step.is_empty());
    steps.iter_mut().filter(|step| step.len() > 1).for_each(|step| step.sort_by_key(|inst| inst.constant_word()));
    steps
}

/// A step that later accesses may still join.
struct Group<'a> {
    first: &'a Inst,
    position: usize,
    /// The words that cannot join: those that it has, and for loads those written since.
    words: BTreeSet<u32>,
}

impl Group<'_> {
    fn accepts(&self, inst: &Inst) -> bool {
        let is_alike = !matches!(inst.op, Op::Atomic(..)) || inst.access_type() == self.first.access_type();
        inst.op == self.first.op && inst.args[0] == self.first.args[0] && is_alike
    }
}
