//! Parses patterns.

use syn::visit::{self, Visit};

use super::*;

/// Facts about the whole pattern that each of its parts needs.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// Whether the pattern may fail. Only then can a plain name be a constant.
    refutable: bool,
    alternatives: Option<Alternatives<'a>>,
}

/// What the sides of a `|` share.
#[derive(Clone, Copy)]
struct Alternatives<'a> {
    /// The number of variables that were in scope before the outermost `|`. Those after them are its own.
    outer: usize,
    /// The sides of the innermost `|`. Rust wants a variable on every side, so a name that some side lacks is a constant.
    sides: &'a [Names],
}

impl Parser {
    pub(super) fn param_pat(&mut self, input: &syn::FnArg) -> Result<PatId> {
        match input {
            syn::FnArg::Typed(typed) => self.pattern(&typed.pat, false),
            syn::FnArg::Receiver(receiver) => {
                let mutable = receiver.reference.is_none() && receiver.mutability.is_some();
                let var = self.bind(&receiver.self_token.into(), mutable);
                Ok(self.push_pat(PatKind::Bind { var, by_ref: false, inner: None }, span_of(receiver)))
            }
        }
    }

    pub(super) fn pattern(&mut self, pat: &syn::Pat, refutable: bool) -> Result<PatId> {
        let id = self.pat(pat, Context { refutable, alternatives: None })?;
        let has_ref_mut = Names::of(pat).bound.iter().any(|it| it.by_ref.is_some() && it.mutability.is_some());
        self.borrowing.extend(has_ref_mut.then_some(id));
        Ok(id)
    }

    fn bind(&mut self, ident: &syn::Ident, mutable: bool) -> VarId {
        let var = self.variable(name_of(ident), mutable);
        self.visible.push((ident.clone(), var, self.items.len()));
        var
    }

    fn pat(&mut self, pat: &syn::Pat, context: Context) -> Result<PatId> {
        use syn::Pat as P;
        let kind = match pat {
            P::Paren(inner) => return self.pat(&inner.pat, context),
            P::Wild(_) => PatKind::Wild,
            P::Ident(binding) if binding.ident == "None" => PatKind::Option(None),
            P::Ident(binding) => self.binding(binding, context)?,
            P::Reference(reference) => PatKind::Deref(self.pat(&reference.pat, context)?),
            P::Tuple(tuple) => {
                let (parts, rest) = self.parts(&tuple.elems, context)?;
                PatKind::Tuple { parts, rest }
            }
            P::Slice(slice) => {
                let (parts, rest) = self.parts(&slice.elems, context)?;
                PatKind::Array { parts, rest }
            }
            P::TupleStruct(tuple) if paths::is_standard_variant(&tuple.path, "Some") => {
                let (parts, _) = self.parts(&tuple.elems, context)?;
                let inner = parts.first().copied().unwrap_or_else(|| self.push_pat(PatKind::Wild, span_of(pat)));
                PatKind::Option(Some(inner))
            }
            P::Path(path) if paths::is_standard_variant(&path.path, "None") => PatKind::Option(None),
            P::TupleStruct(tuple) => {
                let (parts, rest) = self.parts(&tuple.elems, context)?;
                PatKind::TupleStruct { ty: self.constructor(&tuple.path)?, parts, rest }
            }
            P::Struct(record) => {
                let members = record.fields.iter().map(|f| Ok((member_name(&f.member), self.pat(&f.pat, context)?)));
                let members = members.collect::<Result<_>>()?;
                PatKind::Struct(self.constructor(&record.path)?, members)
            }
            P::Lit(lit) => PatKind::Equals(self.bound(&lit.clone().into())?),
            P::Path(path) => {
                let constant = self.constant_path(path)?;
                PatKind::Equals(self.push(constant, span_of(path)))
            }
            P::Range(range) => PatKind::Range {
                start: range.start.as_ref().map(|start| self.bound(start)).transpose()?,
                end: range.end.as_ref().map(|end| self.bound(end)).transpose()?,
                inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
            },
            P::Or(or) => {
                let sides = &Vec::from_iter(or.cases.iter().map(Names::of));
                let outer = context.alternatives.map_or(self.visible.len(), |it| it.outer);
                let context = Context { refutable: true, alternatives: Some(Alternatives { outer, sides }) };
                PatKind::Or(or.cases.iter().map(|case| self.pat(case, context)).collect::<Result<_>>()?)
            }
            _ => return Err(Error::new_spanned(pat, "this pattern is not supported in kernels")),
        };
        Ok(self.push_pat(kind, span_of(pat)))
    }

    fn binding(&mut self, binding: &syn::PatIdent, context: Context) -> Result<PatKind> {
        let ident = &binding.ident;
        let plain = binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        // A capitalised name on every side is a constant too, or else rustc refuses its link.
        let is_constant = |it: Alternatives| is_capitalised(ident) || !it.sides.iter().all(|side| side.binds(ident));
        if plain && context.alternatives.is_some_and(is_constant) {
            let path = syn::Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path: ident.clone().into() });
            let constant = ExprKind::Constant(self.constant(&path)?);
            return Ok(PatKind::Equals(self.push(constant, span_of(ident))));
        }
        if context.refutable && plain {
            self.doubt(Doubtful::Binding(PatId(self.pats.len() as u32)), ident.clone().into());
        }
        let by_ref = binding.by_ref.is_some();
        let inner = binding.subpat.as_ref().map(|(_, inner)| self.pat(inner, context)).transpose()?;
        let of_other_sides = &self.visible[context.alternatives.map_or(self.visible.len(), |it| it.outer)..];
        let is_same = |other: &syn::Ident| other == ident && hygiene::is_same(other.span(), ident.span());
        let shared = of_other_sides.iter().find(|(other, ..)| is_same(other)).map(|&(_, var, _)| var);
        let var = shared.unwrap_or_else(|| self.bind(ident, !by_ref && binding.mutability.is_some()));
        Ok(PatKind::Bind { var, by_ref, inner })
    }

    fn parts<'a>(
        &mut self,
        elems: impl IntoIterator<Item = &'a syn::Pat>,
        context: Context,
    ) -> Result<(Vec<PatId>, Option<usize>)> {
        let (mut parts, mut rest) = (Vec::new(), None);
        for elem in elems {
            match elem {
                syn::Pat::Rest(_) => rest = Some(parts.len()),
                _ => parts.push(self.pat(elem, context)?),
            }
        }
        Ok((parts, rest))
    }

    /// Parses a literal in a pattern, or the bound of a range. There syn makes the minus sign part of the literal.
    fn bound(&mut self, expr: &syn::Expr) -> Result<ExprId> {
        let negative = match expr {
            syn::Expr::Path(path) if path.path.get_ident().is_none_or(|ident| self.generic(ident).is_none()) => {
                let constant = self.constant_path(path)?;
                return Ok(self.push(constant, span_of(path)));
            }
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(lit), .. }) => lit.to_string(),
            _ => String::new(),
        };
        let Some(magnitude) = negative.strip_prefix('-') else { return self.expr(expr) };
        let magnitude = self.push(ExprKind::Literal(expr::literal(&syn::parse_str(magnitude)?)?), span_of(expr));
        Ok(self.push(ExprKind::Unary(UnaryOp::Neg, magnitude), span_of(expr)))
    }
}

/// The variables that an expression or a pattern uses, and those that it binds itself.
#[derive(Default)]
pub(super) struct Names {
    pub used: Vec<syn::Ident>,
    bound: Vec<syn::PatIdent>,
}

impl Names {
    fn of(pat: &syn::Pat) -> Self {
        let mut names = Self::default();
        names.visit_pat(pat);
        names
    }

    pub fn binds(&self, name: &syn::Ident) -> bool {
        self.bound.iter().any(|binding| binding.ident == *name)
    }
}

impl Visit<'_> for Names {
    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        self.used.extend(path.path.get_ident().cloned());
    }

    fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
        self.bound.push(pat.clone());
        visit::visit_pat_ident(self, pat);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        arguments(call).iter().flatten().for_each(|arg| self.visit_expr(arg));
    }
}
