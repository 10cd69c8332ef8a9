//! The sources that the tests edit copies of.
#![allow(dead_code, unused_imports, unused_variables)]

pub mod prelude;
pub mod shapes;

use std::f32::consts::PI;

use eddy_test_physics::drag;

use self::prelude::*;
use self::shapes::*;

const PULL: f32 = 4.0;
const STEP: f32 = PULL / 2.0;
const ROWS: usize = 2;
const CELLS: i32 = 4;
const HOSTED: f32 = 1.0;
const COMPUTED: f32 = halved(9.0);
pub const OPEN: f32 = 5.0;

const fn halved(x: f32) -> f32 {
    x / 2.0
}

pub fn cells() -> i32 {
    CELLS
}

#[kernel]
pub fn probe(input: &Field<f32>, out: &mut Field<f32>, scale: f32, idle: f32) {
    for i in par(input) {
        let x = input[i] * scale;
        out[i] = x + 1.0;
    }
}

#[func]
pub fn twice(value: f32) -> f32 {
    value * 2.0
}

#[func]
pub fn either<T: Element>(a: T, b: T) -> T {
    a
}

trait Rounded {
    fn copysign(self, step: f32) -> f32;
}

pub mod inner {
    use super::*;

    #[func]
    pub fn shifted(x: f32) -> f32 {
        twice(x) + 100.0
    }
}

macro_rules! negation {
    ($name:ident) => {
        #[func]
        pub fn $name(x: f32) -> f32 {
            -x
        }
    };
}

negation!(negated);

/// One cell for each kind of function.
#[kernel]
pub fn survey(out: &mut Field<f32>) {
    let ball = Ball { centre: Vec2::ZERO, radius: 1.0 };
    out[0] = twice(1.0);
    out[1] = inner::shifted(1.0);
    out[2] = either(1.0, 2.0);
    out[3] = ball.width();
    out[4] = Pair { first: 1.0, second: 2.0 }.pick();
    out[5] = ball.weight();
    out[6] = drag(8.0);
    out[7] = negated(1.0);
}

#[kernel]
pub fn constants(out: &mut Field<f32>) {
    const OWN: f32 = 7.0;
    out[0] = PULL;
    out[1] = STEP;
    out[2] = [0.0_f32; ROWS].len() as f32;
    out[3] = OWN;
    out[4] = COMPUTED + OPEN + CELLS as f32;
    out[5] = host!(HOSTED + 1.0);
}

#[kernel]
pub fn choose<T: Element>(out: &mut Field<T>, a: T, b: T) {
    out[0] = either(a, b);
}

#[kernel]
pub fn bump(counts: &mut Field2<f32>) {
    for cell in par(&counts) {
        counts[cell] += twice(0.5);
    }
}

#[kernel]
pub fn overrun(out: &mut Field<f32>, index: i32) {
    out[index] = 1.0;
}

#[kernel]
pub fn spread(fields: &mut [Field<f32>; 9]) {
    for i in par(0..1) {
        fields[0][i] = 1.0;
    }
}

pub fn nested(out: &mut Field<f32>) {
    #[kernel]
    fn fill(out: &mut Field<f32>) {
        out[0] = 11.0;
    }
    fill(out);
}
