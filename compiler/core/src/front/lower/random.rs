//! Keeps the counters from which the random number generator computes each number.
//!
//! A number depends on the launch's key, on which `par` loop and which iteration draws it, and on how many were drawn
//! there before. In a kernel that draws none, the counters are dead code.

use super::*;

/// The runtime has the random number generator itself, and keeps the same state for the native backend.
#[derive(Clone, Copy)]
pub struct Counters {
    /// The last two words of the kernel's arguments.
    key: [Value; 2],
    /// The number of `par` loops that have started. Each start is a *run*.
    runs: LocalId,
    /// The current run and the number of the iteration, which are zero in serial code.
    iteration: [Value; 2],
    /// The number of draws so far, in this iteration or in all serial code.
    draws: LocalId,
}

impl Counters {
    pub fn new(b: &mut Builder) -> Self {
        let key = [b.param(Type::U32), b.param(Type::U32)];
        Self { key, runs: b.local(vec![Type::U32]), iteration: [0_u32.into(); 2], draws: b.local(vec![Type::U32]) }
    }
}

impl Lowerer<'_> {
    fn count_one(&mut self, counter: LocalId) -> Value {
        let before = self.get(counter);
        let after = self.b.binary(Binary::Add, before, 1_u32);
        self.set(counter, after);
        after
    }

    /// Counts the start of a `par` loop, and gives the counters for its iterations, apart from their numbers. An inner loop
    /// counts as a draw of its tile, and has a key of that tile's own.
    pub(super) fn start_run(&mut self) -> Counters {
        let Counters { key, runs, iteration, draws } = self.counters();
        if self.par.is_none() {
            return Counters { key, runs, iteration: [self.count_one(runs); 2], draws };
        }
        let key = [0, 1].map(|word| self.b.binary(Binary::Xor, key[word], iteration[1 - word]));
        Counters { key, runs, iteration: [self.count_one(draws); 2], draws }
    }

    /// Runs `lower`, whose `par` loops are not the user's and so are not counted.
    pub(super) fn uncounted<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let inner = Counters { runs: self.b.local(vec![Type::U32]), ..self.counters() };
        self.with_counters(inner, lower)
    }

    /// Runs `lower` with the counters of one iteration of a `par` loop.
    pub(super) fn in_iteration(&mut self, run: Counters, number: Value, lower: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let inner = Counters { iteration: [run.iteration[0], number], draws: self.b.local(vec![Type::U32]), ..run };
        self.with_counters(inner, lower)
    }

    fn with_counters<T>(&mut self, inner: Counters, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.random.replace(inner);
        let result = lower(self);
        self.random = outer;
        result
    }

    /// Counts a draw, and returns the five words that its random number is computed from.
    pub(super) fn draw(&mut self) -> Leaves {
        let Counters { key, iteration, draws, .. } = self.counters();
        leaves(key.into_iter().chain(iteration).chain([self.count_one(draws)]))
    }

    pub(super) fn counters(&self) -> Counters {
        self.random.expect("made with the arguments")
    }
}
