//! Refusing a call for which rustc may have chosen a member that has no `#[func]`.
//!
//! The checker cannot see such members. It relies on what the macros have asked rustc: which traits a type derives, and
//! which names its own methods have. The traits that are in scope at a call are checked by the build itself, in the
//! runtime's module `lookup`.

use eddy_syntax::{Associated, Callee, Type};

use super::calls::{Request, Style};
use super::namesakes::trait_of;
use super::provenance::is_well_known;
use super::*;

/// The traits that every type in a kernel may be taken to have.
const UNIVERSAL: [&str; 7] = ["Copy", "Clone", "Send", "Sync", "Sized", "Element", "KernelArg"];

impl Checker<'_, '_> {
    /// `chosen` is the best of the members that the checker sees.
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
        if chosen.origin == Origin::UserTrait && matches!(chosen.ast.owner, Some(Type::Generic(_))) {
            self.require_bounds(chosen, generics, span)?;
        }
        let Some(implemented) =
            trait_of(chosen, &owner).filter(|_| matches!(request.style, Style::Function | Style::Method(_)))
        else {
            return Ok(());
        };
        let is_blanket = matches!(chosen.ast.owner, Some(Type::Generic(_))) && chosen.origin == Origin::UserTrait;
        // `T: From<U>` gives `U` its `into`.
        if !is_blanket && implemented != "Into" {
            self.require_in_bounds(request.id, &owner, name, implemented)?;
        }
        let impls = self.serving(&owner, &Associated::Impl.key(implemented), span);
        let is_hidden = impls.iter().map(Arc::as_ref).chain([chosen]).any(|it| (it.facts.has_member)(name));
        self.refuse_own_namesake(request.id, &owner, name, implemented, is_hidden)
    }

    /// `min`, `max` and `clamp` of a type must be those that `Ord` provides.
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

    /// Whether a call leaves it to rustc's lookup whose member it means.
    fn is_looked_up(&self, id: ExprId) -> bool {
        let is_named = matches!(&self.ast[id].kind, ExprKind::Call { callee: Callee::Associated(.., Some(_)), .. });
        self.definition.origin != Origin::Library && !is_named && self.resolved(id).is_none()
    }

    /// A type's own member comes before a trait's.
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

    /// A value of a generic type has only the members of its bounds.
    pub(super) fn require_in_bounds(&self, id: ExprId, owner: &Ty, name: &str, implemented: &str) -> Result {
        let is_named = self.scope.traits.iter().any(|bound| bound == implemented);
        let is_in_doubt = owner.view == View::Generic && !is_named && self.is_looked_up(id);
        if is_in_doubt { self.refuse_other_bounds(id, owner, name) } else { Ok(()) }
    }

    /// Refuses a call on a generic `owner` that may mean a bound's member, of which the checker has found no `impl`.
    pub(super) fn refuse_other_bounds(&self, id: ExprId, owner: &Ty, name: &str) -> Result {
        let span = self.ast[id].span;
        if let Some((bound, _)) = self.scope.marked.iter().find(|(_, facts)| (facts.has_member)(name)) {
            return Err(
                self.error(span, format!("this is `{bound}::{name}`; put `#[func]` on its `impl` for `{owner}`"))
            );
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

    /// A type that fails the bounds of an `impl` for every `T` can have an `impl` of its own.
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
        !self.serving(ty, &Associated::Impl.key(name), span).is_empty()
    }
}

impl Instance {
    /// A function of the library that has no rival is chosen by its name alone. If the types then miss its bounds, as in
    /// `i32::from(my_struct)`, rustc has chosen an `impl` of the user's.
    pub(super) fn require_library_bounds(&self) -> Result {
        let unmet = self.calls.iter().filter_map(|(&id, call)| {
            let Target::Function(callee, generics) = &call.target else { return None };
            let is_met =
                callee.origin != Origin::Library || types::may_meet_bounds(&Table::default(), callee, generics);
            (!is_met).then_some((id, &callee.ast.name))
        });
        let Some((id, name)) = unmet.min_by_key(|&(id, _)| id.index()) else { return Ok(()) };
        let message =
            format!("kernels have no `{name}` for these types; put `#[func]` on the `impl` that Rust calls here");
        Err(self.definition.location(self.definition.ast[id].span).error(message))
    }
}
