//! Computes the address of each lane in a load or a store.

use std::rc::Rc;

use inkwell::values::InstructionOpcode::{Add, And, Mul, SExt, ZExt};

use super::emit::{Ptr, Ty, Val};
use super::lanes::Vectoriser;
use crate::analysis::polynomial::{self, Polynomial};
use crate::analysis::simd::addresses::Address;
use crate::analysis::simd::pieces::{self, Lane, Scalar};
use crate::analysis::simd::shapes::Shape;
use crate::back::abi::PADDING;
use crate::ir::{Inst, LocalId, Memory, Op};
use crate::passes::simd::groups::REACH;

/// The addresses of one access in all lanes.
#[derive(Clone)]
pub struct Words<'c> {
    /// The address that `offsets` count from.
    pub first: Ptr<'c>,
    pub offsets: LaneOffsets<'c>,
    /// The type of a word.
    pub ty: Ty<'c>,
}

/// How far each lane's address is from [`Words::first`]. An idle lane can load safely too, at any distance within
/// [`REACH`].
#[derive(Clone)]
pub enum LaneOffsets<'c> {
    /// Each lane's address is this many words after that of the lane before.
    Strided(i32),
    Scattered(Rc<Offsets<'c>>),
    /// For loads only: the address of each lane's piece, and the lane's distance from there in words.
    Pieces(Vec<(Ptr<'c>, i32)>),
}

/// An offset for each lane.
pub struct Offsets<'c> {
    vector: Val<'c>,
    slot: Ptr<'c>,
    /// The offsets as scalars, if there are registers for them all. Otherwise each access loads its own from `slot`.
    scalars: Vec<Val<'c>>,
}

/// The most offsets that are kept in registers.
const MOST_KEPT: usize = 8;

/// The first access of a family under the current mask. The family's other accesses reuse its offsets.
#[derive(Clone)]
pub struct Anchor<'a, 'c>(&'a Address, Rc<Offsets<'c>>);

impl<'a, 'c> Vectoriser<'a, 'c> {
    pub fn declare(&mut self, local: LocalId) -> Vec<Val<'c>> {
        let (e, base) = (self.e, self.bases[&Memory::Local(local)]);
        let (words, zeros) = (
            self.body.task.function.locals[local.index()].len() * self.lanes,
            e.vector(e.i32(), self.lanes).const_zero(),
        );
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

    /// Gives the addresses of a step's first instruction, and each of its instructions with its distance from there, in
    /// the order of those distances.
    pub fn locate<'i>(&mut self, memory: Memory, step: &[&'i Inst]) -> (Words<'c>, Vec<(i32, &'i Inst)>) {
        let distance = |inst: &Inst| match memory {
            Memory::Local(_) => Some(0),
            _ => self.body.addresses.get(inst).after(self.body.addresses.get(step[0])),
        };
        let mut insts = Vec::from_iter(step.iter().map(|&inst| (distance(inst).expect("they are one row"), inst)));
        insts.sort_by_key(|&(distance, _)| distance);
        (self.words(memory, step[0]), insts)
    }

    pub fn words(&mut self, memory: Memory, inst: &Inst) -> Words<'c> {
        let (e, base, (element, word)) = (self.e, self.bases[&memory], (inst.args[0], inst.args[1]));
        let (lanes, ty) = (e.int(self.lanes as u32), self.stored_type(memory));
        // Some lane is in range, so the idle ones are within the padding.
        let room = (PADDING - REACH as usize - 8) / self.lanes;
        let is_full = self.is_full;
        let is_safe = |stride: i32| is_full || (stride.unsigned_abs() as usize) < room;
        match (memory, self.shapes.get(element), self.shapes.get(word)) {
            (Memory::Local(_), _, Shape::Affine(0)) => {
                let offsets = LaneOffsets::Strided((self.lanes > 1).into());
                Words { first: e.word(base, e.op(Mul, self.held(word), lanes)), offsets, ty }
            }
            (Memory::Local(local), ..) => {
                // An idle lane gets the spare word after the variable, so a store needs no mask.
                let spare = e.int_like(self.body.task.function.locals[local.index()].len() as u32, self.mask);
                let rows = e.op(Mul, self.blend(self.mask, self.vector(word), spare), e.splat(lanes, self.lanes));
                let offsets = self.in_scalars(e.op(Add, rows, self.ramp(e.int(0), 1)));
                Words { first: base, offsets: LaneOffsets::Scattered(offsets), ty }
            }
            (_, Shape::Affine(a), Shape::Affine(b)) if is_safe(a.wrapping_add(b)) => {
                let first = self.along_row((base, ty), self.body.addresses.get(inst));
                let first = first.unwrap_or_else(|| e.offset(ty, base, e.op(Add, self.held(element), self.held(word))));
                Words { first, offsets: LaneOffsets::Strided(a.wrapping_add(b)), ty }
            }
            _ => match self.shapes.pieces.address(inst) {
                Some(lanes) if let Some(stride) = pieces::stride(lanes).filter(|&stride| is_safe(stride)) => Words {
                    first: e.offset(ty, base, self.lane_value(lanes[0])),
                    offsets: LaneOffsets::Strided(stride),
                    ty,
                },
                Some(lanes) if matches!(inst.op, Op::Load(_)) => self.in_pieces((base, ty), lanes),
                _ => self.scattered((base, ty), inst),
            },
        }
    }

    /// Computes an address for each piece. A piece with no active lane points to the start of the buffer.
    fn in_pieces(&mut self, (base, ty): (Ptr<'c>, Ty<'c>), lanes: &[Lane]) -> Words<'c> {
        let (e, mut starts) = (self.e, vec![(base, 0); lanes.len()]);
        for piece in pieces::group(lanes) {
            let mut start = self.lane_value(piece.first);
            if !self.is_full {
                let packed = self.packed(self.mask);
                let own =
                    e.op(And, packed, packed.get_type().into_int_type().const_int(piece.lanes.into(), false).into());
                start =
                    e.select(e.compare(inkwell::IntPredicate::EQ, own, own.get_type().const_zero()), e.int(0), start);
            }
            let start = e.offset(ty, base, start);
            for lane in (0..lanes.len()).filter(|lane| piece.lanes >> lane & 1 == 1) {
                starts[lane] = (start, lanes[lane].offset.wrapping_sub(piece.first.offset) as i32);
            }
        }
        Words { first: base, offsets: LaneOffsets::Pieces(starts), ty }
    }

    fn lane_value(&mut self, lane: Lane) -> Val<'c> {
        self.e.op(Add, self.scalar(lane.scalar), self.e.int(lane.offset))
    }

    pub fn scalar(&mut self, number: usize) -> Val<'c> {
        if let Some(value) = self.scalars[number] {
            return value;
        }
        let value = match self.shapes.pieces.scalars[number] {
            Scalar::Of(value) => self.held(value),
            Scalar::Binary(op, ty, operands) => {
                let [a, b] = operands.map(|operand| self.scalar(operand));
                self.binary(op, a, b, ty)
            }
            Scalar::Loaded(..) => unreachable!("a load comes before its uses"),
        };
        self.computed.push(number);
        *self.scalars[number].insert(value)
    }

    /// In the interior, forms an address as a pointer for the row plus a multiple of the index. That costs nothing in
    /// the loop over the row.
    fn along_row(&self, (base, ty): (Ptr<'c>, Ty<'c>), address: &Address) -> Option<Ptr<'c>> {
        let (e, stride) = (self.e, self.body.stride(address.family)?);
        let row = e.offset(ty, base, e.op(Add, self.evaluate(&address.uniform), e.int(address.constant)));
        Some(e.offset(ty, row, e.op(Mul, self.column?, e.long(stride.into()))))
    }

    /// Reuses the offsets of the family's anchor. Both accesses are in range, so the difference of their addresses does
    /// not wrap.
    fn scattered(&mut self, (base, ty): (Ptr<'c>, Ty<'c>), inst: &Inst) -> Words<'c> {
        let (e, address) = (self.e, self.body.addresses.get(inst));
        let Anchor(anchor, offsets) = self.anchors.get(&address.family).cloned().unwrap_or_else(|| {
            let family = &self.body.addresses.families[address.family];
            Anchor(address, self.split(self.offsets(inst), family.is_spread || family.is_updated))
        });
        self.anchors.insert(address.family, Anchor(anchor, offsets.clone()));
        let uniform = self.evaluate(&polynomial::add(&address.uniform, &anchor.uniform, u32::MAX));
        let distance = e.op(Add, uniform, e.int(address.constant.wrapping_sub(anchor.constant)));
        Words { first: e.offset(ty, base, distance), offsets: LaneOffsets::Scattered(offsets), ty }
    }

    /// Splits a vector of offsets into scalars. Idle lanes get the offset zero, or if they `follow`, that of an active
    /// lane.
    fn split(&self, offsets: Val<'c>, follow: bool) -> Rc<Offsets<'c>> {
        let e = self.e;
        let vector = match follow {
            _ if self.is_full => offsets,
            true => self.blend(self.mask, offsets, e.splat(e.extract(offsets, self.first_lane(self.mask)), self.lanes)),
            false => e.op(And, offsets, self.mask),
        };
        self.in_scalars(vector)
    }

    fn in_scalars(&self, vector: Val<'c>) -> Rc<Offsets<'c>> {
        let (slot, kept) = (self.e.on_stack(vector), if self.lanes <= MOST_KEPT { self.lanes } else { 0 });
        Rc::new(Offsets { vector, slot, scalars: (0..kept).map(|lane| self.offset_in(slot, lane)).collect() })
    }

    fn offset_in(&self, slot: Ptr<'c>, lane: usize) -> Val<'c> {
        let e = self.e;
        e.cast(ZExt, e.load(e.i32(), e.word(slot, e.int(lane as u32))), e.i64())
    }

    fn evaluate(&self, sum: &Polynomial) -> Val<'c> {
        let e = self.e;
        let product = |(regs, &times): (&Vec<_>, _)| {
            regs.iter().fold(e.int(times), |product, &reg| e.op(Mul, product, self.held(crate::ir::Value::Reg(reg))))
        };
        sum.iter().map(product).fold(e.int(0), |total, term| e.op(Add, total, term))
    }

    /// The address `distance` words after that of `lane`.
    pub fn address(&self, words: &Words<'c>, lane: usize, distance: i32) -> Ptr<'c> {
        let e = self.e;
        let offset = match &words.offsets {
            LaneOffsets::Strided(stride) => e.long(i64::from(*stride) * lane as i64),
            LaneOffsets::Scattered(offsets) => {
                offsets.scalars.get(lane).copied().unwrap_or_else(|| self.offset_in(offsets.slot, lane))
            }
            LaneOffsets::Pieces(lanes) => {
                return e.offset(words.ty, lanes[lane].0, e.long((lanes[lane].1 + distance).into()));
            }
        };
        e.offset(words.ty, e.offset(words.ty, words.first, offset), e.long(distance.into()))
    }

    /// The address of a lane that is chosen at run time.
    pub fn chosen_address(&self, words: &Words<'c>, lane: Val<'c>) -> Ptr<'c> {
        let e = self.e;
        let offset = match &words.offsets {
            LaneOffsets::Strided(stride) => e.op(Mul, e.cast(SExt, lane, e.i64()), e.long((*stride).into())),
            LaneOffsets::Scattered(offsets) => e.extract(offsets.vector, lane),
            LaneOffsets::Pieces(_) => unreachable!("only loads have pieces"),
        };
        e.offset(words.ty, words.first, offset)
    }
}
