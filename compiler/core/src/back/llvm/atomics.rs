//! Emits the atomics that stay atomic, and the reductions that are accumulated in a register.

use inkwell::values::{BasicValue, InstructionOpcode};
use inkwell::{AtomicOrdering::Monotonic, AtomicRMWBinOp as Rmw, IntPredicate};

use super::emit::{Ptr, Ty, Val, built};
use super::lanes::Vectoriser;
use crate::analysis::simd::shapes::UNIFORM;
use crate::back::abi::helpers;
use crate::ir::{Atomic, Binary, Const, Inst, Memory, Type};
use crate::passes::simd::deterministic::Sum;

/// The partial result of one reduction in each lane, and the word that it is for.
pub struct Accumulator<'c> {
    op: Atomic,
    ty: Type,
    memory: Memory,
    /// A variable that holds the vector.
    partial: Ptr<'c>,
    /// A variable that holds the word's address, which is null until the atomic has run.
    address: Ptr<'c>,
}

/// The identity of `op`, for floats too in every bit: adding -0 keeps the sign of a zero, and `min` and `max` ignore a
/// NaN.
fn identity(op: Binary, ty: Type) -> Const {
    match (op, ty) {
        (Binary::Add, Type::F32) => (-0.0_f32).into(),
        (Binary::Add, Type::F64) => (-0.0_f64).into(),
        (_, Type::F32) => f32::NAN.into(),
        (_, Type::F64) => f64::NAN.into(),
        _ => crate::analysis::identity(op, ty),
    }
}

impl<'c> Vectoriser<'_, 'c> {
    pub fn atomic(&mut self, op: Atomic, memory: Memory, inst: &Inst) -> Vec<Val<'c>> {
        let (e, base, ty) = (self.e, self.bases[&memory], inst.access_type());
        let (word, operands) =
            (self.stored_type(memory), Vec::from_iter(inst.args[2..].iter().map(|&arg| self.vector(arg))));
        if let Some((binary, _)) = inst.reduction().filter(|_| self.body.plan.accumulates(inst)) {
            let nothing = e.splat(self.constant(identity(binary, ty)), self.lanes);
            let (partial, address) = (e.variable(nothing), e.variable(e.ptr().const_zero()));
            let added = if self.is_full { operands[0] } else { self.blend(self.mask, operands[0], nothing) };
            e.store(partial, self.binary(binary, e.load(nothing.get_type(), partial), added, ty));
            let offset = e.op(InstructionOpcode::Add, self.held(inst.args[0]), self.held(inst.args[1]));
            e.store(address, e.offset(word, base, offset).into());
            self.accumulators.push(Accumulator { op, ty, memory, partial, address });
            return Vec::new();
        }
        let is_shared = inst.args[..2].iter().all(|&arg| self.shapes.get(arg) == UNIFORM);
        if is_shared && op == Atomic::Add && matches!(ty, Type::I32 | Type::U32) {
            let offset = e.op(InstructionOpcode::Add, self.held(inst.args[0]), self.held(inst.args[1]));
            return vec![self.add_together(e.word(base, offset), operands[0])];
        }
        let offsets = self.offsets(inst);
        self.each_lane(&self.zeros(&inst.results), |lane, results| {
            let operands: Vec<Val> = operands.iter().map(|&operand| e.extract(operand, lane)).collect();
            let old = self.apply(op, ty, (e.offset(word, base, e.extract(offsets, lane)), word), &operands);
            results.iter().map(|&result| e.insert(result, old, lane)).collect()
        })
    }

    /// Adds all lanes to one counter with one atomic, and gives what each would have seen in its turn.
    fn add_together(&self, address: Ptr<'c>, operand: Val<'c>) -> Val<'c> {
        use InstructionOpcode::{Add, And, Sub};
        let (e, lanes, own) = (self.e, self.lanes, self.e.op(And, operand, self.mask));
        let sums = (0..lanes.ilog2()).fold(own, |sums, step| {
            let earlier = (0..lanes).map(|lane| lane.checked_sub(1 << step).unwrap_or(lanes));
            e.op(Add, sums, e.shuffle(sums, sums.get_type().const_zero(), earlier))
        });
        let old = self.apply(Atomic::Add, Type::U32, (address, e.i32()), &[e.extract(sums, e.int(lanes as u32 - 1))]);
        e.op(Add, e.splat(old, lanes), e.op(Sub, sums, own))
    }

    /// Applies each accumulator to its word. In deterministic mode, a float sum is left to the caller instead, in new
    /// words at the end of the scratch memory.
    pub fn apply_accumulators(&self, sums: &mut Vec<Sum>, scratch_words: &mut usize) {
        let e = self.e;
        for &Accumulator { op, ty, memory, partial, address } in &self.accumulators {
            let mut slot = None;
            if let (true, Atomic::Add, Memory::Buffer(buffer)) = (self.is_deterministic && ty.is_float(), op, memory) {
                sums.push(Sum { buffer, is_wide: ty.is_wide(), slot: *slot.insert(*scratch_words) });
                *scratch_words += Sum::WORDS;
            }
            let address = e.load(e.ptr(), address).into_pointer_value();
            e.either(built(e.builder.build_is_not_null(address, "")).into(), |has_run| {
                if let (true, Some(binary)) = (has_run, op.binary()) {
                    let partial = e.load(e.vector(self.word_type(ty), self.lanes), partial);
                    let lanes = (0..self.lanes as u32).map(|lane| e.extract(partial, e.int(lane)));
                    let total = lanes.reduce(|a, b| self.binary(binary, a, b, ty)).expect("there are lanes");
                    match slot {
                        Some(slot) => self.leave_sum(slot as u32, memory, address, total),
                        None => _ = self.apply(op, ty, (address, self.stored_type(memory)), &[total]),
                    }
                }
                Vec::new()
            });
        }
    }

    fn leave_sum(&self, slot: u32, memory: Memory, address: Ptr<'c>, total: Val<'c>) {
        use InstructionOpcode::{Add, LShr, PtrToInt, Sub, Trunc};
        let e = self.e;
        let [address, base] = [address, self.bases[&memory]].map(|pointer| e.cast(PtrToInt, pointer.into(), e.i64()));
        let word = e.cast(Trunc, e.op(LShr, e.op(Sub, address, base), e.long(2)), e.i32());
        e.store(e.word(self.scratch, e.int(slot)), e.op(Add, word, e.int(1)));
        e.store(e.word(self.scratch, e.int(slot + 1)), total);
    }

    /// Emits one scalar atomic on a word of the type `word`, and gives the old value.
    fn apply(&self, op: Atomic, ty: Type, (address, word): (Ptr<'c>, Ty<'c>), operands: &[Val<'c>]) -> Val<'c> {
        if ty.is_wide() {
            return self.apply_wide(op, ty, address, operands);
        }
        let e = self.e;
        let is_short = word != e.i32();
        let bits =
            |value| e.cast(if is_short { InstructionOpcode::Trunc } else { InstructionOpcode::BitCast }, value, word);
        let modify =
            |op| built(e.builder.build_atomicrmw(op, address, bits(operands[0]).into_int_value(), Monotonic)).into();
        let old = match (op, ty) {
            (Atomic::CompareExchange, _) => self.compare_exchange(address, bits(operands[1]), bits(operands[0])),
            (Atomic::Exchange, _) => modify(Rmw::Xchg),
            (Atomic::Add, Type::I32 | Type::U32) => modify(Rmw::Add),
            (Atomic::And, _) => modify(Rmw::And),
            (Atomic::Or, _) => modify(Rmw::Or),
            (Atomic::Xor, _) => modify(Rmw::Xor),
            // A minimum or a maximum seldom changes its word, and then nothing is written.
            (Atomic::Add | Atomic::Min | Atomic::Max, _) => {
                let first = e.load(e.i32(), address);
                first.as_instruction_value().and_then(|load| load.set_atomic_ordering(Monotonic).ok()).expect("a load");
                let binary = op.binary().expect("these three have an operator");
                self.retry(first, |seen| {
                    let new = bits(self.reduce(binary, self.decode(seen, ty), operands[0], ty));
                    let exchange = |same| vec![if same { seen } else { self.compare_exchange(address, seen, new) }];
                    e.either(e.compare(IntPredicate::EQ, new, seen), exchange)[0]
                })
            }
        };
        self.decode(e.freeze(if is_short { e.cast(InstructionOpcode::ZExt, old, e.i32()) } else { old }), ty)
    }

    /// Does what [`Self::apply`] does, for a 64-bit value.
    fn apply_wide(&self, op: Atomic, ty: Type, address: Ptr<'c>, operands: &[Val<'c>]) -> Val<'c> {
        let e = self.e;
        let bits = |value| e.bitcast(value, e.i64());
        let exchange =
            |expected, new| self.call_helper(helpers::COMPARE_EXCHANGE, &[address.into(), expected, bits(new)]);
        if op == Atomic::CompareExchange {
            return self.decode(exchange(bits(operands[1]), operands[0]), ty);
        }
        // A torn first guess costs only one more attempt.
        let new = |seen| op.binary().map_or(operands[0], |op| self.reduce(op, self.decode(seen, ty), operands[0], ty));
        self.decode(self.retry(e.freeze(e.load(e.i64(), address)), |seen| exchange(seen, new(seen))), ty)
    }

    /// Emits a compare-exchange loop, and gives the bits that it replaced. `exchange` makes one attempt: it takes the
    /// expected bits, and gives those that it found.
    fn retry(&self, first_guess: Val<'c>, exchange: impl FnOnce(Val<'c>) -> Val<'c>) -> Val<'c> {
        let (e, attempt) = (self.e, self.e.join(&[first_guess]));
        let seen = attempt.values()[0];
        let found = exchange(seen);
        let [done, again] = e.fork(e.compare(IntPredicate::EQ, found, seen));
        e.enter(again);
        e.jump_to(&attempt, &[found]);
        e.enter(done);
        seen
    }

    fn compare_exchange(&self, address: Ptr<'c>, expected: Val<'c>, new: Val<'c>) -> Val<'c> {
        let outcome = built(self.e.builder.build_cmpxchg(address, expected, new, Monotonic, Monotonic));
        built(self.e.builder.build_extract_value(outcome, 0, ""))
    }
}
