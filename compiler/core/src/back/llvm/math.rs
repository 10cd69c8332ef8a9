//! The float functions that no instruction set has. Generated code calls Rust's, lane by lane.

use crate::ir::{Binary, Op, Type, Unary};

/// A function of one float ignores the second.
pub type MathFunction = extern "C" fn(f32, f32) -> f32;

macro_rules! table {
    ($($op:expr => $function:expr,)*) => {
        const OPS: &[Op] = &[$($op),*];

        /// What generated code expects as its `math` argument.
        pub static MATH: &[MathFunction] = &[$({
            extern "C" fn function(x: f32, y: f32) -> f32 {
                let function: fn(f32, f32) -> f32 = $function;
                function(x, y)
            }
            function
        }),*];
    };
}

table! {
    Op::Unary(Unary::Sin) => |x, _| x.sin(),
    Op::Unary(Unary::Cos) => |x, _| x.cos(),
    Op::Unary(Unary::Tan) => |x, _| x.tan(),
    Op::Unary(Unary::Asin) => |x, _| x.asin(),
    Op::Unary(Unary::Acos) => |x, _| x.acos(),
    Op::Unary(Unary::Atan) => |x, _| x.atan(),
    Op::Unary(Unary::Sinh) => |x, _| x.sinh(),
    Op::Unary(Unary::Cosh) => |x, _| x.cosh(),
    Op::Unary(Unary::Tanh) => |x, _| x.tanh(),
    Op::Unary(Unary::Exp) => |x, _| x.exp(),
    Op::Unary(Unary::Exp2) => |x, _| x.exp2(),
    Op::Unary(Unary::Ln) => |x, _| x.ln(),
    Op::Unary(Unary::Log2) => |x, _| x.log2(),
    Op::Binary(Binary::Powf) => f32::powf,
    Op::Binary(Binary::Atan2) => f32::atan2,
}

/// The position in [`MATH`] of an operation with this result.
pub fn index(op: Op, result: Option<Type>) -> Option<usize> {
    OPS.iter().position(|&other| other == op && result == Some(Type::F32))
}
