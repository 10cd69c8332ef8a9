//! Turns variables into SSA values.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::ir::*;

/// The largest variable whose run-time indices become chains of selects.
const SELECT_LIMIT: usize = 32;
/// The same for an array of an iteration's own that a serial loop indexes, such as a stack. A chain takes two
/// instructions for each word, and an access to memory about two for each lane.
const SELECT_LIMIT_IN_LOOPS: usize = 8;

/// Which variables to promote.
#[derive(Clone, Copy, PartialEq)]
pub enum Indices {
    /// The variables that are only indexed by constants.
    Constant,
    /// The same variables, and also small arrays that are indexed at run time.
    Any,
}

/// Replaces loads and stores of variables by values. A variable stays in memory if it has atomics, or an inner `par` stores
/// to it from outside.
pub fn promote(function: &Function, indices: Indices) -> Function {
    let mut promoted = vec![true; function.locals.len()];
    function.body.walk(&mut |inst| {
        if let Some(Memory::Local(local)) = inst.op.memory() {
            let selectable = indices == Indices::Any && function.locals[local.index()].len() <= SELECT_LIMIT;
            let indexable = selectable || inst.constant_word().is_some();
            promoted[local.index()] &= indexable && !matches!(inst.op, Op::Atomic(..));
        }
    });
    for par in function.body.filter(|inst| inst.op == Op::Par) {
        let own =
            FxHashSet::from_iter(par.blocks[0].filter(|inst| matches!(inst.op, Op::Declare(_))).iter().map(|it| it.op));
        for repeat in par.blocks[0].filter(Inst::is_loop) {
            repeat.walk(&mut |inst| {
                if let Some(Memory::Local(local)) = inst.op.memory()
                    && inst.constant_word().is_none()
                    && own.contains(&Op::Declare(local))
                {
                    promoted[local.index()] &= function.locals[local.index()].len() <= SELECT_LIMIT_IN_LOOPS;
                }
            });
        }
    }
    for inner in function.body.filter(Inst::is_inner_par) {
        let own = FxHashSet::from_iter(inner.blocks[0].filter(|_| true).iter().map(|inst| inst.op));
        inner.walk(&mut |inst| {
            if let Op::Store(Memory::Local(local)) = inst.op {
                promoted[local.index()] &= own.contains(&Op::Declare(local));
            }
        });
    }
    rewrite(function, Promote { current: vec![Vec::new(); promoted.len()], promoted })
}

struct Promote {
    promoted: Vec<bool>,
    /// The value of each word of each promoted variable, at the point being copied.
    current: Vec<Vec<Value>>,
}

/// A variable's number and one of its words.
type Slot = (usize, usize);

impl Promote {
    /// The words that `inst` may change, of variables declared outside it.
    fn changed_by(&self, inst: &Inst) -> Vec<Slot> {
        let (mut inner, mut slots) = (FxHashSet::default(), BTreeSet::new());
        inst.walk(&mut |inst| match inst.op {
            Op::Declare(local) => _ = inner.insert(local),
            Op::Store(Memory::Local(local)) if self.promoted[local.index()] && !inner.contains(&local) => {
                let words = self.reachable(local, inst.args[1], inst.access_type());
                slots.extend(words.into_iter().map(|word| (local.index(), word)));
            }
            _ => {}
        });
        slots.into_iter().collect()
    }

    /// The words of a variable that an access may touch. There may be none behind a check that always fails.
    fn reachable(&self, local: LocalId, word: Value, ty: Type) -> Vec<usize> {
        let current = &self.current[local.index()];
        let range = word.constant().map_or(0..current.len(), |word| word.bits as usize..word.bits as usize + 1);
        range.filter(|&word| current.get(word).is_some_and(|value| value.ty() == ty)).collect()
    }

    fn get(&self, slots: &[Slot]) -> Vec<Value> {
        slots.iter().map(|&(local, word)| self.current[local][word]).collect()
    }

    fn set(&mut self, slots: &[Slot], values: &[Value]) {
        for (&(local, word), &value) in slots.iter().zip(values) {
            self.current[local][word] = value;
        }
    }
}

impl Hook for Promote {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        match inst.op {
            Op::Declare(local) if r.pass.promoted[local.index()] => {
                r.pass.current[local.index()] = r.b.locals()[local.index()].iter().map(|ty| ty.zero()).collect();
            }
            Op::Load(Memory::Local(local)) | Op::Store(Memory::Local(local)) if r.pass.promoted[local.index()] => {
                access(r, inst, local);
            }
            Op::If | Op::Loop => {
                let slots = r.pass.changed_by(inst);
                let results = if inst.op == Op::If { branch(r, inst, &slots) } else { repeat(r, inst, &slots) };
                r.bind(&inst.results, &results);
                r.pass.set(&slots, &results[inst.results.len()..]);
            }
            _ => r.copy(inst),
        }
    }
}

fn access(r: &mut Rewriter<Promote>, inst: &Inst, local: LocalId) {
    let (args, ty) = (r.values(&inst.args), inst.access_type());
    let mut loaded = None;
    for word in r.pass.reachable(local, args[1], ty) {
        let chosen = r.b.binary(Binary::Eq, args[1], word as u32);
        let current = &mut r.pass.current[local.index()][word];
        match args.get(2) {
            Some(&stored) => *current = r.b.select(chosen, stored, *current),
            None => loaded = Some(loaded.map_or(*current, |other| r.b.select(chosen, *current, other))),
        }
    }
    r.bind(&inst.results, &[loaded.unwrap_or(ty.zero())]);
}

fn branch(r: &mut Rewriter<Promote>, inst: &Inst, slots: &[Slot]) -> Vec<Value> {
    let before = r.pass.get(slots);
    r.branch(inst, |r, block| {
        r.pass.set(slots, &before);
        [r.inline(block), r.pass.get(slots)].concat()
    })
}

fn repeat(r: &mut Rewriter<Promote>, inst: &Inst, slots: &[Slot]) -> Vec<Value> {
    let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
    let initial = [r.values(&inst.args), r.pass.get(slots)].concat();
    r.forget_writes(inst);
    r.b.open();
    let carried: Vec<Value> = initial.iter().map(|value| r.b.param(value.ty())).collect();
    r.bind(&head.params, &carried);
    r.pass.set(slots, &carried[head.params.len()..]);
    let exit = [r.inline(head), r.pass.get(slots)].concat();
    r.b.open();
    let next = [r.inline(body), r.pass.get(slots)].concat();
    r.b.close_loop(initial, exit, next)
}
