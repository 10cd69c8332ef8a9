//! Float arithmetic that gives the same bits on every machine, which a system's C library does not.

use crate::ir::{self, Binary, Const, Op, Type, Unary};

macro_rules! transcendental {
    ($($name:ident: $float:ty),*) => {$(
        /// `None` for any other operation. A function of one float ignores the second.
        pub(crate) fn $name(op: Op, x: $float, y: $float) -> Option<$float> {
            type Math = libm::Libm<$float>;
            Some(match op {
                Op::Unary(Unary::Sin) => Math::sin(x),
                Op::Unary(Unary::Cos) => Math::cos(x),
                Op::Unary(Unary::Tan) => Math::tan(x),
                Op::Unary(Unary::Asin) => Math::asin(x),
                Op::Unary(Unary::Acos) => Math::acos(x),
                Op::Unary(Unary::Atan) => Math::atan(x),
                Op::Unary(Unary::Sinh) => Math::sinh(x),
                Op::Unary(Unary::Cosh) => Math::cosh(x),
                Op::Unary(Unary::Tanh) => Math::tanh(x),
                Op::Unary(Unary::Exp) => Math::exp(x),
                Op::Unary(Unary::Exp2) => Math::exp2(x),
                Op::Unary(Unary::Ln) => Math::log(x),
                Op::Unary(Unary::Log2) => Math::log2(x),
                Op::Binary(Binary::Powf) => Math::pow(x, y),
                Op::Binary(Binary::Atan2) => Math::atan2(x, y),
                _ => return None,
            })
        }
    )*};
}

transcendental!(single: f32, double: f64);

/// Whether Rust leaves it open which NaN an operation on floats gives.
pub(crate) fn makes_nans(op: Op) -> bool {
    !matches!(op, Op::Unary(Unary::Neg | Unary::Abs) | Op::Select | Op::Bitcast | Op::Load(_) | Op::Atomic(..) | Op::If)
}

/// The one NaN that arithmetic gives.
pub(crate) fn nan(ty: Type) -> Const {
    Const::wrapping(ty, if ty.is_wide() { 0x7FF8 << 48 } else { 0x7FC0 << 16 })
}

/// The result of a pure operation, or `None` if it is not arithmetic. Of two zeros the negative one is less.
pub fn evaluate(op: Op, ty: Type, args: &[Const]) -> Option<Const> {
    let (Type::F32 | Type::F64, Some(&x), Some(&y)) = (ty, args.first(), args.last()) else {
        return ir::evaluate(op, ty, args);
    };
    let are_equal = |x, y| ir::evaluate(Op::Binary(Binary::Eq), Type::Bool, &[x, y]) == Some(true.into());
    let result = match op {
        Op::Binary(Binary::Min) if are_equal(x, y) => Some(Const { ty, bits: x.bits | y.bits }),
        Op::Binary(Binary::Max) if are_equal(x, y) => Some(Const { ty, bits: x.bits & y.bits }),
        _ if ty.is_wide() => double(op, f64::from_bits(x.bits), f64::from_bits(y.bits)).map(Const::from),
        _ => single(op, f32::from_bits(x.word()), f32::from_bits(y.word())).map(Const::from),
    };
    let result = result.or_else(|| ir::evaluate(op, ty, args))?;
    Some(if makes_nans(op) && !are_equal(result, result) { nan(ty) } else { result })
}
