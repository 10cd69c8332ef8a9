//! The cases of marching cubes, which are private to the fluids.

#[path = "../../../plugin/fluid/src/look/cubes.rs"]
mod source;

use std::collections::HashMap;

use source::{cases, offset};

use super::*;

#[test]
fn any_solid_gets_a_closed_surface_that_faces_out() {
    let is_inside = |node: IVec3| {
        let hash = (node.dot(ivec3(1, 31, 961)) as u32).wrapping_mul(0x9E37_79B9);
        node.min_element() > 0 && node.max_element() < 24 && (hash ^ hash >> 15).wrapping_mul(0x85EB_CA6B) >> 31 == 1
    };
    let (cases, mut seen, mut edges, mut volume) = (cases(), [false; 256], HashMap::new(), 0);
    for cell in ndrange(IVec3::ZERO, IVec3::splat(24)) {
        let number = (0..8).map(|corner| usize::from(is_inside(cell + offset(corner))) << corner).sum::<usize>();
        seen[number] = true;
        for triangle in &cases[number].triangles[..cases[number].count as usize] {
            assert!(triangle.iter().all(|it| is_inside(cell + offset(it.x)) && !is_inside(cell + offset(it.y))));
            let [a, b, c] = triangle.map(|edge| 2 * cell + offset(edge.x) + offset(edge.y));
            volume += a.dot(b.cross(c));
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry((from, to)).or_insert(0) += 1;
            }
        }
    }
    assert_eq!(seen, [true; 256]);
    assert!(edges.iter().all(|(&(from, to), count)| edges.get(&(to, from)) == Some(count)));
    let share = volume as f32 / 48.0 / 23_f32.powi(3);
    assert!((0.3..0.5).contains(&share), "{share}");
}
