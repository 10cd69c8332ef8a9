//! Emits checks. A fault in any lane ends the whole call.
//!
//! A kernel has many checks and seldom a fault, so the code for one only saves whole vectors, and
//! [`fault_values`](crate::back::abi::fault_values) picks the lane.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{And, Or, ZExt};

use super::emit::Val;
use super::lanes::Vectoriser;
use crate::analysis::simd::shapes::UNIFORM;
use crate::back::abi::SLOT;
use crate::ir::{Inst, MAX_FAULT_WORDS, Type, Value};

pub const FAULT_WORDS: usize = SLOT * (1 + MAX_FAULT_WORDS);

impl<'c> Vectoriser<'_, 'c> {
    /// Goes on if `holds`, and otherwise leaves the vector to the general body.
    pub fn retreat_unless(&self, holds: Val<'c>, retreat: BasicBlock<'c>) {
        let [after, leave] = self.e.fork(self.e.likely(holds));
        self.e.enter(leave);
        self.e.jump(retreat);
        self.e.enter(after);
    }

    /// Retreats unless `condition` holds in every lane, if scalars can tell that and the body can still retreat. Says
    /// whether it has emitted that test.
    pub fn insist(&mut self, condition: Value) -> bool {
        let Some((retreat, holds)) = self.retreat.zip(self.shapes.pieces.everywhere(condition)) else { return false };
        let holds = self.scalar(holds);
        self.retreat_unless(holds, retreat);
        true
    }

    /// Emits a check. Consecutive checks that can retreat share one branch: each but the last gives the lanes that have
    /// failed so far, and the next takes those as `earlier`.
    pub fn check(&mut self, site: u32, inst: &Inst, earlier: Option<Val<'c>>, is_last: bool) -> Option<Val<'c>> {
        let (e, condition) = (self.e, inst.args[0]);
        let is_uniform = self.shapes.get(condition) == UNIFORM;
        let failing = e.op(And, self.mask, e.not(self.vector(condition)));
        let Some(retreat) = self.retreat else {
            let passes = if is_uniform { self.held(condition) } else { self.none(failing) };
            self.fault_unless(passes, if is_uniform { self.mask } else { failing }, site, inst);
            return None;
        };
        if is_uniform {
            self.retreat_unless(self.held(condition), retreat);
        }
        let own = (!is_uniform && !self.insist(condition)).then_some(failing);
        let failing = earlier.into_iter().chain(own).reduce(|a, b| e.op(Or, a, b))?;
        if is_last {
            self.retreat_unless(self.none(failing), retreat);
        }
        Some(failing).filter(|_| !is_last)
    }

    fn fault_unless(&self, passes: Val<'c>, failing: Val<'c>, site: u32, inst: &Inst) {
        let e = self.e;
        let [after, fault] = e.fork(e.likely(passes));
        e.enter(fault);
        let mut vectors = 0;
        for (index, &value) in inst.args[1..].iter().enumerate() {
            let is_scalar = self.shapes.get(value) == UNIFORM && (value.ty() != Type::Bool || self.lanes == 1);
            let slot = e.word(self.scratch, e.int((SLOT * (1 + index)) as u32));
            e.store(slot, if is_scalar && value.ty() != Type::Bool { self.held(value) } else { self.encode(value) });
            vectors |= u32::from(!is_scalar) << index;
        }
        let lanes = if vectors == 0 { e.int(0) } else { self.packed(failing) };
        e.store(self.scratch, if lanes.get_type() == e.i32() { lanes } else { e.cast(ZExt, lanes, e.i32()) });
        e.store(e.word(self.scratch, e.int(1)), e.int(vectors));
        e.finish(site + 1);
        e.enter(after);
    }
}
