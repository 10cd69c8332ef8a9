//! Bevy's types mean in a kernel what they mean in Bevy, whose own code the native backend runs.

use std::fmt::Debug;

use bevy_color::color_difference::EuclideanDistance;
use bevy_color::prelude::*;
use bevy_math::bounding::*;
use bevy_math::prelude::*;
use bevy_math::{FloatPow, InvalidDirectionError, VectorSpace};
use bevy_transform::components::{GlobalTransform, Transform};
use common::*;
use eddy_runtime::__private::{Callee, Entry, Link};
use eddy_runtime::prelude::*;

/// Compares lists of expressions with the native backend, in one kernel. They see the members of a [`Given`].
macro_rules! compare {
    ($name:ident($($member:ident),*) { $($setup:tt)* } $($ty:ty = [$($value:expr),* $(,)?];)*) => {
        mod $name {
            use super::*;

            #[derive(Element, Clone, Copy)]
            struct Row($([$ty; [$(stringify!($value)),*].len()]),*);

            #[kernel(lazy)]
            fn run(inputs: &Field<Given>, rows: &mut Field<Row>) {
                for row in par(inputs) {
                    let Given { $($member,)* .. } = inputs[row];
                    $($setup)*
                    rows[row] = Row($([$($value),*]),*);
                }
            }

            inventory::submit!(Compared(<run as Callee>::link));

            #[test]
            fn agrees() {
                check(run, &[$($((stringify!($value), <$ty>::WORDS)),*),*]);
            }
        }
    };
}

/// The value of a variable after a method has changed it.
#[func]
fn after<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

#[path = "../../../../compiler/runtime/tests/common/mod.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod common;
mod data;
mod methods;
mod names;
mod reload;

/// A kernel of comparisons. What it calls counts as covered.
struct Compared(fn() -> Link);
inventory::collect!(Compared);

/// The inputs of a comparison.
#[derive(Element, Clone, Copy, Debug)]
struct Given {
    /// Two points, and a third with no negative coordinate.
    p: Vec3,
    q: Vec3,
    size: Vec3,
    d: Dir3,
    e: Dir3,
    t: Transform,
    u: Transform,
    /// A share between 0 and 1, and any number.
    s: f32,
    x: f32,
}

/// Random inputs, and last some in which points coincide, are zero or lie on an axis.
fn inputs() -> Vec<Given> {
    let mut state = 7_u32;
    let mut next = || {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let mut all = Vec::from_iter((0..64).map(|_| {
        let [p, q, size, d, e, a, b, c, f, g, h] = [(); 11].map(|()| vec3(next(), next(), next()) * 2.0);
        let [d, e] = [d, e].map(|it| Dir3::new(it).unwrap());
        let t = Transform { translation: a, rotation: Quat::from_scaled_axis(b), scale: c + c.signum() * 0.5 };
        let u = Transform { translation: f, rotation: Quat::from_scaled_axis(g), scale: h.abs() + 0.5 };
        Given { p, q, size: size.abs(), d, e, t, u, s: next().abs(), x: next() * 3.0 }
    }));
    all.push(Given { q: all[0].p, s: 0.0, ..all[0] });
    all.push(Given { p: Vec3::ZERO, s: 1.0, ..all[1] });
    all.push(Given { p: Vec3::Y, q: Vec3::Y * 3.0, d: Dir3::X, e: Dir3::NEG_Y, t: Transform::IDENTITY, ..all[2] });
    all
}

fn words(value: &impl Element) -> Vec<u32> {
    let mut words = Vec::new();
    value.write_words(&mut words);
    words
}

/// Whether two words are the same, or are floats within rounding. A `bool` or a small integer looks subnormal.
fn agree(found: u32, expected: u32) -> bool {
    let [a, b] = [found, expected].map(f32::from_bits);
    found == expected || !a.is_subnormal() && !b.is_subnormal() && (a - b).abs() <= 2e-4 * b.abs().max(1.0)
}

/// Each column has its source and its number of words.
fn check<R: Element>(run: fn(&Field<Given>, &mut Field<R>), columns: &[(&str, usize)]) {
    let (inputs, mut native) = (inputs(), None);
    let sources = Vec::from_iter(columns.iter().flat_map(|&(source, words)| [source].repeat(words)));
    everywhere(|device| {
        let mut rows = Field::zeros(device, inputs.len() as i32).unwrap();
        run(&Field::from_slice(device, inputs.len() as i32, &inputs).unwrap(), &mut rows);
        device.sync().unwrap();
        let rows = Vec::from_iter(rows.to_vec().iter().map(words));
        let mut mismatches = std::collections::BTreeMap::new();
        for (index, (row, expected)) in rows.iter().zip(&*native.get_or_insert(rows.clone())).enumerate() {
            for ((&found, &expected), source) in row.iter().zip(expected).zip(&sources) {
                if !agree(found, expected) {
                    let [found, expected] = [found, expected].map(f32::from_bits);
                    mismatches.entry(source).or_insert(format!("{found:?}, not {expected:?}, for input {index}"));
                }
            }
        }
        assert!(mismatches.is_empty(), "{mismatches:#?}");
    });
}

/// The message with which the CPU backend refuses a kernel.
fn refusal(launch: impl FnOnce(&mut Global<f32>)) -> String {
    let device = named("cpu");
    launch(&mut Global::new(&device, 0.0).unwrap());
    device.sync().unwrap_err().to_string()
}

#[test]
fn every_method_is_compared() {
    // The first compilation installs the extension.
    _ = check_kernels();
    let calls = Vec::from_iter(inventory::iter::<Compared>().flat_map(|compared| match compared.0() {
        // This fails for a kernel that calls the traits of these tests, and then that one does not count.
        Link::Function(item) => Entry::called_by(item).unwrap_or_default(),
        _ => unreachable!("a kernel is a function"),
    }));
    let all = Entry::of_extension();
    let missing = all.iter().filter(|&entry| calls.iter().all(|(called, _)| called != entry));
    let missing = Vec::from_iter(missing.map(|entry| format!("{}::{}", entry.owner(), entry.name())));
    assert!(all.len() > 300 && missing.is_empty(), "{missing:?}");
}
