//! The front end: infers the types of a kernel and of all that it calls, and lowers it to IR.

mod check;
mod definition;
mod edits;
mod form;
mod glam;
mod lower;
mod marks;
mod signature;
mod ty;

pub use check::Entry;
pub use definition::{Facts, Item, Link, Method, Origin};
pub use edits::{Edits, Replacement, check_alone, evaluate, instantiate};
pub use form::Form;
pub(crate) use lower::{Lowered, lower};
pub use ty::{Scalar, Traits, Ty};
