//! What the user's structs and enums get from Rust without any code that kernels could read.

use super::*;
use crate::front::ty::Struct;
use crate::ir::Const;

impl Lowerer<'_> {
    /// `variant as i32`. A value holds the variant's position, which may differ from its discriminant.
    pub(super) fn discriminant(&mut self, info: Struct, position: Value, to: Type) -> Value {
        let discriminants = info.variants.iter().map(|&(_, discriminant)| discriminant);
        if discriminants.clone().eq(0..info.variants.len() as i64) {
            return self.b.cast(position, to);
        }
        (0_u32..).zip(discriminants).fold(to.zero(), |other, (candidate, discriminant)| {
            let is_it = self.b.binary(Binary::Eq, position, candidate);
            self.b.select(is_it, Value::Const(Const::wrapping(to, discriminant as u64)), other)
        })
    }
}
