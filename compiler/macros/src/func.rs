//! `#[func]`.

use eddy_syntax::parse::{self, Role, name_of};
use eddy_syntax::{Associated, Generic};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;
use syn::visit_mut::VisitMut;

use crate::links::{self, Surroundings};
use crate::native;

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
    Ok(quote!(#native #companion))
}

/// Each member joins a registry, where the checker finds it by its name and its `Self` type.
pub fn expand_impl(block: &syn::ItemImpl) -> syn::Result<TokenStream> {
    let rt = crate::runtime();
    let implemented = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    let origin = match implemented {
        Some(_) if std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "eddy_runtime") => quote!(EddyTrait),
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
    for (key, mut function) in members {
        AssociatedTypes(block).visit_impl_item_fn_mut(&mut function);
        let parsed = parse::function(Role::Func, Some(block), &function.attrs, &function.sig, &function.block)?;
        let item = links::item(&rt, &parsed, &Surroundings { owner: Some(&block.self_ty), inputs: Vec::new() });
        registrations.push(links::register(&rt, &function.attrs, &key, &origin, item));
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
    let name = &declaration.ident;
    let mut block: syn::ItemImpl = parse_quote!(impl #name for __Self {});
    block.generics = declaration.generics.clone();
    let supertraits = &declaration.supertraits;
    block.generics.params.push(parse_quote!(__Self: #supertraits));
    block.items.extend(declaration.items.iter().filter_map(|item| match item {
        syn::TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) => {
            Some(parse_quote!(#(#attrs)* #sig #body))
        }
        syn::TraitItem::Const(syn::TraitItemConst { attrs, ident, ty, default: Some((_, value)), .. }) => {
            Some(parse_quote!(#(#attrs)* const #ident: #ty = #value;))
        }
        _ => None,
    }));
    let marker: syn::ItemFn = parse_quote!(fn #name() {});
    let mut marker = parse::function(Role::Func, None, &[], &marker.sig, &marker.block)?;
    marker.function.bounds = parse::declared_bounds(declaration);
    let marker = links::item(&rt, &marker, &Surroundings::default());
    let key = Associated::Trait.key(&name_of(name));
    let mut registrations = vec![links::register(&rt, &[], &key, &quote!(Provided), marker)];
    for (key, function) in block.items.iter().filter_map(|item| member(&block, item)) {
        let mut parsed = parse::function(Role::Func, Some(&block), &function.attrs, &function.sig, &function.block)?;
        let Generic { bounds, .. } = &mut parsed.function.generics[parsed.function.owner_generics - 1];
        bounds.push(Associated::Impl.key(&name_of(name)));
        let item = links::item(&rt, &parsed, &Surroundings::default());
        registrations.push(links::register(&rt, &function.attrs, &key, &quote!(Provided), item));
    }
    let mut native = declaration.clone().into();
    native::rewrite_item(&rt, &mut native);
    Ok(quote!(#native #(#registrations)*))
}

/// Replaces `Self::Output` and the like by what the block says they are.
struct AssociatedTypes<'a>(&'a syn::ItemImpl);

impl VisitMut for AssociatedTypes<'_> {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        if let syn::Type::Path(path) = &*ty
            && let [first, name] = *Vec::from_iter(&path.path.segments)
            && first.ident == "Self"
            && let Some(known) = self.0.items.iter().find_map(|item| match item {
                syn::ImplItem::Type(alias) if alias.ident == name.ident => Some(&alias.ty),
                _ => None,
            })
        {
            *ty = known.clone();
        }
        syn::visit_mut::visit_type_mut(self, ty);
    }
}
