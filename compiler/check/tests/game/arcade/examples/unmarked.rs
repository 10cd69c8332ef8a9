//! An example that rustc refuses.

use bevy_eddy::prelude::*;

fn halve(x: f32) -> f32 {
    0.5 * x
}

#[kernel]
fn shrink(cells: &mut Field<f32>) {
    cells[0] = halve(cells[1]); //~ error: cannot call this function
}

fn main() {
    let _ = shrink;
}
