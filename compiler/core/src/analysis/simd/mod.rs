//! What is known about a task when adjacent iterations run in the lanes of a vector.

pub mod addresses;
pub mod pieces;
pub mod shapes;
pub mod widths;
