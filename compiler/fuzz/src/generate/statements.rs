//! Generates random statements.

use super::*;

fn unit(kind: Kind, parts: impl Into<Vec<Node>>) -> Node {
    Node::new(kind, Ty::Unit, parts)
}

impl Generator<'_> {
    /// One to three statements, and a value unless `ty` is `Unit`.
    pub(super) fn block(&mut self, label: Option<Id>, ty: Ty, depth: u32) -> Node {
        let outer = (self.locations.len(), self.exits.len());
        self.exits.extend(label.map(|label| Exit::Block(label, ty)));
        let mut parts = vec![if label.is_some() { self.jump() } else { self.statement(depth) }];
        for _ in 0..2 {
            if self.fuel > 0 && !self.random.one_in(3) || parts.iter().all(|part| !has_effect(part)) {
                parts.push(self.statement(depth));
            }
        }
        parts.extend(self.publish(outer.0));
        parts.extend((ty != Ty::Unit).then(|| self.value(ty, 1)));
        self.locations.truncate(outer.0);
        self.exits.truncate(outer.1);
        Node::new(Kind::Block(label), ty, parts)
    }

    pub(super) fn statement(&mut self, depth: u32) -> Node {
        self.fuel = self.fuel.saturating_sub(1);
        let below = depth.saturating_sub(1);
        if self.extras.tiles && self.iteration.is_some() && self.inner.is_none() && self.random.one_in(4) {
            return self.inner_loop(below);
        }
        match self.random.below(if depth == 0 || self.fuel == 0 { 12 } else { 22 }) {
            0..=2 if self.fuel > 0 => self.declaration(),
            3..=4 if self.exits.len() > 1 || self.fuel > 0 => self.jump(),
            5 => self.shuffle().unwrap_or_else(|| self.change()),
            0..=11 => self.change(),
            12..=14 => {
                let (condition, then) = (self.condition(1), self.block(None, Ty::Unit, below));
                let has_else = self.random.one_in(2);
                let otherwise = if has_else { self.block(None, Ty::Unit, below) } else { unit(Kind::Block(None), []) };
                unit(Kind::If, [condition, then, otherwise])
            }
            15 => {
                let arms = [self.block(None, Ty::Unit, below), self.change(), unit(Kind::Block(None), [])];
                let (value, turn) = (self.small(7), self.random.below(3) as usize);
                unit(
                    Kind::Match,
                    [value].into_iter().chain(arms.into_iter().cycle().skip(turn).take(3)).collect::<Vec<_>>(),
                )
            }
            16 => {
                let label = self.id();
                self.block(Some(label), Ty::Unit, below)
            }
            _ => {
                self.fuel += 1;
                self.serial_loop(|g| g.block(None, Ty::Unit, below))
            }
        }
    }

    pub(super) fn declaration(&mut self) -> Node {
        let (id, ty) = (self.id(), self.any_type());
        let (kind, place, values) = match self.random.below(9) {
            0..=4 => (Kind::Let(id), Kind::Var(id), 1),
            5..=6 => {
                let len = 2 + self.random.below(3);
                (Kind::Array(id, len), Kind::Slot(id, len), len)
            }
            // This array is too long to be kept in registers.
            _ => (Kind::Array(id, 33), Kind::Slot(id, 33), 1),
        };
        let parts: Vec<Node> = (0..values).map(|_| self.value(ty, if values == 1 { 2 } else { 0 })).collect();
        self.locations.push(Location { kind: place, ty, role: Role::Free });
        unit(kind, parts)
    }

    pub(super) fn serial_loop(&mut self, body: impl FnOnce(&mut Self) -> Node) -> Node {
        let (id, turns) = (self.id(), 1 + self.random.below(5));
        let (kind, mut parts) = match self.random.below(5) {
            0..=1 => (Kind::While(id, turns, self.random.one_in(2)), vec![self.pure(|g| g.condition(1))]),
            style => {
                let order =
                    self.random.pick(&[Order::Up, Order::Up, Order::Inclusive, Order::Down, Order::EverySecond]);
                let start = if self.random.one_in(5) { self.small(3) } else { Node::int(self.random.between(-1, 1)) };
                let end = if style == 2 { Node::int(turns.clamp(2, 3) as i32) } else { self.small(7) };
                (Kind::For(id, order), vec![start, end])
            }
        };
        self.locations.push(Location { kind: Kind::Var(id), ty: Ty::I32, role: Role::Read });
        self.exits.push(Exit::Loop(id));
        parts.push(body(self));
        self.exits.pop();
        self.locations.pop();
        unit(kind, parts)
    }

    /// A jump under a condition, perhaps after a change.
    pub(super) fn jump(&mut self) -> Node {
        let first = if self.random.one_in(2) { self.exits.len() - 1 } else { 0 };
        let condition = self.condition(0);
        let mut then = Vec::from_iter(self.random.one_in(4).then(|| self.change()));
        then.push(match self.random.pick(&self.exits[first..]) {
            Exit::Loop(id) if self.random.one_in(3) => unit(Kind::Continue(id), []),
            Exit::Par(id) => unit(Kind::Continue(id), []),
            Exit::Loop(id) | Exit::Block(id, Ty::Unit) => unit(Kind::Break(id), []),
            Exit::Block(id, ty) => unit(Kind::Break(id), [self.value(ty, 0)]),
            Exit::Function => unit(Kind::Return, [self.value(Ty::I32, 0)]),
        });
        unit(Kind::If, [condition, unit(Kind::Block(None), then), unit(Kind::Block(None), [])])
    }

    /// A write of any kind that the memory's role allows.
    pub(super) fn change(&mut self) -> Node {
        let tally = Location { kind: Kind::Var(TALLY), ty: Ty::I32, role: Role::Reduce(Binary::Add) };
        let variable =
            self.location(|location| location.role == Role::Free && !matches!(location.kind, Kind::Member(_)));
        let variable = variable.filter(|_| self.random.one_in(2));
        let location = variable.or_else(|| self.location(|location| location.role != Role::Read)).unwrap_or(tally);
        let (place, ty, depth) = (self.place(&location), location.ty, self.random.pick(&[1, 1, 2]));
        let kind = match (location.role, self.random.below(10)) {
            (Role::Mark(word), _) => return unit(Kind::Assign, [place, Node::constant(ty, word)]),
            (Role::Tally(op @ Atomic::Apply(_), _), _) => Kind::Tally(op),
            (Role::Tally(op, word), _) => return unit(Kind::Tally(op), [place, Node::constant(ty, word)]),
            (Role::Reduce(op), 0..=2) => Kind::Atomic(Atomic::Apply(op)),
            (Role::Reduce(op), _) => Kind::Update(op),
            (_, 0) => Kind::Atomic(self.atomic(ty)),
            (_, 1..=3) if self.can_copy(&location) => return unit(Kind::Copy, [place, self.place(&location)]),
            (_, 1..=5) => Kind::Assign,
            _ => Kind::Update(self.operator(ty)),
        };
        let value = match kind {
            // The place appears twice in the source, so the operand must have no effect that could change it.
            Kind::Update(Binary::Min | Binary::Max) => self.pure(|g| g.value(ty, depth)),
            Kind::Update(op) => self.right_operand(op, ty, depth),
            _ => self.value(ty, depth),
        };
        unit(kind, [place, value])
    }

    /// Whether `location` is the first of several members of an element, all of which have the role `Free`.
    fn can_copy(&self, location: &Location) -> bool {
        let Kind::Member(Column { buffer: buffer @ (Buffer::Cells | Buffer::Grid | Buffer::Smalls), word: 0, .. }) =
            location.kind
        else {
            return false;
        };
        let is_sibling = |other: &&Location| matches!(other.kind, Kind::Member(column) if column.buffer == buffer);
        self.locations.iter().filter(is_sibling).all(|other| other.role == Role::Free)
    }
}

/// Whether this statement would make any difference as the last one of a block.
fn has_effect(statement: &Node) -> bool {
    let is_jump = |node: &Node| matches!(node.kind, Kind::Break(_) | Kind::Continue(_));
    statement.kind != Kind::If || !statement.parts[1].parts.iter().all(is_jump)
}
