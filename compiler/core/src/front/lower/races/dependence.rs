//! A taint analysis: finds the values that depend on some sources, through operands, variables and branches.

use super::*;

/// For each value, the set of sources that it depends on, with a bit for each.
pub struct Dependence {
    sources: FxHashMap<Reg, u64>,
    regs: FxHashMap<Reg, u64>,
    /// For each variable, the sources of everything that is ever stored in it.
    locals: FxHashMap<LocalId, u64>,
    /// The sources that a serial or an inner loop adds to every value that it controls.
    of_loops: u64,
    has_grown: bool,
}

impl Dependence {
    /// Iterates to a fixed point. A source has exactly the bits that it is given, whatever it is computed from.
    pub fn of(body: &Block, sources: FxHashMap<Reg, u64>, of_loops: u64) -> Self {
        let mut dependence =
            Self { regs: sources.clone(), sources, locals: FxHashMap::default(), of_loops, has_grown: true };
        while std::mem::take(&mut dependence.has_grown) {
            dependence.block(body, 0);
        }
        dependence
    }

    pub fn of_value(&self, value: Value) -> u64 {
        value.reg().and_then(|reg| self.regs.get(&reg)).copied().unwrap_or(0)
    }

    /// `control` has the sources that decide whether the block runs.
    fn block(&mut self, block: &Block, control: u64) {
        for inst in &block.insts {
            let yields = inst.blocks.iter().flat_map(|block| &block.yields);
            let mut bits = inst.args.iter().chain(yields).fold(0, |all, &value| all | self.of_value(value));
            match (inst.op, inst.op.memory()) {
                (Op::Load(_), Some(Memory::Local(local))) => bits |= self.locals.get(&local).copied().unwrap_or(0),
                (_, Some(Memory::Local(local))) => {
                    self.has_grown |= add(self.locals.entry(local).or_default(), bits | control);
                }
                (Op::Loop | Op::InnerPar, _) => bits |= self.of_loops,
                _ => {}
            }
            for reg in inst.results.iter().chain(inst.blocks.iter().flat_map(|block| &block.params)) {
                if bits != 0 && !self.sources.contains_key(reg) {
                    self.has_grown |= add(self.regs.entry(*reg).or_default(), bits);
                }
            }
            inst.blocks.iter().for_each(|inner| self.block(inner, control | bits));
        }
    }
}

/// Adds bits to a set, and returns whether the set has grown.
fn add(set: &mut u64, bits: u64) -> bool {
    std::mem::replace(set, *set | bits) & bits != bits
}
