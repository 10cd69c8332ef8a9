//! The derivative of each arithmetic operation. Values are scalars, so both modes use one rule: multiply by the partial
//! derivative. At a kink a rule gives the derivative of one side.
//!
//! Zero times anything is zero here, even times an infinity. Otherwise `if m > 0.0 { p / m } else { 0.0 }`, which may
//! compute both sides, would have a gradient of NaN wherever `m` is zero.

use std::f64::consts::LN_2;
use std::ops::Range;

use crate::ir::Binary::*;
use crate::ir::Unary::*;
use crate::ir::*;

/// The positions of the operands by which the result of a pure instruction has a derivative other than zero.
pub fn smooth_operands(inst: &Inst) -> Range<usize> {
    match inst.op {
        _ if !inst.results[0].ty.is_float() => 0..0,
        Op::Unary(Floor | Ceil | Trunc | RoundTiesEven) => 0..0,
        Op::Select | Op::Binary(WithDerivative) => 1..inst.args.len(),
        _ if inst.args[0].ty().is_float() => 0..inst.args.len(),
        _ => 0..0,
    }
}

/// The values that [`chain`] reads for operand `k`.
pub fn reads(inst: &Inst, k: usize) -> Vec<Value> {
    match (inst.op, k) {
        (Op::Unary(Neg) | Op::Binary(Add | Sub | WithDerivative) | Op::Convert, _) | (Op::Fma, 2) => Vec::new(),
        (Op::Binary(Mul) | Op::Fma, _) | (Op::Binary(Div), 0) => vec![inst.args[1 - k]],
        (Op::Select, _) => vec![inst.args[0]],
        _ => inst.args.iter().copied().chain([inst.results[0].into()]).collect(),
    }
}

/// Emits `d` times the partial derivative of `inst` by operand `k`. The product has the type `ty`.
pub fn chain<P: Hook>(r: &mut Rewriter<P>, inst: &Inst, k: usize, d: Value, ty: Type) -> Value {
    let read = r.values(&reads(inst, k));
    let (b, zero) = (&mut r.b, ty.zero());
    let product = match (inst.op, k, &*read) {
        (Op::Convert, ..) => return b.cast(d, ty),
        (Op::Unary(Neg), ..) | (Op::Binary(Sub), 1, _) => return b.unary(Neg, d),
        (_, _, []) => return d,
        (Op::Select, _, &[condition]) => return gate(b, condition, k == 1, d),
        // Of two equal operands `max` takes the first and `min` the second, so that the pair sorts them.
        (Op::Binary(op @ (Min | Max)), _, &[.., result]) => {
            let preferred = usize::from(op == Min);
            let is_preferred = b.binary(Eq, read[preferred], result);
            return gate(b, is_preferred, k == preferred, d);
        }
        (Op::Unary(Abs), _, &[x, result]) => {
            let [x, result] = [x, result].map(|value| b.bitcast(value, ty.raw()));
            let (is_same, opposite) = (b.binary(Eq, x, result), b.unary(Neg, d));
            return b.select(is_same, d, opposite);
        }
        (Op::Binary(Div), 0, &[divisor]) => b.binary(Div, d, divisor),
        (Op::Binary(Div), _, &[_, divisor, result]) => {
            let (share, opposite) = (b.binary(Div, d, divisor), b.unary(Neg, result));
            b.binary(Mul, share, opposite)
        }
        (op, ..) => {
            let partial = partial(b, op, k, &read);
            b.binary(Mul, d, partial)
        }
    };
    if read.iter().all(|value| value.constant().is_some()) {
        return product;
    }
    let is_zero = b.binary(Eq, d, zero);
    b.select(is_zero, zero, product)
}

/// Gives `d` if `condition` is `wanted`, and otherwise zero.
fn gate(b: &mut Builder, condition: Value, wanted: bool, d: Value) -> Value {
    if wanted { b.select(condition, d, d.ty().zero()) } else { b.select(condition, d.ty().zero(), d) }
}

fn partial(b: &mut Builder, op: Op, k: usize, read: &[Value]) -> Value {
    let (x, result) = (read[0], read[read.len() - 1]);
    let number = |value: f64| if x.ty() == Type::F64 { Value::from(value) } else { Value::from(value as f32) };
    let one_with_square = |b: &mut Builder, op, x: Value| {
        let square = b.binary(Mul, x, x);
        b.binary(op, number(1.0), square)
    };
    let unless_zero = |b: &mut Builder, tested: Value, partial| {
        let is_zero = b.binary(Eq, tested, number(0.0));
        gate(b, is_zero, false, partial)
    };
    match (op, k) {
        (Op::Binary(Mul) | Op::Fma, _) => x,
        // The length of a zero vector has the gradient zero, which is the middle of its kink.
        (Op::Unary(Sqrt), _) => {
            let partial = b.binary(Div, number(0.5), result);
            unless_zero(b, result, partial)
        }
        (Op::Unary(Sin), _) => b.unary(Cos, x),
        (Op::Unary(Cos), _) => {
            let sine = b.unary(Sin, x);
            b.unary(Neg, sine)
        }
        (Op::Unary(Tan), _) => one_with_square(b, Add, result),
        (Op::Unary(op @ (Asin | Acos)), _) => {
            let square = one_with_square(b, Sub, x);
            let root = b.unary(Sqrt, square);
            b.binary(Div, number(if op == Asin { 1.0 } else { -1.0 }), root)
        }
        (Op::Unary(Atan), _) => {
            let square = one_with_square(b, Add, x);
            b.binary(Div, number(1.0), square)
        }
        (Op::Unary(Sinh), _) => b.unary(Cosh, x),
        (Op::Unary(Cosh), _) => b.unary(Sinh, x),
        (Op::Unary(Tanh), _) => one_with_square(b, Sub, result),
        (Op::Unary(Exp), _) => result,
        (Op::Unary(Exp2), _) => b.binary(Mul, result, number(LN_2)),
        (Op::Unary(Ln), _) => b.binary(Div, number(1.0), x),
        (Op::Unary(Log2), _) => b.binary(Div, number(1.0 / LN_2), x),
        (Op::Binary(Rem), 0) => number(1.0),
        (Op::Binary(Rem), _) => {
            let multiple = b.binary(Sub, result, x);
            b.binary(Div, multiple, read[1])
        }
        (Op::Binary(Powf), 0) => {
            let lower = b.binary(Sub, read[1], number(1.0));
            let power = b.binary(Powf, x, lower);
            let partial = b.binary(Mul, read[1], power);
            unless_zero(b, read[1], partial)
        }
        (Op::Binary(Powf), _) => {
            let logarithm = b.unary(Ln, x);
            let partial = b.binary(Mul, result, logarithm);
            unless_zero(b, result, partial)
        }
        (Op::Binary(Atan2), _) => {
            let squares = [x, read[1]].map(|side| b.binary(Mul, side, side));
            let sum = b.binary(Add, squares[0], squares[1]);
            let across = if k == 0 { read[1] } else { b.unary(Neg, x) };
            b.binary(Div, across, sum)
        }
        _ => unreachable!("`{op}` gives no float, or `chain` has its rule"),
    }
}
