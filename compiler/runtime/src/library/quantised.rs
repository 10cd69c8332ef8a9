//! Quantised numbers, which take only as many bits of an element as they are given.

use std::fmt;
use std::ops::{AddAssign, SubAssign};

use crate::{Element, func};

/// An unsigned integer of `BITS` bits, from 1 to 32. In a field it shares a word with its neighbours in the element.
///
/// ```
/// # use eddy_runtime::prelude::*;
/// /// It takes two bytes.
/// #[derive(Element, Clone, Copy)]
/// struct Cell {
///     kind: UBits<3>,
///     heat: FixedPoint<13, 4>,
/// }
///
/// #[kernel]
/// fn warm(cells: &mut Field<Cell>) {
///     for i in par(&cells) {
///         if cells[i].kind.get() == 5 {
///             cells[i].heat += 0.25;
///         }
///     }
/// }
/// ```
#[derive(Element, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[eddy_item(BitField)]
pub struct UBits<const BITS: usize>(u32);

/// A signed integer of `BITS` bits, from 1 to 32. It is stored as a [`UBits`] is.
#[derive(Element, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[eddy_item(BitField)]
pub struct IBits<const BITS: usize>(i32);

/// A signed fixed-point number of `BITS` bits, from 1 to 32, of which `FRACTION` stand after the point. It is stored as a
/// [`UBits`] is.
///
/// `FixedPoint<10, 8>` holds the multiples of 1/256 from −2 to just below 2.
#[derive(Element, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[eddy_item(BitField)]
pub struct FixedPoint<const BITS: usize, const FRACTION: usize>(i32);

/// The bits of a word that a number of this width leaves unused.
#[func]
fn spare(bits: usize) -> u32 {
    assert!((1..=32).contains(&bits), "a quantised number has from 1 to 32 bits, and not {bits}");
    32 - bits as u32
}

macro_rules! integers {
    ($($name:ident: $word:ident),*) => {$(
        #[func]
        impl<const BITS: usize> $name<BITS> {
            /// The lowest bits of `value`, as `as` would keep them.
            pub fn new(value: $word) -> Self {
                $name(value << spare(BITS) >> spare(BITS))
            }

            /// Its value.
            pub fn get(self) -> $word {
                self.0
            }
        }

        /// It wraps around.
        #[func]
        impl<const BITS: usize> AddAssign<$word> for $name<BITS> {
            #[track_caller]
            fn add_assign(&mut self, other: $word) {
                *self = Self::new(self.0.wrapping_add(other));
            }
        }

        /// It wraps around.
        #[func]
        impl<const BITS: usize> SubAssign<$word> for $name<BITS> {
            #[track_caller]
            fn sub_assign(&mut self, other: $word) {
                *self = Self::new(self.0.wrapping_sub(other));
            }
        }

        impl<const BITS: usize> fmt::Debug for $name<BITS> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

integers!(UBits: u32, IBits: i32);

#[func]
impl<const BITS: usize, const FRACTION: usize> FixedPoint<BITS, FRACTION> {
    /// The nearest number to `value` that it can hold. NaN gives zero.
    pub fn new(value: f32) -> Self {
        Self::of_steps(Self::steps(value))
    }

    /// Its value.
    pub fn get(self) -> f32 {
        self.0 as f32 / Self::steps_in_one()
    }

    fn steps_in_one() -> f32 {
        assert!(FRACTION <= 64, "a fixed-point number has at most 64 bits after its point");
        f32::from_bits((127 + FRACTION as u32) << 23)
    }

    fn steps(value: f32) -> i32 {
        (value * Self::steps_in_one()).round_ties_even() as i32
    }

    fn of_steps(steps: i32) -> Self {
        FixedPoint(steps.max(i32::MIN >> spare(BITS)).min(i32::MAX >> spare(BITS)))
    }
}

/// It rounds `other`, and stops at the ends of the range.
#[func]
impl<const BITS: usize, const FRACTION: usize> AddAssign<f32> for FixedPoint<BITS, FRACTION> {
    #[track_caller]
    fn add_assign(&mut self, other: f32) {
        *self = Self::of_steps(self.0.saturating_add(Self::steps(other)));
    }
}

/// It rounds `other`, and stops at the ends of the range.
#[func]
impl<const BITS: usize, const FRACTION: usize> SubAssign<f32> for FixedPoint<BITS, FRACTION> {
    #[track_caller]
    fn sub_assign(&mut self, other: f32) {
        *self = Self::of_steps(self.0.saturating_sub(Self::steps(other)));
    }
}

impl<const BITS: usize, const FRACTION: usize> fmt::Debug for FixedPoint<BITS, FRACTION> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(f)
    }
}
