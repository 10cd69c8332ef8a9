//! Spreads each iteration of a tiled loop over a *team* of lanes: a workgroup on a GPU, or a vector on a CPU.
//!
//! A *tile* is an iteration of a `par` loop that has `par` loops inside it. The task that this pass makes has one more axis,
//! which numbers the lanes. Its code is a series of *phases*, each of which ends in a barrier:
//!
//! - An inner loop, whose iterations are dealt to the lanes in rounds.
//! - A stretch of the tile's own code that has effects. Only the first lane, the *leader*, runs it, and it hands the results
//!   to the others through the tile's memory.
//!
//! All lanes run the rest, which is arithmetic, checks and the control flow around phases, and get the same values.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Task;
use crate::analysis::{Reductions, identity};
use crate::ir::Binary::*;
use crate::ir::*;

/// The words of partial results that each lane puts in the tile's memory at once.
const BATCH_WORDS: u32 = 4;
/// The most partial results that the leader combines alone.
const PARTS: u32 = 16;
/// The leader zeroes a variable of up to this many words. A longer one is worth a loop.
const SHORT: u32 = 16;
/// Each accumulator takes a register for a whole inner loop.
const MOST_ACCUMULATORS: usize = 32;

/// A task whose last axis is the lanes of a team.
pub struct TeamTask {
    pub task: Task,
    /// The size of [`Memory::Tile`].
    pub words: u32,
}

/// Gives `None` if the task has no inner loop. `lanes` is a power of two. With `is_vector`, a box is dealt out row by row, so
/// that adjacent lanes have adjacent indices. Otherwise no lane idles at the end of a row.
pub fn spread(task: &Task, lanes: u32, is_vector: bool) -> Option<TeamTask> {
    let function = &task.function;
    task.is_tiled().then_some(())?;
    let (mut variables, mut scratch) = (BTreeMap::new(), 0);
    for local in declared(&function.body) {
        variables.entry(local).or_insert_with(|| {
            // A 64-bit atomic needs an even word.
            let first = scratch;
            scratch += (function.locals[local.index()].len() as u32).next_multiple_of(2);
            first
        });
    }
    let written = function.body.written();
    let (uses, accumulators, lane) = (function.use_counts(), FxHashMap::default(), 0_u32.into());
    let (words, has_read) = (scratch, false);
    let team = Team { lanes, is_vector, lane, variables, scratch, words, written, uses, accumulators, has_read };
    let mut r = Rewriter::new(function, team);
    let (indices, values) = function.body.params.split_at(task.rank);
    r.params(indices);
    r.pass.lane = r.b.param(Type::U32);
    r.params(values);
    r.phases(&function.body);
    let promoted = super::promote::promote(&r.b.finish(Vec::new()), super::promote::Indices::Constant);
    let function = super::tidy("tiles", promoted);
    Some(TeamTask { task: Task { rank: task.rank + 1, function, ..*task }, words: r.pass.words })
}

/// The variables of the tile's own code that may outlive a phase.
fn declared(block: &Block) -> Vec<LocalId> {
    let own = |inst: &Inst| match inst.op {
        Op::Declare(local) => vec![local],
        _ if has_phases(inst) => inst.blocks.iter().flat_map(declared).collect(),
        _ => Vec::new(),
    };
    block.insts.iter().flat_map(own).collect()
}

/// Whether this is control flow around an inner loop.
fn has_phases(inst: &Inst) -> bool {
    !inst.is_inner_par() && inst.any(&Inst::is_inner_par)
}

struct Team {
    lanes: u32,
    is_vector: bool,
    lane: Value,
    /// The first word of each of the tile's variables. The words from `scratch` on pass values between lanes.
    variables: BTreeMap<LocalId, u32>,
    scratch: u32,
    words: u32,
    written: FxHashSet<Memory>,
    uses: Vec<u32>,
    /// For the reductions of the current inner loop, the variable in which each lane accumulates.
    accumulators: FxHashMap<InstId, LocalId>,
    /// Whether the lanes have read the tile's memory since the last barrier.
    has_read: bool,
}

impl Team {
    fn first_word(&self, memory: Memory) -> Option<u32> {
        let Memory::Local(local) = memory else { return None };
        self.variables.get(&local).copied()
    }

    /// Whether only the leader may run an instruction that has no inner loop.
    fn needs_leader(&self, inst: &Inst) -> bool {
        inst.any(&|inst| match inst.op.touched() {
            Some(memory @ Memory::Buffer(_)) => self.written.contains(&memory),
            _ => inst.op.written().is_some_and(|memory| self.first_word(memory).is_some()),
        })
    }
}

impl Hook for Team {
    fn moved(&self, memory: Memory) -> Option<Memory> {
        self.first_word(memory).map(|_| Memory::Tile)
    }

    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let (zero, mut args) = (Value::from(0_u32), r.values(&inst.args));
        if let (Some(&accumulator), Op::Atomic(op, _)) = (r.pass.accumulators.get(&inst.id), inst.op) {
            r.b.modify(op, Memory::Local(accumulator), &[zero, zero, args[2]]);
            return;
        }
        // The builder would not know that a serial loop changes an accumulator.
        if inst.is_loop() && !r.pass.accumulators.is_empty() {
            r.b.forget_all();
        }
        let Some(first) = inst.op.touched().and_then(|memory| r.pass.first_word(memory)) else {
            return r.emit(inst, args);
        };
        let op = match inst.op {
            Op::Declare(local) => {
                for (word, ty) in (first..).zip(r.b.locals()[local.index()].clone()) {
                    r.b.store(Memory::Tile, zero, word.into(), ty.zero());
                }
                return;
            }
            op => op.in_memory(Memory::Tile),
        };
        args[1] = r.b.binary(Add, args[1], first);
        r.emit(&Inst { op, ..inst.clone() }, args);
    }
}

impl Rewriter<Team> {
    /// Emits a block of the tile's own code, and gives its yields.
    fn phases(&mut self, block: &Block) -> Vec<Value> {
        let mut waiting = Vec::new();
        for inst in &block.insts {
            let long_variable = match inst.op {
                Op::Declare(local) => Some((self.pass.variables[&local], self.b.locals()[local.index()].len() as u32)),
                _ => None,
            };
            let long_variable = long_variable.filter(|&(_, words)| words > SHORT);
            if long_variable.is_none() && !inst.any(&Inst::is_inner_par) {
                waiting.push(inst);
                continue;
            }
            self.serial(&std::mem::take(&mut waiting));
            self.finish_reading();
            match long_variable {
                Some((first, words)) => self.clear(first, words),
                None if inst.is_inner_par() => self.inner_loop(inst),
                None => self.around_phases(inst),
            }
        }
        self.serial(&waiting);
        self.values(&block.yields)
    }

    fn barrier(&mut self) {
        self.b.barrier();
        self.pass.has_read = false;
    }

    /// Makes sure that all lanes have done their reads, so that the next phase can write.
    fn finish_reading(&mut self) {
        if self.pass.has_read {
            self.barrier();
        }
    }

    fn around_phases(&mut self, inst: &Inst) {
        let whole = |r: &mut Self, block: &Block| {
            let yields = r.phases(block);
            r.finish_reading();
            yields
        };
        let results = if inst.op == Op::If {
            self.branch(inst, whole)
        } else {
            let initial = self.values(&inst.args);
            self.b.forget_all();
            self.b.open();
            self.params(&inst.blocks[0].params);
            let exit = whole(self, &inst.blocks[0]);
            self.b.open();
            let next = whole(self, &inst.blocks[1]);
            self.b.close_loop(initial, exit, next)
        };
        self.bind(&inst.results, &results);
    }

    /// Runs `build` on the first `count` lanes.
    fn on_lanes(&mut self, count: u32, build: impl FnOnce(&mut Self)) {
        let is_chosen = self.b.binary(Lt, self.pass.lane, count);
        self.when(is_chosen, build);
    }

    fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        self.b.open();
        build(self);
        let then = self.b.close(Vec::new());
        self.b.branch(condition, then, Block::default());
    }

    /// The address of a word of scratch memory, which is `offset` after the `first`.
    fn scratch(&mut self, first: u32, offset: Value, end: u32) -> Value {
        self.pass.words = self.pass.words.max(self.pass.scratch + end);
        self.b.binary(Add, offset, self.pass.scratch + first)
    }

    /// Emits the tile's own code between two inner loops.
    fn serial(&mut self, insts: &[&Inst]) {
        let first = insts.iter().position(|inst| self.pass.needs_leader(inst)).unwrap_or(insts.len());
        let end = insts.iter().rposition(|inst| self.pass.needs_leader(inst)).map_or(first, |last| last + 1);
        self.together(&insts[..first]);
        // What does not depend on the leader's results is computed by all, and so stays uniform or constant.
        let (mut own, mut results) = (Vec::new(), FxHashSet::default());
        for &inst in &insts[first..end] {
            if inst.op.is_pure() && !inst.args.iter().filter_map(|arg| arg.reg()).any(|reg| results.contains(&reg)) {
                self.copy(inst);
            } else {
                results.extend(inst.results.iter().copied());
                own.push(inst);
            }
        }
        if !own.is_empty() {
            self.lead(&own);
        }
        self.together(&insts[end..]);
    }

    fn together(&mut self, insts: &[&Inst]) {
        for inst in insts {
            let reads = |inst: &Inst| inst.op.memory().is_some_and(|memory| self.pass.first_word(memory).is_some());
            self.pass.has_read |= inst.any(&reads);
            Team::inst(self, inst);
        }
    }

    /// Emits a phase that the leader runs.
    fn lead(&mut self, insts: &[&Inst]) {
        let (mut inner_uses, zero, mut end) = (FxHashMap::<Reg, u32>::default(), Value::from(0_u32), 0);
        insts.iter().for_each(|inst| inst.uses(&mut |reg| *inner_uses.entry(reg).or_default() += 1));
        let mut shared = Vec::new();
        for &reg in insts.iter().flat_map(|inst| &inst.results) {
            if inner_uses.get(&reg).copied().unwrap_or(0) < self.pass.uses[reg.index()] {
                shared.push((reg, self.scratch(end, zero, end + reg.ty.size())));
                end += reg.ty.size();
            }
        }
        self.finish_reading();
        self.on_lanes(1, |r| {
            insts.iter().for_each(|inst| Team::inst(r, inst));
            shared.iter().for_each(|&(reg, word)| r.b.store(Memory::Tile, zero, word, r.value(reg.into())));
        });
        self.barrier();
        for (reg, word) in shared {
            let value = self.b.load(Memory::Tile, zero, word, reg.ty);
            self.bind(&[reg], &[value]);
            self.pass.has_read = true;
        }
    }

    /// Emits a serial loop from zero up to `count`.
    fn count(&mut self, count: Value, body: &mut dyn FnMut(&mut Self, Value)) {
        if count == 1_u32.into() {
            return body(self, 0_u32.into());
        }
        self.b.forget_all();
        self.b.open();
        let round = self.b.param(Type::U32);
        let goes_on = self.b.binary(Lt, round, count);
        self.b.open();
        body(self, round);
        let next = self.b.binary(Add, round, 1_u32);
        self.b.close_loop(vec![0_u32.into()], vec![goes_on], vec![next]);
    }

    /// Deals the numbers below `count` to the lanes.
    fn deal(&mut self, count: Value, body: &mut dyn FnMut(&mut Self, Value)) {
        let lanes = self.pass.lanes;
        let padded = self.b.binary(Add, count, lanes - 1);
        let rounds = self.b.binary(Shr, padded, lanes.ilog2());
        let is_whole = count.constant().is_some_and(|count| count.word().is_multiple_of(lanes));
        self.count(rounds, &mut |r, round| {
            let first = r.b.binary(Mul, round, lanes);
            let number = r.b.binary(Add, first, r.pass.lane);
            let is_inside = if is_whole { true.into() } else { r.b.binary(Lt, number, count) };
            r.when(is_inside, |r| body(r, number));
        });
    }

    fn clear(&mut self, first: u32, words: u32) {
        self.deal(words.into(), &mut |r, number| {
            let word = r.b.binary(Add, number, first);
            r.b.store(Memory::Tile, 0_u32.into(), word, 0_u32.into());
        });
        self.barrier();
    }

    /// Runs `body` for each index of a box, with the last axis dealt to the lanes.
    fn rows(&mut self, extents: &[Value], outer: &[Value], body: &Block) {
        let each = &mut |r: &mut Self, index| match extents {
            [_] => {
                r.bind(&body.params, &[outer, &[index]].concat());
                r.inline(body);
            }
            _ => r.rows(&extents[1..], &[outer, &[index]].concat(), body),
        };
        if extents.len() == 1 { self.deal(extents[0], each) } else { self.count(extents[0], each) }
    }

    fn inner_loop(&mut self, inst: &Inst) {
        let (extents, body) = (self.values(&inst.args), &inst.blocks[0]);
        let reductions = self.start_reductions(inst);
        if self.pass.is_vector {
            self.rows(&extents, &[], body);
        } else {
            let count = extents.iter().fold(1_u32.into(), |count, &extent| self.b.binary(Mul, count, extent));
            self.deal(count, &mut |r, mut number| {
                for (&index, &extent) in body.params.iter().zip(&extents).skip(1).rev() {
                    let rest = r.b.binary(Div, number, extent);
                    let whole = r.b.binary(Mul, rest, extent);
                    let own = r.b.binary(Sub, std::mem::replace(&mut number, rest), whole);
                    r.bind(&[index], &[own]);
                }
                r.bind(&body.params[..1], &[number]);
                r.inline(body);
            });
        }
        self.pass.accumulators.clear();
        if reductions.is_empty() {
            self.barrier();
        }
        let size = reductions.iter().map(|it| it.ty.size()).max().unwrap_or(1);
        reductions.chunks((BATCH_WORDS / size) as usize).for_each(|batch| self.finish_reductions(batch));
    }

    /// Gives an accumulator to each reduction of an inner loop whose word is the same in all its iterations.
    fn start_reductions(&mut self, inner: &Inst) -> Vec<Reduction> {
        let (mut varying, mut accesses) = (inner.defined_within(), BTreeMap::<_, Vec<_>>::new());
        let mut invariants = FxHashMap::default();
        inner.walk(&mut |inst| {
            let is_fixed = |arg: &Value| arg.reg().is_none_or(|reg| !varying.contains(&reg));
            if inst.op.is_pure() && inst.args.iter().all(is_fixed) {
                varying.remove(&inst.results[0]);
                invariants.insert(inst.results[0], inst);
            }
            inst.op.memory().into_iter().for_each(|memory| accesses.entry(memory).or_default().push(inst));
        });
        let mut reductions = Vec::<Reduction>::new();
        for (memory, accesses) in accesses {
            let uses = Reductions::of(&accesses);
            let is_fixed = |arg: &Value| arg.reg().is_none_or(|reg| !varying.contains(&reg));
            for inst in accesses.iter().filter(|inst| uses.is_undisturbed(inst) && inst.args[..2].iter().all(is_fixed))
            {
                let (Op::Atomic(op, _), ty) = (inst.op, inst.access_type()) else { continue };
                let [element, word] = [0, 1].map(|index| self.invariant(inst.args[index], &invariants));
                let word = self.b.binary(Add, word, self.pass.first_word(memory).unwrap_or(0));
                let target = (self.pass.moved(memory).unwrap_or(memory), element, word);
                let known = reductions.iter().find(|it| it.target == target).map(|it| it.accumulator);
                if known.is_none() && reductions.len() < MOST_ACCUMULATORS {
                    let reduction = Reduction { op, ty, target, accumulator: self.b.local(vec![ty]) };
                    let zero = 0_u32.into();
                    self.b.store(Memory::Local(reduction.accumulator), zero, zero, reduction.identity());
                    self.pass.accumulators.insert(inst.id, reduction.accumulator);
                    reductions.push(reduction);
                }
                self.pass.accumulators.extend(known.map(|accumulator| (inst.id, accumulator)));
            }
        }
        reductions
    }

    /// Computes a value of an inner loop before that loop.
    fn invariant(&mut self, value: Value, invariants: &FxHashMap<Reg, &Inst>) -> Value {
        let Some(inst) = value.reg().and_then(|reg| invariants.get(&reg)) else { return self.value(value) };
        let args = Vec::from_iter(inst.args.iter().map(|&arg| self.invariant(arg, invariants)));
        self.b.pure(inst.op, value.ty(), &args)
    }

    /// Combines the lanes' accumulators in a tree, and lets the leader apply each total that is not the identity. So no word
    /// is touched unless an iteration has passed its checks.
    fn finish_reductions(&mut self, batch: &[Reduction]) {
        let (lanes, lane, zero) = (self.pass.lanes, self.pass.lane, Value::from(0_u32));
        let size = batch.iter().map(|it| it.ty.size()).max().unwrap_or(1);
        let word = |r: &mut Self, row: usize, column: Value| {
            let offset = r.b.binary(Mul, column, size);
            r.scratch(row as u32 * size * lanes, offset, batch.len() as u32 * size * lanes)
        };
        // This combines `count` partial results that lie `step` apart.
        let total = |r: &mut Self, row: usize, first: Value, count: u32, step: u32| {
            (0..count).fold(batch[row].identity(), |total, index| {
                let column = r.b.binary(Add, first, index * step);
                let word = word(r, row, column);
                let partial = r.b.load(Memory::Tile, zero, word, batch[row].ty);
                if index == 0 { partial } else { r.b.modified(batch[row].op, total, &[partial]) }
            })
        };
        let share = |r: &mut Self, row: usize, partial: Value| {
            let word = word(r, row, lane);
            r.b.store(Memory::Tile, zero, word, partial);
        };
        for (row, reduction) in batch.iter().enumerate() {
            let partial = self.b.load(Memory::Local(reduction.accumulator), zero, zero, reduction.ty);
            share(self, row, partial);
        }
        self.barrier();
        if lanes > PARTS {
            self.on_lanes(PARTS, |r| {
                for row in 0..batch.len() {
                    let partial = total(r, row, lane, lanes / PARTS, PARTS);
                    share(r, row, partial);
                }
            });
            self.barrier();
        }
        self.on_lanes(1, |r| {
            for (row, reduction @ &Reduction { op, ty, target: (memory, element, word), .. }) in
                batch.iter().enumerate()
            {
                let total = total(r, row, zero, lanes.min(PARTS), 1);
                let [bits, nothing] = [total, reduction.identity()].map(|value| r.b.bitcast(value, ty.raw()));
                let has_changed = r.b.binary(Ne, bits, nothing);
                r.when(has_changed, |r| match memory {
                    Memory::Tile => _ = r.b.modify(op, memory, &[element, word, total]),
                    _ => _ = r.b.atomic(op, memory, vec![element, word, total], &[]),
                });
            }
        });
        self.barrier();
    }
}

/// A reduction of an inner loop into one word.
struct Reduction {
    op: Atomic,
    ty: Type,
    /// The memory, the element and the word.
    target: (Memory, Value, Value),
    accumulator: LocalId,
}

impl Reduction {
    fn identity(&self) -> Value {
        Value::Const(identity(self.op.binary().expect("a reduction has an operator"), self.ty))
    }
}
