//! The built-in library agrees with Rust's and glam's own methods, which the native backend runs.

use eddy_runtime::__private::{Callee, Link};
use eddy_runtime::glam::*;

use super::*;

/// Compares lists of expressions with the native backend, in one kernel. Each list names its type
/// and one of the functions below, which says when two words agree. `#[f64]` is the kernel's option.
macro_rules! compare {
    ($(#[$option:ident])? $name:ident($pat:pat_param in $inputs:expr => $input:ty) { $($setup:tt)* }
     $($agree:ident $ty:ty = [$($value:expr),* $(,)?];)*) => {
        mod $name {
            use super::*;

            #[derive(Element, Clone, Copy)]
            struct Row($([$ty; [$(stringify!($value)),*].len()]),*);

            #[kernel($($option)?)]
            fn run(inputs: &Field<$input>, rows: &mut Field<Row>) {
                for row in par(inputs) {
                    let $pat = inputs[row];
                    $($setup)*
                    rows[row] = Row($([$($value),*]),*);
                }
            }

            inventory::submit!(Compared(<run as Callee>::link));

            #[test]
            fn agrees() {
                check(&$inputs, run, &[$($((stringify!($value), <$ty>::WORDS, $agree)),*),*]);
            }
        }
    };
}

/// Every pair of small numbers and of the type's extremes. A `usize` has those of `u32`.
macro_rules! edges {
    ($ty:ident) => {{
        let (min, max) = ($ty::MIN, if stringify!($ty) == "usize" { u32::MAX as $ty } else { $ty::MAX });
        let all = INTEGERS.map(|n| n as $ty).into_iter().chain([min, min + 1, max / 3, max - 1, max]);
        pairs(&Vec::from_iter(all.map(|n| n.min(max))))
    }};
}

mod accuracy;
mod beyond;
mod checked;
mod integers;
mod matrices;
mod scalars;
mod table;
mod transforms;
mod vectors;
mod widths;

/// A kernel of comparisons. What it calls counts as covered.
struct Compared(fn() -> Link);
inventory::collect!(Compared);

/// A word that a backend gave, and Rust's.
struct Pair {
    found: u32,
    expected: u32,
    /// A GPU met an infinity, a NaN or a subnormal number, for which WGSL promises nothing.
    is_unspecified: bool,
}

fn bits(pair: &Pair) -> bool {
    pair.found == pair.expected
}

/// Equal floats, or two NaNs.
fn same(pair: &Pair) -> bool {
    let (found, expected) = (f32::from_bits(pair.found), f32::from_bits(pair.expected));
    found == expected || (found.is_nan() && expected.is_nan()) || pair.is_unspecified
}

/// Within rounding, for values of about 1 or more.
fn close(pair: &Pair) -> bool {
    let (found, expected) = (f32::from_bits(pair.found), f32::from_bits(pair.expected));
    same(pair) || (expected.is_finite() && (found - expected).abs() <= 2e-5 * expected.abs().max(1.0))
}

/// For the angle between directions that may be parallel, where one ULP of the cosine is 3.5e-4 radians.
fn angle(pair: &Pair) -> bool {
    same(pair) || (f32::from_bits(pair.found) - f32::from_bits(pair.expected)).abs() <= 2e-3
}

fn words(value: &impl Element) -> Vec<u32> {
    let mut words = Vec::new();
    value.write_words(&mut words);
    words
}

type Column = (&'static str, usize, fn(&Pair) -> bool);

fn check<I: Element + Debug, R: Element>(inputs: &[I], run: fn(&Field<I>, &mut Field<R>), columns: &[Column]) {
    let rows = |backend| {
        let device = Device::new(backend).unwrap();
        let rows = output(&device, inputs.len() as i32, |rows| run(&field(&device, inputs), rows));
        device.sync().unwrap_or_else(|error| panic!("on {backend:?}: {error}"));
        rows
    };
    let is_special = |word: &u32| !f32::from_bits(*word).is_normal() && f32::from_bits(*word) != 0.0;
    let (native, mut mismatches) = (rows(Backend::Native), std::collections::BTreeMap::new());
    for backend in [Backend::Cpu, Backend::Gpu] {
        for ((input, found), expected) in inputs.iter().zip(rows(backend)).zip(&native) {
            let mut pairs = words(&found).into_iter().zip(words(expected));
            for &(source, width, agree) in columns {
                for (word, (found, expected)) in pairs.by_ref().take(width).enumerate() {
                    let is_unspecified =
                        backend == Backend::Gpu && (is_special(&expected) || words(input).iter().any(is_special));
                    if !agree(&Pair { found, expected, is_unspecified }) {
                        let [found, expected] =
                            [found, expected].map(|it| format!("{it:#x} ({:?})", f32::from_bits(it)));
                        let detail = format!("word {word} is {found}, not {expected}, for {input:?}");
                        mismatches.entry(format!("{source} on {backend:?}")).or_insert(detail);
                    }
                }
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

/// Ordinary vectors, no two of them near parallel.
const ORDINARY: [Vec4; 4] =
    [vec4(1.5, -2.25, 0.75, 3.0), vec4(-0.4, 0.6, 2.7, -1.2), vec4(4.0, 3.0, -5.0, 0.3), vec4(-2.5, -0.5, -1.1, 0.5)];

/// Each ordinary vector with each other one.
fn distinct() -> Vec<(Vec4, Vec4)> {
    pairs(&ORDINARY).into_iter().filter(|(p, q)| p != q).collect()
}

const INTEGERS: [i32; 16] =
    [0, 1, -1, 2, -2, 3, -7, 10, 31, 32, 1000, 46_341, -65_536, 0x1234_5678, i32::MAX, i32::MIN];

fn integer_vectors() -> Vec<(IVec4, IVec4)> {
    let windows = INTEGERS.windows(4).map(IVec4::from_slice);
    pairs(&windows.chain([IVec4::MIN, IVec4::MAX, IVec4::NEG_ONE]).collect::<Vec<_>>())
}

/// Ordinary matrices, then the identity, zero, and one with two equal columns.
fn matrices() -> Vec<(Mat4, Mat4)> {
    let [a, b, c, d] = ORDINARY;
    let singular = mat4(Vec4::ONE, Vec4::ONE, Vec4::Z, Vec4::W);
    pairs(&[mat4(a, c, b, d), mat4(d, b, a.wzyx(), c), Mat4::IDENTITY, Mat4::ZERO, singular])
}
