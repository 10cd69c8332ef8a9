//! Finds the values that can be computed in lanes of 8 or 16 bits, of which a register holds two or four times as many.
//!
//! They start at the loads of short words. For example, the sum of a cell's eight neighbours in a field of bytes is at most
//! 2,040, so it takes 16 bits, and so does the mask that compares it with 3.

use super::shapes::{Shape, Shapes};
use crate::Buffer;
use crate::ir::*;

/// The width of the lanes in which each instruction can run.
pub struct Widths {
    /// For a short integer, the greatest value that it can have. For a `bool`, that of the lanes that hold its mask.
    most: Vec<Option<u16>>,
    bits: Vec<Option<u32>>,
}

impl Widths {
    pub fn of(function: &Function, shapes: &Shapes, buffers: &[Buffer]) -> Self {
        let mut widths = Self { most: vec![None; function.regs as usize], bits: vec![None; function.regs as usize] };
        if buffers.iter().any(|buffer| buffer.word_bytes < 4) {
            function.body.walk(&mut |inst| _ = widths.learn(inst, shapes, buffers));
        }
        widths
    }

    /// The width of the lanes in which a varying value is computed, if that is less than 32 bits.
    pub fn get(&self, value: impl Into<Value>) -> Option<u32> {
        self.bits[value.into().reg()?.index()]
    }

    /// The greatest value of an operand, if it is short and needs no vector of words.
    fn most(&self, value: Value, shapes: &Shapes) -> Option<u16> {
        match value {
            Value::Const(constant) => constant.bits.try_into().ok(),
            _ if value.ty() == Type::Bool && shapes.get(value) != Shape::Varying => Some(1),
            Value::Reg(reg) => self.most[reg.index()],
        }
    }

    fn learn(&mut self, inst: &Inst, shapes: &Shapes, buffers: &[Buffer]) -> Option<()> {
        use Binary::*;
        let result = *inst.results.first().filter(|reg| matches!(reg.ty, Type::Bool | Type::I32 | Type::U32))?;
        let is_short = |arg: &Value| self.most(*arg, shapes).filter(|_| !arg.ty().is_float() && !arg.ty().is_wide());
        let operands: Vec<u16> = match inst.op {
            Op::Load(memory) => vec![u16::MAX >> (16 - 8 * Buffer::short_words(buffers, memory)?)],
            _ => inst.args.iter().map(is_short).collect::<Option<_>>()?,
        };
        let (widest, constant) = (*operands.iter().max()?, inst.args.last()?.constant().map(Const::word));
        let most = match (inst.op, &*operands) {
            (Op::Load(_) | Op::Bitcast, _) => widest,
            (Op::Select | Op::Unary(Unary::Not) | Op::Binary(And | Or | Eq | Ne | Lt | Le), _)
                if result.ty == Type::Bool =>
            {
                widest
            }
            (Op::Select, &[_, a, b]) | (Op::Binary(Max), &[a, b]) => a.max(b),
            (Op::Binary(And | Min), &[a, b]) => a.min(b),
            (Op::Binary(Or | Xor), _) => u16::MAX >> (widest | 1).leading_zeros(),
            (Op::Binary(Add), &[a, b]) => a.checked_add(b)?,
            (Op::Binary(Mul), &[a, b]) => a.checked_mul(b)?,
            (Op::Binary(Shl), &[a, count @ 0..8]) if constant.is_some() => a.checked_mul(1 << count)?,
            (Op::Binary(Shr), &[a, count @ 0..8]) if constant.is_some() => a >> count,
            (Op::Binary(Div), &[a, divisor @ 1..=u16::MAX]) if constant.is_some() => a / divisor,
            (Op::Binary(Rem), &[_, divisor @ 1..=u16::MAX]) if constant.is_some() => divisor - 1,
            _ => return None,
        };
        self.most[result.index()] = Some(most);
        // Few processors multiply bytes.
        let fits_byte = most.max(widest) <= 255 && !matches!(inst.op, Op::Binary(Mul | Div | Rem));
        self.bits[result.index()] = (shapes.get(result) == Shape::Varying).then_some(if fits_byte { 8 } else { 16 });
        Some(())
    }
}
