//! Unrolls short loops.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::*;

/// The most iterations of a loop that is unrolled.
const TRIP_LIMIT: usize = 16;
/// The most instructions that one loop may become. A 3×3×3 stencil fits.
const LOOP_BUDGET: usize = 4096;
/// Nothing more is unrolled in a kernel that has grown to this many values.
const KERNEL_BUDGET: usize = 50_000;

/// Replaces each loop that has a small constant trip count, and no `par`, by copies of its body.
pub fn unroll(function: &Function) -> Option<Function> {
    function.body.any(&|inst| inst.op == Op::Loop).then(|| rewrite(function, Unroll))
}

struct Unroll;

impl Hook for Unroll {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        if inst.op != Op::Loop || r.b.size() > KERNEL_BUDGET || inst.any(&|inst| inst.op == Op::Par) {
            return r.copy(inst);
        }
        let mut known = FxHashMap::default();
        let mut inner = rustc_hash::FxHashSet::default();
        inst.defines(&mut |reg| _ = inner.insert(reg));
        inst.uses(&mut |reg| {
            let outer = r.lookup(reg.into()).filter(|_| !inner.contains(&reg));
            known.extend(outer.and_then(Value::constant).map(|constant| (reg, constant)));
        });
        let is_worth_it = |&trips: &usize| size(inst, &known) <= LOOP_BUDGET && (trips <= 1 || gains(inst, &known));
        let Some(trips) = trips(inst, &known).filter(is_worth_it) else {
            return r.copy(inst);
        };
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let mut carried = r.values(&inst.args);
        for _ in 0..trips {
            r.bind(&head.params, &carried);
            r.inline(head);
            carried = r.inline(body);
        }
        r.bind(&head.params, &carried);
        let exit = r.inline(head);
        r.bind(&inst.results, &exit[1..]);
    }
}

type Known = FxHashMap<Reg, Const>;

/// Whether copies are better than the loop. Copies of an inner loop that stays are only more code, unless
/// they make an array's indices constant. One with a compare-exchange retries, and seldom repeats.
fn gains(repeat: &Inst, known: &Known) -> bool {
    let indexes = |inst: &Inst| matches!(inst.op.memory(), Some(Memory::Local(_))) && inst.constant_word().is_none();
    let (mut counters, mut stays) = (known.clone(), false);
    // An inner loop's bounds can follow from the counters, for which their first values stand.
    repeat.walk(&mut |inst| {
        if inst.op == Op::Loop {
            let retries = inst.any(&|inst| matches!(inst.op, Op::Atomic(Atomic::CompareExchange, _)));
            stays |= !retries && trips(inst, &counters).is_none();
            let first = inst.args.iter().map(|value| constant(&counters, value));
            let first = Vec::from_iter(inst.blocks[0].params.iter().zip(first));
            counters.extend(first.into_iter().filter_map(|(&reg, value)| Some((reg, value?))));
        }
        let result = fold(inst, |value| constant(&counters, value));
        counters.extend(result);
    });
    !stays || repeat.any(&indexes)
}

fn constant(known: &Known, value: &Value) -> Option<Const> {
    value.constant().or_else(|| known.get(&value.reg()?).copied())
}

/// The result of a pure instruction whose operands are all known.
fn fold(inst: &Inst, get: impl Fn(&Value) -> Option<Const>) -> Option<(Reg, Const)> {
    let args: SmallVec<[Const; 3]> = inst.op.is_pure().then_some(&inst.args)?.iter().map(get).collect::<Option<_>>()?;
    Some((inst.results[0], evaluate(inst.op, inst.results[0].ty, &args)?))
}

/// The number of instructions, if every loop that can be unrolled is.
fn size(inst: &Inst, known: &Known) -> usize {
    let inside: usize = inst.blocks.iter().flat_map(|block| &block.insts).map(|inst| size(inst, known)).sum();
    let copies = if inst.op == Op::Loop { trips(inst, known).unwrap_or(1) } else { 1 };
    inside.saturating_mul(copies).min(LOOP_BUDGET) + 1
}

/// Runs the loop on its constants alone, to see when it ends.
fn trips(inst: &Inst, outer: &Known) -> Option<usize> {
    let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
    let get = |known: &Known, value: &Value| constant(known, value).or_else(|| constant(outer, value));
    let mut carried: Vec<Option<Const>> = inst.args.iter().map(|value| get(outer, value)).collect();
    for trips in 0..=TRIP_LIMIT {
        let mut known: Known =
            head.params.iter().zip(&carried).filter_map(|(&reg, value)| Some((reg, (*value)?))).collect();
        for inst in head.insts.iter().chain(&body.insts) {
            let result = fold(inst, |value| get(&known, value));
            known.extend(result);
        }
        if get(&known, &head.yields[0])?.bits == 0 {
            return Some(trips);
        }
        carried = body.yields.iter().map(|value| get(&known, value)).collect();
    }
    None
}
