//! [`Element`]: plain data that converts to and from 32-bit words, and its implementations for scalars, vectors,
//! matrices, arrays, tuples, `Option` and `Result`.

use eddy_compiler::Site;
use eddy_compiler::front::{Scalar, Ty};
use glam::*;
use half::f16;

use crate::data::arguments::Arguments;
use crate::data::snapshot::{Restorer, Saver, plain_in_snapshots};
use crate::{Error, KernelArg};

/// Plain data that a field can hold: `bool`, integers of up to 64 bits, [`f16`](struct@f16), `f32`, `f64`,
/// glam's vectors and matrices, and arrays, tuples, `Option`s, `Result`s, structs and enums of those.
/// Derive it for a struct or an enum.
///
/// On a device an element's scalars lie in declaration order. Those of 32 and 64 bits have no padding between them, and a
/// 64-bit number has its low word first. Shorter ones are packed as in a `#[repr(C)]` struct, so that a `Field<u8>` takes a
/// byte a cell. If that would not make the element smaller, each is extended to a word, as `as` does.
///
/// An enum is the position of its variant, and then the members of all its variants, of which the other variants' are zero.
///
/// A `usize` takes one word, in which `u32::MAX` stands for `usize::MAX`. Putting one in a field that is neither below
/// `u32::MAX` nor `usize::MAX` panics.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data that a field can hold",
    note = "elements are `bool`, integers of up to 64 bits, floats, glam's vectors and matrices, and arrays and tuples of those",
    note = "for a struct of your own, derive `Element`"
)]
pub trait Element: KernelArg + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const WORDS: usize;

    #[doc(hidden)]
    fn write_words(&self, words: &mut Vec<u32>);

    /// Reads a value from the front of `words`, and advances the slice. Missing words count as zero.
    #[doc(hidden)]
    fn read_words(words: &mut &[u32]) -> Self;

    /// Writes a member of an enum's variant, or zeros if the enum is another variant.
    #[doc(hidden)]
    #[inline]
    fn write_member(member: Option<&Self>, words: &mut Vec<u32>) {
        match member {
            Some(value) => value.write_words(words),
            None => words.resize(words.len() + Self::WORDS, 0),
        }
    }
}

macro_rules! plain {
    ($ty:ty, $description:expr, $words:expr, |$value:ident, $out:ident| $write:expr, |$input:ident| $read:expr) => {
        impl KernelArg for $ty {
            fn ty() -> Ty {
                $description
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                self.write_words(&mut args.words);
            }

            $crate::data::snapshot::plain_in_snapshots!();
        }

        impl Element for $ty {
            const WORDS: usize = $words;

            #[inline]
            fn write_words(&self, $out: &mut Vec<u32>) {
                let $value = *self;
                $write
            }

            #[inline]
            fn read_words($input: &mut &[u32]) -> Self {
                $read
            }
        }
    };
}
pub(crate) use plain;

macro_rules! scalars {
    ($($ty:ty, $scalar:ident, $encode:expr, $decode:expr;)*) => {$(
        plain!($ty, Scalar::$scalar.into(), 1, |value, words| words.push($encode(value)),
            |words| $decode(words.split_off_first().copied().unwrap_or(0)));
    )*};
}

scalars! {
    bool, Bool, u32::from, |word| word != 0;
    i32, I32, i32::cast_unsigned, u32::cast_signed;
    u32, U32, u32::from, u32::from;
    f32, F32, f32::to_bits, f32::from_bits;
    i8, I8, |value| value as u32, |word| word as i8;
    u8, U8, u32::from, |word| word as u8;
    i16, I16, |value| value as u32, |word| word as i16;
    u16, U16, u32::from, |word| word as u16;
    f16, F16, |value: f16| u32::from(value.to_bits()), |word| f16::from_bits(word as u16);
}

/// The word that stands for a `usize`, or `None` if it is too large.
fn size_word(size: usize) -> Option<u32> {
    if size == usize::MAX { Some(u32::MAX) } else { u32::try_from(size).ok().filter(|&word| word != u32::MAX) }
}

impl KernelArg for usize {
    fn ty() -> Ty {
        Scalar::Usize.into()
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        args.oversized = args.oversized.or(size_word(*self).is_none().then_some(*self));
        args.words.push(size_word(*self).unwrap_or(0));
    }

    plain_in_snapshots!();
}

impl Element for usize {
    const WORDS: usize = 1;

    #[inline]
    fn write_words(&self, words: &mut Vec<u32>) {
        words.push(size_word(*self).unwrap_or_else(|| panic!("{}", Site::oversized(*self))));
    }

    #[inline]
    fn read_words(words: &mut &[u32]) -> Self {
        let word = u32::read_words(words);
        if word == u32::MAX { usize::MAX } else { word as usize }
    }
}

macro_rules! wide_scalars {
    ($($ty:ty, $scalar:ident, $encode:expr, $decode:expr;)*) => {$(
        plain!($ty, Scalar::$scalar.into(), 2,
            |value, words| words.extend([$encode(value) as u32, ($encode(value) >> 32) as u32]),
            |words| $decode(u64::from(u32::read_words(words)) | u64::from(u32::read_words(words)) << 32));
    )*};
}

wide_scalars! {
    i64, I64, i64::cast_unsigned, u64::cast_signed;
    u64, U64, u64::from, u64::from;
    f64, F64, f64::to_bits, f64::from_bits;
}

macro_rules! vectors {
    ($scalar:ty: $($ty:ty = $length:literal),*) => {$(
        plain!($ty, Ty::vector(<$scalar>::ty(), $length), $length * <$scalar>::WORDS,
            |value, words| <[$scalar; $length]>::from(value).write_words(words),
            |words| Self::from_array(Element::read_words(words)));
    )*};
}

vectors!(f32: Vec2 = 2, Vec3 = 3, Vec4 = 4);
vectors!(i32: IVec2 = 2, IVec3 = 3, IVec4 = 4);
vectors!(u32: UVec2 = 2, UVec3 = 3, UVec4 = 4);
vectors!(i8: I8Vec2 = 2, I8Vec3 = 3, I8Vec4 = 4);
vectors!(u8: U8Vec2 = 2, U8Vec3 = 3, U8Vec4 = 4);
vectors!(i16: I16Vec2 = 2, I16Vec3 = 3, I16Vec4 = 4);
vectors!(u16: U16Vec2 = 2, U16Vec3 = 3, U16Vec4 = 4);
vectors!(i64: I64Vec2 = 2, I64Vec3 = 3, I64Vec4 = 4);
vectors!(u64: U64Vec2 = 2, U64Vec3 = 3, U64Vec4 = 4);
vectors!(f64: DVec2 = 2, DVec3 = 3, DVec4 = 4);
vectors!(bool: BVec2 = 2, BVec3 = 3, BVec4 = 4);

macro_rules! matrices {
    ($($ty:ty = $size:literal),*) => {$(
        plain!($ty, Ty::matrix($size), $size * $size, |value, words| value.to_cols_array().write_words(words),
            |words| Self::from_cols_array(&Element::read_words(words)));
    )*};
}

matrices!(Mat2 = 2, Mat3 = 3, Mat4 = 4);

impl<T: KernelArg, const N: usize> KernelArg for [T; N] {
    fn ty() -> Ty {
        Ty::array(T::ty(), N)
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        self.iter().for_each(|element| element.pack(args));
    }

    fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        self.iter_mut().for_each(|element| element.pack_mut(args));
    }

    fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
        self.iter().enumerate().try_for_each(|(index, element)| saver.member(&index.to_string(), element))
    }

    fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
        self.iter_mut().enumerate().try_for_each(|(index, element)| restorer.member(&index.to_string(), element))
    }
}

impl<T: Element, const N: usize> Element for [T; N] {
    const WORDS: usize = N * T::WORDS;

    #[inline]
    fn write_words(&self, words: &mut Vec<u32>) {
        self.iter().for_each(|element| element.write_words(words));
    }

    #[inline]
    fn read_words(words: &mut &[u32]) -> Self {
        std::array::from_fn(|_| T::read_words(words))
    }
}

impl<T: Element> KernelArg for Option<T> {
    fn ty() -> Ty {
        Ty::option(T::ty())
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        args.plain(&self.is_some());
        args.member(self.as_ref());
    }

    plain_in_snapshots!();
}

impl<T: Element> Element for Option<T> {
    const WORDS: usize = 1 + T::WORDS;

    fn write_words(&self, words: &mut Vec<u32>) {
        words.push(self.is_some().into());
        T::write_member(self.as_ref(), words);
    }

    fn read_words(words: &mut &[u32]) -> Self {
        let (is_some, value) = <(bool, T)>::read_words(words);
        is_some.then_some(value)
    }
}

impl<T: Element, E: Element> KernelArg for Result<T, E> {
    fn ty() -> Ty {
        Ty::result(T::ty(), E::ty())
    }

    fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        args.plain(&u32::from(self.is_err()));
        args.member(self.as_ref().ok());
        args.member(self.as_ref().err());
    }

    plain_in_snapshots!();
}

impl<T: Element, E: Element> Element for Result<T, E> {
    const WORDS: usize = 1 + T::WORDS + E::WORDS;

    fn write_words(&self, words: &mut Vec<u32>) {
        words.push(self.is_err().into());
        T::write_member(self.as_ref().ok(), words);
        E::write_member(self.as_ref().err(), words);
    }

    fn read_words(words: &mut &[u32]) -> Self {
        let (position, value, error) = <(u32, T, E)>::read_words(words);
        if position == 1 { Err(error) } else { Ok(value) }
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has nothing to pack")]
        impl<$($name: KernelArg),*> KernelArg for ($($name,)*) {
            fn ty() -> Ty {
                Ty::tuple(vec![$($name::ty()),*])
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                $(self.$index.pack(args);)*
            }

            fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
                $(self.$index.pack_mut(args);)*
            }

            fn snapshot_into(&self, saver: &mut Saver) -> Result<(), Error> {
                $(saver.member(stringify!($index), &self.$index)?;)*
                Ok(())
            }

            fn restore_from<'a>(&'a mut self, restorer: &mut Restorer<'a>) -> Result<(), Error> {
                $(restorer.member(stringify!($index), &mut self.$index)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple has no words")]
        impl<$($name: Element),*> Element for ($($name,)*) {
            const WORDS: usize = 0 $(+ $name::WORDS)*;

            fn write_words(&self, words: &mut Vec<u32>) {
                $(self.$index.write_words(words);)*
            }

            fn read_words(words: &mut &[u32]) -> Self {
                ($($name::read_words(words),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
