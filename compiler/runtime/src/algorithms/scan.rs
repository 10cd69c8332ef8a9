//! Prefix sums.

use super::{blocks, checked_capacity, require_room};
use crate::{AtomicNumber, Device, Element, Error, Field, Global, KernelArg, atomic_add, func, par};

/// A block is one cache line of single words, which suits a GPU's threads and a CPU's lanes alike.
const SHIFT: i32 = 4;
const BLOCK: i32 = 1 << SHIFT;
/// The most sums in the top level, which one thread adds.
const TOP: i32 = 64;

/// Exclusive prefix sums of numbers or vectors. Integers wrap.
#[derive(KernelArg, Debug)]
pub struct PrefixSum<T: Element> {
    /// The sum of all the elements of the last run.
    pub total: Global<T>,
    /// The sums of the blocks of each level. A level of `n` sums starts at `n`.
    sums: Field<T>,
    capacity: i32,
    levels: i32,
}

impl<T: AtomicNumber + Default> PrefixSum<T> {
    /// Makes room for the sums of up to `capacity` elements.
    pub fn new(device: &Device, capacity: i32) -> Result<Self, Error> {
        let capacity = checked_capacity(capacity)?;
        let levels = 1 + (1..8).filter(|level| blocks(capacity, SHIFT * level) > TOP).count() as i32;
        let sums = Field::zeros(device, 2 * blocks(capacity, SHIFT))?;
        Ok(Self { total: Global::new(device, T::default())?, sums, capacity, levels })
    }
}

#[func]
impl<T: AtomicNumber + Default> PrefixSum<T> {
    /// In a kernel, replaces each of the first `len` values by the sum of those before it.
    #[doc(hidden)]
    pub fn run_on_first(&mut self, values: &mut Field<T>, len: i32) {
        self.run_with(values, len, |values, i| values[i], |values, i, before, _| values[i] = before);
    }

    /// Sums `read(data, i)` over `0..len`, which it calls twice. `write` gets the sum of those
    /// before `i`, and then what `read` gave.
    pub(crate) fn run_with<D>(
        &mut self,
        data: &mut D,
        len: i32,
        read: impl Fn(&D, i32) -> T,
        write: impl Fn(&mut D, i32, T, T),
    ) {
        let Self { total, sums, capacity, levels } = self;
        let (capacity, levels) = (*capacity, *levels);
        let start = |level: i32| blocks(capacity, SHIFT * level);
        require_room(len, capacity);

        for block in par(0..blocks(len, SHIFT)) {
            sums[start(1) + block] = block_sum(block, len, |i| read(data, i));
        }
        // The upper levels go by the capacity, which spares a GPU their indirect dispatches.
        for level in 1..levels {
            for block in par(0..start(level + 1)) {
                let sum = block_sum(block, blocks(len, SHIFT * level), |i| sums[start(level) + i]);
                sums[start(level + 1) + block] = sum;
            }
        }
        let mut sum = T::default();
        for i in start(levels)..start(levels) + blocks(len, SHIFT * levels) {
            sums[i] = atomic_add(&mut sum, sums[i]);
        }
        **total = sum;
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
fn block_end(block: i32, len: i32) -> i32 {
    block * BLOCK + (len - block * BLOCK).min(BLOCK)
}

/// `atomic_add` on a variable of one's own is a plain sum, which wraps on the native backend too.
#[func]
fn block_sum<T: AtomicNumber + Default>(block: i32, len: i32, read: impl Fn(i32) -> T) -> T {
    let mut sum = T::default();
    for i in block * BLOCK..block_end(block, len) {
        atomic_add(&mut sum, read(i));
    }
    sum
}
