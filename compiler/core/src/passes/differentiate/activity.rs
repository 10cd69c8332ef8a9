//! Finds which values depend on the inputs, and whether a derivative can follow that dependence.
//!
//! An operation that has no derivative is no error by itself, since a kernel may compute many things that the loss does
//! not depend on. Its result is marked as *lost*, and the runtime refuses if that mark reaches what was asked for.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use rustc_hash::FxHashMap;

use super::{Request, rules};
use crate::Role;
use crate::ir::*;
use crate::program::Lowered;

/// A set of facts about a value, or about all the words of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks(u8);

impl Marks {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// It is a float that depends on an input.
    pub const ACTIVE: Self = Self(1);
    /// It is an integer that was computed from the bits of such a float.
    pub const BITS: Self = Self(2);
    /// It is a float that was made from such an integer.
    pub const LOST_IN_BITS: Self = Self(4);
    /// It is a float that depends on an input through an atomic other than a sum.
    pub const LOST_IN_ATOMIC: Self = Self(8);
    /// It is a float that may depend on an input through host code.
    pub const LOST_ON_HOST: Self = Self(16);
    /// It may differ from run to run by more than rounding, as the order of a list does.
    pub const UNREPEATABLE: Self = Self(32);
    /// All the ways in which a derivative is lost.
    pub const LOST: Self = Self(4 | 8 | 16);
    /// All the ways in which a float depends on an input.
    pub const DEPENDENT: Self = Self(1 | Self::LOST.0);

    /// Whether it has any of `marks`.
    pub fn has(self, marks: Self) -> bool {
        self & marks != Self::NONE
    }

    /// These marks if `condition` holds, and otherwise none.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// The marks of memory that apply to its words of type `ty`.
    fn of_words(self, ty: Type) -> Self {
        self & (Self::UNREPEATABLE | if ty.is_float() { Self::DEPENDENT } else { Self::BITS })
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Marks {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The marks that a launch leaves.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// Those of each argument buffer. They include the marks that it had before.
    pub buffers: Vec<Marks>,
    /// Those of all the words of the result.
    pub result: Marks,
}

/// The marks of each register and of each memory. They hold for the whole kernel, whatever the order of its statements.
pub struct Activity {
    regs: Vec<Marks>,
    memory: FxHashMap<Memory, Marks>,
    /// The trees of sparse fields and the list of their blocks. Their words vary from run to run, but a cell that is
    /// looked up in them does not.
    directories: Vec<Memory>,
    has_changed: bool,
}

fn buffer(index: usize) -> Memory {
    Memory::Buffer(BufferId(index as u32))
}

impl Activity {
    pub fn of(source: &Lowered, buffers: &[Marks], words: &[Marks]) -> Self {
        let Lowered { function, buffers: all, .. } = source;
        let is_directory =
            |&index: &usize| all[index].role == Role::Listing || index > 0 && all[index - 1].layout.tree.is_some();
        let mut activity = Self {
            regs: vec![Marks::NONE; function.regs as usize],
            memory: buffers.iter().enumerate().map(|(index, &marks)| (buffer(index), marks)).collect(),
            directories: (0..all.len()).filter(is_directory).map(buffer).collect(),
            has_changed: true,
        };
        for (param, marks) in function.body.params.iter().zip(words) {
            activity.regs[param.index()] = marks.of_words(param.ty);
        }
        while std::mem::take(&mut activity.has_changed) {
            activity.visit(&function.body, Marks::NONE);
        }
        activity
    }

    /// The activity that the derived kernels for `request` are made from.
    pub fn requested(source: &Lowered, request: &Request) -> Self {
        let buffers = Vec::from_iter(request.shadows.iter().map(|shadow| Marks::ACTIVE.when(shadow.is_some())));
        let mut words = vec![Marks::NONE; source.function.body.params.len()];
        request.arguments.iter().for_each(|&(word, _)| words[word] = Marks::ACTIVE);
        Self::of(source, &buffers, &words)
    }

    pub fn dependence(&self, source: &Lowered) -> Dependence {
        let buffers = (0..source.arguments()).map(|index| self.in_memory(buffer(index))).collect();
        Dependence { buffers, result: self.union(&source.function.body.yields) }
    }

    pub fn is_active(&self, value: impl Into<Value>) -> bool {
        self.marks(value.into()).has(Marks::ACTIVE)
    }

    pub fn has_shadow(&self, memory: Memory) -> bool {
        self.in_memory(memory).has(Marks::ACTIVE)
    }

    /// The memory of an access, if that moves a float whose derivative is in a shadow.
    pub fn shadowed(&self, inst: &Inst) -> Option<Memory> {
        let is_linear = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(Atomic::Add, _));
        inst.op.memory().filter(|&memory| is_linear && inst.access_type() == Type::F32 && self.has_shadow(memory))
    }

    fn marks(&self, value: Value) -> Marks {
        value.reg().map_or(Marks::NONE, |reg| self.regs[reg.index()])
    }

    fn union(&self, values: &[Value]) -> Marks {
        values.iter().fold(Marks::NONE, |all, &value| all | self.marks(value))
    }

    fn in_memory(&self, memory: Memory) -> Marks {
        self.memory.get(&memory).copied().unwrap_or_default()
    }

    fn mark(&mut self, reg: Reg, marks: Marks) {
        let old = self.regs[reg.index()];
        self.regs[reg.index()] |= marks;
        self.has_changed |= old != old | marks;
    }

    fn mark_memory(&mut self, memory: Memory, marks: Marks) {
        let old = self.in_memory(memory);
        if old != old | marks && !self.directories.contains(&memory) {
            self.memory.insert(memory, old | marks);
            self.has_changed = true;
        }
    }

    /// `control` has [`Marks::UNREPEATABLE`] if whether the block runs is.
    fn visit(&mut self, block: &Block, control: Marks) {
        for inst in &block.insts {
            let deciding = if inst.is_loop() { &inst.blocks[0].yields[..1] } else { &inst.args };
            let chance = self.union(deciding) & Marks::UNREPEATABLE;
            let result = match inst.op {
                op if op.is_pure() => self.computed(inst),
                Op::Load(memory) => self.in_memory(memory).of_words(inst.access_type()),
                Op::Store(memory) | Op::Atomic(_, memory) => self.write(inst, memory, control | chance),
                Op::Swap(a, b) => {
                    let [a, b] = [a, b].map(Memory::Buffer);
                    let both = self.in_memory(a) | self.in_memory(b) | control;
                    [a, b].into_iter().for_each(|memory| self.mark_memory(memory, both));
                    Marks::NONE
                }
                _ => Marks::NONE,
            };
            inst.results.iter().for_each(|&reg| self.mark(reg, result | chance));
            for inner in &inst.blocks {
                inst.flows().for_each(|(reg, value)| self.mark(reg, self.marks(value)));
                self.visit(inner, control | chance);
                inst.flows().for_each(|(reg, value)| self.mark(reg, self.marks(value)));
            }
        }
    }

    fn computed(&self, inst: &Inst) -> Marks {
        let (to, all) = (inst.results[0].ty, self.union(&inst.args));
        match inst.op {
            Op::Bitcast if to.is_float() => Marks::LOST_IN_BITS.when(all.has(Marks::BITS)),
            Op::Bitcast => Marks::BITS.when(all.has(Marks::DEPENDENT | Marks::BITS)),
            _ if to.is_float() => self.union(&Vec::from_iter(rules::smooth_operands(inst).map(|k| inst.args[k]))),
            // A comparison and a conversion to an integer are constant between their jumps.
            _ => (all & Marks::BITS).when(to != Type::Bool),
        }
    }

    /// Marks the memory of a store or an atomic, and gives the marks of the old value.
    fn write(&mut self, inst: &Inst, memory: Memory, chance: Marks) -> Marks {
        let ty = inst.access_type();
        let (given, held) = (self.union(&inst.args[2..]), self.in_memory(memory).of_words(ty));
        let Op::Atomic(op, _) = inst.op else {
            self.mark_memory(memory, given | chance);
            return Marks::NONE;
        };
        let lost = Marks::LOST_IN_ATOMIC.when((given | held).has(Marks::DEPENDENT));
        let written = match (op, ty) {
            // Loads see the two words of an `f64` as integers.
            (_, Type::F64) => Marks::BITS.when(given.has(Marks::DEPENDENT)),
            (Atomic::Add, _) => given,
            (Atomic::Exchange, _) => given & Marks::BITS | lost | Marks::UNREPEATABLE,
            _ => given & Marks::BITS | lost,
        };
        self.mark_memory(memory, written | chance);
        lost | held & Marks::BITS | Marks::UNREPEATABLE.when(!self.directories.contains(&memory))
    }
}
