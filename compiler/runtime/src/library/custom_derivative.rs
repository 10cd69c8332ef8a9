//! Functions with which a kernel says what the derivative of a value is.
//!
//! The compiler has its own versions. These run in host code and on the native backend, where there are only values.

use crate::Element;
use crate::links::companion;

/// Gives `value`, which for a [`Tape`](crate::Tape) has the derivative of `like`.
///
/// With it a `#[func]` gives its own derivative, for both modes at once. `like` needs the right slope, and may have any value.
/// A kernel that no tape differentiates does not compute it.
///
/// ```
/// # use eddy_runtime::prelude::*;
/// /// The root of `x³ + x = a`, whose derivative needs no iterations.
/// #[func]
/// fn root(a: f32) -> f32 {
///     let mut x = without_derivative(a);
///     for _ in 0..40 {
///         x -= (x * x * x + x - without_derivative(a)) / (3.0 * x * x + 1.0);
///     }
///     with_derivative(x, a / (3.0 * x * x + 1.0))
/// }
/// # assert_eq!(root(2.0), 1.0);
/// ```
pub fn with_derivative<T: Element>(value: T, like: T) -> T {
    _ = like;
    value
}
companion!(with_derivative);

/// Gives `value`, which a [`Tape`](crate::Tape) takes for a constant.
pub fn without_derivative<T: Element>(value: T) -> T {
    value
}
companion!(without_derivative);

/// Gives `value`. The kernels that compute derivatives get `derived` instead.
pub(crate) fn if_derived<T: Element>(value: T, derived: T) -> T {
    _ = derived;
    value
}
companion!(if_derived);
