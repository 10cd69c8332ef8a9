//! A stable radix sort, from the lowest digit up.
//!
//! Each key becomes a word that sorts in the same order. A pass counts the digits in each block of words, turns the
//! counts into positions with a prefix sum, and moves the words there. The values are moved only once, at the end.

use super::{PrefixSum, Reduction, Sequence, checked_capacity, require_room};
use crate::{Device, Element, Error, Field, KernelArg, func, kernel, par};

/// What [`RadixSort`] can sort by: `u32`, `i32`, and `f32` in the order of [`f32::total_cmp`].
pub trait SortKey: Element {
    /// A word whose order, as an unsigned number, is that of the key.
    #[doc(hidden)]
    fn to_sorted_word(self) -> u32;

    #[doc(hidden)]
    fn set_sorted_word(&mut self, word: u32);
}

const SIGN: u32 = 1 << 31;

macro_rules! keys {
    ($($ty:ty, |$key:ident| $encode:expr, |$word:ident| $decode:expr;)*) => {$(
        #[func]
        impl SortKey for $ty {
            #[inline]
            fn to_sorted_word(self) -> u32 {
                let $key = self;
                $encode
            }

            #[inline]
            fn set_sorted_word(&mut self, $word: u32) {
                *self = $decode;
            }
        }
    )*};
}

keys! {
    u32, |key| key, |word| word;
    i32, |key| key as u32 ^ SIGN, |word| (word ^ SIGN) as i32;
    f32, |key| if key.is_sign_negative() { !key.to_bits() } else { key.to_bits() | SIGN },
        |word| f32::from_bits(if word < SIGN { !word } else { word ^ SIGN });
}

/// A stable sort by 32-bit keys, which carries values of type `V` along. For keys alone `V` can be `()`.
///
/// It skips the digits above and below the bits in which keys differ, so small keys sort faster.
#[derive(KernelArg, Debug)]
#[snapshot(custom)]
pub struct RadixSort<V: Element> {
    pub(super) ranking: Ranking,
    spare: Field<V>,
}

impl<V: Element> RadixSort<V> {
    /// Makes room to sort up to `capacity` elements.
    #[track_caller]
    pub fn new(device: &Device, capacity: i32) -> Result<Self, Error> {
        Ok(Self { ranking: Ranking::new(device, capacity)?, spare: Field::zeros(device, capacity)? })
    }
}

#[func]
impl<V: Element> RadixSort<V> {
    /// Sorts `keys` in ascending order, and moves each of `values` with its key.
    pub fn sort<K: SortKey, S: Sequence<K>, R: Sequence<V>>(&mut self, keys: &mut S, values: &mut R) {
        sort(self, keys, values);
    }

    /// Sorts `keys` in ascending order.
    pub fn sort_keys<K: SortKey, S: Sequence<K>>(&mut self, keys: &mut S) {
        sort_keys(&mut self.ranking, keys);
    }

    /// In a kernel, sorts `values` by what `key` gives for each.
    pub fn sort_by_key<K: SortKey, R: Sequence<V>>(&mut self, values: &mut R, key: impl Fn(V) -> K) {
        let (first, len) = values.first_and_len();
        let sorted = self.ranking.rank(len, |i| key(values[first + i]).to_sorted_word());
        self.permute(values, sorted);
    }

    fn permute<R: Sequence<V>>(&mut self, values: &mut R, sorted: i32) {
        let (first, len) = values.first_and_len();
        for i in par(0..len) {
            self.spare[i] = values[first + self.ranking.order[sorted + i]];
        }
        for i in par(0..len) {
            values[first + i] = self.spare[i];
        }
    }
}

#[kernel]
fn sort<V: Element, K: SortKey, S: Sequence<K>, R: Sequence<V>>(
    sorter: &mut RadixSort<V>,
    keys: &mut S,
    values: &mut R,
) {
    let (key_count, value_count) = (keys.first_and_len().1, values.first_and_len().1);
    assert!(key_count == value_count, "there are {key_count} keys to sort, but {value_count} values");
    let sorted = sorter.ranking.sort_in_place(keys);
    sorter.permute(values, sorted);
}

#[kernel]
fn sort_keys<K: SortKey, S: Sequence<K>>(ranking: &mut Ranking, keys: &mut S) {
    ranking.sort_in_place(keys);
}

/// Sorts words, and remembers where each came from.
#[derive(KernelArg, Debug)]
pub(super) struct Ranking {
    /// Two halves of `capacity` each, which the passes read and write in turn.
    pub words: Field<u32>,
    /// The index that each of `words` had at first.
    order: Field<i32>,
    /// A number for each digit and each block. It first counts the block's words with that digit, and then says where
    /// the next such word goes.
    cursors: Field<i32>,
    offsets: PrefixSum<i32>,
    differences: Reduction<u32>,
    pub capacity: i32,
    digit_bits: i32,
    /// The number of words that one iteration counts and moves. It moves them in order, which makes the sort stable.
    block: i32,
    /// Whether a block's cursors lie together, which suits a CPU's cache. On a GPU those of adjacent blocks do.
    is_block_major: bool,
}

impl Ranking {
    #[track_caller]
    fn new(device: &Device, capacity: i32) -> Result<Self, Error> {
        let capacity = checked_capacity(capacity)?;
        // A GPU needs many iterations, and each needs a cursor for every digit, so there blocks and digits are small.
        let is_block_major = !device.0.properties.has_many_threads;
        let (digit_bits, block) = if is_block_major { (8, 8192) } else { (4, 64) };
        let cursors = ((capacity + block - 1) / block) << digit_bits;
        Ok(Self {
            words: Field::zeros(device, 2 * capacity)?,
            order: Field::zeros(device, 2 * capacity)?,
            cursors: Field::zeros(device, cursors)?,
            offsets: PrefixSum::new(device, cursors)?,
            differences: Reduction::new(device, capacity)?,
            capacity,
            digit_bits,
            block,
            is_block_major,
        })
    }
}

#[func]
impl Ranking {
    /// Sorts `keys`, and gives where their original indices start in `order`.
    fn sort_in_place<K: SortKey, S: Sequence<K>>(&mut self, keys: &mut S) -> i32 {
        let (first, len) = keys.first_and_len();
        let sorted = self.rank(len, |i| keys[first + i].to_sorted_word());
        for i in par(0..len) {
            keys[first + i].set_sorted_word(self.words[sorted + i]);
        }
        sorted
    }

    /// Sorts `word(i)` over `0..len`, and gives where the result starts in `words` and `order`.
    fn rank(&mut self, len: i32, word: impl Fn(i32) -> u32) -> i32 {
        require_room(len, self.capacity);
        for i in par(0..len) {
            (self.words[i], self.order[i]) = (word(i), i);
        }
        let words = &self.words;
        let differing = self.differences.fold(len, 0, |i| words[i] ^ words[0], |a, b| a | b);
        let lowest = differing.trailing_zeros() as i32 & 31;
        let passes = (31 - (differing >> lowest).leading_zeros() as i32 + self.digit_bits) / self.digit_bits;
        for pass in 0..32 / self.digit_bits {
            self.distribute(if pass < passes { len } else { 0 }, pass & 1, lowest + pass * self.digit_bits);
        }
        (passes & 1) * self.capacity
    }

    /// Moves `len` words from one half to the other, in the order of their digits at `shift`.
    #[inline]
    #[allow(clippy::assign_op_pattern, reason = "`+=` would be atomic, and each block has cursors of its own")]
    fn distribute(&mut self, len: i32, half: i32, shift: i32) {
        let Self { words, order, cursors, offsets, .. } = self;
        let (from, to) = (half * self.capacity, (1 - half) * self.capacity);
        let (size, digits, is_block_major) = (self.block, 1 << self.digit_bits, self.is_block_major);
        let blocks = (len + size - 1) / size;
        let (digit_step, block_step) = if is_block_major { (1, digits) } else { (blocks, 1) };
        let cursor = |digit: i32, block: i32| digit * digit_step + block * block_step;
        let digit = |word: u32| (word >> shift) as i32 & (digits - 1);
        // Each word is loaded a round early, since a processor may hold back a load until it knows where the stores before it go.
        let range = |block: i32| (from + block * size, from + len.min((block + 1) * size));
        for block in par(0..blocks) {
            for digit in 0..digits {
                cursors[cursor(digit, block)] = 0;
            }
            let (first, end) = range(block);
            let mut word = words[first];
            for i in first..end {
                let following = words[(i + 1).min(end - 1)];
                let count = &mut cursors[cursor(digit(word), block)];
                *count = *count + 1;
                word = following;
            }
        }
        // The sum runs through all blocks' counts of one digit before those of the next.
        let by_digit = |i: i32| if is_block_major { cursor(i / blocks, i % blocks) } else { i };
        offsets.run_with(
            cursors,
            digits * blocks,
            |all, i| all[by_digit(i)],
            |all, i, before, _| all[by_digit(i)] = before,
        );
        for block in par(0..blocks) {
            let (first, end) = range(block);
            let mut word = words[first];
            for i in first..end {
                let (following, index) = (words[(i + 1).min(end - 1)], order[i]);
                let next = &mut cursors[cursor(digit(word), block)];
                let place = to + *next;
                *next = *next + 1;
                (words[place], order[place]) = (word, index);
                word = following;
            }
        }
    }
}
