//! Dead code elimination.

use crate::ir::*;

/// Removes what no store, atomic, check or launch needs: instructions, results and carried values.
/// An atomic whose old value is unused stays, and loses its result.
pub fn remove(mut function: Function) -> Function {
    let mut live = Live { regs: vec![false; function.regs as usize], count: 0 };
    live.mark(&function.body.yields);
    live.block(&function.body);
    live.sweep(&mut function.body);
    function
}

/// The registers that are known to be needed, and their number.
struct Live {
    regs: Vec<bool>,
    count: usize,
}

impl Live {
    fn mark(&mut self, values: &[Value]) {
        for reg in values.iter().filter_map(|value| value.reg()) {
            self.count += usize::from(!std::mem::replace(&mut self.regs[reg.index()], true));
        }
    }

    /// Whether the instruction stays, given whether anything inside it does.
    fn keeps(&self, inst: &Inst, inside: bool) -> bool {
        let acts = inst.op.written().is_some()
            || matches!(inst.op, Op::Check(_) | Op::Launch(_) | Op::Swap(..) | Op::Order(_) | Op::Barrier);
        acts || inside || inst.results.iter().any(|reg| self.regs[reg.index()])
    }

    /// Marks what the block needs, and says whether any of it stays.
    fn block(&mut self, block: &Block) -> bool {
        block.insts.iter().rev().fold(false, |any, inst| self.inst(inst) | any)
    }

    fn inst(&mut self, inst: &Inst) -> bool {
        loop {
            let before = self.count;
            for (reg, value) in inst.flows() {
                if self.regs[reg.index()] {
                    self.mark(&[value]);
                }
            }
            let inside = inst.blocks.iter().rev().fold(false, |any, block| self.block(block) | any);
            let kept = self.keeps(inst, inside);
            if kept {
                self.mark(if inst.is_loop() { &inst.blocks[0].yields[..1] } else { &inst.args });
            }
            // A loop's carried values can keep instructions alive that have already been visited.
            if !inst.is_loop() || self.count == before {
                return kept;
            }
        }
    }

    fn sweep(&self, block: &mut Block) {
        block.insts.retain_mut(|inst| {
            inst.blocks.iter_mut().for_each(|block| self.sweep(block));
            let kept = self.keeps(inst, inst.blocks.iter().any(|block| !block.insts.is_empty()));
            match (inst.op, &mut *inst.blocks) {
                (Op::If, blocks) => blocks.iter_mut().for_each(|b| b.yields = self.live_of(&inst.results, &b.yields)),
                (Op::Loop, [head, body]) => {
                    head.yields = [&head.yields[..1], &self.live_of(&inst.results, &head.yields[1..])].concat();
                    inst.args = self.live_of(&head.params, &inst.args).into();
                    body.yields = self.live_of(&head.params, &body.yields);
                    head.params.retain(|reg| self.regs[reg.index()]);
                }
                _ => {}
            }
            inst.results.retain(|reg| self.regs[reg.index()]);
            kept
        });
    }

    fn live_of(&self, regs: &[Reg], values: &[Value]) -> Vec<Value> {
        regs.iter().zip(values).filter(|(reg, _)| self.regs[reg.index()]).map(|(_, &value)| value).collect()
    }
}
