//! Knowing on the host about how large something on the device is, with no wait.

use std::collections::VecDeque;

use bevy_eddy::Readback;

/// A quantity, of which two parts make a whole.
pub(crate) trait Combine: Copy + Default + Send + Sync + 'static {
    fn combine(self, other: Self) -> Self;
}

impl Combine for i32 {
    fn combine(self, other: Self) -> Self {
        self.saturating_add(other)
    }
}

/// The last measurement that has arrived, and all that has been added since that was taken.
#[derive(Default)]
pub(crate) struct Forecast<T> {
    measured: T,
    /// The measurements that are on their way, each with what was added before it.
    reads: VecDeque<(T, Readback<T>)>,
    added: T,
}

impl<T: Combine> Forecast<T> {
    pub fn starting_at(measured: T) -> Self {
        Self { measured, reads: VecDeque::new(), added: T::default() }
    }

    pub fn expect(&mut self, addition: T) {
        self.added = self.added.combine(addition);
    }

    /// Takes a measurement of the present state. Only a GPU's does not count at once.
    pub fn ask(&mut self, read: Readback<T>) {
        self.reads.push_back((std::mem::take(&mut self.added), read));
        while let Some(arrived) = self.reads.front_mut().and_then(|(_, read)| read.try_take_passively()) {
            let added = self.reads.pop_front().map(|(added, _)| added).unwrap_or_default();
            self.measured = arrived.unwrap_or(self.measured.combine(added));
        }
    }

    pub fn now(&self) -> T {
        self.reads.iter().fold(self.measured.combine(self.added), |sum, &(added, _)| sum.combine(added))
    }
}
