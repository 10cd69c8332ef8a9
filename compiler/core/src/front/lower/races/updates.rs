//! Turns a load, some arithmetic and a store into one atomic update of a word. That is a single atomic instruction if
//! one fits, and otherwise a compare-exchange loop.

use super::*;

/// The most instructions that a compare-exchange loop repeats.
const RETRY_LIMIT: usize = 1000;

/// One load of a word that is then stored.
pub struct Target<'a> {
    pub analysis: &'a LoopAnalysis<'a>,
    pub place: &'a StoredPlace,
    pub load: Reg,
    /// The position of the word in [`StoredPlace::words`].
    pub word: usize,
    /// Whether a compare-exchange loop is acceptable, where no single atomic fits.
    pub may_retry: bool,
}

impl Target<'_> {
    fn touches(&self, inst: &Inst) -> bool {
        self.place.word_of(inst, self.analysis) == Some(self.word) && inst.access_type() == self.load.ty
    }

    fn is_write(&self, inst: &Inst) -> bool {
        inst.op.written().is_some() && self.touches(inst)
    }
}

/// New names for the values and the variables of instructions that are built again.
#[derive(Default)]
struct Renaming {
    values: FxHashMap<Reg, Value>,
    locals: FxHashMap<LocalId, LocalId>,
}

impl Renaming {
    fn value(&self, value: Value) -> Value {
        value.reg().and_then(|reg| self.values.get(&reg)).copied().unwrap_or(value)
    }
}

impl Lowerer<'_> {
    /// Makes the update of `target` atomic. If that is impossible, the code stays as it is.
    pub(super) fn make_atomic(&mut self, block: &mut Block, target: &Target) {
        let Some(first) = block.insts.iter().position(|inst| inst.results.first() == Some(&target.load)) else {
            return inner_blocks(block).for_each(|inner| self.make_atomic(inner, target));
        };
        let is_reload = |inst: &Inst| matches!(inst.op, Op::Load(_)) && target.touches(inst);
        let length = block.insts[first + 1..].iter().take_while(|inst| !is_reload(inst)).count();
        let has_store = |inst: &Inst| inst.any(&|inst| target.is_write(inst));
        let Some(last) = block.insts[first..=first + length].iter().rposition(has_store) else { return };
        let range = &block.insts[first..=first + last];
        self.b.forget_all();
        if let Some(new) = self.update_at_store(range, target).or_else(|| self.update_at_load(range, target)) {
            block.insts.splice(first..=first + last, new);
        }
    }

    /// The simple case, in which only arithmetic uses the loaded value. The load and the arithmetic move down to the
    /// store, which becomes the atomic.
    fn update_at_store(&mut self, range: &[Inst], target: &Target) -> Option<Vec<Inst>> {
        let [_, between @ .., store] = range else { return None };
        let (Op::Store(memory), &[element, word, value]) = (store.op, &*store.args) else { return None };
        let (mut dependent, mut moved, mut stays) = (FxHashSet::from_iter([target.load]), Vec::new(), Vec::new());
        for inst in between {
            let may_alias = |it: &Inst| it.op.written() == Some(memory) && target.analysis.may_alias(it, store);
            let mut depends = false;
            inst.uses(&mut |reg| depends |= dependent.contains(&reg));
            if inst.any(&may_alias) || depends && !inst.op.is_pure() {
                return None;
            }
            dependent.extend(inst.results.iter().filter(|_| depends));
            if depends { &mut moved } else { &mut stays }.push(inst.clone());
        }
        let is_dependent = |value: Value| value.reg().is_some_and(|reg| dependent.contains(&reg));
        if !target.is_write(store) || is_dependent(element) || is_dependent(word) {
            return None;
        }
        let (mut needed, mut arithmetic) = (vec![value], Vec::new());
        for inst in moved.iter().rev() {
            if needed.contains(&inst.results[0].into()) {
                needed.extend(&inst.args);
                arithmetic.insert(0, inst.clone());
            }
        }
        let load = Value::from(target.load);
        let single = match &*arithmetic {
            [] if !is_dependent(value) => Some((Atomic::Exchange, value, false)),
            [Inst { op: Op::Binary(op), args, .. }] => match (op, **args == [load, load], args[0] == load) {
                (_, true, _) | (Binary::Sub, _, false) => None,
                (Binary::Sub, ..) => Some((Atomic::Add, args[1], true)),
                (_, _, is_first) => {
                    Atomic::named(&format!("atomic_{}", op.name())).map(|op| (op, args[usize::from(is_first)], false))
                }
            },
            _ => None,
        };
        (single.is_some() || target.may_retry).then_some(())?;
        self.b.open();
        let old = match single {
            Some((op, operand, is_negated)) => {
                let operand = if is_negated { self.b.unary(Unary::Neg, operand) } else { operand };
                self.shared_atomic(op, memory, vec![element, word, operand])
            }
            None => self.retry(memory, [element, word], load.ty(), &mut |s, guess| {
                let mut names =
                    Renaming { values: FxHashMap::from_iter([(target.load, guess)]), ..Renaming::default() };
                s.build_again(&arithmetic, &mut names);
                names.value(value)
            }),
        };
        Some([stays, self.b.close(Vec::new()).insts, vec![define(target.load, old)], moved].concat())
    }

    /// The general case, in which a compare-exchange loop comes first. It runs a copy of the code that has a variable
    /// in the place of the word, and no other effect. The code itself then runs on the value that the loop has
    /// replaced.
    fn update_at_load(&mut self, range: &[Inst], target: &Target) -> Option<Vec<Inst>> {
        let (memory, operands, ty) = (target.place.cell.memory, [range[0].args[0], range[0].args[1]], target.load.ty);
        let mut size = 0;
        range.iter().for_each(|inst| inst.walk(&mut |_| size += 1));
        let is_rival = |inst: &Inst| {
            inst.op.written() == Some(memory) && !target.touches(inst) && target.analysis.may_alias(inst, &range[0])
        };
        let can_be_copied = size <= RETRY_LIMIT && !range.iter().any(|inst| inst.any(&Inst::is_inner_par));
        let is_possible = target.may_retry && can_be_copied && !target.analysis.is_sparse(&range[0]);
        (is_possible && !range.iter().any(|inst| inst.any(&is_rival))).then_some(())?;

        self.b.open();
        let variable = Memory::Local(self.b.local(vec![ty]));
        let (mut code, zero) = (Block { insts: range.to_vec(), ..Block::default() }, Value::from(0_u32));
        self.redirect(&mut code, target, variable);
        let Some(copy) = without_effects(&code, variable, target.analysis) else {
            self.b.close(Vec::new());
            return None;
        };
        let old = self.retry(memory, operands, ty, &mut |s, guess| {
            s.b.store(variable, zero, zero, guess);
            s.build_again(&copy.insts, &mut Renaming::default());
            s.b.forget_all();
            s.b.load(variable, zero, zero, ty)
        });
        self.b.store(variable, zero, zero, old);
        Some([self.b.close(Vec::new()).insts, code.insts].concat())
    }

    /// Makes the loads and the writes of the target's word go to `variable`.
    fn redirect(&mut self, block: &mut Block, target: &Target, variable: Memory) {
        for mut inst in std::mem::take(&mut block.insts) {
            inst.blocks.iter_mut().for_each(|inner| self.redirect(inner, target, variable));
            if target.touches(&inst) {
                inst.args[..2].fill(0_u32.into());
                inst.op = match inst.op {
                    Op::Load(_) => Op::Load(variable),
                    Op::Atomic(op, _) => {
                        self.b.forget_all();
                        self.b.open();
                        self.b.modify(op, variable, &inst.args);
                        block.insts.extend(self.b.close(Vec::new()).insts);
                        continue;
                    }
                    _ => Op::Store(variable),
                };
            }
            block.insts.push(inst);
        }
    }

    /// Emits a compare-exchange loop that replaces a word by `new` of it. Returns the value that was replaced.
    fn retry(
        &mut self,
        memory: Memory,
        [element, word]: [Value; 2],
        ty: Type,
        new: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        let yielding = |value| Block { yields: vec![value], ..Block::default() };
        let first = self.b.load(memory, element, word, ty);
        self.b.open();
        let guess = self.b.param(ty);
        let wanted = new(self, guess);
        let changes = self.differ(wanted, guess);
        self.b.open();
        let seen = self.shared_atomic(Atomic::CompareExchange, memory, vec![element, word, wanted, guess]);
        let attempt = self.b.close(vec![seen]);
        let seen = self.b.branch(changes, attempt, yielding(guess))[0];
        let missed = self.differ(seen, guess);
        let head = self.b.close(vec![missed, seen]);
        self.b.repeat(vec![first], head, yielding(seen))[0]
    }

    /// Whether two words differ in any bit.
    fn differ(&mut self, a: Value, b: Value) -> Value {
        let bits = if a.ty() == Type::F16 { Type::U16 } else { Type::U32 };
        let [a, b] = [a, b].map(|value| if value.ty().is_float() { self.b.bitcast(value, bits) } else { value });
        self.b.binary(Binary::Ne, a, b)
    }

    /// Appends copies of the instructions, with results and variables of their own.
    fn build_again(&mut self, insts: &[Inst], names: &mut Renaming) {
        for inst in insts {
            let renamed = |memory| match memory {
                Memory::Local(local) => Memory::Local(names.locals.get(&local).copied().unwrap_or(local)),
                buffer => buffer,
            };
            let op = match inst.op {
                Op::Declare(local) => {
                    names.locals.insert(local, self.b.local(self.b.locals()[local.index()].clone()));
                    continue;
                }
                Op::Load(memory) => Op::Load(renamed(memory)),
                Op::Store(memory) => Op::Store(renamed(memory)),
                op => op,
            };
            let mut blocks = Vec::new();
            for block in &inst.blocks {
                self.b.open();
                block.params.iter().for_each(|&param| _ = names.values.insert(param, self.b.param(param.ty)));
                self.build_again(&block.insts, names);
                blocks.push(self.b.close(block.yields.iter().map(|&value| names.value(value)).collect()));
            }
            let (args, types) =
                (inst.args.iter().map(|&arg| names.value(arg)).collect(), inst.results.iter().map(|reg| reg.ty));
            let results = self.b.push(op, args, &Vec::from_iter(types), blocks);
            names.values.extend(inst.results.iter().copied().zip(results));
        }
    }
}

/// An instruction that gives `reg` a value.
fn define(reg: Reg, value: Value) -> Inst {
    Inst::new(Op::Select, &[true.into(), value, value], &[reg], Vec::new())
}

/// A copy of `code` that changes only `variable` and its own variables, if that leaves `variable` with the same value.
fn without_effects(code: &Block, variable: Memory, analysis: &LoopAnalysis) -> Option<Block> {
    let mut all = Vec::new();
    code.walk(&mut |inst| all.push(inst));
    let declared = all.iter().filter(|inst| matches!(inst.op, Op::Declare(_))).filter_map(|inst| inst.op.written());
    let own = Vec::from_iter(declared.chain([variable]));
    let is_effect = |inst: &Inst| inst.op.written().is_some_and(|written| !own.contains(&written));
    let has_loop = all.iter().any(|inst| inst.op == Op::Loop);
    let shows_effect = |&(position, inst): &(usize, &&Inst)| {
        // In a loop, a load can also see an effect that comes later in the code, or that has another index.
        let is_seen = |(other, effect): (usize, &&Inst)| {
            let is_rival = is_effect(effect) && effect.op.memory() == inst.op.memory();
            is_rival && (has_loop || other < position && analysis.may_alias(effect, inst))
        };
        is_effect(inst) || matches!(inst.op, Op::Load(_)) && all.iter().enumerate().any(is_seen)
    };
    let sources = all.iter().enumerate().filter(shows_effect).flat_map(|(_, inst)| &inst.results).map(|&reg| (reg, 1));
    let lost = Dependence::of(code, sources.collect(), 0);
    let is_left_out = |inst: &Inst| {
        let yields = inst.blocks.iter().flat_map(|block| &block.yields);
        let mut values = inst.args.iter().chain(yields).copied().chain(inst.results.iter().map(|&reg| reg.into()));
        is_effect(inst) || values.any(|value| lost.of_value(value) != 0)
    };
    fn prune(block: &mut Block, is_left_out: &dyn Fn(&Inst) -> bool) {
        block.insts.retain(|inst| !is_left_out(inst));
        inner_blocks(block).for_each(|inner| prune(inner, is_left_out));
    }
    let is_needed = |inst: &Inst| inst.any(&|inner| inner.op == Op::Store(variable));
    let mut copy = Some(code.clone()).filter(|_| !all.iter().any(|inst| is_left_out(inst) && is_needed(inst)))?;
    prune(&mut copy, &is_left_out);
    Some(copy)
}
