//! Prints legalised operations as C expressions that have no undefined behaviour.

use crate::ir::{Binary, Const, Op, Type, Unary, Value};

pub const NUMBERS: [Type; 6] = [Type::I32, Type::U32, Type::F32, Type::I64, Type::U64, Type::F64];

pub fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "int",
        Type::I32 => "int32_t",
        // A short word is loaded into a whole one.
        Type::U8 | Type::U16 | Type::U32 => "uint32_t",
        Type::F32 => "float",
        Type::I64 => "int64_t",
        Type::U64 => "uint64_t",
        Type::F64 => "double",
        Type::I8 | Type::I16 | Type::F16 => unreachable!("the IR has no narrow value"),
    }
}

/// The suffix of the helper functions for a type, such as `f32` in `eddy_load_f32`.
pub fn suffix(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

pub fn value(value: Value) -> String {
    let constant @ Const { ty, bits } = match value {
        Value::Reg(reg) => return format!("v{}", reg.id),
        Value::Const(constant) => constant,
    };
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let text = match ty {
        Type::Bool => bits.to_string(),
        Type::F32 | Type::F64 if bits == 0 => format!("0.0{}", float_suffix(ty)),
        // The cast drops the excess precision that an x87 processor would keep.
        Type::F32 if single.is_normal() && format!("{single:?}").parse() != Ok(f64::from(single)) => {
            format!("(float){single:?}f")
        }
        Type::F32 if single.is_normal() => format!("{single:?}f"),
        Type::F64 if double.is_normal() => format!("(double){double:?}"),
        Type::F32 | Type::F64 => format!("eddy_{}({bits:#x}u)", suffix(ty)),
        _ if ty.is_signed() && constant == ty.limits()[0] => format!("INT{}_MIN", ty.bits()),
        Type::I64 => format!("INT64_C({})", constant.plain()),
        Type::U64 => format!("UINT64_C({bits})"),
        Type::U32 => format!("{bits}u"),
        _ => constant.plain(),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

fn float_suffix(ty: Type) -> &'static str {
    if ty == Type::F32 { "f" } else { "" }
}

/// An expression for the bits of `x`, as an unsigned integer.
pub fn bits(x: &str, ty: Type) -> String {
    match ty {
        Type::U32 | Type::U64 => x.into(),
        Type::F32 | Type::F64 => format!("eddy_bits_{}({x})", suffix(ty)),
        _ => format!("({}){x}", c_type(ty.raw())),
    }
}

/// The inverse of [`bits`].
pub fn from_bits(x: &str, ty: Type) -> String {
    match ty {
        Type::U32 | Type::U64 => x.into(),
        Type::F32 | Type::F64 => format!("eddy_{}({x})", suffix(ty)),
        Type::Bool => format!("{x} != 0u"),
        _ => format!("({})({x})", c_type(ty)),
    }
}

/// The expression of a pure operation whose result has the type `to`.
pub fn expression(op: Op, args: &[Value], to: Type) -> String {
    let (from, mut texts) = (args[0].ty(), Vec::from_iter(args.iter().map(|&arg| value(arg))));
    // C compilers warn of a comparison whose result they can foresee, but not if an operand is a compound literal.
    if matches!(op, Op::Binary(op) if op.is_comparison()) && !from.is_float() {
        let is_limit = |arg: Value| from.is_integer() && arg.constant().is_some_and(|it| from.limits().contains(&it));
        for side in (0..2).filter(|&side| is_limit(args[side]) || side == 0 && args[0] == args[1]) {
            texts[side] = format!("({}){{{}}}", c_type(from), texts[side]);
        }
    }
    match (op, &*texts) {
        (Op::Unary(op), [x]) => unary(op, from, x),
        (Op::Binary(op), [a, b]) => binary(op, from, a, b),
        (Op::Fma, [a, b, c]) => format!("fma{}({a}, {b}, {c})", float_suffix(to)),
        (Op::Select, [condition, a, b]) => format!("{condition} ? {a} : {b}"),
        (Op::Convert, [x]) if from.is_float() && to.is_integer() => {
            format!("eddy_{}_to_{}({x})", suffix(from), suffix(to))
        }
        (Op::Convert, [x]) => format!("({}){x}", c_type(to)),
        (Op::Bitcast, [x]) if from.is_integer() && to.is_integer() => format!("({}){x}", c_type(to)),
        (Op::Bitcast, [x]) => from_bits(&bits(x, from), to),
        (Op::Join, [low, high]) => format!("((uint64_t){high} << 32) | {low}"),
        (Op::Low, [x]) => format!("(uint32_t){x}"),
        (Op::High, [x]) => format!("(uint32_t)({x} >> 32)"),
        (Op::Hint, [x]) => x.clone(),
        _ => unreachable!("`{op}` is gone before any backend runs"),
    }
}

fn unary(op: Unary, ty: Type, x: &str) -> String {
    let negated = || from_bits(&format!("0u - {}", bits(x, ty)), ty);
    match op {
        Unary::Not => format!("{}{x}", if ty == Type::Bool { '!' } else { '~' }),
        Unary::Neg if ty.is_float() => format!("-{x}"),
        Unary::Neg => negated(),
        Unary::Abs if ty.is_integer() => format!("{x} < 0 ? {} : {x}", negated()),
        _ if ty.is_integer() => from_bits(&format!("eddy_{}({})", op.name(), bits(x, ty)), ty),
        Unary::Abs => format!("fabs{}({x})", float_suffix(ty)),
        Unary::RoundTiesEven => format!("rint{}({x})", float_suffix(ty)),
        Unary::Ln => format!("log{}({x})", float_suffix(ty)),
        _ => format!("{}{}({x})", op.name(), float_suffix(ty)),
    }
}

pub fn binary(op: Binary, ty: Type, a: &str, b: &str) -> String {
    use Binary::*;
    let call = |name: &str| format!("{name}{}({a}, {b})", float_suffix(ty));
    let sign = match op {
        Rem if ty.is_float() => return call("fmod"),
        Powf => return call("pow"),
        Atan2 => return call("atan2"),
        WithDerivative | IfDerived => unreachable!("the pipeline has removed it"),
        Div if ty.is_float() => "/",
        Shl if !ty.is_signed() => "<<",
        Div | Rem | Min | Max | Shl => return format!("eddy_{}_{}({a}, {b})", op.name(), suffix(ty)),
        Add => "+",
        Sub => "-",
        Mul => "*",
        And => "&",
        Or => "|",
        Xor => "^",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
    };
    match op {
        Add | Sub | Mul if ty.is_signed() => from_bits(&format!("{} {sign} {}", bits(a, ty), bits(b, ty)), ty),
        _ => format!("{a} {sign} {b}"),
    }
}
