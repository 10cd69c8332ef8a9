//! The syntax tree of Eddy's kernel language.
//!
//! A [`Function`] is a small, resolved subset of Rust: variables and labels are numbered, and each
//! name that only rustc can resolve is an index into a link table. The macros build the tree with
//! the `parse` feature and store it in the user's binary as bytes. This crate knows no types.
//!
//! It is an implementation detail of `eddy_runtime`, with no stable API.

mod ast;
#[cfg(feature = "parse")]
pub mod parse;

pub use ast::*;

/// Encodes functions for [`decode`].
pub fn encode(functions: &[Function]) -> Vec<u8> {
    postcard::to_allocvec(functions).expect("a syntax tree holds only plain data")
}

/// Decodes what [`encode`] of the same build wrote.
pub fn decode(bytes: &[u8]) -> Vec<Function> {
    postcard::from_bytes(bytes).expect("the macros and the compiler are released together")
}
