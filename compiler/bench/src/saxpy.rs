//! `y = 0.5 x + y` over 2²⁴ floats. Memory bounds it.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const LEN: i32 = 1 << 24;

struct Saxpy {
    x: Field<f32>,
    y: Field<f32>,
}

#[kernel]
fn saxpy(x: &Field<f32>, y: &mut Field<f32>) {
    for i in par(x) {
        y[i] += 0.5 * x[i];
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    let stream = |stream| Field::from_slice(device, LEN, &numbers(LEN, stream));
    Ok(Box::new(Saxpy { x: stream(1)?, y: stream(2)? }))
}

impl Workload for Saxpy {
    fn checked_steps(&self) -> usize {
        4
    }

    fn step(&mut self) {
        saxpy(&self.x, &mut self.y);
    }

    fn output(&self) -> Vec<f32> {
        self.y.to_vec()
    }
}
