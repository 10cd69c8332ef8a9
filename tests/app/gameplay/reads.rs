//! Reads from systems.

use super::*;

#[derive(Component, KernelArg)]
struct Counter {
    total: Global<i32>,
    grid: Field2<IVec2>,
    odd: List<i32>,
}

#[kernel]
fn count(mut counter: Mut<Counter>) {
    let Counter { total, grid, odd } = &mut *counter;
    **total += 1;
    for at in par(&grid) {
        grid[at] = at * **total;
    }
    if **total % 2 == 1 {
        odd.push(**total);
    }
}

type Answer = (((i32, IVec2), Vec<IVec2>), Vec<i32>);

/// It also despawns the counter in tick 25, while reads of it are on their way.
fn ask(
    mut counters: Query<(Entity, &mut Counter)>,
    mut reads: Reads<Answer>,
    mut seen: ResMut<Seen<(u64, Answer)>>,
    (clock, mut commands): (Res<SimulationClock>, Commands),
) -> Result {
    for (entity, mut counter) in &mut counters {
        count(counter.reborrow());
        let Counter { total, grid, odd } = &*counter;
        let values = total.read_async().zip(grid.read_at([2, 3])?);
        reads.ask(values.zip(grid.read_range([4, 1]..[6, 2])?).zip(odd.read_range(2..4)?));
        if clock.tick() == 25 {
            commands.entity(entity).despawn();
        }
    }
    seen.0.extend(reads.arrived());
    Ok(())
}

#[test]
fn reads_arrive_once_and_in_order_with_their_ticks() {
    in_every_app(|app, device| {
        let grid = Field2::with_layout(device, [7, 5], &Layout::new().struct_of_arrays().tiled(4)).unwrap();
        let (total, odd) = (Global::new(device, 0).unwrap(), List::with_capacity(device, 20).unwrap());
        app.world_mut().spawn(Counter { total, grid, odd });
        app.insert_resource(Seen::<(u64, Answer)>(Vec::new())).add_systems(FixedUpdate, ask);
        run_frames(app, 3, TICKS_A_FRAME);
        device.sync().unwrap();
        run_frames(app, 2, 1);
        let answer = |n: i32| {
            let odd = Vec::from_iter([5, 7].into_iter().filter(|&odd| odd <= n));
            (n as u64, (((n, n * ivec2(2, 3)), vec![n * ivec2(4, 1), n * ivec2(5, 1)]), odd))
        };
        assert_eq!(seen::<(u64, Answer)>(app), Vec::from_iter((1..=25).map(answer)));
    });
}
