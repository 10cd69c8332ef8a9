//! Events from kernels.

use super::*;

#[derive(Element, Clone, Copy, Debug, PartialEq)]
struct Ring {
    stroke: i32,
    bell: i32,
}

#[derive(Component, KernelArg)]
struct Tower {
    strokes: Global<i32>,
    bells: i32,
    rings: Outbox<Ring>,
}

#[kernel]
fn strike(mut tower: Mut<Tower>) {
    *tower.strokes += 1;
    for bell in par(0..tower.bells) {
        tower.rings.push(Ring { stroke: *tower.strokes, bell });
    }
}

#[derive(Resource, KernelArg)]
struct Whistle(Outbox<u32>);

#[kernel]
fn blow(mut whistle: ResMut<Whistle>) {
    whistle.0.push(7);
}

#[test]
fn events_arrive_once_with_their_tick_and_simulation() {
    in_every_app(|app, device| {
        let [lasting, doomed, crowded] = [3, 2, 6].map(|bells| {
            let (strokes, rings) = (Global::new(device, 0).unwrap(), Outbox::with_capacity(device, 4).unwrap());
            app.world_mut().spawn(Tower { strokes, bells, rings }).id()
        });
        let demolish = move |mut commands: Commands, clock: Res<SimulationClock>| match clock.tick() {
            2 => _ = commands.entity(crowded).remove::<Tower>(),
            13 => commands.entity(doomed).despawn(),
            _ => {}
        };
        app.add_outbox(|tower: &mut Tower| &mut tower.rings)
            .add_systems(Substep, |mut towers: Query<&mut Tower>| towers.iter_mut().for_each(strike))
            .add_systems(FixedUpdate, demolish.after(EddySystems::Substeps));
        record::<Emitted<Ring>>(app);
        record::<Overflowed<Ring>>(app);
        run_frames(app, 2, TICKS_A_FRAME);
        settle(app);

        let rings = seen::<Emitted<Ring>>(app);
        assert!(rings.is_sorted_by_key(|ring| ring.tick) && rings.iter().all(|ring| ring.tick == ring.stroke as u64));
        let of = |tower: Entity| {
            let rings = rings.iter().filter(|ring| ring.simulation == tower);
            let mut rings = Vec::from_iter(rings.map(|ring| [ring.stroke, ring.bell]));
            rings.sort();
            rings
        };
        let all = |ticks: i32, bells| Vec::from_iter(ndrange(ivec2(1, 0), ivec2(ticks + 1, bells)).map(<[_; 2]>::from));
        assert_eq!((of(lasting), of(doomed)), (all(20, 3), all(13, 2)));
        assert!(of(crowded).len() == 8 && of(crowded).is_sorted_by(|a, b| a < b));
        let overflows =
            seen::<Overflowed<Ring>>(app).into_iter().map(|full| (full.tick, full.simulation, full.dropped));
        assert_eq!(Vec::from_iter(overflows), [(1, crowded, 2), (2, crowded, 2)]);

        // From a resource, before and after a frame's ticks, and in a pause.
        app.insert_resource(Whistle(Outbox::with_capacity(device, 2).unwrap()))
            .add_outbox(|whistle: &mut Whistle| &mut whistle.0)
            .add_systems(PreUpdate, blow)
            .add_systems(Update, blow);
        record::<Emitted<u32>>(app);
        run_frames(app, 1, 2);
        clock(app).pause();
        run_frames(app, 1, 2);
        clock(app).set_tick(99);
        settle(app);
        let whistles = seen::<Emitted<u32>>(app).into_iter().map(|whistle| (whistle.tick, *whistle));
        assert_eq!(Vec::from_iter(whistles.filter(|&(tick, _)| tick != 99)), [(20, 7), (22, 7), (22, 7), (22, 7)]);
        assert_eq!(seen::<Emitted<Ring>>(app).len(), 2 * 3);
    });
}

#[test]
fn a_snapshot_from_the_middle_of_a_tick_does_not_repeat_its_events() {
    in_every_app(|app, device| {
        let rewind = |mut whistle: ResMut<Whistle>, mut saved: Local<Option<Snapshot>>| match &*saved {
            None => *saved = Snapshot::take(&*whistle).ok(),
            Some(saved) => saved.restore(&mut *whistle).unwrap(),
        };
        app.insert_resource(Whistle(Outbox::with_capacity(device, 2).unwrap()))
            .add_outbox(|whistle: &mut Whistle| &mut whistle.0)
            .add_systems(FixedUpdate, (blow.run_if(run_once), rewind).chain());
        record::<Emitted<u32>>(app);
        run_frames(app, 1, 3);
        settle(app);
        assert_eq!(Vec::from_iter(seen::<Emitted<u32>>(app).iter().map(|whistle| whistle.tick)), [1]);
    });
}
