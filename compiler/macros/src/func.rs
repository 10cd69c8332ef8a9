//! `#[func]`.

use eddy_syntax::parse::{self, Role};
use proc_macro2::TokenStream;
use quote::quote;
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
    native::rewrite_item(&mut native);
    Ok(quote!(#native #companion))
}

/// Each function joins a registry, where the checker finds it by its name and its `Self` type.
pub fn expand_impl(block: &syn::ItemImpl) -> syn::Result<TokenStream> {
    let rt = crate::runtime();
    let mut registrations = Vec::new();
    for member in &block.items {
        let syn::ImplItem::Fn(function) = member else { continue };
        let mut function = function.clone();
        AssociatedTypes(block).visit_impl_item_fn_mut(&mut function);
        let parsed = parse::function(Role::Func, Some(block), &function.attrs, &function.sig, &function.block)?;
        let item = links::item(&rt, &parsed, &Surroundings { owner: Some(&block.self_ty), inputs: Vec::new() });
        let (name, in_trait) = (&parsed.function.name, block.trait_.is_some());
        let cfgs = function.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        let method = quote!(#rt::Registered(#rt::Method { name: #name, in_trait: #in_trait, item: #item }));
        registrations.push(quote!(#(#cfgs)* #rt::submit! { #method }));
    }
    let mut native = block.clone().into();
    native::rewrite_item(&mut native);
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
