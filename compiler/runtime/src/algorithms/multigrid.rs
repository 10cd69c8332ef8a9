//! The Laplacian of a grid with `N` axes, and a V-cycle that nearly inverts it.
//!
//! A coarse cell is 2 × 2 (× 2) fine ones, and a coarse face has the weights of those that it covers.
//! So solids, air and odd sizes need no rule of their own, and the cycle is symmetric and positive
//! definite on any grid, as conjugate gradients need.

use glam::{IVec2, IVec3, ivec2, ivec3};

use crate::{Device, Element, Error, Field, KernelArg, func, ndrange, par};

/// Half sweeps of Gauss-Seidel, each over one colour, before and after a coarse correction.
const HALF_SWEEPS: i32 = 4;
/// A coarse face is twice as far across as those that it covers.
const COARSE_WEIGHT: f32 = 0.5;
/// Air is less than twice as far from the centre of a coarse cell. This takes the fewest iterations.
const COARSE_ANCHOR: f32 = 0.75;

/// Where one level's cells lie in the fields. A 2D grid has the axes Y and Z.
///
/// The strides are odd, so a cell's number is even if it is red and odd if it is black. Each colour
/// is stored by itself, and so a sweep reads and writes adjacent words. Unused cells, which have
/// no weights, surround the grid and round it up to an even shape, so that no loop tests for an edge.
#[derive(Element, Clone, Copy, Debug)]
pub(super) struct Level {
    pub shape: IVec3,
    strides: IVec3,
    /// The cells of each colour that a sweep covers.
    pairs: i32,
    /// Where the red cells start, and how much later the black ones do.
    start: i32,
    half: i32,
}

#[func]
impl Level {
    /// A level that lies after `used` slots.
    fn new(axes: usize, shape: IVec3, used: i32) -> Self {
        let even = (shape + 1) & !1;
        let slab = (even.z + 1) * if axes == 2 { 1 } else { even.y + 1 };
        let (pairs, margin) = (even[3 - axes] / 2 * slab, slab / 2 + 1);
        Self { shape, strides: ivec3(slab, even.z + 1, 1), pairs, start: used + margin, half: pairs + margin }
    }

    /// The level `depth` steps coarser than this. It is computed, so that a kernel's host code knows it.
    fn coarser(mut self, axes: usize, depth: i32) -> Self {
        for _ in 0..depth {
            self = Self::new(axes, self.shape - self.shape / 2, self.end_slot());
        }
        self
    }

    /// The first slot after this level.
    pub fn end_slot(self) -> i32 {
        self.start + 2 * self.half
    }

    /// The slot of the cell whose number is `2 * pair + offset`.
    pub fn slot(self, pair: i32, offset: i32) -> i32 {
        self.start + (offset & 1) * self.half + (offset >> 1) + pair
    }

    pub fn slot_of(self, cell: IVec3) -> i32 {
        self.slot(0, cell.dot(self.strides))
    }

    /// The corner of the box of every colour and pair.
    pub fn colours_and_pairs(self) -> IVec2 {
        ivec2(2, self.pairs)
    }
}

#[derive(KernelArg, Debug)]
pub(super) struct Multigrid<const N: usize> {
    pub laplacian: GridLaplacian<N>,
    /// The right-hand side of each level. The finest is the cycle's input.
    pub loads: Field<f32>,
    /// The solution of each level. The finest is the cycle's output.
    pub values: Field<f32>,
    pub finest: Level,
    /// The depth of the level that is one cell.
    coarsest: i32,
}

/// The matrices of all levels.
#[derive(KernelArg, Debug)]
pub(super) struct GridLaplacian<const N: usize> {
    /// For each axis, the weight of the face below each cell.
    pub weights: [Field<f32>; N],
    /// How strongly each cell is held at zero.
    pub anchors: Field<f32>,
}

impl<const N: usize> Multigrid<N> {
    pub fn new(device: &Device, shape: IVec3) -> Result<Self, Error> {
        // With their unused cells, all levels take less than four times this.
        if shape.to_array()[3 - N..].iter().map(|&extent| f64::from(extent) + 3.0).product::<f64>() > f64::from(1 << 29)
        {
            return Err(Error::Limit(format!("a grid of shape {:?} has too many cells", &shape.to_array()[3 - N..])));
        }
        let (finest, coarsest) =
            (Level::new(N, shape, 0), (shape.max_element() as u32).next_power_of_two().ilog2() as i32);
        let slots = || Field::zeros(device, finest.coarser(N, coarsest).end_slot());
        let weights = (0..N).map(|_| slots()).collect::<Result<Vec<_>, _>>()?.try_into().expect("there are N");
        Ok(Self {
            laplacian: GridLaplacian { weights, anchors: slots()? },
            loads: slots()?,
            values: slots()?,
            finest,
            coarsest,
        })
    }
}

#[func]
impl<const N: usize> GridLaplacian<N> {
    pub fn stride(level: Level, axis: usize) -> i32 {
        level.strides[3 - N + axis]
    }

    /// A cell's row of the matrix times `values`, and its diagonal entry.
    pub fn row_times(&self, values: &Field<f32>, level: Level, pair: i32, offset: i32) -> (f32, f32) {
        let slot = level.slot(pair, offset);
        let (own, mut diagonal) = (values[slot], self.anchors[slot]);
        let mut product = diagonal * own;
        for axis in 0..N {
            let stride = Self::stride(level, axis);
            let (below, above) = (level.slot(pair, offset - stride), level.slot(pair, offset + stride));
            let (lower, upper) = (self.weights[axis][slot], self.weights[axis][above]);
            // Differences keep the digits that a large common value would take.
            product += lower * (own - values[below]) + upper * (own - values[above]);
            diagonal += lower + upper;
        }
        (product, diagonal)
    }
}

#[func]
impl<const N: usize> Multigrid<N> {
    /// Makes the matrices of the coarse levels from the finest.
    #[allow(clippy::needless_range_loop, reason = "kernels cannot zip")]
    pub fn coarsen(&mut self) {
        let GridLaplacian::<N> { weights, anchors } = &mut self.laplacian;
        for depth in 0..self.coarsest {
            let fine = self.finest.coarser(N, depth);
            let coarse = fine.coarser(N, 1);
            for cell in par(ndrange(IVec3::ZERO, coarse.shape)) {
                let (mut faces, mut anchor) = ([0.0_f32; N], 0.0_f32);
                Self::for_each_child(fine, cell, |child, pair, offset| {
                    anchor += anchors[fine.slot(pair, offset)];
                    for axis in 0..N {
                        if child >> axis & 1 == 0 {
                            faces[axis] += weights[axis][fine.slot(pair, offset)];
                        }
                    }
                });
                anchors[coarse.slot_of(cell)] = anchor * COARSE_ANCHOR;
                for axis in 0..N {
                    weights[axis][coarse.slot_of(cell)] = faces[axis] * COARSE_WEIGHT;
                }
            }
        }
    }

    /// Estimates the finest `values` from the finest `loads`, unless it is `idle`.
    ///
    /// The way down ends with black cells and the way up starts with them. So they have no residual
    /// to hand down, and no use for a correction.
    pub fn v_cycle(&mut self, idle: bool) {
        for slot in par(&self.values) {
            if !idle {
                self.values[slot] = 0.0;
            }
        }
        for depth in 0..self.coarsest + 1 {
            let fine = self.finest.coarser(N, depth);
            self.smooth(fine, 0, idle);
            if depth < self.coarsest {
                self.restrict(fine, fine.coarser(N, 1), idle);
            }
        }
        for depth in (0..self.coarsest).rev() {
            let fine = self.finest.coarser(N, depth);
            self.correct(fine, fine.coarser(N, 1), idle);
            self.smooth(fine, 1, idle);
        }
    }

    fn smooth(&mut self, level: Level, first_colour: i32, idle: bool) {
        for sweep in 0..HALF_SWEEPS {
            let colour = (first_colour + sweep) & 1;
            for pair in par(0..level.pairs) {
                if idle {
                    continue;
                }
                let slot = level.slot(pair, colour);
                let (product, diagonal) = self.laplacian.row_times(&self.values, level, pair, colour);
                let relaxed = self.values[slot] + (self.loads[slot] - product) / diagonal;
                self.values[slot] = if diagonal > 0.0 { relaxed } else { 0.0 };
            }
        }
    }

    fn restrict(&mut self, fine: Level, coarse: Level, idle: bool) {
        for cell in par(ndrange(IVec3::ZERO, coarse.shape)) {
            if idle {
                continue;
            }
            let mut residual = 0.0;
            Self::for_each_child(fine, cell, |child, pair, offset| {
                if child.count_ones() & 1 == 0 {
                    let (product, _) = self.laplacian.row_times(&self.values, fine, pair, offset);
                    residual += self.loads[fine.slot(pair, offset)] - product;
                }
            });
            self.loads[coarse.slot_of(cell)] = residual;
        }
    }

    fn correct(&mut self, fine: Level, coarse: Level, idle: bool) {
        for cell in par(ndrange(IVec3::ZERO, coarse.shape)) {
            if idle {
                continue;
            }
            let correction = self.values[coarse.slot_of(cell)];
            Self::for_each_child(fine, cell, |child, pair, offset| {
                if child.count_ones() & 1 == 0 {
                    // `+=` would be atomic.
                    let corrected = self.values[fine.slot(pair, offset)] + correction;
                    self.values[fine.slot(pair, offset)] = corrected;
                }
            });
        }
    }

    /// `visit` gets a bit for each axis along which the child is the upper one, and its pair and offset.
    fn for_each_child(fine: Level, cell: IVec3, mut visit: impl FnMut(u32, i32, i32)) {
        for child in 0..1_u32 << N {
            let mut offset = 0;
            for axis in 0..N {
                offset += (child >> axis & 1) as i32 * GridLaplacian::<N>::stride(fine, axis);
            }
            visit(child, cell.dot(fine.strides), offset);
        }
    }
}
