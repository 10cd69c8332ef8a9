//! The distance fields that one volume uses, end to end, so that a loop binds one buffer for all of them.

use std::sync::Arc;

use super::{DistanceField, Sample};

#[derive(Default)]
pub(crate) struct Atlas {
    fields: Vec<(DistanceField, Use)>,
    /// Whether the fields that are asked for now are kept.
    is_keeping: bool,
    has_changed: bool,
}

#[derive(Clone, Copy, Default)]
struct Use {
    in_tick: bool,
    is_kept: bool,
}

impl Atlas {
    /// Drops what is not kept and the last tick did not use. It gives whether that has moved the rest.
    pub fn begin_tick(&mut self) -> bool {
        let count = self.fields.len();
        self.fields.retain_mut(|(_, it)| std::mem::take(&mut it.in_tick) || it.is_kept);
        self.has_changed |= self.fields.len() < count;
        self.fields.len() < count
    }

    /// Keeps the fields that `work` uses until the next call, in place of those of the last.
    pub fn keep<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.fields.iter_mut().for_each(|(_, it)| it.is_kept = false);
        self.is_keeping = true;
        let result = work(self);
        self.is_keeping = false;
        result
    }

    pub fn first_sample(&mut self, field: &DistanceField) -> i32 {
        let row = self.fields.iter().position(|(other, _)| Arc::ptr_eq(&other.0, &field.0)).unwrap_or_else(|| {
            self.fields.push((field.clone(), Use::default()));
            self.has_changed = true;
            self.fields.len() - 1
        });
        self.fields[row].1 = Use { in_tick: true, is_kept: self.fields[row].1.is_kept || self.is_keeping };
        self.fields[..row].iter().map(|(other, _)| other.0.samples.len()).sum::<usize>() as i32
    }

    /// All samples, if they have changed since the last call.
    pub fn take_change(&mut self) -> Option<Vec<Sample>> {
        let samples = self.fields.iter().flat_map(|(field, _)| field.0.samples.iter().copied());
        std::mem::take(&mut self.has_changed).then(|| samples.collect())
    }
}
