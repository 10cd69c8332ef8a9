//! Blocks, branches, loops and checks.

use naga::{BinaryOperator, Statement};

use super::{Expr, Writer, fault};
use crate::ir::{Block, Inst, Memory, Op, Reg, Type, Value};

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.op {
            Op::Declare(local) => self.declare(local),
            Op::Store(memory @ Memory::Buffer(_)) | Op::Atomic(_, memory) => self.write(inst, memory),
            Op::Load(memory) | Op::Store(memory) => self.access(inst, memory),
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
                let result = self.arithmetic(inst);
                self.define(&inst.results, [result]);
            }
        }
    }

    fn check(&mut self, site: u32, condition: Value, values: &[Value]) {
        let holds = self.value(condition);
        let fails = self.code.not(holds);
        let word = |&value: &Value| {
            let expr = self.value(value);
            self.code.decode(expr, value.ty(), Type::U32)
        };
        let words: Vec<Expr> = values.iter().map(word).collect();
        self.report.raise(&mut self.code, fails, site, &words);
    }

    /// A store or an atomic, which does not happen after a fault.
    fn write(&mut self, inst: &Inst, memory: Memory) {
        let (is_sound, results) = (self.report.is_sound(&mut self.code), self.variables(&inst.results));
        self.code.open();
        self.access(inst, memory);
        self.assign(&results, &inst.results.iter().map(|&reg| reg.into()).collect::<Vec<_>>());
        self.code.close_if(is_sound);
        self.receive(&inst.results, &results);
    }

    /// Values that leave a block go through variables.
    fn variables(&mut self, regs: &[Reg]) -> Vec<Expr> {
        regs.iter().map(|reg| self.code.scalar_variable(reg.ty)).collect()
    }

    fn assign(&mut self, variables: &[Expr], values: &[Value]) {
        for (&variable, value) in variables.iter().zip(self.values(values)) {
            self.code.store(variable, value);
        }
    }

    fn receive(&mut self, regs: &[Reg], variables: &[Expr]) {
        let loaded: Vec<Expr> = variables.iter().map(|&variable| self.code.load(variable)).collect();
        self.define(regs, loaded);
    }

    fn branch(&mut self, inst: &Inst) {
        let (condition, results) = (self.value(inst.args[0]), self.variables(&inst.results));
        let [accept, reject] = [&inst.blocks[0], &inst.blocks[1]].map(|block| {
            self.code.open();
            self.block(block);
            self.assign(&results, &block.yields);
            self.code.close()
        });
        self.code.statement(Statement::If { condition, accept, reject });
        self.receive(&inst.results, &results);
    }

    fn repeat(&mut self, inst: &Inst) {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let (carried, results) = (self.variables(&head.params), self.variables(&inst.results));
        self.assign(&carried, &inst.args);
        self.looped(|s, finished| {
            s.receive(&head.params, &carried);
            s.block(head);
            let (holds, is_sound) = (s.value(head.yields[0]), s.report.is_sound(&mut s.code));
            let goes_on = s.code.binary(BinaryOperator::LogicalAnd, holds, is_sound);
            let ends = s.code.not(goes_on);
            s.code.open();
            s.assign(&results, &head.yields[1..]);
            s.leave(finished);
            s.code.close_if(ends);
            s.block(body);
            s.assign(&carried, &body.yields);
        });
        self.receive(&inst.results, &results);
    }

    /// A loop that `body` ends with [`Self::leave`]. Ending in any other way is a fault.
    pub(super) fn looped(&mut self, body: impl FnOnce(&mut Self, Option<Expr>)) {
        let finished = self.options.cuts_loops.then(|| self.code.scalar_variable(Type::Bool));
        self.assign(finished.as_slice(), &[false.into()]);
        self.code.open();
        body(self, finished);
        let body = self.code.close();
        self.code.statement(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
        if let Some(finished) = finished {
            let finished = self.code.load(finished);
            let was_cut = self.code.not(finished);
            self.report.raise(&mut self.code, was_cut, fault::LOOP_CUT_OFF, &[]);
        }
    }

    pub(super) fn leave(&mut self, finished: Option<Expr>) {
        self.assign(finished.as_slice(), &[true.into()]);
        self.code.statement(Statement::Break);
    }
}
