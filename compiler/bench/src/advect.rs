//! Traces a 512² grid of dye back through a swirl, by the midpoint rule with bilinear samples.

use std::ops::{Add, Mul};

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const SIDE: i32 = 512;

struct Advect {
    dye: Field2<f32>,
    velocity: Field2<Vec2>,
    out: Field2<f32>,
}

#[func]
fn sample<T: Element + Add<Output = T> + Mul<f32, Output = T>>(field: &Field2<T>, at: Vec2) -> T {
    let at = at.max(Vec2::ZERO).min(Vec2::splat(SIDE as f32 - 1.001));
    let cell = at.as_ivec2();
    let t = at - cell.as_vec2();
    let low = field[cell] * (1.0 - t.y) + field[cell + IVec2::Y] * t.y;
    let high = field[cell + IVec2::X] * (1.0 - t.y) + field[cell + IVec2::ONE] * t.y;
    low * (1.0 - t.x) + high * t.x
}

#[kernel]
fn advect(dye: &Field2<f32>, velocity: &Field2<Vec2>, out: &mut Field2<f32>) {
    for cell in par(dye) {
        let midpoint = cell.as_vec2() - 0.5 * velocity[cell];
        out[cell] = sample(dye, cell.as_vec2() - sample(velocity, midpoint));
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    let swirl = (0..SIDE * SIDE).map(|k| 0.02 * ivec2(SIDE / 2 - k % SIDE, k / SIDE - SIDE / 2).as_vec2());
    Ok(Box::new(Advect {
        dye: Field2::from_slice(device, [SIDE, SIDE], &numbers(SIDE * SIDE, 1))?,
        velocity: Field2::from_slice(device, [SIDE, SIDE], &Vec::from_iter(swirl))?,
        out: Field2::zeros(device, [SIDE, SIDE])?,
    }))
}

impl Workload for Advect {
    fn step(&mut self) {
        advect(&self.dye, &self.velocity, &mut self.out);
    }

    fn output(&self) -> Vec<f32> {
        self.out.to_vec()
    }
}
