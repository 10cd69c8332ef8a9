//! Expands `#[derive(Element)]` on an enum. Its words are the position of its variant, and then the members of all its
//! variants, with zeros for those of the other variants.

use super::*;

/// The `impl KernelArg`, and the bodies of `WORDS`, `write_words` and `read_words`.
pub fn element(
    rt: &TokenStream,
    input: &DeriveInput,
    data: &syn::DataEnum,
    default: &TokenStream,
    snapshots: TokenStream,
) -> Result<(TokenStream, TokenStream, TokenStream, TokenStream)> {
    if data.variants.is_empty() {
        return Err(syn::Error::new_spanned(&input.ident, "an `Element` needs at least one variant"));
    }
    let bound = quote!(#rt::Element);
    let (mut members, mut variables, mut traits, mut made) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for syn::Variant { ident, fields, .. } in &data.variants {
        let (names, first) = (Vec::from_iter(fields.members()), variables.len());
        members.extend(names.iter().map(|name| {
            quote!(match self {
                Self::#ident { #name: __member, .. } => ::core::option::Option::Some(__member),
                #[allow(unreachable_patterns)]
                _ => ::core::option::Option::None,
            })
        }));
        variables.extend((first..first + names.len()).map(|index| quote::format_ident!("__member_{index}")));
        traits.extend(implementations(fields, &bound));
        let own = &variables[first..];
        made.push(quote!(Self::#ident { #(#names: #own),* }));
    }
    let (variants, count) = (data.variants.iter().map(|variant| &variant.ident), made.len() as u32);
    let (numbers, first) = (Vec::from_iter(0..count), &made[0]);
    let position = quote!(match self { #(Self::#variants { .. } => #numbers),* });
    let (ty, template) = describe(rt, input, data, default)?;
    let (header, concrete) = (header(input, quote!(#rt::KernelArg), &bound), concrete(rt, input));
    let argument = quote!(#template #concrete #header {
        fn ty() -> #rt::Ty {
            #ty
        }

        fn pack<'__eddy>(&'__eddy self, __args: &mut #rt::Arguments<'__eddy>) {
            __args.plain(&#position);
            #(__args.member(#members);)*
        }

        fn variant_where(__test: fn(&Self) -> bool) -> ::core::option::Option<usize> {
            (0..#count).position(|__position| __test(&<Self as #bound>::read_words(&mut &[__position][..])))
        }

        #snapshots
    });
    let read = quote! {
        let __position = <u32 as #bound>::read_words(__words);
        #(let #variables = #traits::read_words(__words);)*
        match __position { #(#numbers => #made,)* _ => #first }
    };
    let write = quote!(__words.push(#position); #(#traits::write_member(#members, __words);)*);
    Ok((argument, quote!(1 #(+ #traits::WORDS)*), write, read))
}

/// An expression of type `Ty` for the enum, and the registration of its template if it is generic.
fn describe(
    rt: &TokenStream,
    input: &DeriveInput,
    data: &syn::DataEnum,
    default: &TokenStream,
) -> Result<(TokenStream, TokenStream)> {
    let (mut names, mut fields) = (vec!["#".to_owned()], vec![parse_quote!(::core::primitive::u32)]);
    for variant in &data.variants {
        let name = |member| format!("{}.{}", name_of(&variant.ident), member_name(&member));
        names.extend(variant.fields.members().map(name));
        fields.extend(variant.fields.iter().map(|field| field.ty.clone()));
    }
    let fields = syn::Fields::Unnamed(parse_quote!((#(#fields),*)));
    let (generics, members) = (generic_arguments(rt, input), implementations(&fields, &quote!(#rt::KernelArg)));
    let is_castable = generics.is_empty() && data.variants.iter().all(|it| matches!(it.fields, syn::Fields::Unit));
    let (mut base, mut steps) = (quote!(0), 0_i64);
    let variants = Vec::from_iter(data.variants.iter().map(|syn::Variant { ident, discriminant, .. }| {
        if let Some((_, given)) = discriminant {
            (base, steps) = (quote!(((#given) as i64)), 0);
        }
        let (name, discriminant) =
            (name_of(ident), if is_castable { quote!(Self::#ident as i64) } else { quote!(#base + #steps) });
        steps += 1;
        quote!((#name, #discriminant))
    }));
    let describe = |name: &TokenStream, types, default| {
        let traits = facts::traits(rt, input, default);
        quote!(#rt::Ty::enumeration(#name, const { &[#(#variants),*] }, #traits).with_data(&[#(#names),*], ::std::vec![#types]))
    };
    let types = quote!(#(#members::ty(),)* #(#generics),*);
    if generics.is_empty() {
        return Ok((describe(&quote!(::core::any::type_name::<Self>()), types, default), quote!()));
    }
    // rustc cannot evaluate the `default` of a generic type for its template, but a derived one is a variant without data.
    let is_marked =
        |it: &syn::Variant| it.fields.is_empty() && it.attrs.iter().any(|attr| attr.path().is_ident("default"));
    let default = match data.variants.iter().position(is_marked) {
        Some(position) => quote!(::core::option::Option::Some(|| ::std::vec![#position as u32])),
        None => quote!(::core::option::Option::None),
    };
    let label = name_of(&input.ident);
    let name = quote!(::core::concat!(::core::module_path!(), "::", #label));
    Ok((describe(&name, types, &default), template(rt, input, &fields, describe(&name, quote!(), &default))?))
}
