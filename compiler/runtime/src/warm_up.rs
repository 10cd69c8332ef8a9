//! Compiles every kernel in the background: first the front end, so that errors come early, then a backend.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use crate::error::Errors;
use crate::kernel::{Compiled, Declared, Kernel, declared};
use crate::{Error, exit, threads};

/// How far [`Device::warm_up`](crate::Device::warm_up) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The kernels that are ready to launch, or known to fail.
    pub done: usize,
    /// The kernels in the program that are not generic, Eddy's own among them.
    pub total: usize,
}

impl Progress {
    /// Whether every kernel is done. The device has their errors by then.
    pub fn is_done(&self) -> bool {
        self.done == self.total
    }

    /// From 0 to 1, for a progress bar.
    pub fn fraction(&self) -> f32 {
        if self.is_done() { 1.0 } else { self.done as f32 / self.total as f32 }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    Checking,
    Compiling,
    Over,
}

/// One device's warm-up.
#[derive(Default)]
pub(crate) struct WarmUp {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` until it starts.
    stage: Option<Stage>,
    done: usize,
}

impl WarmUp {
    /// Starts it, the first time. It keeps nothing of the device alive, and ends early without it.
    pub fn start(self: &Arc<Self>, errors: &Arc<Errors>, prepare: impl Fn(&'static Compiled) + Send + Sync + 'static) {
        let mut state = crate::lock(&self.state);
        if state.stage.is_some() {
            return;
        }
        state.stage = Some(Stage::Checking);
        drop(state);
        exit::watch_this_thread();
        let (this, device_errors) = (self.clone(), Arc::downgrade(errors));
        let run = move || {
            let outcome = this.run(&device_errors, &prepare);
            this.end(outcome, &device_errors);
        };
        if let Err(error) = std::thread::Builder::new().name("eddy warm-up".into()).spawn(run) {
            self.end(Err(threads::no_thread(error)), &Arc::downgrade(errors));
        }
    }

    fn run(&self, errors: &Weak<Errors>, prepare: &(impl Fn(&'static Compiled) + Sync)) -> Result<(), Error> {
        let kernels = declared();
        let check = |kernel: &'static Kernel| (errors.strong_count() > 0).then(|| kernel.for_default_layouts());
        let checked = Vec::from_iter(threads::map(kernels.len(), |i| check(kernels[i]))?.into_iter().flatten());
        checked.iter().filter_map(|kernel| kernel.as_ref().err()).for_each(|error| report(errors, error.clone()));
        self.update(|state| state.stage = Some(Stage::Compiling));
        threads::map(checked.len(), |index| {
            checked[index].iter().for_each(|kernel| exit::unless_exiting(|| prepare(kernel)));
            self.update(|state| state.done += 1);
        })?;
        Ok(())
    }

    /// What it has not compiled is left to first launches.
    fn end(&self, outcome: Result<(), Error>, errors: &Weak<Errors>) {
        outcome.unwrap_or_else(|error| report(errors, error));
        self.update(|state| *state = State { stage: Some(Stage::Over), done: total() });
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut crate::lock(&self.state));
        self.changed.notify_all();
    }

    pub fn progress(&self) -> Progress {
        Progress { done: crate::lock(&self.state).done, total: total() }
    }

    /// Waits until it is past `stage`, if it has started.
    pub fn wait_out(&self, stage: Stage) {
        let is_short = |state: &mut State| state.stage.is_some_and(|reached| reached <= stage);
        drop(self.changed.wait_while(crate::lock(&self.state), is_short).unwrap_or_else(PoisonError::into_inner));
    }
}

fn total() -> usize {
    inventory::iter::<Declared>().count()
}

fn report(errors: &Weak<Errors>, error: Error) {
    if let Some(errors) = errors.upgrade() {
        errors.report(error);
    }
}
