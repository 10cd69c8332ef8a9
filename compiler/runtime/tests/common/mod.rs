//! Runs one test body on all backends. A backend that cannot start fails the test.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use eddy_runtime::prelude::*;

/// The native backend comes first. The others include what other machines would have: narrower
/// and wider vectors, more threads, and a GPU with no optional feature.
pub fn devices() -> impl Iterator<Item = Device> {
    let makers: [fn() -> _; 6] = [
        || Device::new(Backend::Native),
        || Device::new(Backend::Cpu),
        || Device::cpu_with(4, 3),
        || Device::cpu_with(16, 5),
        || Device::new(Backend::Gpu),
        Device::baseline_gpu,
    ];
    makers.into_iter().map(|make| make().expect("every backend is tested; `./test.sh` installs what they need"))
}

/// Runs `test` on each device, and fails if that leaves an error behind.
pub fn everywhere(mut test: impl FnMut(&Device)) {
    for device in devices() {
        let outcome = catch_unwind(AssertUnwindSafe(|| test(&device)));
        let errors = device.sync();
        if outcome.is_err() || errors.is_err() {
            eprintln!("failed on {device:?}");
        }
        errors.unwrap();
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    }
}
