//! Type inference for one function, whose generic arguments the caller has already chosen.
//!
//! The checker unifies types, as rustc does. What it cannot decide yet, such as a method of a type that is still
//! unknown, waits as a [`Goal`] and is tried again. rustc has accepted the code already, so a failure here means that
//! kernels lack something. Hot-reloaded code has not been through rustc, so it goes through [`validity`] too.

mod calls;
mod catalogue;
mod coverage;
mod escapes;
mod expr;
mod host_only;
mod mutability;
mod namesakes;
mod operators;
mod pat;
mod provenance;
pub(super) mod recovery;
mod table;
mod types;
mod unmarked;
mod validity;

use std::sync::Arc;

use eddy_syntax::{Body, ExprId, ExprKind, Function, LabelId, PatId, Span};
use rustc_hash::FxHashMap;

use super::definition::{Definition, Definitions, Origin};
use super::marks::{Twin, View};
use super::ty::{Kind, Scalar, Ty};
use crate::Error;
pub use catalogue::Entry;
pub use table::Coercion;
use table::{Class, Table};

type Result<T = ()> = std::result::Result<T, Error>;

/// The most scalars in one value.
const SIZE_LIMIT: usize = 16_384;

/// A function with its generic arguments, and the type of everything in it.
pub struct Instance {
    pub definition: Arc<Definition>,
    pub generics: Vec<Ty>,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub variables: Vec<Ty>,
    exprs: Vec<Ty>,
    /// The target of each call, and of each overloaded operator.
    pub calls: FxHashMap<ExprId, Call>,
    /// For each overloaded `index` among the calls, the `index_mut` to call if the element is written.
    pub mutable_indices: FxHashMap<ExprId, Call>,
    /// How each value that does not have the type that is expected of it gets that type.
    pub coercions: FxHashMap<ExprId, Coercion>,
    /// The position of the variant that an expression makes.
    pub made: FxHashMap<ExprId, usize>,
    /// The position of the variant that a pattern takes apart.
    pub matched: FxHashMap<PatId, usize>,
}

impl Instance {
    pub fn ty(&self, id: ExprId) -> &Ty {
        &self.exprs[id.index()]
    }

    /// The calls of functions in source order, each with its callee and its generic arguments.
    fn function_calls(&self) -> Vec<(ExprId, &Arc<Definition>, &[Ty])> {
        let mut calls = Vec::from_iter(self.calls.iter().filter_map(|(&id, call)| match &call.target {
            Target::Function(callee, generics) => Some((id, callee, &**generics)),
            _ => None,
        }));
        calls.sort_by_key(|(id, ..)| id.index());
        calls
    }

    /// The type of an expression after its coercion.
    pub fn coerced_ty(&self, id: ExprId) -> Ty {
        self.coercions.get(&id).map_or_else(|| self.ty(id).clone(), |coercion| coercion.applied_to(self.ty(id)))
    }
}

/// A resolved call.
#[derive(Clone)]
pub struct Call {
    pub target: Target,
    /// How many times a method's receiver is dereferenced.
    pub derefs: usize,
    /// Whether the receiver is then [converted](Ty::converted).
    pub converts: bool,
}

#[derive(Clone)]
pub enum Target {
    Function(Arc<Definition>, Vec<Ty>),
    /// A swizzle, which picks these components of a vector.
    Swizzle(Vec<usize>),
    /// The closure that is the first argument.
    Closure,
}

/// An obligation that waits until enough types are known.
#[derive(Clone)]
enum Goal {
    /// A member, an index, a dereference or an operator.
    Operation(ExprId),
    /// A call, with the type that it is associated with and its explicit generic arguments.
    Call(ExprId, Option<Ty>, Vec<Ty>),
    /// What a `for` loop over `source` yields.
    Items { source: ExprId, item: Ty },
    /// A closure's body, which waits for the call that gives its parameters their types.
    Closure(ExprId),
    /// `result` is the associated type `name` of `owner`, in one of `traits` if several have it.
    Projection { owner: Ty, name: String, traits: Vec<String>, result: Ty, span: Span },
}

pub fn check(definitions: &mut Definitions, definition: Arc<Definition>, generics: Vec<Ty>) -> Result<Instance> {
    let ast = &definition.ast;
    let mut checker = Checker::new(definitions, &definition, generics);
    for param in &ast.params {
        let ty = checker.ty(&param.ty, ast[param.pat].span)?;
        checker.pat(param.pat, ty.clone(), false)?;
        checker.out.params.push(ty);
    }
    let result = checker.ty(&ast.result, ast.span)?;
    if let Body::Expr { value, exit } = ast.body {
        checker.labels.extend(exit.map(|exit| (exit, result.clone())));
        checker.recovering(|checker| checker.expect(value, &result))?;
    }
    checker.end_recovery()?;
    checker.settle()?;
    let instance = checker.finish(&result)?;
    if definition.is_unchecked {
        instance.validate()?;
    }
    instance.require_library_bounds().map(|()| instance)
}

/// Finds the function `name` in a `#[func] impl` of the standard trait `implemented` for `ty`. All its parameters must
/// be `&Self`. `user` is the function that needs it.
pub fn standard_member(
    definitions: &mut Definitions,
    user: &Arc<Definition>,
    ty: &Ty,
    (implemented, name): (&str, &str),
) -> Option<Target> {
    let (mut checker, span, ty) =
        (Checker::new(definitions, user, Vec::new()), user.ast.span, ty.seen_as(View::Concrete));
    let is_certain = |member: &Arc<Definition>| member.is_standard(implemented) && !member.facts.has_double;
    checker.members_of(&ty, name, span).into_iter().filter(is_certain).find_map(|member| {
        let generics = checker.instantiate(&member, Some(&ty), &[], span)?;
        for param in &member.ast.params {
            let param = checker.ty_in(&member, &generics, &param.ty, span).ok()?;
            checker.table.unify(&param, &Ty::reference(ty.clone())).then_some(())?;
        }
        Some(Target::Function(member, generics.iter().map(|ty| checker.table.resolve(ty)).collect()))
    })
}

struct Checker<'a, 'd> {
    definitions: &'a mut Definitions<'d>,
    definition: &'a Definition,
    ast: &'a Function,
    /// The result so far. Its types hold inference variables until [`Self::finish`].
    out: Instance,
    scope: provenance::Scope,
    table: Table,
    /// The type of the value that a jump to each label carries.
    labels: FxHashMap<LabelId, Ty>,
    goals: Vec<Goal>,
}

impl<'a, 'd> Checker<'a, 'd> {
    fn new(definitions: &'a mut Definitions<'d>, definition: &'a Arc<Definition>, generics: Vec<Ty>) -> Self {
        let (ast, mut table) = (&definition.ast, Table::default());
        // rustc never sees the library, so there a generic parameter has all the methods of the type that was chosen
        // for it.
        let view = if definition.origin == Origin::Library { View::Concrete } else { View::Generic };
        let generics = generics.iter().map(|ty| ty.seen_as(view)).collect();
        let scope = provenance::Scope::of(definitions, ast);
        let exprs = ast.exprs.iter().map(|_| table.fresh(Class::Any)).collect();
        let variables = ast.variables.iter().map(|_| table.fresh(Class::Any)).collect();
        let (params, calls, mutable_indices, coercions, made, matched) = Default::default();
        let (owned, result) = (definition.clone(), Ty::unit());
        let out = Instance {
            definition: owned,
            generics,
            params,
            result,
            variables,
            exprs,
            calls,
            mutable_indices,
            coercions,
            made,
            matched,
        };
        Self { definitions, definition, ast, out, scope, table, labels: FxHashMap::default(), goals: Vec::new() }
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Error {
        self.definition.location(span).error(message)
    }

    /// The type of an expression, as far as it is known.
    fn known(&self, id: ExprId) -> Ty {
        self.table.resolve(self.out.ty(id))
    }

    fn unify(&mut self, span: Span, found: &Ty, expected: &Ty) -> Result {
        if self.table.unify(found, expected) {
            return Ok(());
        }
        let (found, expected) = (self.table.resolve(found), self.table.resolve(expected));
        let has_reference = [&found, &expected].iter().all(|ty| ty.any(&|kind| kind == Kind::Ref));
        let advice = if has_reference { "; follow the reference by hand, as in `&*x`" } else { "" };
        Err(self.error(span, format!("in a kernel this must be `{expected}`, but it is `{found}`{advice}")))
    }

    fn set(&mut self, id: ExprId, ty: &Ty) -> Result {
        self.refuse_host_only(id, ty)?;
        self.unify(self.ast[id].span, ty, &self.known(id))
    }

    /// Checks an expression and coerces it to the type `expected`.
    fn expect(&mut self, id: ExprId, expected: &Ty) -> Result {
        let tuple = self.table.resolve(expected);
        if let (ExprKind::Tuple(members), Kind::Tuple) = (&self.ast[id].kind, tuple.kind)
            && members.len() == tuple.args.len()
        {
            members.iter().zip(&*tuple.args).try_for_each(|(&member, ty)| self.expect(member, ty))?;
            return self.set(id, &tuple);
        }
        // The branches may be arrays of several lengths, each of which becomes the slice.
        let has_branches =
            matches!(self.ast[id].kind, ExprKind::If { .. } | ExprKind::Match(..) | ExprKind::Block { .. });
        if has_branches && (tuple.autoderef().kind == Kind::Slice || tuple.kind == Kind::Iterator) {
            self.set(id, &tuple)?;
        }
        self.expr(id)?;
        self.coerce(id, expected)
    }

    fn coerce(&mut self, id: ExprId, expected: &Ty) -> Result {
        match self.table.coerce(&self.known(id), expected) {
            Some(Coercion { derefs: 0, converts: false }) => {}
            Some(coercion) => _ = self.out.coercions.insert(id, coercion),
            None => self.unify(self.ast[id].span, &self.known(id), expected)?,
        }
        Ok(())
    }

    fn solve(&mut self, goal: Goal) -> Result {
        let reached = match &goal {
            Goal::Operation(id) => self.operation(*id)?,
            Goal::Closure(id) => self.closure_body(*id).map(|()| true)?,
            Goal::Projection { owner, name, traits, result, span } => {
                self.project(owner, name, traits, result, *span)?
            }
            Goal::Call(id, owner, generics) => self.call(*id, owner.as_ref(), generics)?,
            Goal::Items { source, item } => self.items(*source, item)?,
        };
        if !reached {
            self.goals.push(goal);
        }
        Ok(())
    }

    /// Runs `attempt`, and then undoes its unifications and drops its goals.
    fn tentatively(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let (progress, goals) = (self.table.progress(), self.goals.len());
        let succeeded = attempt(self);
        self.table.undo(progress);
        self.goals.truncate(goals);
        succeeded
    }

    /// Tries the waiting goals until none makes progress.
    fn retry(&mut self) -> Result {
        loop {
            let waiting = std::mem::take(&mut self.goals);
            let before = (waiting.len(), self.table.progress());
            waiting.into_iter().try_for_each(|goal| self.solve(goal))?;
            if self.goals.is_empty() || before == (self.goals.len(), self.table.progress()) {
                return Ok(());
            }
        }
    }

    /// Ends inference: what nothing constrains becomes `i32`, `f64` or `()`.
    fn settle(&mut self) -> Result {
        self.retry()?;
        self.refuse_open_receivers()?;
        self.refuse_open_bound_arguments()?;
        self.table.fall_back(Class::Integer, &Scalar::I32.into());
        self.table.fall_back(Class::Float, &Scalar::F64.into());
        self.retry()?;
        if let Some(goal) = self.goals.first() {
            let span = match *goal {
                Goal::Operation(id) | Goal::Call(id, ..) | Goal::Closure(id) | Goal::Items { source: id, .. } => {
                    self.ast[id].span
                }
                Goal::Projection { span, .. } => span,
            };
            return Err(self.error(span, "cannot infer the types here; add a type annotation"));
        }
        self.table.fall_back(Class::Any, &Ty::unit());
        Ok(())
    }

    /// Refuses a literal whose type only a bound could tell. rustc may infer it from an `impl` that meets the bound,
    /// but the checker does not search those.
    fn refuse_open_bound_arguments(&self) -> Result {
        for (id, callee, generics) in self.out.function_calls() {
            for (eddy_syntax::Generic { name, .. }, ty) in callee.ast.generics.iter().zip(generics) {
                if callee.ast.bounds.arguments.contains(name) && self.table.is_open_number(&self.table.resolve(ty)) {
                    let message =
                        format!("only a bound says what `{name}` is here; give the number a type, as in `2_u32`");
                    return Err(self.error(self.ast[id].span, message));
                }
            }
        }
        Ok(())
    }

    /// Replaces every inference variable by its type, and refuses values that are too large.
    fn finish(self, result: &Ty) -> Result<Instance> {
        let Self { mut out, table, ast, .. } = self;
        let resolve = |types: &mut [Ty]| types.iter_mut().for_each(|ty| *ty = table.resolve(ty));
        for types in [&mut out.exprs, &mut out.params, &mut out.variables] {
            resolve(types);
        }
        out.result = table.resolve(result);
        for call in out.calls.values_mut().chain(out.mutable_indices.values_mut()) {
            if let Target::Function(_, generics) = &mut call.target {
                resolve(generics);
            }
        }
        let spans = ast.params.iter().map(|param| ast[param.pat].span).chain(ast.exprs.iter().map(|expr| expr.span));
        for (ty, span) in out.params.iter().chain(&out.exprs).zip(spans) {
            out.require(!is_too_large(ty), span, || {
                format!("`{ty}` holds more than {SIZE_LIMIT} numbers; use a `Field`")
            })?;
        }
        Ok(out)
    }
}

fn is_too_large(ty: &Ty) -> bool {
    ty.leaves() > SIZE_LIMIT || ty.args.iter().any(is_too_large)
}
