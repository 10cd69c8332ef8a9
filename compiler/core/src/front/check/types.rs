//! Resolves the types in a syntax tree to [`Ty`], and checks the library's bounds on them.

use eddy_syntax::{Associated, Type};

use super::*;
use crate::front::Link;

impl Checker<'_, '_> {
    /// Resolves a type in the function that is being checked.
    pub(super) fn ty(&mut self, ty: &Type, span: Span) -> Result<Ty> {
        self.ty_in(self.definition, &self.out.generics.clone(), ty, span)
    }

    /// Resolves a type in `definition`, whose generic arguments are `generics`. Errors point at `span`.
    pub(super) fn ty_in(&mut self, definition: &Definition, generics: &[Ty], ty: &Type, span: Span) -> Result<Ty> {
        let mut inner = |ty: &Type| self.ty_in(definition, generics, ty, span);
        let mut all = |types: &[Type]| types.iter().map(&mut inner).collect::<Result<Vec<_>>>();
        Ok(match ty {
            Type::Infer => self.table.fresh(Class::Any),
            Type::Generic(index) => generics[*index].clone(),
            Type::Owner => match &definition.ast.owner {
                Some(owner) => inner(owner)?,
                None => return Err(self.error(span, "`Self` is not supported here; write the type's name")),
            },
            Type::Number(value) => Ty::number(*value as usize),
            Type::Ref { target, .. } => Ty::reference(inner(target)?),
            Type::Tuple(members) => Ty::tuple(all(members)?),
            Type::Closure(types) => Ty::new(Kind::Closure, all(types)?),
            Type::Array(element, length) => Ty::new(Kind::Array, [inner(element)?, inner(length)?]),
            Type::Slice(element) => Ty::slice(inner(element)?),
            Type::Iterator(item) => Ty::iterator(inner(item)?),
            Type::Link(link) => match &definition.links[link.index()] {
                Link::Type(ty) => ty.clone(),
                Link::Foreign => self.table.fresh(Class::Any),
                Link::Template(name) => self.generic_struct(definition, name, None, span)?,
                Link::Constant(_, words) if let [length] = **words => Ty::number(length as usize),
                _ => return Err(self.error(span, "expected a type or a length")),
            },
            Type::Projection(owner, name) => {
                let (owner, result) = (inner(owner)?, self.table.fresh(Class::Any));
                self.solve(Goal::Projection {
                    owner,
                    name: name.clone(),
                    traits: definition.ast.bounds.traits.clone(),
                    result: result.clone(),
                    span,
                })?;
                result
            }
            Type::Named(name, args) => {
                let args = all(args)?;
                named(name, &args).map_or_else(|| self.generic_struct(definition, name, Some(args), span), Ok)?
            }
        })
    }

    /// The type that a struct literal or a pattern names, and its variant if that is an enum.
    pub(super) fn constructor(&mut self, written: &Type, span: Span) -> Result<(Ty, Option<usize>)> {
        if let Type::Projection(owner, name) = written {
            let owner = self.ty(owner, span)?;
            match owner.variant_position(name) {
                Some(variant) => return Ok((owner, Some(variant))),
                None if owner.is_enum() && self.members_of(&owner, &Associated::Type.key(name), span).is_empty() => {
                    return Err(self.error(span, format!("`{owner}` has no variant `{name}`")));
                }
                None => {}
            }
        }
        match self.imported_variant(written) {
            Some((ty, variant)) => Ok((ty, Some(variant))),
            None => Ok((self.ty(written, span)?, None)),
        }
    }

    /// The enum and the position of a variant that is named without its enum.
    pub(super) fn imported_variant(&self, written: &Type) -> Option<(Ty, usize)> {
        let Type::Link(link) = written else { return None };
        let Link::Constant(ty, words) = &self.definition.links[link.index()] else { return None };
        ty.is_enum().then(|| (ty.clone(), words[0] as usize))
    }

    /// Finds a generic struct by the last segment of its path, since a link cannot resolve a type with generic
    /// arguments.
    pub(super) fn generic_struct(
        &mut self,
        user: &Definition,
        name: &str,
        generics: Option<Vec<Ty>>,
        span: Span,
    ) -> Result<Ty> {
        let last = name.rsplit("::").next().unwrap_or(name);
        let mut templates = self.definitions.associated(&Associated::Struct.key(last));
        templates.retain(|template| generics.as_ref().is_none_or(|given| given.len() == template.ast.generics.len()));
        if templates.len() > 1 && last == name {
            templates.retain(|template| template.location(span).file == user.location(span).file);
        }
        let [template] = &*templates else {
            let message = format!(
                "cannot tell which struct `{name}` is; write its arguments as in `{name}::<f32>`, and if they are \
                 generic, use a struct that derives `Element` or `KernelArg`, under a name that is its own and no other's"
            );
            return Err(self.error(span, message));
        };
        let generics =
            generics.unwrap_or_else(|| template.ast.generics.iter().map(|_| self.table.fresh(Class::Any)).collect());
        let Some(Link::Type(bare)) = template.links.last() else { unreachable!("the derives end with this link") };
        let members = template.ast.params.iter().map(|member| self.ty_in(template, &generics, &member.ty, span));
        Ok(Ty::new(bare.kind, [members.collect::<Result<_>>()?, generics].concat()))
    }

    /// Resolves an associated type. Returns `false` while too little is known about its owner.
    pub(super) fn project(
        &mut self,
        owner: &Ty,
        name: &str,
        traits: &[String],
        result: &Ty,
        span: Span,
    ) -> Result<bool> {
        let owner = self.table.resolve(owner);
        if self.table.is_unknown(&owner) {
            return Ok(false);
        }
        let mut found = self.members_of(&owner, &Associated::Type.key(name), span);
        let built_in = match name {
            "__Owned" => Some(Some(owner.autoderef().clone()).filter(|ty| !self.table.is_unknown(ty))),
            "__Item" => Some(self.item_of(&owner, span)?),
            "Item" if found.is_empty() => owner.loop_item().map(Some),
            _ => None,
        };
        if let Some(ty) = built_in {
            return ty.map_or(Ok(false), |ty| self.unify(span, &ty, result).map(|()| true));
        }
        let implied = provenance::Scope::of_traits(self.definitions, traits.to_vec());
        if let Some(traits) = [traits, &implied.traits].into_iter().find(|&all| found.iter().any(|it| it.is_in(all))) {
            found.retain(|member| member.is_in(traits));
        } else if let Some(unmarked) = implied.unmarked.filter(|_| owner.view != View::Concrete && !found.is_empty()) {
            return Err(self.unknown_supertraits(span, name, &unmarked));
        }
        let found = match &*found {
            [found] => found.clone(),
            [] => {
                return Err(self
                    .error(span, format!("a kernel cannot see `{owner}::{name}`; put `#[func]` on its `impl` block")));
            }
            _ => return Ok(false),
        };
        let generics = self.instantiate(&found, Some(&owner), &[], span).expect("its `Self` type fits");
        let ty = self.ty_in(&found, &generics, &found.ast.result, span)?;
        let ty = match owner.view {
            View::Concrete => ty,
            // The bounds on the `Output` of `Index` are not recorded, so an `Output` may be generic or not.
            _ if name == "Output" => self.table.resolve(&ty).seen_as(View::Unsure),
            _ => self.table.resolve(&ty).seen_as(self.scope.associated(&owner, name)),
        };
        self.unify(span, &ty, result).map(|()| true)
    }

    /// The registered members of this name whose `Self` type can be `owner`.
    pub(super) fn members_of(&mut self, owner: &Ty, name: &str, span: Span) -> Vec<Arc<Definition>> {
        let mut found = self.definitions.associated(name);
        found.retain(|member| self.tentatively(|s| s.instantiate(member, Some(owner), &[], span).is_some()));
        found
    }
}

/// Whether a function's generic arguments may meet their bounds.
pub(super) fn may_meet_bounds(table: &Table, definition: &Definition, generics: &[Ty]) -> bool {
    let mut bounded = definition.ast.generics.iter().zip(generics);
    bounded.all(|(generic, ty)| generic.bounds.iter().all(|bound| table.may_meet(ty, bound)))
}

impl Table {
    /// Whether a type may meet one of the library's bounds. All but `Scalar`, `Plain` and `Iterable` hold for
    /// a vector when they hold for its components.
    fn may_meet(&self, ty: &Ty, bound: &str) -> bool {
        let ty = self.resolve(ty);
        let scalar = if ty.kind == Kind::Vector { ty.inner() } else { &ty };
        let class = self.class(scalar);
        let is_unsigned = class == Class::Integer && matches!(scalar.kind, Kind::Scalar(it) if !it.ir().is_signed());
        self.is_unknown(scalar)
            || match bound {
                "Plain" => ty.is_plain(),
                "Iterable" => {
                    let held = if ty.kind == Kind::Ref { ty.inner() } else { &ty };
                    matches!(held.kind, Kind::Array | Kind::Slice | Kind::Option)
                        || matches!(ty.kind, Kind::Iterator | Kind::NdRange)
                }
                "Scalar" => matches!(ty.kind, Kind::Scalar(_) | Kind::Var(_)),
                "Fixed" => class == Class::Integer && scalar.kind != Kind::Scalar(Scalar::Usize),
                "Number" => class != Class::Any,
                "Float" => class == Class::Float,
                "Integer" => class == Class::Integer,
                "Signed" => class != Class::Any && !is_unsigned,
                "Unsigned" => is_unsigned,
                _ => unreachable!("the library has no bound `{bound}`"),
            }
    }
}

fn named(name: &str, args: &[Ty]) -> Option<Ty> {
    let vector = |scalar: Ty, length: &Ty| Ty::new(Kind::Vector, [scalar, length.clone()]);
    Some(match (name, args) {
        (_, []) => Scalar::named(name).map(Ty::from).or_else(|| Ty::glam(name))?,
        ("Field", [element]) => Ty::field(element.clone(), 1),
        ("Field2", [element]) => Ty::field(element.clone(), 2),
        ("Field3", [element]) => Ty::field(element.clone(), 3),
        ("Global", [value]) => Ty::global(value.clone()),
        ("NdRange", [corner]) => Ty::nd_range(corner.clone()),
        ("Option", [value]) => Ty::option(value.clone()),
        ("Result", [value, error]) => Ty::result(value.clone(), error.clone()),
        // The library's names for all iterators, and for all of glam's vectors and matrices.
        ("AnyIterator", [item]) => Ty::iterator(item.clone()),
        ("GlamVec", [scalar, length]) => vector(scalar.clone(), length),
        ("GlamMat", [size]) => Ty::new(Kind::Matrix, [vector(Scalar::F32.into(), size), size.clone()]),
        _ => return None,
    })
}
