//! Lowers the iterators whose items follow from their positions. A loop over one counts from zero, and computes its item
//! from the counter. So `(a..b).rev()` runs `b - a` times, and its item is `b - 1 - counter`.

use super::chains::{Adapter, Chain, Operand, Reach};
use super::*;
use crate::front::LangItem;

const UNCOUNTABLE: &str = "a kernel's loop cannot run 2^32 times";

/// What a loop runs over, as trip counts and a rule for the item.
pub struct Counted {
    /// The trip count along each axis.
    pub counts: Vec<Value>,
    pub item: Item,
    /// The field whose indices the loop runs over, if any.
    pub field: Option<Place>,
    /// Whether the iterator has more items than its count, which a word cannot exceed.
    is_endless: Value,
}

impl Counted {
    /// A loop with one axis, which ends and is not over a field.
    fn new(count: Value, item: Item) -> Self {
        Self { counts: vec![count], item, field: None, is_endless: false.into() }
    }
}

/// How the item of a loop follows from its counters.
pub enum Item {
    /// The item is this first item plus the counters.
    Offset(Vec<Value>),
    /// The item is an element of an array or a slice.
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
    /// The item is the inner sequence's item at the counter modulo this length.
    Wrapped(Box<Item>, Value),
    /// The counter is a row-major position among these counts of the inner sequence.
    Flattened(Box<Item>, Vec<Value>),
    Mapped(Box<Item>, Operand),
    Pair(Box<Item>, Box<Item>),
}

impl Lowerer<'_> {
    pub(super) fn item(&mut self, item: &Item, counts: &[Value]) -> Flow<Leaves> {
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
            Item::Wrapped(inner, length) => {
                let count = self.b.binary(Binary::Rem, counts[0], *length);
                self.item(inner, &[count])
            }
            Item::Flattened(inner, extents) => {
                let mut counts = vec![counts[0]];
                for &extent in extents[1..].iter().rev() {
                    let parts = [Binary::Div, Binary::Rem].map(|op| self.b.binary(op, counts[0], extent));
                    counts.splice(..1, parts);
                }
                self.item(inner, &counts)
            }
            Item::Mapped(inner, closure) => {
                let item = self.item(inner, counts)?;
                self.apply(closure, vec![item])
            }
            Item::Pair(a, b) => Ok([self.item(a, counts)?, self.item(b, counts)?].concat()),
        }
    }

    /// The counts and the items of `source`. The items are right only if its [`Reach`] says so.
    pub(super) fn counted(&mut self, source: &Operand) -> Flow<Counted> {
        let Some(Chain { adapter, operands }) = source.chain() else { return self.collection(source, false) };
        match (adapter, &**operands) {
            (&Adapter::Range { inclusive }, [start, end]) => {
                if sizes::is_size(&start.ty) {
                    let is_countable = self.b.binary(Binary::Ne, end.word(), u32::MAX);
                    self.require(is_countable, &[UNCOUNTABLE], &[]);
                }
                Ok(Counted::new(self.count(start.word(), end.word(), inclusive), Item::Offset(vec![start.word()])))
            }
            (Adapter::Range { .. }, [start]) => {
                let used = if sizes::is_size(&start.ty) { start.word() } else { 0_u32.into() };
                let count = self.b.binary(Binary::Sub, u32::MAX, used);
                Ok(Counted { is_endless: true.into(), ..Counted::new(count, Item::Offset(vec![start.word()])) })
            }
            (Adapter::Items, [inner]) if inner.chain().is_some() => self.counted(inner),
            (Adapter::Items, [inner]) => self.collection(inner, true),
            (Adapter::Map | Adapter::Project, [inner, closure]) => {
                let inner = self.counted(inner)?;
                Ok(Counted { item: Item::Mapped(inner.item.into(), closure.clone()), ..inner })
            }
            (Adapter::Zip, [a, b]) => {
                let (a, b) = (self.one_axis(a)?, self.one_axis(b)?);
                let count = self.b.binary(Binary::Min, a.counts[0], b.counts[0]);
                let both_go_on = [&a, &b].map(|side| {
                    let is_longer = self.b.binary(Binary::Lt, count, side.counts[0]);
                    self.b.binary(Binary::Or, side.is_endless, is_longer)
                });
                let either_is_endless = self.b.binary(Binary::Or, a.is_endless, b.is_endless);
                let is_endless = self.all(both_go_on.into_iter().chain([either_is_endless]));
                Ok(Counted { is_endless, ..Counted::new(count, Item::Pair(a.item.into(), b.item.into())) })
            }
            (_, [inner, rest @ ..]) => {
                let inner = self.one_axis(inner)?;
                self.adapted(*adapter, inner, rest)
            }
            _ => unreachable!("an adapter has operands"),
        }
    }

    fn adapted(&mut self, adapter: Adapter, sequence: Counted, operands: &[Operand]) -> Flow<Counted> {
        let (count, inner, mut is_endless) = (sequence.counts[0], Box::new(sequence.item), sequence.is_endless);
        let (count, item) = match (adapter, operands) {
            (Adapter::Enumerate, _) => (count, Item::Pair(Item::Offset(vec![0_u32.into()]).into(), inner)),
            (Adapter::Rev, _) => {
                (count, Item::Strided { inner, start: self.b.binary(Binary::Sub, count, 1_u32), step: u32::MAX.into() })
            }
            (Adapter::Take, [most]) => {
                let wants_more = self.b.binary(Binary::Lt, count, most.word());
                is_endless = self.b.binary(Binary::And, is_endless, wants_more);
                (self.b.binary(Binary::Min, count, most.word()), *inner)
            }
            (Adapter::Skip, [skipped]) => {
                let start = self.b.binary(Binary::Min, count, skipped.word());
                (self.b.binary(Binary::Sub, count, start), Item::Strided { inner, start, step: 1_u32.into() })
            }
            (Adapter::StepBy, [step]) => {
                let [whole, left] = [Binary::Div, Binary::Rem].map(|op| self.b.binary(op, count, step.word()));
                let partial = self.b.binary(Binary::Min, left, 1_u32);
                let count = self.b.binary(Binary::Add, whole, partial);
                (count, Item::Strided { inner, start: 0_u32.into(), step: step.word() })
            }
            (Adapter::Cycle, _) => {
                // An iterator that goes on after its count must not start again there.
                let is_finite = self.b.unary(Unary::Not, is_endless);
                self.require(is_finite, &[UNCOUNTABLE], &[]);
                is_endless = self.b.binary(Binary::Ne, count, 0_u32);
                (self.b.select(is_endless, u32::MAX.into(), count), Item::Wrapped(inner, count))
            }
            _ => return self.fail("the length of this iterator is not known before it runs"),
        };
        Ok(Counted { is_endless, ..Counted::new(count, item) })
    }

    /// As [`Self::counted`], with all axes joined into one.
    pub(super) fn one_axis(&mut self, source: &Operand) -> Flow<Counted> {
        let counted = self.counted(source)?;
        if counted.counts.len() == 1 {
            return Ok(Counted { field: None, ..counted });
        }
        self.require_at_most(&counted.counts, u32::MAX - 1, UNCOUNTABLE.into());
        let count = counted.counts.iter().fold(1_u32.into(), |all, &count| self.b.binary(Binary::Mul, all, count));
        Ok(Counted::new(count, Item::Flattened(counted.item.into(), counted.counts)))
    }

    /// The number of items of an `ExactSizeIterator`.
    pub(super) fn length(&mut self, source: &Operand) -> Flow<Value> {
        Ok(self.one_axis(source)?.counts[0])
    }

    /// Lowers a serial loop over a `source` whose reach is not [`Reach::InOrder`].
    pub(super) fn count_through(&mut self, source: &Operand, body: &dyn Fn(&mut Self, Leaves) -> Flow) -> Flow {
        debug_assert!(source.reach(false) > Reach::InOrder);
        let counted = self.counted(source)?;
        self.nest(&counted.counts, &[], &|s, counts| s.item(&counted.item, counts).and_then(|item| body(s, item)))?;
        self.require_end(&counted);
        Ok(())
    }

    /// Faults if a loop has used up the count of an iterator that would go on.
    pub(super) fn require_end(&mut self, counted: &Counted) {
        let has_ended = self.b.unary(Unary::Not, counted.is_endless);
        self.require(has_ended, &[UNCOUNTABLE], &[]);
    }

    /// The items of what is not an iterator. With `copies`, an array that is not in memory is put there before the loop.
    fn collection(&mut self, source: &Operand, copies: bool) -> Flow<Counted> {
        if source.value == [Leaf::Unset] {
            return Err(Stop::Diverged);
        }
        let (place, ty) = Place::value(source.value.clone()).autoderef(&source.ty);
        match ty.kind {
            Kind::Array | Kind::Slice => {
                let (count, array) = (self.len(&place, ty)?, if copies { self.in_memory(place, ty)? } else { place });
                Ok(Counted::new(count, Item::Element { array, ty: ty.clone(), borrowed: source.ty.is_pointer() }))
            }
            Kind::Field => {
                let (counts, item) = (self.extents(&place)?, Item::Offset(self.origin(&place)?));
                Ok(Counted { counts, item, field: Some(place), is_endless: false.into() })
            }
            Kind::NdRange => {
                let bounds = words(&self.read(&place, ty)?);
                let (min, max) = bounds.split_at(bounds.len() / 2);
                let counts = min.iter().zip(max).map(|(&min, &max)| self.count(min, max, false)).collect();
                Ok(Counted { counts, item: Item::Offset(min.to_vec()), field: None, is_endless: false.into() })
            }
            _ if ty.is(LangItem::List) => {
                // The second member of a list is its length.
                let len = words(&self.read(&place.part(ty, 1).deref(), ty.part(1).inner())?)[0];
                Ok(Counted::new(self.b.bitcast(len, Type::U32), Item::Offset(vec![0.into()])))
            }
            _ => self.fail(format!("a kernel cannot count the items of an `{ty}`; use `is_some`")),
        }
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
