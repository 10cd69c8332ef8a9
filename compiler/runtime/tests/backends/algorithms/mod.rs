//! The parallel algorithms.

mod scan;

use super::*;

/// Element `index` of a reproducible stream of words.
fn noise(index: i32, stream: u32) -> u32 {
    let word = (index as u32 ^ stream.wrapping_mul(0x9E37_79B9)).wrapping_mul(0x85EB_CA6B);
    (word ^ word >> 15).wrapping_mul(0xC2B2_AE35).rotate_left(13)
}

/// 0, 1, and each of `edges` with its two neighbours.
fn sizes_around(edges: &[i32]) -> Vec<i32> {
    [0, 1].into_iter().chain(edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1])).collect()
}
