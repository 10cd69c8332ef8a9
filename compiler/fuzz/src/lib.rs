//! Compares Eddy's compiled backends with an oracle, on random race-free kernels.
//!
//! A seed gives a small tree (`generate`) and its inputs (`data`). The oracle interprets that tree,
//! and knows nothing of `eddy_compiler`. The same tree is printed as Rust (`print`), compiled from
//! that text with optimisation on and off, and run (`launch`). Every word of every field and the
//! return value must be equal. What fails is made smaller (`shrink`).
//!
//! The oracle refuses a kernel that races or rounds a float. So a mismatch is real even if the generator or the
//! shrinker is wrong about those. The only fault that the oracle allows is a failed assertion. Everything before that
//! assertion must have happened, and nothing after it. Only the words that a faulting `par` loop writes may hold any
//! value.
//!
//! These kernels never go through rustc. [`rust`] is a second check, for the macros and for the parts of a kernel that
//! rustc resolves. `smooth` is a third, for derivatives.

mod buffers;
mod data;
mod generate;
mod launch;
mod oracle;
mod print;
mod program;
mod random;
pub mod rust;
mod shrink;
mod smooth;
mod source;
mod tree;
mod ty;

use std::fmt;
use std::mem::discriminant;

use data::{Inputs, Outputs};
use eddy_compiler::Options;
use eddy_compiler::ir::Function;
use eddy_foreign::TestDevice;
use eddy_runtime::{Backend, Device, Error};
use generate::Extras;
pub use program::{Choice, program};
use random::Random;
use tree::Kernel;

/// The lanes and the threads of the CPU devices. LLVM takes longer over wide vectors, so fewer devices have them.
const PROCESSORS: [(u32, usize); 7] = [(8, 2), (4, 3), (16, 4), (4, 1), (8, 5), (4, 2), (4, 5)];

/// The size of kernels, unless [`Fuzzer::with_size`] gives another.
pub const USUAL_SIZE: u32 = 4;

/// Tests kernels on a backend's devices. The seed chooses the device too.
pub struct Fuzzer {
    devices: Vec<Device>,
    size: u32,
    extra_pass: Option<fn(Function) -> Function>,
}

/// A kernel that a backend gets wrong.
pub struct Failure {
    /// The seed that the kernel came from.
    pub seed: u64,
    /// The source of the kernel, which has been shrunk unless it is a smooth one.
    pub source: String,
    /// The device, the arguments, and the first wrong value or the error.
    pub details: String,
}

/// What a backend did instead of giving the oracle's answer.
enum Problem {
    Mismatch(String),
    Error(Error),
}

impl Problem {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Error(a), Self::Error(b)) => discriminant(a) == discriminant(b),
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Fuzzer {
    /// Tests CPU devices of 4, 8 and 16 lanes, with 1 to 5 threads.
    pub fn cpu() -> Result<Self, Error> {
        let devices = PROCESSORS.into_iter().map(|(lanes, threads)| Device::cpu_with(lanes, threads));
        let devices = devices.chain([Device::deterministic_with(4, 3), Device::deterministic_with(8, 2)]);
        Ok(Self::on(devices.collect::<Result<_, _>>()?))
    }

    /// Tests the GPU with all its features, with only those of baseline WebGPU, and through OpenGL.
    pub fn gpu() -> Result<Self, Error> {
        let whole = Device::new(Backend::Gpu)?;
        Ok(Self::on(vec![whole.clone(), Device::baseline_gpu()?, whole, Device::opengl_gpu()?]))
    }

    /// Tests the interpreter that runs derivatives on the native backend. It has no other use, since a generated kernel has no
    /// Rust body.
    pub fn native() -> Result<Self, Error> {
        Ok(Self::on(vec![Device::new(Backend::Native)?]))
    }

    /// Tests these devices in turn.
    pub fn on(devices: Vec<Device>) -> Self {
        Self { devices, size: USUAL_SIZE, extra_pass: None }
    }

    /// Gives most `par` loops up to about `size` statements, which is at least one. Larger kernels
    /// also have more serial code.
    pub fn with_size(self, size: u32) -> Self {
        Self { size: size.max(1), ..self }
    }

    /// Adds a pass to the compiler's pipeline, to see whether a wrong one is caught.
    pub fn with_pass(self, pass: fn(Function) -> Function) -> Self {
        Self { extra_pass: Some(pass), ..self }
    }

    /// Checks both modes of differentiation on the smooth kernel of `seed`.
    pub fn test_derivatives(&self, seed: u64) -> Result<(), Failure> {
        smooth::test(seed, self.size, &self.devices[(seed % self.devices.len() as u64) as usize])
    }

    /// Runs the kernel of `seed` with optimisation on and off, and shrinks it if either is wrong.
    pub fn test(&self, seed: u64) -> Result<(), Failure> {
        let place = (seed % self.devices.len() as u64) as usize;
        let (kernel, inputs, expected) = case(seed, self.size, self.devices[place].backend());
        let run = |source: &source::Source, inputs: &Inputs, expected: &Outputs, optimise| {
            let options = Options { optimise, extra_pass: self.extra_pass };
            match launch::launch(source, options, &self.devices[place], inputs) {
                Ok(found) => expected.difference(&found).map(Problem::Mismatch),
                Err(error) => Some(Problem::Error(error)),
            }
        };
        let source = source::Source::of(&kernel);
        for optimise in [true, false] {
            let Some(mut problem) = run(&source, &inputs, &expected, optimise) else { continue };
            let (kernel, inputs) = shrink::shrink(kernel, inputs, |kernel, inputs| {
                let Some(expected) = oracle::run(kernel, inputs) else { return false };
                let found = run(&source::Source::of(kernel), inputs, &expected, optimise);
                found.filter(|found| found.is_like(&problem)).map(|found| problem = found).is_some()
            });
            let (device, mode) = (&self.devices[place], if optimise { "on" } else { "off" });
            let problem = match problem {
                Problem::Mismatch(text) => text,
                Problem::Error(error) => error.to_string(),
            };
            let details = format!("on device {place}, {device:?}, with optimisation {mode}\nwith {inputs}\n{problem}");
            return Err(Failure { seed, source: kernel.to_string(), details });
        }
        Ok(())
    }
}

/// The source of the kernel that `seed` gives on `backend`, and its arguments in a comment.
pub fn show(seed: u64, size: u32, backend: Backend) -> String {
    let (kernel, inputs, _) = case(seed, size.max(1), backend);
    format!("// {inputs}\n{kernel}")
}

/// The first kernel of the seed's sequence that the oracle accepts, and that changes something.
fn case(seed: u64, size: u32, backend: Backend) -> (Kernel, Inputs, Outputs) {
    let extras = Extras {
        // Odd seeds run on the baseline GPU or on OpenGL, which have no 64-bit integers.
        wide: seed.is_multiple_of(2),
        // No number of devices is a multiple of five, so every device gets kernels with faults.
        faults: seed % 5 == 1,
        // A GPU may take a subnormal number for zero in any operation.
        subnormals: seed % 5 == 2 && backend != Backend::Gpu,
        small_fields: seed % 11 < 5,
        tiles: (3..7).contains(&(seed % 11)),
    };
    let mut random = Random::new(seed);
    loop {
        let (kernel, inputs) = (generate::kernel(&mut random, size, extras), Inputs::random(&mut random, extras.wide));
        if let Some(expected) = oracle::run(&kernel, &inputs).filter(|outputs| outputs.shows_work(&inputs)) {
            return (kernel, inputs, expected);
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seed {} fails {}\n{}", self.seed, self.details, self.source)
    }
}
