//! A binary that leaves a file behind if it runs.

use bevy_eddy::prelude::*;
use physics::*;

#[func]
fn width(ball: Ball) -> f32 {
    /* ⌀ */ 2.0 * ball.radius() //~ error: radius
}

#[kernel]
fn bounce(balls: &mut Field<Ball>) {
    balls[0].0 = balls[1].mass(); //~ error: mass
    balls[1].0 = density(balls[2]) + width(balls[2]);
}

#[cfg(not(test))]
#[kernel]
fn roll(balls: &mut Field<Ball>) {
    balls[0].0 = width(balls[1]);
}

fn spare() {} //~ warning: never used

fn main() {
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/started"), "").unwrap();
    let _ = (bounce, roll);
}
