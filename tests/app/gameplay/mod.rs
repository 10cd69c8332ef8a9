//! Kernels and game logic.

mod clock;
mod entities;
mod events;
mod frame_rates;
mod pace;
mod reads;

use bevy::time::TimeUpdateStrategy;
use bevy_eddy::Readback;

use super::*;

/// More than the submissions that a GPU may lag behind.
const TICKS_A_FRAME: u32 = 10;

/// Runs `test` on each backend with and without a renderer, in a started app that has run no tick.
/// It fails if a frame waits for the GPU.
fn in_every_app(test: impl Fn(&mut App, &Device)) {
    let headless = BACKENDS.map(|backend| (backend, MinimalPlugins.build(), "no"));
    let rendering = renderers().map(|(backend, settings)| (backend, renderer_alone(settings), "a"));
    for (backend, plugins, renderer) in headless.into_iter().chain(rendering) {
        println!("on {backend}, with {renderer} renderer");
        let (mut app, device) = started(backend, plugins);
        test(&mut app, &device);
        assert_eq!((app.world().resource::<Probe>().stalls, device.waits()), (0, 0));
    }
}

fn started(backend: Backend, plugins: impl PluginGroup) -> (App, Device) {
    let mut app = App::new();
    app.add_plugins((plugins, EddyPlugin::new(backend).without_warm_up()));
    run_frames(ready(&mut app), 1, 0);
    let device = Device::clone(app.world().resource::<Compute>());
    app.insert_resource(Probe { value: Global::new(&device, 0).unwrap(), read: None, stalls: 0 });
    if backend == Backend::Gpu {
        app.add_systems(First, Probe::send).add_systems(Last, Probe::check.before(EddySystems::Report));
    }
    (app, device)
}

fn run_frames(app: &mut App, frames: u32, ticks_a_frame: u32) {
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(ticks_a_frame));
    (0..frames).for_each(|_| app.update());
}

/// Lets all that is on its way arrive.
fn settle(app: &mut App) {
    app.world().resource::<Compute>().sync().unwrap();
    run_frames(app, 2, 0);
}

/// A read from the start of a frame. The GPU gets it at the frame's end, unless something waits before that.
#[derive(Resource)]
struct Probe {
    value: Global<u32>,
    read: Option<Readback<u32>>,
    stalls: u32,
}

impl Probe {
    fn send(mut probe: ResMut<Self>) {
        probe.read = Some(probe.value.read_async());
    }

    fn check(mut probe: ResMut<Self>) {
        probe.stalls += u32::from(probe.read.take().unwrap().try_take_passively().is_some());
    }
}

#[test]
fn the_probe_notices_a_stall() {
    let (mut app, _) = started(Backend::Gpu, MinimalPlugins);
    app.add_systems(Update, |probe: Res<Probe>| assert_eq!(*probe.value, 0)).update();
    assert_eq!(app.world().resource::<Probe>().stalls, 1);
}

#[derive(Resource)]
struct Seen<T: Send + Sync + 'static>(Vec<T>);

/// Keeps each `M` from now on.
fn record<M: Message + Clone>(app: &mut App) {
    let keep = |mut messages: MessageReader<M>, mut seen: ResMut<Seen<M>>| seen.0.extend(messages.read().cloned());
    app.insert_resource(Seen::<M>(Vec::new())).add_systems(Update, keep);
}

/// Takes what has been kept.
fn seen<T: Send + Sync + 'static>(app: &mut App) -> Vec<T> {
    std::mem::take(&mut app.world_mut().resource_mut::<Seen<T>>().0)
}

fn clock(app: &mut App) -> Mut<'_, SimulationClock> {
    app.world_mut().resource_mut()
}
