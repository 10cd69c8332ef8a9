//! Deterministic mode.
//!
//! Every processor gets the same LLVM IR, for [`LANES`] lanes and with nothing fused, so one call of a
//! task does the same everywhere. What LLVM leaves open is spelled out here: which NaN, and which
//! zero is less. `subnormals.rs` does the same for flushing. A [`Schedule`] says how calls can share a task.

use inkwell::FloatPredicate::UNO;
use inkwell::IntPredicate::SLT;
use inkwell::values::InstructionOpcode::{AShr, LShr, Or, Xor};

use super::bodies::{Bodies, Body};
use super::emit::{Val, lanes_of};
use super::lanes::Vectoriser;
use crate::ir::*;
use crate::{Buffer, Role, Task, portable};

/// The register that code is generated for. LLVM splits it on a processor whose own are shorter.
pub const LANES: u32 = 8;

/// What a caller must do for a task's result to be the same with any number of threads, beside
/// cutting it into the same calls.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Schedule {
    /// A loop with a longer axis must run its calls one after another, in order.
    pub longest: u32,
    /// The private buffers that floats are added to. The same calls must share a copy, in order,
    /// and the copies must be merged in order.
    pub float_copies: Vec<BufferId>,
    /// The caller adds these to their words, call by call in order.
    pub sums: Vec<Sum>,
    /// The listing that it fills, in an order that the caller must not let later tasks see.
    pub listing: Option<BufferId>,
}

/// A float sum into one word, which a call leaves in its scratch memory.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Sum {
    /// Where it goes.
    pub buffer: BufferId,
    /// Whether it is an `f64`.
    pub is_wide: bool,
    /// Where the scratch has 0, or 1 more than the word in `buffer`. The value follows.
    pub slot: usize,
}

impl Sum {
    pub(super) const WORDS: usize = 3;

    /// The word and the bits that a call has left, if it came that far.
    pub fn read(&self, scratch: &[u32]) -> Option<(usize, u64)> {
        let word = scratch[self.slot].checked_sub(1)?;
        Some((word as usize, u64::from(scratch[self.slot + 2]) << 32 | u64::from(scratch[self.slot + 1])))
    }

    /// Applies what [`Self::read`] gave to the buffer's `words`.
    pub fn add(&self, words: &mut [u32], (word, bits): (usize, u64)) {
        let ty = if self.is_wide { Type::F64 } else { Type::F32 };
        let words = &mut words[word..][..ty.size() as usize];
        let operands = [Const::from_words(ty, &mut words.iter().copied()), Const::wrapping(ty, bits)];
        let total = portable::evaluate(Op::Binary(Binary::Add), ty, &operands).expect("floats add").bits;
        words.iter_mut().zip([total as u32, (total >> 32) as u32]).for_each(|(word, half)| *word = half);
    }
}

fn is_float_sum(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(Atomic::Add, _)) && inst.access_type().is_float()
}

pub fn schedule(order: Order, bodies: &Bodies, buffers: &[Buffer], sums: Vec<Sum>) -> Schedule {
    let mut schedule = Schedule { longest: order.longest, float_copies: Vec::new(), sums, listing: None };
    for Body { task, plan, .. } in bodies.interior.iter().map(|middle| &middle.body).chain([&bodies.general]) {
        task.function.body.walk(&mut |inst| {
            let Op::Atomic(_, Memory::Buffer(id)) = inst.op else { return };
            if buffers[id.index()].role == Role::Listing {
                schedule.listing = Some(id);
            }
            if !is_float_sum(inst) || plan.accumulates(inst) {
                return;
            }
            if plan.is_private(inst) && !schedule.float_copies.contains(&id) {
                schedule.float_copies.push(id);
            }
            // The number of copies follows a buffer's size, and a pool's is no part of a field's state.
            if if plan.is_private(inst) { buffers[id.index()].layout.tree.is_some() } else { order.sums_floats } {
                schedule.longest = 0;
            }
        });
    }
    schedule
}

/// Replaces a NaN that arithmetic has made by the usual one, wherever its bits can show.
pub fn with_one_nan(task: &Task) -> Task {
    let is_computed = vec![false; task.function.regs as usize];
    Task { function: rewrite(&task.function, OneNan { is_computed }), ..*task }
}

struct OneNan {
    is_computed: Vec<bool>,
}

impl OneNan {
    fn has(&self, value: &Value) -> bool {
        value.reg().is_some_and(|reg| reg.ty.is_float() && self.is_computed[reg.index()])
    }
}

impl Hook for OneNan {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        inst.blocks.iter().flat_map(|block| &block.params).for_each(|param| r.pass.is_computed[param.index()] = true);
        let mut args = r.values(&inst.args);
        if matches!(inst.op, Op::Bitcast | Op::Store(_) | Op::Atomic(..))
            && reduction(inst).is_none_or(|(op, _)| op != Binary::Add)
        {
            for (arg, _) in args.iter_mut().zip(&inst.args).filter(|(_, old)| r.pass.has(old)) {
                let is_nan = r.b.binary(Binary::Ne, *arg, *arg);
                *arg = r.b.select(is_nan, Value::Const(portable::nan(arg.ty())), *arg);
            }
        }
        r.emit(inst, args);
        for (index, result) in inst.results.iter().enumerate() {
            r.pass.is_computed[result.index()] = match inst.op {
                Op::If => inst.blocks.iter().any(|block| r.pass.has(&block.yields[index])),
                op => portable::makes_nans(op) || inst.args.iter().any(|arg| r.pass.has(arg)),
            };
        }
    }
}

impl<'c> Vectoriser<'_, 'c> {
    /// The new value of a word that an atomic changes.
    pub fn reduce(&self, op: Binary, old: Val<'c>, operand: Val<'c>, ty: Type) -> Val<'c> {
        if !(self.is_deterministic && op == Binary::Add && ty.is_float()) {
            return self.binary(op, old, operand, ty);
        }
        let (e, new) = (self.e, self.binary(op, self.flushed(old, ty), operand, ty));
        e.select(e.compare_floats(UNO, new, new), e.splat(self.constant(portable::nan(ty)), lanes_of(new)), new)
    }

    /// A minimum or a maximum that no order of its operands changes. It goes by the bits, as `total_cmp` does, so that
    /// it tells the two zeros and subnormal numbers apart.
    pub fn exact_extreme(&self, op: Binary, a: Val<'c>, b: Val<'c>, ty: Type) -> Val<'c> {
        let (e, places) = (self.e, |count: u32| self.constant_like(Const::wrapping(ty.raw(), count.into()), a));
        let [a_rank, b_rank] = [a, b].map(|float| {
            let bits = e.bitcast(float, self.word_type(ty.raw()));
            e.op(Xor, bits, e.op(LShr, e.op(AShr, bits, places(ty.bits() - 1)), places(1)))
        });
        let (less, more) = if op == Binary::Min { (b_rank, a_rank) } else { (a_rank, b_rank) };
        let chosen = e.select(e.op(Or, e.compare(SLT, less, more), e.compare_floats(UNO, a, a)), b, a);
        e.select(e.compare_floats(UNO, b, b), a, chosen)
    }
}
