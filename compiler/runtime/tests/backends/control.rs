//! Branches, loops and jumps, with neighbouring iterations taking different paths.

use super::*;

/// No multiple of any lane count.
fn numbers() -> Vec<i32> {
    (-3..98).collect()
}

#[test]
fn loops_end_at_different_times() {
    let found = as_native(|device| {
        mapped!(device, numbers(), |start, i32| -> (i32, i32) {
            let (mut n, mut steps, mut peak) = (start, 0, 0);
            while n > 1 {
                n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
                peak = peak.max(n);
                steps += 1;
            }
            (steps, peak)
        })
    });
    assert_eq!(found[30], (111, 9232));
}

#[test]
fn labelled_jumps_leave_several_loops() {
    as_native(|device| {
        mapped!(device, numbers(), |n, i32| -> (i32, i32, i32) {
            let mut trace = 0;
            'rows: for row in 0..n % 7 {
                for column in 0..5 {
                    if (row + column + n) % 4 == 0 {
                        continue;
                    }
                    if row * column == n % 5 + 1 {
                        continue 'rows;
                    }
                    if trace > 3 * n {
                        break 'rows;
                    }
                    trace += row + 2 * column;
                }
                trace += 1;
            }
            let mut k = 0;
            let root = loop {
                if k * k >= n {
                    break k;
                }
                k += 1;
            };
            let sign = 'sign: {
                if n < 0 {
                    break 'sign -1;
                }
                trace += 100;
                1
            };
            (trace, root, sign)
        })
    });
}

#[test]
fn a_return_skips_the_rest_even_inside_an_expression() {
    #[allow(clippy::needless_return, reason = "a block that never ends is under test")]
    #[func]
    fn first_divisor(n: i32, calls: &mut i32) -> i32 {
        let limit = 1 + if n < 2 { return -1 } else { n / 2 };
        for divisor in 2..limit {
            *calls += 1;
            if n % divisor == 0 {
                return divisor;
            }
        }
        *calls += 1000;
        if n > 50 {
            return n;
        } else {
            return 0;
        };
    }
    let found = as_native(|device| {
        mapped!(device, numbers(), |n, i32| -> (i32, i32) {
            let mut calls = 0;
            (first_divisor(n, &mut calls), calls)
        })
    });
    assert_eq!((found[0], found[94]), ((-1, 0), (7, 6)));
}

#[test]
fn patterns() {
    const ANSWER: i32 = 42;
    #[derive(Element, Clone, Copy)]
    struct Pair(i32, IVec2);
    as_native(|device| {
        mapped!(device, numbers(), |n, i32| -> [i32; 5] {
            let kind = match (n, n % 3 == 0) {
                (ANSWER, _) => 1,
                (-3..=-2 | 0, _) => 2,
                (small @ ..10, true) => small,
                (odd, false) if odd % 2 == 1 => -odd,
                (90.., _) | (-1, _) => 4,
                _ => 5,
            };
            let mut pair = Pair(n, ivec2(n + 1, n + 2));
            let Pair(first, IVec2 { y, .. }) = &mut pair;
            (*first, *y) = (*y, *first);
            let [head, .., last] = [pair.0, 0, 0, pair.1.y];
            let chained = if n > 4
                && let (0, rest) = (n % 2, n / 2)
                && rest != 5
            {
                rest
            } else {
                -1
            };
            let mut left = n;
            while let big @ 10.. = left {
                let 0..50 = big else { break };
                left = big - 7;
            }
            [kind, head, last, chained, left]
        })
    });
}

#[test]
fn sequences() {
    as_native(|device| {
        mapped!(device, numbers(), |n, i32| -> [i32; 6] {
            let mut sums = [0_i32; 6];
            let mix = 31;
            for k in (n % 5..=n % 11).rev() {
                sums[0] = sums[0].wrapping_mul(mix).wrapping_add(k);
            }
            for (position, k) in (-4..n).step_by(7).enumerate().rev() {
                sums[1] = sums[1].wrapping_mul(mix).wrapping_add(k * position as i32);
            }
            for cell in ndrange(ivec3(0, n % 3, -1), ivec3(2, 2, n % 4)) {
                if cell.x + cell.z == 3 {
                    break;
                }
                sums[2] = sums[2].wrapping_mul(mix).wrapping_add(cell.dot(ivec3(9, 3, 1)));
            }
            let mut values = [n, 2 * n, 5];
            for (position, value) in values.iter_mut().enumerate() {
                *value += position as i32;
            }
            for value in &values {
                sums[3] = sums[3] * mix + value;
            }
            for _ in i32::MAX - 1..=i32::MAX {
                sums[4] += 1;
            }
            for &value in values.iter().rev() {
                sums[5] = sums[5] * 3 + value;
            }
            sums
        })
    });
}

#[test]
fn a_store_before_continue_stays() {
    #[kernel]
    fn store_then_skip(out: &mut Field<i32>, other: &mut Field<i32>) {
        for i in par(&out) {
            out[i] = 9;
            if i % 2 == 0 {
                other[i] += 1;
                continue;
            }
            out[i] = 1;
        }
    }
    everywhere(|device| {
        let mut other = field(device, &[0; 5]);
        assert_eq!(output(device, 5, |out| store_then_skip(out, &mut other)), [9, 1, 9, 1, 9]);
        assert_eq!(other.to_vec(), [1, 0, 1, 0, 1]);
    });
}

#[test]
fn a_parallel_box_visits_each_cell_once() {
    #[kernel]
    fn visit(cells: &mut Field3<i32>, min: IVec3, max: IVec3) -> i32 {
        let mut visits = 0;
        for cell in par(ndrange(min, max)) {
            cells[cell + 2] += 1 + cell.dot(ivec3(10_000, 100, 1)).abs();
            visits += 1;
        }
        visits
    }
    as_native(|device| {
        let mut cells = Field3::zeros(device, [5, 7, 41]).unwrap();
        assert_eq!(visit(&mut cells, ivec3(-2, -1, -2), ivec3(2, 5, 37)), 4 * 6 * 39);
        assert_eq!(visit(&mut cells, ivec3(5, 6, 0), ivec3(2, 1, 3)), 0, "two reversed axes are still empty");
        cells.to_vec()
    });
}

#[test]
fn a_loop_can_have_more_workgroups_than_a_dispatch_has_along_an_axis() {
    #[kernel]
    fn add_one(cells: &mut Field<i32>) {
        for i in par(&cells) {
            cells[i] += 1;
        }
    }
    everywhere(|device| {
        let cells = output(device, 16_777_217, add_one);
        assert!(cells == vec![1; 16_777_217]);
    });
}

#[test]
fn a_range_tells_what_it_contains() {
    everywhere(|device| {
        let found = mapped!(device, [-1, 0, 2, 3], |x, i32| -> [bool; 3] {
            [(0..2).contains(&x), (0.0..=2.0).contains(&(x as f32)), (2..).contains(&x)]
        });
        assert_eq!(found, [[false; 3], [true, true, false], [false, true, true], [false, false, true]]);
    });
}
