//! The second sweep of reverse mode. The *adjoint* of a value is the gradient of the loss by that value.
//!
//! For each block the sweep first *replays* the values that the plan needs. It then goes through the instructions backwards,
//! and hands the adjoint of each result on to the operands. In memory that means:
//!
//! | the kernel | the adjoint sweep |
//! |---|---|
//! | `x = a[i]` | `shadow[i] += adjoint(x)` |
//! | `a[i] += x` | `adjoint(x) += shadow[i]` |
//! | `a[i] = x` | `adjoint(x) += shadow[i]; shadow[i] = 0` |
//!
//! In a `par` these are atomic, and the pipeline demotes those that only one iteration can reach.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::interface::Interface;
use super::plan::Saved;
use super::stack::{Fault, Record, Stack};
use super::{Plan, Request, Sweep, rules};
use crate::ir::Binary::*;
use crate::ir::*;
use crate::program::Lowered;

/// The operand for the only element or word of something.
const ONLY: Value = Value::Const(Const { ty: Type::U32, bits: 0 });

pub fn adjoint(source: &Lowered, request: &Request, plan: &Plan) -> Lowered {
    let (body, mut r) = (&source.function.body, Rewriter::new(&source.function, ()));
    let interface = Interface::new(&mut r, source, request, Sweep::Adjoint);
    let (stack, (scopes, owners, sums)) = (Stack::new(source, &interface, &plan.slots), Default::default());
    let mut r = r.with_pass(Adjoint { plan, interface, stack, scopes, owners, sums, par: None });
    if let Some(&width) = plan.widths.get(&None) {
        r.pass.stack.pop_launch(&mut r.b, width);
    }
    r.enter(&[body]);
    for (index, &value) in request.result.iter().flat_map(|&first| (first..).zip(&body.yields)) {
        let (memory, element) = r.pass.interface.derivative(&mut r.b, index);
        let seed = r.b.load(memory, element, ONLY, Type::F32);
        r.add(value, seed);
    }
    r.reverse(body);
    for &(param, index) in &request.arguments {
        if let Some(adjoint) = r.take(body.params[param]) {
            let (memory, element) = r.pass.interface.derivative(&mut r.b, index);
            r.b.modify(Atomic::Add, memory, &[element, ONLY, adjoint]);
        }
    }
    r.pass.interface.finish(source, r.b, Sweep::Adjoint)
}

struct Adjoint<'a> {
    plan: &'a Plan<'a>,
    interface: Interface,
    stack: Stack<'a>,
    /// The blocks that are being reversed, from the outermost on.
    scopes: Vec<Scope>,
    /// The index in `scopes` of the block that defines each register.
    owners: FxHashMap<Reg, usize>,
    /// The variable in which inner blocks add to the adjoint of an outer value.
    sums: FxHashMap<Reg, Memory>,
    /// The index in `scopes` of the body of the current `par`.
    par: Option<usize>,
}

struct Scope {
    /// The builder's depth in this block.
    depth: usize,
    /// What this block has added to each adjoint so far.
    pending: BTreeMap<Reg, Value>,
}

/// Copying a block through this pass replays it.
impl Hook for Adjoint<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let plan = r.pass.plan;
        let is_computed = |reg: &Reg| plan.needed.contains(reg) && !plan.slots.contains_key(&Saved::Value(*reg));
        let computed = Vec::from_iter(inst.results.iter().copied().filter(is_computed));
        match inst.op {
            Op::Check(_) if plan.checks.contains(&inst.id) => {
                let condition = r.value(inst.args[0]);
                r.pass.stack.check(&mut r.b, Fault::Index, condition);
            }
            op if op.written().is_some_and(|memory| plan.tables.contains(&memory)) => r.copy(inst),
            _ if computed.is_empty() => {}
            Op::If => {
                let results = r.branch(inst, |r, side| {
                    r.replay(side);
                    let pairs = inst.results.iter().zip(&side.yields).filter(|(reg, _)| is_computed(reg));
                    pairs.map(|(_, &value)| r.value(value)).collect()
                });
                r.bind(&computed, &results);
            }
            _ => r.copy(inst),
        }
        r.fetch_all(&inst.results);
    }
}

impl Rewriter<Adjoint<'_>> {
    fn fetch_all(&mut self, regs: &[Reg]) {
        for &reg in regs {
            self.pass.stack.fetch(&mut self.b, Saved::Value(reg)).inspect(|&value| self.bind(&[reg], &[value]));
        }
    }

    fn replay(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| Hook::inst(self, inst));
    }

    /// Starts to reverse a block, or the head and the body of a loop.
    fn enter(&mut self, blocks: &[&Block]) {
        let index = self.pass.scopes.len();
        self.pass.scopes.push(Scope { depth: self.b.depth(), pending: BTreeMap::new() });
        for block in blocks {
            let regs = block.params.iter().chain(block.insts.iter().flat_map(|inst| &inst.results));
            self.pass.owners.extend(regs.filter(|&&reg| self.pass.plan.is_useful(reg)).map(|&reg| (reg, index)));
            self.replay(block);
            block.insts.iter().for_each(|inst| self.clear_shadow(inst));
        }
    }

    /// If `inst` declares an active variable, declares its shadow.
    fn clear_shadow(&mut self, inst: &Inst) {
        if let Op::Declare(local) = inst.op
            && self.pass.plan.activity.has_shadow(Memory::Local(local))
        {
            self.pass.interface.declare_shadow(&mut self.b, local);
        }
    }

    /// Ends the current block, and adds what it has found to the adjoints of outer values.
    fn leave(&mut self) {
        for (reg, adjoint) in self.pass.scopes.pop().expect("one was entered").pending {
            let (owner, b) = (self.pass.owners[&reg], &mut self.b);
            let declare = || Memory::Local(b.outside(self.pass.scopes[owner].depth, |b| b.local(vec![reg.ty])));
            let sum = *self.pass.sums.entry(reg).or_insert_with(declare);
            self.accumulate(sum, [ONLY, ONLY, adjoint], self.pass.par.is_some_and(|par| owner < par));
        }
    }

    fn accumulate(&mut self, memory: Memory, args: [Value; 3], is_shared: bool) {
        match is_shared {
            true => _ = self.b.atomic(Atomic::Add, memory, args.into(), &[]),
            false => _ = self.b.modify(Atomic::Add, memory, &args),
        }
    }

    fn add(&mut self, value: Value, adjoint: Value) {
        if let Some(reg) = value.reg().filter(|&reg| self.pass.plan.is_useful(reg)) {
            let pending = &mut self.pass.scopes.last_mut().expect("one was entered").pending;
            pending.entry(reg).and_modify(|sum| *sum = self.b.binary(Add, *sum, adjoint)).or_insert(adjoint);
        }
    }

    /// The whole adjoint of a register of the current block, once all its uses have been reversed.
    fn take(&mut self, reg: Reg) -> Option<Value> {
        if let Some(sum) = self.pass.sums.remove(&reg) {
            let inner = self.b.load(sum, ONLY, ONLY, reg.ty);
            self.add(reg.into(), inner);
        }
        self.pass.scopes.last_mut().expect("one was entered").pending.remove(&reg)
    }

    fn reverse(&mut self, block: &Block) {
        for inst in block.insts.iter().rev() {
            match inst.op {
                Op::Declare(_) => self.clear_shadow(inst),
                _ if !self.pass.plan.matters(inst) => {}
                Op::If => self.reverse_if(inst),
                Op::Loop => self.reverse_loop(inst),
                Op::Par => self.reverse_par(inst),
                Op::Swap(a, b) => self.pass.interface.swap_shadows(&mut self.b, [a, b]),
                op if let Some(memory) = op.memory() => self.reverse_access(inst, memory),
                _ => {
                    let Some(adjoint) = self.take(inst.results[0]) else { continue };
                    for k in rules::smooth_operands(inst) {
                        if self.pass.plan.is_useful(inst.args[k]) {
                            let term = rules::chain(self, inst, k, adjoint, inst.args[k].ty());
                            self.add(inst.args[k], term);
                        }
                    }
                }
            }
        }
    }

    fn reverse_access(&mut self, inst: &Inst, memory: Memory) {
        let (shadow, zero) = (self.pass.interface.shadows[&memory], Type::F32.zero());
        let (element, word) = (self.value(inst.args[0]), self.value(inst.args[1]));
        let is_shared = self.pass.par.is_some() && !self.pass.plan.private.contains(&memory);
        let adjoint = match inst.op {
            Op::Load(_) => {
                let adjoint = self.take(inst.results[0]);
                return adjoint.into_iter().for_each(|it| self.accumulate(shadow, [element, word, it], is_shared));
            }
            Op::Atomic(..) => self.b.load(shadow, element, word, Type::F32),
            _ if !self.pass.plan.is_useful(inst.args[2]) => return self.b.store(shadow, element, word, zero),
            // Of several iterations that store to one word, just one gets its adjoint.
            _ if is_shared => self.b.fetching(Atomic::Exchange, shadow, vec![element, word, zero]),
            _ => self.b.modify(Atomic::Exchange, shadow, &[element, word, zero]),
        };
        self.add(inst.args[2], adjoint);
    }

    fn reverse_if(&mut self, inst: &Inst) {
        let adjoints = Vec::from_iter(inst.results.iter().map(|&reg| self.take(reg)));
        self.branch(inst, |r, side| {
            r.enter(&[side]);
            side.yields.iter().zip(&adjoints).for_each(|(&value, it)| _ = it.inspect(|&it| r.add(value, it)));
            r.reverse(side);
            r.leave();
            Vec::new()
        });
    }

    fn trips(&mut self, inst: &Inst) -> Value {
        let Some(Counter { first, limit, .. }) = self.pass.plan.counter(inst) else {
            return self.pass.stack.fetch(&mut self.b, Saved::Trips(inst.id)).expect("the plan has saved it");
        };
        let (first, limit, b) = (self.value(first), self.value(limit), &mut self.b);
        let end = b.binary(Max, first, limit);
        let distance = b.binary(Sub, end, first);
        b.cast(distance, Type::U32)
    }

    /// Emits a loop over the same iterations from the last to the first. It carries the number of those that it has done,
    /// the address of the next record, and the adjoints of what the original carries.
    fn reverse_loop(&mut self, inst: &Inst) {
        let (head, body, plan) = (&inst.blocks[0], &inst.blocks[1], self.pass.plan);
        let useful = Vec::from_iter((0..head.params.len()).filter(|&index| plan.is_useful(head.params[index])));
        let mut finals = vec![Type::F32.zero(); useful.len()];
        for (&result, &value) in inst.results.iter().zip(&head.yields[1..]) {
            let Some(adjoint) = self.take(result) else { continue };
            match useful.iter().position(|&index| value == head.params[index].into()) {
                Some(at) => finals[at] = self.b.binary(Add, finals[at], adjoint),
                None => self.add(value, adjoint),
            }
        }
        let (trips, outer) = (self.trips(inst), self.pass.stack.record.clone());
        let last = self.pass.stack.fetch(&mut self.b, Saved::Records(inst.id)).unwrap_or(ONLY);
        let initial = [vec![0_u32.into(), last], finals].concat();
        self.b.forget_all();
        self.b.open();
        let carried = Vec::from_iter(initial.iter().map(|value| self.b.param(value.ty())));
        let (&[done, mut record], adjoints) = carried.split_first_chunk().expect("they come first");
        let exit = [&[self.b.binary(Lt, done, trips)], adjoints].concat();
        self.b.open();
        if let Some(&width) = plan.widths.get(&Some(inst.id)) {
            record = self.pass.stack.pop(&mut self.b, width, record);
        }
        let done = self.b.binary(Add, done, 1_u32);
        let round = self.b.binary(Sub, trips, done);
        self.bind_counters(inst, round);
        self.fetch_all(&head.params);
        self.enter(&[head, body]);
        useful.iter().zip(adjoints).for_each(|(&index, &adjoint)| self.add(body.yields[index], adjoint));
        self.reverse(body);
        let earlier = useful.iter().map(|&index| self.take(head.params[index]).unwrap_or(Type::F32.zero()));
        let next = [done, record].into_iter().chain(earlier).collect();
        self.leave();
        let firsts = self.b.close_loop(initial, exit, next);
        self.pass.stack.record = outer;
        useful.iter().zip(firsts).for_each(|(&index, adjoint)| self.add(inst.args[index], adjoint));
    }

    /// Computes the integers that a loop counts in steps, as they were in the iteration of this number.
    fn bind_counters(&mut self, inst: &Inst, round: Value) {
        for (param, &first) in inst.blocks[0].params.iter().zip(&inst.args) {
            let step = self.pass.plan.steps.get(param).and_then(|&step| self.lookup(step));
            if let (Some(first), Some(step)) = (self.lookup(first), step)
                && self.pass.plan.is_computed(*param)
            {
                let rounds = self.b.cast(round, param.ty);
                let distance = self.b.binary(Mul, rounds, step);
                let count = self.b.binary(Add, first, distance);
                self.bind(&[*param], &[count]);
            }
        }
    }

    fn reverse_par(&mut self, inst: &Inst) {
        let (extents, stack, b) = (self.values(&inst.args), &self.pass.stack, &mut self.b);
        for (buffer, words) in self.pass.plan.copies_for(inst) {
            let address = stack.fetch(b, Saved::Copy(inst.id, buffer)).expect("the plan has saved it");
            stack.transfer(b, buffer, words, address, false);
        }
        let address = stack.fetch(b, Saved::Records(inst.id)).unwrap_or(ONLY);
        b.forget_all();
        let record = Record { address, indices: b.open_par(&extents), extents: extents.clone() };
        self.bind(&inst.blocks[0].params, &record.indices);
        let outer = std::mem::replace(&mut self.pass.stack.record, record);
        self.pass.par = Some(self.pass.scopes.len());
        self.enter(&[&inst.blocks[0]]);
        self.reverse(&inst.blocks[0]);
        self.leave();
        (self.pass.stack.record, self.pass.par) = (outer, None);
        self.b.close_par(Op::Par, extents);
    }
}
