//! Drawing a volume.

#[cfg(feature = "3d")]
mod cubes;
#[cfg(any(feature = "2d", feature = "3d"))]
mod dress;
#[cfg(feature = "2d")]
mod flat;
#[cfg(feature = "3d")]
mod lit;
#[cfg(feature = "2d")]
mod picture;
#[cfg(feature = "3d")]
mod skin;

use bevy::prelude::*;
#[cfg(any(feature = "2d", feature = "3d"))]
pub(crate) use dress::add;

/// How a [`Fluid`](crate::Fluid) is drawn, by children of its entity. With no renderer it costs nothing.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FluidLook {
    /// In 2D a smooth, shaded area, which sorts among sprites by the entity's z. In 3D a lit mesh, and drops of spray.
    ///
    /// The mesh has its materials' colours at its vertices. A `MeshMaterial3d<StandardMaterial>` on the entity
    /// replaces its own, which is glossy and opaque.
    #[default]
    Surface,
    /// Each particle, as a disc or a sphere.
    Particles,
    /// Not at all.
    Hidden,
}
