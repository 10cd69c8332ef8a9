//! Joins adjacent `par` loops, which saves a launch, and loading what the first has just stored.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::BUFFERS_BESIDE_FRAME;
use super::demote::Demote;
use super::residence::is_outer;
use crate::ir::*;
use crate::{Buffer, Role};

/// Longer loops gain little, and would run short of registers.
const MAX_INSTRUCTIONS: usize = 512;

/// Makes one loop of `par` loops that have the same extents, where no iteration of one can see
/// another's of the next.
///
/// A fault must leave the loops before it complete, and those after it not begun. So only the first may be able to
/// fault, and only by having more iterations than a field has elements. That is known before it starts, and the others
/// then run only if it is not so.
pub fn fuse(function: &Function, buffers: &[Buffer]) -> Option<Function> {
    let mut pass = Fuse { owners: Demote::new(function), buffers, loops: FxHashMap::default() };
    pass.block(&function.body);
    (!pass.loops.is_empty()).then(|| rewrite(function, pass))
}

struct Fuse<'a> {
    owners: Demote<'a>,
    buffers: &'a [Buffer],
    /// What runs in the place of each `par` that has joined others. The last has them all.
    loops: FxHashMap<*const Inst, Vec<&'a Inst>>,
}

impl Hook for Fuse<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let Some(loops) = r.pass.loops.remove(&std::ptr::from_ref(inst)) else { return r.copy(inst) };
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
        r.b.close_par(extents);
    }
}

/// For each check of a `par` loop, an axis and the limit that the index on that axis must be below. There are none
/// unless every check is of that kind, has a limit from outside the loop, and is reached by every iteration.
fn limits(par: &Inst) -> Option<Vec<(usize, Value)>> {
    let (body, mut inner) = (&par.blocks[0], FxHashSet::default());
    par.defines(&mut |reg| _ = inner.insert(Value::from(reg)));
    let limit = |check: &Inst| {
        let condition = check.args.first()?.reg().filter(|_| matches!(check.op, Op::Check(_)))?;
        let test = body.insts.iter().find(|inst| inst.op == Op::Binary(Binary::Lt) && inst.results[0] == condition)?;
        let axis = body.params.iter().position(|&index| test.args[0] == index.into())?;
        (!inner.contains(&test.args[1])).then_some((axis, test.args[1]))
    };
    body.insts.iter().filter(|inst| inst.any(&|inst| matches!(inst.op, Op::Check(_)))).map(limit).collect()
}

/// What one loop does, or several that are joined.
#[derive(Default)]
struct Summary {
    uses: BTreeMap<Memory, Use>,
    /// The conditions of its checks.
    checks: FxHashSet<Value>,
    instructions: usize,
    has_loop: bool,
}

#[derive(Clone, Copy, Default)]
struct Use {
    is_written: bool,
    /// The only element that an iteration touches, if no other iteration has it.
    own: Option<Value>,
}

/// Loops that are joined so far.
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
        self.loops.insert(std::ptr::from_ref(run.loops[run.loops.len() - 1]), Vec::new());
        run.loops.push(par);
        self.loops.insert(std::ptr::from_ref(par), run.loops.clone());
        true
    }

    /// In the registers of the run's first loop. There is none for a loop that should stay alone.
    fn summarise(&self, run: &mut Run, par: &Inst) -> Option<Summary> {
        let (body, mut summary, mut stays_alone) = (&par.blocks[0], Summary::default(), false);
        let indices = run.loops[0].blocks[0].params.iter().map(|&index| Value::from(index));
        let mut same: FxHashMap<Value, Value> = body.params.iter().map(|&index| index.into()).zip(indices).collect();
        let (owned, mut own_locals) = (self.owners.owned_in(par), FxHashSet::default());
        body.walk(&mut |inst| {
            summary.instructions += 1;
            let mut args = Vec::from_iter(inst.args.iter().map(|arg| *same.get(arg).unwrap_or(arg)));
            match (inst.op, inst.op.memory()) {
                (op, _) if op.is_pure() => {
                    if op == Op::Binary(Binary::Add) {
                        args.sort();
                    }
                    let result = inst.results[0];
                    same.insert(result.into(), *run.expressions.entry((op, result.ty, args)).or_insert(result.into()));
                }
                (Op::Check(_), _) => _ = summary.checks.insert(args[0]),
                (Op::Loop, _) => summary.has_loop = true,
                (Op::Declare(local), _) => _ = own_locals.insert(Memory::Local(local)),
                (op, Some(memory)) if !own_locals.contains(&memory) => {
                    let entry = summary.uses.entry(memory).or_default();
                    entry.is_written |= op.written().is_some();
                    match memory {
                        Memory::Buffer(buffer) => {
                            entry.own = owned.contains(&buffer).then_some(args[0]);
                            // What is printed before a fault must not be lost.
                            stays_alone |= self.buffers[buffer.index()].role != Role::Argument;
                        }
                        // Outer variables share the frame, where this would disturb every reduction.
                        Memory::Local(_) => stays_alone |= inst.constant_word().is_none(),
                    }
                }
                _ => {}
            }
        });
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
        inst.op.is_pure() || !overtakes && inst.op.memory().or(inst.op.written()).is_some_and(is_apart)
    }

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
