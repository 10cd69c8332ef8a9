//! Makes rustc's trait solver search for the offer that a method call means.
//!
//! Stable Rust has no specialisation, so each choice among cases is a method lookup. A [`Stage`] dereferences to the
//! stage of the next case, and implements [`Step`] only if its own case applies. So the first case that applies gives
//! the result.

use std::marker::PhantomData;
use std::ops::Deref;

use super::any;
use super::library::{Concrete, Floats, Has, Integers, Unchecked};
use crate::{Element, Global};

/// A method's name, as its hash and as the length of the shortest vector that has it as a swizzle, or else zero.
pub struct Name<const HASH: u64, const SWIZZLE: usize>;

/// An *offer*: says that kernels know a method of `Receiver` with this name. `Tier` says who defines the method, and
/// `Kind` how it takes `self`. `By` is a type that only this offer has, and its method `witness` returns the witness.
///
/// The only missing offer that a search can ask for is [`Contested`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot tell apart the methods of this name that several traits give `{Receiver}`",
    label = "it has more than one `#[func]` of this name",
    note = "write `<Type as Trait>::name(..)`, or rename one of them",
    note = "if the receiver holds a number whose type is still open, give it one, as in `2_i32`"
)]
pub trait Offers<Tier, Kind, By, Receiver> {}

/// The tier of an inherent method.
pub struct Own;
/// The tier of a trait of glam's or Eddy's.
pub struct Supplied;
/// The tier of a `#[func] impl` of the user's trait.
pub struct Implemented;
/// The tier of a default method of a `#[func] trait`.
pub struct Provided;
/// The tier of the traits in Rust's prelude, and of the extension's.
pub struct Prelude;

/// This type and the next three are the *kinds*, which say how a method takes `self`.
pub struct ByValue;
pub struct ByRef;
pub struct ByMut;
/// An array's method that belongs to slices, which rustc tries last.
pub struct AsSlice;

/// This type and the next three are the *routes*, which say what leads from a call's receiver to the value: nothing,
/// `&`, `&mut` or a `Global`.
pub struct Direct;
pub struct Shared;
pub struct Exclusive;
pub struct InGlobal;

/// The three kinds, in the order in which rustc tries them on this route.
pub trait Route {
    type First;
    type Second;
    type Third;
}

/// The receiver types that rustc tries before the one at `POSITION`, padded with `N`. If the value is behind several
/// pointers, the first is `Whole`, the type of the whole receiver. At the last position one of them is `Inner`.
pub trait Earlier<const POSITION: u8, R, N, Whole = N, Inner = N> {
    type Types;
}

/// The route of a receiver `X` that has several pointers, of which the innermost has the route `Last`.
pub struct Beyond<X, Last>(PhantomData<(X, Last)>);

impl<X, Last: Route> Route for Beyond<X, Last> {
    type First = Last::First;
    type Second = Last::Second;
    type Third = Last::Third;
}

impl<X, Last, const POSITION: u8, R, N, Inner> Earlier<POSITION, R, N, N, Inner> for Beyond<X, Last>
where
    Last: Earlier<POSITION, R, N, X, Inner>,
{
    type Types = Last::Types;
}

/// The route to the member of a wrapper `X`, which has the route `W`. rustc tries all of that route first.
pub struct Through<X, W>(PhantomData<(X, W)>);

impl<'a, X: 'a, W: Earlier<3, &'a X, N>, R, N> Earlier<0, &'a R, N> for Through<X, W> {
    type Types = W::Types;
}

impl<'a, X: 'a, W: Earlier<3, &'a X, N, N, R>, R, N> Earlier<1, &'a R, N> for Through<X, W> {
    type Types = W::Types;
}

/// Gives each route its kinds and four groups of receiver types. Each later position comes after one more group.
macro_rules! routes {
    ($($route:ident $(: $bound:path)?, $first:ident $second:ident $third:ident, $groups:tt;)*) => {$(
        impl Route for $route {
            type First = $first;
            type Second = $second;
            type Third = $third;
        }
        routes!(@positions $route [Sized $(+ $bound)?] $groups);
    )*};
    (@positions $route:ident $bounds:tt [$zero:ty, [$($a:ty),*], $b:ty, $c:ty]) => {
        routes!(@one $route $bounds 0 (Whole, $zero, N, N, N, N, N));
        routes!(@one $route $bounds 1 (Whole, $zero, $($a,)* N, N));
        routes!(@one $route $bounds 2 (Whole, $zero, $($a,)* $b, N));
        routes!(@one $route $bounds 3 (Whole, $zero, $($a,)* $b, $c));
    };
    (@one $route:ident [$($bounds:tt)*] $position:literal $types:ty) => {
        impl<'a, R: $($bounds)*, N, Whole, Inner> Earlier<$position, &'a R, N, Whole, Inner> for $route {
            type Types = $types;
        }
    };
}

routes! {
    Direct, ByValue ByRef ByMut, [Inner, [R, N, N], &'a R, &'a mut R];
    Shared, ByRef ByValue ByMut, [Inner, [&'a R, &'a &'a R, &'a mut &'a R], R, &'a mut R];
    Exclusive, ByMut ByValue ByRef, [Inner, [&'a mut R, &'a &'a mut R, &'a mut &'a mut R], R, &'a R];
    InGlobal: Element, ByValue ByRef ByMut, [&'a Global<R>, [R, Inner, N], &'a R, &'a mut R];
}

/// The route of a call that is left to the checker.
impl<R, N> Earlier<0, R, N> for Unchecked {
    type Types = (N, N, N, N, N, N, N);
}

/// A type that rustc dereferences when it looks for a method.
pub trait Pointer {
    type Target;
    type Route;
}

impl<T> Pointer for &T {
    type Target = T;
    type Route = Shared;
}

impl<T> Pointer for &mut T {
    type Target = T;
    type Route = Exclusive;
}

impl<T: Element> Pointer for Global<T> {
    type Target = T;
    type Route = InGlobal;
}

/// Case number `CASE` of a choice. `State` holds what the search has found so far.
pub struct Stage<const CASE: u8, State>(PhantomData<State>);

impl<const CASE: u8, State> Clone for Stage<CASE, State> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<const CASE: u8, State> Copy for Stage<CASE, State> {}

macro_rules! cases {
    ($case:literal $next:literal $($rest:literal)*) => {
        impl<State> Deref for Stage<$case, State> {
            type Target = Stage<$next, State>;

            fn deref(&self) -> &Self::Target {
                any()
            }
        }
        cases!($next $($rest)*);
    };
    ($last:literal) => {};
}

cases!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25);

/// Leads from a case that applies to the next choice. `Via` holds those parameters of an `impl` that its stage lacks.
pub trait Step<Via> {
    type Next;

    fn __eddy_step(&self) -> Self::Next {
        any()
    }
}

/// The first choice follows the pointers of the receiver `X`, for the name `M`.
pub struct Peeling<M, X>(PhantomData<(M, X)>);
/// The second choice finds the tier and the position of the offer for the value `R`.
pub struct Seeking<M, Route, R>(PhantomData<(M, Route, R)>);
/// The third choice finds the offer's witness.
pub struct Found<M, Route, R, Tier, Kind, const POSITION: u8>(PhantomData<(M, Route, R, Tier, Kind)>);

pub fn search<M, X>(_receiver: &X) -> Stage<0, Peeling<M, X>> {
    any()
}

pub fn earlier<'a, M, Route: Earlier<POSITION, &'a R, N>, R: 'a, Tier, Kind, const POSITION: u8, N>(
    _found: Stage<0, Found<M, Route, R, Tier, Kind, POSITION>>,
    _nobody: N,
) -> Route::Types {
    any()
}

type Behind<X> = <X as Pointer>::Target;

type RouteOf<X> = <X as Pointer>::Route;

macro_rules! peeling {
    ($($case:literal: $route:ty, $last:ty, [$($pointer:ty),*];)*) => {$(
        impl<M, X> Step<()> for Stage<$case, Peeling<M, X>> where $($pointer: Pointer,)* $last: Pointer {
            type Next = Stage<0, Seeking<M, $route, Behind<$last>>>;
        }
    )*};
}

peeling! {
    0: Beyond<X, RouteOf<Behind<Behind<X>>>>, Behind<Behind<X>>, [X, Behind<X>];
    1: Beyond<X, RouteOf<Behind<X>>>, Behind<X>, [X];
    2: RouteOf<X>, X, [];
}

impl<M, X> Step<()> for Stage<3, Peeling<M, X>> {
    type Next = Stage<0, Seeking<M, Direct, X>>;
}

type Skipped<M, R> = Stage<0, Found<M, Unchecked, R, Unchecked, Unchecked, 0>>;

/// The cases in which a `#[func] impl` of the user's trait has the name too, for a receiver type that comes before that
/// of the inherent method. They are left to the checker, which sees both methods and takes one only if that is safe.
macro_rules! rivalries {
    ($($case:literal: $kind:ty;)*) => {$(
        impl<M, W: Route, R, K, B, C> Step<(K, B, C)> for Stage<$case, Seeking<M, W, R>>
        where
            M: Offers<Own, K, B, R> + Offers<Implemented, $kind, C, R>,
        {
            type Next = Skipped<M, R>;
        }
    )*};
}

rivalries! {
    1: W::First;
    3: W::Second;
    5: W::Third;
}

macro_rules! positions {
    ($($case:literal: $tier:ident $position:literal $kind:ty;)*) => {$(
        impl<M: Offers<$tier, $kind, B, R>, W: Route, R, B> Step<B> for Stage<$case, Seeking<M, W, R>> {
            type Next = Stage<0, Found<M, W, R, $tier, $kind, $position>>;
        }
    )*};
}

positions! {
    0: Own 0 W::First;
    2: Own 1 W::Second;
    4: Own 2 W::Third;
    6: Own 3 AsSlice;
    7: Supplied 0 W::First;
    8: Supplied 1 W::Second;
    9: Supplied 2 W::Third;
    10: Implemented 0 W::First;
    11: Implemented 1 W::Second;
    12: Implemented 2 W::Third;
    13: Provided 0 W::First;
    14: Provided 1 W::Second;
    15: Provided 2 W::Third;
    16: Prelude 0 W::First;
    17: Prelude 1 W::Second;
    18: Prelude 2 W::Third;
    19: Prelude 3 AsSlice;
}

/// The class of the extension's types that dereference to their one member.
pub struct Wrappers;

/// A wrapper has the methods of its member, after all its own. The checker refuses those of the user's traits, and
/// those that take `&mut self`.
macro_rules! wrapped {
    ($($case:literal: $tier:ident $position:literal $kind:ty;)*) => {$(
        impl<M: Offers<$tier, $kind, B, R::Target>, W, R: Deref<Target: Sized>, B> Step<B> for Stage<$case, Seeking<M, W, R>>
        where
            Wrappers: Has<R>,
        {
            type Next = Stage<0, Found<M, Through<R, W>, R::Target, $tier, $kind, $position>>;
        }
    )*};
}

wrapped! {
    20: Own 0 ByValue;
    21: Own 1 ByRef;
    22: Supplied 0 ByValue;
    23: Supplied 1 ByRef;
}

/// The member can also have a method with no offer, such as an operator's.
impl<M, W, R> Step<()> for Stage<24, Seeking<M, W, R>>
where
    Wrappers: Has<R>,
{
    type Next = Stage<0, Found<M, W, R, Unchecked, Unchecked, 3>>;
}

/// With no offer the checker refuses the call, or finds it among the bounds of a generic type.
impl<M, W, R> Step<()> for Stage<25, Seeking<M, W, R>> {
    type Next = Skipped<M, R>;
}

impl<M: Offers<Own, K, B, R>, W, R, K, B, const P: u8> Step<B> for Stage<0, Found<M, W, R, Own, K, P>> {
    type Next = (B, PhantomData<R>);
}

/// The cases of a number, whose type may still be unknown, so that it fits many offers. The trait is then taken from
/// the offer of a common type.
macro_rules! numbers {
    ($($case:literal: $class:ident $common:ty;)*) => {$(
        impl<M: Offers<T, K, B, $common>, W, R, T, K, B, const P: u8> Step<B> for Stage<$case, Found<M, W, R, T, K, P>>
        where
            $class: Has<R>,
        {
            type Next = (B, PhantomData<$common>);
        }
    )*};
}

numbers! {
    1: Floats f32;
    2: Integers i32;
    3: Integers u32;
}

impl<M, W, R, T, K, const P: u8> Step<()> for Stage<4, Found<M, W, R, T, K, P>>
where
    Integers: Has<R>,
{
    type Next = (Unchecked, ());
}

/// A generic type has the methods of its bounds, whether those traits are in scope or not.
impl<M: Offers<T, K, B, R>, W, R: Concrete, T, K, B, const P: u8> Step<B> for Stage<5, Found<M, W, R, T, K, P>> {
    type Next = (B, PhantomData<R>);
}

impl<M, W, R, T, K, const P: u8> Step<()> for Stage<6, Found<M, W, R, T, K, P>> {
    type Next = (Unchecked, ());
}

/// The result of a search: an offer, and the subject that its witness takes.
pub struct Settled<T>(pub T);

/// The type that rustc infers for an offer while several fit. That makes the build fail with the message of [`Offers`].
pub struct Contested;

impl<S> Settled<(Contested, S)> {
    /// Method lookup tries this before [`Uncontested`].
    pub fn __eddy_offer(self) -> (Unchecked, ()) {
        any()
    }
}

pub trait Uncontested<T>: Sized {
    fn __eddy_offer(self) -> T {
        any()
    }
}

impl<T> Uncontested<T> for Settled<T> {}
