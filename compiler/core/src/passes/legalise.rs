//! Spells out Rust's arithmetic where hardware differs from it.

use crate::ir::*;

/// Afterwards no result depends on what a backend does with a shift count above 31, the remainder
/// of a negative number, a float beyond an integer's range, or the order of two booleans.
pub fn legalise(function: &Function) -> Function {
    rewrite(function, Legalise)
}

struct Legalise;

impl Hook for Legalise {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let (args, ty) = (r.values(&inst.args), inst.results.first().map(|reg| reg.ty));
        let b = &mut r.b;
        let result = match (inst.op, &*args, ty) {
            (Op::Binary(op @ (Binary::Shl | Binary::Shr)), &[x, count], Some(ty)) => {
                let count = b.binary(Binary::And, count, Value::word(ty, 31));
                b.binary(op, x, count)
            }
            (Op::Binary(Binary::Rem), &[x, y], Some(Type::I32)) => {
                let quotient = b.binary(Binary::Div, x, y);
                let whole = b.binary(Binary::Mul, quotient, y);
                b.binary(Binary::Sub, x, whole)
            }
            (Op::Binary(op), &[x, y], _) if x.ty() == Type::Bool => boolean(b, op, x, y),
            (Op::Convert, &[x], Some(ty)) if x.ty() == Type::Bool => {
                let one = b.cast(1.into(), ty);
                b.select(x, one, ty.zero())
            }
            (Op::Convert, &[x], Some(ty)) if ty.is_integer() => saturate(b, x, ty),
            _ => return r.copy(inst),
        };
        r.bind(&inst.results, &[result]);
    }
}

/// Leaves only `and`, `or`, `eq` and `ne`.
fn boolean(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    match op {
        Binary::Xor => b.binary(Binary::Ne, x, y),
        Binary::Min => b.binary(Binary::And, x, y),
        Binary::Max => b.binary(Binary::Or, x, y),
        Binary::Lt | Binary::Le => {
            let not_x = b.unary(Unary::Not, x);
            b.binary(if op == Binary::Lt { Binary::And } else { Binary::Or }, not_x, y)
        }
        _ => b.binary(op, x, y),
    }
}

fn saturate(b: &mut Builder, x: Value, ty: Type) -> Value {
    let (lowest, beyond, highest) = match ty {
        Type::I32 => (i32::MIN as f32, 2_f32.powi(31), Value::from(i32::MAX)),
        _ => (0.0, 2_f32.powi(32), Value::from(u32::MAX)),
    };
    let above_lowest = b.binary(Binary::Lt, lowest, x);
    let raised = b.select(above_lowest, x, lowest.into());
    let converted = b.cast(raised, ty);
    let too_high = b.binary(Binary::Le, beyond, x);
    let clamped = b.select(too_high, highest, converted);
    // By its bits, since GPU compilers may assume that no float is NaN.
    let bits = b.bitcast(x, Type::I32);
    let magnitude = b.binary(Binary::And, bits, i32::MAX);
    let is_nan = b.binary(Binary::Lt, f32::INFINITY.to_bits() as i32, magnitude);
    b.select(is_nan, ty.zero(), clamped)
}
