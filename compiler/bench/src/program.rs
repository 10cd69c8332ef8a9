//! Times Eddy's benchmark workloads, and prints a line of JSON for each.

use std::process::ExitCode;

use eddy_runtime::prelude::*;

use crate::measure::{Figures, measure};
use crate::{TOLERANCE, WORKLOADS, latency, layouts, lengths, scaling, versus};

fn usage() -> String {
    let names = Vec::from_iter(WORKLOADS.iter().map(|&(name, ..)| name)).join(", ");
    format!(
        "usage: eddy_bench [--backend cpu|gpu|native] [--deterministic] [--steps TIMED] [--cache FOLDER] [--latency] [--layouts | --lengths | --rayon | --scaling | NAME...]\nworkloads, all of them by default: {names}"
    )
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let (mut backend, mut steps, mut chosen) = (Backend::Cpu, 30, Vec::new());
    let mut args = std::env::args().skip(1);
    let mut mode = None;
    let mut start: fn(Backend) -> _ = Device::new;
    eddy_runtime::set_cache_folder(None);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--help" | "-h" => {
                println!("{}", usage());
                return Ok(());
            }
            "--cache" => eddy_runtime::set_cache_folder(Some(args.next().ok_or("--cache takes a folder")?.into())),
            "--deterministic" => start = Device::deterministic,
            "--latency" | "--layouts" | "--lengths" | "--rayon" | "--scaling" => {
                if let Some(other) = mode.replace(arg.clone()) {
                    return Err(format!("{other} and {arg} are two runs, so give one of them").into());
                }
            }
            "--backend" => {
                let name = args.next().unwrap_or_default();
                let named = [Backend::Cpu, Backend::Gpu, Backend::Native]
                    .into_iter()
                    .find(|b| b.to_string().eq_ignore_ascii_case(&name));
                backend = named.ok_or_else(|| format!("unknown backend `{name}`\n{}", usage()))?;
            }
            "--steps" => {
                let count = args.next().and_then(|count| count.parse().ok()).filter(|&count| count > 0);
                steps = count.ok_or("--steps takes a whole number above 0")?;
            }
            name => {
                let workload = WORKLOADS.iter().copied().find(|&(other, ..)| other == name);
                chosen.push(workload.ok_or_else(|| format!("unknown workload `{name}`\n{}", usage()))?);
            }
        }
    }
    let named = chosen.iter().map(|&(name, ..)| name).collect();
    let chosen = if chosen.is_empty() { WORKLOADS.to_vec() } else { chosen };
    match mode.as_deref() {
        Some("--latency") => return latency::run(backend, named),
        Some("--layouts") => return Ok(layouts::run(&start(backend)?, steps)?),
        Some("--lengths") => return lengths::run(&start(backend)?),
        Some("--rayon") => return versus::run(&start(backend)?, steps),
        Some("--scaling") => return scaling::run(&start(backend)?, steps),
        _ => {}
    }
    let device = start(backend)?;
    eprintln!("backend: {device:?}");
    let mut wrong = Vec::new();
    for (name, load, expected) in chosen {
        let Figures { ms_per_step, fastest_ms, first_step_ms, checksum } = measure(&device, load, steps)?;
        println!(
            r#"{{"workload": "{name}", "peer": "eddy", "backend": "{backend}", "ms_per_step": {ms_per_step:.4}, "fastest_ms": {fastest_ms:.4}, "first_step_ms": {first_step_ms:.1}, "checksum": {checksum:?}}}"#
        );
        if checksum.is_nan() || (checksum / expected - 1.0).abs() > TOLERANCE {
            wrong.push(format!("the checksum of {name} should be {expected}"));
        }
    }
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("; ").into()) }
}

/// Does what the command line says.
pub fn program() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
