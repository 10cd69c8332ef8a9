//! Expands `#[derive(Element)]` and `#[derive(KernelArg)]`. They describe a type to the compiler, and implement packing
//! it into a launch and saving it in a snapshot.

mod enums;

use eddy_syntax::Associated;
use eddy_syntax::parse::{self, LinkSource, LinkTarget, Role, member_name, name_of};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Result, parse_quote};

use crate::{facts, host_only, links, runtime};

pub fn kernel_arg(input: &DeriveInput) -> Result<TokenStream> {
    let rt = runtime::path();
    let syn::Data::Struct(data) = &input.data else {
        return Err(syn::Error::new_spanned(&input.ident, "`KernelArg` is for structs; derive `Element` for an enum"));
    };
    let snapshots = if option(&input.attrs, &["custom"])?.is_some() {
        let custom = quote!(#rt::Custom);
        snapshots(&rt, quote!(#custom::save(self, __saver)), quote!(#custom::restore(self, __restorer)))
    } else {
        let (mut saved, mut restored) = (Vec::new(), Vec::new());
        for (field, member) in data.fields.iter().zip(data.fields.members()) {
            let (save, restore) = match option(&field.attrs, &["skip", "zeroed"])? {
                Some("skip") => (quote!(skipped_member), quote!(skipped_member)),
                Some(_) => (quote!(zeroed_member), quote!(member)),
                None => (quote!(member), quote!(member)),
            };
            let (name, view) = (member_name(&member), host_only::view(&rt, &field.ty));
            saved.push(quote!(__saver.#save(#name, #view.shared(&self.#member))?;));
            restored.push(quote!(__restorer.#restore(#name, #view.exclusive(&mut self.#member))?;));
        }
        let done = quote!(::core::result::Result::Ok(()));
        snapshots(&rt, quote!(#(#saved)* #done), quote!(#(#restored)* #done))
    };
    argument(&rt, input, &data.fields, &quote!(#rt::KernelArg), &quote!(::core::option::Option::None), snapshots)
}

/// The option in a `#[snapshot(..)]`, which must be one of `allowed`. `custom` on a struct is for the runtime's own
/// types.
fn option(attrs: &[syn::Attribute], allowed: &[&'static str]) -> Result<Option<&'static str>> {
    let Some(attr) = attrs.iter().find(|attr| attr.path().is_ident("snapshot")) else { return Ok(None) };
    let found = attr.parse_args::<syn::Ident>().ok().and_then(|found| allowed.iter().find(|&option| found == option));
    let message = "the options are `#[snapshot(skip)]` and `#[snapshot(zeroed)]`, on a member";
    found.map(|&option| Some(option)).ok_or_else(|| syn::Error::new_spanned(attr, message))
}

/// The two snapshot methods of `KernelArg`, with these bodies.
fn snapshots(rt: &TokenStream, save: TokenStream, restore: TokenStream) -> TokenStream {
    let result = quote!(::core::result::Result<(), #rt::Error>);
    quote! {
        fn snapshot_into(&self, __saver: &mut #rt::Saver) -> #result {
            #save
        }

        fn restore_from<'__eddy>(&'__eddy mut self, __restorer: &mut #rt::Restorer<'__eddy>) -> #result {
            #restore
        }
    }
}

pub fn element(input: &DeriveInput) -> Result<TokenStream> {
    let rt = runtime::path();
    let bound = quote!(#rt::Element);
    let default = quote!({
        #[allow(unused_imports)]
        use #rt::{HasDefault as _, NoDefault as _};
        (&::core::marker::PhantomData::<Self>).default_words()
    });
    let snapshots = snapshots(&rt, quote!(__saver.plain(self)), quote!(__restorer.plain(self)));
    let (argument, words, write, read) = match &input.data {
        syn::Data::Struct(syn::DataStruct { fields, .. }) => {
            let (members, traits) = (Vec::from_iter(fields.members()), implementations(fields, &bound));
            (
                argument(&rt, input, fields, &bound, &default, snapshots)?,
                quote!(0 #(+ #traits::WORDS)*),
                quote!(#(#traits::write_words(&self.#members, __words);)*),
                quote!(Self { #(#members: #traits::read_words(__words)),* }),
            )
        }
        syn::Data::Enum(data) => enums::element(&rt, input, data, &default, snapshots)?,
        syn::Data::Union(_) => return Err(syn::Error::new_spanned(&input.ident, "a union cannot be an `Element`")),
    };
    let header = header(input, bound.clone(), &bound);
    Ok(quote! {
        #argument

        #header {
            const WORDS: usize = #words;

            #[inline]
            fn write_words(&self, __words: &mut ::std::vec::Vec<u32>) {
                #write
            }

            #[inline]
            fn read_words(__words: &mut &[u32]) -> Self {
                #read
            }
        }
    })
}

/// `<Member as Trait>` for each member, placed so that rustc's errors point at its type.
fn implementations(fields: &syn::Fields, bound: &TokenStream) -> Vec<TokenStream> {
    fields.iter().map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as #bound>)).collect()
}

/// `impl<..> #implemented for Type<..> where ..`, with `bound` on each type parameter.
fn header(input: &DeriveInput, implemented: TokenStream, bound: &TokenStream) -> TokenStream {
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(#bound)));
    let (name, (params, args, predicates)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] impl #params #implemented for #name #args #predicates)
}

/// An `impl Concrete`, by which the check of method calls tells the type from a generic parameter.
fn concrete(rt: &TokenStream, input: &DeriveInput) -> TokenStream {
    let (name, (params, args, predicates)) = (&input.ident, input.generics.split_for_impl());
    quote!(#[automatically_derived] #[doc(hidden)] impl #params #rt::lookup::Concrete for #name #args #predicates {})
}

/// An expression of type `Ty` for each generic parameter.
fn generic_arguments(rt: &TokenStream, input: &DeriveInput) -> Vec<TokenStream> {
    let generics = input.generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(<#ident as #rt::KernelArg>::ty())),
        syn::GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some(quote!(#rt::Ty::number(#ident as u32 as usize)))
        }
        syn::GenericParam::Lifetime(_) => None,
    });
    generics.collect()
}

fn argument(
    rt: &TokenStream,
    input: &DeriveInput,
    fields: &syn::Fields,
    bound: &TokenStream,
    default: &TokenStream,
    snapshots: TokenStream,
) -> Result<TokenStream> {
    let members = Vec::from_iter(fields.members());
    let views = Vec::from_iter(fields.iter().map(|field| host_only::view(rt, &field.ty)));
    let (names, label) = (Vec::from_iter(members.iter().map(member_name)), name_of(&input.ident));
    let generics = generic_arguments(rt, input);
    let describe = |name, types, default| {
        let traits = facts::traits(rt, input, default);
        quote!(#rt::Ty::structure(#name, &[#(#names),*], ::std::vec![#types], #traits))
    };
    let types = quote!(#(#views.member_ty(),)* #(#generics),*);
    let (ty, template) = if generics.is_empty() {
        (describe(quote!(::core::any::type_name::<Self>()), types, default), quote!())
    } else {
        let (name, none) =
            (quote!(::core::concat!(::core::module_path!(), "::", #label)), quote!(::core::option::Option::None));
        (describe(name.clone(), types, default), template(rt, input, fields, describe(name, quote!(), &none))?)
    };
    let (header, concrete) = (header(input, quote!(#rt::KernelArg), bound), concrete(rt, input));
    Ok(quote! {
        #template
        #concrete

        #header {
            fn ty() -> #rt::Ty {
                #ty
            }

            fn pack<'__eddy>(&'__eddy self, __args: &mut #rt::Arguments<'__eddy>) {
                #(#rt::KernelArg::pack(#views.shared(&self.#members), __args);)*
            }

            fn pack_mut<'__eddy>(&'__eddy mut self, __args: &mut #rt::Arguments<'__eddy>) {
                #(#rt::KernelArg::pack_mut(#views.exclusive(&mut self.#members), __args);)*
            }

            #snapshots
        }
    })
}

/// Registers a generic struct or enum, so that a generic `#[func]` can name it with arguments that rustc does not know. The
/// entry is a function whose parameters are the members, and whose last link is the struct without arguments. A macro
/// with the struct's name tells link tables that the struct is generic.
fn template(rt: &TokenStream, input: &DeriveInput, fields: &syn::Fields, bare: TokenStream) -> Result<TokenStream> {
    let (name, generics) = (&input.ident, &input.generics);
    let types = fields.iter().map(|field| host_only::in_template(generics, &field.ty));
    let function: syn::ItemFn = parse_quote!(fn #name #generics (#(_: #types),*) {});
    let mut parsed = parse::function(Role::Func, None, &[], &function.sig, &function.block)?;
    host_only::link_members(rt, &mut parsed);
    let target = LinkTarget::Entry(parse_quote!(#rt::Link::Type(#bare)));
    parsed.links.push(LinkSource { target, scopes: Vec::new() });
    let item = links::item(rt, &parsed, &links::Surroundings::default());
    let (key, facts) = (Associated::Struct.key(&name_of(name)), quote!(#rt::Facts::default));
    let (registration, vis) = (links::register(rt, None, &key, &quote!(User), item, facts), &input.vis);
    Ok(quote! {
        #registration

        #[doc(hidden)]
        #[allow(unused_imports)]
        #vis use #rt::generic_type as #name;
    })
}
