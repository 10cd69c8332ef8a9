//! Branches that give references.
//!
//! No reference exists at run time. A branch that chooses one gives a [`Place::Either`], and each
//! use of that place branches again on the same condition.

use super::*;

/// A side's result, with the variables that carry its values out of its block.
type Exported = (Leaves, FxHashMap<Value, LocalId>);

/// The values with which control leaves a label, if they hold references.
pub struct Exits {
    /// Holds the number of the exit that was taken.
    taken: LocalId,
    depth: usize,
    outer_locals: usize,
    values: Vec<Exported>,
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
            |s| then(s).and_then(|value| s.export(value, depth, outer_locals)).map(|side| a = Some(side)),
            |s| otherwise(s).and_then(|value| s.export(value, depth, outer_locals)).map(|side| b = Some(side)),
        )?;
        match (a.map(|side| self.import(side)), b.map(|side| self.import(side))) {
            (Some(a), Some(b)) => self.merge(condition, a, b),
            (a, b) => a.or(b).ok_or(Stop::Diverged),
        }
    }

    pub(super) fn exits(&mut self) -> Exits {
        let taken = self.flag(0_u32.into());
        Exits { taken, depth: self.b.depth(), outer_locals: self.b.locals().len(), values: Vec::new() }
    }

    pub(super) fn add_exit(&mut self, exits: &mut Exits, value: Leaves) -> Flow {
        self.set(exits.taken, (exits.values.len() as u32).into());
        exits.values.push(self.export(value, exits.depth, exits.outer_locals)?);
        Ok(())
    }

    /// The value of the exit that was taken.
    pub(super) fn exit_value(&mut self, Exits { taken, mut values, .. }: Exits) -> Flow<Leaves> {
        let (taken, last) = (self.get(taken), self.import(values.pop().ok_or(Stop::Diverged)?));
        (0_u32..).zip(values).try_fold(last, |other, (number, value)| {
            let (is_it, value) = (self.b.binary(Binary::Eq, taken, number), self.import(value));
            self.merge(is_it, value, other)
        })
    }

    fn import(&mut self, (value, carriers): Exported) -> Leaves {
        map(&value, &mut |old| {
            carriers
                .get(&old)
                .map_or(old, |&local| self.b.load(Memory::Local(local), 0_u32.into(), 0_u32.into(), old.ty()))
        })
    }

    fn merge(&mut self, condition: Value, a: Leaves, b: Leaves) -> Flow<Leaves> {
        let merge = |pair| match pair {
            (a, b) if a == b => Ok(a),
            (Leaf::Word(a), Leaf::Word(b)) => self.pure(Op::Select, a.ty(), &[condition, a, b]).map(Leaf::Word),
            (Leaf::Pointer(a), Leaf::Pointer(b)) => Ok(Place::Either(condition, a, b).borrow()),
            _ => self
                .fail("a kernel cannot choose this at run time; choose a reference to it, or branch where it is used"),
        };
        a.into_iter().zip(b).map(merge).collect()
    }

    fn export(&mut self, value: Leaves, depth: usize, outer_locals: usize) -> Flow<Exported> {
        let is_inner =
            |local: LocalId| local.index() >= outer_locals && !self.tables.values().any(|&table| table == local);
        if value.iter().any(|leaf| depends_on(leaf, &is_inner)) {
            return self.fail("this cannot leave its branch in a kernel; choose an index or a value instead");
        }
        let mut carriers = FxHashMap::default();
        map(&value, &mut |word| {
            if word.reg().is_some() && !carriers.contains_key(&word) {
                let carrier = self.b.outside(depth, |b| b.local(vec![word.ty()]));
                self.set(carrier, word);
                carriers.insert(word, carrier);
            }
            word
        });
        Ok((value, carriers))
    }
}

/// Whether a leaf may use a variable that passes `test`. A closure may use any.
fn depends_on(leaf: &Leaf, test: &impl Fn(LocalId) -> bool) -> bool {
    match leaf {
        Leaf::Word(_) | Leaf::Buffer(_) => false,
        Leaf::Closure(_) => true,
        Leaf::Pointer(place) => match &**place {
            Place::Value { leaves, .. } => leaves.iter().any(|leaf| depends_on(leaf, test)),
            Place::Memory(address) => matches!(address.memory, Memory::Local(local) if test(local)),
            Place::Either(_, a, b) => [a, b].into_iter().any(|side| depends_on(&Leaf::Pointer(side.clone()), test)),
        },
    }
}

/// Replaces every IR value in `leaves`, and in the places that they point to.
fn map(leaves: &[Leaf], change: &mut dyn FnMut(Value) -> Value) -> Leaves {
    let leaf = |leaf: &Leaf| match leaf {
        Leaf::Word(word) => Leaf::Word(change(*word)),
        Leaf::Pointer(place) => Leaf::Pointer(map_place(place, change)),
        Leaf::Buffer(_) | Leaf::Closure(_) => leaf.clone(),
    };
    leaves.iter().map(leaf).collect()
}

fn map_place(place: &Place, change: &mut dyn FnMut(Value) -> Value) -> Rc<Place> {
    Rc::new(match place {
        Place::Value { leaves, start } => Place::Value { leaves: map(leaves, change).into(), start: *start },
        Place::Memory(address) => {
            Place::Memory(Address { element: change(address.element), shift: change(address.shift), ..*address })
        }
        Place::Either(condition, a, b) => Place::Either(change(*condition), map_place(a, change), map_place(b, change)),
    })
}
