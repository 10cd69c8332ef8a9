//! Inlining.

use eddy_syntax::{Body, Callee, ExprKind};

use super::*;
use crate::front::check::Target;

/// The most values in one kernel once every call is inlined.
const SIZE_LIMIT: usize = 1_000_000;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, id: ExprId) -> Flow<Leaves> {
        let instance = self.instance();
        let ExprKind::Call { callee, args, .. } = &instance.definition.ast[id].kind else { unreachable!("a call") };
        let call = &instance.calls[&id];
        let mut values = Vec::new();
        if let Callee::Method(_) = callee {
            let borrow = match &call.target {
                Target::Function(definition, _) => match definition.ast.params[0].ty {
                    eddy_syntax::Type::Ref { mutable, .. } => Some(mutable),
                    _ => None,
                },
                Target::Swizzle(_) => None,
            };
            let receiver = (self.place(args[0], borrow == Some(true))?, instance.ty(args[0]));
            let (place, ty) = (0..call.derefs).fold(receiver, |(place, ty), _| (place.deref(), ty.inner()));
            values.push(if borrow.is_some() { vec![place.borrow()] } else { self.read(&place, ty)? });
        }
        for &arg in &args[values.len()..] {
            values.push(self.expr(arg)?);
        }
        self.invoke(&call.target, values)
    }

    /// Calls a free function of the library that is not generic.
    pub(super) fn library(&mut self, name: &str, args: Vec<Leaves>) -> Flow<Leaves> {
        let function = Definitions::library(name).next().expect("the library has it");
        self.invoke(&Target::Function(function, Vec::new()), args)
    }

    pub(super) fn invoke(&mut self, target: &Target, args: Vec<Leaves>) -> Flow<Leaves> {
        let (definition, generics) = match target {
            Target::Swizzle(lanes) => return Ok(lanes.iter().map(|&lane| args[0][lane].clone()).collect()),
            Target::Function(definition, generics) => (definition, generics),
        };
        let is_callee = |frame: &&Frame| Arc::ptr_eq(&frame.instance.definition, definition);
        let mut active = self.frames.iter().filter(is_callee);
        // A generic function may call itself with other types, but not for ever.
        if active.clone().any(|frame| frame.instance.generics == *generics) || active.nth(8).is_some() {
            return self.fail(format!(
                "`{}` calls itself, and kernels cannot recurse; write it as a loop",
                definition.ast.name
            ));
        }
        if self.b.size() > SIZE_LIMIT {
            return self
                .fail(format!("with its calls inlined this kernel has over {SIZE_LIMIT} operations; use loops"));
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
        let variables = vec![None; ast.variables.len()];
        self.frames.push(Frame { instance: instance.clone(), variables, labels: FxHashMap::default() });
        let result = self.labelled(exit, &instance.result, |s| {
            for ((param, ty), arg) in ast.params.iter().zip(&instance.params).zip(args) {
                s.pat(param.pat, Place::value(arg), ty, false)?;
            }
            s.expr(value)
        });
        self.frames.pop();
        result
    }
}
