//! What only Metal would show, tested by its mechanism.

use super::watchdog::PassCounter;
use crate::prelude::*;

#[kernel(lazy)]
fn add(total: &mut Global<i32>, term: &Global<i32>) {
    **total += **term;
}

fn start() -> (Device, Global<i32>, Global<i32>) {
    let device = Device::new(Backend::Gpu).unwrap();
    let [total, term] = [0, 1].map(|value| Global::new(&device, value).unwrap());
    (device, total, term)
}

#[test]
fn uploads_between_the_launches_of_one_frame_stay_within_metals_command_buffers() {
    let (device, mut total, mut term) = start();
    let gpu = device.gpu().unwrap();
    gpu.state().queue.is_shared = true;
    let mut passes = Vec::new();
    for round in 1..=1400 {
        term.set(round);
        add(&mut total, &term);
        passes.push(gpu.state().queue.passes);
    }
    // Eight submissions are in flight while the ninth is made, and a pass is three command buffers.
    let most = passes.iter().max().unwrap() + 1;
    assert!(passes[..3] == [1, 2, 3] && 9 * 3 * most < 4096, "a submission has {most} passes");
    assert_eq!((*total, device.sync()), (1400 * 1401 / 2, Ok(())));
}

#[test]
fn a_pass_that_the_system_ends_early_is_an_error_and_gives_no_value() {
    let (device, mut total, mut term) = start();
    let gpu = device.gpu().unwrap();
    gpu.state().queue.counter = Some(PassCounter::new(&gpu.device));
    assert_eq!(term.read_async().wait(), Ok(1));
    for round in [2, 3] {
        term.set(round);
        add(&mut total, &term);
    }
    assert_eq!((total.read_async().wait(), device.sync()), (Ok(5), Ok(())));

    // This is all that such a pass leaves: it was sent, and has not been counted.
    gpu.state().queue.counter.as_mut().unwrap().passes += 1;
    add(&mut total, &term);
    assert!(total.read_async().wait().is_err());
    let error = device.sync().unwrap_err().to_string();
    assert!(error.contains("the system ended a launch early"), "{error}");

    add(&mut total, &term);
    assert_eq!((total.read_async().wait(), device.sync()), (Ok(11), Ok(())));
}
