//! `#[kernel]`: a function that packs its arguments and launches, or runs the native body.

use eddy_syntax::parse::{self, LinkTarget, Role};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Result, parse_quote};

use crate::links::{self, Surroundings};
use crate::native;

/// A parameter, as the kernel's body sees it.
struct Param {
    name: syn::Ident,
    /// The declared type, except that `Res<T>` is `&T`, and `ResMut<T>` is `&mut T`.
    ty: syn::Type,
    pat: syn::Pat,
}

impl Param {
    fn new(index: usize, input: &syn::PatType) -> Result<Self> {
        let (name, mutable) = match &*input.pat {
            syn::Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => {
                (pat.ident.clone(), pat.mutability.is_some())
            }
            syn::Pat::Wild(_) => (format_ident!("__eddy_unnamed_{index}"), false),
            pat => {
                return Err(Error::new_spanned(
                    pat,
                    "give this kernel parameter a name, and take it apart in the body",
                ));
            }
        };
        let (ty, pat) = match bevy_wrapper(&input.ty) {
            Some((target, true)) if mutable => (parse_quote!(&mut #target), parse_quote!(#name)),
            Some((target, _)) => (parse_quote!(&#target), parse_quote!(#name)),
            None => (ungrouped(&input.ty).clone(), (*input.pat).clone()),
        };
        Ok(Self { name, ty, pat })
    }

    /// An expression of type `self.ty` that leaves the parameter usable, if it is a reference.
    fn reborrowed(&self) -> Option<TokenStream> {
        let name = &self.name;
        let syn::Type::Reference(syn::TypeReference { mutability, .. }) = &self.ty else { return None };
        Some(quote!(&#mutability *#name))
    }

    fn is_writable(&self) -> bool {
        matches!(&self.ty, syn::Type::Reference(reference) if reference.mutability.is_some())
    }
}

fn ungrouped(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

/// The `T` of `Res<T>`, `ResMut<T>` or `Mut<T>`, and whether it can be written.
fn bevy_wrapper(ty: &syn::Type) -> Option<(&syn::Type, bool)> {
    let syn::Type::Path(path) = ungrouped(ty) else { return None };
    let last = path.path.segments.last()?;
    let writable = last.ident == "ResMut" || last.ident == "Mut";
    match &last.arguments {
        syn::PathArguments::AngleBracketed(args) if writable || last.ident == "Res" => match args.args.last()? {
            syn::GenericArgument::Type(target) => Some((target, writable)),
            _ => None,
        },
        _ => None,
    }
}

fn inputs(sig: &syn::Signature) -> Result<Vec<&syn::PatType>> {
    if sig.inputs.is_empty() {
        return Err(Error::new_spanned(
            &sig.ident,
            "a kernel needs at least one field or `Global`, to choose its device",
        ));
    }
    let inputs = sig.inputs.iter().map(|input| match input {
        syn::FnArg::Typed(typed) => Ok(typed),
        syn::FnArg::Receiver(_) => {
            Err(Error::new_spanned(input, "a kernel is a free function; take `this: &mut Type`"))
        }
    });
    inputs.collect()
}

/// `options` is what stands in the attribute's parentheses.
pub fn expand(function: &syn::ItemFn, options: &TokenStream) -> Result<TokenStream> {
    if !options.is_empty() && options.to_string() != "f64" {
        return Err(Error::new_spanned(options, "the only option of `#[kernel]` is `f64`"));
    }
    let rt = crate::runtime();
    let inputs = inputs(&function.sig)?;
    let params = inputs.iter().enumerate().map(|(i, input)| Param::new(i, input)).collect::<Result<Vec<_>>>()?;

    let mut seen = function.sig.clone();
    seen.inputs = params.iter().map(|Param { pat, ty, .. }| -> syn::FnArg { parse_quote!(#pat: #ty) }).collect();
    let mut parsed = parse::function(Role::Kernel, None, &function.attrs, &seen, &function.block)?;
    parsed.function.allows_f64 = !options.is_empty();
    let item = links::item(&rt, &parsed, &Surroundings { owner: None, inputs });

    let mut outer = function.sig.clone();
    for (input, param) in outer.inputs.iter_mut().zip(&params) {
        if let syn::FnArg::Typed(input) = input {
            input.attrs.push(parse_quote!(#[allow(unused_mut)]));
            if let (syn::Pat::Wild(_), name) = (&*input.pat, &param.name) {
                *input.pat = parse_quote!(#name);
            }
        }
    }

    let (attrs, vis, name) = (&function.attrs, &function.vis, &function.sig.ident);
    let (label, all_used) = (&parsed.function.name, parsed.kept.iter().all(|&kept| kept));
    let companion = links::companion(&rt, function, quote!(Self::kernel().item()));
    let generics = generic_arguments(&rt, &function.sig.generics);
    // Only a launch says what a generic kernel is checked for.
    let declared = generics.is_none().then(|| quote!(#rt::submit! { #rt::Declared(#name::kernel) }));
    let body = launch(&rt, function, &params, &parsed, generics);
    Ok(quote! {
        #(#attrs)* #vis #outer { #body }

        #companion

        impl #name {
            fn kernel() -> &'static #rt::Kernel {
                static __EDDY_KERNEL: #rt::Kernel = #rt::Kernel::new(#label, #item, #all_used);
                &__EDDY_KERNEL
            }
        }

        #declared
    })
}

/// The call that tells a launch's arguments what the kernel's generic parameters are, if it has any.
fn generic_arguments(rt: &TokenStream, generics: &syn::Generics) -> Option<TokenStream> {
    let described = generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Some((quote!(#ident), quote_spanned!(ident.span()=> <#ident as #rt::KernelArg>::ty())))
        }
        syn::GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some((quote!([(); #ident]), quote!(#rt::Ty::number(#ident))))
        }
        syn::GenericParam::Lifetime(_) => None,
    });
    let (keys, types): (Vec<_>, Vec<_>) = described.unzip();
    (!keys.is_empty()).then(|| quote!(instantiate::<(#(#keys,)*)>(|| ::std::vec![#(#types),*])))
}

fn launch(
    rt: &TokenStream,
    function: &syn::ItemFn,
    params: &[Param],
    parsed: &parse::Parsed,
    generics: Option<TokenStream>,
) -> TokenStream {
    let generics = generics.iter();
    let own = |name: &str| syn::Ident::new(name, Span::mixed_site());
    let (args, native, result) = (own("args"), own("native"), own("result"));
    let hosts = parsed.links.iter().filter_map(|link| match &link.target {
        LinkTarget::Host(expr) => Some((expr, links::scoped(link, expr))),
        _ => None,
    });
    let (host_exprs, host_values): (Vec<_>, Vec<_>) = hosts.unzip();
    let host_names: Vec<_> = (0..host_values.len()).map(native::host_variable).collect();

    let [mut anchors, mut packing, mut unpacking, mut identifying, mut publishing] = [const { Vec::new() }; 5];
    for (index, (param, &kept)) in params.iter().zip(&parsed.kept).enumerate() {
        let Param { name, ty, pat } = param;
        let (rt, held) = (links::located(rt, ty.span()), own(&format!("argument_{index}")));
        if !kept {
            // It may have been moved into a `host!`, so this comes first.
            let target = if param.reborrowed().is_some() { quote!(&*#name) } else { quote!(&#name) };
            anchors.push(quote!((&#rt::Unused(#target)).anchor(&mut #args);));
            continue;
        }
        let value = param.reborrowed().unwrap_or(quote!(#name));
        packing.push(quote_spanned!(ty.span()=> let mut #held = #value; <#ty as #rt::KernelArg>::pack_mut(&mut #held, &mut #args);));
        let value = param.reborrowed().unwrap_or(quote!(#held));
        unpacking.push(quote!(let #pat = #value;));
        if param.is_writable() {
            let identities = own(&format!("identities_{index}"));
            identifying.push(quote!(let #identities = #rt::Identities::of(&*#name);));
            publishing.push(quote!(#identities.publish(&mut *#name);));
        }
    }

    let mut body = (*function.block).clone();
    native::rewrite_kernel(rt, &mut body, &host_exprs);
    let (name, output, statements) = (&function.sig.ident, &function.sig.output, &body.stmts);
    quote! {
        #[allow(unused_imports)]
        use #rt::{Anchor as _, NoAnchor as _};
        let mut #args = #rt::Arguments::default();
        #(#args.#generics;)*
        #(#anchors)*
        #(let #host_names = #host_values;)*
        #(#packing)*
        #(#rt::KernelArg::pack(&#host_names, &mut #args);)*
        match #name::kernel().launch(#args) {
            #rt::Launch::Done(#result) => #result,
            #rt::Launch::Native(#native) => {
                #(#identifying)*
                let #result = #native.run(|| #output { #(#unpacking)* { #(#statements)* } });
                #(#publishing)*
                #result
            }
        }
    }
}
