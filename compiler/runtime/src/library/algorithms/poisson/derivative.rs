//! The derivative of a solve, which needs none of its iterations.
//!
//! If `A p = b`, then `A dp = db - dA p`. So a tape records the solve as a constant, and after it three more launches. The
//! first computes the residual `b - A p` with `p` held fixed, the second solves for that, and the third gives the pressure
//! the derivative of that solution. `A` is symmetric, so the second is its own adjoint, and it runs only for derivatives.

use glam::{IVec3, Vec3};

use super::graph::TOUCHES_AIR;
use super::transfer::{Faces, Lattice};
use super::{CPU, CellKind, GPU, PoissonSolver, solve_poisson, solve_weighted_poisson};
use crate::launch::trace::{self, Rule};
use crate::links::companion;
use crate::{Device, Error, Field, func, kernel, ndrange, par, with_derivative, without_derivative};

/// A field of pressures or loads.
pub(super) trait Scalars: Lattice<f32> + Sized {
    fn dense_zeros(&self) -> Result<Self, Error>;
}

impl Scalars for crate::Field2<f32> {
    fn dense_zeros(&self) -> Result<Self, Error> {
        Self::zeros(self.device(), self.shape())
    }
}

impl Scalars for crate::Field3<f32> {
    fn dense_zeros(&self) -> Result<Self, Error> {
        Self::zeros(self.device(), self.shape())
    }
}

/// Solves and records the derivative, if a tape is recording, and says whether one is. In a kernel it does nothing.
pub(super) fn record_solve<const N: usize, C: Lattice<CellKind>, F: Scalars>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    rhs: &F,
    pressure: &mut F,
) -> bool {
    let solve = |solver: &mut PoissonSolver<N>, centres, rhs: &F, pressure: &mut F| match solver.is_asynchronous {
        true => solve_poisson::<GPU, N, C, F>(solver, cells, centres, rhs, pressure),
        false => solve_poisson::<CPU, N, C, F>(solver, cells, centres, rhs, pressure),
    };
    record(solver, cells, rhs, pressure, solve, |_, _| ())
}
companion!(record_solve);

/// As [`record_solve`], with weights.
pub(super) fn record_weighted_solve<
    const N: usize,
    C: Lattice<CellKind>,
    V: Faces + Default,
    W: Lattice<V>,
    F: Scalars,
>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    weights: &W,
    rhs: &F,
    pressure: &mut F,
) -> bool {
    let solve = |solver: &mut PoissonSolver<N>, centres, rhs: &F, pressure: &mut F| match solver.is_asynchronous {
        true => solve_weighted_poisson::<GPU, N, C, V, W, F>(solver, cells, weights, centres, rhs, pressure),
        false => solve_weighted_poisson::<CPU, N, C, V, W, F>(solver, cells, weights, centres, rhs, pressure),
    };
    record(solver, cells, rhs, pressure, solve, |pressure, residual| subtract_flows(cells, weights, pressure, residual))
}
companion!(record_weighted_solve);

fn record<const N: usize, C: Lattice<CellKind>, F: Scalars>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    rhs: &F,
    pressure: &mut F,
    solve: impl Fn(&mut PoissonSolver<N>, bool, &F, &mut F),
    subtract: impl Fn(&F, &mut F),
) -> bool {
    let device: &Device = solver.graph.tallies.device();
    if !trace::set_next_rule(device, Rule::Passive) {
        return false;
    }
    let device = device.clone();
    solve(solver, true, rhs, pressure);
    match rhs.dense_zeros().and_then(|residual| Ok((residual, rhs.dense_zeros()?))) {
        Err(error) => _ = trace::with_current(&device, |trace| trace.error = Some(error)),
        Ok((mut residual, mut change)) => {
            centre_loads(cells, &solver.graph.tallies, rhs, &mut residual);
            subtract(pressure, &mut residual);
            trace::set_next_rule(&device, Rule::Symmetric);
            solve(solver, false, &residual, &mut change);
            take_derivative(pressure, &change);
        }
    }
    true
}

#[func]
fn each_cell(shape: IVec3, mut visit: impl FnMut(IVec3)) {
    for at in par(ndrange(IVec3::ZERO, IVec3::new(shape.z, shape.y, shape.x))) {
        visit(IVec3::new(at.z, at.y, at.x));
    }
}

/// Copies the right-hand side of the fluid cells, less its mean if the solver has subtracted that.
#[kernel]
fn centre_loads<C: Lattice<CellKind>, F: Lattice<f32>>(cells: &C, tallies: &Field<i32>, rhs: &F, loads: &mut F) {
    let (mut sum, mut count) = (0.0, 0);
    each_cell(cells.lattice_shape(), |cell| {
        if cells.lattice_cell(cell) == CellKind::Fluid {
            sum += rhs.lattice_cell(cell);
            count += 1;
        }
    });
    let mean = if tallies[TOUCHES_AIR] == 0 { sum / count as f32 } else { 0.0 };
    each_cell(cells.lattice_shape(), |cell| {
        if cells.lattice_cell(cell) == CellKind::Fluid {
            loads.set_lattice_cell(cell, rhs.lattice_cell(cell) - mean);
        }
    });
}

/// Subtracts `A p`, which has a derivative by the weights alone.
#[kernel]
fn subtract_flows<C: Lattice<CellKind>, V: Faces, W: Lattice<V>, F: Lattice<f32>>(
    cells: &C,
    weights: &W,
    pressure: &F,
    residual: &mut F,
) {
    let shape = cells.lattice_shape();
    each_cell(shape, |cell| {
        let mut flow = 0.0;
        for axis in 0..3 {
            for step in [-1, 1] {
                let other = cell + step * IVec3::AXES[axis];
                if (0..shape[axis]).contains(&other[axis]) && cells.lattice_cell(other) != CellKind::Solid {
                    let faces: Vec3 = weights.lattice_cell(cell.max(other)).lower_faces();
                    flow +=
                        faces[axis] * without_derivative(pressure.lattice_cell(cell) - pressure.lattice_cell(other));
                }
            }
        }
        if cells.lattice_cell(cell) == CellKind::Fluid {
            residual.set_lattice_cell(cell, residual.lattice_cell(cell) - flow);
        }
    });
}

#[kernel]
fn take_derivative<F: Lattice<f32>>(pressure: &mut F, like: &F) {
    each_cell(like.lattice_shape(), |cell| {
        pressure.set_lattice_cell(cell, with_derivative(pressure.lattice_cell(cell), like.lattice_cell(cell)));
    });
}
