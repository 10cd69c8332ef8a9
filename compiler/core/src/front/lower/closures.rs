//! Lowers closures. A closure exists only during lowering, as its code and the places of its captures, and each call of
//! it is inlined.

use eddy_syntax::ExprKind;

use super::*;
use crate::front::check::Target;

/// A value that can be called.
pub enum Closure {
    /// A closure's code, and the variables that it sees.
    Written { instance: Rc<Instance>, expr: ExprId, variables: Vec<Option<Place>> },
    /// A function that is named as a value.
    Function(Target),
    /// One of two others, which this [`Place::Either`] chooses.
    Chosen(Place),
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Closure {
    pub(super) fn leaf(self) -> Leaf {
        Leaf::Closure(Rc::new(self))
    }

    /// A closure that is `a` if the condition holds and otherwise `b`.
    pub(super) fn either(condition: Value, a: Rc<Self>, b: Rc<Self>) -> Leaf {
        match (&*a, &*b) {
            (
                Self::Written { instance, expr, variables },
                Self::Written { instance: other, expr: code, variables: others },
            ) if Rc::ptr_eq(instance, other) && expr == code => {
                let choose = |(a, b): (&Option<Place>, &Option<Place>)| match (a.clone()?, b.clone()?) {
                    (a, b) if a == b => Some(a),
                    (a, b) => Some(Place::Either(condition, a.into(), b.into())),
                };
                let variables = variables.iter().zip(others).map(choose).collect();
                Self::Written { instance: instance.clone(), expr: *expr, variables }.leaf()
            }
            _ => {
                let [a, b] = [a, b].map(|side| Rc::new(Place::value(vec![Leaf::Closure(side)])));
                Self::Chosen(Place::Either(condition, a, b)).leaf()
            }
        }
    }

    /// The same closure, with its variables in other places.
    pub(super) fn map(&self, mut change: impl FnMut(&Place) -> Place) -> Leaf {
        match self {
            Self::Written { instance, expr, variables } => {
                let variables = variables.iter().map(|place| place.as_ref().map(&mut change)).collect();
                Self::Written { instance: instance.clone(), expr: *expr, variables }.leaf()
            }
            Self::Function(target) => Self::Function(target.clone()).leaf(),
            Self::Chosen(place) => Self::Chosen(change(place)).leaf(),
        }
    }
}

impl Lowerer<'_> {
    /// Makes a closure. If it is `move`, it gets its own copies of the variables that it uses.
    pub(super) fn closure(&mut self, instance: Rc<Instance>, expr: ExprId, outer: &[Option<Place>]) -> Flow<Leaf> {
        let ExprKind::Closure { captures, is_move, .. } = &instance.definition.ast[expr].kind else {
            unreachable!("a closure is made from a closure expression")
        };
        let mut variables = vec![None; outer.len()];
        for var in captures {
            variables[var.index()].clone_from(&outer[var.index()]);
            let Some(place) = variables[var.index()].as_mut().filter(|_| *is_move) else { continue };
            let (ty, is_mutable) = (&instance.variables[var.index()], !matches!(place, Place::Value { .. }));
            let value = self.read(place, ty)?;
            *place = self.hold(value, ty, is_mutable)?;
        }
        Ok(Closure::Written { instance, expr, variables }.leaf())
    }

    /// Copies a leaf, so that it can be stored. The copy of a `move` closure gets its own captures, with their present
    /// values.
    pub(super) fn copy(&mut self, leaf: &Leaf) -> Flow<Leaf> {
        match leaf {
            Leaf::Closure(it) if let Closure::Written { instance, expr, variables } = &**it => {
                self.closure(instance.clone(), *expr, variables)
            }
            Leaf::Closure(it) if let Closure::Chosen(place) = &**it => {
                Ok(self.read(place, &Ty::new(Kind::Closure, []))?.remove(0))
            }
            Leaf::Size(size) => Ok(Leaf::Word(self.narrow(*size))),
            _ => Ok(leaf.clone()),
        }
    }

    /// Calls the closure that the first of `args` is or refers to.
    pub(super) fn call_closure(&mut self, args: &[ExprId]) -> Flow<Leaves> {
        let caller = self.instance();
        let (place, ty) = self.place(args[0], false)?.autoderef(caller.ty(args[0]));
        let args = args[1..].iter().map(|&arg| self.expr(arg)).collect::<Flow<Vec<_>>>()?;
        self.call_at(&place, &ty.args[ty.args.len() - 1], args)
    }

    pub(super) fn call_at(&mut self, place: &Place, result: &Ty, args: Vec<Leaves>) -> Flow<Leaves> {
        let closure = match place {
            Place::Value { leaves, start } if let Leaf::Closure(closure) = &leaves[*start] => closure,
            Place::Either(condition, a, b) => {
                let copy = args.clone();
                return self.choose(*condition, result, |s| s.call_at(a, result, copy), |s| s.call_at(b, result, args));
            }
            _ => unreachable!("the checker found a closure"),
        };
        let (instance, expr, variables) = match &**closure {
            Closure::Written { instance, expr, variables } => (instance, expr, variables),
            Closure::Function(target) => return self.call_with(target, args),
            Closure::Chosen(place) => return self.call_at(place, result, args),
        };
        let ExprKind::Closure { params, body, exit, .. } = &instance.definition.ast[*expr].kind else {
            unreachable!("a closure is made from a closure expression")
        };
        let frame = CallFrame::new(instance, variables.clone(), true);
        let (result, types) = instance.ty(*expr).args.split_last().expect("a closure has a result");
        self.inline(frame, params.iter().zip(types).zip(args), *body, *exit, result)
    }
}
