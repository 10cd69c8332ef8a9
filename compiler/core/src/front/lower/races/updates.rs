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
        let single = match &*arithmetic {
            [] if !is_dependent(value) => Some((Atomic::Exchange, value, false)),
            _ => single_atomic(&arithmetic, target.load),
        };
        (single.is_some() || target.may_retry).then_some(())?;
        self.b.open();
        let old = match single {
            Some((op, operand, is_negated)) => {
                let operand = if is_negated { self.b.unary(Unary::Neg, operand) } else { operand };
                let operand = if operand.ty() == value.ty() { operand } else { self.b.bitcast(operand, value.ty()) };
                self.b.fetching(op, memory, vec![element, word, operand])
            }
            None => self.b.retry(memory, [element, word], target.load.ty, &|b, guess| {
                let mut names =
                    Renaming { values: FxHashMap::from_iter([(target.load, guess)]), ..Renaming::default() };
                build_again(b, &arithmetic, &mut names);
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
        let old = self.b.retry(memory, operands, ty, &|b, guess| {
            b.store(variable, zero, zero, guess);
            build_again(b, &copy.insts, &mut Renaming::default());
            b.forget_all();
            b.load(variable, zero, zero, ty)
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
}

/// Appends copies of the instructions, with results and variables of their own.
fn build_again(b: &mut Builder, insts: &[Inst], names: &mut Renaming) {
    for inst in insts {
        let op = match (inst.op, inst.op.memory()) {
            (Op::Declare(local), _) => {
                names.locals.insert(local, b.local(b.locals()[local.index()].clone()));
                continue;
            }
            (op, Some(Memory::Local(local))) => {
                op.in_memory(Memory::Local(*names.locals.get(&local).unwrap_or(&local)))
            }
            (op, _) => op,
        };
        let mut blocks = Vec::new();
        for block in &inst.blocks {
            b.open();
            block.params.iter().for_each(|&param| _ = names.values.insert(param, b.param(param.ty)));
            build_again(b, &block.insts, names);
            blocks.push(b.close(block.yields.iter().map(|&value| names.value(value)).collect()));
        }
        let (args, types) =
            (inst.args.iter().map(|&arg| names.value(arg)).collect(), inst.results.iter().map(|reg| reg.ty));
        let results = b.push(op, args, &Vec::from_iter(types), blocks);
        names.values.extend(inst.results.iter().copied().zip(results));
    }
}

/// The atomic that does `arithmetic` to `old`, its other operand, and whether that must be negated.
fn single_atomic(arithmetic: &[Inst], old: Reg) -> Option<(Atomic, Value, bool)> {
    let (inst, old) = match arithmetic {
        [only] => (only, old),
        // A narrow value is cast to its word and back. That is all, unless the operation can overflow.
        [widen, inst, narrow] if old.ty.is_narrow() && [widen.op, narrow.op] == [Op::Bitcast; 2] => {
            (inst, widen.results[0])
        }
        _ => return None,
    };
    let (Op::Binary(op), &[a, b]) = (inst.op, &*inst.args) else { return None };
    match (op, a == old.into(), b == old.into()) {
        (Binary::Sub, true, false) => Some((Atomic::Add, b, true)),
        (_, is_first, is_second) if is_first != is_second => {
            Some((Atomic::named(&format!("atomic_{}", op.name()))?, if is_first { b } else { a }, false))
        }
        _ => None,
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
