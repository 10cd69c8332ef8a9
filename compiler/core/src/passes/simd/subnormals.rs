//! Subnormal numbers, for code that runs in [`float_mode::flushing`](crate::float_mode::flushing).
//!
//! In that mode the processor treats a subnormal operand as zero, and gives zero for a subnormal result. We want that
//! only for the operations that round: sums, products, quotients, roots and narrowing. All others must stay as in Rust,
//! so where one may get a subnormal operand, this pass rewrites it to work on the bits. A result of arithmetic is never
//! subnormal, so this concerns only floats that were loaded, passed in, or made from bits.

use crate::Task;
use crate::analysis::Taint;
use crate::ir::Binary::*;
use crate::ir::*;

/// Keeps comparisons, `min`, `max`, `floor`, `ceil` and widening exact.
///
/// Deterministic mode also zeroes subnormal operands of arithmetic itself. LLVM knows nothing of the processor's mode,
/// so it may skip an operation that should change nothing, such as adding `-0.0`, and does so for some processors only.
pub fn with_exact_subnormals(task: &Task, is_deterministic: bool) -> Task {
    let suspects = suspects(&task.function.body);
    Task { function: rewrite_with(&task.function, |r, inst| make_exact(r, inst, &suspects, is_deterministic)), ..*task }
}

/// The least normal number of a float type.
pub fn least_normal(ty: Type) -> Const {
    if ty.is_wide() { f64::MIN_POSITIVE.into() } else { f32::MIN_POSITIVE.into() }
}

pub fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// The bits of a float's exponent.
pub fn exponent_bits(ty: Type) -> Const {
    Const::wrapping(ty.raw(), sign_bit(ty) - least_normal(ty).bits)
}

/// Whether an instruction on floats rounds its result, and so flushes.
pub fn rounds(inst: &Inst) -> bool {
    match inst.op {
        Op::Convert => inst.args[0].ty() == Type::F64 && inst.results[0].ty == Type::F32,
        op => matches!(op, Op::Binary(Add | Sub | Mul | Div) | Op::Unary(Unary::Sqrt) | Op::Fma),
    }
}

/// The floats that may be subnormal.
pub fn suspects(body: &Block) -> Taint {
    let mut suspects = Taint::of_float_params(body);
    suspects.test_constant =
        |Const { ty, bits }| ty.is_float() && (1..least_normal(ty).bits).contains(&(bits & !sign_bit(ty)));
    suspects.spread(body, |suspects, inst| match inst.op {
        _ if !inst.results.iter().all(|reg| reg.ty.is_float()) => false,
        Op::Select | Op::Unary(Unary::Neg | Unary::Abs) | Op::Binary(Min | Max) => suspects.has_any(&inst.args),
        op => op == Op::Bitcast || op.memory().is_some() || op.is_transcendental(),
    })
}

fn make_exact(r: &mut Rewriter<impl Hook>, inst: &Inst, suspects: &Taint, is_deterministic: bool) {
    let suspects = Vec::from_iter(inst.args.iter().map(|&arg| suspects.has(arg)));
    if !suspects.contains(&true) {
        return r.copy(inst);
    }
    let (mut args, b) = (r.values(&inst.args), &mut r.b);
    let result = match (inst.op, &*args) {
        (Op::Binary(op), &[x, y]) if op.is_comparison() && x != y => compare(b, op, [x, y], &suspects),
        // In deterministic mode, the backend's `min` and `max` always work on the bits.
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

/// Rounds a subnormal `x` up or `down` to the least normal number, if that direction leads away from zero. The
/// processor treats the other subnormal numbers as zero, which rounds them in the same direction.
fn made_normal(b: &mut Builder, x: Value, down: bool) -> Value {
    let (ty, sign) = (x.ty(), if down { sign_bit(x.ty()) } else { 0 });
    let moves = is_subnormal_with_sign(b, x, sign);
    b.select(moves, Value::Const(Const { ty, bits: least_normal(ty).bits | sign }), x)
}

/// Replaces a subnormal `x` by the zero of its sign.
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

/// Maps a float to a signed integer with the same order. Both zeros give 0.
fn rank(b: &mut Builder, x: Value) -> Value {
    let ty = if x.ty().is_wide() { Type::I64 } else { Type::I32 };
    let bits = b.bitcast(x, ty);
    let (is_negative, negated) = (b.binary(Lt, bits, ty.zero()), b.binary(Sub, Value::Const(ty.limits()[0]), bits));
    b.select(is_negative, negated, bits)
}

/// Converts an `f32` to an `f64` exactly. A subnormal number is its rank times the least positive `f32`.
fn widened(b: &mut Builder, x: Value) -> Value {
    let units = rank(b, x);
    let units = b.cast(units, Type::F64);
    let (tiny, usual) = (b.binary(Mul, units, f64::from(f32::from_bits(1))), b.cast(x, Type::F64));
    let is_tiny = is_subnormal(b, x);
    b.select(is_tiny, tiny, usual)
}
