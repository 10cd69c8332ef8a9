//! Chooses the function that a call or an overloaded operator means.
//!
//! The candidates are all known functions of that name. Each is tried against the types that are known so far. If
//! several still fit, the call waits until more is known.

use eddy_syntax::{Callee, Type};

use super::*;
use crate::front::Link;

/// A call that candidates are matched against.
pub(super) struct Request<'a> {
    pub id: ExprId,
    /// The `Self` type.
    pub owner: Option<&'a Ty>,
    pub generics: &'a [Ty],
    pub args: &'a [ExprId],
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Function,
    /// A method call. The first argument has the type `owner` after this many dereferences, and is borrowed as needed.
    Method(usize),
    /// An operator. It is matched like a method call, but a comparison borrows its right side too.
    Operator,
    /// An index expression. It is matched like a method call, but the result is dereferenced.
    Index,
}

/// The outcome of looking for the function that a call means.
#[derive(PartialEq)]
enum Choice {
    Made,
    Ambiguous,
    NoCandidate,
}

impl Checker<'_, '_> {
    /// Resolves a call. Returns `false` while too little is known to decide it.
    pub(super) fn call(&mut self, id: ExprId, owner: Option<&Ty>, generics: &[Ty]) -> Result<bool> {
        let ExprKind::Call { callee, args, .. } = &self.ast[id].kind else {
            unreachable!("only calls become this goal")
        };
        let free = |name| Definitions::library(name).filter(|definition| definition.ast.owner.is_none()).collect();
        let is_owner_unknown = owner.is_some_and(|owner| self.table.is_unknown(&self.table.resolve(owner)));
        let (name, candidates): (&str, Vec<_>) = match callee {
            Callee::Value => return self.call_closure(id, args),
            Callee::Associated(..) if is_owner_unknown && !self.goals.is_empty() => return Ok(false),
            Callee::Method(name) => return self.method(id, name, generics, args),
            Callee::Associated(_, name, _) => {
                let is_constant = self.ast.uncalled.contains(&id) || name.contains(' ');
                let variant = name.rsplit(' ').next().unwrap_or(name);
                if is_constant
                    && let Some(owner) = owner
                    && self.unit_variant(id, &self.table.resolve(owner), variant)?
                {
                    return Ok(true);
                }
                (name, self.members(name))
            }
            Callee::Library(name) => (name, free(name)),
            Callee::Link(link) => match self.definition.links[link.index()] {
                Link::Function(item) => ("this function", vec![self.definitions.item(item)]),
                Link::Library(name @ ("min" | "max"))
                    if let Some(ty) = args.first().map(|&arg| self.known(arg))
                        && self.table.class(&ty) != Class::Integer =>
                {
                    return Ok(!self.table.is_unknown(&ty) && self.by_order(id, name, &ty, args, Style::Function)?);
                }
                Link::Library(name) => (name, free(name)),
                _ => unreachable!("a link's position gives its kind"),
            },
        };
        if name.starts_with("try_")
            && matches!(callee, Callee::Library(_))
            && self.table.is_unknown(&self.known(args[0]))
        {
            return Ok(false);
        }
        let choice = self.choose(candidates, &Request { id, owner, generics, args, style: Style::Function })?;
        if choice == Choice::NoCandidate { Err(self.missing(id, owner, name)) } else { Ok(choice == Choice::Made) }
    }

    /// The methods and associated functions that a call may mean. The library calls the user's functions only through
    /// `Clone`, `Default` and `From`.
    fn members(&mut self, name: &str) -> Vec<Arc<Definition>> {
        let mut members = self.definitions.associated(name);
        if self.definition.origin == Origin::Library {
            let is_standard =
                |member: &Definition| ["Clone", "Default", "From"].iter().any(|it| member.is_standard(it));
            members.retain(|member| member.origin == Origin::Library || is_standard(member));
        }
        members
    }

    fn call_closure(&mut self, id: ExprId, args: &[ExprId]) -> Result<bool> {
        let callee = self.known(args[0]).autoderef().clone();
        if self.table.is_unknown(&callee) {
            return Ok(false);
        }
        let (Kind::Closure, Some((result, params))) = (callee.kind, callee.args.split_last()) else {
            return Err(self.error(self.ast[id].span, format!("a kernel cannot call a `{callee}`")));
        };
        args[1..].iter().zip(params).try_for_each(|(&arg, param)| self.coerce(arg, param))?;
        self.out.calls.insert(id, Call { target: Target::Closure, derefs: 0, converts: false });
        self.set(id, result).map(|()| true)
    }

    /// Infers the types of the literals in the receiver of `into` from the `from` that it will call. Returns `false`
    /// while the target type is unknown.
    fn infer_source(&mut self, id: ExprId, args: &[ExprId]) -> Result<bool> {
        let target = self.known(id);
        if self.table.is_unknown(&target) {
            return Ok(false);
        }
        let request = Request { id, owner: Some(&target), generics: &[], args, style: Style::Function };
        let candidates = self.operator_candidates("from");
        self.choose(candidates, &request).map(|_| true)
    }

    fn method(&mut self, id: ExprId, name: &str, generics: &[Ty], args: &[ExprId]) -> Result<bool> {
        let has_literal = self.known(args[0]).any(&|kind| matches!(kind, Kind::Var(_)));
        if name == "into" && has_literal && !self.infer_source(id, args)? {
            return Ok(false);
        }
        let mut candidates = self.members(name);
        candidates.retain(|candidate| candidate.ast.is_method);
        let (mut ty, mut derefs, mut converts) = (self.known(args[0]), 0, false);
        while !self.table.is_unknown(&ty) {
            let request = Request { id, owner: Some(&ty), generics, args, style: Style::Method(derefs) };
            if self.awaits_its_type(name, &request)? {
                break;
            }
            self.refuse_impl_for_reference(name, &request)?;
            if self.is_glam_swizzle(name, &request)? {
                candidates.clear();
            }
            match self.choose(candidates.clone(), &request)? {
                Choice::Made => {
                    self.out.calls.entry(id).and_modify(|call| call.converts = converts);
                    return Ok(true);
                }
                Choice::Ambiguous => break,
                Choice::NoCandidate
                    if let Some(other) = ty.converted()
                        && !self.members_of(&other, name, self.ast[id].span).is_empty() =>
                {
                    (ty, converts) = (other, true);
                }
                Choice::NoCandidate if self.may_be_by_order(id, name, &ty) => {
                    // `Ord` for references needs two references. With only one, the call is a method of the reference's
                    // target.
                    match args.get(1).map(|&other| self.known(other)) {
                        Some(other) if ty.kind == Kind::Ref && self.table.is_unknown(&other) => break,
                        Some(other) if ty.kind == Kind::Ref && other.kind != Kind::Ref => {
                            if ty.inner().view == View::Generic {
                                self.refuse_other_bounds(id, ty.inner(), name)?;
                            }
                            (ty, derefs) = (ty.inner().clone(), derefs + 1);
                        }
                        _ => return self.by_order(id, name, &ty, args, request.style),
                    }
                }
                Choice::NoCandidate if ty.is_pointer() => (ty, derefs) = (ty.inner().clone(), derefs + 1),
                Choice::NoCandidate if self.reaches_wrapped(id, &ty, name)? => ty = ty.inner().clone(),
                Choice::NoCandidate if matches!(ty.kind, Kind::Var(_)) => break,
                Choice::NoCandidate => {
                    let lanes = swizzle(&ty, name).ok_or_else(|| self.missing(id, Some(&ty), name))?;
                    self.require_in_bounds(id, &ty, name, &format!("Vec{}Swizzles", ty.length()))?;
                    let picked = Ty::vector(ty.inner().clone(), lanes.len());
                    let picked = if ty.has_twin() { picked.as_twin(ty.twin) } else { picked };
                    self.set(id, &if ty.view == View::Concrete { picked } else { picked.seen_as(View::Unsure) })?;
                    self.out.calls.insert(id, Call { target: Target::Swizzle(lanes), derefs, converts: false });
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether a method is, or may be, one that `Ord` provides.
    fn may_be_by_order(&mut self, id: ExprId, name: &str, ty: &Ty) -> bool {
        let is_users = |found: &Arc<Definition>| found.origin != Origin::Library;
        ["min", "max", "clamp"].contains(&name)
            && is_ordered(ty)
            && !self.members_of(ty.autoderef(), name, self.ast[id].span).iter().any(is_users)
    }

    /// Resolves `min`, `max` or `clamp` of a type that is not a number.
    fn by_order(&mut self, id: ExprId, name: &str, ty: &Ty, args: &[ExprId], style: Style) -> Result<bool> {
        let span = self.ast[id].span;
        let mut written = self.members_of(ty, name, span);
        written.retain(|member| member.is_standard("Ord"));
        if let [_] = *written {
            let request = Request { id, owner: Some(ty), generics: &[], args, style };
            return self.commit(written.swap_remove(0), &request).map(|()| true);
        } else if !is_ordered(ty) {
            let message = format!("a kernel cannot take the `{name}` of a `{ty}`; compare its parts in an `if`");
            return Err(self.error(span, message));
        }
        self.require_provided_by_ord(id, name, ty)?;
        let request = Request { id, owner: None, generics: std::slice::from_ref(ty), args, style };
        self.choose(Definitions::library(&format!("ordered_{name}")).collect(), &request).map(|_| true)
    }

    /// The functions that can stand for the method `name` of a standard trait, such as `add`, `index` or `from`.
    fn operator_candidates(&mut self, name: &str) -> Vec<Arc<Definition>> {
        let mut found = self.definitions.associated(name);
        found.retain(|candidate| candidate.origin == Origin::Library || candidate.is_standard(&operator_trait(name)));
        found
    }

    pub(super) fn overloaded(&mut self, id: ExprId, name: &str, args: &[ExprId]) -> Result<bool> {
        let (candidates, owner) = (self.operator_candidates(name), self.known(args[0]));
        let request = |owner| Request { id, owner: Some(owner), generics: &[], args, style: Style::Operator };
        let mut choice = self.choose(candidates, &request(&owner))?;
        // glam has each of its operators for references too.
        if choice == Choice::NoCandidate && owner.is_pointer() {
            choice = self.choose(Definitions::library(name).collect(), &request(owner.autoderef()))?;
        }
        if choice != Choice::NoCandidate {
            return Ok(choice == Choice::Made);
        }
        let advice = match name {
            "lt" | "le" | "gt" | "ge" => {
                format!(
                    "derive `PartialOrd`, with an enum's discriminants in order, or write `{name}` in a `#[func] impl`"
                )
            }
            _ => "put `#[func]` on its `impl` block".into(),
        };
        Err(self.error(self.ast[id].span, format!("kernels have no `{name}` operator for `{owner}`; {advice}")))
    }

    /// Resolves `base[index]` on a struct. Only lowering knows whether it is written, so both `Index` and `IndexMut`
    /// are looked up.
    pub(super) fn overloaded_index(&mut self, id: ExprId, owner: &Ty, args: &[ExprId]) -> Result<bool> {
        let request = Request { id, owner: Some(owner), generics: &[], args, style: Style::Index };
        let [shared, mutable] = ["index", "index_mut"].map(|name| self.operator_candidates(name));
        match self.choose(shared, &request)? {
            Choice::Made => {}
            Choice::Ambiguous => return Ok(false),
            Choice::NoCandidate => {
                let message = format!("a kernel cannot index `{owner}`; put `#[func]` on its `impl Index` block");
                return Err(self.error(self.ast[id].span, message));
            }
        }
        let call = self.out.calls[&id].clone();
        // A type can have several `IndexMut`s, and the only one that has `#[func]` may be for another index type.
        let mutable = mutable.into_iter().filter(|candidate| self.trial(candidate, &request, true)).collect();
        if let Choice::Made = self.choose(mutable, &request)? {
            self.out.mutable_indices.extend(self.out.calls.insert(id, call).map(|call| (id, call)));
        }
        Ok(true)
    }

    fn missing(&self, id: ExprId, owner: Option<&Ty>, name: &str) -> Error {
        let name = name.rsplit(' ').next().unwrap_or(name);
        let owner = owner.map(|owner| self.table.resolve(owner));
        let message = match &owner {
            _ if ["collect", "to_vec", "to_string"].contains(&name)
                && owner.as_ref().is_some_and(|ty| !matches!(ty.kind, Kind::Struct(_))) =>
            {
                format!(
                    "kernels cannot allocate, so they have no `{name}`; fill an array, as `array::from_fn` does, or a `List`"
                )
            }
            None if name.starts_with("try_") => {
                "in a kernel `?` works on an `Option` or a `Result`, in a function that returns the same".into()
            }
            Some(Ty { kind: Kind::Iterator, .. }) => {
                format!("a kernel's iterators have no `{name}`; write a `for` loop")
            }
            Some(ty @ Ty { view: View::Generic, .. }) => {
                format!("in generic code `{name}` is a trait's; put `#[func]` on that trait's `impl` for `{ty}`")
            }
            Some(ty) if ty.has_twin() && self.definition.origin != Origin::Library => format!(
                "`{ty}::{name}` is not available in kernels; if it is a trait's, put `#[func]` on its `impl` for `{ty}`"
            ),
            Some(ty @ Ty { kind: Kind::Struct(info), .. }) if info.name != "Result" && !ty.is_of_extension() => {
                format!("a kernel cannot use `{ty}::{name}`; put `#[func]` on the `impl` block that has it")
            }
            Some(ty) => {
                format!("`{ty}::{name}` is not available in kernels; write it as a `#[func]`, or use `host!(..)`")
            }
            None => format!("`{name}` is not available in kernels; write it as a `#[func]`, or use `host!(..)`"),
        };
        self.error(self.ast[id].span, message)
    }

    fn choose(&mut self, mut candidates: Vec<Arc<Definition>>, request: &Request) -> Result<Choice> {
        candidates.retain(|candidate| self.trial(candidate, request, false));
        // A single candidate is taken without matching its arguments, so that a mismatch gets an error of its own.
        if candidates.len() > 1 {
            candidates.retain(|candidate| self.trial(candidate, request, true));
        }
        let candidates = self.preferred(candidates, request)?;
        let [chosen] = &*candidates else {
            return Ok(if candidates.is_empty() { Choice::NoCandidate } else { Choice::Ambiguous });
        };
        if chosen.facts.yields_literals && self.has_open_number(request) {
            return Ok(Choice::Ambiguous);
        }
        self.commit(chosen.clone(), request).map(|()| Choice::Made)
    }

    /// Makes `chosen`, whose `Self` type fits, the target of the call.
    fn commit(&mut self, chosen: Arc<Definition>, request: &Request) -> Result {
        self.require_known_twins(&chosen, request)?;
        let generics = self
            .instantiate(&chosen, request.owner, request.generics, self.ast[request.id].span)
            .expect("it passed its trial");
        self.refuse_unmarked_rivals(&chosen, &generics, request)?;
        self.apply(&chosen, &generics, request)?;
        let derefs = if let Style::Method(derefs) = request.style { derefs } else { 0 };
        self.out.calls.insert(request.id, Call { target: Target::Function(chosen, generics), derefs, converts: false });
        Ok(())
    }

    fn has_open_number(&self, request: &Request) -> bool {
        let types = request.owner.map(|owner| self.table.resolve(owner)).into_iter();
        types.chain(request.args.iter().map(|&arg| self.known(arg))).any(|ty| self.table.is_open_number(ty.autoderef()))
    }

    /// Whether the candidate fits the `Self` type or, if `whole` is set, the whole call. All unification is undone
    /// afterwards.
    fn trial(&mut self, candidate: &Definition, request: &Request, whole: bool) -> bool {
        let span = self.ast[request.id].span;
        let fits = self.tentatively(|s| {
            let Some(generics) = s.instantiate(candidate, request.owner, request.generics, span) else { return false };
            // The bounds are checked again, since the arguments tell more about the generic parameters.
            !whole
                || s.apply(candidate, &generics, request).is_ok()
                    && (candidate.origin == Origin::Provided || types::may_meet_bounds(&s.table, candidate, &generics))
        });
        request.args.iter().for_each(|arg| _ = self.out.coercions.remove(arg));
        fits
    }

    /// The generic arguments of the candidate, with inference variables for the unknown ones, if its `Self` type fits.
    pub(super) fn instantiate(
        &mut self,
        candidate: &Definition,
        owner: Option<&Ty>,
        given: &[Ty],
        span: Span,
    ) -> Option<Vec<Ty>> {
        let ast = &candidate.ast;
        let mut generics: Vec<Ty> = ast.generics.iter().map(|_| self.table.fresh(Class::Any)).collect();
        generics[ast.owner_generics..].iter_mut().zip(given).for_each(|(own, given)| *own = given.clone());
        if let Some(owner) = owner {
            let declared = self.ty_in(candidate, &generics, &Type::Owner, span).ok()?;
            self.table.unify(&declared, owner).then_some(())?;
            provenance::may_serve(candidate, &declared, &self.table.resolve(owner)).then_some(())?;
        }
        let parameters = ast.generics.iter().zip(&generics);
        let mut traits = parameters.flat_map(|(generic, ty)| generic.bounds.iter().map(move |bound| (bound, ty)));
        let fits = match candidate.origin {
            Origin::Provided => traits.all(|(key, ty)| !self.members_of(ty, key, span).is_empty()),
            _ => types::may_meet_bounds(&self.table, candidate, &generics),
        };
        fits.then_some(generics)
    }

    /// Unifies the arguments and the result with the candidate's signature.
    fn apply(&mut self, candidate: &Definition, generics: &[Ty], request: &Request) -> Result {
        let ast = &candidate.ast;
        let (span, count) = (self.ast[request.id].span, ast.params.len() + ast.ignored.len());
        let is_uncalled = self.ast.uncalled.contains(&request.id);
        if ast.uses_host {
            let message = format!(
                "`{}` uses `host!`, which runs only at a launch; move the rest of it into a `#[func]` that takes those \
                 values, and call that from both kernels",
                ast.name
            );
            return Err(self.error(span, message));
        } else if count != request.args.len() && !is_uncalled {
            return Err(self.error(span, format!("in a kernel `{}` takes {count} arguments", ast.name)));
        }
        let mut written = |ty| self.ty_in(candidate, generics, ty, span);
        let params = ast.declared_types().into_iter().map(&mut written).collect::<Result<Vec<_>>>()?;
        let result = written(&ast.result)?;
        for (&arg, param) in request.args.iter().zip(&params).skip(usize::from(request.style != Style::Function)) {
            self.require_same_twins(candidate, param, arg)?;
            let param = &self.parameter(candidate, param, request);
            if request.style == Style::Operator && candidate.origin == Origin::Library {
                self.unify(self.ast[arg].span, self.known(arg).autoderef(), param.autoderef())?;
                continue;
            }
            let is_borrowed = request.style == Style::Operator
                && operator_trait(&ast.name).starts_with("Partial")
                && param.is_pointer();
            self.coerce(arg, if is_borrowed { param.inner() } else { param })?;
        }
        for (generic, ty) in ast.generics.iter().zip(generics) {
            let Some(signature) = &generic.signature else { continue };
            let (signature, ty) = (self.ty_in(candidate, generics, signature, span)?, self.table.resolve(ty));
            let signature = self.parameter(candidate, &signature, request);
            if signature.kind == Kind::Iterator {
                let (name, result) = ("__Item".into(), signature.inner().clone());
                self.solve(Goal::Projection { owner: ty, name, traits: Vec::new(), result, span })?;
            } else {
                self.unify(span, ty.autoderef(), &signature)?;
            }
        }
        let result = self.result(candidate, &result, request);
        if is_uncalled {
            // The type of a closure does not tell which of two `impl`s for twins Rust has chosen.
            if ast.has_trait_args && params.iter().any(|param| param.autoderef().has_twin()) {
                return Err(
                    self.error(span, format!("a kernel cannot tell which `{}` this is; use a closure", ast.name))
                );
            }
            return self.set(request.id, &Ty::new(Kind::Closure, [params, vec![result]].concat()));
        }
        self.set(request.id, if request.style == Style::Index { result.inner() } else { &result })
    }
}

/// The standard trait that has an operator's method: `BitAndAssign` for `bitand_assign`.
fn operator_trait(method: &str) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    match method {
        "eq" | "ne" => "PartialEq".into(),
        "lt" | "le" | "gt" | "ge" => "PartialOrd".into(),
        _ => method.replacen("bit", "bit_", 1).split('_').filter(|word| !word.is_empty()).map(capitalised).collect(),
    }
}

/// Whether a type is `Ord` with an order that kernels can compute.
fn is_ordered(ty: &Ty) -> bool {
    if ty.kind == Kind::Ref {
        return is_ordered(ty.inner());
    }
    ty.orders_by_words() && !ty.any(&|kind| matches!(kind, Kind::Scalar(scalar) if scalar.ir().is_float()))
}

/// The indices of the components that a swizzle such as `yx` picks.
fn swizzle(ty: &Ty, name: &str) -> Option<Vec<usize>> {
    let is_swizzle = ty.kind == Kind::Vector && (2..=4).contains(&name.len());
    is_swizzle.then(|| name.chars().map(|axis| "xyzw".find(axis)).collect())?
}
