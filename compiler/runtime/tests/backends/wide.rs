//! `i64`, `u64` and `f64`.

use eddy_runtime::__private::{SharedGpu, find_adapter};
use eddy_runtime::Error;
use eddy_runtime::glam::DVec3;

use super::narrow::{edges, fault_message, integer_tests};
use super::*;

/// As [`as_native_by`], except that a GPU with no 64-bit integers, and with `any_gpu` every one, must refuse
/// with an error that contains `reason`.
fn agree_or_refuse<T: Debug>(
    reason: &str,
    any_gpu: bool,
    run: impl Fn(&Device) -> Vec<T>,
    agree: impl Fn(&T, &T) -> bool,
) -> Vec<T> {
    let devices: Vec<Device> = devices().collect();
    let expected = run(&devices[0]);
    devices[0].sync().unwrap();
    for device in &devices[1..] {
        let (found, outcome) = (run(device), device.sync());
        if !device.has_int64() || any_gpu && device.backend() == Backend::Gpu {
            let names_it = |reason| matches!(&outcome, Err(Error::Limit(message)) if message.contains(reason));
            assert!(
                names_it(if !device.has_int64() && any_gpu { "SHADER_" } else { reason }),
                "{device:?} gave {outcome:?}"
            );
            continue;
        }
        assert_eq!((outcome, found.len()), (Ok(()), expected.len()), "on {device:?}");
        for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert!(agree(found, expected), "at {index} on {device:?}:\n   found {found:?}\nexpected {expected:?}");
        }
    }
    expected
}

fn with_int64<T: PartialEq + Debug>(run: impl Fn(&Device) -> Vec<T>) {
    agree_or_refuse("SHADER_INT64", false, run, T::eq);
}

/// Floats are compared as they print, so that NaN equals NaN and the zeros differ.
fn prints_alike<T: Debug>(a: &T, b: &T) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

fn with_f64<T: Debug>(run: impl Fn(&Device) -> Vec<T>) {
    agree_or_refuse("SHADER_F64", false, run, prints_alike);
}

integer_tests!(signed_64, i64, with_int64);
integer_tests!(unsigned_64, u64, with_int64);

/// As `mapped!`, in a kernel that has `f64`.
macro_rules! mapped_f64 {
    ($device:expr, $inputs:expr, |$pat:pat_param, $from:ty| -> $to:ty $body:block) => {{
        #[kernel(f64)]
        fn map(inputs: &Field<$from>, outputs: &mut Field<$to>) {
            for i in par(inputs) {
                let $pat = inputs[i];
                outputs[i] = $body;
            }
        }
        let inputs = field::<$from>($device, &$inputs);
        output($device, inputs.len(), |outputs| map(&inputs, outputs))
    }};
}

const FINITE: [f64; 10] = [0.1, -0.3, 1.0, 2.5, -3.5, 1.0000000000000002, 1e-150, -7e149, 4294967296.5, 123456.789];

#[test]
fn f64_arithmetic() {
    with_f64(|device| {
        mapped_f64!(device, pairs(&FINITE), |(a, b), (f64, f64)| -> ([f64; 18], [bool; 3]) {
            let values = [
                a + b,
                a - b,
                a * b,
                a / b,
                a % b,
                -a,
                a.abs().sqrt(),
                a.min(b),
                a.max(b),
                a.copysign(b),
                a.signum(),
                a.floor(),
                a.ceil(),
                a.trunc(),
                a.round(),
                a.round_ties_even(),
                a.powi(2),
                a.clamp(-1.0, 2.0),
            ];
            (values, [a < b, a >= b, a != b])
        })
    });
}

#[test]
fn f64_casts_and_special_values() {
    let sizes =
        [0.0, 5e-324, 0.1, 255.5, 2147483647.5, 4294967295.5, 5e9, 9223372036854775808.0, 1.8e19, 1e300, f64::INFINITY];
    let values = [sizes, sizes.map(|x| -x), [f64::NAN; 11]].concat();
    with_f64(|device| {
        mapped_f64!(device, values, |x, f64| -> (u8, i16, i32, u32, i64, u64, f32, [bool; 3]) {
            let classes = [x.is_nan(), x.is_finite(), x == f64::INFINITY];
            (x as u8, x as i16, x as i32, x as u32, x as i64, x as u64, x as f32, classes)
        })
    });
    // This is integer arithmetic on the bits.
    let remainders = |device: &Device| mapped_f64!(device, pairs(&values), |(a, b), (f64, f64)| -> f64 { a % b });
    agree_or_refuse("SHADER_INT64", false, remainders, prints_alike);
    with_f64(|device| {
        mapped_f64!(device, edges!(i64), |x, i64| -> [f64; 6] {
            [
                x as f64,
                x as u64 as f64,
                f64::from(x as i32),
                f64::from(x as u32),
                f64::from(x as i8),
                f64::from(x as f32),
            ]
        })
    });
}

#[test]
fn f64_transcendentals_are_for_the_cpu() {
    let run = |device: &Device| {
        mapped_f64!(device, FINITE, |x, f64| -> [f64; 5] { [x.sin(), x.exp(), x.ln(), x.atan2(0.7), x.powf(0.3)] })
    };
    agree_or_refuse("no GPU has `sin` on `f64`", true, run, prints_alike);
}

/// Its 64-bit members start at odd words.
#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Body {
    tag: u8,
    position: DVec3,
    history: [(i64, bool); 2],
    hits: u64,
}

#[kernel(f64)]
fn advance(
    bodies: &mut Field<Body>,
    total: &mut Global<f64>,
    push: DVec3,
    weights: [f64; 3],
    steps: u64,
) -> (f64, i64) {
    // These come from the host and from the device, and cross from task to task.
    let (scale, mut shift) = (push.length() * 2.0, bodies[0].position.x + 0.25);
    for step in 0..steps {
        let mut sum = 0.0;
        for i in par(&bodies) {
            let body = &mut bodies[i];
            body.position += push * scale + shift * weights[body.tag as usize % 3];
            body.history[body.tag as usize % 2] = (-(step as i64) << 40, true);
            body.hits += 1 << 31;
            sum += body.position.y;
        }
        shift = sum.floor() % 16.0;
        **total += sum;
    }
    (shift, bodies[1].history[1].0)
}

#[test]
fn wide_values_in_structs_arguments_and_serial_code() {
    let body = |tag: u8| Body { tag, position: DVec3::splat(f64::from(tag) + 1e9), ..Body::default() };
    with_f64(|device| {
        let mut bodies = field(device, &(0..77).map(body).collect::<Vec<_>>());
        let mut total = Global::new(device, 0.5).unwrap();
        let result = advance(&mut bodies, &mut total, DVec3::new(2.0, -3.0, 6.0), [0.5, 2.0, -1.0], 3);
        vec![(result, *total, bodies.to_vec())]
    });
}

#[kernel(f64)]
fn count_hits(bodies: &mut Field<Body>, n: i32) -> (u32, i64) {
    let mut totals = (0, 0);
    for i in par(0..n) {
        bodies[i % 2].hits += 0xF000_0001;
        totals.0 += 1;
        totals.1 -= i64::from(i) << 20;
    }
    totals
}

#[kernel(f64)]
fn draw_tickets(bodies: &mut Field<Body>, tickets: &mut Field<u64>) {
    for i in par(&tickets) {
        tickets[i] = atomic_add(&mut bodies[0].hits, 0xF000_0001);
    }
}

#[test]
fn atomics_at_odd_words() {
    with_int64(|device| {
        let mut bodies = field(device, &[Body::default(); 2]);
        vec![(count_hits(&mut bodies, 100_001), bodies.to_vec())]
    });
    let run = |device: &Device| {
        let mut tickets =
            output(device, 100_001, |tickets| draw_tickets(&mut field(device, &[Body::default()]), tickets));
        tickets.sort();
        tickets
    };
    agree_or_refuse("put the 64-bit members first", true, run, u64::eq);
}

#[test]
fn atomics_in_an_array_of_a_packed_element() {
    #[kernel]
    fn raise(peaks: &mut Field<([u64; 4], [u8; 4])>) {
        for i in par(0..1000) {
            atomic_max(&mut peaks[0].0[i as usize % 4], (i as u64) << 40);
        }
    }
    with_int64(|device| {
        let mut peaks = field(device, &[([0, 0, u64::MAX, 0], [1, 2, 3, 4])]);
        raise(&mut peaks);
        peaks.to_vec()
    });
}

#[test]
fn a_gpu_without_wide_atomics_still_sums_and_names_what_it_lacks() {
    #[kernel]
    fn raise(peak: &mut Global<u64>) {
        for i in par(0..100) {
            atomic_max(&mut **peak, (i as u64) << 40);
        }
    }
    let adapter = find_adapter(wgpu::Backends::from_env().unwrap_or_default()).unwrap();
    let required_features = adapter.features() & wgpu::Features::SHADER_INT64;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let device = Device::sharing(Backend::Gpu, Some(SharedGpu { adapter, device, queue })).unwrap();

    let hits = count_hits(&mut field(&device, &[Body::default(); 2]), 5);
    // An adapter with no 64-bit integers at all, such as SwiftShader, must refuse the sum too.
    match device.has_int64() {
        true => assert_eq!((hits, device.sync()), ((5, -10 << 20), Ok(()))),
        false => assert!(matches!(device.sync(), Err(Error::Limit(message)) if message.contains("SHADER_INT64"))),
    }
    let mut peak = Global::new(&device, 7).unwrap();
    raise(&mut peak);
    let lacking = if device.has_int64() { "`SHADER_INT64_ATOMIC_ALL_OPS`" } else { "`SHADER_INT64`" };
    assert!(matches!(device.sync(), Err(Error::Limit(message)) if message.contains(lacking)));
    assert_eq!(*peak, 7);
}

#[kernel(f64)]
fn divide(cells: &mut Field<i64>, x: f64) {
    assert!(cells[0] != -5 << 40, "{} and {x} and {}", cells[0], 7);
    for _ in 0..cells[2] {
        cells[0] /= cells[1];
    }
}

#[test]
fn faults_show_wide_values() {
    let cases = [
        ([i64::MIN, -1, 1], "attempt to divide with overflow"),
        ([1, 0, 1], "attempt to divide by zero"),
        ([-5 << 40, 1, 1], "-5497558138880 and 0.1 and 7"),
    ];
    everywhere(|device| {
        for (cells, message) in cases {
            divide(&mut field(device, &cells), 0.1);
            match device.has_int64() {
                true => assert_eq!(fault_message(device), message),
                false => {
                    assert!(matches!(device.sync(), Err(Error::Limit(message)) if message.contains("SHADER_INT64")))
                }
            }
        }
    });
}

#[kernel]
fn beyond_a_word(cells: &mut Field<u64>) {
    cells[0] = cells[0] * 3 + (cells[1] as usize % 3) as u64;
    for i in 0..cells[2] {
        cells[0] ^= i;
    }
}

#[test]
fn indices_and_trip_counts_fault_beyond_a_word() {
    let cases = [
        ([1, 1 << 32, 1], "4294967296 does not fit in a kernel's 32-bit `usize`; reduce it first, or use `u64`"),
        ([1, 1, 1 << 32], "a kernel's loop cannot run 2^32 times"),
    ];
    // The native body has a 64-bit `usize`, and no limit on loops.
    for device in devices().skip(1).filter(Device::has_int64) {
        for (cells, message) in cases {
            beyond_a_word(&mut field(&device, &cells));
            assert_eq!(fault_message(&device), message);
        }
    }
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Bin {
    sums: [f64; 3],
    peak: f64,
    count: i32,
    last: bool,
}

#[kernel(f64)]
fn summarise(values: &Field<f64>, bins: &mut Field<Bin>, olds: &mut Field<f64>) -> (f64, f64, DVec3) {
    let (mut least, mut tickets, mut sum) = (f64::INFINITY, 0.5, DVec3::ZERO);
    for i in par(values) {
        let value = values[i];
        least = least.min(value);
        sum += DVec3::new(value, -value, 1.0);
        olds[i] = atomic_add(&mut tickets, 1e10);
        let bin = &mut bins[i % 5];
        bin.sums[i as usize % 3] += value;
        bin.peak = bin.peak.max(value);
        bin.count -= 1;
        bin.last = true;
    }
    (least, tickets, sum)
}

#[test]
fn f64_reductions_and_atomics_beside_single_words() {
    // Every sum of these is exact, in any order.
    let values: Vec<f64> = (0..20_001).map(|i| f64::from(i * 37 % 1009 - 400) * 1e6 + 0.125).collect();
    with_f64(|device| {
        let (mut bins, mut olds) = (field(device, &[Bin::default(); 5]), field(device, &values));
        let result = summarise(&field(device, &values), &mut bins, &mut olds);
        let mut olds = olds.to_vec();
        olds.sort_by(f64::total_cmp);
        vec![(result, bins.to_vec(), olds)]
    });
}

#[test]
fn moving_wide_values_needs_no_feature() {
    as_native(|device| mapped!(device, pairs(&edges!(i64)), |(a, b), (i64, i64)| -> (i64, i32) { (b, a as i32) }));
}
