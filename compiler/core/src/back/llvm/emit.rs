//! A small layer over inkwell in which scalars and vectors look alike.
//!
//! inkwell's builder fails only when it has no position or gets operands of the wrong kind. Both
//! would be faults of this backend, so they panic.

use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::{BasicTypeEnum, VectorType};
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode, PhiValue, PointerValue,
};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};

pub type Val<'c> = BasicValueEnum<'c>;
pub type Ty<'c> = BasicTypeEnum<'c>;
pub type Ptr<'c> = PointerValue<'c>;

pub fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder is positioned, and its operands fit")
}

/// Writes one function.
pub struct Emitter<'a, 'c> {
    pub context: ContextRef<'c>,
    pub builder: Builder<'c>,
    module: &'a Module<'c>,
    function: FunctionValue<'c>,
}

impl<'a, 'c> Emitter<'a, 'c> {
    pub fn new(module: &'a Module<'c>, function: FunctionValue<'c>) -> Self {
        let context = module.get_context();
        let emitter = Self { builder: context.create_builder(), context, module, function };
        // The first block is for variables.
        emitter.enter(emitter.block());
        emitter.join(&[]);
        emitter
    }

    pub fn i32(&self) -> Ty<'c> {
        self.context.i32_type().into()
    }

    pub fn i64(&self) -> Ty<'c> {
        self.context.i64_type().into()
    }

    pub fn f32(&self) -> Ty<'c> {
        self.context.f32_type().into()
    }

    pub fn ptr(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    /// The type of a vector of `count` scalars, or `scalar` itself if `count` is one.
    pub fn vector(&self, scalar: Ty<'c>, count: usize) -> Ty<'c> {
        match scalar {
            _ if count == 1 => scalar,
            Ty::FloatType(ty) => ty.vec_type(count as u32).into(),
            _ => scalar.into_int_type().vec_type(count as u32).into(),
        }
    }

    /// `scalar`, in as many lanes as `like` has.
    pub fn alike(&self, scalar: Ty<'c>, like: Val<'c>) -> Ty<'c> {
        self.vector(scalar, lanes_of(like))
    }

    pub fn int(&self, value: u32) -> Val<'c> {
        self.context.i32_type().const_int(value.into(), false).into()
    }

    pub fn long(&self, value: i64) -> Val<'c> {
        self.context.i64_type().const_int(value as u64, true).into()
    }

    pub fn byte(&self, value: u8) -> Val<'c> {
        self.context.i8_type().const_int(value.into(), false).into()
    }

    pub fn ints(&self, values: impl IntoIterator<Item = u32>) -> Val<'c> {
        VectorType::const_vector(&values.into_iter().map(|value| self.int(value)).collect::<Vec<_>>()).into()
    }

    /// `value` in as many lanes as `like` has.
    pub fn int_like(&self, value: u32, like: Val<'c>) -> Val<'c> {
        self.splat(self.int(value), lanes_of(like))
    }

    pub fn splat(&self, scalar: Val<'c>, count: usize) -> Val<'c> {
        if count == 1 {
            return scalar;
        }
        let first = self.insert(self.vector(scalar.get_type(), count).const_zero(), scalar, self.int(0));
        self.shuffle(first, first, (0..count).map(|_| 0))
    }

    pub fn shuffle(&self, a: Val<'c>, b: Val<'c>, picks: impl IntoIterator<Item = usize>) -> Val<'c> {
        let picks = self.ints(picks.into_iter().map(|pick| pick as u32)).into_vector_value();
        built(self.builder.build_shuffle_vector(a.into_vector_value(), b.into_vector_value(), picks, "")).into()
    }

    pub fn extract(&self, vector: Val<'c>, lane: Val<'c>) -> Val<'c> {
        let Val::VectorValue(vector) = vector else { return vector };
        built(self.builder.build_extract_element(vector, lane.into_int_value(), ""))
    }

    pub fn insert(&self, vector: Val<'c>, scalar: Val<'c>, lane: Val<'c>) -> Val<'c> {
        let Val::VectorValue(vector) = vector else { return scalar };
        built(self.builder.build_insert_element(vector, scalar, lane.into_int_value(), "")).into()
    }

    pub fn op(&self, opcode: InstructionOpcode, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        built(self.builder.build_binop(opcode, a, b, ""))
    }

    pub fn not(&self, x: Val<'c>) -> Val<'c> {
        match x {
            Val::VectorValue(x) => built(self.builder.build_not(x, "")).into(),
            _ => built(self.builder.build_not(x.into_int_value(), "")).into(),
        }
    }

    pub fn negate_float(&self, x: Val<'c>) -> Val<'c> {
        match x {
            Val::VectorValue(x) => built(self.builder.build_float_neg(x, "")).into(),
            _ => built(self.builder.build_float_neg(x.into_float_value(), "")).into(),
        }
    }

    /// Converts each lane to `scalar`.
    pub fn cast(&self, opcode: InstructionOpcode, x: Val<'c>, scalar: Ty<'c>) -> Val<'c> {
        built(self.builder.build_cast(opcode, x, self.alike(scalar, x), ""))
    }

    pub fn bitcast(&self, x: Val<'c>, scalar: Ty<'c>) -> Val<'c> {
        self.cast(InstructionOpcode::BitCast, x, scalar)
    }

    pub fn compare(&self, predicate: IntPredicate, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        match a {
            Val::VectorValue(a) => {
                built(self.builder.build_int_compare(predicate, a, b.into_vector_value(), "")).into()
            }
            _ => built(self.builder.build_int_compare(predicate, a.into_int_value(), b.into_int_value(), "")).into(),
        }
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        match a {
            Val::VectorValue(a) => {
                built(self.builder.build_float_compare(predicate, a, b.into_vector_value(), "")).into()
            }
            _ => built(self.builder.build_float_compare(predicate, a.into_float_value(), b.into_float_value(), ""))
                .into(),
        }
    }

    /// Emits a select. `condition` is one `i1`, or one for each lane.
    pub fn select(&self, condition: Val<'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        built(match condition {
            Val::VectorValue(condition) => self.builder.build_select(condition, a, b, ""),
            _ => self.builder.build_select(condition.into_int_value(), a, b, ""),
        })
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub fn intrinsic(&self, name: &str, args: &[Val<'c>]) -> Val<'c> {
        let function =
            Intrinsic::find(name).and_then(|found| found.get_declaration(self.module, &[args[0].get_type()]));
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        let call = built(self.builder.build_call(function.expect("every LLVM has this intrinsic"), &args, ""));
        call.try_as_basic_value().unwrap_basic()
    }

    /// Makes a value definite, so that neither a race nor an idle lane leads to undefined behaviour.
    #[allow(unsafe_code, reason = "inkwell does not wrap `freeze`")]
    pub fn freeze(&self, x: Val<'c>) -> Val<'c> {
        // SAFETY: the builder and `x` are live and share a context, and the result has the type of `x`.
        unsafe {
            Val::new(inkwell::llvm_sys::core::LLVMBuildFreeze(
                self.builder.as_mut_ptr(),
                x.as_value_ref(),
                c"".as_ptr(),
            ))
        }
    }

    /// The address of element `index` of an array of `ty`. An `i32` index is signed.
    #[allow(unsafe_code, reason = "inkwell marks every `getelementptr` so")]
    pub fn offset(&self, ty: Ty<'c>, base: Ptr<'c>, index: Val<'c>) -> Ptr<'c> {
        // SAFETY: LLVM misbehaves only for an index into a type that has no such part, and one index suits any type.
        built(unsafe { self.builder.build_gep(ty, base, &[index.into_int_value()], "") })
    }

    pub fn word(&self, base: Ptr<'c>, index: Val<'c>) -> Ptr<'c> {
        self.offset(self.i32(), base, index)
    }

    pub fn load(&self, ty: Ty<'c>, pointer: Ptr<'c>) -> Val<'c> {
        let loaded = built(self.builder.build_load(ty, pointer, ""));
        loaded
            .as_instruction_value()
            .and_then(|load| load.set_alignment(alignment(ty)).ok())
            .expect("a load has an alignment");
        loaded
    }

    pub fn store(&self, pointer: Ptr<'c>, value: Val<'c>) {
        built(self.builder.build_store(pointer, value))
            .set_alignment(alignment(value.get_type()))
            .expect("a store has one");
    }

    /// Stores the lanes whose `i1` is set, and touches no others.
    pub fn store_some(&self, pointer: Ptr<'c>, value: Val<'c>, lanes: Val<'c>) {
        let function = Intrinsic::find("llvm.masked.store")
            .and_then(|found| found.get_declaration(self.module, &[value.get_type(), self.ptr()]))
            .expect("every LLVM has this intrinsic");
        // Before LLVM 22 it takes the alignment too.
        let alignment = (function.get_param_iter().count() == 4).then(|| self.int(4));
        let args = [value, pointer.into()].into_iter().chain(alignment).chain([lanes]);
        built(self.builder.build_call(function, &Vec::from_iter(args.map(Into::into)), ""));
    }

    /// Makes a variable that holds `initial` when the function starts.
    pub fn variable(&self, initial: Val<'c>) -> Ptr<'c> {
        let variable = self.at_start(|| built(self.builder.build_alloca(initial.get_type(), "")));
        self.at_start(|| self.store(variable, initial));
        variable
    }

    fn at_start<T>(&self, build: impl FnOnce() -> T) -> T {
        let (here, start) = (self.here(), self.function.get_first_basic_block().expect("made in `new`"));
        self.builder.position_before(&start.get_terminator().expect("ended in `new`"));
        let built = build();
        self.enter(here);
        built
    }

    /// Stores a vector of words on the stack, from where it is cheaper to load each lane than to extract it.
    pub fn on_stack(&self, vector: Val<'c>) -> Ptr<'c> {
        let slot = self.at_start(|| built(self.builder.build_alloca(vector.get_type(), "")));
        built(self.builder.build_store(slot, vector)).set_volatile(true).expect("a store can be volatile");
        slot
    }

    pub fn block(&self) -> BasicBlock<'c> {
        self.context.append_basic_block(self.function, "")
    }

    pub fn here(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder is positioned")
    }

    pub fn enter(&self, block: BasicBlock<'c>) {
        self.builder.position_at_end(block);
    }

    pub fn jump(&self, target: BasicBlock<'c>) {
        built(self.builder.build_unconditional_branch(target));
    }

    pub fn finish(&self, result: u32) {
        built(self.builder.build_return(Some(&self.int(result))));
    }

    /// Ends the block, and gives the two that follow it: for `true`, and for `false`.
    pub fn fork(&self, condition: Val<'c>) -> [BasicBlock<'c>; 2] {
        let blocks = [self.block(), self.block()];
        built(self.builder.build_conditional_branch(condition.into_int_value(), blocks[0], blocks[1]));
        blocks
    }

    pub fn likely(&self, condition: Val<'c>) -> Val<'c> {
        self.intrinsic("llvm.expect", &[condition, self.context.bool_type().const_all_ones().into()])
    }

    /// Jumps to a new block that has a phi for each of `values`, and enters it.
    pub fn join(&self, values: &[Val<'c>]) -> Join<'c> {
        let (from, block) = (self.here(), self.block());
        self.enter(block);
        let phis = values.iter().map(|value| built(self.builder.build_phi(value.get_type(), ""))).collect();
        let join = Join { block, phis };
        self.enter(from);
        self.jump_to(&join, values);
        self.enter(block);
        join
    }

    pub fn jump_to(&self, join: &Join<'c>, values: &[Val<'c>]) {
        join.phis.iter().zip(values).for_each(|(phi, value)| phi.add_incoming(&[(value, self.here())]));
        self.jump(join.block);
    }

    /// Runs `body` on the carried values for as long as `goes_on` holds, and gives their last state.
    pub fn repeat(
        &self,
        initial: &[Val<'c>],
        goes_on: impl FnOnce(&[Val<'c>]) -> Val<'c>,
        body: impl FnOnce(&[Val<'c>]) -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        let head = self.join(initial);
        let [inside, after] = self.fork(goes_on(&head.values()));
        self.enter(inside);
        self.jump_to(&head, &body(&head.values()));
        self.enter(after);
        head.values()
    }

    /// Emits an `if`. `side` emits the code for `true` and for `false`, and the result is that of the side which is
    /// taken.
    pub fn either(&self, condition: Val<'c>, mut side: impl FnMut(bool) -> Vec<Val<'c>>) -> Vec<Val<'c>> {
        let [then, otherwise] = self.fork(condition);
        self.enter(then);
        let join = self.join(&side(true));
        self.enter(otherwise);
        self.jump_to(&join, &side(false));
        self.enter(join.block);
        join.values()
    }
}

/// A block where paths meet.
pub struct Join<'c> {
    block: BasicBlock<'c>,
    phis: Vec<PhiValue<'c>>,
}

impl<'c> Join<'c> {
    pub fn values(&self) -> Vec<Val<'c>> {
        self.phis.iter().map(|phi| phi.as_basic_value()).collect()
    }
}

/// The alignment of a value in memory, which is that of a word.
fn alignment(ty: Ty) -> u32 {
    match ty {
        Ty::VectorType(vector) => alignment(vector.get_element_type()),
        Ty::IntType(integer) => (integer.get_bit_width() / 8).clamp(1, 4),
        _ => 4,
    }
}

pub fn lanes_of(value: Val) -> usize {
    if let Val::VectorValue(vector) = value { vector.get_type().get_size() as usize } else { 1 }
}
