//! Making a mesh around a 3D volume's particles, in kernels.

use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

use super::cubes::{Case, cases, offset};
use crate::solver::space::{SHARE, Simulation, Stencil, grid_of, position_of};

/// The cover at the surface.
const EDGE: f32 = 0.4;
/// A particle with a smaller crowd than this is too far from others to be under the surface.
const SPRAY: f32 = 0.13;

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

#[derive(Component, KernelArg)]
pub(super) struct Skin {
    pub triangles: List<[Vertex; 3]>,
    pub spray: List<Droplet>,
    /// The colour times the cover, and the cover, which is 1 in the body of the fluid.
    grid: Field3<Vec4>,
    cases: Field<Case>,
}

impl Skin {
    pub fn new(device: &Device, simulation: &Simulation) -> Result<Self, Error> {
        let budget = simulation.budget;
        Ok(Self {
            triangles: List::with_capacity(device, (budget / 2 + 4096).min(1 << 20))?,
            spray: List::with_capacity(device, budget / 16 + 256)?,
            grid: grid_of(device, simulation.extent, simulation.sparse_cells().map(|cells| cells.saturating_mul(2)))?,
            cases: Field::from_slice(device, 256, &cases())?,
        })
    }
}

#[kernel(lazy)]
pub(super) fn wrap(skin: &mut Skin, simulation: &Simulation) {
    let (Skin { triangles, spray, grid, cases }, Simulation { particles, extent, .. }) = (skin, simulation);
    triangles.clear();
    spray.clear();
    grid.deactivate_all();
    for i in par(&particles) {
        let p = &particles[i];
        let color = p.matter.color.xyz().lerp(Vec3::ONE, 0.75 * p.foam(*extent).powi(2));
        // A particle with few around it counts for more, which keeps sheets whole and the surface even.
        let cover = SHARE / p.crowd.max(0.25);
        Stencil::around(p.position, *extent)
            .for_each(|cell, weight, _| grid[cell] += weight * cover * color.extend(1.0));
        if p.crowd < SPRAY {
            spray.try_push(Droplet { position: p.position, radius: (0.12 + 1.2 * p.crowd) * extent.cell, color });
        }
    }
    // Where a wall takes some of the room, the fluid reaches to it.
    for cell in par(&grid) {
        grid[cell] = grid[cell] / simulation.room_at(cell).max(grid[cell].w).clamp(0.25, 1.0);
    }
    // A cube goes by its first corner, which a sparse grid must have if any of its corners is inside.
    for cell in par(&grid) {
        if grid[cell].w > EDGE {
            for corner in 1..8 {
                grid.activate(cell - offset(corner));
            }
        }
    }
    let last = grid.shape() - 1;
    for cell in par(&grid) {
        let mut number = 0;
        for corner in 0..8 {
            number |= i32::from(grid[(cell + offset(corner)).min(last)].w > EDGE) << corner;
        }
        for triangle in 0..cases[number].count {
            triangles.try_push(cases[number].triangles[triangle as usize].map(|edge| {
                let (inner, outer) = (cell + offset(edge.x), cell + offset(edge.y));
                let share = (grid[inner].w - EDGE) / (grid[inner].w - grid[outer].w);
                let position = position_of(inner.as_vec3().lerp(outer.as_vec3(), share), *extent);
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
