//! Lowers `==` and `!=` on two values of one type. They compare part by part, as a derived `PartialEq` does, and call
//! the user's own `eq` for a part that has one.

use std::ops::Range;

use eddy_syntax::BinaryOp;

use super::*;
use crate::front::Scalar;
use crate::front::check::{Target, standard_member};

impl Lowerer<'_> {
    pub(super) fn equality(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Flow<Value> {
        let instance = self.instance();
        let mut evaluate = |id| match instance.ty(id).autoderef().kind {
            Kind::Slice => Ok(self.place(id, false)?.autoderef(instance.ty(id)).0),
            _ => self.referent(id).map(Place::value),
        };
        let (ty, a, b) = (instance.ty(a).autoderef(), evaluate(a)?, evaluate(b)?);
        let written_ne = self.written_comparison(ty, "ne");
        let equal = match (op, written_ne) {
            (BinaryOp::Ne, Some(ne)) => return self.compare_with(&ne, a, b),
            (_, Some(_)) => self.written_equal(ty, a, b)?,
            (_, None) => self.parts_equal(ty, a, b)?,
        };
        Ok(if op == BinaryOp::Ne { self.b.unary(Unary::Not, equal) } else { equal })
    }

    fn parts_equal(&mut self, ty: &Ty, a: Place, b: Place) -> Flow<Value> {
        match ty.not_deriving("PartialEq") {
            _ if ty.kind == Kind::Ref => return self.parts_equal(ty.inner(), a.deref(), b.deref()),
            _ if ty.kind == Kind::Slice => {
                let function = Definitions::library("slices_equal").next().expect("the library has it");
                return self.compare_with(&Target::Function(function, vec![ty.inner().clone()]), a, b);
            }
            None if ty.is_plain() => {
                let (a, b) = (words(&self.read(&a, ty)?), words(&self.read(&b, ty)?));
                return Ok(self.equal(&a, &b));
            }
            Some(part) if std::ptr::eq(part, ty) => {
                // The standard library does not promise whether a tuple or an array calls `eq` or `ne` on its parts.
                if self.written_comparison(ty, "ne").is_some() {
                    return self.fail(format!(
                        "a kernel cannot compare what holds a `{ty}`, which has its own `ne`; remove that"
                    ));
                }
                return self.written_equal(ty, a, b);
            }
            _ if ty.kind.is_opaque() => return self.fail(format!("a kernel cannot compare a `{ty}`")),
            _ => {}
        }
        if ty.kind != Kind::Option && !ty.is_enum() {
            return self.members_equal(ty, 0..ty.parts(), &a, &b);
        }
        let boolean = Ty::from(Scalar::Bool);
        let mut all = self.members_equal(ty, 0..1, &a, &b)?;
        for variant in 0..ty.variant_names().len().max(if ty.kind == Kind::Option { 2 } else { 0 }) {
            let ((a, is_a), (b, is_b)) =
                (self.variant_test(a.clone(), ty, variant)?, self.variant_test(b.clone(), ty, variant)?);
            let is_never = [is_a, is_b].contains(&false.into());
            let are_both = if is_never { false.into() } else { self.b.binary(Binary::And, is_a, is_b) };
            let compare =
                |s: &mut Self| s.members_equal(ty, user_types::payload(ty, variant), &a, &b).map(|it| leaves([it]));
            all = words(&self.choose(are_both, &boolean, compare, |_| Ok(leaves([all])))?)[0];
        }
        Ok(all)
    }

    /// Compares some parts in turn. The user's own `eq` may fault, so it must run only where Rust would run it.
    fn members_equal(&mut self, ty: &Ty, mut indices: Range<usize>, a: &Place, b: &Place) -> Flow<Value> {
        indices.try_fold(true.into(), |all, index| {
            let (a, b) = (a.part(ty, index), b.part(ty, index));
            let compare = |s: &mut Self| s.parts_equal(ty.part(index), a, b).map(|equal| leaves([equal]));
            Ok(words(&self.choose(all, &Scalar::Bool.into(), compare, |_| Ok(leaves([all])))?)[0])
        })
    }

    fn written_equal(&mut self, ty: &Ty, a: Place, b: Place) -> Flow<Value> {
        match self.written_comparison(ty, "eq") {
            Some(eq) => self.compare_with(&eq, a, b),
            None => self.fail(format!(
                "kernels have no `eq` operator for `{ty}`; put `#[func]` on its `impl` block, or derive `PartialEq` (in a \
                 macro, after the list that has `Element`)"
            )),
        }
    }

    fn written_comparison(&mut self, ty: &Ty, name: &str) -> Option<Target> {
        let user = self.instance().definition.clone();
        let may_be_written = matches!(ty.kind, Kind::Struct(info) if !info.derives("PartialEq"));
        may_be_written.then(|| standard_member(&mut self.definitions, &user, ty, ("PartialEq", name)))?
    }

    fn compare_with(&mut self, comparison: &Target, a: Place, b: Place) -> Flow<Value> {
        Ok(words(&self.invoke(comparison, vec![vec![a.borrow()], vec![b.borrow()]])?)[0])
    }
}
