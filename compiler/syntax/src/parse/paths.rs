//! Parses the paths of types, constants and callees, and decides which of them go to rustc as links.

use syn::visit::{self, Visit};

use super::*;

/// Whether a path is the variant `name` of `Option` or `Result`, and not that of another enum.
pub(super) fn is_standard_variant(path: &syn::Path, name: &str) -> bool {
    let declared_by = if ["Ok", "Err"].contains(&name) { "Result" } else { "Option" };
    ends_in(path, name) && split_last(path).is_none_or(|(owner, _)| ends_in(&owner, declared_by))
}

/// Whether a path is `Some`, `Ok` or `Err`, which are functions of the library.
fn is_wrapper(path: &syn::Path) -> bool {
    ["Some", "Ok", "Err"].iter().any(|name| is_standard_variant(path, name))
}

/// Whether a type is a `Result` that holds a reference, which a link cannot describe.
fn is_borrowing_result(path: &syn::Path) -> bool {
    ends_in(path, "Result") && quote::ToTokens::to_token_stream(path).to_string().contains('&')
}

fn is_glam_function(name: &str) -> bool {
    let stem = name.strip_suffix(['2', '3', '4']);
    ["quat", "vec3a", "mat3a", "bvec3a", "bvec4a"].contains(&name)
        || stem == Some("mat")
        || stem
            .and_then(|stem| stem.strip_suffix("vec"))
            .is_some_and(|scalar| ["", "i", "u", "b", "d", "i8", "u8", "i16", "u16", "i64", "u64"].contains(&scalar))
}

/// Finds what a link cannot hold, such as a generic parameter, since the link table is outside the function.
struct Unlinkable<'a> {
    parser: &'a Parser,
    found: bool,
}

impl Visit<'_> for Unlinkable<'_> {
    fn visit_path(&mut self, path: &syn::Path) {
        let first = &path.segments[0].ident;
        self.found |= self.parser.generic(first).is_some() || (self.parser.generic_owner && first == "Self");
        visit::visit_path(self, path);
    }

    fn visit_type_infer(&mut self, _: &syn::TypeInfer) {
        self.found = true;
    }

    fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
        self.found = true;
    }
}

impl Parser {
    pub(super) fn generic(&self, ident: &syn::Ident) -> Option<usize> {
        self.generics.iter().position(|generic| *ident == generic.name)
    }

    fn is_linkable(&self, search: impl FnOnce(&mut Unlinkable)) -> bool {
        let mut finder = Unlinkable { parser: self, found: self.role == Role::Library };
        search(&mut finder);
        !finder.found
    }

    pub(super) fn ty(&mut self, ty: &syn::Type) -> Result<Type> {
        use syn::Type as T;
        Ok(match ty {
            T::Paren(syn::TypeParen { elem, .. }) | T::Group(syn::TypeGroup { elem, .. }) => self.ty(elem)?,
            T::Infer(_) => Type::Infer,
            T::Reference(r) => Type::Ref { mutable: r.mutability.is_some(), target: Box::new(self.ty(&r.elem)?) },
            T::Tuple(tuple) => Type::Tuple(tuple.elems.iter().map(|ty| self.ty(ty)).collect::<Result<_>>()?),
            T::Array(array) => Type::Array(Box::new(self.ty(&array.elem)?), Box::new(self.length(&array.len)?)),
            T::Path(path) if path.qself.is_none() => self.path_type(&path.path)?,
            T::Path(_) if self.is_linkable(|finder| finder.visit_type(ty)) => {
                Type::Link(self.link(LinkTarget::Type(ty.clone())))
            }
            T::Path(syn::TypePath { qself: Some(qself), path }) if let Some(last) = path.segments.last() => {
                Type::Projection(Box::new(self.ty(&qself.ty)?), name_of(&last.ident))
            }
            T::ImplTrait(ty) if self.in_params => self.anonymous(&ty.bounds)?,
            T::TraitObject(ty) if self.in_params => self.anonymous(&ty.bounds)?,
            T::ImplTrait(syn::TypeImplTrait { bounds, .. }) | T::TraitObject(syn::TypeTraitObject { bounds, .. })
                if let Some(closure) = self.signature(bounds)? =>
            {
                closure
            }
            T::Slice(slice) => Type::Slice(Box::new(self.ty(&slice.elem)?)),
            T::BareFn(function) => {
                let mut types = function.inputs.iter().map(|input| self.ty(&input.ty)).collect::<Result<Vec<_>>>()?;
                types.push(self.result_type(&function.output)?);
                Type::Closure(types)
            }
            T::ImplTrait(_) => {
                let message = "in kernel code only a `#[func]`'s parameter, a closure or an iterator can be `impl Trait`; name the type";
                return Err(Error::new_spanned(ty, message));
            }
            _ => return Err(Error::new_spanned(ty, "this type is not supported in kernels")),
        })
    }

    /// The type of a parameter that a kernel ignores.
    pub(super) fn any_type(&mut self, ty: &syn::Type) -> Type {
        match self.is_linkable(|finder| finder.visit_type(ty)) {
            true => Type::Link(self.link(LinkTarget::AnyType(ty.clone()))),
            false => Type::Infer,
        }
    }

    /// A type in an expression or a pattern, where its generic arguments can be inferred.
    pub(super) fn bare_type(&mut self, path: &syn::Path) -> Result<Type> {
        if path.is_ident("Option") {
            return Ok(Type::Named("Option".into(), vec![Type::Infer]));
        }
        if path.is_ident("Result") {
            return Ok(Type::Named("Result".into(), vec![Type::Infer; 2]));
        }
        match is_importable(path) && self.is_linkable(|finder| finder.visit_path(path)) {
            true => Ok(Type::Link(self.link(LinkTarget::Bare(path.clone())))),
            false => self.path_type(path),
        }
    }

    /// The struct or the variant that a struct literal or a pattern names.
    pub(super) fn constructor(&mut self, path: &syn::Path) -> Result<Type> {
        let arguments = &last_segment(path).arguments;
        let (mut owner, name) = match split_type(path) {
            Some(variant) => variant,
            None if is_wrapper(path) => (syn::parse_quote!(Result), last_name(path)),
            None if is_importable(path) && self.is_linkable(|finder| finder.visit_path(path)) => {
                return Ok(Type::Link(self.link(LinkTarget::Constructor(path.clone()))));
            }
            None => return self.path_type(path),
        };
        // `Enum::Variant::<T>` means `Enum::<T>::Variant`.
        if let Some(last) = owner.segments.last_mut().filter(|_| !arguments.is_none()) {
            last.arguments = arguments.clone();
        }
        Ok(Type::Projection(Box::new(self.bare_type(&owner)?), name))
    }

    pub(super) fn path_type(&mut self, path: &syn::Path) -> Result<Type> {
        if path.is_ident("Self") {
            return Ok(Type::Owner);
        }
        if let Some(index) = path.get_ident().and_then(|ident| self.generic(ident)) {
            return Ok(Type::Generic(index));
        }
        let first = &path.segments[0].ident;
        if let Some((owner, name)) = split_last(path).filter(|_| first == "Self" || self.generic(first).is_some()) {
            return Ok(Type::Projection(Box::new(self.path_type(&owner)?), name));
        }
        if let Some(iterator) = self.standard_iterator(path)? {
            return Ok(iterator);
        }
        // An `Option` is not linked, since only one of plain data implements `KernelArg`.
        if !ends_in(path, "Option") && !is_borrowing_result(path) && self.is_linkable(|finder| finder.visit_path(path))
        {
            let ty = syn::TypePath { qself: None, path: path.clone() };
            return Ok(Type::Link(self.link(LinkTarget::Type(ty.into()))));
        }
        let last = last_segment(path);
        Ok(Type::Named(name_of(&last.ident), self.generic_args(angle_bracketed(last))?))
    }

    /// The types that the `iter` and `iter_mut` of lists return, by their full paths.
    fn standard_iterator(&mut self, path: &syn::Path) -> Result<Option<Type>> {
        let names = Vec::from_iter(path.segments.iter().map(|segment| name_of(&segment.ident))).join("::");
        if !["std::slice::Iter", "std::slice::IterMut", "std::iter::Take"].contains(&&*names) {
            return Ok(None);
        }
        Ok(self.generic_args(angle_bracketed(last_segment(path)))?.pop().map(|inner| match ends_in(path, "Take") {
            true => inner,
            false => Type::Iterator(Box::new(Type::Ref { mutable: ends_in(path, "IterMut"), target: inner.into() })),
        }))
    }

    pub(super) fn generic_args(&mut self, args: Option<&syn::AngleBracketedGenericArguments>) -> Result<Vec<Type>> {
        let args = args.into_iter().flat_map(|args| &args.args).filter_map(|arg| match arg {
            syn::GenericArgument::Lifetime(_) => None,
            syn::GenericArgument::Type(ty) => Some(self.ty(ty)),
            syn::GenericArgument::Const(expr) => Some(self.length(expr)),
            _ => Some(Err(Error::new_spanned(arg, "this generic argument is not supported in kernels"))),
        });
        args.collect()
    }

    /// An array's length, or a const generic argument.
    pub(super) fn length(&mut self, expr: &syn::Expr) -> Result<Type> {
        match expr {
            syn::Expr::Infer(_) => Ok(Type::Infer),
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(lit), .. }) if !lit.base10_digits().starts_with('-') => {
                Ok(Type::Number(lit.base10_parse()?))
            }
            syn::Expr::Path(path) if let Some(index) = path.path.get_ident().and_then(|i| self.generic(i)) => {
                Ok(Type::Generic(index))
            }
            _ => Ok(Type::Link(self.constant(expr)?)),
        }
    }

    pub(super) fn constant(&mut self, expr: &syn::Expr) -> Result<LinkId> {
        if !self.is_linkable(|finder| finder.visit_expr(expr)) {
            let message = "in a kernel a constant cannot depend on generic parameters; pass it as an argument";
            return Err(Error::new_spanned(expr, message));
        }
        Ok(self.link(LinkTarget::Constant(expr.clone())))
    }

    pub(super) fn value_path(&mut self, path: &syn::ExprPath) -> Result<ExprKind> {
        if let (None, Some(ident)) = (&path.qself, path.path.get_ident()) {
            if let Some(closure) = self.inner_function(ident)? {
                return Ok(closure);
            }
            if let Some((var, is_doubtful)) = self.lookup_with_doubt(ident) {
                self.used[var.index()] = true;
                if is_doubtful {
                    self.doubt(Doubtful::Use(self.next_expr()), path.path.clone());
                }
                return Ok(ExprKind::Var(var));
            }
            if let Some(index) = self.generic(ident) {
                return Ok(ExprKind::Generic(index));
            }
        }
        if is_capitalised(&last_segment(&path.path).ident) && !is_standard_variant(&path.path, "Some") {
            return self.constant_path(path);
        }
        if path.qself.is_none() && !is_wrapper(&path.path) && self.is_linkable(|finder| finder.visit_expr_path(path)) {
            self.doubt(Doubtful::Use(self.next_expr()), path.path.clone());
        }
        self.uncalled.push(self.next_expr());
        self.named_call(path, None)
    }

    /// A path that is a constant or a variant without data.
    pub(super) fn constant_path(&mut self, path: &syn::ExprPath) -> Result<ExprKind> {
        let call = |callee, generics| Ok(ExprKind::Call { callee, generics, args: Vec::new() });
        let last = last_segment(&path.path);
        if is_standard_variant(&path.path, "None") {
            return call(Callee::Library("None".into()), self.generic_args(angle_bracketed(last))?);
        }
        if !self.is_linkable(|finder| finder.visit_expr_path(path)) {
            let owner = match (&path.qself, split_last(&path.path)) {
                (Some(qself), _) => Some(self.ty(&qself.ty)?),
                (None, prefix) => prefix.map(|(owner, _)| self.path_type(&owner)).transpose()?,
            };
            if let Some(owner) = owner {
                let key = Associated::Const.key(&name_of(&last.ident));
                let via = path.qself.as_ref().and_then(|qself| qualifying_trait(qself, &path.path));
                return call(Callee::Associated(owner, key, via), Vec::new());
            }
        }
        Ok(ExprKind::Constant(self.constant(&path.clone().into())?))
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<ExprKind> {
        let is_local = |name| self.lookup(name).is_some() || self.find_inner(name).is_some();
        let whole @ syn::ExprPath { path, .. } = match &*call.func {
            syn::Expr::Path(whole) if whole.qself.is_some() || !whole.path.get_ident().is_some_and(is_local) => whole,
            closure => {
                let args = self.exprs(std::iter::once(closure).chain(&call.args))?;
                return Ok(ExprKind::Call { callee: Callee::Value, generics: Vec::new(), args });
            }
        };
        if is_par(&call.func) {
            return Err(Error::new_spanned(call, "`par(..)` must be the whole sequence of a `for` loop"));
        }
        let args = self.exprs(&call.args)?;
        if is_capitalised(&last_segment(path).ident) && !is_wrapper(path) {
            let members = args.into_iter().enumerate().map(|(index, arg)| (index.to_string(), arg)).collect();
            return Ok(ExprKind::Struct { ty: self.constructor(path)?, members, rest: None });
        }
        self.named_call(whole, Some(args))
    }

    /// A call of the function that a path names or, with no `args`, that function as a value.
    fn named_call(&mut self, whole: &syn::ExprPath, args: Option<Vec<ExprId>>) -> Result<ExprKind> {
        let (path, last) = (&whole.path, last_segment(&whole.path));
        let callee = match &whole.qself {
            Some(qself) => Callee::Associated(self.ty(&qself.ty)?, name_of(&last.ident), qualifying_trait(qself, path)),
            None => self.callee(path, args.as_ref().map(Vec::len))?,
        };
        // The arguments in `Result::<T, E>::Ok` are those of the library's function.
        let segments = path.segments.iter().rev().take(if is_wrapper(path) { 2 } else { 1 });
        let generics = self.generic_args(segments.filter_map(angle_bracketed).next())?;
        if matches!(callee, Callee::Associated(..)) && self.role != Role::Library {
            let link = self.link(LinkTarget::Resolved(whole.clone()));
            self.resolved.push((self.next_expr(), link));
        }
        Ok(ExprKind::Call { callee, generics, args: args.unwrap_or_default() })
    }

    fn callee(&mut self, path: &syn::Path, args: Option<usize>) -> Result<Callee> {
        let name = last_name(path);
        match split_type(path) {
            _ if is_wrapper(path) => return Ok(Callee::Library(name)),
            Some((owner, _)) if ends_in(&owner, "Default") && name == "default" => return Ok(Callee::Library(name)),
            Some((owner, _)) => return Ok(Callee::Associated(self.bare_type(&owner)?, name, None)),
            None if self.role == Role::Library => return Ok(Callee::Library(name)),
            None => {}
        }
        let mut path = path.clone();
        path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
        let target = match &*name {
            "default" if args == Some(0) => LinkTarget::Default(path),
            name if is_glam_function(name) => LinkTarget::Glam(path),
            _ if args.is_none() => LinkTarget::Uncalled(path),
            _ => LinkTarget::Callee(path),
        };
        Ok(Callee::Link(self.link(target)))
    }
}

/// The trait in `<Type as Trait>::name`.
fn qualifying_trait(qself: &syn::QSelf, path: &syn::Path) -> Option<String> {
    qself.position.checked_sub(1).map(|last| name_of(&path.segments[last].ident))
}
