//! What the CPU backend specialises gives the same results: edges, nearby words, lookups and hoisted code.

use eddy_runtime::Error;

use super::*;

fn grid(device: &Device, shape: [i32; 2]) -> Field2<i32> {
    Field2::from_slice(device, shape, &Vec::from_iter((0..shape[0] * shape[1]).map(|k| (k % 1009).pow(2) % 1009)))
        .unwrap()
}

/// The message of the fault that `launch` must have.
fn fault(device: &Device, launch: impl FnOnce()) -> String {
    launch();
    let error: Error = device.sync().unwrap_err();
    error.to_string()
}

#[test]
fn edges_differ_from_the_interior_at_every_row_length() {
    #[kernel]
    fn stencil(from: &Field2<i32>, to: &mut Field2<[i32; 8]>, reach: i32) {
        let last = from.shape() - 1;
        for cell in par(from) {
            let (i, j) = (cell.x, cell.y);
            let wall = j < 3 || j >= last.y - reach || i == 0;
            to[cell] = [
                from[[(i - 1).max(0), (j - 1).max(0)]] + from[[i, (j + 1).min(last.y)]],
                from[[i, (j + reach).clamp(0, last.y)]],
                from[[i, (last.y - 2 * j).clamp(0, last.y)]],
                if j > 0 && j != last.y { from[[i, j - 1]] - from[[i, j + 1]] } else { -1 },
                if wall { 7 } else { i32::from(j == 40) + i32::from(20 <= j) },
                ((j as u32).wrapping_sub(9).min(50) as i32).max(j.wrapping_mul(1 << 26)),
                from[[i, (j + 1) % (last.y + 1)]] + from[[i, (j + last.y) % (last.y + 1)]],
                from[[i, (j - reach).rem_euclid(last.y + 1)]] + j.wrapping_add(i32::MAX - 30).max(5) / 2,
            ];
        }
    }
    as_native(|device| {
        let run = |(width, reach)| {
            let mut to = Field2::zeros(device, [3, width]).unwrap();
            stencil(&grid(device, [3, width]), &mut to, reach);
            to.to_vec()
        };
        [(1, 0), (7, 2), (16, -3), (33, 9), (64, 1), (101, -17), (150, 200)].into_iter().flat_map(run).collect()
    });
}

#[test]
fn a_fault_in_the_middle_of_a_row_is_found() {
    #[kernel]
    fn shift(from: &Field2<i32>, to: &mut Field2<i32>, by: IVec2) {
        for cell in par(&to) {
            to[cell] = from[cell + by];
        }
    }
    everywhere(|device| {
        let (from, mut to) = (grid(device, [2, 100]), grid(device, [1, 64]));
        for (by, index) in [(ivec2(0, 37), "[0, 100]"), (ivec2(1, -1), "[1, -1]"), (ivec2(2, 0), "[2, ")] {
            let message = fault(device, || shift(&from, &mut to, by));
            assert!(message.contains(&format!("index {index}")) && message.contains("[2, 100]"), "{message}");
        }
    });
}

#[test]
fn a_stencil_at_scattered_cells_is_gathered_and_scattered_in_rows() {
    #[kernel]
    fn spread(corners: &Field<IVec2>, from: &Field2<i32>, sums: &mut Field2<IVec3>, out: &mut Field<i32>, far: i32) {
        for i in par(corners) {
            let corner = corners[i];
            // The far row does not exist for the lanes that skip it, and the shifts wrap.
            if corner.x + far < from.shape().x {
                out[i] = from[corner] + from[[corner.x + far, corner.y + 1]];
            }
            out[i] += from[[corner.x, corner.y.wrapping_add(i32::MIN).wrapping_add(i32::MIN.wrapping_mul(far))]];
            if i % 5 != 0 {
                for node in ndrange(IVec2::ZERO, IVec2::splat(3)) {
                    sums[corner + node] += node.extend(from[corner + node]);
                }
                sums[[0, 0]].x += i;
            }
        }
    }
    as_native(|device| {
        let corners = field(device, &Vec::from_iter((0..20_011).map(|i| ivec2(i * 7 % 298, i * 13 % 1021))));
        let mut sums = Field2::zeros(device, [300, 1023]).unwrap();
        let from = grid(device, [300, 1023]);
        let out =
            output(device, corners.len(), |out| (0..3).for_each(|_| spread(&corners, &from, &mut sums, out, 251)));
        [out, sums.to_vec().iter().flat_map(IVec3::to_array).collect()].concat()
    });
}

#[test]
fn neighbours_of_one_element_keep_their_order() {
    #[kernel]
    fn churn(cells: &mut Field<IVec2>, steps: &Field<i32>) {
        for i in par(steps) {
            let (own, step) = (4 * (i * 5 % steps.len()), steps[i]);
            let before = cells[own].x;
            cells[own + step].x = before + 1;
            cells[own + 1].y = cells[own + 1].x * 3;
            cells[own + 2].x = cells[own + step].y + 5;
            cells[own + 3] = cells[own + 2] + cells[own + step];
        }
    }
    as_native(|device| {
        let mut cells = field(device, &Vec::from_iter((0..4 * 37).map(|i| ivec2(i, -i))));
        churn(&mut cells, &field(device, &Vec::from_iter((0..37).map(|i| i % 4))));
        cells.to_vec()
    });
}

#[test]
fn blocks_are_looked_up_only_for_the_lanes_that_run() {
    #[kernel]
    fn chase(table: &Field<i32>, cells: &Field<i32>, out: &mut Field<[i32; 4]>) {
        for i in par(&out) {
            let at = |i: i32| cells[(table[i >> 3] << 3) + (i & 7)];
            out[i][0] = at(i) + cells[i >> 1] + cells[(i ^ 1) + (i >> 2)];
            if i > 0 && i % 7 != 3 {
                out[i][1] = at(i - 1);
            }
            if (i + 11) >> 3 < table.len() {
                out[i][2] = at(i + 11);
            }
            if i >= 24 {
                out[i][3] = cells[table[(i - 24) >> 3] * 3 + ((i - 24) & 7) * 2];
            }
        }
    }
    as_native(|device| {
        let table = field(device, &Vec::from_iter((0..13).map(|i| i * 9 % 20)));
        output(device, 101, |out| chase(&table, &field(device, &Vec::from_iter(0..160)), out))
    });
    everywhere(|device| {
        let (table, cells) = (field(device, &[0, 1, 20, 3]), field(device, &[0; 167]));
        let message = fault(device, || chase(&table, &cells, &mut Field::zeros(device, 13).unwrap()));
        assert!(message.contains("index 167 is"), "{message}");
    });
}

#[test]
fn what_a_loop_repeats_happens_only_if_it_runs() {
    #[kernel]
    fn repeat(rounds: &Field<i32>, values: &Field<IVec2>, out: &mut Field<IVec2>, shift: i32) {
        for i in par(rounds) {
            let mut total = 0;
            for round in 0..rounds[i] {
                total += values[i + shift].x * values[round].y + values[i].y;
                out[i].x = out[i].x * 2 % 1000 + out[i].y + total;
            }
        }
    }
    let run = |device: &Device, shift| {
        let rounds = field(device, &Vec::from_iter((0..45).map(|i| if i < 20 { i % 4 } else { 0 })));
        let values = field(device, &Vec::from_iter((0..25).map(|i| ivec2(i, 3 - i))));
        let mut out = field(device, &[ivec2(1, 2); 45]);
        repeat(&rounds, &values, &mut out, shift);
        out.to_vec()
    };
    as_native(|device| run(device, 5));
    everywhere(|device| assert!(fault(device, || drop(run(device, 6))).contains("index 25 is")));
}

#[test]
#[allow(clippy::manual_clamp, reason = "the compiler follows `min` and `max`")]
fn a_clamped_float_is_converted_like_any_other() {
    let floats = [f32::NEG_INFINITY, -3e9, -1.5, -0.5, 0.0, 2.9, 300.0, 3e9, 5e9, f32::INFINITY];
    as_native(|device| {
        mapped!(device, pairs(&floats), |(x, y), (f32, f32)| -> ([i32; 4], [u32; 3], u8) {
            let (low, high) = (x.max(-7.0), x.min(100.0));
            let signed = [low as i32, high as i32, low.min(y.max(0.0)).floor() as i32, low.min(2_147_483_648.0) as i32];
            (signed, [low.min(9.0) as u32, x.max(0.0).min(5e9) as u32, high.max(y) as u32], high.max(0.0) as u8)
        })
    });
}

/// GPUs promise nothing for most of these arguments.
#[test]
fn transcendentals_on_the_cpu_are_within_an_ulp_of_every_kind_of_float() {
    #[kernel]
    fn evaluate(inputs: &Field<Vec2>, out: &mut Field<[f32; 15]>) {
        for i in par(inputs) {
            out[i] = all(inputs[i].x, inputs[i].y);
        }
    }
    macro_rules! all {
        ($(#[$attribute:meta])? $name:ident, $float:ty) => {
            $(#[$attribute])?
            fn $name(x: $float, y: $float) -> [$float; 15] {
                [
                    x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(), x.exp(),
                    x.exp2(), x.ln(), x.log2(), x.powf(y), x.atan2(y),
                ]
            }
        };
    }
    all!(
        #[func]
        all,
        f32
    );
    all!(exact, f64);
    let edges =
        [0.0, 1.0, 2.0, 0.5, 1.0001, 88.7, 103.9, 127.99, 149.5, 1e-40, 1_048_575.9, f32::MAX, f32::INFINITY, f32::NAN];
    let any = |k: u32| f32::from_bits(k.wrapping_mul(0x9E37_79B9));
    let inputs = pairs(&[edges, edges.map(|x| -x)].concat()).into_iter().map(Vec2::from);
    let inputs = inputs.chain((0..60_000).map(|k| vec2(any(k), any(k * 31 + 7))));
    let inputs = inputs.chain((1..40_000).map(|k| vec2(k as f32 * 0.004 - 20.0, (k % 401) as f32 * 0.1 - 20.0)));
    let inputs = Vec::from_iter(
        inputs.chain((1..20_000).map(|k| vec2((f64::from(k * 33) * std::f64::consts::FRAC_PI_2) as f32, 1.5))),
    );
    for lanes in [4, 8, 16] {
        let device = &Device::cpu_with(lanes, 2).unwrap();
        let found = output(device, inputs.len() as i32, |out| evaluate(&field(device, &inputs), out));
        for (input, found) in inputs.iter().zip(found) {
            for (column, (found, exact)) in found.into_iter().zip(exact(input.x.into(), input.y.into())).enumerate() {
                let (rounded, size) = (exact as f32, (exact as f32).abs());
                let is_near = (f64::from(found) - exact).abs() <= f64::from(size.next_up() - size) && size.is_normal();
                let is_flushed = found.to_bits() == 0.0_f32.copysign(rounded).to_bits();
                let is_tiny = size.is_subnormal() && (found.to_bits().abs_diff(rounded.to_bits()) <= 1 || is_flushed);
                let agrees =
                    found.to_bits() == rounded.to_bits() || found.is_nan() && exact.is_nan() || is_near || is_tiny;
                assert!(agrees, "function {column} of {input:?} is {found:e}, and not {exact:e}");
            }
        }
    }
}

#[test]
fn lanes_that_share_a_counter_get_ranges_that_tile() {
    #[kernel]
    fn reserve(next: &mut Global<i32>, starts: &mut Field<i32>) {
        for i in par(&starts) {
            if i % 3 != 0 {
                starts[i] = atomic_add(&mut **next, i % 5 + 1);
            }
        }
    }
    everywhere(|device| {
        let (mut next, mut starts) = (Global::new(device, 0).unwrap(), field(device, &[-1; 999]));
        reserve(&mut next, &mut starts);
        let mut ranges = Vec::from_iter(starts.to_vec().into_iter().zip((0..).map(|i| i % 5 + 1)));
        ranges.sort();
        let (skipped, ranges) = ranges.split_at(333);
        assert!(skipped.iter().all(|&(start, _)| start == -1));
        assert_eq!(ranges.iter().try_fold(0, |end, &(start, len)| (start == end).then_some(end + len)), Some(*next));
    });
}

/// Nearly all of this loop's accesses are scattered, so the CPU backend runs it as scalar code.
#[test]
fn a_loop_of_scattered_accesses_counts_and_faults() {
    #[kernel]
    fn count(
        keys: &Field<u8>,
        links: &Field<i32>,
        marks: &mut Field<[u8; 40]>,
        totals: &mut Field<i32>,
        len: i32,
    ) -> i32 {
        let mut sum = 0;
        for block in par(&marks) {
            let mut counts = [0_u8; 40];
            for i in block * len..(block + 1) * len {
                let key = links[links[links[i32::from(keys[i])]]];
                counts[key as usize] += 1;
                marks[block][key as usize] = counts[key as usize];
            }
            totals[i32::from(counts[3])] += 1;
            sum += i32::from(counts[5]);
        }
        sum
    }
    as_native(|device| {
        let keys = field(device, &Vec::from_iter((0..11 * 50).map(|k| (k * k % 37) as u8)));
        let links = field(device, &Vec::from_iter((0..40).map(|k| k * 7 % 40)));
        let mut marks = Field::zeros(device, 11).unwrap();
        let mut totals = Field::zeros(device, 51).unwrap();
        let sum = count(&keys, &links, &mut marks, &mut totals, 50);
        let found = vec![(sum, marks.to_vec(), totals.to_vec())];
        let message = fault(device, || _ = count(&field(device, &[40; 550]), &links, &mut marks, &mut totals, 50));
        assert!(message.contains("index 40"), "{message}");
        found
    });
}

#[test]
fn a_lookup_for_a_row_comes_after_its_check_and_sees_its_own_row() {
    #[kernel]
    fn shift(rows: &Field<i32>, starts: &Field<i32>, from: &Field<i32>, to: &mut Field2<i32>) {
        for cell in par(&to) {
            let start = starts[rows[cell.x]];
            to[cell] = from[start + cell.y] + from[start + (cell.y & 63)];
        }
    }
    everywhere(|device| {
        let (starts, from) = (field(device, &[30, 0, 31]), field(device, &Vec::from_iter(0..70)));
        let mut to = Field2::zeros(device, [2, 40]).unwrap();
        shift(&field(device, &[1, 0]), &starts, &from, &mut to);
        assert_eq!(to.to_vec(), Vec::from_iter((0..40).chain(30..70).map(|k| 2 * k)));
        for (row, index) in [(1 << 29, "index 536870912"), (2, "index 70")] {
            let message = fault(device, || shift(&field(device, &[1, row]), &starts, &from, &mut to));
            assert!(message.contains(index), "{message}");
        }
    });
}

#[test]
fn a_chain_of_minima_ignores_each_nan() {
    let values = [f32::NAN, -3.0, 2.0, f32::INFINITY];
    let inputs = Vec::from_iter(pairs(&values).into_iter().flat_map(|(x, y)| values.map(|z| vec3(x, y, z))));
    let (native, cpu) = (named("native"), [named("cpu"), named("cpu4"), named("cpu16")]);
    let run = |device: &Device| {
        mapped!(device, inputs, |v, Vec3| -> [f32; 3] {
            // Unlike a loaded number, a product is never subnormal, and so takes the processor's own `min` and `max`.
            let (v, mut least) = (v * 2.0, 9.0_f32);
            for _ in 0..v.z.is_nan() as i32 + 1 {
                least = v.x.min(v.y).min(least);
            }
            [v.x.max(v.y).max(v.z).max(0.5), least, v.y.min(v.z).max(-1.0)]
        })
    };
    // A GPU may take it for granted that no number is NaN.
    cpu.iter().for_each(|device| assert_eq!(run(device), run(&native), "on {device:?}"));
}

/// The loop's check is a value that host code has computed.
#[test]
fn a_lookup_waits_for_a_check_whose_condition_comes_from_outside() {
    #[kernel]
    fn shift(starts: &Field<i32>, from: &Field<i32>, to: &mut Field<i32>, k: i32) -> bool {
        let is_known = (k as u32) < starts.len() as u32;
        for i in par(&to) {
            to[i] = from[starts[k] + i];
        }
        is_known
    }
    everywhere(|device| {
        let (zeros, mut to) = (field(device, &[0; 70]), field(device, &[1; 70]));
        assert!(shift(&zeros, &zeros, &mut to, 69));
        let message = fault(device, || _ = shift(&zeros, &zeros, &mut to, 1 << 29));
        assert!(message.contains("index 536870912"), "{message}");
    });
}
