//! The soft body of the example `learn` gets further with each try.

#[allow(dead_code, reason = "only the example draws")]
#[path = "../../../examples/learn/walker.rs"]
mod walker;

use eddy_runtime::prelude::*;
use walker::*;

#[test]
fn the_losses_are_those_of_the_same_training_in_taichi() {
    let (device, body) = (&Device::new(Backend::Cpu).unwrap(), body());
    let (mut grid, mut loss) = (Field2::zeros(device, [CELLS as i32; 2]).unwrap(), Global::new(device, 0.0).unwrap());
    let mut brain = Global::new(device, Brain::default()).unwrap();
    for wanted in [-0.25, -0.2589, -0.2735] {
        let (mut points, mut tape) = (Field::from_slice(device, body.len() as i32, &body).unwrap(), Tape::new(device));
        let input = tape.input(&brain).unwrap();
        tape.record(|| (0..STEPS).for_each(|step| advance(&mut points, &mut grid, &brain, step)));
        tape.record(|| judge(&points, &mut loss));
        assert!((*loss - wanted).abs() < 5e-4, "the loss is {}, and should be {wanted}", *loss);
        assert!(device.memory() < 40 << 20, "the tape holds {} bytes", device.memory());
        descend(&mut brain, &tape.backward(&loss).unwrap().of(&input).unwrap());
    }
}
