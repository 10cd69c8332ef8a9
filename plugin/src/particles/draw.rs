//! The render world's side of particles: each entity's buffers, and its indirect draw.

use bevy::ecs::system::SystemParamItem;
use bevy::ecs::system::lifetimeless::SRes;
use bevy::prelude::*;
use bevy::render::mesh::allocator::MeshAllocator;
use bevy::render::mesh::{RenderMesh, RenderMeshBufferInfo};
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_phase::{PhaseItem, RenderCommand, RenderCommandResult, TrackedRenderPass};
use bevy::render::render_resource::binding_types::{
    storage_buffer_read_only_sized, uniform_buffer, uniform_buffer_sized,
};
use bevy::render::render_resource::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue};
use bevy::render::sync_world::MainEntityHashMap;
use bevy::render::{Extract, GpuResourceAppExt, Render, RenderSystems};
use bevy::shader::ShaderDefVal;

use super::Particles;
use crate::ColorMap;
use crate::render::Fields;

/// What the user chose. A member is its first word, its number of words or else 0, and their kind.
#[derive(ShaderType, Clone, Debug, Default)]
pub(super) struct Look {
    pub position_member: UVec3,
    pub radius_member: UVec3,
    pub color_member: UVec3,
    pub mapped_member: UVec3,
    pub turn_member: UVec3,
    pub color: Vec4,
    pub range: Vec2,
    pub radius: f32,
    pub softness: f32,
    pub roughness: f32,
    pub metallic: f32,
}

/// The uniform of particle.wgsl.
#[derive(ShaderType, Default)]
struct Settings {
    world_from_local: Mat4,
    previous_world_from_local: Mat4,
    normal_from_local: Mat3,
    /// The largest along any axis, by which round shapes grow.
    scale: f32,
    takes_shadows: u32,
    look: Look,
    placement: [UVec4; 5],
}

/// The entities that some view sees in this frame. It is the one owner of their GPU objects.
#[derive(Resource, Default)]
pub(super) struct Draws(MainEntityHashMap<Draw>);

struct Draw {
    particles: Particles,
    mesh: AssetId<Mesh>,
    settings: UniformBuffer<Settings>,
    /// A colour map, and its shades on the GPU.
    shades: Option<(Option<ColorMap>, Buffer)>,
    arguments: Buffer,
    /// With the buffers of the field and the shades that are in it.
    bindings: Option<([BufferId; 2], BindGroup)>,
    /// The mesh's vertices and indices. There are none when there is nothing to draw.
    geometry: Option<(Buffer, Option<(Buffer, IndexFormat)>)>,
}

pub(super) fn add(render_app: &mut SubApp) {
    render_app
        .init_gpu_resource::<Draws>()
        .add_systems(ExtractSchedule, extract)
        .add_systems(Render, prepare.in_set(RenderSystems::PrepareResources));
}

fn layout() -> BindGroupLayoutDescriptor {
    let entries = (
        uniform_buffer::<Settings>(false).visibility(ShaderStages::VERTEX_FRAGMENT),
        storage_buffer_read_only_sized(false, None),
        uniform_buffer_sized(false, None),
    );
    BindGroupLayoutDescriptor::new("eddy particles", &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX, entries))
}

/// Puts the particles' bind group in the place of a mesh's and a material's, and adds `defs` to both shaders.
pub(super) fn specialize(
    descriptor: &mut RenderPipelineDescriptor,
    group: usize,
    defs: impl IntoIterator<Item = ShaderDefVal>,
) {
    descriptor.label = Some("eddy particles".into());
    descriptor.layout.splice(group.., [layout()]);
    let numbers = [("PARTICLE_GROUP", group as u32), ("LAST_SHADE", ColorMap::STEPS)];
    let defs = Vec::from_iter(defs.into_iter().chain(numbers.map(|(name, n)| ShaderDefVal::UInt(name.into(), n))));
    descriptor.vertex.shader_defs.extend(defs.clone());
    if let Some(fragment) = &mut descriptor.fragment {
        fragment.shader_defs.extend(defs);
    }
}

type Drawable = (
    EntityRef<'static>,
    (&'static Particles, &'static GlobalTransform, &'static ViewVisibility),
    AnyOf<(&'static Mesh2d, &'static Mesh3d)>,
);

fn extract(entities: Extract<Query<Drawable>>, mut draws: ResMut<Draws>, device: Res<RenderDevice>) {
    let mut before = std::mem::take(&mut draws.0);
    for (entity, (particles, transform, visibility), (flat, solid)) in &entities {
        let mesh = if particles.shape.is_flat() { flat.map(AssetId::from) } else { solid.map(AssetId::from) };
        let Some(mesh) = mesh.filter(|_| visibility.get()) else { continue };
        let (id, world_from_local) = (entity.id().into(), transform.to_matrix());
        let mut draw = before.remove(&id).unwrap_or_else(|| Draw::new(particles, world_from_local, &device));
        let (settings, axes) = (draw.settings.get_mut(), Mat3::from_mat4(world_from_local));
        *settings = Settings {
            world_from_local,
            previous_world_from_local: settings.world_from_local,
            normal_from_local: axes.inverse_or_zero().transpose(),
            scale: axes.x_axis.length().max(axes.y_axis.length()).max(axes.z_axis.length()),
            takes_shadows: 1,
            look: particles.look.clone(),
            placement: default(),
        };
        #[cfg(feature = "3d")]
        if entity.contains::<bevy::light::NotShadowReceiver>() {
            settings.takes_shadows = 0;
        }
        draws.0.insert(id, Draw { particles: particles.clone(), mesh, ..draw });
    }
}

impl Draw {
    fn new(particles: &Particles, world_from_local: Mat4, device: &RenderDevice) -> Self {
        let arguments = device.create_buffer(&BufferDescriptor {
            label: Some("eddy particle count"),
            size: size_of::<DrawIndexedIndirectArgs>() as u64,
            usage: BufferUsages::INDIRECT | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let (particles, settings) = (particles.clone(), Settings { world_from_local, ..default() }.into());
        Self { particles, mesh: default(), settings, shades: None, arguments, bindings: None, geometry: None }
    }

    /// Makes again whatever has gone stale.
    fn bind(&mut self, field: &Buffer, device: &RenderDevice, pipelines: &PipelineCache) {
        let map = &self.particles.map;
        self.shades.take_if(|(uploaded, _)| uploaded != map);
        let (_, shades) = self.shades.get_or_insert_with(|| {
            let contents = map.as_ref().map_or(&[Vec4::ZERO; ColorMap::STEPS as usize + 1][..], ColorMap::shades);
            let (label, contents) = (Some("eddy colour map"), bytemuck::cast_slice(contents));
            let usage = BufferUsages::UNIFORM;
            (map.clone(), device.create_buffer_with_data(&BufferInitDescriptor { label, contents, usage }))
        });
        let buffers = [field.id(), shades.id()];
        if self.bindings.as_ref().is_none_or(|(bound, _)| *bound != buffers) {
            let entries = (&self.settings, field.as_entire_binding(), shades.as_entire_binding());
            let (layout, entries) = (pipelines.get_bind_group_layout(&layout()), BindGroupEntries::sequential(entries));
            self.bindings = Some((buffers, device.create_bind_group("eddy particles", &layout, &entries)));
        }
    }
}

fn prepare(
    mut draws: ResMut<Draws>,
    fields: Res<Fields>,
    (meshes, allocator): (Res<RenderAssets<RenderMesh>>, Res<MeshAllocator>),
    (queue, pipelines): (Res<RenderQueue>, Res<PipelineCache>),
    mut context: RenderContext,
) {
    for draw in draws.0.values_mut() {
        let field = fields.get(&draw.particles.elements);
        let (Some(field), Some(mesh), Some(vertices)) =
            (field, meshes.get(draw.mesh), allocator.mesh_vertex_slice(&draw.mesh))
        else {
            (draw.bindings, draw.geometry) = (None, None);
            continue;
        };
        let placement = field.placement.words();
        bytemuck::cast_slice_mut(&mut draw.settings.get_mut().placement)[..placement.len()].copy_from_slice(&placement);
        draw.settings.write_buffer(context.render_device(), &queue);
        draw.bind(&field.buffer, context.render_device(), &pipelines);

        // Both kinds of arguments have the number of instances second, and the GPU fills that in.
        let (arguments, indices) = match (&mesh.buffer_info, allocator.mesh_index_slice(&draw.mesh)) {
            (&RenderMeshBufferInfo::Indexed { count, index_format }, Some(indices)) => {
                ([count, 0, indices.range.start, vertices.range.start, 0], Some((indices.buffer.clone(), index_format)))
            }
            (RenderMeshBufferInfo::Indexed { .. }, None) => ([0; 5], None),
            (RenderMeshBufferInfo::NonIndexed, _) => ([mesh.vertex_count, 0, vertices.range.start, 0, 0], None),
        };
        queue.write_buffer(&draw.arguments, 0, bytemuck::cast_slice(&arguments));
        context.command_encoder().copy_buffer_to_buffer(&field.buffer, field.len_offset, &draw.arguments, 4, 4);
        draw.geometry = Some((vertices.buffer.clone(), indices));
    }
}

/// Binds an entity's particles at `GROUP`, and draws them.
pub(super) struct DrawParticles<const GROUP: usize>;

impl<P: PhaseItem, const GROUP: usize> RenderCommand<P> for DrawParticles<GROUP> {
    type Param = SRes<Draws>;
    type ViewQuery = ();
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        _: (),
        _: Option<()>,
        draws: SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let Some(Draw { arguments, bindings: Some((_, bindings)), geometry: Some((vertices, indices)), .. }) =
            draws.into_inner().0.get(&item.main_entity())
        else {
            return RenderCommandResult::Skip;
        };
        pass.set_bind_group(GROUP, bindings, &[]);
        pass.set_vertex_buffer(0, vertices.slice(..));
        match indices {
            Some((indices, format)) => {
                pass.set_index_buffer(indices.slice(..), *format);
                pass.draw_indexed_indirect(arguments, 0);
            }
            None => pass.draw_indirect(arguments, 0),
        }
        RenderCommandResult::Success
    }
}
