//! One MLS-MPM step of 65,536 particles on a 256² grid: clear, scatter, grid update, gather.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, noise};

const PARTICLES: usize = 65_536;
const SIDE: i32 = 256;
const WALL: i32 = 3;
const DT: f32 = 1e-4;
const STIFFNESS: f32 = 400.0;

#[derive(Element, Clone, Copy)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
    affine: Mat2,
    volume: f32,
}

#[derive(Element, Clone, Copy, Default)]
struct Node {
    momentum: Vec2,
    mass: f32,
}

#[derive(KernelArg)]
struct Mpm {
    particles: Field<Particle>,
    grid: Field2<Node>,
}

/// The first of the 3×3 nodes around a position, the position from there in cells, and each
/// node's weight along each axis.
#[func]
fn stencil(position: Vec2) -> (IVec2, Vec2, [Vec2; 3]) {
    let corner = (position * SIDE as f32 - 0.5).as_ivec2();
    let local = position * SIDE as f32 - corner.as_vec2();
    let (before, middle, after) = (1.5 - local, local - 1.0, local - 0.5);
    (corner, local, [0.5 * before * before, 0.75 - middle * middle, 0.5 * after * after])
}

#[kernel]
fn step(mpm: &mut Mpm) {
    let Mpm { particles, grid } = mpm;
    let side = SIDE as f32;
    for cell in par(&grid) {
        grid[cell] = Node::default();
    }
    for i in par(&particles) {
        let p = particles[i];
        let (corner, local, weights) = stencil(p.position);
        let pressure = 4.0 * DT * STIFFNESS * side * side * (1.0 - p.volume);
        let affine = p.affine + Mat2::from_diagonal(Vec2::splat(pressure));
        for node in ndrange(IVec2::ZERO, IVec2::splat(3)) {
            let weight = weights[node.x as usize].x * weights[node.y as usize].y;
            grid[corner + node].momentum += weight * (p.velocity + affine * ((node.as_vec2() - local) / side));
            grid[corner + node].mass += weight;
        }
    }
    for cell in par(&grid) {
        let node = &mut grid[cell];
        if node.mass > 0.0 {
            let mut velocity = node.momentum / node.mass;
            velocity.y -= 9.8 * DT;
            for axis in 0..2 {
                if (cell[axis] < WALL && velocity[axis] < 0.0) || (cell[axis] > SIDE - WALL && velocity[axis] > 0.0) {
                    velocity[axis] = 0.0;
                }
            }
            node.momentum = velocity;
        }
    }
    for i in par(&particles) {
        let p = &mut particles[i];
        let (corner, local, weights) = stencil(p.position);
        let (mut velocity, mut affine) = (Vec2::ZERO, Mat2::ZERO);
        for node in ndrange(IVec2::ZERO, IVec2::splat(3)) {
            let share = weights[node.x as usize].x * weights[node.y as usize].y * grid[corner + node].momentum;
            velocity += share;
            affine += 4.0 * side * share.outer(node.as_vec2() - local);
        }
        (p.velocity, p.affine) = (velocity, affine);
        p.position += DT * velocity;
        p.volume *= 1.0 + DT * affine.trace();
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    let random = |i: usize, stream| vec2(noise(2 * i, stream), noise(2 * i + 1, stream));
    let particle = |i| Particle {
        position: random(i, 1) * 0.4 + 0.2,
        velocity: random(i, 2) - 0.5,
        affine: Mat2::ZERO,
        volume: 1.0,
    };
    let particles = Field::from_slice(device, PARTICLES as i32, &Vec::from_iter((0..PARTICLES).map(particle)))?;
    Ok(Box::new(Mpm { particles, grid: Field2::zeros(device, [SIDE, SIDE])? }))
}

impl Workload for Mpm {
    fn checked_steps(&self) -> usize {
        20
    }

    fn step(&mut self) {
        step(self);
    }

    fn output(&self) -> Vec<f32> {
        self.particles.to_vec().iter().flat_map(|particle| particle.velocity.to_array()).collect()
    }
}
