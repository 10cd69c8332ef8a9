use eddy_runtime::prelude::*;

fn unmarked(x: f32) -> f32 {
    x
}

struct Settings {
    scale: f32,
}

#[kernel]
fn call(cells: &mut Field<f32>) {
    cells[0] = unmarked(1.0);
}

#[kernel]
fn take(cells: &mut Field<f32>, settings: &Settings) {
    cells[0] = settings.scale;
}

#[derive(Element, Clone, Copy)]
struct Precise {
    value: u128,
}

mod mem {
    pub fn take(x: &mut f32) -> f32 {
        *x
    }
}

#[kernel]
fn lookalike(cells: &mut Field<f32>) {
    cells[0] = mem::take(&mut 1.0);
}

fn main() {}
