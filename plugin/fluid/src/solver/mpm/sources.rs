//! Adding particles, and taking them away.

use super::*;
use crate::shape::{Region, Sample};
use crate::solver::{Source, Tally};

/// How often an emitter looks for a free place for a particle.
const TRIES: i32 = 32;
/// Steps along each axis that spread points evenly, as shares of 2³².
const SPREAD: UVec3 = uvec3(0xD1B5_4A33, 0xABC9_8389, 0x8CB9_2BA7);

/// Puts particles on a lattice, where there is no fluid and no collider yet.
#[kernel(lazy)]
pub(super) fn fill(simulation: &mut Simulation, stage: &mut Stage, source: Source) {
    let Simulation { particles, grid, extent, .. } = simulation;
    grid.deactivate_all();
    for i in par(&particles) {
        Stencil::around(particles[i].position, *extent).for_each(|cell, weight, _| grid[cell].fill += weight * SHARE);
    }
    let (spacing, half) = (extent.cell / PER_CELL as f32, lower(extent.half));
    let on_lattice = |point: Vec3| to_cell((lower(point).clamp(-half, half) + half) / spacing + 0.5);
    let (centre, reach) = (source.region.centre, source.region.reach(*extent));
    for site in par(ndrange(on_lattice(centre - reach), on_lattice(centre + reach))) {
        let position = (to_vector(site) + 0.5) * spacing - half;
        let mut excess = 0.0;
        Stencil::around(position, *extent).for_each(|cell, weight, _| {
            excess += weight * (grid[cell].fill - 0.5 * nodes::between_walls(cell, grid.shape() - 1));
        });
        if excess < 0.0 && is_free(position, &source.region, stage) {
            // A perfect lattice would fall in streaks.
            add(particles, &mut stage.tally, position + 0.1 * spacing * (random::<Vector>() - 0.5), &source);
        }
    }
}

#[kernel(lazy)]
pub(super) fn emit(simulation: &mut Simulation, stage: &mut Stage, source: Source, row: u32, first: u32, count: i32) {
    let (region, extent) = (source.region, simulation.extent);
    for number in par(0..count) {
        let mut unit = SPREAD.wrapping_mul(UVec3::splat(first.wrapping_add(number as u32))).as_vec3() / u32::MAX as f32;
        for attempt in 1..=TRIES {
            let point = region.centre + region.axes * (region.bounds(extent) * (2.0 * unit - 1.0));
            if extent.contains(point) && is_free(lower(point), &region, stage) {
                add(&mut simulation.particles, &mut stage.tally, lower(point), &source);
                break;
            } else if attempt == TRIES {
                stage.tally.blocked = stage.tally.blocked.max(row + 1);
            }
            unit = random();
        }
    }
}

#[func]
fn is_free(position: Vector, region: &Region, stage: &Stage) -> bool {
    let mut is_free = region.contains(lift(position), &stage.samples);
    for row in 0..stage.bodies.colliders.len() {
        is_free = is_free && !stage.bodies.colliders[row].region.contains(lift(position), &stage.samples);
    }
    is_free
}

#[func]
fn add(particles: &mut List<Particle>, tally: &mut Global<Tally>, position: Vector, source: &Source) {
    let (velocity, mut matter) = (lower(source.velocity), source.matter);
    let grain = match matter.kind {
        FluidKind::Sand => 0.5,
        FluidKind::Snow => 0.15,
        FluidKind::Liquid | FluidKind::Jelly => 0.0,
    };
    matter.color *= Vec3::splat(1.0 - grain * random::<f32>()).extend(1.0);
    let (affine, strain) = (Matrix::ZERO, Matrix::IDENTITY);
    if particles.try_push(Particle { position, velocity, affine, slack: 0.0, crowd: 1.0, strain, matter }).is_some() {
        tally.added += 1;
    } else {
        tally.refused += 1;
    }
}

#[kernel(lazy)]
pub(super) fn drain(simulation: &mut Simulation, stage: &mut Stage) {
    let before = simulation.particles.len();
    simulation.particles.retain(|particle| !is_in_any(particle.position, &stage.drains, &stage.samples));
    stage.tally.drained = (before - simulation.particles.len()) as u32;
}

#[func]
fn is_in_any(position: Vector, regions: &Field<Region>, samples: &Field<Sample>) -> bool {
    let mut is_inside = false;
    for row in 0..regions.len() {
        is_inside = is_inside || regions[row].contains(lift(position), samples);
    }
    is_inside
}

/// Unlike the same call in host code, it does not wait.
#[kernel(lazy)]
pub(super) fn clear(particles: &mut List<Particle>) {
    particles.clear();
}
