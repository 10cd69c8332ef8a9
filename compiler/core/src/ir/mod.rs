//! The intermediate representation: typed, structured SSA over scalars.
//!
//! A [`Function`] is a tree of [`Block`]s. There are no calls, no aggregates and no jumps: the only control flow is
//! [`Op::If`], [`Op::Loop`] and the two kinds of `par`. Every backend can therefore print the IR as it stands, even one that runs
//! lanes under masks. [`Op`] specifies each instruction, and `verify.rs` lists the invariants.
//!
//! In its text form, `for i in par(n) { a[i] *= 2.0 }` is as follows, if we leave out the bounds check:
//!
//! ```text
//! par %0 { %1:u32
//!   %2:u32 = locate.b0 %1 %0
//!   %3:f32 = load.b0 %2 0:u32
//!   %4:f32 = mul %3 2:f32
//!   store.b0 %2 0:u32 %4
//! }
//! ```

mod arithmetic;
mod builder;
mod counter;
mod eval;
mod fold;
mod narrow;
mod op;
#[cfg(test)]
mod parse;
pub(crate) mod portable;
mod print;
mod ranges;
mod rewrite;
pub(crate) mod transcendental;
mod value;
mod verify;
mod wide;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use arithmetic::{Arithmetic, HostArithmetic};
pub(crate) use builder::{Builder, is_cheap};
pub use counter::Counter;
pub(crate) use eval::evaluate;
pub(crate) use narrow::erase_narrow;
pub use op::{Atomic, Binary, Op, Order, Unary};
#[cfg(test)]
pub(crate) use parse::parse;
pub(crate) use rewrite::{Closure, Hook, Rewriter, rewrite, rewrite_with};
pub use value::{Const, Reg, Type, Value};
pub(crate) use verify::verify;

/// The most words that a failed [`Op::Check`] can report to the host.
pub const MAX_FAULT_WORDS: usize = 8;

/// An index into [`Program::buffers`](crate::Program::buffers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BufferId(pub u32);

/// An index into [`Function::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LocalId(pub u32);

/// Names an instruction within its function, for side tables. A pass that copies a function gives out new ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InstId(u32);

impl BufferId {
    /// The id as an index into a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl LocalId {
    /// The id as an index into a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Words that instructions can load and store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Memory {
    /// A variable, which is addressed like a buffer of one element.
    Local(LocalId),
    /// Device memory: a field, a `Global`, or the frame, which holds the values that outlive a task.
    Buffer(BufferId),
    /// The words that the lanes of a team share, as one element. Only `passes/tiles.rs` makes accesses to them.
    Tile,
}

/// A kernel, its host part or one of its tasks.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// Every register's number is below this.
    pub regs: u32,
    /// The type of each word of each variable.
    pub locals: Vec<Vec<Type>>,
    /// The code. The block's parameters and yields are the function's parameters and results.
    pub body: Block,
}

/// Instructions that run in order.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Block {
    /// The registers that the instruction which owns the block sets before the block runs.
    pub params: Vec<Reg>,
    /// The code.
    pub insts: Vec<Inst>,
    /// The counters of the loop whose head this block is.
    pub counters: Vec<Counter>,
    /// The values that the block hands back to the instruction that owns it.
    pub yields: Vec<Value>,
}

/// One instruction. [`Op`] says what each list means.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Inst {
    /// The instruction's name in side tables, which is unique once the function is finished.
    pub id: InstId,
    /// The operation.
    pub op: Op,
    /// The operands.
    #[serde(with = "as_slice")]
    pub args: SmallVec<[Value; 3]>,
    /// The registers that the instruction defines.
    #[serde(with = "as_slice")]
    pub results: SmallVec<[Reg; 2]>,
    /// The blocks of an `if`, a loop or a `par`.
    pub blocks: Vec<Block>,
}

impl Inst {
    /// Makes an instruction. It gets its id when its function is finished.
    pub fn new(op: Op, args: &[Value], results: &[Reg], blocks: Vec<Block>) -> Self {
        Self { id: InstId(0), op, args: SmallVec::from_slice(args), results: SmallVec::from_slice(results), blocks }
    }

    /// Whether this is an [`Op::Check`].
    pub fn is_check(&self) -> bool {
        matches!(self.op, Op::Check(_))
    }

    /// Whether this is a serial loop.
    pub fn is_loop(&self) -> bool {
        self.op == Op::Loop
    }

    /// Whether this is an [`Op::InnerPar`].
    pub fn is_inner_par(&self) -> bool {
        self.op == Op::InnerPar
    }

    /// The counters of a serial loop. A loop that has one is a *counted loop*, and is sure to end.
    pub fn counters(&self) -> &[Counter] {
        &self.blocks[0].counters
    }

    /// The operation and the type of a *reduction*, which is an atomic whose old value is not used.
    pub fn reduction(&self) -> Option<(Binary, Type)> {
        match self.op {
            Op::Atomic(op, _) if self.results.is_empty() => Some((op.binary()?, self.access_type())),
            _ => None,
        }
    }

    /// Pairs each register that an `if` or a loop defines with each value that can flow into it.
    pub fn flows(&self) -> impl Iterator<Item = (Reg, Value)> {
        let edges: [(&[Reg], &[Value]); 3] = match (self.op, &*self.blocks) {
            (Op::If, [then, otherwise]) => {
                [(&self.results, &then.yields), (&self.results, &otherwise.yields), (&[], &[])]
            }
            (Op::Loop, [head, body]) => {
                [(&self.results, &head.yields[1..]), (&head.params, &body.yields), (&head.params, &self.args)]
            }
            _ => Default::default(),
        };
        edges.into_iter().flat_map(|(regs, values)| regs.iter().copied().zip(values.iter().copied()))
    }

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

    /// The instruction's results and the parameters of its blocks.
    pub fn defined(&self) -> impl Iterator<Item = Reg> {
        self.results.iter().chain(self.blocks.iter().flat_map(|block| &block.params)).copied()
    }

    /// The registers that this instruction, or one inside it, defines.
    pub fn defined_within(&self) -> FxHashSet<Reg> {
        let mut regs = FxHashSet::default();
        self.walk(&mut |inst| regs.extend(inst.defined()));
        regs
    }

    /// The type that a load, store or atomic moves.
    pub fn access_type(&self) -> Type {
        self.args.get(2).map_or_else(|| self.results[0].ty, |value| value.ty())
    }

    /// The word that a load, store or atomic touches in its element, if that is a constant.
    pub fn constant_word(&self) -> Option<u32> {
        self.args[1].constant().map(Const::word)
    }

    /// The word that a write changes in its element, if there is just one and it is a constant.
    pub fn only_word(&self) -> Option<u32> {
        (self.op.memory().is_some() && !self.access_type().is_wide()).then(|| self.constant_word())?
    }
}

impl Block {
    /// Whether an instruction at any depth passes `test`.
    pub fn any(&self, test: &impl Fn(&Inst) -> bool) -> bool {
        self.insts.iter().any(|inst| inst.any(test))
    }

    /// The nesting depth of the innermost block inside this one.
    pub fn depth(&self) -> usize {
        self.insts.iter().flat_map(|inst| &inst.blocks).map(|block| 1 + block.depth()).max().unwrap_or(0)
    }

    /// Visits every instruction, in program order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        self.insts.iter().for_each(|inst| inst.walk(visit));
    }

    /// Visits every instruction in program order, and lets `visit` change it.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Inst)) {
        for inst in &mut self.insts {
            visit(inst);
            inst.blocks.iter_mut().for_each(|block| block.walk_mut(visit));
        }
    }

    /// The instructions at any depth that pass `test`, in program order.
    pub fn filter(&self, test: impl Fn(&Inst) -> bool) -> Vec<&Inst> {
        let mut found = Vec::new();
        self.walk(&mut |inst| found.extend(test(inst).then_some(inst)));
        found
    }

    /// The memory that the instructions at any depth change.
    pub fn written(&self) -> FxHashSet<Memory> {
        let mut written = FxHashSet::default();
        self.walk(&mut |inst| written.extend(inst.op.written()));
        written
    }

    /// The number of instructions at any depth.
    pub fn size(&self) -> usize {
        self.insts.len() + self.insts.iter().flat_map(|inst| &inst.blocks).map(Self::size).sum::<usize>()
    }
}

impl Function {
    /// Finishes a function, which gives each instruction its id.
    pub fn new(regs: u32, locals: Vec<Vec<Type>>, mut body: Block) -> Self {
        let mut count = 0;
        body.walk_mut(&mut |inst| (inst.id, count) = (InstId(count), count + 1));
        Self { regs, locals, body }
    }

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
pub fn buffer_accesses(block: &Block) -> BTreeMap<BufferId, Vec<&Inst>> {
    let mut accesses = BTreeMap::<_, Vec<_>>::new();
    block.walk(&mut |inst| {
        if let Some(Memory::Buffer(buffer)) = inst.op.memory() {
            accesses.entry(buffer).or_default().push(inst);
        }
    });
    accesses
}

/// Saves a `SmallVec` as a sequence, so that a game's copy of that crate needs no further feature.
mod as_slice {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use smallvec::{Array, SmallVec};

    pub fn serialize<T: Serialize, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        items.serialize(serializer)
    }

    pub fn deserialize<'de, A: Array<Item: Deserialize<'de>>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<SmallVec<A>, D::Error> {
        Vec::deserialize(deserializer).map(SmallVec::from_vec)
    }
}
