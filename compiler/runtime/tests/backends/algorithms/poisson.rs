//! The pressure solver.

use CellKind::*;
use eddy_runtime::Convergence;

use super::problem::*;
use super::*;

const DROP: Scene = |p| if p.distance(Vec3::splat(0.5)) < 0.4 { Fluid } else { Air };

impl Problem {
    fn solve(&self, device: &Device) -> (Vec<f32>, Convergence) {
        self.solve_from(device, &vec![0.0; self.rhs.len()], 12)
    }

    /// Gives each face a weight, by the position of its centre in the unit cube.
    fn weighted(self, weight: impl Fn(Vec3) -> f32) -> Self {
        let face = |at: IVec3, axis: Vec3| weight((at.as_vec3() + 0.5 - 0.5 * axis) / self.shape.as_vec3());
        let weights = ndrange(IVec3::ZERO, self.shape).map(|at| Vec3::AXES.map(|axis| face(at, axis)).into());
        Self { weights: Some(weights.collect()), ..self }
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
    let unbalanced = Problem { rhs: unbalanced, cells: problem.cells.clone(), weights: None, ..problem };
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

#[test]
fn a_solve_sends_a_gpu_few_dispatches() {
    on_these_or_soak(&["gpu"], |device| {
        let mut solver = PoissonSolver::new(device, [256, 256]).unwrap();
        let cells = Field2::zeros(device, [256, 256]).unwrap();
        let [rhs, mut pressure] = [(); 2].map(|()| Field2::zeros(device, [256, 256]).unwrap());
        for (max_iterations, most) in [(solver.max_iterations, 570), (3, 145)] {
            let before = device.dispatches();
            solver.max_iterations = max_iterations;
            solver.solve(&cells, &rhs, &mut pressure);
            let sent = device.dispatches() - before;
            assert!(sent <= most && device.waits() == 0, "{sent} for {max_iterations} iterations");
        }
    });
}

/// Solves with cut cells, and with densities that differ by a factor of 1,000.
fn check_weights(device: &Device, shape: [i32; 3]) {
    let from_ball = |p: Vec3| p.distance(vec3(0.4, 0.4, 0.5)) - 0.2;
    let weights: [&dyn Fn(Vec3) -> f32; 4] = [
        &|p| (10.0 * from_ball(p)).clamp(0.01, 1.0),
        &|p| if p.y + 0.3 * p.x < 0.6 { 1e-3 } else { 1.0 },
        &|p| if from_ball(p - 0.2 * Vec3::X) < 0.0 { 1.0 } else { 1e-3 },
        &|p| if from_ball(p - 0.2 * Vec3::X) < 0.0 { 1e6 } else { 1e9 },
    ];
    for weight in weights {
        for scene in [SEALED, TANK] {
            Problem::new(shape, scene).weighted(weight).check(device);
        }
    }
}

#[test]
fn faces_take_weights_and_a_bad_one_is_a_fault() {
    on_these_or_soak(&["native", "baseline"], |device| {
        check_weights(device, [23, 18, 1]);

        // The same flow passes two faces in a row, so each difference is the flow over the weight.
        let row = Problem::new([3, 1, 1], |p| if p.x < 0.7 { Fluid } else { Air });
        let row = Problem { rhs: vec![1.0, 0.0, 0.0], ..row }.weighted(|p| if p.x < 0.5 { 0.25 } else { 2.0 });
        assert!(Vec3::from_slice(&row.solve(device).0).abs_diff_eq(vec3(4.5, 0.5, 0.0), 1e-3));

        // Closed faces cut the first five columns off, so that what the others hold does not reach them.
        let mut halves = Problem::new([12, 13, 1], TANK).weighted(|p| f32::from((12.0 * p.x - 5.0).abs() > 0.1));
        halves.rhs[..5 * 13].fill(0.0);
        halves.check(device);
        assert!(halves.solve(device).0[..5 * 13].iter().all(|&p| p == 0.0));

        for bad in [-1.0, f32::NAN, f32::INFINITY, 2e12] {
            // These faces are at the edge of the grid, in the ball and in the air.
            let mut problem = Problem::new([12, 13, 1], TANK).weighted(|_| 1.0);
            for (cell, axis) in [(3, 0), (4 * 13 + 5, 1), (155, 0)] {
                problem.weights.as_mut().unwrap()[cell][axis] = bad;
            }
            problem.check(device);
            problem.weights.as_mut().unwrap()[9 * 13 + 2].y = bad;
            let (pressure, report) = problem.solve_from(device, &[5.0; 156], 2);
            assert_faults(device, "weight must be from 0 to 1e12, but the cell [9, 2]");
            assert!(!report.converged && report.residual.is_nan() && pressure == [5.0; 156]);
        }
    });
}

#[test]
fn faces_take_weights_in_3d() {
    on_these_or_soak(&["native"], |device| check_weights(device, [11, 9, 8]));
}
