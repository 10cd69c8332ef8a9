//! The types that index a field or a list.

use glam::{IVec2, IVec3};

use crate::links::companion;

/// An index into a field of `RANK` axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of this field or list",
    note = "one axis takes `i32` or `usize`, two take `IVec2` or `[i32; 2]`, and three take `IVec3` or `[i32; 3]`"
)]
#[doc(hidden)]
pub trait FieldIndex<const RANK: usize>: Copy {
    /// The index along each axis, unless it is too large for any field.
    fn axes(self) -> Option<[i32; RANK]>;
}

macro_rules! indices {
    ($($ty:ty, $rank:literal, $axes:expr;)*) => {$(
        impl FieldIndex<$rank> for $ty {
            #[inline]
            fn axes(self) -> Option<[i32; $rank]> {
                $axes(self)
            }
        }
    )*};
}

indices! {
    i32, 1, |index| Some([index]);
    usize, 1, |index| Some([i32::try_from(index).ok()?]);
    IVec2, 2, |index: IVec2| Some(index.into());
    IVec3, 3, |index: IVec3| Some(index.into());
    [i32; 2], 2, Some;
    [i32; 3], 3, Some;
}

/// An index along one axis as an `i32`. It panics, or in a kernel faults, if there is none.
#[inline]
#[track_caller]
pub fn signed_index(index: impl FieldIndex<1>) -> i32 {
    index.axes().expect("this `usize` is above `i32::MAX`, and so out of range for any field")[0]
}
companion!(signed_index);
