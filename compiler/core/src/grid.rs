//! How a GPU spreads a task's iterations over workgroups.

use crate::ir::{Binary, Builder, Memory, Value};

/// Where in the frame a task's size is, when only the device knows it: the number of iterations,
/// three extents, and the workgroups along `x`, `y` and `z`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Grid(pub u32);

impl Grid {
    /// The invocations in a workgroup.
    pub const GROUP_SIZE: u32 = 64;
    /// A dispatch has at most 65,535 groups along an axis, so a long one wraps into rows.
    pub const GROUPS_IN_ROW: u32 = 1 << 12;
    /// The most iterations of one `par` loop. The front end checks it.
    pub const MAX_ITERATIONS: u32 = u32::MAX - Self::GROUP_SIZE * Self::GROUPS_IN_ROW;

    /// Where the extents start.
    pub const EXTENTS: u32 = 1;
    /// Where the workgroups start.
    pub const GROUPS: u32 = 4;
    pub(crate) const WORDS: u32 = 7;

    /// The message of the fault beyond that.
    pub fn too_many() -> String {
        format!("a `par` loop can have at most {} iterations", Self::MAX_ITERATIONS)
    }

    /// The workgroups along `x` and `y`, for a size that the host knows.
    pub fn workgroups(iterations: u32) -> [u32; 2] {
        let groups = iterations.div_ceil(Self::GROUP_SIZE);
        [groups.min(Self::GROUPS_IN_ROW), groups.div_ceil(Self::GROUPS_IN_ROW)]
    }

    /// Emits the code that fills the grid in.
    pub(crate) fn write(self, b: &mut Builder, frame: Memory, extents: &[Value]) {
        let iterations =
            extents.iter().fold(1_u32.into(), |product: Value, &extent| b.binary(Binary::Mul, product, extent));
        let mut rounded_up = |count: Value, size: u32| {
            let padded = b.binary(Binary::Add, count, size - 1);
            b.binary(Binary::Div, padded, size)
        };
        let groups = rounded_up(iterations, Self::GROUP_SIZE);
        let rows = rounded_up(groups, Self::GROUPS_IN_ROW);
        let groups = [b.binary(Binary::Min, groups, Self::GROUPS_IN_ROW), rows, 1_u32.into()];
        let words = (Self::EXTENTS..).zip(extents.iter().copied()).chain((Self::GROUPS..).zip(groups));
        for (word, value) in words.chain([(0, iterations)]) {
            b.store(frame, 0_u32.into(), (self.0 + word).into(), value);
        }
    }
}
