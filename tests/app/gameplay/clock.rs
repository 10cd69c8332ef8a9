//! Substeps, pausing and rolling back.

use std::time::Duration;

use bevy::app::FixedMain;

use super::*;

/// Each substep's tick, and its delta and elapsed time in milliseconds.
#[derive(Resource, KernelArg)]
struct Diary(List<UVec3>);

#[kernel]
fn note(mut diary: ResMut<Diary>, time: Res<Time>, clock: Res<SimulationClock>) {
    diary.0.push(host!(uvec3(clock.tick() as u32, time.delta().as_millis() as u32, time.elapsed().as_millis() as u32)));
}

fn noted(app: &mut App) -> Vec<[u32; 3]> {
    let diary = &mut app.world_mut().resource_mut::<Diary>().0;
    let notes = diary.to_vec().into_iter().map(Into::into).collect();
    diary.clear();
    notes
}

#[test]
fn substeps_share_a_tick_and_a_pause_stops_only_the_simulation() {
    #[derive(Resource, Default, Debug, PartialEq)]
    struct Runs {
        game: u32,
        simulation: u32,
    }
    let game = |time: Res<Time>, mut runs: ResMut<Runs>| {
        assert_eq!(time.delta(), Duration::from_millis(12));
        runs.game += 1;
    };
    let simulation = |mut runs: ResMut<Runs>| runs.simulation += 1;
    in_every_app(|app, device| {
        app.insert_resource(Time::<Fixed>::from_duration(Duration::from_millis(12)))
            .insert_resource(Diary(List::with_capacity(device, 9).unwrap()))
            .init_resource::<Runs>()
            .add_systems(Substep, note)
            .add_systems(FixedUpdate, (game.after(EddySystems::Substeps), simulation.run_if(simulating)));
        clock(app).set_substeps(3).unwrap();
        run_frames(app, 1, 2);
        assert_eq!(noted(app), [[1, 4, 4], [1, 4, 8], [1, 4, 12], [2, 4, 16], [2, 4, 20], [2, 4, 24]]);

        clock(app).pause();
        clock(app).set_substeps(2).unwrap();
        run_frames(app, 2, 2);
        assert_eq!((noted(app), clock(app).tick()), (vec![], 2));
        (0..2).for_each(|_| clock(app).step());
        run_frames(app, 1, 0);
        run_frames(app, 1, 3);
        assert_eq!(noted(app), [[3, 6, 30], [3, 6, 36], [4, 6, 42], [4, 6, 48]]);
        assert!(clock(app).is_paused());
        clock(app).unpause();
        run_frames(app, 1, 1);
        assert_eq!(noted(app), [[5, 6, 54], [5, 6, 60]]);
        assert_eq!(*app.world().resource::<Runs>(), Runs { game: 10, simulation: 5 });

        clock(app).set_tick(2);
        let fixed = app.world().resource::<Time<Fixed>>().as_generic();
        app.insert_resource(fixed).world_mut().run_schedule(FixedMain);
        assert_eq!(noted(app), [[3, 6, 30], [3, 6, 36]]);
    });
}

#[test]
fn bad_numbers_of_substeps_are_refused() {
    let mut clock = SimulationClock::default();
    for substeps in [0, 10_001] {
        let message = clock.set_substeps(substeps).unwrap_err().to_string();
        assert!(message.contains(&format!("from 1 to 10000 substeps, not {substeps}")), "{message}");
    }
    assert_eq!(clock.substeps(), 1);
}
