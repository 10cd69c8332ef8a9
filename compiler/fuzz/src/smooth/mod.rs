//! Compares the derivatives of random smooth kernels with finite differences in `f64`.
//!
//! A seed gives a kernel over three fields and a float (`generate`), as a `tree` that prints itself as Rust. A tape records
//! a few launches of it. The gradient of the last result by every input, and its derivative along one direction in forward
//! mode, must both agree with central differences of the `oracle`, which interprets the tree.

mod generate;
mod oracle;
mod tree;

use eddy_compiler::Options;
use eddy_runtime::__private::{Arguments, Kernel as Launcher, Launch};
use eddy_runtime::{Device, Error, Field, Global, KernelArg, Layout, Tape};

use crate::Failure;
use crate::random::Random;
use crate::source::Source;
use tree::{FIELDS, Kernel};

/// The error that is allowed, as a share of the largest slope. The kernels compute in `f32`.
const TOLERANCE: f64 = 2e-3;

/// A kernel, what it is launched with, and the right answer.
struct Case {
    kernel: Kernel,
    /// The elements of each field, and last the argument `k`.
    inputs: Vec<f64>,
    rounds: i32,
    launches: u32,
    layout: Layout,
    gradient: Vec<f64>,
    direction: Vec<f64>,
}

/// The first case of the seed's sequence that is smooth and well conditioned around its inputs.
fn case(seed: u64, size: u32) -> Case {
    let random = &mut Random::new(seed);
    loop {
        let (kernel, len) = (generate::kernel(random, size), random.pick(&[5, 7, 11, 19]));
        let mut numbers =
            || Vec::from_iter((0..=FIELDS * len).map(|_| f64::from(random.between(-999, 999) as f32 / 800.0)));
        let (inputs, direction) = (numbers(), numbers());
        // The longest tapes have a checkpoint.
        let (rounds, launches) = (random.between(0, 4), random.pick(&[1, 1, 1, 2, 2, 3, 18]));
        let layouts = [Layout::new(), Layout::new(), Layout::new(), Layout::new().pointer(8).dense(4)];
        if let Some(gradient) = oracle::gradient(&kernel, &inputs, rounds, launches) {
            return Case { kernel, inputs, rounds, launches, layout: random.pick(&layouts), gradient, direction };
        }
    }
}

/// The source of the kernel that `seed` gives.
pub fn show(seed: u64, size: u32) -> String {
    case(seed, size).kernel.to_string()
}

/// Runs the kernel of `seed` in both modes.
pub fn test(seed: u64, size: u32, device: &Device) -> Result<(), Failure> {
    let mut case = case(seed, size);
    let source = case.kernel.to_string();
    let found = Source::parse(&source, Vec::new()).with_kernel(Options::STANDARD, |kernel| {
        match case.run(kernel, device) {
            // In a sparse field `a[i] = a[i].min(x)` stays an atomic, which a tape refuses.
            Err(Error::Derivative(message)) if case.layout != Layout::new() && message.contains("other than `+=`") => {
                case.layout = Layout::new();
                case.run(kernel, device)
            }
            found => found,
        }
    });
    let Some(problem) = found.map_or_else(|error| Some(error.to_string()), |found| case.difference(&found)) else {
        return Ok(());
    };
    let Case { rounds, launches, layout, inputs, .. } = case;
    let details =
        format!("on {device:?}, in {launches} launches with n = {rounds} and {layout:?}\nof {inputs:?}\n{problem}");
    Err(Failure { seed, source, details })
}

impl Case {
    /// Gives the gradient, and after it the derivative along the direction.
    fn run(&self, kernel: &'static Launcher, device: &Device) -> Result<Vec<f32>, Error> {
        let load = |numbers: &[f64]| {
            let numbers = Vec::from_iter(numbers.iter().map(|&number| number as f32));
            let (&k, elements) = numbers.split_last().expect("it has the argument");
            let field = |elements: &[f32]| {
                let mut field = Field::with_layout(device, elements.len() as i32, &self.layout)?;
                field.write(elements).map(|()| field)
            };
            Ok::<_, Error>((elements.chunks(elements.len() / FIELDS).map(field).collect::<Result<Vec<_>, _>>()?, k))
        };
        let ((mut fields, k), (changes, change)) = (load(&self.inputs)?, load(&self.direction)?);
        let mut tape = Tape::new(device);
        let inputs = fields.iter().map(|field| tape.input(field)).collect::<Result<Vec<_>, _>>()?;
        let (argument, change, plain) = (tape.argument::<f32>("k")?, Global::new(device, change)?, (k, self.rounds));
        let launch = |_| {
            let mut args = Arguments::default();
            fields.iter_mut().for_each(|field| field.pack_mut(&mut args));
            plain.pack(&mut args);
            let Launch::Done(result) = kernel.launch::<f32>(args) else { unreachable!("a tape runs no native body") };
            result
        };
        let loss = *tape.record(|| Vec::from_iter((0..self.launches).map(launch))).last().expect("there is a launch");
        let (gradients, mut found) = (tape.backward(loss)?, Vec::new());
        for input in &inputs {
            found.extend(gradients.of(input)?.to_vec());
        }
        let directions = inputs.iter().zip(&changes).map(|(input, change)| input.along(change));
        let tangents = tape.forward(&Vec::from_iter(directions.chain([argument.along(&change)])))?;
        found.extend([*gradients.of(&argument)?, tangents.of_result(loss)?]);
        device.sync().map(|()| found)
    }

    fn difference(&self, found: &[f32]) -> Option<String> {
        let terms = || self.gradient.iter().zip(&self.direction).map(|(slope, step)| slope * step);
        let steepest = self.gradient.iter().fold(0.0, |most, slope| slope.abs().max(most));
        let slopes = self.gradient.iter().map(|&slope| (slope, steepest));
        let wanted = slopes.chain([(terms().sum(), terms().map(f64::abs).sum())]);
        let is_near =
            |&found: &f32, (wanted, scale): (f64, f64)| (f64::from(found) - wanted).abs() <= TOLERANCE * scale;
        let (index, (found, (wanted, _))) = found.iter().zip(wanted).enumerate().find(|(_, (a, b))| !is_near(a, *b))?;
        Some(match index < self.gradient.len() {
            true => format!("the gradient by input {index} is {found}, and should be {wanted}"),
            false => format!("forward mode gives {found}, and should give {wanted}"),
        })
    }
}
