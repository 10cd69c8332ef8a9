//! Moves checks and loads that are the same in every round out of serial loops.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// Runs them once before the loop, if that has a first round. The builder then drops those inside.
pub fn hoist(function: &Function) -> Function {
    rewrite(function, Hoist)
}

struct Hoist;

impl Hook for Hoist {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let invariants = if inst.op == Op::Loop { invariants(inst) } else { Vec::new() };
        if invariants.iter().all(|inst| inst.op.is_pure()) {
            return r.copy(inst);
        }
        let head = &inst.blocks[0];
        r.bind(&head.params, &r.values(&inst.args));
        let exit = r.inline(head);
        r.b.open();
        invariants.into_iter().for_each(|inst| r.copy(inst));
        r.copy(inst);
        let then = r.b.close(inst.results.iter().map(|&reg| r.value(reg.into())).collect());
        let results = r.b.branch(exit[0], then, Block { yields: exit[1..].to_vec(), ..Block::default() });
        r.bind(&inst.results, &results);
    }
}

/// What can run before a loop's first round. An access is guarded by checks of its own operands
/// only, so it can pass those that change. A check cannot, since it might report the wrong fault.
fn invariants(repeat: &Inst) -> Vec<&Inst> {
    let (head, body) = (&repeat.blocks[0], &repeat.blocks[1]);
    if !head.insts.iter().all(|inst| inst.op.is_pure()) {
        return Vec::new();
    }
    let (mut changing, mut written) = (FxHashSet::default(), FxHashSet::default());
    repeat.defines(&mut |reg| _ = changing.insert(reg));
    repeat.walk(&mut |inst| {
        let Some(memory) = inst.op.written() else { return };
        let is_plain = inst.args.len() > 2 && !inst.access_type().is_wide();
        written.extend([
            (memory, Touch::Some),
            (memory, is_plain.then(|| inst.constant_word()).flatten().map_or(Touch::Any, Touch::Word)),
        ]);
    });
    let (mut invariants, mut has_passed) = (Vec::new(), false);
    let mut compound = FxHashSet::default();
    for inst in head.insts.iter().chain(&body.insts) {
        if inst.op == Op::Binary(Binary::And) {
            compound.insert(inst.results[0]);
        }
        let is_fixed = |args: &[Value]| args.iter().filter_map(|arg| arg.reg()).all(|reg| !changing.contains(&reg));
        let moves = match inst.op {
            Op::Check(_) if is_fixed(&inst.args[..1]) && (has_passed || !is_fixed(&inst.args)) => break,
            // It may stand in for the check of an access.
            Op::Check(_) if !is_fixed(&inst.args) && inst.args[0].reg().is_some_and(|reg| compound.contains(&reg)) => {
                break;
            }
            Op::Check(_) => is_fixed(&inst.args),
            Op::Load(memory) => {
                let clashes = [Touch::Any, inst.constant_word().map_or(Touch::Some, Touch::Word)];
                is_fixed(&inst.args) && !clashes.iter().any(|&touch| written.contains(&(memory, touch)))
            }
            op => op.is_pure() && is_fixed(&inst.args),
        };
        if moves {
            inst.results.iter().for_each(|reg| _ = changing.remove(reg));
            invariants.push(inst);
        } else {
            has_passed |= inst.any(&|inst| matches!(inst.op, Op::Check(_) | Op::Loop) || inst.op.written().is_some());
        }
    }
    invariants
}

/// The words of an element that a loop writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Touch {
    /// At least one.
    Some,
    /// One that is chosen at run time.
    Any,
    Word(u32),
}
