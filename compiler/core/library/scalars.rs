// The methods of `f32`, and of integers of every length.

impl<T: Number + Scalar> T {
    #[intrinsic(cast)] fn from<U: Scalar>(value: U) -> Self {}

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max, or either was NaN. min = {min}, max = {max}");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    fn rem_euclid(self, rhs: Self) -> Self {
        let (zero, rest) = (0 as T, self % rhs);
        if rest >= zero { rest } else if rhs < zero { rest - rhs } else { rest + rhs }
    }
}

impl<T: Fixed + Scalar> T {
    #[intrinsic(neg)] fn wrapping_neg(self) -> Self {}

    fn wrapping_shl(self, count: u32) -> Self { self << count }
    fn wrapping_shr(self, count: u32) -> Self { self >> count }
    fn leading_zeros(self) -> u32 { leading_zeros(self) as u32 }
    fn trailing_zeros(self) -> u32 { trailing_zeros(self) as u32 }
    #[intrinsic(reverse_bits)] fn reverse_bits(self) -> Self {}
    fn rotate_left(self, count: u32) -> Self { self << count | shift_in_zeros(self, 0 - count) }
    fn rotate_right(self, count: u32) -> Self { self.rotate_left(0 - count) }
}

impl<T: Integer + Scalar> T {
    fn count_ones(self) -> u32 { count_ones(self) as u32 }

    fn div_euclid(self, rhs: Self) -> Self {
        let quotient = self / rhs;
        if self % rhs >= 0 { quotient } else if rhs > 0 { quotient - 1 } else { quotient + 1 }
    }

    fn pow(self, exponent: u32) -> Self { power(self, exponent) }
}

#[intrinsic(count_ones)] fn count_ones<T>(x: T) -> T {}
#[intrinsic(leading_zeros)] fn leading_zeros<T>(x: T) -> T {}
#[intrinsic(trailing_zeros)] fn trailing_zeros<T>(x: T) -> T {}

fn power<T>(mut base: T, mut exponent: u32) -> T {
    let mut result = 1 as T;
    while exponent != 0 {
        if exponent & 1 == 1 {
            result *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    result
}

// The operator `%` on `f32`. A shader's own rounds the quotient, and is then off by the divisor.
fn remainder(x: f32, y: f32) -> f32 {
    let (a, b) = (x.to_bits() & 0x7FFF_FFFF, y.to_bits() & 0x7FFF_FFFF);
    if b == 0 || a >= 0x7F80_0000 || b > 0x7F80_0000 {
        return f32::from_bits(0x7FC0_0000);
    }
    if a < b {
        return x;
    }
    // Long division of the significands, eight bits at a time.
    let (exponent_a, exponent_b) = ((a >> 23).max(1), (b >> 23).max(1));
    let divisor = b - ((exponent_b - 1) << 23);
    let (mut rest, mut left) = ((a - ((exponent_a - 1) << 23)) % divisor, exponent_a - exponent_b);
    while left > 0 {
        rest = (rest << left.min(8)) % divisor;
        left -= left.min(8);
    }
    let shift = (rest.leading_zeros() - 8).min(exponent_b - 1);
    let magnitude = if rest == 0 { 0 } else { (rest << shift) + ((exponent_b - 1 - shift) << 23) };
    f32::from_bits(magnitude | x.to_bits() & 0x8000_0000)
}

impl<T: Integer + Signed + Scalar> T {
    fn signum(self) -> Self { self.max(-1).min(1) }
    fn is_negative(self) -> bool { self < 0 }
    fn is_positive(self) -> bool { self > 0 }
}

impl i32 {
    fn unsigned_abs(self) -> u32 { self.abs() as u32 }
    fn abs_diff(self, rhs: i32) -> u32 { (self.max(rhs) - self.min(rhs)) as u32 }
}

impl<T: Unsigned + Scalar> T {
    fn abs_diff(self, rhs: Self) -> Self { self.max(rhs) - self.min(rhs) }
    fn saturating_sub(self, rhs: Self) -> Self { self.max(rhs) - rhs }
    fn div_ceil(self, rhs: Self) -> Self { self / rhs + (self % rhs).min(1) }
    fn is_multiple_of(self, rhs: Self) -> bool { if rhs == 0 { self == 0 } else { self % rhs == 0 } }
}

impl<T: Float + Scalar> T {
    #[intrinsic(round_ties_even)] fn round_ties_even(self) -> Self {}
    #[intrinsic(tan)] fn tan(self) -> Self {}
    #[intrinsic(asin)] fn asin(self) -> Self {}
    #[intrinsic(acos)] fn acos(self) -> Self {}
    #[intrinsic(atan)] fn atan(self) -> Self {}
    #[intrinsic(atan2)] fn atan2(self, x: Self) -> Self {}
    #[intrinsic(sinh)] fn sinh(self) -> Self {}
    #[intrinsic(cosh)] fn cosh(self) -> Self {}
    #[intrinsic(tanh)] fn tanh(self) -> Self {}
    #[intrinsic(powf)] fn powf(self, exponent: Self) -> Self {}

    fn log10(self) -> Self { self.log2() * 0.301029995663981195 }
    fn to_radians(self) -> Self { self * 0.017453292519943295 }
    fn to_degrees(self) -> Self { self * 57.29577951308232 }
}

impl f32 {
    #[intrinsic(bitcast)] fn to_bits(self) -> u32 {}
    #[intrinsic(bitcast)] fn from_bits(bits: u32) -> f32 {}

    // These go by the bits, since GPU compilers may assume that floats are finite.
    fn is_nan(self) -> bool { self.to_bits() << 1 > 0xFF00_0000 }
    fn is_infinite(self) -> bool { self.to_bits() << 1 == 0xFF00_0000 }
    fn is_finite(self) -> bool { self.to_bits() << 1 < 0xFF00_0000 }
    fn is_sign_negative(self) -> bool { self.to_bits() >> 31 == 1 }
    fn is_sign_positive(self) -> bool { !self.is_sign_negative() }

    fn copysign(self, sign: f32) -> f32 { f32::from_bits(self.to_bits() & 0x7FFF_FFFF | sign.to_bits() & 0x8000_0000) }
    fn signum(self) -> f32 { if self.is_nan() { self } else { 1.0_f32.copysign(self) } }
    fn hypot(self, other: f32) -> f32 {
        let (long, short) = (self.abs().max(other.abs()), self.abs().min(other.abs()));
        let ratio = short / long;
        let sum = if long.is_infinite() { long } else { self.abs() + other.abs() };
        if short > 0.0 && self.is_finite() && other.is_finite() { long * (1.0 + ratio * ratio).sqrt() } else { sum }
    }

    fn round(self) -> f32 {
        let whole = self.trunc();
        if (self - whole).abs() >= 0.5 { whole + 1.0_f32.copysign(self) } else { whole }
    }

    fn powi(self, exponent: i32) -> f32 {
        let result = power(self, exponent.unsigned_abs());
        if exponent < 0 { 1.0 / result } else { result }
    }

    // glam's `FloatExt`.
    fn lerp(self, rhs: f32, t: f32) -> f32 { self + (rhs - self) * t }
    fn inverse_lerp(a: f32, b: f32, value: f32) -> f32 { (value - a) / (b - a) }
    fn remap(self, from_start: f32, from_end: f32, to_start: f32, to_end: f32) -> f32 {
        to_start.lerp(to_end, f32::inverse_lerp(from_start, from_end, self))
    }
}
