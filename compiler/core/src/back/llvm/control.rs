//! Emits blocks, branches and loops. Where the lanes disagree on a condition, both sides run, each under its own mask.

use inkwell::IntPredicate::UGT;
use inkwell::values::InstructionOpcode::{And, Mul, Or};

use super::emit::Val;
use super::lanes::Vectoriser;
use crate::analysis::simd::shapes::UNIFORM;
use crate::ir::{Binary, Block, Inst, Memory, Op, Value};
use crate::passes::simd::groups;
use crate::passes::simd::privatise::is_sum;

/// The most anchors that an inner block inherits, which keeps the time linear.
const MOST_ANCHORS: usize = 64;

impl<'a, 'c> Vectoriser<'a, 'c> {
    pub fn block(&mut self, block: &'a Block) {
        self.insts(&block.insts);
    }

    pub fn insts(&mut self, insts: &'a [Inst]) {
        use Op::*;
        let (steps, mut failing) = (groups::steps(insts, self.body, self.buffers), None);
        for (position, step) in steps.iter().enumerate() {
            let inst = step[0];
            let has_effect = |inst: &Inst| matches!(inst.op.written(), Some(Memory::Buffer(_)));
            if self.retreat.is_some() && inst.op != If && inst.any(&has_effect) {
                self.retreat = None;
            }
            let results = match inst.op {
                Load(memory) if self.is_short(memory) => vec![self.load_short(memory, inst)],
                Store(memory) if self.is_short(memory) => self.store_short(memory, inst),
                // The lanes of a team run in step, and no other thread has the tile's memory.
                Barrier => continue,
                Atomic(_, Memory::Tile) if is_sum(inst) => self.write(Memory::Tile, step),
                Load(memory) => {
                    self.load(memory, step);
                    continue;
                }
                Declare(local) => self.declare(local),
                Store(memory) => self.write(memory, step),
                Atomic(_, memory) if self.body.plan.is_private(inst) => self.write(memory, step),
                Atomic(op, memory) => self.atomic(op, memory, inst),
                Check(site) => {
                    let next = steps[position + 1..].iter().map(|step| step[0]).find(|next| !next.op.is_pure());
                    failing = self.check(site, inst, failing, !next.is_some_and(Inst::is_check));
                    continue;
                }
                Crowded => vec![self.is_crowded()],
                FirstLane => vec![self.e.extract(self.vector(inst.args[0]), self.first_lane(self.mask))],
                If => self.branch(inst),
                Loop => self.repeat(inst),
                Locate(_) | Par | InnerPar | Order(_) | Launch(_) | Fetch(_) | Swap(..) | Hint | Peek(_) => {
                    unreachable!("`{}` is not in tasks", inst.op)
                }
                _ if let Some(bits) = self.widths.get(inst.results[0]) => vec![self.short_arithmetic(inst, bits)],
                _ if let Some(word) = self.shapes.first_lane(inst.results[0].into()) => vec![self.e.int(word)],
                Unary(_) | Binary(_) | Fma | Select | Convert | Bitcast | Join | Low | High => {
                    vec![self.arithmetic(inst)]
                }
            };
            self.define(&inst.results, &results);
        }
    }

    /// Runs an inner block with `mask` as the active lanes.
    fn masked(&mut self, mask: Val<'c>, block: &'a Block) {
        let outer = (self.mask, self.is_full, std::mem::take(&mut self.anchors));
        if mask == self.mask {
            self.anchors.extend(outer.2.iter().take(MOST_ANCHORS).map(|(&family, anchor)| (family, anchor.clone())));
        } else {
            (self.mask, self.is_full) = (mask, false);
        }
        let known = self.computed.len();
        self.block(block);
        self.computed.drain(known..).for_each(|scalar| self.scalars[scalar] = None);
        (self.mask, self.is_full, self.anchors) = outer;
    }

    fn branch(&mut self, inst: &'a Inst) -> Vec<Val<'c>> {
        let e = self.e;
        if self.shapes.get(inst.args[0]) == UNIFORM {
            return e.either(self.held(inst.args[0]), |holds| {
                let block = &inst.blocks[usize::from(!holds)];
                self.masked(self.mask, block);
                self.flowing_into(&inst.results, &block.yields)
            });
        }
        // A branch with no `else` usually guards against the edge of a field, so the interior body assumes that it is
        // taken.
        if inst.blocks[1].insts.is_empty() && self.insist(inst.args[0]) {
            self.masked(self.mask, &inst.blocks[0]);
            return self.flowing_into(&inst.results, &inst.blocks[0].yields);
        }
        let condition = self.vector(inst.args[0]);
        // With one side empty, the blends are skipped along with the other.
        if let [block, Block { insts, yields, .. }] = &*inst.blocks
            && insts.is_empty()
        {
            let (mask, kept) = (e.op(And, self.mask, condition), self.flowing_into(&inst.results, yields));
            let is_rare = matches!(&*block.insts, [only] if only.op.is_transcendental());
            if let Some(retreat) = self.retreat.filter(|_| is_rare) {
                self.retreat_unless(self.none(mask), retreat);
                return kept;
            }
            return e.either(if is_rare { e.likely(self.none(mask)) } else { self.none(mask) }, |skipped| {
                if skipped {
                    return kept.clone();
                }
                self.masked(mask, block);
                let found = self.flowing_into(&inst.results, &block.yields);
                found.into_iter().zip(&kept).map(|(new, &old)| self.blend(condition, new, old)).collect()
            });
        }
        let [then, otherwise] =
            [(condition, &inst.blocks[0]), (e.not(condition), &inst.blocks[1])].map(|(taken, block)| {
                if block.insts.is_empty() {
                    return self.flowing_into(&inst.results, &block.yields);
                }
                let mask = e.op(And, self.mask, taken);
                e.either(self.none(mask), |skipped| {
                    if skipped {
                        return self.zeros(&inst.results);
                    }
                    self.masked(mask, block);
                    self.flowing_into(&inst.results, &block.yields)
                })
            });
        then.into_iter().zip(otherwise).map(|(a, b)| self.blend(condition, a, b)).collect()
    }

    /// Tests whether more than three quarters of the lanes that entered a loop are still active.
    fn is_crowded(&self) -> Val<'c> {
        let (e, entrants) = (self.e, self.entrants.expect("it stands in the head of a loop"));
        e.compare(UGT, e.op(Mul, self.count(self.mask), e.int(4)), e.op(Mul, self.count(entrants), e.int(3)))
    }

    /// Splits a condition into the uniform and the varying terms of its conjunction.
    fn conjuncts(&self, condition: Value) -> [Vec<Value>; 2] {
        let definition = condition.reg().and_then(|reg| self.definitions[reg.index()]);
        let tests = definition
            .filter(|inst| inst.op == Op::Binary(Binary::And))
            .map_or(vec![condition], |and| and.args.to_vec());
        <(Vec<_>, Vec<_>)>::into(tests.into_iter().partition(|&test| self.shapes.get(test) == UNIFORM))
    }

    /// Emits a loop. A lane that has left it goes on computing, but has no effect. Only the results are blended, which
    /// keeps blends out of the dependency chain from one iteration to the next.
    fn repeat(&mut self, inst: &'a Inst) -> Vec<Val<'c>> {
        let (e, head, body) = (self.e, &inst.blocks[0], &inst.blocks[1]);
        let diverges = self.shapes.diverges(inst);
        let state = if diverges { [vec![self.mask], self.zeros(&inst.results)].concat() } else { Vec::new() };
        let start = e.join(&[self.flowing_into(&head.params, &inst.args), state].concat());
        let carried = start.values();
        self.define(&head.params, &carried);
        let state = &carried[head.params.len()..];

        let mut mask = state.first().copied().unwrap_or(self.mask);
        self.entrants = Some(self.mask);
        self.masked(mask, head);
        let mut results = self.flowing_into(&inst.results, &head.yields[1..]);
        let ends = if diverges {
            results.iter_mut().zip(&state[1..]).for_each(|(new, &kept)| *new = self.blend(mask, *new, kept));
            let [shared, own] = self.conjuncts(head.yields[0]);
            mask = own.into_iter().fold(mask, |mask, test| e.op(And, mask, self.vector(test)));
            shared.into_iter().fold(self.none(mask), |ends, test| e.op(Or, ends, e.not(self.held(test))))
        } else {
            e.not(self.held(head.yields[0]))
        };
        let [after, inside] = e.fork(ends);
        e.enter(inside);
        self.masked(mask, body);
        let state = if diverges { [&[mask], &*results].concat() } else { Vec::new() };
        e.jump_to(&start, &[self.flowing_into(&head.params, &body.yields), state].concat());
        e.enter(after);
        results
    }
}
