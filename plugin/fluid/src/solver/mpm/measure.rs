//! What sensors read, and how full a sparse grid is.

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
