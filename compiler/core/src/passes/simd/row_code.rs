//! Moves to the front of an interior body the lookups that are the same all along a row, so that they can run once for each.
//!
//! In a loop over a sparse field a row is a block, and these are the walks down the tree to the blocks beside it. LLVM would
//! leave them in the loop over the row, since it cannot know that they are safe, or that no store changes what they load.

use rustc_hash::FxHashSet;

use crate::Task;
use crate::ir::*;

/// Gives the reordered task, and the number of instructions at its front that depend on the row alone.
pub fn row_code_first(task: Task) -> (Task, usize) {
    let Function { regs, locals, mut body } = task.function.clone();
    let written = body.written();
    let mut changing = FxHashSet::from_iter([body.params[task.rank - 1]]);
    let (mut may_load, mut loads) = (true, false);
    let is_row_code = |inst: &Inst| {
        let is_fixed = |arg: &Value| arg.reg().is_none_or(|reg| !changing.contains(&reg));
        let moves = match inst.op {
            Op::Load(memory @ Memory::Buffer(_)) => may_load && !written.contains(&memory),
            op => op.is_pure(),
        } && inst.args.iter().all(is_fixed);
        may_load &= !inst.is_check();
        loads |= moves && !inst.op.is_pure();
        changing.extend(inst.results.iter().filter(|_| !moves));
        moves
    };
    let (front, rest): (Vec<_>, Vec<_>) = std::mem::take(&mut body.insts).into_iter().partition(is_row_code);
    if !loads {
        return (task, 0);
    }
    let len = front.len();
    body.insts = [front, rest].concat();
    (Task { function: Function::new(regs, locals, body), ..task }, len)
}
