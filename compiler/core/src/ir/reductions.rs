//! Finds the atomics of a task whose order nothing can see, so that a backend may regroup them.

use std::collections::BTreeMap;

use super::*;

/// The operation of an atomic whose old value is not used.
pub fn reduction(inst: &Inst) -> Option<(Binary, Type)> {
    match inst.op {
        Op::Atomic(op, _) if inst.results.is_empty() => Some((op.binary()?, inst.access_type())),
        _ => None,
    }
}

/// The one reduction that each word of a buffer's elements has, if that is all that touches it.
/// The key `None` is a word chosen at run time.
#[derive(Clone, Default)]
pub struct Reductions(BTreeMap<Option<u32>, Option<(Binary, Type)>>);

impl Reductions {
    /// From all of a task's accesses to one buffer.
    pub fn of(accesses: &[&Inst]) -> Self {
        let mut uses = BTreeMap::new();
        for inst in accesses {
            for half in 0..inst.access_type().size() {
                let common = uses.entry(inst.constant_word().map(|word| word + half)).or_insert(reduction(inst));
                *common = common.filter(|&op| Some(op) == reduction(inst));
            }
        }
        Self(uses)
    }

    /// Each word that has one, and its reduction.
    #[cfg(feature = "llvm")]
    pub fn words(&self) -> impl Iterator<Item = (Option<u32>, (Binary, Type))> {
        self.0.iter().filter_map(|(&word, &op)| Some((word, op?)))
    }

    /// Whether this is a reduction, and all that touches its word is the same one.
    pub fn is_undisturbed(&self, inst: &Inst) -> bool {
        let Some(op) = reduction(inst) else { return false };
        match inst.constant_word() {
            Some(word) => {
                let words = (word..word + inst.access_type().size()).map(Some).chain([None]);
                words.filter_map(|word| self.0.get(&word)).all(|&other| other == Some(op))
            }
            None => self.0.values().all(|&other| other == Some(op)),
        }
    }
}
