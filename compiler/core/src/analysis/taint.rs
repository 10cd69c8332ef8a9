//! Forward data flow: finds the values that inherit some property from the values that they are computed from.
//!
//! The property may be "differs between iterations", "is known only to the device" or "may be subnormal". Each of
//! those analyses supplies a rule for one instruction. This module carries the property through branches and loops.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Const, Inst, Reg, Value};

/// The values that have the property.
pub struct Taint {
    regs: FxHashSet<Reg>,
    /// Says whether a constant has it.
    pub test_constant: fn(Const) -> bool,
}

impl Taint {
    /// Starts with `sources`, and with no constant.
    pub fn new(sources: &[Reg]) -> Self {
        Self { regs: sources.iter().copied().collect(), test_constant: |_| false }
    }

    /// Starts with the floats among the parameters of `body`.
    #[cfg_attr(not(llvm), allow(dead_code, reason = "only the LLVM backend makes vector code"))]
    pub fn of_float_params(body: &Block) -> Self {
        Self::new(&Vec::from_iter(body.params.iter().copied().filter(|reg| reg.ty.is_float())))
    }

    /// Spreads the property through `body` until nothing changes. `rule` says whether all that an instruction defines
    /// has it. Whatever the rule says, a register of an `if` or a loop has it if a value that flows there does.
    pub fn spread(mut self, body: &Block, rule: impl Fn(&Self, &Inst) -> bool) -> Self {
        let mut before = None;
        while before.replace(self.regs.len()) != Some(self.regs.len()) {
            self.visit(body, &rule);
        }
        self
    }

    pub fn has(&self, value: impl Into<Value>) -> bool {
        match value.into() {
            Value::Reg(reg) => self.regs.contains(&reg),
            Value::Const(constant) => (self.test_constant)(constant),
        }
    }

    pub fn has_any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.has(value))
    }

    fn visit(&mut self, block: &Block, rule: &impl Fn(&Self, &Inst) -> bool) {
        for inst in &block.insts {
            if rule(self, inst) {
                self.regs.extend(inst.defined());
            }
            // Values flow into a loop before its blocks run, and out of any block after it has run.
            for inner in &inst.blocks {
                self.follow_flows(inst);
                self.visit(inner, rule);
                self.follow_flows(inst);
            }
        }
    }

    fn follow_flows(&mut self, inst: &Inst) {
        for (reg, value) in inst.flows() {
            if self.has(value) {
                self.regs.insert(reg);
            }
        }
    }
}
