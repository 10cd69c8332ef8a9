//! Finds the regions of fluid that touch no air, whose matrix is singular, by a parallel union-find.

use glam::IVec2;

use super::multigrid::{GridLaplacian, Level};
use crate::{Field, atomic_compare_exchange, func, ndrange, par};

/// The unused slot that stands for the air. It is the lowest, so it stays a root.
pub(super) const AIR: i32 = 0;

/// Anchors one cell of each such region. `parents` has its own slot for each fluid cell with no
/// anchor, and [`AIR`] for every other.
#[func]
pub(super) fn anchor_sealed_regions<const N: usize>(
    laplacian: &mut GridLaplacian<N>,
    level: Level,
    parents: &mut Field<i32>,
) {
    for at in par(ndrange(IVec2::ZERO, level.colours_and_pairs())) {
        let slot = level.slot(at.y, at.x);
        for axis in 0..N {
            if laplacian.weights[axis][slot] > 0.0 {
                unite(parents, slot, level.slot(at.y, at.x - GridLaplacian::<N>::stride(level, axis)));
            }
        }
    }
    for slot in par(AIR + 1..level.end_slot()) {
        if parents[slot] == slot {
            laplacian.anchors[slot] = 1.0;
        }
    }
}

/// A parent is always lower than its child, and only a compare-exchange changes a root. So a stale
/// read costs another round, and nothing else.
#[func]
fn unite(parents: &mut Field<i32>, mut a: i32, mut b: i32) {
    loop {
        (a, b) = (root(parents, a), root(parents, b));
        let (low, high) = (a.min(b), a.max(b));
        if low == high {
            break;
        }
        (a, b) = (low, atomic_compare_exchange(&mut parents[high], high, low));
        if b == high {
            break;
        }
    }
}

/// It halves the path on the way.
#[func]
fn root(parents: &mut Field<i32>, mut slot: i32) -> i32 {
    let mut parent = parents[slot];
    while parent != slot {
        let grandparent = parents[parent];
        if grandparent != parent {
            parents[slot] = grandparent;
        }
        (slot, parent) = (parent, grandparent);
    }
    slot
}
