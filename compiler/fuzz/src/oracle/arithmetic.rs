//! Rust's own arithmetic on words. `None` is a fault, or a float that backends need not agree on.

use crate::tree::{Atomic, Binary, Ty, Unary};

/// Floats stay below this, in steps of 1/64. That is 22 bits, so even a regrouped sum is exact.
pub const FLOAT_LIMIT: f64 = 65_536.0;

pub fn float(word: u32) -> f64 {
    f32::from_bits(word).into()
}

fn exact(value: f64) -> Option<u32> {
    (value.abs() < FLOAT_LIMIT && (value * 64.0).fract() == 0.0).then(|| (value as f32).to_bits())
}

/// `from` is the type of the operand, and `to` that of the result.
pub fn unary(op: Unary, from: Ty, to: Ty, x: u32) -> Option<u32> {
    Some(match (op, from) {
        (Unary::Neg, Ty::F32) => exact(-float(x))?,
        (Unary::Neg, _) => x.wrapping_neg(),
        (Unary::Not, Ty::Bool) => x ^ 1,
        (Unary::Not, _) => !x,
        (Unary::Abs, Ty::F32) => exact(float(x).abs())?,
        (Unary::Abs, _) => (x as i32).unsigned_abs(),
        (Unary::Floor, _) => exact(float(x).floor())?,
        (Unary::Trunc, _) => exact(float(x).trunc())?,
        (Unary::CountOnes, _) => x.count_ones(),
        (Unary::LeadingZeros, _) => x.leading_zeros(),
        (Unary::TrailingZeros, _) => x.trailing_zeros(),
        (Unary::Saturate, _) => cast(from, to, (f32::from_bits(x) * 1_073_741_824.0).to_bits())?,
    })
}

pub fn cast(from: Ty, to: Ty, x: u32) -> Option<u32> {
    match (from, to) {
        (Ty::F32, Ty::I32) => Some(float(x) as i32 as u32),
        (Ty::F32, Ty::U32) => Some(float(x) as u32),
        (_, Ty::F32) => exact(number(from, x)),
        _ => Some(x),
    }
}

/// An `f64` holds every value of every type.
fn number(ty: Ty, x: u32) -> f64 {
    match ty {
        Ty::F32 => float(x),
        Ty::I32 => (x as i32).into(),
        _ => x.into(),
    }
}

/// `ty` is the type of `x`.
pub fn binary(op: Binary, ty: Ty, x: u32, y: u32) -> Option<u32> {
    use Binary::*;
    let (a, b) = (number(ty, x), number(ty, y));
    Some(match (op, ty) {
        (Eq, _) => (a == b).into(),
        (Ne, _) => (a != b).into(),
        (Lt, _) => (a < b).into(),
        (Le, _) => (a <= b).into(),
        (Gt, _) => (a > b).into(),
        (Ge, _) => (a >= b).into(),
        (Min | Max, _) if (a < b) == (op == Min) => x,
        (Min | Max, _) => y,
        (Add, Ty::F32) => exact(a + b)?,
        (Sub, Ty::F32) => exact(a - b)?,
        (Mul, Ty::F32) => exact(a * b)?,
        (Add, _) => x.wrapping_add(y),
        (Sub, _) => x.wrapping_sub(y),
        (Mul, _) => x.wrapping_mul(y),
        (Div, Ty::I32) => (x as i32).checked_div(y as i32)? as u32,
        (Rem, Ty::I32) => (x as i32).checked_rem(y as i32)? as u32,
        (Div, _) => x.checked_div(y)?,
        (Rem, _) => x.checked_rem(y)?,
        (And | AndThen, _) => x & y,
        (Or | OrElse, _) => x | y,
        (Xor, _) => x ^ y,
        (Shl, _) => x.wrapping_shl(y),
        (Shr, Ty::I32) => (x as i32).wrapping_shr(y) as u32,
        (Shr, _) => x.wrapping_shr(y),
    })
}

/// What an atomic leaves in a word that held `old`.
pub fn atomic(op: Atomic, ty: Ty, old: u32, operand: u32) -> Option<u32> {
    match op {
        Atomic::Apply(op) => binary(op, ty, old, operand),
        Atomic::CompareExchange(expected) if old != expected => Some(old),
        Atomic::Exchange | Atomic::CompareExchange(_) => Some(operand),
    }
}
