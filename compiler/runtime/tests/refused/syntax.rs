use eddy_runtime::prelude::*;

#[kernel]
fn text(cells: &mut Field<f32>) {
    cells[0] = "four".len() as f32;
}

#[kernel]
fn nested(cells: &mut Field<f32>) {
    for i in par(0..2) {
        for j in par(0..2) {
            for k in par(0..2) {
                cells[i + j + k] = 0.0;
            }
        }
    }
}

#[kernel]
fn leave(cells: &mut Field<f32>) {
    for i in par(&cells) {
        if cells[i] > 0.0 {
            break;
        }
    }
}

#[kernel]
fn late_host(cells: &mut Field<f32>, scale: f32) {
    let scale = scale * cells[0];
    cells[1] = host!(scale.cbrt());
}

#[kernel]
fn allocate(cells: &mut Field<f32>) {
    cells[0] = vec![1.0][0];
}

#[func]
fn gather(x: f32) -> f32 {
    let mut all = Vec::new();
    all.push(x);
    let text: String = Default::default();
    all[0] + text.len() as f32
}

#[func]
fn factorial(n: i32) -> i32 {
    if n < 2 { 1 } else { n * factorial(n - 1) }
}

#[kernel]
fn caller(cells: &mut Field<f32>) {
    cells[0] = gather(factorial(3) as f32);
}

fn main() {}
