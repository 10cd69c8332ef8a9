//! A copy of a function's body that rustc checks and that never runs. A call `v.len()` in it, for example, is preceded
//! by code that fails to build if a trait without `#[func]` gives `v` its `len`.
//!
//! The checker sees only code that has `#[func]`, and the parser knows some things by their names alone. In this copy
//! rustc proves that it chose what they will: each assumption becomes code that fails to build, at the user's line, if
//! it is false. The copy stands after an endless loop, so its types are checked and its borrows are not.

use std::collections::{BTreeMap, BTreeSet};

use eddy_syntax::parse::{self, LinkTarget, Parsed, name_of};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

use crate::source::shadows;
use crate::syntax::{located, mentions};
use crate::{offers, runtime};

/// The copy of a body, and the callees that rustc resolves in it.
#[derive(Default)]
pub struct CheckedCopy {
    /// The statement that holds the copy.
    pub code: TokenStream,
    /// Each call through a path, with a variable to which `code` gives the type of the function that is called.
    callees: Vec<(Key, syn::Ident)>,
}

/// The position and the segments of a path, which tell it from the other paths in its function.
type Key = (usize, usize, Vec<String>);

fn key(path: &syn::Path) -> Key {
    let start = path.segments.last().expect("a path has a segment").ident.span().start();
    (start.line, start.column, path.segments.iter().map(|segment| name_of(&segment.ident)).collect())
}

impl CheckedCopy {
    /// Copies `body`. `prelude` binds the parameters. `names_callees` may be set only if the copy is placed outside all
    /// generic code, where a link table can read the types of its callees.
    pub fn new(
        parsed: &Parsed,
        prelude: TokenStream,
        body: &syn::Block,
        output: &syn::ReturnType,
        names_callees: bool,
    ) -> Self {
        let linked = parsed.links.iter().filter_map(|link| match &link.target {
            LinkTarget::Callee(path)
            | LinkTarget::Uncalled(path)
            | LinkTarget::Default(path)
            | LinkTarget::Glam(path) => Some(key(path)),
            LinkTarget::Resolved(path) => Some(key(&path.path)),
            _ => None,
        });
        let rt = runtime::path();
        let mut copier =
            Copier { lookup: quote!(#rt::lookup), linked: linked.collect(), names_callees, ..Copier::default() };
        let mut body = body.clone();
        copier.visit_block_mut(&mut body);
        let closure = match output {
            // Each closure has a type of its own, so the copy's cannot be the one that the function returns.
            syn::ReturnType::Type(_, ty) if let syn::Type::ImplTrait(opaque) = &**ty => {
                let bound = opaque.bounds.iter().find(|bound| matches!(bound, syn::TypeParamBound::Trait(_)));
                quote!(|| { loop {} let _: &(dyn #bound) = &#body; loop {} })
            }
            _ if mentions(output, "impl") => quote!(|| { loop {} #body }),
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

    /// Allows the lints that the function's attributes allow, for a copy that is placed outside the function.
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
        // A macro can repeat one path for several types, and then the variables cannot be told apart.
        if let (Some(variable), None) = (variables.next(), variables.next()) {
            return quote!(::core::option::Option::Some(#rt::lookup::full_name(#variable)));
        }
        let name = parse::last_name(path);
        match path.get_ident().map_or(Ok(false), shadows::is_unmarked_here) {
            Ok(true) => quote!(::core::option::Option::Some(::core::concat!(::core::module_path!(), "::", #name))),
            Ok(false) => quote!(::core::option::Option::None),
            Err(error) => error.into_compile_error(),
        }
    }
}

fn module(arity: usize) -> syn::Ident {
    format_ident!("__eddy_with_{arity}_arguments")
}

#[derive(Default)]
struct Copier {
    lookup: TokenStream,
    /// The callees that the parser has linked, as opposed to those that it took for variables.
    linked: BTreeSet<Key>,
    names_callees: bool,
    callees: Vec<(Key, syn::Ident)>,
    /// The methods that are called, by their number of arguments.
    methods: BTreeMap<usize, BTreeMap<String, syn::Ident>>,
    /// The functions that the enclosing blocks declare.
    functions: Vec<syn::Ident>,
    /// The checks of each `Some`, `None`, `Ok` and `Err` in the patterns of the block that is being copied.
    variants: Vec<TokenStream>,
}

impl Copier {
    /// The path of the runtime's module, for errors at `span`.
    fn lookup(&self, span: Span) -> TokenStream {
        located(&self.lookup, span)
    }

    /// Code that builds only if `subject.method(..)` means a method that kernels know, among those offered as `name`.
    fn check(&mut self, subject: TokenStream, method: &syn::Ident, name: &str, arity: usize) -> TokenStream {
        let (span, lookup) = (method.span(), self.lookup(method.span()));
        let (name, module) = (offers::name(&runtime::path(), name), module(arity));
        let args = vec![quote!(#lookup::any()); arity];
        self.methods.entry(arity).or_default().insert(name_of(method), method.clone());
        quote_spanned!(span=> #lookup::check_method!(#subject, #method, #name, #module, #(#args),*))
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall) {
        // A slice that is cut here has no size, so it cannot be checked as a value.
        if matches!(&*call.receiver, Expr::Index(index) if matches!(*index.index, Expr::Range(_))) {
            return;
        }
        let (lookup, receiver) = (self.lookup(call.method.span()), &call.receiver);
        let own = syn::Ident::new("receiver", Span::mixed_site().located_at(call.method.span()));
        // Nothing else can give a literal its type here, so the check uses a common type and the checker deals with the
        // rest.
        let subject = match literal(receiver) {
            Some(syn::Lit::Int(number)) if number.suffix().is_empty() => quote!(0_i32),
            Some(syn::Lit::Float(number)) if number.suffix().is_empty() => quote!(0_f32),
            _ => quote!(*#own),
        };
        let check = self.check(subject, &call.method, &name_of(&call.method), call.args.len());
        // The receiver is borrowed, since a move would turn a closure around the call into an `FnOnce`.
        *call.receiver = Expr::Verbatim(quote!(({ let #own = &(#receiver); #check; #lookup::another(#own) })));
    }

    /// A linked function's path, wrapped in code that tells the link table which function it is.
    fn noted(&mut self, callee: &syn::ExprPath) -> Option<TokenStream> {
        let (whole, lookup) = (key(&callee.path), self.lookup(callee.span()));
        (self.linked.contains(&whole) && self.names_callees).then(|| {
            let variable = format_ident!("__eddy_callee_{}", self.callees.len(), span = Span::mixed_site());
            self.callees.push((whole, variable.clone()));
            quote!(#lookup::noting(#variable, #callee))
        })
    }

    fn call(&mut self, call: &mut syn::ExprCall) {
        let Expr::Path(callee) = &*call.func else { return };
        let (span, whole) = (callee.span(), key(&callee.path));
        let (lookup, result) = (self.lookup(span), check_result(&callee.path).into_iter());
        let checked = match &*Vec::from_iter(whole.2.iter().map(String::as_str)) {
            _ if let Some(noted) = self.noted(callee) => noted,
            // Such a path may mean a trait's method, as a call on a value does.
            [owner, _] if self.linked.contains(&whole) && is_built_in(owner) && !call.args.is_empty() => {
                let (owner, method) = (&callee.path.segments[0], &callee.path.segments[1].ident);
                let check = self.check(quote!(#lookup::any::<#owner>()), method, &name_of(method), call.args.len() - 1);
                quote!(({ #check; #callee }))
            }
            _ if self.linked.contains(&whole) => return,
            ["Some"] => quote_spanned!(span=> ({ #lookup::check_some!(#callee); #callee })),
            ["Ok" | "Err"] => quote!(({ #(#result;)* #callee })),
            [.., "Default", "default"] => {
                let named = parse::split_last(&callee.path).map(|(named, _)| named);
                quote_spanned!(span=> ({ let _ = <#lookup::Vacant as #named>::default; #callee }))
            }
            // The parser took the name for a variable. Taking its address fails to build if it is a function.
            [name]
                if name.starts_with(char::is_lowercase)
                    && *name != "par"
                    && !self.functions.iter().any(|it| it == name) =>
            {
                quote_spanned!(span=> ({ let _ = &raw const #callee; #callee }))
            }
            _ => return,
        };
        *call.func = Expr::Verbatim(checked);
    }

    /// Checks the head of a `for` loop, where the parser takes `par` for Eddy's.
    fn sequence(&mut self, sequence: &mut Expr) {
        let lookup = self.lookup(sequence.span());
        match sequence {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => self.sequence(expr),
            Expr::Call(call) if parse::is_par(&call.func) => {
                call.args.iter_mut().for_each(|indices| self.visit_expr_mut(indices));
                *sequence = Expr::Verbatim(quote!(#lookup::parallel(#sequence)));
            }
            _ => self.visit_expr_mut(sequence),
        }
    }

    /// The expressions that a macro call evaluates, and code that builds only if the macro is the standard one.
    fn macro_call(&mut self, call: &syn::Macro) -> TokenStream {
        let (path, name, span) = (&call.path, parse::last_name(&call.path), call.path.span());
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
        // If the user has another macro of this name, the glob import makes the call ambiguous.
        quote!(({ if false { use #lookup::kernels_have_only_the_standard_macros::*; #path!(#sample); } #rest }))
    }
}

/// If a path is `Ok` or `Err`, code that fails to build unless it is `Result`'s.
fn check_result(path: &syn::Path) -> Option<TokenStream> {
    let name = path.get_ident().filter(|name| *name == "Ok" || *name == "Err")?;
    Some(quote_spanned!(name.span()=> let _: ::core::result::Result<(), ()> = #name(())))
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
            // The variable keeps an expected `fn` pointer from becoming the type that is noted.
            Expr::Path(path) if let Some(noted) = self.noted(path) => {
                *expr = Expr::Verbatim(quote!(({ let __eddy_function = #noted; __eddy_function })));
            }
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                self.call(call);
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                match expr {
                    Expr::MethodCall(call) => self.method_call(call),
                    // rustc checks the borrows of each closure separately, so each needs an endless loop of its own.
                    Expr::Closure(syn::ExprClosure { body, .. }) => **body = Expr::Verbatim(quote!({ loop {} #body })),
                    _ => {}
                }
            }
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        match statement {
            // A constant may call a `const fn`, so that must stay as it is.
            syn::Stmt::Item(syn::Item::Fn(function)) if function.sig.constness.is_none() => {
                // A function cannot reach the variables that note the callees.
                let names_callees = std::mem::take(&mut self.names_callees);
                self.visit_block_mut(&mut function.block);
                self.names_callees = names_callees;
                function.block.stmts.insert(0, syn::parse_quote!(loop {};));
            }
            syn::Stmt::Item(_) => {}
            syn::Stmt::Macro(call) => {
                let has_braces = matches!(call.mac.delimiter, syn::MacroDelimiter::Brace(_));
                let semicolon = call.semi_token.or(has_braces.then(|| syn::Token![;](call.span())));
                *statement = syn::Stmt::Expr(Expr::Verbatim(self.macro_call(&call.mac)), semicolon);
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = std::mem::take(&mut self.variants);
        let outer_functions = self.functions.len();
        self.functions.extend(block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Item(syn::Item::Fn(function)) => Some(function.sig.ident.clone()),
            _ => None,
        }));
        visit_mut::visit_block_mut(self, block);
        self.functions.truncate(outer_functions);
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
            syn::Pat::TupleStruct(tuple) => self.variants.extend(check_result(&tuple.path)),
            syn::Pat::Const(_) | syn::Pat::Range(_) => return,
            _ => {}
        }
        visit_mut::visit_pat_mut(self, pat);
    }

    /// rustc evaluates the constants in types itself.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}
