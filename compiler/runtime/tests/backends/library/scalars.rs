//! Scalars, arrays and what all plain data has.

use super::*;

const FLOATS: [f32; 21] = [
    0.0,
    -0.0,
    0.3,
    -0.5,
    0.499_999_97,
    1.0,
    -1.0,
    1.5,
    -2.5,
    2.75,
    7.0,
    -27.0,
    1e-6,
    8_388_607.5,
    -3e9,
    1e30,
    1e-40,
    f32::MIN_POSITIVE,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

compare! {
    floats((x, y) in pairs(&FLOATS) => (f32, f32)) {
        // A GPU's sine is accurate near zero only.
        let turn = x.clamp(-3.0, 3.0);
    }
    bits bool = [
        x.is_nan(), x.is_infinite(), x.is_finite(), x.is_normal(), x.is_subnormal(), x.is_sign_negative(),
        x.is_sign_positive(),
    ];
    bits u32 = [x.copysign(y).to_bits(), x.next_up().to_bits(), x.next_down().to_bits()];
    same f32 = [
        x.floor(), x.ceil(), x.trunc(), x.round(), x.round_ties_even(), x.fract(), x.fract_gl(), x.abs(), x.signum(),
        x.min(y), x.max(y), x.clamp(-1.0, 2.0), x.saturate(), x.step(y), x % y, x.rem_euclid(y), x.midpoint(y),
        f32::from_bits(x.to_bits() ^ 1), f32::from(x.is_nan()),
    ];
    close f32 = [
        x.div_euclid(y), x.recip(), x.mul_add(y, 1.0), x.hypot(y), x.sqrt(), x.cbrt(), x.ln(), x.log2(), x.log10(),
        x.log(y), x.ln_1p(), x.powf(y.clamp(-3.0, 3.0)), x.powi(3), x.powi(-2), x.powi(0), x.exp(), x.exp2(), x.exp_m1(),
        turn.sin(), turn.cos(), turn.tan(), turn.sin_cos().0, turn.sin_cos().1, x.asin(), x.acos(), x.atan(), x.atan2(y),
        x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(), x.to_degrees(), x.to_radians(), x.lerp(y, 0.25),
        f32::inverse_lerp(-1.0, 3.0, x), turn.remap(-4.0, 4.0, y, 9.0),
    ];
}

pub const INTEGERS: [i32; 16] =
    [0, 1, -1, 2, -2, 3, -7, 10, 31, 32, 1000, 46_341, -65_536, 0x1234_5678, i32::MAX, i32::MIN];

/// Rust panics where the other methods overflow, so those get `small` operands, and `d` is no zero.
macro_rules! integers {
    ($name:ident, $ty:ident) => {
        compare! {
            $name((a, b) in pairs(&INTEGERS.map(|n| n as u32 as $ty)) => ($ty, $ty)) {
                let (small, odd, positive) = (a % 1000, (b % 50) | 1, a.max(1));
                let base = b.max(2);
            }
            bits $ty = [
                a.min(b), a.max(b), std::cmp::min(a, b), std::cmp::max(a, b), a.clamp(3, 50), a.midpoint(b),
                small.rem_euclid(odd), small.div_euclid(odd), small.pow(3), a.max(0).isqrt(), $ty::from(a < b),
            ];
            bits u32 = [a.count_ones(), positive.ilog2(), positive.ilog10(), positive.ilog(base)];
        }
    };
}

integers!(signed_basics, i32);
integers!(unsigned_basics, u32);
integers!(index_basics, usize);

macro_rules! overflows {
    ($name:ident, $ty:ident) => {
        compare! {
            $name((a, b) in pairs(&INTEGERS.map(|n| n as $ty)) => ($ty, $ty)) {
                let (d, n) = (if b == 0 { 5 } else { b }, b as u32);
            }
            bits $ty = [
                a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_div(d),
                a.wrapping_rem(d), a.wrapping_div_euclid(d), a.wrapping_rem_euclid(d), a.wrapping_pow(n),
                a.wrapping_shl(n), a.wrapping_shr(n), a.unbounded_shl(n), a.unbounded_shr(n), a.rotate_left(n),
                a.rotate_right(n), a.reverse_bits(), a.swap_bytes(), a.saturating_add(b), a.saturating_sub(b),
                a.saturating_mul(b), a.saturating_div(d), a.saturating_pow(n),
            ];
            bits ($ty, bool) = [
                a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(),
                a.overflowing_div(d), a.overflowing_rem(d), a.overflowing_div_euclid(d), a.overflowing_rem_euclid(d),
                a.overflowing_pow(n), a.overflowing_shl(n), a.overflowing_shr(n),
            ];
            bits u32 = [
                a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.trailing_ones(), a.abs_diff(b),
            ];
        }
    };
}

overflows!(signed_overflows, i32);
overflows!(unsigned_overflows, u32);

compare! {
    signs((a, b) in pairs(&INTEGERS) => (i32, i32)) {
        let (x, y) = (a.cast_unsigned(), b as u32);
    }
    bits bool = [a.is_negative(), a.is_positive()];
    bits i32 = [
        a.max(-i32::MAX).abs(), a.signum(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), y.cast_signed(),
        a.wrapping_add_unsigned(y), a.wrapping_sub_unsigned(y), a.saturating_add_unsigned(y), a.saturating_sub_unsigned(y),
    ];
    bits u32 = [
        a.unsigned_abs(), x.wrapping_add_signed(b), x.wrapping_sub_signed(b), x.saturating_add_signed(b),
        x.saturating_sub_signed(b),
    ];
    bits (i32, bool) = [a.overflowing_abs(), a.overflowing_add_unsigned(y), a.overflowing_sub_unsigned(y)];
    bits (u32, bool) = [x.overflowing_add_signed(b), x.overflowing_sub_signed(b)];
}

macro_rules! naturals {
    ($name:ident, $ty:ident) => {
        compare! {
            $name((a, b) in pairs(&INTEGERS.map(|n| n as u32 as $ty)) => ($ty, $ty)) {}
            bits bool = [a.is_power_of_two(), a.is_multiple_of(b)];
            bits $ty = [
                a.abs_diff(b), a.saturating_sub(b), a.div_ceil(b.max(1)), (a / 2).next_power_of_two(),
                (a / 2).next_multiple_of(b / 2 + 1),
            ];
        }
    };
}

naturals!(unsigned_naturals, u32);
naturals!(index_naturals, usize);

compare! {
    data((a, b) in pairs(&INTEGERS) => (i32, i32)) {
        let start = [a, 3, b, -7, 10];
        let (mut swapped, mut filled, mut reversed) = (start, start, start);
        swapped.swap(a as usize & 3, b as usize & 3);
        filled.fill(b);
        reversed.reverse();
    }
    bits [i32; 5] = [swapped, filled, reversed, <[i32; 5]>::clone(&start), <[i32; 5]>::default()];
    bits bool = [start.contains(&31), start.is_empty(), [a; 0].is_empty(), [ivec2(a, b)].contains(&IVec2::ONE)];
    bits usize = [start.len(), (a < b).into()];
}

#[kernel]
fn shapes(line: &Field<f32>, grid: &Field2<f32>, volume: &Field3<f32>) -> ([i32; 4], IVec2, IVec3, [bool; 3]) {
    let empty = [line.is_empty(), grid.is_empty(), volume.is_empty()];
    ([line.shape(), line.len(), grid.len(), volume.len()], grid.shape(), volume.shape(), empty)
}
inventory::submit!(Compared(<shapes as Callee>::link));

#[test]
fn fields_know_their_shapes() {
    as_native(|device| {
        let launch = |n| {
            let (grid, volume) = (Field2::zeros(device, [n, 3]).unwrap(), Field3::zeros(device, [2, n, 5]).unwrap());
            shapes(&Field::zeros(device, n).unwrap(), &grid, &volume)
        };
        vec![launch(0), launch(4)]
    });
}

#[test]
fn a_conversion_of_the_user_is_not_taken_for_a_cast() {
    #[derive(Element, Clone, Copy)]
    struct Percent(i32);

    #[func]
    impl From<Percent> for f32 {
        fn from(percent: Percent) -> f32 {
            percent.0 as f32 / 100.0
        }
    }
    everywhere(|device| {
        let found = mapped!(device, [Percent(50)], |share, Percent| -> [f32; 2] { [f32::from(share), share.into()] });
        assert_eq!(found, [[0.5; 2]]);
    });
}
