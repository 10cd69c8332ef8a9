//! Lowers loops, serial and parallel.

use eddy_syntax::{ExprKind, Header, PatId};

use super::chains::{Operand, Reach};
use super::counted::Counted;
use super::*;
use crate::ir::Arithmetic;

impl Lowerer<'_> {
    pub(super) fn repeat(&mut self, header: &Header, body: ExprId, next: Option<LabelId>) -> Flow {
        let body = |s: &mut Self| s.labelled(next, &Ty::unit(), |s| s.expr(body)).map(drop);
        match *header {
            Header::Forever => {
                self.serial(|_| Ok(true.into()), body)?;
                Err(Stop::Diverged)
            }
            Header::While(condition) => self.serial(|s| s.scalar(condition), body),
            Header::For { pat, source: id, parallel } => {
                let instance = self.instance();
                let source = Operand { value: self.expr(id)?, ty: instance.ty(id).clone() };
                let item_ty = source.item();
                if parallel {
                    if source.reach(false) == Reach::InOrder {
                        return self.fail(
                            "each item of a `par` loop must follow from its position; test the items in the loop",
                        );
                    }
                    let counted = self.counted(&source)?;
                    self.require_end(&counted);
                    return self.parallel(pat, &item_ty, &counted, &body);
                }
                // In Rust such a loop uses the range up, which a kernel would not do.
                if source.ty.is_pointer() && source.ty.autoderef().kind == Kind::NdRange {
                    return self.fail("a kernel cannot advance an `ndrange` that it keeps; loop over its `clone`");
                }
                let iteration = |s: &mut Self, item| s.bind(pat, item, &item_ty).and_then(|()| body(s));
                // The library's own loops are over a vector's components, so they are always unrolled. An iterator in a
                // variable is the user's.
                let is_given = matches!(instance.definition.ast[id].kind, ExprKind::Var(_)) && source.chain().is_some();
                if instance.definition.origin == Origin::Library && !is_given {
                    let counted = self.counted(&source)?;
                    if let [Value::Const(count)] = *counted.counts {
                        return (0..count.word()).try_for_each(|index| {
                            let item = self.item(&counted.item, &[index.into()])?;
                            iteration(self, item)
                        });
                    }
                }
                self.for_each(&source, &iteration)
            }
        }
    }

    /// Lowers a loop that ends when its condition fails or its body jumps out.
    fn serial(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Flow<Value>,
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (running, first) = (self.flag(true.into()), self.jumps.len());
        self.b.forget_all();
        self.b.open();
        let still_running = self.get(running);
        self.branch(still_running, |s| condition(s).map(|holds| s.set(running, holds)), |_| Ok(()))?;
        let holds = self.get(running);
        self.b.open();
        self.contained(body)?;
        let stays = self.none_taken(first);
        self.set(running, stays);
        let body = self.b.close(Vec::new());
        let head = self.b.close(vec![holds]);
        self.b.repeat(Vec::new(), head, body);
        self.guard(first);
        Ok(())
    }

    /// Lowers a nest of serial loops, one for each of `counts`. `outer` holds the counters of the enclosing ones.
    pub(super) fn nest(
        &mut self,
        counts: &[Value],
        outer: &[Value],
        iteration: &dyn Fn(&mut Self, &[Value]) -> Flow,
    ) -> Flow {
        let Some((&count, inner)) = counts.split_first() else { return iteration(self, outer) };
        let step = |s: &mut Self, index: Value| s.nest(inner, &[outer, &[index]].concat(), iteration);
        let counter = self.flag(0_u32.into());
        let in_range = |s: &mut Self| {
            let index = s.get(counter);
            Ok(s.b.binary(Binary::Lt, index, count))
        };
        self.serial(in_range, |s| {
            let index = s.get(counter);
            let next = s.b.binary(Binary::Add, index, 1_u32);
            s.set(counter, next);
            step(s, index)
        })
    }

    /// Lowers a `par` loop. The innermost axis is the one along which the field's elements are adjacent in memory,
    /// since SIMD lanes and the invocations of a workgroup follow it.
    fn parallel(&mut self, pat: PatId, item_ty: &Ty, counted: &Counted, body: &dyn Fn(&mut Self) -> Flow) -> Flow {
        self.check_nesting()?;
        let dense = |s: &mut Self, layout: Layout| {
            let (run, axes) = (s.start_run(), layout.ordered(&[0, 1, 2][..counted.counts.len()]));
            s.par_loop(&layout.ordered(&counted.counts), &|s, ordered| {
                let mut counts = ordered.to_vec();
                axes.iter().zip(ordered).for_each(|(&axis, &count)| counts[axis] = count);
                let number = s.b.row_major(&counts, &counted.counts);
                s.in_iteration(run, number, |s| {
                    let item = s.item(&counted.item, &counts)?;
                    s.bind(pat, item, item_ty).and_then(|()| body(s))
                })
            })
        };
        let Some(field) = &counted.field else { return dense(self, Layout::PLAIN) };
        let layouts = Vec::from_iter(fields::candidates(field).iter().map(|id| self.buffers[id.index()].layout));
        if layouts.iter().all(|layout| layout.tree.is_none()) {
            return dense(self, layouts[0]);
        }
        if self.par.is_some() {
            return self.fail("a `par` loop over a sparse field cannot be inside another; make one of them serial");
        }
        let iteration = |s: &mut Self, indices: &[Value]| {
            s.par.as_mut().expect("this is its body").indices = indices.to_vec();
            s.pat(pat, Place::value(leaves(indices.iter().copied())), item_ty, false)?;
            body(s)
        };
        let over = |s: &mut Self, buffer: BufferId| match s.buffers[buffer.index()].layout {
            Layout { tree: Some(_), .. } => s.over_active(buffer, &iteration),
            layout => dense(s, layout),
        };
        self.with_buffer(field, &|s, buffer| over(s, buffer).map(|()| Vec::new())).map(drop)
    }

    /// Faults with `message` if a loop has more iterations than `most`. A GPU numbers them in 32 bits, and every backend has
    /// the same limit.
    pub(super) fn require_at_most(&mut self, counts: &[Value], most: u32, message: String) {
        let (mut room, mut empty) = (Value::from(most), Value::from(false));
        for &count in counts {
            let (divisor, is_zero) =
                (self.b.binary(Binary::Max, count, 1_u32), self.b.binary(Binary::Eq, count, 0_u32));
            (room, empty) = (self.b.binary(Binary::Div, room, divisor), self.b.binary(Binary::Or, empty, is_zero));
        }
        let has_room = self.b.binary(Binary::Ne, room, 0_u32);
        let fits = self.b.binary(Binary::Or, has_room, empty);
        self.require(fits, &[message], &[]);
    }
}
