//! Finds which values of the serial code only the device knows.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// Whether this is an `if` or a loop that the host must run, because only the host can do some of it.
pub fn is_outer(inst: &Inst) -> bool {
    matches!(inst.op, Op::If | Op::Loop) && inst.any(&|inst| matches!(inst.op, Op::Par | Op::Swap(..)))
}

/// The values outside every `par` that only the device knows.
#[derive(Default)]
pub struct OnDevice(FxHashSet<Reg>);

impl OnDevice {
    pub fn of(function: &Function) -> Self {
        let mut on_device = Self::default();
        on_device.block(&function.body);
        on_device
    }

    pub fn has(&self, value: Value) -> bool {
        value.reg().is_some_and(|reg| self.0.contains(&reg))
    }

    /// Whether an instruction that is not outer must run on the device.
    pub fn runs(&self, inst: &Inst) -> bool {
        let mut found = inst.any(&|inst| inst.op.memory().or(inst.op.written()).is_some());
        inst.uses(&mut |reg| found |= self.0.contains(&reg));
        found
    }

    fn flow(&mut self, regs: &[Reg], values: &[Value]) {
        for (&reg, &value) in regs.iter().zip(values) {
            if self.has(value) {
                self.0.insert(reg);
            }
        }
    }

    fn block(&mut self, block: &Block) {
        for inst in &block.insts {
            match (inst.op, &*inst.blocks) {
                (Op::Loop, [head, body]) if is_outer(inst) => {
                    self.flow(&head.params, &inst.args);
                    let mut before = None;
                    while before.replace(self.0.len()) != Some(self.0.len()) {
                        self.block(head);
                        self.block(body);
                        self.flow(&head.params, &body.yields);
                    }
                    self.flow(&inst.results, &head.yields[1..]);
                }
                (Op::If, blocks) if is_outer(inst) => {
                    for block in blocks {
                        self.block(block);
                        self.flow(&inst.results, &block.yields);
                    }
                }
                (Op::Hint, _) => {}
                _ if self.runs(inst) => self.0.extend(&inst.results),
                _ => {}
            }
        }
    }
}
