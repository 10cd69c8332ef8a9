//! Integers of every width.

use super::*;

/// Rust panics where the other methods overflow, so those get smaller operands.
macro_rules! integers {
    ($gpus:ident $name:ident, $ty:ident) => {
        compare! {
            #[; $gpus] $name((a, b) in edges!($ty) => ($ty, $ty)) {
                let (small, odd, positive) = (a % 6, (b % 50) | 1, a.max(1));
                let base = b.max(2);
            }
            bits $ty = [
                a.min(b), a.max(b), std::cmp::min(a, b), std::cmp::max(a, b), a.clamp(3, 50), a.midpoint(b),
                (a / 2).rem_euclid(odd), (a / 2).div_euclid(odd), small.pow(3), a.max(0).isqrt(), $ty::from(a < b),
            ];
            bits u32 = [a.count_ones(), positive.ilog2(), positive.ilog10(), positive.ilog(base)];
            bits (Ordering, Option<Ordering>) = [(a.cmp(&b), a.partial_cmp(&b))];
        }
    };
}

integers!(All i8_basics, i8);
integers!(All u8_basics, u8);
integers!(All i16_basics, i16);
integers!(All u16_basics, u16);
integers!(All i32_basics, i32);
integers!(All u32_basics, u32);
integers!(Wide i64_basics, i64);
integers!(Wide u64_basics, u64);
integers!(All usize_basics, usize);

macro_rules! overflows {
    ($gpus:ident $name:ident, $ty:ident) => {
        compare! {
            #[; $gpus] $name((a, b) in edges!($ty) => ($ty, $ty)) {
                let (d, n) = (if b == 0 { 5 } else { b }, b.wrapping_rem(100) as u32);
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
                a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.trailing_ones(),
            ];
        }
    };
}

overflows!(All i8_overflows, i8);
overflows!(All u8_overflows, u8);
overflows!(All i16_overflows, i16);
overflows!(All u16_overflows, u16);
overflows!(All i32_overflows, i32);
overflows!(All u32_overflows, u32);
overflows!(Wide i64_overflows, i64);
overflows!(Wide u64_overflows, u64);

macro_rules! naturals {
    ($gpus:ident $name:ident, $ty:ident) => {
        compare! {
            #[; $gpus] $name((a, b) in edges!($ty) => ($ty, $ty)) {}
            bits bool = [a.is_power_of_two(), a.is_multiple_of(b)];
            bits $ty = [
                a.abs_diff(b), a.saturating_sub(b), a.div_ceil(b.max(1)), (a / 2).next_power_of_two(),
                (a / 2).next_multiple_of(b / 2 + 1),
            ];
        }
    };
}

naturals!(All u8_naturals, u8);
naturals!(All u16_naturals, u16);
naturals!(All u32_naturals, u32);
naturals!(Wide u64_naturals, u64);
naturals!(All usize_naturals, usize);

macro_rules! signs {
    ($gpus:ident $name:ident, $ty:ident, $unsigned:ident) => {
        compare! {
            #[; $gpus] $name((a, b) in edges!($ty) => ($ty, $ty)) {
                let (x, y) = (a.cast_unsigned(), b as $unsigned);
            }
            bits bool = [a.is_negative(), a.is_positive()];
            bits $ty = [
                a.max(-$ty::MAX).abs(), a.signum(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), y.cast_signed(),
                a.wrapping_add_unsigned(y), a.wrapping_sub_unsigned(y), a.saturating_add_unsigned(y),
                a.saturating_sub_unsigned(y),
            ];
            bits $unsigned = [
                a.unsigned_abs(), a.abs_diff(b), x.wrapping_add_signed(b), x.wrapping_sub_signed(b),
                x.saturating_add_signed(b), x.saturating_sub_signed(b),
            ];
            bits ($ty, bool) = [a.overflowing_abs(), a.overflowing_add_unsigned(y), a.overflowing_sub_unsigned(y)];
            bits ($unsigned, bool) = [
                x.overflowing_add_signed(b), x.overflowing_sub_signed(b), x.carrying_add(y, a < b), x.carrying_add(y, a >= b),
                x.borrowing_sub(y, true), x.borrowing_sub(y, false),
            ];
            bits ($unsigned, $unsigned) = [x.carrying_mul(y, x ^ y), x.carrying_mul_add(y, x, y)];
            bits Option<$ty> = [a.checked_add_unsigned(y), a.checked_sub_unsigned(y), x.checked_signed_diff(y)];
            bits Option<$unsigned> = [x.checked_add_signed(b), x.checked_sub_signed(b)];
        }
    };
}

signs!(All i8_signs, i8, u8);
signs!(All i16_signs, i16, u16);
signs!(All i32_signs, i32, u32);
signs!(Wide i64_signs, i64, u64);

#[test]
fn a_method_faults_where_rusts_panics() {
    #[kernel]
    fn call(cells: &mut Field<i32>, method: i32) {
        for i in par(&cells) {
            let (n, mut pair) = (cells[i], [1, 2]);
            match method {
                0 => cells[i] = n.ilog2() as i32,
                1 => cells[i] = (n - 1).isqrt(),
                2 => cells[i] = 7_i32.wrapping_div(n),
                3 => cells[i] = Mat2::from_mat3_minor(Mat3::IDENTITY, n as usize + 3, 0).x_axis.x as i32,
                _ => pair.swap(0, n as usize + 2),
            }
        }
    }
    everywhere(|device| {
        for (method, message) in ["must be positive", "cannot be negative", "by zero", "out of bounds", "out of bounds"]
            .into_iter()
            .enumerate()
        {
            call(&mut field(device, &[0]), method as i32);
            let fault = device.sync().unwrap_err().to_string();
            assert!(fault.contains(message), "{fault}");
        }
    });
}
