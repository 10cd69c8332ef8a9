//! Derivatives, in both modes. The random kernels of `eddy_fuzz --derivatives` have an oracle in `f64`.

mod forms;
mod library;
mod refusals;
mod tapes;

use eddy_runtime::prelude::*;
use eddy_runtime::{Input, Loss};

/// Numbers from 0.3 to 1.3 with no pattern.
fn numbers(count: i32, seed: i32) -> Vec<f32> {
    (0..count).map(|i| 0.3 + ((i * i + 7 * seed) as f32 * 0.618_034 + i as f32 * 0.414).fract()).collect()
}

fn filled(device: &Device, count: i32, seed: i32) -> Field<f32> {
    Field::from_slice(device, count, &numbers(count, seed)).unwrap()
}

#[track_caller]
fn assert_near(found: &[f32], wanted: &[f32], tolerance: f32) {
    let scale = wanted.iter().fold(1e-3_f32, |most, x| most.max(x.abs()));
    let is_near = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance * scale);
    assert!(found.len() == wanted.len() && is_near, "{found:?} is not {wanted:?}");
}

/// Checks the gradient of a result by `input` against finite differences and against forward mode, and gives it.
#[track_caller]
fn checked(device: &Device, tape: &Tape, loss: f32, input: &Input<Field<f32>>) -> Vec<f32> {
    let mut gradient = gradient_of(tape, loss, input);
    let (slopes, direction) = (gradient.to_vec(), numbers(gradient.len(), 3));
    assert!(slopes.iter().any(|&slope| slope != 0.0), "the loss does not depend on the input on {device:?}");
    gradient.write(&direction).unwrap();
    let tangent = tape.forward(&[input.along(&gradient)]).unwrap().of_result(loss).unwrap();
    let terms = || slopes.iter().zip(&direction).map(|(slope, step)| slope * step);
    let (sum, size) = (terms().sum::<f32>(), terms().map(f32::abs).sum::<f32>());
    assert!((tangent - sum).abs() <= 1e-3 * size, "forward mode gives {tangent}, and reverse mode {sum}");
    slopes
}

#[track_caller]
fn gradient_of<F: eddy_runtime::Differentiable>(tape: &Tape, loss: impl Loss, input: &Input<F>) -> F {
    tape.check(loss, input, 5e-3).unwrap();
    tape.backward(loss).unwrap().of(input).unwrap()
}

/// The checked gradient of what `run` returns, by the numbers that it is given.
#[track_caller]
fn gradient(device: &Device, given: &[f32], run: impl FnOnce(&mut Field<f32>) -> f32) -> Vec<f32> {
    let (mut field, mut tape) = (Field::from_slice(device, given.len() as i32, given).unwrap(), Tape::new(device));
    let input = tape.input(&field).unwrap();
    let loss = tape.record(|| run(&mut field));
    checked(device, &tape, loss, &input)
}

/// A loss to which each element adds something else.
#[kernel]
fn weigh(values: &Field<f32>) -> f32 {
    let mut sum = 0.0;
    for i in par(&values) {
        sum += (1.0 + 0.1 * i as f32) * values[i] * values[i];
    }
    sum
}
