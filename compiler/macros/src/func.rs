//! `#[func]`.

use eddy_syntax::Associated;
use eddy_syntax::parse::{self, Parsed, Role, name_of};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse_quote;

use crate::links::{self, Surroundings};
use crate::rehearsal::Rehearsal;
use crate::{facts, native, offers, watch};

pub fn expand_function(function: &syn::ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = function.sig.receiver() {
        return Err(syn::Error::new_spanned(receiver, "put `#[func]` on the whole `impl` block, not on a method"));
    }
    let rt = crate::runtime();
    let parsed = parse::function(Role::Func, None, &function.attrs, &function.sig, &function.block)?;
    let (surroundings, rehearsal) = rehearse(&rt, &parsed, None, &function.attrs, &function.sig, &function.block);
    let item = links::item(&rt, &parsed, &surroundings);
    let companion = links::companion(&rt, function, quote!({ static __EDDY_ITEM: #rt::Item = #item; &__EDDY_ITEM }));
    let mut native = function.clone();
    native.block.stmts.splice(..0, rehearsal);
    let mut native = native.into();
    native::rewrite_item(&rt, &mut native);
    let watched = watch::function(&rt, &function.sig.ident);
    Ok(quote!(#native #companion #watched))
}

/// Copies a body into its link table, or if it cannot stand there, as when it is generic, into a statement
/// for the start of the function itself.
/// Eddy's own code, which no user's trait can reach, has no copy.
fn rehearse<'a>(
    rt: &TokenStream,
    parsed: &Parsed,
    owner: Option<&'a syn::ItemImpl>,
    attrs: &[syn::Attribute],
    sig: &'a syn::Signature,
    body: &syn::Block,
) -> (Surroundings<'a>, Option<syn::Stmt>) {
    let surroundings = Surroundings { owner, ..Surroundings::default() };
    let is_tied = |block: &syn::ItemImpl| {
        facts::has_parameters(&block.generics) || may_name_inherited_type(quote!(#sig #body), block)
    };
    if crate::is_in_runtime() {
        return (surroundings, None);
    } else if facts::is_generic(sig) || owner.is_some_and(is_tied) {
        let copy = Rehearsal::new(parsed, quote!(), body, &sig.output, false).code;
        return (surroundings, Some(syn::Stmt::Expr(syn::Expr::Verbatim(copy), None)));
    }
    let params = sig.inputs.iter().map(|input| match input {
        syn::FnArg::Receiver(syn::Receiver { self_token, ty, .. }) => quote!(#self_token: #ty),
        syn::FnArg::Typed(syn::PatType { pat, ty, .. }) => quote!(#pat: #ty),
    });
    let mut rehearsal = Rehearsal::new(parsed, quote!(#(let #params = #rt::lookup::any();)*), body, &sig.output, true);
    if let Some(block) = owner {
        rehearsal.code = outside_the_method(rehearsal.code, block);
    }
    let rehearsal = rehearsal.allowing(owner.into_iter().flat_map(|block| &block.attrs).chain(attrs));
    let lifetimes = sig.generics.lifetimes().map(|param| &param.lifetime).collect();
    (Surroundings { rehearsal, lifetimes, ..surroundings }, None)
}

fn declares_type(block: &syn::ItemImpl, name: &syn::Ident) -> bool {
    block.items.iter().any(|item| matches!(item, syn::ImplItem::Type(it) if it.ident == *name))
}

/// Whether the code may name an associated type of a supertrait, such as `Self::Output` in an `impl IndexMut`.
fn may_name_inherited_type(code: TokenStream, block: &syn::ItemImpl) -> bool {
    let tokens = Vec::from_iter(code);
    let is_it = |start: usize| match &tokens[start..] {
        [TokenTree::Group(group), ..] => may_name_inherited_type(group.stream(), block),
        [TokenTree::Ident(owner), TokenTree::Punct(_), TokenTree::Punct(_), TokenTree::Ident(name), ..] => {
            owner == "Self" && name_of(name).starts_with(char::is_uppercase) && !declares_type(block, name)
        }
        _ => false,
    };
    block.trait_.is_some() && (0..tokens.len()).any(is_it)
}

/// Renames `self`, and names the trait of each associated type of the block.
fn outside_the_method(code: TokenStream, block: &syn::ItemImpl) -> TokenStream {
    let tokens = Vec::from_iter(code);
    let replace = |(index, token): (usize, &TokenTree)| match (token, &tokens[index + 1..]) {
        (TokenTree::Group(group), _) => {
            let mut new = Group::new(group.delimiter(), outside_the_method(group.stream(), block));
            new.set_span(group.span());
            new.into_token_stream()
        }
        (TokenTree::Ident(ident), [TokenTree::Punct(_), TokenTree::Punct(_), TokenTree::Ident(name), ..])
            if let Some((_, implemented, _)) = &block.trait_
                && ident == "Self"
                && declares_type(block, name) =>
        {
            quote!(<Self as #implemented>)
        }
        (TokenTree::Ident(ident), rest) if ident == "self" => match rest {
            [TokenTree::Punct(first), TokenTree::Punct(second), ..]
                if [first, second].map(|it| it.as_char()) == [':'; 2] =>
            {
                quote!(#ident)
            }
            _ => syn::Ident::new("__eddy_self", ident.span()).into_token_stream(),
        },
        _ => token.to_token_stream(),
    };
    tokens.iter().enumerate().flat_map(replace).collect()
}

/// Each member joins a registry, where the checker finds it by its name and its `Self` type.
pub fn expand_impl(block: &syn::ItemImpl) -> syn::Result<TokenStream> {
    let rt = crate::runtime();
    let implemented = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    let origin = match implemented {
        Some(_) if crate::is_in_runtime() => quote!(EddyTrait),
        Some(_) => quote!(UserTrait),
        None => quote!(User),
    };
    let (mut native, mut registrations) = (block.clone(), Vec::new());
    for (item, native) in block.items.iter().zip(&mut native.items) {
        let Some((key, function)) = member(block, item) else { continue };
        let parsed = parse::method(block, &function)?;
        let mut surroundings = Surroundings { owner: Some(block), ..Surroundings::default() };
        if let syn::ImplItem::Fn(native) = native {
            let rehearsal;
            (surroundings, rehearsal) =
                rehearse(&rt, &parsed, Some(block), &function.attrs, &function.sig, &function.block);
            native.block.stmts.splice(..0, rehearsal);
            registrations.extend(offers::of_method(&rt, block, &function, false));
        }
        let (stored, facts) = (links::item(&rt, &parsed, &surroundings), facts::of_member(&rt, block, item));
        registrations.push(links::register_member(&rt, &function, &key, &origin, stored, facts));
    }
    if let Some(last) = implemented {
        let marker = parse_quote!(
            fn marker() {}
        );
        let surroundings = Surroundings { owner: Some(block), ..Surroundings::default() };
        let stored = links::item(&rt, &parse::method(block, &marker)?, &surroundings);
        let (key, facts) = (Associated::Impl.key(&name_of(&last.ident)), facts::of_provisions(&rt, block));
        registrations.push(links::register_member(&rt, &marker, &key, &origin, stored, facts));
    }
    let mut native = native.into();
    native::rewrite_item(&rt, &mut native);
    Ok(quote!(#native #(#registrations)*))
}

/// A member as a function, with its name in the registry. A type is the result of its function.
fn member(block: &syn::ItemImpl, item: &syn::ImplItem) -> Option<(String, syn::ImplItemFn)> {
    let is_generic = block.generics.type_params().count() + block.generics.const_params().count() > 0;
    match item {
        syn::ImplItem::Fn(function) => Some((name_of(&function.sig.ident), function.clone())),
        syn::ImplItem::Type(syn::ImplItemType { attrs, ident, generics, ty, .. }) if generics.params.is_empty() => {
            Some((Associated::Type.key(&name_of(ident)), parse_quote!(#(#attrs)* fn #ident() -> #ty {})))
        }
        // rustc resolves the constants of a plain `impl` block wherever they are named.
        syn::ImplItem::Const(syn::ImplItemConst { attrs, ident, ty, expr, .. })
            if (is_generic || block.trait_.is_some()) && !matches!(ty, syn::Type::Reference(_)) =>
        {
            let value = if is_generic { quote!(#expr) } else { quote!(const { let value: #ty = #expr; value }) };
            Some((Associated::Const.key(&name_of(ident)), parse_quote!(#(#attrs)* fn #ident() -> #ty { #value })))
        }
        _ => None,
    }
}

/// What a trait provides is generic over `Self`, and serves the types whose `impl` has `#[func]`.
pub fn expand_trait(declaration: &syn::ItemTrait) -> syn::Result<TokenStream> {
    let rt = crate::runtime();
    let (name, block) = (&declaration.ident, parse::provisions(declaration));
    let marker: syn::ItemFn = parse_quote!(fn #name() {});
    let mut marker = parse::function(Role::Func, None, &[], &marker.sig, &marker.block)?;
    marker.function.bounds = parse::declared_bounds(declaration);
    let marker = links::item(&rt, &marker, &Surroundings::default());
    let key = Associated::Trait.key(&name_of(name));
    let mut registrations =
        vec![links::register(&rt, &[], &key, &quote!(Provided), marker, facts::of_trait(&rt, declaration))];
    let mut native = declaration.clone();
    let mut bodies = native
        .items
        .iter_mut()
        .filter_map(|item| if let syn::TraitItem::Fn(it) = item { it.default.as_mut() } else { None });
    for item in &block.items {
        let Some((key, function)) = member(&block, item) else { continue };
        let parsed = parse::provided(&block, &function)?;
        if let Some(body) = matches!(item, syn::ImplItem::Fn(_)).then(|| bodies.next()).flatten() {
            body.stmts
                .splice(..0, rehearse(&rt, &parsed, Some(&block), &function.attrs, &function.sig, &function.block).1);
            registrations.extend(offers::of_method(&rt, &block, &function, true));
        }
        let (stored, facts) = (links::item(&rt, &parsed, &Surroundings::default()), quote!(#rt::Facts::default));
        registrations.push(links::register_member(&rt, &function, &key, &quote!(Provided), stored, facts));
    }
    registrations.push(facts::provisions(declaration, &block));
    let mut native = native.into();
    native::rewrite_item(&rt, &mut native);
    Ok(quote!(#native #(#registrations)*))
}
