//! Refuses writes that Rust forbids in hot-reloaded code, which rustc has not seen.
//!
//! A [`Ty`] does not say whether a reference is `mut`, so the check traces each reference to where it was made. It
//! misses one that went through a tuple, an `Option` or a closure. A launch catches the rest, by refusing a program
//! that writes a field which was passed as `&`.

use eddy_syntax::{Callee, Header, PatKind, Statement, Type};
use rustc_hash::FxHashSet;

use super::*;

/// Where the value of a variable comes from, if that value may be a shared reference.
#[derive(Clone, Copy)]
enum Source {
    Shared,
    Expr(ExprId),
}

struct Writes<'a> {
    instance: &'a Instance,
    ast: &'a Function,
    sources: FxHashMap<usize, Source>,
    /// The variables of a `let` with no value, which may be assigned without being `mut`.
    deferred: FxHashSet<usize>,
}

impl Instance {
    pub(super) fn validate_writes(&self) -> Result {
        let ast = &self.definition.ast;
        let mut writes = Writes { instance: self, ast, sources: Default::default(), deferred: Default::default() };
        for param in ast.params.iter().filter(|param| is_shared(&param.ty)) {
            writes.bind(param.pat, Some(Source::Shared));
        }
        ast.exprs.iter().for_each(|expr| writes.declare(&expr.kind));
        (0..ast.exprs.len() as u32).try_for_each(|id| writes.check(ExprId(id)))
    }
}

fn is_shared(ty: &Type) -> bool {
    matches!(ty, Type::Ref { mutable: false, .. })
}

impl Writes<'_> {
    fn declare(&mut self, kind: &ExprKind) {
        match kind {
            ExprKind::Block { statements, .. } => {
                for statement in statements {
                    if let Statement::Let { pat, ty, value, .. } = statement {
                        let source = |value| if is_shared(ty) { Source::Shared } else { Source::Expr(value) };
                        self.bind(*pat, value.map(source));
                    }
                }
            }
            ExprKind::Matches(pat, value) => self.bind(*pat, Some(Source::Expr(*value))),
            ExprKind::Match(value, arms) => arms.iter().for_each(|arm| self.bind(arm.pat, Some(Source::Expr(*value)))),
            ExprKind::Loop { header: Header::For { pat, source, .. }, .. } => match &self.ast[*source].kind {
                ExprKind::Call { callee: Callee::Method(name), .. } if name == "iter" => {
                    self.bind(*pat, Some(Source::Shared))
                }
                _ => self.bind(*pat, Some(Source::Expr(*source))),
            },
            _ => {}
        }
    }

    fn bind(&mut self, pat: PatId, source: Option<Source>) {
        let ast = self.ast;
        match (&ast[pat].kind, source) {
            (PatKind::Bind { var, by_ref: false, .. }, Some(source)) => _ = self.sources.insert(var.index(), source),
            (PatKind::Bind { var, .. }, None) => _ = self.deferred.insert(var.index()),
            (PatKind::Bind { .. } | PatKind::Deref(_), _) => {}
            _ => ast.subpatterns(pat).into_iter().for_each(|part| self.bind(part, source)),
        }
    }

    fn check(&self, id: ExprId) -> Result {
        match &self.ast[id].kind {
            ExprKind::Assign { place, .. } => {
                let is_place = matches!(self.ast[*place].kind, ExprKind::Var(_)) || self.ast.base_of(*place).is_some();
                self.instance.require(is_place, self.ast[*place].span, || "this cannot be assigned to".into())?;
                self.writable(*place)
            }
            ExprKind::Borrow { mutable: true, place } => self.writable(*place),
            ExprKind::Call { callee, args, .. }
                if let Some(Call { target: Target::Function(function, _), .. }) = self.instance.calls.get(&id) =>
            {
                let types = function.ast.declared_types();
                let lent = args.iter().zip(types).filter(|(_, ty)| matches!(ty, Type::Ref { mutable: true, .. }));
                lent.map(|(&arg, _)| arg).try_for_each(|arg| match callee {
                    Callee::Method(_) if arg == args[0] && !self.is_reference(arg) => self.writable(arg),
                    _ => self.refuse_if(self.is_shared(arg), arg),
                })
            }
            _ => Ok(()),
        }
    }

    fn writable(&self, place: ExprId) -> Result {
        self.refuse_if(self.is_behind_shared(place), place)?;
        let inwards = |&place: &ExprId| self.ast.base_of(place).filter(|&base| !self.is_reference(base));
        let owner = std::iter::successors(Some(place), inwards).last().unwrap_or(place);
        let ExprKind::Var(var) = self.ast[owner].kind else { return Ok(()) };
        let (is_mutable, name) = (self.ast[var].mutable || self.deferred.contains(&var.index()), &self.ast[var].name);
        self.instance
            .require(is_mutable, self.ast[place].span, || format!("cannot change `{name}`, which is not `mut`"))
    }

    fn refuse_if(&self, is_shared: bool, id: ExprId) -> Result {
        self.instance.require(!is_shared, self.ast[id].span, || "cannot change what is behind a `&` reference".into())
    }

    fn is_reference(&self, id: ExprId) -> bool {
        self.instance.ty(id).kind == Kind::Ref
    }

    fn is_behind_shared(&self, place: ExprId) -> bool {
        self.ast.base_of(place).is_some_and(|base| {
            if self.is_reference(base) { self.is_shared(base) } else { self.is_behind_shared(base) }
        })
    }

    /// Whether an expression is certainly a shared reference.
    fn is_shared(&self, id: ExprId) -> bool {
        self.is_reference(id)
            && match &self.ast[id].kind {
                ExprKind::Borrow { mutable, .. } => !mutable,
                ExprKind::Var(var) => self.sources.get(&var.index()).is_some_and(|source| match *source {
                    Source::Shared => true,
                    Source::Expr(value) => self.is_shared(value),
                }),
                ExprKind::Block { value, .. } => value.is_some_and(|value| self.is_shared(value)),
                ExprKind::If { then, otherwise, .. } => {
                    [then].into_iter().chain(otherwise).any(|&id| self.is_shared(id))
                }
                ExprKind::Call { .. } => matches!(
                    self.instance.calls.get(&id),
                    Some(Call { target: Target::Function(function, _), .. }) if is_shared(&function.ast.result)
                ),
                _ => self.is_behind_shared(id),
            }
    }
}
