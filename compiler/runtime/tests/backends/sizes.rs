//! A `usize` has the native backend's value, or the launch faults.

use eddy_runtime::Error;

use super::*;

/// Checks that each device gives `expected`, or faults because a `usize` does not fit. The native backend must give it.
fn right_or_a_fault<T: PartialEq + Debug>(expected: T, run: impl Fn(&Device) -> T) {
    everywhere(|device| {
        let found = run(device);
        match device.sync() {
            Ok(()) => assert_eq!(found, expected),
            Err(Error::Fault(fault)) if fault.message.contains("does not fit") => {
                assert_ne!(device.backend(), Backend::Native, "{fault}");
            }
            Err(other) => panic!("{other}"),
        }
    });
}

#[test]
fn a_sum_beyond_32_bits_is_never_cut_short() {
    #[kernel]
    fn serial(counts: &Field<i32>) -> u32 {
        // A software GPU faults on a loop of over 65,535 rounds, so each round adds two numbers.
        let (count, mut sum) = (counts[0] as usize, 0_usize);
        for i in (0..count).step_by(2) {
            sum += 2 * i + 1;
        }
        (sum / count) as u32
    }
    #[kernel]
    fn parallel(counts: &Field<i32>) -> u32 {
        let mut sum = 0_usize;
        for i in par(0..counts[0]) {
            sum += i as usize;
        }
        (sum / counts[0] as usize) as u32
    }
    #[kernel]
    fn stored(counts: &Field<i32>, sum: &mut Global<usize>) -> u32 {
        for i in par(0..counts[0]) {
            **sum += i as usize;
        }
        (**sum / counts[0] as usize) as u32
    }
    let in_global = |counts: &Field<i32>| stored(counts, &mut Global::new(counts.device(), 0).unwrap());
    right_or_a_fault(49_999, |device| serial(&field(device, &[100_000])));
    right_or_a_fault(49_999, |device| parallel(&field(device, &[100_000])));
    right_or_a_fault(49_999, |device| in_global(&field(device, &[100_000])));
    everywhere(|device| {
        let counts = field(device, &[1000]);
        assert_eq!([serial(&counts), parallel(&counts), in_global(&counts)], [499; 3]);
    });
}

#[test]
fn every_operation_is_right_or_a_fault() {
    #[kernel]
    fn apply(case: i32, operands: &Field<u32>) -> u32 {
        let (a, b) = (operands[0] as usize, operands[1] as usize);
        let kept = match case {
            0 => a + b,
            1 => a * b,
            2 => a << (b % 32),
            3 => a.checked_sub(b).unwrap_or(1),
            4 => !a,
            5 => a.pow(2),
            6 => a.midpoint(b),
            7 => a.next_power_of_two() + a.next_multiple_of(b),
            8 => (a as i32) as usize,
            _ => (a as f32 * 2.0) as usize,
        };
        ((kept >> 20) ^ (kept >> 40)) as u32
    }
    let native = named("native");
    for operands in [[3, 5], [0xC000_0000, 0xC000_0007], [70_000, 70_000]] {
        for case in 0..10 {
            let expected = apply(case, &field(&native, &operands));
            right_or_a_fault(expected, |device| apply(case, &field(device, &operands)));
        }
    }
}

#[test]
fn a_value_that_is_not_kept_may_have_any_size() {
    let found = as_native(|device| {
        mapped!(device, [(-1, u32::MAX), (2, 3_000_000_000)], |(signed, hash), (i32, u32)| -> [u32; 6] {
            [
                u32::from((signed as usize) < 4),
                (hash as usize % 7) as u32,
                ((hash as usize * 31) >> 33) as u32,
                ((hash as usize * 2654435761) % 1024) as u32,
                (signed as usize).min(9) as u32,
                (hash as usize + 5 > hash as usize) as u32,
            ]
        })
    });
    assert_eq!([found[0][0], found[1][0], found[0][4]], [0, 1, 9]);
}

#[test]
fn the_greatest_value_can_mark_an_absence() {
    everywhere(|device| {
        let found = mapped!(device, [usize::MAX, 4], |index, usize| -> (usize, bool) {
            let mut least = usize::MAX;
            least = least.min(index);
            (least, index == usize::MAX)
        });
        assert_eq!(found, [(usize::MAX, true), (4, false)]);
    });
}

#[test]
fn an_index_beyond_32_bits_is_out_of_bounds() {
    #[kernel]
    fn pick(cells: &Field<u32>) -> u32 {
        [1, 2][cells[0] as usize * cells[0] as usize]
    }
    everywhere(|device| {
        pick(&field(device, &[1 << 16]));
        assert!(matches!(device.sync(), Err(Error::Fault(fault)) if fault.message.contains("out of bounds")));
    });
}

#[test]
fn an_argument_is_never_cut_short() {
    #[kernel]
    fn halve(_cells: &Field<u32>, sizes: (bool, Option<usize>)) -> u32 {
        (sizes.1.unwrap_or(0) >> 16) as u32
    }
    right_or_a_fault(1 << 24, |device| halve(&field(device, &[0]), (true, Some(1 << 40))));
}

#[test]
#[should_panic(expected = "1099511627776 does not fit")]
fn a_field_refuses_what_it_cannot_hold() {
    field(&named("cpu"), &[1_usize << 40]);
}
