//! Snapshots in an app: saves, rollback and a lost device.

use std::sync::Mutex;

use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::render_resource::PollType;
use bevy::render::renderer::RenderDevice;
use bevy::render::{Render, RenderApp, RenderSystems};
use bevy::time::TimeUpdateStrategy;

use super::stage::*;
use super::*;

#[derive(Resource, KernelArg)]
struct Pond {
    drops: List<f32>,
    level: Field<f32>,
}

impl Pond {
    fn new(device: &Device) -> Self {
        Self { drops: List::with_capacity(device, 400_000).unwrap(), level: Field::zeros(device, 4).unwrap() }
    }
}

#[kernel]
fn drizzle(mut pond: ResMut<Pond>) {
    for i in par(0..20_000) {
        let size = random::<f32>();
        pond.level[i % 4] += size;
        if size > 0.5 {
            pond.drops.push(size);
        }
    }
}

fn pond_app(eddy: EddyPlugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, eddy.without_warm_up())).insert_resource(TimeUpdateStrategy::FixedTimesteps(0));
    app.update();
    let pond = Pond::new(app.world().resource::<Compute>());
    app.insert_resource(pond).insert_resource(TimeUpdateStrategy::FixedTimesteps(1)).add_systems(Substep, drizzle);
    app
}

fn after(ticks: u32, app: &mut App) -> Snapshot {
    (0..ticks).for_each(|_| app.update());
    Snapshot::take(app.world().resource::<Pond>()).unwrap()
}

fn restore(snapshot: &Snapshot, app: &mut App) {
    snapshot.restore(&mut *app.world_mut().resource_mut::<Pond>()).unwrap();
}

#[test]
fn a_deterministic_app_rolls_back_to_the_same_hash() {
    let [mut app, mut peer] = [(); 2].map(|()| pond_app(EddyPlugin::new(Backend::Cpu).deterministic()));
    assert!(app.world().resource::<Compute>().is_deterministic());
    let (saved, later) = (after(3, &mut app), after(5, &mut app).hash().unwrap());
    assert_ne!(saved.hash().unwrap(), later);
    restore(&saved, &mut app);
    assert_eq!([after(5, &mut app).hash().unwrap(), after(8, &mut peer).hash().unwrap()], [later; 2]);
}

#[test]
fn a_game_saved_on_the_gpu_goes_on_on_the_cpu() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("pond.snapshot");
    let mut apps = [Backend::Gpu, Backend::Cpu].map(|backend| pond_app(EddyPlugin::new(backend)));
    after(3, &mut apps[0]).save(&path).unwrap();
    restore(&Snapshot::load(&path).unwrap(), &mut apps[1]);
    let [gpu, cpu] = apps.map(|mut app| {
        after(2, &mut app);
        let mut drops = app.world().resource::<Pond>().drops.to_vec();
        drops.sort_by(f32::total_cmp);
        drops
    });
    assert!(gpu == cpu && gpu.len().abs_diff(50_000) < 1000);
}

/// Runs frames until the message comes.
fn await_loss(app: &mut App) {
    let has_come = (0..200).any(|_| {
        app.update();
        app.world_mut().resource_mut::<Messages<DeviceLost>>().drain().count() == 1
    });
    assert!(has_come, "no `DeviceLost` came");
}

#[test]
fn with_no_renderer_a_game_carries_on_after_a_lost_device() {
    static HANDLED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut app = pond_app(EddyPlugin::new(Backend::Gpu));
    app.insert_resource(bevy::ecs::error::FallbackErrorHandler(|error, _| {
        HANDLED.lock().unwrap().push(error.to_string())
    }));
    let saved = after(3, &mut app);
    saved.move_to_host().unwrap();
    after(2, &mut app);
    let count = app.world().resource::<Pond>().drops.len();

    app.world().resource::<Compute>().destroy_gpu();
    await_loss(&mut app);
    assert!(HANDLED.lock().unwrap().is_empty(), "the game has a frame to rebuild in");
    app.update();
    assert!(matches!(&HANDLED.lock().unwrap()[..], [error] if error.contains("the GPU was lost")));

    let pond = Pond::new(app.world().resource::<Compute>());
    restore(&saved, app.insert_resource(pond));
    after(2, &mut app);
    assert_eq!((app.world().resource::<Pond>().drops.len(), HANDLED.lock().unwrap().len()), (count, 1));
}

#[derive(Component, KernelArg)]
struct Flag(Field2<Vec2>);

#[kernel]
fn hoist(flag: &mut Flag, by: f32) {
    for cell in par(&flag.0) {
        flag.0[cell].y += by;
    }
}

/// A square as a mesh, with a red disc on each corner.
fn spawn_flag(stage: &mut Stage, saved: Option<&Snapshot>) -> Entity {
    let corners = [vec2(-10.0, -25.0), vec2(-10.0, -15.0), vec2(10.0, -25.0), vec2(10.0, -15.0)];
    let mut flag = Flag(Field2::from_slice(stage.compute(), [2, 2], &corners).unwrap());
    saved.inspect(|saved| saved.restore(&mut flag).unwrap());
    let discs = Particles::of(stage.compute(), &flag.0, |p| p).radius(3.0).color(LinearRgba::RED).discs().unwrap();
    let mesh = stage.add_mesh(|compute| FieldMesh::of(compute, &flag.0, |p| p));
    let (cloth, flag) = (stage.flat(mesh), stage.spawn((flag, discs, Transform::from_xyz(0.0, 0.0, 1.0))));
    stage.entity(cloth).insert((ChildOf(flag), Transform::from_xyz(0.0, 0.0, -1.0)));
    flag
}

#[test]
fn a_game_carries_on_when_bevy_recovers_from_a_lost_device() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        // It is lost between two frames of the render thread, since Bevy's own systems panic on a lost device.
        let (lose, is_due) = std::sync::mpsc::channel();
        let is_due = Mutex::new(is_due);
        let destroy = move |device: Res<RenderDevice>| {
            if is_due.lock().unwrap().try_recv() == Ok(()) {
                device.wgpu_device().destroy();
                _ = device.poll(PollType::wait_indefinitely());
            }
        };
        let mut stage = Stage::with(backend, default(), |app| {
            app.sub_app_mut(RenderApp).add_systems(Render, destroy.after(RenderSystems::PostCleanup));
        });
        stage.app.insert_resource(RenderErrorHandler(|error, _, _| {
            assert_eq!(error.ty, bevy::render::error_handler::ErrorType::DeviceLost, "{}", error.description);
            RenderErrorPolicy::Recover(default())
        }));
        stage
            .app
            .add_systems(Update, |mut flags: Query<&mut Flag>| flags.iter_mut().for_each(|mut it| hoist(&mut it, 0.0)));
        stage.camera(Shape::Disc, None);
        let mut flag = spawn_flag(&mut stage, None);
        hoist(&mut stage.entity(flag).get_mut().unwrap(), 20.0);
        stage.first_picture(10, 5);
        stage.expect(&[(0, 0, WHITE), (10, 5, RED)]);
        let saved = Snapshot::take(stage.entity(flag).get::<Flag>().unwrap()).unwrap();
        saved.move_to_host().unwrap();

        lose.send(()).unwrap();
        if backend == Backend::Gpu {
            await_loss(&mut stage.app);
            stage.entity(flag).despawn();
            flag = spawn_flag(&mut stage, Some(&saved));
        } else {
            (0..10).for_each(|_| stage.app.update());
            assert!(stage.app.world().resource::<Messages<DeviceLost>>().is_empty());
        }
        hoist(&mut stage.entity(flag).get_mut().unwrap(), 20.0);
        stage.first_picture(10, 25);
        stage.expect(&[(0, 20, WHITE), (10, 25, RED), (0, 0, BLACK)]);
    }
}
