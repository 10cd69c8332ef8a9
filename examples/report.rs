//! Checks and times every backend of this machine, and writes one report to paste into a bug.
//!
//! Each part runs in a process of its own, so that a driver which crashes or hangs costs only that part. The executable
//! needs no other file, and can be carried to another machine.

#[path = "common/dam.rs"]
mod dam;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::render::render_resource::DownlevelFlags;
use bevy_eddy::prelude::*;
use clap::{Parser, ValueEnum};
use dam::{Dam, TANK};
use eddy_foreign::TestDevice;

/// The longest that one part may take on one backend.
const PATIENCE: Duration = Duration::from_secs(900);
/// Water is chaotic, so two backends agree on a dam break only to about this share.
const FLUID_TOLERANCE: f64 = 0.02;

/// Checks every backend of this machine against the native one, times them, and writes a report.
#[derive(Parser)]
struct Options {
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "eddy-report.md")]
    out: PathBuf,

    /// The random kernels to run on each backend
    #[arg(long, value_name = "N", default_value_t = 200)]
    kernels: u64,

    /// The timed steps of each workload, and a tenth of the timed ticks of each fluid
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    steps: u32,

    /// Leave out the adapters that run on the processor
    #[arg(long)]
    hardware_only: bool,

    /// Run one part on the backend that the environment names
    #[arg(long, hide = true)]
    part: Option<Part>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    Kernels,
    Workloads,
    Fluids,
}

/// What a part prints for each thing that it has run: a name, a value that the native backend must agree with to some
/// `tolerance`, and the milliseconds that it took, if it was timed.
fn row(name: &str, value: f64, tolerance: f64, ms: Option<f64>) {
    println!("{name}\t{value:?}\t{tolerance:?}\t{}", ms.map_or(String::new(), |ms| format!("{ms:.2}")));
}

fn run_part(part: Part, options: &Options) -> Result {
    let device = Device::new(Backend::Auto)?;
    let is_native = device.backend() == Backend::Native;
    match part {
        // These kernels have no Rust body. Their reference is an interpreter, which is right by definition.
        Part::Kernels if is_native => row("wrong random kernels", 0.0, 0.0, None),
        Part::Kernels => {
            // The kernels of even seeds have 64-bit numbers.
            let step = if device.has_all_wide_numbers() { 1 } else { 2 };
            let fuzzer = eddy_fuzz::Fuzzer::on(vec![device]);
            let failures = (0..options.kernels).filter_map(|index| fuzzer.test(1 + step * index).err());
            let wrong = failures.inspect(|failure| eprintln!("{failure}")).take(3).count();
            row("wrong random kernels", wrong as f64, 0.0, None);
        }
        Part::Workloads => {
            for (name, load) in eddy_bench::workloads() {
                match eddy_bench::measure(&device, load, if is_native { 1 } else { options.steps as usize }) {
                    Ok(it) => {
                        // The reference is the known checksum, since plain Rust's long sums of floats round too much.
                        let exact = eddy_bench::right_checksum(name).filter(|_| is_native);
                        row(name, exact.unwrap_or(it.checksum), eddy_bench::TOLERANCE, Some(it.ms_per_step));
                    }
                    Err(error) => eprintln!("{name}: {error}"),
                }
            }
        }
        Part::Fluids => {
            for (name, in_3d) in [("2D water", false), ("3D water", true)] {
                let eddy = || EddyPlugin::default().without_warm_up();
                let mut small = Dam::new(eddy(), Dam::volume(2000, in_3d));
                small.start().and_then(|_| small.run(30))?;
                let places = Vec::from_iter(small.state()?.particles().iter().map(|it| it.position + TANK / 2.0));
                let reach = places.iter().map(|place| f64::from(place.x + place.y)).sum();
                let (mut large, ticks) = (Dam::new(eddy(), Dam::volume(50_000, in_3d)), 10 * options.steps);
                let seconds = (!is_native).then(|| large.start().and_then(|_| large.run(ticks))).transpose()?;
                row(name, reach, FLUID_TOLERANCE, seconds.map(|seconds| 1e3 * f64::from(seconds) / f64::from(ticks)));
            }
        }
    }
    Ok(())
}

/// A backend's name, and the environment that chooses it.
type Choice = (String, Vec<(&'static str, String)>);

/// The native backend, and then every other one that this machine has.
fn choices(options: &Options) -> Vec<Choice> {
    let named = |backend: Backend| (backend.to_string(), vec![("EDDY_BACKEND", backend.to_string())]);
    let cpu = Device::new(Backend::Cpu).ok().map(|_| named(Backend::Cpu));
    let gpus = bevy_eddy::__private::adapters().into_iter().filter_map(|adapter| {
        let (info, flags) = (adapter.get_info(), adapter.get_downlevel_capabilities().flags);
        let is_left_out = options.hardware_only && format!("{:?}", info.device_type) == "Cpu";
        let name = format!("{} on {}", info.name, info.backend);
        let variables = [
            ("EDDY_BACKEND", "gpu".into()),
            ("WGPU_BACKEND", info.backend.to_string()),
            ("WGPU_ADAPTER_NAME", info.name),
        ];
        (flags.contains(DownlevelFlags::COMPUTE_SHADERS) && !is_left_out).then(|| (name, variables.into()))
    });
    [named(Backend::Native)].into_iter().chain(cpu).chain(gpus).collect()
}

/// Runs a part in another process. It gives that one's rows, its other output, and how it failed, if it did.
fn in_child(part: Part, variables: &[(&str, String)]) -> Result<(String, String, Option<String>)> {
    let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
    let mut child = Command::new(std::env::current_exe()?);
    child.args(std::env::args_os().skip(1)).args(["--part", &format!("{part:?}").to_lowercase()]);
    let mut child =
        child.envs(variables.iter().cloned()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?).spawn()?;
    let start = Instant::now();
    let failure = loop {
        match child.try_wait()? {
            Some(status) => break (!status.success()).then(|| format!("ended with {status}")),
            None if start.elapsed() > PATIENCE => {
                child.kill().and_then(|()| child.wait())?;
                break Some(format!("was stopped after {} s", PATIENCE.as_secs()));
            }
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    };
    let [rows, log] = files.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| String::from_utf8_lossy(&bytes).into_owned())
    });
    Ok((rows?, log?, failure))
}

/// Gives the report's sections for all backends, and the number of problems in them.
fn check_all(options: &Options) -> Result<(String, usize)> {
    let (mut text, mut problems, mut native) = (String::new(), 0, BTreeMap::<String, f64>::new());
    for (backend, variables) in choices(options) {
        writeln!(text, "\n## {backend}\n\n| what | ms for a step | result |\n|---|---|---|")?;
        let (mut logs, mut missing) = (String::new(), native.clone());
        for &part in Part::value_variants() {
            eprintln!("{backend}: {part:?}");
            let (rows, log, failure) = in_child(part, &variables)?;
            for row in rows.lines() {
                let [name, value, tolerance, ms] = Vec::from_iter(row.split('\t'))[..] else { continue };
                let (value, tolerance): (f64, f64) = (value.parse()?, tolerance.parse()?);
                let expected = missing.remove(name).unwrap_or_else(|| *native.entry(name.into()).or_insert(value));
                let agrees = (value - expected).abs() <= tolerance * expected.abs();
                let result = if agrees { "ok".into() } else { format!("**{value}, and not {expected}**") };
                writeln!(text, "| {name} | {ms} | {result} |")?;
                problems += usize::from(!agrees);
            }
            problems += usize::from(failure.is_some());
            logs += &(log + &failure.map_or(String::new(), |failure| format!("The part {part:?} {failure}.\n")));
        }
        problems += missing.len();
        missing.keys().try_for_each(|name| writeln!(text, "| {name} | | **did not run** |"))?;
        if !logs.trim().is_empty() {
            writeln!(text, "\n````text\n{}\n````", logs.trim_end())?;
        }
    }
    Ok((text, problems))
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(part) = options.part {
        return run_part(part, &options).map(|()| ExitCode::SUCCESS);
    }
    let save = |text: &str| {
        std::fs::write(&options.out, text).map_err(|error| format!("cannot write {}: {error}", options.out.display()))
    };
    // A file that cannot be written should fail now, and not after all the measuring.
    let machine = format!("```text\n{}```\n", bevy_eddy::describe_machine());
    save(&machine)?;
    let (sections, problems) = check_all(&options)?;
    let build = if cfg!(debug_assertions) { " This is a debug build, so the times are too long." } else { "" };
    save(&format!("# Eddy on one machine\n\nProblems found: {problems}.{build}\n\n{machine}{sections}"))?;
    println!("Problems found: {problems}. The report is in {}.", options.out.display());
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
