//! Reductions.

use super::*;

/// An iteration takes every 64th element of a tile of 2,048, and another level comes after 2,048 and 65,536.
#[test]
fn sums_minima_and_maxima_are_right_around_every_boundary() {
    // No number of the first component is above -100, or of the second below 100.
    let number = |i| ivec2(-100 - (noise(i, 0) >> 2) as i32, 100 + (noise(i, 1) >> 2) as i32);
    let numbers = Vec::from_iter((0..65_537).map(number));
    everywhere(|device| {
        for len in sizes_around(&[64, 2048, 65_536]) {
            let numbers = &numbers[..len as usize];
            let (mut reduction, values) = (Reduction::new(device, len).unwrap(), shifted(device, numbers, -9));
            let expected = |combine: fn(_, _) -> _| numbers.iter().copied().reduce(combine).unwrap_or_default();
            reduction.sum(&values);
            assert_eq!(*reduction.result, expected(IVec2::wrapping_add), "with {len}");
            reduction.min(&values);
            assert_eq!(*reduction.result, expected(IVec2::min), "with {len}");
            reduction.max(&values);
            assert_eq!(*reduction.result, expected(IVec2::max), "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}

#[test]
fn a_sum_of_floats_is_accurate_and_the_same_everywhere() {
    let values = Vec::from_iter((0..200_000).map(|i| 1.0 + 0.1 * signed_noise(i).abs()));
    let sums = as_native(|device| {
        let mut reduction = Reduction::new(device, 200_000).unwrap();
        reduction.sum(&field(device, &values));
        vec![*reduction.result]
    });
    assert!((f64::from(sums[0]) / values.iter().copied().map(f64::from).sum::<f64>() - 1.0).abs() < 3e-7);
}

#[test]
fn a_kernel_folds_a_list_its_own_way() {
    #[kernel]
    fn clear_least(least: &mut Reduction<(u32, i32)>, words: &mut List<u32>) {
        let (_, index) = least.fold(words.len(), (u32::MAX, -1), |i| (words[i], i), |a, b| if b < a { b } else { a });
        words[index] = 0;
    }
    // The later a word, the less it is, apart from the noise.
    let words = Vec::from_iter((0..5000).map(|i| 100_000 - 10 * i as u32 + noise(i, 0) % 300));
    everywhere(|device| {
        let mut least = Reduction::new(device, 100_000).unwrap();
        for len in [4097, 2048, 1] {
            let mut values = list(device, &words, len);
            clear_least(&mut least, &mut values);
            let expected = words.iter().copied().zip(0..len).min().unwrap();
            assert_eq!((*least.result, values[expected.1]), (expected, 0));
        }
        assert_eq!(device.waits(), 0);
    });
}
