//! Chooses among namesakes: the methods with the same name that the checker can see.
//!
//! A type can have its own `len` and one from each of several traits. The checker does not know which traits are in
//! scope, so it refuses a call where that could matter. [`super::unmarked`] deals with the methods that it cannot see.

use eddy_syntax::{Callee, PatKind, Type};

use super::calls::{Request, Style};
use super::*;
use crate::front::definition::trait_in;
use crate::front::{LangItem, Link, extension};

type Candidates = Vec<Arc<Definition>>;

impl Checker<'_, '_> {
    /// The candidates that rustc would prefer. All of `candidates` fit the call.
    pub(super) fn preferred(&mut self, mut candidates: Candidates, request: &Request) -> Result<Candidates> {
        let (span, owner) = (self.ast[request.id].span, request.owner.map(|owner| self.table.resolve(owner)));
        let Some(owner) = owner else { return Ok(candidates) };
        if let [own, ..] = &*candidates
            && own.origin != Origin::Library
            && matches!(request.style, Style::Method(_))
        {
            self.refuse_wrapped_namesake(&owner, &own.ast.name, span)?;
        }
        // The user's own `impl` of a standard trait comes before the library's version for all types.
        if candidates.iter().any(|it| ["Clone", "Default", "Into", "Ord"].iter().any(|name| it.is_standard(name))) {
            candidates.retain(|candidate| candidate.origin != Origin::Library);
        }
        // A path such as `<[T; N]>::len` does not find the methods of slices.
        if owner.kind == Kind::Array && request.style == Style::Function && self.definition.origin != Origin::Library {
            candidates
                .retain(|it| it.origin != Origin::Library || it.ast.name == "map" || trait_of(it, &owner).is_some());
        }
        let is_operator = matches!(request.style, Style::Operator | Style::Index);
        let generic = || {
            let of_traits = candidates.iter().filter(|it| is_operator || trait_of(it, &owner).is_some());
            let of_traits = of_traits.cloned().collect();
            // A trait that the signature names itself comes before those that it implies.
            best(&of_traits, |it| {
                let lacks = |traits: &[String]| !traits.iter().any(|name| Some(&**name) == trait_of(it, &owner));
                (lacks(&self.ast.bounds.traits), lacks(&self.scope.traits), it.origin)
            })
        };
        // The build has made sure that the user's trait is in scope, which an extension's need not be.
        let concrete = best(&candidates, |it| (it.is_extension && it.ast.implements.is_some(), it.origin));
        let preferred = match &self.ast[request.id].kind {
            _ if let Some(path) = self.resolved(request.id) => {
                let chosen = Vec::from_iter(candidates.iter().filter(|it| is_called(it, &owner, path)).cloned());
                if chosen.is_empty() && !candidates.is_empty() {
                    let message = format!("Rust calls `{path}` here; put `#[func]` on its `impl` block");
                    return Err(self.error(span, message));
                }
                best(&chosen, |candidate| candidate.origin)
            }
            ExprKind::Call { callee: Callee::Associated(.., Some(named)), .. } => {
                let of_it = candidates.iter().filter(|it| trait_of(it, &owner) == Some(named));
                best(&of_it.cloned().collect(), |candidate| candidate.origin)
            }
            _ if owner.view == View::Generic => generic(),
            _ if is_operator || self.definition.origin == Origin::Library => concrete,
            _ => {
                if let [own, ..] = &*concrete {
                    let is_rival = |other: &&Arc<Definition>| {
                        other.ast.implements.is_some() && other.ast.implements != own.ast.implements && !forwards(other)
                    };
                    let in_generic_code = if owner.view == View::Unsure { generic() } else { Vec::new() };
                    let comes_first = |other: &&Arc<Definition>| may_come_first(other, own, &owner, request.style);
                    // A build fails unless Eddy's trait is in scope, but hot reload cannot check that.
                    if self.definition.is_unchecked
                        && let Some(rival) =
                            candidates.iter().find(|it| it.origin >= Origin::UserTrait && !forwards(it))
                        && let Some(other) = imported_trait(own, &owner)
                    {
                        let (name, rival) = (&own.ast.name, rival.ast.implements.as_deref().unwrap_or_default());
                        let message = format!(
                            "a kernel cannot tell `{other}::{name}` from `{rival}::{name}` here; write \
                             `<{owner} as Trait>::{name}(..)`"
                        );
                        return Err(self.error(span, message));
                    }
                    let mut rivals = in_generic_code.iter().chain(candidates.iter().filter(comes_first));
                    if let Some(rival) = rivals.find(is_rival) {
                        let (name, rival) = (&own.ast.name, rival.ast.implements.as_deref().unwrap_or_default());
                        let message = format!(
                            "a kernel cannot tell `{owner}::{name}` from `{rival}::{name}` here; write \
                             `Type::{name}(..)` or `<Type as {rival}>::{name}(..)`"
                        );
                        return Err(self.error(span, message));
                    }
                }
                concrete
            }
        };
        if let [a, b, ..] = &*preferred
            && !owner.any(&|kind| matches!(kind, Kind::Var(_)))
        {
            match (&a.ast.implements, &b.ast.implements) {
                (Some(first), Some(second)) if first != second => {
                    let name = &a.ast.name;
                    let message =
                        format!("a kernel cannot tell `{first}::{name}` from `{second}::{name}`; rename one of them");
                    return Err(self.error(span, message));
                }
                _ if !a.ast.has_trait_args => self.require_known_twins(a, request)?,
                _ => {}
            }
        }
        Ok(preferred)
    }

    /// Refuses a call of a method that a trait gives to references, if the value or a standard trait has that name too.
    /// The checker cannot choose between them, since it does not tell `&` from `&mut` and does not borrow a value to
    /// find an `impl`.
    pub(super) fn refuse_impl_for_reference(&mut self, name: &str, request: &Request) -> Result {
        let span = self.ast[request.id].span;
        let Some(owner) = request.owner.filter(|owner| owner.view != View::Generic) else { return Ok(()) };
        let (value, is_reference) = (owner.autoderef(), owner.kind == Kind::Ref);
        let mut rivals = self.members_of(&Ty::reference(value.clone()), name, span);
        rivals.retain(|rival| rival.origin >= Origin::UserTrait);
        if rivals.is_empty() || self.definition.origin == Origin::Library {
            return Ok(());
        }
        let own = self.members_of(value, name, span);
        let is_built_in = own.iter().any(|it| it.origin == Origin::Library);
        let is_comparison = ["eq", "ne", "lt", "le", "gt", "ge", "cmp", "partial_cmp"].contains(&name);
        let is_doubtful = |rival: &&Arc<Definition>| {
            let is_named = matches!(rival.ast.owner, Some(Type::Ref { .. }));
            let is_standard = ["PartialEq", "PartialOrd", "Ord"].iter().any(|it| rival.is_standard(it));
            is_built_in && (is_named || is_reference)
                || is_reference && (is_named && !own.is_empty() || is_comparison && !is_standard)
        };
        let Some(rival) = rivals.iter().find(is_doubtful) else { return Ok(()) };
        let rival = rival.ast.implements.as_deref().unwrap_or("Trait");
        let message = format!(
            "a kernel cannot tell the `{name}` of `{value}` from that of a reference to it; write \
             `<Type as {rival}>::{name}(..)`, or rename that method"
        );
        Err(self.error(span, message))
    }

    /// Whether a method that `ty` lacks may be one of the value that it wraps. The build cannot check which of the user's
    /// traits such a call means, so those are refused.
    pub(super) fn reaches_wrapped(&mut self, id: ExprId, ty: &Ty, name: &str) -> Result<bool> {
        let span = self.ast[id].span;
        if !ty.is(LangItem::Wrapper) || ty.view == View::Generic {
            return Ok(false);
        }
        let found = self.members_of(ty.inner(), name, span);
        if !found.is_empty() && found.iter().all(|it| it.origin >= Origin::UserTrait) {
            let message =
                format!("a kernel does not look through a `{ty}` for your traits; write `(*value).{name}(..)`");
            return Err(self.error(span, message));
        }
        // A wrapper lends its value only immutably, so Rust has found some other method.
        if !found.is_empty() && found.iter().all(|it| it.ast.is_method && it.ast.receiver_borrow() == Some(true)) {
            let message =
                format!("a kernel cannot see the `{name}` that Rust calls on this `{ty}`; rename that method");
            return Err(self.error(span, message));
        }
        Ok(!found.is_empty() || eddy_syntax::swizzle_size(name).is_some())
    }

    /// Refuses the user's method of a wrapper if the value in it has that name too, since Rust takes that one wherever
    /// the user's trait is not in scope.
    fn refuse_wrapped_namesake(&mut self, owner: &Ty, name: &str, span: Span) -> Result {
        if !owner.is(LangItem::Wrapper) || owner.view == View::Generic {
            return Ok(());
        }
        let (own, wrapped) = (self.members_of(owner, name, span), self.members_of(owner.inner(), name, span));
        let is_other = |it: &Arc<Definition>| own.iter().all(|own| own.ast.implements != it.ast.implements);
        if wrapped.iter().any(is_other) {
            let message = format!(
                "a kernel cannot tell the `{name}` of `{owner}` from that of `{}`; write `<{owner} as Trait>::{name}(..)`",
                owner.inner()
            );
            return Err(self.error(span, message));
        }
        Ok(())
    }

    /// Whether a method of a vector means glam's swizzle, though a trait of the user's may have its name too.
    pub(super) fn is_glam_swizzle(&mut self, name: &str, request: &Request) -> Result<bool> {
        let span = self.ast[request.id].span;
        let Some(owner @ Ty { kind: Kind::Vector, view, .. }) = request.owner else { return Ok(false) };
        let is_too_short = |size| matches!(owner.args[1].kind, Kind::Number(_)) && size > owner.length();
        if name.starts_with("with")
            || *view == View::Generic
            || eddy_syntax::swizzle_size(name).is_none_or(is_too_short)
        {
            return Ok(false);
        }
        match self.members_of(owner, name, span).first().and_then(|rival| rival.ast.implements.clone()) {
            Some(rival)
                if self.definition.is_unchecked || *view == View::Unsure && self.scope.traits.contains(&rival) =>
            {
                let message = format!(
                    "a kernel cannot tell the swizzle `{name}` from `{rival}::{name}` here; rename that, or write \
                     `<{owner} as {rival}>::{name}(..)`"
                );
                Err(self.error(span, message))
            }
            _ => Ok(true),
        }
    }

    /// The full name of the function that rustc chose for a call such as `Type::name(..)`, if it could tell.
    pub(super) fn resolved(&self, id: ExprId) -> Option<&'static str> {
        let &(_, link) = self.ast.resolved.iter().find(|&&(call, _)| call == id)?;
        if let Link::Resolved(path) = self.definition.links[link.index()] { Some(path) } else { None }
    }

    /// Whether a call must wait because its receiver is a number of unknown type. On such a number rustc finds only the
    /// methods of traits. So if the call means an inherent method, rustc knew the type, from code that the checker has
    /// yet to see.
    pub(super) fn awaits_its_type(&mut self, name: &str, request: &Request) -> Result<bool> {
        let span = self.ast[request.id].span;
        let Some(owner @ Ty { kind: Kind::Var(_), .. }) = request.owner else { return Ok(false) };
        if self.definition.origin == Origin::Library {
            return Ok(false);
        }
        let found = self.members_of(owner, name, span);
        let example = if self.table.class(owner) == Class::Integer { Scalar::I32 } else { Scalar::F32 };
        let is_own = |it: &Arc<Definition>| it.origin == Origin::Library && trait_of(it, &example.into()).is_none();
        match found.iter().any(is_own) {
            true if found.iter().any(|it| it.origin >= Origin::UserTrait) => Err(self.open_receiver(name, span)),
            is_own => Ok(is_own),
        }
    }

    /// Refuses the calls that still wait, before their receivers fall back to `i32` or `f64`.
    pub(super) fn refuse_open_receivers(&mut self) -> Result {
        for goal in self.goals.clone() {
            if let Goal::Call(id, ..) = goal
                && let ExprKind::Call { callee: Callee::Method(name), args, .. } = &self.ast[id].kind
                && let owner = self.known(args[0]).autoderef()
                && !self.table.is_unknown(owner)
                && let request = (Request { id, owner: Some(owner), generics: &[], args, style: Style::Method(0) })
                && self.awaits_its_type(name, &request)?
            {
                return Err(self.open_receiver(name, self.ast[id].span));
            }
        }
        Ok(())
    }

    fn open_receiver(&self, name: &str, span: Span) -> Error {
        let message = format!(
            "the type of this number is still open, so `{name}` may be a trait's; give the number a type, as in \
             `2_i32`, or write `<i32 as Trait>::{name}(..)`"
        );
        self.error(span, message)
    }
}

fn best<K: Ord>(candidates: &Candidates, rank: impl Fn(&Definition) -> K) -> Candidates {
    let best = candidates.iter().map(|candidate| rank(candidate)).min();
    candidates.iter().filter(|candidate| Some(rank(candidate)) == best).cloned().collect()
}

/// Whether a member of `owner` can be the function that has this full name.
fn is_called(member: &Definition, owner: &Ty, path: &str) -> bool {
    let is_built_in =
        ["core::", "std::", "glam::", "half::", "eddy_runtime::"].iter().any(|root| path.starts_with(root));
    match (trait_in(path), member.facts.path.and_then(trait_in)) {
        (None, _) if member.is_extension => extension::declares(path) && member.ast.implements.is_none(),
        (Some(called), _) if member.is_extension && member.ast.implements.is_some() => {
            extension::declares(called) && called.rsplit("::").next() == member.ast.implements.as_deref()
        }
        (None, _) if member.origin == Origin::Library && !is_built_in => false,
        (Some(called), Some(own)) => called == own,
        (Some(called), None) if member.origin == Origin::Library => {
            ["core::", "glam::"].iter().any(|root| called.starts_with(root))
        }
        (Some(called), None) => called.rsplit("::").next() == member.ast.implements.as_deref(),
        (None, _) if member.origin == Origin::Library && matches!(owner.kind, Kind::Struct(_)) => {
            trait_of(member, owner).is_none()
        }
        (None, _) => member.ast.implements.is_none(),
    }
}

/// The trait of a method that Eddy supplies, if a call means that method only where the trait is imported.
pub(super) fn imported_trait<'a>(member: &'a Definition, owner: &Ty) -> Option<&'a str> {
    let in_prelude = |name: &&str| ["Clone", "Default", "From", "Into", "Iterator", "Ord", "PartialOrd"].contains(name);
    match member.origin {
        Origin::Library if eddy_syntax::swizzle_size(&member.ast.name).is_some() => Some("Swizzles"),
        Origin::Library | Origin::EddyTrait => trait_of(member, owner).filter(|name| !in_prelude(name)),
        _ => None,
    }
}

/// The trait that a member of `owner` belongs to. The built-in library does not name traits, so its members are known by name.
pub(super) fn trait_of<'a>(member: &'a Definition, owner: &Ty) -> Option<&'a str> {
    let is_float = matches!(owner.kind, Kind::Scalar(scalar) if scalar.ir().is_float());
    Some(match &*member.ast.name {
        _ if member.origin != Origin::Library || member.ast.implements.is_some() => {
            return member.ast.implements.as_deref();
        }
        "clone" => "Clone",
        name if name == "into_iter" || owner.kind == Kind::Iterator => "Iterator",
        "default" => "Default",
        "from" => "From",
        "into" => "Into",
        "cmp" => "Ord",
        "partial_cmp" => "PartialOrd",
        "add" => "Add",
        "sub" => "Sub",
        "mul" => "Mul",
        "div" => "Div",
        "neg" => "Neg",
        "min" | "max" | "clamp" if !is_float && owner.orders_by_words() => "Ord",
        "lerp" | "inverse_lerp" | "remap" | "fract_gl" | "step" | "saturate" if is_float => "FloatExt",
        _ => return None,
    })
}

/// Whether rustc may find a trait's method before `own`. It tries the receiver by value, then
/// borrowed, then borrowed mutably, and last as a slice.
fn may_come_first(other: &Definition, own: &Definition, owner: &Ty, style: Style) -> bool {
    let Style::Method(derefs) = style else { return false };
    let [other_borrow, own_borrow] = [other, own].map(|method| method.ast.receiver_borrow());
    let is_of_slice = owner.kind == Kind::Array && own.origin == Origin::Library && own_borrow.is_some();
    other.origin >= Origin::UserTrait
        && (other_borrow < own_borrow || (derefs > 0 && other_borrow != own_borrow) || is_of_slice)
}

/// Whether a trait's method does nothing but pass its parameters to the type's inherent method of the same name.
fn forwards(member: &Definition) -> bool {
    let ast = &member.ast;
    let Body::Expr { value, .. } = ast.body else { return false };
    let ExprKind::Block { statements, value: Some(value), .. } = &ast[value].kind else { return false };
    let ExprKind::Call { callee, args, .. } = &ast[*value].kind else { return false };
    let is_own = match callee {
        Callee::Method(name) | Callee::Associated(Type::Owner, name, None) => *name == ast.name,
        Callee::Associated(Type::Link(link), name, None) if let Some(Type::Link(owner)) = ast.owner => {
            let types = [link.index(), owner.index()].map(|link| &member.links[link]);
            *name == ast.name && matches!(types, [Link::Type(a), Link::Type(b)] if a == b)
        }
        _ => false,
    };
    let is_passed = |(&arg, param): (&ExprId, &eddy_syntax::Param)| {
        let arg =
            if let ExprKind::Deref(arg) | ExprKind::Borrow { place: arg, .. } = ast[arg].kind { arg } else { arg };
        matches!((&ast[arg].kind, &ast[param.pat].kind), (ExprKind::Var(a), PatKind::Bind { var, .. }) if a == var)
    };
    member.origin != Origin::Provided
        && is_own
        && statements.is_empty()
        && args.len() == ast.params.len()
        && args.iter().zip(&ast.params).all(is_passed)
}
