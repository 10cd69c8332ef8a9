//! Blocks, branches, loops and checks, under masks.

use inkwell::values::InstructionOpcode::And;

use super::emit::Val;
use super::groups;
use super::lanes::Vectoriser;
use super::shapes::UNIFORM;
use crate::ir::{Block, Inst, Op, Value};

impl<'a, 'c> Vectoriser<'a, 'c> {
    pub fn block(&mut self, block: &'a Block) {
        for step in groups::steps(block, self.plan) {
            let inst = step[0];
            let results = match inst.op {
                Op::Load(memory) => {
                    self.load(memory, &step);
                    continue;
                }
                Op::Declare(local) => self.declare(local),
                Op::Store(memory) => self.write(memory, &step),
                Op::Atomic(_, memory) if self.plan.is_private(inst) => self.write(memory, &step),
                Op::Atomic(op, memory) => self.atomic(op, memory, inst),
                Op::Check(site) => self.check(site, inst.args[0], &inst.args[1..]),
                Op::If => self.branch(inst),
                Op::Loop => self.repeat(inst),
                Op::Locate(_) | Op::Par | Op::Launch(_) | Op::Fetch(_) | Op::Swap(..) | Op::Hint | Op::Peek(_) => {
                    unreachable!("`{}` is not in tasks", inst.op)
                }
                Op::Unary(_)
                | Op::Binary(_)
                | Op::Fma
                | Op::Select
                | Op::Convert
                | Op::Bitcast
                | Op::Join
                | Op::Low
                | Op::High => {
                    vec![self.arithmetic(inst)]
                }
            };
            self.define(&inst.results, &results);
        }
    }

    /// Runs `block` with `mask` as the active lanes.
    fn masked(&mut self, mask: Val<'c>, block: &'a Block) {
        let outer = std::mem::replace(&mut self.mask, mask);
        self.block(block);
        self.mask = outer;
    }

    /// A fault in any lane ends the whole call.
    fn check(&mut self, site: u32, condition: Value, values: &[Value]) -> Vec<Val<'c>> {
        let e = self.e;
        let failing = e.op(And, self.mask, e.not(self.vector(condition)));
        let passes = if self.shapes.get(condition) == UNIFORM { self.held(condition) } else { self.none(failing) };
        let [after, fault] = e.fork(e.likely(passes));
        e.enter(fault);
        let lane = self.first_lane(failing);
        for (index, &value) in (0..).zip(values) {
            let is_scalar = self.shapes.get(value) == UNIFORM && value.ty() != crate::ir::Type::Bool;
            let word = if is_scalar { self.held(value) } else { e.extract(self.encode(value), lane) };
            e.store(e.word(self.scratch, e.int(index)), word);
        }
        e.finish(site + 1);
        e.enter(after);
        Vec::new()
    }

    fn branch(&mut self, inst: &'a Inst) -> Vec<Val<'c>> {
        let e = self.e;
        if self.shapes.get(inst.args[0]) == UNIFORM {
            return e.either(self.held(inst.args[0]), |holds| {
                let block = &inst.blocks[usize::from(!holds)];
                self.block(block);
                self.flowing_into(&inst.results, &block.yields)
            });
        }
        let condition = self.vector(inst.args[0]);
        let [then, otherwise] =
            [(condition, &inst.blocks[0]), (e.not(condition), &inst.blocks[1])].map(|(taken, block)| {
                if block.insts.is_empty() {
                    return self.flowing_into(&inst.results, &block.yields);
                }
                let mask = e.op(And, self.mask, taken);
                e.either(self.none(mask), |skipped| {
                    if skipped {
                        return self.zeros(&inst.results);
                    }
                    self.masked(mask, block);
                    self.flowing_into(&inst.results, &block.yields)
                })
            });
        then.into_iter().zip(otherwise).map(|(a, b)| self.blend(condition, a, b)).collect()
    }

    /// A lane that has left a divergent loop goes on computing, but has no effect. Only the
    /// results are blended, which keeps blends out of the chain from one iteration to the next.
    fn repeat(&mut self, inst: &'a Inst) -> Vec<Val<'c>> {
        let (e, head, body) = (self.e, &inst.blocks[0], &inst.blocks[1]);
        let diverges = self.shapes.get(head.yields[0]) != UNIFORM;
        let state = if diverges { [vec![self.mask], self.zeros(&inst.results)].concat() } else { Vec::new() };
        let start = e.join(&[self.flowing_into(&head.params, &inst.args), state].concat());
        let carried = start.values();
        self.define(&head.params, &carried);
        let state = &carried[head.params.len()..];

        let mut mask = state.first().copied().unwrap_or(self.mask);
        self.masked(mask, head);
        let mut results = self.flowing_into(&inst.results, &head.yields[1..]);
        let ends = if diverges {
            results.iter_mut().zip(&state[1..]).for_each(|(new, &kept)| *new = self.blend(mask, *new, kept));
            mask = e.op(And, mask, self.vector(head.yields[0]));
            self.none(mask)
        } else {
            e.not(self.held(head.yields[0]))
        };
        let [after, inside] = e.fork(ends);
        e.enter(inside);
        self.masked(mask, body);
        let state = if diverges { [&[mask], &*results].concat() } else { Vec::new() };
        e.jump_to(&start, &[self.flowing_into(&head.params, &body.yields), state].concat());
        e.enter(after);
        results
    }
}
