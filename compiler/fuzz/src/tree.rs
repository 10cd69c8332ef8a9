//! The syntax tree of a generated kernel. All nodes have the same type, so that shrinking needs few special cases.

use crate::buffers::{Buffer, Column};
use crate::ty::Ty;

/// The number of a variable or a label. The first numbers belong to the [`NAMES`].
pub type Id = usize;

/// The kernel's plain parameters, its result, and the two values that a helper takes.
pub const NAMES: [&str; 9] = ["n", "rows", "cols", "p", "q", "r", "tally", "a", "b"];
pub const N: Id = 0;
pub const ROWS: Id = 1;
pub const COLS: Id = 2;
pub const TALLY: Id = 6;
pub const A: Id = 7;
pub const B: Id = 8;
/// See [`Kind::Wide`].
pub const STRETCH: u64 = 0x3_0000_0005;
/// The bits of an `i32` that are kept when it is cast to a [`Ty::Tiny`]: the sign, the fraction and the lowest bit of
/// the exponent.
pub const TINY_BITS: u32 = 0x80FF_FFFF;
/// The types of the kernel's plain parameters.
pub const PARAMETERS: [Ty; 6] = [Ty::I32, Ty::I32, Ty::I32, Ty::I32, Ty::U32, Ty::F32];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Floor,
    Trunc,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    /// Multiplies a float by 2^30 and casts it to an integer, which often saturates.
    Saturate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    AndThen,
    OrElse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atomic {
    Apply(Binary),
    Exchange,
    /// Holds the expected value.
    CompareExchange(u32),
}

/// How a `for` loop goes through its range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Up,
    Inclusive,
    Down,
    EverySecond,
}

/// What a node is. Each comment lists the node's parts in square brackets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Const(u32),
    /// A place.
    Var(Id),
    /// A place in an array of this length: `[index]`, which is taken modulo the length.
    Slot(Id, u32),
    /// The place in an array of this length that the counter of an inner loop names: `[counter]`.
    Lane(Id, u32),
    /// A place in a buffer: an index for each axis, and one more if the member is an array.
    Member(Column),
    /// The place that a helper was given.
    Target,
    Unary(Unary),
    Binary(Binary),
    /// An operation on two `i32`s in 64 bits, signed if the flag is set. The first is multiplied by
    /// [`STRETCH`] before it, and the halves of the result are xored after it.
    Wide(Binary, bool),
    /// Rust's `as`. An `i32` becomes a [`Ty::Tiny`] by its bits. A `Tiny` becomes an `i32` as the sum of the bits of
    /// its absolute value, three times its floor, and five times its ceiling.
    Cast,
    /// `[condition, then, otherwise]`.
    If,
    /// `[i32, arm for 0, arm for 1..=3 | 7, other arm]`.
    Match,
    /// Statements, then the value unless it is of type `Unit`. It may have a label.
    Block(Option<Id>),
    /// A call of the helper with this index: `[place, a, b]`. The place is evaluated last, as in the next five kinds.
    Call(usize),
    /// `[place, operand]`. It gives the old value, unless it is of type `Unit`.
    Atomic(Atomic),
    /// `[place, operand]`: an atomic that adds `new² - old²` to `tally`. Those terms cancel in
    /// pairs, so that the sum needs every old value to be right, and is the same in any order.
    Tally(Atomic),
    /// `[place, value]`.
    Assign,
    /// `[place, value]`: `+=` and its kin, or `x = x.min(v)`.
    Update(Binary),
    /// Copies a whole element: `[to, from]`, each of which is a member of its element.
    Copy,
    /// `[value]`.
    Let(Id),
    /// Declares an array of this length. Its parts are a value for each slot, or one value for all.
    Array(Id, u32),
    /// `[start, end, body]`. The id is that of the counter and of the label, in every loop.
    For(Id, Order),
    /// `[condition, body]`, for at most the given number of rounds. It is written with `loop` if the flag is set.
    While(Id, u32, bool),
    /// `[start, end, body]`.
    Par(Id),
    /// `[first row, first column, body]`: a `par` loop up to `rows` and `cols`. The row has this id, and the column has
    /// the next.
    Grid(Id),
    /// `[end, body]`: a `par` loop from zero, inside another.
    Inner(Id),
    /// `[value]` or nothing.
    Break(Id),
    Continue(Id),
    /// `[value]`.
    Return,
    /// `[condition]`: the launch faults unless it holds.
    Assert,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub parts: Vec<Node>,
}

/// A kernel that gives an `i32`, and its helpers, which give one too and can call earlier ones.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The helpers' bodies, and last the kernel's.
    pub bodies: Vec<Node>,
    /// Every id is below this.
    pub ids: usize,
}

impl Node {
    pub fn new(kind: Kind, ty: Ty, parts: impl Into<Vec<Node>>) -> Self {
        Self { kind, ty, parts: parts.into() }
    }

    pub fn constant(ty: Ty, bits: u32) -> Self {
        Self::new(Kind::Const(ty.wrap(bits)), ty, [])
    }

    pub fn int(value: i32) -> Self {
        Self::constant(Ty::I32, value as u32)
    }

    pub fn var(id: Id) -> Self {
        Self::new(Kind::Var(id), Ty::I32, [])
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        use Binary::*;
        let ty = if matches!(op, Eq | Ne | Lt | Le | Gt | Ge) { Ty::Bool } else { self.ty };
        Self::new(Kind::Binary(op), ty, [self, other])
    }

    /// Converts a node with Rust's `as`, or in the nearest way where `as` does not apply.
    pub fn cast(self, ty: Ty) -> Self {
        match (self.ty, ty) {
            (from, to) if from == to => self,
            (from, Ty::Bool) => self.binary(Binary::Gt, Self::constant(from, 0)),
            (Ty::I32, _) | (_, Ty::I32) => Self::new(Kind::Cast, ty, [self]),
            (Ty::Bool, Ty::F32) | (Ty::Tiny, _) | (_, Ty::Tiny) => self.cast(Ty::I32).cast(ty),
            _ => Self::new(Kind::Cast, ty, [self]),
        }
    }

    /// Whether the part with this index is a place, which shrinking must not replace by a value.
    pub fn needs_place(&self, part: usize) -> bool {
        use Kind::*;
        self.kind == Copy || part == 0 && matches!(self.kind, Call(_) | Atomic(_) | Tally(_) | Assign | Update(_))
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.parts.iter().for_each(|part| part.walk(visit));
    }
}

impl Kernel {
    /// The bodies that can run, with their numbers.
    pub fn reachable(&self) -> Vec<(usize, &Node)> {
        let mut called = vec![false; self.bodies.len()];
        called[self.bodies.len() - 1] = true;
        for (index, body) in self.bodies.iter().enumerate().rev() {
            if called[index] {
                body.walk(&mut |node| {
                    if let Kind::Call(helper) = node.kind {
                        called[helper] = true;
                    }
                });
            }
        }
        self.bodies.iter().enumerate().filter(|(index, _)| called[*index]).collect()
    }

    /// The buffers that the kernel takes, in order.
    pub fn buffers(&self) -> Vec<Buffer> {
        let mut used = Vec::new();
        self.bodies[self.bodies.len() - 1].walk(&mut |node| {
            if let Kind::Member(column) = node.kind {
                used.push(column.buffer);
            }
        });
        Buffer::ALL.into_iter().filter(|buffer| used.contains(buffer)).collect()
    }
}
