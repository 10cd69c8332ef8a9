//! The disk cache, the warm-up and the cost of a launch. The first two belong to a process, so
//! their tests run this binary again, and read its log.

mod allocations;
mod cache;
#[path = "../common/mod.rs"]
mod common;
mod exit;
mod warm_up;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use eddy_runtime::prelude::*;

const ROLE: &str = "EDDY_TEST_ROLE";

/// What the parent asks of this process, if it is a child.
fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// A process that runs `test` alone, with no disk cache.
fn child(test: &str, role: &str) -> Command {
    child_of(&env::current_exe().unwrap(), test, role)
}

fn child_of(program: &Path, test: &str, role: &str) -> Command {
    let mut command = Command::new(program);
    command.args([test, "--exact", "--nocapture"]).env(ROLE, role).env("EDDY_CACHE", "off").env_remove("EDDY_DUMP");
    command
}

/// What a child that passes its test prints.
fn passes(child: &mut Command) -> String {
    let output = child.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && printed.contains("1 passed"), "{}: {printed}", output.status);
    printed
}

/// Gives `listener` each line that Eddy logs, on the thread that logs it.
fn listen(listener: fn(String)) {
    static LISTENER: OnceLock<fn(String)> = OnceLock::new();
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.target().starts_with("eddy")
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                LISTENER.wait()(format!("{}: {}", record.level(), record.args()));
            }
        }

        fn flush(&self) {}
    }
    LISTENER.set(listener).unwrap();
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("latency").join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}
