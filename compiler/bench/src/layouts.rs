//! The same MPM steps on different layouts, each against the first of its group.

use std::time::Instant;

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::Workload;
use crate::mpm::{plane, space};

type Case = (&'static str, Box<dyn Workload>);

pub fn run(device: &Device, steps: usize) -> Result<(), Error> {
    let (new, plain) = (Layout::new, &Layout::new());
    // The particles stay between the nodes 11 and 41.
    let dense = Field3::with_layout(device, [30; 3], &new().origin([11; 3]))?;
    let mut sparse = vec![("dense 30³", space::solver::on(device, plain, dense)?)];
    for (name, layout) in [
        ("1024³ as pointer(128).dense(8).capacity(512)", new().pointer(128).dense(8).capacity(512)),
        ("1024³ as pointer(128).dense(8)", new().pointer(128).dense(8)),
        ("1024³ as pointer(16).pointer(8).dense(8).capacity(512)", new().pointer(16).pointer(8).dense(8).capacity(512)),
        ("1024³ as hashed().dense(8).capacity(512)", new().hashed().dense(8).capacity(512)),
    ] {
        sparse.push((name, space::solver::on(device, plain, Field3::with_layout(device, [1024; 3], &layout)?)?));
    }
    compare(device, "mpm3d", sparse, steps)?;

    let (arrays, blocked, tiled) = (&new().struct_of_arrays(), &new().blocked(16), &new().tiled(4));
    let (mut flat, mut solid) = (Vec::new(), Vec::new());
    for (name, particles, grid) in [
        ("default", plain, plain),
        ("particles as arrays", arrays, plain),
        ("particles blocked", blocked, plain),
        ("grid as arrays", plain, arrays),
        ("grid blocked", plain, blocked),
        ("grid tiled", plain, tiled),
    ] {
        flat.push((name, plane::solver::on(device, particles, Field2::with_layout(device, [plane::SIDE; 2], grid)?)?));
        solid.push((name, space::solver::on(device, particles, Field3::with_layout(device, [space::SIDE; 3], grid)?)?));
    }
    compare(device, "mpm2d", flat, steps)?;
    compare(device, "mpm3d", solid, steps)
}

/// The cases take turns, so that a busy machine slows them alike.
fn compare(device: &Device, workload: &str, mut cases: Vec<Case>, steps: usize) -> Result<(), Error> {
    let mut times = vec![Vec::new(); cases.len()];
    for _ in 0..=steps {
        for ((_, case), times) in cases.iter_mut().zip(&mut times) {
            let start = Instant::now();
            case.step();
            device.sync()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    let medians = Vec::from_iter(times.iter_mut().map(|times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + steps / 2]
    }));
    let expected = cases[0].1.output();
    for (((name, case), times), median) in cases.iter().zip(times).zip(&medians) {
        if !case.output().iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-3) {
            return Err(Error::Driver(format!("{workload} gives other velocities with {name}")));
        }
        let (ratio, first) = (median / medians[0], times[0]);
        println!(
            r#"{{"workload": "{workload}", "layout": "{name}", "ms_per_step": {median:.3}, "ratio": {ratio:.2}, "first_step_ms": {first:.0}}}"#
        );
    }
    Ok(())
}
