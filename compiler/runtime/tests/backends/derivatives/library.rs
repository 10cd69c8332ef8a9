//! The derivatives of the built-in methods and of the library, and those that a function gives itself.

use eddy_runtime::prelude::*;

use super::*;
use crate::algorithms::problem::on_these_or_soak;
use crate::common::everywhere;

const FUNCTIONS: usize = 36;

#[func]
fn scalar_functions(x: f32, y: f32) -> [f32; FUNCTIONS] {
    #[rustfmt::skip]
    let all = [
        x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(), x.exp(), x.exp2(), y.ln(),
        y.log2(), y.log10(), y.sqrt(), y.cbrt(), x.abs(), x.powi(3), y.powf(x), x.atan2(y), x.hypot(y), x.exp_m1(),
        x.ln_1p(), x.asinh(), x.atanh(), (y + 1.0).acosh(), y.copysign(-1.0), (7.3 * y) % (1.0 + x * x), y.recip(),
        (x + 2.3).fract(), x.mul_add(y, x), x.min(y) - 2.0 * x.max(y), x.clamp(-0.2, 0.2), (x - 3.0).rem_euclid(y),
        x.round() + x.signum().abs(), x.lerp(y, x),
    ];
    all
}

#[test]
fn every_scalar_function() {
    #[kernel]
    fn apply(x: &Field<f32>, all: &mut Global<[f32; FUNCTIONS]>) {
        **all = scalar_functions(x[0], x[1]);
    }
    #[kernel]
    fn blend(all: &Global<[f32; FUNCTIONS]>) -> f32 {
        let mut sum = 0.0;
        for i in 0..FUNCTIONS {
            sum += all[i] * (1.0 + i as f32 / 8.0);
        }
        sum
    }
    everywhere(|device| {
        // At zero several of them go through `abs`, although they are smooth there.
        for [x, y] in [[0.4, 0.9], [-0.6, 1.7], [0.0, 0.8]] {
            let (given, mut all) =
                (Field::from_slice(device, 2, &[x, y]).unwrap(), Global::new(device, [0.0; FUNCTIONS]).unwrap());
            let mut tape = Tape::new(device);
            let input = tape.input(&given).unwrap();
            let loss = tape.record(|| (apply(&given, &mut all), blend(&all)).1);
            let slopes = tape.backward(loss).unwrap().of(&input).unwrap().to_vec();
            for (axis, step) in Vec2::AXES.into_iter().enumerate() {
                let change = Field::from_slice(device, 2, &step.to_array()).unwrap();
                let tangents = tape.forward(&[input.along(&change)]).unwrap();
                let [above, below] = [2e-3, -2e-3].map(|h| scalar_functions(x + h * step.x, y + h * step.y));
                for (index, &found) in tangents.of(&all).unwrap().iter().enumerate() {
                    let is_kink = x == 0.0 && index == 16;
                    let wanted = if is_kink { step.x } else { (above[index] - below[index]) / 4e-3 };
                    assert!(
                        (found - wanted).abs() < 2e-3 * wanted.abs().max(1.0),
                        "{index} at {x}: {found} is not {wanted}"
                    );
                }
                assert_near(&[tangents.of_result(loss).unwrap()], &slopes[axis..=axis], 1e-3);
            }
        }
    });
}

#[func]
fn matrix(x: &Field<f32>) -> Mat3 {
    mat3(vec3(x[0], x[1], x[2]), vec3(x[3], x[4], x[5]), vec3(x[6], x[7], x[8]))
}

#[test]
fn vectors_quaternions_and_decompositions() {
    /// Each product is a smooth function of the matrix, even where two singular values are equal.
    #[kernel]
    fn deform(x: &Field<f32>) -> f32 {
        let (m, probe) = (matrix(x), vec3(0.3, -0.8, 0.5));
        let measure = |m: Mat3| (m * probe).dot(vec3(1.0, 0.6, -0.4));
        let ((u, sigma, v), (rotation, stretch), (values, vectors)) = (m.svd(), m.polar(), m.symmetric_eigen());
        let solid = u * Mat3::from_diagonal(sigma * sigma * sigma) * v.transpose()
            + vectors * Mat3::from_diagonal(values.exp()) * vectors.transpose();
        let (u, sigma, v) = Mat2::from_mat3(m).svd();
        let flat = Mat3::from_mat2(u * Mat2::from_diagonal(sigma * sigma * sigma) * v.transpose());
        let turn = Quat::from_scaled_axis(m.x_axis).slerp(Quat::from_rotation_y(x[4]), 0.3);
        measure(solid + flat + rotation * 2.0 + stretch * stretch + m.inverse()) + (turn * m.y_axis.normalize()).x
    }
    let sheared = [1.2, 0.3, -0.1, -0.4, 0.9, 0.2, 0.1, 0.5, 0.7];
    let turned = (Mat3::from_rotation_z(0.7) * 1.1).to_cols_array();
    everywhere(|device| {
        for given in [sheared, Mat3::IDENTITY.to_cols_array(), turned] {
            gradient(device, &given, |x| deform(x));
        }
    });
}

#[test]
fn a_function_gives_its_own_derivative() {
    /// The root of `x³ + x = a`, by a bisection whose own derivative is zero.
    #[func]
    fn root(a: f32) -> f32 {
        let (mut x, mut step) = (0.0, 4.0);
        while step > 1e-7 {
            (x, step) = (if x * x * x + x < a { x + step } else { x - step }, 0.5 * step);
        }
        with_derivative(x, a / (3.0 * x * x + 1.0))
    }
    #[kernel]
    fn roots(x: &Field<f32>) -> f32 {
        root(x[0]) + root(x[1]) + without_derivative(x[1]) - without_derivative(x[1] * 1.0)
    }
    everywhere(|device| assert_near(&gradient(device, &[2.0, 10.0], |x| roots(x)), &[1.0 / 4.0, 1.0 / 13.0], 1e-5));
}

#[test]
fn a_pressure_solve_by_its_loads_and_its_weights() {
    #[kernel]
    fn prepare(x: &Field<f32>, rhs: &mut Field2<f32>, weights: &mut Field2<Vec2>, pressure: &Field2<f32>) {
        for at in par(&rhs) {
            let first = 3 * (5 * at.x + at.y);
            rhs[at] = x[first] - 0.7 + 0.1 * pressure[at];
            weights[at] = vec2(x[first + 1], x[first + 2]);
        }
    }
    #[kernel]
    fn measure(pressure: &Field2<f32>) -> f32 {
        let mut sum = 0.0;
        for at in par(&pressure) {
            sum += pressure[at] * (at.x as f32 + pressure[at]);
        }
        sum
    }
    on_these_or_soak(&["native", "cpu", "gpu"], |device| {
        for corner in [CellKind::Air, CellKind::Solid] {
            let mut cells = Field2::<CellKind>::zeros(device, [4, 5]).unwrap();
            (cells[[0, 0]], cells[[2, 2]]) = (corner, CellKind::Solid);
            let [mut rhs, mut pressure] = [(); 2].map(|()| Field2::zeros(device, [4, 5]).unwrap());
            let mut weights = Field2::zeros(device, [4, 5]).unwrap();
            gradient(device, &numbers(60, 5), |x| {
                let mut solver = PoissonSolver::<2>::new(device, [4, 5]).unwrap();
                (solver.tolerance, solver.max_iterations) = (1e-6, 12);
                for _ in 0..2 {
                    prepare(x, &mut rhs, &mut weights, &pressure);
                    solver.solve_weighted(&cells, &weights, &rhs, &mut pressure);
                }
                measure(&pressure)
            });
        }
    });
}
