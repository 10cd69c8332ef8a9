//! A simulation depends on its ticks alone.

use std::time::Duration;

use super::*;

/// Its first written field is one that is made anew in each frame.
#[derive(Resource, KernelArg)]
struct Walk {
    magnets: EntityField<f32, u32>,
    walkers: Field<Vec2>,
}

#[kernel]
fn wander(mut walk: ResMut<Walk>, time: Res<Time>) {
    let Walk { magnets, walkers } = &mut *walk;
    for i in par(&walkers) {
        let pull = magnets[0] * host!(time.elapsed_secs());
        walkers[i] += (random::<Vec2>() - 0.5 + pull) * host!(time.delta_secs());
        *magnets.result(0) += 1;
    }
}

fn after_120_ticks(backend: Backend, frames_a_second: u32, cameras: isize) -> Vec<Vec2> {
    let (mut app, device) =
        started(backend, if cameras > 0 { offscreen_2d(default()) } else { MinimalPlugins.build() });
    for order in 0..cameras {
        let screen = Screen::new(app.world_mut(), 8);
        app.world_mut().spawn((Camera2d, Camera { order, ..default() }, screen.target()));
    }
    let magnet = app.world_mut().spawn_empty().id();
    let mirror = move |mut walk: ResMut<Walk>| walk.magnets.set([(magnet, 0.1)]);
    let stop = |mut clock: ResMut<SimulationClock>| {
        if clock.tick() == 120 {
            clock.pause();
        }
    };
    app.insert_resource(Walk {
        magnets: EntityField::new(&device).unwrap(),
        walkers: Field::zeros(&device, 50).unwrap(),
    })
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / frames_a_second))
    .insert_resource(Time::<Fixed>::from_hz(100.0))
    .add_systems(PreUpdate, mirror)
    .add_systems(Substep, (wander, stop));
    clock(&mut app).set_substeps(2).unwrap();
    let frames = (0..1000).position(|_| {
        app.update();
        clock(&mut app).is_paused()
    });
    assert_eq!(frames, Some(frames_a_second as usize * 6 / 5));
    app.world().resource::<Walk>().walkers.to_vec()
}

#[test]
fn the_state_is_the_same_at_any_frame_rate_and_with_two_cameras() {
    for backend in BACKENDS {
        let expected = after_120_ticks(backend, 30, 0);
        assert!(expected[0] != expected[1], "the walkers draw their own numbers");
        for (frames_a_second, cameras) in [(144, 0), (144, 1), (30, 2)] {
            let found = after_120_ticks(backend, frames_a_second, cameras);
            assert_eq!(found, expected, "on {backend}, at {frames_a_second} frames a second, with {cameras} cameras");
        }
    }
}
