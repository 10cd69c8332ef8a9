//! The distance fields that one volume uses, end to end, so that a loop binds one buffer for all of them.

use std::sync::Arc;

use super::{DistanceField, Sample};

#[derive(Default)]
pub(crate) struct Atlas {
    /// Each with whether this tick has used it.
    fields: Vec<(DistanceField, bool)>,
    has_changed: bool,
}

impl Atlas {
    /// Drops what the last tick did not use.
    pub fn begin_tick(&mut self) {
        let count = self.fields.len();
        self.fields.retain_mut(|(_, is_used)| std::mem::take(is_used));
        self.has_changed |= self.fields.len() < count;
    }

    pub fn first_sample(&mut self, field: &DistanceField) -> i32 {
        let row = self.fields.iter().position(|(other, _)| Arc::ptr_eq(&other.0, &field.0)).unwrap_or_else(|| {
            self.fields.push((field.clone(), true));
            self.has_changed = true;
            self.fields.len() - 1
        });
        self.fields[row].1 = true;
        self.fields[..row].iter().map(|(other, _)| other.0.samples.len()).sum::<usize>() as i32
    }

    /// All samples, if they have changed since the last call.
    pub fn take_change(&mut self) -> Option<Vec<Sample>> {
        let samples = self.fields.iter().flat_map(|(field, _)| field.0.samples.iter().copied());
        std::mem::take(&mut self.has_changed).then(|| samples.collect())
    }
}
