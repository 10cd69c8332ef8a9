//! Keeps background threads out of LLVM and the graphics driver while the process exits.
//!
//! On Unix, `exit` destroys those libraries' statics while other threads run on. So a handler first
//! waits for the work that has begun, and no more begins. Handlers run from the newest to the oldest,
//! and a library adds one whenever it first uses a static, so ours is added again and again. Windows
//! ends the other threads first, and needs none of this.

use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

struct Work {
    running: usize,
    is_exiting: bool,
}

static WORK: Mutex<Work> = Mutex::new(Work { running: 0, is_exiting: false });
static ENDED: Condvar = Condvar::new();

/// Keeps our handler ahead of the libraries' during `work`. Their statics come early, so the pauses grow.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> T {
    add_handler();
    thread::scope(|scope| {
        let (_until_done, done) = mpsc::channel::<()>();
        let renew = move || {
            let pauses = std::iter::successors(Some(Duration::from_micros(250)), |&pause| Some(pause + pause / 100));
            pauses.take_while(|&pause| done.recv_timeout(pause) == Err(Timeout)).for_each(|_| add_handler());
        };
        _ = cfg!(unix).then(|| thread::Builder::new().name("eddy exit".into()).spawn_scoped(scope, renew));
        work()
    })
}

/// Inside [`guarded`], runs `work`, and an exit waits for it. Once the process is exiting it does nothing.
pub(crate) fn unless_exiting(work: impl FnOnce()) {
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            crate::lock(&WORK).running -= 1;
            ENDED.notify_all();
        }
    }

    match &mut *crate::lock(&WORK) {
        Work { is_exiting: true, .. } => return,
        Work { running, .. } => *running += 1,
    }
    let _running = Running;
    work();
}

/// Makes our handler the very first, should this thread be the one to exit: `exit` starts by dropping
/// its caller's thread-locals.
pub(crate) fn watch_this_thread() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            add_handler();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    _ = WATCH.try_with(|_| {});
}

#[cfg(not(unix))]
fn add_handler() {}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library does not wrap `atexit`")]
fn add_handler() {
    /// Work can wait on the thread that exits, as when LLVM itself calls `exit`.
    const PATIENCE: Duration = Duration::from_secs(20);

    // SAFETY: this is its signature in C, and any function is a valid argument.
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    extern "C" fn handler() {
        let mut work = crate::lock(&WORK);
        if !std::mem::replace(&mut work.is_exiting, true) {
            drop(ENDED.wait_timeout_while(work, PATIENCE, |work| work.running > 0));
        }
    }

    if !crate::lock(&WORK).is_exiting {
        atexit(handler);
    }
}
