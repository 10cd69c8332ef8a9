//! A copy of each 3D view's depth after its opaque passes, for translucent things to read.
//!
//! Bevy's own copy needs a `DepthPrepass` on the camera, which draws the whole scene a second time.

use bevy::asset::{load_internal_asset, uuid_handle};
use bevy::core_pipeline::core_3d::{main_opaque_pass_3d, main_transparent_pass_3d};
use bevy::core_pipeline::{Core3d, Core3dSystems, FullscreenShader};
use bevy::ecs::query::ROQueryItem;
use bevy::ecs::system::lifetimeless::Read;
use bevy::pbr::main_transmissive_pass_3d;
use bevy::prelude::*;
use bevy::render::render_phase::{PhaseItem, RenderCommand, RenderCommandResult, TrackedRenderPass};
use bevy::render::render_resource::binding_types::{texture_2d, texture_2d_multisampled};
use bevy::render::render_resource::*;
use bevy::render::renderer::{RenderContext, RenderDevice, ViewQuery};
use bevy::render::texture::TextureCache;
use bevy::render::view::ViewDepthTexture;
use bevy::render::{Extract, Render, RenderApp, RenderStartup, RenderSystems};

use super::{cleared, scratch_target};

const COPY: Handle<Shader> = uuid_handle!("7a3d51c8-64be-4f0a-9d27-c1b8e5f30a96");
/// `bevy_eddy::translucent`.
const LIBRARY: Handle<Shader> = uuid_handle!("d94b2e67-0f15-48c3-a7e9-5b60c3d8f124");
/// `bevy_eddy::smoke`.
const SMOKE: Handle<Shader> = uuid_handle!("1f8c5a72-e94d-4036-8b5f-a3d6072c9e41");
const FORMAT: TextureFormat = TextureFormat::Rg32Float;
const UNFILTERED: TextureSampleType = TextureSampleType::Float { filterable: false };

/// While an entity with this is visible, each 3D view has a [`SceneDepth`].
#[derive(Component, Clone, Default)]
pub struct ReadsSceneDepth;

/// On a view in the render world. The WGSL module `bevy_eddy::translucent` reads it, as the last bind group.
#[derive(Component)]
pub struct SceneDepth {
    /// Binds it as [`Self::layout`] says.
    pub bindings: BindGroup,
    texture: TextureView,
}

/// In `Core3d`: fills the [`SceneDepth`].
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopySceneDepth;

#[derive(Resource, Default, PartialEq)]
struct IsWanted(bool);

/// For a view with one sample, and for one with several.
#[derive(Resource)]
struct Pipelines([CachedRenderPipelineId; 2]);

impl SceneDepth {
    /// Its index among a pipeline's bind groups.
    pub const GROUP: usize = 3;

    /// That of its bind group.
    pub fn layout() -> BindGroupLayoutDescriptor {
        layout(false)
    }
}

fn layout(is_multisampled: bool) -> BindGroupLayoutDescriptor {
    // OpenGL cannot load from a texture that is bound as a depth texture.
    let texture = if is_multisampled { texture_2d_multisampled(UNFILTERED) } else { texture_2d(UNFILTERED) };
    BindGroupLayoutDescriptor::new("eddy scene depth", &BindGroupLayoutEntries::single(ShaderStages::FRAGMENT, texture))
}

pub(super) fn add(app: &mut App) {
    load_internal_asset!(app, COPY, "scene_depth.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, LIBRARY, "translucent.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, SMOKE, "smoke.wgsl", Shader::from_wgsl);
    let place =
        CopySceneDepth.after(main_opaque_pass_3d).before(main_transmissive_pass_3d).before(main_transparent_pass_3d);
    app.sub_app_mut(RenderApp)
        .init_resource::<IsWanted>()
        .add_systems(RenderStartup, forget_pipelines)
        .add_systems(ExtractSchedule, extract)
        .add_systems(Render, allow_reading.run_if(resource_equals(IsWanted(true))).in_set(RenderSystems::PrepareViews))
        .add_systems(Render, prepare.in_set(RenderSystems::PrepareBindGroups))
        .configure_sets(Core3d, place.in_set(Core3dSystems::MainPass))
        .add_systems(Core3d, copy.in_set(CopySceneDepth));
}

/// The renderer has a new device.
fn forget_pipelines(mut commands: Commands) {
    commands.remove_resource::<Pipelines>();
}

fn extract(readers: Extract<Query<&ViewVisibility, With<ReadsSceneDepth>>>, mut is_wanted: ResMut<IsWanted>) {
    is_wanted.0 = readers.iter().any(|visibility| visibility.get());
}

fn allow_reading(mut cameras: Query<&mut Camera3d>) {
    cameras.iter_mut().for_each(|mut camera| camera.depth_texture_usages.0 |= TextureUsages::TEXTURE_BINDING.bits());
}

fn prepare(
    mut commands: Commands,
    views: Query<(Entity, &ViewDepthTexture), With<Camera3d>>,
    (is_wanted, pipelines, fullscreen): (Res<IsWanted>, Option<Res<Pipelines>>, Res<FullscreenShader>),
    (device, cache, mut textures): (Res<RenderDevice>, Res<PipelineCache>, ResMut<TextureCache>),
) {
    if is_wanted.0 && pipelines.is_none() {
        commands.insert_resource(Pipelines([false, true].map(|is_multisampled| {
            let shader_defs = Vec::from_iter(is_multisampled.then(|| "MULTISAMPLED".into()));
            cache.queue_render_pipeline(RenderPipelineDescriptor {
                label: Some("eddy scene depth".into()),
                layout: vec![layout(is_multisampled)],
                vertex: fullscreen.to_vertex_state(),
                fragment: Some(FragmentState {
                    shader: COPY,
                    shader_defs,
                    targets: vec![Some(FORMAT.into())],
                    ..default()
                }),
                ..default()
            })
        })));
    }
    for (view, depth) in &views {
        if !is_wanted.0 || !depth.texture.usage().contains(TextureUsages::TEXTURE_BINDING) {
            commands.entity(view).remove::<SceneDepth>();
            continue;
        }
        let texture =
            textures.get(&device, scratch_target("eddy scene depth", depth.texture.size(), FORMAT)).default_view;
        let layout = cache.get_bind_group_layout(&SceneDepth::layout());
        let bindings = device.create_bind_group("eddy scene depth", &layout, &BindGroupEntries::single(&texture));
        commands.entity(view).insert(SceneDepth { bindings, texture });
    }
}

fn copy(
    view: ViewQuery<(&SceneDepth, &ViewDepthTexture)>,
    (pipelines, cache): (If<Res<Pipelines>>, Res<PipelineCache>),
    mut context: RenderContext,
) {
    let (copy, depth) = view.into_inner();
    let is_multisampled = depth.texture.sample_count() > 1;
    let (layout, entries) =
        (cache.get_bind_group_layout(&layout(is_multisampled)), BindGroupEntries::single(depth.view()));
    let source = context.render_device().create_bind_group("eddy view depth", &layout, &entries);
    let (label, color_attachments) = (Some("eddy scene depth"), &[cleared(&copy.texture)]);
    let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor { label, color_attachments, ..default() });
    if let Some(pipeline) = cache.get_render_pipeline(pipelines.0.0[usize::from(is_multisampled)]) {
        pass.set_render_pipeline(pipeline);
        pass.set_bind_group(0, &source, &[]);
        pass.draw(0..3, 0..1);
    }
}

/// Binds the view's [`SceneDepth`].
pub(crate) struct SetSceneDepth;

impl<P: PhaseItem> RenderCommand<P> for SetSceneDepth {
    type Param = ();
    type ViewQuery = Option<Read<SceneDepth>>;
    type ItemQuery = ();

    fn render<'w>(
        _: &P,
        depth: ROQueryItem<'w, '_, Self::ViewQuery>,
        _: Option<()>,
        _: (),
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let Some(depth) = depth else { return RenderCommandResult::Skip };
        pass.set_bind_group(SceneDepth::GROUP, &depth.bindings, &[]);
        RenderCommandResult::Success
    }
}
