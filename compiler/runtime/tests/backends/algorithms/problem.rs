//! Pressure problems, and their residuals as the host finds them.

use CellKind::*;
use eddy_runtime::Convergence;

use super::*;

/// What a cell is, by its position in the unit cube.
pub type Scene = fn(Vec3) -> CellKind;

pub const SEALED: Scene = |_| Fluid;
/// A wavy surface over a solid ball.
pub const TANK: Scene = |p| match p {
    _ if p.distance(vec3(0.4, 0.4, 0.5)) < 0.2 => Solid,
    _ if p.y > 0.7 + 0.1 * (9.0 * p.x).sin() => Air,
    _ => Fluid,
};

/// Runs `test` on the devices of these names, or on all where `EDDY_TEST_SOAK` is set. Each kind of solve takes a
/// compiled backend seconds to compile.
pub fn on_these_or_soak(names: &[&str], mut test: impl FnMut(&Device)) {
    if std::env::var_os("EDDY_TEST_SOAK").is_some() {
        return everywhere(test);
    }
    for device in names.iter().map(|name| named(name)) {
        test(&device);
        device.sync().unwrap();
    }
}

/// A grid on the host. It is 2D if it is one cell deep.
pub struct Problem {
    pub shape: IVec3,
    pub cells: Vec<CellKind>,
    pub rhs: Vec<f32>,
    /// The weights of each cell's lower faces, if the solve is to have any.
    pub weights: Option<Vec<Vec3>>,
}

impl Problem {
    pub fn new(shape: impl Into<IVec3>, scene: Scene) -> Self {
        let shape = shape.into();
        let cells = Vec::from_iter(ndrange(IVec3::ZERO, shape).map(|at| scene((at.as_vec3() + 0.5) / shape.as_vec3())));
        let rhs = Vec::from_iter((0..cells.len() as i32).map(|i| 0.2 + signed_noise(i)));
        Self { shape, cells, rhs, weights: None }
    }

    /// Solves from `guess` with a solver that has just failed on a spoilt problem.
    pub fn solve_from(&self, device: &Device, guess: &[f32], max_iterations: i32) -> (Vec<f32>, Convergence) {
        macro_rules! solve {
            ($field:ident, $shape:expr, $origin:expr, $faces:expr) => {{
                let mut solver = PoissonSolver::new(device, $shape).unwrap();
                let cells = $field::from_slice(device, $shape, &self.cells).unwrap();
                let mut rhs = $field::zeros(device, $shape).unwrap();
                let mut pressure = $field::with_layout(device, $shape, &Layout::new().origin($origin)).unwrap();
                rhs.fill(f32::NAN);
                solver.max_iterations = 1;
                solver.solve(&$field::zeros(device, $shape).unwrap(), &rhs, &mut pressure);
                rhs.write(&self.rhs).and(pressure.write(guess)).unwrap();
                solver.max_iterations = max_iterations;
                match &self.weights {
                    None => solver.solve(&cells, &rhs, &mut pressure),
                    Some(weights) => {
                        let weights = Vec::from_iter(weights.iter().copied().map($faces));
                        let weights = $field::from_slice(device, $shape, &weights).unwrap();
                        solver.solve_weighted(&cells, &weights, &rhs, &mut pressure);
                    }
                }
                assert_eq!(device.waits(), 0);
                (pressure.to_vec(), *solver.report)
            }};
        }
        match self.shape.z {
            1 => solve!(Field2, self.shape.xy(), [-3, 8], Vec3::truncate),
            _ => solve!(Field3, self.shape, [-3, 8, 1], Vec3::from),
        }
    }

    /// The relative residual of the equation, in `f64`, less what rounding the pressure to `f32` can cause.
    pub fn residual(&self, pressure: &[f32]) -> f64 {
        let index = |at: IVec3| {
            let is_inside = at.cmpge(IVec3::ZERO).all() && at.cmplt(self.shape).all();
            is_inside.then(|| ((at.x * self.shape.y + at.y) * self.shape.z + at.z) as usize)
        };
        let fluid = Vec::from_iter(self.cells.iter().zip(&self.rhs).filter(|it| *it.0 == Fluid).map(|it| *it.1 as f64));
        let mean = if self.cells.contains(&Air) { 0.0 } else { fluid.iter().sum::<f64>() / fluid.len() as f64 };
        let (mut squares, mut sizes) = (0.0, 0.0);
        for (own, at) in ndrange(IVec3::ZERO, self.shape).enumerate() {
            if self.cells[own] != Fluid {
                assert_eq!(pressure[own], 0.0);
                continue;
            }
            let (mut outflow, mut greatest) = (0.0, 0.0_f64);
            for (axis, step) in IVec3::AXES.into_iter().enumerate() {
                for other in [at - step, at + step].into_iter().filter_map(index).filter(|&i| self.cells[i] != Solid) {
                    let weight = self.weights.as_ref().map_or(1.0, |weights| weights[own.max(other)][axis].into());
                    outflow += weight * (f64::from(pressure[own]) - f64::from(pressure[other]));
                    greatest = greatest.max(weight);
                }
            }
            squares += (f64::from(self.rhs[own]) - mean - outflow).powi(2);
            sizes += (greatest * f64::from(pressure[own])).powi(2);
        }
        let rounding = 4.0 * f64::from(f32::EPSILON) * sizes.sqrt();
        (squares.sqrt() - rounding) / fluid.iter().map(|rhs| (rhs - mean).powi(2)).sum::<f64>().sqrt()
    }

    /// Checks the solution and the report, and gives the iterations.
    pub fn check(&self, device: &Device) -> i32 {
        self.check_within(device, 12)
    }

    pub fn check_within(&self, device: &Device, max_iterations: i32) -> i32 {
        let (pressure, report) = self.solve_from(device, &vec![0.0; self.rhs.len()], max_iterations);
        let residual = self.residual(&pressure);
        assert!(report.converged && report.residual <= 1e-4, "{report:?} on {}", self.shape);
        assert!(residual <= 1e-4, "{residual} is left by {report:?} on {}", self.shape);
        report.iterations
    }
}
