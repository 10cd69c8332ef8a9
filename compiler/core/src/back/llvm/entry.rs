//! The function around a task: its arguments, and the loops that hand out iterations to lanes.

use inkwell::IntPredicate::ULT;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::InstructionOpcode::{Add, Mul, Sub, Trunc, UDiv, URem, ZExt};
use rustc_hash::FxHashMap;

use super::emit::{Emitter, Val};
use super::lanes::Vectoriser;
use super::privatise::Plan;
use super::shapes::{Shape, Shapes, UNIFORM};
use super::{Function, cost};
use crate::ir::{Inst, Memory, Op, buffer_accesses};
use crate::{Site, Task};

/// Adds the [`Entry`](super::Entry) of `task` to `module`.
pub fn function(module: &Module, name: String, task: &Task, plan: &Plan, register_lanes: u32) -> Function {
    let context = module.get_context();
    let (pointer, long) = (context.ptr_type(inkwell::AddressSpace::default()).into(), context.i64_type().into());
    let signature = context.i32_type().fn_type(&[pointer, pointer, long, long, pointer, pointer], false);
    let function = module.add_function(&name, signature, None);
    let no_unwind = context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0);
    function.add_attribute(AttributeLoc::Function, no_unwind);
    let params: Vec<Val> = function.get_param_iter().collect();
    let [buffers, values, scratch, math] = [0, 1, 4, 5].map(|index| params[index].into_pointer_value());

    let (e, body, shapes) =
        (&Emitter::new(module, function), &task.function.body, widest(task, register_lanes as usize));
    let lanes = shapes.lanes;
    let words: Vec<Val> = (0..body.params.len()).map(|i| e.load(e.i32(), e.word(values, e.int(i as u32)))).collect();
    let (mut bases, mut scratch_words) = (FxHashMap::default(), Site::MAX_VALUES);
    body.walk(&mut |inst| {
        let Some(memory) = inst.op.memory().or(inst.op.written()) else { return };
        bases.entry(memory).or_insert_with(|| match memory {
            Memory::Buffer(buffer) => e.load(e.ptr(), e.offset(e.ptr(), buffers, e.int(buffer.0))).into_pointer_value(),
            Memory::Local(local) => {
                let base = e.word(scratch, e.int(scratch_words as u32));
                scratch_words += task.function.locals[local.index()].len() * lanes;
                base
            }
        });
    });
    let mut v = Vectoriser {
        e,
        lanes,
        plan,
        shapes,
        definitions: task.function.definitions(),
        uses: task.function.use_counts(),
        locals: &task.function.locals,
        values: vec![None; task.function.regs as usize],
        mask: e.ints((0..lanes).map(|lane| if lane == 0 { u32::MAX } else { 0 })),
        bases,
        scratch,
        math,
        accumulators: Vec::new(),
    };
    for (&param, &word) in body.params.iter().zip(&words).skip(task.rank) {
        v.define(&[param], &[v.decode(word, param.ty)]);
    }
    match task.rank {
        0 => v.block(body),
        rank => v.rows(task, &words[..rank], params[2], params[3]),
    }
    v.apply_accumulators();
    e.finish(0);
    Function { name, lanes: lanes as u32, scratch_words, cost: cost(body), private: Vec::new() }
}

/// The shapes for as many lanes as suit the task. Fewer do if only they stay inside a field's blocks.
fn widest(task: &Task, register_lanes: usize) -> Shapes {
    let scattered = |shapes: &Shapes| {
        let accesses = buffer_accesses(&task.function.body).into_values().flatten();
        accesses.filter(|inst| inst.args[..2].iter().any(|&arg| shapes.get(arg) == Shape::Varying)).count()
    };
    let most = width(task, &Shapes::of(task, register_lanes), register_lanes);
    let widths = [most, most / 2, most / 4].into_iter().filter(|&lanes| lanes >= most.min(8));
    widths.map(|lanes| Shapes::of(task, lanes)).min_by_key(scattered).expect("the widest is among them")
}

/// A short divergent loop waits on its own results and on its branch, so it gets several
/// registers' worth of lanes to overlap.
fn width(task: &Task, shapes: &Shapes, register_lanes: usize) -> usize {
    let is_latency_bound = |inst: &Inst| {
        let mut size = 0;
        inst.walk(&mut |_| size += 1);
        inst.op == Op::Loop
            && shapes.get(inst.blocks[0].yields[0]) != UNIFORM
            && size <= 64
            && !inst.any(&|inst| inst.op.memory().is_some())
    };
    match task.rank {
        0 => 4,
        _ if task.function.body.insts.iter().any(|inst| inst.any(&is_latency_bound)) => register_lanes * 2,
        _ => register_lanes,
    }
}

impl<'a, 'c> Vectoriser<'a, 'c> {
    /// Runs the vectors `begin..end`. Only the start of a row needs a division.
    fn rows(&mut self, task: &'a Task, extents: &[Val<'c>], begin: Val<'c>, end: Val<'c>) {
        let (e, body) = (self.e, &task.function.body);
        let (wide, narrow) = (|x| e.cast(ZExt, x, e.i64()), |x| e.cast(Trunc, x, e.i32()));
        let (&length, outer) = extents.split_last().expect("a `par` has an axis");
        let (one, lanes) = (wide(e.int(1)), e.int(self.lanes as u32));
        let in_row = e.op(UDiv, e.op(Add, wide(length), e.op(Sub, wide(lanes), one)), wide(lanes));
        let row = |next: &[Val<'c>]| {
            let (mut row, first) = (e.op(UDiv, next[0], in_row), e.op(URem, next[0], in_row));
            let last = e.intrinsic("llvm.umin", &[in_row, e.op(Add, first, e.op(Sub, end, next[0]))]);
            for (axis, &extent) in outer.iter().enumerate().rev() {
                self.define(
                    &[body.params[axis]],
                    &[narrow(if axis == 0 { row } else { e.op(URem, row, wide(extent)) })],
                );
                row = e.op(UDiv, row, wide(extent));
            }
            let vector = |vector: &[Val<'c>]| {
                let index = e.op(Mul, narrow(vector[0]), lanes);
                let active = e.intrinsic("llvm.umin", &[e.op(Sub, length, index), lanes]);
                let lane = self.ramp(e.int(0), 1);
                self.mask = self.boolean(e.compare(inkwell::IntPredicate::SLT, lane, e.splat(active, self.lanes)));
                self.define(&[body.params[outer.len()]], &[index]);
                self.block(body);
                vec![e.op(Add, vector[0], one)]
            };
            e.repeat(&[first], |vector| e.compare(ULT, vector[0], last), vector);
            vec![e.op(Add, next[0], e.op(Sub, last, first))]
        };
        e.repeat(&[begin], |next| e.compare(ULT, next[0], end), row);
    }
}
