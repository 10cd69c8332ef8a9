//! What no instruction set has. Generated code calls Rust's, lane by lane, in the floating-point mode that they need.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::ir::{Binary, Op, Type, Unary};
use crate::{float_mode, portable};

/// The functions that generated code calls. It reads this as an array of pointers.
#[repr(C)]
pub struct Helpers {
    /// A function of one float ignores the second.
    single: [extern "C" fn(f32, f32) -> f32; OPS.len()],
    double: [extern "C" fn(f64, f64) -> f64; OPS.len()],
    compare_exchange: unsafe extern "C" fn(*mut u32, u64, u64) -> u64,
}

/// The position in [`Helpers`] of the 64-bit compare-exchange.
pub const COMPARE_EXCHANGE: usize = 2 * OPS.len();

macro_rules! functions {
    ($float:ty: $($function:expr),*) => {
        [$({
            extern "C" fn function(x: $float, y: $float) -> $float {
                let function: fn($float, $float) -> $float = $function;
                float_mode::standard((x, y), |(x, y)| function(x, y))
            }
            function
        }),*]
    };
}

macro_rules! table {
    ($($op:expr => $function:expr,)*) => {
        const OPS: &[Op] = &[$($op),*];

        /// What generated code expects as its `helpers` argument.
        pub static HELPERS: Helpers = Helpers {
            single: functions!(f32: $($function),*),
            double: functions!(f64: $($function),*),
            compare_exchange,
        };

        /// The same for deterministic mode.
        pub static PORTABLE_HELPERS: Helpers = Helpers {
            single: functions!(f32: $(|x, y| portable::single($op, x, y).unwrap_or(f32::NAN)),*),
            double: functions!(f64: $(|x, y| portable::double($op, x, y).unwrap_or(f64::NAN)),*),
            compare_exchange,
        };
    };
}

table! {
    Op::Unary(Unary::Sin) => |x, _| x.sin(),
    Op::Unary(Unary::Cos) => |x, _| x.cos(),
    Op::Unary(Unary::Tan) => |x, _| x.tan(),
    Op::Unary(Unary::Asin) => |x, _| x.asin(),
    Op::Unary(Unary::Acos) => |x, _| x.acos(),
    Op::Unary(Unary::Atan) => |x, _| x.atan(),
    Op::Unary(Unary::Sinh) => |x, _| x.sinh(),
    Op::Unary(Unary::Cosh) => |x, _| x.cosh(),
    Op::Unary(Unary::Tanh) => |x, _| x.tanh(),
    Op::Unary(Unary::Exp) => |x, _| x.exp(),
    Op::Unary(Unary::Exp2) => |x, _| x.exp2(),
    Op::Unary(Unary::Ln) => |x, _| x.ln(),
    Op::Unary(Unary::Log2) => |x, _| x.log2(),
    Op::Binary(Binary::Powf) => |x, y| x.powf(y),
    Op::Binary(Binary::Atan2) => |y, x| y.atan2(x),
}

pub fn is_helper(op: Op) -> bool {
    OPS.contains(&op)
}

/// The position in [`Helpers`] of an operation with this result.
pub fn index(op: Op, result: Option<Type>) -> Option<usize> {
    let first = if result.filter(|ty| ty.is_float())?.is_wide() { OPS.len() } else { 0 };
    OPS.iter().position(|&other| other == op).map(|position| first + position)
}

/// Gives the old value. An element has no padding, so the two words may start at an odd one, where
/// processors have no atomics. Every atomic on such a pair comes here, and takes one lock.
///
/// # Safety
/// `low` and the word after it must be writable.
#[allow(unsafe_code, reason = "generated code passes an address")]
unsafe extern "C" fn compare_exchange(low: *mut u32, expected: u64, new: u64) -> u64 {
    static UNALIGNED: Mutex<()> = Mutex::new(());
    if cfg!(target_endian = "little") && low.cast::<AtomicU64>().is_aligned() {
        // SAFETY: the caller vouches for the words, and they are aligned.
        let pair = unsafe { AtomicU64::from_ptr(low.cast()) };
        return pair.compare_exchange(expected, new, Relaxed, Relaxed).unwrap_or_else(|old| old);
    }
    let _lock = UNALIGNED.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the caller vouches for the words.
    let [low, high] = unsafe { [AtomicU32::from_ptr(low), AtomicU32::from_ptr(low.add(1))] };
    let old = u64::from(high.load(Relaxed)) << 32 | u64::from(low.load(Relaxed));
    if old == expected {
        low.store(new as u32, Relaxed);
        high.store((new >> 32) as u32, Relaxed);
    }
    old
}
