//! Faults on a GPU. An invocation notes a failed check in variables, and publishes it in the launch's fault record when
//! it ends. Later tasks of the launch see that record, and do nothing.

use naga::{AtomicFunction, BinaryOperator as B, GlobalVariable, Handle, Scalar, Statement, TypeInner};

use super::shape::ShapeArithmetic;
use super::{Binding, Code, Expr, Options, Writer, fault, short};
use crate::ir::{Arithmetic, Binary, Inst, Op, Type};
use crate::{Buffer, Program, Task};

/// Whether a task can be dispatched after one that has faulted in the same launch. The host does not wait to find
/// that out, so such a task looks at the launch's record first.
pub fn follows_fault(program: &Program, task: usize, options: Options) -> bool {
    // Tasks are numbered in the order of the host code, but a loop runs its later ones before its earlier ones too.
    let mut earlier = task;
    program.host.body.walk(&mut |inst| {
        if inst.is_loop() && inst.any(&|inst| inst.op == Op::Launch(task as u32)) {
            inst.walk(&mut |inst| {
                if let Op::Launch(other) = inst.op {
                    earlier = earlier.max(other as usize + 1);
                }
            });
        }
    });
    let can_fault = |task: &Task, inst: &Inst| match inst.op {
        Op::Check(_) => true,
        Op::Loop | Op::InnerPar | Op::Atomic(..) => options.is_llvmpipe,
        Op::Store(memory) if Buffer::short_words(&program.buffers, memory).is_some() => {
            options.is_llvmpipe && short::stores_may_race(task)
        }
        _ => false,
    };
    program.tasks[..earlier].iter().any(|task| task.function.body.any(&|inst| can_fault(task, inst)))
}

/// The variables that hold an invocation's fault. A check only fills these in, so that the code that publishes a fault
/// is emitted once.
pub struct Report {
    ticket: Expr,
    is_fault_free: Expr,
    /// The variables for the site and the values, as many as any check has. If there are none, nothing can fault.
    words: Vec<Expr>,
    /// In a team, the variable that says whether the invocation has stopped for the fault of another.
    is_bystander: Option<Expr>,
    /// Whether a check has been emitted since the last [`Self::stop_if`].
    pub has_news: bool,
}

impl Report {
    pub fn declare(code: &mut Code, ticket: Expr) -> Self {
        let (is_fault_free, yes) = (code.scalar_variable(Type::Bool), code.constant(true));
        code.store(is_fault_free, yes);
        Self { ticket, is_fault_free, words: Vec::new(), is_bystander: None, has_news: false }
    }

    /// Makes the invocation act as after a fault if `has_failed`, and leaves publishing to the one that has that fault.
    pub fn stop_if(&mut self, code: &mut Code, has_failed: Expr) {
        let variable = *self.is_bystander.get_or_insert_with(|| code.scalar_variable(Type::Bool));
        let is_fault_free = self.is_fault_free(code);
        let (stops, yes, no) =
            (code.binary(B::And, is_fault_free, has_failed), code.constant(true), code.constant(false));
        code.open();
        code.store(variable, yes);
        code.store(self.is_fault_free, no);
        code.close_if(stops);
        self.has_news = false;
    }

    /// Whether the invocation has had no fault so far.
    pub fn is_fault_free(&self, code: &mut Code) -> Expr {
        code.load(self.is_fault_free)
    }

    /// Notes a fault unless `holds`, if it is the first. `site` is as in a record.
    ///
    /// The iteration then runs on, but writes no buffer and repeats no loop, and its loads are kept in bounds as
    /// [`Options::checks_bounds`] says. A `return` would be simpler, but a barrier needs every invocation. Mesa also
    /// nests all that follows each `return`, and its software adapter goes wrong about 80 levels deep.
    pub fn require(&mut self, code: &mut Code, holds: Expr, site: u32, values: &[Expr]) {
        self.has_news = true;
        while self.words.len() <= values.len() {
            self.words.push(code.scalar_variable(Type::U32));
        }
        let (is_fault_free, fails) = (self.is_fault_free(code), code.not(holds));
        let (is_first, stays_fault_free) =
            (code.binary(B::And, is_fault_free, fails), code.binary(B::And, is_fault_free, holds));
        code.store(self.is_fault_free, stays_fault_free);
        code.open();
        let site = code.constant(site);
        self.words.iter().zip([site].iter().chain(values)).for_each(|(&variable, &value)| code.store(variable, value));
        code.close_if(is_first);
    }
}

impl Writer<'_> {
    /// The fault records, and the first word of the launch's own.
    fn record(&mut self) -> (Handle<GlobalVariable>, Expr) {
        let ty = self.code.array(TypeInner::Atomic(Scalar::U32), None);
        let records = self.records.unwrap_or_else(|| self.bind(Binding::Faults, "faults", ty));
        self.records = Some(records);
        let record = self.code.with_constant(B::Modulo, self.report.ticket, fault::RECORDS as u32);
        (records, self.code.with_constant(B::Multiply, record, fault::WORDS as u32))
    }

    /// Whether the launch has published no fault so far.
    pub(super) fn launch_is_fault_free(&mut self) -> Expr {
        const { assert!(fault::TICKET == 0) };
        let (records, first) = self.record();
        let pointer = self.code.element(records, first);
        let ticket = self.code.load(pointer);
        self.code.with_constant(B::Equal, ticket, 0_u32)
    }

    /// Faults if the driver has used up the invocation's budget of loop iterations. From then on every loop runs only
    /// once, which a probe loop of four iterations reveals. The driver cannot know that a ticket is never zero, so it
    /// cannot unroll the probe, but it may count one iteration ahead.
    pub(super) fn require_loops_left(&mut self) {
        if !self.options.is_llvmpipe {
            return;
        }
        let code = &mut self.code;
        let (ticket, zero, all) = (self.report.ticket, code.word(0), code.word(4));
        let (rounds, taken) = (code.pick((ticket, Binary::Eq, zero), zero, all), code.scalar_variable(Type::U32));
        code.store(taken, zero);
        code.open();
        let before = code.load(taken);
        let after = code.with(Binary::Add, before, 1);
        code.store(taken, after);
        let goes_on = code.binary(B::Less, after, rounds);
        code.break_unless(goes_on);
        code.close_loop();
        let taken = self.code.load(taken);
        let has_run = self.code.binary(B::Equal, taken, all);
        self.report.require(&mut self.code, has_run, fault::LOOP_CUT_OFF, &[]);
    }

    /// Claims the launch's record with the ticket and fills it in, the site last.
    ///
    /// This is a loop around one atomic, since Mesa's software adapter pays for each access even in a branch that it
    /// does not take. If the budget of iterations is used up, only the ticket is written, and the site stays zero,
    /// which means [`fault::LOOP_CUT_OFF`].
    pub(super) fn publish(&mut self) {
        if self.report.words.is_empty() {
            return;
        }
        let (records, first) = self.record();
        let (code, ticket) = (&mut self.code, self.report.ticket);
        let (is_fault_free, round) = (self.report.is_fault_free(code), code.scalar_variable(Type::U32));
        let is_bystander = self.report.is_bystander.map(|variable| code.load(variable));
        let is_silent = is_bystander.map_or(is_fault_free, |it| code.binary(B::InclusiveOr, is_fault_free, it));
        let has_fault = code.not(is_silent);
        code.open();
        let values = (fault::VALUES..).zip(&self.report.words[1..]);
        let words = Vec::from_iter(values.chain([(fault::SITE, &self.report.words[0])]));

        code.open();
        let (number, mut offset, mut word) = (code.load(round), code.constant(fault::TICKET as u32), ticket);
        for (turn, &(position, &variable)) in (1_u32..).zip(&words) {
            let is_turn = code.with_constant(B::Equal, number, turn);
            let (position, value) = (code.constant(position as u32), code.load(variable));
            (offset, word) = (code.select(is_turn, position, offset), code.select(is_turn, value, word));
        }
        let (index, zero) = (code.binary(B::Add, first, offset), code.constant(0_u32));
        let pointer = code.element(records, index);
        let outcome = code.atomic(AtomicFunction::Exchange { compare: Some(zero) }, pointer, word, Type::U32);
        let (found, exchanged) = (code.member(outcome, 0), code.member(outcome, 1));
        let progress = code.decode(exchanged, Type::Bool, Type::U32);
        let next = code.binary(B::Add, number, progress);
        code.store(round, next);
        let (is_taken, is_full) =
            (code.binary(B::NotEqual, found, zero), code.with_constant(B::Greater, next, words.len() as u32));
        let ends = code.binary(B::InclusiveOr, is_taken, is_full);
        code.open();
        code.statement(Statement::Break);
        code.close_if(ends);
        code.close_loop();
        code.close_if(has_fault);
    }
}
