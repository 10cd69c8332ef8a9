//! Making a mesh around a 3D volume's particles, in kernels.

use std::collections::VecDeque;

use bevy::prelude::*;
use bevy_eddy::prelude::*;
use bevy_eddy::{Error, Readback};

use super::cubes::{Case, cases, offset};
use super::dress::Room;
use crate::solver::space::{SHARE, Simulation, Stencil, grid_of, position_of};
use crate::solver::{Carrier, Extent, Medium, Method, Parcel, by_method};

/// The cover at the surface.
const EDGE: f32 = 0.4;
/// A particle with a smaller crowd than this is too far from others to be under the surface.
const SPRAY: f32 = 0.13;
/// The most triangles in one mesh. Their vertices fit the 128 MiB that every GPU can bind.
const PAGE: i32 = 1 << 20;

#[derive(Element, Clone, Copy)]
pub(super) struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub color: Vec3,
}

#[derive(Element, Clone, Copy)]
pub(super) struct Droplet {
    pub position: Vec3,
    pub radius: f32,
    pub color: Vec3,
}

#[derive(Component)]
pub(super) struct Skin {
    /// Each is a mesh, and has an equal share of the triangles.
    pub pages: Vec<List<[Vertex; 3]>>,
    pub spray: List<Droplet>,
    /// The colour times the cover, and the cover, which is 1 in the body of the fluid.
    grid: Field3<Vec4>,
    cases: Field<Case>,
    room: Room,
    /// What the last surface needed, whether or not it fitted, and the reads of that which are on their way.
    needed: Global<Room>,
    reads: VecDeque<Readback<Room>>,
}

impl Skin {
    /// It has at least the `room` given, and enough for most surfaces of the budget.
    pub fn new(device: &Device, simulation: &Simulation, room: Room) -> Result<Self, Error> {
        let triangles = room.triangles.max((simulation.budget() / 2 + 4096).min(PAGE));
        let room = Room { triangles, droplets: room.droplets.max(simulation.budget() / 16 + 256) };
        let pages = (triangles - 1) / PAGE + 1;
        Ok(Self {
            pages: (0..pages).map(|_| List::with_capacity(device, triangles / pages)).collect::<Result<_, _>>()?,
            spray: List::with_capacity(device, room.droplets)?,
            grid: grid_of(device, simulation.extent(), simulation.sparse_cells().map(|cells| cells.saturating_mul(2)))?,
            cases: Field::from_slice(device, 256, &cases())?,
            room,
            needed: Global::new(device, default())?,
            reads: default(),
        })
    }

    pub fn wrap(&mut self, simulation: &Simulation) {
        self.needed.set(default());
        by_method!(&simulation.run, run => {
            cover(&mut self.grid, &mut self.spray, &mut self.needed, &run.store.particles, run.method.grid(), run.store.extent);
        });
        let count = self.pages.len() as u32;
        for (page, triangles) in (0..).zip(&mut self.pages) {
            march(triangles, &mut self.needed, &self.grid, &self.cases, simulation.extent(), page, count);
        }
        self.reads.push_back(self.needed.read_async());
    }

    /// The room for its successor, if a recent surface has nearly filled it. So it grows before anything is left out,
    /// unless the surface grows by a quarter while a read is on its way.
    pub fn outgrown(&mut self) -> Option<Room> {
        let mut room = self.room;
        while let Some(read) = self.reads.front_mut().and_then(Readback::try_take_passively) {
            self.reads.pop_front();
            let (needed, grown) = (read.unwrap_or_default(), |room: i32, needed: i32| match needed > room / 5 * 4 {
                true => needed.saturating_add(needed / 2),
                false => room,
            });
            room = Room {
                triangles: grown(room.triangles, needed.triangles),
                droplets: grown(room.droplets, needed.droplets),
            };
        }
        (room != self.room).then_some(room)
    }
}

/// Spreads the particles over the grid, and lists the spray.
#[kernel(lazy)]
fn cover<P: Carrier, G: Medium>(
    grid: &mut Field3<Vec4>,
    spray: &mut List<Droplet>,
    needed: &mut Global<Room>,
    particles: &List<P>,
    medium: &G,
    extent: Extent,
) {
    spray.clear();
    grid.deactivate_all();
    for i in par(&particles) {
        let p = &particles[i].parcel();
        let color = color_of(p, extent);
        // A particle with few around it counts for more, which keeps sheets whole and the surface even.
        let cover = SHARE / p.crowd.max(0.25);
        Stencil::around(p.position, extent)
            .for_each(|cell, weight, _| grid[cell] += weight * cover * color.extend(1.0));
    }
    for i in par(&particles) {
        let p = &particles[i].parcel();
        if p.crowd < SPRAY {
            let radius = (0.12 + 1.2 * p.crowd) * extent.cell;
            spray.try_push(Droplet { position: p.position, radius, color: color_of(p, extent) });
            needed.droplets += 1;
        }
    }
    // Where a wall takes some of the room, the fluid reaches to it.
    for cell in par(&grid) {
        if grid[cell].w > 0.0 && grid[cell].w < 1.0 {
            let room = medium.room(position_of(cell.as_vec3(), extent), extent);
            grid[cell] = grid[cell] / room.max(grid[cell].w).clamp(0.25, 1.0);
        }
    }
    // A cube goes by its first corner, which a sparse grid must have if any of its corners is inside.
    for cell in par(&grid) {
        if grid[cell].w > EDGE {
            for corner in 1..8 {
                grid.activate(cell - offset(corner));
            }
        }
    }
}

#[func]
fn color_of(particle: &Parcel, extent: Extent) -> Vec3 {
    particle.matter.color.xyz().lerp(Vec3::ONE, 0.75 * particle.foam(extent).powi(2))
}

/// Lists the triangles of one of several `pages`. The cubes are dealt to those at random, so that they fill evenly.
#[kernel(lazy)]
fn march(
    triangles: &mut List<[Vertex; 3]>,
    needed: &mut Global<Room>,
    grid: &Field3<Vec4>,
    cases: &Field<Case>,
    extent: Extent,
    page: u32,
    pages: u32,
) {
    triangles.clear();
    let last = grid.shape() - 1;
    for cell in par(&grid) {
        let hash = cell.as_uvec3().wrapping_mul(uvec3(0xD1B5_4A33, 0xABC9_8389, 0x8CB9_2BA7));
        if (((hash.x ^ hash.y ^ hash.z) >> 16) * pages) >> 16 != page {
            continue;
        }
        let mut number = 0;
        for corner in 0..8 {
            number |= i32::from(grid[(cell + offset(corner)).min(last)].w > EDGE) << corner;
        }
        if cases[number].count > 0 {
            needed.triangles += cases[number].count;
        }
        for triangle in 0..cases[number].count {
            triangles.try_push(cases[number].triangles[triangle as usize].map(|edge| {
                let (inner, outer) = (cell + offset(edge.x), cell + offset(edge.y));
                let share = (grid[inner].w - EDGE) / (grid[inner].w - grid[outer].w);
                let position = position_of(inner.as_vec3().lerp(outer.as_vec3(), share), extent);
                let normal = outwards(grid, inner).lerp(outwards(grid, outer), share);
                Vertex {
                    position: position.clamp(-extent.half, extent.half),
                    normal: normal.normalize_or((outer - inner).as_vec3()),
                    color: grid[inner].lerp(grid[outer], share).xyz() / EDGE,
                }
            }));
        }
    }
}

#[func]
fn outwards(grid: &Field3<Vec4>, cell: IVec3) -> Vec3 {
    let cover = |offset: IVec3| grid[(cell + offset).clamp(IVec3::ZERO, grid.shape() - 1)].w;
    Vec3::from_array([IVec3::X, IVec3::Y, IVec3::Z].map(|axis| cover(-axis) - cover(axis)))
}
