//! Hot reload: from a saved file to new kernels, with no rustc.
//!
//! | file | job |
//! |---|---|
//! | `files` | Polls the sources |
//! | `outline`, `compare` | Lists a file's items, and decides which of their changes need rustc |
//! | `sources`, `names`, `links`, `builtin` | Gives each name in a new body the link that a build would |
//! | `plan` | Turns the text of all files into a revision |
//! | `revision` | Compiles kernels under a revision, and chooses among their versions at a launch |

mod builtin;
mod compare;
mod files;
mod links;
mod names;
mod outline;
mod plan;
mod report;
mod revision;
mod rivals;
mod sources;

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::{Backend, Device, exit, lock, threads};
pub use files::Watched;
use files::{Files, Folder};
pub use report::Reload;
use revision::Revision;
pub(crate) use revision::{Current, History};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A save is over once no file has changed for this long.
const QUIET: Duration = Duration::from_millis(30);

/// Replaces the kernels of some devices when their source files change. `EddyPlugin` has one.
///
/// It reads the files and compiles on a thread of its own, and nothing changes until [`apply`](Self::apply).
/// Dropping it waits for a compilation that has begun, and leaves the devices with the kernels that they have.
///
/// ```no_run
/// # use eddy_runtime::{Reloader, prelude::*};
/// # fn tick() {}
/// let device = Device::new(Backend::Auto)?;
/// let reloader = Reloader::new([&device]);
/// loop {
///     reloader.apply().iter().for_each(|outcome| println!("{outcome}"));
///     tick();
/// }
/// # Ok::<(), eddy_runtime::Error>(())
/// ```
pub struct Reloader {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    devices: Vec<Device>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// What the next [`Reloader::apply`] switches to and reports.
    ready: Option<&'static Revision>,
    outcomes: Vec<Reload>,
    /// How often [`Reloader::wait`] has been called, and how many of those calls can return.
    asked: u64,
    answered: u64,
    is_over: bool,
}

impl Reloader {
    /// Watches the program's sources where they were built.
    pub fn new<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Self {
        Self::start(devices, Folder::default())
    }

    /// Watches the folder or the file `now` in the place of `built`, and the other sources where they were built.
    pub fn with_moved_sources<'a>(
        devices: impl IntoIterator<Item = &'a Device>,
        built: impl AsRef<Path>,
        now: impl AsRef<Path>,
    ) -> Self {
        Self::start(devices, Folder::moved(built.as_ref(), now.as_ref()))
    }

    fn start<'a>(devices: impl IntoIterator<Item = &'a Device>, folder: Folder) -> Self {
        let (native, devices): (Vec<_>, _) =
            devices.into_iter().cloned().partition(|it| it.backend() == Backend::Native);
        let shared = Arc::new(Shared { devices, state: Mutex::default(), changed: Condvar::new() });
        let unavailable = |reason: String| lock(&shared.state).outcomes.push(Reload::Unavailable { reason });
        if !native.is_empty() {
            unavailable("the native backend runs the code that rustc built".into());
        }
        exit::watch_this_thread();
        let own = shared.clone();
        let start = || thread::Builder::new().name("eddy reload".into()).spawn(move || own.watch(folder));
        let started = (native.is_empty() || !shared.devices.is_empty()).then(start).transpose();
        let thread = started.map_err(|error| unavailable(threads::no_thread(error).to_string())).ok().flatten();
        Self { shared, thread }
    }

    /// Switches to the kernels that are ready, all at once, and logs and returns what has happened since
    /// the last call. It does not wait. Call it between ticks, so that none mixes old kernels and new.
    pub fn apply(&self) -> Vec<Reload> {
        let mut state = lock(&self.shared.state);
        let mut outcomes = Vec::new();
        for device in &self.shared.devices {
            outcomes.extend(device.revision().get().into_iter().flat_map(Revision::take_late_errors));
            state.ready.inspect(|revision| device.revision().set(revision));
        }
        state.ready = None;
        outcomes.append(&mut state.outcomes);
        drop(state);
        outcomes.iter().for_each(Reload::log);
        outcomes
    }

    /// Waits until the files as they are now have been compiled or refused, for [`apply`](Self::apply) to find.
    pub fn wait(&self) {
        let mut state = lock(&self.shared.state);
        state.asked += 1;
        self.shared.changed.notify_all();
        let asked = state.asked;
        drop(self.shared.changed.wait_while(state, |state| self.thread.is_some() && state.answered < asked));
    }
}

impl Drop for Reloader {
    fn drop(&mut self) {
        self.shared.update(|state| state.is_over = true);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What the watching thread remembers from one save to the next.
#[derive(Default)]
struct Memory {
    revision: Option<&'static Revision>,
    /// The changes to host code that have been reported.
    remarks: Vec<plan::Remark>,
    has_refused: bool,
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }

    fn watch(&self, folder: Folder) {
        let mut files = Files::new(folder);
        let revision = self.devices.iter().find_map(|device| device.revision().get());
        let (mut memory, mut is_first) = (Memory { revision, ..Memory::default() }, true);
        loop {
            let asked = lock(&self.state).asked;
            let has_changed = files.look();
            if is_first && let Some(reason) = files.absence() {
                self.update(|state| state.outcomes.push(Reload::Unavailable { reason }));
            }
            if has_changed || (is_first && revision.is_some()) {
                // A file that never comes to rest must not hold up the others.
                _ = (0..30).find(|_| {
                    thread::sleep(QUIET);
                    !files.look()
                });
                self.reload(&files, &mut memory);
            }
            is_first = false;
            self.update(|state| state.answered = asked);
            let is_idle = |state: &mut State| !state.is_over && state.asked == asked;
            let woken = self.changed.wait_timeout_while(lock(&self.state), BETWEEN_LOOKS, is_idle);
            if woken.unwrap_or_else(PoisonError::into_inner).0.is_over {
                return;
            }
        }
    }

    fn reload(&self, files: &Files, memory: &mut Memory) {
        let previous = memory.revision;
        let attempt = || {
            let (revision, remarks) = plan::plan(files, previous)?;
            let revision: &'static Revision = Box::leak(Box::new(revision));
            Ok((revision, revision.compile(&self.devices)?, remarks))
        };
        let attempted = threads::on_large_stack("that was saved", || Ok(attempt()));
        let mut state = lock(&self.state);
        match attempted.unwrap_or_else(|error| Err(vec![Reload::of_error(&error)])) {
            Ok((revision, kernels, remarks)) => {
                let functions = revision.changed_functions();
                if !functions.is_empty() || memory.has_refused {
                    state.outcomes.push(Reload::Applied { functions, kernels });
                }
                let is_new = |remark: &&plan::Remark| memory.remarks.iter().all(|old| old.change != remark.change);
                state.outcomes.extend(remarks.iter().filter(is_new).map(|remark| remark.outcome.clone()));
                state.ready = Some(revision);
                *memory = Memory { revision: Some(revision), remarks, has_refused: false };
            }
            Err(refusals) => {
                state.outcomes.extend(refusals);
                memory.has_refused = true;
            }
        }
    }
}
