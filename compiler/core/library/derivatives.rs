// What gives a value another derivative than that of the code that computes it.

#[intrinsic(with_derivative)] fn with_derivative<T: Plain>(value: T, like: T) -> T {}
#[intrinsic(zeros)] fn zero_bits<T>() -> T {}
fn without_derivative<T: Plain>(value: T) -> T { with_derivative(value, zero_bits()) }
#[intrinsic(if_derived)] fn if_derived<T: Plain>(value: T, derived: T) -> T {}

// In host code these record a `PoissonSolver`'s derivative. A kernel has no tape.
fn record_solve<S, C, F>(solver: &mut S, cells: &C, rhs: &F, pressure: &mut F) -> bool { false }
fn record_weighted_solve<S, C, W, F>(solver: &mut S, cells: &C, weights: &W, rhs: &F, pressure: &mut F) -> bool { false }
