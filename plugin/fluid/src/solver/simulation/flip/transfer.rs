//! Transfers momentum from the particles to the nodes and back, with linear weights.

use super::*;

/// How fast a particle loses the part of its velocity that the nodes cannot represent, for each unit of [`Step::pace`].
/// This is the share of the particle-in-cell method (PIC) that is blended into FLIP.
const FORGETTING: f32 = 0.28;
const MOST_FORGETTING: f32 = 0.25;
/// How far particles slide down the density gradient of a clump in a step. This breaks up the clumps that are too small
/// for the shift.
const EASING: f32 = 0.06;
/// A particle whose crowd is below this is above the surface, where the nodes would hold it up.
const HOVERING: f32 = 0.5;
/// Such a particle sinks at up to this share of the speed of a ripple.
const SINKING: f32 = 0.5;
/// Liquids that are mixed within a cell share a velocity, and would never separate. So in a pool a particle rises or
/// sinks through the others. Its speed is this times the speed of a ripple, times the share by which its density
/// differs from theirs.
const PARTING: f32 = 1.6;
/// A particle whose density differs from its surroundings by less than this share counts as being among its own kind.
const UNLIKE: f32 = 0.01;
/// Flow counts as a surge from this share of the speed of a ripple on.
const SURGE_SPEED: f32 = 0.4;
/// A surge must also speed up by at least this share of gravity.
const SURGE_GAIN: f32 = 0.25;

/// What the particles add to a node. Each value is weighted by the fill that its particle contributes.
#[derive(Element, Clone, Copy)]
pub(super) struct Splat {
    pub fill: f32,
    pub mass: f32,
    pub flow: Vector,
    pub pressure: f32,
    pub viscosity: f32,
    pub tension: f32,
}

/// What the particles take from a node.
#[derive(Element, Clone, Copy, Default)]
pub(super) struct Update {
    /// A particle's new velocity is `gain` plus `kept` times its old velocity.
    gain: Vector,
    kept: f32,
    way: Vector,
    pressure: f32,
    crowd: f32,
    /// The crowd without the blur, clamped to at least 1.
    jam: f32,
    clearance: f32,
    density: f32,
}

#[kernel(lazy)]
pub(super) fn to_nodes(
    splats: &mut Field<Splat>,
    particles: &List<Particle>,
    tiles: &Tiles,
    blocks: &Field<[i32; CORNERS]>,
    extent: Extent,
    part: u32,
) {
    splats.deactivate_all();
    for i in par(&particles) {
        let p = particles[i];
        if !p.is_in(part) {
            continue;
        }
        let (first, fraction) = locate(p.position, extent);
        let block = blocks[tiles.slot(0, first)];
        let share = SHARE * f32::from(is_whole(block));
        for (corner, slot) in block.iter().enumerate() {
            let (splat, fill) = (&mut splats[*slot], share * corner_weight(corner as i32, fraction));
            splat.fill += fill;
            splat.mass += fill * p.density;
            splat.flow += fill * p.density * p.velocity;
            splat.pressure += fill * p.pressure;
            splat.viscosity += fill * p.viscosity;
            splat.tension += fill * p.shear * f32::from(!p.kind.is_elastic());
        }
    }
}

/// Tells each node which materials are around it, for the colliders that are sieves.
#[kernel(lazy)]
pub(super) fn note_materials(
    nodes: &mut Field<Node>,
    particles: &List<Particle>,
    tiles: &Tiles,
    blocks: &Field<[i32; CORNERS]>,
    step: Step,
) {
    for i in par(&particles) {
        let block = blocks[tiles.slot(0, locate(particles[i].position, step.extent).0)];
        if particles[i].is_in(step.part) && is_whole(block) {
            for slot in block {
                nodes[slot].materials |= particles[i].id.bit();
            }
        }
    }
}

/// Whether there was room for all nodes around a particle.
#[func]
fn is_whole(block: [i32; CORNERS]) -> bool {
    let mut least = i32::MAX;
    for slot in block {
        least = least.min(slot);
    }
    least > 0
}

/// The share of a particle's own velocity that a step replaces by the velocity of the nodes. This acts like a viscosity
/// of a sixth of that share, in cells and steps.
#[func]
pub(super) fn forgetting(node: &Node, step: Step) -> f32 {
    let capillary = step.substeps.dt * (node.tension / step.extent.cell.powi(3)).sqrt();
    (FORGETTING * step.pace().max(capillary) + viscosity::per_step(node.viscosity, step)).min(MOST_FORGETTING)
}

/// How much a node's mean velocity over the step is below its final velocity, in the cases where that should count.
/// Moving with the mean velocity is exact in a fall or a surge, but it would add energy to every wave. So it applies
/// only in those two cases, and in a fall only gravity counts, and not the forces that make a drop oscillate.
#[func]
fn lag(node: &Node, support: f32, step: Step) -> Vector {
    let (gained, past) =
        (node.velocity - node.old, |value: f32, least: f32| (value / least.max(1e-12) - 1.0).clamp(0.0, 1.0));
    let is_falling = past(0.35 - support, 0.15);
    let is_fast = past(node.velocity.length() * step.substeps.dt / step.extent.cell, SURGE_SPEED * step.pace());
    let is_gaining =
        past(gained.length(), SURGE_GAIN * step.fall().length()) * f32::from(gained.dot(node.velocity) > 0.0);
    0.5 * (is_fast * is_gaining * gained).lerp(step.fall(), is_falling)
}

#[func]
fn update_of(node: &Node, step: Step) -> Update {
    let (top_speed, support) = (Vector::splat(step.substeps.top_speed), step.support(node.velocity - node.pushed));
    let velocity = friction::after_walls(node, support, step).clamp(-top_speed, top_speed);
    let travel = velocity + node.lead / (1.0 + viscosity::per_step(node.viscosity, step)) - lag(node, support, step);
    let (kept, stride) = (1.0 - forgetting(node, step), top_speed * (step.substeps.dt / step.extent.cell));
    Update {
        gain: velocity - kept * node.old,
        kept,
        way: travel.clamp(-top_speed, top_speed) * (step.substeps.dt / step.extent.cell)
            + node.offset.clamp(-stride - 1.0, stride + 1.0),
        pressure: node.pressure * (step.extent.cell / step.substeps.dt),
        crowd: 1.0 - node.room * (1.0 - node.level),
        jam: (node.fill + 1.0 - node.room).clamp(1.0, 3.0),
        clearance: node.clearance,
        density: node.density(),
    }
}

/// Gives the particles their new velocities, and moves them. A particle that may meet a collider is not moved yet, and
/// leaves its move in `ways`.
#[kernel(lazy)]
pub(super) fn to_particles(
    particles: &mut List<Particle>,
    ways: &mut Field<Option<Vector>>,
    updates: &mut Field<Update>,
    nodes: &Field<Node>,
    tiles: &Tiles,
    blocks: &Field<[i32; CORNERS]>,
    step: Step,
) {
    let (extent, top_speed) = (step.extent, Vector::splat(step.substeps.top_speed));
    let (down, (low, high)) = (step.fall().normalize_or_zero() * step.pace(), step.substeps.sides.walls());
    for i in par(0..step.end) {
        updates[i] = update_of(&nodes[i], step);
    }
    for i in par(&particles) {
        let p = &mut particles[i];
        if !p.is_in(0) {
            if step.has.colliders {
                ways[i] = None;
            }
            continue;
        }
        let (first, fraction) = locate(p.position, extent);
        let (block, mut sum, mut jams) = (blocks[tiles.slot(0, first)], Update::default(), [0.0; CORNERS]);
        for (corner, slot) in block.iter().enumerate() {
            let (update, weight) = (updates[*slot], corner_weight(corner as i32, fraction));
            (sum.gain, sum.kept) = (sum.gain + weight * update.gain, sum.kept + weight * update.kept);
            (sum.way, sum.pressure) = (sum.way + weight * update.way, sum.pressure + weight * update.pressure);
            (sum.crowd, sum.clearance) = (sum.crowd + weight * update.crowd, sum.clearance + weight * update.clearance);
            (sum.density, jams[corner]) = (sum.density + weight * update.density, update.jam);
        }
        let (hovering, heavier) =
            (((HOVERING - sum.crowd) / 0.15).clamp(0.0, 1.0), p.density / sum.density.max(1e-12) - 1.0);
        let parting = PARTING * heavier.clamp(-0.5, 0.5) / (1.0 + 10.0 * viscosity::per_step(p.viscosity, step));
        let in_pool = step.in_pool(sum.pressure, p.density);
        let sinking = (SINKING * hovering + parting) * in_pool;
        // A heavy layer on top of a light one is still at first, and must not fall asleep in that state.
        if heavier.abs() > UNLIKE && in_pool > 0.5 {
            let slope = slope_of(block.map(|slot| updates[slot].density), fraction);
            let is_upside_down = slope.dot(down) < -0.7 * slope.length() * down.length();
            p.flags |= u32::from(is_upside_down) * STIRRED;
        }
        let (mut velocity, mut way) =
            (sum.gain + sum.kept * p.velocity, sum.way - EASING * slope_of(jams, fraction) + sinking * down);
        if !is_whole(block) {
            (velocity, way) =
                (p.velocity + step.fall(), (p.velocity + 0.5 * step.fall()) * (step.substeps.dt / extent.cell));
            sum = Update::default();
        }
        // Between the last node and a wall, the speed towards the wall falls to zero.
        let to_wall = (lower(extent.half) - p.position.abs()) * extent.cell.recip();
        if sum.pressure > 0.0 {
            let is_wall = Vector::select(p.position.cmplt(Vector::ZERO), lower(low), lower(high));
            way *= (2.0 * to_wall).clamp(1.0 - is_wall, Vector::ONE);
        }
        (p.velocity, p.pressure, p.crowd) = (velocity.clamp(-top_speed, top_speed), sum.pressure, sum.crowd);
        let may_collide = step.has.colliders && way.length() + collisions::MARGIN > sum.clearance;
        if step.has.colliders {
            ways[i] = if may_collide { Some(way) } else { None };
        }
        if !may_collide {
            p.position += way * extent.cell;
            collisions::keep_within_walls(p, collisions::standoff(i), step);
        }
    }
}
