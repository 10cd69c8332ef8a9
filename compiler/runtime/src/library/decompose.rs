//! The singular value, polar and eigenvalue decompositions of 2×2 and 3×3 matrices, by Jacobi rotations.
//!
//! Their derivatives come from perturbation theory, and not from the rotations. In the frame of the factors, the diagonal of a
//! change of the matrix changes the values, and each pair of entries off the diagonal turns two of the vectors.

use glam::{Mat2, Mat3, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, mat2, mat3, vec2, vec3};

use super::custom_derivative::if_derived;
use crate::{func, with_derivative, without_derivative};

/// Decompositions of `Mat2` and `Mat3`, in kernels and outside them.
///
/// Every orthogonal factor is a rotation, never a mirror, also for a singular matrix or for zero.
/// The error is relative to the largest entry.
///
/// ```
/// # use eddy_runtime::prelude::*;
/// let matrix = mat2(vec2(0.0, 3.0), vec2(2.0, 0.0));
/// let (u, sigma, v) = matrix.svd();
/// assert!(sigma.abs_diff_eq(vec2(3.0, -2.0), 1e-5));
/// assert!((u * Mat2::from_diagonal(sigma) * v.transpose()).abs_diff_eq(matrix, 1e-5));
/// ```
pub trait Decompose: Sized {
    /// The vector of this size.
    type Vector;

    /// `(u, sigma, v)` with `self = u * diagonal(sigma) * vᵀ`. The singular values descend in
    /// magnitude, and the last is negative if the determinant is.
    fn svd(self) -> (Self, Self::Vector, Self);

    /// `(rotation, stretch)` with `self = rotation * stretch`: the nearest rotation, and a
    /// symmetric matrix.
    fn polar(self) -> (Self, Self);

    /// `(values, vectors)` with `self = vectors * diagonal(values) * vectorsᵀ`. The values descend.
    /// Of a matrix that is not symmetric it decomposes the symmetric part.
    fn symmetric_eigen(self) -> (Self::Vector, Self);
}

/// Five sweeps over the three planes, which is enough for `f32`.
const ROTATIONS: u32 = 15;

/// A size that is lost in rounding beside entries of about 1, and whose square is still a normal number.
const NEGLIGIBLE: f32 = 1e-15;

/// Equal values have no derivatives of their vectors, although `u * f(sigma) * vᵀ` has one. So the kernels that compute
/// derivatives move the values apart by this share of the largest, and the quotient of differences that arises there
/// approximates the slope of `f`. A smaller share would be lost in rounding.
const LEAST_GAP: f32 = 4e-4;

#[func]
impl Decompose for Mat2 {
    type Vector = Vec2;

    fn svd(self) -> (Mat2, Vec2, Mat2) {
        let (rotation, stretch) = self.polar();
        let (sigma, v) = stretch.symmetric_eigen();
        (rotation * v, sigma, v)
    }

    fn polar(self) -> (Mat2, Mat2) {
        let m = self / unit(self.x_axis.abs().max(self.y_axis.abs()).max_element());
        let x = direction(m.x_axis - m.y_axis.perp());
        let rotation = mat2(x, x.perp());
        let stretch = rotation.transpose() * self;
        (rotation, stretch * 0.5 + stretch.transpose() * 0.5)
    }

    fn symmetric_eigen(self) -> (Vec2, Mat2) {
        let fixed = without_derivative(self);
        let scale = unit(fixed.x_axis.abs().max(fixed.y_axis.abs()).max_element());
        let m = fixed / scale;
        let (values, cos, sin) = jacobi(m.diagonal(), 0.5 * (m.x_axis.y + m.y_axis.x));
        let (values, x) =
            if values.x < values.y { (vec2(values.y, values.x), vec2(sin, cos)) } else { (values, vec2(cos, -sin)) };
        let (values, vectors) = (apart((values * scale).xyy()).xy(), mat2(x, x.perp()));
        let change = vectors.transpose() * self * vectors;
        let turn = 0.5 * (change.x_axis.y + change.y_axis.x) / (values.x - values.y);
        with_derivative((values, vectors), (change.diagonal(), mat2(x.perp(), -x) * turn))
    }
}

#[func]
impl Decompose for Mat3 {
    type Vector = Vec3;

    fn svd(self) -> (Mat3, Vec3, Mat3) {
        let (u, sigma, v) = singular_values(without_derivative(self));
        let (sigma, change) = (apart(sigma), u.transpose() * self * v);
        let (shared, opposed) = (turn_of_axes(change, sigma), turn_of_rotation(change, sigma) * 0.5);
        with_derivative((u, sigma, v), (turned(u, shared + opposed), change.diagonal(), turned(v, shared - opposed)))
    }

    fn polar(self) -> (Mat3, Mat3) {
        let (u, sigma, v) = singular_values(without_derivative(self));
        let turn = turn_of_rotation(u.transpose() * self * v, sigma);
        let rotation = with_derivative(u * v.transpose(), turned(u, turn) * v.transpose());
        let half =
            with_derivative(v.mul_diagonal_scale(sigma * 0.5) * v.transpose(), rotation.transpose() * self * 0.5);
        (rotation, half + half.transpose())
    }

    fn symmetric_eigen(self) -> (Vec3, Mat3) {
        let (values, vectors) = eigenvalues(without_derivative(self));
        let (values, change) = (apart(values), vectors.transpose() * self * vectors);
        with_derivative((values, vectors), (change.diagonal(), turned(vectors, turn_of_axes(change, values))))
    }
}

/// One-sided Jacobi: the columns are rotated until they are orthogonal. Forming `matrixᵀ * matrix` would lose the small
/// singular values.
#[func]
fn singular_values(matrix: Mat3) -> (Mat3, Vec3, Mat3) {
    let scale = unit3(matrix);
    let (mut m, mut v) = (matrix / scale, Mat3::IDENTITY);
    for _ in 0..ROTATIONS {
        let squares = vec2(m.x_axis.length_squared(), m.y_axis.length_squared());
        let (_, cos, sin) = jacobi(squares, m.x_axis.dot(m.y_axis));
        (m, v) = (rotate_and_cycle(m, cos, sin), rotate_and_cycle(v, cos, sin));
    }
    let squares = vec3(m.x_axis.length_squared(), m.y_axis.length_squared(), m.z_axis.length_squared());
    let (m, v) = (sorted(squares, m).1, sorted(squares, v).1);
    // Each axis is constructed orthogonal to the earlier ones, since the direction of a short column is mostly
    // rounding error.
    let x = m.x_axis.normalize_or(Vec3::X);
    let (a, b) = x.any_orthonormal_pair();
    let within = direction(vec2(a.dot(m.y_axis), b.dot(m.y_axis)));
    let y = a * within.x + b * within.y;
    let z = x.cross(y);
    (mat3(x, y, z), vec3(x.dot(m.x_axis), y.dot(m.y_axis), z.dot(m.z_axis)) * scale, v)
}

#[func]
fn eigenvalues(matrix: Mat3) -> (Vec3, Mat3) {
    let scale = unit3(matrix);
    let m = matrix / scale;
    let (mut values, mut vectors) = (m.diagonal(), Mat3::IDENTITY);
    let [mut xy, mut yz, mut zx] =
        (0.5 * vec3(m.x_axis.y + m.y_axis.x, m.y_axis.z + m.z_axis.y, m.z_axis.x + m.x_axis.z)).to_array();
    for _ in 0..ROTATIONS {
        let (pair, cos, sin) = jacobi(values.xy(), xy);
        (xy, yz, zx) = (sin * zx + cos * yz, cos * zx - sin * yz, 0.0);
        (values, vectors) = (vec3(pair.y, values.z, pair.x), rotate_and_cycle(vectors, cos, sin));
    }
    sorted(values * scale, vectors)
}

/// Descending values, which for derivatives are at least [`LEAST_GAP`] apart.
#[func]
fn apart(values: Vec3) -> Vec3 {
    let gap = LEAST_GAP * values.abs().max_element().max(NEGLIGIBLE);
    if_derived(values, vec3(values.x.max(values.y + gap), values.y, values.z.min(values.y - gap)))
}

/// The reciprocals, with zero where there is none, and so no derivative either.
#[func]
fn inverses(v: Vec3) -> Vec3 {
    Vec3::select(v.cmpeq(Vec3::ZERO), Vec3::ZERO, v.recip())
}

/// The pairs of entries off the diagonal, for the planes that are normal to the three axes. The first of a pair is
/// that which a positive turn in its plane increases.
#[func]
fn off_diagonal(m: Mat3) -> (Vec3, Vec3) {
    (vec3(m.y_axis.z, m.z_axis.x, m.x_axis.y), vec3(m.z_axis.y, m.x_axis.z, m.y_axis.x))
}

/// The angles about each axis by which the symmetric part of `change` turns the principal axes.
#[func]
fn turn_of_axes(change: Mat3, values: Vec3) -> Vec3 {
    let (below, above) = off_diagonal(change);
    0.5 * (below + above) * inverses(values.yzx() - values.zxy())
}

/// The angles by which the antisymmetric part of `change` turns the nearest rotation.
#[func]
fn turn_of_rotation(change: Mat3, sigma: Vec3) -> Vec3 {
    let (below, above) = off_diagonal(change);
    (below - above) * inverses(sigma.yzx() + sigma.zxy())
}

/// How the columns of `m` change when they turn by small angles about themselves.
#[func]
fn turned(m: Mat3, angles: Vec3) -> Mat3 {
    m * mat3(angles.cross(Vec3::X), angles.cross(Vec3::Y), angles.cross(Vec3::Z))
}

/// What to divide a matrix by, given its largest entry, so that no square overflows or vanishes.
#[func]
fn unit(largest: f32) -> f32 {
    largest.clamp(1e-37, 1e37)
}

#[func]
fn unit3(m: Mat3) -> f32 {
    unit(m.x_axis.abs().max(m.y_axis.abs()).max(m.z_axis.abs()).max_element())
}

#[func]
fn direction(vector: Vec2) -> Vec2 {
    if vector.length() > NEGLIGIBLE { vector.normalize() } else { Vec2::X }
}

/// The eigenvalues of a symmetric 2×2 matrix, and the cosine and sine of the smallest rotation that makes it diagonal.
#[func]
fn jacobi(diagonal: Vec2, off: f32) -> (Vec2, f32, f32) {
    let gap = 0.5 * (diagonal.y - diagonal.x);
    let tan = off / (gap.abs() + vec2(gap, off).length()).max(NEGLIGIBLE).copysign(gap);
    let cos = (1.0 + tan * tan).sqrt().recip();
    (diagonal + vec2(-tan, tan) * off, cos, tan * cos)
}

/// Rotates the first two columns, and then moves the first to the end, so that the next call rotates the next pair.
#[func]
fn rotate_and_cycle(m: Mat3, cos: f32, sin: f32) -> Mat3 {
    mat3(m.x_axis * sin + m.y_axis * cos, m.z_axis, m.x_axis * cos - m.y_axis * sin)
}

/// Orders columns by descending keys. Each exchange negates a column, to keep the determinant.
#[func]
fn sorted(mut keys: Vec3, mut m: Mat3) -> (Vec3, Mat3) {
    if keys.x < keys.y {
        (keys, m) = (keys.yxz(), mat3(m.y_axis, -m.x_axis, m.z_axis));
    }
    if keys.y < keys.z {
        (keys, m) = (keys.xzy(), mat3(m.x_axis, m.z_axis, -m.y_axis));
    }
    if keys.x < keys.y {
        (keys, m) = (keys.yxz(), mat3(m.y_axis, -m.x_axis, m.z_axis));
    }
    (keys, m)
}
