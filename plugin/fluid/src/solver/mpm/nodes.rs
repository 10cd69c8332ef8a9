//! What acts on the grid: gravity, force fields, colliders and the volume's walls.

use super::*;
use crate::shape::{Region, Sample};
use crate::solver::{Force, Wrench};

/// A node is held by a collider that is nearer than this, in cells. A free node on the surface would have particles
/// on one side only, and could balance no pressure.
const SKIN: f32 = 0.75;
/// No node of a particle that touches a collider is farther from it than this, in cells.
const CLEAR: f32 = 2.75;
/// A gap between a collider and a wall that is narrower than this is shut, with the collider's section at the second
/// distance from the wall. Both are in cells.
const SEALED: f32 = 0.75;
const SECTION: f32 = 1.5;
/// The shear stress of a turbulent flow along a smooth wall, over its density and the square of its speed.
const SKIN_FRICTION: f32 = 0.003;
/// The pressure of the particles next to a wall is not quite that of their depth. This share of the wall's friction
/// keeps the difference from driving a current along it.
const LEAST_GRIP: f32 = 0.03;

#[func]
pub(super) fn update(grid: &mut Grid<Node>, stage: &mut Stage, extent: Extent, substeps: Substeps) {
    let (last, top_speed) = (grid.shape() - 1, Vector::splat(substeps.top_speed));
    let (colliders, contacts) = (&stage.bodies.colliders, &mut stage.bodies.contacts);
    let still = stage.bodies.still.len();
    let cell_volume = Vector::splat(extent.cell).element_product();
    // A node on a wall has half a cell of fluid.
    let drag = 2.0 * SKIN_FRICTION * substeps.dt / extent.cell;
    let fall = lower(substeps.gravity) * substeps.dt;
    // The next loop has as many buffers as a GPU may allow.
    if !stage.forces.is_empty() {
        for cell in par(&grid) {
            let Node { fill, mass, flow, .. } = grid[cell];
            if fill >= 1e-9 {
                let (point, mut velocity) = (lift(position_of(to_vector(cell), extent)), flow / mass + fall);
                for row in 0..stage.forces.len() {
                    velocity = pushed(velocity, point, &stage.forces[row], &stage.samples, extent, substeps.dt);
                }
                grid[cell].flow = (velocity - fall) * mass;
            }
        }
    }
    for cell in par(&grid) {
        let Node { fill, mass, grip, flow, .. } = grid[cell];
        if fill < 1e-9 {
            continue;
        }
        let (point, grip) = (lift(position_of(to_vector(cell), extent)), (grip / fill).max(LEAST_GRIP));
        let mut velocity = (flow / mass + fall).clamp(-top_speed, top_speed);

        let (mut clearance, mut open) = (CLEAR, between_walls(cell, last));
        let (first, end) = stage.bodies.bins.around(point);
        for place in first..end + colliders.len() - still {
            let row = if place < end { stage.bodies.bins.row(place) } else { still + place - end };
            let collider = &colliders[row];
            if !collider.region.is_near(point, CLEAR * extent.cell) {
                continue;
            }
            let (distance, normal) = distance_within_walls(&collider.region, point, &stage.samples, extent);
            let (distance, normal) = (distance / extent.cell, lower(normal).normalize_or_zero());
            (clearance, open) = (clearance.min(distance), open * open_share(distance));
            if distance < SKIN {
                // Fluid that has come from behind this node is on the far side of a thin wall.
                let is_behind = grid[(cell - to_cell(normal.round())).clamp(Cell::ZERO, last)].fill > fill;
                let arm = point - collider.pivot;
                let relative = velocity - lower(collider.velocity.linear + collider.velocity.angular.cross(arm));
                if is_behind || relative.dot(normal) < 0.0 {
                    let lost = relative - slide(relative, normal, collider.friction * grip, drag);
                    let (contact, mass) = (&mut contacts[row], mass * cell_volume);
                    contact.impulse += Wrench { linear: lift(mass * lost), angular: arm.cross(lift(mass * lost)) };
                    contact.mass += mass;
                    contact.inertia += mass * arm.cross(lift(lost.normalize_or_zero())).length_squared();
                    velocity -= lost;
                }
            }
        }

        for axis in 0..AXES {
            let (below, above) = (cell[axis] - MARGIN, last[axis] - MARGIN - cell[axis]);
            if below <= 0 && velocity[axis] < 0.0 || above <= 0 && velocity[axis] > 0.0 {
                let mut normal = Vector::ZERO;
                normal[axis] = 1.0;
                velocity = slide(velocity, normal, substeps.wall_friction * grip, drag);
            }
        }
        let node = &mut grid[cell];
        (node.flow, node.crowd, node.clearance) = (velocity.clamp(-top_speed, top_speed), fill + 1.0 - open, clearance);
    }
}

/// As [`Region::distance`], but a face that lies against a wall of the volume is no way out. Fluid would otherwise slide
/// along such a face, and so through a dam that ends at the wall. There the shape is taken as it is a little further in.
#[func]
fn distance_within_walls(region: &Region, point: Vec3, samples: &Field<Sample>, extent: Extent) -> (f32, Vec3) {
    let (distance, normal) = region.distance(point, samples);
    let surface = point - distance * normal;
    let is_towards_wall = (normal * surface.signum()).cmpgt(Vec3::splat(0.3));
    if (is_towards_wall & surface.abs().cmpgt(extent.half - SEALED * extent.cell)).any() {
        let inner = (extent.half - SECTION * extent.cell).max(Vec3::ZERO);
        let further_in = region.distance(point.clamp(-inner, inner), samples);
        if further_in.0 < distance.max(0.0) + 0.01 * extent.cell {
            return further_in;
        }
    }
    (distance, normal)
}

#[func]
fn pushed(velocity: Vector, point: Vec3, force: &Force, samples: &Field<Sample>, extent: Extent, dt: f32) -> Vector {
    if !force.region.is_near(point, extent.cell) {
        return velocity;
    }
    let dt = dt * (0.5 - force.region.distance(point, samples).0 / extent.cell).clamp(0.0, 1.0);
    let arm = point - force.region.centre;
    let around = force.swirl.cross(arm).normalize_or_zero() * force.swirl.length();
    let velocity = velocity + lower(force.acceleration + force.radial * arm.normalize_or_zero() + around) * dt;
    velocity.lerp(lower(force.current), force.drag * dt / (1.0 + force.drag * dt))
}

/// What is left of a velocity against a wall, with Coulomb's friction and a drag that grows with the speed.
#[func]
fn slide(velocity: Vector, normal: Vector, friction: f32, drag: f32) -> Vector {
    let along = velocity.reject_from_normalized(normal);
    let speed = along.length().max(1e-12);
    along * (1.0 - friction * velocity.dot(normal).abs() / speed - drag * speed).max(0.0)
}

/// How much of a node's weight lies inside the volume. `last` is the grid's last node.
#[func]
pub(super) fn between_walls(cell: Cell, last: Cell) -> f32 {
    let (distances, mut open) = (to_vector(cell.min(last - cell) - MARGIN), 1.0);
    for axis in 0..AXES {
        open *= open_share(distances[axis]);
    }
    open
}

/// How much of a node's weight lies outside a flat solid that is this many cells away.
#[func]
fn open_share(distance: f32) -> f32 {
    // Particles pack a little more tightly against a solid than they measure.
    let distance = distance - 0.03;
    let (away, rest) = (distance.abs(), (1.5 - distance.abs()).max(0.0));
    let tail = if away < 0.5 { 0.5 - 0.75 * away + away * away * away / 3.0 } else { rest * rest * rest / 6.0 };
    if distance < 0.0 { tail } else { 1.0 - tail }
}
