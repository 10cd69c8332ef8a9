//! 8- and 16-bit integers, and `f16`. The macros serve 64-bit integers too.

use eddy_runtime::Error;
use eddy_runtime::glam::{I16Vec2, U8Vec4};

use super::*;

/// Both ends of an integer type, and values around zero, the middle and each shift count.
macro_rules! edges {
    ($t:ty) => {{
        let small = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, -1, -2, -7, 0x5A3C_96E1_D278_B40F_i64];
        let large = [<$t>::MIN, <$t>::MIN + 1, <$t>::MAX / 2, <$t>::MAX / 2 + 1, <$t>::MAX - 1, <$t>::MAX];
        [&small.map(|x| x as $t)[..], &large].concat()
    }};
}
pub(super) use edges;

/// The tests of one integer type. `$agree` runs a closure on the devices that have the type.
macro_rules! integer_tests {
    ($name:ident, $t:ident, $agree:ident) => {
        mod $name {
            use super::*;

            #[test]
            fn operators_and_methods() {
                $agree(|device| {
                    mapped!(device, pairs(&edges!($t)), |(a, b), ($t, $t)| -> ([$t; 17], [u32; 3], [bool; 4]) {
                        let (count, divisor) = (b as u32, if b == 0 || (a == $t::MIN && b == !0) { 3 } else { b });
                        let kind = match a {
                            0 => 1,
                            1..=15 => 2,
                            $t::MAX => 3,
                            ..0x40 => 4,
                            _ => 5,
                        };
                        let values = [
                            a.wrapping_add(b),
                            a.wrapping_sub(b) / 3,
                            a.wrapping_mul(b) >> 1,
                            a.wrapping_neg(),
                            !a / 5,
                            a / divisor,
                            a % divisor,
                            a.rem_euclid(divisor),
                            (a & b) ^ (a | 0x11),
                            a.wrapping_shl(count) / 3,
                            a.wrapping_shr(count),
                            a.rotate_left(count),
                            a.rotate_right(count),
                            a.reverse_bits(),
                            a.min(b),
                            a.abs_diff(b) as $t,
                            kind,
                        ];
                        let counts = [a.count_ones(), a.leading_zeros(), a.trailing_zeros()];
                        (values, counts, [a < b, a >= b, a == b, a.wrapping_add(b) > a])
                    })
                });
            }

            #[test]
            #[allow(clippy::unnecessary_cast, reason = "each type is cast to all")]
            fn casts() {
                $agree(|device| {
                    mapped!(device, edges!($t), |a, $t| -> (i8, u8, i16, u16, i32, u32, f32, [$t; 5]) {
                        let back = [a as i8 as $t, a as u16 as $t, a as i32 as $t, a as u32 as $t, (a > 7) as $t];
                        (a as i8, a as u8, a as i16, a as u16, a as i32, a as u32, a as f32, back)
                    })
                });
                let sizes =
                    [0.0, 0.9, 127.5, 128.0, 255.9, 256.0, 32768.0, 7e4, 3e9, 9.223372e18, 1e19, 2e19, f32::INFINITY];
                let floats = [sizes, sizes.map(|x| -x), [f32::NAN; 13]].concat();
                $agree(|device| mapped!(device, floats, |x, f32| -> ($t, bool) { (x as $t, x as $t > 9) }));
            }

            #[kernel]
            fn walk(out: &mut Field<[$t; 3]>, start: $t, end: $t) -> ($t, u32) {
                let (mut last, mut count) = (0, 0);
                for x in start..=end {
                    (last, count) = (x, count + 1);
                }
                for i in par(&out) {
                    for (n, x) in (start..end).rev().step_by(2).enumerate() {
                        out[i][(n + i as usize) % 3] ^= x;
                    }
                }
                (last ^ out[1][2], count)
            }

            #[test]
            fn ranges_arguments_and_results() {
                let ranges = [
                    ($t::MAX - 9, $t::MAX),
                    ($t::MIN, $t::MIN + 127 + 127 + 1),
                    (5, 2),
                    ($t::MAX / 2 - 3, $t::MAX / 2 + 4),
                ];
                $agree(|device| {
                    let run = |(start, end)| {
                        let mut out = field(device, &[[0; 3]; 5]);
                        (walk(&mut out, start, end), out.to_vec())
                    };
                    ranges.map(run).to_vec()
                });
            }

            #[kernel]
            fn reduce(values: &Field<$t>, bins: &mut Field<$t>) -> ([$t; 6], u32, f32) {
                let (mut sum, mut difference, mut least, mut most, mut all, mut parity) =
                    (0, 0, $t::MAX, $t::MIN, !0, 0);
                let (mut count, mut peak) = (0, 0.0_f32);
                for i in par(values) {
                    let value = values[i];
                    atomic_add(&mut sum, value);
                    atomic_sub(&mut difference, value);
                    least = least.min(value);
                    most = most.max(value);
                    all &= value | 0x21;
                    parity ^= value;
                    atomic_add(&mut bins[i % 3], value);
                    count += 1;
                    peak = peak.max(i as f32);
                }
                ([sum, difference, least, most, all, parity], count, peak)
            }

            #[test]
            fn reductions_wrap() {
                let values = edges!($t).repeat(101);
                $agree(|device| {
                    let mut bins = field(device, &[0; 3]);
                    vec![(reduce(&field(device, &values), &mut bins), bins.to_vec())]
                });
            }

            #[kernel]
            fn draw(cells: &mut Field<$t>, olds: &mut Field<[$t; 3]>, step: $t) {
                for i in par(&olds) {
                    let ticket = atomic_add(&mut cells[0], step);
                    let previous = atomic_exchange(&mut cells[1], step);
                    olds[i] = [ticket, previous, atomic_compare_exchange(&mut cells[2], $t::MAX, $t::MIN)];
                }
            }

            #[test]
            fn atomics_give_the_old_value() {
                $agree(|device| {
                    let (mut cells, mut olds) = (field(device, &[$t::MAX; 3]), field(device, &[[0; 3]; 1001]));
                    draw(&mut cells, &mut olds, $t::MAX / 3);
                    let sorted = |column: usize| {
                        let mut values: Vec<$t> = olds.to_vec().iter().map(|old| old[column]).collect();
                        values.sort();
                        values
                    };
                    vec![cells.to_vec(), sorted(0), sorted(1), sorted(2)]
                });
            }
        }
    };
}
pub(super) use integer_tests;

integer_tests!(signed_8, i8, as_native);
integer_tests!(unsigned_8, u8, as_native);
integer_tests!(signed_16, i16, as_native);
integer_tests!(unsigned_16, u16, as_native);

pub(super) fn fault_message(device: &Device) -> String {
    match device.sync() {
        Err(Error::Fault(fault)) => fault.message,
        other => panic!("expected a fault, and found {other:?}"),
    }
}

#[kernel]
fn divide(cells: &mut Field<i8>, half: f16) {
    assert!(cells[0] != -5, "{} and {half}", cells[0]);
    cells[0] /= cells[1];
}

#[test]
fn faults_know_the_length() {
    everywhere(|device| {
        let cases = [
            ([-128, -1], "attempt to divide with overflow"),
            ([1, 0], "attempt to divide by zero"),
            ([-5, 1], "-5 and -0.375"),
        ];
        for (cells, message) in cases {
            divide(&mut field(device, &cells), f16::from_f32(-0.375));
            assert_eq!(fault_message(device), message);
        }
    });
}

#[kernel]
fn brighten(levels: &mut Field<u8>, olds: &mut Field<u8>) {
    for i in par(&levels) {
        olds[i] = atomic_add(&mut levels[i], 200) / 2 + levels[i] / 2;
    }
}

#[test]
fn a_demoted_addition_wraps() {
    as_native(|device| {
        let mut levels = field(device, &Vec::from_iter(0..=255));
        vec![output(device, 256, |olds| brighten(&mut levels, olds)), levels.to_vec()]
    });
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Pixel {
    colour: U8Vec4,
    offset: I16Vec2,
    depth: f16,
}

#[test]
fn structs_vectors_and_constants() {
    const TABLE: [i8; 4] = [-128, -1, 5, 127];
    let pixel = |i: u8| Pixel {
        colour: U8Vec4::new(i, 200, 255 - i, b'a'),
        offset: I16Vec2::new(-300, i.into()),
        depth: f16::from_f32(i.into()),
    };
    as_native(|device| {
        mapped!(device, (0..=255).map(pixel).collect::<Vec<_>>(), |pixel, Pixel| -> Pixel {
            let Pixel { colour, offset, depth } = pixel;
            Pixel {
                colour: (colour.wrapping_add(colour.wzyx()) >> 1_u32) + (colour.as_vec4() * 1.5).as_u8vec4() / 2,
                offset: offset * i16::from(TABLE[colour.x as usize % 4] / 2) + i16::from(colour.w == b'a'),
                depth: if colour.x > 9 { f16::from_f32(f32::from(depth) / 3.0) } else { f16::MAX },
            }
        })
    });
}

#[test]
fn every_f16_widens_exactly() {
    let all: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    as_native(|device| {
        mapped!(device, all, |x, f16| -> (u32, [bool; 5]) {
            (
                x.to_f32().to_bits(),
                [x.is_nan(), x.is_infinite(), x.is_finite(), x == f16::ZERO, x != f16::from_bits(x.to_bits())],
            )
        })
    });
}

#[test]
fn f16_rounds_as_half_does() {
    // Every tie lies at a multiple of 2¹² in an `f32`'s bits. These are all of them, and their neighbours.
    let ties = (100 << 11..145 << 11).map(|high: u32| high << 12);
    let others = [1, 0x7F_FFFF, 0x7F7F_FFFF, 0x7F80_0000, 0x7FC0_0000, 0x7FFF_FFFE];
    let magnitudes = ties.chain(others).flat_map(|bits| [bits - 1, bits, bits + 1]);
    let inputs: Vec<u32> = magnitudes.flat_map(|bits| [bits, bits | 1 << 31]).collect();
    as_native(|device| mapped!(device, inputs, |bits, u32| -> u16 { f16::from_f32(f32::from_bits(bits)).to_bits() }));
}
