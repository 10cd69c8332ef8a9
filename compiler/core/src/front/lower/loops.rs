//! Loops. Every `for` counts from zero, and computes its item from the count.

use eddy_syntax::{Header, PatId, Sequence};

use super::*;
use crate::Grid;

const UNCOUNTABLE: &str = "a kernel's loop cannot run 2^32 times";

/// What a `for` loop runs over.
struct Counted {
    /// The trip count along each axis.
    counts: Vec<Value>,
    item: Item,
    item_ty: Ty,
    /// The field whose indices these are.
    field: Option<Place>,
}

/// How an item follows from the counts.
enum Item {
    /// The first item, plus the counts.
    Offset(Vec<Value>),
    Element {
        array: Place,
        ty: Ty,
        borrowed: bool,
    },
    /// The inner item at `start + count * step`.
    Strided {
        inner: Box<Item>,
        start: Value,
        step: Value,
    },
    Numbered(Box<Item>),
}

impl Lowerer<'_> {
    pub(super) fn repeat(&mut self, header: &Header, body: ExprId, next: Option<LabelId>) -> Flow {
        let body = |s: &mut Self| s.labelled(next, &Ty::unit(), |s| s.expr(body)).map(drop);
        match header {
            Header::Forever => {
                self.serial(|_| Ok(true.into()), body)?;
                Err(Stop::Diverged)
            }
            Header::While(condition) => self.serial(|s| s.scalar(*condition), body),
            Header::For { pat, sequence, parallel } => {
                let counted = self.sequence(sequence)?;
                let iteration =
                    |s: &mut Self, counts: &[Value]| s.bind_item(*pat, &counted, counts).and_then(|()| body(s));
                match parallel {
                    true => self.parallel(*pat, &counted, &body),
                    false => self.nest(&counted.counts, &[], &iteration),
                }
            }
        }
    }

    /// A loop that ends when its condition fails or its body jumps out.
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

    /// One serial loop for each of `counts`, inside those whose counters are `outer`.
    fn nest(&mut self, counts: &[Value], outer: &[Value], iteration: &dyn Fn(&mut Self, &[Value]) -> Flow) -> Flow {
        let Some((&count, inner)) = counts.split_first() else { return iteration(self, outer) };
        let step = |s: &mut Self, index: Value| s.nest(inner, &[outer, &[index]].concat(), iteration);
        // The library loops over a vector's components only.
        if let (Origin::Library, Some(count)) = (self.instance().definition.origin, count.constant()) {
            return (0..count.word()).try_for_each(|index| step(self, index.into()));
        }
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

    /// The lanes of a vector, and the invocations of a workgroup, follow a field's fastest axis.
    fn parallel(&mut self, pat: PatId, counted: &Counted, body: &dyn Fn(&mut Self) -> Flow) -> Flow {
        self.refuse_nested_par()?;
        let dense = |s: &mut Self, layout: Layout| {
            let (run, axes) = (s.start_run(), layout.ordered(&[0, 1, 2][..counted.counts.len()]));
            s.par_loop(&layout.ordered(&counted.counts), &|s, ordered| {
                let mut counts = ordered.to_vec();
                axes.iter().zip(ordered).for_each(|(&axis, &count)| counts[axis] = count);
                let number = s.b.row_major(&counts, &counted.counts);
                s.in_iteration(run, number, |s| s.bind_item(pat, counted, &counts).and_then(|()| body(s)))
            })
        };
        let Some(field) = &counted.field else { return dense(self, Layout::PLAIN) };
        let layouts = Vec::from_iter(fields::candidates(field).iter().map(|id| self.buffers[id.index()].layout));
        if layouts.iter().all(|layout| layout.tree.is_none()) {
            return dense(self, layouts[0]);
        }
        let iteration = |s: &mut Self, indices: &[Value]| {
            s.par.as_mut().expect("this is its body").indices = indices.to_vec();
            s.pat(pat, Place::value(leaves(indices.iter().copied())), &counted.item_ty, false)?;
            body(s)
        };
        let over = |s: &mut Self, buffer: BufferId| match s.buffers[buffer.index()].layout {
            Layout { tree: Some(_), .. } => s.over_active(buffer, &iteration),
            layout => dense(s, layout),
        };
        self.with_buffer(field, &|s, buffer| over(s, buffer).map(|()| Vec::new())).map(drop)
    }

    /// A GPU numbers the iterations in 32 bits, and every backend has the same limit.
    pub(super) fn require_few_enough(&mut self, counts: &[Value]) {
        let (mut room, mut empty) = (Value::from(Grid::MAX_ITERATIONS), Value::from(false));
        for &count in counts {
            let (divisor, is_zero) =
                (self.b.binary(Binary::Max, count, 1_u32), self.b.binary(Binary::Eq, count, 0_u32));
            (room, empty) = (self.b.binary(Binary::Div, room, divisor), self.b.binary(Binary::Or, empty, is_zero));
        }
        let has_room = self.b.binary(Binary::Ne, room, 0_u32);
        let fits = self.b.binary(Binary::Or, has_room, empty);
        self.require(fits, &[Grid::too_many()], &[]);
    }

    fn bind_item(&mut self, pat: PatId, counted: &Counted, counts: &[Value]) -> Flow {
        let item = self.item(&counted.item, counts)?;
        self.bind(pat, item, &counted.item_ty)
    }

    fn item(&mut self, item: &Item, counts: &[Value]) -> Flow<Leaves> {
        match item {
            Item::Offset(first) => {
                let offset = |(&first, &count): (&Value, &Value)| {
                    let count = self.b.cast(count, first.ty());
                    self.b.binary(Binary::Add, first, count)
                };
                Ok(leaves(first.iter().zip(counts).map(offset)))
            }
            Item::Element { array, ty, borrowed } => {
                let element = self.element(array, ty, counts[0])?;
                if *borrowed { Ok(vec![element.borrow()]) } else { self.read(&element, ty.inner()) }
            }
            Item::Strided { inner, start, step } => {
                let distance = self.b.binary(Binary::Mul, counts[0], *step);
                let count = self.b.binary(Binary::Add, *start, distance);
                self.item(inner, &[count])
            }
            Item::Numbered(inner) => Ok([leaves([counts[0]]), self.item(inner, counts)?].concat()),
        }
    }

    fn sequence(&mut self, sequence: &Sequence) -> Flow<Counted> {
        let instance = self.instance();
        match sequence {
            Sequence::Range { start, end, inclusive } => {
                let (item_ty, start, end) = (instance.ty(*start).clone(), self.scalar(*start)?, self.scalar(*end)?);
                if sizes::is_size(&item_ty) {
                    let is_countable = self.b.binary(Binary::Ne, end, u32::MAX);
                    self.require(is_countable, &[UNCOUNTABLE], &[]);
                }
                Ok(Counted {
                    counts: vec![self.count(start, end, *inclusive)],
                    item: Item::Offset(vec![start]),
                    item_ty,
                    field: None,
                })
            }
            Sequence::Value(source) => {
                let value = Place::value(self.expr(*source)?);
                self.collection(value, instance.ty(*source), instance.ty(*source).is_pointer())
            }
            Sequence::Borrowed { mutable, array } => {
                let place = self.place(*array, *mutable)?;
                self.collection(place, instance.ty(*array), true)
            }
            Sequence::Rev(inner) => {
                let (count, inner, item_ty) = self.one_axis(inner)?;
                let start = self.b.binary(Binary::Sub, count, 1_u32);
                Ok(Counted {
                    counts: vec![count],
                    item: Item::Strided { inner, start, step: u32::MAX.into() },
                    item_ty,
                    field: None,
                })
            }
            Sequence::StepBy(inner, step) => {
                let ((count, inner, item_ty), step) = (self.one_axis(inner)?, self.scalar(*step)?);
                let moves = self.b.binary(Binary::Ne, step, 0_u32);
                self.require(moves, &["assertion failed: step != 0"], &[]);
                let (whole, left) = (self.b.binary(Binary::Div, count, step), self.b.binary(Binary::Rem, count, step));
                let partial = self.b.binary(Binary::Min, left, 1_u32);
                let counts = vec![self.b.binary(Binary::Add, whole, partial)];
                Ok(Counted { counts, item: Item::Strided { inner, start: 0_u32.into(), step }, item_ty, field: None })
            }
            Sequence::Enumerate(inner) => {
                let (count, inner, item_ty) = self.one_axis(inner)?;
                let item_ty = Ty::tuple(vec![crate::front::Scalar::Usize.into(), item_ty]);
                Ok(Counted { counts: vec![count], item: Item::Numbered(inner), item_ty, field: None })
            }
        }
    }

    fn one_axis(&mut self, sequence: &Sequence) -> Flow<(Value, Box<Item>, Ty)> {
        match self.sequence(sequence)? {
            Counted { counts, item, item_ty, .. } if counts.len() == 1 => Ok((counts[0], Box::new(item), item_ty)),
            _ => self.fail("in a kernel an `ndrange` takes no `rev`, `step_by` or `enumerate`; use nested ranges"),
        }
    }

    fn collection(&mut self, place: Place, ty: &Ty, borrowed: bool) -> Flow<Counted> {
        let (place, ty) = place.autoderef(ty);
        let inner = ty.inner().clone();
        if ty.kind == Kind::Array {
            let (counts, item_ty) =
                (vec![(ty.length() as u32).into()], if borrowed { Ty::reference(inner) } else { inner });
            return Ok(Counted {
                counts,
                item: Item::Element { array: place, ty: ty.clone(), borrowed },
                item_ty,
                field: None,
            });
        }
        if ty.kind == Kind::Field {
            let (counts, item) = (self.extents(&place)?, Item::Offset(self.origin(&place)?));
            return Ok(Counted { counts, item, item_ty: ty.index(), field: Some(place) });
        }
        if ty.is_list() {
            // Its first members are its field and its length.
            let len = words(&self.read(&place.part(ty, 1).deref(), ty.part(1).inner())?)[0];
            let counts = vec![self.b.bitcast(len, Type::U32)];
            return Ok(Counted { counts, item: Item::Offset(vec![0.into()]), item_ty: inner.index(), field: None });
        }
        let bounds = words(&self.read(&place, ty)?);
        let (min, max) = bounds.split_at(bounds.len() / 2);
        let counts = min.iter().zip(max).map(|(&min, &max)| self.count(min, max, false)).collect();
        Ok(Counted { counts, item: Item::Offset(min.to_vec()), item_ty: inner, field: None })
    }

    /// The length of a range. A reversed one is empty.
    fn count(&mut self, start: Value, end: Value, inclusive: bool) -> Value {
        let any = self.b.binary(if inclusive { Binary::Le } else { Binary::Lt }, start, end);
        let raw = start.ty().raw();
        let [start, end] = [start, end].map(|bound| self.b.cast(bound, raw));
        let distance = self.b.binary(Binary::Sub, end, start);
        let mut count = self.b.cast(distance, Type::U32);
        if inclusive || raw.is_wide() {
            let fits = self.b.binary(Binary::Le, distance, Value::word(raw, u32::MAX - u32::from(inclusive)));
            let empty = self.b.unary(Unary::Not, any);
            let countable = self.b.binary(Binary::Or, fits, empty);
            self.require(countable, &[UNCOUNTABLE], &[]);
            count = self.b.binary(Binary::Add, count, u32::from(inclusive));
        }
        self.b.select(any, count, 0_u32.into())
    }
}
