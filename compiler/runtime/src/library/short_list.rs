//! [`ShortList`]: a small list that is plain data, so that each element of a field can hold one.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::fields::index::{FieldIndex, signed_index};
use crate::launch::native::overflow;
use crate::library::list::require_index;
use crate::{Element, atomic_add, atomic_min, func};

/// Up to `N` values as plain data, such as the particles in a cell. Zero bits are an empty one.
///
/// Where it lies in a field, any number of iterations can push onto it at once.
#[derive(Element, Clone, Copy)]
#[eddy_item(ShortList)]
pub struct ShortList<T: Element, const N: usize> {
    len: i32,
    items: [T; N],
}

#[func]
impl<T: Element, const N: usize> ShortList<T, N> {
    /// Its values.
    pub fn as_slice(&self) -> &[T] {
        &self.items[..self.len() as usize]
    }

    /// Its values, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.as_slice().iter()
    }

    /// As [`Self::iter`], to change the values.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        let len = self.len() as usize;
        self.items[..len].iter_mut()
    }

    /// The number of values.
    pub fn len(&self) -> i32 {
        self.len.max(0).min(N as i32)
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Appends `value`, as [`List::push`](crate::List::push) does.
    #[track_caller]
    pub fn push(&mut self, value: T) -> i32 {
        let index = atomic_add(&mut self.len, 1);
        if index < N as i32 {
            self.items[index as usize] = value;
            index
        } else {
            atomic_min(&mut self.len, N as i32);
            overflow();
            -1
        }
    }

    /// Removes all values.
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

#[func]
impl<T: Element + Default, const N: usize> Default for ShortList<T, N> {
    fn default() -> Self {
        Self { len: 0, items: [T::default(); N] }
    }
}

#[func]
impl<T: Element, const N: usize, I: FieldIndex<1>> Index<I> for ShortList<T, N> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: I) -> &T {
        let index = signed_index(index);
        require_index(index, self.len());
        &self.items[index as usize]
    }
}

#[func]
impl<T: Element, const N: usize, I: FieldIndex<1>> IndexMut<I> for ShortList<T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        let index = signed_index(index);
        require_index(index, self.len());
        &mut self.items[index as usize]
    }
}

impl<T: Element + fmt::Debug, const N: usize> fmt::Debug for ShortList<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}
