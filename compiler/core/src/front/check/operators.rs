//! Infers the types of member accesses, indices, dereferences and operators. Each function returns `false` while too
//! little is known to decide.

use eddy_syntax::{BinaryOp, UnaryOp};

use super::*;
use crate::front::LangItem;

impl Checker<'_, '_> {
    pub(super) fn operation(&mut self, id: ExprId) -> Result<bool> {
        let span = self.ast[id].span;
        let result = match &self.ast[id].kind {
            ExprKind::Deref(pointer) => match self.known(*pointer) {
                ty if ty.is_pointer() || ty.is(LangItem::Wrapper) => Some(ty.inner().clone()),
                ty if self.table.is_unknown(&ty) => None,
                ty => return Err(self.error(span, format!("a kernel cannot dereference `{ty}`"))),
            },
            ExprKind::Member(base, name) => {
                self.target(*base).map(|ty| self.member_of(ty.unwrapped(), None, name, span)).transpose()?
            }
            ExprKind::Index(base, index) if let Some(owner @ Ty { kind: Kind::Struct(_), .. }) = self.target(*base) => {
                return self.overloaded_index(id, &owner, &[*base, *index]);
            }
            ExprKind::Index(base, index) => self.index(*base, *index)?,
            ExprKind::Unary(op, x) => match self.target(*x) {
                Some(Ty { kind: Kind::Struct(_), .. }) => {
                    return self.overloaded(id, if *op == UnaryOp::Neg { "neg" } else { "not" }, &[*x]);
                }
                ty => ty.map(|ty| self.operator_result(&ty, &[*x])),
            },
            ExprKind::Binary(op, a, b) => return self.binary(id, *op, [*a, *b], false),
            ExprKind::Assign { op: Some(op), place, value } => return self.binary(id, *op, [*place, *value], true),
            _ => unreachable!("only operations become this goal"),
        };
        result.map_or(Ok(false), |ty| self.set(id, &ty).map(|()| true))
    }

    /// The type of an operand without its references, or `None` while nothing is known about it.
    fn target(&self, id: ExprId) -> Option<Ty> {
        Some(self.known(id).autoderef().clone()).filter(|ty| !self.table.is_unknown(ty))
    }

    fn index(&mut self, base: ExprId, index: ExprId) -> Result<Option<Ty>> {
        let Some(ty) = self.target(base) else { return Ok(None) };
        let expected = match (ty.kind, self.known(index)) {
            (Kind::Array | Kind::Slice, _) if matches!(self.ast[index].kind, ExprKind::Range { .. }) => {
                self.set(index, &Ty::iterator(Scalar::Usize.into()))?;
                return Ok(Some(Ty::slice(ty.inner().clone())));
            }
            // Only the library can index a matrix, which gives a column. rustc refuses that in the user's code.
            (Kind::Array | Kind::Slice | Kind::Vector | Kind::Matrix, _) => Scalar::Usize.into(),
            // It may be an `i32` or a `usize`. Lowering refuses any other integer.
            (Kind::Field, _) if ty.length() == 1 => self.table.fresh(Class::Integer),
            (Kind::Field, found) if self.table.is_unknown(&found) => return Ok(None),
            (Kind::Field, Ty { kind: Kind::Array, .. }) => Ty::array(Scalar::I32.into(), ty.length()),
            (Kind::Field, _) => ty.index(),
            _ => return Err(self.error(self.ast[base].span, format!("a kernel cannot index `{ty}`"))),
        };
        self.coerce(index, &expected)?;
        Ok(Some(ty.inner().clone()))
    }

    fn binary(&mut self, id: ExprId, op: BinaryOp, operands: [ExprId; 2], assigns: bool) -> Result<bool> {
        let span = self.ast[id].span;
        let fixed = match op.is_comparison() {
            true => Some(Scalar::Bool.into()),
            false => assigns.then(Ty::unit),
        };
        fixed.as_ref().map_or(Ok(()), |ty| self.set(id, ty))?;
        let (a, b) = match operands.map(|operand| self.target(operand)) {
            [Some(a), Some(b)] => (a, b),
            // The known side gives its type to the other, as in `x == Default::default()`.
            [Some(known), None] | [None, Some(known)] if op.is_comparison() => {
                operands.iter().try_for_each(|&side| self.unify(span, self.known(side).autoderef(), &known))?;
                return Ok(false);
            }
            _ => return Ok(false),
        };

        let has_struct = |ty: &Ty| ty.any(&|kind| matches!(kind, Kind::Struct(_)));
        let is_scalar = |ty: &Ty| matches!(ty.kind, Kind::Scalar(_) | Kind::Var(_));
        let is_product = op == BinaryOp::Mul && a.kind == Kind::Matrix && !is_scalar(&b);
        let is_equality = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        // The user can implement a comparison of `S` with `&S` in any way.
        let [left, right] = operands.map(|operand| references(&self.known(operand)));
        let is_alike = left == right || !has_struct(&a);
        // Lowering finds the `==` of each part.
        if is_equality && is_alike && self.table.unify(&a, &b) {
            return Ok(true);
        }
        if op.is_comparison() && !is_equality && is_alike && !is_scalar(&a) && self.table.unify(&a, &b) {
            let ty = self.table.resolve(&a);
            if self.table.has_unknown(&ty) {
                return Ok(false);
            } else if ty.orders_by_words() {
                return Ok(true);
            }
        }
        if has_struct(&a) || has_struct(&b) || is_product {
            let has_own_ne = |s: &mut Self| s.members_of(&a, "ne", span).iter().any(|ne| ne.is_standard("PartialEq"));
            let name = match op {
                BinaryOp::Ne if !has_own_ne(self) => "eq".to_owned(),
                _ => op.method() + if assigns { "_assign" } else { "" },
            };
            return self.overloaded(id, &name, &operands);
        }
        if op.is_comparison() && !(is_scalar(&a)) {
            let advice = if a.is_plain() { "its parts" } else { "what it refers to, as with `copied()`" };
            return Err(self.error(span, format!("a kernel cannot compare `{a}` this way; compare {advice}")));
        }
        if op.is_comparison() {
            self.unify(span, &b, &a)?;
        } else if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            self.unify(span, component(&b), component(&a))?;
        }
        if fixed.is_none() {
            self.set(id, &self.operator_result(if is_scalar(&a) && !is_scalar(&b) { &b } else { &a }, &operands))?;
        }
        Ok(true)
    }
}

/// The number of references and `Global`s around a value.
fn references(ty: &Ty) -> usize {
    if ty.is_pointer() { 1 + references(ty.inner()) } else { 0 }
}

fn component(ty: &Ty) -> &Ty {
    if matches!(ty.kind, Kind::Vector | Kind::Matrix) { component(ty.inner()) } else { ty }
}
