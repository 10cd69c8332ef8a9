//! The tests that need Bevy. They are one binary, since each takes a while to link.

mod drawing;
mod example;
mod solver;
mod systems;

use bevy::app::{PluginGroupBuilder, PluginsState};
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::winit::WinitPlugin;
use bevy_eddy::prelude::*;

const BACKENDS: [Backend; 3] = [Backend::Native, Backend::Cpu, Backend::Gpu];

/// `DefaultPlugins` with a real renderer on its own thread, and no window.
fn offscreen() -> PluginGroupBuilder {
    offscreen_with(default())
}

fn offscreen_with(settings: WgpuSettings) -> PluginGroupBuilder {
    let renderer =
        RenderPlugin { render_creation: settings.into(), synchronous_pipeline_compilation: true, ..default() };
    DefaultPlugins.set(renderer).disable::<WinitPlugin>().disable::<LogPlugin>()
}

/// Does what `App::run` does before the first update.
fn ready(app: &mut App) -> &mut App {
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
    app
}
