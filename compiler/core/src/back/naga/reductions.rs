//! Emits the reductions that a workgroup does locally, so that it needs only one atomic for each word of a buffer.
//!
//! An *accumulator* is a variable in each invocation. A histogram has *bins* in workgroup memory, in a launch where its
//! buffer is small enough. Both start as the operation's identity, and one that ends as the identity is not applied. So
//! no word is touched unless an iteration has passed its checks.

use naga::{
    AddressSpace, Barrier, BinaryOperator as B, BuiltIn, CollectiveOperation, Expression, GlobalVariable, Handle,
    Scalar, Statement, SubgroupOperation, TypeInner,
};

use super::code::scalar;
use super::shape::ShapeArithmetic;
use super::{Code, Expr, Writer};
use crate::ir::{Arithmetic, Binary, Const, Inst, Op, Type, Value};
use crate::passes::workgroups::{GROUP_SIZE, Histogram};

/// The largest buffer that has bins, in words.
const BINS: u32 = 1024;
/// How many words of accumulators each invocation puts in workgroup memory at once.
const BATCH_WORDS: u32 = 8;
/// With no subgroups, this many invocations each combine a part of the workgroup.
const PARTS: u32 = 16;

/// The variables and the bins for the accumulators and the histograms of the task's plan.
#[derive(Default)]
pub struct PartialResults {
    accumulators: Vec<Expr>,
    bins: Vec<Bins>,
}

#[derive(Clone, Copy)]
struct Bins {
    global: Handle<GlobalVariable>,
    word: Type,
    /// The buffer's length, or zero if it is too large.
    used: Expr,
}

fn kind(inst: &Inst) -> (Binary, Type) {
    inst.reduction().expect("only reductions have accumulators")
}

fn identity(op: Op, ty: Type) -> Const {
    let Op::Atomic(op, _) = op else { unreachable!("a reduction is an atomic") };
    crate::analysis::identity(op.binary().expect("a reduction has an operator"), ty)
}

impl Writer<'_> {
    /// Sets the accumulators and the bins to the identity. All invocations run this before their first iteration.
    pub(super) fn start_reductions(&mut self, lane: Expr, round_bits: Expr) {
        for inst in &self.plan.accumulators {
            let variable = self.code.scalar_variable(inst.access_type());
            let identity = self.code.constant(identity(inst.op, inst.access_type()));
            self.code.store(variable, identity);
            self.partial_results.accumulators.push(variable);
        }
        for histogram in &self.plan.histograms {
            let (code, is_signed) = (&mut self.code, histogram.ops.iter().all(|&(.., ty)| ty == Type::I32));
            let word = if is_signed { Type::I32 } else { Type::U32 };
            let ty = code.array(TypeInner::Atomic(scalar(word)), Some(BINS as usize));
            let global = code.global(&format!("bins{}", histogram.buffer.0), AddressSpace::WorkGroup, None, ty);
            let buffer = code.expr(Expression::GlobalVariable(self.storage[&histogram.buffer].global));
            // Bins that far outnumber the workgroup's iterations would save no atomics.
            let (length, few, zero) =
                (code.expr(Expression::ArrayLength(buffer)), code.word(2 * GROUP_SIZE), code.word(0));
            let few = code.apply(Binary::Shl, few, round_bits);
            let most = code.with(Binary::Min, few, BINS);
            let bins = Bins { global, word, used: code.pick((length, Binary::Le, most), length, zero) };
            self.each_bin(histogram, bins, lane, |s, index, op, ty| {
                let (pointer, start) = (s.code.element(global, index), Const { ty: word, ..identity(op, ty) });
                let start = s.code.constant(start);
                s.code.store(pointer, start);
            });
            self.partial_results.bins.push(bins);
        }
        if !self.plan.histograms.is_empty() {
            self.code.barrier();
        }
    }

    /// Emits an atomic that goes to an accumulator or a histogram, and says whether `inst` is one.
    pub(super) fn reduce_locally(&mut self, inst: &Inst) -> bool {
        let Op::Atomic(op, memory) = inst.op else { return false };
        let (value, ty) = (self.value(inst.args[2]), inst.access_type());
        if let Some(&index) = self.plan.accumulated.get(&inst.id) {
            self.code.combine(self.partial_results.accumulators[index], value, kind(inst));
            return true;
        }
        let is_target = |histogram: &Histogram| memory == crate::ir::Memory::Buffer(histogram.buffer);
        let Some(index) = self.plan.histograms.iter().position(is_target) else { return false };
        let bins = self.partial_results.bins[index];
        let condition = self.code.with_constant(B::NotEqual, bins.used, 0_u32);
        self.code.open();
        let index = self.address(inst);
        let pointer = self.code.element(bins.global, index);
        self.atomic(op, pointer, bins.word, &[value], ty);
        let accept = self.code.close();
        self.code.open();
        self.access(inst, memory);
        let reject = self.code.close();
        self.code.statement(Statement::If { condition, accept, reject });
        true
    }

    /// Applies the accumulators and the bins to their buffers. All invocations run this after their last iteration.
    pub(super) fn finish_reductions(&mut self, lane: Expr) {
        if !self.plan.histograms.is_empty() {
            self.code.barrier();
        }
        for (histogram, bins) in self.plan.histograms.iter().zip(self.partial_results.bins.clone()) {
            self.each_bin(histogram, bins, lane, |s, index, op, ty| {
                let pointer = s.code.element(bins.global, index);
                let word = s.code.load(pointer);
                let (total, index) = (s.code.decode(word, bins.word, ty), s.temporary(index, Type::U32));
                s.apply(op, [index, Type::U32.zero()], total, ty);
            });
        }
        if !self.plan.accumulators.is_empty() {
            self.total_accumulators(lane);
        }
    }

    /// Shares the bins out among the invocations.
    fn each_bin(&mut self, histogram: &Histogram, bins: Bins, lane: Expr, each: impl Fn(&mut Self, Expr, Op, Type)) {
        let (first, step) = (self.code.with(Binary::Mul, lane, histogram.stride), histogram.stride * GROUP_SIZE);
        self.count(first, bins.used, step, |s, element| {
            for &(word, op, ty) in &histogram.ops {
                let index = s.code.with(Binary::Add, element, word);
                each(s, index, op, ty);
            }
        });
    }

    /// Emits the one atomic that applies a whole workgroup's `total`.
    fn apply(&mut self, op: Op, address: [Value; 2], total: Expr, ty: Type) {
        let bits = self.code.decode(total, ty, ty.raw());
        let has_changed = self.code.with_constant(B::NotEqual, bits, Const { ty: ty.raw(), ..identity(op, ty) });
        self.code.open();
        let atomic = Inst::new(op, &[address[0], address[1], self.temporary(total, ty)], &[], Vec::new());
        self.access(&atomic, op.memory().expect("an atomic has a memory"));
        self.code.close_if(has_changed);
    }

    /// Combines the accumulators of all invocations. Subgroup operations, or a first pass over workgroup memory, leave
    /// a few partial results, which the first invocation combines and applies.
    fn total_accumulators(&mut self, lane: Expr) {
        let all = Vec::from_iter(self.plan.accumulators.iter().copied().zip(self.partial_results.accumulators.clone()));
        let size = all.iter().map(|(inst, _)| inst.access_type().size()).max().unwrap_or(1);
        let words = BATCH_WORDS.min(size * all.len() as u32) * GROUP_SIZE;
        let ty = self.code.array(TypeInner::Scalar(Scalar::U32), Some(words as usize));
        let partials = Partials(self.code.global("partials", AddressSpace::WorkGroup, None, ty));
        let subgroup = (self.options.subgroups && size == 1).then(|| {
            [BuiltIn::SubgroupId, BuiltIn::SubgroupInvocationId, BuiltIn::NumSubgroups].map(|id| self.code.builtin(id))
        });
        for (number, batch) in all.chunks((BATCH_WORDS / size) as usize).enumerate() {
            if number > 0 {
                self.code.barrier();
            }
            let count = if let Some([subgroup, position, count]) = subgroup {
                batch.iter().for_each(|&(inst, variable)| self.code.across_subgroup(variable, kind(inst)));
                let is_first = self.code.with_constant(B::Less, position, 1_u32);
                self.code.open();
                partials.store(&mut self.code, batch, subgroup);
                self.code.close_if(is_first);
                count
            } else {
                partials.store(&mut self.code, batch, lane);
                self.code.barrier();
                let (is_part, end) = (self.code.with_constant(B::Less, lane, PARTS), self.code.word(GROUP_SIZE));
                self.code.open();
                let next = self.code.with(Binary::Add, lane, PARTS);
                self.count(next, end, PARTS, |s, index| partials.combine(&mut s.code, batch, index));
                partials.store(&mut self.code, batch, lane);
                self.code.close_if(is_part);
                self.code.word(PARTS)
            };
            self.code.barrier();
            let (is_first, zero) = (self.code.with_constant(B::Equal, lane, 0_u32), self.code.word(0));
            self.code.open();
            for &(inst, variable) in batch {
                let identity = self.code.constant(identity(inst.op, inst.access_type()));
                self.code.store(variable, identity);
            }
            self.count(zero, count, 1, |s, index| partials.combine(&mut s.code, batch, index));
            for &(inst, variable) in batch {
                let (address, total) = ([inst.args[0], inst.args[1]], self.code.load(variable));
                self.recompute(&address);
                self.apply(inst.op, address, total, inst.access_type());
            }
            self.code.close_if(is_first);
        }
    }

    /// Computes uniform values once more, outside the code of the iterations.
    fn recompute(&mut self, values: &[Value]) {
        let mut needed = std::collections::BTreeMap::new();
        let mut waiting = values.to_vec();
        while let Some(value) = waiting.pop() {
            if let Some((reg, inst)) = value.reg().and_then(|reg| Some((reg, self.definitions[reg.index()]?)))
                && needed.insert(reg, inst).is_none()
            {
                waiting.extend(&inst.args);
            }
        }
        // The builder numbers a pure result after its operands.
        needed.into_values().for_each(|inst| self.inst(inst));
    }
}

/// Workgroup memory with a row for each word of a batch of accumulators.
#[derive(Clone, Copy)]
struct Partials(Handle<GlobalVariable>);

impl Partials {
    fn pointer(self, code: &mut Code, row: &mut u32, column: Expr) -> Expr {
        let index = code.with(Binary::Add, column, *row * GROUP_SIZE);
        *row += 1;
        code.element(self.0, index)
    }

    fn store(self, code: &mut Code, batch: &[(&Inst, Expr)], column: Expr) {
        let mut row = 0;
        for &(inst, variable) in batch {
            let (value, ty) = (code.load(variable), inst.access_type());
            let bits = code.decode(value, ty, ty.raw());
            for word in if ty.is_wide() { code.halves(bits).to_vec() } else { vec![bits] } {
                let pointer = self.pointer(code, &mut row, column);
                code.store(pointer, word);
            }
        }
    }

    fn combine(self, code: &mut Code, batch: &[(&Inst, Expr)], column: Expr) {
        let mut row = 0;
        for &(inst, variable) in batch {
            let mut word = || {
                let pointer = self.pointer(code, &mut row, column);
                code.load(pointer)
            };
            let (ty, low) = (inst.access_type(), word());
            let bits = ty.is_wide().then(word).map_or(low, |high| code.join(low, high));
            let value = code.decode(bits, ty.raw(), ty);
            code.combine(variable, value, kind(inst));
        }
    }
}

impl Code {
    pub(super) fn barrier(&mut self) {
        self.statement(Statement::ControlBarrier(Barrier::WORK_GROUP));
    }

    fn combine(&mut self, variable: Expr, value: Expr, (op, ty): (Binary, Type)) {
        let old = self.load(variable);
        let new = self.operation(op, old, value, ty);
        self.store(variable, new);
    }

    fn across_subgroup(&mut self, variable: Expr, (op, ty): (Binary, Type)) {
        // HLSL combines the bits of a subgroup only for unsigned integers.
        let shared =
            if matches!(op, Binary::And | Binary::Or | Binary::Xor) && ty.is_integer() { ty.raw() } else { ty };
        let op = match op {
            Binary::Min => SubgroupOperation::Min,
            Binary::Max => SubgroupOperation::Max,
            Binary::And => SubgroupOperation::And,
            Binary::Or => SubgroupOperation::Or,
            Binary::Xor => SubgroupOperation::Xor,
            _ => SubgroupOperation::Add,
        };
        let (own, result_ty) = (self.load(variable), self.ty(TypeInner::Scalar(scalar(shared))));
        let argument = self.decode(own, ty, shared);
        let (result, collective_op) =
            (self.expr(Expression::SubgroupOperationResult { ty: result_ty }), CollectiveOperation::Reduce);
        self.statement(Statement::SubgroupCollectiveOperation { op, collective_op, argument, result });
        let result = self.decode(result, shared, ty);
        self.store(variable, result);
    }
}
