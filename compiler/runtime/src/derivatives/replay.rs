//! Runs recorded launches, or their derivatives, on copies of the fields.

use std::ops::Range;
use std::sync::Arc;

use eddy_compiler::{Marks, Request, Sizes, Sweep};
use eddy_device::{Compiled, Effort, PerBuffer};
use rustc_hash::FxHashSet;

use super::values::Output;
use crate::device::storage::{Storage, Upload};
use crate::launch::trace::{Reset, Rule, State, Step, Trace, refusal};
use crate::launch::{Bound, execute, recording};
use crate::{Device, Error};

/// All the words of a storage. It waits for the device.
pub fn read(storage: &Storage) -> Result<Vec<u32>, Error> {
    storage.download()?.wait()
}

/// A storage that holds `words`.
pub fn holding(device: &Device, words: Vec<u32>) -> Result<Arc<Storage>, Error> {
    let storage = Storage::new(device, words.len() as u128, [4, 4], &|| "a tape's derivatives".into())?;
    storage.upload(Upload::of(words, device)?);
    Ok(storage.into())
}

pub struct Replay<'a> {
    pub trace: &'a Trace,
    /// Which steps run. The others change nothing that is wanted.
    pub is_wanted: Vec<bool>,
    /// The shadow of each field that has one so far. That of any other is zeros.
    pub shadows: State,
    /// The derivatives of the arguments, and then those of the last step's result.
    pub derivatives: Option<Arc<Storage>>,
    /// Whether that result has a derivative.
    pub has_result: bool,
    pub stack: Option<Arc<Storage>>,
    /// The copies that have been made. One that nothing else refers to is used again.
    pub pool: Vec<Arc<Storage>>,
}

impl Step {
    /// The fields that it may change, or those that it only reads.
    pub fn fields(&self, are_written: bool) -> impl Iterator<Item = usize> {
        let buffers = self.fields.iter().zip(&self.kernel.program.buffers);
        buffers.filter(move |(_, buffer)| buffer.written == are_written).map(|(&field, _)| field)
    }
}

impl<'a> Replay<'a> {
    /// Prepares to run the steps on which `output` depends, or all.
    pub fn new(trace: &'a Trace, output: Option<Output>) -> Self {
        let mut is_wanted = vec![output.is_none(); trace.steps.len()];
        *is_wanted.last_mut().expect("a launch is recorded") |= output == Some(Output::Result);
        let mut wanted = FxHashSet::from_iter(if let Some(Output::Field(field)) = output { Some(field) } else { None });
        for (step, is_wanted) in trace.steps.iter().zip(&mut is_wanted).rev() {
            *is_wanted |= step.fields(true).any(|field| wanted.contains(&field));
            wanted.extend(step.fields.iter().filter(|_| *is_wanted));
            step.resets.iter().for_each(|reset| _ = wanted.remove(&reset.field));
        }
        let has_result = !matches!(output, Some(Output::Field(_))) && trace.result.1.marks.has(Marks::ACTIVE);
        Self {
            trace,
            is_wanted,
            shadows: State::default(),
            derivatives: None,
            has_result,
            stack: None,
            pool: Vec::new(),
        }
    }

    /// Memory for a field that nothing else refers to. It holds a copy of `contents`, or zeros.
    fn private(&mut self, field: usize, contents: Option<&Storage>) -> Result<Arc<Storage>, Error> {
        let geometry = &self.trace.fields[field].geometry;
        let is_spare = |it: &&Arc<Storage>| Arc::strong_count(it) == 1 && it.bytes() == geometry.bytes();
        let storage = match self.pool.iter().find(is_spare) {
            Some(spare) => spare.clone(),
            None => self.pool.push_mut(geometry.allocate(&self.trace.device)?.into()).clone(),
        };
        contents
            .map_or_else(|| storage.upload(Upload::ZEROS), |contents| storage.memory().copy_from(contents.memory()));
        Ok(storage)
    }

    /// The storage of a field in `state`, which is first copied if it is to be written and something else refers to it.
    pub fn storage(&mut self, state: &mut State, field: usize, is_written: bool) -> Result<Arc<Storage>, Error> {
        let is_own = |it: &Arc<Storage>| Arc::strong_count(it) == 2 && self.pool.iter().any(|own| Arc::ptr_eq(own, it));
        let storage = match state.remove(&field) {
            Some(storage) if !is_written || is_own(&storage) => storage,
            other => self.private(field, other.as_deref())?,
        };
        state.insert(field, storage.clone());
        Ok(storage)
    }

    pub fn shadow(&mut self, field: usize) -> Result<Arc<Storage>, Error> {
        let mut shadows = std::mem::take(&mut self.shadows);
        let shadow = self.storage(&mut shadows, field, true);
        self.shadows = shadows;
        shadow
    }

    /// Gives the fields what host code gave them before a step. A field that `state` lacks holds zeros.
    pub fn reset(&self, index: usize, state: &mut State) {
        for reset in &self.trace.steps[index].resets {
            _ = match &reset.contents {
                Some(contents) => state.insert(reset.field, contents.clone()),
                None => state.remove(&reset.field),
            };
        }
    }

    /// Forgets the shadows of the fields that host code replaced before a step.
    pub fn cut(&mut self, index: usize) {
        let resets = self.trace.steps[index].resets.iter().filter(|reset| !reset.is_first);
        resets.for_each(|reset| _ = self.shadows.remove(&reset.field));
    }

    /// Which derivatives a step has, if any.
    pub fn request(&self, index: usize) -> Option<Request> {
        let result = (self.has_result && index + 1 == self.trace.steps.len()).then(|| self.trace.argument_words());
        let request = Request { result, ..self.trace.steps[index].request.clone() };
        (request.has_derivatives() || request.owners().next().is_some()).then_some(request)
    }

    /// Runs some steps as they were recorded.
    pub fn run_all(&mut self, steps: Range<usize>, state: &mut State) -> Result<(), Error> {
        for index in steps {
            self.reset(index, state);
            self.run(index, &self.trace.steps[index].words, state)?;
            self.drop_finished(index, state);
        }
        Ok(())
    }

    /// Frees the fields that no later step takes, and that the user has dropped.
    pub fn drop_finished(&self, index: usize, state: &mut State) {
        let is_finished = |&&field: &&usize| self.trace.fields[field].is_finished_after(index);
        self.trace.steps[index].fields.iter().filter(is_finished).for_each(|field| _ = state.remove(field));
    }

    /// Going backwards, frees the fields that no earlier step takes, and their shadows unless they are inputs.
    pub fn drop_unborn(&mut self, index: usize, state: &mut State) {
        for Reset { field, .. } in self.trace.steps[index].resets.iter().filter(|reset| reset.is_first) {
            state.remove(field);
            if !self.trace.fields[*field].is_input {
                self.shadows.remove(field);
            }
        }
    }

    /// Runs the kernel of a step on `words`, if that is wanted, and gives its result.
    pub fn run(&mut self, index: usize, words: &[u32], state: &mut State) -> Result<Vec<u32>, Error> {
        let step = &self.trace.steps[index];
        if !self.is_wanted[index] || step.rule == Rule::Symmetric {
            return Ok(Vec::new());
        }
        let buffers = self.buffers(step.kernel, &step.fields, state)?;
        self.launch(step, step.kernel, words, &buffers, true)
    }

    /// Runs a sweep of a step on `state` and the shadows.
    pub fn sweep(&mut self, index: usize, sweep: Sweep, request: &Request, state: &mut State) -> Result<(), Error> {
        let step = &self.trace.steps[index];
        let kernel = step.derivable.program(step.kernel, sweep, request)?;
        let fields = if sweep == Sweep::Adjoint { &step.fields_after } else { &step.fields };
        let mut buffers = self.buffers(kernel, fields, state)?;
        for owner in request.owners() {
            buffers.push(self.shadow(fields[owner])?);
        }
        buffers.extend(self.derivatives.clone().filter(|_| request.has_derivatives()));
        buffers.extend(self.stack.clone());
        let length = |storage: &Option<Arc<Storage>>| storage.as_ref().map_or(0, |it| (it.bytes() / 4) as u32);
        let stored = Vec::from_iter(step.fields.iter().map(|&field| self.trace.fields[field].geometry.stored as u32));
        let sizes = Sizes { buffers: &stored, derivatives: length(&self.derivatives), stack: length(&self.stack) };
        let words = step.derivable.source.words(sweep, request, &step.words, sizes);
        self.launch(step, kernel, &words, &buffers, sweep != Sweep::Adjoint).map(drop)
    }

    /// Applies a step of [`Rule::Symmetric`] to the shadow of the field `from`, and gives that of `to`. It leaves `state` as
    /// it is.
    pub fn apply(&mut self, index: usize, [from, to]: [usize; 2], state: &State) -> Result<(), Error> {
        let (step, mut scratch) = (&self.trace.steps[index], state.clone());
        let Some(given) = self.shadows.get(&from).cloned() else { return Ok(()) };
        let &[.., source, target] = &*step.fields else { unreachable!("the rule has two buffers") };
        scratch.insert(source, given);
        scratch.remove(&target);
        let mut buffers = self.buffers(step.kernel, &step.fields, &mut scratch)?;
        self.launch(step, step.kernel, &step.words, &buffers, false)?;
        self.shadows.extend(buffers.pop().map(|mapped| (to, mapped)));
        Ok(())
    }

    fn buffers(&mut self, kernel: &Compiled, fields: &[usize], state: &mut State) -> Result<Vec<Arc<Storage>>, Error> {
        let buffers = fields.iter().zip(&kernel.program.buffers);
        buffers.map(|(&field, buffer)| self.storage(state, field, buffer.written)).collect()
    }

    fn launch(
        &self,
        step: &Step,
        kernel: &'static Compiled,
        words: &[u32],
        buffers: &[Arc<Storage>],
        swaps_alike: bool,
    ) -> Result<Vec<u32>, Error> {
        let geometries = step.fields.iter().map(|&field| Some(&self.trace.fields[field].geometry));
        let bound = buffers.iter().zip(geometries.chain(std::iter::repeat(None)));
        let bound = Vec::from_iter(bound.map(|(storage, geometry)| Bound::new(storage, geometry)));
        let (device, mut order) = (&self.trace.device, PerBuffer::new());
        recording::record(&Ok(kernel), device, words, bound.iter().copied());
        let result = execute(kernel, device, words, &bound, step.draw, &mut order, false)?;
        if swaps_alike
            && !order.iter().take(step.fields.len()).map(|&source| &step.fields[source]).eq(&step.fields_after)
        {
            return Err(refusal(format!(
                "kernel `{}` swapped its fields another number of times when it ran again; let it swap a fixed number of times",
                step.kernel.name
            )));
        }
        Ok(result)
    }

    /// Gives the faults of the launches so far, if the device reports those late and can be waited for.
    pub fn settle(&self) -> Result<(), Error> {
        let device = &self.trace.device;
        if !device.is_asynchronous() || !device.can_wait() {
            return Ok(());
        }
        device.0.engine.poll(Effort::Wait);
        device.0.reports.take_errors()
    }
}
