//! Adds and removes the particles that cross the sides of a volume.

use super::*;
use crate::solver::{Reservoir, outwards};

/// A reservoir keeps this many layers of cells beside it full of particles.
const DEPTH: i32 = 2;
/// The share of those particles that can be missing by chance, without being replaced.
const SLACK: f32 = 0.15;

/// A [`Reservoir`] as a kernel's argument. Here a *column* is a line of [`DEPTH`] cells that starts at the reservoir's
/// side and goes inwards.
#[derive(Element, Clone, Copy)]
pub(super) struct Feed {
    outwards: Vector,
    /// The number of columns along each axis.
    columns: Cell,
    height: f32,
    current: Vector,
    matter: Matter,
}

impl Feed {
    pub fn new(&Reservoir { side, height, current, matter }: &Reservoir, extent: Extent) -> Self {
        let mut columns = last_cell(extent) + 1;
        columns[side / 2] = 1;
        columns.y = (((height + extent.half.y) / extent.cell).ceil() as i32).clamp(0, columns.y);
        Self { outwards: lower(outwards(side)), columns, height, current: lower(current), matter }
    }

    pub fn columns(&self) -> i32 {
        self.columns.element_product()
    }

    /// A bound on the particles that the reservoir adds in a tick.
    pub fn arrival(&self) -> Arrival {
        let cells = lift(to_vector(self.columns) + self.outwards.abs());
        Arrival { particles: (DEPTH * self.columns()) as f32 / SHARE, cells }
    }
}

/// What [`feed`] finds out about a column. A *site* is a place on the regular grid on which new particles go.
#[derive(Element, Clone, Copy)]
pub(super) struct Column {
    /// The particles around the column, and the number that there is room for. Both are weighted by distance.
    count: f32,
    room: f32,
    /// A bit for each site that is under the level and outside the colliders, and for each that has a particle.
    free: u32,
    taken: u32,
}

#[func]
impl Feed {
    fn number(&self, column: Cell) -> i32 {
        let mut number = 0;
        for axis in 0..AXES {
            number = number * self.columns[axis] + column[axis];
        }
        number
    }

    /// The distance of a position from the reservoir's side, in cells.
    fn depth(&self, position: Vector, extent: Extent) -> f32 {
        (lower(extent.half).dot(self.outwards.abs()) - position.dot(self.outwards)) / extent.cell
    }

    /// The horizontal direction along the side. It is zero in 2D.
    fn across(&self) -> Vector {
        lower(lift(self.outwards).zyx().abs())
    }

    /// The position of a site. A column's sites are numbered from the side inwards.
    fn place(&self, column: Cell, site: i32, extent: Extent) -> Vector {
        let (half, along) = (lower(extent.half), 1.0 - self.outwards.abs());
        let corner = (to_vector(column) * extent.cell - half) * along + self.outwards * half;
        let within = self.across() * (site >> 1 & 1) as f32 + Vector::Y * (site & 1) as f32;
        let layer = (site >> (AXES as i32 - 1)) as f32;
        corner + ((within + 0.5) * along - (layer + 0.5) * self.outwards) * (extent.cell / PER_CELL as f32)
    }

    /// Calls `visit` with the number and the weight of each column around a position. A column can come more than
    /// once.
    fn for_each_column(&self, position: Vector, extent: Extent, mut visit: impl FnMut(i32, f32)) {
        for_each_corner(position, extent, |cell, weight| {
            if cell.y < self.columns.y {
                visit(self.number(cell.min(self.columns - 1)), weight);
            }
        });
    }
}

/// Tops each column up with as many particles as it has room for under the reservoir's level.
///
/// Particles count with the weights by which a grid sees them. With sharp edges, a column whose particles had gathered
/// just outside it would look empty while the grid found it full. It would be fed in every tick, and the surplus would
/// lift the surface.
#[kernel(lazy)]
pub(super) fn feed(
    particles: &mut List<Particle>,
    columns: &mut Field<Column>,
    stage: &Stage,
    feed: Feed,
    extent: Extent,
) {
    let (along, sites) = (1.0 - feed.outwards.abs(), DEPTH * CORNERS as i32);
    columns.deactivate_all();
    for i in par(&particles) {
        let position = particles[i].position;
        let depth = feed.depth(position, extent);
        if depth < DEPTH as f32 + 0.5 && !particles[i].is_removed() {
            let share = (DEPTH as f32 + 0.5 - depth).min(1.0);
            feed.for_each_column(position, extent, |number, weight| columns[number].count += share * weight);
            let at = (position + lower(extent.half)) * along / extent.cell;
            let column = to_cell(at).min(last_cell(extent));
            if depth < DEPTH as f32 && column.y < feed.columns.y {
                let within = at - to_vector(column);
                let layer = (depth * PER_CELL as f32).max(0.0) as u32;
                let site = layer << (AXES as u32 - 1) | u32::from(within.dot(feed.across()) > 0.5) << 1;
                columns[feed.number(column)].taken |= 1 << (site | u32::from(within.y > 0.5));
            }
        }
    }
    for column in par(ndrange(Cell::ZERO, feed.columns)) {
        let (mut free, mut site) = (0_u32, 0);
        while site < sites {
            let position = feed.place(column, site, extent);
            if position.y < feed.height
                && extent.contains(lift(position))
                && !stage.is_in_collider(lift(position), 0.0, feed.matter.id.bit())
            {
                free |= 1 << site as u32;
                let share = ((feed.height - position.y) * PER_CELL as f32 / extent.cell + 0.5).min(1.0);
                feed.for_each_column(position, extent, |number, weight| columns[number].room += share * weight);
            }
            site += 1;
        }
        columns[feed.number(column)].free = free;
    }
    for column in par(ndrange(Cell::ZERO, feed.columns)) {
        let Column { count, room, free, taken } = columns[feed.number(column)];
        if count < (1.0 - SLACK) * room {
            let mut empty = free & !taken;
            for _ in 0..((room - count + 0.5) as u32).min(empty.count_ones()) {
                let position = feed.place(column, empty.trailing_zeros() as i32, extent);
                let jitter = 0.2 * extent.cell * (random::<Vector>() - 0.5);
                particles.try_push(Particle::new(position + jitter, feed.current, feed.matter, ENTERED));
                empty &= empty - 1;
            }
        }
    }
}

/// Marks the particles that have reached a side which is not a wall.
#[kernel(lazy)]
pub(super) fn let_out(particles: &mut List<Particle>, sides: Sides, extent: Extent) {
    for i in par(&particles) {
        if particles[i].is_in(0) && sides.lets_out(lift(particles[i].position), extent) {
            particles[i].leave();
        }
    }
}
