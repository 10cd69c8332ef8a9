//! The attributes and derives of Eddy. Use them through `eddy_runtime` or `bevy_eddy`.
//!
//! The macros know no types. They keep each function as ordinary Rust, and put beside it its syntax tree and code
//! through which rustc answers the compiler's questions. Each row imports only from the rows below it.
//!
//! | module | job |
//! |---|---|
//! | `kernel`, `func`, `derive` | The expansion of each macro |
//! | `unsupported` | The refusal of allocation and recursion |
//! | `facts` | What rustc knows about a type's traits and members |
//! | `links` | A function's stored form: its tree, and the table that resolves its names |
//! | `float_functions`, `host_only` | Links to functions such as `ops::sin`; members that kernels cannot use |
//! | `checked_copy` | A copy of a body in which rustc checks that each call means what the compiler will take it to |
//! | `offers`, `native`, `watch` | The methods that this check accepts; the native body; registrations for hot reload |
//! | `source` | The few facts that only the text of the source file has |
//! | `syntax`, `runtime` | Helpers for tokens; the path of the runtime |

mod checked_copy;
mod derive;
mod facts;
mod float_functions;
mod func;
mod host_only;
mod kernel;
mod links;
mod native;
mod offers;
mod runtime;
mod source;
mod syntax;
mod unsupported;
mod watch;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;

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

/// Lets fields hold a struct or an enum of plain data, and kernels take it as an argument.
#[proc_macro_derive(Element, attributes(eddy_item))]
pub fn derive_element(item: TokenStream) -> TokenStream {
    derived(item, derive::element)
}

/// Lets kernels take a struct of fields and plain data. They can read its plain members only.
///
/// A member of any other type, such as a `String` or Bevy's `Handle`, is for the host only. A kernel that uses one
/// outside `host!` is refused, and so is a snapshot unless the member is marked `#[snapshot(skip)]`.
///
/// A member that is marked `#[snapshot(skip)]` stays out of snapshots. Of one that is marked `#[snapshot(zeroed)]`
/// they hold all but its fields' elements, so a restore leaves those zero.
#[proc_macro_derive(KernelArg, attributes(eddy_item, snapshot))]
pub fn derive_kernel_arg(item: TokenStream) -> TokenStream {
    derived(item, derive::kernel_arg)
}

fn derived(item: TokenStream, derive: fn(&syn::DeriveInput) -> syn::Result<Tokens>) -> TokenStream {
    let input = syn::parse_macro_input!(item);
    let watched = watch::data(&runtime::path(), &input);
    derive(&input).map_or_else(syn::Error::into_compile_error, |derived| quote!(#derived #watched)).into()
}

/// On an error the item is emitted too, with its companion type, so that its callers and the editor keep working.
fn attribute(item: TokenStream, expand: impl FnOnce(&syn::Item) -> syn::Result<Tokens>) -> TokenStream {
    let item: syn::Item = syn::parse_macro_input!(item);
    let expanded =
        eddy_syntax::parse::require_hygiene().and_then(|()| unsupported::refuse(&item)).and_then(|()| expand(&item));
    let fallback = |error: syn::Error| {
        let rt = runtime::path();
        let companion = match &item {
            syn::Item::Fn(function) if function.sig.receiver().is_none() => {
                links::companion(&rt, function, quote!(#rt::lookup::any()))
            }
            _ => quote!(),
        };
        let (error, item) = (error.into_compile_error(), native::item(&rt, item));
        quote!(#error #item #companion)
    };
    expanded.unwrap_or_else(fallback).into()
}
