//! Parses the expressions that have no control flow.

use super::*;

/// How deeply expressions can nest. Each operator of a chain such as `a + b + c` is one level.
const NESTING_LIMIT: usize = 256;

impl Parser {
    pub(super) fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a syn::Expr>) -> Result<Vec<ExprId>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional(&mut self, expr: Option<&syn::Expr>) -> Result<Option<ExprId>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Result<ExprId> {
        if self.depth == NESTING_LIMIT {
            let message =
                format!("kernel code can nest {NESTING_LIMIT} deep; give some of this a `let` or a `#[func]`");
            return Err(Error::new_spanned(expr, message));
        }
        self.depth += 1;
        let id = self.nested(expr);
        self.depth -= 1;
        id
    }

    fn nested(&mut self, expr: &syn::Expr) -> Result<ExprId> {
        use syn::Expr as E;
        let kind = match expr {
            E::Paren(syn::ExprParen { expr, .. }) | E::Group(syn::ExprGroup { expr, .. }) => return self.expr(expr),
            E::Lit(lit) => ExprKind::Literal(literal(&lit.lit)?),
            E::Path(path) => self.value_path(path)?,
            E::Const(_) => ExprKind::Constant(self.constant(expr)?),
            E::Unary(unary) => {
                let operand = self.expr(&unary.expr)?;
                match unary.op {
                    syn::UnOp::Deref(_) => ExprKind::Deref(operand),
                    syn::UnOp::Neg(_) => ExprKind::Unary(UnaryOp::Neg, operand),
                    syn::UnOp::Not(_) => ExprKind::Unary(UnaryOp::Not, operand),
                    _ => return Err(unsupported(expr)),
                }
            }
            E::Binary(binary) => self.binary(binary)?,
            E::Assign(assign) => {
                let value = self.expr(&assign.right)?;
                self.updates.extend(is_update(assign).then_some(value));
                self.assign(&assign.left, value)?
            }
            E::Cast(cast) => ExprKind::Cast(self.expr(&cast.expr)?, self.ty(&cast.ty)?),
            E::Reference(borrow) => {
                ExprKind::Borrow { mutable: borrow.mutability.is_some(), place: self.expr(&borrow.expr)? }
            }
            E::Field(field) => ExprKind::Member(self.expr(&field.base)?, member_name(&field.member)),
            E::Index(index) => ExprKind::Index(self.expr(&index.expr)?, self.expr(&index.index)?),
            E::Range(range) => ExprKind::Range {
                start: self.optional(range.start.as_deref())?,
                end: self.optional(range.end.as_deref())?,
                inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
            },
            E::Tuple(tuple) => ExprKind::Tuple(self.exprs(&tuple.elems)?),
            E::Array(array) => ExprKind::Array(self.exprs(&array.elems)?),
            E::Repeat(repeat) => ExprKind::Repeat(self.expr(&repeat.expr)?, self.length(&repeat.len)?),
            E::Struct(literal) => {
                let members = literal.fields.iter().map(|f| Ok((member_name(&f.member), self.expr(&f.expr)?)));
                let members = members.collect::<Result<_>>()?;
                let rest = self.optional(literal.rest.as_deref())?;
                ExprKind::Struct { ty: self.constructor(&literal.path)?, members, rest }
            }
            E::Call(call) => self.call(call)?,
            E::MethodCall(call)
                if let (E::Range(range), Some(item)) = (control::bare(&call.receiver), call.args.first())
                    && call.method == "contains" =>
            {
                self.range_contains(range, item)?
            }
            E::MethodCall(call) => {
                let generics = self.generic_args(call.turbofish.as_ref())?;
                let args = self.exprs(std::iter::once(&*call.receiver).chain(&call.args))?;
                let kind = ExprKind::Call { callee: Callee::Method(name_of(&call.method)), generics, args };
                return Ok(self.push(kind, span_of(&call.method)));
            }
            E::Macro(call) => self.macro_call(&call.mac)?,
            E::Block(block) => self.labelled_block(block)?,
            E::If(branch) => self.branch(branch)?,
            E::Let(test) => {
                let value = self.expr(&test.expr)?;
                ExprKind::Matches(self.pattern(&test.pat, true)?, value)
            }
            E::Closure(closure) => self.closure(closure)?,
            E::Try(attempt) => self.attempt(attempt)?,
            E::Match(choice) => self.choice(choice)?,
            E::Loop(l) => self.endless_loop(l)?,
            E::While(l) => self.while_loop(l)?,
            E::ForLoop(l) => self.for_loop(l)?,
            E::Break(_) | E::Continue(_) | E::Return(_) => self.jump(expr)?,
            _ => return Err(unsupported(expr)),
        };
        Ok(self.push(kind, span_of(expr)))
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Result<ExprKind> {
        use {BinaryOp::*, syn::BinOp as B};
        let (left, right) = (self.expr(&binary.left)?, self.expr(&binary.right)?);
        let op = match binary.op {
            B::And(_) => return Ok(ExprKind::And(left, right)),
            B::Or(_) => return Ok(ExprKind::Or(left, right)),
            B::Add(_) | B::AddAssign(_) => Add,
            B::Sub(_) | B::SubAssign(_) => Sub,
            B::Mul(_) | B::MulAssign(_) => Mul,
            B::Div(_) | B::DivAssign(_) => Div,
            B::Rem(_) | B::RemAssign(_) => Rem,
            B::BitAnd(_) | B::BitAndAssign(_) => BitAnd,
            B::BitOr(_) | B::BitOrAssign(_) => BitOr,
            B::BitXor(_) | B::BitXorAssign(_) => BitXor,
            B::Shl(_) | B::ShlAssign(_) => Shl,
            B::Shr(_) | B::ShrAssign(_) => Shr,
            B::Eq(_) => Eq,
            B::Ne(_) => Ne,
            B::Lt(_) => Lt,
            B::Le(_) => Le,
            B::Gt(_) => Gt,
            B::Ge(_) => Ge,
            _ => return Err(Error::new_spanned(binary.op, "this operator is not supported in kernels")),
        };
        Ok(match is_compound(binary.op) {
            true => ExprKind::Assign { op: Some(op), place: left, value: right },
            false => ExprKind::Binary(op, left, right),
        })
    }

    /// Parses `(a..b).contains(item)` as a block that evaluates all three, and then compares them.
    fn range_contains(&mut self, range: &syn::ExprRange, item: &syn::Expr) -> Result<ExprKind> {
        let (span, mut statements) = (span_of(item), Vec::new());
        let mut evaluate = |expr| self.evaluate(expr, span, &mut statements);
        let start = range.start.as_deref().map(&mut evaluate).transpose()?;
        let end = range.end.as_deref().map(&mut evaluate).transpose()?;
        let item = evaluate(item)?;
        let below = if matches!(range.limits, syn::RangeLimits::Closed(_)) { BinaryOp::Le } else { BinaryOp::Lt };
        let mut inside = self.push(ExprKind::Literal(Literal::Bool(true)), span);
        for (op, bound) in [(BinaryOp::Ge, start), (below, end)] {
            let Some(bound) = bound else { continue };
            let [item, bound] = [item, bound].map(|var| self.push(ExprKind::Var(var), span));
            let item = self.push(ExprKind::Deref(item), span);
            let holds = self.push(ExprKind::Binary(op, item, bound), span);
            inside = self.push(ExprKind::Binary(BinaryOp::BitAnd, inside, holds), span);
        }
        Ok(ExprKind::Block { statements, value: Some(inside), exit: None })
    }

    /// `(a, b) = value` becomes `{ let (x, y) = value; a = x; b = y; }`, as it does in rustc.
    fn assign(&mut self, left: &syn::Expr, value: ExprId) -> Result<ExprKind> {
        if !matches!(left, syn::Expr::Tuple(_) | syn::Expr::Array(_) | syn::Expr::Infer(_)) {
            return Ok(ExprKind::Assign { op: None, place: self.assigned_place(left)?, value });
        }
        let mut statements = Vec::new();
        let pat = self.assignee(left, &mut statements)?;
        statements.insert(0, Statement::Let { pat, ty: Type::Infer, value: Some(value), otherwise: None });
        Ok(ExprKind::Block { statements, value: None, exit: None })
    }

    fn assignee(&mut self, left: &syn::Expr, stores: &mut Vec<Statement>) -> Result<PatId> {
        let span = span_of(left);
        let mut parts = |elems: &syn::punctuated::Punctuated<syn::Expr, _>| {
            elems.iter().map(|part| self.assignee(part, stores)).collect::<Result<Vec<_>>>()
        };
        let kind = match left {
            syn::Expr::Infer(_) => PatKind::Wild,
            syn::Expr::Tuple(tuple) => PatKind::Tuple { parts: parts(&tuple.elems)?, rest: None },
            syn::Expr::Array(array) => PatKind::Array { parts: parts(&array.elems)?, rest: None },
            _ => {
                let (var, pat) = self.temporary("assigned", span);
                let (place, value) = (self.assigned_place(left)?, self.push(ExprKind::Var(var), span));
                stores.push(Statement::Expr(self.push(ExprKind::Assign { op: None, place, value }, span)));
                return Ok(pat);
            }
        };
        Ok(self.push_pat(kind, span))
    }

    fn assigned_place(&mut self, left: &syn::Expr) -> Result<ExprId> {
        if matches!(left, syn::Expr::Struct(_) | syn::Expr::Call(_)) {
            let message = "assigning to a struct pattern is not supported in kernels; use `let`, or a tuple";
            return Err(Error::new_spanned(left, message));
        }
        self.expr(left)
    }
}

fn is_update(assign: &syn::ExprAssign) -> bool {
    let operands: Vec<&syn::Expr> = match control::bare(&assign.right) {
        syn::Expr::MethodCall(call) => std::iter::once(&*call.receiver).chain(&call.args).collect(),
        syn::Expr::Call(call) => call.args.iter().collect(),
        _ => Vec::new(),
    };
    let text = |expr| quote::ToTokens::to_token_stream(control::bare(expr)).to_string();
    operands.into_iter().any(|operand| text(operand) == text(&assign.left))
}

pub(super) fn literal(lit: &syn::Lit) -> Result<Literal> {
    match lit {
        syn::Lit::Bool(lit) => Ok(Literal::Bool(lit.value)),
        syn::Lit::Int(lit) if lit.suffix().starts_with('f') => {
            Ok(Literal::Float { digits: lit.base10_digits().into(), suffix: lit.suffix().into() })
        }
        syn::Lit::Int(lit) => Ok(Literal::Int { value: lit.base10_parse()?, suffix: lit.suffix().into() }),
        syn::Lit::Byte(lit) => Ok(Literal::Int { value: lit.value().into(), suffix: "u8".into() }),
        syn::Lit::Float(lit) => Ok(Literal::Float { digits: lit.base10_digits().into(), suffix: lit.suffix().into() }),
        _ => Err(Error::new_spanned(lit, "kernels have no strings or characters; use numbers and `bool`")),
    }
}

fn unsupported(expr: &syn::Expr) -> Error {
    let message = match expr {
        syn::Expr::Unsafe(_) | syn::Expr::RawAddr(_) => "kernels cannot use `unsafe` code or raw pointers",
        syn::Expr::Async(_) | syn::Expr::Await(_) => "kernel code cannot be `async`",
        _ => "this expression is not supported in kernels; compute it in `host!(..)` or pass it as an argument",
    };
    Error::new_spanned(expr, message)
}
