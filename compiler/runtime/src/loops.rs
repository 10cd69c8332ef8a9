//! `par` and `ndrange`, as the native body runs them.

use std::ops::{Range, RangeInclusive};

use glam::{IVec2, IVec3};

use crate::arguments::Arguments;
use crate::generator::Iterations;
use crate::links::companion;
use crate::{Element, Field, Field2, Field3, KernelArg};
use eddy_compiler::Grid;
use eddy_compiler::front::Ty;

/// Makes a `for` loop parallel: over a range, the indices of a field, or an [`ndrange`].
///
/// It borrows nothing, so the loop can write the field that it runs over. In the loop, `+=`, `-=`,
/// `&=`, `|=`, `^=`, `x = x.min(v)` and `x = x.max(v)` are atomic, component by component, on a
/// field, a `Global` or an outer variable. Outside kernels the loop runs in order.
///
/// # Panics
/// If it has close to 2³² iterations or more. In a kernel that is a fault, on every backend.
#[track_caller]
pub fn par<P: Parallel>(indices: P) -> Iterations<P::Indices> {
    let indices = indices.indices();
    assert!(indices.size_hint().0 <= Grid::MAX_ITERATIONS as usize, "{}", Grid::too_many());
    Iterations::new(indices)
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
}

/// What [`par`] can run over.
#[diagnostic::on_unimplemented(
    message = "`par` cannot run over `{Self}`",
    note = "it takes a range, `&field` or `ndrange(min, max)`"
)]
pub trait Parallel {
    /// The indices in order.
    #[doc(hidden)]
    type Indices: Iterator;

    #[doc(hidden)]
    fn indices(&self) -> Self::Indices;
}

macro_rules! parallel {
    ($($(<$element:ident>)? for $ty:ty => $indices:ty, $make:expr;)*) => {$(
        impl$(<$element: Element>)? Parallel for $ty {
            type Indices = $indices;

            fn indices(&self) -> Self::Indices {
                let make: fn(&Self) -> $indices = $make;
                make(self)
            }
        }
    )*};
}

parallel! {
    <T> for Field<T> => Range<i32>, |field| 0..field.shape();
    <T> for Field2<T> => NdRange<IVec2>, |field| ndrange(IVec2::ZERO, field.shape());
    <T> for Field3<T> => NdRange<IVec3>, |field| ndrange(IVec3::ZERO, field.shape());
}

/// Each of these is its own indices. Being generic, they leave `par(0..9)` as open as `0..9` is.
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
