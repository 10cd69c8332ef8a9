//! Where the pieces of a mesh touch or overlap, faces lie inside the solid. They must not count as its surface.

use std::collections::VecDeque;

use bevy::prelude::*;
use bevy_eddy::ndrange;

use super::Sample;

/// A point on the true surface, and the normal there.
#[derive(Clone, Copy)]
struct Foot {
    point: Vec3,
    normal: Vec3,
}

/// Gives each sample that is `at_seam` the nearest of the pieces of surface that the others have found.
pub(super) fn close(samples: &mut [Sample], at_seam: &[bool], counts: IVec3) {
    if !at_seam.contains(&true) {
        return;
    }
    let index = |cell: IVec3| ((cell.x * counts.y + cell.y) * counts.z + cell.z) as usize;
    let cells = || ndrange(IVec3::ZERO, counts);
    let mut feet = Vec::from_iter(cells().map(|cell| {
        let Sample { normal, distance, .. } = samples[index(cell)];
        (!at_seam[index(cell)]).then(|| Foot { point: cell.as_vec3() - distance * normal, normal })
    }));
    let mut waiting = VecDeque::from_iter(cells().filter(|&cell| !at_seam[index(cell)]));
    while let Some(cell) = waiting.pop_front() {
        let Some(foot) = feet[index(cell)] else { continue };
        let neighbours = IVec3::AXES.into_iter().flat_map(|axis| [cell - axis, cell + axis]);
        for next in
            neighbours.filter(|&next| next.min_element() >= 0 && next.cmplt(counts).all() && at_seam[index(next)])
        {
            let way = |foot: Foot| foot.point.distance(next.as_vec3());
            if feet[index(next)].is_none_or(|old| way(foot) + 0.01 < way(old)) {
                feet[index(next)] = Some(foot);
                waiting.push_back(next);
            }
        }
    }
    for cell in cells().filter(|&cell| at_seam[index(cell)]) {
        let Some(Foot { point, normal }) = feet[index(cell)] else { continue };
        let way = point - cell.as_vec3();
        // A neighbour's point is off to one side, which matters close to the surface.
        let way = if way.length() < 2.0 && way.dot(normal) > 0.0 { way.project_onto_normalized(normal) } else { way };
        samples[index(cell)] =
            Sample { normal: way.normalize_or(normal), distance: -way.length(), depth: way.length() + 1.0 };
    }
}
