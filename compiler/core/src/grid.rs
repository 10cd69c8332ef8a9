//! The size of a `par` loop that only the device knows.

use crate::ir::{Builder, Memory, Value};

/// The word of the frame at which a task's extents start, when only the device knows them. The task
/// before it is serial, and ends by writing them.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Grid(pub u32);

impl Grid {
    /// The most iterations of one `par` loop, which leaves a GPU room to round up. The front end checks it.
    pub const MAX_ITERATIONS: u32 = u32::MAX - (1 << 18);

    /// The message of the fault beyond that.
    pub fn too_many() -> String {
        format!("a `par` loop can have at most {} iterations", Self::MAX_ITERATIONS)
    }

    /// Emits the code that fills the grid in.
    pub(crate) fn write(self, b: &mut Builder, frame: Memory, extents: &[Value]) {
        for (word, &extent) in (self.0..).zip(extents) {
            b.store(frame, 0_u32.into(), word.into(), extent);
        }
    }
}
