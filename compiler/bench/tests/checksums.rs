//! The workloads give their checksums, which the runner itself compares.

use std::process::Command;

fn bench(args: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_eddy_bench")).args(args).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn workloads() -> Vec<String> {
    let (_, usage) = bench(&["--help"]);
    usage.rsplit(": ").next().unwrap().trim().split(", ").map(String::from).collect()
}

fn check(backend: &str, names: &[String]) {
    let args = ["--backend", backend, "--steps", "1"].into_iter().chain(names.iter().map(String::as_str));
    let (succeeded, report) = bench(&Vec::from_iter(args));
    assert!(succeeded && names.len() >= 10, "{report}");
    for name in names {
        let line = format!(r#"{{"workload": "{name}", "peer": "eddy", "backend": "{backend}", "#);
        assert!(report.contains(&line), "{report}");
    }
}

#[test]
fn every_workload_is_right_on_the_cpu() {
    check("cpu", &workloads());
}

#[test]
fn every_workload_is_right_on_the_gpu() {
    check("gpu", &workloads());
}

#[test]
fn an_unknown_name_is_refused() {
    let (succeeded, report) = bench(&["mpm9d"]);
    assert!(!succeeded && report.contains("unknown workload `mpm9d`"), "{report}");
}

#[test]
fn the_environment_chooses_the_threads() {
    for (threads, expected) in [("3", "(3 threads of"), ("0", "EDDY_THREADS is `0`"), ("all", "EDDY_THREADS is `all`")]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eddy_bench"));
        let output = command.args(["--steps", "1", "nbody"]).env("EDDY_THREADS", threads).output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        assert!(report.contains(expected) && output.status.success() == (threads == "3"), "{report}");
    }
}

#[test]
fn latency_is_reported_and_other_runs_keep_no_cache() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench_cache");
    _ = std::fs::remove_dir_all(&folder);
    let mut command = Command::new(env!("CARGO_BIN_EXE_eddy_bench"));
    let output = command.args(["--latency", "jacobi"]).env("EDDY_CACHE", &folder).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    let lines = [r#""launch", "backend": "cpu", "us": "#, r#""jacobi", "backend": "cpu", "cold_ms": "#];
    assert!(output.status.success() && lines.iter().all(|line| report.contains(line)), "{output:?}");
    assert!(!folder.exists());
    assert!(bench(&["--steps", "1", "--cache", folder.to_str().unwrap(), "jacobi"]).0 && folder.exists());
}

#[test]
fn three_more_kernels_agree_with_plain_rust() {
    let (succeeded, report) = bench(&["--steps", "1", "--rayon"]);
    assert!(succeeded && report.matches("rayon_ms").count() == 3, "{report}");
}
