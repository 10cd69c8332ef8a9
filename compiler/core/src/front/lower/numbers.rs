//! What depends on the length of a number.

use super::*;
use crate::front::Scalar;

/// How many words lie before each of `scalars` in memory, and last how many they all take.
pub fn offsets(scalars: impl IntoIterator<Item = Type>) -> Vec<usize> {
    let ends = scalars.into_iter().scan(0, |end, ty| {
        *end += ty.size() as usize;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

impl Lowerer<'_> {
    /// Faults where `as usize` would drop bits of a 64-bit integer that the native body keeps.
    pub(super) fn require_fits(&mut self, value: Value, to: Scalar) {
        if to == Scalar::Usize && value.ty().is_wide() && value.ty().is_integer() {
            let [_, high] = self.b.halves(value);
            let fits = self.b.binary(Binary::Eq, high, 0_u32);
            self.require(
                fits,
                &["", " does not fit in a kernel's 32-bit `usize`; reduce it before the cast"],
                &[value],
            );
        }
    }

    /// Refuses an operator on `f16`.
    pub(super) fn require_arithmetic(&self, operand: &[Value]) -> Flow {
        if operand.iter().any(|value| value.ty() == Type::F16) {
            return self.fail("in a kernel `f16` is for storage; compute on `to_f32()`, and store `f16::from_f32(..)`");
        }
        Ok(())
    }
}
