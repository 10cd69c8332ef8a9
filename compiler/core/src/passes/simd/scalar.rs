//! Decides whether a task is faster as scalar code, with one iteration at a time.
//!
//! Vector code moves each lane's word by itself where the addresses follow no rule, and pays for taking its vectors apart.
//! A loop that does little else, such as a pass of a counting sort, gains nothing from the other lanes.

use rustc_hash::FxHashSet;

use super::bodies::is_scattered;
use crate::Task;
use crate::analysis::Taint;
use crate::analysis::simd::addresses::Addresses;
use crate::analysis::simd::shapes::{Shape, Shapes, UNIFORM};
use crate::ir::*;

// These are rough cycles, on a processor that runs three scalar instructions or one vector instruction in each.
const INSTRUCTION: f32 = 0.33;
/// A scalar division or root.
const SLOW_INSTRUCTION: f32 = 4.0;
/// A scalar branch that depends on data, and is guessed wrong now and then.
const BRANCH: f32 = 4.0;
/// One lane's part of a scattered access.
const LANE: f32 = 3.0;
/// A loop is taken to have this many rounds.
const ROUNDS: f32 = 8.0;
/// The estimates are rough, so scalar code must win by this factor.
const MARGIN: f32 = 1.4;

/// A loop that is not counted never qualifies, since it may follow a chain of loads.
pub fn is_faster_alone(task: &Task, lanes: usize) -> bool {
    let (body, loops) = (&task.function.body, task.function.body.filter(Inst::is_loop));
    if loops.is_empty() || loops.iter().any(|inst| inst.counters().is_empty()) {
        return false;
    }
    let shapes = Shapes::of(task, lanes);
    let [scalar, vector] = cycles(body, &shapes, &Addresses::of(&task.function, &shapes));
    scalar * MARGIN < vector && !follows_chain(body, &loops)
}

/// Whether a loop carries a loaded value from which it loads the next, as `j = next[j]` does. Each load then waits for the
/// one before it, and it pays to have many lanes wait together.
fn follows_chain(body: &Block, loops: &[&Inst]) -> bool {
    let carried = || loops.iter().flat_map(|inst| &inst.blocks[0].params).copied();
    let following = |sources: &[Reg], is_source: &dyn Fn(&Inst) -> bool| {
        Taint::new(sources).spread(body, |taint, inst| is_source(inst) || !inst.is_loop() && taint.has_any(&inst.args))
    };
    let is_load = |inst: &Inst| matches!(inst.op, Op::Load(Memory::Buffer(_)));
    let loaded = following(&[], &is_load);
    let links = following(&Vec::from_iter(carried().filter(|&reg| loaded.has(reg))), &|_| false);
    let chained = following(&[], &|inst| is_load(inst) && links.has_any(&inst.args));
    carried().any(|reg| chained.has(reg))
}

/// The cycles for one iteration, in scalar and in vector code.
fn cycles(block: &Block, shapes: &Shapes, addresses: &Addresses) -> [f32; 2] {
    let (mut total, mut moved) = ([0.0; 2], FxHashSet::default());
    let is_far = |arg: &Value| matches!(shapes.get(*arg), Shape::Affine(stride) if stride.unsigned_abs() > 4);
    for inst in &block.insts {
        let share = 1.0 / shapes.lanes as f32;
        let own = match inst.op {
            Op::Bitcast => [0.0; 2],
            Op::If if shapes.get(inst.args[0]) != UNIFORM => [BRANCH, 3.0 * share],
            Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => [SLOW_INSTRUCTION, 8.0 * share],
            // Each lane runs an atomic by itself, and the lanes' latencies do not overlap in either kind of code.
            Op::Atomic(..) => [LANE; 2],
            op if op.memory().is_some() && (is_scattered(inst, shapes) || inst.args[..2].iter().any(is_far)) => {
                // Up to four adjacent words of a buffer move together.
                let quad = matches!(op.memory(), Some(Memory::Buffer(_))).then(|| addresses.get(inst));
                let is_first = quad.is_none_or(|address| moved.insert((op, address.row, address.constant / 4)));
                [INSTRUCTION, if is_first { LANE } else { 2.0 * share }]
            }
            _ => [INSTRUCTION, share],
        };
        let times = if inst.is_loop() { ROUNDS } else { 1.0 };
        let inner = inst.blocks.iter().map(|inner| cycles(inner, shapes, addresses).map(|cycles| cycles * times));
        inner.chain([own]).for_each(|part| total = [total[0] + part[0], total[1] + part[1]]);
    }
    total
}
