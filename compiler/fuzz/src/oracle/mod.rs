//! The oracle, which interprets a kernel's tree one iteration after another. It shares no code with the compiler.

mod arithmetic;
mod races;

use races::{Claims, Use};

use crate::buffers::Buffer;
use crate::data::{Inputs, Outputs};
use crate::tree::*;
use crate::ty::Ty;

/// The outputs that the kernel must produce. It is `None` if the kernel races, rounds a float, takes no buffer, or has
/// a fault other than a failed assertion.
pub fn run(kernel: &Kernel, inputs: &Inputs) -> Option<Outputs> {
    let buffers = kernel.buffers();
    let (mut words, mut spans) = (Vec::new(), Buffer::ALL.map(|_| 0..0));
    for &buffer in &buffers {
        let start = words.len();
        words.append(&mut inputs.words(buffer));
        spans[buffer as usize] = start..words.len();
    }
    let mut machine = Machine {
        kernel,
        starts: spans.clone().map(|span| span.start),
        shapes: Buffer::ALL.map(|buffer| inputs.shape(buffer)),
        words,
        addresses: vec![0; kernel.ids],
        target: 0,
        claims: Vec::new(),
        spare: Claims::default(),
    };
    for (id, word) in inputs.parameters().into_iter().enumerate() {
        machine.declare(id, &[word]);
    }
    machine.declare(TALLY, &[0]);
    let (result, unknown) = match machine.function(kernel.bodies.len() - 1) {
        _ if buffers.is_empty() => return None,
        Ok(word) => (Some(word as i32), Vec::new()),
        Err(Stop::Fault(unknown)) => (None, unknown),
        Err(_) => return None,
    };
    let word = |address| unknown.binary_search(&address).is_err().then(|| machine.words[address]);
    let contents = |buffer: Buffer| (buffer, spans[buffer as usize].clone().map(word).collect());
    Some(Outputs { result, buffers: buffers.into_iter().map(contents).collect() })
}

/// Why a node has no value.
enum Stop {
    Break(Id, u32),
    Continue(Id),
    Return(u32),
    /// An assertion failed. This has the addresses that the faulting `par` loop writes, in order. A backend may have
    /// done any part of those writes.
    Fault(Vec<usize>),
    Refused,
}

type Flow<T = u32> = Result<T, Stop>;

struct Machine<'a> {
    kernel: &'a Kernel,
    starts: [usize; Buffer::ALL.len()],
    shapes: [Vec<i32>; Buffer::ALL.len()],
    /// The buffers, then a stack of variables.
    words: Vec<u32>,
    /// Where each variable starts.
    addresses: Vec<usize>,
    /// The address that the current helper was given.
    target: usize,
    /// One for each `par` loop that is running, the outer one first.
    claims: Vec<Claims>,
    /// The claims of the last loop, whose memory the next one takes over.
    spare: Claims,
}

fn defined(word: Option<u32>) -> Flow {
    word.ok_or(Stop::Refused)
}

impl Machine<'_> {
    fn declare(&mut self, id: Id, words: &[u32]) {
        self.addresses[id] = self.words.len();
        self.words.extend_from_slice(words);
    }

    fn variable(&self, id: Id) -> i32 {
        self.words[self.addresses[id]] as i32
    }

    fn claim(&mut self, address: usize, kind: Use) -> Flow {
        let is_free = self.claims.iter_mut().all(|claims| claims.admits(address, kind));
        if is_free { Ok(self.words[address]) } else { Err(Stop::Refused) }
    }

    fn store(&mut self, address: usize, word: u32) -> Flow {
        self.claim(address, Use::Store(word))?;
        self.words[address] = word;
        Ok(0)
    }

    /// Applies an atomic or an update to a word, and returns the old value.
    fn modify(&mut self, address: usize, kind: Use, op: Atomic, ty: Ty, operand: u32) -> Flow {
        let old = self.claim(address, kind)?;
        if let (Ty::F32, Atomic::Apply(Binary::Add | Binary::Sub)) = (ty, op)
            && !self.claims.iter_mut().all(|claims| claims.admits_term(address, old, operand))
        {
            return Err(Stop::Refused);
        }
        self.words[address] = defined(arithmetic::atomic(op, ty, old, operand))?;
        Ok(old)
    }

    fn address(&mut self, place: &Node) -> Flow<usize> {
        Ok(match place.kind {
            Kind::Var(id) => self.addresses[id],
            Kind::Slot(id, len) => self.addresses[id] + (self.value(&place.parts[0])? % len) as usize,
            Kind::Lane(id, len) => {
                self.addresses[id] + defined(Some(self.value(&place.parts[0])?).filter(|&index| index < len))? as usize
            }
            Kind::Target => self.target,
            Kind::Member(column) => {
                let (buffer, mut element) = (column.buffer as usize, 0);
                let rank = self.shapes[buffer].len();
                for axis in 0..rank {
                    let (index, extent) = (self.value(&place.parts[axis])?, self.shapes[buffer][axis] as u32);
                    element = element * extent + defined((index < extent).then_some(index))?;
                }
                let slot = place.parts.get(rank).map_or(Ok(0), |slot| self.value(slot))? as usize % column.words;
                self.starts[buffer] + element as usize * column.buffer.element().len() + column.word + slot
            }
            _ => unreachable!("{place:?} is no place"),
        })
    }

    /// Evaluates the operand of a node that changes a place, and then the address of the place.
    fn operand_and_address(&mut self, node: &Node) -> Flow<(u32, usize)> {
        Ok((self.value(&node.parts[1])?, self.address(&node.parts[0])?))
    }

    fn function(&mut self, index: usize) -> Flow {
        match self.value(&self.kernel.bodies[index]) {
            Err(Stop::Return(word)) => Ok(word),
            other => other,
        }
    }

    /// Runs a loop's body once, and returns whether the loop goes on.
    fn turn(&mut self, label: Id, body: &Node) -> Flow<bool> {
        match self.value(body) {
            Err(Stop::Break(other, _)) if other == label => Ok(false),
            Err(Stop::Continue(other)) if other == label => Ok(true),
            other => other.map(|_| true),
        }
    }

    fn parallel(&mut self, id: Id, body: &Node, indices: impl Iterator<Item = [i32; 2]>, rank: usize) -> Flow {
        let outer = self.words.len();
        self.claims.push(std::mem::take(&mut self.spare).reset(outer));
        for (iteration, index) in (0..).zip(indices) {
            self.claims.last_mut().expect("just pushed").iteration = iteration;
            (0..rank).for_each(|axis| self.declare(id + axis, &[index[axis] as u32]));
            self.turn(id, body)?;
            self.words.truncate(outer);
        }
        self.spare = self.claims.pop().expect("pushed above");
        if self.spare.has_faulted { Err(Stop::Fault(self.spare.written())) } else { Ok(0) }
    }

    /// Evaluates a loop's bounds, and refuses more than `most` iterations. Shrinking can make bounds huge, and a GPU
    /// would cut such a loop off.
    fn bounds(&mut self, node: &Node, most: i32) -> Flow<(i32, i32)> {
        let (start, end) = (self.value(&node.parts[0])? as i32, self.value(&node.parts[1])? as i32);
        if end.saturating_sub(start) <= most { Ok((start, end)) } else { Err(Stop::Refused) }
    }

    fn value(&mut self, node: &Node) -> Flow {
        let parts = &*node.parts;
        match node.kind {
            Kind::Const(word) => Ok(word),
            Kind::Var(_) | Kind::Slot(..) | Kind::Lane(..) | Kind::Member(_) | Kind::Target => {
                let address = self.address(node)?;
                self.claim(address, Use::Read)
            }
            Kind::Unary(op) => defined(arithmetic::unary(op, parts[0].ty, node.ty, self.value(&parts[0])?)),
            Kind::Binary(op) => match (op, self.value(&parts[0])?) {
                (Binary::AndThen, x @ 0) | (Binary::OrElse, x @ 1) => Ok(x),
                (_, x) => defined(arithmetic::binary(op, parts[0].ty, x, self.value(&parts[1])?)),
            },
            Kind::Wide(op, is_signed) => {
                defined(arithmetic::wide(op, is_signed, self.value(&parts[0])?, self.value(&parts[1])?))
            }
            Kind::Cast => defined(arithmetic::cast(parts[0].ty, node.ty, self.value(&parts[0])?)),
            Kind::If => match self.value(&parts[0])? {
                0 => self.value(&parts[2]),
                _ => self.value(&parts[1]),
            },
            Kind::Match => match self.value(&parts[0])? {
                0 => self.value(&parts[1]),
                1..=3 | 7 => self.value(&parts[2]),
                _ => self.value(&parts[3]),
            },
            Kind::Block(label) => {
                let outer = self.words.len();
                let last = parts.iter().try_fold(0, |_, part| self.value(part));
                self.words.truncate(outer);
                match last {
                    Err(Stop::Break(other, word)) if Some(other) == label => Ok(word),
                    other => other,
                }
            }
            Kind::Break(label) => Err(Stop::Break(label, parts.first().map_or(Ok(0), |part| self.value(part))?)),
            Kind::Continue(label) => Err(Stop::Continue(label)),
            Kind::Return => Err(Stop::Return(self.value(&parts[0])?)),
            Kind::Assert => match (self.value(&parts[0])?, self.claims.first_mut()) {
                (0, None) => Err(Stop::Fault(Vec::new())),
                // The loop goes on, in order to find all the words that it could write.
                (0, Some(claims)) => {
                    claims.has_faulted = true;
                    Ok(0)
                }
                _ => Ok(0),
            },
            Kind::For(..) | Kind::While(..) | Kind::Par(_) | Kind::Grid(_) | Kind::Inner(_) => self.repeat(node),
            _ => self.effect(node),
        }
    }

    fn repeat(&mut self, node: &Node) -> Flow {
        let body = &node.parts[node.parts.len() - 1];
        match node.kind {
            Kind::For(id, order) => {
                let (start, end) = self.bounds(node, 40)?;
                let counters: Vec<i32> = match order {
                    Order::Up => (start..end).collect(),
                    Order::Inclusive => (start..=end).collect(),
                    Order::Down => (start..end).rev().collect(),
                    Order::EverySecond => (start..end).step_by(2).collect(),
                };
                for counter in counters {
                    self.declare(id, &[counter as u32]);
                    if !self.turn(id, body)? {
                        break;
                    }
                }
            }
            Kind::While(id, turns, _) => {
                self.declare(id, &[0]);
                while self.variable(id) < turns as i32 && self.value(&node.parts[0])? != 0 {
                    self.words[self.addresses[id]] += 1;
                    if !self.turn(id, body)? {
                        break;
                    }
                }
            }
            Kind::Par(id) => {
                let (start, end) = self.bounds(node, 1 << 16)?;
                self.parallel(id, body, (start..end).map(|index| [index, 0]), 1)?;
            }
            // Shrinking may have taken the outer loop away.
            Kind::Inner(id) if self.claims.len() == 1 => {
                let end = defined(Some(self.value(&node.parts[0])?).filter(|&end| end as i32 <= 1000))?;
                self.parallel(id, body, (0..end as i32).map(|index| [index, 0]), 1)?;
            }
            Kind::Inner(_) => return Err(Stop::Refused),
            Kind::Grid(id) => {
                let (top, left) = (self.value(&node.parts[0])? as i32, self.value(&node.parts[1])? as i32);
                let (rows, cols) = (top..self.variable(ROWS), left..self.variable(COLS));
                self.parallel(id, body, rows.flat_map(|row| cols.clone().map(move |col| [row, col])), 2)?;
            }
            _ => unreachable!("{node:?} is no loop"),
        }
        Ok(0)
    }

    fn effect(&mut self, node: &Node) -> Flow {
        let (parts, ty) = (&*node.parts, node.parts[0].ty);
        match node.kind {
            Kind::Call(helper) => {
                let (a, b, target) = (self.value(&parts[1])?, self.value(&parts[2])?, self.address(&parts[0])?);
                let caller = (self.addresses[A], self.addresses[B], self.target);
                self.declare(A, &[a]);
                self.declare(B, &[b]);
                self.target = target;
                let result = self.function(helper);
                (self.addresses[A], self.addresses[B], self.target) = caller;
                result
            }
            Kind::Atomic(op) => {
                let (operand, address) = self.operand_and_address(node)?;
                let kind = if let (Atomic::Apply(op), Ty::Unit) = (op, node.ty) { Use::update(op) } else { Use::Other };
                self.modify(address, kind, op, ty, operand)
            }
            Kind::Tally(op) => {
                let (operand, address) = self.operand_and_address(node)?;
                let kind = Use::Tally(op, if matches!(op, Atomic::Apply(_)) { 0 } else { operand });
                let old = self.modify(address, kind, op, ty, operand)?;
                let square = |word| defined(arithmetic::cast(ty, Ty::I32, word)).map(|x| x.wrapping_mul(x));
                let change = square(self.words[address])?.wrapping_sub(square(old)?);
                self.modify(
                    self.addresses[TALLY],
                    Use::Reduce(Binary::Add),
                    Atomic::Apply(Binary::Add),
                    Ty::I32,
                    change,
                )
            }
            Kind::Assign => {
                let (word, address) = self.operand_and_address(node)?;
                self.store(address, word)
            }
            Kind::Update(op) => {
                let (operand, address) = self.operand_and_address(node)?;
                self.modify(address, Use::update(op), Atomic::Apply(op), ty, operand)
            }
            Kind::Copy => {
                let Kind::Member(column) = parts[0].kind else { unreachable!("only elements are copied") };
                let (from, to) = (self.address(&parts[1])?, self.address(&parts[0])?);
                (0..column.buffer.element().len()).try_fold(0, |_, word| {
                    let value = self.claim(from + word, Use::Read)?;
                    self.store(to + word, value)
                })
            }
            Kind::Let(id) => self.value(&parts[0]).map(|word| self.declare(id, &[word])).and(Ok(0)),
            Kind::Array(id, len) => {
                let mut words = parts.iter().map(|part| self.value(part)).collect::<Flow<Vec<_>>>()?;
                words.resize(len as usize, words[0]);
                self.declare(id, &words);
                Ok(0)
            }
            _ => unreachable!("{node:?} has no effect"),
        }
    }
}
