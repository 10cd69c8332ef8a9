//! Emits blocks, branches, loops and checks.

use naga::{BinaryOperator, Statement};

use super::teams::has_barrier;
use super::{Code, Expr, Writer};
use crate::ir::{Block, Inst, Memory, Op, Reg, Type, Value, is_cheap};
use crate::passes::workgroups::GROUP_SIZE;

/// The most instructions in a short part of a loop.
const SHORT: usize = 32;
/// How many iterations of a short loop of cheap arithmetic run between two branches.
const BATCH: usize = 4;

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &Block) {
        self.vectors.forget_loads();
        block.insts.iter().for_each(|inst| self.inst(inst));
        self.vectors.forget_loads();
    }

    pub(super) fn inst(&mut self, inst: &Inst) {
        use Op::*;
        match inst.op {
            Declare(local) => self.declare(local),
            Load(Memory::Buffer(buffer)) | Store(Memory::Buffer(buffer)) if self.storage[&buffer].lanes > 1 => {
                self.vector_access(inst, buffer, self.storage[&buffer])
            }
            Store(memory @ Memory::Buffer(_)) | Atomic(_, memory) => self.write(inst, memory),
            Load(memory) | Store(memory) => self.access(inst, memory),
            Check(site) => self.check(site, inst.args[0], &inst.args[1..]),
            Barrier => self.meet(),
            If => self.branch(inst),
            Loop if self.team.is_some() && has_barrier(inst) => self.repeat_together(inst),
            Loop => self.repeat(inst),
            Locate(_) | Par | InnerPar | Order(_) | Launch(_) | Fetch(_) | Swap(..) | Hint | Peek(_) | Crowded
            | FirstLane => {
                unreachable!("`{}` is not in tasks", inst.op)
            }
            Unary(_) | Binary(_) | Fma | Select | Convert | Bitcast | Join | Low | High => {
                let result = self.arithmetic(inst);
                self.define(&inst.results, [result]);
            }
        }
    }

    fn check(&mut self, site: u32, condition: Value, values: &[Value]) {
        let holds = self.value(condition);
        let word = |&value: &Value| {
            let expr = self.value(value);
            self.code.decode(expr, value.ty(), Type::U32)
        };
        let words: Vec<Expr> = values.iter().map(word).collect();
        self.report.require(&mut self.code, holds, site + 1, &words);
    }

    /// Emits a store or an atomic, which is skipped after a fault.
    fn write(&mut self, inst: &Inst, memory: Memory) {
        let results = self.variables(&inst.results);
        self.unless_faulted(|s| {
            if !s.reduce_locally(inst) {
                s.access(inst, memory);
            }
            s.assign(&results, &inst.results.iter().map(|&reg| reg.into()).collect::<Vec<_>>());
        });
        self.receive(&inst.results, &results);
    }

    pub(super) fn unless_faulted(&mut self, write: impl FnOnce(&mut Self)) {
        if !self.can_fault {
            return write(self);
        }
        let is_fault_free = self.report.is_fault_free(&mut self.code);
        self.code.open();
        write(self);
        self.code.close_if(is_fault_free);
    }

    /// Makes a variable for each register. naga has no block results, so values leave a block through variables.
    pub(super) fn variables(&mut self, regs: &[Reg]) -> Vec<Expr> {
        regs.iter().map(|reg| self.code.scalar_variable(reg.ty)).collect()
    }

    pub(super) fn assign(&mut self, variables: &[Expr], values: &[Value]) {
        for (&variable, value) in variables.iter().zip(self.values(values)) {
            self.code.store(variable, value);
        }
    }

    pub(super) fn receive(&mut self, regs: &[Reg], variables: &[Expr]) {
        let loaded: Vec<Expr> = variables.iter().map(|&variable| self.code.load(variable)).collect();
        self.define(regs, loaded);
    }

    fn branch(&mut self, inst: &Inst) {
        let condition =
            if self.team.is_some() && has_barrier(inst) { self.common(inst.args[0]) } else { self.value(inst.args[0]) };
        let results = self.variables(&inst.results);
        let [accept, reject] = [&inst.blocks[0], &inst.blocks[1]].map(|block| {
            self.code.open();
            self.block(block);
            self.assign(&results, &block.yields);
            self.code.close()
        });
        self.code.statement(Statement::If { condition, accept, reject });
        self.receive(&inst.results, &results);
    }

    /// Emits a loop. If the head is short and the body is long, the head is written twice, so that the test comes last.
    fn repeat(&mut self, inst: &Inst) {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let (carried, results) = (self.variables(&head.params), self.variables(&inst.results));
        let bound = inst.counters().is_empty().then(|| self.code.start_bound());
        let test = |s: &mut Self| {
            s.receive(&head.params, &carried);
            s.block(head);
            s.assign(&results, &head.yields[1..]);
            let (holds, is_fault_free) = (s.value(head.yields[0]), s.report.is_fault_free(&mut s.code));
            let goes_on = s.code.binary(BinaryOperator::And, holds, is_fault_free);
            s.code.within(bound, goes_on)
        };
        let round = |s: &mut Self| {
            s.block(body);
            s.assign(&carried, &body.yields);
        };
        self.assign(&carried, &inst.args);
        self.loop_depth += 1;
        let is_short = |block: &Block| block.insts.len() <= SHORT && block.insts.iter().all(|inst| inst.op.is_pure());
        if head.insts.len() + body.insts.len() <= SHORT && head.insts.iter().chain(&body.insts).all(is_cheap) {
            self.looped(|s| {
                let goes_on = s.batch(inst, &carried, &results);
                s.code.within(bound, goes_on)
            });
        } else if is_short(head) && !is_short(body) {
            let starts = test(self);
            self.code.open();
            self.looped(|s| {
                s.receive(&head.params, &carried);
                s.block(head);
                round(s);
                test(s)
            });
            self.code.close_if(starts);
        } else {
            self.code.open();
            let is_next = |inst: &Inst| inst.results.iter().any(|&reg| body.yields.contains(&reg.into()));
            if head.any(&|inst| !inst.op.is_pure() || is_next(inst)) {
                self.add_exit();
            }
            let goes_on = test(self);
            self.code.break_unless(goes_on);
            round(self);
            self.code.close_loop();
        }
        self.loop_depth -= 1;
        if self.loop_depth == 0 && self.may_be_cut {
            self.require_loops_left();
        }
        self.receive(&inst.results, &results);
    }

    /// Emits several iterations with no branch, and gives whether the loop goes on. Iterations after the loop's end
    /// change no result.
    fn batch(&mut self, repeat: &Inst, carried: &[Expr], results: &[Expr]) -> Expr {
        let (head, body) = (&repeat.blocks[0], &repeat.blocks[1]);
        self.receive(&head.params, carried);
        let (mut goes_on, mut exit) = (self.report.is_fault_free(&mut self.code), Vec::new());
        for round in 0..BATCH {
            self.block(head);
            let (holds, now) = (self.value(head.yields[0]), self.values(&head.yields[1..]));
            exit = match round {
                0 => now,
                _ => now.into_iter().zip(exit).map(|(now, before)| self.code.select(goes_on, now, before)).collect(),
            };
            goes_on = self.code.binary(BinaryOperator::And, goes_on, holds);
            self.block(body);
            let next = Vec::from_iter(body.yields.iter().map(|&value| self.at_run_time(value)));
            self.define(&head.params, next);
        }
        self.assign(carried, &Vec::from_iter(head.params.iter().map(|&reg| reg.into())));
        results.iter().zip(exit).for_each(|(&variable, value)| self.code.store(variable, value));
        goes_on
    }

    /// Gives a value as an expression that is not constant. WGSL refuses a shader in which a constant expression
    /// overflows or divides by zero.
    fn at_run_time(&mut self, value: Value) -> Expr {
        let expr = self.value(value);
        if value.constant().is_none() {
            return expr;
        }
        let variable = self.code.scalar_variable(value.ty());
        self.code.store(variable, expr);
        self.code.load(variable)
    }

    /// Repeats `body` for as long as it gives `true`.
    pub(super) fn looped(&mut self, body: impl FnOnce(&mut Self) -> Expr) {
        self.code.open();
        self.add_exit();
        let goes_on = body(self);
        self.code.break_unless(goes_on);
        self.code.close_loop();
    }

    /// Starts a loop with a way out that is never taken, for software adapters.
    ///
    /// Mesa 22 and SwiftShader go on computing for lanes that have left a loop, and code after the loop then sees those
    /// values. If the loop has two exits, they keep the values in a masked register instead. A loop needs none of this if
    /// the code before its test gives the same values in every later iteration.
    ///
    /// Each exit has a test of its own on the invocation's number. The driver would remove a test that it has seen
    /// before, or one that depends only on the launch's words.
    fn add_exit(&mut self) {
        if let Some(lane) = self.lane.filter(|_| self.options.loses_loop_values) {
            self.exits += 1;
            let always = self.code.with_constant(BinaryOperator::NotEqual, lane, GROUP_SIZE + self.exits);
            self.code.break_unless(always);
        }
    }

    /// Runs `body` for each number from `first` up to `end`.
    pub(super) fn count(&mut self, first: Expr, end: Expr, step: u32, body: impl FnOnce(&mut Self, Expr)) {
        let (counter, starts) =
            (self.code.scalar_variable(Type::U32), self.code.binary(BinaryOperator::Less, first, end));
        self.code.store(counter, first);
        self.code.open();
        self.looped(|s| {
            let number = s.code.load(counter);
            body(s, number);
            let next = s.code.with_constant(BinaryOperator::Add, number, step);
            s.code.store(counter, next);
            s.code.binary(BinaryOperator::Less, next, end)
        });
        self.code.close_if(starts);
    }
}

impl Code {
    /// Makes the two words that count the rounds of a loop which may never end. A driver can assume that every loop ends,
    /// and remove the checks around one that does not, so such a loop is ended after about 2⁶⁴ rounds.
    ///
    /// naga can add such a bound too, but its count starts from a constant. Microsoft's FXC then tries to unroll the loop,
    /// which takes twenty times as long as compiling the shader.
    pub(super) fn start_bound(&mut self) -> [Expr; 2] {
        [(); 2].map(|()| {
            let (variable, zero) = (self.scalar_variable(Type::U32), self.hidden_zero());
            self.store(variable, zero);
            variable
        })
    }

    /// Counts a round, and gives whether a loop that `goes_on` is still within its bound, if it has one.
    pub(super) fn within(&mut self, bound: Option<[Expr; 2]>, goes_on: Expr) -> Expr {
        let Some(variables) = bound else { return goes_on };
        let [low, high] = variables.map(|variable| self.load(variable));
        let (low, carried) =
            (self.with_constant(BinaryOperator::Add, low, 1_u32), self.with_constant(BinaryOperator::Add, high, 1_u32));
        let has_wrapped = self.with_constant(BinaryOperator::Equal, low, 0_u32);
        let high = self.select(has_wrapped, carried, high);
        variables.into_iter().zip([low, high]).for_each(|(variable, word)| self.store(variable, word));
        let is_within = self.with_constant(BinaryOperator::NotEqual, high, u32::MAX);
        self.binary(BinaryOperator::And, goes_on, is_within)
    }
}
