//! Lowers what Rust gives to structs and enums without any code that kernels could read: a derived `Default`, making
//! and testing a variant, and the cast of a variant to its discriminant.

use super::*;
use crate::front::Scalar;
use crate::front::check::standard_member;
use crate::front::ty::Struct;
use crate::ir::Const;

/// The value of type `ty` whose bits are all zero.
pub fn zeros(ty: &Ty) -> Leaves {
    match ty.kind {
        Kind::Scalar(scalar) => leaves([scalar.ir().zero()]),
        kind if kind.is_opaque() => vec![Leaf::Unset],
        _ => (0..ty.parts()).flat_map(|index| zeros(ty.part(index))).collect(),
    }
}

/// A variant of an enum, with zero bits for its data.
pub fn variant(ty: &Ty, position: usize) -> Leaves {
    let mut value = zeros(ty);
    value[0] = Leaf::Word((position as u32).into());
    value
}

/// Whether no value can have these leaves, because a reference that it needs is unset.
fn is_impossible(value: &[Leaf], ty: &Ty) -> bool {
    match ty.kind {
        kind if kind.is_opaque() => value[0] == Leaf::Unset,
        _ if ty.is_plain() || ty.kind == Kind::Option || ty.is_enum() => false,
        _ => (0..ty.parts()).any(|index| is_impossible(&value[ty.offset(index)..], ty.part(index))),
    }
}

/// The indices of the parts that a variant of an enum or of an `Option` has. `None` is the first variant.
pub fn payload(ty: &Ty, variant: usize) -> std::ops::Range<usize> {
    if ty.kind == Kind::Option { 1..1 + variant } else { ty.parts_of(Some(variant)) }
}

impl Lowerer<'_> {
    /// Whether an enum or an `Option` is this variant, and the place to take the variant's data from. Unless the answer is
    /// the constant `false`, the references in that data are set.
    pub(super) fn variant_test(&mut self, mut place: Place, ty: &Ty, variant: usize) -> Flow<(Place, Value)> {
        if !ty.is_plain() {
            // Reading the place merges the sides of a choice, so that a leaf is unset only if it is on every side.
            let value = self.read(&place, ty)?;
            let is_never = payload(ty, variant).any(|index| is_impossible(&value[ty.offset(index)..], ty.part(index)));
            place = Place::value(value);
            if is_never {
                return Ok((place, false.into()));
            }
        }
        let tag = words(&self.read(&place, ty.part(0))?)[0];
        let is_it = match (ty.kind, variant) {
            (Kind::Option, 0) => self.b.unary(Unary::Not, tag),
            (Kind::Option, _) => tag,
            _ => self.b.binary(Binary::Eq, tag, variant as u32),
        };
        Ok((place, is_it))
    }

    pub(super) fn default(&mut self, ty: &Ty) -> Flow<Leaves> {
        let of_parts = |s: &mut Self| {
            (0..ty.parts()).map(|index| s.default(ty.part(index))).collect::<Flow<Vec<_>>>().map(|parts| parts.concat())
        };
        let user = self.instance().definition.clone();
        match ty.kind {
            Kind::Scalar(_) | Kind::Option => Ok(zeros(ty)),
            Kind::Matrix => {
                let (size, scalar) = (ty.length(), ty.words()[0]);
                let entry = |index| self.cast(f32::from(index % (size + 1) == 0).into(), scalar).map(Leaf::Word);
                (0..ty.leaves()).map(entry).collect()
            }
            Kind::Vector | Kind::Array | Kind::Tuple => of_parts(self),
            Kind::Struct(info) if info.derives("Default") && info.variants.is_empty() => of_parts(self),
            _ if let Some(written) = standard_member(&mut self.definitions, &user, ty, ("Default", "default")) => {
                self.invoke(&written, vec![])
            }
            Kind::Struct(info) if let Some(default) = info.traits.default => Ok(self.constant(ty, &default())),
            _ => self.fail(format!(
                "a kernel cannot call `{ty}::default`; put `#[func]` on its `impl Default`, or derive `Default`"
            )),
        }
    }

    /// Lowers `variant as i32`. A value holds the variant's position, which may differ from its discriminant.
    pub(super) fn discriminant(&mut self, info: Struct, position: Value, to: Scalar) -> Leaf {
        let discriminants = info.variants.iter().map(|&(_, discriminant)| discriminant);
        if discriminants.clone().eq(0..info.variants.len() as i64) {
            return Leaf::Word(self.b.cast(position, to.ir()));
        }
        let mut shifted = |shift: u32| {
            (0_u32..).zip(discriminants.clone()).fold(to.ir().zero(), |other, (candidate, discriminant)| {
                let is_it = self.b.binary(Binary::Eq, position, candidate);
                self.b.select(is_it, Value::Const(Const::wrapping(to.ir(), discriminant as u64 >> shift)), other)
            })
        };
        if to == Scalar::Usize { sizes::Size::new(shifted(0), shifted(32)).leaf() } else { Leaf::Word(shifted(0)) }
    }
}
