//! A program with no LLVM, and the number of threads. Both belong to a whole process.
//!
//! `test.sh` also runs it in a build without the `llvm` feature.

use std::sync::Mutex;

use eddy_runtime::prelude::*;

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("eddy") && metadata.level() <= log::Level::Warn
    }

    fn log(&self, record: &log::Record) {
        WARNINGS.lock().unwrap().extend(self.enabled(record.metadata()).then(|| record.args().to_string()));
    }

    fn flush(&self) {}
}

#[kernel]
fn sum(values: &Field<i32>) -> i32 {
    let mut sum = 0;
    for i in par(values) {
        sum += values[i];
    }
    sum
}

#[test]
fn kernels_run_with_no_llvm_and_it_is_said_once() {
    const NAME: &str = "kernels_run_with_no_llvm_and_it_is_said_once";
    let Ok(expected) = std::env::var("EDDY_TEST_ROLE") else {
        // The second leaves wgpu with no graphics API.
        for (api, expected) in [("gl,vulkan", "gpu"), ("webgpu", "native")] {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            child
                .args([NAME, "--exact"])
                .env("EDDY_TEST_ROLE", expected)
                .env("WGPU_BACKEND", api)
                .env("EDDY_LLVM", "off");
            let report = String::from_utf8(child.env_remove("EDDY_BACKEND").output().unwrap().stdout).unwrap();
            assert!(report.contains("1 passed"), "{report}");
        }
        return;
    };
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    for device in [(); 2].map(|()| Device::new(Backend::Auto).unwrap()) {
        assert_eq!(
            (device.backend().to_string(), sum(&Field::from_slice(&device, 3, &[1, 2, 3]).unwrap())),
            (expected.clone(), 6)
        );
    }
    let remedy = if cfg!(feature = "llvm") { "path of a shared LLVM" } else { "turn on Eddy's `llvm` feature" };
    assert!(Device::new(Backend::Cpu).unwrap_err().to_string().contains(remedy));
    // A graphics card is fast without LLVM.
    let is_slow = expected == "native" || eddy_runtime::describe_machine().contains("is a software adapter");
    let warnings = WARNINGS.lock().unwrap();
    assert!(warnings.len() == usize::from(is_slow) && warnings.iter().all(|it| it.contains(remedy)), "{warnings:?}");
}

#[test]
#[cfg(feature = "llvm")]
fn the_number_of_threads_can_be_set() {
    use eddy_runtime::set_thread_count;
    let described = || format!("{:?}", Device::new(Backend::Cpu).unwrap());
    let before = described();
    set_thread_count(Some(7)).unwrap();
    for count in [0, 1025] {
        assert!(set_thread_count(Some(count)).unwrap_err().to_string().contains("from 1 to 1024"));
    }
    assert!(described().contains("(7 threads"));
    set_thread_count(None).unwrap();
    assert_eq!(described(), before);
}
