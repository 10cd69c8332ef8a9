//! Lowers branches whose value is a reference, such as `if c { &mut a } else { &mut b }`.
//!
//! No reference exists at run time. Such a branch gives a [`Place::Either`], and each use of that place branches again
//! on the same condition.

use std::collections::BTreeMap;
use std::convert::Infallible;

use super::*;

/// The result of one side of a branch, with the variables that carry its IR values out of the side's block.
#[derive(Default)]
struct Exported {
    value: Leaves,
    carriers: BTreeMap<usize, (Value, LocalId)>,
    /// Each variable that ends with the block, such as a temporary, and its copy outside.
    copies: BTreeMap<LocalId, LocalId>,
}

/// The values that the jumps to a label carry, if those values hold references.
pub struct Exits {
    /// The variable that holds the number of the exit that was taken.
    taken: LocalId,
    depth: usize,
    outer_locals: usize,
    values: Vec<Exported>,
}

impl Exits {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}

impl Lowerer<'_> {
    /// As [`Self::choose`], for a value of any type.
    pub(super) fn choose_any(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<Leaves>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        let (depth, outer_locals, mut a, mut b) = (self.b.depth(), self.b.locals().len(), None, None);
        self.branch(
            condition,
            |s| then(s).map(|value| a = Some(s.export(value, depth, outer_locals))),
            |s| otherwise(s).map(|value| b = Some(s.export(value, depth, outer_locals))),
        )?;
        match (a.map(|side| self.import(&side)), b.map(|side| self.import(&side))) {
            (Some(a), Some(b)) => self.merge(condition, a, b),
            (a, b) => a.or(b).ok_or(Stop::Diverged),
        }
    }

    pub(super) fn exits(&mut self) -> Exits {
        let taken = self.flag(0_u32.into());
        Exits { taken, depth: self.b.depth(), outer_locals: self.b.locals().len(), values: Vec::new() }
    }

    pub(super) fn add_exit(&mut self, exits: &mut Exits, value: Leaves) {
        self.reserve_exit(exits, &value);
        self.take_exit(exits);
    }

    /// Adds an exit that carries `value`, and stores nothing yet.
    pub(super) fn reserve_exit(&mut self, exits: &mut Exits, value: &[Leaf]) {
        exits.values.push(self.reserve(value, exits.depth, exits.outer_locals));
    }

    /// Makes the last exit the one that was taken.
    pub(super) fn take_exit(&mut self, exits: &Exits) {
        self.set(exits.taken, (exits.values.len() as u32 - 1).into());
        self.fill(exits.values.last().expect("one has been reserved"));
    }

    /// The value of the exit that was taken.
    pub(super) fn exit_value(&mut self, Exits { taken, values, .. }: &Exits) -> Flow<Leaves> {
        let (last, earlier) = values.split_last().ok_or(Stop::Diverged)?;
        let (taken, last) = (self.get(*taken), self.import(last));
        (0_u32..).zip(earlier).try_fold(last, |other, (number, value)| {
            let (is_it, value) = (self.b.binary(Binary::Eq, taken, number), self.import(value));
            self.merge(is_it, value, other)
        })
    }

    fn import(&mut self, Exported { value, carriers, .. }: &Exported) -> Leaves {
        let mut load = |old: Value| {
            let Some(&(_, carrier)) = old.reg().and_then(|reg| carriers.get(&reg.index())) else { return old };
            self.b.load(Memory::Local(carrier), 0_u32.into(), 0_u32.into(), old.ty())
        };
        map(value, &mut load, &mut |local| local)
    }

    /// The value that is `a` if the condition holds, and otherwise `b`.
    pub(super) fn merge(&mut self, condition: Value, a: Leaves, b: Leaves) -> Flow<Leaves> {
        let merge = |pair| match pair {
            (a, b) if a == b => Ok(a),
            (Leaf::Unset, leaf) | (leaf, Leaf::Unset) => Ok(leaf),
            (Leaf::Word(a), Leaf::Word(b)) => self.pure(Op::Select, a.ty(), &[condition, a, b]).map(Leaf::Word),
            (Leaf::Pointer(a), Leaf::Pointer(b)) => Ok(Place::Either(condition, a, b).borrow()),
            (Leaf::Closure(a), Leaf::Closure(b)) => Ok(closures::Closure::either(condition, a, b)),
            (Leaf::Iterator(a), Leaf::Iterator(b)) if a.is_like(&b) => {
                a.map(|index, value| self.merge(condition, value.clone(), b.operands[index].value.clone()))
            }
            _ => self
                .fail("a kernel cannot choose this at run time; choose a reference to it, or branch where it is used"),
        };
        a.into_iter().zip(b).map(merge).collect()
    }

    fn export(&mut self, value: Leaves, depth: usize, outer_locals: usize) -> Exported {
        let exported = self.reserve(&value, depth, outer_locals);
        self.fill(&exported);
        exported
    }

    /// Declares the variables that carry `value` out to the block at `depth`.
    fn reserve(&mut self, value: &[Leaf], depth: usize, outer_locals: usize) -> Exported {
        let Exported { mut carriers, mut copies, .. } = Exported::default();
        let value = map(value, &mut |word| word, &mut |local| {
            if local.index() < outer_locals || self.tables.values().any(|&table| table == local) {
                return local;
            }
            let types = self.b.locals()[local.index()].clone();
            *copies.entry(local).or_insert_with(|| self.b.outside(depth, |b| b.local(types)))
        });
        let mut carry = |word: Value| {
            if let Some(reg) = word.reg() {
                carriers
                    .entry(reg.index())
                    .or_insert_with(|| (word, self.b.outside(depth, |b| b.local(vec![word.ty()]))));
            }
            word
        };
        Exported { value: map(&value, &mut carry, &mut |local| local), carriers, copies }
    }

    fn fill(&mut self, Exported { carriers, copies, .. }: &Exported) {
        for (&old, &new) in copies {
            for (word, ty) in (0_u32..).zip(self.b.locals()[old.index()].clone()) {
                let value = self.b.load(Memory::Local(old), 0_u32.into(), word.into(), ty);
                self.b.store(Memory::Local(new), 0_u32.into(), word.into(), value);
            }
        }
        carriers.values().for_each(|&(word, carrier)| self.set(carrier, word));
    }
}

type Change<'a, T> = &'a mut dyn FnMut(T) -> T;

/// Replaces every IR value and variable in `leaves`, and in the places and closures that they hold.
fn map(leaves: &[Leaf], value: Change<Value>, local: Change<LocalId>) -> Leaves {
    let leaf = |leaf: &Leaf| match leaf {
        Leaf::Word(word) => Leaf::Word(value(*word)),
        Leaf::Size(size) => Leaf::Size(size.map(&mut *value)),
        Leaf::Pointer(place) => map_place(place, value, local).borrow(),
        Leaf::Closure(closure) => closure.map(|place| map_place(place, value, local)),
        Leaf::Iterator(chain) => {
            let Ok(mapped) = chain.map(|_, operand| Ok::<_, Infallible>(map(operand, value, local)));
            mapped
        }
        Leaf::Buffer(_) | Leaf::Unset => leaf.clone(),
    };
    leaves.iter().map(leaf).collect()
}

fn map_place(place: &Place, value: Change<Value>, local: Change<LocalId>) -> Place {
    match place {
        Place::Value { leaves, start } => Place::Value { leaves: map(leaves, value, local).into(), start: *start },
        Place::Memory(address) => {
            let memory =
                if let Memory::Local(old) = address.memory { Memory::Local(local(old)) } else { address.memory };
            Place::Memory(Address { memory, element: value(address.element), shift: value(address.shift), ..*address })
        }
        Place::Parts(parts) => Place::Parts(parts.iter().map(|part| map_place(part, value, local)).collect()),
        Place::Either(condition, a, b) => {
            Place::Either(value(*condition), map_place(a, value, local).into(), map_place(b, value, local).into())
        }
    }
}
