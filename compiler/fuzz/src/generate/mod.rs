//! Generates random kernels. Before each `par` loop it gives all shared memory a [`Role`], and the loop's body keeps to
//! those roles, so that the oracle has few races to refuse.

mod expressions;
mod places;
mod statements;
mod tiles;

use places::{Iteration, Location, Role};

use crate::buffers::{Buffer, Column};
use crate::random::Random;
use crate::tree::*;
use crate::ty::Ty;

/// Where a jump can go.
#[derive(Clone, Copy)]
enum Exit {
    Loop(Id),
    Par(Id),
    Block(Id, Ty),
    Function,
}

/// The features that only some kernels have.
#[derive(Clone, Copy)]
pub struct Extras {
    /// 64-bit integers.
    pub wide: bool,
    /// Assertions, which often fail, and code after them.
    pub faults: bool,
    /// Floats that are subnormal.
    pub subnormals: bool,
    /// Fields whose words have 8 or 16 bits.
    pub small_fields: bool,
    /// `par` loops inside others.
    pub tiles: bool,
}

struct Generator<'a> {
    random: &'a mut Random,
    ids: usize,
    /// The memory in scope, innermost last.
    locations: Vec<Location>,
    exits: Vec<Exit>,
    iteration: Option<Iteration>,
    inner: Option<tiles::Inner>,
    /// How many helper functions can be called.
    helpers: usize,
    /// About how many more statements the kernel gets.
    fuel: u32,
    /// Whether the expression being made must have no effect.
    is_pure: bool,
    extras: Extras,
    /// The most fuel that an ordinary `par` loop gets.
    size: u32,
}

pub fn kernel(random: &mut Random, size: u32, extras: Extras) -> Kernel {
    let (locations, exits) = (Vec::new(), vec![Exit::Function]);
    let mut g = Generator {
        random,
        ids: NAMES.len(),
        locations,
        exits,
        iteration: None,
        inner: None,
        helpers: 0,
        fuel: 0,
        is_pure: false,
        extras,
        size,
    };
    let mut bodies: Vec<Node> = (0..g.random.pick(&[0, 0, 0, 1, 1, 2])).map(|_| g.helper()).collect();
    bodies.push(g.entry());
    Kernel { bodies, ids: g.ids }
}

impl Generator<'_> {
    fn id(&mut self) -> Id {
        self.ids += 1;
        self.ids - 1
    }

    /// The buffers that the kernel may use.
    fn buffers(&self) -> Vec<Buffer> {
        Buffer::ALL.into_iter().filter(|buffer| self.extras.small_fields || !buffer.is_small()).collect()
    }

    fn helper(&mut self) -> Node {
        let locations = [(Kind::Target, Ty::I32), (Kind::Var(B), Ty::U32), (Kind::Var(A), Ty::I32)];
        self.locations = locations.map(|(kind, ty)| Location { kind, ty, role: Role::Free }).into();
        self.fuel = 1 + self.random.below(3);
        let body = self.block(None, Ty::I32, 2);
        self.helpers += 1;
        body
    }

    fn entry(&mut self) -> Node {
        let parameter = |(id, ty)| Location { kind: Kind::Var(id), ty, role: Role::Read };
        self.locations = PARAMETERS.into_iter().enumerate().skip(3).map(parameter).collect();
        let first = self.random.pick(if self.extras.small_fields { &Buffer::ALL[5..] } else { &Buffer::ALL[..4] });
        for buffer in self.buffers() {
            if buffer == first || self.random.one_in(3) {
                let location =
                    |column: Column| Location { kind: Kind::Member(column), ty: column.ty, role: Role::Free };
                self.locations.extend(buffer.columns().map(location));
            }
        }
        let mut parts = Vec::new();
        let outer = self.locations.len();
        for _ in 0..2 {
            if self.random.below(24) < self.size {
                parts.push(self.declaration());
            }
        }
        match self.random.below(20) < self.size {
            _ if self.extras.faults => parts.extend(self.around_assertion()),
            true => parts.extend(self.around_par(2)),
            false => parts.push(self.parallel()),
        }
        parts.push(self.digest(outer).into_iter().fold(Node::var(TALLY), |sum, term| sum.binary(Binary::Add, term)));
        Node::new(Kind::Block(None), Ty::I32, parts)
    }

    /// Serial code with at least one `par` loop in it.
    fn around_par(&mut self, depth: u32) -> Vec<Node> {
        let body = |g: &mut Self| {
            let outer = g.locations.len();
            let mut parts = g.serial();
            parts.extend(if g.random.one_in(3) { g.around_par(depth - 1) } else { vec![g.short_par()] });
            parts.extend(g.serial());
            parts.extend(g.publish(outer));
            g.locations.truncate(outer);
            Node::new(Kind::Block(None), Ty::Unit, parts)
        };
        match self.random.below(if depth == 0 { 2 } else { 7 }) {
            0 => [self.serial(), vec![self.parallel()], self.serial()].concat(),
            1 => vec![self.short_par(), self.short_par()],
            2 => vec![Node::new(Kind::If, Ty::Unit, [self.condition(1), body(self), self.block(None, Ty::Unit, 1)])],
            3 => vec![Node::new(Kind::If, Ty::Unit, [self.condition(1), body(self), body(self)])],
            _ => vec![self.serial_loop(body)],
        }
    }

    /// An assertion in serial code or in a `par` loop, between code that must have run and code that then must not.
    fn around_assertion(&mut self) -> Vec<Node> {
        let faulting = |g: &mut Self| match g.random.one_in(2) {
            true => g.assertion(),
            false => g.par_with(1, true),
        };
        let before = if self.random.one_in(2) { vec![self.short_par()] } else { self.serial() };
        let middle = match self.random.one_in(4) {
            true => self.serial_loop(|g| Node::new(Kind::Block(None), Ty::Unit, [faulting(g), g.short_par()])),
            false => faulting(self),
        };
        [before, vec![middle], self.serial(), vec![self.short_par()]].concat()
    }

    fn assertion(&mut self) -> Node {
        Node::new(Kind::Assert, Ty::Unit, [self.pure(|g| g.condition(0))])
    }

    /// The serial code before or after a `par` loop: one statement or none.
    fn serial(&mut self) -> Vec<Node> {
        self.fuel = 2;
        match self.random.below(6) {
            0 => vec![self.statement(1)],
            1 => vec![self.change()],
            2 => vec![self.jump()],
            _ => Vec::new(),
        }
    }

    /// A short `par` loop, for a kernel that has several, or that has the loop inside other control flow.
    fn short_par(&mut self) -> Node {
        self.par_with(self.size.min(2), false)
    }

    fn parallel(&mut self) -> Node {
        self.par_with(self.size, false)
    }

    fn par_with(&mut self, size: u32, has_assertion: bool) -> Node {
        let (id, is_grid) = (self.id(), self.random.one_in(4));
        let start = Node::int(self.random.pick(&[0, 0, 0, 1]));
        let second = match self.random.below(12) {
            _ if is_grid => Node::int(self.random.pick(&[0, 0, 0, 1, 3])),
            0 => Node::var(N).binary(Binary::Sub, self.small(3)),
            _ => Node::var(N),
        };
        let (locations, exits) = (self.locations.clone(), std::mem::replace(&mut self.exits, vec![Exit::Par(id)]));
        self.share(id, is_grid);
        let inner = self.locations.len();
        self.fuel = if self.random.one_in(40) { 3 * size } else { 1 + self.random.below(size) };
        let mut parts = Vec::from_iter((self.fuel > 1 && self.random.one_in(2)).then(|| self.declaration()));
        if self.extras.tiles {
            parts.extend(self.tile());
        }
        while self.fuel > 0 {
            parts.push(self.statement(3));
        }
        parts.extend(has_assertion.then(|| self.assertion()));
        parts.extend(self.publish(inner));
        (self.locations, self.exits, self.iteration) = (locations, exits, None);
        self.fuel = 1;
        let body = Node::new(Kind::Block(None), Ty::Unit, parts);
        Node::new(if is_grid { Kind::Grid(id) } else { Kind::Par(id) }, Ty::Unit, [start, second, body])
    }

    /// An `i32` expression for each variable in `locations[first..]`, and for two slots of each array there.
    fn digest(&mut self, first: usize) -> Vec<Node> {
        let mut terms = Vec::new();
        for Location { kind, ty, .. } in self.locations[first..].iter().filter(|location| location.role == Role::Free) {
            match *kind {
                Kind::Slot(..) => terms.extend([0, 1].map(|slot| Node::new(*kind, *ty, [Node::int(slot)]))),
                _ => terms.push(Node::new(*kind, *ty, [])),
            }
        }
        terms.into_iter().map(|term| term.cast(Ty::I32)).collect()
    }

    /// A statement that makes the values of the variables in `locations[first..]` show in the outputs.
    fn publish(&mut self, first: usize) -> Option<Node> {
        let sum = self.digest(first).into_iter().reduce(|sum, term| sum.binary(Binary::Add, term))?;
        let is_open = |location: &&Location| {
            matches!(location.role, Role::Free | Role::Reduce(Binary::Add)) && location.ty.is_integer()
        };
        let sinks: Vec<Location> = self.locations[..first].iter().filter(is_open).cloned().collect();
        let place = if sinks.is_empty() { Node::var(TALLY) } else { self.any_place(&sinks) };
        let sum = sum.cast(place.ty);
        Some(Node::new(Kind::Update(Binary::Add), Ty::Unit, [place, sum]))
    }
}
