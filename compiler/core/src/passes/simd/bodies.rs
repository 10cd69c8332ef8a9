//! Decides which copies of a task's body to make, and how many lanes each has.
//!
//! Every task has a *general* body, which runs any vector under a mask. It may also get an *interior* body, which runs
//! only whole vectors in the middle of a row, and needs no mask and few checks: see `interior.rs`. Serial code, and a
//! loop that gains nothing from vectors, has only a general body of one lane.

use std::fmt;

use super::deterministic::is_float_sum;
use super::flatten::{flatten, refill};
use super::interior::{Interior, Limit, interior};
use super::locality::searches;
use super::privatise::Privatisation;
use super::row_code::row_code_first;
use super::scalar::is_faster_alone;
use super::speculate::speculate;
use super::{MOST_LANES, Machine, elementary, groups};
use crate::analysis::simd::addresses::Addresses;
use crate::analysis::simd::pieces;
use crate::analysis::simd::shapes::{Shape, Shapes, UNIFORM};
use crate::analysis::simd::widths::Widths;
use crate::ir::*;
use crate::passes::hoist::hoist;
use crate::{Buffer, Task};

/// In a task of up to this many instructions, masks and checks are much of the work, and an interior body is quick to
/// compile.
const SMALL: usize = 256;
/// A task with more instructions than this gets no interior body, and is not flattened.
const LARGE: usize = 4096;
/// A check takes about ten machine instructions. So a task gets an interior body if that saves at least this many
/// checks, and at least one for every `INSTRUCTIONS_FOR_A_CHECK` instructions, as it does in a wide stencil.
const MANY_CHECKS: usize = 8;
const INSTRUCTIONS_FOR_A_CHECK: usize = 24;

/// One copy of a task, with its analyses for some number of lanes.
pub struct Body {
    pub task: Task,
    pub shapes: Shapes,
    pub addresses: Addresses,
    pub plan: Privatisation,
}

pub struct Bodies {
    /// The body that can run any vector.
    pub general: Body,
    /// The body that runs one or several whole vectors in the interior of a row.
    pub interior: Option<InteriorBody>,
    pub stepping: Stepping,
}

/// How the general body gets its iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stepping {
    /// It stands in a loop over the vectors.
    Looped,
    /// It runs a whole stretch of a row, and [refills](refill) its lanes from that.
    Refilled,
    /// It is a function that is called for each vector. In a loop, a compiler would hoist the constants of a long body,
    /// and take quadratic time to find registers for them.
    Called,
    /// All its lanes work on one tile, which has this many words of memory. The task's last axis numbers the lanes.
    Tiled(u32),
}

/// The parts of an [`Interior`], analysed.
pub struct InteriorBody {
    pub body: Body,
    pub probe: Body,
    pub limits: Vec<Limit>,
    /// The number of instructions at the front of the body that need to run only once for each row.
    pub row_code: usize,
    /// Whether an iteration may run twice, so that the last vector of a row can overlap the one before it.
    pub may_overlap: bool,
}

impl Body {
    fn new(task: Task, shapes: Shapes, plan: &Privatisation) -> Self {
        Self { addresses: Addresses::of(&task.function, &shapes), plan: plan.for_task(&task), task, shapes }
    }

    /// By how many words a family's addresses grow with the index, if nothing else in them differs between lanes.
    pub fn stride(&self, family: usize) -> Option<u32> {
        let (terms, index) =
            (&self.addresses.families[family].terms, self.task.function.body.params[..self.task.rank].last()?);
        terms.get(&vec![*index]).copied().filter(|&stride| terms.len() == 1 && stride < groups::REACH)
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} lanes", self.shapes.lanes)?;
        for Inst { op, args, .. } in self.task.function.body.filter(|inst| self.plan.accumulates(inst)) {
            writeln!(f, "accumulator: {op} {} {}", args[0], args[1])?;
        }
        self.task.function.fmt(f)
    }
}

impl fmt::Display for Bodies {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let how = if self.stepping == Stepping::Looped { String::new() } else { format!(", {:?}", self.stepping) };
        write!(f, "general body{}: {}", how.to_lowercase(), self.general)?;
        let Some(InteriorBody { body, probe, limits, row_code, may_overlap }) = &self.interior else { return Ok(()) };
        let how = if *may_overlap { ", overlapping" } else { "" };
        let front = if *row_code > 0 { format!(", with {row_code} instructions for each row") } else { String::new() };
        write!(f, "interior body{how}{front}: {body}probe: {}", probe.task.function)?;
        let operands = probe.task.function.body.yields[1..].chunks_exact(3);
        for (&Limit { stride, is_below, is_strict, .. }, found) in limits.iter().zip(operands) {
            let relation = [[">=", ">"], ["<=", "<"]][usize::from(is_below)][usize::from(is_strict)];
            writeln!(f, "limit: {} + {stride} * index {relation} {} * {}", found[0], found[2], found[1])?;
        }
        Ok(())
    }
}

impl Bodies {
    /// Plans a task as it is, with one body.
    pub fn plain(task: Task, lanes: usize, plan: &Privatisation) -> Self {
        let shapes = Shapes::of(&task, lanes);
        Self::only(Body::new(task, shapes, plan))
    }

    fn only(general: Body) -> Self {
        Self { general, interior: None, stepping: Stepping::Looped }
    }
}

/// Plans a task that has been spread over a team of `lanes`.
pub fn team(task: &Task, plan: &Privatisation, machine: Machine, (lanes, words): (usize, u32)) -> Bodies {
    let task = Task { function: elementary::expand(&task.function, machine.has_fma), ..*task };
    let task = if machine.optimise { improved(task, lanes) } else { task };
    Bodies { stepping: Stepping::Tiled(words), ..Bodies::plain(task, lanes, plan) }
}

fn improved(task: Task, lanes: usize) -> Task {
    let task = hoist(&task).unwrap_or(task);
    speculate(&task, lanes).unwrap_or(task)
}

/// Plans one of a kernel's tasks.
pub fn bodies(task: &Task, plan: &Privatisation, buffers: &[Buffer], machine: Machine) -> Bodies {
    let Machine { register, has_fma, optimise, is_deterministic } = machine;
    let task = Task { function: elementary::expand(&task.function, has_fma), ..*task };
    let len = task.function.body.size();
    let special = (optimise && task.rank > 0 && len <= LARGE).then(|| interior(&task));
    let task = if optimise { improved(task, register) } else { task };
    if task.rank == 0 {
        return Bodies::plain(task, 1, plan);
    }
    let narrow = widest(&task, register, register.min(8));
    // These two change the order in which lanes meet, and so the results of races and the rounding of sums.
    if optimise && len <= LARGE && (task.order == Order::FREE || !is_deterministic) && !searches(&task, register) {
        if special.as_ref().is_some_and(|special| is_faster_alone(&special.task, narrow.lanes)) {
            return Bodies::plain(task, 1, plan);
        }
        // Each round of a walk waits for a load, so two registers' worth of lanes run side by side.
        let lanes = (2 * register).min(MOST_LANES);
        let flat = flatten(&task, lanes);
        if let Some(refilled) = refill(flat.as_ref().unwrap_or(&task), lanes) {
            return Bodies { stepping: Stepping::Refilled, ..Bodies::plain(refilled, lanes, plan) };
        } else if let Some(flat) = flat {
            return Bodies::plain(flat, lanes, plan);
        }
    }
    let least = narrow.lanes;
    let widened = |task: &Task, shapes: &Shapes| {
        let times = overlap(task, shapes, plan, buffers);
        (times > 1).then(|| widest(task, (least * times).min(MOST_LANES), least))
    };
    let Some(Interior { task: special, probe, limits }) = special else {
        // In deterministic mode a call leaves its float sums to its caller, so it must cover all its vectors.
        let leaves_sums = is_deterministic && task.function.body.any(&is_float_sum);
        let is_called = len > LARGE && !leaves_sums;
        let stepping = if is_called { Stepping::Called } else { Stepping::Looped };
        return Bodies { stepping, ..Bodies::only(Body::new(task, narrow, plan)) };
    };
    let (special, row_code) = row_code_first(improved(special, register));
    let shapes = Shapes::of(&special, least);
    let checks = |task: &Task| task.function.body.filter(Inst::is_check).len();
    if len <= SMALL && !task.function.body.any(&Inst::is_loop)
        || checks(&task) >= checks(&special) + MANY_CHECKS.max(len / INSTRUCTIONS_FOR_A_CHECK)
        || looks_up(&special, &shapes)
        || scattered(&special, &shapes) < scattered(&task, &narrow)
    {
        let shapes = widened(&special, &shapes).map_or(shapes, |wide| loosely_aligned(&special, wide, least));
        let may_overlap = shapes.lanes > shapes.alignment && is_idempotent(&task);
        let probe_shapes = Shapes::of(&probe, 1);
        let (body, probe) = (Body::new(special, shapes, plan), Body::new(probe, probe_shapes, plan));
        let interior = InteriorBody { body, probe, limits, row_code, may_overlap };
        return Bodies { interior: Some(interior), ..Bodies::only(Body::new(task, narrow, plan)) };
    }
    let shapes = widened(&task, &narrow).unwrap_or(narrow);
    Bodies::only(Body::new(task, shapes, plan))
}

/// Lets a wide body start at any multiple of `least` lanes if it loses nothing by that, which leaves fewer vectors at the
/// start of a row to the general body.
fn loosely_aligned(task: &Task, wide: Shapes, least: usize) -> Shapes {
    let loose = Shapes::aligned(task, wide.lanes, least);
    let differs = |inst: &Inst| {
        inst.results.iter().any(|&reg| loose.get(reg) != wide.get(reg)) || wide.pieces.address(inst).is_some()
    };
    if task.function.body.any(&differs) { wide } else { loose }
}

/// Whether running an iteration once more changes nothing, since the task only stores, and to buffers that it does not read.
fn is_idempotent(task: &Task) -> bool {
    let all =
        |insts: &[&Inst], op: fn(Memory) -> Op| insts.iter().all(|inst| inst.op.memory().map(op) == Some(inst.op));
    task.order.longest > 0
        && buffer_accesses(&task.function.body).values().all(|insts| all(insts, Op::Load) || all(insts, Op::Store))
}

/// Whether the task finds blocks through a table, and is short enough for more lanes to share each lookup.
fn looks_up(task: &Task, shapes: &Shapes) -> bool {
    task.function.body.size() <= 1024 && task.function.body.any(&|inst| shapes.pieces.looked_up(inst).is_some())
}

/// Whether this is an access that needs an address of its own for each lane.
pub(super) fn is_scattered(inst: &Inst, shapes: &Shapes) -> bool {
    let is_regular = |lanes| matches!(inst.op, Op::Load(_)) || pieces::stride(lanes).is_some();
    inst.op.memory().is_some()
        && inst.args[..2].iter().any(|&arg| shapes.get(arg) == Shape::Varying)
        && !shapes.pieces.address(inst).is_some_and(is_regular)
}

fn scattered(task: &Task, shapes: &Shapes) -> usize {
    task.function.body.filter(|inst| is_scattered(inst, shapes)).len()
}

/// The shapes for `most` lanes, or for as few as `least` if only then a vector stays inside one block of a field.
fn widest(task: &Task, most: usize, least: usize) -> Shapes {
    let widths = std::iter::successors(Some(most), |lanes| Some(lanes / 2)).take_while(|&lanes| lanes >= least);
    let shapes = widths.map(|lanes| Shapes::of(task, lanes));
    shapes.min_by_key(|shapes| scattered(task, shapes)).expect("the widest is among them")
}

/// How many registers' worth of lanes to run at once. The processor looks only so far ahead, so a chain of slow
/// instructions leaves it idle unless an independent chain is interleaved with that one.
fn overlap(task: &Task, shapes: &Shapes, plan: &Privatisation, buffers: &[Buffer]) -> usize {
    let (body, plan) = (&task.function.body, plan.for_task(task));
    let (len, mut most) = (body.size(), if looks_up(task, shapes) { MOST_LANES } else { 1 });
    let has_loop = body.any(&Inst::is_loop);
    let is_gather = |inst: &Inst| matches!(inst.op, Op::Load(Memory::Buffer(_))) && is_scattered(inst, shapes);
    let is_wide =
        |inst: &Inst| inst.op.memory().is_some() && inst.args[..2].iter().any(|&arg| shapes.get(arg) != UNIFORM);
    // A register holds four times as many bytes as words.
    let widths = Widths::of(&task.function, shapes, buffers);
    let vectors = body.filter(|inst| inst.results.first().is_some_and(|&reg| shapes.get(reg) == Shape::Varying));
    let short = vectors.iter().filter(|inst| widths.get(inst.results[0]).is_some()).count();
    if 4 * short > 3 * vectors.len() && scattered(task, shapes) == 0 && !has_loop {
        return 4;
    }
    body.walk(&mut |inst| {
        most = most.max(match inst.op {
            // Each iteration of the loop waits for the cache.
            Op::Loop if inst.any(&is_gather) && len <= 256 => 4,
            // Each iteration of the loop waits for the one before it.
            Op::Loop
                if !inst.any(&is_wide) && inst.blocks.iter().map(Block::size).sum::<usize>() < 64 && len <= 1024 =>
            {
                2
            }
            // Each addition to an accumulator waits for the one before it.
            Op::Atomic(..) if plan.accumulates(inst) && len <= 16 && scattered(task, shapes) == 0 => 4,
            // A processor may hold back each load until it knows the addresses of all earlier stores.
            Op::Atomic(..) if plan.is_private(inst) && len <= 32 && scattered(task, shapes) == 1 => 4,
            // A gather waits for its offsets, and a polynomial for each term.
            _ if is_gather(inst) && len <= SMALL && !has_loop => 2,
            Op::Fma if inst.results[0].ty.is_wide() && len <= SMALL => 2,
            _ => 1,
        });
    });
    most
}
