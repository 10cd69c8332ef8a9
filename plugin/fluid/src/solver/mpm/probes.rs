//! Finding the surface above or below a point. Places are in units of nodes.

use super::*;

/// How far a probe goes up or down at a time.
const STEP: f32 = 0.5;

/// Goes down from each point to the first fluid, and from there up to where that takes half of the room.
#[kernel(lazy)]
pub(super) fn sound(simulation: &Simulation, stage: &mut Stage) {
    let (extent, floor) = (simulation.extent, MARGIN as f32);
    for row in par(&stage.soundings) {
        let start = on_grid(lower(stage.soundings[row].point), extent);
        let (mut at, (mut excess, mut velocity)) = clear_of_colliders(simulation, stage, start);
        if excess <= 0.0 {
            (at, velocity) = (start, Vector::ZERO);
        }
        while excess <= 0.0 && at.y > floor {
            at.y = (at.y - STEP).max(floor);
            excess = blend(simulation, at).0;
        }
        let depth = if excess > 0.0 {
            Some((surface_above(simulation, stage, at, excess) - start.y) * extent.cell)
        } else {
            None
        };
        stage.soundings[row].depth = depth;
        stage.soundings[row].velocity = lift(velocity);
    }
}

/// The height at which the fluid ends, which is at `start` with this excess.
#[func]
fn surface_above(simulation: &Simulation, stage: &Stage, start: Vector, mut excess: f32) -> f32 {
    let (mut at, ceiling) = (start, (simulation.grid.shape().y - 1 - MARGIN) as f32);
    while at.y < ceiling {
        let (next, (next_excess, _)) = clear_of_colliders(simulation, stage, at.with_y((at.y + STEP).min(ceiling)));
        if next_excess <= 0.0 {
            return at.y.lerp(next.y, excess / (excess - next_excess));
        }
        (at, excess) = (next, next_excess);
    }
    ceiling
}

/// A place and its [`blend`]. For one that a collider keeps dry, that is the nearest free one along x or z, if any is.
#[func]
fn clear_of_colliders(simulation: &Simulation, stage: &Stage, at: Vector) -> (Vector, (f32, Vector)) {
    let (extent, own) = (simulation.extent, blend(simulation, at));
    if own.0 > 0.0 || !is_in_collider(stage, at, extent) {
        return (at, own);
    }
    let mut way = 1.0;
    while way < extent.cells().max_element() as f32 {
        for side in 0..2 * (AXES as i32 - 1) {
            let axis = if side < 2 { Vec3::X } else { Vec3::Z };
            let beside = at + lower(axis) * if side % 2 == 0 { way } else { -way };
            if extent.contains(lift(position_of(beside, extent)).with_y(0.0)) && !is_in_collider(stage, beside, extent)
            {
                return (beside, blend(simulation, beside));
            }
        }
        way += (0.2 * way).max(1.0);
    }
    (at, own)
}

/// Or so near to one that the fluid there says little.
#[func]
fn is_in_collider(stage: &Stage, at: Vector, extent: Extent) -> bool {
    let (point, margin, mut is_inside) = (lift(position_of(at, extent)), 0.5 * extent.cell, false);
    for row in 0..stage.bodies.colliders.len() {
        let region = &stage.bodies.colliders[row].region;
        is_inside = is_inside || region.is_near(point, margin) && region.distance(point, &stage.samples).0 < margin;
    }
    is_inside
}

/// How far the fluid is above half of the room that solids leave, and its velocity, between the nodes.
#[func]
fn blend(simulation: &Simulation, at: Vector) -> (f32, Vector) {
    let (corner, mut excess, mut flow, mut mass) = (to_cell(at), 0.0, Vector::ZERO, 1e-20);
    for cell in ndrange(corner, corner + 2) {
        let (node, weight) = (simulation.grid[cell], (1.0 - (at - to_vector(cell)).abs()).element_product());
        excess += weight * (node.fill - 0.5 * simulation.room_at(cell).max(0.1));
        flow += weight * node.mass * node.flow;
        mass += weight * node.mass;
    }
    (excess, flow / mass)
}
