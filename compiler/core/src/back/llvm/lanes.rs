//! The state of the vectoriser, and how it holds values and masks.
//!
//! An affine value is the scalar of its first lane. A varying `bool` is an `i32` of all ones or
//! all zeros in each lane, and a uniform one is an `i1`. Code never runs with no lane active.
//! Scalar code is the case of one lane, in which every value is uniform.

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Opcode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::Anchor;
use super::atomics::Accumulator;
use super::emit::{Emitter, Ptr, Ty, Val, built, lanes_of};
use crate::Buffer;
use crate::analysis::Taint;
use crate::analysis::simd::shapes::{Shape, Shapes};
use crate::analysis::simd::widths::Widths;
use crate::ir::{Const, Inst, Memory, Reg, Type, Value};
use crate::passes::simd::bodies::Body;

/// Emits one body of a task. The other files of this module each add the methods for one kind of instruction.
pub struct Vectoriser<'a, 'c> {
    pub e: &'a Emitter<'a, 'c>,
    pub lanes: usize,
    /// The lanes of one of the processor's registers.
    pub register: usize,
    pub is_deterministic: bool,
    /// Whether the processor flushes a result before it rounds it.
    pub flushes_early: bool,
    pub body: &'a Body,
    pub buffers: &'a [Buffer],
    pub shapes: &'a Shapes,
    pub definitions: Vec<Option<&'a Inst>>,
    pub uses: Vec<u32>,
    /// The values that do not follow from the launch's arguments alone.
    pub varying: Taint,
    /// The floats that may be subnormal.
    pub suspects: Taint,
    /// The floats that may be NaN, if that decides how a `min` or a `max` is done.
    pub nans: Option<Taint>,
    pub widths: Widths,
    /// The memory that the task writes, in any of its bodies.
    pub written: &'a FxHashSet<Memory>,
    pub values: Vec<Option<Val<'c>>>,
    /// Each value that has a width of its own, in lanes of that width.
    pub short_values: FxHashMap<Reg, Val<'c>>,
    /// The active lanes.
    pub mask: Val<'c>,
    /// Whether all lanes are known to be active.
    pub is_full: bool,
    /// The lanes that entered the loop whose head is being emitted.
    pub entrants: Option<Val<'c>>,
    /// In the interior of a row, the first lane's index in 64 bits.
    pub column: Option<Val<'c>>,
    /// The scalars of [`Pieces`](crate::analysis::simd::pieces::Pieces) that are in scope.
    pub scalars: Vec<Option<Val<'c>>>,
    /// The scalars that were computed on demand, in order. They go out of scope with their block.
    pub computed: Vec<usize>,
    /// The block to which the interior body can jump to *retreat*: to give up on its vector, and leave it to the
    /// general body. It is `None` once the body has written to a buffer.
    pub retreat: Option<BasicBlock<'c>>,
    pub anchors: FxHashMap<usize, Anchor<'a, 'c>>,
    /// The address of each buffer and variable. Word `w` of a variable in lane `l` lies at `w * lanes + l`.
    pub bases: FxHashMap<Memory, Ptr<'c>>,
    /// For each private buffer, its [`Binding::marks`](super::Binding::marks).
    pub marks: FxHashMap<Memory, Ptr<'c>>,
    pub scratch: Ptr<'c>,
    pub math: Ptr<'c>,
    pub accumulators: Vec<Accumulator<'c>>,
}

impl<'c> Vectoriser<'_, 'c> {
    /// The type that a value has in memory.
    pub fn word_type(&self, ty: Type) -> Ty<'c> {
        match ty {
            Type::F32 => self.e.f32(),
            Type::F64 => self.e.context.f64_type().into(),
            Type::I64 | Type::U64 => self.e.i64(),
            _ => self.e.i32(),
        }
    }

    /// A constant, as a scalar.
    pub fn constant(&self, Const { ty, bits }: Const) -> Val<'c> {
        self.decode(self.word_type(ty.raw()).into_int_type().const_int(bits, false).into(), ty)
    }

    /// Calls the function at `index` of [`Helpers`](super::Helpers). Its result has the type of its last argument.
    pub fn call_helper(&self, index: usize, args: &[Val<'c>]) -> Val<'c> {
        let e = self.e;
        let function = e.load(e.ptr(), e.offset(e.ptr(), self.math, e.int(index as u32))).into_pointer_value();
        let params: Vec<_> = args.iter().map(|arg| arg.get_type().into()).collect();
        let signature = match args[args.len() - 1].get_type() {
            Ty::FloatType(result) => result.fn_type(&params, false),
            result => result.into_int_type().fn_type(&params, false),
        };
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        built(e.builder.build_indirect_call(signature, function, &args, "")).try_as_basic_value().unwrap_basic()
    }

    pub fn define(&mut self, regs: &[Reg], values: &[Val<'c>]) {
        regs.iter().zip(values).for_each(|(reg, &value)| self.values[reg.index()] = Some(value));
    }

    /// Gives a value in the form in which it is held: a vector if it is varying, and otherwise a scalar.
    pub fn held(&self, value: Value) -> Val<'c> {
        match value {
            Value::Reg(reg) => self.values[reg.index()].expect("the IR is verified"),
            Value::Const(constant) => self.constant(constant),
        }
    }

    /// Gives a value as a vector, whatever its shape.
    pub fn vector(&self, value: Value) -> Val<'c> {
        let e = self.e;
        match (self.shapes.get(value), self.held(value)) {
            (Shape::Varying, held) => held,
            (_, held) if value.ty() == Type::Bool => e.splat(e.cast(Opcode::SExt, held, e.i32()), self.lanes),
            (Shape::Affine(0), held) => e.splat(held, self.lanes),
            (Shape::Affine(stride), held) => self.ramp(held, stride),
        }
    }

    /// Makes the vector `[first, first + stride, first + 2 * stride, ..]`.
    pub fn ramp(&self, first: Val<'c>, stride: i32) -> Val<'c> {
        let steps = self.e.ints((0..self.lanes as i32).map(|lane| lane.wrapping_mul(stride) as u32));
        self.e.op(Opcode::Add, self.e.splat(first, self.lanes), steps)
    }

    /// Converts each of `values` to the form in which the register that it flows into is held.
    pub fn flowing_into(&self, regs: &[Reg], values: &[Value]) -> Vec<Val<'c>> {
        let convert =
            |(&reg, &value)| if self.shapes.get(reg) == Shape::Varying { self.vector(value) } else { self.held(value) };
        regs.iter().zip(values).map(convert).collect()
    }

    /// Zero in every lane of each register's type.
    pub fn zeros(&self, regs: &[Reg]) -> Vec<Val<'c>> {
        regs.iter().map(|reg| self.e.vector(self.word_type(reg.ty), self.lanes).const_zero()).collect()
    }

    /// The value of type `ty` that these words hold.
    pub fn decode(&self, words: Val<'c>, ty: Type) -> Val<'c> {
        let words = self.e.bitcast(words, self.word_type(ty));
        if ty == Type::Bool {
            self.boolean(self.e.compare(IntPredicate::NE, words, words.get_type().const_zero()))
        } else {
            words
        }
    }

    /// The words that hold a value, in every lane.
    pub fn encode(&self, value: Value) -> Val<'c> {
        let vector = self.vector(value);
        if value.ty() == Type::Bool { self.e.op(Opcode::And, vector, self.e.int_like(1, vector)) } else { vector }
    }

    /// Converts `i1`s to the form in which a `bool` is held.
    pub fn boolean(&self, bits: Val<'c>) -> Val<'c> {
        if bits.is_vector_value() { self.e.cast(Opcode::SExt, bits, self.e.i32()) } else { bits }
    }

    /// Converts a `bool` from the form in which it is held to `i1`s.
    pub fn bits(&self, boolean: Val<'c>) -> Val<'c> {
        if boolean.is_vector_value() {
            self.e.compare(IntPredicate::SLT, boolean, boolean.get_type().const_zero())
        } else {
            boolean
        }
    }

    pub fn blend(&self, mask: Val<'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        self.e.select(self.bits(mask), a, b)
    }

    /// A mask as an integer with a bit for each lane.
    pub fn packed(&self, mask: Val<'c>) -> Val<'c> {
        let width =
            std::num::NonZero::new(lanes_of(mask) as u32).and_then(|n| self.e.context.custom_width_int_type(n).ok());
        built(self.e.builder.build_bit_cast(self.bits(mask), width.expect("there are 4 to 32 lanes"), ""))
    }

    /// Tests whether no lane of `mask` is set.
    pub fn none(&self, mut mask: Val<'c>) -> Val<'c> {
        // LLVM would not fold the test of a constant mask.
        if mask.into_vector_value().is_const() {
            return self.e.context.bool_type().const_int((mask == mask.get_type().const_zero()).into(), false).into();
        }
        while let half = lanes_of(mask) / 2
            && half >= self.register
        {
            mask = self.e.op(Opcode::Or, self.part(mask, 0, half), self.part(mask, half, half));
        }
        let packed = self.packed(mask);
        self.e.compare(IntPredicate::EQ, packed, packed.get_type().const_zero())
    }

    pub fn all_active(&self) -> Val<'c> {
        self.none(self.e.not(self.mask))
    }

    /// The number of lanes that are set in `mask`.
    pub fn count(&self, mask: Val<'c>) -> Val<'c> {
        let (e, packed) = (self.e, self.packed(mask).into_int_value());
        e.intrinsic(
            "llvm.ctpop",
            &[built(e.builder.build_int_z_extend_or_bit_cast(packed, e.context.i32_type(), "")).into()],
        )
    }

    fn lowest(&self, packed: Val<'c>) -> Val<'c> {
        let lane = self.e.intrinsic("llvm.cttz", &[packed, self.e.context.bool_type().const_zero().into()]);
        built(self.e.builder.build_int_z_extend_or_bit_cast(lane.into_int_value(), self.e.context.i32_type(), ""))
            .into()
    }

    /// The first lane that is set in `mask`.
    pub fn first_lane(&self, mask: Val<'c>) -> Val<'c> {
        self.lowest(self.packed(mask))
    }

    /// Emits a loop over the active lanes, in order. `body` takes the lane and the carried values.
    pub fn each_lane(
        &self,
        initial: &[Val<'c>],
        body: impl FnOnce(Val<'c>, &[Val<'c>]) -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        if self.lanes == 1 {
            return body(self.e.int(0), initial);
        }
        let (e, packed) = (self.e, self.packed(self.mask));
        let remain = |carried: &[Val<'c>]| e.compare(IntPredicate::NE, carried[0], packed.get_type().const_zero());
        let step = |carried: &[Val<'c>]| {
            let below = e.op(Opcode::Add, carried[0], packed.get_type().into_int_type().const_all_ones().into());
            [vec![e.op(Opcode::And, carried[0], below)], body(self.lowest(carried[0]), &carried[1..])].concat()
        };
        e.repeat(&[&[packed], initial].concat(), remain, step).split_off(1)
    }
}
