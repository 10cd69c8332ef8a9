//! Finds how each value varies across the lanes of a vector.

use crate::Task;
use crate::ir::*;

/// How a value varies across the active lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Each lane holds this much more than the one before, so one scalar describes them all.
    Affine(i32),
    Varying,
}

pub const UNIFORM: Shape = Shape::Affine(0);

pub struct Shapes(Vec<Shape>);

impl Shapes {
    /// Lanes run along the task's last axis.
    pub fn of(task: &Task) -> Self {
        let mut shapes = Self(vec![UNIFORM; task.function.regs as usize]);
        if let Some(last) = task.function.body.params[..task.rank].last() {
            shapes.0[last.index()] = Shape::Affine(1);
        }
        shapes.block(&task.function.body);
        shapes
    }

    pub fn get(&self, value: impl Into<Value>) -> Shape {
        value.into().reg().map_or(UNIFORM, |reg| self.0[reg.index()])
    }

    fn block(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        match (inst.op, &*inst.blocks) {
            (Op::If, [then, otherwise]) => {
                self.block(then);
                self.block(otherwise);
                for (result, (&a, &b)) in inst.results.iter().zip(then.yields.iter().zip(&otherwise.yields)) {
                    let agrees = self.get(inst.args[0]) == UNIFORM && self.get(a) == self.get(b);
                    self.0[result.index()] = if agrees { self.get(a) } else { Shape::Varying };
                }
            }
            (Op::Loop, [head, body]) => {
                for (param, &initial) in head.params.iter().zip(&inst.args) {
                    // An enclosing loop may bring it here again, and by then it may be varying.
                    if self.get(*param) != Shape::Varying {
                        self.0[param.index()] = self.get(initial);
                    }
                }
                while self.widen(head, body) {}
                // A counter is the same in all active lanes, but they leave at different counts.
                for (result, &value) in inst.results.iter().zip(&head.yields[1..]) {
                    self.0[result.index()] =
                        if self.get(head.yields[0]) == UNIFORM { self.get(value) } else { Shape::Varying };
                }
            }
            _ => inst.results.iter().for_each(|result| self.0[result.index()] = self.result(inst)),
        }
    }

    /// Goes through a loop once, and gives whether a carried value turned out to vary.
    fn widen(&mut self, head: &Block, body: &Block) -> bool {
        self.block(head);
        self.block(body);
        let mut widened = false;
        for (&param, &next) in head.params.iter().zip(&body.yields) {
            if ![Shape::Varying, self.get(next)].contains(&self.get(param)) {
                (self.0[param.index()], widened) = (Shape::Varying, true);
            }
        }
        widened
    }

    fn result(&self, inst: &Inst) -> Shape {
        use Shape::Affine;
        let shapes: Vec<Shape> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let constant = inst.args.get(1).and_then(|arg| arg.constant()).map(Const::word);
        match (inst.op, &*shapes, constant) {
            // Each lane has its own variables, and its own turn at an atomic.
            (Op::Load(Memory::Local(_)) | Op::Atomic(..), ..) => Shape::Varying,
            _ if shapes.iter().all(|&shape| shape == UNIFORM) => UNIFORM,
            _ if !inst.results[0].ty.is_integer() => Shape::Varying,
            (Op::Bitcast, &[shape], _) => shape,
            (Op::Unary(Unary::Neg), &[Affine(a)], _) => Affine(a.wrapping_neg()),
            (Op::Binary(Binary::Add), &[Affine(a), Affine(b)], _) => Affine(a.wrapping_add(b)),
            (Op::Binary(Binary::Sub), &[Affine(a), Affine(b)], _) => Affine(a.wrapping_sub(b)),
            (Op::Binary(Binary::Mul), &[Affine(a), _], Some(factor)) => Affine(a.wrapping_mul(factor as i32)),
            (Op::Binary(Binary::Shl), &[Affine(a), _], Some(count)) => Affine(a.wrapping_shl(count)),
            _ => Shape::Varying,
        }
    }
}
