//! Loads, stores and private atomics.
//!
//! Contiguous lanes move as one vector. Otherwise each lane moves up to four adjacent words of its
//! element at once, and a transpose turns those into a vector for each word. That beats the
//! gather instructions, which move one word.

use inkwell::values::InstructionOpcode::{Add, And, Mul};

use super::PADDING;
use super::emit::{Ptr, Val};
use super::lanes::Vectoriser;
use super::privatise::reduction;
use super::shapes::Shape;
use crate::ir::{Inst, LocalId, Memory, Type};

/// Where each lane's words start.
#[derive(Clone, Copy)]
enum Addresses<'c> {
    /// The first lane's address, and the words from each lane to the next. Since some lane is in
    /// range, all are within the padding.
    Strided(Ptr<'c>, i32),
    /// A base, and an offset for each lane.
    Scattered(Ptr<'c>, Val<'c>),
}

impl<'c> Vectoriser<'_, 'c> {
    pub fn declare(&mut self, local: LocalId) -> Vec<Val<'c>> {
        let (e, base) = (self.e, self.bases[&Memory::Local(local)]);
        let (words, zeros) =
            (self.locals[local.index()].len() * self.lanes, e.vector(e.i32(), self.lanes).const_zero());
        let in_range = |word: &[Val<'c>]| e.compare(inkwell::IntPredicate::ULT, word[0], e.int(words as u32));
        e.repeat(&[e.int(0)], in_range, |word| {
            e.store(e.word(base, word[0]), zeros);
            vec![e.op(Add, word[0], e.int(self.lanes as u32))]
        });
        Vec::new()
    }

    /// Each lane's offset from the start of the buffer.
    pub fn offsets(&self, inst: &Inst) -> Val<'c> {
        self.e.op(Add, self.vector(inst.args[0]), self.vector(inst.args[1]))
    }

    fn addresses(&self, memory: Memory, inst: &Inst) -> Addresses<'c> {
        let (e, base, (element, word)) = (self.e, self.bases[&memory], (inst.args[0], inst.args[1]));
        let lanes = e.int(self.lanes as u32);
        let is_near = |stride: i32| (stride.unsigned_abs() as usize) < (PADDING - 4) / self.lanes;
        match (memory, self.shapes.get(element), self.shapes.get(word)) {
            (Memory::Local(_), _, Shape::Affine(0)) => {
                Addresses::Strided(e.word(base, e.op(Mul, self.held(word), lanes)), 1)
            }
            (Memory::Local(_), ..) => {
                let rows = e.op(Mul, self.vector(word), e.splat(lanes, self.lanes));
                Addresses::Scattered(base, e.op(Add, rows, self.ramp(e.int(0), 1)))
            }
            (_, Shape::Affine(a), Shape::Affine(b)) if is_near(a.wrapping_add(b)) => {
                Addresses::Strided(e.word(base, e.op(Add, self.held(element), self.held(word))), a.wrapping_add(b))
            }
            // With the word in the base, all the words of an element share their lanes' offsets.
            (_, _, Shape::Affine(0)) => Addresses::Scattered(e.word(base, self.held(word)), self.vector(element)),
            _ => Addresses::Scattered(base, self.offsets(inst)),
        }
    }

    fn address(&self, addresses: Addresses<'c>, lane: Val<'c>) -> Ptr<'c> {
        match addresses {
            Addresses::Strided(first, stride) => self.e.word(first, self.e.op(Mul, lane, self.e.int(stride as u32))),
            Addresses::Scattered(base, offsets) => self.e.word(base, self.e.extract(offsets, lane)),
        }
    }

    /// Loads words of one element, which `insts` has in order.
    pub fn load(&mut self, memory: Memory, mut insts: &[&Inst]) {
        let position = |inst: &Inst| inst.constant_word().unwrap_or(0) as usize;
        while let Some(&first) = insts.first() {
            let is_uniform = self.shapes.get(first.results[0]) != Shape::Varying;
            let count = if is_uniform { 1 } else { insts.partition_point(|inst| position(inst) < position(first) + 4) };
            let (near, addresses) = (insts.split_off(..count).expect("in range"), self.addresses(memory, first));
            let words = match addresses {
                Addresses::Strided(address, _) if is_uniform => {
                    vec![self.e.load(self.word_type(first.access_type()), address)]
                }
                _ => self.gather(addresses, position(near[count - 1]) - position(first) + 1),
            };
            for inst in near {
                let word = self.e.freeze(words[position(inst) - position(first)]);
                self.define(&inst.results, &[self.decode(word, inst.access_type())]);
            }
        }
    }

    /// A vector for each of the `count` words from each lane's address on.
    fn gather(&self, mut addresses: Addresses<'c>, count: usize) -> Vec<Val<'c>> {
        let (e, whole) = (self.e, self.e.vector(self.e.f32(), self.lanes));
        match &mut addresses {
            Addresses::Strided(first, 1) if count == 1 => return vec![e.load(whole, *first)],
            Addresses::Strided(..) => {}
            // An idle lane reads the first element, or the padding.
            Addresses::Scattered(_, offsets) => *offsets = e.op(And, *offsets, self.mask),
        }
        let load = |lane: usize, count| e.load(e.vector(e.f32(), count), self.address(addresses, e.int(lane as u32)));
        if count == 1 {
            return vec![
                (0..self.lanes).fold(whole.const_zero(), |all, lane| e.insert(all, load(lane, 1), e.int(lane as u32))),
            ];
        }
        let rows = [0, 1, 2, 3]
            .map(|row| self.concatenate(&(row..self.lanes).step_by(4).map(|lane| load(lane, 4)).collect::<Vec<_>>()));
        self.transpose(rows).to_vec()
    }

    fn concatenate(&self, parts: &[Val<'c>]) -> Val<'c> {
        if let [part] = parts {
            return *part;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        self.e.shuffle(self.concatenate(low), self.concatenate(high), 0..parts.len() * 4)
    }

    /// Transposes each 4×4 block of four vectors.
    fn transpose(&self, [a, b, c, d]: [Val<'c>; 4]) -> [Val<'c>; 4] {
        let mix = |x, y, picks: [usize; 4]| {
            self.e.shuffle(x, y, (0..self.lanes).map(|i| i / 4 * 4 + picks[i % 4] % 4 + picks[i % 4] / 4 * self.lanes))
        };
        let [(low_ab, low_cd), (high_ab, high_cd)] =
            [[0, 4, 1, 5], [2, 6, 3, 7]].map(|picks| (mix(a, b, picks), mix(c, d, picks)));
        let (first, second) = ([0, 1, 4, 5], [2, 3, 6, 7]);
        [
            mix(low_ab, low_cd, first),
            mix(low_ab, low_cd, second),
            mix(high_ab, high_cd, first),
            mix(high_ab, high_cd, second),
        ]
    }

    /// Stores to, or reduces into, words of one element, which `insts` has in order.
    pub fn write(&mut self, memory: Memory, insts: &[&Inst]) -> Vec<Val<'c>> {
        let e = self.e;
        let is_next = |a: &&Inst, b: &&Inst| a.constant_word().map(|word| word + 1) == b.constant_word();
        let runs = insts.chunk_by(is_next).flat_map(|run| run.chunks(4));
        let words = |run: &[&Inst]| run.iter().map(|inst| e.bitcast(self.encode(inst.args[2]), e.f32())).collect();
        let runs: Vec<(Addresses, Vec<Val>)> = runs.map(|run| (self.addresses(memory, run[0]), words(run))).collect();
        let put = |address: Ptr<'c>, mut value: Val<'c>| {
            if let Some((op, ty)) = reduction(insts[0]) {
                let old = e.load(e.alike(self.word_type(ty), value), address);
                value = self.binary(
                    op,
                    old,
                    e.bitcast(value, self.word_type(ty)),
                    if ty.is_float() { ty } else { Type::U32 },
                );
            }
            e.store(address, value);
        };
        if let (Memory::Local(_), [(Addresses::Strided(address, _), words)]) = (memory, &*runs) {
            put(*address, self.blend(self.mask, words[0], e.load(words[0].get_type(), *address)));
            return Vec::new();
        }
        e.either(e.likely(self.all_active()), |all_active| {
            if all_active {
                runs.iter().for_each(|(addresses, words)| self.scatter(*addresses, words, put));
                return Vec::new();
            }
            self.each_lane(&[], |lane, _| {
                for (addresses, words) in &runs {
                    let first = self.address(*addresses, lane);
                    (0..).zip(words).for_each(|(index, &word)| put(e.word(first, e.int(index)), e.extract(word, lane)));
                }
                Vec::new()
            })
        })
    }

    /// Hands every lane's `words` to `put`, in the order of the lanes.
    fn scatter(&self, addresses: Addresses<'c>, words: &[Val<'c>], put: impl Fn(Ptr<'c>, Val<'c>)) {
        let e = self.e;
        if let (Addresses::Strided(first, 1), &[word]) = (addresses, words) {
            return put(first, word);
        }
        let rows = (words.len() > 1).then(|| self.transpose([0, 1, 2, 3].map(|index| words[index % words.len()])));
        for lane in 0..self.lanes {
            let piece = match rows {
                Some(rows) => {
                    e.shuffle(rows[lane % 4], rows[lane % 4], (0..words.len()).map(|index| lane / 4 * 4 + index))
                }
                None => e.extract(words[0], e.int(lane as u32)),
            };
            put(self.address(addresses, e.int(lane as u32)), piece);
        }
    }
}
