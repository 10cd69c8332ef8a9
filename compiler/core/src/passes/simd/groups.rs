//! Groups the accesses to nearby words into *steps*, so that each lane can move those words with one instruction.
//!
//! For example, the loads of `p[k].x`, `p[k].y` and `p[k].z` become one step, even with arithmetic between them.

use super::bodies::Body;
use crate::Buffer;
use crate::ir::*;

/// The words of a step lie less than this from those of its first instruction.
pub const REACH: u32 = 64;
/// The most steps that can still be joined, and the most writes that a load moves past. These limits keep the time
/// linear.
const MOST_OPEN: usize = 32;
const MOST_PASSED: usize = 128;

/// Orders the instructions of a block into steps. A step of several instructions has loads, stores or private atomics
/// that are a constant distance apart, in program order. Loads move up to the first of their step, even past their own
/// checks, and writes move down to the last.
pub fn steps<'a>(
    insts: &'a [Inst],
    Body { plan, addresses, shapes, .. }: &Body,
    buffers: &[Buffer],
) -> Vec<Vec<&'a Inst>> {
    let distance = |a: &Inst, b: &Inst| addresses.get(a).after(addresses.get(b));
    // Two elements are either the same or disjoint, so accesses to different members never touch the same word.
    let may_meet = |a: &Inst, b: &Inst| match distance(a, b) {
        Some(words) => words == 0,
        None => a.constant_word().zip(b.constant_word()).is_none_or(|(a, b)| a == b),
    };
    let mut steps: Vec<Vec<&Inst>> = vec![Vec::new(); insts.len()];
    let mut open: Vec<Group> = Vec::new();
    for (position, inst) in insts.iter().enumerate() {
        steps[position].push(inst);
        if !inst.blocks.is_empty() || inst.op == Op::Barrier {
            open.clear();
        }
        let Some(memory @ (Memory::Buffer(_) | Memory::Tile)) = inst.op.memory() else { continue };
        if Buffer::short_words(buffers, memory).is_some() {
            continue;
        }
        if matches!(inst.op, Op::Atomic(..)) && !plan.is_private(inst) {
            open.retain(|group| group.first.op.memory() != Some(memory));
            continue;
        }
        let accepts = |group: &Group| {
            let is_alike = !matches!(inst.op, Op::Atomic(..)) || inst.access_type() == group.first.access_type();
            let is_near = |words: i32| words.unsigned_abs() < REACH;
            inst.op == group.first.op && is_alike && distance(inst, group.first).is_some_and(is_near)
        };
        // A write cannot move past another access to its word, unless both are reductions.
        open.retain(|group| {
            let meets = |other: &&Inst| match plan.is_private(inst) {
                true => distance(inst, other) == Some(0),
                false => may_meet(inst, other),
            };
            group.first.op.written() != Some(memory) || !steps[group.position].iter().any(meets)
        });
        if shapes.pieces.looked_up(inst).is_some() {
            continue;
        }
        let joined =
            open.iter().position(|group| accepts(group) && !group.passed.iter().any(|write| may_meet(inst, write)));
        let mut group = joined.map_or(Group { first: inst, position, passed: Vec::new() }, |index| open.remove(index));
        steps[position].clear();
        steps[group.position].push(inst);
        if inst.op.written().is_some() {
            steps.swap(group.position, position);
            for loads in open.iter_mut().filter(|other| other.first.op == Op::Load(memory)) {
                let is_overtaken = group.position < loads.position;
                loads.passed.extend(if is_overtaken { &*steps[position] } else { std::slice::from_ref(&inst) });
            }
            group.position = position;
        }
        open.retain(|group| group.passed.len() <= MOST_PASSED);
        open.drain(..open.len().saturating_sub(MOST_OPEN));
        open.push(group);
    }
    steps.retain(|step| !step.is_empty());
    steps
}

/// A step that later accesses may still join.
struct Group<'a> {
    first: &'a Inst,
    position: usize,
    /// For a step of loads, the writes that a later load would have to move past to join it.
    passed: Vec<&'a Inst>,
}
