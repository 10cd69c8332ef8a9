//! Serial code around `par` loops.

use super::*;

#[test]
fn an_iterative_solver_is_one_kernel() {
    /// Halves every value until their sum is small, and counts the rounds.
    #[kernel]
    fn shrink(values: &mut Field<f32>, limit: f32) -> (i32, f32) {
        let (mut rounds, mut sum, mut previous) = (0, f32::MAX, 0.0);
        while sum > limit {
            previous = std::mem::replace(&mut sum, 0.0);
            for i in par(&values) {
                values[i] *= 0.5;
                sum += values[i];
            }
            rounds += 1;
        }
        (rounds, previous)
    }
    everywhere(|device| {
        let mut values = field(device, &[8.0; 16]);
        assert_eq!(shrink(&mut values, 10.0), (4, 16.0));
        assert_eq!(values.to_vec(), [0.5; 16]);
    });
}

#[test]
fn device_values_steer_bounds_branches_and_breaks() {
    #[kernel]
    fn steer(cells: &mut Field<i32>, length: &mut Global<i32>, rounds: i32) -> IVec2 {
        let (mut a, mut b) = (cells[0], 1);
        for round in 0..rounds {
            for i in par(1..**length) {
                cells[i] += a + round;
            }
            (a, b) = (b, a + cells[1] % 7);
            if cells[2] > 60 {
                break;
            }
            b += if a % 2 == 0 {
                for i in par(&cells) {
                    cells[i] ^= b;
                }
                cells[3]
            } else {
                round
            };
            **length += 1;
        }
        if b < 0 {
            return IVec2::NEG_ONE;
        }
        for i in par(0..1) {
            cells[i] = a;
        }
        ivec2(a, b)
    }
    as_native(|device| {
        let run = |(first, rounds)| {
            let (mut cells, mut length) = (field(device, &[first; 20]), Global::new(device, 3).unwrap());
            (steer(&mut cells, &mut length, rounds), *length, cells.to_vec())
        };
        [(2, 0), (2, 3), (5, 12), (-30, 4)].map(run).to_vec()
    });
}

#[test]
fn serial_code_fills_an_array_that_a_parallel_loop_reads() {
    #[kernel]
    fn prefix(values: &Field<i32>, out: &mut Field<i32>) {
        let mut sums = [0; 50];
        for i in 1..values.len() {
            sums[i as usize] = sums[i as usize - 1] + values[i];
        }
        for i in par(&out) {
            out[i] = sums[49 - i as usize];
        }
    }
    everywhere(|device| {
        let found = output(device, 50, |out| prefix(&field(device, &[2; 50]), out));
        assert_eq!(found, Vec::from_iter((0..50).rev().map(|i| 2 * i)));
    });
}

#[test]
fn each_launch_keeps_its_own_arguments_and_its_place_among_uploads() {
    #[kernel]
    fn mix(cells: &mut Field<u32>, digit: u32) {
        for i in par(&cells) {
            cells[i] = cells[i].wrapping_mul(31).wrapping_add(digit);
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[1, 2]);
        mix(&mut cells, 7);
        cells.write(&[3, 4]).unwrap();
        (0..3000).for_each(|digit| mix(&mut cells, digit));
        let expected = |start| (0..3000).fold(start, |hash: u32, digit| hash.wrapping_mul(31).wrapping_add(digit));
        assert_eq!(cells.to_vec(), [expected(3), expected(4)]);
    });
}

#[test]
fn threads_can_share_a_device() {
    #[kernel]
    fn total(values: &Field<i32>, factor: i32) -> i32 {
        let mut sum = 0;
        for i in par(values) {
            sum += factor * values[i];
        }
        sum
    }
    everywhere(|device| {
        let values = &field(device, &[1; 50_000]);
        std::thread::scope(|scope| {
            for factor in 1..5 {
                scope.spawn(move || (0..20).for_each(|_| assert_eq!(total(values, factor), 50_000 * factor)));
            }
        });
    });
}

#[test]
fn the_host_does_not_wait_for_bounds_branches_or_breaks() {
    #[kernel]
    fn grow(cells: &mut Field2<i32>, size: &mut Global<IVec2>, rounds: i32) {
        for round in 0..rounds {
            if size.x == 4 {
                break;
            }
            for cell in par(ndrange(IVec2::ZERO, **size)) {
                cells[cell] += 1;
            }
            if cells[[0, 0]] % 2 == 1 {
                for _ in 0..2 {
                    for cell in par(&cells) {
                        cells[cell] += 10 * round;
                    }
                }
            }
            **size += 1;
        }
    }
    as_native(|device| {
        let (mut cells, mut size) =
            (Field2::zeros(device, [4, 70]).unwrap(), Global::new(device, ivec2(0, 65)).unwrap());
        grow(&mut cells, &mut size, 9);
        assert_eq!((device.waits(), *size), (0, ivec2(4, 69)));
        cells.to_vec()
    });
}

#[test]
fn a_loop_that_the_device_has_left_does_not_run_out_a_huge_count() {
    #[kernel]
    fn count_to_three(cells: &mut Field<i32>) {
        for _ in 0..i32::MAX {
            for i in par(&cells) {
                cells[i] += 1;
            }
            if cells[0] == 3 {
                break;
            }
        }
    }
    everywhere(|device| assert_eq!(output(device, 2, count_to_three), [3, 3]));
}

#[test]
fn a_gpu_counts_its_dispatches_and_the_skipped_ones_too() {
    #[kernel]
    fn double(values: &mut Field<i32>, rounds: i32) {
        for _ in 0..rounds {
            for i in par(&values) {
                values[i] *= 2;
            }
        }
    }
    #[kernel]
    fn double_up_to_4(values: &mut Field<i32>, rounds: i32) {
        for _ in 0..rounds {
            if values[0] >= 4 {
                break;
            }
            double(values, 1);
        }
    }
    everywhere(|device| {
        let on_gpu = u64::from(device.backend() == Backend::Gpu);
        let mut values = field(device, &[1; 5]);
        double(&mut values, 7);
        assert_eq!((values.to_vec(), device.dispatches()), (vec![128; 5], 7 * on_gpu));
        double_up_to_4(&mut values, 20);
        assert!(device.dispatches() >= 27 * on_gpu && (device.dispatches() > 0) == (on_gpu > 0));
        assert_eq!((device.waits(), values.to_vec()), (0, vec![128; 5]));
    });
}
