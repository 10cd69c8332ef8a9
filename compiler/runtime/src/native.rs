//! The native backend: runs a kernel's Rust body, and turns a panic into a fault.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::generator::Counters;
use crate::kernel::Compiled;
use crate::output::NATIVE_LINES;
use crate::{Device, Element, Location};

thread_local! {
    /// Whether a native body is running on this thread.
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// Where it panicked.
    static PANICKED_AT: RefCell<Option<Location>> = const { RefCell::new(None) };
}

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
        result.unwrap_or_else(|payload| {
            let message =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            let mut fault = kernel.fault_anywhere(message.unwrap_or("it panicked").to_owned());
            fault.location = PANICKED_AT.take().unwrap_or(fault.location);
            device.report(fault.into());
            R::read_words(&mut [].as_slice())
        })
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
