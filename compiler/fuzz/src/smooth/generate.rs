//! Makes random smooth kernels. Each `par` loop uses each field in one way only, so none races.

use super::tree::*;
use crate::random::Random;

/// What the current code may do with a field.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// Anything, in serial code.
    Free,
    /// Read and write the iteration's own element.
    Own,
    Gather,
    /// Add to any element.
    Scatter,
    /// Store to an element that only this iteration has, though the compiler cannot see that.
    Permute,
}

/// What the current code can name.
#[derive(Clone)]
struct Scope {
    access: [Access; FIELDS],
    /// The index of the enclosing `par`, and the outer variable that it sums into.
    par: Option<(usize, usize)>,
    readable: Vec<usize>,
    writable: Vec<usize>,
    /// Each array with its length, and whether it can be written.
    arrays: Vec<(usize, i32, bool)>,
    integers: Vec<usize>,
    can_break: bool,
    depth: u32,
}

struct Generator<'a> {
    random: &'a mut Random,
    variables: usize,
    size: u32,
}

pub fn kernel(random: &mut Random, size: u32) -> Kernel {
    let (mut generator, (arrays, integers)) = (Generator { random, variables: 2, size }, Default::default());
    let (access, first) = ([Access::Free; FIELDS], vec![0]);
    let mut scope = Scope {
        access,
        par: None,
        readable: first.clone(),
        writable: first,
        arrays,
        integers,
        can_break: false,
        depth: 0,
    };
    let mut body = vec![Statement::Let(0, Float::Argument)];
    body.extend(generator.statements(&mut scope));
    // The result depends on every element that the kernel leaves.
    let (i, call) = (generator.fresh(), |index: usize, operands| Float::Call(&FUNCTIONS[index], operands));
    let elements = (0..FIELDS).map(|field| Float::Read(Place::Field(field, Integer::Variable(i)).into())).collect();
    let sum = Statement::Add(Place::Variable(1), call(3, elements));
    body.extend([
        Statement::Let(1, generator.float(&scope, 2)),
        Statement::Loop(Loop::Par, i, Integer::Len, vec![sum]),
    ]);
    let result = call(0, [0, 1].map(|x| Float::Read(Place::Variable(x).into())).into());
    Kernel { body, result, variables: generator.variables }
}

impl Generator<'_> {
    fn fresh(&mut self) -> usize {
        self.variables += 1;
        self.variables - 1
    }

    fn statements(&mut self, scope: &mut Scope) -> Vec<Statement> {
        let count = 1 + self.random.below((self.size + 1).saturating_sub(scope.depth).max(1));
        (0..count).map(|_| self.statement(scope)).collect()
    }

    fn inner(&mut self, scope: &Scope, change: impl FnOnce(&mut Scope)) -> Vec<Statement> {
        let mut inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        change(&mut inner);
        self.statements(&mut inner)
    }

    fn statement(&mut self, scope: &mut Scope) -> Statement {
        let (can_nest, is_serial) = (scope.depth < 4, scope.par.is_none());
        match self.random.below(20) {
            0..6 if can_nest && is_serial => self.par(scope),
            6..9 if can_nest => self.serial_loop(scope),
            9 | 10 if can_nest => {
                Statement::If(self.test(scope, 1), self.inner(scope, |_| ()), self.inner(scope, |_| ()))
            }
            11 if scope.can_break => Statement::Break(self.test(scope, 1)),
            12 if is_serial => Statement::Swap(0, 1 + self.random.below(2) as usize),
            13 => {
                let (r, len, value) = (self.fresh(), self.random.pick(&[3, 10, 40]), self.float(scope, 1));
                scope.arrays.push((r, len, true));
                Statement::Array(r, len, value)
            }
            0 | 14 | 15 => self.declaration(scope),
            _ => self.assignment(scope),
        }
    }

    fn declaration(&mut self, scope: &mut Scope) -> Statement {
        let (x, value) = (self.fresh(), self.float(scope, 2));
        scope.readable.push(x);
        scope.writable.push(x);
        Statement::Let(x, value)
    }

    fn assignment(&mut self, scope: &mut Scope) -> Statement {
        let (field, is_sum) = (self.random.below(FIELDS as u32) as usize, self.random.one_in(2));
        let own = scope.par.map(|(i, _)| Integer::Variable(i));
        let arrays = Vec::from_iter(scope.arrays.iter().copied().filter(|&(.., is_writable)| is_writable));
        let (place, is_sum) = match (self.random.below(8), scope.access[field], own, scope.par) {
            (0 | 1, ..) if !scope.writable.is_empty() => (Place::Variable(self.random.pick(&scope.writable)), is_sum),
            (2 | 3, ..) if !arrays.is_empty() => {
                let (r, len, _) = self.random.pick(&arrays);
                (Place::Element(r, self.index(scope, Integer::Constant(len), 1)), is_sum)
            }
            (_, Access::Free, ..) => (Place::Field(field, self.index(scope, Integer::Len, 1)), is_sum),
            (4, .., Some((_, sum))) | (_, Access::Gather, _, Some((_, sum))) => (Place::Variable(sum), true),
            (_, Access::Own, Some(own), _) => (Place::Field(field, own), is_sum),
            // The lengths are primes above three.
            (_, Access::Permute, Some(own), _) => {
                (Place::Field(field, Integer::Wrapped(3, [own, Integer::Rounds, Integer::Len].into())), false)
            }
            _ => (Place::Field(field, self.index(scope, Integer::Len, 1)), true),
        };
        if is_sum { Statement::Add(place, self.float(scope, 2)) } else { Statement::Set(place, self.float(scope, 2)) }
    }

    fn par(&mut self, scope: &Scope) -> Statement {
        use Access::*;
        let (i, sum) = (self.fresh(), self.random.pick(&scope.writable));
        let access = [(); FIELDS].map(|()| self.random.pick(&[Own, Own, Own, Gather, Gather, Scatter, Permute]));
        let body = self.inner(scope, |inner| {
            (inner.access, inner.par, inner.can_break) = (access, Some((i, sum)), false);
            inner.readable.retain(|&x| x != sum);
            inner.writable.clear();
            inner.arrays.iter_mut().for_each(|array| array.2 = false);
            inner.integers.push(i);
        });
        Statement::Loop(Loop::Par, i, Integer::Len, body)
    }

    fn serial_loop(&mut self, scope: &Scope) -> Statement {
        let (i, end) = (self.fresh(), self.index(scope, Integer::Constant(4), 1));
        let end = self.random.pick(&[end.clone(), end, Integer::Rounds, Integer::Constant(2), Integer::Len]);
        let is_while = self.random.one_in(3) && !scope.writable.is_empty();
        let kind = if is_while { Loop::While(self.random.pick(&scope.writable)) } else { Loop::For };
        let body = self.inner(scope, |inner| {
            inner.integers.push(i);
            inner.can_break = true;
        });
        Statement::Loop(kind, i, end, body)
    }

    fn integer(&mut self, scope: &Scope, depth: u32) -> Integer {
        match self.random.below(8) {
            0 => Integer::Rounds,
            1 if depth > 0 => Integer::Part(self.float(scope, 0).into()),
            3.. if !scope.integers.is_empty() => Integer::Variable(self.random.pick(&scope.integers)),
            _ => Integer::Constant(self.random.between(0, 4)),
        }
    }

    fn index(&mut self, scope: &Scope, len: Integer, depth: u32) -> Integer {
        Integer::Wrapped(self.random.between(1, 3), [self.integer(scope, depth), self.integer(scope, 0), len].into())
    }

    fn test(&mut self, scope: &Scope, depth: u32) -> Test {
        match self.random.one_in(2) {
            true => Test::Even(self.integer(scope, depth)),
            false => {
                Test::Less(self.float(scope, depth), Float::Constant(self.random.between(-4, 4) as f32 / 7.0 + 0.03))
            }
        }
    }

    fn float(&mut self, scope: &Scope, depth: u32) -> Float {
        let (field, less) = (self.random.below(FIELDS as u32) as usize, depth.saturating_sub(1));
        let place = match (self.random.below(if depth == 0 { 10 } else { 30 }), scope.access[field], scope.par) {
            (10 | 11, ..) => {
                return Float::Choose(
                    (self.test(scope, less), self.float(scope, less), self.float(scope, less)).into(),
                );
            }
            (12.., ..) => {
                let bound = if self.random.one_in(3) { 4 } else { FUNCTIONS.len() as u32 };
                let function = &FUNCTIONS[self.random.below(bound) as usize];
                return Float::Call(function, (0..function.operands()).map(|_| self.float(scope, less)).collect());
            }
            (0, ..) => return Float::Constant(self.random.between(-9, 9) as f32 / 8.0 + 0.01),
            (1 | 2, ..) if !scope.arrays.is_empty() => {
                let (r, len, _) = self.random.pick(&scope.arrays);
                Place::Element(r, self.index(scope, Integer::Constant(len), depth))
            }
            (5.., Access::Free | Access::Gather, _) => Place::Field(field, self.index(scope, Integer::Len, depth)),
            (5.., Access::Own, Some((i, _))) => Place::Field(field, Integer::Variable(i)),
            _ if !scope.readable.is_empty() => Place::Variable(self.random.pick(&scope.readable)),
            _ => return Float::Argument,
        };
        Float::Read(place.into())
    }
}
