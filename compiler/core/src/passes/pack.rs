//! Turns accesses to the unpacked words of an element into accesses to the bits that hold them. `packing.rs` has the layout.
//!
//! A load becomes a load and two shifts. A store to a part of a word becomes a load and a store if no other iteration writes
//! that element, and otherwise a compare-exchange loop. Adjacent stores that fill a word are one plain store.
//!
//! Afterwards a short word is loaded and stored as a `u32` whose other bits are zero, and its only atomics are the bitwise
//! ones and compare-exchange.

use rustc_hash::FxHashSet;

use crate::Packing;
use crate::analysis::Iterations;
use crate::analysis::polynomial::Polynomials;
use crate::ir::Binary::*;
use crate::ir::*;
use crate::program::packing::{Bits, Contents, Part};

/// `packings` has an entry for each of the first buffers. Gives `None` if no buffer is packed.
pub fn pack(function: &Function, packings: &[Option<Packing>]) -> Option<Function> {
    packings.iter().any(Option::is_some).then_some(())?;
    let (polynomials, mut contended) = (Polynomials::of(function), FxHashSet::default());
    for par in function.body.filter(|inst| inst.op == Op::Par) {
        let (iterations, is_tiled) = (Iterations::of(par, &polynomials), par.any(&Inst::is_inner_par));
        for accesses in iterations.shared.values() {
            let writes = Vec::from_iter(accesses.iter().copied().filter(|inst| inst.op.written().is_some()));
            if !writes.is_empty() && (is_tiled || iterations.stride(&writes) != Some(1)) {
                contended.extend(writes.iter().map(|inst| inst.id));
            }
        }
    }
    let mut pass = Pack { packings, contended, continued: FxHashSet::default(), stored: None };
    pass.find_runs(&function.body);
    Some(rewrite(function, pass))
}

struct Pack<'a> {
    packings: &'a [Option<Packing>],
    /// The writes to an element that another iteration may write at the same time.
    contended: FxHashSet<InstId>,
    /// The stores after which the next instruction stores to the same packed word.
    continued: FxHashSet<InstId>,
    /// The mask and the bits of the stores so far, in such a run.
    stored: Option<[Value; 2]>,
}

impl<'a> Pack<'a> {
    fn packing(&self, memory: Memory) -> Option<&'a Packing> {
        let Memory::Buffer(buffer) = memory else { return None };
        self.packings.get(buffer.index())?.as_ref()
    }

    fn find_runs(&mut self, block: &Block) {
        for pair in block.insts.windows(2) {
            let target = |inst: &Inst| {
                let Op::Store(memory) = inst.op else { return None };
                let packing = self.packing(memory).filter(|packing| packing.has_shared_words())?;
                let Bits { offset, .. } = packing.places.get(inst.constant_word()? as usize)?;
                Some((memory, inst.args[0], offset / (8 * packing.word_bytes())))
            };
            if target(&pair[0]).is_some_and(|first| Some(first) == target(&pair[1])) {
                self.continued.insert(pair[0].id);
            }
        }
        block.insts.iter().flat_map(|inst| &inst.blocks).for_each(|inner| self.find_runs(inner));
    }
}

impl Hook for Pack<'_> {
    fn moved(&self, memory: Memory) -> Option<Memory> {
        self.packing(memory).map(|_| memory)
    }

    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let Some((memory, packing)) = inst.op.memory().and_then(|memory| Some((memory, r.pass.packing(memory)?)))
        else {
            return r.copy(inst);
        };
        let (mut args, ty) = (r.values(&inst.args), inst.access_type());
        let place = Place::of(&mut r.b, memory, packing, [args[0], args[1]], ty);
        if place.width == 32_u32.into() || ty.is_wide() || ty.is_float() {
            args[1] = place.word;
            return r.emit(inst, args);
        }
        let (b, is_contended) = (&mut r.b, r.pass.contended.contains(&inst.id));
        let old = match inst.op {
            Op::Load(_) => place.load(b),
            Op::Atomic(op, _) => place.atomic(b, op, &args[2..], is_contended),
            _ => {
                let (mut mask, mut bits) = (place.mask(b), place.spread(b, args[2]));
                if let Some([earlier_mask, earlier_bits]) = r.pass.stored.take() {
                    (mask, bits) = (b.binary(Or, mask, earlier_mask), replaced(b, earlier_bits, mask, bits));
                }
                match r.pass.continued.contains(&inst.id) {
                    true => r.pass.stored = Some([mask, bits]),
                    false => place.store(b, mask, bits, is_contended),
                }
                return;
            }
        };
        let old = place.extract(b, old, ty);
        r.bind(&inst.results, &[old]);
    }
}

/// The bits of a buffer that hold one scalar.
struct Place<'a> {
    memory: Memory,
    packing: &'a Packing,
    element: Value,
    word: Value,
    /// The lowest of the bits in that word.
    shift: Value,
    width: Value,
}

impl<'a> Place<'a> {
    fn of(b: &mut Builder, memory: Memory, packing: &'a Packing, [element, word]: [Value; 2], ty: Type) -> Self {
        let bits = 8 * packing.word_bytes();
        // In a struct of arrays the word has been multiplied by a stride, but such a buffer never has shared words.
        if !packing.has_shared_words() {
            return Self { memory, packing, element, word, shift: 0_u32.into(), width: bits.into() };
        }
        let [offset, width] = match word.constant().and_then(|word| packing.places.get(word.word() as usize)) {
            Some(place) => [place.offset, place.width].map(Value::from),
            None => find(b, &packing.element, word, ty, false),
        };
        let word = if ty.is_wide() {
            // A 64-bit atomic on a GPU needs a word that is known to be even, which a product shows.
            let pair = b.binary(Shr, offset, 6_u32);
            b.binary(Mul, pair, 2_u32)
        } else {
            b.binary(Shr, offset, bits.ilog2())
        };
        let shift = b.binary(And, offset, bits - 1);
        Self { memory, packing, element, word, shift, width }
    }

    fn mask(&self, b: &mut Builder) -> Value {
        let spare = b.binary(Sub, 32_u32, self.width);
        let ones = b.binary(Shr, u32::MAX, spare);
        b.binary(Shl, ones, self.shift)
    }

    /// The word that has `value` in this place, and zeros elsewhere.
    fn spread(&self, b: &mut Builder, value: Value) -> Value {
        let (bits, mask) = (b.cast(value, Type::U32), self.mask(b));
        let shifted = b.binary(Shl, bits, self.shift);
        b.binary(And, shifted, mask)
    }

    /// The value that `word` has in this place.
    fn extract(&self, b: &mut Builder, word: Value, ty: Type) -> Value {
        if ty == Type::I32 {
            let spare = b.binary(Sub, 32_u32, self.width);
            let above = b.binary(Sub, spare, self.shift);
            let raised = b.binary(Shl, word, above);
            let [raised, spare] = [raised, spare].map(|value| b.bitcast(value, ty));
            return b.binary(Shr, raised, spare);
        }
        let mask = self.mask(b);
        let own = if self.packing.has_shared_words() { b.binary(And, word, mask) } else { word };
        if ty == Type::Bool { b.binary(Ne, own, 0_u32) } else { b.binary(Shr, own, self.shift) }
    }

    fn load(&self, b: &mut Builder) -> Value {
        b.load(self.memory, self.element, self.word, Type::U32)
    }

    /// Whether `mask` has all the bits of the word that are not padding.
    fn is_covered_by(&self, mask: Value) -> bool {
        let (bits, Some(mask)) = (8 * self.packing.word_bytes(), mask.constant()) else { return false };
        let covers = |word: Const| {
            let places = &self.packing.places;
            let own = places[places.partition_point(|place| place.offset / bits < word.word())..].iter();
            let mut own = own.take_while(|place| place.offset / bits == word.word());
            own.all(|place| mask.word() >> (place.offset % bits) & 1 == 1)
        };
        !self.packing.has_shared_words() || self.word.constant().is_some_and(covers)
    }

    fn store(&self, b: &mut Builder, mask: Value, bits: Value, is_contended: bool) {
        if self.is_covered_by(mask) {
            b.store(self.memory, self.element, self.word, bits);
        } else {
            self.update(b, is_contended, &|b, old| replaced(b, old, mask, bits));
        }
    }

    /// Emits an atomic, and gives the old word.
    fn atomic(&self, b: &mut Builder, op: Atomic, operands: &[Value], is_contended: bool) -> Value {
        let mask = self.mask(b);
        if is_contended && matches!(op, Atomic::And | Atomic::Or | Atomic::Xor) {
            let others = if op == Atomic::And { b.unary(Unary::Not, mask) } else { 0_u32.into() };
            let own = self.spread(b, operands[0]);
            let operand = b.binary(Or, own, others);
            return b.atomic(op, self.memory, vec![self.element, self.word, operand], &[Type::U32])[0];
        }
        self.update(b, is_contended, &|b, word| {
            let old = self.extract(b, word, operands[0].ty());
            let new = b.modified(op, old, operands);
            let bits = self.spread(b, new);
            replaced(b, word, mask, bits)
        })
    }

    /// Replaces the word by `change` of it, and gives the old word.
    fn update(&self, b: &mut Builder, is_contended: bool, change: &dyn Fn(&mut Builder, Value) -> Value) -> Value {
        if is_contended {
            return b.retry(self.memory, [self.element, self.word], Type::U32, change);
        }
        let old = self.load(b);
        let new = change(b, old);
        b.store(self.memory, self.element, self.word, new);
        old
    }
}

/// `word` with `bits` in the place of `mask`.
fn replaced(b: &mut Builder, word: Value, mask: Value, bits: Value) -> Value {
    let others = b.unary(Unary::Not, mask);
    let kept = b.binary(And, word, others);
    b.binary(Or, kept, bits)
}

/// Computes the offset and the width of an unpacked word of `part` that is chosen at run time, for an access of type `ty`.
/// Such a word lies in an array, which `part` may be inside already.
fn find(b: &mut Builder, part: &Part, word: Value, ty: Type, is_in_array: bool) -> [Value; 2] {
    match &part.contents {
        Contents::Number(_) => [0_u32.into(), part.size.into()],
        Contents::Array { element, stride } => {
            let index = b.binary(Div, word, element.words);
            let (first, start) = (b.binary(Mul, index, element.words), b.binary(Mul, index, *stride));
            let rest = b.binary(Sub, word, first);
            let [offset, width] = find(b, element, rest, ty, true);
            [b.binary(Add, start, offset), width]
        }
        Contents::Members(members) => {
            let is_candidate = |part: &Part| {
                let is_number = |it: &Part| matches!(it.contents, Contents::Number(held) if can_reach(ty, held));
                let is_array = |it: &Part| matches!(it.contents, Contents::Array { .. }) && it.any(&is_number);
                part.words > 0 && if is_in_array { part.any(&is_number) } else { part.any(&is_array) }
            };
            let (mut first, mut found) = (0, None);
            for (start, member) in members {
                if is_candidate(member) {
                    let (rest, is_reached) = (b.binary(Sub, word, first), b.binary(Le, first, word));
                    let [offset, width] = find(b, member, rest, ty, is_in_array);
                    let own = [b.binary(Add, offset, *start), width];
                    let choose = |earlier: [Value; 2]| [0, 1].map(|i| b.select(is_reached, own[i], earlier[i]));
                    found = Some(found.map_or(own, choose));
                }
                first += member.words;
            }
            // With no candidate, the access stands behind a check that always fails.
            found.unwrap_or([0_u32, 8].map(Value::from))
        }
    }
}

/// Whether an access of type `ty` can be to a scalar of type `held`. A `bool` has `u32` atomics, and a wide scalar `u32` halves.
fn can_reach(ty: Type, held: Type) -> bool {
    match ty {
        Type::U32 => held.is_wide() || !held.is_signed() && !held.is_float(),
        Type::I32 => held.is_signed() && !held.is_wide(),
        _ => ty == held,
    }
}
