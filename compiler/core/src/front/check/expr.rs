//! Infers the types of expressions and statements.

use eddy_syntax::{Callee, Header, Literal, Statement, UnaryOp};

use super::*;
use crate::front::Link;

impl Checker<'_, '_> {
    pub(super) fn expr(&mut self, id: ExprId) -> Result<Ty> {
        let (span, own) = (self.ast[id].span, self.known(id));
        let boolean = Ty::from(Scalar::Bool);
        let ty = match &self.ast[id].kind {
            ExprKind::Literal(literal) => self.literal(literal, span)?,
            ExprKind::Var(var) => self.out.variables[var.index()].clone(),
            ExprKind::Generic(index) => match &self.ast.generics[*index].ty {
                Some(ty) => self.ty(ty, span)?,
                None => self.table.fresh(Class::Integer),
            },
            ExprKind::Constant(link) => match &self.definition.links[link.index()] {
                Link::Constant(ty, _) => ty.clone(),
                Link::Template(path) if let Some((owner, name)) = path.rsplit_once("::") => {
                    let ty = self.generic_struct(self.definition, owner, None, span)?;
                    if !self.unit_variant(id, &ty, name)? {
                        return Err(self.error(span, format!("write the generic arguments of `{owner}` here")));
                    }
                    ty
                }
                Link::Oversized(value) => return Err(self.error(span, crate::Site::oversized(*value))),
                _ => return Err(self.error(span, "a kernel's constants must be plain data")),
            },
            ExprKind::Unary(_, x) | ExprKind::Deref(x) | ExprKind::Member(x, _) => {
                return self.after(&[*x], id, Goal::Operation(id));
            }
            ExprKind::Range { start, end, .. } => {
                let bound = self.table.fresh(Class::Any);
                self.expect_all(start.iter().chain(end), &bound)?;
                Ty::iterator(bound)
            }
            ExprKind::Binary(_, a, b)
            | ExprKind::Index(a, b)
            | ExprKind::Assign { op: Some(_), place: a, value: b } => {
                return self.after(&[*a, *b], id, Goal::Operation(id));
            }
            ExprKind::Call { callee, generics, args } => {
                let owner = if let Callee::Associated(ty, ..) = callee { Some(self.ty(ty, span)?) } else { None };
                let generics = generics.iter().map(|ty| self.ty(ty, span)).collect::<Result<_>>()?;
                // Closures come last. Otherwise another argument would start checking their bodies before the call
                // gives them types.
                let mut args = args.clone();
                args.sort_by_key(|&arg| self.is_closure(arg));
                return self.after(&args, id, Goal::Call(id, owner, generics));
            }
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                self.expect_all([a, b], &boolean)?;
                boolean
            }
            ExprKind::Assign { op: None, place, value } => {
                let ty = self.expr(*place)?;
                self.expect(*value, &ty)?;
                Ty::unit()
            }
            ExprKind::Cast(operand, ty) => {
                let (from, to) = (self.expr(*operand)?, self.ty(ty, span)?);
                // rustc gives a literal the type that it is cast to, if the literal can have that type.
                if self.is_literal(*operand) {
                    self.table.unify(&from, &to);
                }
                to
            }
            ExprKind::Borrow { place, .. } => Ty::reference(self.expr(*place)?),
            ExprKind::Tuple(members) => Ty::tuple(members.iter().map(|&id| self.expr(id)).collect::<Result<_>>()?),
            ExprKind::Array(elements) => {
                let element = self.table.fresh(Class::Any);
                let mut references = Vec::new();
                elements.iter().try_for_each(|&id| self.alternative(id, &element, &mut references))?;
                self.join(&references, &element)?;
                Ty::array(element, elements.len())
            }
            ExprKind::Repeat(element, length) => Ty::new(Kind::Array, [self.expr(*element)?, self.ty(length, span)?]),
            ExprKind::Struct { ty, members, rest } => {
                let (ty, variant) = self.constructor(ty, span)?;
                self.out.made.extend(variant.map(|variant| (id, variant)));
                for (name, value) in members {
                    let member = self.member_of(&ty, variant, name, span)?;
                    self.expect(*value, &member)?;
                }
                self.expect_all(rest, &ty)?;
                ty
            }
            ExprKind::Block { statements, value, exit } => {
                self.labels.extend(exit.map(|exit| (exit, own.clone())));
                statements.iter().try_for_each(|statement| self.recovering(|it| it.statement(statement)))?;
                // A block with no value is `()` or never ends, so its type is left open.
                self.expect_all(value, &own)?;
                own
            }
            ExprKind::If { condition, then, otherwise } => {
                self.expect(*condition, &boolean)?;
                let mut references = Vec::new();
                [then].into_iter().chain(otherwise).try_for_each(|&id| self.alternative(id, &own, &mut references))?;
                self.join(&references, &own)?;
                if otherwise.is_some() { own } else { Ty::unit() }
            }
            ExprKind::Closure { params, result, .. } => {
                let types = params.iter().map(|param| &param.ty).chain([result]);
                let types = types.map(|ty| self.ty(ty, span)).collect::<Result<Vec<_>>>()?;
                self.goals.push(Goal::Closure(id));
                Ty::new(Kind::Closure, types)
            }
            ExprKind::Matches(pat, value) => {
                let ty = self.expr(*value)?;
                self.pat(*pat, ty, false)?;
                boolean
            }
            ExprKind::Match(value, arms) => {
                let (ty, mut references) = (self.expr(*value)?, Vec::new());
                for arm in arms {
                    self.pat(arm.pat, ty.clone(), false)?;
                    self.expect_all(&arm.guard, &boolean)?;
                    self.alternative(arm.body, &own, &mut references)?;
                }
                self.join(&references, &own)?;
                own
            }
            ExprKind::Loop { header, body, exit, next } => {
                self.labels.extend(exit.map(|exit| (exit, own.clone())));
                self.labels.extend(next.map(|next| (next, Ty::unit())));
                self.header(header)?;
                self.expect(*body, &Ty::unit())?;
                if matches!(header, Header::Forever) { own } else { Ty::unit() }
            }
            ExprKind::Jump(label, value) => {
                self.expect_all(value, &self.labels[label].clone())?;
                own
            }
            ExprKind::Print(message) => {
                message.values.iter().try_for_each(|&value| self.expr(value).map(drop))?;
                Ty::unit()
            }
            ExprKind::Assert(condition, message) => {
                self.expect_all(condition, &boolean)?;
                message.values.iter().try_for_each(|&value| self.expr(value).map(drop))?;
                if condition.is_some() { Ty::unit() } else { own }
            }
        };
        self.set(id, &ty)?;
        Ok(ty)
    }

    /// Checks the operands of `id`, then tries to solve the goal that gives its type.
    fn after(&mut self, operands: &[ExprId], id: ExprId, goal: Goal) -> Result<Ty> {
        operands.iter().try_for_each(|&operand| self.expr(operand).map(drop))?;
        self.solve(goal)?;
        if self.goals.iter().any(|goal| matches!(goal, Goal::Closure(_) | Goal::Projection { .. })) {
            self.retry()?;
        }
        Ok(self.known(id))
    }

    pub(super) fn closure_body(&mut self, id: ExprId) -> Result {
        let (ExprKind::Closure { params, body, exit, .. }, ty) = (&self.ast[id].kind, self.known(id)) else {
            unreachable!("only closures become this goal")
        };
        let result = &ty.args[params.len()];
        self.labels.extend(exit.map(|exit| (exit, result.clone())));
        params.iter().zip(&*ty.args).try_for_each(|(param, ty)| self.pat(param.pat, ty.clone(), false))?;
        self.expect(*body, result)
    }

    /// Checks one of several expressions that must all have the type `common`, such as the arms of a `match`. A
    /// reference is only added to `references`, for [`Self::join`].
    fn alternative(&mut self, id: ExprId, common: &Ty, references: &mut Vec<ExprId>) -> Result {
        self.expr(id)?;
        match self.known(id).kind {
            Kind::Ref => references.push(id),
            _ => self.coerce(id, common)?,
        }
        Ok(())
    }

    /// Coerces references to a common type, by dereferencing them as far as needed.
    fn join(&mut self, references: &[ExprId], common: &Ty) -> Result {
        let Some(&first) = references.first() else { return Ok(()) };
        let follow = |ty: &Ty| ty.inner().is_pointer().then(|| Ty::reference(ty.inner().inner().clone()));
        let suits_all = |s: &mut Self, ty: &Ty| {
            s.table.unify(ty, common) && references.iter().all(|&id| s.table.coerce(&s.known(id), ty).is_some())
        };
        let mut types = std::iter::successors(Some(self.known(first)), follow);
        if let Some(ty) = types.find(|ty| self.tentatively(|s| suits_all(s, ty))) {
            self.table.unify(&ty, common);
        }
        references.iter().try_for_each(|&id| self.coerce(id, common))
    }

    fn expect_all<'e>(&mut self, ids: impl IntoIterator<Item = &'e ExprId>, expected: &Ty) -> Result {
        ids.into_iter().try_for_each(|&id| self.expect(id, expected))
    }

    pub(super) fn member_of(&self, ty: &Ty, variant: Option<usize>, name: &str, span: Span) -> Result<Ty> {
        let missing = || self.error(span, format!("in a kernel `{ty}` has no member `{name}`"));
        ty.member_in(variant, name).map(|(_, member)| member).ok_or_else(missing)
    }

    /// Makes `id` the variant `name` of `ty`, if that is an enum which has such a variant without data.
    pub(super) fn unit_variant(&mut self, id: ExprId, ty: &Ty, name: &str) -> Result<bool> {
        let variant = ty.variant_position(name).filter(|&variant| ty.parts_of(Some(variant)).is_empty());
        self.out.made.extend(variant.map(|variant| (id, variant)));
        variant.map_or(Ok(false), |_| self.set(id, ty).map(|()| true))
    }

    fn is_closure(&self, id: ExprId) -> bool {
        match self.ast[id].kind {
            ExprKind::Borrow { place, .. } => self.is_closure(place),
            ref kind => matches!(kind, ExprKind::Closure { .. }),
        }
    }

    fn is_literal(&self, id: ExprId) -> bool {
        match self.ast[id].kind {
            ExprKind::Unary(UnaryOp::Neg | UnaryOp::Not, inner) => self.is_literal(inner),
            ExprKind::Block { value: Some(inner), .. } => self.is_literal(inner),
            ref kind => matches!(kind, ExprKind::Literal(_)),
        }
    }

    fn literal(&mut self, literal: &Literal, span: Span) -> Result<Ty> {
        let (suffix, class) = match literal {
            Literal::Bool(_) => return Ok(Scalar::Bool.into()),
            Literal::Int { suffix, .. } => (suffix, Class::Integer),
            Literal::Float { suffix, .. } => (suffix, Class::Float),
        };
        match Scalar::named(suffix) {
            Some(scalar) => Ok(scalar.into()),
            None if suffix.is_empty() => Ok(self.table.fresh(class)),
            None => Err(self.error(span, format!("kernels have no `{suffix}`; use `i32`, `i64`, `u64` or `f32`"))),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Result {
        match statement {
            Statement::Expr(id) => self.expr(*id).map(drop),
            Statement::Let { pat, ty, value, otherwise } => {
                let ty = self.ty(ty, self.ast[*pat].span)?;
                self.expect_all(value, &ty)?;
                self.expect_all(otherwise, &Ty::unit())?;
                self.pat(*pat, ty, false)
            }
        }
    }

    fn header(&mut self, header: &Header) -> Result {
        match header {
            Header::Forever => Ok(()),
            Header::While(condition) => self.expect(*condition, &Scalar::Bool.into()),
            Header::For { pat, source, .. } => {
                let item = self.table.fresh(Class::Any);
                self.after(&[*source], *source, Goal::Items { source: *source, item: item.clone() })?;
                self.pat(*pat, item, false)
            }
        }
    }

    pub(super) fn items(&mut self, source: ExprId, item: &Ty) -> Result<bool> {
        let (ty, span) = (self.known(source), self.ast[source].span);
        self.item_of(&ty, span)?.map_or(Ok(false), |found| self.unify(span, &found, item).map(|()| true))
    }

    /// What a loop over a value of type `ty` yields, or `None` while that type is unknown.
    pub(super) fn item_of(&self, ty: &Ty, span: Span) -> Result<Option<Ty>> {
        if self.table.is_unknown(ty.autoderef()) {
            return Ok(None);
        }
        let message = || format!("a kernel cannot loop over `{ty}`; use a range, an array or `iter()`");
        ty.loop_item().map(Some).ok_or_else(|| self.error(span, message()))
    }
}
