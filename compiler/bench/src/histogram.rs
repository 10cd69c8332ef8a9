//! Counts 2²² floats into 256 bins.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const LEN: i32 = 1 << 22;
const BINS: i32 = 256;

struct Histogram {
    x: Field<f32>,
    bins: Field<i32>,
}

#[kernel]
fn count(x: &Field<f32>, bins: &mut Field<i32>) {
    for bin in par(&bins) {
        bins[bin] = 0;
    }
    for i in par(x) {
        bins[(x[i] * BINS as f32) as i32] += 1;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    Ok(Box::new(Histogram { x: Field::from_slice(device, LEN, &numbers(LEN, 1))?, bins: Field::zeros(device, BINS)? }))
}

impl Workload for Histogram {
    fn step(&mut self) {
        count(&self.x, &mut self.bins);
    }

    fn output(&self) -> Vec<f32> {
        self.bins.to_vec().into_iter().map(|count| count as f32).collect()
    }
}
