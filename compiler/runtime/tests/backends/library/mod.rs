//! The built-in library agrees with Rust's and glam's own methods, which the native backend runs.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::num::FpCategory;

use eddy_runtime::__private::{Callee, Link, Ty};
use eddy_runtime::Error;
use eddy_runtime::glam::*;

use super::*;

/// Compares lists of expressions with the native backend, in one kernel. Each list names its type
/// and one of the functions below, which says when two numbers agree. The attribute is the kernel's
/// option, if it needs one, and the [`Gpus`] that can run it, if not all.
macro_rules! compare {
    ($(#[$($option:ident)?; $gpus:ident])? $name:ident($pat:pat_param in $inputs:expr => $input:ty) { $($setup:tt)* }
     $($agree:ident $ty:ty = [$($value:expr),* $(,)?];)*) => {
        mod $name {
            use super::*;

            #[derive(Element, Clone, Copy)]
            struct Row($([$ty; [$(stringify!($value)),*].len()]),*);

            #[kernel($($($option)?)?)]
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
                let gpus = *[Gpus::All $(, Gpus::$gpus)?].last().unwrap();
                check(&$inputs, run, gpus, &[$($((stringify!($value), <$ty as KernelArg>::ty, $agree)),*),*]);
            }
        }
    };
}

/// Every pair of small numbers and of the type's extremes. A `usize` has the greatest number that its word holds.
macro_rules! edges {
    ($ty:ident) => {{
        let (min, max) = ($ty::MIN, if stringify!($ty) == "usize" { (u32::MAX - 1) as $ty } else { $ty::MAX });
        let all = INTEGERS.map(|n| n as $ty).into_iter().chain([min, min + 1, max / 3, max - 1, max]);
        pairs(&Vec::from_iter(all.map(|n| n.min(max))))
    }};
}

mod accuracy;
mod beyond;
mod casts;
mod checked;
mod integer_vectors;
mod integers;
mod iterators;
mod matrices;
mod scalars;
mod table;
mod transforms;
mod vectors;

/// A kernel of comparisons. What it calls counts as covered.
struct Compared(fn() -> Link);
inventory::collect!(Compared);

/// The GPUs that run a comparison. The others must refuse it, and say why.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Gpus {
    None,
    /// Those with 64-bit numbers.
    Wide,
    All,
}

/// The words of a number that a backend gave, and of Rust's.
struct Pair<'a> {
    found: &'a [u32],
    expected: &'a [u32],
    /// Rust's, with zero for each subnormal number in the input.
    without_subnormals: &'a [u32],
    /// A GPU met an infinity, a NaN or a subnormal number, for which WGSL promises nothing.
    is_unspecified: bool,
}

fn float(mut words: &[u32]) -> f64 {
    if let [word] = words { f32::from_bits(*word).into() } else { f64::read_words(&mut words) }
}

fn class(words: &[u32]) -> FpCategory {
    if let [word] = words { f32::from_bits(*word).classify() } else { float(words).classify() }
}

fn is_special(words: &[u32]) -> bool {
    !matches!(class(words), FpCategory::Normal | FpCategory::Zero)
}

fn bits(pair: &Pair) -> bool {
    pair.found == pair.expected
}

/// Equal floats, or two NaNs.
fn same(pair: &Pair) -> bool {
    let (found, expected) = (float(pair.found), float(pair.expected));
    found == expected || (found.is_nan() && expected.is_nan()) || pair.is_unspecified
}

/// Within rounding, for values of about 1 or more.
fn close(pair: &Pair) -> bool {
    let (found, expected) = (float(pair.found), float(pair.expected));
    let limit = if pair.found.len() == 1 { 2e-5 } else { 1e-13 };
    same(pair) || (expected.is_finite() && (found - expected).abs() <= limit * expected.abs().max(1.0))
}

/// For arithmetic, in which the CPU backend takes a subnormal operand or result for zero.
fn flushed(pair: &Pair, agree: fn(&Pair) -> bool) -> bool {
    let is_zeroed = class(pair.expected) == FpCategory::Subnormal && float(pair.found) == 0.0;
    agree(pair) || is_zeroed || agree(&Pair { expected: pair.without_subnormals, ..*pair })
}

fn same_or_flushed(pair: &Pair) -> bool {
    flushed(pair, same)
}

fn close_or_flushed(pair: &Pair) -> bool {
    flushed(pair, close)
}

/// For the angle between directions that may be parallel, where one ULP of the cosine is 3.5e-4 radians.
fn angle(pair: &Pair) -> bool {
    same(pair) || (float(pair.found) - float(pair.expected)).abs() <= if pair.found.len() == 1 { 2e-3 } else { 1e-7 }
}

fn words(value: &impl Element) -> Vec<u32> {
    let mut words = Vec::new();
    value.write_words(&mut words);
    words
}

/// Takes the numbers of a `ty` off the front of `words`.
fn numbers<'a>(ty: &Ty, words: &mut &'a [u32]) -> Vec<&'a [u32]> {
    ty.scalar_sizes().map(|size| words.split_off(..size).unwrap()).collect()
}

type Column = (&'static str, fn() -> Ty, fn(&Pair) -> bool);

fn check<I: Element + Debug, R: Element>(
    inputs: &[I],
    run: fn(&Field<I>, &mut Field<R>),
    gpus: Gpus,
    columns: &[Column],
) {
    let rows = |device: Device, inputs: &[I]| {
        let rows = output(&device, inputs.len() as i32, |rows| run(&field(&device, inputs), rows));
        device.sync().map(|()| Vec::from_iter(rows.iter().map(words)))
    };
    let natively = |inputs: &[I]| rows(Device::new(Backend::Native).unwrap(), inputs);
    let (native, mut mismatches) = (natively(inputs).unwrap(), BTreeMap::new());
    let has_floats = format!("{inputs:?}").contains('.');
    let zeroed = |input: &I| {
        let flush =
            |number: &[u32]| if class(number) == FpCategory::Subnormal { vec![0; number.len()] } else { number.into() };
        I::read_words(&mut &*Vec::from_iter(numbers(&I::ty(), &mut &*words(input)).into_iter().flat_map(flush)))
    };
    // Integers among the input look subnormal too, and no column for those is compared with this.
    let flushed = has_floats.then(|| natively(&Vec::from_iter(inputs.iter().map(zeroed))).ok()).flatten();
    let flushed = flushed.as_ref().unwrap_or(&native);
    let is_odd = |input: &I| has_floats && numbers(&I::ty(), &mut &*words(input)).into_iter().any(is_special);
    for device in devices().skip(1) {
        let needs = match (device.backend(), device.has_int64()) {
            (Backend::Gpu, true) => Gpus::Wide,
            (Backend::Gpu, false) => Gpus::All,
            _ => Gpus::None,
        };
        let name = format!("{device:?}");
        let rows = match rows(device, inputs) {
            Ok(rows) if gpus >= needs => rows,
            Err(Error::Limit(reason)) if gpus < needs && (reason.contains("SHADER_") || reason.contains("no GPU")) => {
                continue;
            }
            outcome => panic!("{name} gave {:?}", outcome.map(|_| "no error")),
        };
        // The rows are checked column by column, so each keeps its place.
        let mut rests =
            Vec::from_iter(rows.iter().zip(&native).zip(flushed).map(|((a, b), c)| [&a[..], &b[..], &c[..]]));
        let odd = Vec::from_iter(inputs.iter().map(is_odd));
        for &(source, ty, agree) in columns {
            for (index, size) in ty().scalar_sizes().enumerate() {
                for ((input, &odd), rest) in inputs.iter().zip(&odd).zip(&mut rests) {
                    let [found, expected, without_subnormals] = rest.each_mut().map(|it| it.split_off(..size).unwrap());
                    let is_unspecified = needs != Gpus::None && (odd || is_special(expected));
                    if !agree(&Pair { found, expected, without_subnormals, is_unspecified }) {
                        let [found, expected] = [found, expected].map(|it| format!("{it:x?} ({:?})", float(it)));
                        let detail = format!("number {index} is {found}, not {expected}, for {input:?}");
                        mismatches.entry(format!("{source} on {name}")).or_insert(detail);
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

/// Ordinary matrices, then the identity, zero, and one with two equal columns.
fn matrices() -> Vec<(Mat4, Mat4)> {
    let [a, b, c, d] = ORDINARY;
    let singular = mat4(Vec4::ONE, Vec4::ONE, Vec4::Z, Vec4::W);
    pairs(&[mat4(a, c, b, d), mat4(d, b, a.wzyx(), c), Mat4::IDENTITY, Mat4::ZERO, singular])
}
