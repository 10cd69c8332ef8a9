//! Unrolls short loops.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// The most iterations of a loop that is unrolled.
const TRIP_LIMIT: usize = 16;
/// The most instructions that one loop may become. A 3×3×3 stencil fits.
const LOOP_BUDGET: usize = 4096;
/// Nothing more is unrolled in a kernel that has grown to this many values.
const KERNEL_BUDGET: usize = 50_000;

/// Replaces each loop that has a small constant trip count, and no `par`, by copies of its body.
pub fn unroll(function: &Function) -> Function {
    rewrite(function, Unroll)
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
        let Some(trips) = trips(inst, &known).filter(|_| size(inst, &known) <= LOOP_BUDGET) else {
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

/// The number of instructions, if every loop that can be unrolled is.
fn size(inst: &Inst, known: &Known) -> usize {
    let inside: usize = inst.blocks.iter().flat_map(|block| &block.insts).map(|inst| size(inst, known)).sum();
    let copies = if inst.op == Op::Loop { trips(inst, known).unwrap_or(1) } else { 1 };
    inside.saturating_mul(copies).min(LOOP_BUDGET) + 1
}

/// Runs the loop on its constants alone, to see when it ends.
fn trips(inst: &Inst, outer: &Known) -> Option<usize> {
    let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
    let get = |known: &Known, value: &Value| match value {
        Value::Reg(reg) => known.get(reg).or(outer.get(reg)).copied(),
        Value::Const(constant) => Some(*constant),
    };
    let mut carried: Vec<Option<Const>> = inst.args.iter().map(|value| get(outer, value)).collect();
    for trips in 0..=TRIP_LIMIT {
        let mut known: Known =
            head.params.iter().zip(&carried).filter_map(|(&reg, value)| Some((reg, (*value)?))).collect();
        for inst in head.insts.iter().chain(&body.insts).filter(|inst| inst.op.is_pure()) {
            let args: Option<Vec<Const>> = inst.args.iter().map(|value| get(&known, value)).collect();
            let result = args.and_then(|args| evaluate(inst.op, inst.results[0].ty, &args));
            known.extend(result.map(|result| (inst.results[0], result)));
        }
        if get(&known, &head.yields[0])?.bits == 0 {
            return Some(trips);
        }
        carried = body.yields.iter().map(|value| get(&known, value)).collect();
    }
    None
}
