//! Pressure solves, by conjugate gradients with a multigrid preconditioner.

use glam::{IVec2, IVec3, Vec3Swizzles, Vec4, ivec3, vec4};

use super::Reduction;
use super::multigrid::Multigrid;
use super::sealed_regions::{AIR, anchor_sealed_regions};
use crate::{Backend, Device, Element, Error, Field, Field2, Field3, Global, KernelArg, func, kernel, ndrange, par};

/// What a cell of a [`PoissonSolver`]'s grid holds.
#[derive(Element, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellKind {
    /// Its pressure is solved for. A field of zeros is all fluid.
    #[default]
    Fluid,
    /// Its pressure is zero.
    Air,
    /// Nothing flows through its faces. Beyond the grid all is solid.
    Solid,
}

/// How a solve went.
#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Convergence {
    /// Whether the residual reached the tolerance.
    pub converged: bool,
    /// The iterations that it took.
    pub iterations: i32,
    /// The length of the residual over that of the right-hand side. It is NaN if that was not finite.
    pub residual: f32,
}

/// Solves Poisson's equation on a grid with `N` axes, 2 or 3, whose cells are fluid, air or solid.
///
/// For each fluid cell, the sum of `pressure[cell] - pressure[neighbour]` over its neighbours that
/// are not solid becomes `rhs[cell]`.
#[derive(KernelArg, Debug)]
#[snapshot(custom)]
pub struct PoissonSolver<const N: usize> {
    /// The [`Convergence::residual`] to stop at. At first it is 1e-4.
    pub tolerance: f32,
    /// The most iterations of one solve. At first it is 20. A GPU is sent them all, and skips the spare ones.
    pub max_iterations: i32,
    /// How the last solve went.
    pub report: Global<Convergence>,
    /// Its finest loads are the residual. Its values are the preconditioned residual and the
    /// matrix's products, in turn.
    pub(super) grid: Multigrid<N>,
    solution: Field<f32>,
    direction: Field<f32>,
    parents: Field<i32>,
    survey: Reduction<Vec4>,
    sum: Reduction<f32>,
    is_on_gpu: bool,
}

/// What becomes of the iterations after the last that is needed. A CPU leaves the loop. On a GPU that
/// would make every dispatch an indirect one, which costs several times more than one that does nothing.
const LEAVE: usize = 0;
const IDLE: usize = 1;

/// A right-hand side is not scaled up from below this, and a squared residual below it counts as zero.
const TINY: f32 = 1e-30;

impl<const N: usize> PoissonSolver<N> {
    /// Makes room to solve on grids of this shape.
    #[track_caller]
    pub fn new(device: &Device, shape: impl Into<[i32; N]>) -> Result<Self, Error> {
        const { assert!(N == 2 || N == 3, "a `PoissonSolver` has 2 or 3 axes") };
        let (shape, mut extents) = (shape.into(), [1; 3]);
        if shape.iter().any(|&extent| extent < 0) {
            return Err(Error::Shape(format!("a grid cannot have the negative shape {shape:?}")));
        }
        extents[3 - N..].copy_from_slice(&shape);
        let grid = Multigrid::new(device, extents.into())?;
        let slots = grid.finest.end_slot();
        Ok(Self {
            tolerance: 1e-4,
            max_iterations: 20,
            report: Global::new(device, Convergence::default())?,
            grid,
            solution: Field::zeros(device, slots)?,
            direction: Field::zeros(device, slots)?,
            parents: Field::zeros(device, slots)?,
            survey: Reduction::new(device, slots)?,
            sum: Reduction::new(device, slots)?,
            is_on_gpu: device.backend() == Backend::Gpu,
        })
    }
}

/// A field of either rank, indexed from its origin along the last axes of three.
trait Lattice<T>: KernelArg + 'static {
    fn lattice_shape(&self) -> IVec3;
    fn lattice_cell(&self, cell: IVec3) -> T;
    fn set_lattice_cell(&mut self, cell: IVec3, value: T);
}

macro_rules! ranks {
    ($($rank:literal, $field:ident, |$shape:ident| $lifted:expr, |$cell:ident| $index:expr;)*) => {$(
        #[func]
        impl PoissonSolver<$rank> {
            /// Solves for `pressure`, starting from what it holds if that is better than zero. Cells
            /// that are not fluid get zero. If `rhs` is not finite in some fluid, `pressure` stays as it is.
            pub fn solve(&mut self, cells: &$field<CellKind>, rhs: &$field<f32>, pressure: &mut $field<f32>) {
                match self.is_on_gpu {
                    true => solve_poisson::<{ IDLE }, $rank, _, _>(self, cells, rhs, pressure),
                    false => solve_poisson::<{ LEAVE }, $rank, _, _>(self, cells, rhs, pressure),
                }
            }
        }

        #[func]
        impl<T: Element> Lattice<T> for $field<T> {
            fn lattice_shape(&self) -> IVec3 {
                let $shape = self.shape();
                $lifted
            }

            fn lattice_cell(&self, $cell: IVec3) -> T {
                self[self.origin() + $index]
            }

            fn set_lattice_cell(&mut self, $cell: IVec3, value: T) {
                self[self.origin() + $index] = value;
            }
        }
    )*};
}

ranks! {
    2, Field2, |shape| ivec3(1, shape.x, shape.y), |cell| cell.yz();
    3, Field3, |shape| shape, |cell| cell;
}

#[kernel]
fn solve_poisson<const SPARE: usize, const N: usize, C: Lattice<CellKind>, F: Lattice<f32>>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    rhs: &F,
    pressure: &mut F,
) {
    let finest = solver.grid.finest;
    let fits = |shape: IVec3| shape == finest.shape;
    assert!(
        fits(cells.lattice_shape()) && fits(rhs.lattice_shape()) && fits(pressure.lattice_shape()),
        "the cells, the right-hand side and the pressure must all have the shape that the solver was made for"
    );
    solver.set_faces(cells);
    for cell in par(ndrange(IVec3::ZERO, finest.shape)) {
        let (is_fluid, guess) = (cells.lattice_cell(cell) == CellKind::Fluid, pressure.lattice_cell(cell));
        solver.grid.loads[finest.slot_of(cell)] = if is_fluid { rhs.lattice_cell(cell) } else { 0.0 };
        solver.solution[finest.slot_of(cell)] = if is_fluid && guess.is_finite() { guess } else { 0.0 };
    }
    let (scale, is_finite) = solver.normalise();
    anchor_sealed_regions(&mut solver.grid.laplacian, finest, &mut solver.parents);
    solver.grid.coarsen();
    let report = solver.iterate(SPARE);
    *solver.report =
        if is_finite { report } else { Convergence { converged: false, iterations: 0, residual: f32::NAN } };
    for cell in par(ndrange(IVec3::ZERO, finest.shape)) {
        if is_finite {
            pressure.set_lattice_cell(cell, solver.solution[finest.slot_of(cell)] * scale);
        }
    }
}

#[func]
impl<const N: usize> PoissonSolver<N> {
    /// Makes the finest matrix, and each fluid cell a region of its own or a part of the air's.
    fn set_faces<C: Lattice<CellKind>>(&mut self, cells: &C) {
        let finest = self.grid.finest;
        let kind = |cell: IVec3| match cell.cmpge(IVec3::ZERO).all() && cell.cmplt(finest.shape).all() {
            true => cells.lattice_cell(cell),
            false => CellKind::Solid,
        };
        for cell in par(ndrange(IVec3::ZERO, finest.shape)) {
            let (slot, is_fluid, mut air) = (finest.slot_of(cell), cells.lattice_cell(cell) == CellKind::Fluid, 0);
            for axis in 0..N {
                let mut step = IVec3::ZERO;
                step[3 - N + axis] = 1;
                let (below, above) = (kind(cell - step), kind(cell + step));
                self.grid.laplacian.weights[axis][slot] = f32::from(is_fluid && below == CellKind::Fluid);
                air += (below == CellKind::Air) as i32 + (above == CellKind::Air) as i32;
            }
            self.grid.laplacian.anchors[slot] = if is_fluid { air as f32 } else { 0.0 };
            self.parents[slot] = if is_fluid && air == 0 { slot } else { AIR };
        }
    }

    /// Scales the problem so that no square overflows or vanishes. If no fluid touches air, it also
    /// takes the mean off the right-hand side. It gives the scale, and whether the problem is finite.
    fn normalise(&mut self) -> (f32, bool) {
        let Self { grid, solution, parents, survey, .. } = self;
        let slots = grid.finest.end_slot();
        let facts = |slot: i32| {
            let load = grid.loads[slot];
            let size = if load.is_finite() { load.abs() } else { f32::MAX };
            vec4(size, load, f32::from(parents[slot] != AIR), grid.laplacian.anchors[slot])
        };
        let all = survey.fold(slots, Vec4::ZERO, facts, |a, b| (a + b).with_x(a.x.max(b.x)));
        let [largest, sum, count, anchors] = all.to_array();
        let (scale, is_finite) = (largest.max(TINY), largest < f32::MAX && sum.is_finite());
        let mean = if anchors == 0.0 { sum / count.max(1.0) } else { 0.0 };
        for slot in par(0..slots) {
            let load = grid.loads[slot] - if parents[slot] != AIR { mean } else { 0.0 };
            grid.loads[slot] = if is_finite { load / scale } else { 0.0 };
            solution[slot] /= scale;
        }
        (scale, is_finite)
    }

    fn iterate(&mut self, spare: usize) -> Convergence {
        let Self { grid, solution, direction, survey, sum, .. } = self;
        let slots = grid.finest.end_slot();

        multiply(grid, solution, false);
        let squares = |slot: i32| vec4(grid.loads[slot], grid.loads[slot] - grid.values[slot], 0.0, 0.0);
        let errors = survey.fold(slots, Vec4::ZERO, |slot| squares(slot) * squares(slot), |a, b| a + b);
        let keeps_guess = errors.y.is_finite() && errors.y < errors.x;
        for slot in par(0..slots) {
            if keeps_guess {
                grid.loads[slot] -= grid.values[slot];
            } else {
                solution[slot] = 0.0;
            }
        }

        let goal = (self.tolerance * self.tolerance * errors.x).max(TINY);
        let (mut error, mut energy, mut iterations) = (if keeps_guess { errors.y } else { errors.x }, 0.0, 0);
        for _ in 0..self.max_iterations {
            if spare == LEAVE && error <= goal {
                break;
            }
            let idle = spare == IDLE && error <= goal;
            grid.v_cycle(idle);
            let new_energy = dot(sum, slots, &grid.loads, &grid.values, idle);
            let turn = if energy > 0.0 { new_energy / energy } else { 0.0 };
            for slot in par(0..slots) {
                if !idle {
                    direction[slot] = grid.values[slot] + if iterations > 0 { direction[slot] * turn } else { 0.0 };
                }
            }
            multiply(grid, direction, idle);
            let curvature = dot(sum, slots, direction, &grid.values, idle);
            let step = if curvature > 0.0 { new_energy / curvature } else { 0.0 };
            for slot in par(0..slots) {
                if !idle {
                    solution[slot] += direction[slot] * step;
                    grid.loads[slot] -= grid.values[slot] * step;
                }
            }
            let new_error = dot(sum, slots, &grid.loads, &grid.loads, idle);
            if !idle {
                (error, energy, iterations) = (new_error, new_energy, iterations + 1);
            }
        }
        Convergence { converged: error <= goal, iterations, residual: (error / errors.x.max(TINY)).sqrt() }
    }
}

/// Puts the finest matrix times `vector` in the grid's finest values.
#[func]
fn multiply<const N: usize>(grid: &mut Multigrid<N>, vector: &Field<f32>, idle: bool) {
    for at in par(ndrange(IVec2::ZERO, grid.finest.colours_and_pairs())) {
        if !idle {
            grid.values[grid.finest.slot(at.y, at.x)] = grid.laplacian.row_times(vector, grid.finest, at.y, at.x).0;
        }
    }
}

#[func]
fn dot(sum: &mut Reduction<f32>, len: i32, a: &Field<f32>, b: &Field<f32>, idle: bool) -> f32 {
    sum.fold(len, 0.0, |i| if idle { 0.0 } else { a[i] * b[i] }, |x, y| x + y)
}
