//! 64-bit numbers: what they need of an adapter, and their atomics.
//!
//! Integer sums whose old value is unused are two 32-bit additions and a carry. For any other wide
//! atomic the task binds the buffer as `atomic<u64>`, and reaches a single word through its pair.

use naga::{AtomicFunction, BinaryOperator as B};

use super::memory::Storage;
use super::{Code, Expr, Options, Writer};
use crate::Program;
use crate::analysis::polynomial::Polynomials;
use crate::ir::{Atomic, Inst, Op, Type, buffer_accesses};

/// Whether an adapter has what the 64-bit numbers of `program` need.
pub fn supports(program: &Program, options: Options) -> Result<(), String> {
    let lacks =
        |what, feature| Err(format!("{what}, and the device lacks `{feature}`; use 32 bits or the CPU backend"));
    for function in program.tasks.iter().map(|task| &task.function) {
        let insts = function.body.filter(|_| true);
        let operands = || insts.iter().flat_map(|inst| &inst.args).map(|arg| arg.ty());
        let types = || operands().chain(insts.iter().flat_map(|inst| &inst.results).map(|reg| reg.ty));
        if !options.float64 && types().any(|ty| ty == Type::F64) {
            return lacks("it uses `f64`", "SHADER_F64");
        }
        // An `f64` gets to and from memory as a `u64`.
        if !options.int64 && types().any(Type::is_wide) {
            return lacks("it uses 64-bit numbers", "SHADER_INT64");
        }
        if let Some(inst) = insts.iter().find(|inst| inst.op.is_transcendental() && inst.results[0].ty == Type::F64) {
            return Err(format!("no GPU has `{}` on `f64`; compute that in `f32`, or use the CPU backend", inst.op));
        }
        for (buffer, accesses) in buffer_accesses(&function.body).iter().filter(|(_, accesses)| needs_pairs(accesses)) {
            if !options.int64_atomics {
                return lacks("it has a 64-bit atomic other than an integer sum", "SHADER_INT64_ATOMIC_ALL_OPS");
            }
            let polynomials = Polynomials::of(function);
            let is_even = |word| polynomials.get(word).values().all(|factor| factor.is_multiple_of(2));
            let is_aligned = |inst: &&Inst| !inst.access_type().is_wide() || is_even(inst.args[1]);
            if !program.buffers[buffer.index()].element_words.is_multiple_of(2) || !accesses.iter().all(is_aligned) {
                return Err(UNALIGNED.into());
            }
        }
    }
    Ok(())
}

const UNALIGNED: &str = "a 64-bit atomic must be on an even word of an element that has an even number of words; put \
                         the 64-bit members first, and pad the struct with a `u32` if need be";

/// Whether a buffer with these accesses is bound as `atomic<u64>`.
pub fn needs_pairs(accesses: &[&Inst]) -> bool {
    let can_carry = |inst: &Inst| {
        matches!(inst.op, Op::Atomic(Atomic::Add, _)) && inst.access_type().is_integer() && inst.results.is_empty()
    };
    accesses.iter().any(|inst| inst.access_type().is_wide() && !can_carry(inst))
}

impl Code {
    pub(super) fn join(&mut self, low: Expr, high: Expr) -> Expr {
        let [low, high] = [low, high].map(|word| self.convert(word, Type::U64));
        let raised = self.with_constant(B::ShiftLeft, high, 32_u32);
        self.binary(B::InclusiveOr, low, raised)
    }

    pub(super) fn high(&mut self, pair: Expr) -> Expr {
        let lowered = self.with_constant(B::ShiftRight, pair, 32_u32);
        self.convert(lowered, Type::U32)
    }

    pub(super) fn halves(&mut self, pair: Expr) -> [Expr; 2] {
        [self.convert(pair, Type::U32), self.high(pair)]
    }
}

impl Writer<'_> {
    /// Emits a 64-bit atomic, or any access to a buffer that is bound as `atomic<u64>`.
    pub(super) fn wide_access(&mut self, inst: &Inst, storage: Storage) {
        let (args, ty) = (self.values(&inst.args), inst.access_type());
        let (index, operands) = (self.address(inst), &args[2..]);
        if !storage.word.is_wide() {
            return self.add_with_carry(storage, index, operands[0], ty);
        }
        let pair = self.code.with_constant(B::ShiftRight, index, 1_u32);
        let pointer = self.item_pointer(inst, storage, pair);
        let op = if let Op::Atomic(op, _) = inst.op { op } else { Atomic::Exchange };
        let old = if ty.is_wide() {
            self.atomic(op, pointer, Type::U64, operands, ty)
        } else {
            self.half_access(op, pointer, index, operands, ty)
        };
        let old = self.code.decode(old, ty.raw(), ty);
        self.define(&inst.results, [old]);
    }

    /// Applies `op` to the word at `index`, or with no operands only reads it. Gives the old word.
    fn half_access(&mut self, op: Atomic, pair: Expr, index: Expr, operands: &[Expr], ty: Type) -> Expr {
        let parity = self.code.with_constant(B::And, index, 1_u32);
        let is_high = self.code.decode(parity, Type::U32, Type::Bool);
        let change = |code: &mut Code, seen| {
            let [low, high] = code.halves(seen);
            let word = code.select(is_high, high, low);
            let new = code.modified(op, word, Type::U32, operands, ty);
            let (low, high) = (code.select(is_high, low, new), code.select(is_high, new, high));
            code.join(low, high)
        };
        let old = if operands.is_empty() {
            self.code.load(pair)
        } else {
            self.compare_exchange_loop(pair, Type::U64, change)
        };
        let [low, high] = self.code.halves(old);
        self.code.select(is_high, high, low)
    }

    /// Emits a 64-bit sum as two 32-bit atomics. Each addition that wraps the low word carries once, so the total is
    /// right in any order.
    fn add_with_carry(&mut self, storage: Storage, index: Expr, value: Expr, ty: Type) {
        let code = &mut self.code;
        let (bits, next) = (code.decode(value, ty, Type::U64), code.with_constant(B::Add, index, 1_u32));
        let ([low, high], pointers) =
            (code.halves(bits), [index, next].map(|index| code.element(storage.global, index)));
        let old = code.atomic(AtomicFunction::Add, pointers[0], low, Type::U32);
        let sum = code.binary(B::Add, old, low);
        let wrapped = code.binary(B::Less, sum, low);
        let carry = code.decode(wrapped, Type::Bool, Type::U32);
        let high = code.binary(B::Add, high, carry);
        code.atomic(AtomicFunction::Add, pointers[1], high, Type::U32);
    }
}
