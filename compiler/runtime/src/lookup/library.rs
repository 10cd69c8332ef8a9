//! The offers of the compiler's built-in library.
//!
//! Each offer is for a whole class of types, such as all vectors. An offer for a type that lacks the method does no
//! harm, since the checker then refuses the call.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use glam::*;
use half::f16;

use super::operators::{self, OfOperator};
use super::search::*;
use crate::{Element, Field, Field2, Field3};

/// A type that is not a generic parameter. The derives implement this.
pub trait Concrete {}

/// Says that a class contains the type `T`.
pub trait Has<T> {}

/// The offer of a method that needs no witness.
pub struct Unchecked;

impl Unchecked {
    pub fn witness<S, N>(self, _: S, nobody: N) -> N {
        nobody
    }
}

macro_rules! classes {
    ($($class:ident: $($(for<$param:ident $(: $bound:path)? $(, const $length:ident)?>)? [$ty:ty])*;)*) => {$(
        pub struct $class;
        $(
            impl$(<$param $(: $bound)? $(, const $length: usize)?>)? Has<$ty> for $class {}
            impl$(<$param $(: $bound)? $(, const $length: usize)?>)? Concrete for $ty {}
        )*
    )*};
}

classes! {
    Floats: [f32] [f64];
    Integers: [i8] [u8] [i16] [u16] [i32] [u32] [i64] [u64] [usize];
    Words: [bool] [f16] [Ordering];
    Vectors: [Vec2] [Vec3] [Vec3A] [Vec4] [DVec2] [DVec3] [DVec4] [BVec2] [BVec3] [BVec3A] [BVec4] [BVec4A]
        [I8Vec2] [I8Vec3] [I8Vec4] [I16Vec2] [I16Vec3] [I16Vec4] [IVec2] [IVec3] [IVec4] [I64Vec2] [I64Vec3] [I64Vec4]
        [U8Vec2] [U8Vec3] [U8Vec4] [U16Vec2] [U16Vec3] [U16Vec4] [UVec2] [UVec3] [UVec4] [U64Vec2] [U64Vec3] [U64Vec4];
    Matrices: [Mat2] [Mat3] [Mat3A] [Mat4] [Affine2] [Affine3] [Affine3A];
    Quats: [Quat];
    Arrays: for<T, const N> [[T; N]];
    Options: for<T> [Option<T>];
    Fields: for<T: Element> [Field<T>] for<T: Element> [Field2<T>] for<T: Element> [Field3<T>];
    Ranges: for<T> [Range<T>] for<T> [RangeInclusive<T>] for<T> [RangeFrom<T>] for<T> [RangeTo<T>] for<T> [RangeToInclusive<T>];
}

/// The class of `Result`s.
pub struct Results;
impl<T, E> Has<Result<T, E>> for Results {}
impl<T, E> Concrete for Result<T, E> {}

/// The class of mutable slices. A search cannot follow a reference to a slice, which has no size.
pub struct MutableSlices;
impl<T> Has<&mut [T]> for MutableSlices {}

impl<A, B> Concrete for (A, B) {}
impl<A, B, C> Concrete for (A, B, C) {}
impl<A, B, C, D> Concrete for (A, B, C, D) {}

/// The offer of an inherent method of the types in the class `C`.
pub struct OfClass<C>(PhantomData<C>);

impl<C> OfClass<C> {
    pub fn witness<S, N>(self, _: S, nobody: N) -> N {
        nobody
    }
}

/// The offer of an inherent method of a number. rustc finds no inherent method while the number's type is unknown, so a
/// call that it accepts then means some trait's. On such a number `witness` is ambiguous, and rustc's error shows this
/// name.
pub struct GiveThisNumberAType<C, R>(PhantomData<(C, R)>);

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl<C> GiveThisNumberAType<C, $number> {
            pub fn witness<S, N>(self, _: S, nobody: N) -> N {
                nobody
            }
        }
    )*};
}

numbers!(f32 f64 i8 u8 i16 u16 i32 u32 i64 u64 usize);

/// Declares the offers of glam's traits.
macro_rules! supplied {
    ($($offer:ident $name:ident $common:expr;)*) => {$(
        pub struct $offer;

        impl $offer {
            pub fn witness<S, N>(self, _: S, _: N) -> impl $name {
                $common
            }
        }
    )*};
}

supplied! {
    OfFloatExt FloatExt 0_f32;
    OfSwizzles2 Vec2Swizzles Vec2::ZERO;
    OfSwizzles3 Vec3Swizzles Vec3::ZERO;
    OfSwizzles4 Vec4Swizzles Vec4::ZERO;
}

macro_rules! swizzles {
    ($($offer:ident $name:ident $($size:literal)*;)*) => {$($(
        impl<const HASH: u64, R: $name> Offers<Supplied, ByValue, $offer, R> for Name<HASH, $size> {}
    )*)*};
}

swizzles! {
    OfSwizzles2 Vec2Swizzles 2;
    OfSwizzles3 Vec3Swizzles 2 3;
    OfSwizzles4 Vec4Swizzles 2 3 4;
}

macro_rules! offers {
    ($($hash:literal $class:ident $kind:ident $($operator:ident)?;)*) => {
        $(offers!($(operator $operator)? $class, $kind, Name<$hash, 0>);)*
    };
    // Shared references have glam's operators too, and rustc tries them before it dereferences one.
    (operator $operator:ident $class:ident, ByValue, $name:ty) => {
        offers!(one $operator $class, ByValue, $name);
        offers!(one $operator $class, ByRef, $name);
    };
    (operator $($rest:tt)*) => { offers!(one $($rest)*); };
    (one $operator:ident $class:ident, $kind:ty, $name:ty) => {
        impl<R> Offers<Prelude, $kind, OfOperator<operators::$operator, $class>, R> for $name where $class: Has<R> {}
    };
    (FloatExt, $kind:ty, $name:ty) => {
        impl<R> Offers<Supplied, $kind, OfFloatExt, R> for $name where Floats: Has<R> {}
    };
    (AnyReceiver, $ignored:ty, $name:ty) => {
        offers!(unchecked ByValue, $name);
        offers!(unchecked ByRef, $name);
        offers!(unchecked ByMut, $name);
    };
    (unchecked $kind:ty, $name:ty) => {
        impl<R> Offers<Own, $kind, Unchecked, R> for $name where Integers: Has<R> {}
    };
    (Clone, $($rest:tt)*) => { offers!(prelude Clone, $($rest)*); };
    (Iterator, $($rest:tt)*) => { offers!(prelude Iterator, $($rest)*); };
    // An array has a slice's method only if no trait gives it that name, so this offer is in the last tier.
    (Slices, $kind:ty, $name:ty) => {
        impl<R> Offers<Prelude, $kind, Unchecked, R> for $name where Arrays: Has<R> {}
    };
    (Ord, $($rest:tt)*) => { offers!(prelude Ord, $($rest)*); };
    (PartialOrd, $($rest:tt)*) => { offers!(prelude PartialOrd, $($rest)*); };
    (Floats, $($rest:tt)*) => { offers!(numbers Floats, $($rest)*); };
    (Integers, $($rest:tt)*) => { offers!(numbers Integers, $($rest)*); };
    (prelude $bound:ident, $kind:ty, $name:ty) => {
        impl<R: $bound> Offers<Prelude, $kind, Unchecked, R> for $name {}
    };
    (numbers $class:ident, $kind:ty, $name:ty) => {
        impl<R> Offers<Own, $kind, GiveThisNumberAType<$class, R>, R> for $name where $class: Has<R> {}
    };
    ($class:ident, $kind:ty, $name:ty) => {
        impl<R> Offers<Own, $kind, OfClass<$class>, R> for $name where $class: Has<R> {}
    };
}

eddy_compiler::library_methods!(offers);
