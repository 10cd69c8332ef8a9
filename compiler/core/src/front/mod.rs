//! The front end, which infers the types of a kernel and of all that it calls, and lowers it to IR.
//!
//! | module | job |
//! |---|---|
//! | `ty`, `enums`, `marks`, `glam` | The types of the kernel language |
//! | `definition`, `edits` | The functions that kernels can call, as built and as hot-reloaded |
//! | `extension` | The types and functions that a game engine adds |
//! | `check` | Type inference, and the choice of the function behind each call |
//! | `lower` | From a typed syntax tree to one IR function |
//! | `form`, `signature` | Descriptions of a type, for a program's signature, for shaders and for snapshots |

mod check;
mod definition;
mod edits;
mod enums;
mod extension;
mod form;
mod glam;
mod lower;
mod marks;
mod signature;
mod ty;

pub use check::Entry;
pub use definition::{Facts, Item, Link, Method, Origin};
pub use edits::{Edits, Replacement, check_alone, evaluate, instantiate};
pub use extension::Extension;
pub use form::Form;
pub use lower::Instantiation;
pub(crate) use lower::lower;
pub use lower::recovery::all_errors;
pub use ty::{LangItem, Scalar, Traits, Ty};
