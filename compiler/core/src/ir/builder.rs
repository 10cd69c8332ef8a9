//! Builds IR, and simplifies it on the way: the builder folds constants, reuses equal values, forwards stores to loads,
//! and turns small branches into selects.
//!
//! Code is added to the innermost *open* block. To build an `if`, open and close each side, and then give both to
//! [`Builder::branch`]. What the builder has learnt inside a block is forgotten when that block is closed.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::*;

/// An `if` with up to this many cheap instructions runs both its sides, and selects the results.
const SPECULATION_LIMIT: usize = 12;

/// Something that the code built so far has established.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Fact {
    /// The value of a word of memory. `time` is that of the last write that might have touched the word, so a later
    /// write makes the fact unreachable.
    Word {
        memory: Memory,
        ty: Type,
        element: Value,
        word: Value,
        time: u32,
    },
    Condition(Reg),
    /// The element that an index of a sparse field has.
    Element(BufferId, Vec<Value>),
}

/// The operands of a pure instruction, which are seldom many.
pub(super) type Operands = SmallVec<[Value; 4]>;

/// When one variable or buffer was last written, by the builder's clock.
#[derive(Default)]
struct Writes {
    anywhere: u32,
    unknown_word: u32,
    by_word: FxHashMap<u64, u32>,
}

#[derive(Default)]
struct Scope {
    /// The scope's index in [`Builder::is_open`].
    id: u32,
    block: Block,
    facts: Vec<Fact>,
    /// Each register whose range the block has narrowed, with the range that it had before.
    narrowed: Vec<(Reg, ranges::Range)>,
}

/// A function under construction.
pub struct Builder {
    locals: Vec<Vec<Type>>,
    /// For each register, the pure instruction that defines it, with its part of `operands`.
    definitions: Vec<Option<(Op, Range<u32>)>>,
    operands: Vec<Value>,
    pub(super) ranges: Vec<ranges::Range>,
    /// Maps the hash of a pure instruction to the result and the scope of the last such instruction. Most instructions
    /// come through this table, so its entries own no memory, and are not removed when their scope closes.
    computed: FxHashMap<u64, (Reg, u32)>,
    scopes: Vec<Scope>,
    /// Whether each scope that was ever opened is still open.
    is_open: Vec<bool>,
    facts: FxHashMap<Fact, Value>,
    writes: FxHashMap<Memory, Writes>,
    /// When [`Self::forget_all`] was last called.
    forgotten: u32,
    /// The number of writes so far.
    clock: u32,
}

impl Builder {
    pub fn new(locals: Vec<Vec<Type>>) -> Self {
        let (definitions, operands, ranges, computed, facts, writes) = Default::default();
        let (scopes, is_open) = (vec![Scope::default()], vec![true]);
        Self { locals, definitions, operands, ranges, computed, scopes, is_open, facts, writes, forgotten: 0, clock: 0 }
    }

    /// Makes room for this many more registers.
    pub(super) fn reserve(&mut self, regs: usize) {
        self.definitions.reserve(regs);
        self.ranges.reserve(regs);
        self.operands.reserve(2 * regs);
        self.computed.reserve(regs);
    }

    pub fn finish(mut self, yields: Vec<Value>) -> Function {
        let body = self.close(yields);
        Function::new(self.definitions.len() as u32, self.locals, body)
    }

    /// The number of registers so far.
    pub fn size(&self) -> usize {
        self.definitions.len()
    }

    /// The number of open blocks.
    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn locals(&self) -> &[Vec<Type>] {
        &self.locals
    }

    fn reg(&mut self, ty: Type) -> Reg {
        self.definitions.push(None);
        self.ranges.push(ranges::ANY);
        Reg { id: self.definitions.len() as u32 - 1, ty }
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's body is open")
    }

    /// Starts a block inside the current one. A loop's body is opened inside its head.
    pub fn open(&mut self) {
        self.scopes.push(Scope { id: self.is_open.len() as u32, ..Scope::default() });
        self.is_open.push(true);
    }

    /// Adds a parameter to the current block, or for a wide value one for each word.
    pub fn param(&mut self, ty: Type) -> Value {
        if ty.is_wide() {
            let words = [self.param(Type::U32), self.param(Type::U32)];
            return self.join(words, ty);
        }
        let reg = self.reg(ty);
        self.scope().block.params.push(reg);
        reg.into()
    }

    /// Ends the current block.
    pub fn close(&mut self, yields: Vec<Value>) -> Block {
        let Scope { id, block, facts, narrowed } = self.scopes.pop().expect("a block is open");
        self.is_open[id as usize] = false;
        for fact in &facts {
            self.facts.remove(fact);
        }
        narrowed.into_iter().rev().for_each(|(reg, range)| self.ranges[reg.index()] = range);
        Block { yields, ..block }
    }

    /// Gives a register another range for the rest of the current block.
    pub(super) fn set_range(&mut self, reg: Reg, range: ranges::Range) {
        let before = std::mem::replace(&mut self.ranges[reg.index()], range);
        self.scope().narrowed.push((reg, before));
    }

    fn learn(&mut self, fact: Fact, value: Value) {
        if let Entry::Vacant(entry) = self.facts.entry(fact.clone()) {
            entry.insert(value);
            self.scope().facts.push(fact);
        }
    }

    /// Records that `condition` has the value `holds` for the rest of the current block.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        let Some(reg) = condition.reg().filter(|_| self.known(condition) == condition) else { return };
        self.learn(Fact::Condition(reg), holds.into());
        self.narrow_by(condition, holds);
        if let (true, Some((Op::Binary(Binary::And), &[a, b]))) = (holds, self.definition(condition)) {
            self.assume(a, true);
            self.assume(b, true);
        }
    }

    /// Records where an index of a sparse field leads, for the rest of the current block.
    pub fn remember(&mut self, buffer: BufferId, indices: &[Value], element: Value) {
        self.learn(Fact::Element(buffer, indices.to_vec()), element);
    }

    /// Gives the element that [`Self::remember`] has recorded.
    pub fn recall(&self, buffer: BufferId, indices: &[Value]) -> Option<Value> {
        self.facts.get(&Fact::Element(buffer, indices.to_vec())).copied()
    }

    /// Gives the constant that `value` is known to be here, or else `value` itself.
    pub fn known(&self, value: Value) -> Value {
        let condition = value.reg().filter(|reg| reg.ty == Type::Bool);
        condition.and_then(|reg| self.facts.get(&Fact::Condition(reg)).copied()).unwrap_or(value)
    }

    pub(super) fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        let (op, args) = self.definitions[value.reg()?.index()].as_ref()?;
        Some((*op, &self.operands[args.start as usize..args.end as usize]))
    }

    /// Appends an instruction as it is.
    pub fn push(&mut self, op: Op, args: Vec<Value>, types: &[Type], blocks: Vec<Block>) -> Vec<Value> {
        let results: SmallVec<[Reg; 2]> = types.iter().map(|&ty| self.reg(ty)).collect();
        let values = results.iter().map(|&reg| reg.into()).collect();
        self.scope().block.insts.push(Inst::new(op, &args, &results, blocks));
        values
    }

    /// Emits a pure operation with a result of type `ty`.
    pub fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if op == Op::Binary(Binary::WithDerivative) && !ty.is_float() {
            return args[0];
        }
        let is_narrow = ty.is_narrow() || args.iter().any(|arg| arg.ty().is_narrow());
        if is_narrow && op != Op::Select { self.narrow(op, ty, args) } else { self.primitive(op, ty, args) }
    }

    /// Emits a pure operation that the IR has as one instruction, unless it folds or has been computed already.
    pub(super) fn primitive(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let mut args: Operands = args.iter().map(|&arg| self.known(arg)).collect();
        if let Some(value) = fold::fold(self, op, ty, &mut args) {
            return value;
        }
        let hash = FxBuildHasher.hash_one((op, ty, &args));
        if let Some(&(reg, scope)) = self.computed.get(&hash)
            && self.is_open[scope as usize]
            && (reg.ty, self.definition(reg.into())) == (ty, Some((op, &args)))
        {
            return reg.into();
        }
        let (reg, start) = (self.reg(ty), self.operands.len() as u32);
        self.ranges[reg.index()] = self.range_of(op, ty, &args);
        self.operands.extend_from_slice(&args);
        self.definitions[reg.index()] = Some((op, start..self.operands.len() as u32));
        let Scope { id, ref mut block, .. } = *self.scope();
        block.insts.push(Inst::new(op, &args, &[reg], Vec::new()));
        self.computed.insert(hash, (reg, id));
        reg.into()
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.pure(Op::Unary(op), x.ty(), &[x])
    }

    pub fn binary(&mut self, op: Binary, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        let (a, b) = (a.into(), b.into());
        self.pure(Op::Binary(op), if op.is_comparison() { Type::Bool } else { a.ty() }, &[a, b])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.pure(Op::Select, if_true.ty(), &[condition, if_true, if_false])
    }

    pub fn bitcast(&mut self, x: Value, ty: Type) -> Value {
        self.pure(Op::Bitcast, ty, &[x])
    }

    /// The words of a scalar, as one unsigned integer.
    fn bits_of(&mut self, x: Value) -> Value {
        if x.ty() == Type::Bool { self.cast(x, Type::U32) } else { self.bitcast(x, x.ty().raw()) }
    }

    /// Emits Rust's `as`.
    pub fn cast(&mut self, x: Value, ty: Type) -> Value {
        match x.ty() {
            from if !from.is_integer() || !ty.is_integer() => self.pure(Op::Convert, ty, &[x]),
            from if from.size() == ty.size() => self.bitcast(x, ty),
            _ => self.resize(x, ty),
        }
    }

    pub fn check(&mut self, site: u32, condition: Value, values: &[Value]) {
        let condition = self.known(condition);
        if condition != true.into() {
            let args = self.words(&[&[condition], values].concat());
            self.push(Op::Check(site), args, &[], Vec::new());
            self.assume(condition, true);
        }
    }

    /// Declares a new variable, which is in scope from here on.
    pub fn local(&mut self, scalars: Vec<Type>) -> LocalId {
        let words = |ty: Type| std::iter::repeat_n(if ty.is_wide() { Type::U32 } else { ty }, ty.size() as usize);
        self.locals.push(scalars.into_iter().flat_map(words).collect());
        let local = LocalId(self.locals.len() as u32 - 1);
        self.declare(local);
        local
    }

    pub fn declare(&mut self, local: LocalId) {
        self.forget(Memory::Local(local), None);
        self.push(Op::Declare(local), Vec::new(), &[], Vec::new());
    }

    /// Declares a new variable that is filled once, outside all open blocks. Each of `values` must be a constant or a
    /// parameter of the function.
    pub fn table(&mut self, values: &[Value]) -> LocalId {
        self.outside(1, |b| {
            let local = b.local(values.iter().map(|value| value.ty()).collect());
            for (word, value) in (0_u32..).zip(b.words(values)) {
                b.store(Memory::Local(local), 0_u32.into(), word.into(), value);
            }
            local
        })
    }

    /// Runs `build` as if only `depth` blocks were open, so that its code comes before the others.
    pub fn outside<T>(&mut self, depth: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.scopes.split_off(depth);
        let result = build(self);
        self.scopes.extend(inner);
        result
    }

    pub fn swap(&mut self, a: BufferId, b: BufferId) {
        [a, b].into_iter().for_each(|buffer| self.forget(Memory::Buffer(buffer), None));
        self.push(Op::Swap(a, b), Vec::new(), &[], Vec::new());
    }

    /// Notes that a word of `memory`, or with `None` any word, may have changed.
    pub fn forget(&mut self, memory: Memory, word: Option<Const>) {
        self.clock += 1;
        let writes = self.writes.entry(memory).or_default();
        writes.anywhere = self.clock;
        match word {
            Some(word) => _ = writes.by_word.insert(word.bits, self.clock),
            None => writes.unknown_word = self.clock,
        }
    }

    /// Notes that all memory may have changed, as it may before a loop whose body is not known yet.
    pub fn forget_all(&mut self) {
        self.clock += 1;
        self.forgotten = self.clock;
    }

    fn word_fact(&self, memory: Memory, ty: Type, element: Value, word: Value) -> Fact {
        let written = self.writes.get(&memory).map_or(0, |writes| match word.constant() {
            Some(word) => writes.unknown_word.max(writes.by_word.get(&word.bits).copied().unwrap_or(0)),
            None => writes.anywhere,
        });
        Fact::Word { memory, ty, element, word, time: written.max(self.forgotten) }
    }

    pub fn load(&mut self, memory: Memory, element: Value, word: Value, ty: Type) -> Value {
        if ty.is_wide() {
            let words = self.pair_at(word).map(|word| self.load(memory, element, word, Type::U32));
            return self.join(words, ty);
        }
        let fact = self.word_fact(memory, ty, element, word);
        if let Some(&value) = self.facts.get(&fact) {
            return value;
        }
        let value = self.push(Op::Load(memory), vec![element, word], &[ty], Vec::new())[0];
        self.learn(fact, value);
        value
    }

    pub fn store(&mut self, memory: Memory, element: Value, word: Value, value: Value) {
        if value.ty().is_wide() {
            let words = self.pair_at(word).into_iter().zip(self.halves(value));
            return words.for_each(|(word, half)| self.store(memory, element, word, half));
        }
        if matches!(memory, Memory::Local(_))
            && self.facts.get(&self.word_fact(memory, value.ty(), element, word)) == Some(&value)
        {
            return;
        }
        self.push(Op::Store(memory), vec![element, word, value], &[], Vec::new());
        self.forget(memory, word.constant());
        self.learn(self.word_fact(memory, value.ty(), element, word), value);
    }

    /// Emits an atomic on `args`. It gives the old value if `result` holds that value's type.
    pub fn atomic(&mut self, op: Atomic, memory: Memory, args: Vec<Value>, result: &[Type]) -> Vec<Value> {
        if op == Atomic::Add && args[2].ty().is_narrow() {
            return self.narrow_atomic_add(memory, &args)[..result.len()].to_vec();
        }
        self.forget(memory, args[1].constant().filter(|_| !args[2].ty().is_wide()));
        self.push(Op::Atomic(op, memory), args, result, Vec::new())
    }

    /// Emits an atomic's operation as a plain load and store, for a word that no other iteration touches.
    pub fn modify(&mut self, op: Atomic, memory: Memory, args: &[Value]) -> Value {
        let (element, word) = (args[0], args[1]);
        let old = self.load(memory, element, word, args[2].ty());
        let new = self.modified(op, old, &args[2..]);
        self.store(memory, element, word, new);
        old
    }

    /// The value that an atomic with these `operands` makes of `old`.
    pub fn modified(&mut self, op: Atomic, old: Value, operands: &[Value]) -> Value {
        match (op.binary(), operands.get(1)) {
            (Some(op), _) => self.binary(op, old, operands[0]),
            (None, None) => operands[0],
            (None, Some(&expected)) => {
                let [seen, expected] = [old, expected].map(|value| self.bits_of(value));
                let same = self.binary(Binary::Eq, seen, expected);
                self.select(same, operands[0], old)
            }
        }
    }

    pub fn barrier(&mut self) {
        self.forget_all();
        self.push(Op::Barrier, Vec::new(), &[], Vec::new());
    }

    /// Emits an atomic on one scalar, and gives the old value. An atomic on a `bool` works on its word.
    pub fn fetching(&mut self, op: Atomic, memory: Memory, mut args: Vec<Value>) -> Value {
        let ty = args[2].ty();
        if ty != Type::Bool {
            return self.atomic(op, memory, args, &[ty])[0];
        }
        args[2..].iter_mut().for_each(|arg| *arg = self.cast(*arg, Type::U32));
        let word = self.atomic(op, memory, args, &[Type::U32])[0];
        self.binary(Binary::Ne, word, 0_u32)
    }

    /// Emits a compare-exchange loop that replaces a word by `change` of it, and gives the old value. It writes nothing
    /// if the word would stay as it is.
    pub fn retry(
        &mut self,
        memory: Memory,
        [element, word]: [Value; 2],
        ty: Type,
        change: &dyn Fn(&mut Self, Value) -> Value,
    ) -> Value {
        let yielding = |value| Block { yields: vec![value], ..Block::default() };
        // What was loaded or stored earlier may be out of date.
        self.forget(memory, None);
        let first = self.load(memory, element, word, ty);
        self.open();
        let guess = self.param(ty);
        let wanted = change(self, guess);
        let changes = self.differ(wanted, guess);
        self.open();
        let seen = self.fetching(Atomic::CompareExchange, memory, vec![element, word, wanted, guess]);
        let attempt = self.close(vec![seen]);
        let seen = self.branch(changes, attempt, yielding(guess))[0];
        let missed = self.differ(seen, guess);
        let head = self.close(vec![missed, seen]);
        self.repeat(vec![first], head, yielding(seen))[0]
    }

    /// Whether two words differ in any bit.
    fn differ(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| if value.ty().is_float() { self.bits_of(value) } else { value });
        self.binary(Binary::Ne, a, b)
    }

    /// Emits an `if` with two closed blocks, and gives its results.
    pub fn branch(&mut self, condition: Value, mut then: Block, mut otherwise: Block) -> Vec<Value> {
        if let Some(constant) = self.known(condition).constant() {
            let taken = if constant.bits != 0 { then } else { otherwise };
            self.scope().block.insts.extend(taken.insts);
            return taken.yields;
        }
        let insts = || then.insts.iter().chain(&otherwise.insts);
        if insts().count() <= SPECULATION_LIMIT && insts().all(is_cheap) {
            self.scope().block.insts.extend(then.insts.drain(..).chain(otherwise.insts.drain(..)));
        }
        // A result that neither side computes is a select, and the rest stay with the `if`.
        let inner: FxHashSet<Value> =
            then.insts.iter().chain(&otherwise.insts).flat_map(|inst| &inst.results).map(|&reg| reg.into()).collect();
        let pairs: Vec<(Value, Value)> = then.yields.drain(..).zip(otherwise.yields.drain(..)).collect();
        let is_inner = |(a, b): &(Value, Value)| inner.contains(a) || inner.contains(b);
        (then.yields, otherwise.yields) = pairs.iter().copied().filter(is_inner).unzip();
        let types: Vec<Type> = then.yields.iter().map(|value| value.ty()).collect();
        let mut results = match then.insts.is_empty() && otherwise.insts.is_empty() {
            true => Vec::new().into_iter(),
            false => self.push(Op::If, vec![condition], &types, vec![then, otherwise]).into_iter(),
        };
        let result = |pair| match is_inner(&pair) {
            true => results.next().expect("one result for each inner pair"),
            false => self.select(condition, pair.0, pair.1),
        };
        pairs.into_iter().map(result).collect()
    }

    /// Emits a loop with two closed blocks, and gives its results.
    pub fn repeat(&mut self, initial: Vec<Value>, mut head: Block, body: Block) -> Vec<Value> {
        head.counters = self.counters(&initial, &head, &body);
        let types: Vec<Type> = head.yields[1..].iter().map(|value| value.ty()).collect();
        self.push(Op::Loop, initial, &types, vec![head, body])
    }

    /// Closes a loop's body, which yields `next`, and then its head, which yields `exit`. Gives the loop's results.
    pub fn close_loop(&mut self, initial: Vec<Value>, exit: Vec<Value>, next: Vec<Value>) -> Vec<Value> {
        let (body, head) = (self.close(next), self.close(exit));
        self.repeat(initial, head, body)
    }

    /// Opens the block of a `par`, and gives its indices.
    pub fn open_par(&mut self, extents: &[Value]) -> Vec<Value> {
        self.open();
        let index = |&extent| {
            let index = self.param(Type::U32);
            let in_range = self.binary(Binary::Lt, index, extent);
            self.assume(in_range, true);
            index
        };
        extents.iter().map(index).collect()
    }

    pub fn close_par(&mut self, op: Op, extents: Vec<Value>) {
        let body = self.close(Vec::new());
        self.push(op, extents, &[], vec![body]);
    }
}

/// Whether it is safe and quick to run an instruction whose result may not be wanted.
pub(crate) fn is_cheap(inst: &Inst) -> bool {
    use {Binary::*, Unary::*};
    match inst.op {
        Op::Unary(op) => matches!(op, Neg | Not | Abs | Sqrt | Floor | Ceil | Trunc | RoundTiesEven),
        Op::Binary(Div) => inst.results[0].ty.is_float(),
        Op::Binary(op) => !matches!(op, Rem | Powf | Atan2),
        op => op.is_pure(),
    }
}
