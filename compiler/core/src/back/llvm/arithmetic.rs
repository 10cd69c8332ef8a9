//! Pure operations, on scalars or on vectors.

use inkwell::values::InstructionOpcode as O;
use inkwell::{FloatPredicate as F, IntPredicate as I};

use super::emit::{Val, built, lanes_of};
use super::lanes::Vectoriser;
use super::math;
use super::shapes::{Shape, UNIFORM};
use crate::ir::{Binary, Inst, Op, Type, Unary, Value};

impl<'c> Vectoriser<'_, 'c> {
    pub fn arithmetic(&self, inst: &Inst) -> Val<'c> {
        let (e, from, to) = (self.e, inst.args[0].ty(), inst.results[0].ty);
        let varies = self.shapes.get(inst.results[0]) == Shape::Varying;
        let operand = |value: Value| if varies { self.vector(value) } else { self.held(value) };
        if let Some(fused) = self.fused(inst, operand) {
            return fused;
        }
        let args: Vec<Val> = inst.args.iter().map(|&arg| operand(arg)).collect();
        if let Some(index) = math::index(inst.op, Some(to)) {
            return self.call_math(index, &args);
        }
        match (inst.op, &*args) {
            (Op::Unary(op), &[x]) => self.unary(op, x, from),
            (Op::Binary(op), &[a, b]) => self.binary(op, a, b, from),
            (Op::Fma, _) => e.intrinsic("llvm.fma", &args),
            (Op::Select, &[condition, a, b]) => self.blend(condition, a, b),
            (Op::Bitcast, &[x]) => e.bitcast(x, self.word_type(to)),
            (Op::Convert, &[x]) if to.is_float() => {
                e.cast(if from == Type::I32 { O::SIToFP } else { O::UIToFP }, x, e.f32())
            }
            (Op::Convert, &[x]) => e.freeze(e.cast(if to == Type::I32 { O::FPToSI } else { O::FPToUI }, x, e.i32())),
            _ => unreachable!("the IR is verified"),
        }
    }

    /// A float sum with a product that nothing else uses, as one instruction where there is one.
    fn fused(&self, inst: &Inst, operand: impl Fn(Value) -> Val<'c>) -> Option<Val<'c>> {
        let (Op::Binary(op @ (Binary::Add | Binary::Sub)), Type::F32) = (inst.op, inst.results[0].ty) else {
            return None;
        };
        let product = |side: usize| {
            let reg = inst.args[side].reg().filter(|&reg| self.uses[reg.index()] == 1)?;
            let is_hoisted = self.shapes.get(reg) == UNIFORM && self.shapes.get(inst.results[0]) != UNIFORM;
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
        let (e, float) = (self.e, self.e.context.f32_type());
        let function = e.load(e.ptr(), e.offset(e.ptr(), self.math, e.int(index as u32))).into_pointer_value();
        let call = |x: Val<'c>, y: Val<'c>| {
            let call = e.builder.build_indirect_call(
                float.fn_type(&[float.into(); 2], false),
                function,
                &[x.into(), y.into()],
                "",
            );
            built(call).try_as_basic_value().unwrap_basic()
        };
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
        fn by_type<T>(ty: Type, float: T, signed: T, unsigned: T) -> T {
            match ty {
                Type::F32 | Type::F64 => float,
                Type::I32 => signed,
                Type::U32 | Type::Bool => unsigned,
            }
        }
        let e = self.e;
        let compare = |float, signed, unsigned| match ty.is_float() {
            true => self.boolean(e.compare_floats(float, a, b)),
            false => self.boolean(e.compare(by_type(ty, signed, signed, unsigned), a, b)),
        };
        match op {
            Binary::Add => e.op(by_type(ty, O::FAdd, O::Add, O::Add), a, b),
            Binary::Sub => e.op(by_type(ty, O::FSub, O::Sub, O::Sub), a, b),
            Binary::Mul => e.op(by_type(ty, O::FMul, O::Mul, O::Mul), a, b),
            Binary::Div => e.op(by_type(ty, O::FDiv, O::SDiv, O::UDiv), a, self.divisor(a, b, ty)),
            Binary::Rem => e.op(by_type(ty, O::FRem, O::SRem, O::URem), a, self.divisor(a, b, ty)),
            Binary::And => e.op(O::And, a, b),
            Binary::Or => e.op(O::Or, a, b),
            Binary::Xor => e.op(O::Xor, a, b),
            Binary::Shl => e.op(O::Shl, a, b),
            Binary::Shr => e.op(if ty == Type::I32 { O::AShr } else { O::LShr }, a, b),
            Binary::Min => e.intrinsic(by_type(ty, "llvm.minnum", "llvm.smin", "llvm.umin"), &[a, b]),
            Binary::Max => e.intrinsic(by_type(ty, "llvm.maxnum", "llvm.smax", "llvm.umax"), &[a, b]),
            Binary::Eq => compare(F::OEQ, I::EQ, I::EQ),
            Binary::Ne => compare(F::UNE, I::NE, I::NE),
            Binary::Lt => compare(F::OLT, I::SLT, I::ULT),
            Binary::Le => compare(F::OLE, I::SLE, I::ULE),
            Binary::Powf | Binary::Atan2 => unreachable!("`{}` is in the math table", op.name()),
        }
    }

    /// The checks cover the active lanes only, and a division traps in any lane.
    fn divisor(&self, a: Val<'c>, b: Val<'c>, ty: Type) -> Val<'c> {
        if ty.is_float() {
            return b;
        }
        let e = self.e;
        let equals = |x, value: i32| e.compare(I::EQ, x, e.int_like(value as u32, x));
        let mut traps = equals(b, 0);
        if ty == Type::I32 {
            traps = e.op(O::Or, traps, e.op(O::And, equals(a, i32::MIN), equals(b, -1)));
        }
        e.select(traps, e.int_like(1, b), b)
    }
}
