//! The sum of the squares of 2²² floats.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const LEN: i32 = 1 << 22;

struct Reduce {
    x: Field<f32>,
    total: Global<f32>,
}

#[kernel]
fn sum_squares(x: &Field<f32>, total: &mut Global<f32>) {
    **total = 0.0;
    for i in par(x) {
        **total += x[i] * x[i];
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    Ok(Box::new(Reduce { x: Field::from_slice(device, LEN, &numbers(LEN, 1))?, total: Global::new(device, 0.0)? }))
}

impl Workload for Reduce {
    fn step(&mut self) {
        sum_squares(&self.x, &mut self.total);
    }

    fn output(&self) -> Vec<f32> {
        vec![*self.total]
    }
}
