//! The native backend: runs a kernel's Rust body, and turns a panic into a fault.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::kernel::Compiled;
use crate::{Device, Element, Location};

thread_local! {
    /// Whether a native body is running on this thread.
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// Where it panicked.
    static PANICKED_AT: RefCell<Option<Location>> = const { RefCell::new(None) };
}

/// Leave to run a native body.
pub struct Native {
    pub(crate) kernel: &'static Compiled,
    pub(crate) device: Device,
}

impl Native {
    /// Runs `body`. After a fault the result is zero bits.
    pub fn run<R: Element>(self, body: impl FnOnce() -> R) -> R {
        // A fault in a kernel that another one calls ends them both.
        if IN_KERNEL.replace(true) {
            return body();
        }
        listen_for_panics();
        let result = panic::catch_unwind(AssertUnwindSafe(body));
        IN_KERNEL.set(false);
        result.unwrap_or_else(|payload| {
            let message =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            let mut fault = self.kernel.fault_anywhere(message.unwrap_or("it panicked").to_owned());
            fault.location = PANICKED_AT.take().unwrap_or(fault.location);
            self.device.report(fault.into());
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
            Some(at) => {
                PANICKED_AT.set(Some(Location { file: at.file().to_owned(), line: at.line(), column: at.column() }))
            }
            None => previous(info),
        }));
    });
}
