//! Eddy's compiler: from a kernel's syntax tree to a [`Program`], and from its tasks to naga
//! modules, LLVM objects and C. It knows no device and does no I/O.
//!
//! It is an implementation detail of `eddy_runtime`, with no stable API.

mod analysis;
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
mod program;

pub use error::Error;
pub use front::Instantiation;
pub use grid::Grid;
pub use layout::{Layout, Members};
pub use options::{Observer, Options};
pub use passes::differentiate::{Argument, Dependence, Differentiable, Marks, Request, STACK_IS_FULL, Sizes, Sweep};
pub use program::{
    Bits, Buffer, DataType, FINGERPRINT, LoadError, Location, Packing, Program, Role, Signature, Site, Structure, Task,
    log,
};

include!(concat!(env!("OUT_DIR"), "/methods.rs"));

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

/// Checks a kernel, and gives the form from which its derivatives are compiled.
pub fn differentiable(
    kernel: &'static front::Item,
    methods: &[&'static front::Method],
    given: Instantiation,
) -> Result<Differentiable, Error> {
    front::lower(kernel, methods, given).map(Differentiable::new)
}
