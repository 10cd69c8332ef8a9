//! Records which kernels a thread launches, and with what, for an export.

use std::cell::RefCell;

use eddy_compiler::back::c::Example;
use eddy_device::Compiled;

use super::Bound;
use crate::{Device, Error};

/// Each kernel with the arguments of its first launch, or the error of the first that could not be compiled.
type Recording = Result<Vec<(&'static Compiled, Example)>, Error>;

thread_local! {
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives what it launches on this thread.
pub fn launches_of<R>(work: impl FnOnce() -> R) -> Recording {
    /// Puts the enclosing recording back, after a panic too.
    struct Outer(Option<Recording>);
    impl Drop for Outer {
        fn drop(&mut self) {
            RECORDING.set(self.0.take());
        }
    }
    let _outer = Outer(RECORDING.replace(Some(Ok(Vec::new()))));
    work();
    RECORDING.take().expect("it was started")
}

/// Adds a launch to this thread's recording, if it is making one.
pub(crate) fn record<'a>(
    kernel: &Result<&'static Compiled, Error>,
    device: &Device,
    words: &[u32],
    arguments: impl Iterator<Item = Bound<'a>> + Clone,
) {
    _ = RECORDING.try_with(|recording| match (&mut *recording.borrow_mut(), kernel) {
        (Some(Ok(kernels)), &Ok(kernel)) if kernels.iter().all(|(known, _)| known.number != kernel.number) => {
            let buffers = arguments.clone().map(|it| (it.storage.bytes() / 4, it.listing_words)).collect();
            let streams = arguments.map(|it| it.storage.stream.start(device.streams())).collect();
            kernels.push((kernel, Example { words: words.into(), buffers, streams }));
        }
        (Some(recording @ Ok(_)), Err(error)) => *recording = Err(error.clone()),
        _ => {}
    });
}
