//! Bins 2¹⁷ points into 32³ cells, then sums a density over the 27 cells around each.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, points};

const POINTS: i32 = 1 << 17;
const SIDE: i32 = 32;
const ROOM: usize = 32;

#[derive(KernelArg)]
struct Neighbours {
    position: Field<Vec3>,
    count: Field3<i32>,
    members: Field3<[i32; ROOM]>,
    density: Field<f32>,
}

#[kernel]
fn search(neighbours: &mut Neighbours) {
    let Neighbours { position, count, members, density } = neighbours;
    for cell in par(&count) {
        count[cell] = 0;
    }
    for i in par(&position) {
        let cell = (position[i] * SIDE as f32).as_ivec3();
        let slot = atomic_add(&mut count[cell], 1);
        members[cell][slot as usize] = i;
    }
    for i in par(&position) {
        let here = position[i] * SIDE as f32;
        let mut total = 0.0;
        for offset in ndrange(IVec3::splat(-1), IVec3::splat(2)) {
            let cell = here.as_ivec3() + offset;
            if cell.cmpge(IVec3::ZERO).all() && cell.cmplt(count.shape()).all() {
                for slot in 0..count[cell] {
                    let other = position[members[cell][slot as usize]] * SIDE as f32;
                    let gap = (1.0 - other.distance_squared(here)).max(0.0);
                    total += gap * gap * gap;
                }
            }
        }
        density[i] = total;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    Ok(Box::new(Neighbours {
        position: points(device, POINTS)?,
        count: Field3::zeros(device, [SIDE; 3])?,
        members: Field3::with_layout(device, [SIDE; 3], &Layout::new().blocked(4))?,
        density: Field::zeros(device, POINTS)?,
    }))
}

impl Workload for Neighbours {
    fn step(&mut self) {
        search(self);
    }

    fn output(&self) -> Vec<f32> {
        self.density.to_vec()
    }
}
