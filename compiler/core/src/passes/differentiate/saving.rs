//! The first sweep of reverse mode: the kernel as it is, with stores that put what the plan saves on the stack.

use super::interface::Interface;
use super::plan::Saved;
use super::stack::{Fault, Record, Stack};
use super::{Plan, Request, Sweep};
use crate::ir::*;
use crate::program::Lowered;

pub fn saving(source: &Lowered, request: &Request, plan: &Plan) -> Lowered {
    let mut r = Rewriter::new(&source.function, ());
    let interface = Interface::new(&mut r, source, request, Sweep::Saving);
    let mut r = r.with_pass(Saving { plan, stack: Stack::new(source, &interface, &plan.slots), is_parallel: false });
    if let Some(&width) = plan.widths.get(&None) {
        r.pass.stack.push_launch(&mut r.b, width);
    }
    r.inline(&source.function.body);
    interface.finish(source, r.b, Sweep::Saving)
}

struct Saving<'a> {
    plan: &'a Plan<'a>,
    stack: Stack<'a>,
    is_parallel: bool,
}

impl Hook for Saving<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        match inst.op {
            Op::Loop => r.saving_loop(inst),
            Op::Par => r.saving_par(inst),
            // A copy has the size that its buffer had at the start of the launch.
            Op::Swap(a, b) if r.pass.plan.copies_swapped => {
                let is_equal = r.b.binary(Binary::Eq, r.pass.stack.size(a), r.pass.stack.size(b));
                r.pass.stack.check(&mut r.b, Fault::UnequalSwap, is_equal);
                r.copy(inst);
            }
            _ => r.copy(inst),
        }
        r.save_all(&inst.results);
    }
}

impl Rewriter<Saving<'_>> {
    fn save_all(&mut self, regs: &[Reg]) {
        for &reg in regs {
            let value = self.value(reg.into());
            self.pass.stack.save(&mut self.b, Saved::Value(reg), value);
        }
    }

    /// Copies a loop, which also carries its number of iterations so far and the address of its last record.
    fn saving_loop(&mut self, inst: &Inst) {
        let (head, body, outer) = (&inst.blocks[0], &inst.blocks[1], self.pass.stack.record.clone());
        let initial = [self.values(&inst.args), vec![0_u32.into(); 2]].concat();
        self.b.forget_all();
        self.b.open();
        let carried = Vec::from_iter(initial.iter().map(|value| self.b.param(value.ty())));
        let &[trips, mut last] = carried.last_chunk().expect("they were appended");
        self.bind(&head.params, &carried);
        head.insts.iter().for_each(|inst| self.copy(inst));
        let exit = [self.values(&head.yields), vec![trips, last]].concat();
        self.b.open();
        if let Some(&width) = self.pass.plan.widths.get(&Some(inst.id)) {
            last = self.pass.stack.push(&mut self.b, width, last, self.pass.is_parallel);
        }
        self.save_all(&head.params);
        head.insts.iter().for_each(|inst| self.save_all(&inst.results));
        let next = [self.inline(body), vec![self.b.binary(Binary::Add, trips, 1_u32), last]].concat();
        let results = self.b.close_loop(initial, exit, next);
        self.bind(&inst.results, &results);
        self.pass.stack.record = outer;
        for (thing, &value) in [Saved::Trips, Saved::Records].into_iter().zip(&results[inst.results.len()..]) {
            self.pass.stack.save(&mut self.b, thing(inst.id), value);
        }
    }

    fn saving_par(&mut self, inst: &Inst) {
        let (extents, plan, stack, b) = (self.values(&inst.args), self.pass.plan, &self.pass.stack, &mut self.b);
        for (buffer, words) in plan.copies_for(inst) {
            let address = stack.allocate(b, stack.size(buffer), words.len() as u32, false);
            stack.save(b, Saved::Copy(inst.id, buffer), address);
            stack.transfer(b, buffer, words, address, true);
        }
        let mut address = 0_u32.into();
        if let Some(&width) = plan.widths.get(&Some(inst.id)) {
            let count = extents.iter().fold(1_u32.into(), |count, &extent| b.binary(Binary::Mul, count, extent));
            address = stack.allocate(b, count, width, false);
            stack.save(b, Saved::Records(inst.id), address);
        }
        b.forget_all();
        let record = Record { address, indices: b.open_par(&extents), extents: extents.clone() };
        self.bind(&inst.blocks[0].params, &record.indices);
        let outer = std::mem::replace(&mut self.pass.stack.record, record);
        self.pass.is_parallel = true;
        self.inline(&inst.blocks[0]);
        (self.pass.stack.record, self.pass.is_parallel) = (outer, false);
        self.b.close_par(Op::Par, extents);
    }
}
