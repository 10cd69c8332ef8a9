//! Lowers patterns to the tests that they make and the variables that they bind.

use eddy_syntax::{Function, PatId, PatKind};

use super::*;

/// Each way to choose one side of every `|` in `pat` that binds variables, in the order in which Rust tries them.
pub fn choices(ast: &Function, pat: PatId) -> Vec<Vec<PatId>> {
    let inner = ast.subpatterns(pat).into_iter();
    match ast[pat].kind {
        _ if ast.variables_in(pat).is_empty() => vec![Vec::new()],
        PatKind::Or(_) => {
            inner.flat_map(|side| choices(ast, side).into_iter().map(move |rest| [vec![side], rest].concat())).collect()
        }
        _ => inner.fold(vec![Vec::new()], |earlier, part| {
            let later = choices(ast, part);
            earlier.iter().flat_map(|first| later.iter().map(move |rest| [&**first, rest].concat())).collect()
        }),
    }
}

impl Lowerer<'_> {
    /// The place of an expression that `pats` are matched against.
    pub(super) fn scrutinee(&mut self, value: ExprId, pats: impl IntoIterator<Item = PatId>) -> Flow<Place> {
        let instance = self.instance();
        self.place(value, pats.into_iter().any(|pat| instance.definition.ast.borrowing.contains(&pat)))
    }

    /// Binds a pattern that cannot fail to a value.
    pub(super) fn bind(&mut self, pat: PatId, value: Leaves, ty: &Ty) -> Flow {
        let is_borrowed = self.instance().definition.ast.borrowing.contains(&pat);
        let place = self.hold(value, ty, is_borrowed)?;
        self.pat(pat, place, ty, false).map(drop)
    }

    /// Binds a pattern's variables, whether it matches or not, and returns whether it matches. `borrowed` is set behind
    /// a reference that the pattern did not spell out, where variables bind by reference.
    pub(super) fn pat(&mut self, id: PatId, mut place: Place, mut ty: &Ty, mut borrowed: bool) -> Flow<Value> {
        let instance = self.instance();
        let pat = &instance.definition.ast[id];
        while ty.kind == Kind::Ref && !matches!(pat.kind, PatKind::Wild | PatKind::Bind { .. } | PatKind::Deref(_)) {
            (place, ty, borrowed) = (place.deref(), ty.inner(), true);
        }
        self.located(pat.span, |s| {
            let mut tests = Vec::new();
            match &pat.kind {
                PatKind::Wild => {}
                PatKind::Bind { var, by_ref, inner } => {
                    let value =
                        if *by_ref || borrowed { vec![place.clone().borrow()] } else { s.read_whole(&place, ty)? };
                    let (ty_of_var, mutable) =
                        (&instance.variables[var.index()], instance.definition.ast[*var].mutable);
                    s.frame().variables[var.index()] = Some(s.hold(value, ty_of_var, mutable)?);
                    tests.extend(inner.map(|inner| s.pat(inner, place, ty, borrowed)).transpose()?);
                }
                PatKind::Deref(inner) => tests.push(s.pat(*inner, place.deref(), ty.inner(), false)?),
                PatKind::Array { parts, rest } if ty.kind == Kind::Slice => {
                    let (len, count) = (s.len(&place, ty)?, parts.len() as u32);
                    tests.push(s.b.binary(if rest.is_some() { Binary::Le } else { Binary::Eq }, count, len));
                    if tests[0] == false.into() {
                        return Ok(tests[0]);
                    } else if count > 0 && Self::may_lack_elements(&place, ty) {
                        return s.fail("a kernel cannot match a slice that may be of an empty array; test its `len`");
                    }
                    for (position, &part) in (0..).zip(parts) {
                        let is_from_end = rest.is_some_and(|rest| position as usize >= rest);
                        let index =
                            if is_from_end { s.b.binary(Binary::Sub, len, count - position) } else { position.into() };
                        let element = s.slice_element(&place, ty, index, false)?;
                        tests.push(s.pat(part, element, ty.inner(), borrowed)?);
                    }
                }
                PatKind::Option(inner) => {
                    let (place, is_it) = s.variant_test(place, ty, inner.is_some().into())?;
                    tests.push(is_it);
                    if let Some(inner) = inner.filter(|_| ty.is_plain() || is_it != false.into()) {
                        tests.push(s.pat(inner, place.part(ty, 1), ty.part(1), borrowed)?);
                    }
                }
                PatKind::Equals(_) if let Some(variant) = instance.variant_in(id) => {
                    tests.push(s.variant_test(place, ty, variant)?.1);
                }
                PatKind::Tuple { .. } | PatKind::Array { .. } | PatKind::TupleStruct { .. } | PatKind::Struct(..) => {
                    let (place, is_it) = match instance.variant_in(id) {
                        Some(variant) => s.variant_test(place, ty, variant)?,
                        None => (place, true.into()),
                    };
                    if is_it == false.into() {
                        return Ok(is_it);
                    }
                    tests.push(is_it);
                    for (index, part) in instance.parts_in(id, ty) {
                        tests.push(s.pat(part, place.part(ty, index), ty.part(index), borrowed)?);
                    }
                }
                PatKind::Equals(constant) => {
                    let (value, constant) = (words(&s.read(&place, ty)?), s.operand(*constant)?);
                    tests.push(s.equal(&value, &constant));
                }
                PatKind::Range { start, end, inclusive } => {
                    let value = words(&s.read(&place, ty)?)[0];
                    if let Some(start) = start {
                        let start = s.scalar(*start)?;
                        tests.push(s.b.binary(Binary::Le, start, value));
                    }
                    if let Some(end) = end {
                        let end = s.scalar(*end)?;
                        tests.push(s.b.binary(if *inclusive { Binary::Le } else { Binary::Lt }, value, end));
                    }
                }
                PatKind::Or(sides) => tests.push(s.any_side(sides, &place, ty, borrowed)?),
            }
            if tests.contains(&false.into()) {
                return Ok(false.into());
            }
            Ok(s.all(tests))
        })
    }

    /// Lowers a `|`. Its variables get their values from the first side that matches.
    fn any_side(&mut self, sides: &[PatId], place: &Place, ty: &Ty, borrowed: bool) -> Flow<Value> {
        if let Some(&side) = sides.iter().find(|side| self.frame().sides.contains(side)) {
            return self.pat(side, place.clone(), ty, borrowed);
        }
        let instance = self.instance();
        let (ast, types) = (&instance.definition.ast, &instance.variables);
        let (variables, mut any, mut values) = (ast.variables_in(sides[0]), Value::from(false), Vec::<Leaves>::new());
        for &side in sides {
            let matches = self.pat(side, place.clone(), ty, borrowed)?;
            for (position, var) in variables.iter().enumerate().filter(|_| matches != false.into()) {
                let Some(bound) = self.frame().variables[var.index()].take() else {
                    return self.fail(format!("`{}` is not bound on every side of this `|`", ast[*var].name));
                };
                let value = self.read(&bound, &types[var.index()])?;
                match values.get_mut(position) {
                    Some(earlier) => *earlier = self.merge(any, earlier.clone(), value)?,
                    None => values.push(value),
                }
            }
            any = self.b.binary(Binary::Or, any, matches);
        }
        for (var, value) in variables.into_iter().zip(values) {
            self.frame().variables[var.index()] = Some(self.hold(value, &types[var.index()], ast[var].mutable)?);
        }
        Ok(any)
    }

    /// Declares the variables of a `let` that has no value.
    pub(super) fn declare_unset(&mut self, id: PatId) -> Flow {
        let instance = self.instance();
        let pat = &instance.definition.ast[id];
        self.located(pat.span, |s| match &pat.kind {
            PatKind::Bind { var, .. } => {
                s.frame().variables[var.index()] = Some(s.local(&instance.variables[var.index()])?);
                Ok(())
            }
            PatKind::Tuple { parts, .. } | PatKind::Array { parts, .. } | PatKind::TupleStruct { parts, .. } => {
                parts.iter().try_for_each(|&part| s.declare_unset(part))
            }
            _ => Ok(()),
        })
    }
}
