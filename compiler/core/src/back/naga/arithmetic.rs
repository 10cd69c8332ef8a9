//! Emits pure operations.

use naga::{BinaryOperator, Expression, MathFunction, UnaryOperator};

use super::{Code, Expr, Writer};
use crate::ir::{Binary, Const, Inst, Op, Type, Unary, Value};

impl Writer<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Expr {
        let (args, from, to) = (self.values(&inst.args), inst.args[0].ty(), inst.results[0].ty);
        if to == Type::F32
            && let Some(result) = self.code.elementary(inst.op, &args)
        {
            return result;
        }
        match (inst.op, &*args) {
            // naga refuses a constant zero divisor. The iteration has faulted by now.
            (Op::Binary(Binary::Div | Binary::Rem), &[a, _]) if to.is_integer() && inst.args[1] == to.zero() => a,
            // Mesa's software adapter divides integers lane by lane. In `f64` a quotient is never rounded across a whole number.
            (Op::Binary(Binary::Div), &[a, b])
                if to == Type::I32
                    && inst.args[1].reg().is_some()
                    && self.options.is_llvmpipe
                    && self.options.float64 =>
            {
                let [a, b] = [a, b].map(|operand| self.code.convert(operand, Type::F64));
                let quotient = self.code.binary(BinaryOperator::Divide, a, b);
                self.code.convert(quotient, to)
            }
            (Op::Unary(op), &[x]) => self.code.unary(op, x, from),
            (Op::Binary(op), &[a, b]) if op.is_comparison() && from.is_float() && is_class_test(&inst.args) => {
                self.code.strict_comparison(op, a, b, from)
            }
            // Microsoft's FXC orders two unsigned sums as if neither could wrap, and so takes `x + 1 < x - 1` to be true.
            (Op::Binary(op @ (Binary::Lt | Binary::Le | Binary::Min | Binary::Max)), &[a, b])
                if from == Type::U32 && self.code.may_be_sum(a) && self.code.may_be_sum(b) =>
            {
                let b = self.code.hidden(b, from);
                self.code.operation(op, a, b, from)
            }
            (Op::Binary(op), &[a, b]) => self.code.operation(op, a, b, from),
            (Op::Fma, _) => self.code.math(MathFunction::Fma, &args),
            (Op::Select, &[condition, a, b]) => self.code.select(condition, a, b),
            // Mesa joins two conversions into one, and so would skip the rounding in `f64::from(x as f32)`.
            (Op::Convert, &[x]) if (from, to) == (Type::F32, Type::F64) => {
                let bits = self.code.float_bits(x, from);
                let rounded = self.code.decode(bits, from.raw(), from);
                self.code.convert(rounded, to)
            }
            (Op::Convert | Op::Low, &[x]) => self.code.convert(x, to),
            (Op::High, &[x]) => self.code.high(x),
            (Op::Join, &[low, high]) => self.code.join(low, high),
            (Op::Bitcast, &[x]) if from.is_float() => {
                let bits = self.code.float_bits(x, from);
                self.code.decode(bits, from.raw(), to)
            }
            (Op::Bitcast, &[x]) => self.code.decode(x, from, to),
            _ => unreachable!("the IR is verified"),
        }
    }
}

/// Whether a comparison of these floats is a way to ask for NaN or infinity, as `x != x` and `x.abs() <= f32::MAX` are.
fn is_class_test(args: &[Value]) -> bool {
    let is_extreme = |constant: Const| match constant.ty {
        Type::F32 => !f32::from_bits(constant.word()).abs().next_up().is_finite(),
        _ => !f64::from_bits(constant.bits).abs().next_up().is_finite(),
    };
    args[0] == args[1] || args.iter().filter_map(|arg| arg.constant()).any(is_extreme)
}

impl Code {
    /// Whether a shader compiler may rewrite an integer as a sum with a constant. It can know what a variable holds.
    fn may_be_sum(&self, integer: Expr) -> bool {
        use BinaryOperator as B;
        match self.function.expressions[integer] {
            Expression::As { expr, .. } | Expression::Unary { expr, .. } => self.may_be_sum(expr),
            Expression::Binary { op, .. } => matches!(op, B::Add | B::Subtract | B::Multiply | B::ShiftLeft),
            Expression::Load { pointer } => matches!(self.function.expressions[pointer], Expression::LocalVariable(_)),
            _ => false,
        }
    }

    /// Emits a comparison of floats that recognises NaN by its bits, and so is right under fast maths too.
    fn strict_comparison(&mut self, op: Binary, a: Expr, b: Expr, ty: Type) -> Expr {
        use BinaryOperator as B;
        let infinity = if ty.is_wide() { Const::from(f64::INFINITY) } else { Const::from(f32::INFINITY) };
        let mut holds = self.operation(if op == Binary::Ne { Binary::Eq } else { op }, a, b, ty);
        for operand in [a, b] {
            let bits = self.float_bits(operand, ty);
            let magnitude = self.with_constant(B::And, bits, Const::wrapping(ty.raw(), u64::MAX >> (65 - ty.bits())));
            let is_number = self.with_constant(B::LessEqual, magnitude, Const { ty: ty.raw(), ..infinity });
            holds = self.binary(B::And, holds, is_number);
        }
        if op == Binary::Ne { self.not(holds) } else { holds }
    }

    pub(super) fn math(&mut self, fun: MathFunction, args: &[Expr]) -> Expr {
        self.expr(Expression::Math {
            fun,
            arg: args[0],
            arg1: args.get(1).copied(),
            arg2: args.get(2).copied(),
            arg3: None,
        })
    }

    fn unary(&mut self, op: Unary, expr: Expr, ty: Type) -> Expr {
        use MathFunction as M;
        let fun = match op {
            Unary::Neg if ty.is_integer() => {
                let zero = self.constant(Const::from_word(ty, 0));
                return self.binary(BinaryOperator::Subtract, zero, expr);
            }
            Unary::Neg => return self.expr(Expression::Unary { op: UnaryOperator::Negate, expr }),
            Unary::Not if ty == Type::Bool => return self.not(expr),
            Unary::Not => return self.expr(Expression::Unary { op: UnaryOperator::BitwiseNot, expr }),
            Unary::Abs => M::Abs,
            Unary::Sqrt => M::Sqrt,
            Unary::Floor => M::Floor,
            Unary::Ceil => M::Ceil,
            Unary::Trunc => M::Trunc,
            Unary::RoundTiesEven => M::Round,
            Unary::CountOnes => M::CountOneBits,
            Unary::LeadingZeros => M::CountLeadingZeros,
            Unary::TrailingZeros => M::CountTrailingZeros,
            Unary::ReverseBits => M::ReverseBits,
            Unary::Sin => M::Sin,
            Unary::Cos => M::Cos,
            Unary::Tan => M::Tan,
            Unary::Asin => M::Asin,
            Unary::Acos => M::Acos,
            Unary::Atan => M::Atan,
            Unary::Sinh => M::Sinh,
            Unary::Cosh => M::Cosh,
            Unary::Tanh => M::Tanh,
            Unary::Exp => M::Exp,
            Unary::Exp2 => M::Exp2,
            Unary::Ln => M::Log,
            Unary::Log2 => M::Log2,
        };
        self.math(fun, &[expr])
    }

    pub(super) fn operation(&mut self, op: Binary, a: Expr, mut b: Expr, ty: Type) -> Expr {
        use BinaryOperator as B;
        if matches!(op, Binary::Shl | Binary::Shr) {
            b = self.decode(b, ty, ty.raw());
            b = if ty.is_wide() { self.convert(b, Type::U32) } else { b };
        }
        let operator = match op {
            Binary::Min => return self.math(MathFunction::Min, &[a, b]),
            Binary::Max => return self.math(MathFunction::Max, &[a, b]),
            Binary::Atan2 => return self.math(MathFunction::Atan2, &[a, b]),
            Binary::WithDerivative | Binary::IfDerived => unreachable!("the pipeline has removed it"),
            Binary::Powf => return self.power(a, b),
            // A shader's `!=` is false for NaN, and Rust's is true.
            Binary::Ne if ty.is_float() => {
                let equal = self.binary(B::Equal, a, b);
                return self.not(equal);
            }
            Binary::Add => B::Add,
            Binary::Sub => B::Subtract,
            Binary::Mul => B::Multiply,
            Binary::Div => B::Divide,
            Binary::Rem => B::Modulo,
            Binary::And => B::And,
            Binary::Or => B::InclusiveOr,
            Binary::Xor => B::ExclusiveOr,
            Binary::Shl => B::ShiftLeft,
            Binary::Shr => B::ShiftRight,
            Binary::Eq => B::Equal,
            Binary::Ne => B::NotEqual,
            Binary::Lt => B::Less,
            Binary::Le => B::LessEqual,
        };
        self.binary(operator, a, b)
    }

    /// Emits `powf`. A shader's `pow` is undefined for a base that is negative or zero, but Rust's is not.
    fn power(&mut self, base: Expr, exponent: Expr) -> Expr {
        use BinaryOperator as B;
        let magnitude = self.math(MathFunction::Abs, &[base]);
        let positive = self.math(MathFunction::Pow, &[magnitude, exponent]);
        let (is_zero, is_rising) =
            (self.with_constant(B::Equal, base, 0.0_f32), self.with_constant(B::Greater, exponent, 0.0_f32));
        let vanishes = self.binary(B::And, is_zero, is_rising);
        let positive = self.select(vanishes, magnitude, positive);
        let half = self.with_constant(B::Multiply, exponent, 0.5_f32);
        let parity = self.math(MathFunction::Fract, &[half]);
        let (even, odd) =
            (self.with_constant(B::Equal, parity, 0.0_f32), self.with_constant(B::Equal, parity, 0.5_f32));
        let (negated, nan, one) =
            (self.unary(Unary::Neg, positive, Type::F32), self.constant(f32::NAN), self.constant(1.0_f32));
        let not_even = self.select(odd, negated, nan);
        let of_negative = self.select(even, positive, not_even);
        let is_negative = self.with_constant(B::Less, base, 0.0_f32);
        let result = self.select(is_negative, of_negative, positive);
        let is_zeroth = self.with_constant(B::Equal, exponent, 0.0_f32);
        self.select(is_zeroth, one, result)
    }
}
