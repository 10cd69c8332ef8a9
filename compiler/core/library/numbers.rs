// What scalars and vectors have in common.

impl<V: Number> V {
    #[intrinsic(min)] fn min(self, rhs: Self) -> Self {}
    #[intrinsic(max)] fn max(self, rhs: Self) -> Self {}
}

#[intrinsic(min)] fn min<T: Integer + Scalar>(a: T, b: T) -> T {}
#[intrinsic(max)] fn max<T: Integer + Scalar>(a: T, b: T) -> T {}

impl<V: Signed> V {
    #[intrinsic(abs)] fn abs(self) -> Self {}
}

impl<V: Fixed> V {
    #[intrinsic(add)] fn wrapping_add(self, rhs: Self) -> Self {}
    #[intrinsic(sub)] fn wrapping_sub(self, rhs: Self) -> Self {}
    #[intrinsic(mul)] fn wrapping_mul(self, rhs: Self) -> Self {}
}

impl<V: Float> V {
    #[intrinsic(floor)] fn floor(self) -> Self {}
    #[intrinsic(ceil)] fn ceil(self) -> Self {}
    #[intrinsic(trunc)] fn trunc(self) -> Self {}
    #[intrinsic(sqrt)] fn sqrt(self) -> Self {}
    #[intrinsic(sin)] fn sin(self) -> Self {}
    #[intrinsic(cos)] fn cos(self) -> Self {}
    #[intrinsic(exp)] fn exp(self) -> Self {}
    #[intrinsic(exp2)] fn exp2(self) -> Self {}
    #[intrinsic(ln)] fn ln(self) -> Self {}
    #[intrinsic(log2)] fn log2(self) -> Self {}
    #[intrinsic(fma)] fn mul_add(self, a: Self, b: Self) -> Self {}

    fn fract(self) -> Self { self - self.trunc() }
    fn recip(self) -> Self { 1.0 / self }
    fn sin_cos(self) -> (Self, Self) { (self.sin(), self.cos()) }
}
