//! `--latency`: what a warm launch costs the host, and how long a kernel takes to get ready.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use eddy_runtime::prelude::*;

const LAUNCHES: usize = 1000;
const BATCHES: usize = 51;
/// The processes that start from a cold cache, and as many from a warm one.
const ROUNDS: usize = 5;
const WORKLOADS: [&str; 3] = ["mandelbrot", "mpm2d", "mpm3d"];

#[kernel]
fn tiny(values: &mut Field<f32>, step: f32) {
    for i in par(&values) {
        values[i] += step;
    }
}

pub fn run(backend: Backend, mut workloads: Vec<&str>) -> Result<(), Box<dyn Error>> {
    let device = Device::new(backend)?;
    eprintln!("backend: {device:?}");
    println!(r#"{{"latency": "launch", "backend": "{backend}", "us": {:.3}}}"#, launch_us(&device)?);
    if workloads.is_empty() {
        workloads.extend(WORKLOADS);
    }
    let folder = env::temp_dir().join(format!("eddy-latency-{}", std::process::id()));
    for name in workloads {
        let round = |_| {
            fs::create_dir(&folder)?;
            let times = ready_ms(backend, name, &folder).and_then(|cold| Ok((cold, ready_ms(backend, name, &folder)?)));
            fs::remove_dir_all(&folder)?;
            times
        };
        let (cold, warm) = (0..ROUNDS).map(round).collect::<Result<_, _>>()?;
        let (cold, warm) = (median(cold), median(warm));
        println!(r#"{{"latency": "{name}", "backend": "{backend}", "cold_ms": {cold:.1}, "warm_ms": {warm:.1}}}"#);
    }
    Ok(())
}

/// The median of batches of launches on 64 elements. The wait for the device after each batch is not timed.
fn launch_us(device: &Device) -> Result<f64, Box<dyn Error>> {
    let mut values = Field::zeros(device, 64)?;
    let batch = |_| {
        let start = Instant::now();
        (0..LAUNCHES).for_each(|_| tiny(&mut values, 1.0));
        let elapsed = start.elapsed();
        device.sync().map(|()| elapsed.as_secs_f64() * 1e6 / LAUNCHES as f64)
    };
    let times = (0..BATCHES).map(batch).collect::<Result<_, _>>()?;
    match values.to_vec() == [(BATCHES * LAUNCHES) as f32; 64] {
        true => Ok(median(times)),
        false => Err("not every launch of the tiny kernel took effect".into()),
    }
}

/// A new process with this cache loads a workload twice. Both first steps meet fresh memory, and one compiles.
fn ready_ms(backend: Backend, workload: &str, cache: &Path) -> Result<f64, Box<dyn Error>> {
    let mut child = Command::new(env::current_exe()?);
    child.args(["--backend", &backend.to_string(), "--steps", "1", workload, workload, "--cache"]).arg(cache);
    // Mesa keeps the GPU's code in a cache of its own.
    let output = child.env("MESA_SHADER_CACHE_DIR", cache).output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    let first_step = |line: &str| line.split_once(r#""first_step_ms": "#)?.1.split(',').next()?.parse::<f64>().ok();
    match Vec::from_iter(report.lines().filter_map(first_step))[..] {
        [compiling, compiled] if output.status.success() => Ok(compiling - compiled),
        _ => Err(format!("`{workload}` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()).into()),
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
