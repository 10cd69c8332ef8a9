//! Converts between elements and the bytes that they have in a buffer, one element after another.

use std::sync::Arc;

use eddy_compiler::Packing;
use eddy_device::allocation::{room, zeroed};

use crate::{Element, Error};

/// How the elements of one type are stored.
#[derive(Clone)]
pub struct Encoding {
    pub element_bytes: usize,
    /// The size of a buffer's words, which is 4 unless the elements are packed.
    pub word_bytes: usize,
    pub packing: Option<Arc<Packing>>,
}

impl Encoding {
    pub fn of<T: Element>() -> Self {
        let Some(packing) = T::ty().packing() else { return Self::unpacked(T::WORDS) };
        let [element_bytes, word_bytes] = [packing.bytes(), packing.word_bytes()].map(|bytes| bytes as usize);
        Self { element_bytes, word_bytes, packing: Some(packing.into()) }
    }

    pub fn unpacked(words: usize) -> Self {
        Self { element_bytes: 4 * words, word_bytes: 4, packing: None }
    }

    pub fn element_words(&self) -> usize {
        self.element_bytes / self.word_bytes
    }

    /// Zeros with room for `count` elements.
    pub fn zeroed(&self, count: usize) -> Result<Vec<u32>, Error> {
        zeroed((count * self.element_bytes).div_ceil(4))
    }

    /// Writes `values` over `stored`, which must have exactly the room for them.
    pub fn encode<T: Element>(&self, values: &[T], stored: &mut [u32]) {
        let Some(packing) = &self.packing else { return encode_into(values, stored) };
        bytemuck::fill_zeroes(stored);
        let mut elements = bytemuck::cast_slice_mut(stored).chunks_exact_mut(self.element_bytes);
        for words in values.chunks(4096_usize.div_ceil(T::WORDS)).map(encode) {
            words.chunks_exact(T::WORDS).zip(&mut elements).for_each(|(words, element)| packing.pack(words, element));
        }
    }

    pub fn decode<T: Element>(&self, stored: &[u32], count: usize) -> Result<Vec<T>, Error> {
        let Some(packing) = &self.packing else { return decode(stored, count) };
        let (mut values, mut words) = (room(count)?, vec![0; T::WORDS]);
        values.extend(bytemuck::cast_slice(stored).chunks_exact(self.element_bytes).take(count).map(|element| {
            packing.unpack(element, &mut words);
            T::read_words(&mut words.as_slice())
        }));
        Ok(values)
    }

    /// The stored form of elements that are given as their unpacked words.
    pub fn pack(&self, words: Vec<u32>) -> Result<Vec<u32>, Error> {
        let Some(packing) = &self.packing else { return Ok(words) };
        let mut stored = self.zeroed(words.len() / packing.places.len())?;
        let elements = bytemuck::cast_slice_mut(&mut stored).chunks_exact_mut(self.element_bytes);
        words
            .chunks_exact(packing.places.len())
            .zip(elements)
            .for_each(|(words, element)| packing.pack(words, element));
        Ok(stored)
    }

    /// The inverse of [`Self::pack`], for `count` elements.
    pub fn unpack(&self, stored: Vec<u32>, count: usize) -> Result<Vec<u32>, Error> {
        let Some(packing) = &self.packing else { return Ok(stored) };
        let mut words = zeroed(count * packing.places.len())?;
        let elements = bytemuck::cast_slice(&stored).chunks_exact(self.element_bytes);
        elements
            .zip(words.chunks_exact_mut(packing.places.len()))
            .for_each(|(element, words)| packing.unpack(element, words));
        Ok(words)
    }
}

/// Reads `count` elements from their unpacked words.
pub fn decode<T: Element>(mut words: &[u32], count: usize) -> Result<Vec<T>, Error> {
    let mut values = room(count)?;
    values.extend((0..count).map(|_| T::read_words(&mut words)));
    Ok(values)
}

/// Writes the words of `values` into `words`, which must have exactly the right length.
pub fn encode_into<T: Element>(values: &[T], mut words: &mut [u32]) {
    for some in values.chunks(4096_usize.div_ceil(T::WORDS.max(1))).map(encode) {
        words.split_off_mut(..some.len()).expect("there is room").copy_from_slice(&some);
    }
}

/// The words of a few values. Unlike the functions above, it aborts if memory runs out.
pub fn encode<T: Element>(values: &[T]) -> Vec<u32> {
    let mut words = Vec::with_capacity(values.len() * T::WORDS);
    values.iter().for_each(|value| value.write_words(&mut words));
    words
}
