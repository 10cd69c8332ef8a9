//! Ending the process while another thread launches.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::*;

#[kernel]
fn stir<const K: usize>(values: &mut Field<f32>) {
    for i in par(&values) {
        values[i] = (values[i] + K as f32).sin();
    }
}

static LAUNCHES: AtomicU32 = AtomicU32::new(0);

/// It compiles in its first rounds, and goes on with uploads, launches, reads and drops.
fn launch_for_ever(backend: &str) {
    let device = common::named(backend);
    for kernel in [stir::<0>, stir::<1>, stir::<2>, stir::<3>].iter().cycle() {
        let mut values = Field::from_slice(&device, 20_000, &[1.0; 20_000]).unwrap();
        LAUNCHES.fetch_add(1, SeqCst);
        kernel(&mut values);
        values.to_vec();
    }
}

/// The handler that the test adds stands for a library's static. It is older than Eddy's, so nothing may run by then.
#[cfg(unix)]
#[test]
#[allow(unsafe_code, reason = "the standard library does not wrap `atexit`")]
fn a_process_can_exit_while_another_thread_launches() {
    const TEST: &str = "exit::a_process_can_exit_while_another_thread_launches";
    // SAFETY: this is its signature in C.
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn destroy() {
        let before = LAUNCHES.load(SeqCst);
        thread::sleep(Duration::from_millis(100));
        println!("{} more launches", LAUNCHES.load(SeqCst) - before);
    }

    let Some(role) = role() else {
        for (backend, launches) in ["cpu", "gpu", "opengl"].into_iter().flat_map(|b| [1, 3, 9].map(|n| (b, n))) {
            let role = format!("{backend} {launches}");
            let output = child(TEST, &role).env("MESA_SHADER_CACHE_DISABLE", "true").output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            // The CPU's machine code needs no library once it is loaded.
            let has_stopped = backend == "cpu" || ["\n0 more", "\n1 more"].iter().any(|it| printed.contains(it));
            assert!(output.status.code() == Some(7) && has_stopped, "{role}: {output:?}");
        }
        return;
    };
    let (backend, launches) = role.split_once(' ').map(|(b, n)| (b.to_owned(), n.parse().unwrap())).unwrap();
    println!();
    atexit(destroy);
    thread::spawn(move || launch_for_ever(&backend));
    while LAUNCHES.load(SeqCst) < launches {
        thread::sleep(Duration::from_millis(1));
    }
    std::process::exit(7);
}
