//! Finds the *shape* of each value: how it varies across the lanes of a vector.
//!
//! With four lanes, the loop's index `i` holds `[8, 9, 10, 11]`, say. Then `2 * i + k` is affine with the stride 2, `i
//! / 4` by a shift is uniform, and `a[i]` is varying. Only varying values need a vector register, and an affine address
//! needs no gather.

use super::pieces::Pieces;
use crate::Task;
use crate::ir::*;

/// How a value varies across the active lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Each lane holds this much more than the one before, so the first lane's value describes them all.
    Affine(i32),
    /// Nothing is known of how the lanes differ.
    Varying,
}

/// The shape of a value that is the same in all lanes.
pub const UNIFORM: Shape = Shape::Affine(0);

/// The stride of an instruction's result, given those of its operands, if it is linear in them.
pub fn linear_stride(inst: &Inst, strides: &[i32]) -> Option<i32> {
    let constant = || inst.args[1].constant().map(Const::word);
    Some(match (inst.op, strides) {
        (Op::Bitcast, &[a]) if inst.results[0].ty.is_integer() => a,
        (Op::Unary(Unary::Neg | Unary::Not), &[a]) => a.wrapping_neg(),
        (Op::Binary(Binary::Add), &[a, b]) => a.wrapping_add(b),
        (Op::Binary(Binary::Sub), &[a, b]) => a.wrapping_sub(b),
        (Op::Binary(Binary::Mul), &[a, _]) => a.wrapping_mul(constant()? as i32),
        (Op::Binary(Binary::Shl), &[a, _]) => a.wrapping_shl(constant()?),
        _ => return None,
    })
}

/// The lowest `count` bits of a 32-bit integer in its first lane, which are known at compile time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LowBits {
    pub count: u32,
    pub bits: u32,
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

    /// The bits that are known of a value which may be either of two.
    fn either(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).min((self.bits ^ other.bits).trailing_zeros()), self.bits)
    }
}

/// The shapes of a task's values, for some number of lanes.
pub struct Shapes {
    pub lanes: usize,
    /// What the first lane's index is a multiple of.
    pub alignment: usize,
    pub pieces: Pieces,
    shapes: Vec<Shape>,
    /// The known bits of each register. None are known of a loop's carried values, so this needs no fixed point.
    low_bits: Vec<LowBits>,
}

impl Shapes {
    /// Analyses a task. Lanes run along its last axis, and the first lane's index is a multiple of their number.
    pub fn of(task: &Task, lanes: usize) -> Self {
        Self::aligned(task, lanes, lanes)
    }

    /// As [`Self::of`], for a first index that is only a multiple of `alignment`. With one lane every value is uniform.
    pub fn aligned(task: &Task, lanes: usize, alignment: usize) -> Self {
        let regs = task.function.regs as usize;
        let (shapes, low_bits) = (vec![UNIFORM; regs], vec![LowBits::default(); regs]);
        let mut shapes = Self { lanes, alignment, pieces: Pieces::default(), shapes, low_bits };
        if lanes == 1 {
            return shapes;
        }
        if let Some(last) = task.function.body.params[..task.rank].last() {
            shapes.shapes[last.index()] = Shape::Affine(1);
            shapes.low_bits[last.index()] = LowBits::new(alignment.ilog2(), 0);
        }
        shapes.block(&task.function.body);
        shapes.pieces = Pieces::of(&task.function, &shapes);
        shapes
    }

    pub fn get(&self, value: impl Into<Value>) -> Shape {
        value.into().reg().map_or(UNIFORM, |reg| self.shapes[reg.index()])
    }

    /// The first lane's value, if that is an integer which is known at compile time, as `i & 7` is with eight lanes.
    pub fn first_lane(&self, value: Value) -> Option<u32> {
        Some(self.low_bits(value)).filter(|known| known.count == 32).map(|known| known.bits)
    }

    /// Whether this is a load from a buffer at an address that follows no rule from lane to lane.
    pub fn is_gather(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Load(Memory::Buffer(_))) && inst.args.iter().any(|&arg| self.get(arg) == Shape::Varying)
    }

    /// Whether the lanes may leave a loop at different times.
    pub fn diverges(&self, repeat: &Inst) -> bool {
        self.get(repeat.blocks[0].yields[0]) != UNIFORM
    }

    /// What is known of the lowest bits of an affine value in its first lane.
    pub fn low_bits(&self, value: Value) -> LowBits {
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
                    // An enclosing loop may visit this one again, and a value that has become varying must stay so.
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
        match (inst.op, &*shapes) {
            // Each lane has its own variables, and its own turn at an atomic.
            (Op::Load(Memory::Local(_)) | Op::Atomic(..), ..) => Shape::Varying,
            (Op::FirstLane, _) => UNIFORM,
            _ if shapes.iter().all(|&shape| shape == UNIFORM) => UNIFORM,
            _ if !matches!(inst.results[0].ty, Type::I32 | Type::U32) => Shape::Varying,
            (Op::Select, _) => self.chosen(inst.args[0], inst.args[1], inst.args[2]),
            (Op::Binary(op @ (And | Or | Xor | Shr)), &[Affine(a), Affine(b)]) => {
                self.bitwise(op, [(inst.args[0], a), (inst.args[1], b)]).map_or(Shape::Varying, Affine)
            }
            (_, &[Affine(a)]) => linear_stride(inst, &[a]).map_or(Shape::Varying, Affine),
            (_, &[Affine(a), Affine(b)]) => linear_stride(inst, &[a, b]).map_or(Shape::Varying, Affine),
            _ => Shape::Varying,
        }
    }

    /// The stride of a bitwise operation's result. It can be worked out if the lanes of each operand differ only in
    /// bits that are known.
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
