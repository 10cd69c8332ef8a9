//! Apps for tests, and their pictures.

use std::io::Write;
use std::sync::{Arc, Mutex};

use bevy::app::{PluginGroupBuilder, PluginsState};
use bevy::camera::RenderTarget;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::log::tracing_subscriber::fmt::format::FmtSpan;
use bevy::log::{Level, LogPlugin, tracing, tracing_subscriber};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::settings::{WgpuSettings, WgpuSettingsPriority};
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::winit::WinitPlugin;
use bevy_eddy::prelude::*;

pub const BACKENDS: [Backend; 3] = [Backend::Native, Backend::Cpu, Backend::Gpu];

/// `DefaultPlugins` with a real renderer on its own thread, and no window.
pub fn offscreen() -> PluginGroupBuilder {
    offscreen_with(default())
}

pub fn offscreen_with(settings: WgpuSettings) -> PluginGroupBuilder {
    let renderer =
        RenderPlugin { render_creation: settings.into(), synchronous_pipeline_compilation: true, ..default() };
    // Bevy only logs a shader that does not compile.
    let errors = tracing_subscriber::fmt().with_max_level(Level::ERROR).with_test_writer().finish();
    _ = tracing::subscriber::set_global_default(errors);
    DefaultPlugins.set(renderer).disable::<WinitPlugin>().disable::<LogPlugin>()
}

/// As [`offscreen_with`], for sprites and 2D meshes only. Most of a short test's time goes into Bevy's plugins.
pub fn offscreen_2d(settings: WgpuSettings) -> PluginGroupBuilder {
    let plugins = offscreen_with(settings).disable::<bevy::pbr::PbrPlugin>();
    plugins.disable::<bevy::post_process::PostProcessPlugin>().disable::<bevy::ui_render::UiRenderPlugin>()
}

/// The same for a test that needs the renderer's device and thread, and draws nothing.
pub fn renderer_alone(settings: WgpuSettings) -> PluginGroupBuilder {
    let plugins = offscreen_2d(settings).disable::<bevy::sprite_render::SpriteRenderPlugin>();
    plugins.disable::<bevy::core_pipeline::CorePipelinePlugin>()
}

/// Does what `App::run` does before the first update.
pub fn ready(app: &mut App) -> &mut App {
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
    app
}

/// Each backend under an ordinary renderer, and the GPU's under one that is cut down to baseline WebGPU.
pub fn renderers() -> impl Iterator<Item = (Backend, WgpuSettings)> {
    let baseline =
        WgpuSettings { priority: WgpuSettingsPriority::WebGPU, features: default(), limits: default(), ..default() };
    BACKENDS.map(|backend| (backend, default())).into_iter().chain([(Backend::Gpu, baseline)])
}

/// The CPU backend and baseline WebGPU, for what takes long to compile. The soak has all [`renderers`].
pub fn main_renderers() -> impl Iterator<Item = (Backend, WgpuSettings)> {
    renderers().filter(|(backend, settings)| soak(*backend == Backend::Cpu || settings.features.is_empty(), true))
}

/// A square image for cameras to draw on.
pub struct Screen {
    image: Handle<Image>,
    side: u32,
}

impl Screen {
    pub fn new(world: &mut World, side: u32) -> Self {
        Self { image: world.add_asset(Image::new_target_texture(side, side, TextureFormat::Rgba8Unorm, None)), side }
    }

    /// What a camera needs to draw here.
    pub fn target(&self) -> impl Bundle + use<> {
        (RenderTarget::from(self.image.clone()), Msaa::Off)
    }

    /// The frame that starts after this call.
    pub fn picture(&self, app: &mut App) -> Picture {
        let seen = Arc::new(Mutex::new(None));
        let slot = seen.clone();
        let keep = move |shot: On<ScreenshotCaptured>| slot.lock().unwrap().clone_from(&shot.image.data);
        app.world_mut().spawn(Screenshot::image(self.image.clone())).observe(keep);
        let bytes = (0..1000).find_map(|_| {
            app.update();
            seen.lock().unwrap().take()
        });
        Picture { bytes: bytes.expect("a screenshot arrives"), side: self.side }
    }
}

/// Linear colours.
#[derive(PartialEq)]
pub struct Picture {
    bytes: Vec<u8>,
    side: u32,
}

impl Picture {
    /// Counted from the top left corner.
    pub fn at(&self, x: u32, y: u32) -> [u8; 3] {
        *self.bytes[4 * (y * self.side + x) as usize..].first_chunk().unwrap()
    }
}

/// Whether two colours are the same, but for the step that storing one as sRGB can cost.
pub fn shows(found: [u8; 3], expected: [u8; 3]) -> bool {
    found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1)
}

#[track_caller]
pub fn fails<T>(result: Result<T>, message: &str) {
    let error = result.err().expect("it fails").to_string();
    assert!(error.contains(message), "{error}");
}

/// Set in a process that [`in_child`] has started.
const CASE: &str = "EDDY_TEST_CASE";

/// Runs a test again in a process with no display, where [`child_case`] gives `case`. It gives that one's log.
#[track_caller]
pub fn in_child(test: &str, case: &str, env: &[(&str, &str)]) -> String {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args([test, "--exact", "--nocapture"]).env(CASE, case).env("NO_COLOR", "1").env("LIBGL_ALWAYS_SOFTWARE", "1");
    let output = child.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").envs(env.iter().copied()).output().unwrap();
    let [report, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(report.contains("1 passed"), "{case}: {report}{log}");
    log
}

pub fn child_case() -> Option<String> {
    std::env::var(CASE).ok()
}

/// `short` in the test suite, and `long` where `EDDY_TEST_SOAK` is set, as it is before a release.
pub fn soak<T>(short: T, long: T) -> T {
    if std::env::var_os("EDDY_TEST_SOAK").is_some() { long } else { short }
}

/// Makes the main world's systems run on the test's thread, so that [`logged`] sees what they log.
pub fn on_this_thread(app: &mut App) -> &mut App {
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The lines that `work` logs on this thread, and its spans.
pub fn logged(work: impl FnOnce()) -> Vec<String> {
    let (log, format) = (Log::default(), tracing_subscriber::fmt().with_ansi(false).with_span_events(FmtSpan::NEW));
    let writer = log.clone();
    let subscriber = format.with_max_level(Level::DEBUG).with_writer(move || writer.clone()).finish();
    // While there is one subscriber only, a thread that has none can turn a span off for all.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    tracing::subscriber::with_default(subscriber, work);
    String::from_utf8_lossy(&log.0.lock().unwrap()).lines().map(String::from).collect()
}

/// The warnings of Eddy's plugins among those lines.
pub fn warnings(work: impl FnOnce()) -> Vec<String> {
    logged(work).into_iter().filter(|line| line.contains("WARN bevy_eddy")).collect()
}
