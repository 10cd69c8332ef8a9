//! Lowers serial loops over any iterator. Each adapter wraps the loop's body in code of its own, and hands that to the
//! iterator before it. So `a.iter().filter(p)` becomes `for x in a { if p(&x) { body } }`.

use std::cell::RefCell;

use eddy_syntax::BinaryOp;

use super::chains::{Adapter, Chain, Operand, Reach};
use super::*;
use crate::front::Scalar;

type Body<'a, 'b> = &'a dyn Fn(&mut Lowerer<'b>, Leaves) -> Flow;

impl<'a> Lowerer<'a> {
    /// Lowers a serial loop that runs `body` on each item of `source`.
    pub(super) fn for_each(&mut self, source: &Operand, body: Body<'_, 'a>) -> Flow {
        if source.reach(false) > Reach::InOrder {
            return self.count_through(source, body);
        }
        let Some(Chain { adapter, operands }) = source.chain() else { return self.if_some(source, body) };
        match (adapter, &**operands) {
            (Adapter::Items, [inner]) => self.for_each(inner, body),
            (Adapter::Map | Adapter::Project, [inner, change]) => {
                self.for_each(inner, &|s, item| s.apply(change, vec![item]).and_then(|item| body(s, item)))
            }
            (Adapter::Filter, [inner, test]) => self.for_each(inner, &|s, item| {
                let holds = s.holds(test, &[&item])?;
                s.branch(holds, |s| body(s, item), |_| Ok(()))
            }),
            (Adapter::TakeWhile, [inner, test]) => self.leavable(|s, exit| {
                s.for_each(inner, &|s, item| {
                    let holds = s.holds(test, &[&item])?;
                    s.branch(holds, |s| body(s, item), |s| s.go_to(exit))
                })
            }),
            (Adapter::Enumerate, [inner]) => {
                let counter = self.local(&Scalar::Usize.into())?;
                self.for_each(inner, &|s, item| {
                    let number = s.update_size(BinaryOp::Add, &counter, sizes::Size::of(1))?;
                    body(s, [number, item].concat())
                })
            }
            (Adapter::Take, [inner, most]) => self.first_of(inner, most.word(), &|s, _, item| body(s, item), |_| {}),
            (Adapter::Skip, [inner, skipped]) => self.passing_over(inner, skipped.word(), 0_u32.into(), body),
            (Adapter::StepBy, [inner, step]) => {
                let between = self.b.binary(Binary::Sub, step.word(), 1_u32);
                self.passing_over(inner, 0_u32.into(), between, body)
            }
            (Adapter::Zip, [a, b]) => self.zip(a, b, body),
            (Adapter::Chain, [a, b]) => self.for_each(a, body).and_then(|()| self.for_each(b, body)),
            (&Adapter::Flatten { reversed }, [outer]) => self.for_each(outer, &|s, value| {
                let inner = Operand { value, ty: outer.item() };
                s.for_each(&if reversed { Adapter::Rev.on(inner, None) } else { inner }, body)
            }),
            (Adapter::Rev, [inner]) => self.reversed(inner).and_then(|reversed| self.for_each(&reversed, body)),
            _ => self.fail("in a kernel `cycle` must come before any adapter that has a closure, and before `chain`"),
        }
    }

    /// Lowers a loop over an `Option`, or over a reference to one.
    fn if_some(&mut self, source: &Operand, body: Body<'_, 'a>) -> Flow {
        let (place, ty) = Place::value(source.value.clone()).autoderef(&source.ty);
        let (place, is_some) = self.variant_test(place, ty, 1)?;
        let item = |s: &mut Self| match place.part(ty, 1) {
            value if source.ty.is_pointer() => Ok(vec![value.borrow()]),
            value => s.read(&value, ty.part(1)),
        };
        self.branch(is_some, |s| item(s).and_then(|item| body(s, item)), |_| Ok(()))
    }

    /// Runs `body` on the first `most` items and their positions, and takes no further item. `at_most` runs if there were
    /// that many.
    fn first_of(
        &mut self,
        source: &Operand,
        most: Value,
        body: &dyn Fn(&mut Self, Value, Leaves) -> Flow,
        at_most: impl Fn(&mut Self),
    ) -> Flow {
        let (counter, wants_any) = (self.flag(0_u32.into()), self.b.binary(Binary::Ne, most, 0_u32));
        let run = |s: &mut Self, exit| {
            s.for_each(source, &|s, item| {
                let position = s.get(counter);
                let taken = s.b.binary(Binary::Add, position, 1_u32);
                s.set(counter, taken);
                body(s, position, item)?;
                let is_last = s.b.binary(Binary::Eq, taken, most);
                let stop = |s: &mut Self| {
                    at_most(s);
                    s.go_to(exit)
                };
                s.branch(is_last, stop, |_| Ok(()))
            })
        };
        let none = |s: &mut Self| {
            at_most(s);
            Ok(())
        };
        self.branch(wants_any, |s| s.leavable(run), none)
    }

    /// Leaves out `before` items at the start, and `between` items after each that `body` gets.
    fn passing_over(&mut self, source: &Operand, before: Value, between: Value, body: Body<'_, 'a>) -> Flow {
        let counter = self.flag(before);
        self.for_each(source, &|s, item| {
            let left = s.get(counter);
            let (is_due, fewer) = (s.b.binary(Binary::Eq, left, 0_u32), s.b.binary(Binary::Sub, left, 1_u32));
            let next = s.b.select(is_due, between, fewer);
            s.set(counter, next);
            s.branch(is_due, |s| body(s, item), |_| Ok(()))
        })
    }

    /// Loops over one side of a `zip`, and computes the other side's item from its position.
    fn zip(&mut self, a: &Operand, b: &Operand, body: Body<'_, 'a>) -> Flow {
        let leads = b.reach(false) > Reach::InOrder;
        // The first side's effects must come first.
        if !leads && a.reach(false) != Reach::Freely {
            return self.fail(
                "a kernel cannot `zip` these, since the second has an adapter such as `filter` or `chain`, and the first \
                 has one too, or a closure; zip first, and adapt the pairs",
            );
        }
        let (leader, follower) = if leads { (a, self.one_axis(b)?) } else { (b, self.one_axis(a)?) };
        let pair = |s: &mut Self, position, item| {
            let other = s.item(&follower.item, &[position])?;
            body(s, if leads { [item, other] } else { [other, item] }.concat())
        };
        self.first_of(leader, follower.counts[0], &pair, |s| s.require_end(&follower))
    }

    /// An iterator that does what `source.rev()` does, with the `rev` moved one step towards the collection.
    fn reversed(&mut self, source: &Operand) -> Flow<Operand> {
        let Some(Chain { adapter, operands }) = source.chain() else { return Ok(source.clone()) };
        let back = |inner: &Operand| Adapter::Rev.on(inner.clone(), None);
        // Runs backwards over the first `count` items.
        let back_from = |s: &mut Self, inner: &Operand, count: Value| {
            let length = s.length(inner)?;
            let surplus = s.b.binary(Binary::Sub, length, count);
            Flow::Ok(if inner.reach(true) > Reach::InOrder && surplus == 0_u32.into() {
                back(inner)
            } else {
                Adapter::Skip.on(back(inner), Some(surplus))
            })
        };
        Ok(match (adapter, &**operands) {
            (Adapter::Rev, [inner]) => inner.clone(),
            (Adapter::Items | Adapter::Map | Adapter::Project | Adapter::Filter, [inner, rest @ ..]) => {
                adapter.of([&[back(inner)], rest].concat(), source.item())
            }
            (&Adapter::Flatten { reversed }, [outer]) => {
                Adapter::Flatten { reversed: !reversed }.of([back(outer)], source.item())
            }
            (Adapter::Chain, [a, b]) => adapter.of([back(b), back(a)], source.item()),
            (Adapter::Take, [inner, _]) => {
                let count = self.length(source)?;
                Adapter::Take.on(back_from(self, inner, count)?, Some(count))
            }
            (Adapter::Skip, [inner, _]) => Adapter::Take.on(back(inner), Some(self.length(source)?)),
            (Adapter::StepBy, [inner, step]) => {
                let length = self.length(inner)?;
                let last = self.b.binary(Binary::Sub, length, 1_u32);
                let surplus = self.b.binary(Binary::Rem, last, step.word());
                Adapter::StepBy.on(Adapter::Skip.on(back(inner), Some(surplus)), Some(step.word()))
            }
            (Adapter::Enumerate, [inner]) => {
                let bounds = [0_u32.into(), self.length(inner)?].map(Operand::size);
                let numbers = Adapter::Range { inclusive: false }.of(bounds, Scalar::Usize.into());
                Adapter::Zip.of([back(&numbers), back(inner)], source.item())
            }
            (Adapter::Zip, [a, b]) => {
                let count = self.length(source)?;
                adapter.of([back_from(self, a, count)?, back_from(self, b, count)?], source.item())
            }
            _ => return self.fail("this iterator cannot run backwards"),
        })
    }

    /// Gives the last item for which `replaces(&best, &item)` held, or the first item, as an `Option` of type `ty`.
    pub(super) fn best(&mut self, source: &Operand, replaces: &Operand, ty: &Ty) -> Flow<Leaves> {
        let (item_ty, has_one) = (ty.part(1), self.flag(false.into()));
        let plain = item_ty.is_plain().then(|| self.local(item_ty)).transpose()?;
        let exits = RefCell::new(self.exits());
        let best = |s: &mut Self| match &plain {
            Some(place) => s.read(place, item_ty),
            None => s.exit_value(&exits.borrow()),
        };
        self.for_each(source, &|s, item| {
            if plain.is_none() {
                // In an outer loop the first of two such places could not see what the second has kept.
                if !exits.borrow().is_empty() && source.has(|adapter| matches!(adapter, Adapter::Flatten { .. })) {
                    return s
                        .fail("a kernel cannot keep a reference from these nested iterators; use `copied()` first");
                }
                s.reserve_exit(&mut exits.borrow_mut(), &item);
                s.b.forget_all();
            }
            let compare =
                |s: &mut Self| best(s).and_then(|best| s.holds(replaces, &[&best, &item])).map(|it| leaves([it]));
            let is_later = s.get(has_one);
            let is_better = s.choose(is_later, &Scalar::Bool.into(), compare, |_| Ok(leaves([true.into()])))?;
            let keep = |s: &mut Self| {
                s.set(has_one, true.into());
                match &plain {
                    Some(place) => s.write(place, &item),
                    None => {
                        s.take_exit(&exits.borrow());
                        Ok(())
                    }
                }
            };
            s.branch(words(&is_better)[0], keep, |_| Ok(()))
        })?;
        let has_one = self.get(has_one);
        self.choose(has_one, ty, |s| Ok([leaves([true.into()]), best(s)?].concat()), |_| Ok(user_types::zeros(ty)))
    }
}
