//! Loop fusion: joins adjacent `par` loops. That saves a launch, and the loads of what the first loop has just stored.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::BUFFERS_BESIDE_FRAME;
use crate::analysis::Iterations;
use crate::analysis::polynomial::Polynomials;
use crate::analysis::residence::is_outer;
use crate::ir::*;
use crate::{Buffer, Role};

/// Longer loops gain little, and would run short of registers.
const MAX_INSTRUCTIONS: usize = 512;

/// Joins adjacent `par` loops that have the same extents, provided that they share only elements which belong to one
/// iteration.
///
/// A fault must leave the loops before it complete, and those after it not begun. So only the first loop may be able to
/// fault, and only by having more iterations than a field has elements. Whether it does is known before it starts, and
/// the other loops then run only if it does not.
pub fn fuse(function: &Function, buffers: &[Buffer]) -> Option<Function> {
    let mut pass = Fuse { polynomials: Polynomials::of(function), buffers, loops: FxHashMap::default() };
    pass.block(&function.body);
    (!pass.loops.is_empty()).then(|| rewrite(function, pass))
}

struct Fuse<'a> {
    polynomials: Polynomials<'a>,
    buffers: &'a [Buffer],
    /// The loops that replace each fused `par`: all those of its run for the last one, and none for the others.
    loops: FxHashMap<InstId, Vec<&'a Inst>>,
}

impl Hook for Fuse<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let Some(loops) = r.pass.loops.remove(&inst.id) else { return r.copy(inst) };
        let [first, others @ ..] = &*loops else { return };
        loops.iter().for_each(|par| r.forget_writes(par));
        let extents = r.values(&inst.args);
        let mut passes = Value::from(true);
        for (axis, limit) in limits(first).expect("no other loop is joined") {
            let fits = r.b.binary(Binary::Le, extents[axis], r.value(limit));
            passes = r.b.binary(Binary::And, passes, fits);
        }
        let indices = r.b.open_par(&extents);
        let inline = |r: &mut Rewriter<Self>, par: &Inst| {
            r.bind(&par.blocks[0].params, &indices);
            r.inline(&par.blocks[0]);
        };
        inline(r, first);
        r.b.open();
        others.iter().for_each(|par| inline(r, par));
        let then = r.b.close(Vec::new());
        r.b.branch(passes, then, Block::default());
        r.b.close_par(Op::Par, extents);
    }
}

/// Describes each check of a `par` loop as an axis, and a limit that the index on that axis must be below. Gives `None`
/// unless every check is of that kind, has a limit from outside the loop, and is reached by every iteration.
fn limits(par: &Inst) -> Option<Vec<(usize, Value)>> {
    let (body, inner) = (&par.blocks[0], par.defined_within());
    let limit = |check: &Inst| {
        let condition = check.args.first()?.reg().filter(|_| check.is_check())?;
        let test = body.insts.iter().find(|inst| inst.op == Op::Binary(Binary::Lt) && inst.results[0] == condition)?;
        let axis = body.params.iter().position(|&index| test.args[0] == index.into())?;
        test.args[1].reg().is_none_or(|limit| !inner.contains(&limit)).then_some((axis, test.args[1]))
    };
    body.insts.iter().filter(|inst| inst.any(&Inst::is_check)).map(limit).collect()
}

/// The effects and the size of one loop, or of several that are joined.
#[derive(Default)]
struct Summary {
    uses: BTreeMap<Memory, Use>,
    /// The conditions of the loops' checks.
    checks: FxHashSet<Value>,
    instructions: usize,
    has_loop: bool,
}

#[derive(Clone, Copy)]
struct Use {
    is_written: bool,
    /// The only element that an iteration touches, if no other iteration has it.
    own: Option<Value>,
}

/// A run of adjacent loops that have been joined so far.
struct Run<'a> {
    loops: Vec<&'a Inst>,
    summary: Summary,
    /// The first register that holds each pure expression.
    expressions: FxHashMap<(Op, Type, Vec<Value>), Value>,
}

impl<'a> Fuse<'a> {
    fn block(&mut self, block: &'a Block) {
        let mut run: Option<Run> = None;
        for inst in &block.insts {
            if inst.op == Op::Par {
                if !run.as_mut().is_some_and(|run| self.join(run, inst)) {
                    let mut next =
                        Run { loops: vec![inst], summary: Summary::default(), expressions: Default::default() };
                    let summary = limits(inst).and_then(|_| self.summarise(&mut next, inst));
                    run = summary.map(|summary| Run { summary, ..next });
                }
            } else if !run.as_ref().is_some_and(|run| run.summary.can_wait_for(inst)) {
                run = None;
            }
            if is_outer(inst) {
                inst.blocks.iter().for_each(|inner| self.block(inner));
            }
        }
    }

    fn join(&mut self, run: &mut Run<'a>, par: &'a Inst) -> bool {
        let next = if par.args == run.loops[0].args { self.summarise(run, par) } else { None };
        let Some(next) = next.filter(|next| run.summary.admits(next)) else { return false };
        run.summary.add(next);
        self.loops.insert(run.loops[run.loops.len() - 1].id, Vec::new());
        run.loops.push(par);
        self.loops.insert(par.id, run.loops.clone());
        true
    }

    /// Summarises `par` in terms of the registers of the run's first loop. Gives `None` if it should not be fused.
    fn summarise(&self, run: &mut Run, par: &Inst) -> Option<Summary> {
        let (body, mut stays_alone) = (&par.blocks[0], par.any(&Inst::is_inner_par));
        let mut summary =
            Summary { instructions: body.size(), has_loop: body.any(&Inst::is_loop), ..Summary::default() };
        let indices = run.loops[0].blocks[0].params.iter().map(|&index| Value::from(index));
        let mut same: FxHashMap<Value, Value> = body.params.iter().map(|&index| index.into()).zip(indices).collect();
        let iterations = Iterations::of(par, &self.polynomials);
        body.walk(&mut |inst| {
            let mut args = Vec::from_iter(inst.args.iter().map(|arg| *same.get(arg).unwrap_or(arg)));
            if inst.op == Op::Binary(Binary::Add) {
                args.sort();
            }
            if inst.op.is_pure() {
                let result = inst.results[0];
                same.insert(result.into(), *run.expressions.entry((inst.op, result.ty, args)).or_insert(result.into()));
            } else if inst.is_check() {
                summary.checks.insert(args[0]);
            }
        });
        for (&memory, accesses) in &iterations.shared {
            let (is_written, element) = (accesses.iter().any(|inst| inst.op.written().is_some()), accesses[0].args[0]);
            let own = iterations.own_one_element(memory).then(|| *same.get(&element).unwrap_or(&element));
            summary.uses.insert(memory, Use { is_written, own });
            stays_alone |= match memory {
                // What is printed before a fault must not be lost.
                Memory::Buffer(buffer) => self.buffers[buffer.index()].role != Role::Argument,
                // Outer variables share the frame, where a run-time index would disturb every reduction.
                Memory::Local(_) | Memory::Tile => accesses.iter().any(|inst| inst.constant_word().is_none()),
            };
        }
        (!stays_alone).then_some(summary)
    }
}

impl Summary {
    /// Whether these loops can run after a serial instruction that follows them.
    fn can_wait_for(&self, inst: &Inst) -> bool {
        let is_apart =
            |memory| self.uses.get(&memory).is_none_or(|other| !other.is_written && inst.op.written().is_none());
        // A store to a field would outlast a fault in the loop before it.
        let overtakes = !self.checks.is_empty() && matches!(inst.op.written(), Some(Memory::Buffer(_)));
        inst.op.is_pure() || !overtakes && inst.op.touched().is_some_and(is_apart)
    }

    /// Whether the loop that `next` summarises can join these.
    fn admits(&self, next: &Self) -> bool {
        let is_ordered = |(memory, late): (&Memory, &Use)| {
            let has_one_element = |early: &Use| early.own.is_some() && early.own == late.own;
            self.uses.get(memory).is_none_or(|early| !early.is_written && !late.is_written || has_one_element(early))
        };
        let buffers = self.uses.keys().chain(next.uses.keys()).filter(|memory| matches!(memory, Memory::Buffer(_)));
        next.uses.iter().all(is_ordered)
            && next.checks.is_subset(&self.checks)
            && buffers.collect::<FxHashSet<_>>().len() <= BUFFERS_BESIDE_FRAME
            && self.instructions + next.instructions <= MAX_INSTRUCTIONS
            // Mesa counts all of an invocation's loops against one limit.
            && !(self.has_loop && next.has_loop)
    }

    fn add(&mut self, next: Self) {
        for (memory, late) in next.uses {
            let both = self.uses.entry(memory).or_insert(late);
            both.is_written |= late.is_written;
            both.own = both.own.filter(|_| both.own == late.own);
        }
        self.instructions += next.instructions;
        self.has_loop |= next.has_loop;
    }
}
