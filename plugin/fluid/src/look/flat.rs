//! The surface of a flat volume: a rectangle whose shader reads a [`Picture`].

use bevy::asset::{load_internal_asset, uuid_handle};
use bevy::camera::visibility::RenderLayers;
use bevy::image::ImageSampler;
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use bevy::sprite_render::{AlphaMode2d, Material2d, Material2dPlugin, Mesh2dRenderPlugin};
use bevy_eddy::prelude::*;

use super::dress::{Paint, is_stale};
use super::picture::{self, Picture, Texel};
use crate::FluidState;
use crate::solver::{Extent, Method, Solver, by_method};

const SHADER: Handle<Shader> = uuid_handle!("5c1f0f0e-8a57-4a3b-b7c4-2f6de1a9c803");
/// A game may spawn its cameras a little after its scene.
const FRAMES_TO_WARN: u32 = 10;

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct FlatFluid {
    #[texture(0)]
    #[sampler(1)]
    color: Handle<Image>,
    #[texture(2)]
    form: Handle<Image>,
}

impl Material2d for FlatFluid {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode2d {
        AlphaMode2d::Blend
    }
}

pub(super) fn add(app: &mut App) {
    if app.is_plugin_added::<Mesh2dRenderPlugin>() {
        load_internal_asset!(app, SHADER, "flat.wgsl", Shader::from_wgsl);
        app.add_plugins(Material2dPlugin::<FlatFluid>::default()).add_systems(PostUpdate, paint.in_set(Paint));
        app.add_systems(Last, warn_of_unseen);
    }
}

pub(super) fn spawn(world: &mut World, extent: Extent) -> Result<Vec<Entity>> {
    if !world.contains_resource::<Assets<FlatFluid>>() {
        return Ok(Vec::new());
    }
    let picture = Picture::new(world.resource::<Compute>(), extent)?;
    let mut image = |member: fn(&Texel) -> &Vec4| {
        world.resource_scope(|world, mut images: Mut<Assets<Image>>| {
            let image = FieldImage::of_member(world.resource(), &picture.texels, member);
            image.sampler(ImageSampler::linear()).add_to(&mut images)
        })
    };
    let material = FlatFluid { color: image(|texel| &texel.color)?, form: image(|texel| &texel.form)? };
    let mesh = Mesh2d(world.add_asset(Rectangle { half_size: extent.half.xy() }));
    let material = MeshMaterial2d::<FlatFluid>(world.add_asset(material));
    Ok(vec![world.spawn((picture, mesh, material)).id()])
}

fn paint(mut pictures: Query<(&mut Picture, &ChildOf)>, states: Query<Ref<FluidState>>) {
    for (mut picture, parent) in &mut pictures {
        if let Some(state) = states.get(parent.parent()).ok().filter(|state| is_stale(state, &picture))
            && let Solver::Plane(simulation) = &state.solver
        {
            by_method!(&simulation.run, run => picture::paint(&mut picture, &run.store.particles, run.method.grid(), run.store.extent));
        }
    }
}

/// Warns once of a surface that has only 3D cameras on its layers.
fn warn_of_unseen(
    pictures: Query<(&ChildOf, &InheritedVisibility, Option<&RenderLayers>), With<Picture>>,
    flat: Query<Option<&RenderLayers>, With<Camera2d>>,
    solid: Query<Option<&RenderLayers>, With<Camera3d>>,
    mut frames: Local<u32>,
) {
    if *frames == FRAMES_TO_WARN {
        return;
    }
    let unseen = pictures.iter().find(|(_, visibility, layers)| {
        let faces = |camera: Option<&RenderLayers>| camera.unwrap_or_default().intersects(layers.unwrap_or_default());
        visibility.get() && solid.iter().any(faces) && !flat.iter().any(faces)
    });
    *frames = if unseen.is_some() { *frames + 1 } else { 0 };
    if let Some((ChildOf(fluid), ..)) = unseen.filter(|_| *frames == FRAMES_TO_WARN) {
        warn!("the `Fluid` of entity {fluid} is not drawn, because a 2D volume needs a `Camera2d`");
    }
}
