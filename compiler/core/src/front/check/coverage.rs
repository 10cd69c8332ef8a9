//! Checks that patterns are exhaustive, in hot-reloaded code, which rustc has not seen.
//!
//! The patterns form a matrix with a row for each arm. The check splits on the cases of one column at a time, and
//! recurses into the rows that match each case.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use eddy_syntax::{Literal, PatKind, UnaryOp};

use super::*;
use crate::front::Link;
use crate::ir::{Const, Type};

/// A pattern for each of the types that are still to be examined, with the next one last. `None` matches anything.
type Row = Vec<Option<PatId>>;

impl Instance {
    /// Whether the patterns match every value of `ty`. Each of them must fit that type.
    pub(super) fn covers(&self, pats: impl IntoIterator<Item = PatId>, ty: &Ty) -> bool {
        self.rows_cover(pats.into_iter().map(|pat| vec![Some(pat)]).collect(), &[ty])
    }

    fn rows_cover(&self, rows: Vec<Row>, types: &[&Ty]) -> bool {
        let Some((&ty, later)) = types.split_last().filter(|_| !rows.is_empty()) else { return !rows.is_empty() };
        let ty = std::iter::successors(Some(ty), |ty| (ty.kind == Kind::Ref).then(|| ty.inner())).last().unwrap_or(ty);
        let mut split: Vec<(Option<PatId>, Row)> = Vec::new();
        for mut row in rows {
            let heads = self.alternatives(row.pop().flatten());
            split.extend(heads.into_iter().map(|head| (head, row.clone())));
        }
        // Checks one case, whose contents have the types `inner`. A row stays if `parts` returns its patterns for
        // those.
        let case = |inner: &[&Ty], parts: &dyn Fn(PatId) -> Option<Row>| {
            let rows = split.iter().filter_map(|(head, row)| {
                Some([row.clone(), head.map_or(Some(vec![None; inner.len()]), parts)?].concat())
            });
            self.rows_cover(rows.collect(), &[later, inner].concat())
        };
        let ast = &self.definition.ast;
        // Checks the case of one variant, or the only case of a type that has none.
        let of_parts = |ty: &Ty, variant: Option<usize>, fits: &dyn Fn(PatId) -> bool| {
            let all = ty.parts_of(variant);
            case(&Vec::from_iter(all.clone().map(|index| ty.part(index))), &|head| {
                let mut row = fits(head).then(|| vec![None; all.len()])?;
                self.parts_in(head, ty).into_iter().for_each(|(index, part)| row[index - all.start] = Some(part));
                Some(row)
            })
        };
        match (ty.kind, values(ty)) {
            _ if split.iter().all(|(head, _)| head.is_none()) => case(&[], &|_| None),
            (Kind::Option, _) => {
                case(&[], &|head| matches!(ast[head].kind, PatKind::Option(None)).then(Vec::new))
                    && case(&[ty.part(1)], &|head| match ast[head].kind {
                        PatKind::Option(inner @ Some(_)) => Some(vec![inner]),
                        _ => None,
                    })
            }
            (_, Some(all)) => {
                // If some value is unmatched, then the first such value is the type's least value, or follows the end
                // of a range.
                let ranges = split.iter().filter_map(|(head, _)| self.range((*head)?));
                let edges: BTreeSet<_> =
                    ranges.map(|range| range.end().saturating_add(1)).chain([*all.start()]).collect();
                edges.iter().filter(|edge| all.contains(edge)).all(|edge| {
                    case(&[], &|head| self.range(head).filter(|range| range.contains(edge)).map(|_| Vec::new()))
                })
            }
            (Kind::Scalar(_), None) => case(&[], &|_| None),
            // Slices that are longer than every pattern are all matched alike.
            (Kind::Slice, _) => {
                let longest = split.iter().filter_map(|(head, _)| Some(ast.subpatterns((*head)?).len())).max();
                (0..=2 * longest.unwrap_or(0) + 1).all(|length| {
                    of_parts(&Ty::array(ty.inner().clone(), length), None, &|head| {
                        matches!(&ast[head].kind, PatKind::Array { parts, rest }
                            if parts.len() == length || rest.is_some() && parts.len() < length)
                    })
                })
            }
            _ if ty.is_enum() => (0..ty.variant_names().len())
                .all(|variant| of_parts(ty, Some(variant), &|head| self.variant_in(head) == Some(variant))),
            _ => of_parts(ty, None, &|head| !matches!(ast[head].kind, PatKind::Equals(_))),
        }
    }

    /// The alternatives of `pat`, with bindings, references and `|` removed from its top level.
    fn alternatives(&self, pat: Option<PatId>) -> Vec<Option<PatId>> {
        match pat.map(|pat| &self.definition.ast[pat].kind) {
            None | Some(PatKind::Wild) => vec![None],
            Some(PatKind::Bind { inner, .. }) => self.alternatives(*inner),
            Some(PatKind::Deref(inner)) => self.alternatives(Some(*inner)),
            Some(PatKind::Or(cases)) => cases.iter().flat_map(|&case| self.alternatives(Some(case))).collect(),
            _ => vec![pat],
        }
    }

    fn range(&self, pat: PatId) -> Option<RangeInclusive<i128>> {
        match self.definition.ast[pat].kind {
            PatKind::Equals(value) => self.number(value).map(|value| value..=value),
            PatKind::Range { start, end, inclusive } => {
                let end = end.map_or(Some(i128::MAX), |end| Some(self.number(end)? - i128::from(!inclusive)))?;
                Some(start.map_or(Some(i128::MIN), |start| self.number(start))?..=end)
            }
            _ => None,
        }
    }

    fn number(&self, id: ExprId) -> Option<i128> {
        match &self.definition.ast[id].kind {
            ExprKind::Literal(Literal::Bool(value)) => Some((*value).into()),
            ExprKind::Literal(Literal::Int { value, .. }) => Some((*value).into()),
            ExprKind::Unary(UnaryOp::Neg, inner) => Some(-self.number(*inner)?),
            ExprKind::Constant(link) if let Link::Constant(ty, words) = &self.definition.links[link.index()] => {
                let scalar = Some(*ty.words().first()?).filter(|scalar| scalar.is_integer());
                Const::from_words(scalar.unwrap_or(Type::U32), &mut words.iter().copied()).plain().parse().ok()
            }
            _ => None,
        }
    }
}

/// The values of an integer or a `bool`.
fn values(ty: &Ty) -> Option<RangeInclusive<i128>> {
    match ty.kind {
        Kind::Scalar(Scalar::Bool) => Some(0..=1),
        Kind::Scalar(scalar) if scalar.ir().is_integer() => {
            let count = 1_i128 << scalar.ir().bits();
            Some(if scalar.ir().is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 })
        }
        _ => None,
    }
}
