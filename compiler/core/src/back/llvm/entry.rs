//! Emits the function for a task: reads its arguments, runs its bodies, and applies its accumulators.

use inkwell::IntPredicate::{EQ, ULT};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use inkwell::values::InstructionOpcode::{Add, And};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emit::{Emitter, Val, built};
use super::lanes::Vectoriser;
use super::{Target, checks, extremes, rows};
use crate::Buffer;
use crate::analysis::simd::widths::Widths;
use crate::analysis::uniformity;
use crate::back::abi::{Function, PADDING};
use crate::ir::Memory;
use crate::passes::simd::bodies::{Bodies, Body, Stepping};
use crate::passes::simd::deterministic::Sum;
use crate::passes::simd::{cost, subnormals};

/// The fewest vectors that a body which refills its lanes should get at once.
const REFILLS: u32 = 4;

/// Adds an [`Entry`](crate::back::abi::Entry) to `module`, and gives the sums that it leaves to its caller.
pub fn function(
    module: &Module,
    name: String,
    (bodies, buffers): (&Bodies, &[Buffer]),
    target: &Target,
) -> (Function, Vec<Sum>) {
    let context = module.get_context();
    let (pointer, long) = (context.ptr_type(inkwell::AddressSpace::default()).into(), context.i64_type().into());
    let signature = context.i32_type().fn_type(&[pointer, pointer, long, long, pointer, pointer], false);
    let add = |name: &str| {
        let function = module.add_function(name, signature, None);
        let no_unwind = context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0);
        function.add_attribute(AttributeLoc::Function, no_unwind);
        function
    };
    let (mut function, refills) = (add(&name), bodies.stepping == Stepping::Refilled);
    if bodies.stepping == Stepping::Called {
        let caller = std::mem::replace(&mut function, add(&format!("{name}_vector")));
        call_for_each_vector(&Emitter::new(module, caller), caller, function);
    }
    let params: Vec<Val> = function.get_param_iter().collect();

    let (e, task) = (&Emitter::new(module, function), &bodies.general.task);
    let word = |index| e.load(e.i32(), e.word(params[1].into_pointer_value(), e.int(index as u32)));
    let tile_words = if let Stepping::Tiled(words) = bodies.stepping { Some(words as usize) } else { None };
    let given = task.function.body.params.len() - usize::from(refills || tile_words.is_some());
    let mut words: Vec<Val> = (0..given).map(word).collect();
    if tile_words.is_some() {
        words.insert(task.rank - 1, e.int(bodies.general.shapes.lanes as u32));
    }
    let (written, mut scratch_words) = (task.function.body.written(), 0);
    let mut start = |body| {
        let (vectoriser, scratch) = vectoriser(e, (body, buffers, tile_words), &written, target, &params, &words);
        scratch_words = scratch_words.max(scratch);
        vectoriser
    };
    let mut general = start(&bodies.general);
    let mut interior = bodies.interior.as_ref().map(|middle| rows::Interior {
        body: start(&middle.body),
        probe: start(&middle.probe),
        plan: middle,
    });
    match task.rank {
        0 => general.block(&task.function.body),
        rank => rows::run(&mut general, interior.as_mut(), bodies.stepping, &words[..rank], params[2], params[3]),
    }
    let mut sums = Vec::new();
    general.apply_accumulators(&mut sums, &mut scratch_words);
    interior.iter().for_each(|interior| interior.body.apply_accumulators(&mut sums, &mut scratch_words));
    e.finish(0);
    // To the caller, a tile is a vector of one iteration.
    let lanes = if tile_words.is_some() { 1 } else { general.lanes as u32 };
    let together = interior.map_or(if refills { REFILLS } else { 1 }, |interior| interior.body.lanes as u32 / lanes);
    let cost = cost(&task.function.body);
    (Function { name, lanes, together, scratch_words, cost, private: Vec::new(), schedule: None, sorted: None }, sums)
}

/// Emits a `caller` that passes its arguments on to `callee` with each vector as the first, until one faults.
fn call_for_each_vector<'c>(e: &Emitter<'_, 'c>, caller: FunctionValue<'c>, callee: FunctionValue<'c>) {
    let mut args = Vec::from_iter(caller.get_param_iter());
    let (begin, end) = (args[2], args[3]);
    let goes_on = |state: &[Val<'c>]| e.op(And, e.compare(ULT, state[0], end), e.compare(EQ, state[1], e.int(0)));
    let last = e.repeat(&[begin, e.int(0)], goes_on, |state| {
        args[2] = state[0];
        let call = built(e.builder.build_call(callee, &Vec::from_iter(args.iter().map(|&arg| arg.into())), ""));
        vec![e.op(Add, state[0], e.long(1)), call.try_as_basic_value().unwrap_basic()]
    });
    built(e.builder.build_return(Some(&last[1])));
}

/// Makes the vectoriser for one body, with all its lanes active. Also gives the words of scratch memory that it
/// needs.
fn vectoriser<'a, 'c>(
    e: &'a Emitter<'a, 'c>,
    (body, buffers, tile_words): (&'a Body, &'a [Buffer], Option<usize>),
    written: &'a FxHashSet<Memory>,
    target: &Target,
    params: &[Val<'c>],
    words: &[Val<'c>],
) -> (Vectoriser<'a, 'c>, usize) {
    let [bindings, scratch, math] = [0, 4, 5].map(|index| params[index].into_pointer_value());
    let binding = |index| e.load(e.ptr(), e.offset(e.ptr(), bindings, e.int(index))).into_pointer_value();
    let (function, lanes) = (&body.task.function, body.shapes.lanes);
    let (mut bases, mut marks, mut scratch_words) = (FxHashMap::default(), FxHashMap::default(), checks::FAULT_WORDS);
    function.body.walk(&mut |inst| {
        let Some(memory) = inst.op.touched() else { return };
        bases.entry(memory).or_insert_with(|| match memory {
            Memory::Buffer(buffer) => {
                marks.extend(body.plan.is_private(inst).then(|| (memory, binding(2 * buffer.0 + 1))));
                binding(2 * buffer.0)
            }
            Memory::Tile => {
                let base = e.word(scratch, e.int((scratch_words.next_multiple_of(2) + PADDING) as u32));
                scratch_words += tile_words.expect("only a team has such memory") + 2 * PADDING + 1;
                base
            }
            Memory::Local(local) => {
                let base = e.word(scratch, e.int(scratch_words as u32));
                // One more word takes the stores of idle lanes.
                scratch_words += (function.locals[local.index()].len() + 1) * lanes;
                base
            }
        });
    });
    let mut v = Vectoriser {
        e,
        lanes,
        register: target.register(),
        is_deterministic: target.is_deterministic,
        flushes_early: target.is_arm64(),
        body,
        buffers,
        shapes: &body.shapes,
        definitions: function.definitions(),
        uses: function.use_counts(),
        varying: uniformity::varying_in(&body.task),
        retreat: None,
        suspects: subnormals::suspects(&function.body),
        nans: (!target.is_deterministic && !target.is_arm64()).then(|| extremes::nans(&function.body)),
        written,
        widths: Widths::of(function, &body.shapes, buffers),
        values: vec![None; function.regs as usize],
        short_values: FxHashMap::default(),
        mask: e.splat(e.int(u32::MAX), lanes),
        is_full: true,
        entrants: None,
        column: None,
        scalars: vec![None; body.shapes.pieces.scalars.len()],
        computed: Vec::new(),
        anchors: FxHashMap::default(),
        bases,
        marks,
        scratch,
        math,
        accumulators: Vec::new(),
    };
    for (&param, &word) in function.body.params.iter().zip(words) {
        v.define(&[param], &[v.decode(word, param.ty)]);
    }
    (v, scratch_words)
}
