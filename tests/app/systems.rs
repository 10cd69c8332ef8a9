//! Kernels as systems.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use bevy::render::renderer::RenderDevice;
use bevy::time::TimeUpdateStrategy;

use super::*;

/// Each kernel appends its digit to every cell.
#[derive(Resource, KernelArg)]
struct Log(Field<u32>);

#[func]
fn append(log: &mut Log, digit: u32) {
    for i in par(&log.0) {
        log.0[i] = log.0[i] * 10 + digit;
    }
}

#[kernel]
fn one(mut log: ResMut<Log>) {
    append(log, 1);
}

#[kernel]
fn two(mut log: ResMut<Log>) {
    append(log, 2);
}

#[kernel]
fn tick_length(mut log: ResMut<Log>, time: Res<Time>) {
    append(log, host!(time.delta().as_millis() as u32));
}

#[kernel]
fn is_short(log: Res<Log>) -> bool {
    log.0[0] < 1000
}

fn make_log(mut commands: Commands, device: Res<Compute>) -> Result {
    commands.insert_resource(Log(Field::zeros(&device, 3)?));
    Ok(())
}

fn minimal(backend: Backend) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, EddyPlugin::new(backend))).add_systems(PreStartup, make_log);
    app
}

fn log(app: &App) -> Vec<u32> {
    app.world().resource::<Log>().0.to_vec()
}

#[test]
fn order_sets_and_run_conditions_apply() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Late;
    for backend in BACKENDS {
        let mut app = minimal(backend);
        app.add_systems(Startup, two)
            .add_systems(Update, (one.in_set(Late), (one, two).chain().before(Late).run_if(is_short)));
        app.add_systems(Last, two.run_if(|| false));
        (0..3).for_each(|_| app.update());
        assert_eq!(log(&app), [212_111; 3], "on {backend}");
    }
}

#[test]
fn it_works_with_either_group_of_plugins_in_either_order() {
    for (backend, renders, eddy_first) in BACKENDS.into_iter().flat_map(|b| (0..4).map(move |i| (b, i < 2, i % 2 == 0)))
    {
        let (mut app, bevy) = (App::new(), if renders { offscreen() } else { MinimalPlugins.build() });
        match eddy_first {
            true => app.add_plugins((EddyPlugin::new(backend), bevy)),
            false => app.add_plugins((bevy, EddyPlugin::new(backend))),
        };
        // Five ticks are due in the very first frame, and three in each later one.
        let mut fixed = Time::<Fixed>::from_duration(Duration::from_millis(7));
        fixed.accumulate_overstep(5 * fixed.timestep());
        app.insert_resource(fixed).insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(21)));
        ready(app.add_systems(Startup, make_log).add_systems(FixedUpdate, tick_length)).update();
        assert_eq!(log(&app), [77_777; 3], "on {backend}");
        app.update();
        assert_eq!(log(&app), [77_777_777; 3], "on {backend}");
        assert_eq!(app.world().resource::<Compute>().backend(), backend);
        assert_eq!(app.world().contains_resource::<RenderDevice>(), renders);
    }
}

#[test]
fn fitted_plugins_keep_an_app_running_with_no_adapter() {
    // What `fit_to_machine` decides depends on the environment, so this test runs itself in another.
    if child_case().is_none() {
        in_child("systems::fitted_plugins_keep_an_app_running_with_no_adapter", "", &[example::NO_ADAPTER]);
        return;
    }
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.fit_to_machine(), EddyPlugin::new(Backend::Cpu))).add_systems(Startup, make_log);
    let finish = |mut commands: Commands, log: Res<Log>| {
        commands.spawn((Camera2d, Sprite::default())).despawn();
        if log.0[0] == 111 {
            commands.write_message(AppExit::from_code(42));
        }
    };
    app.add_systems(Update, (one, finish).chain());
    assert_eq!(app.run(), AppExit::from_code(42));
}

#[test]
fn a_kernel_takes_a_component() {
    #[derive(Component, KernelArg)]
    struct Rope(Field<f32>);
    #[kernel]
    fn stretch(mut rope: Mut<Rope>, factor: f32) {
        for i in par(&rope.0) {
            rope.0[i] *= factor;
        }
    }
    for backend in BACKENDS {
        let mut app = minimal(backend);
        app.add_systems(Update, |mut ropes: Query<&mut Rope>| ropes.iter_mut().for_each(|rope| stretch(rope, 3.0)))
            .update();
        let device = Device::clone(app.world().resource::<Compute>());
        let ropes = [1.0, 2.0]
            .map(|length| app.world_mut().spawn(Rope(Field::from_slice(&device, 1, &[length]).unwrap())).id());
        app.update();
        assert_eq!(ropes.map(|rope| app.world().get::<Rope>(rope).unwrap().0[0]), [3.0, 6.0], "on {backend}");
    }
}

#[test]
fn a_fault_reaches_the_error_handler_with_nobody_waiting() {
    static HANDLED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    #[kernel]
    fn overrun(mut log: ResMut<Log>) {
        for i in par(0..4) {
            log.0[i] = 0;
        }
    }
    for (backend, renders) in BACKENDS.into_iter().flat_map(|backend| [(backend, false), (backend, true)]) {
        let mut app = App::new();
        app.set_error_handler(|error, _| HANDLED.lock().unwrap().push(error.to_string()));
        app.add_plugins((
            if renders { renderer_alone(default()) } else { MinimalPlugins.build() },
            EddyPlugin::new(backend),
        ));
        ready(app.add_systems(Startup, (make_log, overrun).chain()));
        for _ in (0..1000).take_while(|_| HANDLED.lock().unwrap().is_empty()) {
            app.update();
            std::thread::sleep(Duration::from_millis(10));
        }
        let handled = std::mem::take(&mut *HANDLED.lock().unwrap());
        let expected = "kernel `overrun` faulted: index 3 is out of range for a field of shape 3";
        assert!(matches!(&*handled, [message] if message.contains(expected)), "on {backend}: {handled:?}");
    }
}

#[test]
fn a_loading_screen_lasts_until_the_kernels_are_ready() {
    for (backend, renders) in BACKENDS.into_iter().map(|backend| (backend, backend == Backend::Gpu)) {
        let mut app = App::new();
        app.add_plugins((
            if renders { renderer_alone(default()) } else { MinimalPlugins.build() },
            EddyPlugin::new(backend),
        ));
        ready(app.add_systems(Startup, make_log).add_systems(Update, one.run_if(kernels_ready))).update();
        for _ in 0..30_000 {
            if log(&app) != [0; 3] {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
            app.update();
        }
        let progress = app.world().resource::<Compute>().warm_up_progress();
        assert!(log(&app) == [1; 3] && progress.is_done() && progress.total > 4, "on {backend}: {progress:?}");
    }
}

#[test]
fn a_game_can_start_the_warm_up_itself() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, EddyPlugin::new(Backend::Native).without_warm_up()));
    app.add_systems(Startup, (make_log, two).chain()).add_systems(Update, one.run_if(kernels_ready)).update();
    let device = Device::clone(app.world().resource::<Compute>());
    device.wait_for_checks();
    app.update();
    assert_eq!((log(&app), device.warm_up_progress().done), (vec![2; 3], 0));
    device.wait_for_warm_up();
    app.update();
    assert_eq!(log(&app), [21; 3]);
}

#[test]
fn a_kernel_that_cannot_be_compiled_is_reported_with_no_launch() {
    use bevy_eddy::__private::{Declared, Item, Kernel, submit};

    // Every app checks every kernel in the program, so this one is broken in a child process only.
    const NAME: &str = "systems::a_kernel_that_cannot_be_compiled_is_reported_with_no_launch";
    const BREAK: &str = "EDDY_TEST_BROKEN_KERNEL";
    #[kernel]
    fn idle(_log: Res<Log>) {}
    static FIELDLESS: LazyLock<Kernel> = LazyLock::new(|| {
        Kernel::new(
            "fieldless",
            Item { ..*idle::kernel().item() },
            if std::env::var_os(BREAK).is_some() { &[] } else { &["field"] },
        )
    });
    submit! { Declared(|| &FIELDLESS) }
    if std::env::var_os(BREAK).is_none() {
        let child = std::process::Command::new(std::env::current_exe().unwrap()).arg(NAME).env(BREAK, "1").output();
        let report = String::from_utf8(child.unwrap().stdout).unwrap();
        return assert!(report.contains(&format!("{NAME} ... ok")), "{report}");
    }

    static HANDLED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    for (backend, exits_at_once) in BACKENDS.into_iter().flat_map(|backend| [(backend, true), (backend, false)]) {
        let mut app = minimal(backend);
        app.set_error_handler(|error, _| HANDLED.lock().unwrap().push(error.to_string()));
        let exit = |mut commands: Commands| _ = commands.write_message(AppExit::Success);
        app.add_systems(Update, exit.run_if(move || exits_at_once || !HANDLED.lock().unwrap().is_empty()));
        app.add_systems(Update, exit.run_if(kernels_ready)).run();
        let handled = std::mem::take(&mut *HANDLED.lock().unwrap());
        let expected = "kernel `fieldless` cannot be compiled";
        assert!(matches!(&*handled, [message] if message.contains(expected)), "on {backend}: {handled:?}");
    }
}
