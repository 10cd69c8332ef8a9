//! Refuses references that outlive their variables in hot-reloaded code, which rustc has not seen.
//!
//! The check follows a reference through variables, branches, jumps and aggregates, but not through calls.

use eddy_syntax::{Callee, PatKind, Statement, VarId};

use super::*;

/// The variables that a value certainly borrows from, each with the place of the borrow.
type Loans = Vec<(VarId, Span)>;

struct Escapes<'a> {
    instance: &'a Instance,
    ast: &'a Function,
    /// The expression that gives each variable of a `let` its value.
    values: FxHashMap<VarId, ExprId>,
    /// The values of the jumps to each label.
    jumps: FxHashMap<LabelId, Vec<ExprId>>,
}

impl Instance {
    pub(super) fn validate_escapes(&self) -> Result {
        let ast = &self.definition.ast;
        let mut escapes = Escapes { instance: self, ast, values: Default::default(), jumps: Default::default() };
        for expr in &ast.exprs {
            match &expr.kind {
                ExprKind::Block { statements, .. } => {
                    for statement in statements {
                        if let Statement::Let { pat, value: Some(value), .. } = *statement
                            && let PatKind::Bind { var, by_ref: false, .. } = ast[pat].kind
                        {
                            escapes.values.insert(var, value);
                        }
                    }
                }
                ExprKind::Jump(label, Some(value)) => escapes.jumps.entry(*label).or_default().push(*value),
                _ => {}
            }
        }
        if let Body::Expr { value, exit } = ast.body {
            let mut loans = escapes.loans(value);
            loans.extend(escapes.of_jumps(exit));
            escapes.refuse(loans.first())?;
        }
        (0..ast.exprs.len() as u32).map(ExprId).try_for_each(|id| escapes.check(id))
    }
}

impl Escapes<'_> {
    /// Refuses a block or a loop whose value borrows from a variable that is declared in it.
    fn check(&self, id: ExprId) -> Result {
        let body = match self.ast[id].kind {
            ExprKind::Loop { body, .. } | ExprKind::Block { value: Some(body), exit: Some(_), .. } => body,
            ExprKind::Block { .. } => id,
            _ => return Ok(()),
        };
        // A block's span is its opening brace, so a variable that is declared later is inside the block or out of
        // scope.
        let start = self.ast[body].span;
        let is_inner = |&&(var, _): &&(VarId, Span)| {
            let mut bindings =
                self.ast.pats.iter().filter(|pat| matches!(pat.kind, PatKind::Bind { var: it, .. } if it == var));
            bindings.any(|pat| (pat.span.line, pat.span.column) > (start.line, start.column))
        };
        self.refuse(self.loans(id).iter().find(is_inner))
    }

    fn refuse(&self, loan: Option<&(VarId, Span)>) -> Result {
        let Some(&(var, span)) = loan else { return Ok(()) };
        let message = format!("`{}` does not live long enough: this reference outlives it", self.ast[var].name);
        Err(self.instance.definition.location(span).error(message))
    }

    fn of_jumps(&self, label: Option<LabelId>) -> Loans {
        self.of_all(label.and_then(|label| self.jumps.get(&label)).into_iter().flatten())
    }

    fn of_all<'e>(&self, ids: impl IntoIterator<Item = &'e ExprId>) -> Loans {
        let mut loans = Vec::from_iter(ids.into_iter().flat_map(|&id| self.loans(id)));
        loans.sort_by_key(|&(var, _)| var.index());
        loans.dedup_by_key(|&mut (var, _)| var);
        loans
    }

    fn loans(&self, id: ExprId) -> Loans {
        if self.instance.ty(id).is_plain() || self.instance.coercions.contains_key(&id) {
            return Vec::new();
        }
        match &self.ast[id].kind {
            ExprKind::Borrow { place, .. } => self.of_place(*place),
            ExprKind::Var(var) => self.of_all(self.values.get(var)),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => self.of_all(parts),
            ExprKind::If { then, otherwise, .. } => self.of_all([then].into_iter().chain(otherwise)),
            ExprKind::Match(_, arms) => self.of_all(arms.iter().map(|arm| &arm.body)),
            ExprKind::Block { value, exit, .. } => [self.of_all(value), self.of_jumps(*exit)].concat(),
            ExprKind::Loop { exit, .. } => self.of_jumps(*exit),
            ExprKind::Call { callee: Callee::Library(name), args, .. } if ["Some", "Ok", "Err"].contains(&&**name) => {
                self.of_all(args)
            }
            _ => Vec::new(),
        }
    }

    /// The variables that a reference to `place` borrows from.
    fn of_place(&self, place: ExprId) -> Loans {
        match (&self.ast[place].kind, self.ast.base_of(place)) {
            (ExprKind::Var(var), _) => vec![(*var, self.ast[place].span)],
            (_, Some(base)) if self.instance.ty(base).kind != Kind::Ref => self.of_place(base),
            (_, Some(base)) if self.instance.ty(base).inner().kind != Kind::Ref => self.loans(base),
            _ => Vec::new(),
        }
    }
}
