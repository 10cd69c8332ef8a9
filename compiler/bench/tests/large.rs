//! The parallel algorithms on large inputs. They are here because this crate is optimised in a debug
//! build too, which the native backend needs at these sizes.

#[path = "../../runtime/tests/common/mod.rs"]
mod common;
#[path = "../../runtime/tests/backends/algorithms/problem.rs"]
mod problem;

use common::*;
use eddy_runtime::prelude::*;
use problem::*;

const HUGE: i32 = 1 << 24;

/// Words in no order.
#[func]
fn noise(index: i32) -> u32 {
    let scramble = |word: u32| (word ^ word >> 15).wrapping_mul(0x85EB_CA6B).rotate_left(13);
    scramble(scramble(index as u32))
}

fn signed_noise(index: i32) -> f32 {
    noise(index) as i32 as f32 / i32::MAX as f32
}

#[kernel]
fn fill_with_noise(words: &mut Field<u32>, mask: u32) {
    for i in par(&words) {
        words[i] = noise(i) & mask;
    }
}

#[test]
fn a_prefix_sum_of_2_to_the_24_is_right() {
    #[kernel]
    fn wrong_steps(sums: &Field<u32>, total: &Global<u32>) -> i32 {
        let mut wrong = (sums[0] != 0) as i32;
        for i in par(sums) {
            let next = if i + 1 < HUGE { sums[i + 1] } else { **total };
            if next.wrapping_sub(sums[i]) != noise(i) {
                wrong += 1;
            }
        }
        wrong
    }
    everywhere(|device| {
        let (mut sum, mut values) = (PrefixSum::new(device, HUGE).unwrap(), Field::zeros(device, HUGE).unwrap());
        fill_with_noise(&mut values, u32::MAX);
        sum.run(&mut values);
        assert_eq!(wrong_steps(&values, &sum.total), 0);
    });
}

#[test]
fn a_sort_of_2_to_the_24_is_right() {
    /// Two passes on a CPU and three on a GPU. The benchmark checks whole words at this size.
    const MASK: u32 = 0xFFF0;
    #[kernel]
    fn number(indices: &mut Field<i32>) {
        for i in par(&indices) {
            indices[i] = i;
        }
    }
    /// Pairs of the input that strictly ascend are all of them, in the one stable order.
    #[kernel]
    fn misplaced(keys: &Field<u32>, indices: &Field<i32>) -> i32 {
        let mut wrong = 0;
        for i in par(keys) {
            let (key, index) = (keys[i], indices[i]);
            let ascends = i == 0 || keys[i - 1] < key || keys[i - 1] == key && indices[i - 1] < index;
            if !ascends || index as u32 >= HUGE as u32 || key != noise(index) & MASK {
                wrong += 1;
            }
        }
        wrong
    }
    on_these_or_soak(&["cpu", "gpu"], |device| {
        let (mut keys, mut indices) = (Field::zeros(device, HUGE).unwrap(), Field::zeros(device, HUGE).unwrap());
        fill_with_noise(&mut keys, MASK);
        number(&mut indices);
        RadixSort::new(device, HUGE).unwrap().sort(&mut keys, &mut indices);
        assert_eq!(misplaced(&keys, &indices), 0);
    });
}

#[test]
fn iterations_stay_nearly_flat_as_the_grid_grows() {
    let sizes = [([24, 25, 1], [200, 201, 1]), ([8, 9, 10], [32, 33, 34])];
    let problems =
        sizes.map(|(small, large)| [SEALED, TANK].map(|it| [small, large].map(|size| Problem::new(size, it))));
    on_these_or_soak(&["cpu", "gpu"], |device| {
        for pair in problems.as_flattened() {
            let [few, more] = pair.each_ref().map(|problem| problem.check(device));
            assert!(more <= few + 2 && more <= 7, "{few} became {more} on {}", pair[1].shape);
        }
    });
}

#[test]
fn iterations_stay_nearly_flat_beside_thin_walls() {
    // The walls are one cell thick. They make a comb, a single winding channel, and one barrier with a gap below it.
    let walls: [fn(IVec3, i32) -> bool; 3] = [
        |at, _| at.x % 5 == 4 && at.y > 1,
        |at, side| at.x % 3 == 2 && if at.x % 2 == 0 { at.y > 1 } else { at.y < side - 2 },
        |at, side| at.x == side / 2 + 1 && at.y > 1,
    ];
    on_these_or_soak(&["cpu"], |device| {
        for (is_wall, sides, is_flat) in walls.into_iter().flat_map(|it| [(it, [48, 192], true), (it, [16, 32], false)])
        {
            let [few, more] = sides.map(|side| {
                let mut problem = Problem::new([side, side, if is_flat { 1 } else { side }], SEALED);
                for (kind, at) in problem.cells.iter_mut().zip(ndrange(IVec3::ZERO, problem.shape)) {
                    match at {
                        _ if is_wall(at, side) => *kind = CellKind::Solid,
                        _ if at.x < 2 && at.y == side - 1 => *kind = CellKind::Air,
                        _ => {}
                    }
                }
                problem.check_within(device, 15)
            });
            assert!(more <= few + 4, "{few} became {more} from a side of {} to {}", sides[0], sides[1]);
        }
    });
}
