//! Compares a gradient with central differences of the recorded launches.
//!
//! A difference for each number would take far too long, so it moves all of them at once, in a few directions. In `f32`
//! no one step suits every loss: a long one meets curvature and kinks, and a short one drowns in rounding. So it tries several.

use super::replay::{Replay, read};
use super::values::{Output, Recorded, assemble, with_slots};
use super::{Differentiable, Input, Loss, Source, Tape};
use crate::data::encoding::encode;
use crate::launch::trace::{State, Trace, refusal};
use crate::{Element, Error, KernelArg};

/// The steps that are tried, as shares of the input's root mean square.
const STEPS: [f64; 7] = [1e-2, 3e-3, 1e-3, 3e-2, 3e-4, 1e-1, 1e-4];
const DIRECTIONS: u32 = 4;

impl Tape {
    /// Checks the gradient of `loss` by `input` against finite differences, and fails with both numbers if they disagree.
    ///
    /// It compares slopes in a few directions. `tolerance` is a share of the slope, or of the gradient's length where that
    /// is more. In `f32`, 0.01 suits most smooth losses.
    pub fn check<F: Differentiable>(&self, loss: impl Loss, input: &Input<F>, tolerance: f32) -> Result<(), Error> {
        let (gradient, trace) = (floats(&mut self.backward(loss)?.of(input)?), self.finished()?);
        let probe = Probe { trace, output: loss.find(Recorded(trace))?, input };
        let (values, length) = (floats(&mut probe.original()?), dot(&gradient, &gradient).sqrt());
        let size = Some((dot(&values, &values) / values.len() as f64).sqrt()).filter(|size| size.is_normal());
        for number in 0..DIRECTIONS {
            let signs = Vec::from_iter((0..).zip(&gradient).map(|(index, &slope)| sign(number, index, slope)));
            let (slope, mut nearest) = (dot(&gradient, &signs), f64::NAN);
            let agrees = |estimate: f64| (estimate - slope).abs() <= f64::from(tolerance) * slope.abs().max(length);
            for step in STEPS.map(|share| share * size.unwrap_or(1.0)) {
                let estimate = (probe.loss(&signs, step)? - probe.loss(&signs, -step)?) / (2.0 * step);
                if nearest.is_nan() || (estimate - slope).abs() < (nearest - slope).abs() {
                    nearest = estimate;
                }
                if agrees(nearest) {
                    break;
                }
            }
            if !agrees(nearest) {
                return Err(refusal(format!(
                    "the gradient gives the slope {slope:.5e} in a direction where finite differences give {nearest:.5e}"
                )));
            }
        }
        Ok(())
    }
}

/// A component of a direction. The first direction goes uphill in each, and the others are pseudorandom.
fn sign(direction: u32, index: u32, slope: f64) -> f64 {
    let is_up = if direction == 0 {
        slope >= 0.0
    } else {
        blake3::hash(&bytemuck::cast::<_, [u8; 8]>([direction, index])).as_bytes()[0] < 128
    };
    if is_up { 1.0 } else { -1.0 }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Replaces each `f32` of a field by what `change` makes of it.
fn update_floats<F: Differentiable>(field: &mut F, mut change: impl FnMut(f32) -> f32) {
    let is_float = F::Element::ty().float_words();
    field.update(&mut |element| {
        let mut words = encode(&[element]);
        let floats = words.iter_mut().zip(&is_float).filter(|(_, is_float)| **is_float);
        floats.for_each(|(word, _)| *word = change(f32::from_bits(*word)).to_bits());
        Element::read_words(&mut &words[..])
    });
}

fn floats(field: &mut impl Differentiable) -> Vec<f64> {
    let mut all = Vec::new();
    update_floats(field, |float| *all.push_mut(f64::from(float)) as f32);
    all
}

/// Computes the loss for other values of an input.
struct Probe<'a, F> {
    trace: &'a Trace,
    output: Output,
    input: &'a Input<F>,
}

impl<F: Differentiable> Probe<'_, F> {
    /// A copy of the input as it was recorded.
    fn original(&self) -> Result<F, Error> {
        let (trace, geometry) = (self.trace, self.input.geometry(self.trace));
        match self.input.source {
            Source::Field(field) => {
                let tree = trace.fields[field].tree.and_then(|tree| trace.first_contents(tree));
                assemble(&trace.device, geometry, trace.first_contents(field), tree)
            }
            Source::Argument(index) => {
                let mut global: F = assemble(&trace.device, geometry, None, None)?;
                global.update(&mut |_| {
                    Element::read_words(&mut trace.arguments[index].words.as_deref().unwrap_or_default())
                });
                Ok(global)
            }
        }
    }

    fn loss(&self, signs: &[f64], step: f64) -> Result<f64, Error> {
        let (trace, mut moved, mut signs, mut moved_words) = (self.trace, self.original()?, signs.iter(), Vec::new());
        update_floats(&mut moved, |float| (f64::from(float) + step * signs.next().expect("one for each")) as f32);
        if let Source::Argument(_) = self.input.source {
            moved.update(&mut |value| (value.write_words(&mut moved_words), value).1);
        }
        let cells = with_slots(&moved, &trace.device, |args| args.buffers[0].slot().storage.clone())?;
        let (mut replay, mut state, mut result) = (Replay::new(trace, Some(self.output)), State::default(), Vec::new());
        for (index, step) in trace.steps.iter().enumerate() {
            let mut words = step.words.clone();
            replay.reset(index, &mut state);
            match self.input.source {
                Source::Field(field) if step.resets.iter().any(|reset| reset.is_first && reset.field == field) => {
                    state.insert(field, cells.clone());
                }
                Source::Argument(asked)
                    if let Some(found) = step.derivable.source.argument(&trace.arguments[asked].path) =>
                {
                    words[found.first..][..moved_words.len()].copy_from_slice(&moved_words);
                }
                _ => {}
            }
            result = replay.run(index, &words, &mut state)?;
            replay.drop_finished(index, &mut state);
        }
        replay.settle()?;
        if let Output::Field(field) = self.output {
            result = read(&*replay.storage(&mut state, field, false)?)?;
        }
        Ok(f32::from_bits(result[0]).into())
    }
}
