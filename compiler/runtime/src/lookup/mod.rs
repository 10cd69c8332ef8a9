//! Has rustc prove, when a game is built, that each method call in kernel code means a method that kernels know.
//!
//! Nothing here ever runs. The macros put [`check_method!`](crate::__check_method) before each call in a copy of the
//! body.
//!
//! For `x.name()` rustc tries one receiver type after another, such as `T`, `&T` and `&mut T`, and takes the first that
//! has a method `name`. Every method that kernels know is an [offer](Offers), so [`search`] can find the receiver type
//! at which the checker expects one. Two things are left to show:
//!
//! 1. No earlier receiver type has a method of that name. The check calls the name on each, with a trait in scope that
//!    gives it to every type. Another trait's method makes that ambiguous, and an inherent one gives the wrong result.
//! 2. If the offer is a trait's, that trait is in scope. The check calls the name on a *witness*, which is a value of
//!    an `impl Trait` type that has no other methods.
//!
//! That leaves an inherent method of the same receiver type. The macros ask about it where the type has a name.
#![allow(missing_docs, reason = "most items are names for the trait solver")]

#[cfg(feature = "extension")]
mod extension;
mod library;
mod operators;
mod search;

use std::marker::PhantomData;

pub use library::Concrete;
pub use search::*;

use crate::launch::counters::Iterations;

/// A value of any type.
pub fn any<T>() -> T {
    unreachable!("the copy of a body never runs")
}

pub fn another<T>(_: &T) -> T {
    any()
}

pub fn value_of<T>(_: PhantomData<T>) -> T {
    any()
}

/// Returns `function`, and unifies the type of `marker` with its type.
pub fn noting<F>(_marker: PhantomData<F>, function: F) -> F {
    function
}

/// The full name of the function that [`noting`] was called with.
pub fn full_name<F>(_marker: PhantomData<F>) -> &'static str {
    std::any::type_name::<F>()
}

/// Stands for a function that has no companion type, and that is named like a method of `f32`.
pub struct FloatFunction;

/// The full name of a function that is not generic. A generic `#[func]` has a macro that takes this one's place.
#[doc(hidden)]
#[macro_export]
macro_rules! __name_of_function {
    ($function:path) => {
        ::core::option::Option::Some(::core::any::type_name_of_val(&$function))
    };
}

/// Takes the place of `name_of_function!` for a generic function, which has no type until its arguments are known.
#[doc(hidden)]
#[macro_export]
macro_rules! __name_of_generic {
    ($function:path) => {
        ::core::option::Option::None
    };
}

/// The result of a call that has found no method but the check's own.
#[derive(Default)]
pub struct Vacant;

/// The result of a call on a witness whose trait is not in scope.
pub struct Missing;

#[diagnostic::on_unimplemented(
    message = "Rust calls a method here that kernels cannot see",
    label = "a kernel would call another method of this name",
    note = "put `#[func]` on the `impl` block of the method that Rust calls, or give that method another name",
    note = "if it has `#[func]` and shares its name with one of glam's or Eddy's, write `<Type as Trait>::name(..)`"
)]
pub trait IsKnown {}

#[diagnostic::do_not_recommend]
impl IsKnown for Vacant {}

pub fn require_known(_: impl IsKnown) {}

/// Wraps the result of a call on a witness.
pub struct Outcome<T>(pub T);

impl Outcome<Missing> {
    /// The verdict if the trait is not in scope. Method lookup tries this before [`InScope`].
    pub fn verdict(self) -> Missing {
        Missing
    }
}

pub trait InScope: Sized {
    fn verdict(self) -> Vacant {
        Vacant
    }
}

impl<T> InScope for Outcome<T> {}

/// The fallback for every offer except that of a trait's method which takes `&mut self`.
pub trait Immutable {
    fn mutable_witness<S, N>(&self, _: S, nobody: N) -> Kept<N> {
        Kept(nobody)
    }
}

impl<T> Immutable for T {}

/// The fallback for every offer except that of a generic method, which must give its witness's arguments a type.
pub trait Inferred {
    fn __eddy_argument<T>(&self, argument: T) -> T {
        argument
    }
}

impl<T> Inferred for T {}

/// A witness that is called through `&mut`.
pub struct Lent<W>(pub W);

impl<W> Lent<W> {
    pub fn receiver(&mut self) -> &mut W {
        &mut self.0
    }
}

/// A witness that is called by value.
pub struct Kept<W>(W);

impl<W> Kept<W> {
    pub fn receiver(self) -> W {
        self.0
    }
}

/// Fails to build unless `receiver.method(..)` means a method that kernels know, or one that the checker will refuse.
/// `$name` is the method's [`Name`], and `$rivals` a module from [`rivals!`](crate::__rivals).
#[doc(hidden)]
#[macro_export]
macro_rules! __check_method {
    ($receiver:expr, $method:ident, $name:ty, $rivals:ident, $($args:expr),*) => {{
        use $crate::__private::lookup::{self as __eddy, InScope as _, Inferred as _, Step as _, Uncontested as _};
        let found = __eddy::search::<$name, _>(&$receiver).__eddy_step().__eddy_step();
        {
            use $rivals::RenameTheOtherMethodOrGiveItsImplFunc as _;
            let earlier = __eddy::earlier(found, $rivals::Nobody);
            __eddy::require_known(earlier.0.$method($($args),*));
            __eddy::require_known(earlier.1.$method($($args),*));
            __eddy::require_known(earlier.2.$method($($args),*));
            __eddy::require_known(earlier.3.$method($($args),*));
            __eddy::require_known(earlier.4.$method($($args),*));
            __eddy::require_known(earlier.5.$method($($args),*));
            __eddy::require_known(earlier.6.$method($($args),*));
        }
        let (offer, subject) = __eddy::Settled(found.__eddy_step()).__eddy_offer();
        {
            use {__eddy::Immutable as _, $rivals::MutableFallback as _};
            let witness = offer.mutable_witness(subject, $rivals::Nobody);
            __eddy::require_known(__eddy::Outcome(witness.receiver().$method($(offer.__eddy_argument($args)),*)).verdict());
        }
        {
            use $rivals::Fallback as _;
            let witness = offer.witness(subject, $rivals::Nobody);
            __eddy::require_known(__eddy::Outcome(witness.$method($(offer.__eddy_argument($args)),*)).verdict());
        }
    }};
}

/// Declares the module that [`check_method!`](crate::__check_method) takes, for some methods with their parameters'
/// types.
#[doc(hidden)]
#[macro_export]
macro_rules! __rivals {
    ($module:ident, $($name:ident($($param:tt)*))*) => {
        mod $module {
            use $crate::__private::lookup::{Missing, Vacant};
            pub struct Nobody;
            impl Nobody {
                $(pub fn $name(self, $(_: $param),*) -> Vacant { Vacant })*
            }
            // rustc shows this name where a call is ambiguous.
            pub trait RenameTheOtherMethodOrGiveItsImplFunc: Sized {
                $(fn $name(self, $(_: $param),*) -> Vacant { Vacant })*
            }
            impl<T> RenameTheOtherMethodOrGiveItsImplFunc for T {}
            pub trait Fallback {
                $(fn $name(&mut self, $(_: $param),*) -> Missing { Missing })*
            }
            impl<T> Fallback for T {}
            // On a `&mut`, rustc finds this after a method that takes `&mut self`.
            pub trait MutableFallback {
                $(fn $name(&self, $(_: $param),*) -> Missing { Missing })*
            }
            impl<T> MutableFallback for &mut T {}
        }
    };
}

/// Fails to build unless `Some` is `Option`'s.
#[doc(hidden)]
#[macro_export]
macro_rules! __check_some {
    ($some:path) => {
        let ($some(()) | ::core::option::Option::None) = ::core::option::Option::Some(());
    };
}

/// Fails to build unless `None` is `Option`'s.
#[doc(hidden)]
#[macro_export]
macro_rules! __check_none {
    ($none:path) => {
        let _: ::core::option::Option<$crate::__private::lookup::Vacant> = $none;
    };
}

/// A glob of these is ambiguous with any other macro of the same name.
pub mod kernels_have_only_the_standard_macros {
    pub use std::{
        assert, assert_eq, assert_ne, cfg, debug_assert, debug_assert_eq, debug_assert_ne, matches, panic, println,
        unreachable,
    };
}

#[diagnostic::on_unimplemented(
    message = "this `par` is not Eddy's",
    note = "in the head of a `for` loop a kernel takes `par` for Eddy's; give your function another name"
)]
pub trait IsParallel {}

#[diagnostic::do_not_recommend]
impl<I> IsParallel for Iterations<I> {}

pub fn parallel<I: IsParallel>(iterations: I) -> I {
    iterations
}
