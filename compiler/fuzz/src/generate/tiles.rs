//! Generates the `par` loops inside another, and the arrays that they share.

use super::places::reductions;
use super::*;
use crate::data::value;

/// The inner loop that is being generated.
pub struct Inner {
    pub id: Id,
    /// The memory that belongs to the tile.
    pub free: Vec<Kind>,
}

impl Generator<'_> {
    /// The start of a tile: an array, perhaps another variable, and one or two inner loops.
    pub(super) fn tile(&mut self) -> Vec<Node> {
        // The longest array takes a GPU's workgroup more than one round.
        let (id, ty, len, fuel) = (self.id(), self.any_type(), self.random.pick(&[8, 13, 33, 140]), self.fuel);
        let mut parts = vec![Node::new(Kind::Array(id, len), Ty::Unit, [self.value(ty, 0)])];
        self.locations.push(Location { kind: Kind::Slot(id, len), ty, role: Role::Free });
        parts.extend(self.random.one_in(2).then(|| self.declaration()));
        for _ in 0..1 + self.random.below(2) {
            self.fuel = 2;
            parts.push(match self.random.below(6) {
                0 => self.serial_loop(|g| Node::new(Kind::Block(None), Ty::Unit, [g.inner_loop(1), g.change()])),
                _ => self.inner_loop(1),
            });
        }
        self.fuel = fuel;
        parts
    }

    /// An inner loop. What belongs to the tile gets a role in it, and all else keeps its role.
    pub(super) fn inner_loop(&mut self, depth: u32) -> Node {
        let (id, locations) = (self.id(), self.locations.clone());
        let (mut free, mut most) = (Vec::new(), 140);
        for (index, location) in locations.iter().enumerate() {
            let Location { kind, ty, role: Role::Free } = *location else { continue };
            free.push(kind);
            self.locations[index].role = match (kind, self.random.below(8)) {
                (Kind::Slot(_, len), 0..=3) => {
                    most = most.min(len);
                    Role::Free
                }
                (_, 0..=1 | 4) => Role::Reduce(self.random.pick(reductions(ty))),
                (_, 5) if ty != Ty::Tiny => Role::Tally(self.atomic(ty), value(self.random, ty)),
                _ => Role::Read,
            };
        }
        let end = match self.random.below(4) {
            0 => Node::var(COLS).binary(Binary::Min, Node::int(most as i32)),
            1 => Node::int(self.random.between(1, most as i32)),
            _ => Node::int(most as i32),
        };
        self.locations.push(Location { kind: Kind::Var(id), ty: Ty::I32, role: Role::Read });
        let exits = std::mem::replace(&mut self.exits, vec![Exit::Par(id)]);
        self.inner = Some(Inner { id, free });
        let body = self.block(None, Ty::Unit, depth);
        (self.locations, self.exits, self.inner) = (locations, exits, None);
        Node::new(Kind::Inner(id), Ty::Unit, [end, body])
    }
}
