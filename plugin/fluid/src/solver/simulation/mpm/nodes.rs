//! What acts on the grid: gravity, force fields, colliders and the volume's sides.

use super::*;
use crate::solver::MARGIN;
use crate::solver::bodies::Bodies;
use crate::solver::nearby::distance_within_walls;

/// A collider holds the nodes that are nearer to it than this, in cells. A free node on its surface would have
/// particles on one side only, and could not balance any pressure.
const SKIN: f32 = 0.75;
/// Every node of a particle that touches a collider is within this many cells of the collider.
const CLEAR: f32 = 2.75;
/// The shear stress of a turbulent flow along a smooth wall is this times the density and the square of the speed.
const SKIN_FRICTION: f32 = 0.003;
/// The pressure of the particles next to a wall is not quite right for their depth. At least this share of the wall's
/// friction always applies, which keeps that error from driving a current along the wall.
const LEAST_GRIP: f32 = 0.03;
/// A reservoir speeds up a node that has little fluid by at most this many times as much as a full one.
const MOST_THINNING: f32 = 3.0;

#[func]
pub(super) fn update(grid: &mut Grid<Node>, stage: &mut Stage, extent: Extent, substeps: Substeps) {
    let (last, top_speed) = (grid.shape() - 1, Vector::splat(substeps.top_speed));
    let cell_volume = Vector::splat(extent.cell).element_product();
    // A node on a wall has half a cell of fluid.
    let drag = 2.0 * SKIN_FRICTION * substeps.dt / extent.cell;
    let fall = lower(substeps.gravity) * substeps.dt;
    // Forces have a loop of their own, because the main loop already binds as many buffers as a GPU may allow.
    if !stage.forces.is_empty() {
        for cell in par(&grid) {
            let Node { fill, mass, flow, .. } = grid[cell];
            if fill >= 1e-9 {
                let (point, mut velocity) = (lift(position_of(to_vector(cell), extent)), lift(flow / mass + fall));
                for row in 0..stage.forces.len() {
                    velocity = stage.pushed_by(row, velocity, point, extent, substeps.dt);
                }
                grid[cell].flow = (lower(velocity) - fall) * mass;
            }
        }
    }
    let Bodies { bins, still, colliders, contacts, .. } = &mut stage.bodies;
    for cell in par(&grid) {
        let Node { fill, mass, grip, flow, materials, .. } = grid[cell];
        if fill < 1e-9 {
            continue;
        }
        let (point, grip) = (lift(position_of(to_vector(cell), extent)), (grip / fill).max(LEAST_GRIP));
        let mut velocity = (flow / mass + fall).clamp(-top_speed, top_speed);

        let (mut clearance, mut open) = (CLEAR, between_walls(to_vector(cell), extent));
        bins.for_each_around(point, still.len(), colliders.len(), |row| {
            let collider = &colliders[row];
            if !collider.region.is_near(point, CLEAR * extent.cell) || !collider.materials.covers(materials) {
                return;
            }
            let (distance, normal) = distance_within_walls(&collider.region, point, &stage.samples, extent, true);
            let (distance, normal) = (distance / extent.cell, lower(normal).normalize_or_zero());
            (clearance, open) = (clearance.min(distance), open * open_share(distance));
            if distance < SKIN {
                // Fluid that has come from behind this node is on the far side of a thin wall.
                let is_behind = grid[(cell - to_cell(normal.round())).clamp(Cell::ZERO, last)].fill > fill;
                let arm = point - collider.pivot;
                let relative = velocity - lower(collider.velocity.at(arm).linear);
                if is_behind || relative.dot(normal) < 0.0 {
                    let lost = relative - slide(relative, normal, collider.friction * grip, drag);
                    contacts[row].add(arm, lift(mass * cell_volume * lost), lift(lost), mass * cell_volume);
                    velocity -= lost;
                }
            }
        });

        for axis in 0..AXES {
            let (below, above) = (cell[axis] - MARGIN, last[axis] - MARGIN - cell[axis]);
            let (side, sides) = (if below <= above { 2 * axis } else { 2 * axis + 1 }, substeps.sides);
            if sides.is_open(side) {
                let (inside, head) = (below.min(above), (sides.levels[side] - point.y).max(0.0) / extent.cell);
                if inside.abs() <= 1 && head > 0.0 {
                    let area = open / open_share(inside as f32);
                    let outer = grid[cell + (inside + 1) * to_cell(direction(side))].fill;
                    velocity -= direction(side) * (head * fall.y.abs() * exposure(inside, area, fill, outer));
                }
            } else if below <= 0 && velocity[axis] < 0.0 || above <= 0 && velocity[axis] > 0.0 {
                let mut normal = Vector::ZERO;
                normal[axis] = 1.0;
                velocity = slide(velocity, normal, substeps.wall_friction * grip, drag);
            }
        }
        let node = &mut grid[cell];
        (node.flow, node.crowd, node.clearance) = (velocity.clamp(-top_speed, top_speed), fill + 1.0 - open, clearance);
    }
}

/// The area of a side on which a reservoir presses for a node, divided by the node's `fill`.
///
/// The node is `inside` cells from the side, from -1 to 1. Those three nodes share the side's open `area` by their
/// weights there, which are 1/8, 3/4 and 1/8. The one outside, whose fill is `outer`, is often empty, and the one on the
/// side then takes its share too.
#[func]
fn exposure(inside: i32, area: f32, fill: f32, outer: f32) -> f32 {
    let of_outer = 0.125 * area.min(outer / open_share(-1.0));
    let share = match inside {
        -1 => of_outer,
        0 => 0.875 * area - of_outer,
        _ => 0.125 * area,
    };
    share / fill.max(if inside < 0 { 0.0 } else { area * open_share(inside as f32) / MOST_THINNING })
}

/// What is left of a velocity against a wall, with Coulomb's friction and a drag that grows with the speed.
#[func]
fn slide(velocity: Vector, normal: Vector, friction: f32, drag: f32) -> Vector {
    let along = velocity.reject_from_normalized(normal);
    let speed = along.length().max(1e-12);
    along * (1.0 - friction * velocity.dot(normal).abs() / speed - drag * speed).max(0.0)
}
