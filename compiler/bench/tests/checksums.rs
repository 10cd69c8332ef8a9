//! The workloads give their checksums, which the runner itself compares.

use std::process::Command;

fn bench(args: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_eddy_bench")).args(args).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn every_workload_is_right_on_both_compiled_backends() {
    for backend in ["cpu", "gpu"] {
        let (succeeded, report) = bench(&["--backend", backend]);
        assert!(succeeded, "{report}");
        for name in ["saxpy", "mandelbrot", "mpm2d"] {
            assert!(
                report.contains(&format!(r#"{{"workload": "{name}", "peer": "eddy", "backend": "{backend}", "#)),
                "{report}"
            );
        }
    }
}

#[test]
fn an_unknown_name_is_refused() {
    let (succeeded, report) = bench(&["mpm9d"]);
    assert!(!succeeded && report.contains("unknown workload `mpm9d`"), "{report}");
}
