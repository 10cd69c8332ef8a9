// The `half` crate's `f16`. A shader's own conversions may flush subnormals, and round as they like.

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
