//! What sensors and probes read, and how full a sparse grid is.

use super::*;
use crate::solver::Tally;

#[kernel(lazy)]
pub(super) fn count_cells(grid: &Grid<Node>, tally: &mut Global<Tally>) {
    for _ in par(&grid) {
        tally.cells += 1;
    }
}

#[kernel(lazy)]
pub(super) fn gauge(particles: &List<Particle>, stage: &mut Stage) {
    for i in par(&particles) {
        let Particle { position, velocity, matter, .. } = particles[i];
        for row in 0..stage.sensors.len() {
            if stage.sensors[row].contains(lift(position), &stage.samples) {
                let gauge = &mut stage.gauges[row];
                gauge.count += 1;
                gauge.density += matter.density;
                gauge.flow += matter.density * lift(velocity);
            }
        }
    }
}

/// Goes up from each point that is in fluid, and down from any other, to where the fluid takes half of the room.
#[kernel(lazy)]
pub(super) fn sound(simulation: &Simulation, stage: &mut Stage) {
    let Simulation { grid, extent, .. } = simulation;
    let (floor, ceiling) = (MARGIN as f32, (grid.shape().y - 1 - MARGIN) as f32);
    for row in par(&stage.soundings) {
        let start = on_grid(lower(stage.soundings[row].point), *extent);
        let (mut height, (mut excess, velocity)) = (start.y, blend(simulation, start));
        let is_under = excess > 0.0;
        let (mut depth, step) = (None, if is_under { 0.5 } else { -0.5 });
        while depth.is_none() && (is_under || height > floor) {
            let next = (height + step).clamp(floor, ceiling);
            let next_excess = blend(simulation, start.with_y(next)).0;
            if (next_excess > 0.0) != is_under {
                depth = Some((height.lerp(next, excess / (excess - next_excess)) - start.y) * extent.cell);
            } else if is_under && next == ceiling {
                depth = Some((ceiling - start.y) * extent.cell);
            }
            (height, excess) = (next, next_excess);
        }
        stage.soundings[row].depth = depth;
        stage.soundings[row].velocity = if is_under { lift(velocity) } else { Vec3::ZERO };
    }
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
