//! The solver that is exported: a dam break by the moving least squares material point method (MLS-MPM).
//!
//! Particles carry the water. In each step they hand their momentum to a grid, where gravity, the
//! walls and the pointer act on it, and then take it back. Lengths are in cells and time in seconds.

use bevy::prelude::*;
use bevy_eddy::prelude::*;

pub(crate) const TANK: Vec2 = vec2(160.0, 90.0);
/// The grid reaches this far into each wall.
const WALL: i32 = 2;
pub(crate) const DAM: Vec2 = vec2(62.0, 58.0);
const GRAVITY: f32 = 140.0;
const SPEED_OF_SOUND: f32 = 450.0;
/// The web page takes 16 steps in each sixtieth of a second.
const DT: f32 = 1.0 / 60.0 / 16.0;

#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Particle {
    pub(crate) position: Vec2,
    pub(crate) velocity: Vec2,
    /// How much water is around it: 1 inside the body, and near 0 in spray.
    density: f32,
    /// 1 at rest, and less under pressure.
    volume: f32,
    /// The gradient of the velocity.
    affine: Mat2,
}

#[derive(Element, Clone, Copy, Default)]
pub(crate) struct Node {
    /// The momentum while particles add to it, and then the velocity.
    flow: Vec2,
    pub(crate) mass: f32,
}

#[derive(KernelArg)]
pub(crate) struct Fluid {
    pub(crate) particles: Field<Particle>,
    pub(crate) grid: Field2<Node>,
    /// A cell full of water has a mass of 1.
    pub(crate) particle_mass: f32,
}

/// The pointer, which drags the water along.
#[derive(KernelArg, Default)]
pub(crate) struct Spoon {
    position: Vec2,
    velocity: Vec2,
}

/// One of the 3×3 nodes around a position: its cell, the way to it, and its quadratic B-spline weight.
#[func]
fn neighbour(position: Vec2, offset: IVec2) -> (IVec2, Vec2, f32) {
    let nearest = (position + 0.5).as_ivec2();
    let d = position - nearest.as_vec2();
    let weights = [0.5 * (0.5 - d) * (0.5 - d), 0.75 - d * d, 0.5 * (0.5 + d) * (0.5 + d)];
    (
        nearest + offset + WALL,
        offset.as_vec2() - d,
        weights[(offset.x + 1) as usize].x * weights[(offset.y + 1) as usize].y,
    )
}

#[func]
fn particles_to_grid(Fluid { particles, grid, particle_mass }: &mut Fluid) {
    for cell in par(&grid) {
        grid[cell] = Node::default();
    }
    for i in par(&particles) {
        let p = particles[i];
        let pressure = SPEED_OF_SOUND * SPEED_OF_SOUND * (1.0 - p.volume);
        let affine = p.affine + Mat2::from_diagonal(Vec2::splat(4.0 * DT * pressure));
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            let (cell, way, weight) = neighbour(p.position, offset);
            let mass = weight * *particle_mass;
            // Many particles share a node, so these sums are atomic.
            grid[cell].flow += mass * (p.velocity + affine * way);
            grid[cell].mass += mass;
        }
    }
}

#[func]
fn apply_forces(grid: &mut Field2<Node>, spoon: &Spoon) {
    for cell in par(&grid) {
        let (node, position) = (&mut grid[cell], (cell - WALL).as_vec2());
        let mut velocity = node.flow / node.mass.max(1e-9) - Vec2::Y * GRAVITY * DT;
        let grip = (1.0 - position.distance(spoon.position) / 10.0).max(0.0) * spoon.velocity.length().min(100.0);
        velocity = velocity.lerp(spoon.velocity, grip * DT);
        // Water slides along a wall and can leave it, but cannot enter it.
        velocity = Vec2::select(position.cmple(Vec2::ZERO), velocity.max(Vec2::ZERO), velocity);
        node.flow = Vec2::select(position.cmpge(TANK), velocity.min(Vec2::ZERO), velocity);
    }
}

#[func]
fn grid_to_particles(grid: &Field2<Node>, particles: &mut Field<Particle>) {
    for i in par(&particles) {
        let p = &mut particles[i];
        let (mut velocity, mut affine, mut density) = (Vec2::ZERO, Mat2::ZERO, 0.0);
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            let (cell, way, weight) = neighbour(p.position, offset);
            velocity += weight * grid[cell].flow;
            affine += (4.0 * weight * grid[cell].flow).outer(way);
            density += weight * grid[cell].mass;
        }
        // Leaning on the measured density keeps the volume from drifting. Water takes no tension.
        let volume = (p.volume * (1.0 + DT * affine.trace())).lerp(1.0 / density.max(0.97), 0.004).min(1.0);
        let position = (p.position + velocity * DT).clamp(Vec2::ZERO, TANK);
        *p = Particle { position, velocity, density, volume, affine };
    }
}

#[func]
pub(crate) fn step(fluid: &mut Fluid, spoon: &Spoon) {
    particles_to_grid(fluid);
    apply_forces(&mut fluid.grid, spoon);
    grid_to_particles(&fluid.grid, &mut fluid.particles);
}

/// Spreads the particles over a block in the corner, almost evenly.
#[kernel]
pub(crate) fn fill_dam(particles: &mut Field<Particle>, size: Vec2) {
    for i in par(&particles) {
        let golden = (i as u32).wrapping_mul(0x9E37_79B9);
        let jitter = uvec2(0x85EB_CA6B, 0xC2B2_AE35).wrapping_mul(UVec2::splat(golden ^ (golden >> 15)));
        let even = vec2(golden as f32 / u32::MAX as f32, i as f32 / particles.len() as f32);
        let position = even * size + 0.5 * jitter.as_vec2() / u32::MAX as f32;
        particles[i] = Particle { position, density: 1.0, volume: 1.0, affine: Mat2::ZERO, ..default() };
    }
}

impl Fluid {
    /// With few particles the dam shrinks, so that each cell still has four.
    pub(crate) fn new(device: &Device, count: i32) -> Result<Self> {
        let size = DAM * (count as f32 / 4.0 / DAM.element_product()).sqrt().min(1.0);
        let mut particles = Field::zeros(device, count)?;
        fill_dam(&mut particles, size);
        let grid = Field2::zeros(device, TANK.as_ivec2() + 2 * WALL + 1)?;
        Ok(Self { particles, grid, particle_mass: size.element_product() / count as f32 })
    }
}
