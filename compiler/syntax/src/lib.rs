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

/// The length of the shortest of glam's vectors that has a swizzle of this name, such as `yx` or `with_xz`.
pub fn swizzle_size(name: &str) -> Option<usize> {
    let axes = name.strip_prefix("with_").unwrap_or(name);
    let lanes = axes.chars().map(|axis| "xyzw".find(axis)).collect::<Option<Vec<_>>>()?;
    let size = lanes.iter().max()? + 1;
    let size = if axes == name { size.max(2) } else { size.max(lanes.len() + 1) };
    Some(size).filter(|&size| size <= 4 && (2..=4).contains(&lanes.len()))
}

/// The number that stands for a method's name in a type: its FNV-1a hash.
pub fn name_number(name: &str) -> u64 {
    name.bytes().fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// The message for a function that calls itself.
pub fn recursion(name: &str) -> String {
    format!("`{name}` calls itself, and kernels cannot recurse; write it as a loop")
}

/// Encodes functions for [`decode`].
pub fn encode(functions: &[Function]) -> Vec<u8> {
    postcard::to_allocvec(functions).expect("a syntax tree holds only plain data")
}

/// Decodes what [`encode`] of the same build wrote.
pub fn decode(bytes: &[u8]) -> Vec<Function> {
    postcard::from_bytes(bytes).expect("the macros and the compiler are released together")
}

/// The trait of `std::ops` that has this method.
pub fn operator_trait(method: &str) -> Option<&'static str> {
    let traits = ["Add", "AddAssign", "Div", "DivAssign", "Mul", "MulAssign", "Neg", "Sub", "SubAssign"];
    traits.into_iter().find(|name| name.eq_ignore_ascii_case(&method.replace('_', "")))
}
