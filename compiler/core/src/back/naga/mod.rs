//! The GPU backend, which translates a task to a compute shader in naga's IR.
//!
//! Bind group 0 holds [`Shader::bindings`]. The launch's words, laid out as [`launch`] says, are
//! immediates where they fit, and otherwise a uniform buffer that is all of group 1.

mod arithmetic;
mod code;
mod control;
mod elementary;
mod entry;
mod faults;
mod housekeeping;
pub mod languages;
mod memory;
mod reductions;
mod shape;
mod short;
mod teams;
mod vectors;
mod wide;

use std::collections::BTreeMap;

use naga::{AddressSpace, Expression, GlobalVariable, Handle, Module, StorageAccess};

use crate::analysis::{Taint, trips};
use crate::ir::{BufferId, HostArithmetic, Inst, LocalId, MAX_FAULT_WORDS, Reg, Type, Value};
use crate::passes::hoist::hoist;
use crate::passes::tiles;
use crate::passes::workgroups::{GROUP_SIZE, WorkgroupPlan};
use crate::{Buffer, Program, Task};
use code::Code;
pub use faults::follows_fault;
pub use housekeeping::{counter, fault_mover};
pub use memory::{Use, uses};

/// The positions of the words that each dispatch gets.
pub mod launch {
    /// The launch's *ticket*: a number that is not zero. Modulo the number of fault records, it selects the launch's
    /// record.
    pub const TICKET: usize = 0;
    /// A word that is always zero, which a shader compiler cannot know.
    pub const ZERO: usize = 1;
    /// The shape of the dispatch, from [`Spread::of`](super::Spread::of).
    pub const SHAPE: usize = 2;
    /// The extents, and then the task's uniform values.
    pub const VALUES: usize = 3;
    /// The size of the largest uniform buffer that every adapter allows.
    pub const WORDS: usize = 4096;

    /// The words before the values.
    pub fn header(ticket: u32, shape: u32) -> [u32; VALUES] {
        [ticket, 0, shape]
    }
}

/// The positions of the words that size an indirect dispatch. Its workgroups come first.
pub mod indirect {
    /// The shape and then the extents, which replace those among the launch's words.
    pub const SHAPE: usize = 3;
    /// The size of the buffer.
    pub const WORDS: usize = 8;
}

/// The positions of the words in a fault record. A launch needs a zeroed record of its own. Its first fault stays
/// there, and keeps its later tasks from running.
pub mod fault {
    /// The ticket of the launch that has faulted, or zero while the record is free.
    pub const TICKET: usize = 0;
    /// One more than the site of the check, or [`LOOP_CUT_OFF`].
    pub const SITE: usize = 1;
    /// The check's values.
    pub const VALUES: usize = 2;
    /// The size of a record.
    pub const WORDS: usize = VALUES + super::MAX_FAULT_WORDS;
    /// The number of records.
    pub const RECORDS: usize = 512;
    /// The site of a loop that the driver ended early.
    pub const LOOP_CUT_OFF: u32 = 0;
}

/// What the adapter can do, and what it gets wrong.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether `atomic<f32>` exists. Without it a float is added in a compare-exchange loop.
    pub float_atomics: bool,
    /// Whether `i64` and `u64` exist.
    pub int64: bool,
    /// Whether `f64` exists.
    pub float64: bool,
    /// Whether `atomic<u64>` exists, with a compare-exchange.
    pub int64_atomics: bool,
    /// Whether a subgroup can reduce its invocations' values.
    pub subgroups: bool,
    /// How many words a dispatch can have as immediates.
    pub immediate_words: usize,
    /// How many storage buffers a shader can bind.
    pub storage_bindings: usize,
    /// Whether the adapter is Mesa's software one, which silently ends long loops.
    pub is_llvmpipe: bool,
    /// Whether the adapter can lose what a loop has computed for an invocation that leaves it before the others.
    pub loses_loop_values: bool,
    /// Whether the translation or the driver keeps every access inside its array. If not, the shader does.
    pub checks_bounds: bool,
}

/// A compute shader with one entry point. It reads no workgroup memory before writing it, and needs no bounds on its
/// loops: each counts up to a limit, or does an atomic in each round.
pub struct Shader {
    /// The code.
    pub module: Module,
    /// The buffers of group 0.
    pub bindings: Vec<Binding>,
    /// The number of the launch's words, if they are immediates.
    pub immediate_words: Option<usize>,
    /// How to dispatch the shader.
    pub spread: Spread,
}

/// A buffer that a shader needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// One of the program's buffers, and whether it is written.
    Buffer(BufferId, bool),
    /// The pack with this index, and whether it is written.
    Pack(usize, bool),
    /// The records that [`fault`] lays out.
    Faults,
    /// The words that [`indirect`] lays out, to be written for the next task.
    NextSize,
    /// The same words as a uniform buffer, in that task.
    Size,
}

/// How a shader's iterations are spread over workgroups and invocations.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The base-2 logarithms of the iterations that a workgroup runs at once, and of the most that an invocation runs.
    group_bits: u32,
    round_bits: u32,
}

impl Spread {
    const TILES: Self = Self { group_bits: 0, round_bits: 0 };

    fn new(task: &Task, plan: &WorkgroupPlan) -> Self {
        if task.is_tiled() { Self::TILES } else { Self { group_bits: GROUP_SIZE.ilog2(), round_bits: plan.round_bits } }
    }

    /// Gives the word that describes the dispatch's shape, and the number of workgroups along each axis. No extent may
    /// be zero.
    pub fn of(self, extents: &[u32]) -> (u32, [u32; 3]) {
        if extents.is_empty() { (0, [1; 3]) } else { shape::plan(&mut HostArithmetic, extents, self) }
    }
}

/// Hoisting puts a branch around a loop, and Mesa limits how deep they nest.
const HOISTING_DEPTH: usize = 20;
/// A driver that cuts loops off allows this many iterations in all, beside those of the backend's own reductions.
const SAFE_ROUNDS: u64 = 60_000;

/// Whether an adapter can run `program`, and if not, why and what to do.
pub fn supports(program: &Program, options: Options) -> Result<(), String> {
    wide::supports(program, options)?;
    program.tasks.iter().try_for_each(teams::supports)
}

/// Translates one task of a program that the adapter [`supports`].
///
/// Each of the `packs` lists buffers that share one binding, in which the caller lays them out one after another. The
/// launch's words then end with the first word of each of those buffers, pack by pack.
pub fn shader(program: &Program, index: usize, options: Options, packs: &[Vec<BufferId>]) -> Shader {
    let (whole, mut code) = (&program.tasks[index], Code::default());
    let tiled = tiles::spread(whole, GROUP_SIZE, false);
    let task = tiled.as_ref().map_or(whole, |tiled| &tiled.task);
    // Not every driver moves invariant code out of loops by itself.
    let hoisted = if task.rank > 0 && task.function.body.depth() <= HOISTING_DEPTH { hoist(task) } else { None };
    let task = hoisted.as_ref().unwrap_or(task);
    let mut plan = WorkgroupPlan::of(if tiled.is_some() { whole } else { task }, &program.buffers);
    let (spread, body) = (Spread::new(whole, &plan), &task.function.body);
    // A histogram has a bin for each word of a whole binding.
    plan.histograms.retain(|histogram| !packs.iter().any(|pack| pack.contains(&histogram.buffer)));
    // Mesa's software adapter pays for the compare-exchange loops on bins of floats even in a launch that has no bins.
    if options.is_llvmpipe && options.float_atomics {
        plan.histograms.retain(|histogram| histogram.ops.iter().all(|&(.., ty)| ty.is_integer()));
    }
    let first_start = launch::VALUES + whole.function.body.params.len();
    let count = first_start + packs.iter().map(Vec::len).sum::<usize>();
    let immediate_words = (count <= options.immediate_words).then_some(count);
    let words = code.launch_words(count, immediate_words.is_some());
    code.hide_behind(words[launch::ZERO]);
    let may_be_cut = options.is_llvmpipe && trips::total(body) > SAFE_ROUNDS;
    let mut writer = Writer {
        report: faults::Report::declare(&mut code, words[launch::TICKET]),
        team: tiled.as_ref().map(|tiled| teams::Team::declare(&mut code, task, tiled.words)),
        code,
        task,
        buffers: &program.buffers,
        spread,
        stores_may_race: short::stores_may_race(whole),
        by_index: Taint::new(&body.params[..task.rank]).spread(body, |taint, inst| taint.has_any(&inst.args)),
        plan: &plan,
        options,
        may_be_cut,
        can_fault: may_be_cut || body.any(&Inst::is_check),
        retries: false,
        loop_depth: 0,
        lane: None,
        exits: 0,
        definitions: task.function.definitions(),
        values: vec![None; task.function.regs as usize],
        bindings: Vec::new(),
        storage: BTreeMap::new(),
        records: None,
        locals: BTreeMap::new(),
        vectors: Default::default(),
        partial_results: Default::default(),
    };
    writer.declare_packs(packs, &words[first_start..]);
    writer.declare_buffers();
    writer.entry(words, program, index);
    let Writer { code, bindings, .. } = writer;
    let module = code.finish(if task.rank == 0 { 1 } else { GROUP_SIZE });
    Shader { module, bindings, immediate_words, spread }
}

type Expr = Handle<Expression>;

/// Writes the entry point.
struct Writer<'a> {
    code: Code,
    task: &'a Task,
    buffers: &'a [Buffer],
    spread: Spread,
    /// What the invocations share, if a workgroup runs one tile.
    team: Option<teams::Team>,
    stores_may_race: bool,
    /// The values that follow from the loop's indices.
    by_index: Taint,
    plan: &'a WorkgroupPlan<'a>,
    options: Options,
    report: faults::Report,
    /// Whether the driver may end one of the task's own loops early.
    may_be_cut: bool,
    can_fault: bool,
    /// Whether there is a compare-exchange loop.
    retries: bool,
    /// The number of the task's own loops around the code being written.
    loop_depth: usize,
    /// The invocation's number in its workgroup, in a `par` loop.
    lane: Option<Expr>,
    /// How many loops have an exit that is never taken.
    exits: u32,
    definitions: Vec<Option<&'a Inst>>,
    values: Vec<Option<Expr>>,
    bindings: Vec<Binding>,
    storage: BTreeMap<BufferId, memory::Storage>,
    /// The fault records, once they are bound.
    records: Option<Handle<GlobalVariable>>,
    locals: BTreeMap<LocalId, Expr>,
    vectors: vectors::Vectors,
    partial_results: reductions::PartialResults,
}

impl Writer<'_> {
    fn value(&mut self, value: Value) -> Expr {
        match value {
            Value::Reg(reg) => self.values[reg.index()].expect("the IR is verified"),
            Value::Const(constant) => self.code.constant(constant),
        }
    }

    fn values(&mut self, values: &[Value]) -> Vec<Expr> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn define(&mut self, regs: &[Reg], values: impl IntoIterator<Item = Expr>) {
        regs.iter().zip(values).for_each(|(reg, value)| self.values[reg.index()] = Some(value));
    }

    /// Wraps an expression as an IR value, for an instruction that the backend makes up.
    fn temporary(&mut self, expr: Expr, ty: Type) -> Value {
        self.values.push(Some(expr));
        Reg { id: self.values.len() as u32 - 1, ty }.into()
    }

    fn bind(&mut self, binding: Binding, name: &str, ty: Handle<naga::Type>) -> Handle<GlobalVariable> {
        let space = match binding {
            Binding::Size => AddressSpace::Uniform,
            Binding::Buffer(_, false) | Binding::Pack(_, false) => {
                AddressSpace::Storage { access: StorageAccess::LOAD }
            }
            _ => AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE },
        };
        self.bindings.push(binding);
        self.code.global(name, space, Some((0, self.bindings.len() as u32 - 1)), ty)
    }
}
