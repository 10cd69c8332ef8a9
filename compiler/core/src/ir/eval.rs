//! The meaning of pure operations, shared by constant folding and the host interpreter.

use super::{Binary, Const, Op, Type, Unary, transcendental};

/// The result of `op`, or `None` if it is not arithmetic.
pub fn evaluate(op: Op, ty: Type, args: &[Const]) -> Option<Const> {
    Some(match (op, args) {
        (Op::Unary(name), &[x]) => unary(name, x).or_else(|| transcendental::evaluate(op, x, x, false))?,
        (Op::Binary(name), &[a, b]) => binary(name, a, b).or_else(|| transcendental::evaluate(op, a, b, false))?,
        (Op::Fma, &[a, b, c]) if ty == Type::F32 => single(a).mul_add(single(b), single(c)).into(),
        (Op::Fma, &[a, b, c]) => double(a).mul_add(double(b), double(c)).into(),
        (Op::Select, &[condition, a, b]) => *if condition.bits != 0 { &a } else { &b },
        (Op::Convert, &[x]) => convert(x, ty)?,
        (Op::Bitcast, &[x]) => Const { ty, bits: x.bits },
        (Op::Join, &[low, high]) => (high.bits << 32 | low.bits).into(),
        (Op::Low, &[x]) => x.word().into(),
        (Op::High, &[x]) => ((x.bits >> 32) as u32).into(),
        _ => return None,
    })
}

fn single(x: Const) -> f32 {
    f32::from_bits(x.word())
}

fn double(x: Const) -> f64 {
    f64::from_bits(x.bits)
}

fn convert(x: Const, to: Type) -> Option<Const> {
    macro_rules! from {
        ($x:expr) => {
            Some(match to {
                Type::I32 => ($x as i32).into(),
                Type::U32 => ($x as u32).into(),
                Type::F32 => ($x as f32).into(),
                Type::I64 => ($x as i64).into(),
                Type::U64 => ($x as u64).into(),
                Type::F64 => ($x as f64).into(),
                Type::Bool | Type::I8 | Type::U8 | Type::I16 | Type::U16 | Type::F16 => return None,
            })
        };
    }
    match x.ty {
        ty if ty == to => Some(x),
        Type::F32 => from!(single(x)),
        Type::F64 => from!(double(x)),
        Type::I32 => from!(i128::from(x.word() as i32)),
        Type::I64 => from!(i128::from(x.bits as i64)),
        _ => from!(i128::from(x.bits)),
    }
}

fn unary(op: Unary, x: Const) -> Option<Const> {
    macro_rules! float {
        ($x:expr) => {
            Const::from(match op {
                Unary::Neg => -$x,
                Unary::Abs => $x.abs(),
                Unary::Sqrt => $x.sqrt(),
                Unary::Floor => $x.floor(),
                Unary::Ceil => $x.ceil(),
                Unary::Trunc => $x.trunc(),
                Unary::RoundTiesEven => $x.round_ties_even(),
                _ => return None,
            })
        };
    }
    let (bits, spare) = (x.bits, 64 - x.ty.bits());
    let result = match (x.ty, op) {
        (Type::F32, _) => return Some(float!(single(x))),
        (Type::F64, _) => return Some(float!(double(x))),
        (Type::Bool, Unary::Not) => bits ^ 1,
        (Type::Bool, _) => return None,
        (_, Unary::Not) => !bits,
        (_, Unary::Neg) => bits.wrapping_neg(),
        (Type::I32, Unary::Abs) => (bits as i32).unsigned_abs().into(),
        (Type::I64, Unary::Abs) => (bits as i64).unsigned_abs(),
        (_, Unary::CountOnes) => bits.count_ones().into(),
        (_, Unary::LeadingZeros) => (bits.leading_zeros() - spare).into(),
        (_, Unary::TrailingZeros) => bits.trailing_zeros().min(x.ty.bits()).into(),
        (_, Unary::ReverseBits) => bits.reverse_bits() >> spare,
        _ => return None,
    };
    Some(Const::wrapping(x.ty, result))
}

fn binary(op: Binary, a: Const, b: Const) -> Option<Const> {
    macro_rules! with {
        ($a:ident = $left:expr, $b:ident = $right:expr; $($op:ident => $result:expr,)*) => {{
            let ($a, $b) = ($left, $right);
            match op {
                Binary::Eq => Some(Const::from($a == $b)),
                Binary::Ne => Some(Const::from($a != $b)),
                Binary::Lt => Some(Const::from($a.lt(&$b))),
                Binary::Le => Some(Const::from($a.le(&$b))),
                Binary::Min => Some(Const::from($a.min($b))),
                Binary::Max => Some(Const::from($a.max($b))),
                $(Binary::$op => Some(Const::from($result)),)*
                _ => None,
            }
        }};
    }
    macro_rules! float {
        ($read:ident) => {
            with! { x = $read(a), y = $read(b);
                Add => x + y, Sub => x - y, Mul => x * y, Div => x / y, Rem => x % y, WithDerivative => x, IfDerived => x,
            }
        };
    }
    macro_rules! integer {
        ($rust:ty) => {
            with! { x = a.bits as $rust, y = b.bits as $rust;
                Add => x.wrapping_add(y), Sub => x.wrapping_sub(y), Mul => x.wrapping_mul(y),
                Div => x.checked_div(y).unwrap_or(x), Rem => x.checked_rem(y).unwrap_or(0),
                And => x & y, Or => x | y, Xor => x ^ y,
                Shl => x.wrapping_shl(b.word()), Shr => x.wrapping_shr(b.word()),
            }
        };
    }
    match a.ty {
        Type::Bool => with! { x = a.bits != 0, y = b.bits != 0; And => x & y, Or => x | y, Xor => x ^ y, },
        Type::I32 => integer!(i32),
        Type::U32 => integer!(u32),
        Type::I64 => integer!(i64),
        Type::U64 => integer!(u64),
        Type::F32 => float!(single),
        Type::F64 => float!(double),
        Type::I8 | Type::U8 | Type::I16 | Type::U16 | Type::F16 => None,
    }
}
