//! The entry point: finds the iteration that an invocation runs, and records its fault.

use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Binding, BuiltIn, Expression, FunctionArgument, GlobalVariable,
    Handle, Module, Scalar, Span, Statement, StorageAccess, TypeInner, VectorSize,
};

use super::{Code, Expr, Writer, fault, launch};
use crate::ir::Type;
use crate::{Grid, Site, Task};

/// The globals that every shader has.
pub struct Report {
    words: Handle<GlobalVariable>,
    records: Handle<GlobalVariable>,
    /// This invocation's fault, as a record's words. A check only fills these in, so
    /// that the code that publishes a fault stands once.
    own: Vec<Handle<GlobalVariable>>,
}

impl Report {
    pub fn declare(code: &mut Code) -> Self {
        let words =
            code.array(TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::U32 }, Some(launch::WORDS / 4));
        let records = code.array(TypeInner::Atomic(Scalar::U32), None);
        let word = code.ty(TypeInner::Scalar(Scalar::U32));
        let storage = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
        Self {
            words: code.global("launch", AddressSpace::Uniform, Some((0, 0)), words),
            records: code.global("faults", storage, Some((0, 1)), records),
            own: (0..fault::WORDS)
                .map(|i| code.global(&format!("fault{i}"), AddressSpace::Private, None, word))
                .collect(),
        }
    }

    pub fn launch_word(&self, code: &mut Code, index: usize) -> Expr {
        let words = code.expr(Expression::GlobalVariable(self.words));
        let four = code.member(words, index / 4);
        let pointer = code.member(four, index % 4);
        code.load(pointer)
    }

    /// Whether the iteration has had no fault so far.
    pub fn is_sound(&self, code: &mut Code) -> Expr {
        let taken = self.own_word(code, fault::TAKEN);
        code.with_constant(BinaryOperator::Equal, taken, 0_u32)
    }

    /// Notes a fault if `fails` holds and it is the first.
    ///
    /// The iteration then runs on, but writes no buffer and repeats no loop, and wgpu keeps its loads
    /// in bounds. A `return` would be simpler, but Mesa nests all that follows each one, and its
    /// software adapter goes wrong about 80 levels deep.
    pub fn raise(&self, code: &mut Code, fails: Expr, site: u32, values: &[Expr]) {
        let is_sound = self.is_sound(code);
        let is_first = code.binary(BinaryOperator::LogicalAnd, fails, is_sound);
        code.open();
        let header = [(fault::TAKEN, code.constant(1_u32)), (fault::SITE, code.constant(site))];
        for (index, value) in header.into_iter().chain((fault::VALUES..).zip(values.iter().copied())) {
            let pointer = code.expr(Expression::GlobalVariable(self.own[index]));
            code.store(pointer, value);
        }
        code.close_if(is_first);
    }

    fn own_word(&self, code: &mut Code, index: usize) -> Expr {
        let pointer = code.expr(Expression::GlobalVariable(self.own[index]));
        code.load(pointer)
    }

    fn publish(&self, code: &mut Code) {
        let taken = self.own_word(code, fault::TAKEN);
        let has_fault = code.decode(taken, Type::U32, Type::Bool);
        code.open();
        let kernel = self.launch_word(code, launch::KERNEL);
        let record = code.with_constant(BinaryOperator::Modulo, kernel, fault::RECORDS as u32);
        let first = code.with_constant(BinaryOperator::Multiply, record, fault::WORDS as u32);
        let word = |code: &mut Code, index: usize| {
            let index = code.with_constant(BinaryOperator::Add, first, index as u32);
            code.element(self.records, index)
        };
        let pointer = word(code, fault::TAKEN);
        let was_taken = code.atomic(AtomicFunction::Exchange { compare: None }, pointer, taken, Type::U32);
        let is_first = code.with_constant(BinaryOperator::Equal, was_taken, 0_u32);
        code.open();
        let mut contents = vec![(fault::KERNEL, kernel), (fault::SERIAL, self.launch_word(code, launch::SERIAL))];
        contents
            .extend((fault::SITE..fault::VALUES + Site::MAX_VALUES).map(|index| (index, self.own_word(code, index))));
        for (index, value) in contents {
            let pointer = word(code, index);
            code.store(pointer, value);
        }
        code.close_if(is_first);
        code.close_if(has_fault);
    }
}

impl Writer<'_> {
    /// The iteration's function takes its indices as arguments, and loads its other parameters.
    pub(super) fn parameters(&mut self) {
        for (position, &param) in self.task.function.body.params.iter().enumerate() {
            let word = match position < self.task.rank {
                true => argument(&mut self.code, TypeInner::Scalar(Scalar::U32), None),
                false => self.report.launch_word(&mut self.code, launch::VALUES + position),
            };
            let value = self.code.decode(word, Type::U32, param.ty);
            self.define(&[param], [value]);
        }
    }
}

fn argument(code: &mut Code, ty: TypeInner, builtin: Option<BuiltIn>) -> Expr {
    let ty = code.ty(ty);
    code.function.arguments.push(FunctionArgument { name: None, ty, binding: builtin.map(Binding::BuiltIn) });
    code.expr(Expression::FunctionArgument(code.function.arguments.len() as u32 - 1))
}

/// Adds the entry point to `code`, whose function runs one iteration.
pub fn finish(mut code: Code, task: &Task, report: &Report) -> Module {
    let iteration = code.module.functions.append(std::mem::take(&mut code.function), Span::UNDEFINED);
    let workgroup_size = if task.rank == 0 { 1 } else { Grid::GROUP_SIZE };
    let vector = TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 };
    let id = argument(&mut code, vector, Some(BuiltIn::GlobalInvocationId));
    let (x, y) = (code.member(id, 0), code.member(id, 1));
    let row = code.with_constant(BinaryOperator::Multiply, y, Grid::GROUPS_IN_ROW * workgroup_size);
    let mut number = code.binary(BinaryOperator::Add, row, x);
    let iterations = report.launch_word(&mut code, launch::ITERATIONS);
    let in_range = code.binary(BinaryOperator::Less, number, iterations);

    code.open();
    let mut arguments = vec![number; task.rank];
    for axis in (1..task.rank).rev() {
        let extent = report.launch_word(&mut code, launch::VALUES + axis);
        arguments[axis] = code.binary(BinaryOperator::Modulo, number, extent);
        number = code.binary(BinaryOperator::Divide, number, extent);
        arguments[0] = number;
    }
    code.statement(Statement::Call { function: iteration, arguments, result: None });
    report.publish(&mut code);
    code.close_if(in_range);

    code.module.entry_points.push(naga::EntryPoint {
        name: "main".into(),
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: [workgroup_size, 1, 1],
        workgroup_size_overrides: None,
        function: code.function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    });
    code.module
}
