//! Emits pure operations, on scalars or on vectors.

use inkwell::values::InstructionOpcode as O;
use inkwell::{FloatPredicate as F, IntPredicate as I};

use super::emit::{Val, lanes_of};
use super::lanes::Vectoriser;
use crate::analysis::simd::shapes::Shape;
use crate::back::abi::helpers;
use crate::ir::{Binary, Const, Inst, Op, Type, Unary, Value};

fn by_type<T>(ty: Type, float: T, signed: T, unsigned: T) -> T {
    match ty {
        _ if ty.is_float() => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    }
}

impl<'c> Vectoriser<'_, 'c> {
    /// `constant` in as many lanes as `like` has.
    pub fn constant_like(&self, constant: Const, like: Val<'c>) -> Val<'c> {
        self.e.splat(self.constant(constant), lanes_of(like))
    }

    pub fn arithmetic(&self, inst: &Inst) -> Val<'c> {
        let varies = self.shapes.get(inst.results[0]) == Shape::Varying;
        let operand = |value: Value| if varies { self.vector(value) } else { self.held(value) };
        if let Some(fused) = self.fused(inst, operand).or_else(|| self.extreme(inst, operand)) {
            return fused;
        }
        let args: Vec<Val> = inst.args.iter().map(|&arg| operand(arg)).collect();
        let result = self.operation(inst, &args);
        if self.is_deterministic && self.flushes_early {
            self.rounded_before_flushing(inst, args, result)
        } else {
            result
        }
    }

    /// Emits the operation of `inst` on the given operands.
    pub fn operation(&self, inst: &Inst, args: &[Val<'c>]) -> Val<'c> {
        let (e, from, to) = (self.e, inst.args[0].ty(), inst.results[0].ty);
        if let Some(index) = helpers::index(inst.op, to) {
            return self.call_math(index, args);
        }
        match (inst.op, args) {
            // `passes/simd/subnormals.rs` has replaced the cases that the processor's instructions would get wrong.
            (Op::Binary(op @ (Binary::Min | Binary::Max)), _) if to.is_float() && !self.is_deterministic => {
                e.intrinsic(if op == Binary::Min { "llvm.minnum" } else { "llvm.maxnum" }, args)
            }
            // LLVM would turn a select between the operands of a comparison into a `min` or a `max`, which flushes them.
            (Op::Binary(op @ (Binary::Lt | Binary::Le)), &[a, b]) if self.suspects.has_any(&inst.args) => {
                let [a, b] = [(a, inst.args[0]), (b, inst.args[1])].map(|(operand, value)| {
                    if self.suspects.has(value) { e.intrinsic("llvm.arithmetic.fence", &[operand]) } else { operand }
                });
                self.binary(op, a, b, from)
            }
            (Op::Unary(op), &[x]) => self.unary(op, x, from),
            (Op::Binary(op), &[a, b]) => self.binary(op, a, b, from),
            (Op::Fma, _) => e.intrinsic("llvm.fma", args),
            (Op::Select, &[condition, a, b]) => self.blend(condition, a, b),
            (Op::Bitcast, &[x]) => e.bitcast(x, self.word_type(to)),
            (Op::Convert, &[x]) if to.is_float() => {
                let opcode = by_type(from, if to.is_wide() { O::FPExt } else { O::FPTrunc }, O::SIToFP, O::UIToFP);
                e.cast(opcode, x, self.word_type(to))
            }
            (Op::Convert, &[x]) => {
                e.freeze(e.cast(if to.is_signed() { O::FPToSI } else { O::FPToUI }, x, self.word_type(to)))
            }
            (Op::Join, &[low, high]) => {
                let [low, high] = [low, high].map(|word| e.cast(O::ZExt, word, e.i64()));
                e.op(O::Or, low, e.op(O::Shl, high, self.constant_like(32_u64.into(), high)))
            }
            (Op::Low, &[x]) => e.cast(O::Trunc, x, e.i32()),
            (Op::High, &[x]) => e.cast(O::Trunc, e.op(O::LShr, x, self.constant_like(32_u64.into(), x)), e.i32()),
            _ => unreachable!("the IR is verified"),
        }
    }

    /// Emits a float sum, and a product that nothing else uses, as one multiply-add. Gives `None` for any other
    /// instruction.
    fn fused(&self, inst: &Inst, operand: impl Fn(Value) -> Val<'c>) -> Option<Val<'c>> {
        let (Op::Binary(op @ (Binary::Add | Binary::Sub)), Type::F32, false) =
            (inst.op, inst.results[0].ty, self.is_deterministic)
        else {
            return None;
        };
        let product = |side: usize| {
            let reg = inst.args[side].reg().filter(|&reg| self.uses[reg.index()] == 1)?;
            // This must not go by shapes, which differ between the bodies of a task.
            let is_hoisted = !self.varying.has(reg) && self.varying.has(inst.results[0]);
            let product =
                self.definitions[reg.index()].filter(|def| def.op == Op::Binary(Binary::Mul) && !is_hoisted)?;
            Some((side, product))
        };
        let (side, product) = product(1).or_else(|| product(0))?;
        let mut args = [product.args[0], product.args[1], inst.args[1 - side]].map(operand);
        if op == Binary::Sub {
            let subtracted = &mut args[if side == 1 { 0 } else { 2 }];
            *subtracted = self.e.negate_float(*subtracted);
        }
        Some(self.e.intrinsic("llvm.fmuladd", &args))
    }

    fn call_math(&self, index: usize, args: &[Val<'c>]) -> Val<'c> {
        let (e, call) = (self.e, |x, y| self.call_helper(index, &[x, y]));
        let (x, y) = (args[0], args[args.len() - 1]);
        if lanes_of(x) == 1 {
            return call(x, y);
        }
        self.each_lane(&[x], |lane, result| {
            vec![e.insert(result[0], call(e.extract(x, lane), e.extract(y, lane)), lane)]
        })[0]
    }

    fn unary(&self, op: Unary, x: Val<'c>, ty: Type) -> Val<'c> {
        let e = self.e;
        // The second argument of these says that no input gives poison.
        let total = |name| e.intrinsic(name, &[x, e.context.bool_type().const_zero().into()]);
        let name = match op {
            Unary::Neg if ty.is_float() => return e.negate_float(x),
            Unary::Neg => return e.op(O::Sub, x.get_type().const_zero(), x),
            Unary::Not => return e.not(x),
            Unary::Abs if ty.is_integer() => return total("llvm.abs"),
            Unary::LeadingZeros => return total("llvm.ctlz"),
            Unary::TrailingZeros => return total("llvm.cttz"),
            Unary::Abs => "llvm.fabs",
            Unary::Sqrt => "llvm.sqrt",
            Unary::Floor => "llvm.floor",
            Unary::Ceil => "llvm.ceil",
            Unary::Trunc => "llvm.trunc",
            Unary::RoundTiesEven => "llvm.rint",
            Unary::CountOnes => "llvm.ctpop",
            Unary::ReverseBits => "llvm.bitreverse",
            _ => unreachable!("`{}` is in the math table", op.name()),
        };
        e.intrinsic(name, &[x])
    }

    pub fn binary(&self, op: Binary, a: Val<'c>, b: Val<'c>, ty: Type) -> Val<'c> {
        let e = self.e;
        let compare = |float, signed, unsigned| match ty.is_float() {
            true => self.boolean(e.compare_floats(float, a, b)),
            false => self.boolean(e.compare(by_type(ty, signed, signed, unsigned), a, b)),
        };
        match op {
            Binary::Add => e.op(by_type(ty, O::FAdd, O::Add, O::Add), a, b),
            Binary::Sub => e.op(by_type(ty, O::FSub, O::Sub, O::Sub), a, b),
            Binary::Mul => e.op(by_type(ty, O::FMul, O::Mul, O::Mul), a, b),
            Binary::Div | Binary::Rem if matches!((ty, b), (Type::I32 | Type::U32, Val::VectorValue(b)) if !b.is_const()) =>
            {
                let quotient = self.divide_as_floats(a, self.divisor(a, b, ty), ty);
                if op == Binary::Div { quotient } else { e.op(O::Sub, a, e.op(O::Mul, quotient, b)) }
            }
            Binary::Div => e.op(by_type(ty, O::FDiv, O::SDiv, O::UDiv), a, self.divisor(a, b, ty)),
            Binary::Rem => e.op(by_type(ty, O::FRem, O::SRem, O::URem), a, self.divisor(a, b, ty)),
            Binary::And => e.op(O::And, a, b),
            Binary::Or => e.op(O::Or, a, b),
            Binary::Xor => e.op(O::Xor, a, b),
            Binary::Shl => e.op(O::Shl, a, b),
            Binary::Shr => e.op(if ty.is_signed() { O::AShr } else { O::LShr }, a, b),
            Binary::Min | Binary::Max if ty.is_float() => self.exact_extreme(op, a, b, ty),
            Binary::Min => e.intrinsic(if ty.is_signed() { "llvm.smin" } else { "llvm.umin" }, &[a, b]),
            Binary::Max => e.intrinsic(if ty.is_signed() { "llvm.smax" } else { "llvm.umax" }, &[a, b]),
            Binary::Eq => compare(F::OEQ, I::EQ, I::EQ),
            Binary::Ne => compare(F::UNE, I::NE, I::NE),
            Binary::Lt => compare(F::OLT, I::SLT, I::ULT),
            Binary::Le => compare(F::OLE, I::SLE, I::ULE),
            Binary::WithDerivative | Binary::IfDerived => unreachable!("the pipeline has removed it"),
            Binary::Powf | Binary::Atan2 => unreachable!("`{}` is in the math table", op.name()),
        }
    }

    /// Divides vectors of 32-bit integers, which processors can do only lane by lane. In `f64` the quotient is never
    /// rounded across a whole number.
    fn divide_as_floats(&self, a: Val<'c>, b: Val<'c>, ty: Type) -> Val<'c> {
        let (e, (to, from)) = (self.e, if ty.is_signed() { (O::SIToFP, O::FPToSI) } else { (O::UIToFP, O::FPToUI) });
        let [a, b] = [a, b].map(|operand| e.cast(to, operand, self.word_type(Type::F64)));
        e.cast(from, e.op(O::FDiv, a, b), e.i32())
    }

    /// Replaces a divisor that would trap by one. The checks cover only the active lanes, but a division traps in any
    /// lane.
    fn divisor(&self, a: Val<'c>, b: Val<'c>, ty: Type) -> Val<'c> {
        if ty.is_float() {
            return b;
        }
        let e = self.e;
        let constant = |bits| self.constant_like(Const::wrapping(ty, bits), b);
        let equals = |x, bits| e.compare(I::EQ, x, constant(bits));
        let mut traps = equals(b, 0);
        if ty.is_signed() {
            traps = e.op(O::Or, traps, e.op(O::And, equals(a, ty.limits()[0].bits), equals(b, u64::MAX)));
        }
        e.select(traps, constant(1), b)
    }
}
