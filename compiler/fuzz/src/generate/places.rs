//! Chooses the memory that generated code reads and writes, and the indices into it, so that `par` loops do not race.

use super::*;
use crate::data::value;

/// What the code that is being generated may do to some memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// Anything is allowed. In a `par` loop this holds only for the elements of a field that the iteration owns.
    Free,
    Reduce(Binary),
    /// Only this atomic is allowed. If it is an exchange, whose last operand stays in memory, only this operand is
    /// allowed.
    Tally(Atomic, u32),
    /// Only storing this value is allowed.
    Mark(u32),
}

/// A variable, an array, or one member of a buffer's elements.
#[derive(Clone)]
pub struct Location {
    pub kind: Kind,
    pub ty: Ty,
    pub role: Role,
}

/// The `par` loop that is being generated.
#[derive(Clone, Copy)]
pub struct Iteration {
    id: Id,
    is_grid: bool,
    /// For each buffer, a number that selects how its elements are dealt out to the iterations that own them.
    deals: [u32; Buffer::ALL.len()],
}

impl Iteration {
    /// An expression for a number below `n` that no other iteration has.
    pub fn number(self) -> Node {
        let [row, col] = self.row_and_column();
        if self.is_grid {
            row.binary(Binary::Mul, Node::var(COLS)).binary(Binary::Add, col)
        } else {
            Node::var(self.id)
        }
    }

    fn row_and_column(self) -> [Node; 2] {
        match self.is_grid {
            true => [self.id, self.id + 1].map(Node::var),
            false => [Binary::Div, Binary::Rem].map(|op| Node::var(self.id).binary(op, Node::var(COLS))),
        }
    }
}

/// The operations whose order does not matter, and that can therefore be reductions.
pub fn reductions(ty: Ty) -> &'static [Binary] {
    use Binary::*;
    match ty {
        Ty::F32 => &[Add, Add, Sub, Min, Max],
        Ty::Tiny => &[Min, Max],
        Ty::Bool => &[And, Or, Xor],
        _ => &[Add, Add, Sub, Min, Max, And, Or, Xor],
    }
}

impl Generator<'_> {
    /// Enters a `par` loop: gives each location its role, and declares the loop's indices.
    pub(super) fn share(&mut self, id: Id, is_grid: bool) {
        let mut draw = || {
            let count = self.buffers().len();
            std::array::from_fn(|buffer| if buffer < count { self.random.below(8) } else { 0 })
        };
        // Some optimisations need all members of an element to be used alike, which is what a style says.
        let (deals, styles) = (draw(), draw());
        self.iteration = Some(Iteration { id, is_grid, deals });
        for index in 0..self.locations.len() {
            let Location { kind, ty, role } = self.locations[index];
            let (is_field, style) = match kind {
                Kind::Member(column) => (column.buffer != Buffer::Total, styles[column.buffer as usize]),
                _ => (false, 7),
            };
            self.locations[index].role = match (style, self.random.below(8)) {
                _ if role == Role::Read => role,
                (0..=3, _) | (5.., 0..=1) if is_field => Role::Free,
                (4, _) => Role::Reduce(if ty == Ty::Bool { Binary::Or } else { Binary::Add }),
                (_, 0..=4) => Role::Reduce(self.random.pick(reductions(ty))),
                (_, 5) if ty != Ty::Tiny => Role::Tally(self.atomic(ty), value(self.random, ty)),
                (_, 6) if is_field && self.random.one_in(2) => Role::Mark(value(self.random, ty)),
                _ => Role::Read,
            };
        }
        for id in [Some(id), is_grid.then(|| self.id())].into_iter().flatten() {
            self.locations.push(Location { kind: Kind::Var(id), ty: Ty::I32, role: Role::Read });
        }
    }

    pub(super) fn atomic(&mut self, ty: Ty) -> Atomic {
        match self.random.below(6) {
            0 => Atomic::Exchange,
            1 if ty.is_integer() => Atomic::CompareExchange(self.random.below(4)),
            _ => Atomic::Apply(self.random.pick(reductions(ty))),
        }
    }

    /// Picks one of the locations that pass `test`, and prefers a recent one.
    pub(super) fn location(&mut self, test: impl Fn(&Location) -> bool) -> Option<Location> {
        let locations: Vec<&Location> = self.locations.iter().filter(|location| test(location)).collect();
        let first = if self.random.one_in(2) { locations.len().saturating_sub(3) } else { 0 };
        (!locations.is_empty()).then(|| self.random.pick(&locations[first..]).clone())
    }

    pub(super) fn any_place(&mut self, locations: &[Location]) -> Node {
        let location = self.random.pick(locations);
        self.place(&location)
    }

    /// A place in `location` that its role allows this iteration to use.
    pub(super) fn place(&mut self, location: &Location) -> Node {
        let was_free = self.inner.as_ref().is_some_and(|inner| inner.free.contains(&location.kind));
        if let (Kind::Slot(id, len), Role::Free, Some(inner), true) =
            (location.kind, location.role, &self.inner, was_free)
        {
            return Node::new(Kind::Lane(id, len), location.ty, [Node::var(inner.id)]);
        }
        let parts = self.pure(|g| match location.kind {
            Kind::Slot(_, 5..) if !g.random.one_in(4) => vec![g.plain_index().binary(Binary::And, Node::int(3))],
            Kind::Slot(..) => vec![g.plain_index()],
            Kind::Member(column) => {
                let owner = g.iteration.filter(|_| location.role == Role::Free || was_free);
                let mut parts = match (column.buffer, owner) {
                    (Buffer::Total, _) => Vec::new(),
                    (Buffer::Grid, Some(owner)) => own_cell(owner),
                    (Buffer::Grid, None) => g.any_cell(),
                    (buffer, Some(owner)) => vec![g.own_index(owner, buffer)],
                    (_, None) => vec![g.any_index()],
                };
                parts.extend((column.words > 1).then(|| g.plain_index()));
                parts
            }
            _ => Vec::new(),
        });
        Node::new(location.kind, location.ty, parts)
    }

    /// Assignments between the members of two elements that may be the same element, with nothing in between. This
    /// tests the handling of aliasing.
    pub(super) fn shuffle(&mut self) -> Option<Node> {
        let is_member = |location: &Location| {
            location.role == Role::Free
                && matches!(location.kind, Kind::Member(column) if column.buffer == Buffer::Cells && column.words == 1)
        };
        let mut members: Vec<Location> =
            self.locations.iter().filter(|location| is_member(location) && location.ty.is_integer()).cloned().collect();
        members.truncate(3);
        let first = members.first()?;
        let elements = [self.place(first).parts, self.place(first).parts];
        let member = |g: &mut Self| {
            let location = g.random.pick(&members);
            Node::new(location.kind, location.ty, g.random.pick(&elements))
        };
        let step = |_| {
            let (to, from) = (member(self), member(self));
            let value = from.cast(to.ty).binary(Binary::Add, Node::constant(to.ty, 1));
            Node::new(Kind::Assign, Ty::Unit, [to, value])
        };
        Some(Node::new(Kind::Block(None), Ty::Unit, (0..3).map(step).collect::<Vec<_>>()))
    }

    /// An index that is a constant, a variable, or now and then a larger expression.
    fn plain_index(&mut self) -> Node {
        let is_variable = |location: &Location| {
            matches!(location.kind, Kind::Var(_)) && location.is_readable() && location.ty == Ty::I32
        };
        match (self.random.below(8), self.location(is_variable)) {
            (0, _) => self.value(Ty::I32, 1),
            (1..=2, _) | (_, None) => Node::int(self.random.between(0, 3)),
            (_, Some(location)) => self.place(&location),
        }
    }

    /// The index of an element that the iteration owns. Some deals give an iteration two elements, so that its accesses
    /// may or may not alias.
    fn own_index(&mut self, owner: Iteration, buffer: Buffer) -> Node {
        use Binary::*;
        let (number, n) = (owner.number(), Node::var(N));
        match owner.deals[buffer as usize] {
            0..=2 => number,
            3 => number.binary(Add, Node::int(3)),
            4 => n.binary(Sub, number),
            5 => number.binary(Add, self.plain_index().binary(And, Node::int(1)).binary(Mul, n)),
            _ => number.binary(Mul, Node::int(2)).binary(Add, self.plain_index().binary(And, Node::int(1))),
        }
    }

    fn any_index(&mut self) -> Node {
        use Binary::*;
        let near = Node::int(self.random.between(0, 3));
        match (self.random.below(12), self.iteration) {
            (8..=9, Some(iteration)) => self.beside(iteration.number(), N),
            // This is the index of an element in a field that is stored in blocks of eight.
            (10, Some(iteration)) => {
                let cell = iteration.number().binary(Add, near);
                let block = cell.clone().binary(Shr, Node::int(3)).binary(Shl, Node::int(self.random.between(2, 3)));
                block.binary(Add, cell.binary(And, Node::int(7)))
            }
            (11, _) => self.index_below(N).binary(Add, near),
            (0..=1, Some(iteration)) => iteration.number().binary(Add, near),
            (2, Some(iteration)) => iteration.number().binary(Shr, near),
            (3, Some(iteration)) => Node::var(iteration.id),
            (0..=4, _) => near,
            (5, _) => self.plain_index().binary(And, Node::int(3)),
            _ => self.index_below(N),
        }
    }

    fn any_cell(&mut self) -> Vec<Node> {
        let own = self.iteration.map(Iteration::row_and_column);
        let axis = |(axis, extent): (usize, Id)| match (self.random.below(6), &own) {
            (4.., Some(own)) => self.beside(own[axis].clone(), extent),
            (0..=1, Some(own)) => own[axis].clone(),
            (0..=2, _) => Node::int(self.random.between(0, 1)),
            _ => self.index_below(extent),
        };
        [(0, ROWS), (1, COLS)].map(axis).into()
    }

    /// A neighbour of `index`, which is clamped or wrapped at the edges.
    fn beside(&mut self, index: Node, end: Id) -> Node {
        use Binary::*;
        let (moved, end) = (index.binary(Add, Node::int(self.random.between(-1, 2))), Node::var(end));
        match self.random.below(3) {
            0 => moved.binary(Add, end.clone()).binary(Rem, end),
            _ => moved.binary(Max, Node::int(0)).binary(Min, end.binary(Sub, Node::int(1))),
        }
    }

    fn index_below(&mut self, end: Id) -> Node {
        self.plain_index().cast(Ty::U32).binary(Binary::Rem, Node::var(end).cast(Ty::U32)).cast(Ty::I32)
    }
}

fn own_cell(owner: Iteration) -> Vec<Node> {
    let [row, col] = owner.row_and_column();
    match owner.deals[Buffer::Grid as usize] {
        0..=4 => vec![row, col],
        5..=6 => vec![row.binary(Binary::Add, Node::int(1)), col.binary(Binary::Add, Node::int(2))],
        _ => vec![row, Node::var(COLS).binary(Binary::Sub, col)],
    }
}

impl Location {
    pub fn is_readable(&self) -> bool {
        matches!(self.role, Role::Read | Role::Free)
    }
}
