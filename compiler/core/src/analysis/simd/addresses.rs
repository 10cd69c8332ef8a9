//! Finds the accesses whose addresses differ by a constant, or by an amount that all lanes share.
//!
//! In `a[p * n + 1]` and `a[p * n + n]`, where `p` differs between lanes and `n` does not, the term `p * n` is common.
//! Such accesses form a *family*, and their lanes' offsets are computed only once.

use rustc_hash::FxHashMap;

use super::shapes::{Shapes, UNIFORM};
use crate::analysis::polynomial::{Polynomial, Polynomials, add};
use crate::ir::*;

/// An address within this many words of its family's first counts as near.
const NEAR: u32 = 128;

/// The word that an access touches, as `family + uniform + constant`.
pub struct Address {
    /// Identifies the terms that differ between lanes, as an index into [`Addresses::families`].
    pub family: usize,
    /// Identifies all terms but the constant.
    pub row: usize,
    pub uniform: Polynomial,
    pub constant: u32,
}

impl Address {
    /// How many words this lies after `other`, if that is a constant.
    pub fn after(&self, other: &Self) -> Option<i32> {
        (self.row == other.row).then(|| self.constant.wrapping_sub(other.constant) as i32)
    }
}

pub struct Family {
    pub terms: Polynomial,
    /// Whether its addresses may lie further apart than a buffer's padding is long.
    pub is_spread: bool,
    /// Whether one of the family's accesses is an atomic.
    pub is_updated: bool,
    first: [Value; 2],
}

#[derive(Default)]
pub struct Addresses {
    by_operands: FxHashMap<[Value; 2], Address>,
    pub families: Vec<Family>,
}

impl Addresses {
    pub fn of(function: &Function, shapes: &Shapes) -> Self {
        let polynomials = Polynomials::of(function);
        let (mut all, mut families, mut rows) = (Self::default(), FxHashMap::default(), FxHashMap::default());
        function.body.walk(&mut |inst| {
            let Some(Memory::Buffer(_) | Memory::Tile) = inst.op.memory() else { return };
            let operands = [inst.args[0], inst.args[1]];
            let mut sum = add(&polynomials.get(operands[0]), &polynomials.get(operands[1]), 1);
            let constant = sum.remove(&Vec::new()).unwrap_or(0);
            let (uniform, terms): (Polynomial, Polynomial) =
                sum.into_iter().partition(|(regs, _)| regs.iter().all(|&reg| shapes.get(reg) == UNIFORM));
            let family = *families.entry(terms).or_insert_with_key(|terms: &Polynomial| {
                let (terms, first) = (terms.clone(), operands);
                all.families.push(Family { terms, is_spread: false, is_updated: false, first });
                all.families.len() - 1
            });
            let count = rows.len();
            let row = *rows.entry((family, uniform.clone())).or_insert(count);
            all.by_operands.insert(operands, Address { family, row, uniform, constant });
            let family = &mut all.families[family];
            let distance = all.by_operands[&operands].after(&all.by_operands[&family.first]);
            family.is_spread |= distance.is_none_or(|words| words.unsigned_abs() > NEAR);
            family.is_updated |= matches!(inst.op, Op::Atomic(..));
        });
        all
    }

    /// The address of `inst`, which must not access a variable.
    pub fn get(&self, inst: &Inst) -> &Address {
        &self.by_operands[&[inst.args[0], inst.args[1]]]
    }
}
