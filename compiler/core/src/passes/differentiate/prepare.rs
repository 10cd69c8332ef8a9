//! Reduces a kernel to the forms that the sweeps handle. Afterwards:
//!
//! - There are no tiles. An inner `par` is a nest of serial loops.
//! - An atomic is in a `par`, on memory that other iterations may reach.
//! - The head of a loop is pure, and computes no float.
//! - A word that the kernel writes, and that all iterations of a `par` then read, is loaded once before that loop.

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::passes::promote::{Indices, promote};
use crate::passes::{demote, tidy, unroll};

pub fn prepare(function: &Function) -> Function {
    let f = tidy("promote", promote(function, Indices::Constant));
    let f = unroll::unroll(&f).unwrap_or(f);
    let f = tidy("promote", promote(&f, Indices::Any));
    let f = demote::demote(&f).unwrap_or(f);
    let f = rewrite(&f, Prepare { written: f.body.written(), own: None });
    tidy("prepare", promote(&f, Indices::Any))
}

/// The variables that are declared in `block`, at any depth.
pub fn declared_in(block: &Block) -> FxHashSet<Memory> {
    block.filter(|inst| matches!(inst.op, Op::Declare(_))).iter().filter_map(|inst| inst.op.written()).collect()
}

struct Prepare {
    written: FxHashSet<Memory>,
    /// Inside a `par`, the variables of an iteration's own.
    own: Option<FxHashSet<Memory>>,
}

impl Hook for Prepare {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let is_plain = |inst: &Inst| inst.op.is_pure() && !inst.results[0].ty.is_float();
        match inst.op {
            Op::Par => {
                load_early(r, &inst.blocks[0]);
                r.pass.own = Some(declared_in(&inst.blocks[0]));
                r.copy(inst);
                r.pass.own = None;
            }
            Op::InnerPar => serialise(r, inst, 0),
            Op::Atomic(op, memory) if r.pass.own.as_ref().is_none_or(|own| own.contains(&memory)) => {
                let old = r.b.modify(op, memory, &r.values(&inst.args));
                r.bind(&inst.results, &[old]);
            }
            Op::Loop if !inst.blocks[0].insts.iter().all(is_plain) => rotate(r, inst),
            _ => r.copy(inst),
        }
    }
}

/// Loads the fixed words that `body` only reads. The builder then reuses those values inside the loop.
fn load_early(r: &mut Rewriter<Prepare>, body: &Block) {
    let written_here = body.written();
    body.walk(&mut |inst| {
        if let Op::Load(memory) = inst.op
            && inst.args.iter().all(|arg| arg.constant().is_some())
            && r.pass.written.contains(&memory)
            && !written_here.contains(&memory)
        {
            r.b.load(memory, inst.args[0], inst.args[1], inst.access_type());
        }
    });
}

/// Emits a serial loop for each axis of an inner `par`, from `axis` on.
fn serialise(r: &mut Rewriter<Prepare>, inst: &Inst, axis: usize) {
    let Some(&extent) = inst.args.get(axis) else { return drop(r.inline(&inst.blocks[0])) };
    r.forget_writes(inst);
    r.b.open();
    let index = r.b.param(Type::U32);
    let goes_on = r.b.binary(Binary::Lt, index, r.value(extent));
    r.b.open();
    r.bind(&inst.blocks[0].params[axis..=axis], &[index]);
    serialise(r, inst, axis + 1);
    let next = r.b.binary(Binary::Add, index, 1_u32);
    r.b.close_loop(vec![0_u32.into()], vec![goes_on], vec![next]);
}

/// Moves a loop's head into its body. The new loop also carries what the old head has last yielded.
fn rotate(r: &mut Rewriter<Prepare>, inst: &Inst) {
    let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
    let results = inst.results.iter().map(|reg| reg.ty.zero()).collect();
    let initial = [r.values(&inst.args), vec![true.into()], results].concat();
    r.forget_writes(inst);
    r.b.open();
    let carried = Vec::from_iter(initial.iter().map(|value| r.b.param(value.ty())));
    let (values, exit) = carried.split_at(inst.args.len());
    r.b.open();
    r.bind(&head.params, values);
    let yielded = r.inline(head);
    r.b.open();
    let next = r.inline(body);
    let then = r.b.close(next);
    let next = r.b.branch(yielded[0], then, Block { yields: values.to_vec(), ..Block::default() });
    let results = r.b.close_loop(initial, exit.to_vec(), [next, yielded].concat());
    r.bind(&inst.results, &results);
}
