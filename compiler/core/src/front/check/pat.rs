//! Infers the types of patterns and of the variables that they bind.

use eddy_syntax::{PatKind, Type};

use super::*;

impl Checker<'_, '_> {
    /// Checks a pattern against `ty`. `borrowed` is set behind a reference that the pattern did not spell out, where
    /// variables bind by reference.
    pub(super) fn pat(&mut self, id: PatId, ty: Ty, mut borrowed: bool) -> Result {
        let (span, kind) = (self.ast[id].span, &self.ast[id].kind);
        if !matches!(kind, PatKind::Wild | PatKind::Bind { .. }) {
            self.retry()?;
        }
        let mut ty = self.table.resolve(&ty);
        while ty.kind == Kind::Ref && !matches!(kind, PatKind::Wild | PatKind::Bind { .. } | PatKind::Deref(_)) {
            (ty, borrowed) = (ty.inner().clone(), true);
        }
        match kind {
            PatKind::Wild => Ok(()),
            PatKind::Bind { var, by_ref, inner } => {
                let bound = if *by_ref || borrowed { Ty::reference(ty.clone()) } else { ty.clone() };
                self.unify(span, &bound, &self.out.variables[var.index()].clone())?;
                inner.map_or(Ok(()), |inner| self.pat(inner, ty, borrowed))
            }
            PatKind::Deref(inner) => {
                let target = self.table.fresh(Class::Any);
                self.unify(span, &Ty::reference(target.clone()), &ty)?;
                self.pat(*inner, target, false)
            }
            PatKind::Array { parts, .. } if ty.kind == Kind::Slice => {
                parts.iter().try_for_each(|&part| self.pat(part, ty.inner().clone(), borrowed))
            }
            PatKind::Tuple { parts, rest: None } if self.table.is_unknown(&ty) => {
                let shape = Ty::tuple(parts.iter().map(|_| self.table.fresh(Class::Any)).collect());
                self.unify(span, &shape, &ty)?;
                self.parts(id, &shape, borrowed)
            }
            PatKind::Tuple { .. } | PatKind::Array { .. } if self.table.is_unknown(&ty) => {
                Err(self.error(span, "cannot infer the type here; add a type annotation"))
            }
            PatKind::Tuple { .. } | PatKind::Array { .. } => self.parts(id, &ty, borrowed),
            // A generic struct may be written under another name, by which the checker cannot find it.
            PatKind::TupleStruct { ty: written @ (Type::Link(_) | Type::Named(..)), .. }
                if !self.table.is_unknown(&ty) && !ty.is_enum() && self.imported_variant(written).is_none() =>
            {
                self.parts(id, &ty, borrowed)
            }
            PatKind::TupleStruct { ty: written, .. } | PatKind::Struct(written, _) => {
                let (written, variant) = self.constructor(written, span)?;
                self.unify(span, &written, &ty)?;
                self.out.matched.extend(variant.map(|variant| (id, variant)));
                self.parts(id, &self.table.resolve(&written), borrowed)
            }
            PatKind::Option(inner) => {
                let value = self.table.fresh(Class::Any);
                self.unify(span, &Ty::option(value.clone()), &ty)?;
                inner.map_or(Ok(()), |inner| self.pat(inner, value, borrowed))
            }
            PatKind::Equals(value) => self.expect(*value, &ty),
            PatKind::Range { start, end, .. } => start.iter().chain(end).try_for_each(|&bound| self.expect(bound, &ty)),
            PatKind::Or(cases) => cases.iter().try_for_each(|&case| self.pat(case, ty.clone(), borrowed)),
        }
    }

    /// Checks the patterns inside one that takes a value apart.
    fn parts(&mut self, id: PatId, ty: &Ty, borrowed: bool) -> Result {
        let span = self.ast[id].span;
        if let PatKind::Struct(_, members) = &self.ast[id].kind {
            let variant = self.out.matched.get(&id).copied();
            members.iter().try_for_each(|(name, _)| self.member_of(ty, variant, name, span).map(drop))?;
        }
        self.out.parts_in(id, ty).into_iter().try_for_each(|(index, part)| {
            if !ty.is_sequence() && index >= ty.args.len() {
                return Err(self.error(span, format!("this pattern does not fit `{ty}`")));
            }
            self.pat(part, ty.part(index).clone(), borrowed)
        })
    }
}

impl Instance {
    /// The patterns inside one that takes a `ty` apart, each with the index of the part of `ty` that it matches.
    pub fn parts_in(&self, id: PatId, ty: &Ty) -> Vec<(usize, PatId)> {
        let variant = self.matched.get(&id).copied();
        match &self.definition.ast[id].kind {
            PatKind::Tuple { parts, rest }
            | PatKind::Array { parts, rest }
            | PatKind::TupleStruct { parts, rest, .. } => {
                let all = ty.parts_of(variant);
                let index = |position| match rest.is_some_and(|rest| position >= rest) {
                    true => all.end.saturating_sub(parts.len() - position),
                    false => all.start + position,
                };
                parts.iter().enumerate().map(|(position, &part)| (index(position), part)).collect()
            }
            PatKind::Struct(_, members) => {
                members.iter().filter_map(|(name, part)| Some((ty.member_in(variant, name)?.0, *part))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The position of the variant that a pattern matches, if it matches one whatever the rest of the value is.
    pub fn variant_in(&self, id: PatId) -> Option<usize> {
        let PatKind::Equals(value) = self.definition.ast[id].kind else { return self.matched.get(&id).copied() };
        let ExprKind::Constant(link) = self.definition.ast[value].kind else { return self.made.get(&value).copied() };
        match &self.definition.links[link.index()] {
            crate::front::Link::Constant(ty, words) if ty.is_enum() => {
                Some(words[0] as usize).filter(|&variant| ty.parts_of(Some(variant)).is_empty())
            }
            _ => self.made.get(&value).copied(),
        }
    }
}
