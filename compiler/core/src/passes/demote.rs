//! Replaces atomics by plain loads and stores where only one iteration can reach the element.

use rustc_hash::FxHashSet;

use crate::analysis::Iterations;
use crate::analysis::polynomial::Polynomials;
use crate::ir::*;

/// Demotes a `par` loop's atomics on a field if no two iterations touch the same element of
/// that field. For example, `p[i].x += v` becomes a load, an addition and a store, unless the loop
/// also reads `p[i + 1]`. Gives `None` if there is no such atomic.
pub fn demote(function: &Function) -> Option<Function> {
    let (polynomials, mut demoted) = (Polynomials::of(function), FxHashSet::default());
    let is_atomic = |inst: &Inst| matches!(inst.op, Op::Atomic(..));
    for par in function.body.filter(|inst| inst.op == Op::Par && inst.any(&is_atomic)) {
        let iterations = Iterations::of(par, &polynomials);
        for accesses in iterations.shared.values().filter(|accesses| iterations.stride(accesses) == Some(1)) {
            demoted.extend(accesses.iter().filter(|inst| is_atomic(inst)).map(|inst| inst.id));
        }
        // The iterations of an inner loop share their tile's element. Only in the tile's variables can one have words of its own.
        for inner in par.blocks[0].filter(Inst::is_inner_par) {
            inner.walk(&mut |inst| _ = demoted.remove(&inst.id));
            let within = Iterations::of(inner, &polynomials);
            for (_, accesses) in within.shared.iter().filter(|(memory, _)| !iterations.shared.contains_key(memory)) {
                let writes = Vec::from_iter(accesses.iter().copied().filter(|inst| inst.op.written().is_some()));
                if !writes.is_empty() && within.own_words(&writes) {
                    demoted.extend(writes.iter().filter(|inst| is_atomic(inst)).map(|inst| inst.id));
                }
            }
        }
    }
    (!demoted.is_empty()).then(|| {
        rewrite_with(function, |r, inst| match inst.op {
            Op::Atomic(op, memory) if demoted.contains(&inst.id) => {
                // `r.b` builds the new function. Later uses of the atomic's result get the loaded value.
                let old = r.b.modify(op, memory, &r.values(&inst.args));
                r.bind(&inst.results, &[old]);
            }
            _ => r.copy(inst),
        })
    })
}
