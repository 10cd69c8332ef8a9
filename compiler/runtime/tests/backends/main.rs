//! The kernel language, on all backends.

mod algorithms;
mod arithmetic;
mod atomics;
mod calls;
#[path = "../common/mod.rs"]
mod common;
mod control;
mod derivatives;
mod divergence;
mod enums;
mod equality;
mod errors;
mod faults;
mod fields;
mod functions;
mod fusion;
mod generics;
mod iterators;
mod library;
mod memory;
mod namesakes;
mod narrow;
mod options;
mod packing;
mod printing;
mod races;
mod randomness;
mod references;
mod serial;
mod short_lanes;
mod sizes;
mod slices;
mod solvers;
mod stopping;
mod tiles;
mod vectorised;
mod wide;
mod workgroups;

use std::fmt::Debug;

use common::*;
use eddy_runtime::prelude::*;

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
