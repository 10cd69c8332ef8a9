//! The nodes of the finest grid: what the particles give them, which forces act on them, and where the surface is.
//!
//! `Flip::solve` launches the kernels here in each step. `mod.rs` gives the units, and `tiles.rs` explains nodes and
//! their slots. In this file a *level* is the value of a level-set function, and not a level of the multigrid.

use super::room::Fields;
use super::transfer::Splat;
use super::*;

#[derive(Element, Clone, Copy, Default)]
pub(super) struct Node {
    pub cell: Cell,
    /// The share of the space around the node that liquid takes. `mass` is that share times the density, and `room` is
    /// the share that colliders leave free.
    pub fill: f32,
    pub mass: f32,
    pub room: f32,
    pub viscosity: f32,
    pub tension: f32,
    /// A bit for each material around the node. It is filled in only if some collider is a *sieve*, which lets certain
    /// materials through. The node ignores a collider that lets one of these materials through.
    pub materials: u32,
    /// The velocity of the node's particles. `pushed` is the velocity after gravity and forces, and `velocity` is the
    /// one at the end of the step.
    pub old: Vector,
    pub pushed: Vector,
    pub velocity: Vector,
    /// The share of each face that is open to liquid.
    pub faces: [f32; SIDES],
    /// How far a particle here can go in this step before it may meet a collider.
    pub clearance: f32,
    /// The fill divided by the room, blurred a little. It is one half at the surface.
    pub level: f32,
    /// One plus the node's depth under the surface in cells, limited to `0..=2`. Above 1 the node is in the liquid, and
    /// has a pressure.
    pub immersion: f32,
    /// Whether the liquid is separating from a wall or a collider here. Such a node counts as air, so that a negative
    /// pressure cannot make the liquid stick.
    pub is_parting: bool,
    /// The pressure. Before the solve it is the mean of the node's particles.
    pub pressure: f32,
    /// The pressure that surface tension causes just under the surface near the node.
    pub surface_pressure: f32,
    /// The change of velocity that the pressure causes. `known` is 1 along each axis on which an open face determines
    /// that change.
    pub change: Vector,
    pub known: Vector,
    /// The mean of the velocities on the cell's faces, minus the node's own. It is added to the velocity with which
    /// particles move, since only the faces' velocities are free of divergence.
    pub lead: Vector,
    /// How far the particles are moved to even out the density.
    pub shift: Vector,
    /// The shift, extended from the neighbours to nodes that have none of their own.
    pub offset: Vector,
}

/// The weight of each neighbour when the level is blurred.
const BLUR: f32 = 0.125;
/// A body that the game has moved a little leaves a gap. If that counted as air, liquid would rush in and cause a spike
/// of pressure. So a node beside a collider counts as liquid if its pressure exceeds the hydrostatic pressure at this
/// depth, in cells. The shift then fills the gap, and adds no velocity.
const DEEP: f32 = 3.0;
/// A node counts as liquid by the rule of [`DEEP`] only if its level is above this.
const THIN: f32 = 0.05;
/// At this level or above the liquid is being compressed, so [`Node::is_parting`] is cleared. A parting node counts as
/// air, and would have no pressure to resist the compression.
const CROWDED: f32 = 1.1;

/// Starts a step. It turns the weighted sums that the particles have left in `splats` into means, adds gravity, and
/// closes the faces that lie on the volume's walls.
#[kernel(lazy)]
pub(super) fn begin(nodes: &mut Field<Node>, splats: &Field<Splat>, tiles: &Tiles, step: Step) {
    let top_speed = Vector::splat(step.substeps.top_speed);
    for i in par(0..step.end) {
        let (splat, cell) = (splats[i], tiles.cells[i]);
        let (over_fill, over_mass) = (splat.fill.max(1e-12).recip(), splat.mass.max(1e-18).recip());
        let (old, pressure) =
            (splat.flow * over_mass, splat.pressure * over_fill * (step.substeps.dt / step.extent.cell));
        let pushed = (old + step.fall()).clamp(-top_speed, top_speed);
        let (mut faces, mut is_parting) = ([1.0; SIDES], false);
        for (side, face) in faces.iter_mut().enumerate() {
            if step.is_outer(cell, side) && !step.substeps.sides.is_open(side) {
                *face = 0.0;
                is_parting = is_parting || pressure < 0.0 && pushed.dot(direction(side)) < 0.0;
            }
        }
        let node = &mut nodes[i];
        (node.cell, node.fill, node.mass, node.room) = (cell, splat.fill, splat.mass, 1.0);
        (node.viscosity, node.tension) = (splat.viscosity * over_fill, splat.tension * over_fill);
        (node.old, node.pushed, node.faces, node.clearance) = (old, pushed, faces, 1e9);
        (node.is_parting, node.pressure, node.surface_pressure, node.materials) = (is_parting, pressure, 0.0, 0);
    }
}

/// Adds the effect of the game's forces to each node's `pushed`.
///
/// In a pool, the pressure is about to undo the velocity that gravity has just added, so a drag must not act on that
/// part. If it did, the liquid in the drag would weigh less than the liquid around it, and would stand higher.
#[kernel(lazy)]
pub(super) fn apply_forces(nodes: &mut Field<Node>, stage: &Stage, step: Step) {
    let top_speed = Vector::splat(step.substeps.top_speed);
    for i in par(0..step.end) {
        let node = nodes[i];
        let borne = step.fall() * step.in_pool(node.pressure * (step.extent.cell / step.substeps.dt), node.density());
        let (point, mut velocity) = (point_at(to_vector(node.cell), step.extent), lift(node.pushed - borne));
        for row in 0..stage.forces.len() {
            velocity = stage.pushed_by(row, velocity, point, step.extent, step.substeps.dt);
        }
        nodes[i].pushed = (lower(velocity) + borne).clamp(-top_speed, top_speed);
    }
}

/// Sets each node's `level` and `immersion`, and so decides which nodes are liquid. `rows` has the slots of each node's
/// neighbours, where slot 0 means that the cell has no node.
#[kernel(lazy)]
pub(super) fn find_surface(nodes: &mut Field<Node>, rows: &Field<Row>, step: Step) {
    let deep = DEEP * step.substeps.gravity.length().max(EARTH) * step.substeps.dt;
    for i in par(0..step.end) {
        let node = nodes[i];
        let (mut fill, mut room, mut open) = (node.fill, node.room, 0.0);
        for side in 0..SIDES {
            let other = rows[i].links[side];
            if node.faces[side] > 0.0 && !step.is_outer(node.cell, side) {
                fill += BLUR * (nodes[other].fill - node.fill);
                room += BLUR * (if other == 0 { 1.0 } else { nodes[other].room } - node.room);
                open += node.faces[side];
            }
        }
        let level = fill / room.max(0.02);
        let is_pressed = node.clearance < 1.5 && level > THIN && node.pressure > node.density() * deep;
        let immersion = if open == 0.0 { 0.0 } else { 1.0 + depth_at(level).max(if is_pressed { 0.5 } else { -1.0 }) };
        let is_parting = node.is_parting && level < CROWDED;
        (nodes[i].level, nodes[i].is_parting) = (level, is_parting);
        nodes[i].immersion = if is_parting { immersion.min(1.0) } else { immersion };
    }
}

/// The depth in cells, from -1 to 1, at which a node near a flat surface has this level. At a depth s from 0 to 1 the
/// level is 1/2 + 3/4 s - 5/16 s², and above the surface it falls symmetrically. This solves that quadratic for s.
#[func]
pub(super) fn depth_at(level: f32) -> f32 {
    let excess = (level - 0.5).abs().min(0.4375);
    (1.6 * (0.75 - (0.5625 - 1.25 * excess).sqrt())).copysign(level - 0.5)
}

#[func]
impl Node {
    pub fn is_liquid(&self) -> bool {
        self.immersion > 1.0
    }

    pub fn density(&self) -> f32 {
        self.mass / self.fill.max(1e-12)
    }
}

#[func]
impl Fields {
    /// Calls `visit` with the slot and the weight of each node around a position.
    fn for_each_around(&self, position: Vec3, extent: Extent, mut visit: impl FnMut(i32, f32)) {
        for_each_corner(lower(position), extent, |cell, weight| visit(self.tiles.slot(0, cell), weight));
    }
}

#[func]
impl MethodGrid for Fields {
    fn is_taken(&self, position: Vec3, extent: Extent) -> bool {
        let mut fill = 0.0;
        self.for_each_around(position, extent, |slot, weight| fill += weight * self.splats[slot].fill);
        fill >= 0.5
    }

    fn room(&self, position: Vec3, extent: Extent) -> f32 {
        let (mut room, mut weights) = (1e-6, 1e-6);
        if self.extras.colliders {
            self.for_each_around(position, extent, |slot, weight| {
                let weight = weight * f32::from(slot != 0);
                (room, weights) = (room + weight * self.nodes[slot].room, weights + weight);
            });
        }
        room / weights * between_walls(on_grid(lower(position), extent), extent)
    }
}

#[func]
impl FluidGrid for Fields {
    fn reading(&self, position: Vec3, extent: Extent) -> Reading {
        let (mut excess, mut flow, mut mass) = (0.0, Vector::ZERO, 1e-20);
        self.for_each_around(position, extent, |slot, weight| {
            let node = self.nodes[slot];
            excess += weight * depth_at(node.level) * if slot == 0 { 1.0 } else { node.room.max(0.1) };
            (flow, mass) = (flow + weight * node.mass * node.velocity, mass + weight * node.mass);
        });
        Reading { excess, velocity: lift(flow / mass) }
    }
}
