//! The macros that kernels understand.

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};

use super::*;

impl Parser {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Result<ExprKind> {
        let name = name_of(&call.path.segments.last().expect("a path has a segment").ident);
        let args = || call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        match name.as_str() {
            "host" => self.host(call),
            "cfg" => {
                let expr = syn::ExprMacro { attrs: Vec::new(), mac: call.clone() };
                Ok(ExprKind::Constant(self.constant(&expr.into())?))
            }
            "assert" => {
                let mut args = args()?.into_iter();
                let condition = args.next().ok_or_else(|| Error::new_spanned(call, "`assert!` needs a condition"))?;
                let source = condition.span().source_text().map(|text| format!(": {text}"));
                let condition = Some(self.expr(&condition)?);
                self.assertion(condition, args, format!("assertion failed{}", source.unwrap_or_default()))
            }
            "panic" => self.assertion(None, args()?.into_iter(), "explicit panic".into()),
            "unreachable" => self.assertion(None, args()?.into_iter(), "entered unreachable code".into()),
            _ => {
                let message = format!(
                    "`{name}!` is not supported in kernels, which have `host!`, `assert!`, `panic!`, `unreachable!` and `cfg!`"
                );
                Err(Error::new_spanned(&call.path, message))
            }
        }
    }

    /// Each `host!` becomes one more parameter of the kernel.
    fn host(&mut self, call: &syn::Macro) -> Result<ExprKind> {
        if self.role != Role::Kernel {
            let message = "`host!` can only stand in a `#[kernel]`; evaluate it there and pass the value in";
            return Err(Error::new_spanned(call, message));
        }
        let expr: syn::Expr = call.parse_body()?;
        let mut names = Names::default();
        names.visit_expr(&expr);
        let is_local = |ident: &&syn::Ident| self.lookup(ident).is_some_and(|var| var.index() >= self.param_variables);
        if let Some(local) = names.used.iter().filter(|ident| !names.bound.contains(ident)).find(is_local) {
            let message =
                format!("`host!` runs before the kernel, so it can use parameters but not the local `{local}`");
            return Err(Error::new_spanned(local, message));
        }
        let (var, pat) = self.temporary("host!(..)", span_of(call));
        let ty = Type::Link(self.link(LinkTarget::Host(expr)));
        self.host_params.push(Param { pat, ty });
        Ok(ExprKind::Var(var))
    }

    fn assertion(
        &mut self,
        condition: Option<ExprId>,
        mut args: impl Iterator<Item = syn::Expr>,
        default: String,
    ) -> Result<ExprKind> {
        let format = match args.next() {
            None => return Ok(ExprKind::Assert { condition, text: vec![default], values: Vec::new() }),
            Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. })) => format,
            Some(other) => return Err(Error::new_spanned(other, "expected a string literal")),
        };
        let unsupported = || Error::new_spanned(&format, "in a kernel a message can hold only `{}` and `{name}`");
        let (text, holes) = split_format(&format.value()).ok_or_else(unsupported)?;
        let mut values = Vec::new();
        for hole in holes {
            let value = match hole.as_str() {
                "" => args.next().ok_or_else(unsupported)?,
                name => {
                    let name = syn::LitStr::new(name, format.span()).parse::<syn::ExprPath>();
                    name.map_err(|_| unsupported())?.into()
                }
            };
            values.push(self.expr(&value)?);
        }
        match args.next() {
            None => Ok(ExprKind::Assert { condition, text, values }),
            Some(_) => Err(unsupported()),
        }
    }
}

/// The text between the holes of a format string, and what stands in each hole.
fn split_format(format: &str) -> Option<(Vec<String>, Vec<String>)> {
    let (mut text, mut holes) = (vec![String::new()], Vec::new());
    let mut chars = format.chars().peekable();
    while let Some(c) = chars.next() {
        if !matches!(c, '{' | '}') || chars.next_if_eq(&c).is_some() {
            text.last_mut()?.push(c);
        } else {
            let hole: String = chars.by_ref().take_while(|&c| c != '}').collect();
            holes.push(hole.trim_end_matches(":?").to_owned());
            text.push(String::new());
        }
    }
    Some((text, holes))
}

/// The variables that an expression names, and those that it binds itself.
#[derive(Default)]
struct Names {
    used: Vec<syn::Ident>,
    bound: Vec<syn::Ident>,
}

impl Visit<'_> for Names {
    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        self.used.extend(path.path.get_ident().cloned());
    }

    fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
        self.bound.push(pat.ident.clone());
        visit::visit_pat_ident(self, pat);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let args = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        args.iter().flatten().for_each(|arg| self.visit_expr(arg));
    }
}
