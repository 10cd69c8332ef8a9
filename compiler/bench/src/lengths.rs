//! `--lengths`: how the time to compile a kernel grows with its length.

use std::error::Error;
use std::time::Instant;

use eddy_runtime::prelude::*;

const LEN: i32 = 1000;

/// A gather with its check, some arithmetic and a scatter under a branch. Each depends on the one before.
#[func]
fn stage(table: &Field<IVec2>, counts: &mut Field<i32>, state: &mut i32) {
    let entry = table[*state & 511];
    *state = (*state ^ entry.x).wrapping_mul(31).wrapping_add((entry.as_vec2().length() * 0.5) as i32 & 0xF0);
    if *state & 3 == 0 {
        counts[entry.y] += 1;
    }
}

#[func]
fn ten_times(mut body: impl FnMut()) {
    body();
    body();
    body();
    body();
    body();
    body();
    body();
    body();
    body();
    body();
}

#[kernel]
fn short(table: &Field<IVec2>, counts: &mut Field<i32>) {
    for mut state in par(table) {
        ten_times(|| stage(table, counts, &mut state));
    }
}

#[kernel]
fn medium(table: &Field<IVec2>, counts: &mut Field<i32>) {
    for mut state in par(table) {
        ten_times(|| ten_times(|| stage(table, counts, &mut state)));
    }
}

#[kernel]
fn long(table: &Field<IVec2>, counts: &mut Field<i32>) {
    for mut state in par(table) {
        ten_times(|| ten_times(|| ten_times(|| stage(table, counts, &mut state))));
    }
}

/// Pays for what only the first compilation of a process needs.
#[kernel]
fn single(table: &Field<IVec2>, counts: &mut Field<i32>) {
    for mut state in par(table) {
        stage(table, counts, &mut state);
    }
}

pub fn run(device: &Device) -> Result<(), Box<dyn Error>> {
    let entries = Vec::from_iter((0..LEN).map(|k| ivec2(k * k % 1021, k * 7 % LEN)));
    let launch = |device: &Device, kernel: fn(&Field<IVec2>, &mut Field<i32>)| {
        let (table, mut counts) = (Field::from_slice(device, LEN, &entries)?, Field::zeros(device, LEN)?);
        let start = Instant::now();
        kernel(&table, &mut counts);
        device.sync().map(|()| (start.elapsed().as_secs_f64() * 1e3, counts.to_vec()))
    };
    let (native, (mut previous, _)) = (Device::new(Backend::Native)?, launch(device, single)?);
    for (stages, kernel) in [(10, short as fn(&_, &mut _)), (100, medium), (1000, long)] {
        let (ms, counts) = launch(device, kernel)?;
        println!(r#"{{"stages": {stages}, "first_launch_ms": {ms:.1}, "ratio": {:.1}}}"#, ms / previous);
        if counts != launch(&native, kernel)?.1 {
            return Err(format!("the kernel of {stages} stages differs from its native body").into());
        }
        previous = ms;
    }
    Ok(())
}
