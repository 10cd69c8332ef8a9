//! Constant folding and algebraic identities. Each is exact: none changes a float's value, its sign or a NaN.

use super::*;

/// Gives a simpler value that equals `op` on `args`, if there is one. It may also put `args` in canonical order.
pub(super) fn fold(b: &mut Builder, op: Op, ty: Type, args: &mut [Value]) -> Option<Value> {
    if let Some(constants) = args.iter().map(|arg| arg.constant()).collect::<Option<smallvec::SmallVec<[_; 4]>>>()
        && let Some(result) = portable::evaluate(op, ty, &constants)
    {
        return Some(Value::Const(result));
    }
    match (op, args) {
        (Op::Convert | Op::Bitcast, &mut [x]) if x.ty() == ty => Some(x),
        (Op::Bitcast, &mut [x]) => match b.definition(x)? {
            (Op::Bitcast, &[source]) => Some(b.primitive(op, ty, &[source])),
            _ => None,
        },
        (Op::Low | Op::High, &mut [x]) => {
            b.definition(x).filter(|(inner, _)| *inner == Op::Join).map(|(_, words)| words[usize::from(op == Op::High)])
        }
        (Op::Join, &mut [low, high]) => match (b.definition(low)?, b.definition(high)?) {
            ((Op::Low, &[x]), (Op::High, &[y])) if x == y => Some(x),
            _ => None,
        },
        (Op::Unary(Unary::Neg | Unary::Not), &mut [x]) => {
            b.definition(x).filter(|(inner, _)| *inner == op).map(|(_, args)| args[0])
        }
        (Op::Select, &mut [condition, if_true, if_false]) => select(b, condition, if_true, if_false),
        (Op::Binary(op), [x, y]) => {
            use Binary::*;
            // Registers sort before constants.
            if matches!(op, Add | Mul | And | Or | Xor | Min | Max | Eq | Ne) && x > y {
                std::mem::swap(x, y);
            }
            if x.ty().is_float() { float(b, op, *x, y.constant()?) } else { exact(b, op, *x, *y) }
        }
        _ => None,
    }
}

fn select(b: &mut Builder, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    if let Some(constant) = condition.constant() {
        return Some(if constant.bits != 0 { if_true } else { if_false });
    }
    if let Some((Op::Unary(Unary::Not), &[opposite])) = b.definition(condition) {
        return Some(b.select(opposite, if_false, if_true));
    }
    match (if_true, if_false) {
        _ if if_true == if_false => Some(if_true),
        _ if if_false == condition => Some(b.binary(Binary::And, condition, if_true)),
        (Value::Const(Const { ty: Type::Bool, bits: 1 }), other) => Some(b.binary(Binary::Or, condition, other)),
        (other, Value::Const(Const { ty: Type::Bool, bits: 0 })) => Some(b.binary(Binary::And, condition, other)),
        (Value::Const(Const { ty: Type::Bool, .. }), other) => {
            let opposite = b.unary(Unary::Not, condition);
            Some(b.binary(Binary::And, opposite, other))
        }
        _ => None,
    }
}

fn float(b: &mut Builder, op: Binary, x: Value, y: Const) -> Option<Value> {
    let y = (y.ty == Type::F32).then(|| f32::from_bits(y.word()))?;
    let is_power_of_two = |y: f32| y.is_normal() && y.to_bits() << 9 == 0;
    match op {
        Binary::Mul | Binary::Div if y == 1.0 => Some(x),
        Binary::Sub if y.to_bits() == 0 => Some(x),
        Binary::Div if is_power_of_two(y) && is_power_of_two(1.0 / y) => Some(b.binary(Binary::Mul, x, 1.0 / y)),
        _ => None,
    }
}

/// Simplifies an operation on integers or booleans.
fn exact(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
    use Binary::*;
    let ty = x.ty();
    if x == y {
        return match op {
            And | Or | Min | Max => Some(x),
            Sub | Xor => Some(ty.zero()),
            Eq | Le => Some(true.into()),
            Ne | Lt => Some(false.into()),
            _ => None,
        };
    }
    if let Some(holds) = op.is_comparison().then(|| b.decide(op, x, y)).flatten() {
        return Some(holds.into());
    }
    if let (Sub, Some((Op::Binary(Add), &[first, second]))) = (op, b.definition(x))
        && (first == y || second == y)
    {
        return Some(if first == y { second } else { first });
    }
    let bits = y.constant()?.bits;
    let ones = Const::wrapping(ty, u64::MAX).bits;
    match (op, bits) {
        (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(x),
        (Mul | And, 0) => Some(y),
        (And, _) if bits == ones => Some(x),
        (Or, _) if bits == ones => Some(y),
        (Sub, _) => Some(b.binary(Add, x, Value::Const(Const::wrapping(ty, bits.wrapping_neg())))),
        (Add | Mul | And | Or | Xor, _) => match b.definition(x)? {
            (inner, &[x, first @ Value::Const(_)]) if inner == Op::Binary(op) => {
                let both = b.binary(op, first, y);
                Some(b.binary(op, x, both))
            }
            _ => None,
        },
        _ => None,
    }
}
