//! An MLS-MPM step in the dimension of the enclosing module: clear, scatter, grid update, gather.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use super::*;
use crate::measure::{Workload, noise};

const PARTICLES: usize = 65_536;
const WALL: i32 = 3;
const DT: f32 = 1e-4;
const STIFFNESS: f32 = 400.0;

#[derive(Element, Clone, Copy)]
struct Particle {
    position: Vector,
    velocity: Vector,
    affine: Matrix,
    volume: f32,
}

#[derive(Element, Clone, Copy)]
pub struct Node {
    momentum: Vector,
    mass: f32,
}

#[derive(KernelArg)]
struct Mpm {
    particles: Field<Particle>,
    grid: Grid<Node>,
}

/// The first of the nodes around a position, three along each axis, the position from there in
/// cells, and each node's weight along each axis.
#[func]
fn stencil(position: Vector) -> (Cell, Vector, [Vector; 3]) {
    let corner = truncate(position * SIDE as f32 - 0.5);
    let local = position * SIDE as f32 - position_of(corner);
    let (before, middle, after) = (1.5 - local, local - 1.0, local - 0.5);
    (corner, local, [0.5 * before * before, 0.75 - middle * middle, 0.5 * after * after])
}

#[func]
fn weight(weights: [Vector; 3], node: Cell) -> f32 {
    let mut product = 1.0;
    for axis in 0..AXES {
        product *= weights[node[axis] as usize][axis];
    }
    product
}

#[kernel]
fn step(mpm: &mut Mpm) {
    let Mpm { particles, grid } = mpm;
    let side = SIDE as f32;
    grid.deactivate_all();
    for i in par(&particles) {
        let p = particles[i];
        let (corner, local, weights) = stencil(p.position);
        let pressure = 4.0 * DT * STIFFNESS * side * side * (1.0 - p.volume);
        let affine = p.affine + Matrix::from_diagonal(Vector::splat(pressure));
        for node in ndrange(Cell::ZERO, Cell::splat(3)) {
            let weight = weight(weights, node);
            grid[corner + node].momentum += weight * (p.velocity + affine * ((position_of(node) - local) / side));
            grid[corner + node].mass += weight;
        }
    }
    for cell in par(&grid) {
        let node = &mut grid[cell];
        if node.mass > 0.0 {
            let mut velocity = node.momentum / node.mass;
            velocity.y -= 9.8 * DT;
            for axis in 0..AXES {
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
        let (mut velocity, mut affine) = (Vector::ZERO, Matrix::ZERO);
        for node in ndrange(Cell::ZERO, Cell::splat(3)) {
            let share = weight(weights, node) * grid[corner + node].momentum;
            velocity += share;
            affine += 4.0 * side * share.outer(position_of(node) - local);
        }
        (p.velocity, p.affine) = (velocity, affine);
        p.position += DT * velocity;
        p.volume *= 1.0 + DT * affine.trace();
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    on(device, &Layout::new().blocked(16), Grid::zeros(device, [SIDE; AXES])?)
}

/// The workload with its particles in `layout`, on any grid that holds them.
pub fn on(device: &Device, layout: &Layout, grid: Grid<Node>) -> Result<Box<dyn Workload>, Error> {
    let random = |i: usize, stream| Vector::from_array(std::array::from_fn(|axis| noise(AXES * i + axis, stream)));
    let particle = |i| Particle {
        position: random(i, 1) * 0.4 + 0.2,
        velocity: random(i, 2) - 0.5,
        affine: Matrix::ZERO,
        volume: 1.0,
    };
    let mut particles = Field::with_layout(device, PARTICLES as i32, layout)?;
    particles.write(&Vec::from_iter((0..PARTICLES).map(particle)))?;
    Ok(Box::new(Mpm { particles, grid }))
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
