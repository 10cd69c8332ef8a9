//! Times Eddy's benchmark workloads, and prints a line of JSON for each.

mod mandelbrot;
mod measure;
mod mpm;
mod saxpy;

use std::process::ExitCode;

use eddy_runtime::prelude::*;
use measure::{Load, measure};

/// Each workload's name, and the checksum that a right run has.
const WORKLOADS: [(&str, Load, f64); 3] = [
    ("saxpy", saxpy::load, 3_171_213_500.0),
    ("mandelbrot", mandelbrot::load, 3_409_489_900.0),
    ("mpm2d", mpm::load, 366_436.56),
];

/// How far a right checksum may be off, relatively, since floats may be fused and sums reordered.
const TOLERANCE: f64 = 1e-4;

fn usage() -> String {
    let names = WORKLOADS.map(|(name, ..)| name).join(", ");
    format!("usage: eddy_bench [--backend cpu|gpu|native] [NAME...]\nworkloads, all of them by default: {names}")
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let (mut backend, mut chosen) = (Backend::Cpu, Vec::new());
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--help" | "-h" => {
                println!("{}", usage());
                return Ok(());
            }
            "--backend" => {
                let name = args.next().unwrap_or_default();
                let named = [Backend::Cpu, Backend::Gpu, Backend::Native]
                    .into_iter()
                    .find(|b| b.to_string().eq_ignore_ascii_case(&name));
                backend = named.ok_or_else(|| format!("unknown backend `{name}`\n{}", usage()))?;
            }
            name => {
                let workload = WORKLOADS.into_iter().find(|&(other, ..)| other == name);
                chosen.push(workload.ok_or_else(|| format!("unknown workload `{name}`\n{}", usage()))?);
            }
        }
    }
    let device = Device::new(backend)?;
    eprintln!("backend: {device:?}");
    for (name, load, expected) in if chosen.is_empty() { WORKLOADS.to_vec() } else { chosen } {
        let measure::Figures { ms_per_step, first_step_ms, checksum } = measure(&device, load)?;
        println!(
            r#"{{"workload": "{name}", "peer": "eddy", "backend": "{backend}", "ms_per_step": {ms_per_step:.4}, "first_step_ms": {first_step_ms:.1}, "checksum": {checksum:?}}}"#
        );
        if checksum.is_nan() || (checksum / expected - 1.0).abs() > TOLERANCE {
            return Err(format!("the checksum of {name} should be {expected}").into());
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
