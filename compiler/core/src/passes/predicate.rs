//! Lets the host queue `par` loops whose running depends on the device, without waiting for it.

use super::residence::{OnDevice, is_outer};
use crate::ir::*;

/// Flattens each `if` around a `par` whose condition is on the device, and each counted loop
/// around one that the device may leave early. What was inside runs under a *guard*: a `par` gets
/// no iterations unless the guard holds, and serial code goes into an `if` of its own.
pub fn predicate(function: &Function) -> Option<Function> {
    if !function.body.insts.iter().any(is_outer) {
        return None;
    }
    let pass = Predicate { on_device: OnDevice::of(function), definitions: function.definitions(), guard: true.into() };
    Some(rewrite(function, pass))
}

struct Predicate<'a> {
    on_device: OnDevice,
    definitions: Vec<Option<&'a Inst>>,
    guard: Value,
}

type Pass<'a> = Rewriter<Predicate<'a>>;

impl Hook for Predicate<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let (guard, is_outer) = (r.pass.guard, is_outer(inst));
        let can_flatten = is_outer && !inst.any(&|inst| matches!(inst.op, Op::Swap(..)));
        let results = match inst.op {
            Op::If if can_flatten && r.pass.on_device.has(inst.args[0]) => r.flat_if(inst),
            Op::Loop if can_flatten && let Some(tests) = r.pass.counted(inst) => r.flat_loop(inst, tests),
            op if guard == true.into() || op.is_pure() || matches!(op, Op::Declare(_)) => return r.copy(inst),
            Op::Par => {
                let mut extents = r.values(&inst.args);
                extents[0] = r.b.select(guard, extents[0], 0_u32.into());
                return r.under(true.into(), |r| r.emit(inst, extents));
            }
            // The host can decide these itself, and what is inside keeps the guard.
            Op::If if is_outer => return r.copy(inst),
            Op::Loop if is_outer && r.pass.ends_by_itself(inst) => return r.copy(inst),
            _ => {
                r.b.open();
                r.under(true.into(), |r| r.copy(inst));
                let results = inst.results.iter().map(|&reg| r.value(reg.into())).collect();
                let (then, yields) = (r.b.close(results), inst.results.iter().map(|reg| reg.ty.zero()).collect());
                r.b.branch(guard, then, Block { yields, ..Block::default() })
            }
        };
        r.bind(&inst.results, &results);
    }
}

impl Predicate<'_> {
    fn operands(&self, value: Value, op: Binary) -> Option<[Value; 2]> {
        let inst = self.definitions[value.reg()?.index()].filter(|inst| inst.op == Op::Binary(op))?;
        Some([inst.args[0], inst.args[1]])
    }

    /// Whether `test` is `counter < limit`, with both on the host and the counter going up by one.
    fn is_count(&self, inst: &Inst, test: Value) -> bool {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let is_counter = |counter: Value| {
            let next = head.params.iter().position(|&param| counter == param.into()).map(|index| body.yields[index]);
            next.and_then(|next| self.operands(next, Binary::Add)) == Some([counter, Value::word(counter.ty(), 1)])
        };
        !self.on_device.has(test) && self.operands(test, Binary::Lt).is_some_and(|[counter, _]| is_counter(counter))
    }

    fn ends_by_itself(&self, inst: &Inst) -> bool {
        self.is_count(inst, inst.blocks[0].yields[0])
    }

    /// The two halves of the condition of a counted loop with a `break`: the host's, and the device's.
    fn counted(&self, inst: &Inst) -> Option<[Value; 2]> {
        let [a, b] = self.operands(inst.blocks[0].yields[0], Binary::And)?;
        [[a, b], [b, a]].into_iter().find(|&[count, other]| self.is_count(inst, count) && self.on_device.has(other))
    }
}

impl Pass<'_> {
    fn under<T>(&mut self, guard: Value, copy: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.pass.guard, guard);
        let result = copy(self);
        self.pass.guard = outer;
        result
    }

    fn flat_if(&mut self, inst: &Inst) -> Vec<Value> {
        let holds = self.value(inst.args[0]);
        let [then, otherwise] = [(holds, 0), (self.b.unary(Unary::Not, holds), 1)].map(|(taken, side)| {
            let guard = self.b.binary(Binary::And, self.pass.guard, taken);
            self.under(guard, |r| r.inline(&inst.blocks[side]))
        });
        then.into_iter().zip(otherwise).map(|(a, b)| self.b.select(holds, a, b)).collect()
    }

    /// The loop carries a *state*: whether it is still live, and the results as they were when it last was.
    ///
    /// Where the head is pure, the device's part of it runs at the end of the round before, so that
    /// it needs no task of its own.
    fn flat_loop(&mut self, inst: &Inst, [count, stays]: [Value; 2]) -> Vec<Value> {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let test = |r: &mut Self, values: &[Value], state: &[Value]| {
            r.bind(&head.params, values);
            let exit = r.under(state[0], |r| r.inline(head));
            let mut next = vec![r.b.binary(Binary::And, state[0], r.value(stays))];
            next.extend(exit[1..].iter().zip(&state[1..]).map(|(&new, &old)| r.b.select(state[0], new, old)));
            next
        };
        let is_early = head.insts.iter().all(|inst| inst.op.is_pure());
        let hand_on = |r: &mut Self, values: Vec<Value>, state: Vec<Value>| {
            let state = if is_early { test(r, &values, &state) } else { state };
            [values, state].concat()
        };
        let state = [self.pass.guard].into_iter().chain(inst.results.iter().map(|reg| reg.ty.zero())).collect();
        let initial = hand_on(self, self.values(&inst.args), state);
        self.forget_writes(inst);
        self.b.open();
        let carried: Vec<Value> = initial.iter().map(|value| self.b.param(value.ty())).collect();
        let (values, before) = carried.split_at(head.params.len());
        let tested = test(self, values, before);
        let state = if is_early { before.to_vec() } else { tested };
        let may_be_live = self.b.push(Op::Hint, vec![state[0]], &[Type::Bool], Vec::new())[0];
        let goes_on = self.b.binary(Binary::And, self.value(count), may_be_live);
        self.b.open();
        let next = self.under(state[0], |r| r.inline(body));
        let next = hand_on(self, next, state.clone());
        let body = self.b.close(next);
        let head = self.b.close([&[goes_on], &state[1..]].concat());
        self.b.repeat(initial, head, body)
    }
}
