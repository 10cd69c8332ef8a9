//! Finds all the errors of a kernel, where a compilation stops at the first.
//!
//! Lowering cannot go on after an error, since it leaves the IR half built. So it starts again, and leaves out the
//! statement that has failed.

use std::cell::RefCell;

use eddy_syntax::{ExprKind, Header};

use super::*;
use crate::front::check::recovery::type_errors;

/// The most times that one kernel is lowered.
const MOST_ROUNDS: usize = 32;

/// The statements that lowering leaves out.
#[derive(Default)]
pub struct Omissions {
    /// Each is named by its position in the source, so that it is left out of every instance of its function.
    statements: Vec<Location>,
    /// The innermost statement around the last error that can be left out.
    failed: RefCell<Option<Location>>,
}

/// The errors of a kernel that does not compile, which must not be generic. An error can be listed more than once.
pub fn all_errors(kernel: &'static Item, methods: &[&'static Method]) -> Vec<Error> {
    let mut definitions = Definitions::new(methods, None);
    let definition = definitions.item(kernel);
    let (mut errors, mut omissions) = (type_errors(&mut definitions, definition), Omissions::default());
    for _ in 0..MOST_ROUNDS {
        let given = Instantiation { omissions: Some(&omissions), ..Instantiation::default() };
        errors.extend(lower(kernel, methods, given).err());
        let Some(failed) = omissions.failed.take() else { break };
        omissions.statements.push(failed);
    }
    errors
}

impl Lowerer<'_> {
    /// Lowers an expression that is a statement, unless it is to be left out.
    pub(super) fn unless_omitted(&mut self, id: ExprId) -> Flow {
        let Some(omissions) = self.omissions else { return self.expr(id).map(drop) };
        let definition = self.instance().definition.clone();
        let (expr, location) = (&definition.ast[id], definition.location(definition.ast[id].span));
        // Other expressions may be what keeps control from reaching the code after them.
        let can_be_omitted = definition.origin != Origin::Library
            && match &expr.kind {
                ExprKind::Loop { header, .. } => !matches!(header, Header::Forever),
                kind => matches!(kind, ExprKind::Assign { .. } | ExprKind::Call { .. }),
            };
        if can_be_omitted && omissions.statements.contains(&location) {
            return Ok(());
        }
        let outcome = self.expr(id).map(drop);
        // A kernel that is too large is so as a whole, and would only fail again somewhere else.
        if can_be_omitted && matches!(outcome, Err(Stop::Error(_))) && self.steps + self.b.size() <= SIZE_LIMIT {
            omissions.failed.borrow_mut().get_or_insert(location);
        }
        outcome
    }
}
