//! Emits loads.
//!
//! Contiguous lanes move as one vector. Otherwise each lane moves up to four adjacent words at
//! once, and a transpose turns those into a vector for each word. That beats the gather
//! instructions, which move one word.

use super::access::{LaneOffsets, Words};
use super::emit::{Ptr, Val};
use super::lanes::Vectoriser;
use crate::analysis::simd::pieces::Scalar;
use crate::analysis::simd::shapes::UNIFORM;
use crate::ir::{Inst, Memory};

impl<'c> Vectoriser<'_, 'c> {
    pub fn load(&mut self, memory: Memory, step: &[&Inst]) {
        let (e, (words, insts)) = (self.e, self.locate(memory, step));
        if let Some(lanes) = self.shapes.pieces.looked_up(step[0]) {
            for (index, lane) in lanes.iter().enumerate() {
                if self.shapes.pieces.scalars[lane.scalar] == Scalar::Loaded(step[0].results[0], index) {
                    self.scalars[lane.scalar] =
                        Some(self.definite(memory, e.load(e.i32(), self.address(&words, index, 0))));
                }
            }
        }
        let window = match words.offsets {
            LaneOffsets::Strided(0) => 1,
            LaneOffsets::Strided(stride @ 1..4) => stride,
            _ => 4,
        };
        let mut insts = &*insts;
        while let Some(&(first, _)) = insts.first() {
            let near = insts.split_off(..insts.partition_point(|&(at, _)| at < first + window)).expect("in range");
            let loaded = match words.offsets {
                LaneOffsets::Strided(0) => {
                    vec![e.load(self.word_type(near[0].1.access_type()), self.address(&words, 0, first))]
                }
                _ => self.gather(&words, first, near[near.len() - 1].0 - first + 1),
            };
            for &(at, inst) in near {
                let word = self.definite(memory, loaded[(at - first) as usize]);
                // A load's address can be the same in all lanes although the shapes do not show that.
                let word = match (self.shapes.get(inst.results[0]) == UNIFORM, word.is_vector_value()) {
                    (false, false) => e.splat(word, self.lanes),
                    (true, true) => e.extract(word, self.first_lane(self.mask)),
                    _ => word,
                };
                self.define(&inst.results, &[self.decode(word, inst.access_type())]);
            }
        }
    }

    /// Freezes what was loaded from memory that another thread may be writing. Any other load is left to be folded into
    /// the instruction that uses it.
    pub fn definite(&self, memory: Memory, loaded: Val<'c>) -> Val<'c> {
        if matches!(memory, Memory::Buffer(_)) && self.written.contains(&memory) {
            self.e.freeze(loaded)
        } else {
            loaded
        }
    }

    /// Fills one register with one load for each of its pieces. Gives `None` if a piece is longer than the register.
    fn blend_pieces(&self, lanes: &[(Ptr<'c>, i32)], distance: i32) -> Option<Val<'c>> {
        let (e, len, mut blended) = (self.e, lanes.len(), None);
        for (index, &(start, word)) in lanes.iter().enumerate() {
            if lanes[..index].iter().any(|lane| lane.0 == start) {
                continue;
            }
            let own = || (0..).zip(lanes).filter(|(_, lane)| lane.0 == start).map(|(index, lane)| (index, lane.1));
            let (least, most) = (own().map(|(_, word)| word).min()?, own().map(|(_, word)| word).max()?);
            (most - least < len as i32).then_some(())?;
            // If possible, the load is placed so that each word arrives in its own lane.
            let is_straight = own().all(|(lane, other)| other - lane == word - index as i32);
            let first = if is_straight && least < most { word - index as i32 } else { least };
            let address = e.word(start, e.long((first + distance).into()));
            let loaded = match least == most {
                true => e.splat(e.load(e.f32(), address), len),
                false => e.load(e.vector(e.f32(), len), address),
            };
            let pick = |(index, lane): (usize, &(Ptr, i32))| match lane.0 == start {
                true => len + if least == most { index } else { (lane.1 - first) as usize },
                false => index,
            };
            blended = Some(e.shuffle(blended.unwrap_or(loaded), loaded, lanes.iter().enumerate().map(pick)));
        }
        blended
    }

    /// Loads a vector for each of the `count` words from `first` on.
    fn gather(&self, words: &Words<'c>, first: i32, count: i32) -> Vec<Val<'c>> {
        let e = self.e;
        let load = |lane, distance, len| e.load(e.vector(e.f32(), len), self.address(words, lane, first + distance));
        match words.offsets {
            LaneOffsets::Strided(1) => vec![load(0, 0, self.lanes)],
            LaneOffsets::Strided(-1) if count == 1 => {
                let reversed = load(self.lanes - 1, 0, self.lanes);
                vec![e.shuffle(reversed, reversed, (0..self.lanes).rev())]
            }
            LaneOffsets::Strided(stride @ (2 | 3)) => {
                let rows = Vec::from_iter((0..stride).map(|row| self.of_quads(|lane| load(lane, 4 * row, 4))));
                (0..rows.len()).map(|word| self.pick(&rows, [0, 1, 2, 3].map(|i| i * rows.len() + word))).collect()
            }
            LaneOffsets::Pieces(ref lanes)
                if count == 1
                    && let Some(registers) = lanes
                        .chunks(self.register.min(self.lanes))
                        .map(|lanes| self.blend_pieces(lanes, first))
                        .collect::<Option<Vec<_>>>() =>
            {
                vec![self.concatenate(&registers)]
            }
            _ if count == 1 => {
                let zeros = e.vector(e.f32(), self.lanes).const_zero();
                vec![(0..self.lanes).fold(zeros, |all, lane| e.insert(all, load(lane, 0, 1), e.int(lane as u32)))]
            }
            _ => self.transpose([0, 1, 2, 3].map(|row| self.of_quads(|lane| load(lane + row, 0, 4)))).to_vec(),
        }
    }
}
