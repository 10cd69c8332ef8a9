//! Small questions about tokens and syn's trees, for the parser, the macros and hot reload.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;

use crate::Span;

/// An identifier without its `r#`.
pub fn name_of(ident: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

/// A member's name, or a tuple member's number.
pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(ident) => name_of(ident),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}

/// Where a node starts.
pub fn span_of(node: &impl Spanned) -> Span {
    let start = node.span().start();
    Span { line: start.line as u32, column: start.column as u32 + 1 }
}

pub(super) fn last_segment(path: &syn::Path) -> &syn::PathSegment {
    path.segments.last().expect("a path has a segment")
}

/// The name that a path ends in.
pub fn last_name(path: &syn::Path) -> String {
    name_of(&last_segment(path).ident)
}

/// Whether a path ends in `name`.
pub fn ends_in(path: &syn::Path, name: &str) -> bool {
    last_segment(path).ident == name
}

/// Splits `a::b::c` into the path `a::b` and the name `c`. A path of one segment cannot be split.
pub fn split_last(path: &syn::Path) -> Option<(syn::Path, String)> {
    let mut prefix = path.clone();
    let last = prefix.segments.pop()?.into_value();
    prefix.segments.pop_punct()?;
    Some((prefix, name_of(&last.ident)))
}

/// The generic arguments of a segment such as `Field<f32>`.
pub fn angle_bracketed(segment: &syn::PathSegment) -> Option<&syn::AngleBracketedGenericArguments> {
    if let syn::PathArguments::AngleBracketed(args) = &segment.arguments { Some(args) } else { None }
}

/// The traits among some bounds.
pub fn traits<'a>(bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> impl Iterator<Item = &'a syn::Path> {
    bounds.into_iter().filter_map(|it| if let syn::TypeParamBound::Trait(it) = it { Some(&it.path) } else { None })
}

/// Whether a name starts with a capital, after any underscores, as those of types, variants and constants do.
pub fn is_capitalised(ident: &syn::Ident) -> bool {
    name_of(ident).trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Splits `Type::name` into the type and the name. A path such as `module::name` is not split.
pub fn split_type(path: &syn::Path) -> Option<(syn::Path, String)> {
    const PRIMITIVES: [&str; 13] =
        ["bool", "f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "usize"];
    let is_type = |name: &syn::Ident| is_capitalised(name) || PRIMITIVES.iter().any(|primitive| name == primitive);
    split_last(path).filter(|(owner, _)| is_type(&last_segment(owner).ident))
}

/// Whether a path can stand in a `use` and looks like a type's, as `shapes::Circle` does.
pub fn is_importable(path: &syn::Path) -> bool {
    path.segments.iter().rev().enumerate().all(|(position, segment)| {
        segment.arguments.is_none() && segment.ident != "Self" && is_capitalised(&segment.ident) == (position == 0)
    })
}

/// Whether the callee of a call is named `par`.
pub fn is_par(callee: &syn::Expr) -> bool {
    matches!(callee, syn::Expr::Path(callee) if ends_in(&callee.path, "par"))
}

/// Whether an operator is a compound assignment, such as `+=`.
pub fn is_compound(op: syn::BinOp) -> bool {
    use syn::BinOp::{Eq, Ge, Le, Ne};
    let last = op.to_token_stream().into_iter().last();
    matches!(last, Some(TokenTree::Punct(it)) if it.as_char() == '=') && !matches!(op, Eq(_) | Ne(_) | Le(_) | Ge(_))
}

/// A group with the delimiters and the span of `group`, around other tokens.
pub fn with_stream(group: &Group, stream: TokenStream) -> TokenTree {
    let mut changed = Group::new(group.delimiter(), stream);
    changed.set_span(group.span());
    changed.into()
}
