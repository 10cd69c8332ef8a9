//! The counters from which a native body's random numbers are made.
//!
//! A random number is a hash of the launch's key, of which `par` loop and which iteration is running, and of how many
//! numbers that iteration has drawn. Compiled code keeps those in variables, and a native body keeps them here.

use std::cell::Cell;

use crate::links::companion;

/// The native backend's counters. The compiler's `front/lower/random.rs` keeps the same ones.
#[derive(Clone, Copy)]
pub(crate) struct Counters {
    key: [u32; 2],
    runs: u32,
    /// The number of the running `par` loop within the launch, from 1, and that of its iteration. Both are zero in
    /// serial code.
    iteration: [u32; 2],
    draws: u32,
}

thread_local! {
    static COUNTERS: Cell<Counters> = const { Cell::new(Counters::new([0; 2])) };
}

fn update<T>(change: impl FnOnce(&mut Counters) -> T) -> T {
    let mut counters = COUNTERS.get();
    let result = change(&mut counters);
    COUNTERS.set(counters);
    result
}

impl Counters {
    pub const fn new(key: [u32; 2]) -> Self {
        Self { key, runs: 0, iteration: [0; 2], draws: 0 }
    }

    /// Makes these the counters of this thread, and gives the previous ones.
    pub fn install(self) -> Self {
        COUNTERS.replace(self)
    }
}

/// Whether this thread is in an iteration of a `par` loop.
pub(crate) fn in_loop() -> bool {
    COUNTERS.get().iteration[0] != 0
}

/// Counts one more draw, and gives the input from which the random number generator makes its value.
pub fn random_counters() -> [u32; 5] {
    update(|Counters { key, iteration, draws, .. }| {
        *draws = draws.wrapping_add(1);
        [key[0], key[1], iteration[0], iteration[1], *draws]
    })
}
companion!(random_counters);

/// The iterator of [`par`](crate::par). It gives each iteration its own counters.
#[doc(hidden)]
pub struct Iterations<I> {
    indices: I,
    next: [u32; 2],
    next_number: fn(&I) -> Option<u32>,
    /// The counters of the code around the loop.
    outer: Counters,
}

impl<I> Iterations<I> {
    /// An inner loop counts as a draw of its tile, and has a key of that tile's own.
    pub(crate) fn new(indices: I, next_number: fn(&I) -> Option<u32>) -> Self {
        update(|counters| {
            let [run, number] = counters.iteration;
            let count = if run == 0 { &mut counters.runs } else { &mut counters.draws };
            *count = count.wrapping_add(1);
            let (next, outer) = ([*count, 0], *counters);
            counters.key = [outer.key[0] ^ number, outer.key[1] ^ run];
            Self { indices, next, next_number, outer }
        })
    }
}

impl<I: Iterator> Iterator for Iterations<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.next[1] = (self.next_number)(&self.indices).unwrap_or(self.next[1]);
        update(|counters| (counters.iteration, counters.draws) = (self.next, 0));
        self.next[1] = self.next[1].wrapping_add(1);
        self.indices.next()
    }
}

impl<I> Drop for Iterations<I> {
    fn drop(&mut self) {
        self.outer.install();
        if !in_loop() {
            super::native::end_loop();
        }
    }
}
