//! A small layer over naga's arenas.

use std::collections::HashSet;
use std::num::NonZeroU32;

use naga::{
    AddressSpace, ArraySize, BinaryOperator, Block, BuiltIn, Expression, Function, GlobalVariable, Handle, Literal,
    Module, ResourceBinding, Scalar, Span, Statement, TypeInner,
};

use super::Expr;
use crate::ir::{Const, Type};

/// naga prints an expression that is used once inside its user, unless it has a name. Tint refuses about 126 levels of
/// that, and Metal 256 levels of brackets, of which one operation can take four. So every 16th level gets a name.
const MOST_LEVELS: u8 = 16;

/// The names of the casts to and from the bits of an `f64`, by which [`super::languages::hlsl`] finds them.
pub const FROM_BITS: &str = "double_of_bits";
pub const TO_BITS: &str = "bits_of_double";

pub fn scalar(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::BOOL,
        Type::I32 => Scalar::I32,
        Type::U32 => Scalar::U32,
        Type::F32 => Scalar::F32,
        Type::I64 => Scalar::I64,
        Type::U64 => Scalar::U64,
        Type::F64 => Scalar::F64,
        Type::I8 | Type::U8 | Type::I16 | Type::U16 | Type::F16 => unreachable!("the IR is verified"),
    }
}

/// A module, and the function being written. Its body is the innermost open block.
#[derive(Default)]
pub struct Code {
    pub module: Module,
    pub function: Function,
    outer: Vec<Block>,
    /// For each expression, how many levels deep its text is.
    levels: Vec<u8>,
    /// A zero that the shader compiler does not know to be one.
    zero: Option<Expr>,
    /// The two alternatives of each select so far.
    choices: HashSet<[Expr; 2]>,
}

impl Code {
    /// The module, with the function as its entry point.
    pub fn finish(mut self, workgroup_size: u32) -> Module {
        self.module.entry_points.push(naga::EntryPoint {
            name: "main".into(),
            stage: naga::ShaderStage::Compute,
            early_depth_test: None,
            workgroup_size: [workgroup_size, 1, 1],
            workgroup_size_overrides: None,
            function: self.function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        self.module
    }

    /// A new argument of the entry point.
    pub fn builtin(&mut self, builtin: BuiltIn) -> Expr {
        let ty = self.ty(match builtin {
            BuiltIn::WorkGroupId => TypeInner::Vector { size: naga::VectorSize::Tri, scalar: Scalar::U32 },
            _ => TypeInner::Scalar(Scalar::U32),
        });
        let binding = Some(naga::Binding::BuiltIn(builtin));
        self.function.arguments.push(naga::FunctionArgument { name: None, ty, binding });
        self.expr(Expression::FunctionArgument(self.function.arguments.len() as u32 - 1))
    }

    pub fn ty(&mut self, inner: TypeInner) -> Handle<naga::Type> {
        self.module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
    }

    /// An array type. With no length it is as long as its buffer.
    pub fn array(&mut self, element: TypeInner, length: Option<usize>) -> Handle<naga::Type> {
        let stride = element.size(self.module.to_ctx());
        let size = length
            .map_or(ArraySize::Dynamic, |n| ArraySize::Constant(NonZeroU32::new(n as u32).unwrap_or(NonZeroU32::MIN)));
        let base = self.ty(element);
        self.ty(TypeInner::Array { base, size, stride })
    }

    pub fn global(
        &mut self,
        name: &str,
        space: AddressSpace,
        binding: Option<(u32, u32)>,
        ty: Handle<naga::Type>,
    ) -> Handle<GlobalVariable> {
        let binding = binding.map(|(group, binding)| ResourceBinding { group, binding });
        let memory_decorations = naga::MemoryDecorations::empty();
        let global = GlobalVariable { name: Some(name.into()), space, binding, ty, init: None, memory_decorations };
        self.module.global_variables.append(global, Span::UNDEFINED)
    }

    /// A pointer to a new variable.
    pub fn variable(&mut self, ty: Handle<naga::Type>) -> Expr {
        let local = naga::LocalVariable { name: None, ty, init: None };
        let local = self.function.local_variables.append(local, Span::UNDEFINED);
        self.expr(Expression::LocalVariable(local))
    }

    pub fn scalar_variable(&mut self, ty: Type) -> Expr {
        let ty = self.ty(TypeInner::Scalar(scalar(ty)));
        self.variable(ty)
    }

    pub fn statement(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    /// Adds an expression, which is evaluated at this point of the block.
    pub fn expr(&mut self, expression: Expression) -> Expr {
        let is_result = matches!(
            expression,
            Expression::AtomicResult { .. }
                | Expression::SubgroupOperationResult { .. }
                | Expression::WorkGroupUniformLoadResult { .. }
        );
        let is_evaluated = !expression.needs_pre_emit() && !is_result;
        let (levels, is_access) = (
            self.levels(&expression),
            matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. }),
        );
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        self.levels.push(levels);
        // Most languages have no variable for a pointer.
        if levels >= MOST_LEVELS && !is_access {
            self.name(handle, "part");
        }
        if is_evaluated {
            self.statement(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    /// How deeply an expression's text nests. A load is always printed as a statement of its own, so it has no depth.
    fn levels(&self, expression: &Expression) -> u8 {
        let above =
            |operands: &[Expr]| 1 + operands.iter().map(|operand| self.levels[operand.index()]).max().unwrap_or(0);
        match *expression {
            Expression::Unary { expr, .. } | Expression::As { expr, .. } => above(&[expr]),
            Expression::AccessIndex { base, .. } => above(&[base]),
            Expression::Access { base, index } => above(&[base, index]),
            Expression::Binary { left, right, .. } => above(&[left, right]),
            Expression::Select { condition, accept, reject } => above(&[condition, accept, reject]),
            Expression::Math { arg, arg1, arg2, .. } => above(&[arg, arg1.unwrap_or(arg), arg2.unwrap_or(arg)]),
            Expression::Compose { ref components, .. } => above(components),
            _ => 0,
        }
    }

    /// Names an expression, which makes naga print it as a statement of its own.
    fn name(&mut self, expr: Expr, name: &str) {
        self.function.named_expressions.insert(expr, name.into());
        self.levels[expr.index()] = 0;
    }

    /// Gives [`Self::hidden`] its `zero`, which must be in scope from here on.
    pub fn hide_behind(&mut self, zero: Expr) {
        self.zero = Some(zero);
    }

    /// A zero of which the shader compiler knows nothing.
    pub fn hidden_zero(&self) -> Expr {
        self.zero.expect("a task has the launch's words")
    }

    /// Gives the same unsigned integer of type `ty`, in a form of which the shader compiler knows nothing.
    pub fn hidden(&mut self, bits: Expr, ty: Type) -> Expr {
        let zero = self.hidden_zero();
        let zero = if ty.is_wide() { self.join(zero, zero) } else { zero };
        self.binary(BinaryOperator::ExclusiveOr, bits, zero)
    }

    /// The bits of a float as an unsigned integer, for code that looks at them.
    ///
    /// Metal compiles with fast maths, which assumes that arithmetic gives no infinity or NaN. It could see through a
    /// plain cast, and drop a test for those bits.
    pub fn float_bits(&mut self, float: Expr, ty: Type) -> Expr {
        let bits = self.decode(float, ty, ty.raw());
        self.hidden(bits, ty.raw())
    }

    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.function.body));
    }

    pub fn close(&mut self) -> Block {
        std::mem::replace(&mut self.function.body, self.outer.pop().expect("a block is open"))
    }

    /// Closes the open block, and runs it if `condition` holds.
    pub fn close_if(&mut self, condition: Expr) {
        let accept = self.close();
        self.statement(Statement::If { condition, accept, reject: Block::new() });
    }

    pub fn break_unless(&mut self, goes_on: Expr) {
        let ends = self.not(goes_on);
        self.open();
        self.statement(Statement::Break);
        self.close_if(ends);
    }

    /// Closes the open block, and repeats it until it breaks.
    pub fn close_loop(&mut self) {
        let body = self.close();
        self.statement(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    pub fn constant(&mut self, constant: impl Into<Const>) -> Expr {
        let constant = constant.into();
        let (word, float) = (constant.word(), f32::from_bits(constant.word()));
        let literal = match constant.ty {
            Type::Bool => Literal::Bool(word != 0),
            Type::I32 => Literal::I32(word as i32),
            Type::F32 if float.abs() < f32::MAX => Literal::F32(float),
            Type::F64 if f64::from_bits(constant.bits).is_finite() => Literal::F64(f64::from_bits(constant.bits)),
            // Shaders have no literal for infinity or NaN. WGSL forbids a constant expression to give one, and fast
            // maths assumes that no operand is one. The digits that naga prints for `f32::MAX` are just beyond it.
            ty @ (Type::F32 | Type::F64) => {
                let bits = self.constant(Const { ty: ty.raw(), ..constant });
                let bits = self.hidden(bits, ty.raw());
                return self.decode(bits, ty.raw(), ty);
            }
            Type::I64 => Literal::I64(constant.bits as i64),
            Type::U64 => Literal::U64(constant.bits),
            _ => Literal::U32(word),
        };
        self.expr(Expression::Literal(literal))
    }

    /// Conditions are joined by `And` and `InclusiveOr` too. A browser makes a branch of each `&&` and `||`, and SwiftShader
    /// runs out of memory on a long chain of those.
    pub fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Expr {
        self.expr(Expression::Binary { op, left, right })
    }

    pub fn with_constant(&mut self, op: BinaryOperator, left: Expr, right: impl Into<Const>) -> Expr {
        let right = self.constant(right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, expr: Expr) -> Expr {
        self.expr(Expression::Unary { op: naga::UnaryOperator::LogicalNot, expr })
    }

    /// Microsoft's FXC makes one swap of two opposite selects, and fails if an operand is negated or an absolute value. So the
    /// second of such a pair hides its condition.
    pub fn select(&mut self, mut condition: Expr, accept: Expr, reject: Expr) -> Expr {
        if self.zero.is_some() && self.choices.contains(&[reject, accept]) {
            let bit = self.decode(condition, Type::Bool, Type::U32);
            let bit = self.hidden(bit, Type::U32);
            condition = self.decode(bit, Type::U32, Type::Bool);
        }
        self.choices.insert([accept, reject]);
        self.expr(Expression::Select { condition, accept, reject })
    }

    /// The number of type `to` that is nearest to `expr`, or of an integer its low bits.
    pub fn convert(&mut self, expr: Expr, to: Type) -> Expr {
        self.expr(Expression::As { expr, kind: scalar(to).kind, convert: Some(scalar(to).width) })
    }

    /// The value of type `to` that is stored as the same word as `expr` of type `from`.
    pub fn decode(&mut self, expr: Expr, from: Type, to: Type) -> Expr {
        match (from, to) {
            _ if from == to => expr,
            (_, Type::Bool) => self.with_constant(BinaryOperator::NotEqual, expr, Const::from_word(from, 0)),
            // naga prints a bitcast of 64 bits as nothing in HLSL. Between integers a conversion does the same.
            (Type::Bool, _) | (Type::I64 | Type::U64, Type::I64 | Type::U64) => self.convert(expr, to),
            (Type::I64, Type::F64) | (Type::F64, Type::I64) => {
                let bits = self.decode(expr, from, Type::U64);
                self.decode(bits, Type::U64, to)
            }
            _ => {
                let cast = self.expr(Expression::As { expr, kind: scalar(to).kind, convert: None });
                if to.is_wide() {
                    self.name(cast, if to == Type::F64 { FROM_BITS } else { TO_BITS });
                }
                cast
            }
        }
    }

    pub fn member(&mut self, base: Expr, index: usize) -> Expr {
        self.expr(Expression::AccessIndex { base, index: index as u32 })
    }

    /// A pointer to an element of a global array.
    pub fn element(&mut self, array: Handle<GlobalVariable>, index: Expr) -> Expr {
        let base = self.expr(Expression::GlobalVariable(array));
        self.expr(Expression::Access { base, index })
    }

    /// Loads the part of a global variable that constant indices select.
    pub fn load_part(&mut self, global: Handle<GlobalVariable>, path: &[usize]) -> Expr {
        let whole = self.expr(Expression::GlobalVariable(global));
        let pointer = path.iter().fold(whole, |base, &index| self.member(base, index));
        self.load(pointer)
    }

    pub fn load(&mut self, pointer: Expr) -> Expr {
        self.expr(Expression::Load { pointer })
    }

    pub fn store(&mut self, pointer: Expr, value: Expr) {
        self.statement(Statement::Store { pointer, value });
    }

    /// Emits an atomic on a word of type `ty`. It gives the old word, or for a compare-exchange a struct of that and
    /// its success.
    pub fn atomic(&mut self, fun: naga::AtomicFunction, pointer: Expr, value: Expr, ty: Type) -> Expr {
        let comparison = matches!(fun, naga::AtomicFunction::Exchange { compare: Some(_) });
        let ty = match comparison {
            true => self
                .module
                .generate_predeclared_type(naga::PredeclaredType::AtomicCompareExchangeWeakResult(scalar(ty))),
            false => self.ty(TypeInner::Scalar(scalar(ty))),
        };
        let result = self.expr(Expression::AtomicResult { ty, comparison });
        self.statement(Statement::Atomic { pointer, fun, value, result: Some(result) });
        result
    }
}
