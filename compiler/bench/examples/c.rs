//! Times the workloads that are named as serial exported C, built by `gcc -O2`, against the native backend.

use std::error::Error;
use std::time::Instant;

use eddy_bench::{TOLERANCE, checksum, workload};
use eddy_foreign::{Exported, Toolchain};
use eddy_runtime::prelude::*;

const STEPS: usize = 30;

/// They take turns. The C runs in a process of its own, whose time leaves out sending it the fields.
fn main() -> Result<(), Box<dyn Error>> {
    let names = Vec::from_iter(std::env::args().skip(1));
    if names.is_empty() {
        return Err("name the workloads, which `eddy_bench --help` lists".into());
    }
    eddy_runtime::set_cache_folder(None);
    let exported = Exported::new(Toolchain::GCC);
    let devices = [exported.device(), Device::new(Backend::Native)?];
    for name in names {
        let load = workload(&name).ok_or(format!("unknown workload `{name}`"))?;
        let (mut c, mut native) = (load(&devices[0])?, load(&devices[1])?);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..STEPS {
            exported.take_time();
            c.step();
            let start = Instant::now();
            native.step();
            times[1].push(start.elapsed());
            times[0].push(exported.take_time());
        }
        devices.iter().try_for_each(Device::sync)?;
        let [of_c, of_native] = [c, native].map(|workload| checksum(&*workload));
        if (of_c / of_native - 1.0).abs() > TOLERANCE || of_c.is_nan() {
            return Err(format!("the checksum of {name} is {of_c} in C, and {of_native} natively").into());
        }
        let [c, native] = times.map(|mut times| times.select_nth_unstable(STEPS / 2).1.as_secs_f64() * 1e3);
        println!(r#"{{"workload": "{name}", "c_ms": {c:.3}, "native_ms": {native:.3}, "ratio": {:.2}}}"#, native / c);
    }
    Ok(())
}
