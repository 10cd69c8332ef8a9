//! The size of a `par` loop that only the device knows.

use serde::{Deserialize, Serialize};

/// The word of the frame at which a task's extents start, if only the device knows them. The task before that one is
/// serial, and ends by writing the extents there.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Grid(pub u32);

impl Grid {
    /// The most iterations of one `par` loop, which leaves a GPU room to round up. The front end checks it.
    pub const MAX_ITERATIONS: u32 = u32::MAX - (1 << 18);

    /// The most iterations of a loop that has `par` loops inside, each of which is a workgroup on a GPU.
    pub const MAX_TILES: u32 = 1 << 28;

    /// The message of the fault for a loop that has more iterations.
    pub fn too_many() -> String {
        format!("a `par` loop can have at most {} iterations", Self::MAX_ITERATIONS)
    }
}
