//! The cases of marching cubes, worked out from the cube.
//!
//! Bit `axis` of a corner's number is its place along that axis, and bit `corner` of a case says that it is inside.

use bevy_eddy::prelude::*;

/// The triangles in one cube, anticlockwise from outside. Each vertex is on an edge, from a corner inside to one outside.
#[derive(Element, Clone, Copy, Default)]
pub(super) struct Case {
    pub count: i32,
    pub triangles: [[IVec2; 3]; 5],
}

pub(super) fn cases() -> Vec<Case> {
    (0..256).map(case).collect()
}

fn case(inside: i32) -> Case {
    let (mut cuts, mut case) = (cuts(inside), Case::default());
    while let Some((first, mut last)) = cuts.pop() {
        // The cuts join in rings, and each ring is a fan.
        while let Some(next) = cuts.iter().position(|&(from, _)| from == last) {
            let (from, to) = cuts.swap_remove(next);
            if to == first {
                break;
            }
            case.triangles[case.count as usize] = [first, from, to];
            (case.count, last) = (case.count + 1, to);
        }
    }
    case
}

/// The lines in which the surface meets the faces, from edge to edge. Each cuts off one run of corners that are inside.
/// That depends on the face alone, so two cubes agree on it, and the surface has no holes.
fn cuts(inside: i32) -> Vec<(IVec2, IVec2)> {
    let (is_inside, mut cuts) = (|corner: i32| inside >> corner & 1 == 1, Vec::new());
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let (u, v) = (1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3));
        // Anticlockwise from outside the cube.
        let ring = if side == 1 { [0, u, u | v, v] } else { [0, v, u | v, u] }.map(|corner| corner | side << axis);
        let corner = |place: usize| ring[place % 4];
        for before in (0..4).filter(|&place| !is_inside(corner(place)) && is_inside(corner(place + 1))) {
            let after = (before + 2..).find(|&place| !is_inside(corner(place))).expect("the ring comes round");
            cuts.push((ivec2(corner(before + 1), corner(before)), ivec2(corner(after - 1), corner(after))));
        }
    }
    cuts
}

#[func]
pub(super) fn offset(corner: i32) -> IVec3 {
    ivec3(corner & 1, corner >> 1 & 1, corner >> 2)
}
