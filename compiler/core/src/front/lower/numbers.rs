//! What depends on the length of a number.

use super::*;

/// How many words lie before each of `scalars` in memory, and last how many they all take.
pub fn offsets(scalars: impl IntoIterator<Item = Type>) -> Vec<usize> {
    let ends = scalars.into_iter().scan(0, |end, ty| {
        *end += ty.size() as usize;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

impl Lowerer<'_> {
    /// Refuses an operator on `f16`.
    pub(super) fn require_arithmetic(&self, operand: &[Value]) -> Flow {
        if operand.iter().any(|value| value.ty() == Type::F16) {
            return self.fail("in a kernel `f16` is for storage; compute on `to_f32()`, and store `f16::from_f32(..)`");
        }
        Ok(())
    }
}
