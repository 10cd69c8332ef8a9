//! Lowers calls. Every call is inlined, so the IR has no functions and kernels cannot recurse.

use eddy_syntax::{Body, Callee, ExprKind, Param};

use super::*;
use crate::front::check::Target;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, id: ExprId) -> Flow<Leaves> {
        let instance = self.instance();
        let ExprKind::Call { callee, args, .. } = &instance.definition.ast[id].kind else { unreachable!("a call") };
        if let Callee::Value = callee {
            return self.call_closure(args);
        }
        let call = &instance.calls[&id];
        if instance.definition.ast.uncalled.contains(&id) {
            return Ok(vec![closures::Closure::Function(call.target.clone()).leaf()]);
        }
        let mut values = Vec::new();
        if let Callee::Method(_) = callee {
            let borrow = if let Target::Function(it, _) = &call.target { it.ast.receiver_borrow() } else { None };
            let receiver = (self.place(args[0], borrow == Some(true))?, instance.ty(args[0]));
            let (place, ty) = (0..call.derefs).fold(receiver, |(place, ty), _| (place.deref(), ty.inner()));
            let converted = ty.converted().filter(|_| call.converts);
            let (place, ty) = match &converted {
                Some(converted) => (self.converted(place, ty)?, converted),
                None => (place, ty),
            };
            // An iterator is its whole sequence, and has no position that a method could advance.
            let is_kept = call.derefs > 0
                || instance.definition.ast.base_of(args[0]).is_some()
                || matches!(instance.definition.ast[args[0]].kind, ExprKind::Var(_));
            if ty.kind == Kind::Iterator && (borrow == Some(true) && is_kept || borrow.is_none() && call.derefs > 0) {
                return self.fail(
                    "a kernel cannot advance an iterator that it keeps; make it where it is used, or `clone` it",
                );
            }
            values.push(if borrow.is_some() { vec![place.borrow()] } else { self.read_whole(&place, ty)? });
        }
        for &arg in &args[values.len()..] {
            values.push(self.whole(arg)?);
        }
        self.call_with(&call.target, values)
    }

    /// Calls a function with a value for each parameter in its source, those that it ignores included.
    pub(super) fn call_with(&mut self, target: &Target, mut values: Vec<Leaves>) -> Flow<Leaves> {
        if let Target::Function(definition, _) = target {
            definition.ast.ignored.iter().rev().for_each(|&(position, _)| drop(values.remove(position)));
        }
        self.invoke(target, values)
    }

    /// Calls a free function of the library that takes scalars and returns one.
    pub(super) fn library(&mut self, name: &str, generics: Vec<Ty>, args: &[Value]) -> Flow<Value> {
        let function = Definitions::library(name).next().expect("the library has it");
        let args = args.iter().map(|&arg| leaves([arg])).collect();
        Ok(words(&self.invoke(&Target::Function(function, generics), args)?)[0])
    }

    pub(super) fn invoke(&mut self, target: &Target, args: Vec<Leaves>) -> Flow<Leaves> {
        let (definition, generics) = match target {
            Target::Swizzle(lanes) => return Ok(lanes.iter().map(|&lane| args[0][lane].clone()).collect()),
            Target::Function(definition, generics) => (definition, generics),
            Target::Closure => unreachable!("a closure is called through its value"),
        };
        // Entering a function again through a closure, or with other generic arguments, need not be endless recursion.
        let mut callers = self.frames.iter().rev().take_while(|frame| !frame.is_closure).map(|frame| &frame.instance);
        if callers.any(|caller| Arc::ptr_eq(&caller.definition, definition) && caller.generics == *generics) {
            return self.fail(eddy_syntax::recursion(&definition.ast.name));
        }
        let instance = self.instantiate(definition, generics)?;
        self.enter(instance, args)
    }

    pub(super) fn enter(&mut self, instance: Rc<Instance>, args: Vec<Leaves>) -> Flow<Leaves> {
        let ast = &instance.definition.ast;
        let (value, exit) = match &ast.body {
            Body::Intrinsic(name) => return self.intrinsic(name, &instance, args),
            Body::Expr { value, exit } => (*value, *exit),
        };
        let borrowed = args.iter().flatten().filter_map(Leaf::variable).collect();
        let frame = CallFrame { borrowed, ..CallFrame::new(&instance, vec![None; ast.variables.len()], false) };
        self.inline(frame, ast.params.iter().zip(&instance.params).zip(args), value, exit, &instance.result)
    }

    pub(super) fn inline<'p>(
        &mut self,
        frame: CallFrame,
        args: impl Iterator<Item = ((&'p Param, &'p Ty), Leaves)>,
        body: ExprId,
        exit: Option<LabelId>,
        result: &Ty,
    ) -> Flow<Leaves> {
        self.frames.push(frame);
        let result = self.labelled(exit, result, |s| {
            for ((param, ty), arg) in args {
                s.bind(param.pat, arg, ty)?;
            }
            s.expr(body)
        });
        self.frames.pop();
        result
    }
}
