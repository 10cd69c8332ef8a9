//! Forward mode. Each active value gets a *tangent*, its derivative along one direction of the inputs, which is computed
//! right beside it.

use rustc_hash::FxHashMap;

use super::interface::Interface;
use super::{Activity, Request, Sweep, rules};
use crate::ir::*;
use crate::program::Lowered;

pub fn tangent(source: &Lowered, request: &Request, activity: &Activity) -> Lowered {
    let (body, word) = (&source.function.body, Value::from(0_u32));
    let pass = Tangent { activity, interface: Interface::default(), tangents: FxHashMap::default() };
    let mut r = Rewriter::new(&source.function, pass);
    r.pass.interface = Interface::new(&mut r, source, request, Sweep::Tangent);
    for &(param, index) in &request.arguments {
        let (memory, element) = r.pass.interface.derivative(&mut r.b, index);
        let tangent = r.b.load(memory, element, word, Type::F32);
        r.pass.tangents.insert(body.params[param], tangent);
    }
    r.inline(body);
    for (index, &value) in request.result.iter().flat_map(|&first| (first..).zip(&body.yields)) {
        if value.ty().is_float() {
            let (memory, element) = r.pass.interface.derivative(&mut r.b, index);
            r.b.store(memory, element, word, r.pass.of(value));
        }
    }
    r.pass.interface.finish(source, r.b, Sweep::Tangent)
}

struct Tangent<'a> {
    activity: &'a Activity,
    interface: Interface,
    tangents: FxHashMap<Reg, Value>,
}

impl Tangent<'_> {
    fn of(&self, value: Value) -> Value {
        value.reg().and_then(|reg| self.tangents.get(&reg)).copied().unwrap_or(value.ty().zero())
    }

    /// The tangents of those of `values` that flow into the active ones of `regs`.
    fn flowing(&self, regs: &[Reg], values: &[Value]) -> Vec<Value> {
        let pairs = regs.iter().zip(values).filter(|&(&reg, _)| self.activity.is_active(reg));
        pairs.map(|(_, &value)| self.of(value)).collect()
    }
}

impl Rewriter<Tangent<'_>> {
    /// Binds `regs` to the first of `values`, and gives the rest to the active ones as their tangents.
    fn bind_both(&mut self, regs: &[Reg], values: &[Value]) {
        self.bind(regs, values);
        let active = regs.iter().copied().filter(|&reg| self.pass.activity.is_active(reg));
        self.pass.tangents.extend(active.zip(values[regs.len()..].iter().copied()));
    }

    fn tangent_loop(&mut self, inst: &Inst) -> Vec<Value> {
        let (head, body) = (&inst.blocks[0], &inst.blocks[1]);
        let initial = [self.values(&inst.args), self.pass.flowing(&head.params, &inst.args)].concat();
        self.b.forget_all();
        self.b.open();
        let carried = Vec::from_iter(initial.iter().map(|value| self.b.param(value.ty())));
        self.bind_both(&head.params, &carried);
        let exit = [self.inline(head), self.pass.flowing(&inst.results, &head.yields[1..])].concat();
        self.b.open();
        let next = [self.inline(body), self.pass.flowing(&head.params, &body.yields)].concat();
        self.b.close_loop(initial, exit, next)
    }

    /// Emits what a simple instruction does to the tangents, and gives that of its result.
    fn differentiate(&mut self, inst: &Inst) -> Option<Value> {
        let (activity, interface) = (self.pass.activity, &mut self.pass.interface);
        let shadow = activity.shadowed(inst).map(|memory| interface.shadows[&memory]);
        match (inst.op, shadow) {
            (Op::Declare(local), _) if activity.has_shadow(Memory::Local(local)) => {
                interface.declare_shadow(&mut self.b, local);
            }
            (Op::Swap(a, b), _) => interface.swap_shadows(&mut self.b, [a, b]),
            (op, Some(shadow)) => {
                let (element, word) = (self.value(inst.args[0]), self.value(inst.args[1]));
                match (op, inst.args.get(2)) {
                    (_, None) => return Some(self.b.load(shadow, element, word, Type::F32)),
                    (Op::Store(_), Some(&value)) => self.b.store(shadow, element, word, self.pass.of(value)),
                    (_, Some(&value)) if activity.is_active(value) => {
                        self.b.atomic(Atomic::Add, shadow, vec![element, word, self.pass.of(value)], &[]);
                    }
                    _ => {}
                }
            }
            (op, _) if op.is_pure() => {
                let active = rules::smooth_operands(inst).filter(|&k| activity.is_active(inst.args[k]));
                let terms = active.map(|k| rules::chain(self, inst, k, self.pass.of(inst.args[k]), inst.results[0].ty));
                return Vec::from_iter(terms).into_iter().reduce(|sum, term| self.b.binary(Binary::Add, sum, term));
            }
            _ => {}
        }
        None
    }
}

impl Hook for Tangent<'_> {
    fn inst(r: &mut Rewriter<Self>, inst: &Inst) {
        let results = match inst.op {
            Op::If => r.branch(inst, |r, side| [r.inline(side), r.pass.flowing(&inst.results, &side.yields)].concat()),
            Op::Loop => r.tangent_loop(inst),
            _ => {
                if inst.op == Op::Par {
                    r.b.forget_all();
                }
                r.copy(inst);
                let tangent = r.differentiate(inst);
                return r.pass.tangents.extend(inst.results.first().copied().zip(tangent));
            }
        };
        r.bind_both(&inst.results, &results);
    }
}
