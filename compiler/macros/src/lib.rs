//! The attributes and derives of Eddy. Use them through `eddy_runtime` or `bevy_eddy`.

mod derive;
mod facts;
mod func;
mod kernel;
mod links;
mod native;
mod offers;
mod rehearsal;
mod rivals;
mod shadows;
mod source;
mod watch;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};

/// Makes a function a kernel: calling it runs it on the device that its fields live on.
///
/// A kernel takes `&Field`, `&mut Field`, `Global`s, `KernelArg` structs and plain data, bare or
/// behind Bevy's `Res`, `ResMut` or `Mut`, and may return plain data. It needs at least one field
/// or `Global`, all on one device. A parameter that only `host!` uses may have any type.
///
/// `#[kernel(f64)]` lets it, and all that it calls, use `f64` at run time, which most GPUs lack.
/// `#[kernel(lazy)]` leaves it out of the warm-up and of `check_kernels`, so that it is checked and compiled at its
/// first launch. That suits a library's kernels, which a game may never launch.
///
/// Errors and faults go to `Device::sync`, or to Bevy's error handler. A launch that fails
/// returns a value of zero bits.
#[proc_macro_attribute]
pub fn kernel(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| match item {
        syn::Item::Fn(function) => kernel::expand(function, &args.into()),
        _ => Err(syn::Error::new_spanned(item, "`#[kernel]` goes on a function")),
    })
}

/// Lets kernels call a function, the members of an `impl` block, or the functions that a trait
/// provides. Host code still can too.
#[proc_macro_attribute]
pub fn func(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| match item {
        _ if !args.is_empty() => Err(syn::Error::new_spanned(Tokens::from(args), "`#[func]` takes no arguments")),
        syn::Item::Fn(function) => func::expand_function(function),
        syn::Item::Impl(block) => func::expand_impl(block),
        syn::Item::Trait(declaration) => func::expand_trait(declaration),
        _ => Err(syn::Error::new_spanned(item, "`#[func]` goes on a function, an `impl` block or a trait")),
    })
}

/// Lets fields hold a struct of plain data or a field-less enum, and kernels take it as an argument.
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    derived(item, derive::element)
}

/// Lets kernels take a struct of fields and plain data. They can read its plain members only.
///
/// A member that is marked `#[snapshot(skip)]` stays out of snapshots. Of one that is marked `#[snapshot(zeroed)]`
/// they hold all but its fields' elements, so a restore leaves those zero.
#[proc_macro_derive(KernelArg, attributes(snapshot))]
pub fn derive_kernel_arg(item: TokenStream) -> TokenStream {
    derived(item, derive::kernel_arg)
}

fn derived(item: TokenStream, derive: fn(&syn::DeriveInput) -> syn::Result<Tokens>) -> TokenStream {
    let input = syn::parse_macro_input!(item);
    let watched = watch::data(&runtime(), &input);
    derive(&input).map_or_else(syn::Error::into_compile_error, |derived| quote!(#derived #watched)).into()
}

/// On an error the item is emitted too, so that its callers and the editor keep working.
fn attribute(item: TokenStream, expand: impl FnOnce(&syn::Item) -> syn::Result<Tokens>) -> TokenStream {
    let mut item: syn::Item = syn::parse_macro_input!(item);
    let expanded = expand(&item);
    let fallback = |error: syn::Error| {
        let error = error.into_compile_error();
        native::rewrite_item(&runtime(), &mut item);
        quote!(#error #item)
    };
    expanded.unwrap_or_else(fallback).into()
}

fn is_in_runtime() -> bool {
    std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "eddy_runtime")
}

/// The path of the module that generated code calls, in whichever crate the user depends on.
fn runtime() -> Tokens {
    let name = ["eddy_runtime", "bevy_eddy"].into_iter().find_map(|name| match crate_name(name).ok()? {
        FoundCrate::Itself => Some(name.to_owned()),
        FoundCrate::Name(renamed) => Some(renamed),
    });
    let name = format_ident!("{}", name.as_deref().unwrap_or("bevy_eddy"));
    quote!(::#name::__private)
}
