//! Lowers `usize`, which has 64 bits on the native backend but takes one word in a kernel's memory.
//!
//! A word holds the numbers below `u32::MAX`, and `u32::MAX` stands for `usize::MAX`. An expression is computed on two
//! words, exactly as on the native backend, and faults only if a result that does not fit in a word must be stored. So
//! `(x as usize) < len` is false for a negative `x`, `hash as usize % len` works for any `u32`, and a sum that passes
//! 2³² is a fault.

use eddy_syntax::BinaryOp;

use super::*;
use crate::front::Scalar;
use crate::ir::Atomic;

/// The two halves of a `usize`. Each is a `u32`, so that no device needs 64-bit integers for it.
#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    low: Value,
    high: Value,
    known: HighHalf,
}

/// What is known about the high half, which saves some instructions.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum HighHalf {
    /// The number fits in a word, so the high half follows from the low one.
    Word,
    /// The high half is zero whenever the low half is below 2³¹.
    Extended,
    Any,
}

pub fn is_size(ty: &Ty) -> bool {
    ty.kind == Kind::Scalar(Scalar::Usize)
}

impl Size {
    pub fn new(low: Value, high: Value) -> Self {
        Self { low, high, known: HighHalf::Any }
    }

    pub fn of(value: u64) -> Self {
        let known = if value < u32::MAX.into() || value == u64::MAX { HighHalf::Word } else { HighHalf::Any };
        Self { low: (value as u32).into(), high: ((value >> 32) as u32).into(), known }
    }

    pub fn leaf(self) -> Leaf {
        if self.known == HighHalf::Word { Leaf::Word(self.low) } else { Leaf::Size(self) }
    }

    pub fn halves(self) -> [Value; 2] {
        [self.low, self.high]
    }

    pub fn map(self, mut change: impl FnMut(Value) -> Value) -> Self {
        Self { low: change(self.low), high: change(self.high), ..self }
    }
}

impl Lowerer<'_> {
    /// The value of an expression whose type is `usize`, or a reference to one.
    pub(super) fn size(&mut self, id: ExprId) -> Flow<Size> {
        let instance = self.instance();
        let (place, ty) = self.own_place(id, false)?.autoderef(instance.ty(id));
        let value = self.located(instance.definition.ast[id].span, |s| s.read_whole(&place, ty))?;
        Ok(self.size_in(&value))
    }

    /// As [`Self::expr`], but a `usize` keeps both its halves.
    pub(super) fn whole(&mut self, id: ExprId) -> Flow<Leaves> {
        if is_size(self.instance().ty(id)) { Ok(vec![self.size(id)?.leaf()]) } else { self.expr(id) }
    }

    /// The right side of an operator on a `usize`, which for a shift is any integer.
    pub(super) fn size_operand(&mut self, id: ExprId) -> Flow<Size> {
        if is_size(self.instance().ty(id).autoderef()) {
            return self.size(id);
        }
        let count = self.operand(id)?[0];
        self.cast_to_size(count)
    }

    /// As [`Self::read`], but a `usize` keeps both its halves.
    pub(super) fn read_whole(&mut self, place: &Place, ty: &Ty) -> Flow<Leaves> {
        match place {
            Place::Value { leaves, start } if is_size(ty) => Ok(vec![leaves[*start].clone()]),
            _ => self.read(place, ty),
        }
    }

    pub(super) fn size_in(&mut self, value: &[Leaf]) -> Size {
        if let [Leaf::Size(size)] = value { *size } else { self.widen(words(value)[0]) }
    }

    pub(super) fn widen(&mut self, word: Value) -> Size {
        let is_greatest = self.b.binary(Binary::Eq, word, u32::MAX);
        Size { low: word, high: self.b.select(is_greatest, u32::MAX.into(), 0_u32.into()), known: HighHalf::Word }
    }

    /// The word that stores a `usize`. Faults if the number does not fit.
    pub(super) fn narrow(&mut self, size: Size) -> Value {
        let wanted = self.widen(size.low).high;
        self.require_high(size, wanted)
    }

    /// Returns the low half, and faults unless the high half is `wanted`.
    fn require_high(&mut self, size: Size, wanted: Value) -> Value {
        let (fits, whole) = (self.b.binary(Binary::Eq, size.high, wanted), self.b.join(size.halves(), Type::U64));
        self.require(fits, &["", Site::OVERSIZED], &[whole]);
        size.low
    }

    /// A word that is below an array's length only if `index` is.
    pub(super) fn as_index(&mut self, index: Size) -> Value {
        if index.known <= HighHalf::Extended { index.low } else { self.saturated(index) }
    }

    /// The number if it fits in a word, and otherwise `u32::MAX`.
    pub(super) fn saturated(&mut self, size: Size) -> Value {
        let is_small = self.b.binary(Binary::Eq, size.high, 0_u32);
        self.b.select(is_small, size.low, u32::MAX.into())
    }

    /// Lowers `value as usize`.
    pub(super) fn cast_to_size(&mut self, value: Value) -> Flow<Size> {
        let (from, low) = (value.ty(), self.cast(value, Type::U32)?);
        let high = if from.is_float() {
            let fits = self.b.binary(Binary::Ne, low, u32::MAX);
            self.require(fits, &["", Site::OVERSIZED], &[value]);
            0_u32.into()
        } else if from.is_wide() {
            return Ok(Size::new(low, self.b.halves(value)[1]));
        } else if from.is_signed() {
            let signed = self.b.bitcast(low, Type::I32);
            let sign = self.b.binary(Binary::Shr, signed, 31);
            self.b.bitcast(sign, Type::U32)
        } else {
            0_u32.into()
        };
        let has_word = from != Type::U32 && (from.is_float() || !from.is_signed());
        Ok(Size { low, high, known: if has_word { HighHalf::Word } else { HighHalf::Extended } })
    }

    /// Lowers `size as to`.
    pub(super) fn cast_size(&mut self, size: Size, to: Scalar) -> Flow<Leaf> {
        let value = match to.ir() {
            _ if to == Scalar::Usize => return Ok(size.leaf()),
            ty if ty.is_float() => self.require_high(size, 0_u32.into()),
            ty if ty.is_wide() => self.b.join(size.halves(), Type::U64),
            _ => size.low,
        };
        self.cast(value, to.ir()).map(Leaf::Word)
    }

    pub(super) fn size_arithmetic(&mut self, op: BinaryOp, a: Size, b: Size) -> Flow<Leaf> {
        if op.is_comparison() {
            return self.compare_sizes(op, a, b).map(Leaf::Word);
        }
        let [low, high] = match op {
            BinaryOp::Add | BinaryOp::Sub => {
                let op = if op == BinaryOp::Add { Binary::Add } else { Binary::Sub };
                let (low, high) = (self.b.binary(op, a.low, b.low), self.b.binary(op, a.high, b.high));
                let (less, greater) = if op == Binary::Add { (low, a.low) } else { (a.low, b.low) };
                let carries = self.b.binary(Binary::Lt, less, greater);
                let carry = self.b.cast(carries, Type::U32);
                [low, self.b.binary(op, high, carry)]
            }
            BinaryOp::Mul => {
                let [low, first, second] =
                    [(a.low, b.low), (a.low, b.high), (a.high, b.low)].map(|(x, y)| self.b.binary(Binary::Mul, x, y));
                let (crossed, carried) = (self.b.binary(Binary::Add, first, second), self.high_product(a.low, b.low));
                [low, self.b.binary(Binary::Add, crossed, carried)]
            }
            BinaryOp::Div | BinaryOp::Rem => {
                let is_mask = op == BinaryOp::Rem && b.low.constant().is_some_and(|b| b.bits.is_power_of_two());
                let dividend = if is_mask { a.low } else { self.require_high(a, 0_u32.into()) };
                let divisor = self.require_high(b, 0_u32.into());
                let low = self.scalar_arithmetic(op, dividend, divisor)?;
                let known = if op == BinaryOp::Rem { HighHalf::Word } else { HighHalf::Extended };
                return Ok(Size { low, high: 0_u32.into(), known }.leaf());
            }
            BinaryOp::Shl => self.shift([Binary::Shl, Binary::Shr], a.halves(), b.low),
            BinaryOp::Shr => {
                let [high, low] = self.shift([Binary::Shr, Binary::Shl], [a.high, a.low], b.low);
                [low, high]
            }
            _ => [self.scalar_arithmetic(op, a.low, b.low)?, self.scalar_arithmetic(op, a.high, b.high)?],
        };
        Ok(Size::new(low, high).leaf())
    }

    fn compare_sizes(&mut self, op: BinaryOp, a: Size, b: Size) -> Flow<Value> {
        let of_low = self.scalar_arithmetic(op, a.low, b.low)?;
        if a.known == HighHalf::Word && b.known == HighHalf::Word {
            return Ok(of_low);
        }
        let (of_high, is_tied) =
            (self.scalar_arithmetic(op, a.high, b.high)?, self.b.binary(Binary::Eq, a.high, b.high));
        Ok(self.b.select(is_tied, of_low, of_high))
    }

    /// The high word of the product of two words, by long multiplication of their halves.
    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let builder = &mut self.b;
        let mut split = |x| (builder.binary(Binary::And, x, 0xFFFF_u32), builder.binary(Binary::Shr, x, 16_u32));
        let ((a_low, a_high), (b_low, b_high)) = (split(a), split(b));
        // Returns `x * y + addend`, which cannot overflow, and its two halves.
        let mut step = |x, y, addend: Value| {
            let product = builder.binary(Binary::Mul, x, y);
            let sum = builder.binary(Binary::Add, product, addend);
            (sum, builder.binary(Binary::And, sum, 0xFFFF_u32), builder.binary(Binary::Shr, sum, 16_u32))
        };
        let (.., first) = step(a_low, b_low, 0_u32.into());
        let (_, middle, second) = step(a_high, b_low, first);
        let (.., third) = step(a_low, b_high, middle);
        let (top, ..) = step(a_high, b_high, second);
        builder.binary(Binary::Add, top, third)
    }

    /// Shifts two words by `op`. Bits pass from `source` into `target`, and zeros enter `source`.
    fn shift(&mut self, [op, opposite]: [Binary; 2], [source, target]: [Value; 2], count: Value) -> [Value; 2] {
        let (moved, kept) = (self.b.binary(op, source, count), self.b.binary(op, target, count));
        // The opposite shift takes two steps, since a shift by 32 would wrap to a shift by 0.
        let (rest, one) = (self.b.unary(Unary::Not, count), self.b.binary(opposite, source, 1_u32));
        let passed = self.b.binary(opposite, one, rest);
        let (joined, whole_words) =
            (self.b.binary(Binary::Or, kept, passed), self.b.binary(Binary::And, count, 32_u32));
        let is_short = self.b.binary(Binary::Eq, whole_words, 0_u32);
        [self.b.select(is_short, moved, 0_u32.into()), self.b.select(is_short, joined, moved)]
    }

    /// Lowers `place op= operand`, and returns the old value. After an atomic the sum is computed again, to detect an
    /// overflow.
    pub(super) fn update_size(&mut self, op: BinaryOp, place: &Place, operand: Size) -> Flow<Leaves> {
        let Some(atomic) = assign::atomic_of(op) else {
            let old = self.read(place, &Scalar::Usize.into())?;
            let size = self.size_in(&old);
            let new = self.size_arithmetic(op, size, operand)?;
            return self.write(place, &[new]).map(|()| old);
        };
        let word = if op == BinaryOp::Sub { self.b.unary(Unary::Neg, operand.low) } else { operand.low };
        let old = self.atomic(atomic, place, &[&[word]])?;
        let size = self.size_in(&old);
        let new = self.size_arithmetic(op, size, operand)?;
        self.copy(&new).map(|_| old)
    }

    /// Lowers an intrinsic if it needs both halves of a `usize`, and otherwise returns `None`.
    pub(super) fn size_intrinsic(&mut self, name: &str, instance: &Instance, args: &[Leaves]) -> Flow<Option<Leaves>> {
        if !is_size(&instance.result) {
            return Ok(None);
        }
        let op = match Atomic::named(name) {
            Some(Atomic::Add) => BinaryOp::Add,
            Some(Atomic::And) => BinaryOp::BitAnd,
            Some(Atomic::Or) => BinaryOp::BitOr,
            Some(Atomic::Xor) => BinaryOp::BitXor,
            _ if name == "count_ones" => {
                let [low, high] = self.size_in(&args[0]).halves().map(|half| self.b.unary(Unary::CountOnes, half));
                return Ok(Some(leaves([self.b.binary(Binary::Add, low, high)])));
            }
            _ if ["min", "max"].contains(&name) && args.concat().iter().any(|leaf| matches!(leaf, Leaf::Size(_))) => {
                let (a, b) = (self.size_in(&args[0]), self.size_in(&args[1]));
                let is_first = self.compare_sizes(if name == "min" { BinaryOp::Lt } else { BinaryOp::Gt }, a, b)?;
                let size = Size::new(self.b.select(is_first, a.low, b.low), self.b.select(is_first, a.high, b.high));
                return Ok(Some(vec![size.leaf()]));
            }
            _ => return Ok(None),
        };
        let (place, operand) = (Place::value(args[0].clone()).deref(), self.size_in(&args[1]));
        self.update_size(op, &place, operand).map(Some)
    }
}
