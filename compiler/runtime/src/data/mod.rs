//! Typed data on a device: the traits of what kernels take, how elements are laid out, and their copies on the host.
//! It knows nothing of kernels, or of the public types of fields.

pub mod arguments;
pub mod cells;
pub mod drawn;
pub mod element;
pub mod encoding;
#[cfg(feature = "extension")]
pub mod extension;
pub mod geometry;
pub mod host_only;
pub mod layout;
mod mirror;
pub mod placement;
pub mod snapshot;
mod transforms;
pub mod tree;
mod tree_plan;
