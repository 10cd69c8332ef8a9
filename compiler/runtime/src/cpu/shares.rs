//! How deterministic mode cuts up a task. Nothing here may depend on the machine, or on earlier launches.

use std::ops::Range;

use super::copies::budget;
use super::pool::LONGEST;

/// The most shares of a task whose shares can run in any order on the same memory.
const MOST: u64 = 1024;
/// The most shares that each add floats into a copy of their own.
const MOST_COPIES: u64 = 16;
/// A word of a copy is worth having for this many instructions of the task.
const WORK_FOR_A_WORD: u64 = 4;

/// Parts of a task's vectors. One thread runs a whole share, in order.
pub struct Shares {
    vectors: u64,
    len: u64,
}

impl Shares {
    /// `worth` is the threads that its `work` could keep busy, and `copied` the words that each share
    /// needs a copy of.
    pub fn new(vectors: u64, grain: u64, (work, worth): (u64, u64), copied: Option<u64>) -> Self {
        let count = match copied.map(|words| words.max(1)) {
            None => (4 * worth - 3).min(MOST),
            Some(words) => {
                1 << worth.min(MOST_COPIES).min(1 + (work / WORK_FOR_A_WORD).min(budget(words)) / words).ilog2()
            }
        };
        Self { vectors, len: vectors.div_ceil(count).next_multiple_of(grain) }
    }

    pub fn count(&self) -> usize {
        self.vectors.div_ceil(self.len) as usize
    }

    /// The vectors of each call in a share.
    pub fn calls(&self, share: u64) -> impl Iterator<Item = Range<u64>> {
        let end = self.vectors.min((share + 1) * self.len);
        (share * self.len..end).step_by(LONGEST as usize).map(move |start| start..end.min(start + LONGEST))
    }
}
