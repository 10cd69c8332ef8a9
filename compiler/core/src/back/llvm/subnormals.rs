//! Subnormal numbers, for code that runs in [`float_mode::flushing`](crate::float_mode::flushing).
//!
//! There the processor takes a subnormal operand for zero, and gives zero for a subnormal result. That is meant for the
//! operations that round: sums, products, quotients, roots and narrowing. All others are to stay as Rust's, so where
//! one may get a subnormal operand, it is rewritten to go by the bits. A result of arithmetic is never subnormal, so
//! that concerns only what was loaded or passed in, or made of bits.

use inkwell::FloatPredicate::OEQ;
use inkwell::IntPredicate::EQ;
use inkwell::values::InstructionOpcode as O;

use super::emit::Val;
use super::lanes::Vectoriser;
use super::math;
use crate::Task;
use crate::ir::Binary::*;
use crate::ir::*;

/// Keeps comparisons, `min`, `max`, `floor`, `ceil` and widening exact.
///
/// Deterministic mode also zeroes subnormal operands of arithmetic itself. LLVM knows nothing of the processor's mode,
/// so it may skip an operation that should change nothing, such as adding `-0.0`, and does so for some processors only.
pub fn with_exact_subnormals(task: &Task, is_deterministic: bool) -> Task {
    let pass = Subnormals { suspects: Suspects::of(&task.function), is_deterministic };
    Task { function: rewrite(&task.function, pass), ..*task }
}

/// The least normal number of a float type.
fn least_normal(ty: Type) -> Const {
    if ty.is_wide() { f64::MIN_POSITIVE.into() } else { f32::MIN_POSITIVE.into() }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// The bits of a float's exponent.
fn exponent_bits(ty: Type) -> Const {
    Const::wrapping(ty.raw(), sign_bit(ty) - least_normal(ty).bits)
}

/// Whether an instruction on floats rounds its result, and so flushes.
fn rounds(inst: &Inst) -> bool {
    match inst.op {
        Op::Convert => inst.args[0].ty() == Type::F64 && inst.results[0].ty == Type::F32,
        op => matches!(op, Op::Binary(Add | Sub | Mul | Div) | Op::Unary(Unary::Sqrt) | Op::Fma),
    }
}

/// For each register, whether it may hold a subnormal number.
struct Suspects(Vec<bool>);

impl Suspects {
    fn of(function: &Function) -> Self {
        let mut suspects = Self(vec![false; function.regs as usize]);
        function.body.params.iter().for_each(|&param| _ = suspects.add(param));
        // A loop carries values back to instructions that have been visited.
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            function.body.walk(&mut |inst| has_grown |= suspects.visit(inst));
        }
        suspects
    }

    fn has(&self, value: Value) -> bool {
        match value {
            Value::Reg(reg) => self.0[reg.index()],
            Value::Const(Const { ty, bits }) => {
                ty.is_float() && (1..least_normal(ty).bits).contains(&(bits & !sign_bit(ty)))
            }
        }
    }

    /// Gives whether it is a new one, as the methods below do too.
    fn add(&mut self, reg: Reg) -> bool {
        reg.ty.is_float() && !std::mem::replace(&mut self.0[reg.index()], true)
    }

    fn flow(&mut self, regs: &[Reg], values: &[Value]) -> bool {
        regs.iter().zip(values).fold(false, |any, (&reg, &value)| any | (self.has(value) && self.add(reg)))
    }

    fn visit(&mut self, inst: &Inst) -> bool {
        let is_suspect = match (inst.op, &*inst.blocks) {
            (Op::If, [then, otherwise]) => {
                return self.flow(&inst.results, &then.yields) | self.flow(&inst.results, &otherwise.yields);
            }
            (Op::Loop, [head, body]) => {
                return self.flow(&head.params, &inst.args)
                    | self.flow(&head.params, &body.yields)
                    | self.flow(&inst.results, &head.yields[1..]);
            }
            (Op::Select | Op::Unary(Unary::Neg | Unary::Abs) | Op::Binary(Min | Max), _) => {
                inst.args.iter().any(|&arg| self.has(arg))
            }
            (op, _) => op == Op::Bitcast || op.memory().is_some() || math::is_helper(op),
        };
        is_suspect && inst.results.first().is_some_and(|&result| self.add(result))
    }
}

struct Subnormals {
    suspects: Suspects,
    is_deterministic: bool,
}

impl Hook for Subnormals {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let suspects = Vec::from_iter(inst.args.iter().map(|&arg| r.pass.suspects.has(arg)));
        if !suspects.contains(&true) {
            return r.copy(inst);
        }
        let (mut args, is_deterministic) = (r.values(&inst.args), r.pass.is_deterministic);
        let b = &mut r.b;
        let result = match (inst.op, &*args) {
            (Op::Binary(op), &[x, y]) if op.is_comparison() && x != y => compare(b, op, [x, y], &suspects),
            // Those of deterministic mode always go by the bits.
            (Op::Binary(op @ (Min | Max)), &[x, y]) if !is_deterministic => {
                let wins = match op {
                    Min => compare(b, Lt, [x, y], &suspects),
                    _ => compare(b, Lt, [y, x], &[suspects[1], suspects[0]]),
                };
                let is_alone = b.binary(Ne, y, y);
                let takes_first = b.binary(Or, wins, is_alone);
                b.select(takes_first, x, y)
            }
            (Op::Unary(op @ (Unary::Floor | Unary::Ceil)), &[x]) => {
                let x = made_normal(b, x, op == Unary::Floor);
                b.unary(op, x)
            }
            (Op::Convert, &[x]) if inst.results[0].ty == Type::F64 => widened(b, x),
            (op, _) => {
                if is_deterministic && (rounds(inst) || matches!(op, Op::Atomic(Atomic::Add, _))) {
                    args.iter_mut().zip(suspects).filter(|&(_, is)| is).for_each(|(arg, _)| *arg = flushed(b, *arg));
                }
                return r.emit(inst, args);
            }
        };
        r.bind(&inst.results, &[result]);
    }
}

fn raw(ty: Type, bits: u64) -> Value {
    Value::Const(Const::wrapping(ty.raw(), bits))
}

/// Whether a float is subnormal.
pub fn is_subnormal(b: &mut Builder, x: Value) -> Value {
    let size = b.unary(Unary::Abs, x);
    is_subnormal_with_sign(b, size, 0)
}

fn is_subnormal_with_sign(b: &mut Builder, x: Value, sign: u64) -> Value {
    let (ty, bits) = (x.ty(), b.bitcast(x, x.ty().raw()));
    let place = b.binary(Sub, bits, raw(ty, sign + 1));
    b.binary(Lt, place, raw(ty, least_normal(ty).bits - 1))
}

/// `x`, rounded up or `down` to a normal number if it is subnormal and that leads away from zero. The processor takes
/// the other subnormal numbers for zero, which rounds them the same way.
fn made_normal(b: &mut Builder, x: Value, down: bool) -> Value {
    let (ty, sign) = (x.ty(), if down { sign_bit(x.ty()) } else { 0 });
    let moves = is_subnormal_with_sign(b, x, sign);
    b.select(moves, Value::Const(Const { ty, bits: least_normal(ty).bits | sign }), x)
}

/// `x`, or a zero of its sign if it is subnormal.
fn flushed(b: &mut Builder, x: Value) -> Value {
    let (ty, bits) = (x.ty(), b.bitcast(x, x.ty().raw()));
    let (exponent, sign) =
        (b.binary(And, bits, Value::Const(exponent_bits(ty))), b.binary(And, bits, raw(ty, sign_bit(ty))));
    let is_tiny = b.binary(Eq, exponent, raw(ty, 0));
    let kept = b.select(is_tiny, sign, bits);
    b.bitcast(kept, ty)
}

fn compare(b: &mut Builder, op: Binary, [x, y]: [Value; 2], suspects: &[bool]) -> Value {
    // No other number lies between a subnormal one and what it is rounded to.
    let (x, y) = match (op, suspects) {
        (Lt | Le, [true, false]) => (made_normal(b, x, op == Lt), y),
        (Lt | Le, [false, true]) => (x, made_normal(b, y, op == Le)),
        _ => {
            // The processor's own comparison rules out NaN, and errs only in taking two tiny numbers for equal.
            let (loose, strict) = if matches!(op, Eq | Ne) { (Eq, Eq) } else { (Le, op) };
            let [x_rank, y_rank] = [x, y].map(|float| rank(b, float));
            let (may_hold, by_rank) = (b.binary(loose, x, y), b.binary(strict, x_rank, y_rank));
            let holds = b.binary(And, may_hold, by_rank);
            return if op == Ne { b.unary(Unary::Not, holds) } else { holds };
        }
    };
    b.binary(op, x, y)
}

/// A signed integer that is ordered as the float is. Both zeros give 0.
fn rank(b: &mut Builder, x: Value) -> Value {
    let ty = if x.ty().is_wide() { Type::I64 } else { Type::I32 };
    let bits = b.bitcast(x, ty);
    let (is_negative, negated) = (b.binary(Lt, bits, ty.zero()), b.binary(Sub, Value::Const(ty.limits()[0]), bits));
    b.select(is_negative, negated, bits)
}

/// An `f32` as an `f64`. The rank of a subnormal one counts its units.
fn widened(b: &mut Builder, x: Value) -> Value {
    let units = rank(b, x);
    let units = b.cast(units, Type::F64);
    let (tiny, usual) = (b.binary(Mul, units, f64::from(f32::from_bits(1))), b.cast(x, Type::F64));
    let is_tiny = is_subnormal(b, x);
    b.select(is_tiny, tiny, usual)
}

impl<'c> Vectoriser<'_, 'c> {
    /// As [`flushed`], for the word that an atomic adds to.
    pub fn flushed(&self, x: Val<'c>, ty: Type) -> Val<'c> {
        let (e, bits) = (self.e, self.e.bitcast(x, self.word_type(ty.raw())));
        let part = |mask: Const| e.op(O::And, bits, self.constant_like(mask, x));
        let is_tiny = e.compare(EQ, part(exponent_bits(ty)), bits.get_type().const_zero());
        e.bitcast(e.select(is_tiny, part(Const::wrapping(ty.raw(), sign_bit(ty))), bits), self.word_type(ty))
    }

    /// The `result` of `inst` on `args`, as x86-64 gives it.
    ///
    /// That rounds before it flushes, and arm64 flushes first, so the two differ on what rounds up to the least normal
    /// number. Twice the result is far enough from zero to show that case. A sum that small is exact, and a root is never so small.
    pub fn rounded_before_flushing(&self, inst: &Inst, mut args: Vec<Val<'c>>, result: Val<'c>) -> Val<'c> {
        let (e, ty) = (self.e, inst.results[0].ty);
        if !ty.is_float() || !rounds(inst) || matches!(inst.op, Op::Binary(Add | Sub) | Op::Unary(_)) {
            return result;
        }
        // These are the first operand, and the addend of a fused multiply-add.
        args.iter_mut().step_by(2).for_each(|arg| *arg = e.op(O::FAdd, *arg, *arg));
        let twice = self.operation(inst, &args);
        let least = least_normal(ty);
        let edge = self.constant_like(Const { bits: 2 * least.bits, ..least }, result);
        let half = self.constant_like(if ty.is_wide() { 0.5_f64.into() } else { 0.5_f32.into() }, result);
        let is_at_edge = e.compare_floats(OEQ, e.intrinsic("llvm.fabs", &[twice]), edge);
        e.select(is_at_edge, e.op(O::FMul, twice, half), result)
    }
}
