// The numbers that are not 32 bits long: 8-, 16- and 64-bit integers, `f64` and `f16`.

// `T::BITS`.
#[intrinsic(bits_of)] fn bits_of<T>(x: T) -> u32 {}

// `>>` as an unsigned integer of that length has it.
fn shift_in_zeros<T>(x: T, count: u32) -> T {
    if !(0 as T) > 0 { x >> count } else { x >> count & !((1 as T) << (bits_of(x) - 1) >> count << 1) }
}

impl i8 {
    fn unsigned_abs(self) -> u8 { self.abs() as u8 }
    fn abs_diff(self, rhs: Self) -> u8 { (self.max(rhs) - self.min(rhs)) as u8 }
}

impl i16 {
    fn unsigned_abs(self) -> u16 { self.abs() as u16 }
    fn abs_diff(self, rhs: Self) -> u16 { (self.max(rhs) - self.min(rhs)) as u16 }
}

impl i64 {
    fn unsigned_abs(self) -> u64 { self.abs() as u64 }
    fn abs_diff(self, rhs: Self) -> u64 { (self.max(rhs) - self.min(rhs)) as u64 }
}

impl<T: Number> GlamVec<T, 2> {
    #[intrinsic(cast)] fn as_i8vec2(self) -> GlamVec<i8, 2> {}
    #[intrinsic(cast)] fn as_u8vec2(self) -> GlamVec<u8, 2> {}
    #[intrinsic(cast)] fn as_i16vec2(self) -> GlamVec<i16, 2> {}
    #[intrinsic(cast)] fn as_u16vec2(self) -> GlamVec<u16, 2> {}
    #[intrinsic(cast)] fn as_i64vec2(self) -> GlamVec<i64, 2> {}
    #[intrinsic(cast)] fn as_u64vec2(self) -> GlamVec<u64, 2> {}
    #[intrinsic(cast)] fn as_dvec2(self) -> GlamVec<f64, 2> {}
}

impl<T: Number> GlamVec<T, 3> {
    #[intrinsic(cast)] fn as_i8vec3(self) -> GlamVec<i8, 3> {}
    #[intrinsic(cast)] fn as_u8vec3(self) -> GlamVec<u8, 3> {}
    #[intrinsic(cast)] fn as_i16vec3(self) -> GlamVec<i16, 3> {}
    #[intrinsic(cast)] fn as_u16vec3(self) -> GlamVec<u16, 3> {}
    #[intrinsic(cast)] fn as_i64vec3(self) -> GlamVec<i64, 3> {}
    #[intrinsic(cast)] fn as_u64vec3(self) -> GlamVec<u64, 3> {}
    #[intrinsic(cast)] fn as_dvec3(self) -> GlamVec<f64, 3> {}
}

impl<T: Number> GlamVec<T, 4> {
    #[intrinsic(cast)] fn as_i8vec4(self) -> GlamVec<i8, 4> {}
    #[intrinsic(cast)] fn as_u8vec4(self) -> GlamVec<u8, 4> {}
    #[intrinsic(cast)] fn as_i16vec4(self) -> GlamVec<i16, 4> {}
    #[intrinsic(cast)] fn as_u16vec4(self) -> GlamVec<u16, 4> {}
    #[intrinsic(cast)] fn as_i64vec4(self) -> GlamVec<i64, 4> {}
    #[intrinsic(cast)] fn as_u64vec4(self) -> GlamVec<u64, 4> {}
    #[intrinsic(cast)] fn as_dvec4(self) -> GlamVec<f64, 4> {}
}

impl f64 {
    #[intrinsic(bitcast)] fn to_bits(self) -> u64 {}
    #[intrinsic(bitcast)] fn from_bits(bits: u64) -> f64 {}

    fn is_nan(self) -> bool { self.to_bits() << 1 > 0x7FF << 53 }
    fn is_infinite(self) -> bool { self.to_bits() << 1 == 0x7FF << 53 }
    fn is_finite(self) -> bool { self.to_bits() << 1 < 0x7FF << 53 }
    fn is_sign_negative(self) -> bool { self.to_bits() >> 63 == 1 }
    fn is_sign_positive(self) -> bool { !self.is_sign_negative() }

    fn copysign(self, sign: f64) -> f64 { f64::from_bits(self.to_bits() << 1 >> 1 | sign.to_bits() >> 63 << 63) }
    fn signum(self) -> f64 { if self.is_nan() { self } else { 1.0_f64.copysign(self) } }
    fn round(self) -> f64 {
        let whole = self.trunc();
        if (self - whole).abs() >= 0.5 { whole + 1.0_f64.copysign(self) } else { whole }
    }

    fn powi(self, exponent: i32) -> f64 {
        let result = power(self, exponent.unsigned_abs());
        if exponent < 0 { 1.0 / result } else { result }
    }

    // glam's `FloatExt`.
    fn lerp(self, rhs: f64, t: f64) -> f64 { self + (rhs - self) * t }
}

impl<const N: usize> GlamVec<f64, N> {
    fn length(self) -> f64 { self.dot(self).sqrt() }
    fn length_recip(self) -> f64 { self.length().recip() }
    fn distance(self, rhs: Self) -> f64 { (self - rhs).length() }
    fn normalize(self) -> Self { self * self.length_recip() }
    fn lerp(self, rhs: Self, t: f64) -> Self { self * (1.0 - t) + rhs * t }
}

// The operator `%` on `f64`, by long division of the significands.
fn remainder_f64(x: f64, y: f64) -> f64 {
    let (a, b) = (x.to_bits() << 1 >> 1, y.to_bits() << 1 >> 1);
    if b == 0 || !x.is_finite() || y.is_nan() {
        return f64::from_bits(0xFFF << 51);
    }
    if a < b {
        return x;
    }
    let (exponent_a, exponent_b) = ((a >> 52).max(1), (b >> 52).max(1));
    let divisor = b - ((exponent_b - 1) << 52);
    let (mut rest, mut left) = ((a - ((exponent_a - 1) << 52)) % divisor, exponent_a - exponent_b);
    while left > 0 {
        rest = (rest << left.min(11)) % divisor;
        left -= left.min(11);
    }
    let shift = (rest.leading_zeros() as u64 - 11).min(exponent_b - 1);
    let magnitude = if rest == 0 { 0 } else { (rest << shift) + ((exponent_b - 1 - shift) << 52) };
    f64::from_bits(magnitude).copysign(x)
}

// The `half` crate's. A shader's own conversions may flush subnormals, and round as they like.
impl f16 {
    #[intrinsic(bitcast)] fn to_bits(self) -> u16 {}
    #[intrinsic(bitcast)] fn from_bits(bits: u16) -> f16 {}

    fn to_f32(self) -> f32 { f16_to_f32(self) }
    fn to_f64(self) -> f64 { self.to_f32() as f64 }
    fn is_nan(self) -> bool { self.to_bits() & 0x7FFF > 0x7C00 }
    fn is_infinite(self) -> bool { self.to_bits() & 0x7FFF == 0x7C00 }
    fn is_finite(self) -> bool { self.to_bits() & 0x7FFF < 0x7C00 }

    fn from_f32(value: f32) -> f16 {
        let (sign, magnitude) = (value.to_bits() >> 31 << 15, value.to_bits() & 0x7FFF_FFFF);
        // Below 2⁻¹⁴ the exponent stays at its least, and more of the significand is shifted out.
        let exponent = (magnitude >> 23).max(101).min(113);
        let (scaled, shift) = (magnitude.max(101 << 23) - ((exponent - 1) << 23), 126 - exponent);
        let to_even = (1 << (shift - 1)) - 1 + (scaled >> shift & 1);
        let number = ((scaled + to_even) >> shift).min(0x7C00);
        let nan = 0x7E00 | magnitude >> 13 & 0x3FF;
        f16::from_bits((sign | if value.is_nan() { nan } else { number }) as u16)
    }
}

fn f16_to_f32(x: f16) -> f32 {
    let (sign, magnitude) = (x.to_bits() as u32 >> 15 << 31, x.to_bits() as u32 & 0x7FFF);
    let subnormal = (magnitude as f32 / 16_777_216.0).to_bits();
    let finite = if magnitude < 0x400 { subnormal } else { (magnitude << 13) + (112 << 23) };
    let special = magnitude << 13 | if x.is_nan() { 0x7FC0_0000 } else { 0x7F80_0000 };
    f32::from_bits(sign | if x.is_finite() { finite } else { special })
}
