//! Standard traits, methods and functions that are written by hand, and have no `#[func]`.

use super::*;

#[derive(Element, Copy)]
struct Edge(i32, i32);

impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        self.0 + self.1 == other.0 + other.1
    }
}

#[expect(clippy::non_canonical_clone_impl)]
impl Clone for Edge {
    fn clone(&self) -> Self {
        Self(self.1, self.0)
    }
}

impl Debug for Edge {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

#[kernel]
pub fn equal(cells: &mut Field<i32>) {
    cells[0] = i32::from(Edge(cells[0], cells[1]) == Edge(2, 1)); // error: put `#[func]` on its `impl` block
}

#[kernel]
fn equal_inside(edges: &Field<Edge>) -> bool {
    (1, Some(edges[0])) != (1, Some(edges[1])) // error: kernels have no `eq` operator for `Edge`
}

#[kernel]
#[expect(clippy::clone_on_copy)]
fn cloned(edges: &mut Field<Edge>) {
    edges[0] = edges[1].clone(); // error: a kernel cannot see `Edge::clone`
}

#[kernel]
fn shown(edges: &Field<Edge>) {
    println!("{:?}", edges[0]); // error: can show only a derived `Debug`
}

#[derive(Element, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(i32);

impl Rank {
    pub fn default() -> Self {
        Self(9)
    }

    fn min(self, _: Self) -> Self {
        self
    }
}

#[kernel]
fn own_default(ranks: &mut Field<Rank>) {
    ranks[0] = Rank::default(); // error: put `#[func]` on its `impl` block
}

#[kernel]
pub fn own_min(cells: &mut Field<i32>) {
    cells[0] = Rank(cells[1]).min(Rank(0)).0; // error: `Rank` has a `min` of its own
}

#[func]
trait Scored: Sized {
    fn score(&self) -> i32;

    fn bonus(&self) -> i32 {
        1
    }
}

#[derive(Element, Clone, Copy)]
struct Player(i32);

#[func]
impl Scored for Player {
    fn score(&self) -> i32 {
        self.0
    }
}

impl Player {
    fn score(&self) -> i32 {
        0
    }

    fn bonus(&self) -> i32 {
        0
    }
}

#[kernel]
fn hidden(players: &Field<Player>) -> i32 {
    players[0].score() // error: `Player` has a `score` of its own
}

#[kernel]
fn hidden_provision(players: &Field<Player>) -> i32 {
    players[0].bonus() // error: `Player` has a `bonus` of its own
}

impl From<Rank> for i32 {
    fn from(rank: Rank) -> Self {
        -rank.0
    }
}

#[kernel]
fn converted(ranks: &Field<Rank>) -> i32 {
    i32::from(ranks[0]) // error: put `#[func]` on the `impl` that Rust calls here
}

#[kernel]
fn converted_into(ranks: &Field<Rank>) -> i32 {
    ranks[0].into() // error: put `#[func]` on the `impl` that Rust calls here
}

mod library {
    #[eddy_runtime::func]
    pub fn damped(x: i32) -> i32 {
        x / 2
    }
}

use library::*;

fn damped(x: i32) -> i32 {
    x
}

#[func]
fn damp<T>(x: i32, _: T) -> i32 {
    damped(x) // error: written::damped` is not available in kernels
}

#[kernel]
fn shadowed_in_generic_code(cells: &mut Field<i32>) {
    cells[0] = damp(cells[1], true);
}

#[kernel]
fn shadowed(cells: &mut Field<i32>) {
    cells[0] = damped(cells[1]); // error: written::damped` is not available in kernels
}
