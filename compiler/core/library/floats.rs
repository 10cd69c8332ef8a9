// The methods of `f32` and `f64`. Those that work on the bits are in `float_bits.rs`.

#[each(name: round_ties_even, tan, asin, acos, atan, sinh, cosh, tanh)]
impl<T: Float + Scalar> T {
    #[intrinsic(name)] fn name(self) -> Self {}
}

impl<T: Float + Scalar> T {
    #[intrinsic(atan2)] fn atan2(self, x: Self) -> Self {}
    #[intrinsic(powf)] fn powf(self, exponent: Self) -> Self {}

    fn log10(self) -> Self { self.log2() * 0.301029995663981195 }
    fn to_radians(self) -> Self { self * 0.017453292519943295 }
    fn to_degrees(self) -> Self { self * 57.29577951308232 }
    fn log(self, base: Self) -> Self { self.ln() / base.ln() }
    fn signum(self) -> Self { if self.is_nan() { self } else { (1.0 as T).copysign(self) } }

    fn round(self) -> Self {
        let whole = self.trunc();
        if (self - whole).abs() >= 0.5 { whole + (1.0 as T).copysign(self) } else { whole }
    }

    fn powi(self, exponent: i32) -> Self {
        let result = power(self, exponent.unsigned_abs());
        if exponent < 0 { 1.0 / result } else { result }
    }

    fn hypot(self, other: Self) -> Self {
        let (long, short) = (self.abs().max(other.abs()), self.abs().min(other.abs()));
        let ratio = short / long;
        let sum = if long.is_infinite() { long } else { self.abs() + other.abs() };
        let sum = with_derivative(sum, long);
        if short.is_normal() && self.is_finite() && other.is_finite() { long * (1.0 + ratio * ratio).sqrt() } else { sum }
    }

    fn midpoint(self, rhs: Self) -> Self {
        if self.abs().max(rhs.abs()) < 1e38 { (self + rhs) * 0.5 } else { self * 0.5 + rhs * 0.5 }
    }

    fn div_euclid(self, rhs: Self) -> Self {
        let quotient = (self / rhs).trunc();
        if self % rhs < 0.0 { quotient - (1.0 as T).copysign(rhs) } else { quotient }
    }

    // A step of Newton's method removes the error of the rounded exponent.
    fn cbrt(self) -> Self {
        let guess = self.abs().powf(1.0 / 3.0).copysign(self);
        let unrefined = if self.is_subnormal() { guess } else { self };
        if self.is_normal() { guess + (self / (guess * guess) - guess) / 3.0 } else { unrefined }
    }

    // Near zero, `exp_m1`, `ln_1p` and `atanh` sum a series, since a shader compiler may simplify the usual tricks
    // away.
    fn exp_m1(self) -> Self {
        let mut series = 1.0 as T;
        for n in (2..width::<T>() / 4 + 2).rev() { series = 1.0 + series * self * (1.0 / n as T); }
        if self.abs() < 0.5 { self * series } else { self.exp() - 1.0 }
    }

    fn ln_1p(self) -> Self {
        if self > -0.5 && self < 1.0 { 2.0 * small_atanh(self / (2.0 + self)) } else { (1.0 + self).ln() }
    }

    fn atanh(self) -> Self {
        if self.abs() < 0.33 { small_atanh(self) } else { 0.5 * ((1.0 + self) / (1.0 - self)).ln() }
    }

    fn asinh(self) -> Self {
        let x = self.abs();
        let excess = x + x * x / (1.0 + (1.0 + x * x).sqrt());
        (if x < 1e9 { excess.ln_1p() } else { x.ln() + 0.6931471805599453 }).copysign(self)
    }

    fn acosh(self) -> Self {
        let excess = self - 1.0;
        if self < 1e9 { (excess + excess.sqrt() * (self + 1.0).sqrt()).ln_1p() } else { self.ln() + 0.6931471805599453 }
    }

    // The rest are the methods of glam's trait `FloatExt`.
    fn fract_gl(self) -> Self { self - self.floor() }
    fn step(self, value: Self) -> Self { if value < self { 0.0 } else { 1.0 } }
    fn saturate(self) -> Self { self.clamp(0.0, 1.0) }
    fn lerp(self, rhs: Self, t: Self) -> Self { self + (rhs - self) * t }
    fn inverse_lerp(a: Self, b: Self, value: Self) -> Self { (value - a) / (b - a) }
    fn remap(self, from_start: Self, from_end: Self, to_start: Self, to_end: Self) -> Self {
        to_start.lerp(to_end, Self::inverse_lerp(from_start, from_end, self))
    }
}

// A series for `atanh`, which is exact to rounding for `|x|` up to 1/3.
fn small_atanh<T>(x: T) -> T {
    let mut series = 0.0 as T;
    for n in (1..width::<T>() / 4).rev() { series = (series + 1.0 / (2 * n + 1) as T) * (x * x); }
    x + x * series
}
