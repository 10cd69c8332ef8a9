//! `par` and `ndrange`, the loops of kernels.
//!
//! The compiler recognises these calls and generates its own loops. The iterators here run in host code and on the
//! native backend.

use std::iter::{Copied, Enumerate, Map, Rev, Skip, StepBy, Take, Zip};
use std::ops::{Range, RangeInclusive};
use std::slice::{Iter, IterMut};

use glam::{IVec2, IVec3};

use crate::data::arguments::Arguments;
use crate::data::snapshot::{Restorer, Saver};
use crate::launch::counters::Iterations;
use crate::links::companion;
use crate::{Element, Error, Field, Field2, Field3, KernelArg};
use eddy_compiler::Grid;
use eddy_compiler::front::Ty;
use eddy_device::allocation::or_panic;

/// Makes a `for` loop parallel: over a range, a list, the active indices of a field, or an [`ndrange`].
///
/// It also runs over elements, as in `par(field.iter_mut())`, with any of `enumerate`, `zip`, `map`, `copied`, `rev`, `take`,
/// `skip` and `step_by`.
///
/// Over indices it borrows nothing, so the loop can write the field that it runs over. In the loop, `+=`, `-=`,
/// `&=`, `|=`, `^=`, `x = x.min(v)` and `x = x.max(v)` are atomic, component by component, on a
/// field, a `Global` or an outer variable. Outside kernels the loop runs in order.
///
/// A `par` loop can have others inside it. Its iterations are then *tiles*, whose inner loops share their arrays.
///
/// # Panics
/// If it has close to 2³² iterations or more. In a kernel that is a fault, on every backend.
#[track_caller]
pub fn par<P: IntoParallel>(indices: P) -> Iterations<P::Items> {
    let indices = indices.into_items();
    assert!(indices.size_hint().0 <= Grid::MAX_ITERATIONS as usize, "{}", Grid::too_many());
    Iterations::new(indices, <P as IntoParallel>::next_number)
}

/// The half-open box from `min` to `max`, with the last axis fastest. Alone it is a serial loop.
///
/// It is empty if `max` is not above `min` on every axis.
pub fn ndrange<V: Copy>(min: V, max: V) -> NdRange<V> {
    NdRange { min, max, next: min }
}
companion!(ndrange);

/// The iterator of [`ndrange`], over `IVec2` or `IVec3`.
#[derive(Clone, Debug)]
pub struct NdRange<V> {
    min: V,
    max: V,
    next: V,
}

impl<V: Element> KernelArg for NdRange<V> {
    fn ty() -> Ty {
        Ty::nd_range(V::ty())
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        args.plain(&[self.min, self.max]);
    }

    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        saver.plain(&[self.min, self.max])
    }

    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        let [min, max] = restorer.read()?;
        restorer.later(move || *self = ndrange(min, max))
    }
}

/// What [`par`] can take: what is [`Parallel`], and iterators over elements.
#[diagnostic::on_unimplemented(
    message = "`par` cannot run over `{Self}`",
    note = "it takes a range, `&field`, `&list`, `ndrange(min, max)`, or an iterator such as `field.iter_mut()`",
    note = "each item must follow from its position, so test the items in the loop instead of with `filter`"
)]
#[doc(hidden)]
pub trait IntoParallel {
    /// The items in order.
    type Items: Iterator;

    /// Gives the items.
    fn into_items(self) -> Self::Items;

    /// As [`Parallel::next_number`].
    fn next_number(_: &Self::Items) -> Option<u32> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<P: Parallel> IntoParallel for P {
    type Items = P::Indices;

    fn into_items(self) -> P::Indices {
        self.indices()
    }

    fn next_number(indices: &P::Indices) -> Option<u32> {
        <P as Parallel>::next_number(indices)
    }
}

macro_rules! adapters {
    ($($name:ident<$($param:tt),*>),*) => {$(
        impl<$($param),*> IntoParallel for $name<$($param),*> where Self: Iterator {
            type Items = Self;

            fn into_items(self) -> Self {
                self
            }
        }
    )*};
}

adapters!(Iter<'a, T>, IterMut<'a, T>, Copied<I>, Enumerate<I>, Map<I, F>, Rev<I>, Skip<I>, StepBy<I>, Take<I>, Zip<A, B>);

/// What [`par`] can run over without borrowing it.
pub trait Parallel {
    /// The indices in order.
    #[doc(hidden)]
    type Indices: Iterator;

    #[doc(hidden)]
    fn indices(&self) -> Self::Indices;

    /// The number that the next iteration's random values depend on, if that is not its position in the loop, as in a
    /// sparse field.
    #[doc(hidden)]
    fn next_number(_: &Self::Indices) -> Option<u32> {
        None
    }
}

/// The indices of a field: all of a dense one, or the active ones of a sparse one, each with the number of its
/// iteration.
#[doc(hidden)]
pub enum FieldIndices<I: Iterator> {
    All(I),
    Active(std::vec::IntoIter<(u32, I::Item)>),
}

impl<I: Iterator> Iterator for FieldIndices<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        match self {
            Self::All(all) => all.next(),
            Self::Active(active) => active.next().map(|(_, index)| index),
        }
    }
}

macro_rules! fields {
    ($($field:ident => $all:ty, $range:expr, $index:expr;)*) => {$(
        impl<T: Element> Parallel for $field<T> {
            type Indices = FieldIndices<$all>;

            fn indices(&self) -> Self::Indices {
                let Some(active) = or_panic(self.0.iterations($index)) else {
                    return FieldIndices::All($range(self.origin(), self.origin() + self.shape()));
                };
                FieldIndices::Active(active.into_iter())
            }

            fn next_number(indices: &Self::Indices) -> Option<u32> {
                if let FieldIndices::Active(active) = indices { Some(active.as_slice().first()?.0) } else { None }
            }
        }
    )*};
}

fields! {
    Field => Range<i32>, |start, end| start..end, |[index]: [i32; 1]| index;
    Field2 => NdRange<IVec2>, ndrange, IVec2::from;
    Field3 => NdRange<IVec3>, ndrange, IVec3::from;
}

/// Implements [`Parallel`] for iterators. The implementations are generic, so that rustc infers the integer type of
/// `par(0..9)` as freely as that of `0..9`.
macro_rules! iterators {
    ($($name:ident),*) => {$(
        impl<T: Clone> Parallel for $name<T> where Self: Iterator {
            type Indices = Self;

            fn indices(&self) -> Self {
                self.clone()
            }
        }
    )*};
}

iterators!(Range, RangeInclusive, NdRange);

macro_rules! references {
    ($($ty:ty),*) => {$(
        impl<P: Parallel> Parallel for $ty {
            type Indices = P::Indices;

            fn indices(&self) -> Self::Indices {
                P::indices(self)
            }

            fn next_number(indices: &Self::Indices) -> Option<u32> {
                <P as Parallel>::next_number(indices)
            }
        }
    )*};
}

references!(&P, &mut P);

macro_rules! boxes {
    ($($vector:ty: $rank:literal),*) => {$(
        impl Iterator for NdRange<$vector> {
            type Item = $vector;

            #[inline]
            fn next(&mut self) -> Option<$vector> {
                let current = self.next;
                if current.cmpge(self.max).any() {
                    return None;
                }
                for axis in (0..$rank).rev() {
                    self.next[axis] += 1;
                    if self.next[axis] < self.max[axis] || axis == 0 {
                        break;
                    }
                    self.next[axis] = self.min[axis];
                }
                Some(current)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                if self.next.cmpge(self.max).any() {
                    return (0, Some(0));
                }
                let span = |from: i32, to: i32| u128::from(to.abs_diff(from));
                let (all, done) = (0..$rank).fold((1, 0), |(all, done), axis| {
                    let extent = span(self.min[axis], self.max[axis]);
                    (all * extent, done * extent + span(self.min[axis], self.next[axis]))
                });
                let left = usize::try_from(all - done).ok();
                (left.unwrap_or(usize::MAX), left)
            }
        }
    )*};
}

boxes!(IVec2: 2, IVec3: 3);
