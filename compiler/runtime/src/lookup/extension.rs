//! The offers of the extension's methods, and the links to its free functions.

use std::marker::PhantomData;

use eddy_compiler::front::Link;
use extension::names::*;

use super::library::{Concrete, Has, Unchecked};
use super::operators::{self, OfOperator};
use super::search::*;
use super::{FloatFunction, Lent, any};
use crate::links::Callee;

macro_rules! classes {
    (
        elements: $($element:ident)*;
        wrappers: $($wrapper:ident)*;
        arguments: $($argument:ident)*;
        enums: $($enum:ident $derives:tt { $($variant:ident)* })*;
    ) => {
        $(impl Concrete for $element {})*
        $(impl Concrete for $argument {})*
        $(impl Concrete for $enum {})*
        $(impl Concrete for $wrapper {})*
        $(impl Has<$wrapper> for Wrappers {})*
    };
}

extension::types!(classes);

/// The offer of a method of the trait that `T` stands for. `Kind` says how the method takes `self`.
pub struct OfTrait<T, Kind>(PhantomData<(T, Kind)>);

macro_rules! witnesses {
    ($($name:ident $(($argument:ty))?: $bound:path, $implemented:path => $example:ty;)*) => {
        /// A type for each trait, which is also the class of the types that have its methods.
        mod traits {
            $(pub struct $name;)*
        }

        $(
            impl<R: $bound> Has<R> for traits::$name {}
            $(impl<Kind> OfTrait<traits::$name, Kind> {
                pub fn __eddy_argument(self, _: $argument) {}
            })?
            witnesses!($name, ByValue, $implemented, $example);
            witnesses!($name, ByRef, $implemented, $example);

            impl OfTrait<traits::$name, ByMut> {
                pub fn witness<S, N>(self, _: S, nobody: N) -> N {
                    nobody
                }

                pub fn mutable_witness<S, N>(&self, _: S, _: N) -> Lent<impl $implemented + use<S, N>> {
                    Lent(any::<$example>())
                }
            }
        )*
    };
    ($name:ident, $kind:ty, $implemented:path, $example:ty) => {
        impl OfTrait<traits::$name, $kind> {
            pub fn witness<S, N>(self, _: S, _: N) -> impl $implemented {
                any::<$example>()
            }
        }
    };
}

extension::traits!(witnesses);

/// A trait's offer is in the last tier, so a game's own trait with such a name means what it does with no extension.
macro_rules! offers {
    ($(($($row:tt)*))*) => { $(offers!($($row)*);)* };
    ($hash:literal $kind:ident of $owner:ident) => {
        impl Offers<Own, $kind, Unchecked, $owner> for Name<$hash, 0> {}
    };
    ($hash:literal $kind:ident in $name:ident) => {
        impl<R> Offers<Prelude, $kind, OfTrait<traits::$name, $kind>, R> for Name<$hash, 0> where traits::$name: Has<R> {}
    };
    ($hash:literal $kind:ident in $name:ident for $owner:ident) => {
        impl Offers<Prelude, $kind, OfOperator<operators::$name, $owner>, $owner> for Name<$hash, 0> {}
    };
}

extension::methods!(offers);

/// The function may be the extension's. Any other keeps its full name, which the library lacks.
#[diagnostic::do_not_recommend]
impl Callee for FloatFunction {
    fn link() -> Link {
        Link::Library("this function")
    }

    fn link_if(called: Option<&'static str>) -> Link {
        called.map_or_else(Self::link, |path| Link::Library(extension::free_function(path).unwrap_or(path)))
    }
}
