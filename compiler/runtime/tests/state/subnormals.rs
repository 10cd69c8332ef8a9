//! Subnormal numbers on the CPU backend: arithmetic flushes them, and all else is Rust's.
#![allow(unsafe_code, reason = "it reads and sets the floating-point mode")]

use std::arch::asm;

use crate::*;

/// Code for arm64 runs under qemu, which can do that only on Linux.
fn arm64(is_deterministic: bool) -> Option<Result<Device, eddy_runtime::Error>> {
    cfg!(target_os = "linux").then(|| eddy_foreign::arm64_with(|target| target.is_deterministic = is_deterministic))
}

fn cpus() -> Vec<Device> {
    let usual = [Device::cpu_with(4, 1), Device::cpu_with(8, 3), Device::cpu_with(16, 2)];
    usual.into_iter().chain(arm64(false)).map(Result::unwrap).chain(deterministic()).collect()
}

fn deterministic() -> Vec<Device> {
    let usual = [Device::deterministic_with(4, 1), Device::deterministic_with(8, 3)];
    usual.into_iter().chain(arm64(true)).map(Result::unwrap).collect()
}

fn mapped<I: Element, O: Element>(device: &Device, inputs: &[I], kernel: fn(&Field<I>, &mut Field<O>)) -> Vec<O> {
    let inputs = Field::from_slice(device, inputs.len() as i32, inputs).unwrap();
    let mut outputs = Field::zeros(device, inputs.len()).unwrap();
    kernel(&inputs, &mut outputs);
    device.sync().unwrap();
    outputs.to_vec()
}

#[kernel(f64)]
fn damp(values: &mut Field<(Vec2, f64)>, factor: f32) {
    for i in par(&values) {
        values[i] = (values[i].0 * factor, values[i].1 * f64::from(factor));
    }
}

/// Without flushing these would stay a few units above zero for ever. The loop is long enough for every thread.
#[test]
fn values_that_decay_reach_zero_on_every_thread() {
    for device in [Device::cpu_with(8, 4), Device::deterministic_with(8, 4)].map(Result::unwrap) {
        let mut values = Field::zeros(&device, 300_000).unwrap();
        values.fill((vec2(1e-37, -1e-40), 1e-307));
        (0..30).for_each(|_| damp(&mut values, 0.9));
        let bits = |(pair, double): (Vec2, f64)| (pair.x.to_bits(), pair.y.to_bits(), double.to_bits());
        assert!(values.to_vec().into_iter().all(|value| bits(value) == (0, 1 << 31, 0)), "on {device:?}");
    }
}

macro_rules! exact {
    ($test:ident: $float:ident, $bits:ident) => {
        #[test]
        fn $test() {
            #[kernel(f64)]
            fn probe(pairs: &Field<[$float; 2]>, out: &mut Field<([bool; 16], [$bits; 12], u64)>) {
                for i in par(pairs) {
                    let [x, y] = pairs[i];
                    // This is zero for a finite `y`, and the compiler knows that it is not subnormal.
                    let zero = y - y;
                    let tests = [
                        x < y,
                        x <= y,
                        x == y,
                        x != y,
                        x > 0.0,
                        x >= 0.0,
                        x == 0.0,
                        x < 0.0,
                        x <= 0.0,
                        x < zero,
                        zero < x,
                        x <= zero,
                        zero <= x,
                        x.is_subnormal(),
                        x.is_normal(),
                        x.next_up() > x,
                    ];
                    let both_zero = x.to_bits() << 1 == 0 && y.to_bits() << 1 == 0;
                    let (least, most) = if both_zero { (x, x) } else { (x.min(y), x.max(y)) };
                    let values = [
                        x.to_bits(),
                        (-x).to_bits(),
                        x.abs().to_bits(),
                        least.to_bits(),
                        most.to_bits(),
                        x.floor().to_bits(),
                        x.ceil().to_bits(),
                        x.clamp(-1.0, 1.0).to_bits(),
                        x.next_down().to_bits(),
                        x.signum().to_bits(),
                        (if x < 1.0 { x } else { 1.0 }).to_bits(),
                        x.max(-1.0).to_bits(),
                    ];
                    out[i] = (tests, values, f64::from(x).to_bits());
                }
            }
            let (unit, normal) = ($float::from_bits(1), $float::MIN_POSITIVE);
            let sizes = [0.0, unit, 9.0 * unit, normal.next_down(), normal, 1.5, $float::INFINITY];
            let values = [&sizes[..], &sizes.map(|size| -size)].concat();
            let with_nan = [&values[..], &[$float::NAN]].concat();
            let pairs = Vec::from_iter(values.iter().flat_map(|&x| with_nan.iter().map(move |&y| [x, y])));
            let expected = mapped(&native(), &pairs, probe);
            for device in cpus() {
                for ((found, expected), pair) in mapped(&device, &pairs, probe).iter().zip(&expected).zip(&pairs) {
                    assert_eq!(found, expected, "for {pair:?} on {device:?}");
                }
            }
        }
    };
}

exact!(what_does_not_round_an_f32_is_exact: f32, u32);
exact!(what_does_not_round_an_f64_is_exact: f64, u64);

#[test]
fn reductions_and_functions_see_subnormal_numbers() {
    #[kernel]
    fn range(values: &Field<f32>, out: &mut Field<[f32; 6]>) {
        let (mut least, mut most) = (1.0_f32, 0.0_f32);
        for i in par(values) {
            let x = values[i];
            (out[i][2], out[i][3], out[i][4]) = (x.ln(), x.cbrt(), x.atan2(values[0]));
            out[i][5] = x.powf(0.25);
            least = least.min(x);
            most = most.max(x);
        }
        (out[0][0], out[0][1]) = (least, most);
    }
    #[kernel(f64)]
    fn logarithms(values: &Field<f64>, out: &mut Field<f64>) {
        for i in par(values) {
            out[i] = values[i].ln();
        }
    }
    let values = [3e-41, 1e-42, 7e-40];
    let expected = mapped(&native(), &values, range);
    for device in cpus() {
        for (found, expected) in mapped(&device, &values, range).as_flattened().iter().zip(expected.as_flattened()) {
            assert!((found - expected).abs() <= 1e-5 * expected.abs(), "{found:e} for {expected:e} on {device:?}");
        }
        assert!((mapped(&device, &[1e-310], logarithms)[0] - 1e-310_f64.ln()).abs() < 1e-9, "on {device:?}");
    }
}

/// Left alone, arm64 flushes some of these that x86-64 rounds up to the least normal number.
#[test]
fn deterministic_mode_flushes_alike_on_x86_64_and_arm64() {
    #[kernel(f64)]
    fn edge(steps: &Field<[i32; 2]>, out: &mut Field<([u32; 6], [u64; 3])>) {
        for i in par(steps) {
            let [up, down] = steps[i];
            let x = f32::from_bits(f32::MIN_POSITIVE.to_bits().wrapping_add_signed(up));
            let y = f32::from_bits(1.0_f32.to_bits().wrapping_add_signed(down));
            let wide_x = f64::from_bits(f64::MIN_POSITIVE.to_bits().wrapping_add_signed(i64::from(up)));
            let wide_y = f64::from_bits(1.0_f64.to_bits().wrapping_add_signed(i64::from(down)));
            let narrowed = (f64::from(x) * wide_y) as f32;
            let kept = x + if down > 0 { -0.0 } else { y };
            out[i] = (
                [
                    (x * y).to_bits(),
                    (-x / y).to_bits(),
                    x.mul_add(y, 0.0).to_bits(),
                    narrowed.to_bits(),
                    kept.to_bits(),
                    (y * -87.336_55).exp().to_bits(),
                ],
                [(wide_x * wide_y).to_bits(), (wide_x / wide_y).to_bits(), wide_y.mul_add(wide_x, 0.0).to_bits()],
            );
        }
    }
    let steps = Vec::from_iter((-4..=4).flat_map(|up| (-8..=8).map(move |down| [up, down])));
    let all = Vec::from_iter(deterministic().iter().map(|device| mapped(device, &steps, edge)));
    let first = &all[0];
    assert!(all.iter().all(|other| other == first));
    let row = |step| first[steps.iter().position(|&other| other == step).unwrap()];
    // (1 + ε)(1 - ε) rounds to one, and 1 - ε does not.
    assert_eq!([row([1, -2]).0[0], row([0, -2]).0[0]], [f32::MIN_POSITIVE.to_bits(), 0]);
    assert_eq!([row([1, -2]).1[0], row([0, -2]).1[0]], [f64::MIN_POSITIVE.to_bits(), 0]);
    if let Some(device) = arm64(false) {
        assert_eq!(mapped(&device.unwrap(), &[[1, -2]], edge)[0].0[0], 0, "this would pass without the mode");
    }
}

/// The thread's control register, without the bits that only record exceptions.
fn mode() -> u64 {
    let mut mode = 0_u64;
    // SAFETY: it only reads the register, into `mode`.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => { asm!("stmxcsr [{}]", in(reg) &raw mut mode); }
            _ => { asm!("mrs {}, fpcr", out(reg) mode); }
        }
    }
    mode & !0x3F
}

fn set_mode(mode: u64) {
    // SAFETY: the test computes with no floats of its own until it has put the standard mode back.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => { asm!("ldmxcsr [{}]", in(reg) &raw const mode); }
            _ => { asm!("msr fpcr, {}", in(reg) mode); }
        }
    }
}

#[test]
fn the_callers_mode_is_put_back_and_changes_no_result() {
    #[kernel(lazy, f64)]
    fn thirds(values: &mut Field<[u32; 4]>, divisor: f32, at: i32) {
        let on_host = 1.0 / divisor;
        for i in par(0..at) {
            let (folded, helped) = (2.0_f32 / 3.0, f64::from(i + 2).ln() as f32);
            values[i] = [on_host.to_bits(), ((i + 1) as f32 / divisor).to_bits(), folded.to_bits(), helped.to_bits()];
        }
    }
    // It rounds towards zero, and flushes results.
    let (standard, odd) = (mode(), mode() | if cfg!(target_arch = "x86_64") { 7 << 13 } else { 7 << 22 });
    for wanted in [odd, standard] {
        set_mode(wanted);
        let device = Device::deterministic_with(8, 2).unwrap();
        let mut values = Field::zeros(&device, 1).unwrap();
        thirds(&mut values, 3.0, 1);
        let (found, after_launch) = (values.to_vec(), mode());
        thirds(&mut values, 3.0, 2);
        let after_fault = mode();
        set_mode(standard);
        assert_eq!((after_launch, after_fault, device.sync().is_err()), (wanted, wanted, true));
        assert_eq!(found, [[1.0 / 3.0, 1.0 / 3.0, 2.0 / 3.0, std::f32::consts::LN_2].map(f32::to_bits)]);
    }
}

/// LLVM knows that these numbers are not negative, and so sees through the code that keeps their comparisons exact.
#[test]
fn a_choice_between_the_operands_of_a_comparison_keeps_a_subnormal_one() {
    #[kernel]
    fn choose(words: &Field<u32>, out: &mut Field<[u32; 4]>) {
        for i in par(words) {
            let (x, one) = (f32::from_bits(words[i] & 255), (words[i] | 1) as f32);
            let chosen =
                [x.max(-1e-45), x.min(one), if x < one { x } else { one }, if one < -4e-45 { one } else { -4e-45 }];
            out[i] = chosen.map(|float| float.to_bits());
        }
    }
    for device in cpus() {
        assert_eq!(mapped(&device, &[77; 21], choose), [[77, 77, 77, 1 << 31 | 3]; 21], "on {device:?}");
    }
}
