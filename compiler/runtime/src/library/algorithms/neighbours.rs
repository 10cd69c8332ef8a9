//! Finding the points near a position, through a hashed grid with no bounds.
//!
//! Space is cut into cells as wide as the search radius, and each cell hashes to a *bucket*. Building the grid is a
//! counting sort of the points by bucket. A query then reads only the buckets of the cells around its position.

use std::ops::{Add, Sub};

use glam::{IVec2, IVec3, Vec2, Vec3, Vec3Swizzles, ivec2, vec3};

use super::{PrefixSum, Sequence, checked_capacity, require_room};
use crate::{Device, Element, Error, Field, KernelArg, atomic_add, func, kernel, par};

/// What a [`NeighbourGrid`] holds: `Vec2` or `Vec3`.
pub trait Position: Element + Add<f32, Output = Self> + Sub<f32, Output = Self> {
    /// The position in 3D. A `Vec2` lies in the plane of Y and Z.
    #[doc(hidden)]
    fn in_three_axes(self) -> Vec3;
}

#[func]
impl Position for Vec2 {
    fn in_three_axes(self) -> Vec3 {
        vec3(0.0, self.x, self.y)
    }
}

#[func]
impl Position for Vec3 {
    fn in_three_axes(self) -> Vec3 {
        self
    }
}

/// Cells are a little wider than the radius, so that no rounding of a distance loses a point.
const MARGIN: f32 = 1.0001;
/// Cell coordinates are clamped to this, so that a loop can count past the last cell without overflow.
const LAST_CELL: i32 = 1 << 30;
/// The most that the cells of a query differ by, unless it is so far out that its coordinates are coarser than a cell.
const WIDEST_QUERY: i32 = 3;
/// With this many bits, the rows of such a query share no bucket.
const BITS_THAT_PART_ROWS: u32 = 10;
/// The most points in a bucket that are sorted by index. That sort takes quadratic time.
const MOST_ORDERED: i32 = 256;
/// A query sifts this many *runs* of up to 32 points before it visits any. A query in 3D has nine rows, mostly of one run.
const RUNS: usize = 12;

/// Finds the points within a fixed radius of any position. Space has no bounds.
#[derive(KernelArg, Debug)]
#[snapshot(custom)]
pub struct NeighbourGrid<P: Position> {
    /// Each point and its index, bucket by bucket.
    pub(super) points: Field<(P, i32)>,
    /// Where each bucket starts in `points`, and last where they all end.
    pub(super) starts: Field<i32>,
    /// For each point, its bucket and its *ticket*: how many points reached that bucket before it.
    tickets: Field<(i32, i32)>,
    /// The indices, bucket by bucket, in the order of their tickets.
    arrivals: Field<i32>,
    offsets: PrefixSum<i32>,
    cells: HashedCells,
    pub(super) radius: f32,
}

/// The hash from cells to buckets. A row of cells along Z maps to consecutive buckets, from the hash of the row on, so
/// a query reads each row as one range.
#[derive(Element, Clone, Copy, Debug)]
struct HashedCells {
    per_length: f32,
    bucket_bits: u32,
}

#[func]
impl HashedCells {
    fn cell_at(self, position: Vec3) -> IVec3 {
        (position * self.per_length).floor().as_ivec3().clamp(IVec3::splat(-LAST_CELL), IVec3::splat(LAST_CELL))
    }

    fn bucket_of(self, row: IVec2, z: i32) -> i32 {
        let hash = (row.x as u32).wrapping_mul(0xC13F_A9A9).wrapping_add((row.y as u32).wrapping_mul(0x9E37_79B9));
        ((hash >> (32 - self.bucket_bits)).wrapping_add(z as u32) & ((1 << self.bucket_bits) - 1)) as i32
    }
}

impl<P: Position> NeighbourGrid<P> {
    /// An empty grid with room for `capacity` points, which finds those within `radius`.
    #[track_caller]
    pub fn new(device: &Device, capacity: i32, radius: f32) -> Result<Self, Error> {
        let capacity = checked_capacity(capacity)?;
        if !(1e-18..=1e18).contains(&radius) {
            return Err(Error::Shape(format!("a neighbour grid's radius must be from 1e-18 to 1e18, but is {radius}")));
        }
        // There are at least 16 buckets, so that the range of one query cannot wrap all the way round.
        let bucket_bits = (capacity as u32).next_power_of_two().ilog2().clamp(4, 29);
        let starts = (1 << bucket_bits) + 1;
        Ok(Self {
            points: Field::zeros(device, capacity)?,
            starts: Field::zeros(device, starts)?,
            tickets: Field::zeros(device, capacity)?,
            arrivals: Field::zeros(device, capacity)?,
            offsets: PrefixSum::new(device, starts)?,
            cells: HashedCells { per_length: (radius * MARGIN).recip(), bucket_bits },
            radius,
        })
    }

    pub(super) fn bucket_at(&self, position: P) -> usize {
        let cell = self.cells.cell_at(position.in_three_axes());
        self.cells.bucket_of(cell.xy(), cell.z) as usize
    }
}

#[func]
impl<P: Position> NeighbourGrid<P> {
    /// Replaces the grid's points by a copy of `positions`.
    pub fn build<S: Sequence<P>>(&mut self, positions: &S) {
        build_neighbour_grid(self, positions);
    }

    /// In a kernel, replaces the grid's points by `position(i)` over `0..len`. That is called twice
    /// for each, and must give the same both times.
    pub fn build_with(&mut self, len: i32, position: impl Fn(i32) -> P) {
        self.build_from(0, len, position);
    }

    fn build_from(&mut self, first: i32, len: i32, position: impl Fn(i32) -> P) {
        let Self { points, starts, tickets, arrivals, offsets, cells, .. } = self;
        require_room(len, points.len());
        for bucket in par(&starts) {
            starts[bucket] = 0;
        }
        for i in par(0..len) {
            let cell = cells.cell_at(position(first + i).in_three_axes());
            let bucket = cells.bucket_of(cell.xy(), cell.z);
            tickets[i] = (bucket, atomic_add(&mut starts[bucket], 1));
        }
        offsets.run(starts);
        for i in par(0..len) {
            let (bucket, ticket) = tickets[i];
            arrivals[starts[bucket] + ticket] = i;
        }
        // Tickets depend on the timing of threads. Sorting each bucket by index makes sums over neighbours the same in
        // every run.
        for i in par(0..len) {
            let (bucket, mut place) = tickets[i];
            let (start, end) = (starts[bucket], starts[bucket + 1]);
            if end - start <= MOST_ORDERED {
                place = 0;
                for other in start..end {
                    place += (arrivals[other] < i) as i32;
                }
            }
            points[start + place] = (position(first + i), first + i);
        }
    }

    /// In a kernel, calls `visit` once with the index and the position of each point whose distance
    /// from `centre` is at most the radius. A point at `centre` is among them.
    pub fn for_each_near(&self, centre: P, mut visit: impl FnMut(i32, P)) {
        let (cells, reach, total) = (self.cells, self.radius * MARGIN, self.starts[self.starts.len() - 1]);
        let (middle, radius) = (centre.in_three_axes(), self.radius);
        let low = cells.cell_at((centre - reach).in_three_axes());
        let high = cells.cell_at((centre + reach).in_three_axes());
        let are_rows_apart = cells.bucket_bits >= BITS_THAT_PART_ROWS && (high - WIDEST_QUERY).cmple(low).all();
        let (mut row, mut skipped) = (low.xy(), 0);
        // Most candidates are too far away. They are sifted first, so that the lanes of a vector or a warp then each have a
        // point to visit.
        while row.x <= high.x {
            let (mut firsts, mut masks, mut kept, mut round) = ([0; RUNS], [0_u32; RUNS], 0_u32, 0);
            while (round < RUNS as u32) & (row.x <= high.x) {
                let (first, last) = (cells.bucket_of(row, low.z), cells.bucket_of(row, high.z));
                let start = self.starts[first] + skipped;
                let left = self.starts[last + 1] + if last < first { total } else { 0 } - start;
                // A row that wraps around goes on at the first point, with a run of its own.
                let place = if start < total { start } else { start - total };
                let len = left.min(total - place).min(u32::BITS as i32);
                let mut near = self.sift(place, len, |point| point.distance_squared(middle) <= radius * radius);
                // If another row of this query hashes to the same buckets, testing the row keeps a point from being
                // visited twice.
                if !are_rows_apart {
                    near &= self.sift(place, len, |point| cells.cell_at(point).xy() == row);
                }
                (firsts[kept as usize], masks[kept as usize]) = (place, near);
                (kept, round) = (kept + u32::from(near != 0), round + 1);
                let next = if row.y < high.y { row + IVec2::Y } else { ivec2(row.x + 1, low.y) };
                (row, skipped) = if len < left { (row, skipped + len) } else { (next, 0) };
            }
            let (mut run, mut first, mut near) = (0, 0, 0_u32);
            while (near != 0) | (run < kept) {
                if near == 0 {
                    (first, near, run) = (firsts[run as usize], masks[run as usize], run + 1);
                }
                let (position, index) = self.points[first + near.trailing_zeros() as i32];
                near &= near - 1;
                visit(index, position);
            }
        }
    }

    /// A bit for each point of a run of up to 32, which is set if the point passes `test`.
    fn sift(&self, first: i32, len: i32, test: impl Fn(Vec3) -> bool) -> u32 {
        let mut passed = 0;
        for place in (first..first + len).rev() {
            passed = 2 * passed + u32::from(test(self.points[place].0.in_three_axes()));
        }
        passed
    }
}

#[kernel]
fn build_neighbour_grid<P: Position, S: Sequence<P>>(grid: &mut NeighbourGrid<P>, positions: &S) {
    let (first, len) = positions.first_and_len();
    grid.build_from(first, len, |i| positions[i]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ndrange;

    /// The hash is linear, so the distance between two rows' buckets depends on where they are by at most one. More bits
    /// only multiply that distance.
    #[test]
    fn the_rows_of_a_query_are_apart() {
        let cells = HashedCells { per_length: 1.0, bucket_bits: BITS_THAT_PART_ROWS };
        for row in ndrange(IVec2::splat(-WIDEST_QUERY), IVec2::splat(WIDEST_QUERY + 1)) {
            assert!(row == IVec2::ZERO || cells.bucket_of(row, 0) > WIDEST_QUERY + 1, "{row}");
            assert!(cells.bucket_of(row, 0) < (1 << BITS_THAT_PART_ROWS) - WIDEST_QUERY - 1, "{row}");
        }
    }
}
