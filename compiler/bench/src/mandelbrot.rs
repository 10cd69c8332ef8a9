//! Escape counts of the Mandelbrot set on a 1024² grid. Neighbouring iterations diverge.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::Workload;

const SIDE: i32 = 1024;

struct Mandelbrot(Field2<i32>);

#[kernel]
fn escape(counts: &mut Field2<i32>) {
    for cell in par(&counts) {
        let c = cell.yx().as_vec2() * (3.0 / SIDE as f32) - vec2(2.0, 1.5);
        let mut z = Vec2::ZERO;
        let mut count = 0;
        while count < 128 && z.length_squared() < 4.0 {
            z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
            count += 1;
        }
        counts[cell] = count;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    Ok(Box::new(Mandelbrot(Field2::zeros(device, [SIDE, SIDE])?)))
}

impl Workload for Mandelbrot {
    fn step(&mut self) {
        escape(&mut self.0);
    }

    fn output(&self) -> Vec<f32> {
        self.0.to_vec().into_iter().map(|count| count as f32).collect()
    }
}
