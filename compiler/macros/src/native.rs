//! The changes that make kernel code compile as the native body.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote, parse_quote_spanned};

/// The variable that holds the value of a kernel's `index`th `host!`.
pub fn host_variable(index: usize) -> syn::Ident {
    format_ident!("__eddy_host_{index}", span = Span::mixed_site())
}

/// Rewrites all but `host!`.
pub fn rewrite_item(rt: &TokenStream, item: &mut syn::Item) {
    Prints(rt).visit_item_mut(item);
    Assignments.visit_item_mut(item);
}

/// Rewrites a kernel's body. `hosts` are its `host!` expressions, as the parser numbered them.
pub fn rewrite_kernel(rt: &TokenStream, body: &mut syn::Block, hosts: &[&Expr]) {
    name_hosts(body, hosts);
    Prints(rt).visit_block_mut(body);
    Assignments.visit_block_mut(body);
}

/// Puts its variable in each `host!`.
pub fn name_hosts(body: &mut syn::Block, hosts: &[&Expr]) {
    Hosts { hosts, taken: vec![false; hosts.len()] }.visit_block_mut(body);
}

/// Replaces each `host!` by its variable.
struct Hosts<'a> {
    hosts: &'a [&'a Expr],
    taken: Vec<bool>,
}

impl Hosts<'_> {
    /// The parser reads an assignment's sides in another order, so calls are matched by content.
    fn variable(&mut self, argument: TokenStream) -> Option<syn::Ident> {
        let key = |expr: &Expr| (expr.span().start(), quote::quote!(#expr).to_string());
        let wanted = key(&syn::parse2(argument).ok()?);
        let index = (0..self.hosts.len()).find(|&i| !self.taken[i] && key(self.hosts[i]) == wanted)?;
        self.taken[index] = true;
        Some(host_variable(index))
    }

    /// Rewrites what stands between delimiters, in any syntax. A call of `host!` itself stays, so
    /// that the user's import of it is used.
    fn contents(&mut self, tokens: TokenStream, is_host: bool) -> TokenStream {
        if is_host && let Some(variable) = self.variable(tokens.clone()) {
            return quote::quote!(#variable);
        }
        let mut tokens = Vec::from_iter(tokens);
        for index in 0..tokens.len() {
            let TokenTree::Group(old) = &tokens[index] else { continue };
            let is_host = matches!(&tokens[..index], [.., TokenTree::Ident(name), TokenTree::Punct(bang)]
                if name == "host" && bang.as_char() == '!');
            let mut new = Group::new(old.delimiter(), self.contents(old.stream(), is_host));
            new.set_span(old.span());
            tokens[index] = new.into();
        }
        tokens.into_iter().collect()
    }
}

impl VisitMut for Hosts<'_> {
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let is_host = call.path.segments.last().is_some_and(|last| last.ident == "host");
        if !self.hosts.is_empty() {
            call.tokens = self.contents(std::mem::take(&mut call.tokens), is_host);
        }
    }
}

/// Sends `println!` through the runtime, which caps it as it does on the other backends.
struct Prints<'a>(&'a TokenStream);

impl VisitMut for Prints<'_> {
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if call.path.segments.last().is_some_and(|last| last.ident == "println") {
            let rt = self.0;
            call.path = parse_quote!(#rt::kernel_println);
        }
    }
}

/// Evaluates an assignment's right side and indices before its place is borrowed, so that
/// `p[i].x += p[i].v * dt` passes the borrow checker.
struct Assignments;

impl VisitMut for Assignments {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        // The user's location, but the macro's own names and no lints.
        let span = Span::mixed_site().located_at(expr.span());
        let (place, value) = match expr {
            Expr::Assign(assign) => (&mut *assign.left, &mut *assign.right),
            Expr::Binary(binary) if is_compound(binary.op) => (&mut *binary.left, &mut *binary.right),
            _ => return,
        };
        if !matches!(place, Expr::Index(_) | Expr::Field(_) | Expr::Unary(_) | Expr::Paren(_)) {
            return;
        }
        let mut lets = Vec::new();
        hoist(value, span, &mut lets);
        hoist_indices(place, span, &mut lets);
        *expr = parse_quote_spanned!(span=> { #(#lets)* #expr; });
    }
}

fn is_compound(op: syn::BinOp) -> bool {
    use syn::BinOp::*;
    matches!(
        op,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

fn hoist(expr: &mut Expr, span: Span, lets: &mut Vec<syn::Stmt>) {
    if !matches!(expr, Expr::Lit(_)) {
        let name = format_ident!("__eddy_operand_{}", lets.len(), span = span.located_at(expr.span()));
        lets.push(parse_quote_spanned!(span=> let #name = #expr;));
        *expr = parse_quote!(#name);
    }
}

fn hoist_indices(place: &mut Expr, span: Span, lets: &mut Vec<syn::Stmt>) {
    match place {
        Expr::Index(index) => {
            hoist_indices(&mut index.expr, span, lets);
            hoist(&mut index.index, span, lets);
        }
        Expr::Field(field) => hoist_indices(&mut field.base, span, lets),
        Expr::Unary(unary) => hoist_indices(&mut unary.expr, span, lets),
        Expr::Paren(paren) => hoist_indices(&mut paren.expr, span, lets),
        _ => {}
    }
}
