//! The pressure solver.

use CellKind::*;
use eddy_runtime::Convergence;

use super::*;

/// What a cell is, by its position in the unit cube.
type Scene = fn(Vec3) -> CellKind;

const SEALED: Scene = |_| Fluid;
/// A wavy surface over a solid ball.
const TANK: Scene = |p| match p {
    _ if p.distance(vec3(0.4, 0.4, 0.5)) < 0.2 => Solid,
    _ if p.y > 0.7 + 0.1 * (9.0 * p.x).sin() => Air,
    _ => Fluid,
};
const DROP: Scene = |p| if p.distance(Vec3::splat(0.5)) < 0.4 { Fluid } else { Air };

/// A grid on the host. It is 2D if it is one cell deep.
struct Problem {
    shape: IVec3,
    cells: Vec<CellKind>,
    rhs: Vec<f32>,
}

impl Problem {
    fn new(shape: impl Into<IVec3>, scene: Scene) -> Self {
        let shape = shape.into();
        let cells = Vec::from_iter(ndrange(IVec3::ZERO, shape).map(|at| scene((at.as_vec3() + 0.5) / shape.as_vec3())));
        Self { shape, rhs: Vec::from_iter((0..cells.len() as i32).map(|i| 0.2 + signed_noise(i, 0))), cells }
    }

    /// Solves from `guess` with a solver that has just failed on a spoilt problem.
    fn solve_from(&self, device: &Device, guess: &[f32], max_iterations: i32) -> (Vec<f32>, Convergence) {
        macro_rules! solve {
            ($field:ident, $shape:expr, $origin:expr) => {{
                let mut solver = PoissonSolver::new(device, $shape).unwrap();
                let cells = $field::from_slice(device, $shape, &self.cells).unwrap();
                let mut rhs = $field::zeros(device, $shape).unwrap();
                let mut pressure = $field::with_layout(device, $shape, &Layout::new().origin($origin)).unwrap();
                rhs.fill(f32::NAN);
                solver.max_iterations = 1;
                solver.solve(&$field::zeros(device, $shape).unwrap(), &rhs, &mut pressure);
                rhs.write(&self.rhs).and(pressure.write(guess)).unwrap();
                solver.max_iterations = max_iterations;
                solver.solve(&cells, &rhs, &mut pressure);
                assert_eq!(device.waits(), 0);
                (pressure.to_vec(), *solver.report)
            }};
        }
        match self.shape.z {
            1 => solve!(Field2, self.shape.xy(), [-3, 8]),
            _ => solve!(Field3, self.shape, [-3, 8, 1]),
        }
    }

    fn solve(&self, device: &Device) -> (Vec<f32>, Convergence) {
        self.solve_from(device, &vec![0.0; self.rhs.len()], 12)
    }

    /// The relative residual of the equation, in `f64`, less what rounding the pressure to `f32` can cause.
    fn residual(&self, pressure: &[f32]) -> f64 {
        let index = |at: IVec3| {
            let is_inside = at.cmpge(IVec3::ZERO).all() && at.cmplt(self.shape).all();
            is_inside.then(|| ((at.x * self.shape.y + at.y) * self.shape.z + at.z) as usize)
        };
        let fluid = Vec::from_iter(self.cells.iter().zip(&self.rhs).filter(|it| *it.0 == Fluid).map(|it| *it.1 as f64));
        let mean = if self.cells.contains(&Air) { 0.0 } else { fluid.iter().sum::<f64>() / fluid.len() as f64 };
        let mut squares = 0.0;
        for (own, at) in ndrange(IVec3::ZERO, self.shape).enumerate() {
            if self.cells[own] != Fluid {
                assert_eq!(pressure[own], 0.0);
                continue;
            }
            let around = IVec3::AXES.into_iter().flat_map(|axis| [at - axis, at + axis]).filter_map(index);
            let open = around.filter(|&other| self.cells[other] != Solid);
            let outflow: f64 = open.map(|other| f64::from(pressure[own]) - f64::from(pressure[other])).sum();
            squares += (f64::from(self.rhs[own]) - mean - outflow).powi(2);
        }
        let rounding =
            4.0 * f64::from(f32::EPSILON) * pressure.iter().map(|&p| f64::from(p).powi(2)).sum::<f64>().sqrt();
        (squares.sqrt() - rounding) / fluid.iter().map(|rhs| (rhs - mean).powi(2)).sum::<f64>().sqrt()
    }

    /// Checks the solution and the report, and gives the iterations.
    fn check(&self, device: &Device) -> i32 {
        let (pressure, report) = self.solve(device);
        let residual = self.residual(&pressure);
        assert!(report.converged && report.residual <= 1e-4, "{report:?} on {}", self.shape);
        assert!(residual <= 1e-4, "{residual} is left by {report:?} on {}", self.shape);
        report.iterations
    }
}

#[test]
fn grids_of_any_shape_are_solved() {
    everywhere(|device| {
        for shape in [[23, 17, 1], [16, 32, 1], [3, 37, 1], [7, 9, 11], [8, 12, 2]] {
            for scene in [SEALED, TANK, DROP] {
                Problem::new(shape, scene).check(device);
            }
        }
        Problem::new([1, 37, 1], SEALED).check(device);
        let mut single = Problem::new([2, 1, 1], |p| if p.x < 0.5 { Fluid } else { Air });
        single.rhs[0] = 3.0;
        assert_eq!(single.solve(device).0, [3.0, 0.0]);
        for nothing in [Problem::new([0, 5, 1], SEALED), Problem::new([3, 3, 3], |_| Solid)] {
            let (pressure, report) = nothing.solve(device);
            assert!(report.converged && report.iterations == 0 && pressure.iter().all(|&p| p == 0.0));
        }
    });
}

#[test]
fn iterations_stay_nearly_flat_as_the_grid_grows() {
    let sizes = [([24, 25, 1], [200, 201, 1]), ([8, 9, 10], [32, 33, 34])];
    let problems =
        sizes.map(|(small, large)| [SEALED, TANK].map(|it| [small, large].map(|size| Problem::new(size, it))));
    everywhere(|device| {
        for pair in problems.as_flattened() {
            let [few, more] = pair.each_ref().map(|problem| problem.check(device));
            assert!(more <= few + 2 && more <= 7, "{few} became {more} on {}", pair[1].shape);
        }
    });
}

#[test]
fn sealed_pockets_beside_open_fluid_are_solved() {
    // Two walls make an open tank, a sealed one, and a sealed comb. One fluid cell is walled in alone.
    let mut problem = Problem::new([30, 20, 1], |p| match ((p.x * 30.0) as i32, (p.y * 20.0) as i32) {
        (..9, 17..) => Air,
        (9 | 19, _) | (21 | 23 | 25, 2..) | (28, 0) | (29, 1) => Solid,
        _ => Fluid,
    });
    let unbalanced = problem.rhs.clone();
    problem.rhs[29 * 20] = 0.0;
    for pocket in [10 * 20..19 * 20, 20 * 20..30 * 20] {
        let cells = Vec::from_iter(pocket.filter(|&i| problem.cells[i] == Fluid && i != 29 * 20));
        let mean = cells.iter().map(|&i| problem.rhs[i]).sum::<f32>() / cells.len() as f32;
        cells.iter().for_each(|&i| problem.rhs[i] -= mean);
    }
    let unbalanced = Problem { rhs: unbalanced, cells: problem.cells.clone(), ..problem };
    everywhere(|device| {
        let (balanced, report) = problem.solve_from(device, &[0.0; 600], 20);
        assert!(report.converged && problem.residual(&balanced) <= 1e-4, "{report:?}");
        // A pocket that cannot be solved does not spoil the open tank.
        let (pressure, report) = unbalanced.solve_from(device, &[0.0; 600], 20);
        assert!(report.converged && pressure.iter().all(|p| p.is_finite()), "{report:?}");
        assert!((0..9 * 20).all(|i| (pressure[i] - balanced[i]).abs() < 0.01));
    });
}

#[test]
fn a_good_guess_saves_iterations_and_a_bad_one_costs_none() {
    everywhere(|device| {
        for problem in [SEALED, TANK].map(|scene| Problem::new([20, 21, 1], scene)) {
            let (pressure, cold) = problem.solve(device);
            let (rough, cut_short) = problem.solve_from(device, &[0.0; 420], 2);
            assert!(!cut_short.converged && cut_short.iterations == 2);
            assert!((problem.residual(&rough) / f64::from(cut_short.residual) - 1.0).abs() < 0.2, "{cut_short:?}");
            assert!(problem.solve_from(device, &pressure, 2).1.iterations <= 1);
            for guess in [f32::NAN, f32::MAX, 1e6] {
                let (found, report) = problem.solve_from(device, &[guess; 420], cold.iterations);
                assert!((found, report) == (pressure.clone(), cold), "{report:?} from {guess}");
            }
        }
    });
}

#[test]
fn right_hand_sides_of_zero_of_any_size_and_not_finite_end_cleanly() {
    everywhere(|device| {
        let mut problem = Problem::new([12, 13, 1], TANK);
        let ordinary = problem.rhs.clone();
        for scale in [1e-25, 1e25] {
            problem.rhs = ordinary.iter().map(|rhs| rhs * scale).collect();
            problem.check(device);
        }
        problem.rhs.fill(0.0);
        let (pressure, report) = problem.solve_from(device, &[5.0; 156], 2);
        assert!(report.converged && (report.iterations, report.residual, pressure) == (0, 0.0, vec![0.0; 156]));
        for spoilt in [f32::NAN, f32::NEG_INFINITY] {
            problem.rhs[1] = spoilt;
            let (pressure, report) = problem.solve_from(device, &[5.0; 156], 2);
            assert!(!report.converged && report.iterations == 0 && report.residual.is_nan() && pressure == [5.0; 156]);
        }
        // The last cell is air, whose right-hand side means nothing.
        problem.rhs = [&ordinary[..155], &[f32::NAN]].concat();
        problem.check(device);
    });
}

#[test]
fn a_kernel_solves_and_reads_the_report_and_a_wrong_shape_is_a_fault() {
    #[kernel]
    fn project(solver: &mut PoissonSolver<2>, cells: &Field2<CellKind>, rhs: &mut Field2<f32>, out: &mut Field2<f32>) {
        rhs[[0, 0]] = 2.0;
        solver.solve(cells, rhs, out);
        rhs[[0, 0]] = solver.report.iterations as f32;
    }
    everywhere(|device| {
        let mut solver = PoissonSolver::new(device, [1, 3]).unwrap();
        let cells = Field2::from_slice(device, [1, 3], &[Fluid, Fluid, Air]).unwrap();
        let [mut rhs, mut pressure, mut wrong] = [[1, 3], [1, 3], [3, 1]].map(|it| Field2::zeros(device, it).unwrap());
        project(&mut solver, &cells, &mut rhs, &mut pressure);
        assert_eq!(device.waits(), 0);
        assert!(Vec3::from_slice(&pressure.to_vec()).abs_diff_eq(vec3(4.0, 2.0, 0.0), 1e-3));
        assert!(rhs[[0, 0]] == solver.report.iterations as f32 && solver.report.iterations > 0);
        project(&mut solver, &cells, &mut rhs, &mut wrong);
        assert_faults(device, "the shape that the solver was made for");
    });
}
