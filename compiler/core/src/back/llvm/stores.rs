//! Emits stores, and the sums into private copies and a tile's memory, which are done as a load and a store.

use inkwell::values::BasicValue;
use inkwell::values::InstructionOpcode::{And, LShr, PtrToInt, Sub};

use super::access::{LaneOffsets, Words};
use super::emit::{Ptr, Val, built, lanes_of};
use super::lanes::Vectoriser;
use crate::back::abi::PAGE;
use crate::ir::{Binary, Inst, Memory, Type};

/// Adjacent words to write: the distance of the first, and a vector of values for each.
type Run<'c> = (i32, Vec<Val<'c>>);

fn each_word<'c>(runs: &[Run<'c>]) -> impl Iterator<Item = (i32, Val<'c>)> {
    runs.iter().flat_map(|(first, values)| (*first..).zip(values.iter().copied()))
}

impl<'c> Vectoriser<'_, 'c> {
    pub fn write(&mut self, memory: Memory, step: &[&Inst]) -> Vec<Val<'c>> {
        let (e, op, (words, insts)) = (self.e, step[0].reduction(), self.locate(memory, step));
        // An idle lane adds zero to the word of an active one.
        let idle_is_harmless =
            op.is_some() && matches!(words.offsets, LaneOffsets::Strided(0) | LaneOffsets::Scattered(_));
        let word = |&(_, inst): &(i32, &Inst)| {
            let bits = e.bitcast(self.encode(inst.args[2]), e.i32());
            e.bitcast(if idle_is_harmless { e.op(And, bits, self.mask) } else { bits }, e.f32())
        };
        let runs = insts.chunk_by(|a, b| a.0 + 1 == b.0);
        let runs: Vec<Run> = runs.map(|run| (run[0].0, run.iter().map(word).collect())).collect();
        let whole = || {
            self.mark(memory, (0..self.lanes).map(|lane| self.address(&words, lane, runs[0].0)));
            runs.iter().for_each(|run| self.scatter(&words, run, op));
        };
        let owns_vector = self.body.plan.owns_vectors || matches!(memory, Memory::Local(_));
        match (&words.offsets, &*runs) {
            _ if self.is_full || idle_is_harmless => whole(),
            (LaneOffsets::Scattered(_), _) if matches!(memory, Memory::Local(_)) => whole(),
            (LaneOffsets::Strided(1), [(0, values)]) if owns_vector && values.len() == 1 => {
                // LLVM would turn a plain load, a blend and a store into a masked store, which some processors are slow at.
                let old = e.load(values[0].get_type(), words.first);
                old.as_instruction_value().and_then(|load| load.set_volatile(true).ok()).expect("it is a load");
                e.store(words.first, self.blend(self.mask, values[0], old));
            }
            _ => {
                // Processors with only four lanes have no masked store.
                let can_mask = matches!(words.offsets, LaneOffsets::Strided(1)) && op.is_none() && self.register > 4;
                e.either(e.likely(self.all_active()), |all_active| {
                    if all_active {
                        whole();
                    } else if can_mask {
                        each_word(&runs).for_each(|(at, value)| {
                            e.store_some(self.address(&words, 0, at), value, self.bits(self.mask))
                        });
                    } else {
                        self.write_each(memory, &words, &runs, op);
                    }
                    Vec::new()
                });
            }
        }
        Vec::new()
    }

    fn write_each(&self, memory: Memory, words: &Words<'c>, runs: &[Run<'c>], op: Option<(Binary, Type)>) {
        let e = self.e;
        self.each_lane(&[], |lane, _| {
            let address = self.chosen_address(words, lane);
            self.mark(memory, [e.word(address, e.long(runs[0].0.into()))]);
            for (distance, value) in each_word(runs) {
                self.put(e.word(address, e.long(distance.into())), e.extract(value, lane), op);
            }
            Vec::new()
        });
    }

    /// Marks the pages of a private copy that these addresses are in, if the caller has passed memory for the marks.
    fn mark(&self, memory: Memory, addresses: impl IntoIterator<Item = Ptr<'c>>) {
        let (e, Some(&marks)) = (self.e, self.marks.get(&memory)) else { return };
        let [after, inside] = e.fork(built(e.builder.build_is_null(marks, "")).into());
        e.enter(inside);
        let number = |pointer: Ptr<'c>| e.cast(PtrToInt, pointer.into(), e.i64());
        for address in addresses {
            let bytes = e.op(Sub, number(address), number(self.bases[&memory]));
            let (page, byte) = (e.op(LShr, bytes, e.long((4 * PAGE).ilog2().into())), e.byte(1));
            built(e.builder.build_store(e.offset(byte.get_type(), marks, page), byte));
        }
        e.jump(after);
        e.enter(after);
    }

    /// Stores `value`, or reduces it into what is there.
    fn put(&self, address: Ptr<'c>, mut value: Val<'c>, op: Option<(Binary, Type)>) {
        if op.is_some() {
            value = self.combine(self.e.load(value.get_type(), address), value, op);
        }
        self.e.store(address, value);
    }

    fn combine(&self, old: Val<'c>, new: Val<'c>, op: Option<(Binary, Type)>) -> Val<'c> {
        let (e, Some((op, ty))) = (self.e, op) else { return new };
        let [old, new] = [old, new].map(|value| e.bitcast(value, self.word_type(ty)));
        e.bitcast(self.reduce(op, old, new, if ty.is_float() { ty } else { Type::U32 }), e.f32())
    }

    /// Writes the words of every lane.
    fn scatter(&self, words: &Words<'c>, (first, values): &Run<'c>, op: Option<(Binary, Type)>) {
        let e = self.e;
        let put =
            |lane, distance: usize, value| self.put(self.address(words, lane, first + distance as i32), value, op);
        match words.offsets {
            LaneOffsets::Strided(0) if self.lanes > 1 => {
                for (word, mut value) in values.iter().copied().enumerate() {
                    while let half @ 2.. = lanes_of(value) / 2 {
                        value = self.combine(self.part(value, 0, half), self.part(value, half, half), op);
                    }
                    put(0, word, self.combine(e.extract(value, e.int(0)), e.extract(value, e.int(1)), op));
                }
            }
            LaneOffsets::Strided(0 | 1) => values.iter().enumerate().for_each(|(word, &value)| put(0, word, value)),
            LaneOffsets::Strided(stride @ (2 | 3)) if stride as usize == values.len() => {
                let source = |word: usize| word % values.len() * 4 + word / values.len();
                let rows = Vec::from_iter(
                    (0..values.len()).map(|row| self.pick(values, [0, 1, 2, 3].map(|i| source(4 * row + i)))),
                );
                for lane in (0..self.lanes).step_by(4) {
                    rows.iter().enumerate().for_each(|(row, &quads)| put(lane, 4 * row, self.part(quads, lane, 4)));
                }
            }
            _ => {
                let most = if self.register > 4 { 8 } else { 4 };
                let mut word = 0;
                while word < values.len() {
                    let len = if values.len() - word >= most { most } else { (values.len() - word).min(4) };
                    let chunk = &values[word..word + len];
                    let transpose = |chunk: &[Val<'c>]| self.transpose([0, 1, 2, 3].map(|i| chunk[i % chunk.len()]));
                    let rows = Vec::from_iter(chunk.chunks(4).map(transpose));
                    for lane in 0..self.lanes {
                        let quad = |rows: &[Val<'c>; 4]| self.part(rows[lane % 4], lane / 4 * 4, len.min(4));
                        let piece = match chunk {
                            &[value] => e.extract(value, e.int(lane as u32)),
                            _ => self.concatenate(&Vec::from_iter(rows.iter().map(quad))),
                        };
                        put(lane, word, piece);
                    }
                    word += len;
                }
            }
        }
    }
}
