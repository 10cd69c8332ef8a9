//! Prefix sums and compaction.

use super::*;

/// The sums before each of the first `len` words, then the other words, and the total.
fn summed(words: &[u32], len: i32) -> (Vec<u32>, u32) {
    let (mut sums, mut total) = (words.to_vec(), 0_u32);
    for sum in &mut sums[..len as usize] {
        (*sum, total) = (total, total.wrapping_add(*sum));
    }
    (sums, total)
}

/// Blocks hold 16, 256 and 4,096 elements, and another level comes after 1,024 and 16,384.
#[test]
fn prefix_sums_are_right_around_every_boundary() {
    let words = Vec::from_iter((0..65_537).map(|i| noise(i, 0)));
    everywhere(|device| {
        for len in sizes_around(&[16, 256, 1024, 4096, 16_384, 65_536]) {
            let words = &words[..len as usize];
            let (mut sum, mut values) = (PrefixSum::new(device, len).unwrap(), field(device, words));
            sum.run(&mut values);
            assert!((values.to_vec(), *sum.total) == summed(words, len), "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}

#[test]
fn a_list_is_summed_up_to_its_length() {
    let words = Vec::from_iter((0..4100).map(|i| noise(i, 0)));
    everywhere(|device| {
        let mut sum = PrefixSum::new(device, 20_000).unwrap();
        for len in sizes_around(&[16, 256, 4096]).into_iter().rev() {
            let mut values = list(device, &words, len);
            sum.run(&mut values);
            assert!((values.field().to_vec(), *sum.total) == summed(&words, len), "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}

#[test]
fn a_kernel_sums_vectors_under_a_condition_and_uses_the_total() {
    #[kernel]
    fn shares(sum: &mut PrefixSum<Vec2>, values: &mut Field<Vec2>) {
        if values[values.origin()].x > 0.0 {
            sum.run(values);
            for i in par(&values) {
                values[i] /= *sum.total;
            }
        }
    }
    everywhere(|device| {
        let (mut sum, step) = (PrefixSum::new(device, 2048).unwrap(), vec2(0.5, -2.0));
        let mut values = shifted(device, &[step; 2048], -40);
        // The first share is 0, so the second launch does nothing.
        (0..2).for_each(|_| shares(&mut sum, &mut values));
        assert!(values.to_vec() == Vec::from_iter((0..2048).map(|i| Vec2::splat(i as f32 / 2048.0))));
        assert_eq!((*sum.total, device.waits()), (step * 2048.0, 0));
    });
}

#[test]
fn compaction_keeps_the_order() {
    let values = Vec::from_iter((0..4100_i32).map(|i| (i, vec2(0.5, i as f32))));
    let blank = (-1_i32, Vec2::ONE);
    everywhere(|device| {
        let mut sum = PrefixSum::new(device, 4100).unwrap();
        for (len, share) in sizes_around(&[16, 256, 4096]).into_iter().map(|len| (len, 1)).chain([(99, 0), (99, 3)]) {
            let keep = Vec::from_iter((0..4100).map(|i| noise(i, 0) % 3 < share));
            let mut kept = shifted(device, &vec![blank; len as usize], 7);
            sum.compact(&list(device, &values, len), &list(device, &keep, len), &mut kept);
            let mut expected = Vec::from_iter(values[..len as usize].iter().copied().filter(|it| keep[it.0 as usize]));
            assert_eq!(*sum.total, expected.len() as i32);
            expected.resize(len as usize, blank);
            assert!(kept.to_vec() == expected, "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}

#[test]
fn compaction_faults_on_lengths_that_do_not_fit() {
    everywhere(|device| {
        let (mut sum, values) = (PrefixSum::new(device, 9).unwrap(), field(device, &[1, 2, 3]));
        let mut kept = field(device, &[0, 0]);
        sum.compact(&values, &field(device, &[true, false, true]), &mut kept);
        assert_eq!((device.sync(), kept.to_vec()), (Ok(()), vec![1, 3]));
        sum.compact(&values, &field(device, &[true; 3]), &mut kept);
        assert_faults(device, "more values are kept than the 2");
        sum.compact(&values, &field(device, &[true; 2]), &mut kept);
        assert_faults(device, "3 values to compact, but 2 flags");
    });
}
