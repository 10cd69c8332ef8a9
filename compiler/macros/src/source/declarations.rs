//! The functions, constants, types and traits that a file declares.
//!
//! They are found among the file's tokens and not in its syntax tree, so those inside macros count too. Scopes are
//! ignored: a question about a name has an answer only if all declarations of that name agree.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::File;
use crate::syntax::{has_parameters, mentions};

#[derive(Clone, Default)]
pub(super) struct Declaration {
    keyword: String,
    name: String,
    /// Whether the item has `#[func]` or `#[kernel]`.
    is_marked: bool,
    /// Whether a type or a trait has other generic parameters than lifetimes.
    is_generic: bool,
    supertraits: Vec<String>,
}

/// Adds the declarations among `tokens`, at any depth.
fn collect(tokens: TokenStream, found: &mut Vec<Declaration>) {
    let (tokens, mut is_marked) = (Vec::from_iter(tokens), false);
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[index + 1..]) {
            (TokenTree::Punct(hash), [TokenTree::Group(attribute), ..]) if hash.as_char() == '#' => {
                is_marked |= ["func", "kernel"].iter().any(|mark| mentions(attribute, mark));
            }
            (TokenTree::Ident(keyword), [TokenTree::Ident(name), rest @ ..])
                if ["fn", "const", "struct", "enum", "type", "trait"].iter().any(|it| keyword == it) =>
            {
                let header = rest.iter().take_while(|token| !ends_header(token)).cloned().collect();
                let (is_generic, supertraits) = syn::parse::Parser::parse2(read_header, header).unwrap_or_default();
                let (keyword, name) = (keyword.to_string(), name.to_string());
                found.push(Declaration { keyword, name, is_marked, is_generic, supertraits });
                let variants = rest.iter().find(|token| ends_header(token)).filter(|_| token.to_string() == "enum");
                add_names(variants.cloned().into_iter().collect(), found);
            }
            (TokenTree::Ident(keyword), rest) if keyword == "use" => {
                let is_end = |token: &&TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';');
                add_names(rest.iter().take_while(|token| !is_end(token)).cloned().collect(), found);
            }
            (TokenTree::Group(group), _) => collect(group.stream(), found),
            _ => {}
        }
        is_marked &= !ends_header(token);
    }
}

/// Adds each name in an import or in the body of an enum, as one that a `use` may bring into scope.
fn add_names(tokens: TokenStream, found: &mut Vec<Declaration>) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => {
                found.push(Declaration { keyword: "use".into(), name: name.to_string(), ..Declaration::default() });
            }
            TokenTree::Group(group) => add_names(group.stream(), found),
            _ => {}
        }
    }
}

fn ends_header(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
        || matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';')
}

/// Reads what follows the name of an item: whether the item is generic, and the names of its supertraits.
fn read_header(input: syn::parse::ParseStream) -> syn::Result<(bool, Vec<String>)> {
    // The parameters in the body of a `macro_rules!` may not parse, as in `<$element>`.
    let is_generic = input.parse().map_or(true, |generics| has_parameters(&generics));
    let rest: TokenStream = input.parse()?;
    let header = syn::parse2::<syn::ItemTrait>(quote::quote!(trait Any #rest {}));
    let supertraits = header.iter().flat_map(|header| eddy_syntax::parse::traits(&header.supertraits));
    Ok((is_generic, supertraits.map(eddy_syntax::parse::last_name).collect()))
}

/// The declarations of `name` in its own file that start with one of `keywords`.
fn named(keywords: &[&str], name: &syn::Ident) -> Vec<Declaration> {
    let file = File::of(name.span());
    let all = file.declarations.get_or_init(|| {
        let mut found = Vec::new();
        // A file that is not made of Rust's tokens, such as a page with a doctest, declares nothing.
        collect(file.lines.join("\n").parse().unwrap_or_default(), &mut found);
        found
    });
    let name = name.to_string();
    all.iter().filter(|it| it.name == name && keywords.contains(&&*it.keyword)).cloned().collect()
}

/// The answer of `ask` for the declarations of `name`, if there are some and they all give the same answer.
fn agreed<T: PartialEq>(keywords: &[&str], name: &syn::Ident, ask: fn(Declaration) -> T) -> Option<T> {
    let mut answers = named(keywords, name).into_iter().map(ask);
    answers.next().filter(|first| answers.all(|other| other == *first))
}

/// For each function or method of this name, whether it has a `#[func]` or a `#[kernel]` of its own.
pub fn function_marks(name: &syn::Ident) -> Vec<bool> {
    named(&["fn"], name).iter().map(|it| it.is_marked).collect()
}

/// Whether the struct or the enum of this name is generic.
pub fn is_generic_type(name: &syn::Ident) -> Option<bool> {
    agreed(&["struct", "enum"], name, |it| it.is_generic)
}

/// Whether the enum of this name is generic.
pub fn is_generic_enum(name: &syn::Ident) -> Option<bool> {
    agreed(&["enum"], name, |it| it.is_generic)
}

/// Whether some item of this name starts with one of `keywords`.
pub fn declares(keywords: &[&str], name: &syn::Ident) -> bool {
    !named(keywords, name).is_empty()
}

/// Whether the trait of this name has `#[func]`.
pub fn is_marked_trait(name: &syn::Ident) -> Option<bool> {
    agreed(&["trait"], name, |it| it.is_marked)
}

/// The names of the supertraits of the trait of this name.
pub fn supertraits(name: &syn::Ident) -> Option<Vec<String>> {
    agreed(&["trait"], name, |it| it.supertraits)
}
