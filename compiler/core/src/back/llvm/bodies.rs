//! Decides which copies of a task's body to make, and how many lanes each has.

use super::addresses::Addresses;
use super::interior::{Interior, Limit, interior};
use super::privatise::Plan;
use super::shapes::{Shape, Shapes, UNIFORM};
use super::{MOST_LANES, elementary, groups, pieces};
use crate::Task;
use crate::back::hoist::hoist;
use crate::ir::*;
use crate::passes::tidy;

/// Up to this many instructions, masks and checks are much of a body's work, and a second copy is quick to compile.
const SMALL: usize = 256;
/// A longer body has no second copy.
const LARGE: usize = 4096;
/// A check takes about ten machine instructions. So a body gets a second copy if that saves many, and one for every so
/// many instructions, as it does in a wide stencil.
const MANY_CHECKS: usize = 8;
const INSTRUCTIONS_FOR_A_CHECK: usize = 24;

/// A task, and what is known of it for some number of lanes.
pub struct Body {
    pub task: Task,
    pub shapes: Shapes,
    pub addresses: Addresses,
    pub plan: Plan,
}

pub struct Bodies {
    /// Runs any vector.
    pub general: Body,
    /// Runs one or several whole vectors in the interior of a row.
    pub interior: Option<Middle>,
}

pub struct Middle {
    pub body: Body,
    pub probe: Body,
    pub limits: Vec<Limit>,
}

impl Body {
    fn new(task: Task, shapes: Shapes, plan: &Plan) -> Self {
        Self { addresses: Addresses::of(&task.function, &shapes), plan: plan.for_task(&task), task, shapes }
    }

    /// By how many words a family's addresses grow with the index, if nothing else in them differs between lanes.
    pub fn stride(&self, family: usize) -> Option<u32> {
        let (terms, index) =
            (&self.addresses.families[family].terms, self.task.function.body.params[..self.task.rank].last()?);
        terms.get(&vec![*index]).copied().filter(|&stride| terms.len() == 1 && stride < groups::REACH)
    }
}

/// A merge mostly finds zeros, so it tests many words at once.
pub fn merging(task: Task, plan: &Plan) -> Bodies {
    let shapes = Shapes::of(&task, MOST_LANES);
    Bodies { general: Body::new(task, shapes, plan), interior: None }
}

pub fn bodies(task: &Task, plan: &Plan, register: usize, has_fma: bool, optimise: bool) -> Bodies {
    let task = Task { function: elementary::expand(&task.function, has_fma), ..*task };
    let len = size(&task.function.body.insts);
    let special = (optimise && task.rank > 0 && len <= LARGE).then(|| interior(&task));
    let task = if optimise { hoisted(task) } else { task };
    let narrow = if task.rank == 0 { Shapes::of(&task, 4) } else { widest(&task, register, register.min(8)) };
    let least = narrow.lanes;
    let widened = |task: &Task, shapes: &Shapes| {
        let times = overlap(task, shapes, plan);
        (times > 1).then(|| widest(task, (least * times).min(MOST_LANES), least))
    };
    let Some(Interior { task: special, probe, limits }) = special else {
        return Bodies { general: Body::new(task, narrow, plan), interior: None };
    };
    let special = hoisted(special);
    let shapes = Shapes::of(&special, least);
    if len <= SMALL && !has_loop(&task)
        || checks(&task) >= checks(&special) + MANY_CHECKS.max(len / INSTRUCTIONS_FOR_A_CHECK)
        || looks_up(&special, &shapes)
        || scattered(&special, &shapes) < scattered(&task, &narrow)
    {
        let (shapes, probe_shapes) = (widened(&special, &shapes).unwrap_or(shapes), Shapes::of(&probe, 4));
        let middle =
            Middle { body: Body::new(special, shapes, plan), probe: Body::new(probe, probe_shapes, plan), limits };
        return Bodies { general: Body::new(task, narrow, plan), interior: Some(middle) };
    }
    let shapes = widened(&task, &narrow).unwrap_or(narrow);
    Bodies { general: Body::new(task, shapes, plan), interior: None }
}

fn has_loop(task: &Task) -> bool {
    task.function.body.insts.iter().any(|inst| inst.any(&|inst| inst.op == Op::Loop))
}

fn checks(task: &Task) -> usize {
    let mut count = 0;
    task.function.body.walk(&mut |inst| count += usize::from(matches!(inst.op, Op::Check(_))));
    count
}

fn hoisted(task: Task) -> Task {
    if has_loop(&task) { Task { function: tidy("hoist", hoist(&task.function)), ..task } } else { task }
}

/// Whether the task finds blocks through a table, and is short enough for more lanes to share each lookup.
fn looks_up(task: &Task, shapes: &Shapes) -> bool {
    let insts = &task.function.body.insts;
    size(insts) <= 1024 && insts.iter().any(|inst| inst.any(&|inst| shapes.pieces.looked_up(inst).is_some()))
}

fn size<'a>(insts: impl IntoIterator<Item = &'a Inst>) -> usize {
    let mut size = 0;
    insts.into_iter().for_each(|inst| inst.walk(&mut |_| size += 1));
    size
}

fn is_scattered(inst: &Inst, shapes: &Shapes) -> bool {
    let is_regular = |lanes| matches!(inst.op, Op::Load(_)) || pieces::stride(lanes).is_some();
    inst.op.memory().is_some()
        && inst.args[..2].iter().any(|&arg| shapes.get(arg) == Shape::Varying)
        && !shapes.pieces.address(inst).is_some_and(is_regular)
}

fn scattered(task: &Task, shapes: &Shapes) -> usize {
    let mut count = 0;
    task.function.body.walk(&mut |inst| count += usize::from(is_scattered(inst, shapes)));
    count
}

/// The shapes for `most` lanes, or for fewer if only those stay inside a field's blocks.
fn widest(task: &Task, most: usize, least: usize) -> Shapes {
    let widths = std::iter::successors(Some(most), |lanes| Some(lanes / 2)).take_while(|&lanes| lanes >= least);
    let shapes = widths.map(|lanes| Shapes::of(task, lanes));
    shapes.min_by_key(|shapes| scattered(task, shapes)).expect("the widest is among them")
}

/// How many registers' worth of lanes to run at once. The processor looks only so far ahead, so
/// a chain of slow steps leaves it idle unless another chain is interleaved with it.
fn overlap(task: &Task, shapes: &Shapes, plan: &Plan) -> usize {
    let (body, plan) = (&task.function.body, plan.for_task(task));
    let (len, mut most) = (size(&body.insts), if looks_up(task, shapes) { MOST_LANES } else { 1 });
    let has_loop = has_loop(task);
    let is_gather = |inst: &Inst| matches!(inst.op, Op::Load(Memory::Buffer(_))) && is_scattered(inst, shapes);
    let is_wide =
        |inst: &Inst| inst.op.memory().is_some() && inst.args[..2].iter().any(|&arg| shapes.get(arg) != UNIFORM);
    body.walk(&mut |inst| {
        most = most.max(match inst.op {
            // A round waits for the cache.
            Op::Loop if inst.any(&is_gather) && len <= 256 => 4,
            // A round waits for the one before it.
            Op::Loop if !inst.any(&is_wide) && size([inst]) <= 64 && len <= 1024 => 2,
            // So does each vector of a sum.
            Op::Atomic(..) if plan.accumulates(inst) && len <= 16 && scattered(task, shapes) == 0 => 4,
            // A gather waits for its offsets, and a polynomial for each term.
            _ if is_gather(inst) && len <= SMALL && !has_loop => 2,
            Op::Fma if inst.results[0].ty.is_wide() && len <= SMALL => 2,
            _ => 1,
        });
    });
    most
}
