//! Prepares a task for a CPU's vector units. Nothing here knows of LLVM: the result is IR and side tables, which
//! `back/llvm` only has to print. `EDDY_DUMP` writes it to `taskN.xLANES.plan`.

pub mod bodies;
pub mod deterministic;
mod elementary;
mod flatten;
pub mod groups;
pub mod interior;
mod locality;
pub mod privatise;
mod row_code;
mod scalar;
mod speculate;
pub mod subnormals;
mod unique;

use std::fmt;

use crate::ir::{Block, BufferId, Memory, Op};
use crate::passes::tiles;
use crate::{Buffer, Task};
use bodies::{Bodies, Stepping};
use locality::{Locality, locality};

/// The most iterations that run at once.
pub const MOST_LANES: usize = 32;

/// All that the decisions here may know of the processor and of the compilation's options.
#[derive(Clone, Copy)]
pub struct Machine {
    /// The 32-bit lanes in one vector register.
    pub register: usize,
    pub has_fma: bool,
    pub is_deterministic: bool,
    pub optimise: bool,
}

/// The code that runs one task.
pub struct VectorPlan {
    pub bodies: Bodies,
    /// The code that runs it in a sorted order, if that may be faster.
    pub sorted: Option<SortedPlan>,
    /// Each buffer of which threads get private copies, with the code that merges a copy into the original.
    pub merges: Vec<(BufferId, Bodies)>,
}

/// The parts of a [`Locality`], analysed.
pub struct SortedPlan {
    pub keys: Bodies,
    pub body: Bodies,
    pub table: BufferId,
    pub lengths: Vec<BufferId>,
}

pub fn plan(task: &Task, buffers: &[Buffer], machine: Machine) -> VectorPlan {
    // A vector of 16 lanes would be half idle in many inner loops.
    let lanes = machine.register.min(8);
    let tiled = tiles::spread(task, lanes as u32, true);
    let task = with_exact_floats(tiled.as_ref().map_or(task, |tiled| &tiled.task), machine.is_deterministic);
    let plan = if machine.optimise { privatise::plan(&task, buffers) } else { Default::default() };
    let merge = |&buffer: &BufferId| {
        let (merge, plan) = plan.merge(buffer, buffers);
        let merge = if machine.is_deterministic { with_exact_floats(&merge, true) } else { merge };
        // A merge mostly finds zeros, so it tests as many words at once as it can.
        (buffer, Bodies::plain(merge, MOST_LANES, &plan))
    };
    let bodies = match tiled {
        Some(tiled) => bodies::team(&task, &plan, machine, (lanes, tiled.words)),
        None => bodies::bodies(&task, &plan, buffers, machine),
    };
    // The choice between the two orders depends on timing, so they must give the same bits in each iteration.
    let can_sort = machine.optimise
        && !machine.is_deterministic
        && bodies.interior.is_none()
        && bodies.general.shapes.lanes > 1
        && bodies.stepping == Stepping::Looped;
    let (general, order) = (&bodies.general, BufferId(buffers.len() as u32));
    let sorted = can_sort.then(|| locality(&general.task, &general.shapes, order)).flatten().map(|found| {
        let Locality { keys, sorted, table, lengths } = found;
        let (keys, body) = (
            Bodies::plain(keys, machine.register, &Default::default()),
            Bodies::plain(sorted, machine.register, &plan),
        );
        SortedPlan { keys, body, table, lengths }
    });
    VectorPlan { bodies, sorted, merges: plan.private.iter().map(merge).collect() }
}

fn with_exact_floats(task: &Task, is_deterministic: bool) -> Task {
    let with_one_nan = is_deterministic.then(|| deterministic::with_one_nan(task));
    subnormals::with_exact_subnormals(with_one_nan.as_ref().unwrap_or(task), is_deterministic)
}

impl fmt::Display for VectorPlan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.bodies.fmt(f)?;
        if let Some(SortedPlan { keys, body, table, .. }) = &self.sorted {
            let (table, lanes) = (Memory::Buffer(*table), body.general.shapes.lanes);
            write!(f, "also with {lanes} lanes, sorted by the addresses in {table} from a {keys}")?;
        }
        for (buffer, merge) in &self.merges {
            write!(f, "private copies of {}, merged by a {merge}", Memory::Buffer(*buffer))?;
        }
        Ok(())
    }
}

/// Estimates the machine instructions that a block takes. Every loop is taken to be long.
pub fn cost(block: &Block) -> u64 {
    let costs = block.insts.iter().map(|inst| match inst.op {
        Op::Loop => inst.blocks.iter().map(cost).sum::<u64>() * 256,
        op if op.memory().is_some() => 4,
        op if op.is_transcendental() && inst.results[0].ty.is_wide() => 128,
        _ => 1 + inst.blocks.iter().map(cost).sum::<u64>(),
    });
    costs.sum::<u64>().clamp(1, 1 << 20)
}
