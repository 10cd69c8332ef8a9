//! Translates syn's tree to the kernel language's, and reports every error that syntax alone shows.
//!
//! The parser resolves variables and labels itself. Every other name becomes a [`LinkSource`], for rustc to resolve.

mod control;
mod expr;
mod format;
mod functions;
mod generics;
mod hygiene;
mod items;
mod library;
mod macros;
mod pat;
mod paths;
mod tokens;

use syn::{Error, Result};

use crate::*;
pub use generics::declared_bounds;
pub use hygiene::require_hygiene;
pub use items::{Input, KernelOptions, kernel, method, provided, provisions};
pub use library::library;
pub use macros::{arguments, matches_as_match};
pub use tokens::*;

/// What kind of function is being read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// A `#[kernel]`: it may use `host!`, and parameters that its body ignores are left out.
    Kernel,
    /// A `#[func]`.
    #[default]
    Func,
    /// Part of the built-in library, which rustc never sees, so that it has no links.
    Library,
}

/// A name for rustc to resolve.
pub struct LinkSource {
    /// The name, and the kind of thing that its position in the code requires.
    pub target: LinkTarget,
    /// The items declared in each enclosing block, outermost first.
    pub scopes: Vec<Vec<syn::Item>>,
}

/// What a link refers to.
pub enum LinkTarget {
    /// A type.
    Type(syn::Type),
    /// A type that kernels may lack.
    AnyType(syn::Type),
    /// A type whose generic arguments, if it has any, may be left out.
    Bare(syn::Path),
    /// What a struct literal or a pattern names: a struct, or a variant that has been imported.
    Constructor(syn::Path),
    /// The value of a constant expression.
    Constant(syn::Expr),
    /// The value of the constant that has this name, if there is one.
    IfConstant(syn::Path),
    /// The full name of the function that `Type::name` is.
    Resolved(syn::ExprPath),
    /// A `#[func]`, a kernel or one of Eddy's own functions.
    Callee(syn::Path),
    /// As `Callee`, for a name that is not called and so may be a constant instead.
    Uncalled(syn::Path),
    /// A free function `default()`, which may be Bevy's.
    Default(syn::Path),
    /// One of glam's free functions.
    Glam(syn::Path),
    /// The type of a `host!` expression. These come in source order.
    Host(syn::Expr),
    /// An expression that gives the link itself.
    Entry(syn::Expr),
}

/// A function that has been read.
pub struct Parsed {
    /// The tree.
    pub function: Function,
    /// What each [`LinkId`] stands for.
    pub links: Vec<LinkSource>,
    /// For each parameter in the source, whether the tree has it.
    pub kept: Vec<bool>,
}

/// Reads one function. `owner` is the `impl` block that it stands in.
pub fn function(
    role: Role,
    owner: Option<&syn::ItemImpl>,
    attrs: &[syn::Attribute],
    sig: &syn::Signature,
    block: &syn::Block,
) -> Result<Parsed> {
    keeping(&[], role, owner, attrs, sig, block)
}

fn keeping(
    keep: &[bool],
    role: Role,
    owner: Option<&syn::ItemImpl>,
    attrs: &[syn::Attribute],
    sig: &syn::Signature,
    block: &syn::Block,
) -> Result<Parsed> {
    functions::refuse_qualifiers(sig)?;
    let implemented = owner.and_then(|owner| owner.trait_.as_ref()?.1.segments.last());
    let bounds = generics::bounds(owner, sig);
    let mut parser = Parser { role, ..Parser::default() };
    owner.iter().for_each(|owner| parser.declare_generics(&owner.generics));
    let owner_generics = parser.generics.len();
    parser.generic_owner = owner_generics > 0;
    parser.declare_generics(&sig.generics);
    owner.iter().try_for_each(|owner| parser.read_signatures(&owner.generics))?;
    parser.read_signatures(&sig.generics)?;
    let owner = owner.map(|owner| parser.ty(&owner.self_ty)).transpose()?;

    let pats = sig.inputs.iter().map(|input| parser.param_pat(input)).collect::<Result<Vec<_>>>()?;
    parser.param_variables = parser.variables.len();
    let body = match attrs.iter().find(|attr| attr.path().is_ident("intrinsic")) {
        Some(attr) if role == Role::Library => Body::Intrinsic(attr.parse_args::<syn::Ident>()?.to_string()),
        _ => parser.function_body(block)?,
    };

    let is_kept = |(index, &pat)| role != Role::Kernel || parser.is_used(pat) || keep.get(index) == Some(&true);
    let kept: Vec<bool> = pats.iter().enumerate().map(is_kept).collect();
    let (mut params, mut ignored) = (Vec::new(), Vec::new());
    parser.in_params = role != Role::Kernel;
    for (position, (input, pat)) in sig.inputs.iter().zip(pats).enumerate() {
        let ty = match input {
            syn::FnArg::Receiver(receiver) => &receiver.ty,
            syn::FnArg::Typed(typed) => &typed.ty,
        };
        match kept[position] {
            true => params.push(Param { pat, ty: parser.ty(ty)? }),
            false => ignored.push((position, parser.any_type(ty))),
        }
    }
    let uses_host = !parser.host_params.is_empty();
    params.append(&mut parser.host_params);
    parser.in_params = false;
    let result = parser.result_type(&sig.output)?;
    let function = Function {
        name: name_of(&sig.ident),
        span: span_of(&sig.ident),
        generics: parser.generics,
        owner_generics,
        owner,
        is_method: sig.receiver().is_some(),
        implements: implemented.map(|last| name_of(&last.ident)),
        has_trait_args: implemented.is_some_and(|last| !last.arguments.is_none()),
        bounds,
        allows_f64: false,
        tracks_caller: attrs.iter().any(|attr| attr.path().is_ident("track_caller")),
        params,
        ignored,
        uses_host,
        result,
        body,
        exprs: parser.exprs,
        pats: parser.pats,
        variables: parser.variables,
        updates: parser.updates,
        borrowing: parser.borrowing,
        doubtful: parser.doubtful,
        resolved: parser.resolved,
        uncalled: parser.uncalled,
    };
    Ok(Parsed { function, links: parser.links, kept })
}

/// Refuses `#[cfg]` inside a body. It reaches the macro unevaluated, so the tree could differ from what rustc builds.
fn refuse_cfg(block: &syn::Block) -> Result<()> {
    struct Finder(Result<()>);
    impl syn::visit::Visit<'_> for Finder {
        fn visit_attribute(&mut self, attr: &syn::Attribute) {
            if attr.path().is_ident("cfg") {
                let message =
                    "`#[cfg]` is not supported inside kernel code; use `if cfg!(..)`, or put it on a `#[func]`";
                self.0 = Err(Error::new_spanned(attr, message));
            }
        }
    }
    let mut finder = Finder(Ok(()));
    syn::visit::Visit::visit_block(&mut finder, block);
    finder.0
}

/// The function that is being read. Its lists become those of the [`Function`].
#[derive(Default)]
struct Parser {
    role: Role,
    generics: Vec<Generic>,
    /// Whether `Self` depends on generic parameters, which keeps it out of links.
    generic_owner: bool,
    /// Whether `impl Trait` stands for a generic parameter here.
    in_params: bool,
    /// How many expressions enclose the one being read.
    depth: usize,
    exprs: Vec<Expr>,
    pats: Vec<Pat>,
    variables: Vec<Variable>,
    used: Vec<bool>,
    updates: Vec<ExprId>,
    borrowing: Vec<PatId>,
    doubtful: Vec<(Doubtful, LinkId)>,
    resolved: Vec<(ExprId, LinkId)>,
    uncalled: Vec<ExprId>,
    /// The variables below this number are the function's parameters.
    param_variables: usize,
    /// The variables in scope, innermost last, each with the number of blocks around its declaration.
    visible: Vec<(syn::Ident, VarId, usize)>,
    /// The items of each enclosing block, outermost first.
    items: Vec<Vec<syn::Item>>,
    /// The functions inside the body that are being read, each with the number of blocks around it.
    inner_functions: Vec<(String, usize)>,
    targets: Vec<control::Target>,
    labels: u32,
    links: Vec<LinkSource>,
    host_params: Vec<Param>,
}

impl Parser {
    fn push(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    fn push_pat(&mut self, kind: PatKind, span: Span) -> PatId {
        self.pats.push(Pat { kind, span });
        PatId(self.pats.len() as u32 - 1)
    }

    /// A pattern that binds a new variable, which the source cannot name.
    fn temporary(&mut self, name: &str, span: Span) -> (VarId, PatId) {
        let var = self.variable(name.to_owned(), false);
        (var, self.push_pat(PatKind::Bind { var, by_ref: false, inner: None }, span))
    }

    /// Adds a `let` that evaluates `expr` once into a new variable.
    fn evaluate(&mut self, expr: &syn::Expr, span: Span, statements: &mut Vec<Statement>) -> Result<VarId> {
        let (value, (var, pat)) = (Some(self.expr(expr)?), self.temporary("operand", span));
        statements.push(Statement::Let { pat, ty: Type::Infer, value, otherwise: None });
        Ok(var)
    }

    fn variable(&mut self, name: String, mutable: bool) -> VarId {
        self.variables.push(Variable { name, mutable });
        self.used.push(false);
        VarId(self.variables.len() as u32 - 1)
    }

    fn lookup(&self, ident: &syn::Ident) -> Option<VarId> {
        self.lookup_with_doubt(ident).map(|(var, _)| var)
    }

    /// The variable of this name, and whether the name may mean an item instead. A local item may hide the variable,
    /// and a name with other hygiene may not see it.
    fn lookup_with_doubt(&self, ident: &syn::Ident) -> Option<(VarId, bool)> {
        let name = name_of(ident);
        let mut named = self.visible.iter().rev().filter(|(visible, ..)| name_of(visible) == name);
        let same = named.clone().find(|(visible, ..)| hygiene::is_same(visible.span(), ident.span()));
        let &(_, var, depth) = same.or(named.next())?;
        let may_be_hidden = self.items[depth..].iter().flatten().any(|item| !matches!(item, syn::Item::Fn(_)));
        Some((var, name != "self" && (may_be_hidden || same.is_none())))
    }

    /// The number that the next expression gets.
    fn next_expr(&self) -> ExprId {
        ExprId(self.exprs.len() as u32)
    }

    /// Adds a link through which rustc says whether a name that was parsed as a variable or a function is a constant.
    fn doubt(&mut self, name: Doubtful, path: syn::Path) {
        if self.role != Role::Library {
            let link = self.link(LinkTarget::IfConstant(path));
            self.doubtful.push((name, link));
        }
    }

    /// Runs `read`, then forgets the variables that it declared.
    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.visible.len();
        let result = read(self);
        self.visible.truncate(outer);
        result
    }

    fn link(&mut self, target: LinkTarget) -> LinkId {
        let scopes = self.scopes_of(&target);
        self.links.push(LinkSource { target, scopes });
        LinkId(self.links.len() as u32 - 1)
    }

    fn is_used(&self, pat: PatId) -> bool {
        matches!(self.pats[pat.index()].kind, PatKind::Bind { var, .. } if self.used[var.index()])
    }
}
