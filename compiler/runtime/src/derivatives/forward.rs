//! Forward mode: one more run of the recorded launches, with a derivative beside each value.

use std::fmt;
use std::sync::Arc;

use eddy_compiler::Sweep;

use super::replay::{Replay, holding, read};
use super::values::{assemble, output_field, relocate, with_slots};
use super::{Differentiable, Input, Source, Tape};
use crate::data::geometry::Geometry;
use crate::device::storage::Storage;
use crate::launch::trace::{Rule, State, Trace, refusal};
use crate::{Element, Error};

/// An input with a change of it, for [`Tape::forward`]. [`Input::along`] makes one.
pub struct Direction<'a>(Box<Sow<'a>>);

type Sow<'a> = dyn Fn(&Tape) -> Result<Seed, Error> + 'a;

/// An input, and the buffers of its direction.
type Seed = (Source, Vec<Arc<Storage>>);

impl<F: Differentiable> Input<F> {
    /// The direction in which this input changes by `change`, which must have its shape and layout.
    pub fn along<'a>(&'a self, change: &'a F) -> Direction<'a> {
        Direction(Box::new(|tape| {
            let (source, trace) = (self.source(tape)?, tape.finished()?);
            let form = |it: &Geometry| (it.shape, it.origin, it.layout, it.stored);
            let wanted = form(self.geometry(trace));
            let buffers = with_slots(change, &trace.device, |args| {
                let storages = args.buffers.iter().map(|held| held.slot().storage.clone());
                (form(&args.buffers[0].slot().geometry) == wanted).then(|| storages.collect())
            })?;
            Ok((source, buffers.ok_or_else(|| refusal("a direction must have the shape and the layout of its input"))?))
        }))
    }
}

/// The derivatives of all that a tape's launches have computed, along one direction of the inputs.
pub struct Tangents<'a> {
    trace: &'a Trace,
    state: State,
    shadows: State,
    derivatives: Option<Arc<Storage>>,
}

impl Tape {
    /// Computes how everything changes when the inputs move in these directions at once. Other inputs stay as they are.
    pub fn forward(&self, directions: &[Direction]) -> Result<Tangents<'_>, Error> {
        let trace = self.finished()?;
        let (mut replay, mut state) = (Replay::new(trace, None), State::default());
        replay.settle()?;
        let seeds = directions.iter().map(|direction| direction.0(self)).collect::<Result<Vec<_>, _>>()?;
        if (1..seeds.len()).any(|index| seeds[..index].iter().any(|earlier| earlier.0 == seeds[index].0)) {
            return Err(refusal("an input has two directions; add them into one"));
        }
        replay.seed(seeds)?;
        for (index, step) in trace.steps.iter().enumerate() {
            replay.reset(index, &mut state);
            replay.cut(index);
            match (replay.request(index), &*step.fields) {
                (_, &[.., from, to]) if step.rule == Rule::Symmetric => replay.apply(index, [from, to], &state)?,
                (Some(request), _) => replay.sweep(index, Sweep::Tangent, &request, &mut state)?,
                (None, _) => drop(replay.run(index, &step.words, &mut state)?),
            }
            replay.drop_finished(index, &mut state);
            replay.shadows.retain(|&field, _| !trace.fields[field].is_finished_after(index));
        }
        replay.settle()?;
        Ok(Tangents { trace, state, shadows: replay.shadows, derivatives: replay.derivatives })
    }
}

impl Replay<'_> {
    fn seed(&mut self, seeds: Vec<Seed>) -> Result<(), Error> {
        let trace = self.trace;
        let mut words = vec![0; trace.argument_words() as usize + trace.result.0.len()];
        for (source, buffers) in seeds {
            match source {
                Source::Argument(index) => {
                    let asked = &trace.arguments[index];
                    let given = asked.geometry.encoding.unpack(read(&buffers[0])?, 1)?;
                    words[asked.first as usize..][..asked.len].copy_from_slice(&given[..asked.len]);
                }
                Source::Field(field) => match trace.fields[field].tree.map(|tree| trace.first_contents(tree)) {
                    None => _ = self.shadows.insert(field, buffers[0].clone()),
                    Some(None) => {}
                    Some(Some(tree)) => {
                        let moved = relocate(&trace.fields[field].geometry, &buffers[0], &buffers[1], tree)?;
                        self.shadows.insert(field, moved);
                    }
                },
            }
        }
        self.derivatives = (!words.is_empty()).then(|| holding(&trace.device, words)).transpose()?;
        Ok(())
    }
}

impl Tangents<'_> {
    /// The derivative of what the recording has left in a field or a `Global`.
    pub fn of<F: Differentiable>(&self, output: &F) -> Result<F, Error> {
        let number = output_field(output, self.trace, "the output")?;
        let traced = &self.trace.fields[number];
        if traced.is_unrepeatable(&self.trace.device) {
            return Err(refusal(
                "the order of an atomic counter, as in a list's `push`, decides where the output's numbers are, so its \
                 derivative could have another order; ask for a sum over it, or use `Device::deterministic`",
            ));
        }
        let tree = traced.tree.and_then(|tree| self.state.get(&tree));
        assemble(&self.trace.device, &traced.geometry, self.shadows.get(&number), tree)
    }

    /// The derivative of the last recorded launch's result, which is given as `result`. It waits for the device.
    pub fn of_result<T: Element>(&self, result: T) -> Result<T, Error> {
        if crate::data::encoding::encode(&[result]) != self.trace.result.0 {
            return Err(refusal("this is not what the last recorded launch returned"));
        }
        self.trace.result.1.require_derivative("the result")?;
        let words = self.derivatives.as_deref().map_or(Ok(Vec::new()), read)?;
        Ok(T::read_words(&mut &words[self.trace.argument_words() as usize..]))
    }
}

impl fmt::Debug for Tangents<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tangents").finish_non_exhaustive()
    }
}

impl fmt::Debug for Direction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Direction").finish_non_exhaustive()
    }
}
