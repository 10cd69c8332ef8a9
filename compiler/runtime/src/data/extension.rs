//! Makes elements and kernel arguments of the types of the *extension*: an optional crate of tables, in which a game
//! engine's plugin describes the engine's types.
//!
//! Rust lets only this crate implement [`Element`] for a type of another's. That is why the extension is a dependency of
//! the runtime, and not the other way round.

use eddy_compiler::front::{Extension, Ty};
use extension::names::*;
use extension::{Described, Stored};

use crate::data::arguments::Arguments;
use crate::data::element::plain;
use crate::{Element, KernelArg};

/// Tells the compiler of the extension's types and functions.
pub fn install() {
    Extension { functions: extension::LIBRARY, named, crates: extension::CRATES }.install();
}

fn describe<T: Described<Members: KernelArg>>(is_wrapper: bool) -> Ty {
    let default: fn() -> Vec<u32> = || T::DEFAULT.map(|members| words(&members())).unwrap_or_default();
    let (name, default) = (std::any::type_name::<T>(), T::DEFAULT.and(Some(default)));
    Ty::of_extension(name, T::NAMES, &T::Members::ty(), default, T::DERIVES, is_wrapper)
}

fn words(members: &impl KernelArg) -> Vec<u32> {
    let mut args = Arguments::default();
    members.pack(&mut args);
    args.words
}

macro_rules! element {
    ($ty:ident, $is_wrapper:literal) => {
        plain!(
            $ty,
            describe::<$ty>($is_wrapper),
            <$ty as Described>::Members::WORDS,
            |value, words| value.members().write_words(words),
            |words| Self::from_members(Element::read_words(words))
        );
    };
}

macro_rules! implement {
    (
        elements: $($element:ident)*;
        wrappers: $($wrapper:ident)*;
        arguments: $($argument:ident)*;
        enums: $($enum:ident $derives:tt { $($variant:ident)* })*;
    ) => {
        $(element!($element, false);)*
        $(element!($wrapper, true);)*

        $(impl KernelArg for $argument {
            fn ty() -> Ty {
                describe::<Self>(false)
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                args.words.extend(words(&self.members()));
            }
        })*

        $(impl KernelArg for $enum {
            fn ty() -> Ty {
                let variants = const { &[$((stringify!($variant), Self::$variant as i64)),*] };
                Ty::enum_of_extension(std::any::type_name::<Self>(), variants, &$derives)
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                args.words.extend([$(Self::$variant),*].iter().position(|it| it == self).map(|position| position as u32));
            }

            fn variant_where(test: fn(&Self) -> bool) -> Option<usize> {
                [$(Self::$variant),*].iter().position(test)
            }
        }

        /// The `impl` for all `Result`s needs an error that is an element.
        impl<T: Element> KernelArg for Result<T, $enum> {
            fn ty() -> Ty {
                Ty::result(T::ty(), $enum::ty())
            }

            fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
                args.plain(&u32::from(self.is_err()));
                args.member(self.as_ref().ok());
                self.as_ref().err().unwrap_or(const { &[$($enum::$variant),*][0] }).pack(args);
            }
        })*

        /// One of the extension's types, by its name.
        pub fn named(name: &str) -> Option<Ty> {
            Some(match name {
                $(stringify!($element) => $element::ty(),)*
                $(stringify!($wrapper) => $wrapper::ty(),)*
                $(stringify!($argument) => $argument::ty(),)*
                $(stringify!($enum) => $enum::ty(),)*
                _ => return None,
            })
        }
    };
}

extension::types!(implement);
