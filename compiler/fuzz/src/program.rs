//! The fuzzer's command line, which runs many generated kernels and prints each that a backend gets wrong.

use std::error::Error;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use eddy_runtime::Backend;

use crate::{Fuzzer, USUAL_SIZE, rust};

/// A value for `--backend`, and the function that makes a fuzzer for it.
pub type Choice = (&'static str, fn() -> Result<Fuzzer, eddy_runtime::Error>);

fn usage(choices: &[Choice]) -> String {
    let names = Vec::from_iter(choices.iter().map(|&(name, _)| name)).join("|");
    format!(
        "usage: [--backend {names}] [--seed FIRST] [--count KERNELS] [--size 1..=32] [--derivatives] [--show]
   or: --rust [--seed FIRST] [--count PROGRAMS] [--show]
Each kernel has its own seed, counted up from FIRST. The size is about the most statements in a
`par` loop. --show prints the kernels and runs none.
--derivatives generates smooth kernels, and compares their derivatives with finite differences.
--rust generates Rust source, builds it with rustc, and compares the native backend with the CPU and the GPU."
    )
}

/// How many kernels one child process runs. Compiled code is never unloaded, so one process cannot run them all.
/// Batches also tell which seeds a crash came from.
const BATCH: u64 = 250;

struct Settings {
    backend: Choice,
    seed: u64,
    count: u64,
    size: u32,
    show: bool,
    is_rust: bool,
    is_batch: bool,
    is_smooth: bool,
}

fn settings(choices: &[Choice]) -> Result<Option<Settings>, String> {
    let mut settings = Settings {
        backend: choices[0],
        seed: 0,
        count: 1000,
        size: USUAL_SIZE,
        show: false,
        is_rust: false,
        is_batch: false,
        is_smooth: false,
    };
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        let mut number = || args.next().and_then(|text| text.parse().ok()).ok_or(format!("{arg} takes a whole number"));
        match arg.as_str() {
            "--help" | "-h" => return Ok(None),
            "--seed" => settings.seed = number()?,
            "--count" => settings.count = number()?,
            "--size" => match number()? {
                size @ 1..=32 => settings.size = size as u32,
                _ => return Err("--size takes 1 to 32".into()),
            },
            "--show" => settings.show = true,
            "--rust" => settings.is_rust = true,
            "--derivatives" => settings.is_smooth = true,
            "--batch" => settings.is_batch = true,
            "--backend" => {
                let wanted = args.next().unwrap_or_default();
                let choice = choices.iter().find(|(name, _)| *name == wanted);
                settings.backend = *choice.ok_or(format!("unknown backend `{wanted}`"))?;
            }
            _ => return Err(format!("unknown argument `{arg}`")),
        }
    }
    if settings.backend.0 == "native" && !settings.is_smooth {
        return Err("the native backend takes only --derivatives".into());
    }
    settings.seed.checked_add(settings.count).ok_or("the last seed must fit in 64 bits")?;
    Ok(Some(settings))
}

/// Prints each failure as it is found, and last how many there were.
fn run_batch(
    Settings { backend: (_, start), seed, count, size, is_smooth, .. }: &Settings,
) -> Result<(), Box<dyn Error>> {
    let fuzzer = start()?.with_size(*size);
    let test = if *is_smooth { Fuzzer::test_derivatives } else { Fuzzer::test };
    let failures = (*seed..seed + count).filter_map(|seed| test(&fuzzer, seed).err());
    println!("{}", failures.inspect(|failure| eprintln!("{failure}")).count());
    Ok(())
}

fn run_all(
    Settings { backend: (backend, _), seed, count, size, is_smooth, .. }: &Settings,
) -> Result<u64, Box<dyn Error>> {
    let (started, end, mut mismatches) = (Instant::now(), seed + count, 0);
    for first in (*seed..end).step_by(BATCH as usize) {
        let len = BATCH.min(end - first);
        let mut batch = Command::new(std::env::current_exe()?);
        batch.args(["--batch", "--backend", backend, "--seed", &first.to_string(), "--count", &len.to_string()]);
        batch.args(["--size", &size.to_string()]).args(is_smooth.then_some("--derivatives"));
        let output = batch.stderr(Stdio::inherit()).output()?;
        let found =
            String::from_utf8_lossy(&output.stdout).trim().parse::<u64>().ok().filter(|_| output.status.success());
        mismatches += found.ok_or(format!("the {len} kernels from seed {first} on ended with {}", output.status))?;
        let (ran, seconds) = (first + len - seed, started.elapsed().as_secs_f64());
        println!("{ran} kernels ran on the {backend} and {mismatches} mismatched, in {seconds:.1} s");
    }
    Ok(mismatches)
}

fn run(choices: &[Choice]) -> Result<ExitCode, Box<dyn Error>> {
    let usage = usage(choices);
    match settings(choices).map_err(|error| format!("{error}\n{usage}"))? {
        None => println!("{usage}"),
        Some(Settings { show: true, backend: (name, _), seed, count, size, is_rust, is_smooth, .. }) => {
            let backend = if name == "gpu" { Backend::Gpu } else { Backend::Cpu };
            let show = |seed| match (is_rust, is_smooth) {
                (true, _) => rust::show(seed),
                (_, true) => crate::smooth::show(seed, size),
                _ => crate::show(seed, size, backend),
            };
            (seed..seed + count).for_each(|seed| println!("{}", show(seed)));
        }
        Some(Settings { is_rust: true, seed, count, .. }) => {
            let started = Instant::now();
            let report = rust::check(seed..seed + count).map_err(|error| error.to_string())?;
            report.mismatches.iter().for_each(|mismatch| eprintln!("{mismatch}"));
            println!("{report}, in {:.1} s", started.elapsed().as_secs_f64());
            return Ok(if report.mismatches.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        Some(settings) if settings.is_batch => run_batch(&settings)?,
        Some(settings) => return Ok(if run_all(&settings)? == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
    Ok(ExitCode::SUCCESS)
}

/// Does what the command line says. The first of `choices` is the default.
pub fn program(choices: &[Choice]) -> ExitCode {
    run(choices).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
