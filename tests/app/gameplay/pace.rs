//! A machine that cannot keep up. A sleep can only overrun, so these tests hold on a busy machine too.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

const TICK: Duration = Duration::from_millis(20);

fn in_real_time(backend: Backend, plugins: impl PluginGroup) -> App {
    let (mut app, _) = started(backend, plugins);
    app.insert_resource(TimeUpdateStrategy::Automatic).insert_resource(Time::<Fixed>::from_duration(TICK));
    app
}

/// Runs a frame, and gives its game time and whether that is all that Bevy alone would have given it.
fn frame(app: &mut App) -> (Duration, bool) {
    app.update();
    let (game, real) = (app.world().resource::<Time<Virtual>>(), app.world().resource::<Time<Real>>());
    (game.delta(), game.delta() == real.delta().min(game.max_delta()))
}

/// Runs frames until one is slowed down, and then some more, whose game times it gives.
fn slowed_frames(app: &mut App) -> Vec<Duration> {
    let mut frames = Vec::new();
    // Frames with no tick are so short that any number of them could pass before the first one.
    sleep(TICK);
    let said = warnings(|| {
        assert!((0..40).any(|_| !frame(on_this_thread(app)).1), "no frame is slowed down");
        frames.extend((0..30).map(|_| frame(app).0));
    });
    assert!(matches!(&said[..], [line] if line.contains("runs in slow motion")), "{said:?}");
    frames
}

#[test]
fn slow_ticks_bring_slow_motion_for_as_long_as_they_are_slow() {
    #[derive(Resource)]
    struct Heavy;
    let mut app = in_real_time(Backend::Cpu, MinimalPlugins);
    app.insert_resource(Heavy).add_systems(FixedUpdate, (|| sleep(2 * TICK)).run_if(resource_exists::<Heavy>));
    assert_eq!(slowed_frames(&mut app), [TICK; 30]);

    app.add_systems(Update, || sleep(3 * TICK)).world_mut().remove_resource::<Heavy>();
    assert!((0..500).any(|_| frame(&mut app).1), "it is back in real time");
}

#[test]
fn so_do_ticks_that_are_slow_on_the_gpu_alone() {
    #[derive(Resource, KernelArg)]
    struct Work(Field<f32>);
    #[kernel]
    fn grind(mut work: ResMut<Work>) {
        for i in par(&work.0) {
            for _ in 0..1000 {
                work.0[i] = (work.0[i] + 1.0).sin();
            }
        }
    }
    let mut app = in_real_time(Backend::Gpu, renderer_alone(default()));
    let device = Device::clone(app.world().resource::<Compute>());
    let mut time = |len: i32| {
        app.insert_resource(Work(Field::zeros(&device, len).unwrap()));
        let start = Instant::now();
        app.world_mut().run_system_cached(grind).unwrap();
        device.sync().unwrap();
        start.elapsed()
    };
    time(1);
    // The work grows until it is too much for this GPU, and a tick then lasts a fraction of that.
    assert!((7..26).any(|power| (0..3).all(|_| time(1 << power) > 2 * TICK)));
    app.insert_resource(Time::<Fixed>::from_duration(TICK / 4)).add_systems(FixedUpdate, grind);
    let frames = slowed_frames(&mut app);
    assert!(frames.iter().all(|&frame| frame < 2 * TICK), "{frames:?}");
}

#[test]
fn slow_frames_stay_in_real_time_and_a_games_own_limit_holds() {
    let mut drawing = in_real_time(Backend::Cpu, MinimalPlugins);
    drawing.insert_resource(Time::<Fixed>::from_duration(3 * TICK)).add_systems(Update, || sleep(6 * TICK));
    let mut limited = in_real_time(Backend::Cpu, MinimalPlugins);
    limited.insert_resource(Time::<Virtual>::from_max_delta(3 * TICK)).add_systems(FixedUpdate, || sleep(2 * TICK));
    for app in [&mut drawing, &mut limited].map(on_this_thread) {
        assert_eq!(warnings(|| assert!((0..10).all(|_| frame(app).1))), [""; 0]);
    }
}
