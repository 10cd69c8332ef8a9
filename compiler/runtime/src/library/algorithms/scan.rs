//! Prefix sums, and compaction.
//!
//! A scan goes up and then down a tree. On the way up, each level holds the sums of blocks of 16 numbers of the level
//! below. One thread scans the top level. On the way down, each block is scanned, starting from its entry in the level
//! above.

use super::{Sequence, blocks, checked_capacity, require_room};
use crate::{AtomicNumber, Device, Element, Error, Field, Global, KernelArg, atomic_add, func, kernel, par};

/// A block has `1 << SHIFT` numbers. At 32 bits each they fill a cache line, which suits a GPU and a CPU alike.
const SHIFT: i32 = 4;
const BLOCK: i32 = 1 << SHIFT;
/// The greatest number of sums in the top level, which a single thread scans.
const TOP: i32 = 64;

/// Exclusive prefix sums of numbers or vectors. Integers wrap.
#[derive(KernelArg, Debug)]
#[snapshot(custom)]
pub struct PrefixSum<T: Element> {
    /// The sum of all the elements of the last run.
    pub total: Global<T>,
    /// The block sums of all levels. A level with room for `n` sums has the indices `n..2 * n`, so levels do not
    /// overlap. With a capacity of 4,096, level 1 is at `256..512` and level 2, the top, at `16..32`.
    sums: Field<T>,
    /// A field with no data, whose length is the capacity. An `i32` would not do: every `List` contains a `PrefixSum`,
    /// and a kernel could then not swap two lists, since it cannot write the plain members of its arguments.
    pub(super) room: Field<()>,
}

impl<T: AtomicNumber + Default> PrefixSum<T> {
    /// Makes room for the sums of up to `capacity` elements.
    #[track_caller]
    pub fn new(device: &Device, capacity: i32) -> Result<Self, Error> {
        Self::zeroed(device, capacity)
    }
}

impl<T: Element> PrefixSum<T> {
    #[track_caller]
    pub(super) fn zeroed(device: &Device, capacity: i32) -> Result<Self, Error> {
        let capacity = checked_capacity(capacity)?;
        let sums = Field::zeros(device, 2 * blocks(capacity, SHIFT))?;
        let total = Global::new(device, T::read_words(&mut [].as_slice()))?;
        Ok(Self { total, sums, room: Field::zeros(device, capacity)? })
    }

    pub(crate) fn memory(&self) -> u64 {
        self.sums.memory()
    }
}

#[func]
impl<T: AtomicNumber + Default> PrefixSum<T> {
    /// Replaces each value by the sum of those before it.
    pub fn run<S: Sequence<T>>(&mut self, values: &mut S) {
        prefix_sum(self, values);
    }

    /// Scans `read(data, i)` over `0..len`, and calls `read` twice for each `i`. `write` gets `data`, `i`, the sum of
    /// the values before `i`, and the value at `i`.
    pub(crate) fn run_with<D>(
        &mut self,
        data: &mut D,
        len: i32,
        read: impl Fn(&D, i32) -> T,
        write: impl Fn(&mut D, i32, T, T),
    ) {
        let Self { total, sums, room } = self;
        let (capacity, mut levels) = (room.len(), 1);
        // Level 0 is the input. A level with more than `TOP` sums gets another above it. Seven cover any capacity.
        for level in 1..8 {
            levels += i32::from(blocks(capacity, SHIFT * level) > TOP);
        }
        // This is both the index of a level's first sum and the number of sums that the level has room for.
        let start = |level: i32| blocks(capacity, SHIFT * level);
        require_room(len, capacity);

        // The way up sums each block into the level above.
        for block in par(0..blocks(len, SHIFT)) {
            sums[start(1) + block] = block_sum(block, len, |i| read(data, i));
        }
        // The loops of the upper levels are sized by the capacity and not by `len`, which spares a GPU indirect
        // dispatches.
        for level in 1..levels {
            for block in par(0..start(level + 1)) {
                let sum = block_sum(block, blocks(len, SHIFT * level), |i| sums[start(level) + i]);
                sums[start(level + 1) + block] = sum;
            }
        }
        // One thread scans the top level. Here and below, `atomic_add` on the local `sum` is a wrapping addition that
        // returns the old value, which is the exclusive prefix sum.
        let mut sum = T::default();
        for i in start(levels)..start(levels) + blocks(len, SHIFT * levels) {
            sums[i] = atomic_add(&mut sum, sums[i]);
        }
        **total = sum;
        // The way down scans each block, starting from the sum of all the blocks before it.
        for level in (1..levels).rev() {
            for block in par(0..start(level + 1)) {
                let mut sum = sums[start(level + 1) + block];
                for i in block * BLOCK..block_end(block, blocks(len, SHIFT * level)) {
                    sums[start(level) + i] = atomic_add(&mut sum, sums[start(level) + i]);
                }
            }
        }
        for block in par(0..blocks(len, SHIFT)) {
            let mut sum = sums[start(1) + block];
            for i in block * BLOCK..block_end(block, len) {
                let value = read(data, i);
                write(data, i, atomic_add(&mut sum, value), value);
            }
        }
    }
}

#[func]
impl PrefixSum<i32> {
    /// Copies the values whose `keep` is true to the start of `kept`, in order, and leaves their
    /// number in [`Self::total`]. The rest of `kept` stays as it is.
    pub fn compact<V: Element, S: Sequence<V>, K: Sequence<bool>>(
        &mut self,
        values: &S,
        keep: &K,
        kept: &mut Field<V>,
    ) {
        compact(self, values, keep, kept);
    }
}

#[kernel]
fn prefix_sum<T: AtomicNumber + Default, S: Sequence<T>>(sum: &mut PrefixSum<T>, values: &mut S) {
    let (first, len) = values.first_and_len();
    sum.run_with(values, len, |values, i| values[first + i], |values, i, before, _| values[first + i] = before);
}

#[kernel]
fn compact<V: Element, S: Sequence<V>, K: Sequence<bool>>(
    sum: &mut PrefixSum<i32>,
    values: &S,
    keep: &K,
    kept: &mut Field<V>,
) {
    let ((first, len), (first_flag, flags)) = (values.first_and_len(), keep.first_and_len());
    assert!(flags == len, "there are {len} values to compact, but {flags} flags");
    let (start, room) = kept.first_and_len();
    let copy = |kept: &mut Field<V>, i: i32, before: i32, is_kept: i32| {
        if is_kept == 1 {
            assert!(before < room, "more values are kept than the {room} that the target holds");
            kept[start + before] = values[first + i];
        }
    };
    sum.run_with(kept, len, |_, i| keep[first_flag + i] as i32, copy);
}

/// The end of a block's indices in a level of `len` numbers. For a block beyond `len` the range is empty.
#[func]
#[inline]
fn block_end(block: i32, len: i32) -> i32 {
    block * BLOCK + (len - block * BLOCK).min(BLOCK)
}

/// The sum of one block. `atomic_add` on a local variable is a plain addition, which unlike `+` wraps on the native
/// backend too.
#[func]
fn block_sum<T: AtomicNumber + Default>(block: i32, len: i32, read: impl Fn(i32) -> T) -> T {
    let mut sum = T::default();
    for i in block * BLOCK..block_end(block, len) {
        atomic_add(&mut sum, read(i));
    }
    sum
}
