//! What Eddy does in the render world.

use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderInstance, RenderQueue};
use bevy::render::storage::GpuShaderBuffer;
use bevy::render::view::{
    ExtractedWindows, WindowSurfaces, cleanup_view_targets_for_resize, clear_view_attachments, create_surfaces,
    need_surface_configuration,
};
use bevy::render::{Extract, Render};
use eddy_runtime::__private::Contents;
use eddy_runtime::Device;

use crate::Compute;

/// The main world's device.
#[derive(Resource, Default)]
struct MainDevice(Option<Device>);

pub(crate) fn add_systems(render_app: &mut SubApp) {
    let surfaces = (configure_surfaces, mark_surfaces_configured)
        .chain()
        .run_if(need_surface_configuration)
        .after(clear_view_attachments)
        .after(cleanup_view_targets_for_resize)
        .before(create_surfaces);
    render_app.init_resource::<MainDevice>().add_systems(ExtractSchedule, extract).add_systems(Render, surfaces);
}

/// Both worlds stand still now, so the frame that follows draws whole ticks only.
fn extract(
    compute: Extract<Option<Res<Compute>>>,
    mut main_device: ResMut<MainDevice>,
    mut buffers: ResMut<RenderAssets<GpuShaderBuffer>>,
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    let Some(compute) = &*compute else { return };
    main_device.0.get_or_insert_with(|| Device::clone(compute));
    compute.submit();
    compute.drawn().retain_mut(|drawn| {
        let Some(storage) = drawn.storage.upgrade() else {
            buffers.remove(drawn.id);
            return false;
        };
        if drawn.uploaded.replace(storage.version()) != Some(storage.version()) {
            storage.inspect(|contents| {
                if buffers.get(drawn.id).is_none() {
                    buffers.insert(drawn.id, shader_buffer(&device, &contents));
                }
                if let (Contents::Host(words), Some(target)) = (contents, buffers.get(drawn.id)) {
                    queue.write_buffer(&target.buffer, 0, bytemuck::cast_slice(words));
                }
            });
        }
        true
    });
}

fn shader_buffer(device: &RenderDevice, contents: &Contents) -> GpuShaderBuffer {
    let describe =
        |size, usage| wgpu::BufferDescriptor { label: Some("eddy field"), size, usage, mapped_at_creation: false };
    let buffer = match contents {
        Contents::Gpu(buffer) => (*buffer).clone().into(),
        Contents::Host(words) => {
            let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
            device.create_buffer(&describe(size_of_val(*words).max(4) as u64, usage))
        }
    };
    GpuShaderBuffer { buffer_descriptor: describe(buffer.size(), buffer.usage()), buffer, had_data: true }
}

/// Does Bevy's `create_surfaces` ahead of it, while Eddy cannot submit. wgpu fails to configure a
/// surface if another thread submits meanwhile, as a waiting read in the main world does.
fn configure_surfaces(
    #[cfg(any(target_os = "macos", target_os = "ios"))] main_thread: bevy::ecs::system::NonSendMarker,
    main_device: Res<MainDevice>,
    (windows, surfaces): (ResMut<ExtractedWindows>, ResMut<WindowSurfaces>),
    (instance, adapter, device): (Res<RenderInstance>, Res<RenderAdapter>, Res<RenderDevice>),
) {
    let configure = || {
        create_surfaces(
            #[cfg(any(target_os = "macos", target_os = "ios"))]
            main_thread,
            windows,
            surfaces,
            instance,
            adapter,
            device,
        );
    };
    match &main_device.0 {
        Some(device) => device.without_submitting(configure),
        None => configure(),
    }
}

/// Leaves Bevy's own `create_surfaces` nothing to do.
fn mark_surfaces_configured(mut windows: ResMut<ExtractedWindows>) {
    for window in windows.values_mut() {
        (window.size_changed, window.present_mode_changed) = (false, false);
    }
}
