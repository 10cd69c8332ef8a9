//! Pressure solves, by conjugate gradients with a multigrid preconditioner.
//!
//! Conjugate gradients alone carry information one cell further in each iteration. The preconditioner carries it across
//! the whole grid, by solving roughly on a series of ever coarser *levels*. This is an aggregation multigrid: a few
//! adjacent unknowns of one level are merged into one unknown of the next, which is called a *node*. In open water a
//! node is a *box* of 2 × 2 (× 2) cells. Cells that a wall separates must not be merged, or the coarse level would let
//! pressure through the wall:
//!
//! ```text
//! the user's grid      the first coarse level
//!   . . . | .            a a b | c        The wall divides each of the two boxes on the right into
//!   . . . | .            a a b | c        two pieces, and each piece becomes a node. So `b` is linked
//!   . . . | .            d d e | f        to `a` and `e`, but not to `c`.
//!   . . . | .            d d e | f
//! ```
//!
//! Coarse levels are therefore graphs, and they are built anew for each solve. A solve goes through these files in
//! order:
//!
//! | file | job |
//! |---|---|
//! | `transfer` | Copies the user's fields into the layout of `grid`, and at the end the pressure back |
//! | `pieces` | Makes the first coarse level, from the connected pieces of each box |
//! | `grouping`, `linking` | Make each further level of `graph`: its nodes, and the weights between them |
//! | `gradients` | Iterates on the grid. Each iteration runs the V-`cycle`, and takes dot products with `sums` |
//!
//! `derivative` tells a tape how the pressure depends on the right-hand side and on the weights.
//!
//! Throughout, a *load* is an entry of a right-hand side, and the *depth* of a level counts from 1 at the first coarse
//! one.
//!
//! Kernels find a generic struct by its name alone, so the structs here have names that users are unlikely to choose.

mod cycle;
mod derivative;
mod gradients;
mod graph;
mod grid;
mod grouping;
mod level;
mod linking;
mod pieces;
mod sums;
mod transfer;

use glam::{IVec3, Vec2, Vec3};

use self::derivative::{record_solve, record_weighted_solve};
use self::graph::{CoarseGraphs, TOUCHES_AIR};
use self::grid::BoxedGrid;
use self::sums::{ENERGY, Sums};
use self::transfer::{Faces, Lattice};
use crate::{Device, Element, Error, Field2, Field3, Global, KernelArg, func, kernel, par};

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
/// are not solid becomes `rhs[cell]`. `solve_weighted` gives each of those differences a weight.
#[derive(KernelArg, Debug)]
#[snapshot(custom)]
pub struct PoissonSolver<const N: usize> {
    /// The [`Convergence::residual`] to stop at. At first it is 1e-4.
    pub tolerance: f32,
    /// The most iterations of one solve. At first it is 20. A GPU is sent the dispatches of all of them.
    pub max_iterations: i32,
    /// How the last solve went.
    pub report: Global<Convergence>,
    grid: BoxedGrid<N>,
    graph: CoarseGraphs<N>,
    sums: Sums,
    is_asynchronous: bool,
}

/// The values of the parameter `TARGET`, which arranges a solve for a kind of device. The native backend counts as a
/// CPU.
const CPU: usize = 0;
const GPU: usize = 1;

/// The values of the parameter `FACES`. A plain face is open or closed, with the weight 1 or 0, and is stored as one
/// bit. A weighted face has a float from the user.
const PLAIN: usize = 0;
const WEIGHTED: usize = 1;

/// The least scale that a right-hand side is divided by. A squared residual below this also counts as zero.
const TINY: f32 = 1e-30;
/// A weight above this is refused, and one below its inverse counts as zero, so that no dot product overflows.
const MAX_WEIGHT: f32 = 1e12;

const FAILED: Convergence = Convergence { converged: false, iterations: 0, residual: f32::NAN };

impl<const N: usize> PoissonSolver<N> {
    /// Makes room to solve on grids of this shape.
    #[track_caller]
    pub fn new(device: &Device, shape: impl Into<[i32; N]>) -> Result<Self, Error> {
        const { assert!(N == 2 || N == 3, "a `PoissonSolver` has 2 or 3 axes") };
        let shape = shape.into();
        if shape.iter().any(|&extent| extent < 0) {
            return Err(Error::Shape(format!("a grid cannot have the negative shape {shape:?}")));
        }
        // This bound leaves room for the margins, so that the solver's longest fields have fewer than 2³¹ elements.
        let padded =
            shape.iter().enumerate().map(|(axis, &extent)| f64::from(extent) + if axis == 0 { 25.0 } else { 2.0 });
        if padded.product::<f64>() > f64::from(1 << 29) {
            return Err(Error::Limit(format!("a grid of shape {shape:?} has too many cells")));
        }
        let extents = IVec3::from_array(std::array::from_fn(|axis| if axis < N { shape[N - 1 - axis] } else { 1 }));
        let grid = BoxedGrid::new(device, extents)?;
        Ok(Self {
            tolerance: 1e-4,
            max_iterations: 20,
            report: Global::new(device, Convergence::default())?,
            graph: CoarseGraphs::new(device, extents)?,
            sums: Sums::new(device, grid.boxes)?,
            grid,
            is_asynchronous: device.is_asynchronous(),
        })
    }

    pub(super) fn shape(&self) -> [i32; N] {
        std::array::from_fn(|axis| self.grid.shape[N - 1 - axis])
    }
}

macro_rules! ranks {
    ($($rank:literal, $field:ident, $vector:ident;)*) => {$(
        #[func]
        impl PoissonSolver<$rank> {
            /// Solves for `pressure`, starting from what it holds if that is better than zero. Cells
            /// that are not fluid get zero. If `rhs` is not finite in some fluid, `pressure` stays as it is.
            pub fn solve(&mut self, cells: &$field<CellKind>, rhs: &$field<f32>, pressure: &mut $field<f32>) {
                if record_solve(self, cells, rhs, pressure) {
                    return;
                }
                match self.is_asynchronous {
                    true => solve_poisson::<{ GPU }, $rank, _, _>(self, cells, true, rhs, pressure),
                    false => solve_poisson::<{ CPU }, $rank, _, _>(self, cells, true, rhs, pressure),
                }
            }

            /// As [`Self::solve`], with each difference of pressures multiplied by the weight of its face.
            ///
            /// `weights[cell][axis]` is for the face between `cell` and the cell before it along that axis. It is
            /// the open share of the face over the density there. Zero closes a face.
            ///
            /// A weight that is negative, NaN or above 1e12 is a fault, which leaves `pressure` as it is. Those of
            /// faces that touch a solid or no fluid are ignored.
            pub fn solve_weighted(
                &mut self,
                cells: &$field<CellKind>,
                weights: &$field<$vector>,
                rhs: &$field<f32>,
                pressure: &mut $field<f32>,
            ) {
                if record_weighted_solve(self, cells, weights, rhs, pressure) {
                    return;
                }
                match self.is_asynchronous {
                    true => solve_weighted_poisson::<{ GPU }, $rank, _, $vector, _, _>(self, cells, weights, true, rhs, pressure),
                    false => solve_weighted_poisson::<{ CPU }, $rank, _, $vector, _, _>(self, cells, weights, true, rhs, pressure),
                }
            }
        }
    )*};
}

ranks! {
    2, Field2, Vec2;
    3, Field3, Vec3;
}

#[kernel]
fn solve_poisson<const TARGET: usize, const N: usize, C: Lattice<CellKind>, F: Lattice<f32>>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    centres: bool,
    rhs: &F,
    pressure: &mut F,
) {
    solver.run::<TARGET, { PLAIN }, C, F>(cells, |_| (), centres, rhs, pressure);
}

#[kernel]
fn solve_weighted_poisson<
    const TARGET: usize,
    const N: usize,
    C: Lattice<CellKind>,
    V: Faces + Default,
    W: Lattice<V>,
    F: Lattice<f32>,
>(
    solver: &mut PoissonSolver<N>,
    cells: &C,
    weights: &W,
    centres: bool,
    rhs: &F,
    pressure: &mut F,
) {
    assert!(
        weights.lattice_shape() == solver.grid.shape,
        "the weights must have the shape that the solver was made for"
    );
    solver.run::<TARGET, { WEIGHTED }, C, F>(cells, |grid| grid.read_weights::<V, W>(weights), centres, rhs, pressure);
}

#[func]
impl<const N: usize> PoissonSolver<N> {
    /// Runs a whole solve. `read_weights` does nothing if the faces are plain. `centres` says whether to subtract the mean
    /// of the right-hand side where no fluid touches air.
    fn run<const TARGET: usize, const FACES: usize, C: Lattice<CellKind>, F: Lattice<f32>>(
        &mut self,
        cells: &C,
        read_weights: impl Fn(&mut BoxedGrid<N>),
        centres: bool,
        rhs: &F,
        pressure: &mut F,
    ) {
        let Self { grid, graph, sums, report, .. } = self;
        let fits = |shape: IVec3| shape == grid.shape;
        assert!(
            fits(cells.lattice_shape()) && fits(rhs.lattice_shape()) && fits(pressure.lattice_shape()),
            "the cells, the right-hand side and the pressure must all have the shape that the solver was made for"
        );
        for i in par(0..graph.tallies.len()) {
            graph.tallies[i] = 0;
            grid.clear_run(i);
            // If a later step faults, the report keeps this value.
            if i == 0 {
                **report = FAILED;
            }
        }
        let fluid = grid.read_kinds(cells);
        read_weights(grid);
        grid.find_pieces::<FACES>(graph);
        grid.link_pieces::<FACES>(graph);
        let deepest = graph.coarsen();

        // The problem is scaled so that no square overflows or underflows. If no fluid touches air, a solution exists
        // only for a right-hand side that sums to zero, so the mean is subtracted.
        let (largest, guessed) = grid.read_problem(rhs, pressure, sums);
        let [sum] = sums.totals([ENERGY], false);
        let largest = f32::from_bits(largest);
        let (scale, is_finite) = (largest.max(TINY), largest.is_finite() && sum.is_finite());
        let mean = if centres && graph.tallies[TOUCHES_AIR] == 0 { sum / fluid.max(1) as f32 } else { 0.0 };
        self.begin::<FACES>(scale, |load| if is_finite { (load - mean) / scale } else { 0.0 });

        let report = self.iterate::<TARGET, FACES>(guessed, deepest);
        *self.report = if is_finite { report } else { FAILED };
        self.grid.write_solution::<FACES, F>(pressure, scale, !is_finite);
    }
}
