//! The pull of 4,096 bodies on each other.

use eddy_runtime::Error;
use eddy_runtime::prelude::*;

use crate::measure::{Workload, components, points};

const BODIES: i32 = 4096;

struct Nbody {
    position: Field<Vec3>,
    force: Field<Vec3>,
}

#[kernel]
fn attract(position: &Field<Vec3>, force: &mut Field<Vec3>) {
    for i in par(position) {
        let mut pull = Vec3::ZERO;
        for j in 0..position.len() {
            let gap = position[j] - position[i];
            let inverse = 1.0 / (gap.dot(gap) + 1e-3).sqrt();
            pull += gap * (inverse * inverse * inverse);
        }
        force[i] = pull;
    }
}

pub fn load(device: &Device) -> Result<Box<dyn Workload>, Error> {
    Ok(Box::new(Nbody { position: points(device, BODIES)?, force: Field::zeros(device, BODIES)? }))
}

impl Workload for Nbody {
    fn step(&mut self) {
        attract(&self.position, &mut self.force);
    }

    fn output(&self) -> Vec<f32> {
        components(&self.force)
    }
}
