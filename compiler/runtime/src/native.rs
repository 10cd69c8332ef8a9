//! The native backend: runs a kernel's Rust body, and turns a panic into a fault.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once, Weak};

use eddy_compiler::Site;

use crate::generator::{Counters, in_loop};
use crate::kernel::Compiled;
use crate::links::companion;
use crate::output::NATIVE_LINES;
use crate::{Device, Element, Location};

thread_local! {
    /// Whether a native body is running on this thread.
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// Where it panicked.
    static PANICKED_AT: RefCell<Option<Location>> = const { RefCell::new(None) };
    /// Lives until its `par` loop ends.
    static LOOP: RefCell<Option<Arc<()>>> = const { RefCell::new(None) };
    /// The first push that found its list full, and how many it dropped.
    static OVERFLOW: Cell<Option<(&'static panic::Location<'static>, u32)>> = const { Cell::new(None) };
}

/// What lives as long as the native `par` loop that this thread is in. Outside one it is dead.
pub(crate) fn current_loop() -> Weak<()> {
    match IN_KERNEL.get() && in_loop() {
        true => LOOP.with_borrow_mut(|token| Arc::downgrade(token.get_or_insert_default())),
        false => Weak::new(),
    }
}

pub(crate) fn end_loop() {
    LOOP.take();
}

fn overflow_message(count: u32) -> String {
    Site::OVERFLOW.join(&count.to_string())
}

/// Counts a push onto a full list, for a fault at the end of the kernel. Host code panics at once.
#[track_caller]
pub(crate) fn overflow() {
    assert!(IN_KERNEL.get(), "{}", overflow_message(1));
    let here = panic::Location::caller();
    let (first, count) = OVERFLOW.get().unwrap_or((here, 0));
    OVERFLOW.set(Some((first, count.wrapping_add((first == here).into()))));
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
        IN_KERNEL.get().then_some(Self(None))
    }

    /// Runs `body`. After a fault the result is zero bits.
    pub fn run<R: Element>(self, body: impl FnOnce() -> R) -> R {
        let Some((kernel, device, counters)) = self.0 else { return body() };
        listen_for_panics();
        let host_counters = counters.install();
        IN_KERNEL.set(true);
        NATIVE_LINES.set(Some(Default::default()));
        let result = panic::catch_unwind(AssertUnwindSafe(body));
        IN_KERNEL.set(false);
        host_counters.install();
        let (lines, count) = NATIVE_LINES.take().unwrap_or_default();
        device.output().print(kernel, lines, count);
        let (location, message) = match (result, OVERFLOW.take()) {
            (Ok(result), None) => return result,
            (Ok(_), Some((at, count))) => (Some(Location::of_panic(at)), overflow_message(count)),
            (Err(payload), _) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                (PANICKED_AT.take(), text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked").into())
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
        panic::set_hook(Box::new(move |info| match info.location().filter(|_| IN_KERNEL.get()) {
            Some(at) => PANICKED_AT.set(Some(Location::of_panic(at))),
            None => previous(info),
        }));
    });
}
