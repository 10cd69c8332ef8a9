//! Measurements, spans and the warning of stalls.

use bevy::diagnostic::{DiagnosticPath, DiagnosticsStore, FrameCount};
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::render::render_resource::WgpuFeatures;
use bevy::render::renderer::RenderDevice;

use super::*;

#[derive(Resource, KernelArg)]
struct Heat(Field<f32>);

#[kernel]
fn warm(mut heat: ResMut<Heat>) {
    for i in par(&heat.0) {
        heat.0[i] += 1.0;
    }
}

#[kernel]
fn cool(mut heat: ResMut<Heat>) {
    heat.0[0] -= 1.0;
}

#[kernel]
fn is_hot(heat: Res<Heat>) -> bool {
    heat.0[0] > 100.0
}

fn app_with_heat(backend: Backend, plugins: impl PluginGroup) -> App {
    let mut app = App::new();
    ready(app.add_plugins((plugins, EddyPlugin::new(backend).without_warm_up(), EddyDiagnosticsPlugin::default())))
        .update();
    let heat = Heat(Field::zeros(app.world().resource::<Compute>(), 1 << 16).unwrap());
    app.insert_resource(heat);
    app
}

#[test]
fn diagnostics_have_each_kernel_and_the_memory() {
    let headless = BACKENDS.map(|backend| (backend, MinimalPlugins.build()));
    let rendering = renderers().map(|(backend, settings)| (backend, renderer_alone(settings)));
    for (backend, plugins) in headless.into_iter().chain(rendering) {
        let mut app = app_with_heat(backend, plugins);
        let values = |app: &App, path: DiagnosticPath| {
            let store = app.world().resource::<DiagnosticsStore>();
            store.get(&path).map_or(Vec::new(), |diagnostic| diagnostic.values().copied().collect())
        };
        app.add_systems(Update, (warm, cool, warm).chain().run_if(resource_exists::<Heat>));
        (0..5).for_each(|_| app.update());
        assert_eq!(values(&app, EddyDiagnosticsPlugin::MEMORY).last(), Some(&0.25), "on {backend}");

        app.world_mut().remove_resource::<Heat>();
        app.world().resource::<Compute>().sync().unwrap();
        app.update();
        assert_eq!(values(&app, EddyDiagnosticsPlugin::MEMORY).last(), Some(&0.0), "on {backend}");
        let features = app.world().get_resource::<RenderDevice>().map(RenderDevice::features);
        let is_timed = backend != Backend::Gpu || features.is_none_or(|it| it.contains(WgpuFeatures::TIMESTAMP_QUERY));
        let [warm, cool, idle] =
            ["warm", "cool", "is_hot"].map(|name| values(&app, EddyDiagnosticsPlugin::kernel_time(name)));
        let frames = if is_timed { 5 } else { 0 };
        assert_eq!([warm.len(), cool.len(), idle.len()], [frames, frames, 0], "on {backend}");
        assert!(warm.iter().all(|&ms| ms > 0.0), "on {backend}: {warm:?}");
    }
}

/// The lines that some frames log, and their spans.
fn log_of(app: &mut App, frames: u32) -> Vec<String> {
    app.edit_schedule(Update, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
    app.edit_schedule(Last, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
    logged(|| (0..frames).for_each(|_| app.update()))
}

#[test]
fn launches_have_spans_and_stalls_are_named_once() {
    for backend in BACKENDS {
        let mut app = app_with_heat(backend, MinimalPlugins);
        let (peek, line) = (|heat: Res<Heat>| assert!(heat.0[7] > 0.0), line!());
        let seldom = |heat: Res<Heat>| assert!(heat.0[8] > 0.0);
        let now_and_then = |frame: Res<FrameCount>| frame.0.is_multiple_of(10);
        app.add_systems(Update, (warm, seldom.run_if(now_and_then), warm, peek, cool.run_if(is_hot)).chain());
        let log = log_of(&mut app, 320);
        assert_eq!(log.iter().filter(|line| line.contains("kernel{name=\"warm\"}")).count(), 640, "on {backend}");
        let mut warnings = Vec::from_iter(log.iter().filter(|line| line.contains("WARN")));
        warnings.sort_by_key(|line| line.contains("kernel `"));
        match (backend, &warnings[..]) {
            (Backend::Gpu, [field, kernel]) => {
                assert!(field.contains(&format!("{}:{line}:", file!())) && field.contains("shape 65536"), "{field}");
                assert!(kernel.contains("kernel `is_hot`"), "{kernel}");
            }
            (Backend::Cpu | Backend::Native, []) => {}
            _ => panic!("on {backend}: {warnings:?}"),
        }
    }
}
