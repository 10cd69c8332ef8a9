//! The atomic operations that kernels can call.
//!
//! The compiler replaces these calls by atomic instructions. The bodies here run in host code and on the native
//! backend, which has one thread, so they are plain reads and writes.

use glam::*;

use crate::Element;
use crate::links::companion;

/// A number, or a vector of numbers. Atomics work on each component by itself.
#[diagnostic::on_unimplemented(message = "there are no atomics on `{Self}`; use them on its numbers or vectors")]
pub trait AtomicNumber: Element {
    #[doc(hidden)]
    fn sum(self, other: Self) -> Self;
    #[doc(hidden)]
    fn difference(self, other: Self) -> Self;
    #[doc(hidden)]
    fn least(self, other: Self) -> Self;
    #[doc(hidden)]
    fn greatest(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($add:path, $sub:path: $($ty:ty),*) => {$(
        impl AtomicNumber for $ty {
            fn sum(self, other: Self) -> Self {
                $add(self, other)
            }

            fn difference(self, other: Self) -> Self {
                $sub(self, other)
            }

            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

numbers!(std::ops::Add::add, std::ops::Sub::sub: f32, Vec2, Vec3, Vec4, f64, DVec2, DVec3, DVec4);
numbers!(Self::wrapping_add, Self::wrapping_sub: i32, u32, usize, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4);
numbers!(Self::wrapping_add, Self::wrapping_sub: i8, u8, I8Vec2, I8Vec3, I8Vec4, U8Vec2, U8Vec3, U8Vec4);
numbers!(Self::wrapping_add, Self::wrapping_sub: i16, u16, I16Vec2, I16Vec3, I16Vec4, U16Vec2, U16Vec3, U16Vec4);
numbers!(Self::wrapping_add, Self::wrapping_sub: i64, u64, I64Vec2, I64Vec3, I64Vec4, U64Vec2, U64Vec3, U64Vec4);

macro_rules! atomics {
    ($($(#[$doc:meta])* $name:ident: $bound:path $(: $operator:ident)?, $new:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// It returns the old value. The place can be in a field, a `Global` or a variable.
        pub fn $name<T: $bound $(+ std::ops::$operator<Output = T>)?>(place: &mut T, value: T) -> T {
            std::mem::replace(place, $new(*place, value))
        }
        companion!($name);
    )*};
}

atomics! {
    /// Adds atomically. Integers wrap.
    atomic_add: AtomicNumber, T::sum;
    /// Subtracts atomically. Integers wrap.
    atomic_sub: AtomicNumber, T::difference;
    /// Atomically keeps the lesser value.
    atomic_min: AtomicNumber, T::least;
    /// Atomically keeps the greater value.
    atomic_max: AtomicNumber, T::greatest;
    /// Does `&=` atomically.
    atomic_and: Element: BitAnd, T::bitand;
    /// Does `|=` atomically.
    atomic_or: Element: BitOr, T::bitor;
    /// Does `^=` atomically.
    atomic_xor: Element: BitXor, T::bitxor;
    /// Stores atomically, scalar by scalar.
    atomic_exchange: Element, |_, value| value;
}

/// Atomically stores `new` if the place holds the bits of `expected`, scalar by scalar.
///
/// It returns the old value, which equals `expected` if it stored.
pub fn atomic_compare_exchange<T: Element>(place: &mut T, expected: T, new: T) -> T {
    let [old, expected, new] = [*place, expected, new].map(|value| crate::data::encoding::encode(&[value]));
    let mut words = Vec::new();
    for size in T::ty().scalar_sizes() {
        let scalar = words.len()..words.len() + size;
        words.extend(&(if old[scalar.clone()] == expected[scalar.clone()] { &new } else { &old })[scalar]);
    }
    std::mem::replace(place, T::read_words(&mut words.as_slice()))
}
companion!(atomic_compare_exchange);
