//! Lowers the `par` loops inside another. An iteration of the outer loop is then a *tile*, and its inner loops share its variables.

use std::collections::BTreeSet;

use super::sharing::Par;
use super::*;
use crate::Grid;
use crate::ir::{Block, Inst};

/// The most words of a tile's variables that are in memory. WebGPU promises a workgroup 4,096, and reductions take some.
const MOST_WORDS: usize = 3072;
/// No kernel has this many buffers.
const FIRST_STAND_IN: u32 = 1 << 24;

/// The buffer that stands in for a tile's array while [`races`] examines an inner loop.
pub fn as_buffer(local: LocalId) -> Memory {
    Memory::Buffer(BufferId(FIRST_STAND_IN + local.0))
}

impl Leaf {
    /// The variable that this refers to, if it is a reference to one.
    pub(super) fn variable(&self) -> Option<LocalId> {
        let Self::Pointer(place) = self else { return None };
        if let Place::Memory(Address { memory: Memory::Local(local), .. }) = **place { Some(local) } else { None }
    }
}

impl Lowerer<'_> {
    /// Refuses a `par` loop that cannot stand here. A function that has loops of its own is seldom meant to run once for each
    /// iteration of another loop, unless it works on that iteration's variables.
    pub(super) fn check_nesting(&self) -> Flow {
        let (Some(par), Some(frame)) = (&self.par, self.frames.last()) else { return Ok(()) };
        if par.outer.is_some() {
            return self.fail("`par` loops nest only two deep; make one of them serial");
        }
        let is_for_tile = Arc::ptr_eq(&frame.instance.definition, &par.definition)
            || frame.borrowed.iter().any(|local| local.index() >= par.outer_locals);
        let message = "`par` inside `par`: this function is called from a `par` loop; make one of them serial, or for a \
                       tile, pass it one of the outer iteration's variables by `&mut`";
        if is_for_tile { Ok(()) } else { self.fail(message) }
    }

    /// Ends an inner loop, and goes back to its tile.
    pub(super) fn finish_inner_loop(&mut self, counts: &[Value], mut body: Block, mut par: Par) -> Flow {
        let arrays = BTreeSet::from_iter(par.stores.keys().map(|&(memory, ..)| memory));
        body.walk_mut(&mut |inst| {
            if let Some(Memory::Local(local)) = inst.op.memory()
                && arrays.contains(&as_buffer(local))
            {
                inst.op = inst.op.in_memory(as_buffer(local));
            }
        });
        self.resolve_races(&mut body, &par)?;
        body.walk_mut(&mut |inst| {
            if let Some(Memory::Buffer(BufferId(id @ FIRST_STAND_IN..))) = inst.op.memory() {
                inst.op = inst.op.in_memory(Memory::Local(LocalId(id - FIRST_STAND_IN)));
            }
        });
        self.b.push(Op::InnerPar, counts.to_vec(), &[], vec![body]);
        self.b.forget_all();
        let mut outer = *par.outer.take().expect("it is an inner loop");
        par.stores.into_iter().for_each(|(store, at)| _ = outer.stores.entry(store).or_insert(at));
        outer.marks.append(&mut par.marks);
        self.par = Some(outer);
        Ok(())
    }

    /// Holds a loop whose `body` has inner loops to the limits of a GPU's workgroups, on every backend.
    pub(super) fn require_tiles_fit(&mut self, counts: &[Value], body: &Block) -> Flow {
        if !body.any(&Inst::is_inner_par) {
            return Ok(());
        }
        let (mut own, mut in_memory) = (BTreeSet::new(), BTreeSet::new());
        body.walk(&mut |inst| match (inst.op, inst.op.memory()) {
            (Op::Declare(local), _) => _ = own.insert(local),
            (op, Some(Memory::Local(local))) if inst.constant_word().is_none() || matches!(op, Op::Atomic(..)) => {
                in_memory.insert(local);
            }
            _ => {}
        });
        for inst in body.filter(Inst::is_inner_par).iter().flat_map(|inner| inner.blocks[0].filter(|_| true)) {
            match inst.op {
                Op::Declare(local) => _ = own.remove(&local),
                Op::Store(Memory::Local(local)) => _ = in_memory.insert(local),
                _ => {}
            }
        }
        let words: usize = own.intersection(&in_memory).map(|local| self.b.locals()[local.index()].len()).sum();
        if words > MOST_WORDS {
            return self.fail(format!(
                "the arrays of a tile hold {words} numbers, but the limit is {MOST_WORDS}; use smaller tiles"
            ));
        }
        let message = format!("a `par` loop can have at most {} tiles", Grid::MAX_TILES);
        self.require_at_most(counts, Grid::MAX_TILES, message);
        Ok(())
    }
}
