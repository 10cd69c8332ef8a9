//! Times the forward and the backward pass of the example `learn`, and prints a line of JSON. `release/learning.sh` compares
//! that with Taichi.

#[allow(dead_code, reason = "only the example draws")]
#[path = "../../../examples/learn/walker.rs"]
mod walker;

use std::time::Instant;

use eddy_runtime::Error;
use eddy_runtime::prelude::*;
use walker::*;

/// The first try compiles the kernels, and is not timed.
const TRIES: usize = 6;

fn timed<R>(device: &Device, times: &mut Vec<f64>, work: impl FnOnce() -> R) -> Result<R, Error> {
    let (start, result) = (Instant::now(), work());
    device.sync()?;
    times.push(start.elapsed().as_secs_f64() * 1e3);
    Ok(result)
}

fn main() -> Result<(), Error> {
    let (device, body) = (&Device::new(Backend::Auto)?, body());
    let mut points = Field::with_layout(device, body.len() as i32, &Layout::new().blocked(16))?;
    let (mut grid, mut loss) = (Field2::zeros(device, [CELLS as i32; 2])?, Global::new(device, 0.0)?);
    let mut brain = Global::new(device, Brain::default())?;
    let ([mut plain, mut forward, mut backward], mut losses) = ([const { Vec::new() }; 3], Vec::new());
    for _ in 0..TRIES {
        let mut tape = Tape::new(device);
        let input = tape.input(&brain)?;
        let mut walk = |points: &mut Field<Point>| {
            (0..STEPS).for_each(|step| advance(points, &mut grid, &brain, step));
            judge(points, &mut loss);
        };
        points.write(&body)?;
        timed(device, &mut plain, || walk(&mut points))?;
        points.write(&body)?;
        timed(device, &mut forward, || tape.record(|| walk(&mut points)))?;
        let gradient = timed(device, &mut backward, || tape.backward(&loss)?.of(&input))??;
        losses.push(*loss);
        descend(&mut brain, &gradient);
    }
    let [plain, forward, backward] = [plain, forward, backward].map(|mut times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + (TRIES - 1) / 2]
    });
    println!(
        r#"{{"untaped_ms": {plain:.1}, "forward_ms": {forward:.1}, "backward_ms": {backward:.1}, "losses": {losses:?}}}"#
    );
    Ok(())
}
