//! The radix sort.

use eddy_runtime::SortKey;

use super::*;

/// Sorts the keys with their indices, and compares that with Rust's stable sort.
fn check<K: SortKey + Debug>(device: &Device, keys: &[K], compare: fn(&K, &K) -> std::cmp::Ordering) {
    let len = keys.len() as i32;
    let (mut sorted, mut order) = (shifted(device, keys, -3), shifted(device, &Vec::from_iter(0..len), 5));
    RadixSort::new(device, len).unwrap().sort(&mut sorted, &mut order);
    let mut expected = Vec::from_iter(0..len);
    expected.sort_by(|&a, &b| compare(&keys[a as usize], &keys[b as usize]));
    assert!(order.to_vec() == expected, "with {len} keys from {:?}", keys.first());
    assert!(sorted.to_vec().iter().zip(expected).all(|(key, from)| compare(key, &keys[from as usize]).is_eq()));
    assert_eq!(device.waits(), 0);
}

/// A GPU's block has 64 keys and a CPU's 2,000. Their cursors take another level of the prefix sum
/// after 4,096 and 8,000 keys, and the keys another of the reduction after 2,048.
#[test]
fn the_sort_is_stable_around_every_boundary() {
    // Most keys come several times.
    let keys = Vec::from_iter((0..8001).map(|i| noise(noise(i, 0) as i32 % 300, 1)));
    everywhere(|device| {
        for len in sizes_around(&[3, 64, 128, 2000, 2048, 4096, 8000]) {
            check(device, &keys[..len as usize], u32::cmp);
        }
    });
}

#[test]
fn keys_may_differ_in_any_bits() {
    everywhere(|device| {
        for mask in [0, 1, 1 << 31, 0xF0, 0x1F0, 0xFF00, 0x1_FF00, 0x8000_0001, 0xFF80_0000, 0xFFF_FFFF, 0xFFFF_FFFE] {
            check(device, &Vec::from_iter((0..300).map(|i| noise(i, 0) & mask | 0x5555_5555 & !mask)), u32::cmp);
        }
    });
}

#[test]
fn signed_and_float_keys_sort_as_rust_sorts_them() {
    let integers = Vec::from_iter((0..300).map(|i| noise(i, 0) as i32 >> (i % 32)).chain([i32::MAX, i32::MIN]));
    let special = [0.0, 1e-40, 1.0, f32::MAX, f32::INFINITY, f32::NAN].into_iter().flat_map(|x| [x, -x, x]);
    let floats = Vec::from_iter((0..300).map(|i| f32::from_bits(noise(i, 0))).chain(special));
    everywhere(|device| {
        check(device, &integers, i32::cmp);
        check(device, &floats, f32::total_cmp);
    });
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
struct Spark {
    position: Vec3,
    id: u64,
    is_lit: bool,
}

#[test]
fn lists_are_sorted_up_to_their_length() {
    #[kernel]
    fn far_to_near(sort: &mut RadixSort<Spark>, sparks: &mut List<Spark>) {
        if !sparks.is_empty() {
            sort.sort_by_key(sparks, |spark| -spark.position.z);
        }
    }
    let spark = |i| Spark { position: vec3(1.0, 2.0, (noise(i, 0) % 50) as f32), id: (i as u64) << 30, is_lit: i > 9 };
    let sparks = Vec::from_iter((0..2100).map(spark));
    let keys = Vec::from_iter(sparks.iter().map(|spark| -spark.position.z as i32));
    everywhere(|device| {
        let mut sort = RadixSort::new(device, 5000).unwrap();
        for len in [2001, 65, 1, 0] {
            let (mut expected, mut expected_keys) = (sparks.clone(), keys.clone());
            expected[..len as usize].sort_by_key(|spark| -spark.position.z as i32);
            expected_keys[..len as usize].sort();
            let [mut by_key, mut carried] = [(); 2].map(|()| list(device, &sparks, len));
            let [mut alone, mut carrying] = [(); 2].map(|()| list(device, &keys, len));
            far_to_near(&mut sort, &mut by_key);
            sort.sort(&mut carrying, &mut carried);
            sort.sort_keys(&mut alone);
            assert!([by_key, carried].iter().all(|list| list.field().to_vec() == expected), "with {len}");
            assert!([alone, carrying].iter().all(|list| list.field().to_vec() == expected_keys), "with {len}");
        }
        assert_eq!(device.waits(), 0);
    });
}

#[test]
fn keys_and_values_must_be_as_many() {
    everywhere(|device| {
        let mut keys = field(device, &[3_u32, 1, 2]);
        RadixSort::new(device, 9).unwrap().sort(&mut keys, &mut field(device, &[0, 1]));
        assert_faults(device, "3 keys to sort, but 2 values");
        assert_eq!(keys.to_vec(), [3, 1, 2]);
    });
}
