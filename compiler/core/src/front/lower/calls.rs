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
        let mut values = Vec::new();
        if let Callee::Method(_) = callee {
            let borrow = if let Target::Function(it, _) = &call.target { it.ast.receiver_borrow() } else { None };
            let receiver = (self.place(args[0], borrow == Some(true))?, instance.ty(args[0]));
            let (place, ty) = (0..call.derefs).fold(receiver, |(place, ty), _| (place.deref(), ty.inner()));
            values.push(if borrow.is_some() { vec![place.borrow()] } else { self.read_whole(&place, ty)? });
        }
        for &arg in &args[values.len()..] {
            values.push(if sizes::is_size(instance.ty(arg)) { vec![self.size(arg)?.leaf()] } else { self.expr(arg)? });
        }
        if let Target::Function(definition, _) = &call.target {
            definition.ast.ignored.iter().rev().for_each(|&(position, _)| drop(values.remove(position)));
        }
        self.invoke(&call.target, values)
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
            let name = &definition.ast.name;
            return self.fail(format!("`{name}` calls itself, and kernels cannot recurse; write it as a loop"));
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
