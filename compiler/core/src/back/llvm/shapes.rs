//! Finds how each value varies across the lanes of a vector.

use super::pieces::Pieces;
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

/// The lowest `count` bits of a 32-bit integer's first lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct LowBits {
    count: u32,
    bits: u32,
}

impl LowBits {
    fn new(count: u32, bits: u32) -> Self {
        let count = count.min(32);
        Self { count, bits: bits & ((1_u64 << count) - 1) as u32 }
    }

    fn zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.count)
    }

    /// What is known of the result of `op`.
    fn apply(op: Binary, a: Self, b: Self) -> Self {
        let both = a.count.min(b.count);
        // One operand's bits can decide the result's, whatever the other's are.
        let decided = |by: fn(u32) -> u32| {
            let [a, b] = [a, b].map(|x| Self::new(x.count, by(x.bits)).bits);
            (a | b | Self::new(both, u32::MAX).bits).trailing_ones()
        };
        match op {
            Binary::Add => Self::new(both, a.bits.wrapping_add(b.bits)),
            Binary::Sub => Self::new(both, a.bits.wrapping_sub(b.bits)),
            Binary::Mul => Self::new((a.count + b.zeros()).min(b.count + a.zeros()), a.bits.wrapping_mul(b.bits)),
            Binary::And => Self::new(decided(|bits| !bits), a.bits & b.bits),
            Binary::Or => Self::new(decided(|bits| bits), a.bits | b.bits),
            Binary::Xor => Self::new(both, a.bits ^ b.bits),
            Binary::Shl if b.count == 32 && b.bits < 32 => Self::new(a.count + b.bits, a.bits << b.bits),
            Binary::Shr if b.count == 32 && b.bits < a.count => Self::new(a.count - b.bits, a.bits >> b.bits),
            Binary::Min | Binary::Max => a.either(b),
            _ => Self::default(),
        }
    }

    fn either(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).min((self.bits ^ other.bits).trailing_zeros()), self.bits)
    }
}

pub struct Shapes {
    pub lanes: usize,
    pub pieces: Pieces,
    shapes: Vec<Shape>,
    /// Nothing is known of what a loop carries, so this needs no fixed point.
    low_bits: Vec<LowBits>,
}

impl Shapes {
    /// Lanes run along the task's last axis, from a multiple of their number.
    pub fn of(task: &Task, lanes: usize) -> Self {
        let regs = task.function.regs as usize;
        let mut shapes = Self {
            lanes,
            pieces: Pieces::default(),
            shapes: vec![UNIFORM; regs],
            low_bits: vec![LowBits::default(); regs],
        };
        if let Some(last) = task.function.body.params[..task.rank].last() {
            shapes.shapes[last.index()] = Shape::Affine(1);
            shapes.low_bits[last.index()] = LowBits::new(lanes.ilog2(), 0);
        }
        shapes.block(&task.function.body);
        shapes.pieces = Pieces::of(&task.function, &shapes);
        shapes
    }

    pub fn get(&self, value: impl Into<Value>) -> Shape {
        value.into().reg().map_or(UNIFORM, |reg| self.shapes[reg.index()])
    }

    /// How many of the lowest bits of an affine value's first lane are known, and those bits.
    pub fn known_bits(&self, value: Value) -> (u32, u32) {
        let LowBits { count, bits } = self.low_bits(value);
        (count, bits)
    }

    fn low_bits(&self, value: Value) -> LowBits {
        match value {
            _ if !matches!(value.ty(), Type::I32 | Type::U32) || self.get(value) == Shape::Varying => {
                LowBits::default()
            }
            Value::Const(constant) => LowBits::new(32, constant.word()),
            Value::Reg(reg) => self.low_bits[reg.index()],
        }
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
                    self.shapes[result.index()] = self.chosen(inst.args[0], a, b);
                    self.low_bits[result.index()] = self.low_bits(a).either(self.low_bits(b));
                }
            }
            (Op::Loop, [head, body]) => {
                for (param, &initial) in head.params.iter().zip(&inst.args) {
                    // An enclosing loop may bring it here again, and by then it may be varying.
                    if self.get(*param) != Shape::Varying {
                        self.shapes[param.index()] = self.get(initial);
                    }
                }
                while self.widen(head, body) {}
                // A counter is the same in all active lanes, but they leave at different counts.
                for (result, &value) in inst.results.iter().zip(&head.yields[1..]) {
                    self.shapes[result.index()] =
                        if self.get(head.yields[0]) == UNIFORM { self.get(value) } else { Shape::Varying };
                }
            }
            _ => {
                let Some(result) = inst.results.first() else { return };
                self.shapes[result.index()] = self.result(inst);
                self.low_bits[result.index()] = match (inst.op, &*inst.args) {
                    (Op::Bitcast, &[x]) => self.low_bits(x),
                    (Op::Binary(op), &[a, b]) => LowBits::apply(op, self.low_bits(a), self.low_bits(b)),
                    (Op::Select, &[_, a, b]) => self.low_bits(a).either(self.low_bits(b)),
                    _ => LowBits::default(),
                };
            }
        }
    }

    /// Goes through a loop once, and gives whether a carried value turned out to vary.
    fn widen(&mut self, head: &Block, body: &Block) -> bool {
        self.block(head);
        self.block(body);
        let mut widened = false;
        for (&param, &next) in head.params.iter().zip(&body.yields) {
            if ![Shape::Varying, self.get(next)].contains(&self.get(param)) {
                (self.shapes[param.index()], widened) = (Shape::Varying, true);
            }
        }
        widened
    }

    fn chosen(&self, condition: Value, a: Value, b: Value) -> Shape {
        if self.get(condition) == UNIFORM && self.get(a) == self.get(b) { self.get(a) } else { Shape::Varying }
    }

    fn result(&self, inst: &Inst) -> Shape {
        use Binary::*;
        use Shape::Affine;
        let shapes: Vec<Shape> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let constant = inst.args.get(1).and_then(|arg| arg.constant()).map(Const::word);
        match (inst.op, &*shapes, constant) {
            // Each lane has its own variables, and its own turn at an atomic.
            (Op::Load(Memory::Local(_)) | Op::Atomic(..), ..) => Shape::Varying,
            _ if shapes.iter().all(|&shape| shape == UNIFORM) => UNIFORM,
            _ if !matches!(inst.results[0].ty, Type::I32 | Type::U32) => Shape::Varying,
            (Op::Bitcast, &[shape], _) => shape,
            (Op::Select, ..) => self.chosen(inst.args[0], inst.args[1], inst.args[2]),
            (Op::Unary(Unary::Neg | Unary::Not), &[Affine(a)], _) => Affine(a.wrapping_neg()),
            (Op::Binary(Add), &[Affine(a), Affine(b)], _) => Affine(a.wrapping_add(b)),
            (Op::Binary(Sub), &[Affine(a), Affine(b)], _) => Affine(a.wrapping_sub(b)),
            (Op::Binary(Mul), &[Affine(a), _], Some(factor)) => Affine(a.wrapping_mul(factor as i32)),
            (Op::Binary(Shl), &[Affine(a), _], Some(count)) => Affine(a.wrapping_shl(count)),
            (Op::Binary(op @ (And | Or | Xor | Shr)), &[Affine(a), Affine(b)], _) => {
                self.bitwise(op, [(inst.args[0], a), (inst.args[1], b)]).map_or(Shape::Varying, Affine)
            }
            _ => Shape::Varying,
        }
    }

    /// If the lanes of each operand differ in known bits only, those bits give the result's stride.
    fn bitwise(&self, op: Binary, [(a, a_stride), (b, b_stride)]: [(Value, i32); 2]) -> Option<i32> {
        // The top bit stays out, since a signed shift copies it.
        let count = self.low_bits(a).count.min(self.low_bits(b).count).min(31);
        let low = |value: Value, stride: i32, lane: usize| {
            let low = i64::from(LowBits::new(count, self.low_bits(value).bits).bits) + i64::from(stride) * lane as i64;
            (0..1 << count).contains(&low).then_some(low)
        };
        let result = |lane: usize| match op {
            Binary::And => Some(low(a, a_stride, lane)? & low(b, b_stride, lane)?),
            Binary::Or => Some(low(a, a_stride, lane)? | low(b, b_stride, lane)?),
            Binary::Xor => Some(low(a, a_stride, lane)? ^ low(b, b_stride, lane)?),
            _ => Some(low(a, a_stride, lane)? >> (b.constant()?.word() & 31)),
        };
        let (first, stride) = (result(0)?, result(1)? - result(0)?);
        (2..self.lanes).all(|lane| result(lane) == Some(first + stride * lane as i64)).then_some(stride as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shape of the last value, where `%0` is the lane index and `%1` is uniform.
    fn shape(lanes: usize, code: &str) -> Shape {
        let function = parse(&format!("{{ %0:u32 %1:u32\n{}\n}}", code.replace(';', "\n")));
        let last = function.body.insts.last().unwrap().results[0];
        Shapes::of(&Task::new(1, function), lanes).get(last)
    }

    #[test]
    fn aligned_lanes_share_their_high_bits() {
        let cell = "%2:u32 = and %1 4294967288:u32; %3:u32 = and %0 7:u32; %4:u32 = add %2 %3";
        assert_eq!(shape(8, cell), Shape::Affine(1));
        assert_eq!(shape(8, &format!("{cell}; %5:u32 = shr %4 3:u32")), UNIFORM);
        assert_eq!(shape(8, "%2:u32 = and %0 4294967288:u32"), UNIFORM);
        assert_eq!(shape(4, "%2:u32 = shl %1 3:u32; %3:u32 = and %0 7:u32; %4:u32 = or %2 %3"), Shape::Affine(1));
        assert_eq!(shape(8, "%2:u32 = mul %0 4:u32; %3:u32 = shr %2 1:u32"), Shape::Affine(2));
    }

    #[test]
    fn lanes_that_may_straddle_a_block_vary() {
        assert_eq!(shape(16, "%2:u32 = shr %0 3:u32"), Shape::Varying);
        assert_eq!(shape(8, "%2:u32 = add %0 1:u32; %3:u32 = shr %2 3:u32"), Shape::Varying);
        assert_eq!(shape(8, "%2:u32 = add %0 %1; %3:u32 = and %2 7:u32"), Shape::Varying);
        assert_eq!(shape(8, "%2:u32 = or %0 %1"), Shape::Varying);
    }
}
