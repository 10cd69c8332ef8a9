//! The particles in a save of the first release. The names of these types and of their members are part of that file.

use super::{Matrix, Store, Vector};
use crate::material::{FluidKind, FluidMaterial};
use bevy::prelude::*;
use bevy_eddy::Error;
use bevy_eddy::prelude::*;

#[derive(Element, Clone, Copy)]
struct Matter {
    kind: FluidKind,
    density: f32,
    viscosity: f32,
    shear: f32,
    friction: f32,
    color: Vec4,
}

#[derive(Element, Clone, Copy)]
struct Particle {
    position: Vector,
    velocity: Vector,
    affine: Matrix,
    slack: f32,
    crowd: f32,
    strain: Matrix,
    matter: Matter,
}

/// Each particle gets the finish of the constant that its material is most like.
pub(crate) fn load(device: &Device, snapshot: &Snapshot) -> Result<Store<super::Particle>, Error> {
    let old = Store::<Particle>::load(device, snapshot)?;
    let upgrade = |Particle { position, velocity, affine, slack, crowd, strain, matter }| {
        let Matter { kind, density, viscosity, shear, friction, color } = matter;
        let like = match kind {
            FluidKind::Liquid if color.w < 1.0 => FluidMaterial::WATER,
            FluidKind::Liquid => FluidMaterial::GOO,
            FluidKind::Jelly => FluidMaterial::JELLY,
            FluidKind::Snow => FluidMaterial::SNOW,
            FluidKind::Sand => FluidMaterial::SAND,
        };
        let matter =
            crate::material::Matter { kind, density, viscosity, shear, friction, color, finish: like.finish() };
        super::Particle { position, velocity, affine, slack, crowd, strain, matter }
    };
    let mut new = Store::new(device, old.extent, old.budget, old.history)?;
    new.particles.extend_from_slice(&Vec::from_iter(old.particles.to_vec().into_iter().map(upgrade)))?;
    Ok(new)
}
