//! The plugin: starting the device, and reporting its errors.

use bevy::app::MainScheduleOrder;
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderQueue};
use eddy_runtime::__private::SharedGpu;
use eddy_runtime::{Backend, Device, check_kernels};

use crate::{Compute, render};

/// Starts a device for kernels, and provides it as the [`Compute`] resource.
///
/// It works with `DefaultPlugins`, where the GPU backend uses the renderer's own device, and with
/// `MinimalPlugins`, added before or after them. It checks every kernel in the program when the app
/// starts. Those errors, a backend that cannot start, and faults all go to Bevy's error handler.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EddyPlugin {
    /// The backend to start. The default is [`Backend::Auto`].
    pub backend: Backend,
}

impl EddyPlugin {
    /// A plugin that starts `backend`, and never falls back from it.
    pub fn new(backend: Backend) -> Self {
        Self { backend }
    }
}

/// The systems that [`EddyPlugin`] adds.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EddySystems {
    /// In `Last`: hands errors and faults to Bevy's error handler. A GPU's arrive a few frames late.
    Report,
}

/// A schedule that runs once, before all others. By then the renderer has its device, whichever
/// plugin was added first.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct StartEddy;

impl Plugin for EddyPlugin {
    fn build(&self, app: &mut App) {
        let backend = self.backend;
        app.world_mut().resource_mut::<MainScheduleOrder>().startup_labels.insert(0, StartEddy.intern());
        app.add_systems(StartEddy, (move |world: &mut World| start(world, backend), check).chain())
            .add_systems(Last, report.run_if(resource_exists::<Compute>).in_set(EddySystems::Report));
    }

    /// The render app exists by now, whichever plugin came first, and is still within reach.
    fn finish(&self, app: &mut App) {
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            render::add_systems(render_app);
        }
    }
}

fn start(world: &mut World, backend: Backend) -> Result {
    let renderer = world.get_resource::<RenderDevice>().map(|device| SharedGpu {
        adapter: wgpu::Adapter::clone(world.resource::<RenderAdapter>()),
        device: device.wgpu_device().clone(),
        queue: wgpu::Queue::clone(world.resource::<RenderQueue>()),
    });
    let limits = renderer.as_ref().map(|renderer| renderer.device.limits());
    let binding_limit = limits.map(|limits| limits.max_storage_buffer_binding_size.min(limits.max_buffer_size));
    world.insert_resource(Compute::new(Device::sharing(backend, renderer)?, binding_limit));
    Ok(())
}

fn check() -> Result {
    Ok(check_kernels()?)
}

fn report(compute: Res<Compute>, exits: MessageReader<AppExit>) -> Result {
    if !exits.is_empty() {
        return Ok(compute.sync()?);
    }
    if !compute.has_renderer() {
        compute.submit();
        compute.drawn().clear();
    }
    Ok(compute.take_errors()?)
}
