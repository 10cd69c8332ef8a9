//! Generates the stored form of a function: its syntax tree as bytes, and its link table.
//!
//! The tree holds an index wherever the source names a type, a constant or a function. The link table is a Rust
//! function with an expression for each index, such as `constant_link(GRAVITY)`, so rustc resolves the names.

use std::collections::BTreeSet;

use eddy_syntax::parse::{
    LinkSource, LinkTarget, Parsed, is_capitalised, is_importable, last_name, name_of, split_last, split_type,
};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

use crate::checked_copy::CheckedCopy;
use crate::source::{self, declarations};
use crate::syntax::{Detach, bare_trait, cfgs, located};
use crate::{float_functions, watch};

/// What a link table needs to know about the context of its function.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The `impl` block that the function is in.
    pub owner: Option<&'a syn::ItemImpl>,
    /// The parameters that `host!` expressions can use.
    pub inputs: Vec<&'a syn::PatType>,
    /// The checked copy of the body, if it goes in the link table.
    pub copy: CheckedCopy,
    /// The function's lifetime parameters, which that copy may name.
    pub lifetimes: Vec<&'a syn::Lifetime>,
}

/// An expression of type `Item`.
pub fn item(rt: &TokenStream, parsed: &Parsed, surroundings: &Surroundings) -> TokenStream {
    let tree = Literal::byte_string(&eddy_syntax::encode(std::slice::from_ref(&parsed.function)));
    let lines = source_lines(&parsed.function).into_iter().map(|(number, text)| quote!((#number, #text)));
    let owner = surroundings.owner.map(|block| &*block.self_ty);
    let links = parsed.links.iter().map(|link| {
        let mut entry: syn::Expr = syn::parse2(scoped(link, entry(rt, &link.target, surroundings)))
            .expect("an entry is built from parsed syntax");
        Detach { owner }.visit_expr_mut(&mut entry);
        entry
    });
    let (variables, copy) = (surroundings.copy.variables(), &surroundings.copy.code);
    let lifetimes = surroundings.lifetimes.iter();
    let table = |imports| {
        quote! {
            #[allow(warnings, clippy::all, clippy::pedantic)]
            fn __eddy_links<#(#lifetimes),*>() -> ::std::vec::Vec<#rt::Link> {
                #imports
                #(#variables)*
                #copy
                ::std::vec![#(#links),*]
            }
        }
    };
    let links = match surroundings.owner.filter(|_| !copy.is_empty()) {
        // The copy needs `Self`, and the trait that an `impl` block has in scope.
        Some(block) => {
            let (mut ty, (params, _, predicates)) = ((*block.self_ty).clone(), block.generics.split_for_impl());
            let implemented = bare_trait(block).filter(|path| path.segments.len() > 1).into_iter();
            let (table, own) = (table(quote!(#(use #implemented as _;)*)), &block.self_ty);
            let lifetimes = &surroundings.lifetimes;
            Detach { owner: None }.visit_type_mut(&mut ty);
            quote!({
                #[allow(warnings)]
                trait __EddyLinks { fn __eddy_links<#(#lifetimes),*>() -> ::std::vec::Vec<#rt::Link>; }
                impl #params __EddyLinks for #own #predicates { #table }
                <#ty as __EddyLinks>::__eddy_links
            })
        }
        None => {
            let table = table(quote!());
            quote!({ #table __eddy_links })
        }
    };
    quote!(#rt::Item { tree: #tree, file: ::core::file!(), lines: &[#(#lines),*], links: #links })
}

/// The lines that the function's nodes start on, for errors to show.
fn source_lines(function: &eddy_syntax::Function) -> Vec<(u32, String)> {
    let spans = function.exprs.iter().map(|expr| expr.span).chain(function.pats.iter().map(|pat| pat.span));
    let wanted: BTreeSet<u32> = spans.chain([function.span]).map(|span| span.line).collect();
    let file = source::File::of(Span::call_site());
    let line = |number: u32| Some((number, file.lines.get(number.checked_sub(1)? as usize)?.clone()));
    wanted.into_iter().filter_map(line).collect()
}

/// Puts `inner` where it sees the items that the link's source sees.
pub fn scoped(link: &LinkSource, inner: impl ToTokens) -> TokenStream {
    let wrap = |inner, items: &Vec<syn::Item>| quote!({ #(#[allow(unused)] #items)* #inner });
    link.scopes.iter().rev().fold(inner.into_token_stream(), wrap)
}

/// Declares the companion type of a function. It has the function's name, so `use` imports both, and it leads to
/// `item`.
pub fn companion(rt: &TokenStream, function: &syn::ItemFn, item: TokenStream) -> TokenStream {
    let (vis, name) = (&function.vis, &function.sig.ident);
    let mark = float_functions::mark_if_generic(rt, function);
    quote! {
        #mark

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis struct #name {}

        #[diagnostic::do_not_recommend]
        impl #rt::Callee for #name {
            fn link() -> #rt::Link {
                #rt::Link::Function(#item)
            }
        }
    }
}

/// Adds `item` to the registry of methods under `key`. `member` is the member of an `impl` block that it stands for.
pub fn register(
    rt: &TokenStream,
    member: Option<&syn::ImplItemFn>,
    key: &str,
    origin: &TokenStream,
    item: TokenStream,
    facts: TokenStream,
) -> TokenStream {
    let cfgs = member.into_iter().flat_map(|member| cfgs(&member.attrs));
    let function = member.map(|member| &member.sig.ident).filter(|name| name_of(name) == key);
    let watched = function.map(|name| watch::item(rt, name, quote!(#rt::Link::Function(&__EDDY_METHOD.item))));
    quote!(#(#cfgs)* const _: () = {
        static __EDDY_METHOD: #rt::Method = #rt::Method { name: #key, origin: #rt::Origin::#origin, item: #item, facts: #facts };
        #rt::submit! { #rt::Registered(&__EDDY_METHOD) }
        #watched
    };)
}

/// An expression of type `Link`, in which rustc resolves `target`.
fn entry(rt: &TokenStream, target: &LinkTarget, surroundings: &Surroundings) -> TokenStream {
    let called = |path| surroundings.copy.callee(rt, path);
    let direct = |path| {
        let called = called(path);
        quote!(<#path as #rt::Callee>::link_if(#called))
    };
    let is_declared_callee = |name| declarations::function_marks(name).contains(&true);
    match target {
        LinkTarget::Type(ty) => quote!(#rt::type_link::<#ty>()),
        LinkTarget::AnyType(ty) => quote!({
            use #rt::{HasType as _, NoType as _};
            (&::core::marker::PhantomData::<#ty>).type_link()
        }),
        // A `use` of a name that a macro has declared is ambiguous with a glob import, such as Bevy's `Node`. So an
        // item that the same file declares is named directly.
        LinkTarget::Bare(path) | LinkTarget::Constructor(path)
            if let Some(is_generic) = path.get_ident().and_then(declarations::is_generic_type) =>
        {
            let (name, link) = (path.get_ident().map(name_of), quote!(#rt::type_link::<#path>()));
            if is_generic { quote!(#path!(#name, #link)) } else { link }
        }
        LinkTarget::Callee(path) | LinkTarget::Uncalled(path) if path.get_ident().is_some_and(is_declared_callee) => {
            direct(path)
        }
        LinkTarget::Bare(path) => unless_generic(rt, path, path, quote!(#rt::type_link::<#path>())),
        LinkTarget::Constructor(path) => {
            let link =
                quote_spanned!(path.span()=> #rt::constructor_link(|value| ::core::matches!(*value, #path { .. })));
            unless_generic(rt, path, path, link)
        }
        LinkTarget::Constant(syn::Expr::Path(syn::ExprPath { qself: None, path, .. }))
            if let Some(owner) = generic_enum_of(path) =>
        {
            let link = quote!(#rt::constant_link(#path));
            match owner.get_ident().and_then(declarations::is_generic_enum) {
                Some(_) => {
                    let name = written(path);
                    quote!(#owner!(#name, #link))
                }
                None => unless_generic(rt, &owner, path, link),
            }
        }
        LinkTarget::Constant(expr) => quote!(#rt::constant_link(#expr)),
        // A type's member cannot be a new variable in a pattern, so only the file can tell whether it is a constant.
        LinkTarget::IfConstant(path) if split_type(path).is_some() => {
            let is_constant = path.segments.last().is_some_and(|last| declarations::declares(&["const"], &last.ident));
            if is_constant && declarations::function_marks(&path.segments[path.segments.len() - 1].ident).is_empty() {
                quote!(#rt::constant_link(#path))
            } else {
                quote!(#rt::Link::Foreign)
            }
        }
        // If the name is a new variable, nothing gives the value a type, and `Pattern::link` takes it to be `Binding`.
        LinkTarget::IfConstant(path) => {
            let mut path = path.clone();
            path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
            let (import, name) = match path.get_ident() {
                Some(name) => (quote!(), quote!(#name)),
                None => (quote!(use #path as __eddy_name;), quote!(__eddy_name)),
            };
            quote!({
                use #rt::IsConstant as _;
                #import
                let (__eddy_type, __eddy_getter) = (::core::marker::PhantomData, ::core::marker::PhantomData);
                let _ = || match #rt::lookup::value_of(__eddy_type) {
                    #name => #rt::infer(__eddy_getter, move || #name),
                    _ => {}
                };
                #rt::Pattern(__eddy_type, __eddy_getter).link()
            })
        }
        LinkTarget::Resolved(path) => {
            let called = called(&path.path);
            quote!(#called.map_or(#rt::Link::Foreign, #rt::Link::Resolved))
        }
        LinkTarget::Entry(entry) => quote!(#entry),
        LinkTarget::Glam(path) => quote!(#rt::glam_link(#path)),
        LinkTarget::Default(path) => {
            let called = called(path);
            quote!({
                use #rt::{GivesAnything as _, GivesOneType as _, Unmarked as ThisFunction};
                {
                    use #path as ThisFunction;
                    <(ThisFunction, ()) as #rt::InModule>::link((&#rt::Nullary(#path)).name(), #called)
                }
            })
        }
        // The module is the standard library's if it also has a witness, which is a type that only that module has.
        LinkTarget::Callee(path) | LinkTarget::Uncalled(path)
            if let Some((module, witness, args)) = standard_module(path) =>
        {
            let (name, called) = (last_name(path), called(path));
            quote_spanned!(path.span()=> {
                use #rt::{Unmarked as ThisFunction, witnesses::#witness};
                {
                    use #path as ThisFunction;
                    {
                        use #module::*;
                        <(ThisFunction, #witness #args) as #rt::InModule>::link(#name, #called)
                    }
                }
            })
        }
        // A `use` of a name that is also a crate's would be ambiguous.
        LinkTarget::Callee(path) | LinkTarget::Uncalled(path) if path.get_ident().is_some_and(is_crate) => direct(path),
        // Such a `use` is ambiguous with a glob import if a macro has declared the name, as it may have a constant's.
        LinkTarget::Uncalled(path) if path.get_ident().is_some_and(|name| declarations::declares(&["const"], name)) => {
            quote!(<#rt::Uncalled as #rt::Callee>::link())
        }
        LinkTarget::Callee(path) | LinkTarget::Uncalled(path) if float_functions::is_one(&last_name(path)) => {
            float_functions::link(rt, path, called(path))
        }
        // A name that the file does not declare may be a misspelt variable, and a `use` of it would hide rustc's advice.
        LinkTarget::Uncalled(path)
            if path.get_ident().is_some_and(|name| !declarations::declares(&["fn", "use"], name)) =>
        {
            direct(path)
        }
        // A function that has no companion type leaves the outer `ThisFunction` visible. For a call, rustc then shows the
        // message of the `Callee` trait.
        LinkTarget::Callee(path) | LinkTarget::Uncalled(path) => {
            let called = called(path);
            let fallback = match target {
                LinkTarget::Callee(_) => quote_spanned!(path.span()=> struct ThisFunction {}),
                _ => quote_spanned!(path.span()=> use #rt::Uncalled as ThisFunction;),
            };
            quote_spanned!(path.span()=> {
                #fallback
                {
                    use #path as ThisFunction;
                    <ThisFunction as #rt::Callee>::link_if(#called)
                }
            })
        }
        LinkTarget::Host(expr) => {
            let inputs = surroundings.inputs.iter().map(|syn::PatType { pat, ty, .. }| quote!(#pat: #ty));
            let rt = located(rt, expr.span());
            // The closure is never called. It only makes rustc infer the expression's type.
            quote_spanned!(expr.span()=> {
                let __eddy_type = ::core::marker::PhantomData;
                let _ = |#(#inputs),*| #rt::infer(__eddy_type, #expr);
                #rt::host_link(__eddy_type)
            })
        }
    }
}

fn written(path: &syn::Path) -> String {
    Vec::from_iter(path.segments.iter().map(|segment| name_of(&segment.ident))).join("::")
}

/// An expression that is `link`, or if `ty` is generic the template that is named as `path` is.
///
/// A generic type has a macro of the same name, which `use` imports too. For any other type the outer macro stays visible.
/// The dummy struct keeps the macro call from blocking the resolution of that import.
fn unless_generic(rt: &TokenStream, ty: &syn::Path, path: &syn::Path, link: TokenStream) -> TokenStream {
    let name = written(path);
    quote!({
        use #rt::concrete_type as __eddy_type;
        {
            use #ty as __eddy_type;
            {
                struct __Eddy;
                __eddy_type!(#name, #link)
            }
        }
    })
}

/// The type in `Type::Name`, if that may be a variant of a generic enum, whose arguments a link table cannot infer.
fn generic_enum_of(path: &syn::Path) -> Option<syn::Path> {
    let (owner, name) = split_type(path).filter(|(owner, _)| is_importable(owner))?;
    let last = path.segments.last().filter(|last| last.arguments.is_none())?;
    let may_be = match owner.get_ident().filter(|owner| declarations::declares(&["struct", "enum", "type"], owner)) {
        Some(owner) => declarations::is_generic_enum(owner) == Some(true),
        None => is_capitalised(&last.ident) && name.contains(char::is_lowercase),
    };
    may_be.then_some(owner)
}

/// The module of a function such as `mem::swap`, with a type of the standard module of that name.
fn standard_module(path: &syn::Path) -> Option<(syn::Path, TokenStream, TokenStream)> {
    let (module, _) = split_last(path)?;
    let (witness, args) = match &*last_name(&module) {
        "mem" => (quote!(Discriminant), quote!(<()>)),
        "cmp" => (quote!(Reverse), quote!(<()>)),
        "array" => (quote!(TryFromSliceError), quote!()),
        _ => return None,
    };
    Some((module, witness, args))
}

fn is_crate(name: &syn::Ident) -> bool {
    let name = name.to_string();
    let is_dependency = |name: &str| proc_macro_crate::crate_name(name).is_ok();
    ["std", "core"].contains(&&*name) || is_dependency(&name) || is_dependency(&name.replace('_', "-"))
}
