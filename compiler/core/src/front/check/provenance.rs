//! Passes the [marks](crate::front::marks) of types through calls and operators.
//!
//! In `fn f<T: Add<Output = T>>(x: T)`, rustc sees `x + x` as a `T`, so only the methods of bounds apply to it, even
//! when `T` is `i32`. The checker must see it in the same way to choose the same method.

use eddy_syntax::{Associated, Type};

use super::calls::{Request, Style};
use super::*;
use crate::front::Facts;

/// The traits of Rust and of Eddy that are known to put no bound on an operator's result, besides the operators' own.
const HARMLESS: &str = "Copy Clone Default Debug Display Send Sync Sized PartialEq Eq PartialOrd Ord From Into Fn FnMut \
                        FnOnce Iterator IntoIterator DoubleEndedIterator ExactSizeIterator \
                        Index IndexMut Element KernelArg FloatExt Add Sub Mul Div Rem Neg Not \
                        BitAnd BitOr BitXor Shl Shr";

/// Some of those traits, each with one of its supertraits.
const SUPERTRAITS: [(&str, &str); 6] = [
    ("Element", "Copy"),
    ("Copy", "Clone"),
    ("Ord", "PartialOrd"),
    ("Eq", "PartialEq"),
    ("PartialOrd", "PartialEq"),
    ("IndexMut", "Index"),
];

/// Whether a trait has the name of one of Rust's or Eddy's.
pub(super) fn is_well_known(name: &str) -> bool {
    HARMLESS.split(' ').any(|known| known == name.trim_end_matches("Assign"))
}

/// What a function's bounds say, including the bounds of the traits that they name.
#[derive(Default)]
pub(super) struct Scope {
    pub traits: Vec<String>,
    fixed: Vec<String>,
    /// One of the traits that has no `#[func]`. Its declaration is unknown, so it may say anything.
    pub unmarked: Option<String>,
    /// The traits that have `#[func]`, each with the facts that tell which names it declares.
    pub marked: Vec<(String, Facts)>,
}

impl Scope {
    pub fn of(definitions: &mut Definitions, ast: &Function) -> Self {
        let mut scope = Self::of_traits(definitions, ast.bounds.traits.clone());
        scope.fixed.extend_from_slice(&ast.bounds.fixed);
        scope
    }

    /// The scope of the traits in `waiting` and of their supertraits.
    pub fn of_traits(definitions: &mut Definitions, mut waiting: Vec<String>) -> Self {
        let mut scope = Self::default();
        while let Some(name) = waiting.pop() {
            if scope.traits.contains(&name) {
                continue;
            }
            let declarations = definitions.associated(&Associated::Trait.key(&name));
            if declarations.is_empty() && !is_well_known(&name) {
                scope.unmarked = Some(name.clone());
                let impls = definitions.associated(&Associated::Impl.key(&name));
                waiting.extend(impls.iter().flat_map(|it| it.facts.supertraits).map(|&above| above.to_owned()));
            }
            waiting.extend(SUPERTRAITS.iter().filter(|&&(sub, _)| sub == name).map(|&(_, above)| above.to_owned()));
            for declaration in declarations {
                scope.marked.push((name.clone(), declaration.facts));
                waiting.extend_from_slice(&declaration.ast.bounds.traits);
                scope.fixed.extend_from_slice(&declaration.ast.bounds.fixed);
            }
            scope.traits.push(name);
        }
        scope
    }

    /// How rustc saw an associated type of an `owner` that may be generic.
    pub fn associated(&self, owner: &Ty, name: &str) -> View {
        let may_be_fixed = self.unmarked.is_some() || self.fixed.iter().any(|fixed| fixed == name);
        if may_be_fixed { View::Unsure } else { owner.view }
    }
}

impl Checker<'_, '_> {
    /// The type `ty` of an operator's result, with the marks of how rustc saw it.
    pub(super) fn operator_result(&self, ty: &Ty, operands: &[ExprId]) -> Ty {
        let ty = self.table.resolve(ty);
        let operands: Vec<Ty> = operands.iter().map(|&operand| self.known(operand).autoderef().clone()).collect();
        match operands.iter().find(|&operand| operand.view == View::Generic && *operand == ty) {
            Some(operand) => ty.seen_as(self.scope.associated(operand, "Output")),
            None if operands.iter().all(|operand| operand.view == View::Concrete) => ty,
            None => ty.seen_as(View::Unsure),
        }
    }

    /// Whether rustc may have seen only the declaration of the trait that `callee` implements.
    fn is_dispatched(&self, callee: &Definition, request: &Request) -> bool {
        matches!(callee.origin, Origin::UserTrait | Origin::EddyTrait)
            && (request.owner.is_some_and(|owner| self.table.resolve(owner).view != View::Concrete)
                || callee.ast.has_trait_args && request.args.iter().any(|&arg| self.known(arg).may_be_generic()))
    }

    fn involves_aligned(&self, callee: &Definition, request: &Request) -> bool {
        callee.origin == Origin::Library
            && !callee.is_extension
            && (["3a", "4a"].iter().any(|suffix| callee.ast.name.contains(suffix))
                || request.owner.is_some_and(|owner| self.table.resolve(owner).may_be_aligned())
                || request.args.iter().any(|&arg| self.known(arg).may_be_aligned()))
    }

    /// The type `written` of one of `callee`'s parameters, as the caller sees it.
    pub(super) fn parameter(&self, callee: &Definition, written: &Ty, request: &Request) -> Ty {
        if self.is_dispatched(callee, request) {
            self.table.resolve(written).seen_as(View::Unsure)
        } else if self.involves_aligned(callee, request) {
            written.as_twin(Twin::Unsure)
        } else {
            written.clone()
        }
    }

    /// The type `written` of `callee`'s result, as the caller sees it.
    pub(super) fn result(&mut self, callee: &Definition, written: &Ty, request: &Request) -> Ty {
        let (name, owner) = (&callee.ast.name, request.owner.map(|owner| self.table.resolve(owner)));
        let mut ty = self.parameter(callee, written, request);
        if callee.origin == Origin::Library {
            let resolved = self.table.resolve(written);
            if (name.ends_with("3a") || name.ends_with("4a")) && !name.starts_with("from_") {
                ty = resolved.aligned();
            } else if name.starts_with("to_") || name.starts_with("as_") {
                // A conversion may turn a plain type into its aligned twin, or the reverse.
                ty = if self.involves_aligned(callee, request) { resolved.as_twin(Twin::Unsure) } else { ty };
            } else if let (Type::Owner, Some(owner)) = (&callee.ast.result, &owner) {
                ty = owner.clone();
            } else if owner.is_some() && resolved == Ty::vector(Scalar::Bool.into(), 4) {
                // The masks of `Vec4` are aligned.
                ty = ty.as_twin(Twin::Unsure);
            }
        }
        match (owner, &callee.ast.implements) {
            _ if request.style == Style::Operator => self.operator_result(&ty, request.args),
            (Some(owner), Some(implements)) if owner.view == View::Generic => {
                let declarations = self.definitions.associated(&Associated::Trait.key(implements));
                let [declaration] = &*declarations else { return ty };
                match declaration.ast.bounds.generic_members.iter().find(|(member, _)| member == name) {
                    Some((_, None)) => owner,
                    Some((_, Some(name))) => self.table.resolve(&ty).seen_as(self.scope.associated(&owner, name)),
                    None => ty,
                }
            }
            _ => ty,
        }
    }

    /// Refuses to use an `impl Trait<Vec3>` for an argument of type `Vec3A`, or the reverse.
    pub(super) fn require_same_twins(&self, callee: &Definition, param: &Ty, arg: ExprId) -> Result {
        let (param, found) = (param.autoderef(), self.known(arg).autoderef().clone());
        if !callee.ast.has_trait_args || !any_pair(param, &found, &are_other_twins) {
            return Ok(());
        }
        let message = format!("this `impl` takes a `{param}`; put `#[func]` on the one for `{found}`");
        Err(self.error(self.ast[arg].span, message))
    }

    /// Refuses to choose an `impl` for `Vec3` where the type may be `Vec3A`, or the reverse.
    pub(super) fn require_known_twins(&mut self, callee: &Definition, request: &Request) -> Result {
        let (ast, span) = (&callee.ast, self.ast[request.id].span);
        let is_users = !matches!(callee.origin, Origin::Library | Origin::EddyTrait);
        let Some(owner) = request.owner.filter(|_| is_users) else { return Ok(()) };
        let mut pairs = vec![(&Type::Owner, self.table.resolve(owner))];
        if ast.has_trait_args {
            pairs.extend(ast.params.iter().map(|param| &param.ty).zip(request.args.iter().map(|&arg| self.known(arg))));
        }
        let generics: Vec<Ty> = ast.generics.iter().map(|_| self.table.fresh(Class::Any)).collect();
        for (declared, found) in pairs {
            let is_unsure = |_: &Ty, found: &Ty| found.twin == Twin::Unsure && found.has_twin();
            let is_provided = callee.origin == Origin::Provided && is_unsure(&found, &found);
            let is_declared_so = |s: &mut Self| {
                let declared = s.ty_in(callee, &generics, declared, span);
                declared.is_ok_and(|declared| any_pair(declared.autoderef(), found.autoderef(), &is_unsure))
            };
            if is_provided || self.tentatively(is_declared_so) {
                let message = format!(
                    "a kernel cannot tell whether `{}` is called for `{found}` or for its aligned twin; give the value \
                     a `let` with its type",
                    ast.name
                );
                return Err(self.error(span, message));
            }
        }
        Ok(())
    }
}

/// Whether an `impl` for `declared` applies to `owner`. The two types differ at most in their marks.
pub(super) fn may_serve(callee: &Definition, declared: &Ty, owner: &Ty) -> bool {
    let is_too_specific = |_: &Ty, found: &Ty| callee.origin == Origin::User && found.view == View::Generic;
    callee.origin == Origin::Library
        || !any_pair(declared, owner, &|declared, found| {
            are_other_twins(declared, found) || is_too_specific(declared, found)
        })
}

fn are_other_twins(declared: &Ty, found: &Ty) -> bool {
    declared.has_twin() && found.has_twin() && found.twin != Twin::Unsure && declared.twin != found.twin
}

/// Whether `test` holds for a part that `declared` spells out, and the same part of `found`.
fn any_pair(declared: &Ty, found: &Ty, test: &impl Fn(&Ty, &Ty) -> bool) -> bool {
    // A struct's members follow from its generic arguments.
    let members = if let Kind::Struct(info) = declared.kind { info.members.len() } else { 0 };
    let mut parts = declared.args.iter().zip(&*found.args).skip(members);
    !matches!(declared.kind, Kind::Var(_))
        && declared.kind == found.kind
        && (test(declared, found) || parts.any(|(declared, found)| any_pair(declared, found, test)))
}
