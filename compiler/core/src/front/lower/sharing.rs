//! Lowers `par` loops and atomics, and refuses races on the variables that are declared outside a loop.

use std::collections::BTreeSet;
use std::ops::Range;

use super::*;
use crate::Grid;
use crate::ir::Atomic;

/// The state of the `par` loop that is being lowered.
pub struct Par {
    /// The variables below this number were declared outside the loop.
    pub outer_locals: usize,
    /// For an inner loop, the loop around it.
    pub outer: Option<Box<Par>>,
    /// The function that the loop is written in.
    pub definition: Arc<Definition>,
    accesses: Vec<(Access, LocalId, Range<u32>, Location)>,
    /// The sparse fields in which the loop marks cells for deactivation.
    pub marks: BTreeSet<BufferId>,
    pub cursor: Option<sparse::Cursor>,
    /// The values that tell the iterations apart.
    pub indices: Vec<Value>,
    /// The location of each write to a field or a `Global` in the user's code, by the write's memory, element and word.
    pub stores: FxHashMap<(Memory, Value, Value), Location>,
}

impl Par {
    /// Whether this is an inner loop, and `local` is a variable of its tile.
    pub fn is_of_tile(&self, local: LocalId) -> bool {
        self.outer.as_ref().is_some_and(|outer| (outer.outer_locals..self.outer_locals).contains(&local.index()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Reduce,
}

impl Lowerer<'_> {
    /// Lowers a `par` loop that counts from zero along each axis.
    pub(super) fn par_loop(&mut self, counts: &[Value], iteration: &dyn Fn(&mut Self, &[Value]) -> Flow) -> Flow {
        self.require_at_most(counts, Grid::MAX_ITERATIONS, Grid::too_many());
        let (outer, definition) = (self.par.take().map(Box::new), self.instance().definition.clone());
        let outer_locals = self.b.locals().len();
        self.b.forget_all();
        let indices = self.b.open_par(counts);
        let differs = |&(_, count): &(&Value, &Value)| count.constant().is_none_or(|count| count.bits > 1);
        self.par = Some(Par {
            outer_locals,
            outer,
            definition,
            indices: indices.iter().zip(counts).filter(differs).map(|(&index, _)| index).collect(),
            stores: FxHashMap::default(),
            accesses: Vec::new(),
            marks: BTreeSet::new(),
            cursor: None,
        });
        self.contained(|s| iteration(s, &indices))?;
        let (mut body, par) = (self.b.close(Vec::new()), self.par.take().expect("set above"));
        if par.outer.is_some() {
            return self.finish_inner_loop(counts, body, par);
        }
        self.require_tiles_fit(counts, &body)?;
        self.resolve_races(&mut body, &par)?;
        let marks = par.marks;
        marks.iter().try_for_each(|&buffer| self.unmark(buffer))?;
        self.b.push(Op::Par, counts.to_vec(), &[], vec![body]);
        marks.into_iter().try_for_each(|buffer| self.sweep(buffer, true))
    }

    /// Whether other iterations can reach `address`.
    pub(super) fn is_shared(&self, address: &Address) -> bool {
        self.par.as_ref().is_some_and(|par| match address.memory {
            Memory::Buffer(_) | Memory::Tile => true,
            Memory::Local(local) => local.index() < par.outer_locals,
        })
    }

    /// Records a store or an atomic, for [`races`] to examine. The tree of a sparse field synchronises its own words.
    pub(super) fn note_store(&mut self, address: &Address, word: Value) {
        let Some(par) = &mut self.par else { return };
        let is_tree = |buffer| self.fields.iter().any(|it| it.tree.as_ref().is_some_and(|tree| tree.words == buffer));
        let memory = match address.memory {
            Memory::Buffer(id) if self.buffers[id.index()].role == Role::Argument && !is_tree(id) => address.memory,
            Memory::Local(local) if par.is_of_tile(local) && address.slack > 0 => tiles::as_buffer(local),
            _ => return,
        };
        par.stores.entry((memory, address.element, word)).or_insert_with(|| self.at.clone());
    }

    /// Records an access to `count` words, and refuses a race on an outer variable.
    pub(super) fn note_access(&mut self, address: &Address, count: usize, access: Access) -> Flow {
        let (true, Memory::Local(local), Some(par)) = (self.is_shared(address), address.memory, &mut self.par) else {
            return Ok(());
        };
        // An inner loop shares the elements of its tile's arrays as it shares those of a field.
        let is_of_tile = par.is_of_tile(local);
        if is_of_tile && address.slack > 0 {
            return Ok(());
        }
        let par = match par {
            Par { outer: Some(outer), .. } if !is_of_tile => outer,
            par => par,
        };
        if access == Access::Write {
            return self.fail(
                "race: every iteration of the `par` loop would write this outer variable; reduce into it with `+=`, \
                 `-=`, `&=`, `|=`, `^=`, `x = x.min(v)` or `x = x.max(v)`, or declare it inside the loop",
            );
        }
        let words = address.start..address.start + address.slack + count as u32;
        let conflict = par.accesses.iter().find(|(other, other_local, other_words, _)| {
            *other != access && *other_local == local && other_words.start < words.end && words.start < other_words.end
        });
        if let Some((.., other)) = conflict {
            let (read, reduced) = if access == Access::Read { (&self.at, other) } else { (other, &self.at) };
            let message = format!(
                "race: this reads an outer variable that the `par` loop reduces into on line {}; read it after the \
                 loop, or use the old value that `atomic_add` returns",
                reduced.line
            );
            return Err(read.error(message).into());
        }
        if !par.accesses.iter().any(|known| (known.0, known.1, &known.2) == (access, local, &words)) {
            par.accesses.push((access, local, words, self.at.clone()));
        }
        Ok(())
    }

    /// Applies `op` to each scalar of a place, atomically if the place is shared, and returns the old value. `operands`
    /// holds the values, and for a compare-exchange the expected ones too.
    pub(super) fn atomic(&mut self, op: Atomic, place: &Place, operands: &[&[Value]]) -> Flow<Leaves> {
        if let Place::Either(condition, a, b) = place {
            return self.choose_any(*condition, |s| s.atomic(op, a, operands), |s| s.atomic(op, b, operands));
        }
        let address = self.writable(place, &[])?;
        self.note_access(&address, operands[0].iter().map(|value| value.ty().size() as usize).sum(), Access::Reduce)?;
        let (mut old, mut offset) = (Vec::new(), 0);
        for (index, value) in operands[0].iter().enumerate() {
            let mut args = vec![address.element, self.word(&address, offset)];
            offset += value.ty().size() as usize;
            args.extend(operands.iter().map(|values| values[index]));
            self.note_store(&address, args[1]);
            old.push(match self.is_shared(&address) {
                true => self.b.fetching(op, address.memory, args),
                false => self.b.modify(op, address.memory, &args),
            });
        }
        Ok(leaves(old))
    }
}
