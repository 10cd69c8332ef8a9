//! Checks the rules of Rust that lowering relies on and that inference does not need. This is for hot-reloaded code,
//! which rustc has not seen.
//!
//! The checks are no second rustc. They know nothing of privacy, moves, aliasing or trait bounds. Code that breaks only
//! those rules still has a meaning, and is safe to run.

use eddy_syntax::{BinaryOp, Callee, Header, PatKind, Statement, Type, UnaryOp};

use super::*;
use crate::ir;

/// The most nodes in one type. Recursion with other generic arguments can double them at each call.
const TYPE_LIMIT: usize = 20_000;

impl Instance {
    pub(super) fn validate(&self) -> Result {
        let ast = &self.definition.ast;
        let ids = || (0..ast.exprs.len() as u32).map(ExprId);
        let typed = ids().map(|id| (self.ty(id), ast[id].span));
        for (ty, span) in typed.chain(self.params.iter().chain(&self.variables).map(|ty| (ty, ast.span))) {
            self.require(is_small(ty, &mut { TYPE_LIMIT }), span, || "this type nests too deeply".into())?;
            self.require(is_well_formed(ty), span, || format!("`{ty}` is not a type that a kernel can have"))?;
        }
        for (param, ty) in ast.params.iter().zip(&self.params) {
            self.require(!has_blank(&param.ty), ast[param.pat].span, || "a parameter needs its whole type".into())?;
            self.irrefutable(param.pat, ty)?;
        }
        // The function of a constant has no name, and may leave its type open.
        let is_whole = ast.name.is_empty() || !has_blank(&ast.result);
        self.require(is_whole, ast.span, || "a result needs its whole type".into())?;
        ids().try_for_each(|id| self.validate_expr(id))?;
        self.validate_writes()?;
        self.validate_escapes()
    }

    pub(super) fn require(&self, holds: bool, span: Span, message: impl FnOnce() -> String) -> Result {
        if holds { Ok(()) } else { Err(self.definition.location(span).error(message())) }
    }

    fn validate_expr(&self, id: ExprId) -> Result {
        let (ast, ty) = (&self.definition.ast, self.ty(id));
        let require = |holds, message: &dyn Fn() -> String| self.require(holds, ast[id].span, message);
        let operand = |id: &ExprId| self.ty(*id).autoderef();
        match &ast[id].kind {
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Assign { .. } if self.calls.contains_key(&id) => {
                Ok(())
            }
            ExprKind::Unary(op, x) => {
                let fits = number_in(operand(x)).is_some_and(|number| match op {
                    UnaryOp::Neg => number.is_float() || number.is_signed(),
                    UnaryOp::Not => !number.is_float(),
                });
                require(fits, &|| format!("this operator cannot be applied to `{}`", operand(x)))
            }
            ExprKind::Binary(op, a, b) | ExprKind::Assign { op: Some(op), place: a, value: b } => {
                let (assigns, [a, b]) = (matches!(ast[id].kind, ExprKind::Assign { .. }), [a, b]);
                let left = if assigns { self.ty(*a) } else { operand(a) };
                let fits = op.is_comparison() || takes(*op, left, operand(b), assigns);
                require(fits, &|| format!("this operator cannot be applied to `{left}` and `{}`", operand(b)))
            }
            ExprKind::Generic(index) => {
                require(ast.generics[*index].ty.is_some(), &|| "expected a value, found a type".into())
            }
            ExprKind::Cast(from, _) => {
                let fits = match (self.ty(*from).kind, ty.kind) {
                    (from, to) if from == to => true,
                    (_, Kind::Scalar(Scalar::Bool | Scalar::F16)) | (Kind::Scalar(Scalar::F16), _) => false,
                    (Kind::Struct(info), _) if info.members.len() > 1 => false,
                    (Kind::Scalar(Scalar::Bool) | Kind::Struct(_), Kind::Scalar(to)) => to.ir().is_integer(),
                    _ => true,
                };
                require(fits, &|| format!("cannot cast `{}` to `{ty}`", self.ty(*from)))
            }
            ExprKind::Member(base, name) => self.has_member(operand(base).unwrapped(), name, ast[id].span),
            ExprKind::Index(base, _) => {
                require(operand(base).kind != Kind::Matrix, &|| "a matrix has no `[]`; use `col`".into())
            }
            ExprKind::Struct { members, rest, .. } => {
                let variant = self.made.get(&id).copied();
                members
                    .iter()
                    .filter(|_| variant.is_none())
                    .try_for_each(|(name, _)| self.has_member(ty, name, ast[id].span))?;
                let distinct = std::collections::BTreeSet::from_iter(members.iter().map(|(name, _)| name)).len();
                let is_whole = distinct == members.len()
                    && if rest.is_some() { !ty.is_enum() } else { distinct == ty.parts_of(variant).len() };
                let is_struct = matches!(ty.kind, Kind::Struct(_) | Kind::Vector | Kind::Matrix);
                require(is_struct && is_whole, &|| format!("this must give each member of `{ty}` once"))
            }
            ExprKind::Call { .. } if self.made.contains_key(&id) => Ok(()),
            ExprKind::Range { .. } => {
                let counts = matches!(ty.inner().kind, Kind::Scalar(scalar) if scalar.ir().is_integer());
                require(counts, &|| format!("a loop cannot count in `{}`; use integers", ty.inner()))
            }
            ExprKind::Call { callee, args, .. } => self.validate_call(id, callee, args),
            ExprKind::Block { statements, value, .. } => {
                let gives = value.is_some() || *ty == Ty::unit() || self.diverges(id);
                require(gives, &|| format!("this block must give a `{ty}`, but it ends in a statement"))?;
                statements.iter().try_for_each(|statement| self.validate_statement(statement))
            }
            ExprKind::Matches(pat, value) => self.fits(*pat, self.ty(*value)),
            ExprKind::Match(value, arms) => {
                arms.iter().try_for_each(|arm| self.fits(arm.pat, self.ty(*value)))?;
                let pats = arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| arm.pat);
                let message = || format!("these arms do not cover every `{}`; add one for `_`", self.ty(*value));
                require(self.covers(pats, self.ty(*value)), &message)
            }
            ExprKind::Closure { params, .. } => {
                params.iter().zip(&*ty.args).try_for_each(|(param, ty)| self.irrefutable(param.pat, ty))
            }
            ExprKind::Loop { header: Header::For { pat, source, .. }, .. } => {
                self.irrefutable(*pat, &self.ty(*source).loop_item().expect("inference has found the item"))
            }
            ExprKind::Jump(label, None) => {
                let wanted = self.carried_to(*label);
                require(wanted == Ty::unit(), &|| format!("this must give a `{wanted}`"))
            }
            _ => Ok(()),
        }
    }

    fn validate_call(&self, id: ExprId, callee: &Callee, args: &[ExprId]) -> Result {
        let fits = match self.calls.get(&id).map(|call| &call.target) {
            None => false,
            Some(Target::Closure) => self.ty(args[0]).autoderef().args.len() == args.len(),
            Some(Target::Swizzle(lanes)) => {
                args.len() == 1 && lanes.iter().all(|&lane| lane < self.ty(args[0]).autoderef().unwrapped().length())
            }
            Some(Target::Function(function, generics)) => {
                let mut declared = function.ast.generics.iter().zip(generics);
                let is_library = function.origin == Origin::Library;
                let is_fit = |(generic, ty): (&eddy_syntax::Generic, &Ty)| {
                    is_small(ty, &mut { TYPE_LIMIT })
                        && if ty.is_number() { is_library || generic.ty.is_some() } else { generic.ty.is_none() }
                };
                let is_free = is_library && matches!(callee, Callee::Link(_));
                declared.all(is_fit) && (!is_free || generics.first().is_none_or(|ty| suits(&function.ast.name, ty)))
            }
        };
        self.require(fits, self.definition.ast[id].span, || "this call does not fit its arguments".into())
    }

    fn validate_statement(&self, statement: &Statement) -> Result {
        let Statement::Let { pat, value: Some(value), otherwise, .. } = *statement else { return Ok(()) };
        let Some(otherwise) = otherwise else { return self.irrefutable(pat, &self.coerced_ty(value)) };
        let span = self.definition.ast[otherwise].span;
        let message = || "this `else` must leave, as with `return` or `continue`".into();
        self.require(self.diverges(otherwise), span, message)?;
        self.fits(pat, &self.coerced_ty(value))
    }

    fn has_member(&self, ty: &Ty, name: &str, span: Span) -> Result {
        let is_there = ty.member(name).is_some_and(|(index, _)| index < ty.parts());
        self.require(is_there, span, || format!("`{ty}` has no member `{name}`"))
    }

    fn irrefutable(&self, pat: PatId, ty: &Ty) -> Result {
        self.fits(pat, ty)?;
        let message = || format!("this pattern does not cover every `{ty}`; use `let else` or `if let`");
        self.require(self.covers([pat], ty), self.definition.ast[pat].span, message)
    }

    /// Refuses a pattern that does not have the shape of its type.
    fn fits(&self, id: PatId, mut ty: &Ty) -> Result {
        let eddy_syntax::Pat { kind, span } = &self.definition.ast[id];
        while ty.kind == Kind::Ref && !matches!(kind, PatKind::Bind { .. } | PatKind::Deref(_)) {
            ty = ty.inner();
        }
        let require = |holds| self.require(holds, *span, || format!("this pattern does not fit `{ty}`"));
        let variant = self.matched.get(&id).copied();
        let parts_fit =
            || self.parts_in(id, ty).into_iter().try_for_each(|(index, part)| self.fits(part, ty.part(index)));
        match kind {
            PatKind::Wild => Ok(()),
            PatKind::Bind { inner, .. } => inner.map_or(Ok(()), |inner| self.fits(inner, ty)),
            PatKind::Deref(inner) => require(ty.kind == Kind::Ref).and_then(|()| self.fits(*inner, ty.inner())),
            PatKind::Array { parts, .. } if ty.kind == Kind::Slice => {
                parts.iter().try_for_each(|&part| self.fits(part, ty.inner()))
            }
            PatKind::Tuple { parts, rest }
            | PatKind::Array { parts, rest }
            | PatKind::TupleStruct { parts, rest, .. } => {
                require(match (kind, ty.kind) {
                    (PatKind::Array { .. }, Kind::Array) | (PatKind::Tuple { .. }, Kind::Tuple) => true,
                    (PatKind::TupleStruct { .. }, Kind::Struct(_)) => {
                        ty.names_in(variant).first().is_none_or(|&name| name == "0")
                    }
                    _ => false,
                })?;
                let count = ty.parts_of(variant).len();
                require(parts.len() == count || rest.is_some() && parts.len() < count).and_then(|()| parts_fit())
            }
            PatKind::Struct(_, members) => {
                members
                    .iter()
                    .filter(|_| variant.is_none())
                    .try_for_each(|(name, _)| self.has_member(ty, name, *span))?;
                parts_fit()
            }
            PatKind::Option(inner) => require(ty.kind == Kind::Option)
                .and_then(|()| inner.map_or(Ok(()), |inner| self.fits(inner, ty.part(1)))),
            PatKind::Equals(_) => require(ty.is_plain() || self.variant_in(id).is_some()),
            PatKind::Range { .. } => {
                require(matches!(ty.kind, Kind::Scalar(it) if it != Scalar::Bool && it != Scalar::F16))
            }
            PatKind::Or(cases) => cases.iter().try_for_each(|&case| self.fits(case, ty)),
        }
    }

    /// The type of the value that a jump to `label` must carry.
    fn carried_to(&self, label: LabelId) -> Ty {
        let ast = &self.definition.ast;
        if matches!(ast.body, Body::Expr { exit, .. } if exit == Some(label)) {
            return self.result.clone();
        }
        let left = ast.exprs.iter().zip(&self.exprs).find_map(|(expr, ty)| match expr.kind {
            ExprKind::Block { exit, .. } | ExprKind::Loop { exit, .. } if exit == Some(label) => Some(ty),
            ExprKind::Closure { exit, .. } if exit == Some(label) => ty.args.last(),
            _ => None,
        });
        left.cloned().unwrap_or_else(Ty::unit)
    }

    /// Whether control never reaches the end of an expression.
    fn diverges(&self, id: ExprId) -> bool {
        let any = |ids: &[ExprId]| ids.iter().any(|&id| self.diverges(id));
        match &self.definition.ast[id].kind {
            ExprKind::Jump(..) | ExprKind::Assert(None, _) => true,
            ExprKind::Loop { header, exit, .. } => matches!(header, Header::Forever) && exit.is_none(),
            ExprKind::Block { statements, value, exit: None } => {
                let diverges = |statement: &Statement| match statement {
                    Statement::Expr(id) => self.diverges(*id),
                    Statement::Let { value, .. } => any(value.as_slice()),
                };
                any(value.as_slice()) || statements.iter().any(diverges)
            }
            ExprKind::If { condition, then, otherwise } => {
                self.diverges(*condition) || any(otherwise.as_slice()) && self.diverges(*then)
            }
            ExprKind::Match(value, arms) => self.diverges(*value) || arms.iter().all(|arm| self.diverges(arm.body)),
            ExprKind::Assign { value, .. } => self.diverges(*value),
            ExprKind::Call { args, .. } | ExprKind::Tuple(args) | ExprKind::Array(args) => any(args),
            _ => false,
        }
    }
}

fn is_small(ty: &Ty, room: &mut usize) -> bool {
    room.checked_sub(1).is_some_and(|left| {
        *room = left;
        ty.args.iter().all(|arg| is_small(arg, room))
    })
}

fn is_well_formed(ty: &Ty) -> bool {
    let is_length = |range: std::ops::RangeInclusive<usize>| ty.args[1].is_number() && range.contains(&ty.length());
    match ty.kind {
        Kind::Number(_) | Kind::Var(_) => false,
        Kind::Vector => matches!(ty.inner().kind, Kind::Scalar(_)) && is_length(2..=4),
        Kind::Matrix => is_well_formed(ty.inner()),
        Kind::Array => is_well_formed(ty.inner()) && is_length(0..=SIZE_LIMIT),
        Kind::Slice => is_well_formed(ty.inner()) && ty.inner().kind != Kind::Slice,
        Kind::Field | Kind::Global => is_well_formed(ty.inner()) && ty.inner().is_plain(),
        Kind::NdRange => [2, 3].into_iter().any(|rank| *ty.inner() == Ty::vector(Scalar::I32.into(), rank)),
        Kind::Struct(_) => ty.args.iter().take(ty.parts()).all(is_well_formed),
        _ => ty.args.iter().all(is_well_formed),
    }
}

/// Whether a written type has a `_`.
fn has_blank(ty: &Type) -> bool {
    match ty {
        Type::Infer => true,
        Type::Named(_, types) | Type::Tuple(types) | Type::Closure(types) => types.iter().any(has_blank),
        Type::Ref { target, .. } | Type::Projection(target, _) | Type::Slice(target) | Type::Iterator(target) => {
            has_blank(target)
        }
        Type::Array(element, length) => has_blank(element) || has_blank(length),
        Type::Link(_) | Type::Generic(_) | Type::Owner | Type::Number(_) => false,
    }
}

/// The type of a scalar, or of the components of a vector or a matrix.
fn number_in(ty: &Ty) -> Option<ir::Type> {
    match ty.kind {
        Kind::Scalar(scalar) => Some(scalar.ir()),
        Kind::Vector | Kind::Matrix => number_in(ty.inner()),
        _ => None,
    }
}

/// Whether a built-in operator other than a comparison accepts these operands.
fn takes(op: BinaryOp, a: &Ty, b: &Ty, assigns: bool) -> bool {
    let (Some(left), Some(right)) = (number_in(a), number_in(b)) else { return false };
    let is_scalar = |ty: &Ty| matches!(ty.kind, Kind::Scalar(_));
    let shapes_fit = is_scalar(b) || (is_scalar(a) && !assigns) || (a.kind, a.leaves()) == (b.kind, b.leaves());
    shapes_fit
        && match op {
            BinaryOp::Shl | BinaryOp::Shr => left.is_integer() && right.is_integer() && (is_scalar(b) || !is_scalar(a)),
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => !left.is_float(),
            _ => left != ir::Type::Bool,
        }
}

/// Whether the library's free function `name` takes `ty` as its first generic argument.
fn suits(name: &str, ty: &Ty) -> bool {
    match name {
        "atomic_exchange" | "atomic_compare_exchange" => ty.is_plain(),
        "atomic_and" | "atomic_or" | "atomic_xor" => number_in(ty).is_some_and(|number| !number.is_float()),
        _ if name.starts_with("atomic_") => {
            number_in(ty).is_some_and(|number| ![ir::Type::Bool, ir::Type::F16].contains(&number))
        }
        _ => true,
    }
}
