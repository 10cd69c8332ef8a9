//! Prefix sums and compaction.

use eddy_runtime::PrefixSum;

use super::*;

#[kernel]
fn sum_first(sum: &mut PrefixSum<u32>, values: &mut Field<u32>, len: &Global<i32>) {
    sum.run_on_first(values, **len);
}

#[test]
fn prefix_sums_take_a_length_from_the_device() {
    let words = Vec::from_iter((0..20_000).map(|i| noise(i, 0)));
    everywhere(|device| {
        let mut sum = PrefixSum::new(device, 20_000).unwrap();
        for len in sizes_around(&[16, 256, 4096, 19_999]).into_iter().rev() {
            let mut values = field(device, &words);
            sum_first(&mut sum, &mut values, &Global::new(device, len).unwrap());
            let (mut expected, mut total) = (words.clone(), 0_u32);
            expected[..len as usize].iter_mut().for_each(|value| *value = atomic_add(&mut total, *value));
            assert!(values.to_vec() == expected && *sum.total == total, "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}
