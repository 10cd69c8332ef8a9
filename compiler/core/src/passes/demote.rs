//! Makes atomics plain where only one iteration can reach the element.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// In each `par`, demotes the atomics on every field that is accessed at one element only, when
/// no two iterations have the same one: `p[i].x += v` becomes a load, an add and a store.
pub fn demote(function: &Function) -> Option<Function> {
    let pass = Demote::new(function);
    let is_on = |inst: &Inst, buffer| matches!(inst.op, Op::Atomic(_, memory) if memory == Memory::Buffer(buffer));
    let demotes = |par: &Inst| pass.owned_in(par).into_iter().any(|buffer| par.any(&|inst| is_on(inst, buffer)));
    function.body.any(&|inst| inst.op == Op::Par && demotes(inst)).then(|| rewrite(function, pass))
}

pub struct Demote<'a> {
    definitions: Vec<Option<&'a Inst>>,
    /// The fields to demote in the `par` being copied.
    owned: Vec<BufferId>,
}

impl Hook for Demote<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        match inst.op {
            Op::Par => {
                r.pass.owned = r.pass.owned_in(inst);
                r.copy(inst);
            }
            Op::Atomic(op, memory @ Memory::Buffer(buffer)) if r.pass.owned.contains(&buffer) => {
                let args = r.values(&inst.args);
                let old = r.b.modify(op, memory, &args);
                r.bind(&inst.results, &[old]);
            }
            _ => r.copy(inst),
        }
    }
}

impl<'a> Demote<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { definitions: function.definitions(), owned: Vec::new() }
    }

    /// The fields of which each iteration touches one element, and no other iteration that one.
    pub fn owned_in(&self, par: &Inst) -> Vec<BufferId> {
        let body = &par.blocks[0];
        let mut inner = FxHashSet::default();
        par.defines(&mut |reg| _ = inner.insert(reg));
        let is_own = |element: Value| {
            let locate = self.definition(element).filter(|inst| matches!(inst.op, Op::Locate(_)));
            let coordinates = locate.map_or(&[][..], |inst| &inst.args[..inst.args.len() / 2]);
            body.params.iter().all(|&index| coordinates.iter().any(|&c| self.shifted(c, &inner) == index.into()))
        };
        let owned = buffer_accesses(body).into_iter().filter(|(_, accesses)| {
            accesses.iter().all(|access| access.args[0] == accesses[0].args[0]) && is_own(accesses[0].args[0])
        });
        owned.map(|(buffer, _)| buffer).collect()
    }

    fn definition(&self, value: Value) -> Option<&Inst> {
        self.definitions[value.reg()?.index()]
    }

    /// What is left of `value` without casts, and without terms that all iterations share.
    fn shifted(&self, value: Value, inner: &FxHashSet<Reg>) -> Value {
        let is_shared = |value: Value| value.reg().is_none_or(|reg| !inner.contains(&reg));
        match self.definition(value).filter(|_| value.ty().is_integer()).map(|inst| (inst.op, &*inst.args)) {
            Some((Op::Bitcast, &[x])) => self.shifted(x, inner),
            Some((Op::Binary(Binary::Add | Binary::Sub), &[x, y] | &[y, x])) if is_shared(y) => self.shifted(x, inner),
            _ => value,
        }
    }
}
