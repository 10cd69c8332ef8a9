//! Links the calls of free functions that are named like the methods of `f32`, such as `ops::sin(x)`.
//!
//! A game engine has such functions, with no `#[func]` and so no companion type. The runtime's extension knows them by
//! their full names, which rustc gives for a function's value. The user's own `#[func]` of such a name still comes first.

use eddy_syntax::parse::name_of;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use crate::syntax::{is_generic, mentions};

const NAMES: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 exp_m1 floor fract \
                     hypot ln ln_1p log10 log2 powf rem_euclid round sin sin_cos sinh sqrt tan tanh";

pub fn is_one(name: &str) -> bool {
    NAMES.split(' ').any(|known| known == name)
}

/// An expression of type `Link`. `called` gives the function's full name, or is `None` in generic code.
pub fn link(rt: &TokenStream, path: &syn::Path, mut called: TokenStream) -> TokenStream {
    if mentions(&called, "None") {
        // The dummy struct keeps the macro call from blocking the resolution of the import.
        called = quote!({
            use #rt::lookup::name_of_function as __eddy_name;
            {
                use #path as __eddy_name;
                {
                    struct __Eddy;
                    __eddy_name!(#path)
                }
            }
        });
    }
    quote_spanned!(path.span()=> {
        use #rt::lookup::FloatFunction as ThisFunction;
        {
            use #path as ThisFunction;
            <ThisFunction as #rt::Callee>::link_if(#called)
        }
    })
}

/// Gives a generic function of such a name a macro of that name too, so that [`link`] does not ask for its value.
pub fn mark_if_generic(rt: &TokenStream, syn::ItemFn { vis, sig, .. }: &syn::ItemFn) -> Option<TokenStream> {
    let name = &sig.ident;
    (is_one(&name_of(name)) && is_generic(sig)).then(|| {
        quote! {
            #[doc(hidden)]
            #[allow(unused_imports)]
            #vis use #rt::lookup::name_of_generic as #name;
        }
    })
}
