// The methods of `f32` that no backend has as an operation.

impl f32 {
    fn is_normal(self) -> bool { (self.to_bits() << 1) - 0x0100_0000 < 0xFE00_0000 }
    fn is_subnormal(self) -> bool { (self.to_bits() << 1) - 1 < 0x00FF_FFFF }
    fn next_up(self) -> f32 { f32::from_bits(bits_above(self.to_bits())) }
    fn next_down(self) -> f32 { f32::from_bits(bits_above(self.to_bits() ^ 0x8000_0000) ^ 0x8000_0000) }

    fn midpoint(self, rhs: f32) -> f32 {
        if self.abs().max(rhs.abs()) < 1e38 { (self + rhs) * 0.5 } else { self * 0.5 + rhs * 0.5 }
    }

    fn div_euclid(self, rhs: f32) -> f32 {
        let quotient = (self / rhs).trunc();
        if self % rhs < 0.0 { quotient - 1.0_f32.copysign(rhs) } else { quotient }
    }

    fn log(self, base: f32) -> f32 { self.ln() / base.ln() }

    // A step of Newton's method removes the error of the rounded exponent.
    fn cbrt(self) -> f32 {
        let guess = self.abs().powf(1.0 / 3.0).copysign(self);
        if self != 0.0 && self.is_finite() { guess + (self / (guess * guess) - guess) / 3.0 } else { self }
    }

    // Near zero these sum a series: a shader compiler may simplify the usual tricks away.
    fn exp_m1(self) -> f32 {
        let mut series = 1.0_f32;
        for n in [9.0_f32, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0] { series = 1.0 + series * self * (1.0 / n); }
        if self.abs() < 0.5 { self * series } else { self.exp() - 1.0 }
    }

    fn ln_1p(self) -> f32 {
        if self > -0.5 && self < 1.0 { 2.0 * small_atanh(self / (2.0 + self)) } else { (1.0 + self).ln() }
    }

    fn atanh(self) -> f32 {
        if self.abs() < 0.33 { small_atanh(self) } else { 0.5 * ((1.0 + self) / (1.0 - self)).ln() }
    }

    fn asinh(self) -> f32 {
        let x = self.abs();
        let excess = x + x * x / (1.0 + (1.0 + x * x).sqrt());
        (if x < 1e9 { excess.ln_1p() } else { x.ln() + 0.6931471805599453 }).copysign(self)
    }

    fn acosh(self) -> f32 {
        let excess = self - 1.0;
        if self < 1e9 { (excess + excess.sqrt() * (self + 1.0).sqrt()).ln_1p() } else { self.ln() + 0.6931471805599453 }
    }

    // glam's `FloatExt`.
    fn fract_gl(self) -> f32 { self - self.floor() }
    fn step(self, value: f32) -> f32 { if value < self { 0.0 } else { 1.0 } }
    fn saturate(self) -> f32 { self.clamp(0.0, 1.0) }
}

// Exact to rounding up to 1/3.
fn small_atanh(x: f32) -> f32 {
    let mut series = 0.0_f32;
    for n in [15.0_f32, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0] { series = (series + 1.0 / n) * (x * x); }
    x + x * series
}

fn bits_above(bits: u32) -> u32 {
    if bits << 1 > 0xFF00_0000 || bits == 0x7F80_0000 {
        bits
    } else if bits << 1 == 0 {
        1
    } else if bits >> 31 == 0 {
        bits + 1
    } else {
        bits - 1
    }
}
