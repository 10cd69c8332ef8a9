//! Lowers loops. Every `for` loop counts from zero, and computes its item from the counter. So `(a..b).rev()` runs `b -
//! a` times, and its item is `b - 1 - counter`.

use eddy_syntax::{Header, PatId, Sequence};

use super::*;
use crate::front::LangItem;
use crate::ir::Arithmetic;

const UNCOUNTABLE: &str = "a kernel's loop cannot run 2^32 times";

/// What a `for` loop runs over, as trip counts and a rule for the item.
struct Counted {
    /// The trip count along each axis.
    counts: Vec<Value>,
    item: Item,
    item_ty: Ty,
    /// The field whose indices the loop runs over, if any.
    field: Option<Place>,
}

impl Counted {
    /// A loop with one axis, which is not over a field.
    fn new(count: Value, item: Item, item_ty: Ty) -> Self {
        Self { counts: vec![count], item, item_ty, field: None }
    }
}

/// How the item of a loop follows from its counters.
enum Item {
    /// The item is this first item plus the counters.
    Offset(Vec<Value>),
    Element {
        array: Place,
        ty: Ty,
        borrowed: bool,
    },
    /// The item is the inner sequence's item at `start + counter * step`.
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
    fn nest(&mut self, counts: &[Value], outer: &[Value], iteration: &dyn Fn(&mut Self, &[Value]) -> Flow) -> Flow {
        let Some((&count, inner)) = counts.split_first() else { return iteration(self, outer) };
        let step = |s: &mut Self, index: Value| s.nest(inner, &[outer, &[index]].concat(), iteration);
        // The library's loops are over a vector's components, so they are always unrolled.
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

    /// Lowers a `par` loop. The innermost axis is the one along which the field's elements are adjacent in memory,
    /// since SIMD lanes and the invocations of a workgroup follow it.
    fn parallel(&mut self, pat: PatId, counted: &Counted, body: &dyn Fn(&mut Self) -> Flow) -> Flow {
        self.check_nesting()?;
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
        if self.par.is_some() {
            return self.fail("a `par` loop over a sparse field cannot be inside another; make one of them serial");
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
                Ok(Counted::new(self.count(start, end, *inclusive), Item::Offset(vec![start]), item_ty))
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
                Ok(Counted::new(count, Item::Strided { inner, start, step: u32::MAX.into() }, item_ty))
            }
            Sequence::StepBy(inner, step) => {
                let ((count, inner, item_ty), step) = (self.one_axis(inner)?, self.scalar(*step)?);
                let moves = self.b.binary(Binary::Ne, step, 0_u32);
                self.require(moves, &["assertion failed: step != 0"], &[]);
                let (whole, left) = (self.b.binary(Binary::Div, count, step), self.b.binary(Binary::Rem, count, step));
                let partial = self.b.binary(Binary::Min, left, 1_u32);
                let count = self.b.binary(Binary::Add, whole, partial);
                Ok(Counted::new(count, Item::Strided { inner, start: 0_u32.into(), step }, item_ty))
            }
            Sequence::Enumerate(inner) => {
                let (count, inner, item_ty) = self.one_axis(inner)?;
                let item_ty = Ty::tuple(vec![crate::front::Scalar::Usize.into(), item_ty]);
                Ok(Counted::new(count, Item::Numbered(inner), item_ty))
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
        let item_ty = ty.loop_item(borrowed).expect("the checker has found the item");
        let (place, ty) = place.autoderef(ty);
        if ty.kind == Kind::Array {
            let item = Item::Element { array: place, ty: ty.clone(), borrowed };
            return Ok(Counted::new((ty.length() as u32).into(), item, item_ty));
        }
        if ty.kind == Kind::Field {
            let (counts, item) = (self.extents(&place)?, Item::Offset(self.origin(&place)?));
            return Ok(Counted { counts, item, item_ty, field: Some(place) });
        }
        if ty.is(LangItem::List) {
            // The second member of a list is its length.
            let len = words(&self.read(&place.part(ty, 1).deref(), ty.part(1).inner())?)[0];
            return Ok(Counted::new(self.b.bitcast(len, Type::U32), Item::Offset(vec![0.into()]), item_ty));
        }
        let bounds = words(&self.read(&place, ty)?);
        let (min, max) = bounds.split_at(bounds.len() / 2);
        let counts = min.iter().zip(max).map(|(&min, &max)| self.count(min, max, false)).collect();
        Ok(Counted { counts, item: Item::Offset(min.to_vec()), item_ty, field: None })
    }

    /// The length of a range, which is zero if `end` is before `start`.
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
