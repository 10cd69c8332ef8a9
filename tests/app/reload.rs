//! Hot reload in an app, on a copy of this file.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bevy_eddy::{HotReload, Reload, ReloadMessage};

use super::*;

#[derive(Resource, KernelArg)]
struct Counters(Field<i32>);

#[func]
fn stride() -> i32 {
    1 // edited
}

#[kernel]
fn count_early(mut counters: ResMut<Counters>) {
    counters.0[0] += stride();
}

#[kernel]
fn count_late(mut counters: ResMut<Counters>) {
    counters.0[1] += stride();
}

/// Runs a frame, and gives how far it counted and its messages.
fn frame(app: &mut App) -> (i32, Vec<Reload>) {
    let counts = |app: &App| app.world().resource::<Counters>().0.to_vec();
    let before = counts(app);
    app.update();
    let after = counts(app);
    assert_eq!(after[0], after[1], "a frame has mixed old kernels and new");
    let mut messages = app.world_mut().resource_mut::<Messages<ReloadMessage>>();
    (after[0] - before[0], messages.drain().map(|message| message.0).collect())
}

/// Runs frames that count by `stride`, until one has messages.
fn next_news(app: &mut App, stride: i32) -> (i32, Vec<Reload>) {
    let news = (0..12_000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        let (counted, messages) = frame(app);
        assert!(counted == stride || !messages.is_empty());
        (!messages.is_empty()).then_some((counted, messages))
    });
    news.expect("a message arrives")
}

#[test]
fn a_saved_function_takes_over_between_frames() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("app-reload");
    fs::create_dir_all(&folder).unwrap();
    let (built, now) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(file!()), folder.join("reload.rs"));
    let save = |body: &str| {
        fs::write(folder.join("saving"), include_str!("reload.rs").replacen("1 // edited", body, 1)).unwrap();
        fs::rename(folder.join("saving"), &now).unwrap();
    };
    for backend in [Backend::Cpu, Backend::Gpu] {
        save("1");
        let (mut app, moved) = (App::new(), HotReload::Moved { built: built.clone(), now: now.clone() });
        app.insert_resource(moved.clone())
            .add_plugins((renderer_alone(default()), EddyPlugin::new(backend).without_warm_up()));
        app.add_systems(Startup, |mut commands: Commands, device: Res<Compute>| {
            commands.insert_resource(Counters(Field::zeros(&device, 2).unwrap()));
        });
        ready(app.add_systems(PreUpdate, count_early).add_systems(PostUpdate, count_late)).update();
        assert_eq!(frame(&mut app), (1, vec![]));

        save("IVec2::splat(5).element_sum()");
        let (counted, news) = next_news(&mut app, 1);
        let both = ["count_early", "count_late"];
        assert!(matches!(&*news, [Reload::Applied { kernels, .. }] if *kernels == both) && counted == 10, "{news:?}");

        // The app's error handler panics.
        save("true");
        let (counted, news) = next_news(&mut app, 10);
        assert!(matches!(&*news, [Reload::Failed { .. }]) && counted == 10, "{news:?}");

        app.insert_resource(HotReload::Off).update();
        save("100");
        for _ in 0..10 {
            std::thread::sleep(Duration::from_millis(50));
            assert_eq!(frame(&mut app), (10, vec![]));
        }
        assert_eq!(next_news(app.insert_resource(moved), 10).0, 100);
    }
}
