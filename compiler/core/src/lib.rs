//! Eddy's compiler: from a kernel's syntax tree to a [`Program`], and from its tasks to naga
//! modules, LLVM objects and C. It knows no device and does no I/O.
//!
//! It is an implementation detail of `eddy_runtime`, with no stable API.

pub mod back;
mod error;
pub mod float_mode;
pub mod front;
mod grid;
pub mod interpret;
pub mod ir;
mod layout;
mod options;
mod passes;
pub mod portable;
mod program;
mod site;

pub use error::{Error, Location};
pub use grid::Grid;
pub use layout::{Layout, Members};
pub use options::{Observer, Options};
pub use program::{Buffer, Program, Role, Signature, Task};
pub use site::{Site, log};

include!(concat!(env!("OUT_DIR"), "/methods.rs"));

/// A hash of this crate's sources. Code that was generated under another may be stale.
pub const FINGERPRINT: &str = env!("EDDY_FINGERPRINT");

/// What one compilation of a kernel is for.
#[derive(Clone, Copy, Default)]
pub struct Instantiation<'a> {
    /// Its generic arguments.
    pub generics: &'a [front::Ty],
    /// The layout of each buffer among its arguments. Those that it lacks are plain.
    pub layouts: &'a [Layout],
    /// How its source has changed since the build.
    pub edits: Option<&'a dyn front::Edits>,
}

/// Checks and compiles a kernel. `methods` holds every function of a `#[func] impl` block.
pub fn compile(
    kernel: &'static front::Item,
    methods: &[&'static front::Method],
    given: Instantiation,
    options: Options,
    observer: Observer,
) -> Result<Program, Error> {
    Ok(passes::pipeline(front::lower(kernel, methods, given)?, options, observer))
}
