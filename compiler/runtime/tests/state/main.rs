//! Snapshots, deterministic mode, the floating-point mode and lost devices.

#[path = "../common/mod.rs"]
mod common;
mod deterministic;
mod files;
mod host_only;
mod loss;
mod never_waiting;
mod snapshots;
mod streams;
mod subnormals;

use common::*;
use eddy_runtime::prelude::*;
use eddy_runtime::{Error, SnapshotError};

fn take(value: &impl KernelArg) -> Snapshot {
    Snapshot::take(value).unwrap()
}

fn hash(value: &impl KernelArg) -> u64 {
    take(value).hash().unwrap()
}

fn through_bytes(snapshot: &Snapshot) -> Snapshot {
    Snapshot::from_bytes(&snapshot.to_bytes().unwrap()).unwrap()
}

fn native() -> Device {
    Device::new(Backend::Native).unwrap()
}
