// The methods that give an `Option`, and those that take a closure.

fn unless_overflowed<T>((value, overflowed): (T, bool)) -> Option<T> { (!overflowed).then_some(value) }

impl<T: Integer + Scalar> T {
    fn checked_div(self, rhs: Self) -> Option<Self> { if divides(self, rhs) { Some(self / rhs) } else { None } }
    fn checked_rem(self, rhs: Self) -> Option<Self> { if divides(self, rhs) { Some(self % rhs) } else { None } }
    fn checked_div_euclid(self, rhs: Self) -> Option<Self> {
        if divides(self, rhs) { Some(self.div_euclid(rhs)) } else { None }
    }
    fn checked_rem_euclid(self, rhs: Self) -> Option<Self> {
        if divides(self, rhs) { Some(self.rem_euclid(rhs)) } else { None }
    }
    fn checked_sub(self, rhs: Self) -> Option<Self> { ((self - rhs > self) == (rhs < 0)).then_some(self - rhs) }
    fn checked_ilog2(self) -> Option<u32> { if self > 0 { Some(self.ilog2()) } else { None } }
    fn checked_ilog10(self) -> Option<u32> { self.checked_ilog(10) }
    fn checked_ilog(self, base: Self) -> Option<u32> {
        if self > 0 && base >= 2 { Some(self.ilog(base)) } else { None }
    }
}

fn divides<T>(a: T, b: T) -> bool { (b != 0) & !quotient_overflows(a, b) }

impl<T: Fixed + Scalar> T {
    fn checked_add(self, rhs: Self) -> Option<Self> { unless_overflowed(self.overflowing_add(rhs)) }
    fn checked_mul(self, rhs: Self) -> Option<Self> { unless_overflowed(self.overflowing_mul(rhs)) }
    fn checked_neg(self) -> Option<Self> { unless_overflowed(self.overflowing_neg()) }
    fn checked_shl(self, count: u32) -> Option<Self> { unless_overflowed(self.overflowing_shl(count)) }
    fn checked_shr(self, count: u32) -> Option<Self> { unless_overflowed(self.overflowing_shr(count)) }
    fn checked_pow(self, exponent: u32) -> Option<Self> { unless_overflowed(self.overflowing_pow(exponent)) }
}

impl<T: Integer + Signed + Scalar> T {
    fn checked_abs(self) -> Option<Self> { unless_overflowed(self.overflowing_abs()) }
    fn checked_isqrt(self) -> Option<Self> { if self >= 0 { Some(self.isqrt()) } else { None } }
}

impl<T: Fixed + Unsigned + Scalar> T {
    fn checked_next_power_of_two(self) -> Option<Self> {
        let power = self.next_power_of_two();
        (power != 0).then_some(power)
    }
    fn checked_next_multiple_of(self, rhs: Self) -> Option<Self> {
        if rhs == 0 { None } else { self.div_ceil(rhs).checked_mul(rhs) }
    }
}

fn checked_each<T, U, const N: usize>(
    mut a: GlamVec<T, N>,
    b: GlamVec<U, N>,
    operation: impl Fn(T, U) -> Option<T>,
) -> Option<GlamVec<T, N>> {
    let mut all = true;
    for i in 0..N {
        let result = operation(a[i], b[i]);
        all &= result.is_some();
        a[i] = result.unwrap_or_default();
    }
    all.then_some(a)
}

impl<T: Integer, const N: usize> GlamVec<T, N> {
    fn checked_add(self, rhs: Self) -> Option<Self> { checked_each(self, rhs, |a, b| a.checked_add(b)) }
    fn checked_sub(self, rhs: Self) -> Option<Self> { checked_each(self, rhs, |a, b| a.checked_sub(b)) }
    fn checked_mul(self, rhs: Self) -> Option<Self> { checked_each(self, rhs, |a, b| a.checked_mul(b)) }
    fn checked_div(self, rhs: Self) -> Option<Self> { checked_each(self, rhs, |a, b| a.checked_div(b)) }
}

impl<T: Number, const N: usize> GlamVec<T, N> {
    fn map(mut self, change: impl Fn(T) -> T) -> Self { for i in 0..N { self[i] = change(self[i]); } self }
}

impl<T: Float, const N: usize> GlamVec<T, N> {
    fn try_normalize(self) -> Option<Self> { is_divisor(self.length()).then_some(self.normalize()) }
}

impl<const N: usize> GlamMat<N> {
    fn try_inverse(&self) -> Option<Self> { (self.determinant() != 0.0).then_some(self.inverse()) }
}
