//! Lowers expressions and statements.

use eddy_syntax::{ExprKind, Literal, Statement};

use super::*;
use crate::front::check::Coercion;
use crate::front::{Link, Scalar};
use crate::ir::Const;

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, id: ExprId) -> Flow<Leaves> {
        let instance = self.instance();
        let span = instance.definition.ast[id].span;
        let place = self.own_place(id, false)?;
        let value = self.located(span, |s| s.read(&place, instance.ty(id)))?;
        let Some(&Coercion { derefs, converts }) = instance.coercions.get(&id) else { return Ok(value) };
        let value = (0..derefs).fold(value, |pointer, _| vec![Place::value(pointer).deref().deref().borrow()]);
        if !converts {
            return Ok(value);
        }
        let place =
            self.converted(Place::value(value), &Coercion { derefs, converts: false }.applied_to(instance.ty(id)))?;
        self.read(&place, &instance.coerced_ty(id))
    }

    pub(super) fn scalar(&mut self, id: ExprId) -> Flow<Value> {
        Ok(words(&self.expr(id)?)[0])
    }

    /// The value of an expression that is not a place.
    pub(super) fn rvalue(&mut self, id: ExprId) -> Flow<Leaves> {
        let instance = self.instance();
        let (definition, ty) = (&instance.definition, instance.ty(id));
        let unit = |flow: Flow| flow.map(|()| Vec::new());
        match &definition.ast[id].kind {
            ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Index(..) => {
                unreachable!("these are places")
            }
            ExprKind::Struct { members, rest, .. } => {
                self.structure(ty, instance.made.get(&id).copied(), members, *rest)
            }
            _ if let Some(&variant) = instance.made.get(&id) => self.structure(ty, Some(variant), &[], None),
            ExprKind::Range { start, end, inclusive } => self.range(*start, *end, *inclusive, ty),
            ExprKind::Literal(Literal::Int { value, .. }) if sizes::is_size(ty) => {
                Ok(vec![sizes::Size::of(*value).leaf()])
            }
            ExprKind::Literal(literal) => self.literal(literal, ty.words()[0]).map(|value| leaves([value])),
            ExprKind::Generic(index) => match (ty.words()[0], instance.generics[*index].value() as u32) {
                (Type::I64, word) if word >> 31 == 1 => {
                    self.fail("in a kernel an `i64` const parameter must be in `0..2^31`; pass it as an argument")
                }
                (ty, word) => Ok(leaves([Value::word(ty, word)])),
            },
            ExprKind::Constant(link) => match &definition.links[link.index()] {
                Link::Constant(_, words) => Ok(self.constant(ty, words)),
                _ => unreachable!("the checker found a constant"),
            },
            ExprKind::Unary(op, operand) => self.unary(id, *op, *operand),
            ExprKind::Binary(op, a, b) => self.binary(id, *op, *a, *b),
            ExprKind::And(a, b) => {
                let a = self.scalar(*a)?;
                self.choose(a, ty, |s| s.expr(*b), |_| Ok(leaves([false.into()])))
            }
            ExprKind::Or(a, b) => {
                let a = self.scalar(*a)?;
                self.choose(a, ty, |_| Ok(leaves([true.into()])), |s| s.expr(*b))
            }
            ExprKind::Assign { op: None, place, value } => unit(self.assign(*place, *value)),
            ExprKind::Assign { op: Some(op), place, value } => unit(self.compound_assign(id, *op, *place, *value)),
            ExprKind::Cast(operand, _) => match (instance.ty(*operand).kind, ty.kind) {
                (Kind::Scalar(Scalar::Usize), Kind::Scalar(to)) => {
                    let operand = self.size(*operand)?;
                    self.cast_size(operand, to).map(|leaf| vec![leaf])
                }
                (Kind::Scalar(_), Kind::Scalar(Scalar::Usize)) => {
                    let operand = self.scalar(*operand)?;
                    self.cast_to_size(operand).map(|size| vec![size.leaf()])
                }
                (Kind::Scalar(_), Kind::Scalar(to)) => {
                    let operand = self.scalar(*operand)?;
                    self.cast(operand, to.ir()).map(|value| leaves([value]))
                }
                (Kind::Struct(info), Kind::Scalar(to)) if !info.variants.is_empty() => {
                    let position = self.scalar(*operand)?;
                    Ok(vec![self.discriminant(info, position, to)])
                }
                _ if instance.ty(*operand) == ty => self.expr(*operand),
                _ => self.fail(format!("a kernel cannot cast `{}` to `{ty}`", instance.ty(*operand))),
            },
            ExprKind::Borrow { mutable, place } => Ok(vec![self.place(*place, *mutable)?.borrow()]),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => {
                parts.iter().map(|&part| self.expr(part)).collect::<Flow<Vec<_>>>().map(|parts| parts.concat())
            }
            ExprKind::Repeat(element, _) => Ok(vec![self.expr(*element)?; ty.length()].concat()),
            ExprKind::Call { .. } => self.call(id),
            ExprKind::Closure { .. } => {
                let variables = self.frame().variables.clone();
                Ok(vec![self.closure(instance.clone(), id, &variables)?])
            }
            ExprKind::Block { statements, value, exit } => self.labelled(*exit, ty, |s| {
                statements.iter().try_for_each(|statement| s.statement(statement))?;
                match value {
                    Some(value) => s.expr(*value),
                    // rustc lets such a block have another type than `()` only if it never ends.
                    None if *ty != Ty::unit() => Err(Stop::Diverged),
                    None => Ok(Vec::new()),
                }
            }),
            ExprKind::If { condition, then, otherwise } => self.conditional(*condition, *then, *otherwise, ty),
            ExprKind::Matches(pat, value) => {
                let place = self.scrutinee(*value, [*pat])?;
                self.pat(*pat, place, instance.ty(*value), false).map(|matches| leaves([matches]))
            }
            ExprKind::Match(value, arms) => {
                let place = self.scrutinee(*value, arms.iter().map(|arm| arm.pat))?;
                self.arms(arms, &place, instance.ty(*value), ty)
            }
            ExprKind::Loop { header, body, exit, next } => {
                self.labelled(*exit, ty, |s| unit(s.repeat(header, *body, *next)))
            }
            ExprKind::Jump(label, value) => self.jump(*label, *value),
            ExprKind::Assert(condition, message) => unit(self.assert(*condition, message)),
            ExprKind::Print(message) => unit(self.print(message)),
        }
    }

    fn literal(&self, literal: &Literal, ty: Type) -> Flow<Value> {
        let value = match literal {
            Literal::Bool(value) => Some(Value::from(*value)),
            Literal::Int { value, .. } => {
                (ty.is_wide() || *value >> 32 == 0).then(|| Value::Const(Const::wrapping(ty, *value)))
            }
            Literal::Float { digits, .. } if ty == Type::F32 => digits.parse::<f32>().ok().map(Value::from),
            Literal::Float { digits, .. } => digits.parse::<f64>().ok().map(Value::from),
        };
        value.map_or_else(|| self.fail("this number does not fit in its type"), Ok)
    }

    pub(super) fn cast(&mut self, value: Value, to: Type) -> Flow<Value> {
        if value.ty() == Type::F16 {
            let single = self.library("f16_to_f32", Vec::new(), &[value])?;
            self.cast(single, to)
        } else if [value.ty(), to].contains(&Type::F64) {
            self.pure(Op::Convert, to, &[value])
        } else {
            Ok(self.b.cast(value, to))
        }
    }

    fn structure(
        &mut self,
        ty: &Ty,
        variant: Option<usize>,
        members: &[(String, ExprId)],
        rest: Option<ExprId>,
    ) -> Flow<Leaves> {
        if matches!(ty.kind, Kind::Struct(info) if info.traits.drops) {
            return self
                .fail(format!("a kernel cannot make a `{ty}`, since it never runs `drop`; do that work in a method"));
        }
        let mut parts = vec![None; ty.parts()];
        for (name, value) in members {
            parts[ty.member_in(variant, name).expect("the checker found it").0] = Some(self.expr(*value)?);
        }
        let blank = variant.map(|variant| Place::value(user_types::variant(ty, variant)));
        let rest = rest.map(|rest| self.place(rest, false)).transpose()?.or(blank);
        let mut whole = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            whole.extend(match (part, &rest) {
                (None, Some(rest)) => self.read(&rest.part(ty, index), ty.part(index))?,
                (part, _) => part.unwrap_or_default(),
            });
        }
        Ok(whole)
    }

    fn statement(&mut self, statement: &Statement) -> Flow {
        let instance = self.instance();
        match *statement {
            Statement::Expr(id) => self.unless_omitted(id),
            Statement::Let { pat, value: None, .. } => self.declare_unset(pat),
            Statement::Let { pat, value: Some(value), otherwise, .. } => {
                let place = self.scrutinee(value, [pat])?;
                let matches = self.pat(pat, place, &instance.coerced_ty(value), false)?;
                otherwise.map_or(Ok(()), |otherwise| self.branch(matches, |_| Ok(()), |s| s.expr(otherwise).map(drop)))
            }
        }
    }
}
