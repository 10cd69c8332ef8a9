//! Two Jacobi sweeps on a 1024² grid, with neighbours clamped to the edge.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const SIDE: i32 = 1024;

struct Jacobi {
    a: Field2<f32>,
    b: Field2<f32>,
    rhs: Field2<f32>,
}

#[kernel]
fn sweep(from: &Field2<f32>, to: &mut Field2<f32>, rhs: &Field2<f32>) {
    let last = from.shape() - 1;
    for cell in par(from) {
        let (i, j) = (cell.x, cell.y);
        let rows = from[[(i - 1).max(0), j]] + from[[(i + 1).min(last.x), j]];
        let columns = from[[i, (j - 1).max(0)]] + from[[i, (j + 1).min(last.y)]];
        to[cell] = (rows + columns - rhs[cell]) * 0.25;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    let stream = |stream| Field2::from_slice(device, [SIDE, SIDE], &numbers(SIDE * SIDE, stream));
    Ok(Box::new(Jacobi { a: stream(1)?, b: Field2::zeros(device, [SIDE, SIDE])?, rhs: stream(2)? }))
}

impl Workload for Jacobi {
    fn checked_steps(&self) -> usize {
        5
    }

    fn step(&mut self) {
        sweep(&self.a, &mut self.b, &self.rhs);
        sweep(&self.b, &mut self.a, &self.rhs);
    }

    fn output(&self) -> Vec<f32> {
        self.a.to_vec()
    }
}
