//! `#[derive(Element)]` and `#[derive(KernelArg)]`.

use eddy_syntax::parse::name_of;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Result, parse_quote};

fn members(input: &DeriveInput) -> Result<(Vec<syn::Member>, Vec<&syn::Type>)> {
    let syn::Data::Struct(data) = &input.data else {
        let message = "kernels support structs only; store an enum as a `u32` and name its values with constants";
        return Err(syn::Error::new_spanned(&input.ident, message));
    };
    Ok((data.fields.members().collect(), data.fields.iter().map(|field| &field.ty).collect()))
}

/// `impl<..> #implemented for Type<..> where ..`, with `bound` on each type parameter.
fn header(input: &DeriveInput, implemented: TokenStream, bound: &TokenStream) -> TokenStream {
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(#bound)));
    let (name, (params, args, predicates)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] impl #params #implemented for #name #args #predicates)
}

pub fn kernel_arg(input: &DeriveInput) -> Result<TokenStream> {
    let rt = crate::runtime();
    argument(&rt, input, &quote!(#rt::KernelArg), quote!(::core::option::Option::None))
}

fn argument(rt: &TokenStream, input: &DeriveInput, bound: &TokenStream, default: TokenStream) -> Result<TokenStream> {
    let (members, types) = members(input)?;
    let names = members.iter().map(|member| match member {
        syn::Member::Named(ident) => name_of(ident),
        syn::Member::Unnamed(index) => index.index.to_string(),
    });
    let traits: Vec<_> = types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as #rt::KernelArg>)).collect();
    let header = header(input, quote!(#rt::KernelArg), bound);
    Ok(quote! {
        #header {
            fn ty() -> #rt::Ty {
                #rt::Ty::structure(
                    ::core::any::type_name::<Self>(),
                    &[#(#names),*],
                    ::std::vec![#(#traits::ty()),*],
                    #default,
                )
            }

            fn pack<'__eddy>(&'__eddy self, __args: &mut #rt::Arguments<'__eddy>) {
                #(#traits::pack(&self.#members, __args);)*
            }

            fn pack_mut<'__eddy>(&'__eddy mut self, __args: &mut #rt::Arguments<'__eddy>) {
                #(#traits::pack_mut(&mut self.#members, __args);)*
            }
        }
    })
}

pub fn element(input: &DeriveInput) -> Result<TokenStream> {
    let rt = crate::runtime();
    let bound = quote!(#rt::Element);
    let default = quote!({
        #[allow(unused_imports)]
        use #rt::{HasDefault as _, NoDefault as _};
        (&::core::marker::PhantomData::<Self>).default_words()
    });
    let argument = argument(&rt, input, &bound, default)?;
    let (members, types) = members(input)?;
    let traits: Vec<_> = types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as #rt::Element>)).collect();
    let header = header(input, bound.clone(), &bound);
    Ok(quote! {
        #argument

        #header {
            const WORDS: usize = 0 #(+ #traits::WORDS)*;

            #[inline]
            fn write_words(&self, __words: &mut ::std::vec::Vec<u32>) {
                #(#traits::write_words(&self.#members, __words);)*
            }

            #[inline]
            fn read_words(__words: &mut &[u32]) -> Self {
                Self { #(#members: #traits::read_words(__words)),* }
            }
        }
    })
}
