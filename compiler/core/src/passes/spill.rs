//! Moves the variables that tasks share into the frame.

use rustc_hash::FxHashMap;

use super::FrameAllocator;
use crate::analysis::residence::is_outer;
use crate::ir::*;

/// Moves each variable that is still in memory, and is declared outside every task, to words of the frame. These are
/// the variables that a `par` reduces into, and large arrays with run-time indices.
pub fn spill(function: &Function, frame: &mut FrameAllocator) -> Option<Function> {
    let mut first_words = FxHashMap::default();
    let mut blocks = vec![&function.body];
    while let Some(block) = blocks.pop() {
        for inst in &block.insts {
            match inst.op {
                Op::Declare(local) => {
                    first_words
                        .entry(local)
                        .or_insert_with(|| frame.reserve(function.locals[local.index()].len() as u32));
                }
                _ if is_outer(inst) => blocks.extend(&inst.blocks),
                _ => {}
            }
        }
    }
    (!first_words.is_empty()).then(|| rewrite(function, Spill { frame: Memory::Buffer(frame.buffer), first_words }))
}

struct Spill {
    frame: Memory,
    first_words: FxHashMap<LocalId, u32>,
}

impl Hook for Spill {
    fn moved(&self, memory: Memory) -> Option<Memory> {
        matches!(memory, Memory::Local(local) if self.first_words.contains_key(&local)).then_some(self.frame)
    }

    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let Some(Memory::Local(local)) = inst.op.touched() else {
            return r.copy(inst);
        };
        let (Some(&first), frame) = (r.pass.first_words.get(&local), r.pass.frame) else { return r.copy(inst) };
        if let Op::Declare(_) = inst.op {
            for (word, ty) in (first..).zip(r.b.locals()[local.index()].clone()) {
                r.b.store(frame, 0_u32.into(), word.into(), ty.zero());
            }
            return;
        }
        let mut args = r.values(&inst.args);
        args[1] = r.b.binary(Binary::Add, args[1], first);
        r.emit(&Inst { op: inst.op.in_memory(frame), ..inst.clone() }, args);
    }
}
