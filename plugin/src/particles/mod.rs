//! Particles, drawn straight from a field or a list.
//!
//! To Bevy they are one mesh with a material, so it decides which views see them, and specialises and
//! queues their pipelines. Only the last step is Eddy's: an indirect draw with an instance for each element.

mod builder;
mod draw;
#[cfg(feature = "2d")]
mod in_2d;
#[cfg(feature = "3d")]
mod in_3d;
mod unseen;

use std::any::TypeId;

use bevy::asset::{load_internal_asset, uuid_handle};
use bevy::camera::visibility::{NoFrustumCulling, VisibilityClass};
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::batching::NoAutomaticBatching;
use bevy::render::storage::ShaderBuffer;
pub use builder::ParticlesBuilder;

use crate::ColorMap;

const LIBRARY: Handle<Shader> = uuid_handle!("0c1f7a54-3e0b-4b7d-8a61-52d9c4e7f310");

/// Draws each element of a dense field or a [`List`](crate::List), with no copy on the GPU backend.
///
/// [`Particles::of`] starts one. The entity's transform, visibility and render layers apply. To change
/// the look, insert another. It draws nothing once its field is dropped.
///
/// It gives its entity a `Mesh2d` or a `Mesh3d`, so the entity cannot have one of its own.
#[derive(Component, Clone, Debug)]
#[component(immutable)]
#[require(Transform, Visibility)]
pub struct Particles {
    elements: Handle<ShaderBuffer>,
    look: draw::Look,
    map: Option<ColorMap>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    #[cfg(feature = "2d")]
    Disc,
    #[cfg(feature = "3d")]
    Glow,
    #[cfg(feature = "3d")]
    Sphere,
    #[cfg(feature = "3d")]
    Mesh(Handle<Mesh>),
}

impl Shape {
    fn is_flat(&self) -> bool {
        match self {
            #[cfg(feature = "2d")]
            Self::Disc => true,
            #[cfg(feature = "3d")]
            Self::Glow | Self::Sphere | Self::Mesh(_) => false,
        }
    }
}

/// Adds what the app's other plugins allow. They must all be built by now.
pub(crate) fn add(app: &mut App) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    draw::add(render_app);
    load_internal_asset!(app, LIBRARY, "particle.wgsl", Shader::from_wgsl);
    #[cfg(feature = "2d")]
    in_2d::add(app);
    #[cfg(feature = "3d")]
    in_3d::add(app);
    app.add_systems(Last, unseen::warn_of_unseen);
}

/// What discs, glows and spheres are drawn on.
fn square(app: &mut App) -> Handle<Mesh> {
    app.world_mut().add_asset(Rectangle::new(2.0, 2.0))
}

/// Keeps on each entity with [`Particles`] the mesh and the material that `choose` gives for its shape.
fn dress<Form: Component, Paint: Component>(
    app: &mut App,
    choose: impl Fn(&Shape) -> Option<(Form, Paint)> + Clone + Send + Sync + 'static,
) {
    let update = move |world: &mut World, id: Entity| -> Result {
        let Ok(mut entity) = world.get_entity_mut(id) else { return Ok(()) };
        let (shape, is_dressed) = (entity.get::<Particles>().map(|it| it.shape.clone()), entity.contains::<Paint>());
        match shape.as_ref().and_then(&choose) {
            Some(_) if !is_dressed && entity.contains::<Form>() => {
                return Err(format!("entity {id} has a mesh of its own, so put its `Particles` on a child").into());
            }
            Some(parts) => _ = entity.insert((parts, NoFrustumCulling, NoAutomaticBatching)),
            None if is_dressed => {
                entity.remove::<(Form, Paint)>();
                // Bevy adds a class each time that a mesh is added, and never takes it away.
                if let Some(mut classes) = entity.get_mut::<VisibilityClass>() {
                    classes.retain(|class| *class != TypeId::of::<Form>());
                }
                if shape.is_none() {
                    entity.remove::<(NoFrustumCulling, NoAutomaticBatching)>();
                }
            }
            None => {}
        }
        Ok(())
    };
    let on_insert = move |mut commands: Commands, id: Entity| {
        let update = update.clone();
        commands.queue(move |world: &mut World| update(world, id));
    };
    let on_remove = on_insert.clone();
    app.add_observer(move |event: On<Insert, Particles>, commands: Commands| on_insert(commands, event.entity))
        .add_observer(move |event: On<Remove, Particles>, commands: Commands| on_remove(commands, event.entity));
}
