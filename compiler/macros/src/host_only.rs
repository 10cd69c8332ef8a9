//! Reaches the members of a `#[derive(KernelArg)]` struct, of which some may be for the host only, such as a `String`.
//! Only rustc can tell which those are. The runtime's module `host_only` has the other half.

use eddy_syntax::parse::{LinkTarget, Parsed, name_of};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use crate::syntax::mentions;

/// An expression for the view of a member. Its `member_ty` gives the member's type in a kernel, and its `shared` and
/// `exclusive` give what is packed or saved for it.
pub fn view(rt: &TokenStream, ty: &syn::Type) -> TokenStream {
    quote!(({
        #[allow(unused_imports)]
        use #rt::{IsHidden as _, IsSeen as _};
        (&::core::marker::PhantomData::<#ty>).view()
    }))
}

/// A member's type as a generic struct's template has it. One with no generic parameter in it is disguised as an
/// associated type, of which the parser makes a single link, whatever the type is made of.
pub fn in_template(generics: &syn::Generics, ty: &syn::Type) -> syn::Type {
    let names = generics.type_params().map(|it| &it.ident).chain(generics.const_params().map(|it| &it.ident));
    let is_open = names.map(name_of).any(|name| mentions(ty, &name));
    if is_open || generics.lifetimes().next().is_some() { ty.clone() } else { parse_quote!(<#ty>::__EddyMember) }
}

/// Points the links that came from [`in_template`] at the views of their members.
pub fn link_members(rt: &TokenStream, parsed: &mut Parsed) {
    for link in &mut parsed.links {
        if let LinkTarget::Type(syn::Type::Path(syn::TypePath { qself: Some(member), path })) = &link.target
            && mentions(path, "__EddyMember")
        {
            let view = view(rt, &member.ty);
            link.target = LinkTarget::Entry(parse_quote!(#rt::Link::Type(#view.member_ty())));
        }
    }
}
