//! Refuses a call for which rustc may have chosen an unmarked member, which is one that has no `#[func]`.
//!
//! The checker cannot see such members. It relies on what the macros have asked rustc: which traits a type derives, and
//! which names its inherent methods have. The build itself checks the traits that are in scope at a call, through the
//! runtime's module `lookup`.

use eddy_syntax::{Associated, Callee, Type};

use super::calls::{Request, Style};
use super::namesakes::{imported_trait, trait_of};
use super::provenance::is_well_known;
use super::*;

/// The traits that every type in a kernel may be taken to have.
const UNIVERSAL: [&str; 7] = ["Copy", "Clone", "Send", "Sync", "Sized", "Element", "KernelArg"];

impl Checker<'_, '_> {
    /// Refuses the call if an unmarked member may hide `chosen`, the best of the members that the checker sees.
    pub(super) fn refuse_unmarked_rivals(&mut self, chosen: &Definition, generics: &[Ty], request: &Request) -> Result {
        let (span, name) = (self.ast[request.id].span, chosen.ast.name.rsplit(' ').next().unwrap_or_default());
        let Some(owner) = request.owner.map(|owner| self.table.resolve(owner)) else { return Ok(()) };
        if chosen.origin == Origin::Library
            && name == "clone"
            && let Some(part) = owner.not_deriving("Clone")
        {
            let message = format!("a kernel cannot see `{part}::clone`; derive `Clone`, or copy the value instead");
            return Err(self.error(span, message));
        }
        if chosen.facts.has_double {
            let message =
                format!("a kernel cannot tell which `impl` gives `{owner}` its `{name}`; put `#[func]` on each");
            return Err(self.error(span, message));
        }
        let is_blanket = matches!(chosen.ast.owner, Some(Type::Generic(_))) && chosen.origin == Origin::UserTrait;
        if is_blanket {
            self.require_bounds(chosen, generics, span)?;
        }
        let is_by_name = matches!(request.style, Style::Function | Style::Method(_));
        let Some(implemented) = trait_of(chosen, &owner).filter(|_| is_by_name) else { return Ok(()) };
        // `T: From<U>` gives `U` its `into`.
        if !is_blanket && implemented != "Into" {
            self.require_in_bounds(request.id, &owner, name, implemented)?;
        }
        self.refuse_unresolved_path(chosen, &owner, request.id)?;
        // A number's operators have no offers, so the build has not checked that their trait is in scope.
        let is_number = matches!(owner.kind, Kind::Scalar(_)) && owner.view != View::Generic;
        if chosen.is_extension && is_number && implemented == "Mul" && self.is_looked_up(request.id) {
            return Err(self.error(span, "a kernel cannot tell which trait's `mul` this is; write `a * b`"));
        }
        let impls = self.members_of(&owner, &Associated::Impl.key(implemented), span);
        let is_hidden = impls.iter().map(Arc::as_ref).chain([chosen]).any(|it| (it.facts.has_member)(name));
        self.refuse_own_namesake(request.id, &owner, name, implemented, is_hidden)
    }

    /// Refuses `min`, `max` or `clamp` of a type, unless it is certainly the method that `Ord` provides.
    pub(super) fn require_provided_by_ord(&mut self, id: ExprId, name: &str, ty: &Ty) -> Result {
        let span = self.ast[id].span;
        if matches!(ty.kind, Kind::Struct(info) if !info.derives("Ord")) && !self.has_marked_impl(ty, "Ord", span) {
            let message = format!("a kernel cannot see `{ty}::{name}`; derive `Ord`, or put `#[func]` on its `impl`");
            return Err(self.error(span, message));
        }
        if matches!(self.ast[id].kind, ExprKind::Call { callee: Callee::Method(_), .. }) {
            self.require_in_bounds(id, ty, name, "Ord")?;
            self.refuse_own_namesake(id, ty, name, "Ord", false)?;
        }
        Ok(())
    }

    /// Whether rustc's method lookup decides what a call means, as opposed to a path that names the trait or a resolved
    /// link.
    fn is_looked_up(&self, id: ExprId) -> bool {
        let is_named = matches!(&self.ast[id].kind, ExprKind::Call { callee: Callee::Associated(.., Some(_)), .. });
        self.definition.origin != Origin::Library && !is_named && self.resolved(id).is_none()
    }

    /// Refuses `Type::name(..)` for a member of one of the extension's traits where rustc cannot say which function that
    /// is, as in generic code. The path means another trait's member if the extension's is not in scope.
    fn refuse_unresolved_path(&self, chosen: &Definition, owner: &Ty, id: ExprId) -> Result {
        // The build checks the paths of numbers and vectors as it does a method call. Hot reload refuses a new call
        // under the name of an unmarked trait's method.
        let is_checked = matches!(owner.kind, Kind::Scalar(_) | Kind::Vector) || self.definition.is_unchecked;
        if chosen.is_extension
            && !is_checked
            && owner.view != View::Generic
            && self.is_looked_up(id)
            && let ExprKind::Call { callee: Callee::Associated(_, name, _), .. } = &self.ast[id].kind
            && let Some(implemented) = imported_trait(chosen, owner)
        {
            let message = format!(
                "a kernel cannot tell which trait's `{name}` this is; write `<{owner} as {implemented}>::{name}(..)`"
            );
            return Err(self.error(self.ast[id].span, message));
        }
        Ok(())
    }

    /// Refuses a call of a trait's member if the type has an inherent member of that name, which rustc would prefer.
    fn refuse_own_namesake(&self, id: ExprId, owner: &Ty, name: &str, implemented: &str, is_known: bool) -> Result {
        let has_own = is_known || matches!(owner.kind, Kind::Struct(info) if (info.traits.has_member)(name));
        if has_own && owner.view != View::Generic && self.is_looked_up(id) {
            let message = format!(
                "`{owner}` has a `{name}` of its own, which a kernel cannot see; put `#[func]` on that `impl` block, or \
                 write `<{owner} as {implemented}>::{name}` for the trait's"
            );
            return Err(self.error(self.ast[id].span, message));
        }
        Ok(())
    }

    /// Refuses a call on a generic type that may mean another trait than `implemented`, since only the bounds give it
    /// members.
    pub(super) fn require_in_bounds(&self, id: ExprId, owner: &Ty, name: &str, implemented: &str) -> Result {
        let is_named = self.scope.traits.iter().any(|bound| bound == implemented);
        let is_in_doubt = owner.view == View::Generic && !is_named && self.is_looked_up(id);
        if is_in_doubt { self.refuse_other_bounds(id, owner, name) } else { Ok(()) }
    }

    /// Refuses a call on a generic `owner` that may mean a bound's member, of which the checker has found no `impl`.
    pub(super) fn refuse_other_bounds(&self, id: ExprId, owner: &Ty, name: &str) -> Result {
        let span = self.ast[id].span;
        if let Some((bound, _)) = self.scope.marked.iter().find(|(_, facts)| (facts.has_member)(name)) {
            let message = format!("this is `{bound}::{name}`; put `#[func]` on its `impl` for `{owner}`");
            return Err(self.error(span, message));
        }
        self.scope.unmarked.as_ref().map_or(Ok(()), |unmarked| Err(self.unknown_supertraits(span, name, unmarked)))
    }

    pub(super) fn unknown_supertraits(&self, span: Span, name: &str, unmarked: &str) -> Error {
        let message = format!(
            "`{name}` may come from the trait `{unmarked}`, which a kernel cannot see into; put `#[func]` on that trait \
             and its `impl`, or add the trait that has `{name}` to the bounds"
        );
        self.error(span, message)
    }

    /// Refuses a blanket `impl` unless the type certainly meets its bounds. A type that fails them can have its own
    /// `impl`.
    fn require_bounds(&mut self, blanket: &Definition, generics: &[Ty], span: Span) -> Result {
        let Some(Type::Generic(index)) = blanket.ast.owner else { return Ok(()) };
        let ty = self.table.resolve(&generics[index]);
        for bound in &blanket.ast.generics[index].traits {
            let holds = UNIVERSAL.contains(&&**bound)
                || is_well_known(bound) && ty.not_deriving(bound).is_none()
                || self.has_marked_impl(&ty, bound, span);
            if !holds {
                let message = format!(
                    "a kernel cannot tell whether `{ty}` implements `{bound}`, and so which `{}` this is; put `#[func]` \
                     on that `impl`, or on the one for `{ty}` that has `{0}`",
                    blanket.ast.name
                );
                return Err(self.error(span, message));
            }
        }
        Ok(())
    }

    fn has_marked_impl(&mut self, ty: &Ty, name: &str, span: Span) -> bool {
        !self.members_of(ty, &Associated::Impl.key(name), span).is_empty()
    }
}

impl Instance {
    /// Refuses a call of the library whose types miss the function's bounds, as in `i32::from(my_struct)`. The checker
    /// chose the function by its name alone, and rustc has chosen an `impl` of the user's.
    pub(super) fn require_library_bounds(&self) -> Result {
        for (id, callee, generics) in self.function_calls() {
            let is_met =
                callee.origin != Origin::Library || types::may_meet_bounds(&Table::default(), callee, generics);
            let name = &callee.ast.name;
            self.require(is_met, self.definition.ast[id].span, || {
                format!("kernels have no `{name}` for these types; put `#[func]` on the `impl` that Rust calls here")
            })?;
        }
        Ok(())
    }
}
