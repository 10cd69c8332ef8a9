//! Decides whether the order of a `par` loop's iterations could matter.

use super::arithmetic::{FLOAT_LIMIT, float};
use crate::tree::{Atomic, Binary};

/// What an iteration does to a word. Several iterations may share a word if they all use it in the same way, and that
/// way is not `Other`.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Store(u32),
    Reduce(Binary),
    /// An atomic whose old value is tallied. For an exchange it has the operand, which all iterations must agree on.
    Tally(Atomic, u32),
    Other,
}

impl Use {
    /// The use of a word to which `op` is applied, when the old value is ignored.
    pub fn update(op: Binary) -> Self {
        use Binary::*;
        match op {
            Add | Sub => Self::Reduce(Add),
            And | Or | Xor | Min | Max => Self::Reduce(op),
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
struct Claim {
    first: u32,
    is_shared: bool,
    kind: Use,
    /// A bound on every partial sum of the floats that are added to the word.
    magnitude: f32,
}

/// The uses of the words that existed when the loop started.
#[derive(Default)]
pub struct Claims {
    words: Vec<Option<Claim>>,
    /// The addresses that have a claim.
    claimed: Vec<usize>,
    pub iteration: u32,
    /// Whether an assertion has failed in some iteration.
    pub has_faulted: bool,
}

impl Claims {
    /// Makes these the claims of a new loop, in a time that does not depend on the number of `words`.
    pub fn reset(mut self, words: usize) -> Self {
        self.claimed.drain(..).for_each(|address| self.words[address] = None);
        self.words.resize(words, None);
        Self { has_faulted: false, ..self }
    }

    /// Notes a use of a word, and returns whether there is still no race.
    pub fn admits(&mut self, address: usize, kind: Use) -> bool {
        let Some(claim) = self.words.get_mut(address) else { return true };
        self.claimed.extend(claim.is_none().then_some(address));
        let claim = claim.get_or_insert(Claim { first: self.iteration, is_shared: false, kind, magnitude: 0.0 });
        claim.is_shared |= claim.first != self.iteration;
        if claim.kind != kind {
            claim.kind = Use::Other;
        }
        !claim.is_shared || claim.kind != Use::Other
    }

    /// The words that some iteration has changed, or may have.
    pub fn written(&self) -> Vec<usize> {
        let is_written = |address: &usize| self.words[*address].is_some_and(|claim| claim.kind != Use::Read);
        (0..self.words.len()).filter(is_written).collect()
    }

    /// Whether the sum in a claimed word is still exact in any order, once `term` is added to `old`.
    pub fn admits_term(&mut self, address: usize, old: u32, term: u32) -> bool {
        let Some(Some(claim)) = self.words.get_mut(address) else { return true };
        claim.magnitude = claim.magnitude.max(float(old).abs() as f32) + float(term).abs() as f32;
        f64::from(claim.magnitude) < FLOAT_LIMIT
    }
}
