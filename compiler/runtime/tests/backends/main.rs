//! One test body for all backends. A backend that cannot start fails the test.

mod algorithms;
mod arithmetic;
mod atomics;
mod calls;
mod control;
mod errors;
mod faults;
mod fields;
mod generics;
mod library;
mod memory;
mod narrow;
mod options;
mod printing;
mod randomness;
mod references;
mod serial;
mod solvers;
mod wide;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use eddy_runtime::prelude::*;

/// The native backend comes first. The others include what other machines would have: narrower
/// and wider vectors, more threads, and a GPU with no optional feature.
fn devices() -> impl Iterator<Item = Device> {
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
fn everywhere(mut test: impl FnMut(&Device)) {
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

/// Checks that each device gives what the kept Rust body gives, and returns that.
fn as_native<T: PartialEq + Debug>(run: impl Fn(&Device) -> Vec<T>) -> Vec<T> {
    as_native_by(run, T::eq)
}

fn as_native_by<T: Debug>(run: impl Fn(&Device) -> Vec<T>, agree: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut native = None;
    everywhere(|device| {
        let found = run(device);
        let Some(expected) = &native else { return native = Some(found) };
        assert_eq!(found.len(), Vec::len(expected));
        for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!(agree(found, expected), "at {index}:\n   found {found:?}\nexpected {expected:?}");
        }
    });
    native.unwrap()
}

fn field<T: Element>(device: &Device, values: &[T]) -> Field<T> {
    Field::from_slice(device, values.len() as i32, values).unwrap()
}

/// What `launch` writes into a field of `len` zeros.
fn output<T: Element>(device: &Device, len: i32, launch: impl FnOnce(&mut Field<T>)) -> Vec<T> {
    let mut out = Field::zeros(device, len).unwrap();
    launch(&mut out);
    out.to_vec()
}

/// Evaluates an expression in a `par` loop for each of the inputs, which arrive at run time.
macro_rules! mapped {
    ($device:expr, $inputs:expr, |$pat:pat_param, $from:ty| -> $to:ty $body:block) => {{
        #[kernel]
        fn map(inputs: &Field<$from>, outputs: &mut Field<$to>) {
            for i in par(inputs) {
                let $pat = inputs[i];
                outputs[i] = $body;
            }
        }
        let inputs = $crate::field::<$from>($device, &$inputs);
        $crate::output($device, inputs.len(), |outputs| map(&inputs, outputs))
    }};
}
use mapped;

/// Every pair of `values`.
fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}
