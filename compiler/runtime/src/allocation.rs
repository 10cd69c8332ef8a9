//! Vectors whose size follows a field's. Rust's own abort the process when memory runs out, and these give an error.

use std::any::{Any, TypeId};

use crate::{Element, Error};

pub fn no_memory(bytes: usize) -> Error {
    Error::Limit(format!("{bytes} more bytes are needed, but memory ran out"))
}

/// For a call that has no `Result` to put the error in.
#[track_caller]
pub fn or_panic<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// An empty vector with this capacity.
pub fn room<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).map_err(|_| no_memory(len.saturating_mul(size_of::<T>())))?;
    Ok(vector)
}

pub fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>, Error> {
    let mut copy = room(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

pub fn push<T>(vector: &mut Vec<T>, value: T) -> Result<(), Error> {
    if vector.len() == vector.capacity() {
        let more = vector.len().max(4);
        vector.try_reserve_exact(more).map_err(|_| no_memory(more.saturating_mul(size_of::<T>())))?;
    }
    vector.push(value);
    Ok(())
}

pub fn collect<T>(mut values: impl Iterator<Item = T>) -> Result<Vec<T>, Error> {
    let mut all = room(values.size_hint().0)?;
    values.try_for_each(|value| push(&mut all, value))?;
    Ok(all)
}

/// The system commits only the pages that are written.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>, Error> {
    bytemuck::try_zeroed_vec(len).map_err(|()| no_memory(len.saturating_mul(size_of::<T>())))
}

/// Bytes of any alignment as words, in the machine's order.
pub fn words_of(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let mut words = zeroed::<u32>(bytes.len() / 4)?;
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(bytes);
    Ok(words)
}

/// Elements of zero bits. For numbers that is [`zeroed`], so a sparse field's empty regions take no memory.
pub fn zeros<T: Element>(len: usize) -> Result<Vec<T>, Error> {
    macro_rules! numbers {
        ($($number:ty)*) => {$(
            if TypeId::of::<T>() == TypeId::of::<$number>() {
                let all: Box<dyn Any> = Box::new(zeroed::<$number>(len)?);
                return Ok(*all.downcast().expect("the types are the same"));
            }
        )*};
    }
    numbers!(bool i8 u8 i16 u16 i32 u32 i64 u64 usize f32 f64);
    let mut all = room(len)?;
    all.resize(len, T::read_words(&mut [].as_slice()));
    Ok(all)
}
