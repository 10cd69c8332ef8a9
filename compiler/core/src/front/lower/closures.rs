//! Closures. Like every call, a call of one is inlined.

use eddy_syntax::{ExprKind, VarId};

use super::*;

/// A closure's code, and the variables that it sees.
pub struct Closure {
    instance: Rc<Instance>,
    expr: ExprId,
    variables: Vec<Option<Place>>,
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Lowerer<'_> {
    /// `moved` lists the variables of which it gets its own copies.
    pub(super) fn closure(&mut self, expr: ExprId, moved: &[VarId]) -> Flow<Leaves> {
        let (instance, mut variables) = (self.instance(), self.frame().variables.clone());
        for var in moved {
            // What is not in memory never changes.
            if let Some(place @ Place::Memory(_)) = &mut variables[var.index()] {
                let ty = &instance.variables[var.index()];
                let value = self.read(place, ty)?;
                *place = self.hold(value, ty, true)?;
            }
        }
        Ok(vec![Leaf::Closure(Rc::new(Closure { instance, expr, variables }))])
    }

    /// Calls the closure that the first of `args` is, or refers to.
    pub(super) fn call_closure(&mut self, args: &[ExprId]) -> Flow<Leaves> {
        let caller = self.instance();
        let (place, ty) = self.place(args[0], false)?.autoderef(caller.ty(args[0]));
        let [Leaf::Closure(closure)] = &*self.read(&place, ty)? else { unreachable!("the checker found a closure") };
        let args = args[1..].iter().map(|&arg| self.expr(arg)).collect::<Flow<Vec<_>>>()?;
        let Closure { instance, expr, variables } = &**closure;
        let ExprKind::Closure { params, body, exit, .. } = &instance.definition.ast[*expr].kind else {
            unreachable!("a closure is made from one")
        };
        let frame = Frame {
            instance: instance.clone(),
            variables: variables.clone(),
            labels: FxHashMap::default(),
            is_closure: true,
        };
        let (result, types) = instance.ty(*expr).args.split_last().expect("a closure has a result");
        self.inline(frame, params.iter().zip(types).zip(args), *body, *exit, result)
    }
}
