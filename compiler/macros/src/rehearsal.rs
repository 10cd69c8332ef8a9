//! A copy of a function's body that rustc checks and that never runs.
//!
//! The checker sees only code that has `#[func]`, and the parser knows some things by their names alone. In this copy rustc
//! proves that it chose what they will: each assumption becomes code that fails to build, at the user's line, if it is
//! false. The copy stands after an endless loop, so its types are checked and its borrows are not.

use std::collections::{BTreeMap, BTreeSet};

use eddy_syntax::parse::{self, LinkTarget, Parsed, name_of};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote_spanned};

use crate::links::{located, mentions};
use crate::{offers, shadows};

/// The copy, and what it finds out.
#[derive(Default)]
pub struct Rehearsal {
    /// A statement.
    pub code: TokenStream,
    /// Each call by a path, with the variable whose type `code` makes that of the function.
    callees: Vec<(Key, syn::Ident)>,
}

/// What tells a path from the others in its function.
type Key = (usize, usize, Vec<String>);

fn key(path: &syn::Path) -> Key {
    let start = path.segments.last().expect("a path has a segment").ident.span().start();
    (start.line, start.column, path.segments.iter().map(|segment| name_of(&segment.ident)).collect())
}

impl Rehearsal {
    /// `prelude` binds the parameters. A copy can tell of its callees only if it stands outside all generic code.
    pub fn new(
        parsed: &Parsed,
        prelude: TokenStream,
        body: &syn::Block,
        output: &syn::ReturnType,
        names_callees: bool,
    ) -> Self {
        let linked = parsed.links.iter().filter_map(|link| match &link.target {
            LinkTarget::Callee(path) | LinkTarget::Default(path) | LinkTarget::Glam(path) => Some(key(path)),
            LinkTarget::Resolved(path) => Some(key(&path.path)),
            _ => None,
        });
        let rt = crate::runtime();
        let (linked, lookup) = (linked.collect(), quote!(#rt::lookup));
        let mut copier = Copier {
            lookup,
            linked,
            names_callees,
            callees: Vec::new(),
            methods: BTreeMap::new(),
            variants: Vec::new(),
        };
        let mut body = body.clone();
        copier.visit_block_mut(&mut body);
        let closure = match output {
            // Each closure has a type of its own, so the copy's cannot be the one that the function returns.
            syn::ReturnType::Type(_, ty) if let syn::Type::ImplTrait(opaque) = &**ty => {
                let bound = opaque.bounds.iter().find(|bound| matches!(bound, syn::TypeParamBound::Trait(_)));
                quote!(|| { loop {} let _: &(dyn #bound) = &#body; loop {} })
            }
            _ if mentions(output.to_token_stream(), "impl") => quote!(|| { loop {} #body }),
            _ => quote!(|| #output { loop {} #body }),
        };
        let rivals = copier.methods.iter().map(|(&arity, names)| {
            let (lookup, module, params) = (&copier.lookup, module(arity), vec![quote!(()); arity]);
            let methods = names.values().map(|name| quote!(#name(#(#params)*)));
            quote!(#lookup::rivals!(#module, #(#methods)*);)
        });
        let code = quote! {
            if false {
                #[allow(warnings, unused, unreachable_code, unreachable_pub, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
                {
                    #(#rivals)*
                    loop {}
                    #prelude
                    let _ = #closure;
                }
            }
        };
        Self { code, callees: copier.callees }
    }

    /// Gives a copy that stands outside its function the lints that these attributes allow.
    pub fn allowing<'a>(mut self, attrs: impl IntoIterator<Item = &'a syn::Attribute>) -> Self {
        let lists = attrs.into_iter().filter_map(|attr| attr.meta.require_list().ok());
        let lints = lists.filter(|it| it.path.is_ident("allow") || it.path.is_ident("expect")).map(|it| &it.tokens);
        let code = self.code;
        self.code = quote!(#(#[allow(#lints)])* let () = #code;);
        self
    }

    /// The statements that declare the variables of [`Self::callees`].
    pub fn variables(&self) -> impl Iterator<Item = TokenStream> {
        self.callees.iter().map(|(_, variable)| quote!(let #variable = ::core::marker::PhantomData;))
    }

    /// An expression for the full name of the function that rustc calls by this path, as an `Option`.
    pub fn callee(&self, rt: &TokenStream, path: &syn::Path) -> TokenStream {
        let whole = key(path);
        let mut variables = self.callees.iter().filter(|(other, _)| *other == whole).map(|(_, variable)| variable);
        // A macro can repeat one path for several types.
        match (variables.next(), variables.next()) {
            (Some(variable), None) => quote!(::core::option::Option::Some(#rt::lookup::full_name(#variable))),
            _ if let Some(name) = path.get_ident().filter(|name| shadows::is_unmarked_here(name)) => {
                let name = name_of(name);
                quote!(::core::option::Option::Some(::core::concat!(::core::module_path!(), "::", #name)))
            }
            _ => quote!(::core::option::Option::None),
        }
    }
}

fn module(arity: usize) -> syn::Ident {
    format_ident!("__eddy_with_{arity}_arguments")
}

struct Copier {
    lookup: TokenStream,
    /// The callees that are no variables to the parser.
    linked: BTreeSet<Key>,
    names_callees: bool,
    callees: Vec<(Key, syn::Ident)>,
    /// The methods that are called, by their number of arguments.
    methods: BTreeMap<usize, BTreeMap<String, syn::Ident>>,
    /// The checks of each `Some` and `None` in the patterns of the block that is being copied.
    variants: Vec<TokenStream>,
}

impl Copier {
    /// The path of the runtime's module, for errors at `span`.
    fn lookup(&self, span: Span) -> TokenStream {
        located(&self.lookup, span)
    }

    /// The proof that `subject.method(..)` means a method that kernels know, among those that are offered as `name`.
    fn check(&mut self, subject: TokenStream, method: &syn::Ident, name: &str, arity: usize) -> TokenStream {
        let (span, lookup) = (method.span(), self.lookup(method.span()));
        let (name, module) = (offers::name(&crate::runtime(), name), module(arity));
        let args = vec![quote!(#lookup::any()); arity];
        self.methods.entry(arity).or_default().insert(name_of(method), method.clone());
        quote_spanned!(span=> #lookup::check_method!(#subject, #method, #name, #module, #(#args),*))
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall, name: &str) {
        let (lookup, receiver) = (self.lookup(call.method.span()), &call.receiver);
        let own = syn::Ident::new("receiver", Span::mixed_site().located_at(call.method.span()));
        // Nothing else can give a literal its type, so the checker deals with that.
        let subject = match literal(receiver) {
            Some(syn::Lit::Int(number)) if number.suffix().is_empty() => quote!(0_i32),
            Some(syn::Lit::Float(number)) if number.suffix().is_empty() => quote!(0_f32),
            _ => quote!(*#own),
        };
        let check = self.check(subject, &call.method, name, call.args.len());
        // A move would turn a closure around the call into one that can be called only once.
        *call.receiver = Expr::Verbatim(quote!(({ let #own = &(#receiver); #check; #lookup::another(#own) })));
    }

    fn call(&mut self, call: &mut syn::ExprCall) {
        let Expr::Path(callee) = &*call.func else { return };
        let (span, whole) = (callee.span(), key(&callee.path));
        let lookup = self.lookup(span);
        let checked = match &*Vec::from_iter(whole.2.iter().map(String::as_str)) {
            _ if self.linked.contains(&whole) && self.names_callees => {
                let variable = format_ident!("__eddy_callee_{}", self.callees.len(), span = Span::mixed_site());
                self.callees.push((whole, variable.clone()));
                quote!(#lookup::noting(#variable, #callee))
            }
            // Such a path may mean a trait's method, as a call on a value does.
            [owner, _] if self.linked.contains(&whole) && is_built_in(owner) && !call.args.is_empty() => {
                let (owner, method) = (&callee.path.segments[0], &callee.path.segments[1].ident);
                let check = self.check(quote!(#lookup::any::<#owner>()), method, &name_of(method), call.args.len() - 1);
                quote!(({ #check; #callee }))
            }
            _ if self.linked.contains(&whole) => return,
            ["Some"] => quote_spanned!(span=> ({ #lookup::check_some!(#callee); #callee })),
            [.., "Default", "default"] => {
                let mut named = callee.path.clone();
                named.segments.pop();
                named.segments.pop_punct();
                quote_spanned!(span=> ({ let _ = <#lookup::Vacant as #named>::default; #callee }))
            }
            // The parser took it for a variable, and a function has no address.
            [name] if name.starts_with(char::is_lowercase) && *name != "par" => {
                quote_spanned!(span=> ({ let _ = &raw const #callee; #callee }))
            }
            _ => return,
        };
        *call.func = Expr::Verbatim(checked);
    }

    /// The parser takes `par`, `rev` and the like in the head of a `for` loop for Eddy's and for `Iterator`'s.
    fn sequence(&mut self, sequence: &mut Expr) {
        let lookup = self.lookup(sequence.span());
        match sequence {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => self.sequence(expr),
            Expr::Call(call) if matches!(&*call.func, Expr::Path(it) if key(&it.path).2.last().is_some_and(|last| last == "par")) =>
            {
                call.args.iter_mut().for_each(|indices| self.sequence(indices));
                *sequence = Expr::Verbatim(quote!(#lookup::parallel(#sequence)));
            }
            Expr::MethodCall(call)
                if ["rev", "step_by", "enumerate", "into_iter"].iter().any(|it| call.method == it) =>
            {
                self.sequence(&mut call.receiver);
                call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                let (receiver, require) =
                    (&call.receiver, if call.method == "into_iter" { quote!(iterable) } else { quote!(iterator) });
                *call.receiver = Expr::Verbatim(quote!(#lookup::#require(#receiver)));
            }
            Expr::MethodCall(call) if call.method == "iter" || call.method == "iter_mut" => {
                self.visit_expr_mut(&mut call.receiver);
                self.method_call(call, &format!("for {}", call.method));
            }
            _ => self.visit_expr_mut(sequence),
        }
    }

    /// What a macro evaluates, and the proof that it is the one that the parser took it for.
    fn macro_call(&mut self, call: &syn::Macro) -> TokenStream {
        let (path, name, span) = (&call.path, key(&call.path).2.pop().unwrap_or_default(), call.path.span());
        let lookup = self.lookup(span);
        let (sample, operands) = match name.trim_start_matches("debug_") {
            "host" => return quote_spanned!(span=> ({ #path!(@eddy); #call })),
            "cfg" => (quote!(all()), 0),
            "matches" => (quote!((), ()), 0),
            "assert" => (quote!(true), 1),
            "assert_eq" | "assert_ne" => (quote!(0, 0), 2),
            _ => (quote!(), 0),
        };
        let mut args = match &*name {
            "matches" => Vec::from_iter(parse::matches_as_match(call)),
            "cfg" => Vec::new(),
            _ => parse::arguments(call).unwrap_or_default(),
        };
        args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
        let (operands, shown) = args.split_at(operands.min(args.len()));
        let test = if let [left, right] = operands { quote!((#left) == (#right)) } else { quote!((#(#operands)*)) };
        let values = shown.iter().map(|arg| if let Expr::Assign(named) = arg { &named.right } else { arg });
        let rest = match &*name {
            "cfg" => quote!(false),
            "matches" => quote!((#(#args)*)),
            "panic" | "unreachable" => quote!(#(let _ = &(#values);)* loop {}),
            _ => quote!(let _ = #test; #(let _ = &(#values);)*),
        };
        // A glob that differs from a macro further out is ambiguous.
        quote!(({ if false { use #lookup::kernels_have_only_the_standard_macros::*; #path!(#sample); } #rest }))
    }
}

/// Whether a type is named like a float, a vector or a matrix, to which glam's and Eddy's traits give methods.
fn is_built_in(name: &str) -> bool {
    let stem = name.trim_end_matches('A').trim_end_matches(['2', '3', '4']);
    ["f32", "f64"].contains(&name) || ["Vec", "IVec", "UVec", "DVec", "Mat"].contains(&stem) && stem != name
}

fn literal(expr: &Expr) -> Option<&syn::Lit> {
    match expr {
        Expr::Lit(it) => Some(&it.lit),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => literal(expr),
        _ => None,
    }
}

impl VisitMut for Copier {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Macro(call) => *expr = Expr::Verbatim(self.macro_call(&call.mac)),
            Expr::ForLoop(it) => {
                self.sequence(&mut it.expr);
                self.visit_block_mut(&mut it.body);
            }
            Expr::Path(path) if path.path.is_ident("None") => {
                let lookup = self.lookup(path.span());
                *expr = Expr::Verbatim(quote!(({ #lookup::check_none!(#path); #path })));
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                match expr {
                    Expr::MethodCall(call) => self.method_call(call, &name_of(&call.method)),
                    Expr::Call(call) => self.call(call),
                    // rustc checks the borrows of each closure on its own.
                    Expr::Closure(syn::ExprClosure { body, .. }) => **body = Expr::Verbatim(quote!({ loop {} #body })),
                    _ => {}
                }
            }
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        match statement {
            syn::Stmt::Item(_) => {}
            syn::Stmt::Macro(call) => {
                *statement = syn::Stmt::Expr(
                    Expr::Verbatim(self.macro_call(&call.mac)),
                    call.semi_token.or_else(|| {
                        matches!(call.mac.delimiter, syn::MacroDelimiter::Brace(_))
                            .then(|| parse_quote_spanned!(call.span()=> ;))
                    }),
                )
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = std::mem::take(&mut self.variants);
        visit_mut::visit_block_mut(self, block);
        let checks = std::mem::replace(&mut self.variants, outer);
        block.stmts.insert(0, syn::Stmt::Expr(Expr::Verbatim(quote!(#(#checks;)*)), None));
    }

    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        let lookup = self.lookup(pat.span());
        match pat {
            syn::Pat::Ident(syn::PatIdent { ident, .. }) if ident == "None" => {
                self.variants.push(quote!(#lookup::check_none!(#ident)));
            }
            syn::Pat::TupleStruct(syn::PatTupleStruct { path, .. }) if path.is_ident("Some") => {
                self.variants.push(quote!(#lookup::check_some!(#path)));
            }
            syn::Pat::Const(_) | syn::Pat::Range(_) => return,
            _ => {}
        }
        visit_mut::visit_pat_mut(self, pat);
    }

    /// rustc evaluates the constants in types itself.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}
