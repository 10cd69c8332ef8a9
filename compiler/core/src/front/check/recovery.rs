//! Finds the type errors of a kernel beyond the first.
//!
//! The checker goes on after a statement that fails. What that statement would have defined stays unknown, and goals
//! wait for unknown types, so one mistake gives one error.

use rustc_hash::FxHashSet;

use super::*;

/// The most functions that are checked for one kernel. Generic recursion could ask for more without end.
const MOST_INSTANCES: usize = 4096;

type Callee = (Arc<Definition>, Vec<Ty>);

/// What the check of one function has found, if it goes on after errors.
#[derive(Default)]
pub struct Recovery {
    errors: Vec<Error>,
    /// The functions that it calls, as far as they are known in spite of its errors.
    callees: Vec<Callee>,
}

/// The type errors of a kernel and of the user's functions that it calls.
pub fn type_errors(definitions: &mut Definitions, kernel: Arc<Definition>) -> Vec<Error> {
    let (mut errors, mut waiting, mut seen) = (Vec::new(), vec![(kernel, Vec::new())], FxHashSet::default());
    while let Some((definition, generics)) = waiting.pop()
        && seen.len() < MOST_INSTANCES
    {
        if definition.origin == Origin::Library || !seen.insert((Arc::as_ptr(&definition), generics.clone())) {
            continue;
        }
        definitions.recovery = Some(Recovery::default());
        let checked = check(definitions, definition, generics);
        let recovery = definitions.recovery.take().unwrap_or_default();
        errors.extend(recovery.errors);
        waiting.extend(recovery.callees);
        match checked {
            Ok(instance) => waiting.extend(callees(&instance, Ty::clone)),
            Err(error) => errors.push(error),
        }
    }
    errors
}

/// The functions that an instance calls, but for those whose generic arguments `resolve` leaves open.
fn callees(instance: &Instance, resolve: impl Fn(&Ty) -> Ty) -> Vec<Callee> {
    let calls = instance.function_calls().into_iter();
    let resolved = calls.map(|(_, callee, generics)| (callee.clone(), Vec::from_iter(generics.iter().map(&resolve))));
    let is_open = |ty: &Ty| ty.any(&|kind| matches!(kind, Kind::Var(_)));
    resolved.filter(|(_, generics)| !generics.iter().any(is_open)).collect()
}

impl Checker<'_, '_> {
    /// Runs `part` of the check. If the check is to go on after errors, it notes the error and succeeds.
    pub(super) fn recovering(&mut self, part: impl FnOnce(&mut Self) -> Result) -> Result {
        match (part(self), &mut self.definitions.recovery) {
            (Err(error), Some(recovery)) => recovery.errors.push(error),
            (outcome, _) => outcome?,
        }
        Ok(())
    }

    /// Ends the check if it has gone on after an error, since what is left would only find that types are unknown.
    pub(super) fn end_recovery(&mut self) -> Result {
        let Some(first) = self.definitions.recovery.as_ref().and_then(|it| it.errors.first()).cloned() else {
            return Ok(());
        };
        self.recovering(Self::retry)?;
        let known = callees(&self.out, |ty| self.table.resolve(ty));
        self.definitions.recovery.get_or_insert_default().callees = known;
        Err(first)
    }
}
