//! The intermediate representation: typed, structured SSA over scalars.
//!
//! A [`Function`] is a tree of [`Block`]s. There are no calls, no aggregates and no jumps: the only
//! control flow is [`Op::If`], [`Op::Loop`] and [`Op::Par`], so that every backend, one that runs
//! lanes under masks too, can print it as it stands. [`Op`] specifies each instruction, and
//! `verify.rs` the invariants.

mod builder;
mod eval;
mod fold;
mod narrow;
mod op;
#[cfg(test)]
mod parse;
mod print;
mod reductions;
mod rewrite;
mod value;
mod verify;
mod wide;

use smallvec::SmallVec;

pub(crate) use builder::{Builder, is_cheap};
pub(crate) use eval::evaluate;
pub(crate) use narrow::erase_narrow;
pub use op::{Atomic, Binary, Op, Order, Unary};
#[cfg(test)]
pub(crate) use parse::parse;
pub(crate) use reductions::{Reductions, reduction};
pub(crate) use rewrite::{Hook, Rewriter, rewrite};
pub use value::{Const, Reg, Type, Value};
pub(crate) use verify::verify;

/// An index into [`Program::buffers`](crate::Program::buffers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct BufferId(pub u32);

/// An index into [`Function::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

impl BufferId {
    /// As an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl LocalId {
    /// As an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Words that instructions can load and store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    /// A variable. It has one element.
    Local(LocalId),
    /// A field, a `Global` or the frame.
    Buffer(BufferId),
}

/// A kernel, its host part or one of its tasks.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Function {
    /// Every register's number is below this.
    pub regs: u32,
    /// The type of each word of each variable.
    pub locals: Vec<Vec<Type>>,
    /// Its parameters and yields are the function's.
    pub body: Block,
}

/// Instructions that run in order.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Block {
    /// Set by the instruction that owns the block.
    pub params: Vec<Reg>,
    /// The code.
    pub insts: Vec<Inst>,
    /// Handed back to the instruction that owns the block.
    pub yields: Vec<Value>,
}

/// One instruction. [`Op`] says what each list means.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub args: SmallVec<[Value; 3]>,
    /// What it defines.
    pub results: SmallVec<[Reg; 2]>,
    /// What it runs.
    pub blocks: Vec<Block>,
}

impl Inst {
    /// Visits this instruction and all inside it, in program order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        visit(self);
        self.blocks.iter().for_each(|block| block.walk(visit));
    }

    /// Whether this instruction, or one inside it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Inst) -> bool) -> bool {
        test(self) || self.blocks.iter().any(|block| block.any(test))
    }

    /// Visits each use of a register by this instruction and all inside it.
    pub fn uses(&self, visit: &mut impl FnMut(Reg)) {
        self.walk(&mut |inst| {
            let yields = inst.blocks.iter().flat_map(|block| &block.yields);
            inst.args.iter().chain(yields).filter_map(|value| value.reg()).for_each(&mut *visit);
        });
    }

    /// Visits each register that this instruction, or one inside it, defines.
    pub fn defines(&self, visit: &mut impl FnMut(Reg)) {
        self.walk(&mut |inst| {
            let params = inst.blocks.iter().flat_map(|block| &block.params);
            inst.results.iter().chain(params).copied().for_each(&mut *visit);
        });
    }

    /// The type that a load, store or atomic moves.
    pub fn access_type(&self) -> Type {
        self.args.get(2).map_or_else(|| self.results[0].ty, |value| value.ty())
    }

    /// The word that a load, store or atomic touches in its element, if that is a constant.
    pub fn constant_word(&self) -> Option<u32> {
        self.args[1].constant().map(Const::word)
    }
}

impl Block {
    /// Whether an instruction at any depth passes `test`.
    pub fn any(&self, test: &impl Fn(&Inst) -> bool) -> bool {
        self.insts.iter().any(|inst| inst.any(test))
    }

    /// How many blocks deep its innermost instruction stands.
    pub fn depth(&self) -> usize {
        self.insts.iter().flat_map(|inst| &inst.blocks).map(|block| 1 + block.depth()).max().unwrap_or(0)
    }

    /// Visits every instruction, in program order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        self.insts.iter().for_each(|inst| inst.walk(visit));
    }
}

impl Function {
    /// How often each register is used.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.regs as usize];
        let mut count = |reg: Reg| counts[reg.index()] += 1;
        self.body.insts.iter().for_each(|inst| inst.uses(&mut count));
        self.body.yields.iter().filter_map(|value| value.reg()).for_each(count);
        counts
    }

    /// The instruction that defines each register. Parameters have none.
    pub fn definitions(&self) -> Vec<Option<&Inst>> {
        let mut definitions = vec![None; self.regs as usize];
        self.body.walk(&mut |inst| inst.results.iter().for_each(|reg| definitions[reg.index()] = Some(inst)));
        definitions
    }
}

/// The loads, stores and atomics of `block` on each buffer.
pub fn buffer_accesses(block: &Block) -> std::collections::BTreeMap<BufferId, Vec<&Inst>> {
    let mut accesses = std::collections::BTreeMap::<_, Vec<_>>::new();
    block.walk(&mut |inst| {
        if let Some(Memory::Buffer(buffer)) = inst.op.memory() {
            accesses.entry(buffer).or_default().push(inst);
        }
    });
    accesses
}
