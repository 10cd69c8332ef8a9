//! The traits for the members of an element that can be drawn, and a way to find a member's words in its element.

use std::any::type_name;

use bevy::prelude::*;
use eddy_runtime::Element;

/// A member that can be a position: `Vec2`, `Vec3`, `Vec3A`, `IVec2` or `IVec3`.
#[diagnostic::on_unimplemented(message = "a position is a `Vec2`, `Vec3`, `Vec3A`, `IVec2` or `IVec3`, not `{Self}`")]
pub trait PositionMember: ValueMember {}

/// A member that can be a colour, in linear RGB: `Vec3`, `Vec3A`, or with alpha `Vec4` or `LinearRgba`.
#[diagnostic::on_unimplemented(message = "a colour is a `Vec3`, `Vec3A`, `Vec4` or `LinearRgba`, not `{Self}`")]
pub trait ColorMember: ValueMember {}

/// A member that a colour map can show: `f32`, `i32`, `u32`, or a vector of floats or of `i32`.
#[diagnostic::on_unimplemented(
    message = "only `f32`, `i32`, `u32` and vectors of the first two can be shown, not `{Self}`"
)]
pub trait ValueMember: Element {
    /// 0 for floats, 1 for signed integers, and 2 for unsigned ones.
    #[doc(hidden)]
    const KIND: u32;
}

macro_rules! implement {
    ($name:ident $body:tt for $($ty:ty),*) => { $(impl $name for $ty $body)* };
}

implement!(ValueMember { const KIND: u32 = 0; } for f32, Vec2, Vec3, Vec3A, Vec4, Quat, LinearRgba);
implement!(ValueMember { const KIND: u32 = 1; } for i32, IVec2, IVec3, IVec4);
implement!(ValueMember { const KIND: u32 = 2; } for u32);
implement!(PositionMember {} for Vec2, Vec3, Vec3A, IVec2, IVec3);
implement!(ColorMember {} for Vec3, Vec3A, Vec4, LinearRgba);

/// Finds the member that a closure borrows, and returns its first word, its number of words, and their kind. `role`
/// names the member in the error.
///
/// It makes an element whose words are consecutive numbers, and sees which numbers the closure gives back. It does so
/// twice with different numbers, so that a closure which returns a constant is refused.
pub(crate) fn locate<T: Element, M: ValueMember>(role: &str, member: impl Fn(&T) -> &M) -> Result<UVec3, String> {
    let first_word = |base: u32| {
        let numbered = Vec::from_iter((base..).take(T::WORDS));
        let mut found = Vec::new();
        member(&T::read_words(&mut &numbered[..])).write_words(&mut found);
        numbered.windows(M::WORDS).position(|words| words == found)
    };
    match [1.0_f32, 2.0].map(|base| first_word(base.to_bits())) {
        [Some(first), Some(again)] if first == again => {
            let first = T::ty().packing().map_or(first as u32, |packing| packing.places[first].offset / 32);
            Ok(uvec3(first, M::WORDS as u32, M::KIND))
        }
        _ => Err(format!("the {role} must be a member of `{}`, as in `|p| &p.{role}`", type_name::<T>())),
    }
}

/// Checks a number that goes with a member, such as a factor.
#[cfg(any(feature = "2d", feature = "3d"))]
pub(crate) fn not_negative(what: &str, value: f32) -> Result<f32, String> {
    let fault = || format!("the {what} must be finite and not negative, but is {value}");
    (value.is_finite() && value >= 0.0).then_some(value).ok_or_else(fault)
}
