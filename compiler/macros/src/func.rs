//! `#[func]`.

use eddy_syntax::Associated;
use eddy_syntax::parse::{self, Role, name_of};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use crate::links::{self, Surroundings};
use crate::{native, watch};

pub fn expand_function(function: &syn::ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = function.sig.receiver() {
        return Err(syn::Error::new_spanned(receiver, "put `#[func]` on the whole `impl` block, not on a method"));
    }
    let rt = crate::runtime();
    let parsed = parse::function(Role::Func, None, &function.attrs, &function.sig, &function.block)?;
    let item = links::item(&rt, &parsed, &Surroundings::default());
    let companion = links::companion(&rt, function, quote!({ static __EDDY_ITEM: #rt::Item = #item; &__EDDY_ITEM }));
    let mut native = function.clone().into();
    native::rewrite_item(&rt, &mut native);
    let watched = watch::function(&rt, &function.sig.ident);
    Ok(quote!(#native #companion #watched))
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
    let mut members: Vec<_> = block.items.iter().filter_map(|item| member(block, item)).collect();
    members.extend(implemented.map(|last| {
        (
            Associated::Impl.key(&name_of(&last.ident)),
            parse_quote!(
                fn marker() {}
            ),
        )
    }));

    let mut registrations = Vec::new();
    for (key, function) in members {
        let parsed = parse::method(block, &function)?;
        let item = links::item(&rt, &parsed, &Surroundings { owner: Some(&block.self_ty), inputs: Vec::new() });
        registrations.push(links::register_member(&rt, &function, &key, &origin, item));
    }
    let mut native = block.clone().into();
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
    let mut registrations = vec![links::register(&rt, &[], &key, &quote!(Provided), marker)];
    for (key, function) in block.items.iter().filter_map(|item| member(&block, item)) {
        let item = links::item(&rt, &parse::provided(&block, &function)?, &Surroundings::default());
        registrations.push(links::register_member(&rt, &function, &key, &quote!(Provided), item));
    }
    let mut native = declaration.clone().into();
    native::rewrite_item(&rt, &mut native);
    Ok(quote!(#native #(#registrations)*))
}
