//! A library whose `#[func]`s are shared, and whose kernels a game may never launch.

use bevy_eddy::prelude::*;

#[derive(Element, Clone, Copy)]
pub struct Ball(pub f32);

impl Ball {
    pub fn mass(&self) -> f32 {
        self.0
    }

    pub fn radius(&self) -> f32 {
        self.0
    }
}

#[func]
pub fn density(ball: Ball) -> f32 {
    let mass = ball.mass(); //~ error: mass
    let doubled = (2.0 * mass).sqrt();
    doubled / ball.radius() //~ error: radius
}

#[kernel(lazy)]
pub fn weigh(balls: &mut Field<Ball>) {
    balls[0].0 = density(balls[1]);
}

#[kernel(lazy)]
pub fn multiply(cells: &mut Field<i32>) {
    let (mut product, mut last) = (1, 0);
    for i in par(&cells) {
        product *= cells[i]; //~ error: race
        last = cells[i]; //~ error: race
    }
    cells[0] = product + last;
}

#[kernel]
pub fn copy<T: Element + Copy>(cells: &mut Field<T>) {
    //~^ note: `copy` is generic
    cells[0] = cells[1];
}
