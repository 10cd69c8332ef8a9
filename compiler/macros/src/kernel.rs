//! Expands `#[kernel]` to a function that packs its arguments and then launches the kernel or runs the native body.

use eddy_syntax::parse::{self, Input, LinkTarget};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Result, parse_quote};

use crate::checked_copy::CheckedCopy;
use crate::links::{self, Surroundings};
use crate::{native, runtime, syntax, watch};

/// `options` holds the tokens in the attribute's parentheses.
pub fn expand(function: &syn::ItemFn, options: &TokenStream) -> Result<TokenStream> {
    let rt = runtime::path();
    let (params, parsed) = parse::kernel(function, options, &[])?;
    let inputs = function.sig.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(typed) => Some(typed),
        syn::FnArg::Receiver(_) => None,
    });
    let mut surroundings = Surroundings { inputs: inputs.collect(), ..Surroundings::default() };
    let copy = copy_body(&rt, function, &params, &parsed, &surroundings.inputs);
    let copy = if runtime::is_being_built() {
        TokenStream::new()
    } else if syntax::is_generic(&function.sig) {
        copy.code
    } else {
        surroundings.lifetimes.extend(function.sig.generics.lifetimes().map(|param| &param.lifetime));
        surroundings.copy = copy.allowing(&function.attrs);
        TokenStream::new()
    };
    let item = links::item(&rt, &parsed, &surroundings);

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
    let label = &parsed.function.name;
    let unused = params.iter().zip(&parsed.kept).filter(|(_, kept)| !**kept).map(|(it, _)| parse::name_of(&it.name));
    let companion = links::companion(&rt, function, quote!(Self::kernel().item()));
    let generics = generic_arguments(&rt, &function.sig.generics);
    // A generic kernel cannot be checked before a launch gives it its generic arguments.
    let is_declared = generics.is_none() && !parse::KernelOptions::new(options)?.is_lazy;
    let declared = is_declared.then(|| quote!(#rt::submit! { #rt::Declared(#name::kernel) }));
    let checked = list_for_check(&rt, name, generics.is_some());
    let watched = watch::function(&rt, name);
    let body = launch(&rt, function, &params, &parsed, generics);
    Ok(quote! {
        #(#attrs)* #vis #outer { #copy #body }

        #companion

        impl #name {
            fn kernel() -> &'static #rt::Kernel {
                static __EDDY_KERNEL: #rt::Kernel = #rt::Kernel::new(#label, #item, &[#(#unused),*]);
                &__EDDY_KERNEL
            }
        }

        #declared
        #checked
        #watched
    })
}

/// Lists the kernel for `eddy_check`, if that is what builds this crate. It gives rustc the variable.
fn list_for_check(rt: &TokenStream, name: &syn::Ident, is_generic: bool) -> Option<TokenStream> {
    let eddy_syntax::Span { line, column } = parse::span_of(name);
    let entry = quote!(#rt::Checked { kernel: #name::kernel, is_generic: #is_generic, position: (#line, #column) });
    std::env::var_os("EDDY_CHECK_LISTS_KERNELS").map(|_| quote!(#rt::submit! { #entry }))
}

/// The `host!` expressions, both bare and wrapped in the local items that each one sees.
fn hosts(parsed: &parse::Parsed) -> (Vec<&syn::Expr>, Vec<TokenStream>) {
    let hosts = parsed.links.iter().filter_map(|link| match &link.target {
        LinkTarget::Host(expr) => Some((expr, links::scoped(link, expr))),
        _ => None,
    });
    hosts.unzip()
}

/// The checked copy of the body. A `host!` sees a `Res<T>` parameter as declared, and the rest of the body sees a `&T`.
fn copy_body(
    rt: &TokenStream,
    function: &syn::ItemFn,
    params: &[Input],
    parsed: &parse::Parsed,
    inputs: &[&syn::PatType],
) -> CheckedCopy {
    let (is_generic, (host_exprs, host_values)) = (syntax::is_generic(&function.sig), hosts(parsed));
    let host_names = (0..host_values.len()).map(native::host_variable);
    let declared = inputs.iter().filter(|_| !is_generic).map(|syn::PatType { pat, ty, .. }| quote!(#pat: #ty));
    let seen =
        params.iter().zip(&parsed.kept).filter(|&(_, &kept)| kept).map(|(Input { pat, ty, .. }, _)| quote!(#pat: #ty));
    let prelude = quote! {
        #(let #declared = #rt::lookup::any();)*
        #(let #host_names = #host_values;)*
        #(let #seen = #rt::lookup::any();)*
    };
    let mut body = (*function.block).clone();
    native::name_hosts(&mut body, &host_exprs);
    CheckedCopy::new(parsed, prelude, &body, &function.sig.output, !is_generic)
}

/// The method call that tells a launch the kernel's generic arguments, if it has any.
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

/// If a parameter is a reference, an expression that reborrows it, so that it stays usable.
fn reborrowed(Input { name, ty, .. }: &Input) -> Option<TokenStream> {
    let syn::Type::Reference(syn::TypeReference { mutability, .. }) = ty else { return None };
    Some(quote!(&#mutability *#name))
}

fn launch(
    rt: &TokenStream,
    function: &syn::ItemFn,
    params: &[Input],
    parsed: &parse::Parsed,
    generics: Option<TokenStream>,
) -> TokenStream {
    let generics = generics.iter();
    let own = |name: &str| syn::Ident::new(name, Span::mixed_site());
    let (args, native, result) = (own("args"), own("native"), own("result"));
    let (host_exprs, host_values) = hosts(parsed);
    let host_names: Vec<_> = (0..host_values.len()).map(native::host_variable).collect();

    let [mut anchors, mut packing, mut unpacking, mut identifying, mut publishing] = [const { Vec::new() }; 5];
    for (index, (param, &kept)) in params.iter().zip(&parsed.kept).enumerate() {
        let (Input { name, ty, pat }, reborrowed) = (param, reborrowed(param));
        let (rt, held) = (syntax::located(rt, ty.span()), own(&format!("argument_{index}")));
        if !kept {
            // The parameter may be moved into a `host!`, so its fields are noted before those are evaluated.
            let target = if reborrowed.is_some() { quote!(&*#name) } else { quote!(&#name) };
            anchors.push(quote!((&#rt::Unused(#target)).anchor(&mut #args);));
            continue;
        }
        let value = reborrowed.clone().unwrap_or(quote!(#name));
        packing.push(quote_spanned!(ty.span()=> let mut #held = #value; <#ty as #rt::KernelArg>::pack_mut(&mut #held, &mut #args);));
        let value = reborrowed.unwrap_or(quote!(#held));
        unpacking.push(quote!(let #pat = #value;));
        if matches!(ty, syn::Type::Reference(reference) if reference.mutability.is_some()) {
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
