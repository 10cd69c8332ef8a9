//! Code through which rustc reports what a type has besides `#[func]`s: derived traits, and members that hide a trait's.

use eddy_syntax::parse::name_of;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{DeriveInput, Meta, Token, parse_quote};

use crate::links::{Detach, mentions};
use crate::{rivals, source};

/// The derives that a kernel can stand in for, each with the attribute that other crates' versions of it take.
const DERIVES: [(&str, &str); 6] = [
    ("Clone", "clone"),
    ("Debug", "debug"),
    ("Default", "default"),
    ("PartialEq", "partial_eq"),
    ("PartialOrd", "partial_ord"),
    ("Ord", "ord"),
];

/// The bounds that `i32` meets.
const OF_INTEGERS: &str = "Copy Clone Default Debug Send Sync Sized PartialEq Eq PartialOrd Ord Element KernelArg \
                           Add Sub Mul Div Rem Neg Not BitAnd BitOr BitXor";

/// The standard traits that take any type as their argument.
const WITH_OPERAND: &str = "From Index IndexMut PartialEq PartialOrd Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";

fn is_among(names: &str, path: &syn::Path) -> bool {
    let name = path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
    names.split(' ').any(|known| known == name.trim_end_matches("Assign"))
}

/// An expression of type `Traits`. `default` gives the function behind `Default::default()`, if there is one.
pub fn traits(rt: &TokenStream, input: &DeriveInput, default: &TokenStream) -> TokenStream {
    let mut derives = Vec::new();
    let written = source::attributes_of(&input.ident);
    written.iter().chain(&input.attrs).for_each(|attr| add_derives(&attr.meta, &quote!(), &mut derives));
    if let syn::Data::Struct(data) = &input.data {
        let options = data.fields.iter().flat_map(|field| &field.attrs).chain(&input.attrs);
        let has_options = |name| {
            DERIVES.iter().any(|&(it, option)| it == name && options.clone().any(|attr| attr.path().is_ident(option)))
        };
        derives.retain(|&(name, _)| !has_options(name));
    }
    let count = if derives.iter().any(|&(name, _)| name == "Ord") { 6 } else { 3 };
    let names =
        ["clone", "default", "into", "min", "max", "clamp"].map(|name| syn::Ident::new(name, Span::call_site()));
    let (ident, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
    let sample = sample(&input.generics, &parse_quote!(#ident #arguments));
    let has_member = own_members(rt, sample.clone(), &names[..count]);
    let drops = sample.iter().map(|sample| implements(sample, &quote!(::core::ops::Drop)));
    let derives =
        derives.iter().map(|(name, conditions)| quote!(if ::core::cfg!(all(#conditions)) { #name } else { "" }));
    let [line, column] = [ident.span().start().line, ident.span().start().column].map(|it| it as u32);
    quote!(#rt::Traits {
        default: #default,
        derives: const { &[#(#derives),*] },
        has_member: #has_member,
        drops: false #(|| #drops)*,
        position: (#line, #column),
    })
}

/// Adds the standard derives that an attribute lists, each with the conditions of the `cfg_attr`s around it.
fn add_derives(meta: &Meta, conditions: &TokenStream, derives: &mut Vec<(&'static str, TokenStream)>) {
    let Meta::List(list) = meta else { return };
    if list.path.is_ident("cfg_attr")
        && let Ok(parts) = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
        && let Some(condition) = parts.first()
    {
        parts.iter().skip(1).for_each(|part| add_derives(part, &quote!(#conditions #condition,), derives));
    } else if list.path.is_ident("derive") {
        // In a `macro_rules!` some entries are no paths.
        for entry in list.tokens.to_string().replace(char::is_whitespace, "").split(',') {
            let is_standard =
                |root: &str| ["std::", "core::"].iter().any(|it| root.trim_start_matches("::").starts_with(it));
            let name = if is_standard(entry) { entry.rsplit("::").next().unwrap_or(entry) } else { entry };
            derives.extend(DERIVES.iter().find(|&&(it, _)| it == name).map(|&(name, _)| (name, conditions.clone())));
        }
    }
}

/// An expression of type `fn() -> Facts`, for a member of an `impl` block.
pub fn of_member(rt: &TokenStream, block: &syn::ItemImpl, member: &syn::ImplItem) -> TokenStream {
    let (name, function) = match member {
        syn::ImplItem::Fn(function) if !crate::is_in_runtime() => (&function.sig.ident, Some(function)),
        syn::ImplItem::Const(constant) if !crate::is_in_runtime() => (&constant.ident, None),
        _ => return quote!(#rt::Facts::default),
    };
    let (method, sample) = (rivals::Method::new(block, name), |ty: &syn::Type| sample(&block.generics, ty));
    let has_double = method.has_double(name, sample(&block.self_ty).is_none());
    let Some((_, implemented, _)) = &block.trait_ else {
        return quote!(|| #rt::Facts { has_double: #has_double, ..#rt::Facts::default() });
    };
    let (mut ty, mut implemented) = ((*block.self_ty).clone(), implemented.clone());
    Detach { owner: None }.visit_type_mut(&mut ty);
    Detach { owner: Some(&ty) }.visit_path_mut(&mut implemented);
    let (is_concrete, is_generic) = (!has_parameters(&block.generics), function.is_some_and(|it| is_generic(&it.sig)));
    let path = match is_concrete && function.is_some() && !is_generic {
        true => quote!(Some(::core::any::type_name_of_val(&<#ty as #implemented>::#name))),
        false => quote!(None),
    };
    // rustc cannot name a generic function without its arguments, and a body that calls its namesake has seen it.
    let is_nameable = !function.is_some_and(|it| is_generic && mentions(it.block.to_token_stream(), &name_of(name)));
    let has_member = match method.may_be_hidden(name, !is_concrete, is_generic) {
        true => quote!(|_| true),
        false => own_members(rt, sample(&ty).filter(|_| is_nameable), std::slice::from_ref(name)),
    };
    let yields = fallbacks(&ty, &implemented).into_iter().filter(|_| is_concrete);
    quote!(|| #rt::Facts {
        path: ::core::option::Option::#path,
        has_member: #has_member,
        yields_literals: false #(|| #yields)*,
        has_double: #has_double,
        supertraits: &[],
    })
}

/// An expression of type `fn() -> Facts`, which tells the names of a trait's functions.
pub fn of_trait(rt: &TokenStream, declaration: &syn::ItemTrait) -> TokenStream {
    let names = declaration.items.iter().filter_map(|item| match item {
        syn::TraitItem::Fn(function) => Some(name_of(&function.sig.ident)),
        _ => None,
    });
    quote!(|| #rt::Facts { has_member: |_name| false #(|| _name == #names)*, ..#rt::Facts::default() })
}

/// The macro through which a trait tells its `impl` blocks the names of the members that it provides. It has the
/// trait's name, so `use` imports both.
pub fn provisions(declaration: &syn::ItemTrait, block: &syn::ItemImpl) -> TokenStream {
    let names = block.items.iter().filter_map(|item| match item {
        syn::ImplItem::Fn(function) if !is_generic(&function.sig) => Some(&function.sig.ident),
        syn::ImplItem::Const(constant) => Some(&constant.ident),
        _ => None,
    });
    let (names, syn::ItemTrait { vis, ident, .. }) = (Vec::from_iter(names), declaration);
    // An exported macro stands at its crate's root, so it needs a name of its own.
    let place = format!(
        "{} {:?} {}",
        ident.span().file(),
        [ident.span(), Span::call_site()].map(|span| span.start()),
        quote!(#(#names)*)
    );
    let own = quote::format_ident!("__eddy_provisions_{:x}_{}", eddy_syntax::name_number(&place), name_of(ident));
    quote! {
        #[doc(hidden)]
        #[allow(non_local_definitions)]
        #[macro_export]
        macro_rules! #own {
            ($ty:ty; $($members:tt)*) => { $($members)*!($ty; #(#names)*) };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #vis use #own as #ident;
    }
}

/// An expression of type `fn() -> Facts`, about the trait of this `impl` block and the members that it provides.
pub fn of_provisions(rt: &TokenStream, block: &syn::ItemImpl) -> TokenStream {
    let (mut path, sample) =
        (block.trait_.clone().expect("it is a trait's").1, sample(&block.generics, &block.self_ty));
    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    if crate::is_in_runtime() || is_among(OF_INTEGERS, &path) {
        return quote!(#rt::Facts::default);
    }
    let (ty, supertraits) = (&sample, path.get_ident().map(source::supertraits).unwrap_or_default());
    let has_member = match path.get_ident().and_then(source::declares_marked_trait) {
        _ if sample.is_none() => quote!(|_| false),
        // To `use`, what a macro has declared is ambiguous with a glob's name.
        Some(true) => quote!(#path!(#ty; #rt::own_members)),
        Some(false) => quote!(|_| false),
        // A trait without `#[func]` has no macro, and leaves the outer one visible.
        None => quote!({
            use #rt::no_provisions as __eddy_trait;
            {
                use #path as __eddy_trait;
                {
                    struct __Eddy;
                    __eddy_trait!(#ty; #rt::own_members)
                }
            }
        }),
    };
    quote!(|| #rt::Facts { has_member: #has_member, supertraits: &[#(#supertraits),*], ..#rt::Facts::default() })
}

/// Whether there are other parameters than lifetimes.
pub fn has_parameters(generics: &syn::Generics) -> bool {
    generics.params.len() > generics.lifetimes().count()
}

/// Whether a function has a type or a const parameter, named or not.
pub fn is_generic(sig: &syn::Signature) -> bool {
    has_parameters(&sig.generics) || mentions(sig.inputs.to_token_stream(), "impl")
}

/// `ty` with `i32` or `1` for each parameter, if those meet the bounds. A bare parameter has no members of its own.
fn sample(generics: &syn::Generics, ty: &syn::Type) -> Option<syn::Type> {
    struct Substitution<'a>(&'a syn::Generics);
    impl VisitMut for Substitution<'_> {
        fn visit_type_mut(&mut self, ty: &mut syn::Type) {
            match ty {
                syn::Type::Path(it) if self.0.type_params().any(|param| it.path.is_ident(&param.ident)) => {
                    *ty = parse_quote!(i32)
                }
                syn::Type::Path(it) if self.0.const_params().any(|param| it.path.is_ident(&param.ident)) => {
                    *ty = syn::Type::Verbatim(quote!(1));
                }
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }

        fn visit_expr_mut(&mut self, length: &mut syn::Expr) {
            if self.0.const_params().any(|param| mentions(length.to_token_stream(), &name_of(&param.ident))) {
                *length = parse_quote!(1);
            }
        }
    }
    let is_met = |bound: &syn::TypeParamBound| match bound {
        syn::TypeParamBound::Trait(syn::TraitBound { path, .. }) => {
            let arguments = path.segments.last().map(|last| last.arguments.to_token_stream().to_string());
            is_among(OF_INTEGERS, path) && arguments.is_none_or(|it| it.is_empty() || it.starts_with("< Output"))
        }
        _ => true,
    };
    let mut predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let fits = generics
        .type_params()
        .all(|param| param.bounds.iter().all(is_met) && *ty.to_token_stream().to_string() != *param.ident.to_string())
        && generics.const_params().all(|param| !mentions(param.ty.to_token_stream(), "bool"))
        && predicates.all(|it| matches!(it, syn::WherePredicate::Type(it) if it.bounds.iter().all(is_met)));
    let mut ty = ty.clone();
    Substitution(generics).visit_type_mut(&mut ty);
    Statics.visit_type_mut(&mut ty);
    fits.then_some(ty)
}

/// Gives every reference and every lifetime argument the lifetime `'static`.
struct Statics;

impl VisitMut for Statics {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }
}

/// A function that tells whether `ty` has a member of its own with one of these names.
fn own_members(rt: &TokenStream, ty: Option<syn::Type>, names: &[syn::Ident]) -> TokenStream {
    ty.map_or(quote!(|_| false), |ty| quote!(#rt::own_members!(#ty; #(#names)*)))
}

/// Whether a concrete type has a trait. A type's own constant comes before a trait's, if its bounds hold.
fn implements(ty: &syn::Type, bound: &TokenStream) -> TokenStream {
    quote!({
        struct __Eddy<T>(T);
        #[allow(dead_code)]
        trait Otherwise { const HOLDS: bool = false; }
        impl<T> Otherwise for __Eddy<T> {}
        #[allow(dead_code, drop_bounds)]
        impl<__T: #bound> __Eddy<__T> { const HOLDS: bool = true; }
        <__Eddy<#ty>>::HOLDS
    })
}

/// The tests for an `impl` like this one, but for the type that a literal falls back to.
fn fallbacks(ty: &syn::Type, implemented: &syn::Path) -> Vec<TokenStream> {
    let fallback = |ty: &dyn ToTokens| match ty.to_token_stream().to_string().as_str() {
        "f32" => Some(parse_quote!(f64)),
        "i8" | "i16" | "i64" | "u8" | "u16" | "u32" | "u64" | "usize" => Some(parse_quote!(i32)),
        _ => None::<syn::Type>,
    };
    let (mut ty, mut implemented) = (ty.clone(), implemented.clone());
    Statics.visit_type_mut(&mut ty);
    Statics.visit_path_mut(&mut implemented);
    let mut tests = Vec::from_iter(fallback(&ty).map(|other| implements(&other, &quote!(#implemented))));
    let is_standard = is_among(WITH_OPERAND, &implemented);
    if let Some(syn::PathArguments::AngleBracketed(list)) =
        implemented.segments.last_mut().map(|last| &mut last.arguments)
        && let Some(other) = fallback(&list.args).filter(|_| is_standard)
    {
        list.args = parse_quote!(#other);
        tests.push(implements(&ty, &quote!(#implemented)));
    }
    tests
}
