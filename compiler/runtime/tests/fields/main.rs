//! Layouts, sparse fields and lists, on all backends.

#[path = "../common/mod.rs"]
mod common;
mod drawn;
mod layouts;
mod lists;
mod model;
mod reads;
mod sparse;

use common::*;
use eddy_runtime::prelude::*;

/// The message of the one fault since the last `sync`.
fn fault(device: &Device) -> String {
    match device.sync() {
        Err(eddy_runtime::Error::Fault(fault)) => {
            assert!(fault.location.file.contains("tests"), "it points at {}", fault.location);
            fault.message
        }
        other => panic!("expected a fault, found {other:?}"),
    }
}
