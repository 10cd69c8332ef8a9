//! The native backend: runs a kernel's Rust body, and turns a panic into a fault.

use std::cell::RefCell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once, Weak};

use eddy_compiler::{Site, log};

use crate::generator::{Counters, in_loop};
use crate::kernel::Compiled;
use crate::links::companion;
use crate::{Device, Element, Location};

/// What a native launch gathers while its body runs.
#[derive(Default)]
struct Running {
    /// The first lines that it has printed.
    lines: Vec<String>,
    line_count: usize,
    panicked_at: Option<Location>,
    /// Lives until its `par` loop ends.
    current_loop: Option<Arc<()>>,
    /// The first push that found its list full, and how many it dropped.
    overflow: Option<(&'static panic::Location<'static>, u32)>,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

/// `None` unless a native body is running on this thread.
fn running<T>(work: impl FnOnce(&mut Running) -> T) -> Option<T> {
    RUNNING.try_with(|running| running.try_borrow_mut().ok()?.as_mut().map(work)).ok()?
}

/// What lives as long as the native `par` loop that this thread is in. Outside one it is dead.
pub(crate) fn current_loop() -> Weak<()> {
    let token = || running(|launch| Arc::downgrade(launch.current_loop.get_or_insert_default()));
    in_loop().then(token).flatten().unwrap_or_default()
}

pub(crate) fn end_loop() {
    running(|launch| launch.current_loop = None);
}

/// `println!` in a native body. Outside a launch it is the ordinary one.
pub fn print_line(line: fmt::Arguments) {
    let line = line.to_string();
    let keep = |launch: &mut Running| {
        launch.line_count += 1;
        launch.lines.extend((launch.line_count <= log::LINES).then(|| line.clone()));
    };
    running(keep).unwrap_or_else(|| println!("{line}"));
}

fn overflow_message(count: u32) -> String {
    Site::OVERFLOW.join(&count.to_string())
}

/// Counts a push onto a full list, for a fault at the end of the kernel. Host code panics at once.
#[track_caller]
pub(crate) fn overflow() {
    let here = panic::Location::caller();
    let counted = running(|launch| {
        let (first, count) = launch.overflow.get_or_insert((here, 0));
        *count = count.wrapping_add((*first == here).into());
    });
    assert!(counted.is_some(), "{}", overflow_message(1));
}
companion!(overflow);

/// Leave to run a native body: as a launch, or as a call from another kernel.
pub struct Native(Option<(&'static Compiled, Device, Counters)>);

impl Native {
    pub(crate) fn new(kernel: &'static Compiled, device: &Device, key: [u32; 2]) -> Self {
        Self(Some((kernel, device.clone(), Counters::new(key))))
    }

    /// A kernel that a native body calls is part of that launch.
    pub(crate) fn nested() -> Option<Self> {
        running(|_| Self(None))
    }

    /// Runs `body`. After a fault the result is zero bits.
    pub fn run<R: Element>(self, body: impl FnOnce() -> R) -> R {
        let Some((kernel, device, counters)) = self.0 else { return body() };
        listen_for_panics();
        let host_counters = counters.install();
        RUNNING.set(Some(Running::default()));
        let result = device.meter().launch(kernel.name, || panic::catch_unwind(AssertUnwindSafe(body)));
        let Running { lines, line_count, panicked_at, overflow, .. } = RUNNING.take().unwrap_or_default();
        host_counters.install();
        if line_count > 0 {
            device.output().print(kernel, lines, line_count);
        }
        let (location, message) = match (result, overflow) {
            (Ok(result), None) => return result,
            (Ok(_), Some((at, count))) => (Some(Location::of_panic(at)), overflow_message(count)),
            (Err(payload), _) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                (panicked_at, text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked").into())
            }
        };
        let mut fault = kernel.fault_anywhere(message);
        fault.location = location.unwrap_or(fault.location);
        device.report(fault.into());
        R::read_words(&mut [].as_slice())
    }
}

/// Only a panic hook learns where a panic was. This one passes on all those outside kernels.
fn listen_for_panics() {
    static INSTALLED: Once = Once::new();
    // The hook cannot be changed while unwinding, and where panics abort they must be printed.
    if std::thread::panicking() || cfg!(panic = "abort") {
        return;
    }
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            running(|launch| launch.panicked_at = info.location().map(Location::of_panic))
                .unwrap_or_else(|| previous(info));
        }));
    });
}
