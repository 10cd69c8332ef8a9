//! Iterators, as lowering holds them.
//!
//! An adapter emits no code. It makes a [`Chain`] that records its operands, so `a.iter().map(f)` is a tree of two chains.
//! The loop that consumes the tree emits the code for all of it: [`super::counted`] if each item follows from its position,
//! and otherwise [`super::streams`]. The library writes `sum`, `any` and the like as such loops.

use super::*;
use crate::front::Scalar;

/// A value with its type. Most are something that a loop can run over.
#[derive(Clone, PartialEq)]
pub struct Operand {
    pub value: Leaves,
    pub ty: Ty,
}

#[derive(PartialEq)]
pub struct Chain {
    pub adapter: Adapter,
    pub operands: Vec<Operand>,
}

/// What a chain does. Those without a comment are `Iterator`'s, and have the operands of its methods.
#[derive(Clone, Copy, PartialEq)]
pub enum Adapter {
    /// It counts from its first operand up to its second, or with only one for ever.
    Range {
        inclusive: bool,
    },
    /// It gives what a `for` loop over its operand would.
    Items,
    /// As `Map`, with a closure that has no effects and so need not run for an item that is skipped.
    Project,
    Map,
    Filter,
    TakeWhile,
    Enumerate,
    Rev,
    Take,
    Skip,
    StepBy,
    Zip,
    Chain,
    Cycle,
    /// `reversed` says whether each inner iterator runs backwards.
    Flatten {
        reversed: bool,
    },
}

/// How a loop can reach the items of an iterator, from the most restricted way to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only one after another.
    InOrder,
    /// By position, but computing an item may have effects, so that none may be left out.
    EachOnce,
    /// By position, and with no effects.
    Freely,
}

impl Adapter {
    /// The adapter behind an intrinsic.
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "items" | "indices" => Self::Items,
            "project" => Self::Project,
            "map" => Self::Map,
            "filter" => Self::Filter,
            "take_while" => Self::TakeWhile,
            "enumerate" => Self::Enumerate,
            "rev" => Self::Rev,
            "take" => Self::Take,
            "skip" => Self::Skip,
            "step_by" => Self::StepBy,
            "zip" => Self::Zip,
            "chain" => Self::Chain,
            "cycle" => Self::Cycle,
            "flatten" => Self::Flatten { reversed: false },
            _ => return None,
        })
    }

    /// An iterator over items of type `item`.
    pub fn of(self, operands: impl Into<Vec<Operand>>, item: Ty) -> Operand {
        let chain = Chain { adapter: self, operands: operands.into() };
        Operand { value: vec![Leaf::Iterator(Rc::new(chain))], ty: Ty::iterator(item) }
    }

    /// This adapter on `inner`, whose type of item it keeps. `count` is the argument of `take`, `skip` or `step_by`.
    pub fn on(self, inner: Operand, count: Option<Value>) -> Operand {
        let item = inner.item();
        self.of(Vec::from_iter([inner].into_iter().chain(count.map(Operand::size))), item)
    }
}

impl Chain {
    /// The same chain with other values.
    pub(super) fn map<E>(&self, mut change: impl FnMut(usize, &Leaves) -> Result<Leaves, E>) -> Result<Leaf, E> {
        let operands = self.operands.iter().enumerate();
        let operands = operands.map(|(index, it)| Ok(Operand { value: change(index, &it.value)?, ty: it.ty.clone() }));
        Ok(Leaf::Iterator(Rc::new(Self { adapter: self.adapter, operands: operands.collect::<Result<_, E>>()? })))
    }

    /// Whether two chains differ only in their values.
    pub fn is_like(&self, other: &Self) -> bool {
        self.adapter == other.adapter
            && self.operands.iter().map(|it| &it.ty).eq(other.operands.iter().map(|it| &it.ty))
    }
}

impl Operand {
    pub fn size(word: Value) -> Self {
        Self { value: leaves([word]), ty: Scalar::Usize.into() }
    }

    pub fn word(&self) -> Value {
        words(&self.value)[0]
    }

    pub fn item(&self) -> Ty {
        self.ty.loop_item().expect("the checker has found the item")
    }

    pub fn chain(&self) -> Option<&Chain> {
        if let (Kind::Iterator, [Leaf::Iterator(chain)]) = (self.ty.kind, &*self.value) { Some(chain) } else { None }
    }

    /// Whether `test` holds for any adapter in this iterator.
    pub fn has(&self, test: fn(Adapter) -> bool) -> bool {
        self.chain().is_some_and(|chain| test(chain.adapter) || chain.operands.iter().any(|inner| inner.has(test)))
    }

    /// How the items can be reached, by a loop that takes them from the back if `reversed` is set.
    pub fn reach(&self, reversed: bool) -> Reach {
        let Some(Chain { adapter, operands }) = self.chain() else {
            return if self.ty.autoderef().kind == Kind::Option { Reach::InOrder } else { Reach::Freely };
        };
        let inner = |index: usize| operands[index].reach(reversed);
        // Rust computes the items that an adapter passes over.
        let skipping = |reach| if reach == Reach::Freely { reach } else { Reach::InOrder };
        match adapter {
            Adapter::Range { .. } => Reach::Freely,
            Adapter::Map => inner(0).min(Reach::EachOnce),
            Adapter::Rev => operands[0].reach(!reversed),
            Adapter::Take if reversed => skipping(inner(0)),
            Adapter::Items | Adapter::Project | Adapter::Enumerate | Adapter::Take => inner(0),
            Adapter::Skip | Adapter::StepBy | Adapter::Cycle => skipping(inner(0)),
            Adapter::Zip if reversed => skipping(inner(0).min(inner(1))),
            Adapter::Zip => inner(0).min(inner(1)),
            Adapter::Filter | Adapter::TakeWhile | Adapter::Chain | Adapter::Flatten { .. } => Reach::InOrder,
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn range(
        &mut self,
        start: Option<ExprId>,
        end: Option<ExprId>,
        inclusive: bool,
        ty: &Ty,
    ) -> Flow<Leaves> {
        if start.is_none() {
            return self.fail("in a kernel a range without a start can only cut a slice, as in `&array[..2]`");
        }
        let bound = |id| Ok(Operand { value: self.expr(id)?, ty: ty.inner().clone() });
        let bounds = start.into_iter().chain(end).map(bound).collect::<Flow<Vec<_>>>()?;
        Ok(Adapter::Range { inclusive }.of(bounds, ty.inner().clone()).value)
    }

    /// Lowers an intrinsic that makes or consumes an iterator, and returns `None` for any other.
    pub(super) fn chain_intrinsic(&mut self, name: &str, instance: &Instance, args: &[Leaves]) -> Flow<Option<Leaves>> {
        if Adapter::named(name).is_none() && !["best", "length", "clone"].contains(&name) {
            return Ok(None);
        }
        let operand = |(value, ty): (&Leaves, &Ty)| match **value {
            // No iterator has 2³² items, so any larger count does the same.
            [Leaf::Size(size)] => Operand::size(self.saturated(size)),
            _ => Operand { value: value.clone(), ty: ty.clone() },
        };
        let operands = Vec::from_iter(args.iter().zip(&instance.params).map(operand));
        match name {
            "best" => return self.best(&operands[0], &operands[1], &instance.result).map(Some),
            "length" => return Ok(Some(leaves([self.length(&operands[0])?]))),
            "clone" => return self.cloned(&args[0]).map(Some),
            "step_by" => {
                let moves = self.b.binary(Binary::Ne, operands[1].word(), 0_u32);
                self.require(moves, &["assertion failed: step != 0"], &[]);
            }
            "indices" => {
                let buffers = fields::candidates(&Place::value(args[0].clone()).deref());
                if buffers.iter().any(|buffer| self.fields[buffer.index()].tree.is_some()) {
                    return self.fail("a sparse field has no `iter` or `iter_mut`; loop over `par(&field)`");
                }
            }
            _ => {}
        }
        Ok(Adapter::named(name).map(|adapter| adapter.of(operands, instance.result.inner().clone()).value))
    }

    /// A copy of an iterator, whose `move` closures have captures of their own.
    fn cloned(&mut self, value: &Leaves) -> Flow<Leaves> {
        let leaf = |leaf: &Leaf| match leaf {
            Leaf::Iterator(chain) => chain.map(|_, value| self.cloned(value)),
            _ => self.copy(leaf),
        };
        value.iter().map(leaf).collect()
    }

    /// Calls the closure that `closure` is or refers to.
    pub(super) fn apply(&mut self, closure: &Operand, args: Vec<Leaves>) -> Flow<Leaves> {
        let (place, ty) = Place::value(closure.value.clone()).autoderef(&closure.ty);
        self.call_at(&place, &ty.args[ty.args.len() - 1], args)
    }

    /// Calls a closure that takes references to `args` and gives a `bool`.
    pub(super) fn holds(&mut self, test: &Operand, args: &[&Leaves]) -> Flow<Value> {
        let args = args.iter().map(|&arg| vec![Place::value(arg.clone()).borrow()]).collect();
        Ok(words(&self.apply(test, args)?)[0])
    }
}
