//! Parses blocks, branches, loops and jumps. Each jump is resolved to a label, and one that would leave a `par` loop is
//! refused.

use super::*;

/// An enclosing construct that a jump can leave.
pub(super) struct Target {
    kind: TargetKind,
    name: Option<syn::Lifetime>,
    exit: Option<LabelId>,
    next: Option<LabelId>,
}

#[derive(Clone, Copy, PartialEq)]
enum TargetKind {
    Function,
    Block,
    Loop,
    Par,
}

impl Parser {
    fn within<T>(
        &mut self,
        kind: TargetKind,
        label: Option<&syn::Label>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Target)> {
        self.targets.push(Target { kind, name: label.map(|label| label.name.clone()), exit: None, next: None });
        let inside = self.scoped(read)?;
        Ok((inside, self.targets.pop().expect("pushed above")))
    }

    pub(super) fn function_body(&mut self, block: &syn::Block) -> Result<Body> {
        refuse_cfg(block)?;
        let (value, target) = self.within(TargetKind::Function, None, |p| p.block(block))?;
        Ok(Body::Expr { value, exit: target.exit })
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> Result<ExprKind> {
        let (outer_variables, first) = (self.variables.len(), self.exprs.len());
        let ((params, body), target) = self.within(TargetKind::Function, None, |p| {
            let params = closure.inputs.iter().map(|input| p.typed_pattern(input, false)).collect::<Result<_>>()?;
            Ok((params, p.expr(&closure.body)?))
        })?;
        let mut captures = Vec::new();
        for expr in &self.exprs[first..] {
            match expr.kind {
                ExprKind::Var(var) if var.index() < outer_variables && !captures.contains(&var) => captures.push(var),
                _ => {}
            }
        }
        let result = if let syn::ReturnType::Type(_, ty) = &closure.output { self.ty(ty)? } else { Type::Infer };
        Ok(ExprKind::Closure { params, result, body, exit: target.exit, captures, is_move: closure.capture.is_some() })
    }

    /// Reads a function as a closure that captures nothing.
    pub(super) fn as_closure(&mut self, sig: &syn::Signature, block: &syn::Block) -> Result<ExprKind> {
        let ((params, body), target) = self.within(TargetKind::Function, None, |p| {
            let param = |input: &syn::FnArg| match input {
                syn::FnArg::Typed(typed) => Ok(Param { ty: p.ty(&typed.ty)?, pat: p.pattern(&typed.pat, false)? }),
                syn::FnArg::Receiver(_) => Err(Error::new_spanned(input, "only a method can take `self`")),
            };
            Ok((sig.inputs.iter().map(param).collect::<Result<_>>()?, p.block(block)?))
        })?;
        let result = self.result_type(&sig.output)?;
        Ok(ExprKind::Closure { params, result, body, exit: target.exit, captures: Vec::new(), is_move: false })
    }

    /// Parses `value?` as `if let Some(x) = try_output(value) { x } else { return try_residual(value) }`. The library has
    /// those two functions for `Option` and for `Result`. Its own `?` is always on an `Option`, and needs neither.
    pub(super) fn attempt(&mut self, attempt: &syn::ExprTry) -> Result<ExprKind> {
        let (value, span) = (&attempt.expr, attempt.question_token.span);
        if self.role == Role::Library {
            let expansion =
                syn::parse_quote_spanned!(span=> match #value { Some(__value @ _) => __value, None => return None });
            return self.choice(&expansion);
        }
        let ExprKind::Jump(exit, _) = self.jump(&syn::parse_quote_spanned!(span=> return))? else {
            unreachable!("a `return` is a jump")
        };
        let (span, mut statements) = (span_of(&span), Vec::new());
        let operand = self.evaluate(value, span, &mut statements)?;
        let [output, residual] = ["try_output", "try_residual"].map(|name| {
            let args = vec![self.push(ExprKind::Var(operand), span)];
            self.push(ExprKind::Call { callee: Callee::Library(name.into()), generics: Vec::new(), args }, span)
        });
        let (var, binding) = self.temporary("output", span);
        let some = self.push_pat(PatKind::Option(Some(binding)), span);
        let [condition, then, otherwise] =
            [ExprKind::Matches(some, output), ExprKind::Var(var), ExprKind::Jump(exit, Some(residual))]
                .map(|kind| self.push(kind, span));
        let value = Some(self.push(ExprKind::If { condition, then, otherwise: Some(otherwise) }, span));
        Ok(ExprKind::Block { statements, value, exit: None })
    }

    fn typed_pattern(&mut self, pat: &syn::Pat, refutable: bool) -> Result<Param> {
        let (pat, ty) = match pat {
            syn::Pat::Type(typed) => (&*typed.pat, self.ty(&typed.ty)?),
            pat => (pat, Type::Infer),
        };
        Ok(Param { pat: self.pattern(pat, refutable)?, ty })
    }

    pub(super) fn labelled_block(&mut self, block: &syn::ExprBlock) -> Result<ExprKind> {
        let (value, target) = self.within(TargetKind::Block, block.label.as_ref(), |p| p.block(&block.block))?;
        Ok(ExprKind::Block { statements: Vec::new(), value: Some(value), exit: target.exit })
    }

    fn block(&mut self, block: &syn::Block) -> Result<ExprId> {
        let items = block.stmts.iter().filter_map(|stmt| match stmt {
            syn::Stmt::Item(
                item @ (syn::Item::Const(_) | syn::Item::Fn(_) | syn::Item::Use(_) | syn::Item::Type(_)),
            ) => Some(Ok(item.clone())),
            syn::Stmt::Item(item) => {
                let message =
                    "only `const`, `fn`, `use` and `type` items can stand inside kernel code; move this one out";
                Some(Err(Error::new_spanned(item, message)))
            }
            _ => None,
        });
        self.items.push(items.collect::<Result<_>>()?);
        let kind = self.scoped(|p| p.statements(&block.stmts))?;
        self.items.pop();
        Ok(self.push(kind, span_of(&block.brace_token.span.open())))
    }

    fn statements(&mut self, stmts: &[syn::Stmt]) -> Result<ExprKind> {
        let (mut statements, mut value) = (Vec::new(), None);
        for (position, stmt) in stmts.iter().enumerate() {
            let (expr, semicolon) = match stmt {
                syn::Stmt::Item(_) => continue,
                syn::Stmt::Local(local) => {
                    statements.push(self.local(local)?);
                    continue;
                }
                syn::Stmt::Expr(expr, semicolon) => (self.expr(expr)?, semicolon),
                syn::Stmt::Macro(call) => {
                    let kind = self.macro_call(&call.mac)?;
                    (self.push(kind, span_of(&call.mac)), &call.semi_token)
                }
            };
            if semicolon.is_none() && position + 1 == stmts.len() {
                value = Some(expr);
            } else {
                statements.push(Statement::Expr(expr));
            }
        }
        Ok(ExprKind::Block { statements, value, exit: None })
    }

    fn local(&mut self, local: &syn::Local) -> Result<Statement> {
        let value = self.optional(local.init.as_ref().map(|init| &*init.expr))?;
        let otherwise = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let otherwise = self.optional(otherwise.map(|(_, block)| &**block))?;
        let Param { pat, ty } = self.typed_pattern(&local.pat, otherwise.is_some())?;
        Ok(Statement::Let { pat, ty, value, otherwise })
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> Result<ExprKind> {
        let (condition, then) = self.scoped(|p| Ok((p.expr(&branch.cond)?, p.block(&branch.then_branch)?)))?;
        let otherwise = self.optional(branch.else_branch.as_ref().map(|(_, expr)| &**expr))?;
        Ok(ExprKind::If { condition, then, otherwise })
    }

    pub(super) fn choice(&mut self, choice: &syn::ExprMatch) -> Result<ExprKind> {
        let value = self.expr(&choice.expr)?;
        let arms = choice.arms.iter().map(|arm| {
            self.scoped(|p| {
                let pat = p.pattern(&arm.pat, true)?;
                let guard = p.optional(arm.guard.as_ref().map(|(_, guard)| &**guard))?;
                Ok(Arm { pat, guard, body: p.expr(&arm.body)? })
            })
        });
        Ok(ExprKind::Match(value, arms.collect::<Result<_>>()?))
    }

    /// A loop, whose header and body `read` gives.
    fn repeat(
        &mut self,
        kind: TargetKind,
        label: Option<&syn::Label>,
        read: impl FnOnce(&mut Self) -> Result<(Header, ExprId)>,
    ) -> Result<ExprKind> {
        let ((header, body), target) = self.within(kind, label, read)?;
        Ok(ExprKind::Loop { header, body, exit: target.exit, next: target.next })
    }

    pub(super) fn endless_loop(&mut self, l: &syn::ExprLoop) -> Result<ExprKind> {
        self.repeat(TargetKind::Loop, l.label.as_ref(), |p| Ok((Header::Forever, p.block(&l.body)?)))
    }

    /// Parses a `while` loop. A condition that binds or jumps is tested inside an endless loop, as rustc does with all
    /// of them.
    pub(super) fn while_loop(&mut self, l: &syn::ExprWhile) -> Result<ExprKind> {
        self.repeat(TargetKind::Loop, l.label.as_ref(), |p| {
            let first = p.exprs.len();
            let condition = p.expr(&l.cond)?;
            let simple = !p.exprs[first..].iter().any(|e| matches!(e.kind, ExprKind::Matches(..) | ExprKind::Jump(..)));
            let then = p.block(&l.body)?;
            if simple {
                return Ok((Header::While(condition), then));
            }
            let (leave, span) = (p.jump(&syn::parse_quote!(break))?, span_of(&l.cond));
            let otherwise = Some(p.push(leave, span));
            Ok((Header::Forever, p.push(ExprKind::If { condition, then, otherwise }, span)))
        })
    }

    pub(super) fn for_loop(&mut self, l: &syn::ExprForLoop) -> Result<ExprKind> {
        let (source, parallel) = match bare(&l.expr) {
            syn::Expr::Call(call) if is_par(&call.func) && call.args.len() == 1 => (&call.args[0], true),
            source => (source, false),
        };
        if parallel && self.targets.iter().filter(|target| target.kind == TargetKind::Par).count() > 1 {
            let message = "`par` loops nest only two deep; make one serial, or join two in a `par(ndrange(min, max))`";
            return Err(Error::new_spanned(&l.expr, message));
        }
        let source = self.expr(source)?;
        self.repeat(if parallel { TargetKind::Par } else { TargetKind::Loop }, l.label.as_ref(), |p| {
            Ok((Header::For { pat: p.pattern(&l.pat, false)?, source, parallel }, p.block(&l.body)?))
        })
    }

    pub(super) fn jump(&mut self, expr: &syn::Expr) -> Result<ExprKind> {
        let (name, value, repeats) = match expr {
            syn::Expr::Break(jump) => (Some(&jump.label), jump.expr.as_deref(), false),
            syn::Expr::Continue(jump) => (Some(&jump.label), None, true),
            syn::Expr::Return(jump) => (None, jump.expr.as_deref(), false),
            _ => unreachable!("only jumps come here"),
        };
        let value = self.optional(value)?;
        let depth = self.targets.iter().rposition(|target| match name {
            None => target.kind == TargetKind::Function,
            Some(None) => matches!(target.kind, TargetKind::Loop | TargetKind::Par),
            Some(name) => target.name == *name,
        });
        // No jump leaves a closure, and only a loop can be continued.
        let depth = depth.filter(|&depth| {
            self.targets[depth + 1..].iter().all(|target| target.kind != TargetKind::Function)
                && !(repeats && self.targets[depth].kind == TargetKind::Block)
        });
        let depth = depth.ok_or_else(|| Error::new_spanned(expr, "there is no such loop to leave"))?;
        if self.targets[depth + usize::from(repeats)..].iter().any(|target| target.kind == TargetKind::Par) {
            let message = "cannot leave a `par` loop early, since its iterations run at the same time; \
                           use `continue` to end this iteration";
            return Err(Error::new_spanned(expr, message));
        }
        let target = &mut self.targets[depth];
        let label = if repeats { &mut target.next } else { &mut target.exit };
        let label = *label.get_or_insert_with(|| {
            self.labels += 1;
            LabelId(self.labels - 1)
        });
        Ok(ExprKind::Jump(label, value))
    }
}

pub(super) fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(syn::ExprParen { expr, .. }) | syn::Expr::Group(syn::ExprGroup { expr, .. }) => bare(expr),
        _ => expr,
    }
}
