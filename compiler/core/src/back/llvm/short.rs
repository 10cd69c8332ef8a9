//! Emits the loads and stores of words that have 8 or 16 bits. In a register each is a `u32`.

use inkwell::values::InstructionOpcode::{Trunc, ZExt};

use super::access::LaneOffsets;
use super::emit::{Ty, Val};
use super::lanes::Vectoriser;
use crate::Buffer;
use crate::analysis::simd::pieces::Scalar;
use crate::analysis::simd::shapes::UNIFORM;
use crate::ir::{Inst, Memory};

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
        let load = |s: &Self, lane: usize, count: usize| {
            e.freeze(e.cast(ZExt, e.load(e.vector(words.ty, count), s.address(&words, lane, 0)), e.i32()))
        };
        for (index, lane) in self.shapes.pieces.looked_up(inst).into_iter().flatten().enumerate() {
            if self.shapes.pieces.scalars[lane.scalar] == Scalar::Loaded(inst.results[0], index) {
                self.scalars[lane.scalar] = Some(load(self, index, 1));
            }
        }
        let is_uniform = self.shapes.get(inst.results[0]) == UNIFORM;
        let loaded = match words.offsets {
            LaneOffsets::Strided(0) if is_uniform => return load(self, 0, 1),
            LaneOffsets::Strided(0) => e.splat(load(self, 0, 1), lanes),
            LaneOffsets::Strided(1) => load(self, 0, lanes),
            LaneOffsets::Strided(-1) => {
                let reversed = load(self, lanes - 1, lanes);
                e.shuffle(reversed, reversed, (0..lanes).rev())
            }
            // One load covers all the lanes' words, and those between them.
            LaneOffsets::Strided(stride @ 2..=4) => {
                let all = e.freeze(e.load(e.vector(words.ty, lanes * stride as usize), words.first));
                e.cast(ZExt, e.shuffle(all, all, (0..lanes).map(|lane| lane * stride as usize)), e.i32())
            }
            _ => (0..lanes).fold(e.vector(e.i32(), lanes).const_zero(), |all, lane| {
                e.insert(all, load(self, lane, 1), e.int(lane as u32))
            }),
        };
        if is_uniform { e.extract(loaded, self.first_lane(self.mask)) } else { loaded }
    }

    /// Few processors have a masked store of short words, so unless all lanes are active, they store one by one.
    pub fn store_short(&mut self, memory: Memory, inst: &Inst) -> Vec<Val<'c>> {
        let (e, words, values) = (self.e, self.words(memory, inst), self.vector(inst.args[2]));
        let store = |address, value| e.store(address, e.cast(Trunc, value, words.ty));
        let some = |all_active: bool| match words.offsets {
            LaneOffsets::Strided(1) if all_active => {
                store(words.first, values);
                Vec::new()
            }
            _ if all_active => {
                let value = |lane: usize| e.extract(values, e.int(lane as u32));
                (0..self.lanes).for_each(|lane| store(self.address(&words, lane, 0), value(lane)));
                Vec::new()
            }
            _ => self.each_lane(&[], |lane, _| {
                store(self.chosen_address(&words, lane), e.extract(values, lane));
                Vec::new()
            }),
        };
        if self.is_full { some(true) } else { e.either(e.likely(self.all_active()), some) }
    }
}
