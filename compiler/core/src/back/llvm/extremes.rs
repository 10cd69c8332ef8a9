//! Emits `min` and `max` of floats.
//!
//! Rust's ignore a NaN. That takes three instructions on x86, but one is enough if an operand is known to be a number. The
//! result then is a number too, so `a.max(b).max(0.0)` is regrouped as `a.max(b.max(0.0))`, and takes two.

use inkwell::FloatPredicate::OLT;

use super::emit::Val;
use super::lanes::Vectoriser;
use crate::analysis::Taint;
use crate::ir::{Binary, Block, Const, Inst, Op, Type, Value};

/// The most operands that are regrouped into one chain.
const LONGEST_CHAIN: usize = 8;

/// The floats that may be NaN.
pub fn nans(body: &Block) -> Taint {
    let mut nans = Taint::of_float_params(body);
    nans.test_constant = |Const { ty, bits }| match ty {
        Type::F32 => f32::from_bits(bits as u32).is_nan(),
        _ => ty == Type::F64 && f64::from_bits(bits).is_nan(),
    };
    nans.spread(body, |nans, inst| match inst.op {
        Op::If | Op::Loop => false,
        Op::Select | Op::Convert => nans.has_any(&inst.args),
        Op::Binary(Binary::Min | Binary::Max) => inst.args.iter().all(|&arg| nans.has(arg)),
        _ => inst.results.iter().any(|reg| reg.ty.is_float()),
    })
}

impl<'c> Vectoriser<'_, 'c> {
    /// Gives `None` for any other instruction, or if both operands may be NaN. The choice between two zeros is open.
    pub fn extreme(&self, inst: &Inst, operand: impl Fn(Value) -> Val<'c>) -> Option<Val<'c>> {
        let (e, Op::Binary(op @ (Binary::Min | Binary::Max))) = (self.e, inst.op) else { return None };
        let nans = self.nans.as_ref().filter(|_| inst.results[0].ty.is_float())?;
        let side = inst.args.iter().position(|&arg| !nans.has(arg))?;
        let (mut result, mut rest) = (operand(inst.args[side]), vec![inst.args[1 - side]]);
        let mut room = LONGEST_CHAIN;
        while let Some(value) = rest.pop() {
            let inner = value.reg().filter(|&reg| self.uses[reg.index()] == 1 && nans.has(reg) && room > 0);
            if let Some(inner) = inner.and_then(|reg| self.definitions[reg.index()]).filter(|it| it.op == inst.op) {
                rest.extend(&inner.args);
                room -= 1;
                continue;
            }
            let x = operand(value);
            let (less, more) = if op == Binary::Min { (x, result) } else { (result, x) };
            result = e.select(e.compare_floats(OLT, less, more), x, result);
        }
        Some(result)
    }
}
