//! Derivatives of a sequence of launches. `launch/trace.rs` records them, and the compiler derives each kernel.
//!
//! | file | job |
//! |---|---|
//! | `values` | What can be an input or a loss, and how a shadow becomes a field |
//! | `replay` | Runs recorded launches again, on copies of the fields |
//! | `forward`, `backward` | The two modes |
//! | `check` | Compares a gradient with finite differences |

mod backward;
mod check;
mod forward;
mod replay;
mod values;

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use backward::Gradients;
use eddy_compiler::Marks;
pub use forward::{Direction, Tangents};
pub use values::{Differentiable, Loss};

use crate::data::geometry::Geometry;
use crate::launch::trace::{self, Asked, Standing, Trace, refusal};
use crate::{Device, Element, Error, Global, Layout};

/// Records launches, and then gives the derivatives of what they computed.
///
/// ```
/// # use eddy_runtime::prelude::*;
/// #[kernel]
/// fn energy(heights: &Field<f32>, loss: &mut Global<f32>) {
///     for i in par(&heights) {
///         **loss += heights[i] * heights[i];
///     }
/// }
///
/// # let device = Device::new(Backend::Auto)?;
/// let (heights, mut loss) = (Field::from_slice(&device, 2, &[1.0, 3.0])?, Global::new(&device, 0.0)?);
/// let mut tape = Tape::new(&device);
/// let input = tape.input(&heights)?;
/// tape.record(|| energy(&heights, &mut loss));
/// assert_eq!(tape.backward(&loss)?.of(&input)?.to_vec(), [2.0, 6.0]);
/// # Ok::<(), eddy_runtime::Error>(())
/// ```
///
/// A tape works on copies, so neither mode changes a field, and each can be asked for any number of times.
pub struct Tape {
    id: u64,
    /// The recording thread has it during [`Self::record`].
    trace: Option<Trace>,
}

/// Something that a [`Tape`] differentiates by. Its derivatives are an `F`.
pub struct Input<F> {
    tape: u64,
    source: Source,
    derivative: PhantomData<fn() -> F>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The number of a field in the trace.
    Field(usize),
    /// The index of an argument among those that were asked for.
    Argument(usize),
}

impl Tape {
    /// An empty tape for launches on `device`, whose budget is 256 MiB, or 16 times the size of its fields if that is more.
    pub fn new(device: &Device) -> Self {
        Self::of(Trace::new(device, None))
    }

    /// An empty tape that keeps at most about `bytes` of intermediate values, and computes the others again.
    ///
    /// Beside those it needs a few copies of each field, and one of whatever host code writes between launches.
    pub fn with_budget(device: &Device, bytes: u64) -> Self {
        Self::of(Trace::new(device, Some(bytes)))
    }

    fn of(trace: Trace) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { id: COUNT.fetch_add(1, Relaxed), trace: Some(trace) }
    }

    /// Makes an input of the `f32`s that a field or a `Global` holds at its first recorded launch.
    pub fn input<F: Differentiable>(&mut self, field: &F) -> Result<Input<F>, Error> {
        let trace = self.unstarted::<F::Element>()?;
        let number = values::with_slots(field, &trace.device.clone(), |args| trace.numbers(args)[0])?;
        (trace.fields[number].is_input, trace.fields[number].standing.marks) = (true, Marks::ACTIVE);
        Ok(self.handle(Source::Field(number)))
    }

    /// Makes an input of the plain argument that has this name, in every recorded kernel that has such a parameter.
    ///
    /// A path such as `material.stiffness` names a member. Each launch must pass the same value.
    pub fn argument<T: Element>(&mut self, name: &str) -> Result<Input<Global<T>>, Error> {
        let trace = self.unstarted::<T>()?;
        let overlaps = |a: &str, b: &str| format!("{a}.").starts_with(&format!("{b}."));
        if let Some(Asked { path, .. }) =
            trace.arguments.iter().find(|it| overlaps(&it.path, name) || overlaps(name, &it.path))
        {
            return Err(refusal(format!("the argument `{name}` cannot be an input, since `{path}` is one already")));
        }
        let (ty, first, index) = (T::ty().to_string(), trace.argument_words(), trace.arguments.len());
        let geometry = Geometry::new::<T>(&[], &Layout::new())?;
        trace.arguments.push(Asked { path: name.into(), ty, first, len: T::WORDS, geometry, words: None });
        Ok(self.handle(Source::Argument(index)))
    }

    /// Runs `work`, and records the kernels that it launches on this thread. A later call adds to the recording.
    pub fn record<R>(&mut self, work: impl FnOnce() -> R) -> R {
        trace::record(&mut self.trace, work)
    }

    fn handle<F>(&self, source: Source) -> Input<F> {
        Input { tape: self.id, source, derivative: PhantomData }
    }

    /// The trace, if it can still get an input whose elements are `T`s.
    fn unstarted<T: Element>(&mut self) -> Result<&mut Trace, Error> {
        let trace = self.trace.as_mut().expect("`record` has given it back");
        if !trace.steps.is_empty() {
            return Err(refusal("a tape's inputs must be named before it records a launch"));
        }
        if !T::ty().float_words().contains(&true) {
            return Err(refusal(format!("a `{}` cannot be an input, since only an `f32` has a derivative", T::ty())));
        }
        Ok(trace)
    }

    /// The trace, if all went well in it.
    fn finished(&self) -> Result<&Trace, Error> {
        let trace = self.trace.as_ref().expect("`record` has given it back");
        trace.error.clone().map_or(Ok(()), Err)?;
        match trace.arguments.iter().find(|asked| asked.words.is_none()) {
            _ if trace.steps.is_empty() => Err(refusal("the tape has recorded no launch on its device")),
            Some(Asked { path, .. }) => {
                Err(refusal(format!("no recorded kernel uses a plain argument called `{path}`")))
            }
            None => Ok(trace),
        }
    }
}

impl<F: Differentiable> Input<F> {
    fn source(&self, tape: &Tape) -> Result<Source, Error> {
        (self.tape == tape.id).then_some(self.source).ok_or_else(|| refusal("this input belongs to another tape"))
    }

    fn geometry<'a>(&self, trace: &'a Trace) -> &'a Geometry {
        match self.source {
            Source::Field(field) => &trace.fields[field].geometry,
            Source::Argument(index) => &trace.arguments[index].geometry,
        }
    }
}

impl Standing {
    /// Fails if a derivative was lost on the way to `what`.
    fn require_derivative(self, what: &str) -> Result<(), Error> {
        let Some(kernel) = self.cause else { return Ok(()) };
        let reason = if self.marks.has(Marks::LOST_ON_HOST) {
            "takes floats that host code may have computed from what depends on an input. Keep such values in a `Global` \
             or a field. If they are meant as constants, read and write them between two calls of `record`, and replace \
             the whole of a field that depends on an input"
        } else if self.marks.has(Marks::LOST_IN_ATOMIC) {
            "updates a float that iterations share by something other than `+=` or `-=`, or uses the old value of such a \
             sum. Use a serial loop there, or `without_derivative` on the values that go in"
        } else {
            "makes a float from the bits of another, as `from_bits`, an `f16`, an `f64` in memory and the library's \
             algorithms do. Use `with_derivative` or `without_derivative` on that float"
        };
        Err(refusal(format!("{what} has no derivative: kernel `{kernel}` {reason}")))
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counts = self.trace.as_ref().map(|trace| (trace.steps.len(), trace.checkpoints.len()));
        let (launches, checkpoints) = counts.unwrap_or_default();
        f.debug_struct("Tape").field("launches", &launches).field("checkpoints", &checkpoints).finish()
    }
}

impl<F> fmt::Debug for Input<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
