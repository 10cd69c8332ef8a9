//! Emits a task in which each workgroup is the team of one tile: its memory, its barriers, and the control flow around those.
//!
//! WGSL allows a barrier only where it can prove that all invocations take the same path. They do, but no compiler knows that
//! of a condition that was loaded. Such a condition goes through `workgroupUniformLoad`.

use naga::{
    AddressSpace, Barrier, BinaryOperator as B, Expression, GlobalVariable, Handle, Scalar, Statement, TypeInner,
};

use super::{Code, Expr, Writer};
use crate::Task;
use crate::analysis::Taint;
use crate::ir::{Arithmetic, Inst, Memory, Op, Type, Value, buffer_accesses};
use crate::passes::tiles;
use crate::passes::workgroups::GROUP_SIZE;

/// The workgroup memory that every adapter has, less what alignment can add to a team's three variables.
const MOST_WORDS: u32 = 4096 - 12;

pub struct Team {
    pub memory: Handle<GlobalVariable>,
    pub words: u32,
    /// The word that an invocation sets when it has faulted.
    failed: Handle<GlobalVariable>,
    /// The word through which the first invocation gives the others a condition.
    verdict: Handle<GlobalVariable>,
    /// Whether one phase may touch a word of a buffer that another writes.
    shares_buffers: bool,
    /// The values that a shader compiler cannot prove to be the same in all invocations.
    unproven: Taint,
}

pub fn has_barrier(inst: &Inst) -> bool {
    inst.any(&|inst| inst.op == Op::Barrier)
}

fn is_tile_atomic(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(_, Memory::Tile))
}

pub fn supports(task: &Task) -> Result<(), String> {
    let Some(tiles::TeamTask { task, words }) = tiles::spread(task, GROUP_SIZE, false) else { return Ok(()) };
    if task.function.body.any(&|inst| is_tile_atomic(inst) && inst.access_type().is_wide()) {
        return Err("a GPU has no 64-bit atomics on a tile's arrays; use 32 bits, or a field".into());
    }
    let too_many =
        || format!("a tile needs {words} words of workgroup memory, but a GPU has {MOST_WORDS}; load less in it");
    (words <= MOST_WORDS).then_some(()).ok_or_else(too_many)
}

impl Team {
    pub fn declare(code: &mut Code, task: &Task, words: u32) -> Self {
        let (body, plain) = (&task.function.body, TypeInner::Scalar(Scalar::U32));
        let item = if body.any(&is_tile_atomic) { TypeInner::Atomic(Scalar::U32) } else { plain.clone() };
        let (array, word) = (code.array(item, Some(words as usize)), code.ty(plain));
        let [memory, failed, verdict] = [("tile", array), ("failed", word), ("verdict", word)]
            .map(|(name, ty)| code.global(name, AddressSpace::WorkGroup, None, ty));
        let is_shared = |insts: &Vec<&Inst>| insts.iter().any(|inst| inst.op.written().is_some());
        let is_repeated = body.any(&|inst| inst.is_loop() && has_barrier(inst));
        let shares_buffers = buffer_accesses(body).values().any(|it| is_shared(it) && (is_repeated || it.len() > 1));
        // A loop with no barrier ends after a fault, which only one invocation may have.
        let unproven =
            Taint::new(&body.params[task.rank - 1..task.rank]).spread(body, |unproven, inst| match inst.op {
                Op::Loop => !has_barrier(inst) || unproven.has(inst.blocks[0].yields[0]),
                op => op.memory().is_some() || unproven.has_any(&inst.args),
            });
        Self { memory, words, failed, verdict, shares_buffers, unproven }
    }
}

impl Code {
    /// Loads a word of workgroup memory between two barriers, and gives whether it is set.
    fn is_set_for_all(&mut self, global: Handle<GlobalVariable>) -> Expr {
        let (pointer, ty) = (self.expr(Expression::GlobalVariable(global)), self.ty(TypeInner::Scalar(Scalar::U32)));
        let result = self.expr(Expression::WorkGroupUniformLoadResult { ty });
        self.statement(Statement::WorkGroupUniformLoad { pointer, result });
        self.decode(result, Type::U32, Type::Bool)
    }

    fn store_if(&mut self, condition: Expr, global: Handle<GlobalVariable>, word: Expr) {
        let pointer = self.expr(Expression::GlobalVariable(global));
        self.open();
        self.store(pointer, word);
        self.close_if(condition);
    }
}

impl Writer<'_> {
    fn team(&self) -> &Team {
        self.team.as_ref().expect("only a team has barriers")
    }

    fn is_leader(&mut self) -> Expr {
        self.code.with_constant(B::Equal, self.lane.expect("a team has lanes"), 0_u32)
    }

    /// Emits one tile of a `par` loop, which has none unless `runs` holds.
    pub(super) fn tile(&mut self, runs: Option<Expr>, shape: Expr, extents: &[Expr]) {
        let (body, (share, lane)) = (&self.task.function.body, self.share(shape, extents.len()));
        if self.can_fault {
            let (is_leader, zero, failed) = (self.is_leader(), self.code.word(0), self.team().failed);
            self.code.store_if(is_leader, failed, zero);
        }
        let mut starts = self.code.all_below(&share.first, extents);
        if let Some(runs) = runs {
            let runs = self.agree(runs);
            starts = self.code.binary(B::And, starts, runs);
        } else if self.can_fault {
            self.code.barrier();
        }
        self.code.open();
        self.define(&body.params, share.first.into_iter().chain([lane]));
        self.block(body);
        self.code.close_if(starts);
        if self.retries {
            self.require_loops_left();
        }
    }

    /// Emits a barrier. If an invocation has faulted by then, the others stop too.
    pub(super) fn meet(&mut self) {
        let &Team { failed, shares_buffers, .. } = self.team();
        self.vectors.forget_loads();
        if shares_buffers {
            self.code.statement(Statement::ControlBarrier(Barrier::WORK_GROUP | Barrier::STORAGE));
        }
        if self.report.has_news {
            let (is_fault_free, one) = (self.report.is_fault_free(&mut self.code), self.code.word(1));
            let has_fault = self.code.not(is_fault_free);
            self.code.store_if(has_fault, failed, one);
            let has_failed = self.code.is_set_for_all(failed);
            self.report.stop_if(&mut self.code, has_failed);
        } else if !shares_buffers {
            self.code.barrier();
        }
    }

    /// The first invocation's `condition`.
    fn agree(&mut self, condition: Expr) -> Expr {
        let (is_leader, verdict) = (self.is_leader(), self.team().verdict);
        let word = self.code.decode(condition, Type::Bool, Type::U32);
        self.code.store_if(is_leader, verdict, word);
        self.code.is_set_for_all(verdict)
    }

    /// A condition that all invocations have, in a form that shows it.
    pub(super) fn common(&mut self, condition: Value) -> Expr {
        let holds = self.value(condition);
        if self.team().unproven.has(condition) { self.agree(holds) } else { holds }
    }

    /// Emits a loop that has a barrier. After a fault it goes on only if it is sure to end.
    pub(super) fn repeat_together(&mut self, inst: &Inst) {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let (carried, results) = (self.variables(&head.params), self.variables(&inst.results));
        let bound = inst.counters().is_empty().then(|| self.code.start_bound());
        self.assign(&carried, &inst.args);
        self.code.open();
        self.receive(&head.params, &carried);
        self.block(head);
        self.assign(&results, &head.yields[1..]);
        let mut goes_on = self.value(head.yields[0]);
        if bound.is_some() || self.team().unproven.has(head.yields[0]) {
            let is_fault_free = self.report.is_fault_free(&mut self.code);
            let both = self.code.binary(B::And, goes_on, is_fault_free);
            goes_on = self.agree(both);
        }
        let goes_on = self.code.within(bound, goes_on);
        self.code.break_unless(goes_on);
        self.block(body);
        self.assign(&carried, &body.yields);
        self.code.close_loop();
        if self.may_be_cut {
            self.require_loops_left();
        }
        self.receive(&inst.results, &results);
    }
}
