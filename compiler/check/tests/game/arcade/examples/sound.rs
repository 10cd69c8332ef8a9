//! An example with no error.

use bevy_eddy::prelude::*;

#[kernel(lazy)]
fn grow(cells: &mut Field<f32>) {
    let factor = 2.0_f32;
    cells[0] *= factor as f32;
}

fn main() {
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/started"), "").unwrap();
    let _ = grow;
}
