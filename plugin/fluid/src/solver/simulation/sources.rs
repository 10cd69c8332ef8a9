//! Adding particles, and taking them away.

use super::*;
use crate::shape::Region;
use crate::solver::Tally;

/// How often an emitter looks for a free place for a particle.
const TRIES: i32 = 32;
/// Steps along each axis that spread points evenly, as shares of 2³².
const SPREAD: UVec3 = uvec3(0xD1B5_4A33, 0xABC9_8389, 0x8CB9_2BA7);
/// Where a particle is put to be taken away.
const GONE: f32 = f32::MAX;

/// Puts particles on a lattice, where there is no fluid and no collider yet.
#[kernel(lazy)]
pub(super) fn fill<P: Carrier, G: Medium>(
    particles: &mut List<P>,
    grid: &G,
    stage: &mut Stage,
    source: Source,
    extent: Extent,
) {
    let (spacing, half) = (extent.cell / PER_CELL as f32, lower(extent.half));
    let on_lattice = |point: Vec3| to_cell((lower(point).clamp(-half, half) + half) / spacing + 0.5);
    let (centre, reach) = (source.region.centre, source.region.reach(extent));
    for site in par(ndrange(on_lattice(centre - reach), on_lattice(centre + reach))) {
        let position = (to_vector(site) + 0.5) * spacing - half;
        if !grid.is_taken(lift(position), extent) && is_free(position, &source.region, stage) {
            // A perfect lattice would fall in streaks.
            add(particles, &mut stage.tally, position + 0.1 * spacing * (random::<Vector>() - 0.5), &source);
        }
    }
}

#[kernel(lazy)]
pub(super) fn emit<P: Carrier>(
    particles: &mut List<P>,
    stage: &mut Stage,
    source: Source,
    extent: Extent,
    row: u32,
    first: u32,
    count: i32,
) {
    let region = source.region;
    for number in par(0..count) {
        let mut unit = SPREAD.wrapping_mul(UVec3::splat(first.wrapping_add(number as u32))).as_vec3() / u32::MAX as f32;
        for attempt in 1..=TRIES {
            let point = region.centre + region.axes * (region.bounds(extent) * (2.0 * unit - 1.0));
            if extent.contains(point) && region.contains(point, &stage.samples) && !stage.is_in_collider(point, 0.0) {
                add(particles, &mut stage.tally, lower(point), &source);
                break;
            } else if attempt == TRIES {
                stage.tally.blocked = stage.tally.blocked.max(row + 1);
            }
            unit = random();
        }
    }
}

/// It goes through all colliders, since a fill's loop has no buffer left for their bins.
#[func]
fn is_free(position: Vector, region: &Region, stage: &Stage) -> bool {
    let mut is_free = region.contains(lift(position), &stage.samples);
    for row in 0..stage.bodies.colliders.len() {
        is_free = is_free && !stage.bodies.colliders[row].region.contains(lift(position), &stage.samples);
    }
    is_free
}

#[func]
fn add<P: Carrier>(particles: &mut List<P>, tally: &mut Global<Tally>, position: Vector, source: &Source) {
    let (velocity, mut matter) = (source.velocity, source.matter);
    let grain = match matter.kind {
        FluidKind::Sand => 0.5,
        FluidKind::Snow => 0.15,
        FluidKind::Liquid | FluidKind::Jelly => 0.0,
    };
    matter.color *= Vec3::splat(1.0 - grain * random::<f32>()).extend(1.0);
    if particles.try_push(P::new(Parcel { position: lift(position), velocity, crowd: 1.0, matter })).is_some() {
        tally.added += 1;
    } else {
        tally.refused += 1;
    }
}

#[kernel(lazy)]
pub(super) fn note_starts<P: Carrier>(starts: &mut Field<Vec3>, particles: &List<P>) {
    for i in par(&particles) {
        starts[i] = particles[i].parcel().position;
    }
}

/// Takes away each particle that has been in a drain anywhere on the line from its start.
#[kernel(lazy)]
pub(super) fn drain<P: Carrier>(particles: &mut List<P>, stage: &mut Stage, starts: &Field<Vec3>, extent: Extent) {
    let before = particles.len();
    for i in par(&particles) {
        let end = particles[i].parcel().position;
        let (back, length) = (starts[i] - end).normalize_and_length();
        for row in 0..stage.drains.len() {
            let (drain, mut way) = (&stage.drains[row], 0.0);
            // No drain is thinner than a cell.
            while way <= length && drain.is_near(end + way * back, length - way) {
                let distance = drain.distance(end + way * back, &stage.samples).0;
                if distance <= 0.0 {
                    particles[i].set_position(Vec3::splat(GONE));
                    break;
                }
                way += distance.max(0.25 * extent.cell);
            }
        }
    }
    particles.retain(|particle| particle.parcel().position.x != GONE);
    stage.tally.drained = (before - particles.len()) as u32;
}

/// Unlike the same call in host code, it does not wait.
#[kernel(lazy)]
pub(super) fn clear<P: Element>(particles: &mut List<P>) {
    particles.clear();
}
