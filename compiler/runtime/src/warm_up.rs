//! Compiles every kernel in the background: first the front end, so that errors come early, then a backend.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::device::Engine;
use crate::error::Errors;
use crate::kernel::{Declared, declared};
use crate::{Error, exit, threads};

/// How far [`Device::warm_up`](crate::Device::warm_up) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The kernels that are ready to launch, or known to fail.
    pub done: usize,
    /// The kernels in the program that are neither generic nor `lazy`.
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
    is_cancelled: bool,
}

impl WarmUp {
    /// Starts it, the first time.
    pub fn start(self: &Arc<Self>, engine: &Arc<Engine>, errors: &Arc<Errors>) {
        match &mut crate::lock(&self.state).stage {
            Some(_) => return,
            stage => *stage = Some(Stage::Checking),
        }
        exit::watch_this_thread();
        let own = (self.clone(), engine.clone(), errors.clone());
        let run = move || {
            let (this, engine, errors) = own;
            this.end(this.run(engine, &errors), &errors);
        };
        if let Err(error) = std::thread::Builder::new().name("eddy warm-up".into()).spawn(run) {
            self.end(Err(threads::no_thread(error)), errors);
        }
    }

    /// It lets go of `engine` before it is over, so the device is the one to drop that.
    fn run(&self, engine: Arc<Engine>, errors: &Errors) -> Result<(), Error> {
        let (kernels, goes_on) = (declared(), || !crate::lock(&self.state).is_cancelled);
        let checked = threads::map(kernels.len(), |index| goes_on().then(|| kernels[index].for_default_layouts()))?;
        checked.iter().flatten().filter_map(|kernel| kernel.clone().err()).for_each(|error| errors.report(error));
        self.update(|state| state.stage = Some(Stage::Compiling));
        let prepare = |index: usize| {
            if let Some(Ok(kernel)) = checked[index]
                && goes_on()
            {
                _ = engine.prepare(kernel);
            }
            self.update(|state| state.done += 1);
        };
        threads::map(kernels.len(), prepare).map(drop)
    }

    /// What it has not compiled is left to first launches.
    fn end(&self, outcome: Result<(), Error>, errors: &Errors) {
        outcome.unwrap_or_else(|error| errors.report(error));
        self.update(|state| (state.stage, state.done) = (Some(Stage::Over), total()));
    }

    /// Begins no more kernels, and waits for those that have begun.
    pub fn cancel(&self) {
        self.update(|state| state.is_cancelled = true);
        self.wait_out(Stage::Compiling);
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
