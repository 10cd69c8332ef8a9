//! Makes the link table of a new body: finds what each type, constant and function in it means, without rustc.
//!
//! There are two ways, and the first that works is taken. If a built function in the same scope has the same tokens,
//! the link that rustc made for them is *recalled*. Otherwise the name is looked up in the declarations, as `names.rs`
//! describes. If neither way is certain, the edit needs a rebuild.
//!
//! ```text
//! built:   #[kernel] fn fall(..) { v += GRAVITY; }
//! edited:  #[kernel] fn fall(..) { v += GRAVITY * DRAG + wind(p); }
//!
//! GRAVITY  is recalled from the built body, wherever it was declared.
//! DRAG     is looked up. Its `const` is then evaluated as kernel code.
//! wind     is looked up. If it is a built `#[func]`, its link is the one that it registered.
//!          If it is a new `#[func]`, it is compiled from its text as a helper.
//! ```
//!
//! Nothing is recalled for a name that has been declared since the build, or for a constant that has changed.

use std::rc::Rc;

use eddy_compiler::front::{self, Item, Link, Replacement, Ty};
use eddy_syntax::parse::{self, LinkSource, LinkTarget, Parsed, Role, name_of};
use eddy_syntax::{ExprKind, Function};
use quote::ToTokens;
use rustc_hash::FxHashMap;
use syn::spanned::Spanned;

use crate::names::Meaning;
use crate::outline::{Code, Decl, Kind, Outline, ScopeKind, Space, mentions, names, position, shown, words};
use crate::report::Reload;
use crate::revision;
use crate::sources::{At, Sources};

/// Where a name stands.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub at: At,
    /// The type that `Self` stands for.
    pub owner: Option<&'a syn::Type>,
}

/// Why a name has no link.
pub enum Stop {
    Unsure,
    Refused(Box<Reload>),
}

type Outcome<T> = Result<T, Stop>;

/// Parses a built function again from its built text, and gives it with its links. That tells which tokens each link
/// came from. It gives `None` if the text does not match the syntax tree that the macro stored.
pub fn reread(code: &Code, item: &Item) -> Option<(Parsed, Vec<Link>)> {
    // The comparison ignores spans and the text of assertions, in which a macro's input and a parsed file differ.
    let plain = |mut function: Function| {
        function.pats.iter_mut().for_each(|pat| pat.span = Default::default());
        for expr in &mut function.exprs {
            expr.span = Default::default();
            if let ExprKind::Assert(_, message) = &mut expr.kind {
                message.text.clear();
            }
        }
        eddy_syntax::encode(&[function])
    };
    let parsed = code.parse(&[]).ok()?;
    let [read, built] = [&*eddy_syntax::encode(std::slice::from_ref(&parsed.function)), item.tree];
    let [read, built] = [read, built].map(|tree| plain(eddy_syntax::decode(tree).swap_remove(0)));
    let links = (item.links)();
    (read == built && links.len() == parsed.links.len()).then_some((parsed, links))
}

/// The kind of a link, which follows from where its name stands, and the name's tokens.
fn written(target: &LinkTarget) -> (&'static str, &dyn ToTokens) {
    match target {
        LinkTarget::Type(ty) => ("type", ty),
        LinkTarget::AnyType(ty) => ("ignored", ty),
        LinkTarget::Bare(path) | LinkTarget::Constructor(path) => ("bare", path),
        LinkTarget::Constant(expr) => ("constant", expr),
        LinkTarget::IfConstant(name) => ("pattern", name),
        LinkTarget::Resolved(path) => ("resolved", path),
        LinkTarget::Uncalled(path) => ("uncalled", path),
        LinkTarget::Host(expr) | LinkTarget::Entry(expr) => ("host", expr),
        LinkTarget::Callee(path) | LinkTarget::Default(path) | LinkTarget::Glam(path) => ("callee", path),
    }
}

/// The key under which a link is recalled. Its first part is the key of the scope around the function's body. Its
/// second is the `tokens`, with the `Self` type and the body's own declarations that their meaning may depend on.
pub fn key(outline: &Outline, scope: usize, owner: Option<&syn::Type>, tokens: &dyn ToTokens) -> (String, String) {
    let mut text = words(tokens);
    if mentions(&text, "Self") {
        text += &words(owner);
    }
    let is_body = |&scope: &usize| outline.scopes[scope].kind == ScopeKind::Body;
    let bodies = Vec::from_iter(outline.outwards(scope).take_while(is_body));
    let mut locals = Vec::from_iter(outline.decls.iter().filter(|decl| bodies.contains(&decl.scope)));
    while let Some(next) = locals.iter().position(|decl| decl.name == "*" || mentions(&text, &decl.name)) {
        let decl = locals.remove(next);
        let depth = bodies.iter().filter(|&&body| body < decl.scope).count();
        text += &format!("; {depth} {} {}", decl.label, decl.text);
    }
    let outer = outline.outwards(scope).find(|scope| !is_body(scope)).unwrap_or(0);
    (outline.scopes[outer].key.clone(), text)
}

fn segments(path: &syn::Path) -> Vec<String> {
    path.leading_colon
        .map(|_| String::new())
        .into_iter()
        .chain(path.segments.iter().map(|it| name_of(&it.ident)))
        .collect()
}

impl Sources<'_> {
    /// Whether `text` has a name whose meaning may have changed since the build.
    pub fn is_touched(&self, file: usize, text: &str) -> bool {
        names(text).any(|name| self.new_names.contains(name) || self.files[file].changed.contains(name))
    }

    /// Resolves one name in the function that messages call `label`. It does not handle `host!` expressions.
    pub fn link(&mut self, context: Context, source: &LinkSource, label: &str) -> Result<Link, Reload> {
        let (tokens, file) = (written(&source.target).1, context.at.file);
        self.resolve(context, source).map_err(|stop| {
            let (text, place, name) = (&self.files[file].text, position(tokens.span()), shown(tokens));
            let is_variable = name.chars().all(|c| c.is_lowercase() || c.is_numeric() || c == '_');
            match (stop, &source.target) {
                (Stop::Refused(refusal), _) => *refusal,
                (_, LinkTarget::Constant(_) | LinkTarget::Uncalled(_)) if is_variable => {
                    text.failure(place, format!("there is no variable `{name}` here"))
                }
                _ => text.rebuild(label, place, format!("only rustc can tell what `{name}` is, unless it is misspelt")),
            }
        })
    }

    fn resolve(&mut self, Context { at, owner }: Context, source: &LinkSource) -> Outcome<Link> {
        let scope = self.files[at.file].outline.enter(at.scope, &source.scopes);
        let context = Context { at: At { scope, ..at }, owner };
        let (kind, tokens) = written(&source.target);
        if let Some(link) = self.recall(context, kind, tokens) {
            return Ok(link);
        }
        match &source.target {
            LinkTarget::Type(ty) | LinkTarget::AnyType(ty) => self.ty(context, ty).map(Link::Type),
            LinkTarget::Bare(path) | LinkTarget::Constructor(path) => {
                match self.recall(context, "type", path).map_or_else(|| self.named(context, path, Space::Type), Ok)? {
                    // The checker finds a generic struct by its own name.
                    Link::Template(name) if name.ends_with(&format!("::{}", shown(path.segments.last()))) => {
                        Ok(Link::Template(segments(path).join("::").leak()))
                    }
                    link @ Link::Type(_) => Ok(link),
                    link @ Link::Constant(..) if matches!(source.target, LinkTarget::Constructor(_)) => Ok(link),
                    _ => Err(Stop::Unsure),
                }
            }
            LinkTarget::Constant(expr) => self.constant(context, expr),
            LinkTarget::IfConstant(name) => match self.meaning(context.at, &segments(name), Space::Value) {
                Some(Meaning::Decl(_, decl)) if matches!(decl.kind, Kind::Code(_) | Kind::Host) => Ok(Link::Foreign),
                // A name in lower case that no source declares is a variable or a function.
                None | Some(Meaning::Builtin(_)) if !parse::last_name(name).starts_with(char::is_uppercase) => {
                    Ok(Link::Foreign)
                }
                _ => self.constant(context, &syn::parse_quote!(#name)),
            },
            LinkTarget::Resolved(_) => Ok(Link::Foreign),
            // If this is a constant, the link that asks so has already made it one.
            LinkTarget::Uncalled(path) => match self.recall(context, "callee", path) {
                Some(link) => Ok(link),
                None => Some(self.named(context, path, Space::Value)?)
                    .filter(|link| matches!(link, Link::Function(_) | Link::Library(_) | Link::Constant(..)))
                    .ok_or(Stop::Unsure),
            },
            LinkTarget::Callee(path) | LinkTarget::Default(path) | LinkTarget::Glam(path) => {
                Some(self.named(context, path, Space::Value)?)
                    .filter(|link| matches!(link, Link::Function(_) | Link::Library(_)))
                    .ok_or(Stop::Unsure)
            }
            LinkTarget::Host(_) | LinkTarget::Entry(_) => Err(Stop::Unsure),
        }
    }

    /// The link that rustc made for the same tokens in the same scope, in any built function of the file.
    fn recall(&mut self, Context { at, owner }: Context, kind: &str, tokens: &dyn ToTokens) -> Option<Link> {
        let (scope, text) = key(&self.files[at.file].outline, at.scope, owner, tokens);
        if self.is_touched(at.file, &text) {
            return None;
        }
        let built = self.files[at.file].built.as_mut()?;
        let collect = || {
            let mut links = FxHashMap::default();
            for decl in built.outline.decls.clone() {
                let Some((code, watched)) = decl.code().zip(built.items.get(&decl.key)) else { continue };
                let Link::Function(item) = (watched.link)() else { continue };
                let Some((parsed, resolved)) = reread(code, item) else { continue };
                for (source, link) in parsed.links.iter().zip(resolved) {
                    let (scope, (kind, tokens)) =
                        (built.outline.enter(decl.scope, &source.scopes), written(&source.target));
                    let (scope, text) = key(&built.outline, scope, code.owner(), tokens);
                    if let ("bare", Link::Type(_)) = (kind, &link) {
                        links.insert(format!("{scope} type {text}"), link.clone());
                    }
                    links.insert(format!("{scope} {kind} {text}"), link);
                }
            }
            links
        };
        built.links.get_or_insert_with(collect).get(&format!("{scope} {kind} {text}")).cloned()
    }

    /// What a path means, without its generic arguments.
    fn named(&mut self, context: Context, path: &syn::Path, space: Space) -> Outcome<Link> {
        let (file, decl) = match self.meaning(context.at, &segments(path), space).ok_or(Stop::Unsure)? {
            Meaning::Decl(file, decl) => (file, decl),
            Meaning::Builtin(path) => return (self.runtime.link)(&path).ok_or(Stop::Unsure),
            Meaning::Variant(link) => return Ok(link),
            Meaning::Module(_) => return Err(Stop::Unsure),
        };
        let context = Context { at: At { file, scope: decl.scope }, owner: None };
        match &decl.kind {
            Kind::Code(_) | Kind::Data if let Some(watched) = self.files[file].registered(&decl) => {
                Ok((watched.link)())
            }
            Kind::Code(_) if self.files[file].is_helper(&decl) => {
                Ok(Link::Function(&self.want_helper(file, &decl).item))
            }
            Kind::Host if space == Space::Value && decl.spaces == [Space::Value] => {
                let message = format!("a kernel cannot call `{}`; put `#[func]` on it", decl.name);
                Err(Stop::Refused(self.files[file].text.failure(decl.position, message).into()))
            }
            Kind::Alias(alias) if alias.generics.params.is_empty() => {
                self.once(&decl, |s| s.ty(context, &alias.ty)).ok_or(Stop::Unsure)?.map(Link::Type)
            }
            Kind::Const(constant) => {
                if let Some(link) = self.recall(context, "constant", &constant.ident) {
                    return Ok(link);
                }
                let value =
                    self.once(&decl, |s| s.evaluate(context, &constant.ty, &constant.expr)).ok_or(Stop::Unsure)?;
                // rustc has accepted a constant that is unedited, so an error here means only that the kernel language
                // cannot evaluate it.
                let is_edited = self.is_touched(file, &decl.name) || self.is_in_body(file, &decl);
                value.map_err(|stop| if is_edited { stop } else { Stop::Unsure })
            }
            _ => Err(Stop::Unsure),
        }
    }

    /// Queues a helper to be parsed and linked, and gives the placeholder that stands for it in links.
    pub fn want_helper(&mut self, file: usize, decl: &Rc<Decl>) -> &'static front::Method {
        if !self.helpers.iter().any(|(_, known)| Rc::ptr_eq(known, decl)) {
            self.helpers.push((file, decl.clone()));
        }
        revision::placeholder(&self.files[file].path, &decl.key, &decl.name)
    }

    fn ty(&mut self, context: Context, ty: &syn::Type) -> Outcome<Ty> {
        match ty {
            _ if let Some(Link::Type(ty)) = self.recall(context, "type", ty) => Ok(ty),
            syn::Type::Paren(inner) => self.ty(context, &inner.elem),
            syn::Type::Reference(reference) => self.ty(context, &reference.elem).map(Ty::reference),
            syn::Type::Tuple(tuple) => {
                tuple.elems.iter().map(|ty| self.ty(context, ty)).collect::<Outcome<_>>().map(Ty::tuple)
            }
            syn::Type::Array(array) => Ok(Ty::array(self.ty(context, &array.elem)?, self.length(context, &array.len)?)),
            syn::Type::Path(syn::TypePath { qself: None, path }) if path.is_ident("Self") => {
                self.ty(Context { owner: None, ..context }, context.owner.ok_or(Stop::Unsure)?)
            }
            syn::Type::Path(syn::TypePath { qself: None, path }) => {
                let args = self.arguments(context, path)?;
                if let (true, [value]) = (segments(path) == ["Option"], &*args) {
                    return Ok(Ty::option(value.clone()));
                }
                if let (true, [value, error]) = (segments(path) == ["Result"], &*args) {
                    return Ok(Ty::result(value.clone(), error.clone()));
                }
                match self.named(context, path, Space::Type)? {
                    Link::Type(ty) if args.is_empty() => Some(ty),
                    Link::Template(name) => {
                        (self.runtime.generic)(name, &args).or_else(|| front::instantiate(name, args, &self.methods))
                    }
                    _ => None,
                }
                .ok_or(Stop::Unsure)
            }
            _ => Err(Stop::Unsure),
        }
    }

    fn arguments(&mut self, context: Context, path: &syn::Path) -> Outcome<Vec<Ty>> {
        let Some(syn::PathArguments::AngleBracketed(list)) = path.segments.last().map(|last| &last.arguments) else {
            return Ok(Vec::new());
        };
        let args = list.args.iter().filter_map(|arg| match arg {
            syn::GenericArgument::Lifetime(_) => None,
            // In a list of generic arguments, syn parses the name of a constant as a type.
            syn::GenericArgument::Type(ty) => Some(self.ty(context, ty).or_else(|stop| {
                let name = syn::parse2::<syn::ExprPath>(ty.to_token_stream()).map_err(|_| stop)?;
                self.length(context, &name.into()).map(Ty::number)
            })),
            syn::GenericArgument::Const(expr) => Some(self.length(context, expr).map(Ty::number)),
            _ => Some(Err(Stop::Unsure)),
        });
        args.collect()
    }

    fn length(&mut self, context: Context, expr: &syn::Expr) -> Outcome<usize> {
        match self.constant(context, expr)? {
            Link::Constant(_, words) if let [length] = *words => Ok(length as usize),
            _ => Err(Stop::Unsure),
        }
    }

    fn constant(&mut self, context: Context, expr: &syn::Expr) -> Outcome<Link> {
        let link = match expr {
            _ if let Some(link) = self.recall(context, "constant", expr) => link,
            // The checker finds a generic enum by its own name, and then its variant.
            syn::Expr::Path(syn::ExprPath { qself: None, path, .. })
                if let Some((owner, _)) = parse::split_type(path).filter(|(owner, _)| parse::is_importable(owner))
                    && let Ok(Link::Template(name)) = self.named(context, &owner, Space::Type)
                    && name.ends_with(&format!("::{}", parse::last_name(&owner))) =>
            {
                return Ok(Link::Template(segments(path).join("::").leak()));
            }
            syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) => {
                let mut owner = path.clone();
                let name = owner.segments.pop().map(|last| name_of(&last.value().ident)).unwrap_or_default();
                let owner = owner.segments.pop_punct().map(|_| syn::TypePath { qself: None, path: owner }.into());
                match owner.map(|owner| self.ty(context, &owner)) {
                    Some(Ok(owner)) => (self.runtime.associated)(&owner, &name).ok_or(Stop::Unsure)?,
                    _ => self.named(context, path, Space::Value)?,
                }
            }
            syn::Expr::Macro(call) if shown(call) == "cfg!(debug_assertions)" => (self.runtime.boolean)(
                self.files[context.at.file].built.as_ref().ok_or(Stop::Unsure)?.has_debug_assertions,
            ),
            syn::Expr::Path(_) | syn::Expr::Macro(_) => return Err(Stop::Unsure),
            syn::Expr::Const(syn::ExprConst { block, .. }) => {
                self.evaluate(context, &syn::parse_quote!(_), &syn::parse_quote!(#block))?
            }
            _ => self.evaluate(context, &syn::parse_quote!(_), expr)?,
        };
        if let Link::Constant(..) = link { Ok(link) } else { Err(Stop::Unsure) }
    }

    /// Evaluates a constant expression, by compiling it as kernel code.
    fn evaluate(&mut self, context: Context, ty: &syn::Type, expr: &syn::Expr) -> Outcome<Link> {
        let function: syn::ItemFn = syn::parse_quote_spanned!(expr.span()=> fn constant() -> #ty { #expr });
        let mut parsed =
            parse::function(Role::Func, None, &[], &function.sig, &function.block).map_err(|_| Stop::Unsure)?;
        (parsed.function.name, parsed.function.allows_f64) = (String::new(), true);
        let links = parsed.links.iter().map(|source| self.resolve(context, source)).collect::<Outcome<Vec<_>>>()?;
        if links.iter().any(|link| matches!(link, Link::Function(item) if item.tree.is_empty())) {
            return Err(Stop::Unsure);
        }
        let (text, span) = (&self.files[context.at.file].text, expr.span());
        let (file, lines) = (text.name, text.lines(span.start().line as u32..=span.end().line as u32));
        let tree = eddy_syntax::encode(&[parsed.function]);
        let value = front::evaluate(Replacement { tree, links, is_unchecked: true, file, lines }, &self.methods);
        value.map_err(|error| Stop::Refused(Reload::of_compiler(error).into()))?.ok_or(Stop::Unsure)
    }
}
