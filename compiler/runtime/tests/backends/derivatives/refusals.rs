//! A derivative that would be wrong is an error that names the cause.

use eddy_runtime::prelude::*;

use super::*;
use crate::common::everywhere;

/// The error of the gradient of what `run` returns.
#[track_caller]
fn refusal(device: &Device, mut tape: Tape, run: impl FnOnce(&mut Field<f32>) -> f32) -> String {
    let mut x = filled(device, 40, 0);
    tape.input(&x).unwrap();
    let loss = tape.record(|| run(&mut x));
    tape.backward(loss).unwrap_err().to_string()
}

#[track_caller]
fn assert_says(message: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[kernel]
fn scale(x: &mut Field<f32>, factor: f32) {
    for i in par(&x) {
        x[i] *= factor * x[i];
    }
}

#[test]
fn what_has_no_derivative_is_refused_only_if_the_loss_depends_on_it() {
    #[kernel]
    fn summarise(x: &Field<f32>, most: &mut Field<f32>, halves: &mut Field<f32>) {
        for i in par(&x) {
            most[0] = most[0].max(x[i]);
            halves[i] = f16::from_f32(x[i]).to_f32();
        }
    }
    everywhere(|device| {
        let [mut most, mut halves] = [1, 40].map(|len| Field::zeros(device, len).unwrap());
        let message = refusal(device, Tape::new(device), |x| (summarise(x, &mut most, &mut halves), weigh(&most)).1);
        assert_says(message, &["kernel `summarise`", "other than `+=`"]);
        let message = refusal(device, Tape::new(device), |x| (summarise(x, &mut most, &mut halves), weigh(&halves)).1);
        assert_says(message, &["kernel `summarise`", "`f16`"]);
        gradient(device, &numbers(40, 0), |x| (summarise(x, &mut most, &mut halves), weigh(x)).1);
    });
}

#[test]
fn a_value_that_passes_through_host_code_is_refused() {
    everywhere(|device| {
        let through_host: [fn(&mut Field<f32>); 4] = [
            |x| {
                let size = weigh(x);
                scale(x, 1.0 / size);
            },
            |x| {
                scale(x, 0.5);
                let first = x.to_vec()[0];
                scale(x, first);
            },
            |x| {
                scale(x, 0.5);
                x[3] = 1.0;
            },
            |x| {
                scale(x, 0.5);
                *x = Field::from_slice(x.device(), 40, &x.to_vec()).unwrap();
            },
        ];
        for run in through_host {
            assert_says(refusal(device, Tape::new(device), |x| (run(x), weigh(x)).1), &["host code"]);
        }
        assert_says(refusal(device, Tape::new(device), |x| 2.0 * weigh(x)), &["last recorded launch"]);

        // Between two calls of `record`, what the host reads is a constant.
        let (mut x, mut tape) = (Field::from_slice(device, 1, &[2.0]).unwrap(), Tape::new(device));
        let input = tape.input(&x).unwrap();
        let size = tape.record(|| weigh(&x));
        let loss = tape.record(|| (scale(&mut x, size), weigh(&x)).1);
        assert_eq!(checked(device, &tape, loss, &input), [512.0]);
    });
}

#[test]
fn a_launch_beyond_the_budget_is_refused() {
    #[kernel]
    fn long(x: &mut Field<f32>, rounds: i32) {
        for i in par(&x) {
            for _ in 0..rounds {
                x[i] = x[i].sin();
            }
        }
    }
    everywhere(|device| {
        let message = refusal(device, Tape::with_budget(device, 4000), |x| (long(x, 50), weigh(x)).1);
        assert_says(message, &["kernel `long_saving`", "budget of 4000 bytes"]);
    });
}

#[test]
fn mistakes_with_a_tape_have_their_own_messages() {
    #[kernel]
    fn hosted(x: &mut Field<f32>, factor: f32) {
        x[0] *= factor * host!(factor.sqrt());
    }
    #[kernel]
    fn only_hosted(x: &mut Field<f32>, factor: f32) {
        x[0] *= host!(factor.sqrt());
    }
    let device = &Device::new(Backend::Cpu).unwrap();
    let asking = |name| {
        let mut tape = Tape::new(device);
        tape.argument::<f32>(name).unwrap();
        tape
    };
    assert_says(refusal(device, asking("size"), |x| weigh(x)), &["no recorded kernel", "`size`"]);
    let message = refusal(device, asking("factor"), |x| (scale(x, 1.0), scale(x, 2.0), weigh(x)).2);
    assert_says(message, &["`factor`", "another value"]);
    assert_says(refusal(device, asking("factor"), |x| (hosted(x, 1.0), weigh(x)).1), &["`hosted`", "`host!`"]);
    let message = refusal(device, asking("factor"), |x| (scale(x, 1.0), only_hosted(x, 1.0), weigh(x)).2);
    assert_says(message, &["`only_hosted`", "`host!`"]);
    assert_says(refusal(device, Tape::new(device), |_| 0.0), &["no launch"]);

    let (x, mut tape, mut loss) = (filled(device, 3, 0), Tape::new(device), Global::new(device, 0.0).unwrap());
    assert_says(tape.input(&Field::<i32>::zeros(device, 1).unwrap()).unwrap_err().to_string(), &["`i32`"]);
    let (input, foreign) = (tape.input(&x).unwrap(), Tape::new(device).input(&x).unwrap());
    let result = tape.record(|| weigh(&x));
    assert_says(tape.input(&x).unwrap_err().to_string(), &["before it records"]);
    assert_says(tape.backward(&loss).unwrap_err().to_string(), &["no recorded launch took the loss"]);
    assert_says(tape.backward(result).unwrap().of(&foreign).unwrap_err().to_string(), &["another tape"]);
    assert_says(tape.forward(&[input.along(&filled(device, 4, 0))]).unwrap_err().to_string(), &["shape"]);

    #[kernel]
    fn misled(x: &Field<f32>, loss: &mut Global<f32>) {
        **loss = with_derivative(x[0] * x[0], x[0]);
    }
    tape.record(|| misled(&x, &mut loss));
    assert_says(tape.check(&loss, &input, 0.01).unwrap_err().to_string(), &["slope 1.0", "finite differences give"]);
    loss.set(1.0);
    assert_says(tape.backward(&loss).unwrap_err().to_string(), &["has changed"]);
}
