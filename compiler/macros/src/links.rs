//! The stored form of a function: its tree as bytes, and the table through which rustc resolves
//! the names in it.

use std::collections::BTreeSet;

use eddy_syntax::parse::{LinkSource, LinkTarget, Parsed, name_of};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

use crate::rehearsal::Rehearsal;
use crate::{source, watch};

/// What surrounds a function.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The `impl` block that it stands in.
    pub owner: Option<&'a syn::ItemImpl>,
    /// The parameters that `host!` expressions can use.
    pub inputs: Vec<&'a syn::PatType>,
    /// The copy of its body, if that is to stand in the link table.
    pub rehearsal: Rehearsal,
    /// Its own lifetime parameters, which that copy may name.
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
    let (variables, rehearsal) = (surroundings.rehearsal.variables(), &surroundings.rehearsal.code);
    let lifetimes = surroundings.lifetimes.iter();
    let table = |imports| {
        quote! {
            #[allow(warnings, clippy::all, clippy::pedantic)]
            fn __eddy_links<#(#lifetimes),*>() -> ::std::vec::Vec<#rt::Link> {
                #imports
                #(#variables)*
                #rehearsal
                ::std::vec![#(#links),*]
            }
        }
    };
    let links = match surroundings.owner.filter(|_| !rehearsal.is_empty()) {
        // The copy needs `Self`, and the trait that an `impl` block has in scope.
        Some(block) => {
            let (mut ty, (params, _, predicates)) = ((*block.self_ty).clone(), block.generics.split_for_impl());
            let mut implemented = block.trait_.clone().map(|(_, path, _)| path).filter(|path| path.segments.len() > 1);
            implemented
                .iter_mut()
                .flat_map(|path| &mut path.segments)
                .for_each(|it| it.arguments = syn::PathArguments::None);
            let implemented = implemented.iter();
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

/// Whether a name stands anywhere among the tokens.
pub fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        proc_macro2::TokenTree::Ident(ident) => name_of(&ident) == name,
        proc_macro2::TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// The lines that the function's nodes start on, for errors to show.
fn source_lines(function: &eddy_syntax::Function) -> Vec<(u32, String)> {
    let spans = function.exprs.iter().map(|expr| expr.span).chain(function.pats.iter().map(|pat| pat.span));
    let wanted: BTreeSet<u32> = spans.chain([function.span]).map(|span| span.line).collect();
    source::with_lines(Span::call_site(), |lines| {
        let line = |number: u32| Some((number, lines.get(number.checked_sub(1)? as usize)?.clone()));
        wanted.into_iter().filter_map(line).collect()
    })
}

/// Puts `inner` where it sees the `const`, `use` and `type` items that the link's source sees.
pub fn scoped(link: &LinkSource, inner: impl ToTokens) -> TokenStream {
    let wrap = |inner, items: &Vec<syn::Item>| quote!({ #(#[allow(unused)] #items)* #inner });
    link.scopes.iter().rev().fold(inner.into_token_stream(), wrap)
}

/// The type of the same name as a function, which `use` imports along with it.
pub fn companion(rt: &TokenStream, function: &syn::ItemFn, item: TokenStream) -> TokenStream {
    let (vis, name) = (&function.vis, &function.sig.ident);
    quote! {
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

/// Adds `item` to the registry of methods, under the `#[cfg]`s among `attrs`.
pub fn register(
    rt: &TokenStream,
    attrs: &[syn::Attribute],
    name: &str,
    origin: &TokenStream,
    item: TokenStream,
    facts: TokenStream,
) -> TokenStream {
    under_cfgs(attrs, registration(rt, name, origin, item, facts))
}

/// As [`register`], for a member of a block.
pub fn register_member(
    rt: &TokenStream,
    member: &syn::ImplItemFn,
    name: &str,
    origin: &TokenStream,
    item: TokenStream,
    facts: TokenStream,
) -> TokenStream {
    let is_function = name == name_of(&member.sig.ident);
    let watched =
        is_function.then(|| watch::item(rt, &member.sig.ident, quote!(#rt::Link::Function(&__EDDY_METHOD.item))));
    let registration = registration(rt, name, origin, item, facts);
    under_cfgs(&member.attrs, quote!(#registration #watched))
}

fn registration(
    rt: &TokenStream,
    name: &str,
    origin: &TokenStream,
    item: TokenStream,
    facts: TokenStream,
) -> TokenStream {
    quote! {
        static __EDDY_METHOD: #rt::Method = #rt::Method { name: #name, origin: #rt::Origin::#origin, item: #item, facts: #facts };
        #rt::submit! { #rt::Registered(&__EDDY_METHOD) }
    }
}

fn under_cfgs(attrs: &[syn::Attribute], items: TokenStream) -> TokenStream {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#cfgs)* const _: () = { #items };)
}

/// Moves `tokens` to where the user's code stands, so that rustc's errors about them point there.
pub fn located(tokens: &TokenStream, span: Span) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.clone().into_iter().map(relocate).collect()
}

fn entry(rt: &TokenStream, target: &LinkTarget, surroundings: &Surroundings) -> TokenStream {
    let called = |path| surroundings.rehearsal.callee(rt, path);
    match target {
        LinkTarget::Type(ty) => quote!(#rt::type_link::<#ty>()),
        LinkTarget::AnyType(ty) => quote!({
            use #rt::{HasType as _, NoType as _};
            (&::core::marker::PhantomData::<#ty>).type_link()
        }),
        // To `use`, what a macro has declared is ambiguous with a glob's name, such as Bevy's `Node`.
        LinkTarget::Bare(path) if let Some(is_generic) = path.get_ident().and_then(source::is_generic) => {
            let (name, link) = (path.get_ident().map(name_of), quote!(#rt::type_link::<#path>()));
            if is_generic { quote!(#path!(#name, #link)) } else { link }
        }
        LinkTarget::Callee(path) if path.get_ident().is_some_and(source::declares_callee) => {
            let called = called(path);
            quote!(<#path as #rt::Callee>::link_if(#called))
        }
        // A generic struct has a macro of its name, which `use` imports too. Any other type leaves the
        // outer one visible. The item keeps the macro's call from holding up that import.
        LinkTarget::Bare(path) => {
            let name = Vec::from_iter(path.segments.iter().map(|segment| name_of(&segment.ident))).join("::");
            quote!({
                use #rt::concrete_type as __eddy_type;
                {
                    use #path as __eddy_type;
                    {
                        struct __Eddy;
                        __eddy_type!(#name, #rt::type_link::<#path>())
                    }
                }
            })
        }
        LinkTarget::Constant(expr) => quote!(#rt::constant_link(#expr)),
        // If the name binds, nothing tells the type of the value, and `Pattern::link` takes it to be `Binding`.
        LinkTarget::IfConstant(name) => quote!({
            use #rt::IsConstant as _;
            let (__eddy_type, __eddy_getter) = (::core::marker::PhantomData, ::core::marker::PhantomData);
            let _ = || match #rt::lookup::value_of(__eddy_type) {
                #name => #rt::infer(__eddy_getter, move || #name),
                _ => {}
            };
            #rt::Pattern(__eddy_type, __eddy_getter).link()
        }),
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
        // The module is the standard library's if it has a type that only that one has.
        LinkTarget::Callee(path) if let Some((module, witness, args)) = standard_module(path) => {
            let (name, called) = (name_of(&path.segments[path.segments.len() - 1].ident), called(path));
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
        // To `use`, a name that is also a crate's is ambiguous.
        LinkTarget::Callee(path) if path.get_ident().is_some_and(is_crate) => {
            let called = called(path);
            quote!(<#path as #rt::Callee>::link_if(#called))
        }
        // A function that has no companion type leaves the outer `ThisFunction` visible, and
        // rustc then shows the message of the `Callee` trait.
        LinkTarget::Callee(path) => {
            let called = called(path);
            quote_spanned!(path.span()=> {
                struct ThisFunction {}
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

/// The module of a function such as `mem::swap`, with a type of the standard module of that name.
fn standard_module(path: &syn::Path) -> Option<(syn::Path, TokenStream, TokenStream)> {
    let mut module = path.clone();
    module.segments.pop();
    module.segments.pop_punct();
    let (witness, args) = match &*name_of(&module.segments.last()?.ident) {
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

/// Makes syntax valid outside its function, where there is no `Self` and no named lifetime.
pub struct Detach<'a> {
    pub owner: Option<&'a syn::Type>,
}

impl VisitMut for Detach<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident != "static" {
            *lifetime = syn::Lifetime::new("'_", lifetime.span());
        }
    }

    fn visit_label_mut(&mut self, _: &mut syn::Label) {}

    fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
        if let (Some(owner), [first, name]) = (self.owner, &*Vec::from_iter(&expr.path.segments))
            && first.ident == "Self"
        {
            *expr = syn::parse_quote!(<#owner>::#name);
        }
        visit_mut::visit_expr_path_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        if let (Some(owner), syn::Type::Path(path)) = (self.owner, &*ty)
            && path.path.is_ident("Self")
        {
            *ty = owner.clone();
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
