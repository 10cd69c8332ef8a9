//! Decides how the adjoint sweep gets the values of the original kernel that its rules and addresses need.
//!
//! It computes most of them again. It cannot do that for a *volatile* value, which comes from memory that the kernel
//! writes, nor cheaply for what a loop carries or gives. The saving sweep puts those in *records* on the stack: there is one
//! for the launch, and one for each iteration of a loop. So the adjoint sweep never writes the kernel's own fields in a
//! loop, and updates in place need no further care.
//!
//! A `par` that reads a written buffer many times over, but does not write it itself, saves a copy of the buffer instead.
//! A loop that only sums over such reads, as that of an n-body force does, then needs no records at all.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::prepare::declared_in;
use super::{Activity, Request, rules};
use crate::analysis::Taint;
use crate::ir::*;
use crate::program::Lowered;

/// Something that has words in a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Saved {
    Value(Reg),
    /// The number of iterations of a serial loop.
    Trips(InstId),
    /// The address of the records of a `par`, or of the last record of a serial loop.
    Records(InstId),
    /// The address of the copy of a buffer that a `par` reads.
    Copy(InstId, BufferId),
}

/// The words of each element that a copy holds, with their types.
pub type Words = BTreeSet<(u32, Type)>;

pub struct Plan<'a> {
    pub activity: &'a Activity,
    /// The active values on which the gradient of something that the kernel writes or returns depends.
    useful: FxHashSet<Reg>,
    pub needed: FxHashSet<Reg>,
    /// The checks and the variables of constant contents that the adjoint sweep repeats.
    pub checks: FxHashSet<InstId>,
    pub tables: FxHashSet<Memory>,
    /// The first word of each thing in its record.
    pub slots: FxHashMap<Saved, u32>,
    /// The size of the records of each loop that has some, and with `None` that of the launch's record.
    pub widths: FxHashMap<Option<InstId>, u32>,
    pub copies: BTreeMap<(InstId, BufferId), Words>,
    /// Whether one of those is of a buffer that the kernel swaps.
    pub copies_swapped: bool,
    /// The step of each carried integer that grows by the same amount in each iteration.
    pub steps: FxHashMap<Reg, Value>,
    /// The variables that belong to one iteration of a `par`.
    pub private: FxHashSet<Memory>,
    saved: FxHashSet<Saved>,
    volatile: FxHashSet<InstId>,
    /// The `par` of each load from a buffer that is copied for that loop.
    copied_loads: FxHashMap<InstId, InstId>,
    /// The values that may come out differently when they are computed again, since floats can be fused differently.
    inexact: Taint,
    definitions: Vec<Option<&'a Inst>>,
    source: &'a Lowered,
}

impl<'a> Plan<'a> {
    pub fn new(source: &'a Lowered, request: &Request, activity: &'a Activity) -> Self {
        let (body, definitions) = (&source.function.body, source.function.definitions());
        let rounds = |inexact: &Taint, inst: &Inst| {
            let is_arithmetic = matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Convert);
            !matches!(inst.op, Op::Par | Op::Loop)
                && (is_arithmetic && inst.results[0].ty.is_float() || inexact.has_any(&inst.args))
        };
        let pars = body.filter(|inst| inst.op == Op::Par);
        let (useful, needed, checks, tables, slots, widths, copies, steps, saved, volatile, copied_loads) =
            Default::default();
        let mut plan = Self {
            activity,
            useful,
            needed,
            checks,
            tables,
            slots,
            widths,
            copies,
            copies_swapped: false,
            steps,
            private: pars.iter().flat_map(|par| declared_in(&par.blocks[0])).collect(),
            saved,
            volatile,
            copied_loads,
            inexact: Taint::new(&[]).spread(body, rounds),
            definitions,
            source,
        };
        plan.find_volatile(&pars);
        body.filter(Inst::is_loop).into_iter().for_each(|inst| plan.find_steps(inst));
        body.yields.iter().filter(|_| request.result.is_some()).for_each(|&value| plan.make_useful(value));
        plan.settle(|plan| plan.useful.len(), Self::spread_use);
        plan.settle(|plan| plan.needed.len() + plan.saved.len() + plan.tables.len(), Self::spread_need);
        plan.assign_slots(body, None);
        let is_copied = |buffer| plan.copies.keys().any(|&(_, copied)| copied == buffer);
        plan.copies_swapped = body.any(&|inst| matches!(inst.op, Op::Swap(a, b) if is_copied(a) || is_copied(b)));
        plan
    }

    /// Whether `value` has an adjoint.
    pub fn is_useful(&self, value: impl Into<Value>) -> bool {
        value.into().reg().is_some_and(|reg| self.useful.contains(&reg))
    }

    /// Whether the adjoint sweep has anything to do for `inst`.
    pub fn matters(&self, inst: &Inst) -> bool {
        inst.any(&|inst| match inst.op {
            Op::Swap(buffer, _) => self.activity.has_shadow(Memory::Buffer(buffer)),
            Op::Store(_) => self.activity.shadowed(inst).is_some(),
            Op::Atomic(..) => self.activity.shadowed(inst).is_some() && self.is_useful(inst.args[2]),
            _ => inst.defined().any(|reg| self.is_useful(reg)),
        })
    }

    /// Whether the results of `inst` are saved, if they are needed.
    pub fn is_opaque(&self, inst: &Inst) -> bool {
        inst.any(&|inst| matches!(inst.op, Op::Loop | Op::Par) || self.volatile.contains(&inst.id))
    }

    /// The counter from which the trip count of a loop can be computed again.
    pub fn counter(&self, inst: &Inst) -> Option<Counter> {
        let head = &inst.blocks[0];
        let mut inner = head.params.iter().chain(head.insts.iter().flat_map(|inst| &inst.results));
        let is_whole = |it: &&Counter| it.test == head.yields[0] && inner.all(|&reg| it.limit != reg.into());
        inst.counters().iter().find(is_whole).filter(|it| !self.inexact.has_any(&[it.first, it.limit])).copied()
    }

    fn find_volatile(&mut self, pars: &[&Inst]) {
        let (body, buffers) = (&self.source.function.body, &self.source.buffers);
        let mut written = body.written();
        body.walk(&mut |inst| {
            if let Op::Swap(a, b) = inst.op {
                written.extend([a, b].map(Memory::Buffer));
            }
        });
        tables(body).iter().for_each(|table| _ = written.remove(table));
        for par in pars {
            let loops = par.blocks[0].filter(Inst::is_loop);
            for (buffer, loads) in buffer_accesses(&par.blocks[0]) {
                let memory = Memory::Buffer(buffer);
                let is_read_often = loads.len() > buffers[buffer.index()].element_words as usize
                    || loops.iter().any(|repeat| repeat.any(&|inst| inst.op == Op::Load(memory)));
                let is_changed_elsewhere =
                    written.contains(&memory) && loads.iter().all(|it| it.op.written().is_none());
                if is_read_often && is_changed_elsewhere && buffer.index() < self.source.arguments() {
                    self.copied_loads.extend(loads.iter().map(|load| (load.id, par.id)));
                }
            }
        }
        let is_volatile = |inst: &Inst| {
            let is_written = inst.op.memory().is_some_and(|memory| written.contains(&memory));
            is_written && !inst.results.is_empty() && !self.copied_loads.contains_key(&inst.id)
        };
        self.volatile = body.filter(is_volatile).iter().map(|inst| inst.id).collect();
    }

    fn find_steps(&mut self, inst: &Inst) {
        let inner = inst.defined_within();
        for (&param, next) in inst.blocks[0].params.iter().zip(&inst.blocks[1].yields) {
            if let Some(sum) = next.reg().and_then(|reg| self.definitions[reg.index()])
                && let (Op::Binary(Binary::Add), &[a, b]) = (sum.op, &*sum.args)
                && let Some([_, step]) = [[a, b], [b, a]].into_iter().find(|[own, _]| *own == param.into())
                && param.ty.is_integer()
                && step.reg().is_none_or(|reg| !inner.contains(&reg))
            {
                self.steps.insert(param, step);
            }
        }
    }

    /// Runs `visit` on all instructions, from the last to the first, until `size` stops growing.
    fn settle(&mut self, size: fn(&Self) -> usize, visit: fn(&mut Self, &Inst)) {
        let (all, mut before) = (self.source.function.body.filter(|_| true), None);
        while before.replace(size(self)) != Some(size(self)) {
            all.iter().rev().for_each(|inst| visit(self, inst));
        }
    }

    fn make_useful(&mut self, value: Value) {
        self.useful.extend(value.reg().filter(|&reg| self.activity.is_active(reg)));
    }

    fn spread_use(&mut self, inst: &Inst) {
        if inst.op.is_pure() && self.is_useful(inst.results[0]) {
            rules::smooth_operands(inst).for_each(|k| self.make_useful(inst.args[k]));
        } else if inst.op.written().is_some() && self.activity.shadowed(inst).is_some() {
            self.make_useful(inst.args[2]);
        }
        for (reg, value) in inst.flows() {
            if self.is_useful(reg) {
                self.make_useful(value);
            }
        }
    }

    fn need(&mut self, values: &[Value]) {
        self.needed.extend(values.iter().filter_map(|value| value.reg()));
    }

    /// Needs values that decide which records there are, and so must be just what they were.
    fn need_exactly(&mut self, values: &[Value]) {
        self.need(values);
        let inexact = values.iter().filter_map(|value| value.reg()).filter(|&reg| self.inexact.has(reg));
        self.saved.extend(inexact.map(Saved::Value));
    }

    pub fn is_computed(&self, reg: Reg) -> bool {
        self.needed.contains(&reg) && !self.saved.contains(&Saved::Value(reg))
    }

    fn spread_need(&mut self, inst: &Inst) {
        if self.matters(inst) {
            self.need_for_adjoint(inst);
        }
        let computed = Vec::from_iter(inst.results.iter().copied().filter(|&reg| self.is_computed(reg)));
        match inst.op {
            _ if !computed.is_empty() && self.is_opaque(inst) => {
                self.saved.extend(computed.into_iter().map(Saved::Value))
            }
            _ if !computed.is_empty() => {
                self.need(&inst.args);
                inst.flows().filter(|(reg, _)| computed.contains(reg)).for_each(|(_, value)| self.need(&[value]));
                self.need_memory(inst);
            }
            Op::Store(memory) if self.tables.contains(&memory) => self.need(&inst.args),
            // An index that is computed again may be off by one, so its bounds check stays.
            Op::Check(_) => {
                if let Some(test) = inst.args[0].reg().and_then(|reg| self.definitions[reg.index()])
                    && matches!(test.op, Op::Binary(Binary::Lt | Binary::Le))
                    && test.args[0].reg().is_some_and(|index| index.ty.is_integer() && self.needed.contains(&index))
                {
                    self.need(&inst.args[..1]);
                    self.checks.insert(inst.id);
                }
            }
            _ => {}
        }
    }

    fn need_memory(&mut self, load: &Inst) {
        match (load.op, self.copied_loads.get(&load.id)) {
            (Op::Load(table @ Memory::Local(_)), _) => _ = self.tables.insert(table),
            (Op::Load(Memory::Buffer(buffer)), Some(&par)) => {
                self.saved.insert(Saved::Copy(par, buffer));
                let words = self.copies.entry((par, buffer)).or_default();
                let all = 0..self.source.buffers[buffer.index()].element_words;
                match load.constant_word() {
                    Some(word) => _ = words.insert((word, load.access_type())),
                    None => words.extend(all.map(|word| (word, Type::U32))),
                }
            }
            _ => {}
        }
    }

    fn need_for_adjoint(&mut self, inst: &Inst) {
        match inst.op {
            op if op.is_pure() => {
                let useful = Vec::from_iter(rules::smooth_operands(inst).filter(|&k| self.is_useful(inst.args[k])));
                useful.into_iter().for_each(|k| self.need(&rules::reads(inst, k)));
            }
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => self.need(&inst.args[..2]),
            Op::If if !self.is_opaque(inst) => self.need(&inst.args),
            Op::If | Op::Par => self.need_exactly(&inst.args),
            Op::Loop => {
                match self.counter(inst) {
                    Some(Counter { first, limit, .. }) => self.need(&[first, limit]),
                    None => _ = self.saved.insert(Saved::Trips(inst.id)),
                }
                for (&param, &first) in inst.blocks[0].params.iter().zip(&inst.args) {
                    match self.steps.get(&param) {
                        _ if !self.is_computed(param) => {}
                        Some(&step) => self.need(&[first, step]),
                        None => _ = self.saved.insert(Saved::Value(param)),
                    }
                }
            }
            _ => {}
        }
    }

    /// Gives what is saved in `block` its words in the record of `owner`.
    fn assign_slots(&mut self, block: &Block, owner: Option<InstId>) {
        let values = |regs: &[Reg]| Vec::from_iter(regs.iter().copied().map(Saved::Value));
        let mut things = values(&block.params);
        for inst in &block.insts {
            let own = if matches!(inst.op, Op::Loop | Op::Par) { Some(inst.id) } else { owner };
            inst.blocks.iter().for_each(|inner| self.assign_slots(inner, own));
            if own != owner && self.widths.contains_key(&own) {
                self.saved.insert(Saved::Records(inst.id));
            }
            things.extend([Saved::Trips(inst.id), Saved::Records(inst.id)].into_iter().chain(values(&inst.results)));
            things.extend(self.copies_for(inst).map(|(buffer, _)| Saved::Copy(inst.id, buffer)));
        }
        for thing in things.into_iter().filter(|thing| self.saved.contains(thing)) {
            let width = self.widths.entry(owner).or_default();
            self.slots.insert(thing, *width);
            *width += if let Saved::Value(reg) = thing { reg.ty.size() } else { 1 };
        }
    }

    pub fn copies_for(&self, par: &Inst) -> impl Iterator<Item = (BufferId, &Words)> {
        let range = self.copies.range((par.id, BufferId(0))..=(par.id, BufferId(u32::MAX)));
        range.map(|(&(_, buffer), words)| (buffer, words))
    }
}

/// The variables that are filled where they are declared, and are only read from then on.
fn tables(body: &Block) -> Vec<Memory> {
    let mut accesses = BTreeMap::<Memory, Vec<&Inst>>::new();
    let mut siblings = FxHashMap::default();
    body.walk(&mut |inst| {
        siblings.extend(inst.blocks.iter().flat_map(|block| block.insts.iter().map(|it| (it.id, block.insts[0].id))));
        if let Some(local @ Memory::Local(_)) = inst.op.touched() {
            accesses.entry(local).or_default().push(inst);
        }
    });
    let is_table = |all: &[&Inst]| {
        let fills =
            |inst: &&&Inst| matches!(inst.op, Op::Store(_)) && siblings.get(&inst.id) == siblings.get(&all[0].id);
        all[1..].iter().skip_while(fills).all(|inst| matches!(inst.op, Op::Load(_)))
    };
    accesses.into_iter().filter(|(_, all)| is_table(all)).map(|(local, _)| local).collect()
}
