//! How a caller runs the machine code of the CPU backend. None of this needs LLVM, so a program without it can run
//! code that was generated earlier.
//!
//! Each function is an [`Entry`]. Every buffer has [`PADDING`] readable words on both sides, because idle lanes load
//! too. A buffer in [`Function::private`] belongs to one thread at a time. A function must run in
//! [`float_mode::flushing`](crate::float_mode::flushing).

#[cfg_attr(not(llvm), allow(dead_code, reason = "only the code generator looks a helper up"))]
pub(crate) mod helpers;

pub use helpers::{HELPERS, Helpers, PORTABLE_HELPERS};

use crate::ir::{BufferId, MAX_FAULT_WORDS};
pub use crate::passes::simd::deterministic::{Schedule, Sum};
use crate::passes::simd::{MOST_LANES, groups};

/// The readable words before and after each buffer.
pub const PADDING: usize = 512;
/// The number of words in a *page*, which is what one byte of [`Binding::marks`] stands for.
pub const PAGE: usize = 1024;
/// A mark on one page also covers this many words at the start of the next.
pub const OVERHANG: usize = 2 * groups::REACH as usize;

/// The words of scratch memory for each value of a fault. One more such slot comes first: its first word has a bit for
/// each failing lane, and its second a bit for each value that is a vector.
pub(crate) const SLOT: usize = MOST_LANES;

/// A buffer, as one thread sees it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Binding {
    /// The address of the buffer's first word.
    pub words: *mut u32,
    /// For a private copy, this may point to a byte for each [`PAGE`], which is set to 1 when that page is written.
    /// Otherwise it is null.
    pub marks: *mut u8,
}

/// A compiled task. It runs the vectors `begin..end`, and returns 0, or one more than the site of a fault.
/// [`fault_values`] then finds that fault's values in `scratch`.
///
/// `buffers` is indexed by [`BufferId`]. `values` holds the extents, then the uniform values.
/// Vectors are numbered row by row, and each row of the last axis starts a new one.
pub type Entry = unsafe extern "C" fn(
    buffers: *const Binding,
    values: *const u32,
    begin: u64,
    end: u64,
    scratch: *mut u32,
    helpers: *const Helpers,
) -> u32;

/// How to call one function of an object file.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Function {
    /// The function's symbol.
    pub name: String,
    /// The iterations in a vector.
    pub lanes: u32,
    /// The function is fastest on a multiple of this many vectors.
    pub together: u32,
    /// The words of scratch memory that a thread needs.
    pub scratch_words: usize,
    /// About how many instructions a vector takes.
    pub cost: u64,
    /// The buffers that the function adds to without atomics. All threads but one get a zeroed copy. The function that
    /// is paired with each buffer runs over its words, adds a copy (buffer 1) to the original (buffer 0), and zeroes
    /// the copy again.
    pub private: Vec<(BufferId, Function)>,
    /// How to share the task among threads in deterministic mode. Such a task takes [`PORTABLE_HELPERS`].
    pub schedule: Option<Schedule>,
    /// Another way to run the task, which is faster for some data.
    pub sorted: Option<Box<Sorted<Function>>>,
}

impl Function {
    /// This function, and all others that a caller may need to run its task.
    pub fn family(&self) -> Vec<&Self> {
        // Every field is named, so that a new one cannot be overlooked.
        let Self { private, sorted, name: _, lanes: _, together: _, scratch_words: _, cost: _, schedule: _ } = self;
        let merges = private.iter().map(|(_, merge)| merge);
        let others = merges.chain(sorted.iter().flat_map(|sorted| [&sorted.keys, &sorted.body]));
        others.flat_map(Self::family).chain([self]).collect()
    }
}

/// Runs a loop of one axis in the order of the addresses that its iterations look up in a table. Both functions take one
/// more buffer after all the program's, the *order*, which has a word for each iteration.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Sorted<F> {
    /// Stores each iteration's address in the order, and never faults. An address may lie outside the table.
    pub keys: F,
    /// The task, whose iteration `j` is the one that word `j` of the order names.
    pub body: F,
    /// The buffer that is looked up.
    pub table: BufferId,
    /// The buffers whose lengths in words `keys` takes, after the task's own values.
    pub lengths: Vec<BufferId>,
}

/// The values of the fault that an [`Entry`] has left in `scratch`.
pub fn fault_values(scratch: &[u32]) -> Vec<u32> {
    let lane = |index: usize| if scratch[1] >> index & 1 == 1 { scratch[0].trailing_zeros() as usize } else { 0 };
    (0..MAX_FAULT_WORDS).map(|index| scratch[SLOT * (1 + index) + lane(index)]).collect()
}
