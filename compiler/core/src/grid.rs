//! How a GPU spreads a task's iterations over workgroups.

use crate::ir::{Binary, Builder, Memory, Value};

/// Where in the frame a task's size is, when only the device knows it: the number of iterations,
/// three extents, and the workgroups along `x`, `y` and `z`.
#[derive(Clone, Copy, Debug)]
pub struct Grid(pub u32);

impl Grid {
    /// The invocations in a workgroup.
    pub const GROUP_SIZE: u32 = 64;
    /// A dispatch has at most 65,535 groups along an axis, so a long one wraps into rows.
    pub const GROUPS_IN_ROW: u32 = 1 << 12;
    /// The most iterations of one task on a GPU.
    pub const MAX_ITERATIONS: u32 = u32::MAX - Self::GROUP_SIZE * Self::GROUPS_IN_ROW;
    /// The number of iterations in a grid whose extents give more. It has one workgroup, to report that.
    pub const TOO_MANY: u32 = u32::MAX;

    /// Where the extents start.
    pub const EXTENTS: u32 = 1;
    /// Where the workgroups start.
    pub const GROUPS: u32 = 4;
    pub(crate) const WORDS: u32 = 7;

    /// The workgroups along `x` and `y`, for a size that the host knows.
    pub fn workgroups(iterations: u32) -> [u32; 2] {
        let groups = iterations.div_ceil(Self::GROUP_SIZE);
        [groups.min(Self::GROUPS_IN_ROW), groups.div_ceil(Self::GROUPS_IN_ROW)]
    }

    /// Emits the code that fills the grid in.
    pub(crate) fn write(self, b: &mut Builder, frame: Memory, extents: &[Value]) {
        let (mut product, mut room, mut empty) =
            (Value::from(1_u32), Value::from(Self::MAX_ITERATIONS), Value::from(false));
        for &extent in extents {
            let (divisor, is_zero) = (b.binary(Binary::Max, extent, 1_u32), b.binary(Binary::Eq, extent, 0_u32));
            (product, room, empty) = (
                b.binary(Binary::Mul, product, extent),
                b.binary(Binary::Div, room, divisor),
                b.binary(Binary::Or, empty, is_zero),
            );
        }
        let has_room = b.binary(Binary::Ne, room, 0_u32);
        let fits = b.binary(Binary::Or, has_room, empty);
        let (iterations, dispatched) =
            (b.select(fits, product, Self::TOO_MANY.into()), b.select(fits, product, 1_u32.into()));
        let mut rounded_up = |count: Value, size: u32| {
            let padded = b.binary(Binary::Add, count, size - 1);
            b.binary(Binary::Div, padded, size)
        };
        let groups = rounded_up(dispatched, Self::GROUP_SIZE);
        let rows = rounded_up(groups, Self::GROUPS_IN_ROW);
        let groups = [b.binary(Binary::Min, groups, Self::GROUPS_IN_ROW), rows, 1_u32.into()];
        let words = (Self::EXTENTS..).zip(extents.iter().copied()).chain((Self::GROUPS..).zip(groups));
        for (word, value) in words.chain([(0, iterations)]) {
            b.store(frame, 0_u32.into(), (self.0 + word).into(), value);
        }
    }
}
