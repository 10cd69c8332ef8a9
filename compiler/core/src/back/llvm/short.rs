//! Emits the loads and stores of words that have 8 or 16 bits, and the arithmetic that can stay in lanes of those widths.
//!
//! Each such value is also extended to a word in each lane, and LLVM removes that extension if nothing uses it.

use std::cmp::Ordering;

use inkwell::IntPredicate::{EQ, NE, SLT, ULE, ULT};
use inkwell::values::InstructionOpcode::{self as O, SExt, Trunc, ZExt};

use super::access::LaneOffsets;
use super::emit::{Ty, Val};
use super::lanes::Vectoriser;
use crate::Buffer;
use crate::analysis::simd::pieces::Scalar;
use crate::analysis::simd::shapes::UNIFORM;
use crate::ir::{Binary, Inst, Memory, Op, Type, Value};

impl<'c> Vectoriser<'_, 'c> {
    pub fn is_short(&self, memory: Memory) -> bool {
        Buffer::short_words(self.buffers, memory).is_some()
    }

    /// The integer type of the words of `memory`.
    pub fn stored_type(&self, memory: Memory) -> Ty<'c> {
        match Buffer::short_words(self.buffers, memory) {
            Some(1) => self.e.context.i8_type().into(),
            Some(_) => self.e.context.i16_type().into(),
            None => self.e.i32(),
        }
    }

    pub fn load_short(&mut self, memory: Memory, inst: &Inst) -> Val<'c> {
        let (e, words, lanes) = (self.e, self.words(memory, inst), self.lanes);
        let load =
            |s: &Self, lane, count| s.definite(memory, e.load(e.vector(words.ty, count), s.address(&words, lane, 0)));
        for (index, lane) in self.shapes.pieces.looked_up(inst).into_iter().flatten().enumerate() {
            if self.shapes.pieces.scalars[lane.scalar] == Scalar::Loaded(inst.results[0], index) {
                self.scalars[lane.scalar] = Some(e.cast(ZExt, load(self, index, 1), e.i32()));
            }
        }
        let is_uniform = self.shapes.get(inst.results[0]) == UNIFORM;
        let loaded = match words.offsets {
            LaneOffsets::Strided(0) if is_uniform => load(self, 0, 1),
            LaneOffsets::Strided(0) => e.splat(load(self, 0, 1), lanes),
            LaneOffsets::Strided(1) => load(self, 0, lanes),
            LaneOffsets::Strided(-1) => {
                let reversed = load(self, lanes - 1, lanes);
                e.shuffle(reversed, reversed, (0..lanes).rev())
            }
            // One load covers all the lanes' words, and those between them.
            LaneOffsets::Strided(stride @ 2..=4) => {
                let all = load(self, 0, lanes * stride as usize);
                e.shuffle(all, all, (0..lanes).map(|lane| lane * stride as usize))
            }
            _ => (0..lanes).fold(e.vector(words.ty, lanes).const_zero(), |all, lane| {
                e.insert(all, load(self, lane, 1), e.int(lane as u32))
            }),
        };
        let loaded =
            if is_uniform && loaded.is_vector_value() { e.extract(loaded, self.first_lane(self.mask)) } else { loaded };
        self.short_values.extend(self.widths.get(inst.results[0]).map(|_| (inst.results[0], loaded)));
        e.cast(ZExt, loaded, e.i32())
    }

    /// Gives a value in lanes of `bits` bits.
    fn in_width(&self, value: Value, bits: u32) -> Val<'c> {
        let (e, short) = (self.e, value.reg().and_then(|reg| self.short_values.get(&reg)));
        let (held, own) = (short.copied().unwrap_or_else(|| self.vector(value)), short.and(self.widths.get(value)));
        let ty = if bits == 8 { e.context.i8_type() } else { e.context.i16_type() };
        match own.unwrap_or(32).cmp(&bits) {
            Ordering::Less => e.cast(if value.ty() == Type::Bool { SExt } else { ZExt }, held, ty.into()),
            Ordering::Equal => held,
            Ordering::Greater => e.cast(Trunc, held, ty.into()),
        }
    }

    /// Emits a pure instruction in lanes of `bits` bits. No operand is negative, so each operation is the unsigned one.
    pub fn short_arithmetic(&mut self, inst: &Inst, bits: u32) -> Val<'c> {
        let (e, args) = (self.e, Vec::from_iter(inst.args.iter().map(|&arg| self.in_width(arg, bits))));
        let (a, b, ty) = (args[0], args[args.len() - 1], args[0].get_type().into_vector_type().get_element_type());
        let compare = |predicate| e.cast(SExt, e.compare(predicate, a, b), ty);
        let result = match inst.op {
            Op::Bitcast => a,
            Op::Unary(_) => e.not(a),
            Op::Select => e.select(e.compare(SLT, a, a.get_type().const_zero()), args[1], b),
            Op::Binary(Binary::Eq) => compare(EQ),
            Op::Binary(Binary::Ne) => compare(NE),
            Op::Binary(Binary::Lt) => compare(ULT),
            Op::Binary(Binary::Le) => compare(ULE),
            Op::Binary(Binary::Div) => e.op(O::UDiv, a, b),
            Op::Binary(Binary::Rem) => e.op(O::URem, a, b),
            Op::Binary(op) => self.binary(op, a, b, Type::U32),
            op => unreachable!("`{op}` has no width of its own"),
        };
        self.short_values.insert(inst.results[0], result);
        e.cast(if inst.results[0].ty == Type::Bool { SExt } else { ZExt }, result, e.i32())
    }

    /// Few processors have a masked store of short words, so unless all lanes are active, they store one by one.
    pub fn store_short(&mut self, memory: Memory, inst: &Inst) -> Vec<Val<'c>> {
        let (e, words) = (self.e, self.words(memory, inst));
        let values = self.in_width(inst.args[2], words.ty.into_int_type().get_bit_width());
        let some = |all_active: bool| match words.offsets {
            LaneOffsets::Strided(1) if all_active => {
                e.store(words.first, values);
                Vec::new()
            }
            _ if all_active => {
                let value = |lane: usize| e.extract(values, e.int(lane as u32));
                (0..self.lanes).for_each(|lane| e.store(self.address(&words, lane, 0), value(lane)));
                Vec::new()
            }
            _ => self.each_lane(&[], |lane, _| {
                e.store(self.chosen_address(&words, lane), e.extract(values, lane));
                Vec::new()
            }),
        };
        if self.is_full { some(true) } else { e.either(e.likely(self.all_active()), some) }
    }
}
