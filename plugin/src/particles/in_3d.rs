//! Particles among Bevy's 3D meshes.

use std::sync::Arc;

use bevy::asset::{load_internal_asset, uuid_handle};
use bevy::core_pipeline::core_3d::{AlphaMask3d, Opaque3d, Transparent3d};
use bevy::core_pipeline::prepass::{AlphaMask3dPrepass, Opaque3dPrepass};
use bevy::ecs::system::ReadOnlySystemParam;
use bevy::material::labels::{DrawFunctionId, DrawFunctionLabel};
use bevy::mesh::MeshVertexBufferLayoutRef;
use bevy::pbr::*;
use bevy::prelude::*;
use bevy::render::erased_render_asset::{ErasedRenderAssetPlugin, ErasedRenderAssets, prepare_erased_assets};
use bevy::render::render_phase::{AddRenderCommand, DrawFunctions, PhaseItem, RenderCommand, SetItemPipeline};
use bevy::render::render_resource::{
    AsBindGroup, BlendComponent, BlendFactor, BlendOperation, BlendState, RenderPipelineDescriptor,
    SpecializedMeshPipelineError,
};
use bevy::render::{Render, RenderApp, RenderSystems};
use bevy::shader::{ShaderDefVal, ShaderRef};

use super::draw::{self, DrawParticles};
use super::{Shape, dress, square};

const LIT: Handle<Shader> = uuid_handle!("5e92c7b1-0ad8-4c36-b4f5-7d13a6e0c928");
const GLOW: Handle<Shader> = uuid_handle!("e3487f06-9b2c-45a1-86de-1fc05b94a7d3");
/// The bind group after the view's two.
const GROUP: usize = 2;

type Draw = (SetItemPipeline, SetMeshViewBindGroup<0>, SetMeshViewBindingArrayBindGroup<1>, DrawParticles<GROUP>);
type DrawDepth = (SetItemPipeline, SetPrepassViewBindGroup<0>, SetPrepassViewEmptyBindGroup<1>, DrawParticles<GROUP>);

pub fn add(app: &mut App) {
    if !app.is_plugin_added::<PbrPlugin>() {
        return;
    }
    load_internal_asset!(app, LIT, "lit.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, GLOW, "glow.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<Paint>::default()).add_systems(Last, require_normals);
    // Bevy does not finish a plugin that is added while another finishes.
    ErasedRenderAssetPlugin::<MeshMaterial3d<Paint>>::default().finish(app);

    let square = square(app);
    let paints = [Kind::Glow, Kind::Sphere, Kind::Mesh].map(|kind| app.world_mut().add_asset::<Paint>(Paint { kind }));
    let ids = paints.each_ref().map(Handle::id);
    dress(app, move |shape| {
        let (mesh, kind) = match shape {
            #[cfg(feature = "2d")]
            Shape::Disc => return None,
            Shape::Glow => (&square, Kind::Glow),
            Shape::Sphere => (&square, Kind::Sphere),
            Shape::Mesh(mesh) => (mesh, Kind::Mesh),
        };
        Some((Mesh3d(mesh.clone()), MeshMaterial3d(paints[kind as usize].clone())))
    });

    let render_app = app.sub_app_mut(RenderApp);
    let commands = [
        (MainPassOpaqueDrawFunction.intern(), register::<Opaque3d, Draw>(render_app)),
        (MainPassAlphaMaskDrawFunction.intern(), register::<AlphaMask3d, Draw>(render_app)),
        (MainPassTransparentDrawFunction.intern(), register::<Transparent3d, Draw>(render_app)),
        (PrepassOpaqueDrawFunction.intern(), register::<Opaque3dPrepass, DrawDepth>(render_app)),
        (PrepassAlphaMaskDrawFunction.intern(), register::<AlphaMask3dPrepass, DrawDepth>(render_app)),
        (ShadowsDrawFunction.intern(), register::<Shadow, DrawDepth>(render_app)),
    ];
    // Makes Bevy queue those commands for the materials. Nothing shares the properties that it has just prepared.
    let redirect = move |mut materials: ResMut<ErasedRenderAssets<PreparedMaterial>>| {
        for id in ids {
            if let Some(properties) = materials.get_mut(id).and_then(|it| Arc::get_mut(&mut it.properties)) {
                properties.draw_functions.clear();
                properties.draw_functions.extend(commands);
                properties.shadows_enabled = properties.alpha_mode != AlphaMode::Add;
            }
        }
    };
    let prepared = prepare_erased_assets::<MeshMaterial3d<Paint>>;
    render_app.add_systems(Render, redirect.in_set(RenderSystems::PrepareAssets).after(prepared));
}

fn register<P: PhaseItem, C>(render_app: &mut SubApp) -> DrawFunctionId
where
    C: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    render_app.add_render_command::<P, C>().world().resource::<DrawFunctions<P>>().read().id::<C>()
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Kind)]
struct Paint {
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Glow,
    Sphere,
    Mesh,
}

impl From<&Paint> for Kind {
    fn from(paint: &Paint) -> Self {
        paint.kind
    }
}

impl Material for Paint {
    fn prepass_vertex_shader() -> ShaderRef {
        LIT.into()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        LIT.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        match self.kind {
            Kind::Glow => AlphaMode::Add,
            Kind::Sphere => AlphaMode::Mask(0.5),
            Kind::Mesh => AlphaMode::Opaque,
        }
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        mesh: &MeshVertexBufferLayoutRef,
        MaterialPipelineKey { mesh_key, bind_group_data: kind }: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let mut attributes =
            vec![Mesh::ATTRIBUTE_POSITION.at_shader_location(0), Mesh::ATTRIBUTE_NORMAL.at_shader_location(1)];
        attributes.extend(mesh.0.contains(Mesh::ATTRIBUTE_COLOR).then(|| Mesh::ATTRIBUTE_COLOR.at_shader_location(2)));
        descriptor.vertex.buffers = vec![mesh.0.get_layout(&attributes)?];
        descriptor.vertex.shader = if kind == Kind::Glow { GLOW } else { LIT };
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.shader = descriptor.vertex.shader.clone();
        }
        if kind != Kind::Mesh {
            descriptor.primitive.cull_mode = None;
        }

        let is_sphere = kind == Kind::Sphere;
        let clamps_depth = descriptor.vertex.shader_defs.contains(&"UNCLIPPED_DEPTH_ORTHO_EMULATION".into());
        let flags = [
            ("SPHERE", is_sphere),
            ("WRITES_DEPTH", is_sphere || clamps_depth),
            ("HAS_FRAGMENT", descriptor.fragment.is_some()),
        ];
        let flags = flags.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name.into());
        let samples = if is_sphere { mesh_key.msaa_samples() } else { 1 };
        if samples > 1 && !descriptor.vertex.shader_defs.contains(&"PREPASS_PIPELINE".into()) {
            cover_by_alpha(descriptor);
        }
        draw::specialize(descriptor, GROUP, flags.chain([ShaderDefVal::UInt("SAMPLES".into(), samples)]));
        Ok(())
    }
}

/// Lets a fragment's alpha choose its samples, since a sphere's outline is not that of its triangles. A sample mask
/// would do too, but naga declares that as a scalar, and Vulkan requires an array.
fn cover_by_alpha(descriptor: &mut RenderPipelineDescriptor) {
    descriptor.multisample.alpha_to_coverage_enabled = true;
    // That alpha must not make an opaque picture translucent.
    let alpha =
        BlendComponent { src_factor: BlendFactor::One, dst_factor: BlendFactor::One, operation: BlendOperation::Max };
    for target in descriptor.fragment.iter_mut().flat_map(|fragment| &mut fragment.targets).flatten() {
        target.blend = Some(BlendState { color: BlendComponent::REPLACE, alpha });
    }
}

type NewMesh = (With<MeshMaterial3d<Paint>>, Or<(Changed<Mesh3d>, AssetChanged<Mesh3d>)>);

fn require_normals(entities: Query<(Entity, &Mesh3d), NewMesh>, meshes: Res<Assets<Mesh>>) -> Result {
    let lacks = |mesh: &Mesh| matches!(mesh.try_contains_attribute(Mesh::ATTRIBUTE_NORMAL), Ok(false));
    match entities.iter().find(|(_, mesh)| meshes.get(*mesh).is_some_and(lacks)) {
        Some((id, _)) => {
            Err(format!("the mesh of entity {id}'s particles has no normals; `Mesh::compute_normals` adds them").into())
        }
        None => Ok(()),
    }
}
