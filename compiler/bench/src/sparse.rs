//! The squared Laplacians of the active cells of a 1024³ grid, around 2¹⁶ splats on a sphere.

use eddy_runtime::Error;
use eddy_runtime::glam::DVec3;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, numbers};

const SPLATS: i32 = 1 << 16;
const MEMORY_LIMIT: u64 = 64_000_000;

struct Sparse {
    value: Field3<f32>,
    energy: Global<f32>,
}

#[kernel]
fn splat(value: &mut Field3<f32>, points: &Field<IVec3>) {
    for i in par(points) {
        value[points[i]] += 1.0;
    }
}

#[kernel]
fn measure(value: &Field3<f32>, energy: &mut Global<f32>) {
    **energy = 0.0;
    for cell in par(value) {
        let x = value[cell - IVec3::X] + value[cell + IVec3::X];
        let y = value[cell - IVec3::Y] + value[cell + IVec3::Y];
        let z = value[cell - IVec3::Z] + value[cell + IVec3::Z];
        let laplacian = x + y + z - 6.0 * value[cell];
        **energy += laplacian * laplacian;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    let on_sphere = |unit: &[f32]| {
        let direction: DVec3 = Vec3::from_slice(unit).as_dvec3() - 0.5;
        (512.0 + 100.0 * direction / direction.length()).as_ivec3()
    };
    let points = Field::from_slice(device, SPLATS, &Vec::from_iter(numbers(3 * SPLATS, 1).chunks(3).map(on_sphere)))?;
    let mut value = Field3::with_layout(device, [1024; 3], &Layout::new().pointer(16).pointer(8).dense(8))?;
    splat(&mut value, &points);
    let bytes = value.memory() + points.memory();
    eprintln!("sparse: {bytes} bytes of fields");
    if bytes >= MEMORY_LIMIT {
        return Err(Error::Limit(format!("the fields of the sparse workload must take under {MEMORY_LIMIT} bytes")));
    }
    Ok(Box::new(Sparse { value, energy: Global::new(device, 0.0)? }))
}

impl Workload for Sparse {
    fn step(&mut self) {
        measure(&self.value, &mut self.energy);
    }

    fn output(&self) -> Vec<f32> {
        vec![*self.energy]
    }
}
