//! Fields as images, meshes and volumes, and images as arguments of kernels.
//!
//! Bevy owns each texture and vertex buffer, as for any asset. The main world keeps the asset's size
//! in step with its field, and in the render world a compute pass fills it when either has changed.

mod copies;
mod image;
mod image_pass;
mod mesh;
mod mesh_pass;
mod pass;
mod sampled;
#[cfg(feature = "3d")]
mod volume;
#[cfg(feature = "3d")]
mod volume_pass;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bevy::asset::AssetEventSystems;
use bevy::camera::CameraUpdateSystems;
use bevy::camera::visibility::VisibilitySystems;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::storage::ShaderBuffer;
pub use copies::SampledImages;
use eddy_runtime::__private::{Drawn, Placement};
use eddy_runtime::Share;
pub use image::FieldImage;
pub use mesh::FieldMesh;
pub use sampled::SampledImage;
#[cfg(feature = "3d")]
pub use volume::{FieldVolume, FieldVolumeBuilder};

use crate::Compute;

/// The assets that show fields.
pub(crate) struct Surfaces {
    limits: wgpu::Limits,
    images: Links<Image, image::Look>,
    meshes: Links<Mesh, mesh::Look>,
}

impl Surfaces {
    pub fn new(limits: wgpu::Limits) -> Self {
        Self { limits, images: Links(default()), meshes: Links(default()) }
    }

    /// There are none without a renderer.
    fn of(compute: &Compute) -> Option<&Self> {
        compute.renderer.as_ref().map(|renderer| &renderer.surfaces)
    }
}

struct Links<A: Asset, Look>(Mutex<HashMap<AssetId<A>, Link<Look>>>);

impl<A: Asset, Look> Links<A, Look> {
    fn lock(&self) -> MutexGuard<'_, HashMap<AssetId<A>, Link<Look>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A field, and how an asset shows it.
#[derive(Clone)]
struct Link<Look> {
    field: Weak<Drawn>,
    buffer: AssetId<ShaderBuffer>,
    /// The field's, when the asset last got its size.
    placement: Placement,
    look: Look,
}

enum Change {
    None,
    Resized,
    Dropped,
}

impl<Look> Link<Look> {
    fn new(compute: &Compute, field: &impl Share, look: Look) -> Result<Self> {
        let (buffer, drawn) = (compute.draw(field)?.id(), field.share()?.elements);
        Ok(Self { field: Arc::downgrade(&drawn), buffer, placement: drawn.current().1, look })
    }

    /// What has become of the field since the last call.
    fn change(&mut self) -> Change {
        let Some(field) = self.field.upgrade() else { return Change::Dropped };
        let old = std::mem::replace(&mut self.placement, field.current().1);
        if old.shape == self.placement.shape { Change::None } else { Change::Resized }
    }
}

/// For `Plugin::finish`.
pub(crate) fn add_systems(app: &mut App) {
    copies::add(app);
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    image_pass::add(render_app);
    mesh_pass::add(render_app);
    #[cfg(feature = "3d")]
    if app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
        volume_pass::add(app);
    }
    let follow = (image::follow_fields, mesh::follow_fields).run_if(resource_exists::<Compute>);
    app.add_systems(
        PostUpdate,
        follow.before(AssetEventSystems).before(CameraUpdateSystems).before(VisibilitySystems::CalculateBounds),
    );
}
