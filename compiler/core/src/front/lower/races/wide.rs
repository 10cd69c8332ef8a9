//! Makes sums into 64-bit numbers atomic. Such a number is loaded and stored as two words, so its update needs a
//! pattern of its own.

use super::*;

impl Lowerer<'_> {
    /// Makes each `place = place + x` an atomic, where nothing else uses the old value or the new one.
    pub(super) fn make_wide_sums_atomic(&mut self, block: &mut Block, place: &StoredPlace, analysis: &LoopAnalysis) {
        inner_blocks(block).for_each(|inner| self.make_wide_sums_atomic(inner, place, analysis));
        for end in (2..=block.insts.len()).rev() {
            let Some((op, operand)) = wide_sum(block, end, place, analysis) else { continue };
            let (memory @ Memory::Buffer(buffer), low) = (place.cell.memory, &block.insts[end - 2]) else { continue };
            // A GPU has no atomic on an `f64` at an odd word.
            let is_aligned = self.buffers.get(buffer.index()).is_some_and(|it| it.element_words.is_multiple_of(2))
                && low.constant_word().is_some_and(|word| word.is_multiple_of(2));
            if operand.ty().is_integer() || is_aligned {
                self.b.forget_all();
                self.b.open();
                let operand = if op == Binary::Sub { self.b.unary(Unary::Neg, operand) } else { operand };
                self.b.fetching(Atomic::Add, memory, vec![low.args[0], low.args[1], operand]);
                block.insts.splice(end - 2..end, self.b.close(Vec::new()).insts);
            }
        }
    }
}

/// The operator and the other operand of the sum whose halves are stored by the two instructions before `end`.
fn wide_sum(block: &Block, end: usize, place: &StoredPlace, analysis: &LoopAnalysis) -> Option<(Binary, Value)> {
    let [before @ .., low, high] = &block.insts[..end] else { return None };
    let word = |inst: &Inst| place.word_of(inst, analysis);
    [low, high].iter().all(|it| matches!(it.op, Op::Store(_)) && word(it).is_some()).then_some(())?;
    let source = |value: Value, uses: usize| {
        let mut found = 0;
        block.insts.iter().for_each(|inst| inst.uses(&mut |reg| found += usize::from(value == reg.into())));
        let is_private = found == uses && !block.yields.contains(&value);
        before.iter().rposition(|inst| inst.results.first().copied() == value.reg() && is_private)
    };
    let operands = |value, uses, op| Some(&before[source(value, uses)?]).filter(|it| it.op == op).map(|it| &it.args);
    let uncast = |value, uses| operands(value, uses, Op::Bitcast).map_or((value, uses), |args| (args[0], 1));

    let bits = operands(low.args[2], 1, Op::Low)?[0];
    (operands(high.args[2], 1, Op::High)?[0] == bits).then_some(())?;
    let (sum, uses) = uncast(bits, 2);
    let Inst { op: Op::Binary(op @ (Binary::Add | Binary::Sub)), args, .. } = &before[source(sum, uses)?] else {
        return None;
    };
    let is_old_value = |value| {
        let halves = operands(uncast(value, 1).0, 1, Op::Join)?;
        let loads = [source(halves[0], 1)?, source(halves[1], 1)?];
        let is_rewritten = |inst: &Inst| {
            inst.op.written() == Some(place.cell.memory) && [low, high].iter().any(|it| analysis.may_alias(inst, it))
        };
        let is_same = loads.map(|load| word(&before[load])) == [low, high].map(word);
        (is_same && !before[loads[0].min(loads[1])..].iter().any(|inst| inst.any(&is_rewritten))).then_some(())
    };
    let sides = if *op == Binary::Add { 2 } else { 1 };
    (0..sides).find_map(|side| is_old_value(args[side]).map(|()| (*op, args[1 - side])))
}
