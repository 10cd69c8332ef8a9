//! What a GPU does by workgroup: dealing iterations out, gathering reductions, and moving vectors.

use super::*;

/// Enough for several rounds in each invocation, with a partial last workgroup.
const MANY: i32 = 600_011;

#[test]
fn each_iteration_of_a_box_runs_once() {
    #[kernel]
    fn known(visits: &mut Field<u32>, size: IVec3) {
        for cell in par(ndrange(IVec3::ZERO, size)) {
            visits[(cell.x * size.y + cell.y) * size.z + cell.z] += 1;
        }
        for cell in par(ndrange(IVec2::ZERO, ivec2(size.x, size.y * size.z))) {
            visits[cell.x * size.y * size.z + cell.y] += 10;
        }
    }
    #[kernel]
    fn on_device(visits: &mut Field<u32>, size: &Global<IVec3>) {
        let size = **size;
        for cell in par(ndrange(IVec3::ZERO, size)) {
            visits[(cell.x * size.y + cell.y) * size.z + cell.z] += 100;
        }
        for cell in par(ndrange(IVec2::ZERO, ivec2(size.x * size.y, size.z))) {
            visits[cell.x * size.z + cell.y] += 1000;
        }
    }
    everywhere(|device| {
        for size in
            [[1, 1, 1], [5, 33, 17], [0, 9, 9], [9, 0, 9], [9, 9, 0], [100_001, 1, 3], [3, 2, 50_003], [67, 65, 70]]
        {
            let size = IVec3::from_array(size);
            let visits = output(device, size.element_product() + 1, |visits| {
                known(visits, size);
                on_device(visits, &Global::new(device, size).unwrap());
            });
            assert!(
                visits.split_last().is_some_and(|(&last, all)| last == 0 && all.iter().all(|&n| n == 1111)),
                "{size}"
            );
        }
    });
}

/// A serial loop in the body leaves each invocation one iteration, so these need over 65,535 workgroups.
#[test]
fn a_loop_can_be_longer_than_an_axis_of_a_dispatch() {
    #[kernel]
    fn mark(marks: &mut Field<i32>, size: &Global<IVec2>, rows: i32, rounds: i32) {
        for cell in par(ndrange(IVec2::ZERO, ivec2(rows, 2))) {
            for _ in 0..rounds * i32::from(cell.x % 100_000 == 0) {
                marks[cell.x / 100_000] += 1 + cell.y;
            }
        }
        for cell in par(ndrange(IVec2::ZERO, **size)) {
            for _ in 0..rounds * i32::from(cell.y % 100_000 == 0) {
                marks[cell.y / 100_000] += 10 << cell.x;
            }
        }
    }
    everywhere(|device| {
        let size = Global::new(device, ivec2(2, 4_200_001)).unwrap();
        assert_eq!(output(device, 44, |marks| mark(marks, &size, 4_200_001, 1)), [&[33; 43][..], &[0]].concat());
    });
}

#[test]
fn a_serial_task_with_every_binding_can_size_a_loop() {
    #[kernel]
    fn fill(out: &mut Field<i32>, a: &Field<i32>, b: &Field<i32>, c: &Field<i32>, d: &Field<i32>, e: &Field<i32>) {
        for i in par(0..out[0] + a[0] + b[0] + c[0] + d[0] + e[0]) {
            out[i] = 7;
        }
    }
    everywhere(|device| {
        let [a, b, c, d, e] = [1; 5].map(|one| field(device, &[one]));
        assert_eq!(output(device, 6, |out| fill(out, &a, &b, &c, &d, &e)), [7, 7, 7, 7, 7, 0]);
    });
}

#[test]
fn every_reduction_into_one_word_is_complete() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    struct Totals {
        sums: (Vec3, i32, u32),
        least: (f32, i32, u32),
        most: (f32, i32, u32),
        bits: [u32; 3],
        never: f32,
    }
    #[kernel]
    fn total(rows: &mut Field<Totals>, tickets: &mut Global<(i32, i32)>, row: i32, length: i32) {
        for i in par(0..length) {
            let (value, t) = ((i * 31) % 1001 - 300, &mut rows[row * 2 - 1]);
            t.sums.0 += vec3(1.0, -0.5, (i % 3) as f32);
            t.sums.1 += value;
            t.sums.2 = t.sums.2.max(i as u32);
            t.least.0 = t.least.0.min(value as f32);
            t.least.1 = t.least.1.min(value);
            t.least.2 = t.least.2.min(value as u32 | 2);
            if value < 0 {
                t.most.0 = t.most.0.max(value as f32);
                t.most.1 = t.most.1.max(value);
                t.most.2 += 3;
            }
            t.bits[0] &= i as u32 | 0x5000_0000;
            t.bits[1] |= i as u32;
            t.bits[2] ^= i as u32;
            if i < 0 {
                t.never += 1.0;
            }
            if i % 1000 == 0 {
                tickets.1 += atomic_add(&mut tickets.0, 1);
            }
        }
    }
    as_native(|device| {
        let (least, most) = ((5.0, 5, u32::MAX), (-999.0, -999, 0));
        let start = Totals { sums: (Vec3::ONE, 1, 0), least, most, bits: [!0, 0, 1], never: -0.0 };
        let run = |length| {
            let (mut rows, mut tickets) = (field(device, &[start; 3]), Global::new(device, (0, 0)).unwrap());
            total(&mut rows, &mut tickets, 1, length);
            assert!(rows[1].never.is_sign_negative());
            (rows.to_vec(), *tickets)
        };
        [1, 127, 129, MANY].map(run).to_vec()
    });
}

#[test]
fn a_long_sum_of_floats_keeps_its_small_terms() {
    #[kernel]
    fn sum(terms: &Field<f32>) -> f32 {
        let mut sum = 16_777_216.0;
        for i in par(terms) {
            sum += terms[i];
        }
        sum
    }
    // The native backend is plain Rust, which adds the terms one by one and so loses them all.
    everywhere(|device| {
        let expected = if device.backend() == Backend::Native { 0.0 } else { 262_144.0 };
        let found = sum(&field(device, &vec![0.5; 1 << 19])) - 16_777_216.0;
        assert!((found - expected).abs() <= 1024.0, "{found}");
    });
}

#[test]
fn more_sums_than_an_invocation_can_hold_are_complete() {
    #[kernel]
    fn moments(out: &mut Field<[i32; 7]>, length: i32) {
        for i in par(0..length) {
            for cell in ndrange(IVec2::ZERO, ivec2(5, 7)) {
                out[cell.x][cell.y as usize] += i % 7 * cell.x + cell.y;
            }
        }
    }
    as_native(|device| output(device, 5, |out| moments(out, 1003)));
}

#[test]
fn a_sum_into_a_missing_element_faults_only_where_it_runs() {
    #[kernel]
    fn count(counts: &mut Field<i32>, slot: i32, from: i32) {
        for i in par(0..1000) {
            if i >= from {
                counts[slot] += 1;
            }
        }
    }
    everywhere(|device| {
        assert_eq!(output(device, 2, |counts| count(counts, 2, 1000)), [0, 0]);
        device.sync().unwrap();
        assert_eq!(output(device, 2, |counts| count(counts, 2, 999)), [0, 0]);
        assert!(device.sync().unwrap_err().to_string().contains("index 2 is out of range for a field of shape 2"));
        assert_eq!(output(device, 2, |counts| count(counts, 1, 990)), [0, 10]);
    });
}

#[test]
fn an_inner_loop_that_is_cut_off_in_the_last_round_is_reported() {
    everywhere(|device| {
        let found = mapped!(device, [(2, 40_000)], |(outer, inner), (u32, u32)| -> u32 {
            let mut hash = 1_u32;
            for _ in 0..outer {
                for round in 0..inner {
                    hash = (hash.wrapping_mul(31) % 65_521) ^ round;
                }
            }
            hash
        });
        match device.sync() {
            Ok(()) => {
                assert_eq!(found, [(0..80_000).fold(1_u32, |hash, n| (hash.wrapping_mul(31) % 65_521) ^ (n % 40_000))])
            }
            Err(error) => assert!(error.to_string().contains("cut a loop off"), "{error}"),
        }
    });
}

#[test]
fn loops_with_constant_bounds_finish_or_are_reported() {
    macro_rules! check {
        ($device:expr, $outer:literal) => {{
            let found = mapped!($device, [1], |first, u32| -> u32 {
                let mut hash = first;
                for _ in 0..$outer {
                    for round in 0..1000 {
                        hash = (hash.wrapping_mul(31) % 65_521) ^ round;
                    }
                }
                hash
            });
            let expected = (0..$outer * 1000).fold(1_u32, |hash, n| (hash.wrapping_mul(31) % 65_521) ^ (n % 1000));
            $device.sync().map(|()| assert_eq!(found, [expected]))
        }};
    }
    everywhere(|device| {
        check!(device, 58).unwrap();
        assert!(check!(device, 66).err().is_none_or(|error| error.to_string().contains("cut a loop off")));
    });
}

#[test]
fn histograms_of_any_size_are_complete() {
    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    struct Cluster {
        sum: Vec2,
        untouched: f32,
        lowest: i32,
        highest: f32,
    }
    #[kernel]
    fn bin(clusters: &mut Field<Cluster>, peaks: &mut Field<i32>, third: &mut Field<u32>, length: i32) {
        for i in par(0..length) {
            let (bin, value) = (i * 31 % peaks.len(), i % 1013 - 2000);
            let cluster = &mut clusters[bin];
            cluster.sum += vec2(1.0, -0.25);
            cluster.lowest = cluster.lowest.min(value);
            cluster.highest = cluster.highest.max(value as f32);
            peaks[bin] = peaks[bin].max(value);
            peaks[0] = peaks[0].max(i);
            third[bin] += 1;
        }
    }
    as_native(|device| {
        let run = |(bins, length)| {
            let cluster = Cluster { sum: Vec2::ONE, untouched: -0.0, lowest: 7, highest: -5000.0 };
            let (mut clusters, mut peaks) = (field(device, &vec![cluster; bins]), field(device, &vec![-5000; bins]));
            let third = output(device, bins as i32, |third| bin(&mut clusters, &mut peaks, third, length));
            assert!(clusters.to_vec().iter().all(|cluster| cluster.untouched.is_sign_negative()));
            (clusters.to_vec(), peaks.to_vec(), third)
        };
        [(1, 5), (51, 40), (256, 3001), (257, 3001), (204, MANY), (1024, MANY), (1025, MANY)].map(run).to_vec()
    });
}

#[test]
fn elements_of_two_and_four_words_move_whole_or_in_part() {
    #[kernel]
    fn shuffle(whole: &mut Field<(Vec3, i32)>, pairs: &mut Field<[Vec2; 3]>, parts: &mut Field<Vec4>, flip: i32) {
        for i in par(&whole) {
            let (vector, number) = whole[i];
            whole[i] = (vector.zxy(), number + 1);
            // The same element under another name sees the store.
            pairs[i][1] = whole[i ^ flip].0.xy();
            if number % 2 == 0 {
                pairs[i][2] = pairs[i ^ flip][1].yx();
            }
        }
        for i in par(0..2 * parts.len()) {
            if i % 2 == 0 {
                parts[i / 2].x = i as f32;
            } else {
                parts[i / 2].y = parts[i / 2].w;
            }
        }
    }
    as_native(|device| {
        let run = |len| {
            let mut whole = field(device, &Vec::from_iter((0..len).map(|i| (vec3(1.0, 2.0, 3.0) * i as f32, i))));
            let mut parts = field(device, &vec![vec4(1.0, 2.0, 3.0, 4.0); len as usize]);
            let pairs = output(device, len, |pairs| shuffle(&mut whole, pairs, &mut parts, 0));
            (whole.to_vec(), pairs, parts.to_vec())
        };
        [0, 1, 300].map(run).to_vec()
    });
}

#[test]
fn an_empty_field_of_vectors_can_be_bound() {
    #[kernel]
    fn first_or_one(vectors: &Field<Vec4>) -> Vec4 {
        if !vectors.is_empty() { vectors[0] } else { Vec4::ONE }
    }
    everywhere(|device| assert_eq!(first_or_one(&field(device, &[])), Vec4::ONE));
}

#[test]
fn launches_with_few_and_with_many_words_keep_their_own() {
    #[kernel]
    fn few(out: &mut Field<i32>, at: i32) {
        out[at] += at;
    }
    #[kernel]
    fn many(out: &mut Field<i32>, at: i32, terms: [i32; 40]) {
        for term in terms {
            out[at] += term;
        }
    }
    everywhere(|device| {
        let found = output(device, 1500, |out| {
            for at in 0..1500 {
                few(out, at);
                many(out, at, [at; 40]);
            }
        });
        assert_eq!(found, Vec::from_iter((0..1500).map(|at| 41 * at)));
    });
}

/// A GPU runs these rounds four at a time, so each place in a batch ends some lane's loop.
#[test]
fn rounds_after_a_short_loop_has_ended_change_nothing() {
    #[func]
    fn climb(limit: u32) -> (u32, u32, bool) {
        let (mut a, mut b, mut is_odd) = (0_u32, 1_u32, false);
        // The test fails once, and would hold again in the next round.
        while a != limit {
            (a, b, is_odd) = (a + 1, b.wrapping_mul(31) ^ a, !is_odd);
        }
        (a, b, is_odd)
    }
    let limits = Vec::from_iter((0..40).chain([200_000]));
    everywhere(|device| {
        let found = mapped!(device, limits, |limit, u32| -> (u32, u32, bool) { climb(limit) });
        device.sync().unwrap();
        assert_eq!(found, Vec::from_iter(limits.iter().map(|&limit| climb(limit))));
    });
}

/// Lanes leave these loops in different rounds, with values that their tests have computed. Each loop
/// is counted, so wgpu adds no bound of its own.
#[test]
fn what_a_loop_last_computed_outlives_it() {
    #[kernel]
    fn leave(links: &Field<u32>, counts: &mut Field<u32>, out: &mut Field<[u32; 2]>) {
        for i in par(&out) {
            let (limit, mut round, mut at) = (i as u32 % 7, 0, 0);
            let mut old;
            let mut link;
            while {
                old = atomic_add(&mut counts[i ^ 1], 1);
                (round < 100) & (old < limit)
            } {
                round += 1;
            }
            while {
                link = links[at];
                (at < 100) & (link < 3 * limit)
            } {
                at += 1;
            }
            out[i] = [old, link];
        }
    }
    everywhere(|device| {
        let (links, mut counts) = (field(device, &Vec::from_iter(0..20)), field(device, &[0; 64]));
        let expected = Vec::from_iter((0..64).map(|i| [i % 7, 3 * (i % 7)]));
        assert_eq!(output(device, 64, |out| leave(&links, &mut counts, out)), expected);
    });
}
