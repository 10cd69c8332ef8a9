//! The functions and traits that the entries of a link table call.
//!
//! Several pairs of traits here choose between two cases by method lookup, since stable Rust has no specialisation.
//! `(&marker).method()` finds the `impl` for the marker if its bounds hold, and otherwise the one for `&marker`.

pub mod patterns;

use std::any::type_name;
use std::marker::PhantomData;

use eddy_compiler::front::Link;

use crate::data::arguments::Arguments;
use crate::{Element, KernelArg};

/// Implemented by the companion type of each function that kernels can call.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function",
    label = "not a `#[func]`",
    note = "put `#[func]` on its definition, or call it on the host with `host!(..)`"
)]
pub trait Callee {
    /// The link to the function.
    fn link() -> Link;

    /// As [`Self::link`], unless `called`, the full name of the function that rustc calls, is another. A function can
    /// hide one from a glob import, and leave the companion type of that one visible.
    fn link_if(called: Option<&'static str>) -> Link {
        match called.and_then(|name| name.split('<').next()) {
            Some(other) if other != type_name::<Self>() => Link::Library(other),
            _ => Self::link(),
        }
    }
}

/// Declares the companion type of one of this crate's functions, whose kernel version is in the compiler's library.
macro_rules! companion {
    ($name:ident) => {
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub struct $name {}

        #[diagnostic::do_not_recommend]
        impl $crate::links::Callee for $name {
            fn link() -> eddy_compiler::front::Link {
                eddy_compiler::front::Link::Library(stringify!($name))
            }
        }
    };
}
pub(crate) use companion;

/// Stands for a function that has no companion type.
pub struct Unmarked;

/// Stands for a name that is not called and has no companion type. It is a constant, or else the checker refuses it.
pub struct Uncalled;

#[diagnostic::do_not_recommend]
impl Callee for Uncalled {
    fn link() -> Link {
        Link::Library("this function")
    }
}

/// Fallbacks for the names of the [`InModule`] witnesses, for a module that lacks them.
#[allow(missing_docs, reason = "they mean nothing")]
pub mod witnesses {
    pub struct Discriminant<T>(pub T);
    pub struct Reverse<T>(pub T);
    pub struct TryFromSliceError;
}

/// A pair of a function and a witness. The function is in a module named `mem`, `cmp` or `array`, and the witness is a
/// type that only the standard library's module of that name has. For a function named `default` it is `()`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function",
    label = "not a `#[func]`",
    note = "put `#[func]` on its definition, or call it on the host with `host!(..)`"
)]
pub trait InModule {
    /// The link to the function. `called` is its full name, if rustc could tell.
    fn link(name: &'static str, called: Option<&'static str>) -> Link;
}

#[diagnostic::do_not_recommend]
impl<F: Callee, W> InModule for (F, W) {
    fn link(_: &'static str, called: Option<&'static str>) -> Link {
        F::link_if(called)
    }
}

macro_rules! standard_modules {
    ($($witness:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl InModule for (Unmarked, $witness) {
            fn link(name: &'static str, called: Option<&'static str>) -> Link {
                Link::Library(called.filter(|called| name != "default" && !called.starts_with("core::")).unwrap_or(name))
            }
        }
    )*};
}

standard_modules!(std::mem::Discriminant<()>, std::cmp::Reverse<()>, std::array::TryFromSliceError, ());

/// Wraps a function named `default`, to find out whether it is Bevy's.
pub struct Nullary<F>(pub F);

/// For a function that can return a `u8`. Method lookup tries this before [`GivesOneType`], which gives a generic
/// function its argument.
pub trait GivesAnything {
    /// Returns `default` for Bevy's function, and for any other a name that the library lacks.
    fn name(&self) -> &'static str;
}

impl<F: FnOnce() -> u8> GivesAnything for Nullary<F> {
    fn name(&self) -> &'static str {
        let name = type_name::<F>().trim_end_matches("<u8>");
        if name.ends_with("bevy_utils::default::default") { "default" } else { name }
    }
}

/// For every function that cannot return a `u8`.
pub trait GivesOneType {
    /// Returns a name that the library lacks.
    fn name(&self) -> &'static str;
}

impl<F> GivesOneType for &Nullary<F> {
    fn name(&self) -> &'static str {
        type_name::<F>()
    }
}

/// The link of a type that takes no generic arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! __concrete_type {
    ($name:literal, $link:expr) => {
        $link
    };
}

/// The link of a generic struct that is written without its arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! __generic_type {
    ($name:literal, $link:expr) => {
        $crate::__private::Link::Template($name)
    };
}

/// For a type that kernels have. Method lookup tries this before [`NoType`].
pub trait HasType {
    /// The link to the type.
    fn type_link(&self) -> Link;
}

impl<T: KernelArg> HasType for PhantomData<T> {
    fn type_link(&self) -> Link {
        type_link::<T>()
    }
}

/// For every type that kernels lack.
pub trait NoType {
    /// Returns [`Link::Foreign`].
    fn type_link(&self) -> Link {
        Link::Foreign
    }
}

impl<T: ?Sized> NoType for &PhantomData<T> {}

/// The link to a type.
pub fn type_link<T: KernelArg>() -> Link {
    Link::Type(T::ty())
}

/// The link to what a pattern names, which `matches` tests a value against: a struct's type, or an enum's variant.
pub fn constructor_link<T: KernelArg>(matches: fn(&T) -> bool) -> Link {
    T::variant_where(matches).map_or_else(type_link::<T>, |position| T::ty().variant_at(position))
}

/// The link to a constant.
pub fn constant_link<T: KernelArg>(value: T) -> Link {
    let mut args = Arguments::default();
    value.pack(&mut args);
    match args.oversized {
        Some(size) => Link::Oversized(size),
        None if args.buffers.is_empty() => Link::Constant(T::ty(), args.words),
        None => type_link::<T>(),
    }
}

/// The link to a function that is named like one of glam's. Any other function keeps its full name, which the library
/// lacks.
pub fn glam_link<F>(_: F) -> Link {
    let name = type_name::<F>();
    Link::Library(name.rsplit("::").next().filter(|_| name.starts_with("glam::")).unwrap_or(name))
}

/// Unifies the type of `marker` with that of a value, such as a `host!` expression.
pub fn infer<T>(_marker: PhantomData<T>, _value: T) {}

/// The link to the type of a `host!` expression.
pub fn host_link<T: Element>(_: PhantomData<T>) -> Link {
    type_link::<T>()
}

/// For an element that is `Default`. Method lookup tries this before [`NoDefault`].
pub trait HasDefault {
    /// A function that gives the words of the default value.
    fn default_words(&self) -> Option<fn() -> Vec<u32>>;
}

impl<T: Element + Default> HasDefault for PhantomData<T> {
    fn default_words(&self) -> Option<fn() -> Vec<u32>> {
        Some(|| crate::data::encoding::encode(&[T::default()]))
    }
}

/// For every element that is not `Default`.
pub trait NoDefault {
    /// Returns `None`.
    fn default_words(&self) -> Option<fn() -> Vec<u32>> {
        None
    }
}

impl<T> NoDefault for &PhantomData<T> {}

/// What `own_members!` finds in the place of a member that a type lacks.
pub struct Absent;

/// Whether `member` is anything but [`Absent`].
pub fn is_present<M>(_member: M) -> bool {
    type_name::<M>() != type_name::<Absent>()
}

/// Expands to a function that tells whether a type has an inherent member with one of these names.
///
/// In a module where no other trait is in scope, `<Type>::name` is the type's inherent member or else that of
/// `Lacking`. The type comes in as an associated type, since a module cannot name a type that is declared in a
/// function.
#[doc(hidden)]
#[macro_export]
macro_rules! __own_members {
    ($ty:ty; $($name:ident)*) => {{
        #[no_implicit_prelude]
        #[allow(warnings, non_upper_case_globals, clippy::all, clippy::pedantic)]
        mod __eddy_alone {
            pub(super) struct Here;
            pub(super) trait Subject {
                type Type;
            }
            trait Lacking {
                $(const $name: $crate::__private::Absent = $crate::__private::Absent;)*
            }
            impl<T> Lacking for T {}
            pub(super) fn has(name: &str) -> bool {
                false $(|| ::core::stringify!($name).trim_start_matches("r#") == name
                    && $crate::__private::is_present(<<Here as Subject>::Type>::$name))*
            }
        }
        impl __eddy_alone::Subject for __eddy_alone::Here {
            type Type = $ty;
        }
        __eddy_alone::has
    }};
}

/// Stands for the macro of a trait that has no `#[func]`, and so provides nothing to kernels.
#[doc(hidden)]
#[macro_export]
macro_rules! __no_provisions {
    ($($ignored:tt)*) => {
        |_| false
    };
}
