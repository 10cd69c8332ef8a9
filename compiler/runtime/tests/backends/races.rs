//! Updates that are spelled as a load and a store. `errors.rs` has those that are refused.

use super::*;

const COUNT: i32 = 100_000;

#[test]
fn an_update_of_one_place_is_atomic_however_it_is_spelled() {
    #[func]
    fn increment(place: &mut i32) {
        let old = *place;
        *place = 1 + old;
    }
    #[func]
    fn next(value: i32) -> i32 {
        value + 1
    }
    #[kernel]
    fn count(out: &mut Field<i32>, total: &mut Global<(f32, IVec2)>, count: i32, last: i32) {
        for i in par(0..count) {
            out[0] = out[0] + 1;
            increment(&mut out[1]);
            out[2] = next(out[2]);
            let seen = out[3];
            out[3] = seen - -1;
            out[4] = (i + 1).max(out[4]);
            out[5] = out[5] | 1 << (i % 4);
            out[last] = out[last] + 1;
            total.0 = total.0 + 1.0;
            total.1 = total.1 + IVec2::ONE;
        }
    }
    everywhere(|device| {
        let mut total = Global::new(device, (0.0, IVec2::ZERO)).unwrap();
        let found = output(device, 7, |out| count(out, &mut total, 20_000, 6));
        assert_eq!(found, [20_000, 20_000, 20_000, 20_000, 20_000, 15, 20_000]);
        assert_eq!(*total, (20_000.0, IVec2::splat(20_000)));
    });
}

#[test]
fn an_update_of_a_place_that_some_iterations_share_is_atomic() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    struct Bin {
        count: i32,
        label: i32,
    }
    #[kernel]
    fn sort(keys: &Field<i32>, by_key: &mut Field<i32>, by_index: &mut Field<i32>, bins: &mut Field<Bin>) {
        for i in par(keys) {
            by_key[keys[i]] = by_key[keys[i]] + 1;
            by_index[i % 4] = by_index[i % 4] + 1;
            let mut bin = bins[keys[i]];
            bin.count += 1;
            bins[keys[i]] = bin;
        }
    }
    everywhere(|device| {
        let keys = field(device, &Vec::from_iter((0..COUNT).map(|i| i % 2)));
        let (mut by_key, mut by_index) = (field(device, &[0; 2]), field(device, &[0; 4]));
        let mut bins = field(device, &[Bin { count: 0, label: 7 }; 2]);
        sort(&keys, &mut by_key, &mut by_index, &mut bins);
        assert_eq!((by_key.to_vec(), by_index.to_vec()), (vec![COUNT / 2; 2], vec![COUNT / 4; 4]));
        assert_eq!(bins.to_vec(), [Bin { count: COUNT / 2, label: 7 }; 2]);
    });
}

#[test]
fn neighbours_and_rows_are_shared_too() {
    #[kernel]
    fn spread(line: &mut Field<i32>, rows: &mut Field<i32>) {
        for i in par(0..line.len() - 1) {
            line[i] = line[i] + 1;
            line[i + 1] = line[i + 1] + 1;
        }
        for cell in par(ndrange(IVec2::ZERO, ivec2(rows.len(), 5000))) {
            rows[cell.x] = rows[cell.x] + 1;
        }
    }
    everywhere(|device| {
        let mut rows = field(device, &[0; 3]);
        let line = output(device, COUNT, |line| spread(line, &mut rows));
        assert!(line[1..line.len() - 1].iter().all(|&sum| sum == 2));
        assert_eq!(rows.to_vec(), [5000; 3]);
    });
}

#[test]
fn an_update_that_no_single_atomic_makes_is_retried() {
    #[kernel]
    fn mix(keys: &Field<i32>, products: &mut Field<u32>, capped: &mut Field<i32>, best: &mut Global<i32>) {
        for i in par(keys) {
            products[keys[i]] = products[keys[i]].wrapping_mul(3);
            if capped[keys[i]] < 7 {
                capped[keys[i]] = capped[keys[i]] + 2;
            }
            if i > **best {
                **best = i;
            }
        }
    }
    everywhere(|device| {
        let keys = field(device, &Vec::from_iter((0..4000).map(|i| i / 40)));
        let (mut products, mut capped) = (field(device, &[1; 100]), field(device, &[0; 100]));
        let mut best = Global::new(device, -1).unwrap();
        mix(&keys, &mut products, &mut capped, &mut best);
        assert_eq!(products.to_vec(), [3_u32.wrapping_pow(40); 100]);
        assert_eq!((capped.to_vec(), *best), (vec![8; 100], 3999));
    });
}

#[test]
fn a_counter_gives_each_iteration_a_slot_of_its_own() {
    #[kernel]
    fn compact(count: &mut Global<i32>, slots: &mut Field<i32>, heads: &mut Field<i32>, links: &mut Field<i32>) {
        for i in par(&slots) {
            let slot = **count;
            **count = slot + 1;
            slots[slot] = i;
        }
        for i in par(&links) {
            let key = links[i];
            links[i] = heads[key];
            heads[key] = i;
        }
    }
    everywhere(|device| {
        let (mut heads, mut links) =
            (field(device, &[-1; 2]), field(device, &Vec::from_iter((0..1000).map(|i| i % 2))));
        let mut count = Global::new(device, 0).unwrap();
        let mut slots = output(device, COUNT, |slots| compact(&mut count, slots, &mut heads, &mut links));
        slots.sort();
        assert!(slots.into_iter().eq(0..COUNT));
        let links = links.to_vec();
        for head in heads.to_vec() {
            let chain = std::iter::successors(Some(head), |&i| Some(links[i as usize]).filter(|&next| next >= 0));
            assert_eq!(chain.take(links.len()).count(), links.len() / 2);
        }
    });
}

#[test]
fn a_test_and_the_write_that_it_guards_are_one_step() {
    #[kernel]
    fn visit(keys: &Field<i32>, counts: &mut Field<i32>, seen: &mut Field<bool>, firsts: &mut List<i32>) {
        for i in par(keys) {
            let key = keys[i];
            if counts[key] < 7 {
                counts[key] += 1;
            }
            if !seen[key] {
                seen[key] = true;
                firsts.push(key);
            }
        }
    }
    everywhere(|device| {
        let keys = field(device, &Vec::from_iter((0..4000).map(|i| i / 40)));
        let (mut seen, mut firsts) = (field(device, &[false; 100]), List::with_capacity(device, 100).unwrap());
        assert_eq!(output(device, 100, |counts| visit(&keys, counts, &mut seen, &mut firsts)), [7; 100]);
        let mut firsts = firsts.to_vec();
        firsts.sort();
        assert!(firsts.into_iter().eq(0..100));
    });
}

#[test]
fn a_sum_of_64_bits_is_atomic_too() {
    #[kernel]
    fn add(keys: &Field<i32>, sums: &mut Field<i64>) {
        for i in par(keys) {
            sums[keys[i]] = i64::from(i) * 100_000 + sums[keys[i]];
            sums[2] = sums[2] - 1;
        }
    }
    for device in devices().filter(Device::has_int64) {
        let keys = field(&device, &Vec::from_iter((0..1000).map(|i| i % 2)));
        assert_eq!(output(&device, 3, |sums| add(&keys, sums)), [24_950_000_000, 25_000_000_000, -1000], "{device:?}");
    }
}

#[test]
fn an_update_that_cannot_be_tried_ahead_keeps_its_meaning() {
    #[kernel]
    fn accumulate(order: &Field<i32>, cells: &mut Field<i32>) {
        for i in par(order) {
            let mut sum = order[0];
            let (cell, old) = (order[i], cells[order[i]]);
            for step in 0..order.len() {
                sum += step;
                cells[cell] = old * sum;
            }
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[1, 2, 3]);
        accumulate(&field(device, &[2, 0, 1]), &mut cells);
        assert_eq!(cells.to_vec(), [5, 10, 15]);
    });
}

#[test]
fn flags_and_updates_that_one_iteration_makes_stay_legal() {
    #[kernel]
    fn mark(cells: &mut Field<i32>, flags: &mut Field<bool>, out: &mut Field<i32>) {
        for i in par(&cells) {
            if cells[i] == 3 {
                flags[0] = true;
            }
            if !flags[1] {
                flags[1] = true;
            }
            flags[2] = flags[2] || cells[i] == 2;
            out[0] = 9;
            if i == 5 {
                out[1] *= 3;
            }
            cells[i] *= 2;
        }
        for _ in par(0..1) {
            out[2] *= 5;
        }
    }
    everywhere(|device| {
        let (mut cells, mut flags) = (field(device, &[0, 1, 2, 3, 4, 5]), field(device, &[false; 3]));
        let mut out = field(device, &[1; 3]);
        mark(&mut cells, &mut flags, &mut out);
        assert_eq!((cells.to_vec(), flags.to_vec()), (vec![0, 2, 4, 6, 8, 10], vec![true; 3]));
        assert_eq!(out.to_vec(), [9, 3, 5]);
    });
}

/// The lookup in a hashed field hides from the compiler that both sides of the assignment are one place.
#[test]
fn a_minimum_of_bytes_is_atomic_beside_a_sparse_lookup() {
    #[kernel]
    fn lower(least: &mut Field<(i8, u8)>, bytes: &mut Field<i8>) {
        for i in par(0..40) {
            bytes[i] = (i * 37 % 41 - 30) as i8;
        }
        for i in par(0..40) {
            least[0].0 = least[0].0.min(bytes[i]);
            least[0].1 = least[0].1.max(bytes[i] as u8);
        }
    }
    everywhere(|device| {
        let mut bytes = Field::with_layout(device, 64, &Layout::new().hashed().bitmasked(8)).unwrap();
        assert_eq!(output(device, 1, |least| lower(least, &mut bytes)), [(-30, 255)]);
    });
}
