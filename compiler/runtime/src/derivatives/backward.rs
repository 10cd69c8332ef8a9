//! Reverse mode.
//!
//! It goes through the *segments* between checkpoints from the last to the first. For each it runs the saving sweeps in order,
//! and then the adjoint sweeps backwards. How much those save is known only when they run. So if the stack overflows it
//! grows, and once it has reached the budget the segment is cut in two.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use eddy_compiler::{STACK_IS_FULL, Sweep};

use super::replay::{Replay, holding, read};
use super::values::{Output, Recorded, assemble, relocate};
use super::{Differentiable, Input, Loss, Source, Tape};
use crate::device::storage::Storage;
use crate::launch::trace::{Rule, State, Trace, refusal};
use crate::{Element, Error};

/// The size of the first stack, as a multiple of that of all the fields, and its least size in bytes.
const FIRST_STACK: u64 = 16;
const LEAST_STACK: u64 = 1 << 10;

/// The gradients of a loss, from [`Tape::backward`].
pub struct Gradients<'a> {
    tape: &'a Tape,
    shadows: State,
    trees: State,
    derivatives: Option<Arc<Storage>>,
}

impl Tape {
    /// Computes the gradient of `loss` by every input. It waits for a GPU, where it can.
    ///
    /// It fails if a recorded launch has failed, if the loss depends on an input in a way that has no derivative, or if a
    /// launch needs more than the budget.
    pub fn backward(&self, loss: impl Loss) -> Result<Gradients<'_>, Error> {
        let trace = self.finished()?;
        let mut sweeps = Backward::new(trace, loss.find(Recorded(trace))?)?;
        let (first, mut end) = ((0, State::default()), trace.steps.len());
        for (start, state) in trace.checkpoints.iter().rev().chain([&first]) {
            sweeps.segment(*start..end, state)?;
            end = *start;
        }
        sweeps.replay.settle()?;
        let Backward { replay: Replay { shadows, derivatives, .. }, trees, .. } = sweeps;
        Ok(Gradients { tape: self, shadows, trees, derivatives })
    }
}

impl Gradients<'_> {
    /// The gradient by one input. For an argument or a sparse field it waits for the device.
    pub fn of<F: Differentiable>(&self, input: &Input<F>) -> Result<F, Error> {
        let trace = self.tape.finished()?;
        let (source, geometry) = (input.source(self.tape)?, input.geometry(trace));
        match source {
            Source::Field(field) => {
                let tree = trace.fields[field].tree.and_then(|tree| trace.first_contents(tree));
                let is_placed = tree.is_none() || self.trees.contains_key(&field);
                assemble(&trace.device, geometry, self.shadows.get(&field).filter(|_| is_placed), tree)
            }
            Source::Argument(index) => {
                let words = read(self.derivatives.as_ref().expect("an argument is an input"))?;
                let mut global: F = assemble(&trace.device, geometry, None, None)?;
                global.update(&mut |_| Element::read_words(&mut &words[trace.arguments[index].first as usize..]));
                Ok(global)
            }
        }
    }
}

impl fmt::Debug for Gradients<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gradients").finish_non_exhaustive()
    }
}

struct Backward<'a> {
    replay: Replay<'a>,
    /// For the shadow of each sparse field, the tree that says where its cells are.
    trees: State,
    /// The bytes that the stack and the copies for a segment may take.
    room: u64,
    stack_bytes: u64,
    /// The most steps that are tried at once.
    longest: usize,
}

/// Why the saving sweeps of a segment have stopped.
enum Stop {
    /// The stack has overflowed, with this fault.
    Full(Error),
    /// The copies that the adjoint sweeps read take too much memory.
    Crowded,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let all = if let Error::Several(all) = &error { all } else { std::slice::from_ref(&error) };
        let full = all.iter().find(|it| matches!(it, Error::Fault(fault) if fault.message == STACK_IS_FULL));
        full.cloned().map_or(Self::Failed(error), Self::Full)
    }
}

impl<'a> Backward<'a> {
    fn new(trace: &'a Trace, loss: Output) -> Result<Self, Error> {
        let (mut replay, one) = (Replay::new(trace, Some(loss)), 1.0_f32.to_bits());
        replay.settle()?;
        if let Output::Field(field) = loss {
            replay.shadows.insert(field, holding(&trace.device, vec![one])?);
        }
        if replay.has_result || !trace.arguments.is_empty() {
            let words = [vec![0; trace.argument_words() as usize], vec![one]].concat();
            replay.derivatives = Some(holding(&trace.device, words)?);
        }
        let room =
            (trace.budget() - trace.checkpoint_bytes()).min(4 * trace.device.0.properties.max_words).max(LEAST_STACK);
        // A device that cannot be waited for gets no second try.
        let first = if trace.device.can_wait() { (FIRST_STACK * trace.state_bytes).max(LEAST_STACK) } else { room };
        Ok(Self { replay, trees: State::default(), room, stack_bytes: first.min(room), longest: usize::MAX })
    }

    /// Takes the shadows back through some steps, given the state before them.
    fn segment(&mut self, mut steps: Range<usize>, state: &State) -> Result<(), Error> {
        let trace = self.replay.trace;
        if !self.replay.is_wanted[steps.clone()].contains(&true) {
            steps.for_each(|index| self.replay.cut(index));
            return Ok(());
        }
        loop {
            let cuts = (steps.start + 1..steps.end).filter(|&index| trace.steps[index].is_repeatable_before);
            let middle = cuts.min_by_key(|&index| (2 * index).abs_diff(steps.start + steps.end));
            if steps.len() <= self.longest || middle.is_none() {
                match self.save(steps.clone(), state.clone(), middle.is_some()) {
                    Ok((last, read)) => return self.reverse(steps, state, last, read),
                    Err(Stop::Failed(error)) => return Err(error),
                    Err(Stop::Full(_)) if self.stack_bytes < self.room => {
                        (self.stack_bytes, self.replay.stack) =
                            (self.stack_bytes.saturating_mul(4).min(self.room), None);
                        continue;
                    }
                    Err(Stop::Full(error)) if middle.is_none() => return Err(too_large(trace, &error, steps.len())),
                    Err(_) => (self.longest, self.replay.stack) = (steps.len().div_ceil(2), None),
                }
            }
            let (middle, mut later) = (middle.expect("a segment that cannot be cut has been tried"), state.clone());
            self.replay.run_all(steps.start..middle, &mut later)?;
            self.segment(middle..steps.end, &later)?;
            steps.end = middle;
        }
    }

    /// Runs the saving sweeps. It gives the state after them, and for each step the fields that its adjoint sweep reads.
    fn save(&mut self, steps: Range<usize>, mut state: State, can_cut: bool) -> Result<(State, Vec<State>), Stop> {
        let (replay, mut read) = (&mut self.replay, Vec::new());
        if replay.stack.is_none() {
            let words = u128::from(self.stack_bytes / 4);
            replay.stack = Some(Storage::new(&replay.trace.device, words, [4, 4], &|| "a tape's stack".into())?.into());
        }
        let mut held = rustc_hash::FxHashMap::default();
        let mut bytes = 0;
        for index in steps {
            let (step, mut kept) = (&replay.trace.steps[index], State::default());
            replay.reset(index, &mut state);
            let mut needed = Vec::new();
            match replay.request(index) {
                _ if !replay.is_wanted[index] => {}
                _ if step.rule == Rule::Symmetric => needed.extend(step.fields(false)),
                None => drop(replay.run(index, &step.words, &mut state)?),
                Some(request) => {
                    replay.sweep(index, Sweep::Saving, &request, &mut state)?;
                    let adjoint = step.derivable.program(step.kernel, Sweep::Adjoint, &request)?;
                    needed.extend(adjoint.program.only_read().filter_map(|buffer| step.fields_after.get(buffer)));
                }
            }
            for field in needed {
                let storage = replay.storage(&mut state, field, false)?;
                // The first version of a field is among the few copies that the budget leaves out.
                let earlier = held.insert(field, Arc::as_ptr(&storage));
                bytes += earlier.filter(|&earlier| earlier != Arc::as_ptr(&storage)).map_or(0, |_| storage.bytes());
                kept.insert(field, storage);
            }
            read.push(kept);
            replay.drop_finished(index, &mut state);
            if can_cut && bytes > self.room / 2 {
                return Err(replay.settle().map_or_else(Stop::from, |()| Stop::Crowded));
            }
        }
        replay.settle()?;
        Ok((state, read))
    }

    /// Runs the adjoint sweeps, from the state `last` back to `first`.
    fn reverse(&mut self, steps: Range<usize>, first: &State, mut last: State, read: Vec<State>) -> Result<(), Error> {
        self.move_sparse_shadows(&last)?;
        let replay = &mut self.replay;
        for (index, kept) in steps.clone().zip(read).rev() {
            let step = &replay.trace.steps[index];
            last.extend(kept);
            match (replay.request(index), &*step.fields) {
                _ if !replay.is_wanted[index] => {}
                (_, &[.., from, to]) if step.rule == Rule::Symmetric => replay.apply(index, [to, from], &last)?,
                (Some(request), _) => replay.sweep(index, Sweep::Adjoint, &request, &mut last)?,
                _ => {}
            }
            replay.cut(index);
            replay.drop_unborn(index, &mut last);
        }
        let tree = |&field: &usize| {
            let tree = replay.trace.fields[field].tree?;
            Some((field, first.get(&tree).or(replay.trace.first_contents(tree))?.clone()))
        };
        self.trees = replay.shadows.keys().filter_map(tree).collect();
        Ok(())
    }

    /// Another run of the same steps can put the blocks of a sparse field in other places, and its shadow must follow.
    fn move_sparse_shadows(&mut self, state: &State) -> Result<(), Error> {
        let replay = &mut self.replay;
        for (field, from) in self.trees.drain() {
            let traced = &replay.trace.fields[field];
            if let (Some(shadow), Some(to)) =
                (replay.shadows.get_mut(&field), traced.tree.and_then(|it| state.get(&it)))
                && !Arc::ptr_eq(&from, to)
            {
                *shadow = relocate(&traced.geometry, shadow, &from, to)?;
            }
        }
        Ok(())
    }
}

/// The error for `count` steps whose saved values do not fit, and between which there can be no checkpoint.
fn too_large(trace: &Trace, fault: &Error, count: usize) -> Error {
    let advice = match count {
        1 => "launch each of its time steps by itself",
        _ => {
            "use `Device::deterministic`. Here launches cannot be run again one by one, since the order of an atomic counter, \
             as in a list's `push`, decides where their results go"
        }
    };
    refusal(format!("{fault} of {} bytes; give it more, or {advice}", trace.budget()))
}
