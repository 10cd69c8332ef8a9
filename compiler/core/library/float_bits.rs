// The methods of floats that work on the bits, because a GPU's compiler may assume that floats are finite. `B` is the
// unsigned integer that holds the bits.

#[each(F B: f32 u32, f64 u64)]
impl F {
    #[intrinsic(bitcast)] fn to_bits(self) -> B {}
    #[intrinsic(bitcast)] fn from_bits(bits: B) -> Self {}
}

// The layout of a float: the width of the fraction, and the bits of -0, of the least normal number and of infinity.
fn fraction_width<B>(bits: B) -> u32 { if width::<B>() == 32 { 23 } else { 52 } }
fn sign_bit<B>(bits: B) -> B { (1 as B) << (width::<B>() - 1) }
fn normal_bits<B>(bits: B) -> B { (1 as B) << fraction_width(bits) }
fn infinite_bits<B>(bits: B) -> B { sign_bit(bits) - normal_bits(bits) }
fn unsigned_bits<B>(bits: B) -> B { bits & !sign_bit(bits) }

// Maps the bits to an integer that is ordered as `total_cmp` orders the floats.
fn ordered_bits<B>(bits: B) -> B { if bits < sign_bit(bits) { bits | sign_bit(bits) } else { !bits } }

fn bits_above<B>(bits: B) -> B {
    if unsigned_bits(bits) > infinite_bits(bits) || bits == infinite_bits(bits) {
        bits
    } else if unsigned_bits(bits) == 0 {
        1
    } else if bits < sign_bit(bits) {
        bits + 1
    } else {
        bits - 1
    }
}

impl<T: Float + Scalar> T {
    fn is_nan(self) -> bool { let bits = self.to_bits(); unsigned_bits(bits) > infinite_bits(bits) }
    fn is_infinite(self) -> bool { let bits = self.to_bits(); unsigned_bits(bits) == infinite_bits(bits) }
    fn is_finite(self) -> bool { let bits = self.to_bits(); unsigned_bits(bits) < infinite_bits(bits) }
    fn is_normal(self) -> bool { let bits = self.to_bits(); self.is_finite() & (unsigned_bits(bits) >= normal_bits(bits)) }
    fn is_subnormal(self) -> bool { let bits = self.to_bits(); unsigned_bits(bits) - 1 < normal_bits(bits) - 1 }
    fn is_sign_negative(self) -> bool { let bits = self.to_bits(); bits >= sign_bit(bits) }
    fn is_sign_positive(self) -> bool { !self.is_sign_negative() }

    // The variants are `Nan`, `Infinite`, `Zero`, `Subnormal` and `Normal`.
    fn classify(self) -> FpCategory {
        let finite = 2 + self.is_subnormal() as u32 + 2 * self.is_normal() as u32;
        reshape(if self.is_finite() { finite } else { self.is_infinite() as u32 })
    }

    fn total_cmp(&self, other: &Self) -> Ordering { ordered_bits(self.to_bits()).cmp(&ordered_bits(other.to_bits())) }
    fn next_up(self) -> Self { Self::from_bits(bits_above(self.to_bits())) }
    fn next_down(self) -> Self {
        let sign = sign_bit(self.to_bits());
        Self::from_bits(bits_above(self.to_bits() ^ sign) ^ sign)
    }
    fn copysign(self, sign: Self) -> Self {
        let bits = unsigned_bits(self.to_bits()) | sign.to_bits() & sign_bit(sign.to_bits());
        with_derivative(Self::from_bits(bits), if bits == self.to_bits() { self } else { -self })
    }
}

// The operator `%` on floats. A shader's own operator rounds the quotient, so its result can be off by the divisor.
fn remainder<T>(x: T, y: T) -> T {
    let rest = T::from_bits(remainder_bits(unsigned_bits(x.to_bits()), unsigned_bits(y.to_bits()))).copysign(x);
    with_derivative(rest, x - y * ((x - rest) / y).round_ties_even())
}

// Long division of the significands, by as many bits at a time as there is room above them.
fn remainder_bits<B>(a: B, b: B) -> B {
    let (place, room) = (fraction_width(a), width::<B>() - fraction_width(a) - 1);
    if b == 0 || a >= infinite_bits(a) || b > infinite_bits(b) {
        return infinite_bits(a) | normal_bits(a) >> 1;
    }
    if a < b {
        return a;
    }
    let (scale_a, scale_b) = (((a >> place) as u32).max(1) - 1, ((b >> place) as u32).max(1) - 1);
    let divisor = b - ((scale_b as B) << place);
    let (mut rest, mut left) = ((a - ((scale_a as B) << place)) % divisor, scale_a - scale_b);
    while left > 0 {
        rest = (rest << left.min(room)) % divisor;
        left -= left.min(room);
    }
    let shift = (rest.leading_zeros() - room).min(scale_b);
    if rest == 0 { 0 } else { (rest << shift) + (((scale_b - shift) as B) << place) }
}
