//! Each launch draws its own random numbers, and the same ones again when it is repeated.

use std::collections::BTreeSet;
use std::mem::swap;

use crate::*;

#[kernel]
fn step(from: &Field<f32>, to: &mut Field<f32>) {
    for i in par(from) {
        to[i] = from[i] + random_normal();
    }
}

#[kernel]
fn draw(out: &mut Field<u32>) {
    for i in par(&out) {
        out[i] = random();
    }
}

#[kernel]
fn stir(from: &Field<u32>, to: &mut Field<u32>) {
    for i in par(from) {
        to[i] = from[i] ^ to[i].rotate_left(7);
    }
}

#[kernel]
fn pick(values: &Field<u32>) -> u32 {
    values[0] ^ random::<u32>()
}

#[kernel]
fn roll(_: &Field<u32>) -> u32 {
    random()
}

fn fresh(device: &Device) -> Field<u32> {
    Field::zeros(device, 2).unwrap()
}

fn drawn(field: &mut Field<u32>) -> Vec<u32> {
    draw(field);
    field.to_vec()
}

#[track_caller]
fn all_differ<T: Ord + std::fmt::Debug>(values: &[T]) {
    assert_eq!(BTreeSet::from_iter(values).len(), values.len(), "{values:?}");
}

/// What `run` gives, which must be the same on every device.
fn agreed<T: PartialEq + std::fmt::Debug>(run: impl Fn(&Device) -> T) -> T {
    let mut first = None;
    everywhere(|device| match (&first, run(device)) {
        (Some(first), found) => assert_eq!(*first, found),
        (None, found) => first = Some(found),
    });
    first.unwrap()
}

#[test]
fn a_walk_of_100_steps_has_the_variance_100() {
    const WALKERS: i32 = 2000;
    everywhere(|device| {
        for is_made_anew in [false, true] {
            let [mut from, mut to] = [(); 2].map(|()| Field::zeros(device, WALKERS).unwrap());
            for _ in 0..100 {
                if is_made_anew {
                    to = Field::zeros(device, WALKERS).unwrap();
                }
                step(&from, &mut to);
                swap(&mut from, &mut to);
            }
            let variance = from.to_vec().iter().map(|x| x * x).sum::<f32>() / WALKERS as f32;
            // That is five standard errors.
            assert!((variance - 100.0).abs() < 16.0, "{variance}");
        }
    });
}

#[test]
fn no_two_launches_draw_the_same() {
    #[kernel]
    fn draw_and_swap(a: &mut Field<u32>, b: &mut Field<u32>) {
        a[0] = random();
        std::mem::swap(a, b);
    }
    all_differ(&agreed(|device| {
        let (mut a, mut b, mut all) = (fresh(device), fresh(device), Vec::new());
        device.set_seed(5);
        // These two have the numbers of the first two, and one takes its stream before its twin and one after.
        all.push(drawn(&mut a)[0]);
        let (mut c, mut d) = (fresh(device), fresh(device));
        for round in 0..4 {
            all.extend([&mut d, &mut c, &mut b, &mut a, &mut fresh(device)].map(|field| drawn(field)[0]));
            draw_and_swap(&mut a, &mut b);
            all.extend([b[0], roll(&a), roll(&a), roll(&c), pick(&a) ^ a[0], pick(&a) ^ a[0]]);
            swap(&mut b, &mut c);
            d.resize(3 + round).unwrap();
        }
        all
    }));
}

#[test]
fn unrelated_systems_make_their_fields_and_launch_in_any_order() {
    let run = |device: &Device, is_reversed: bool| {
        device.set_seed(1);
        let (shared, [mut left, mut right]) = (fresh(device), [(); 2].map(|()| fresh(device)));
        let systems: [&mut dyn FnMut() -> Vec<u32>; 6] = [
            &mut || drawn(&mut Field::zeros(device, 2).unwrap()),
            &mut || drawn(&mut Field::zeros(device, 2).unwrap()),
            &mut || drawn(&mut left),
            &mut || drawn(&mut right),
            &mut || vec![pick(&shared)],
            &mut || vec![roll(&shared)],
        ];
        let mut all = vec![Vec::new(); 12];
        for turn in 0..12 {
            let system = if is_reversed { 5 - turn % 6 } else { turn % 6 };
            all[turn / 6 * 6 + system] = systems[system]();
        }
        all
    };
    let [forwards, backwards] = agreed(|device| [false, true].map(|is_reversed| run(device, is_reversed)));
    assert_eq!(forwards, backwards);
    all_differ(&forwards);
}

#[test]
fn reading_a_field_changes_neither_its_numbers_nor_its_hash() {
    #[kernel]
    fn first(values: &Field<u32>) -> u32 {
        values[0]
    }
    let device = native();
    let [read, unread] = [true, false].map(|is_read| {
        device.set_seed(2);
        let mut field = fresh(&device);
        if is_read {
            _ = (first(&field), pick(&field));
        }
        (hash(&field), drawn(&mut field))
    });
    assert_eq!(read, unread);
}

#[test]
fn a_seed_repeats_with_new_fields_and_with_old_ones() {
    agreed(|device| {
        let (mut kept, mut runs) = (Vec::new(), Vec::new());
        for is_made_first in [true, true, false, false] {
            let early = is_made_first.then(|| fresh(device));
            device.set_seed(9);
            let mut field = early.unwrap_or_else(|| fresh(device));
            runs.push((drawn(&mut field), roll(&field)));
            device.set_seed(9);
            runs.push((drawn(&mut field), roll(&field)));
            kept.push(field);
        }
        assert!(runs.iter().all(|run| *run == runs[0]), "{runs:?}");
        device.set_seed(10);
        assert_ne!(roll(&kept[3]), runs[0].1);
        runs
    });
}

#[derive(KernelArg)]
struct Game {
    #[snapshot(skip)]
    scratch: (Field<u32>, Field<u32>),
    state: Field<u32>,
    /// It is made anew in each tick.
    latest: Field<u32>,
}

#[kernel]
fn through_scratch(game: &mut Game) {
    for i in par(&game.state) {
        game.scratch.0[i] = random();
        game.state[i] ^= game.scratch.0[i];
    }
}

impl Game {
    /// Its fields are made at the caller's line.
    #[track_caller]
    fn new(device: &Device, scratch: &Layout) -> Self {
        let scratch = (Field::with_layout(device, 2, scratch).unwrap(), Field::zeros(device, 2).unwrap());
        Self { scratch, state: Field::zeros(device, 2).unwrap(), latest: Field::zeros(device, 2).unwrap() }
    }

    fn run(&mut self, ticks: usize) -> Vec<Vec<u32>> {
        let device = &self.state.device().clone();
        let tick = |_| {
            through_scratch(self);
            draw(&mut self.scratch.1);
            stir(&self.state, &mut self.scratch.1);
            swap(&mut self.state, &mut self.scratch.1);
            let mut noise = Field::zeros(device, 2).unwrap();
            draw(&mut noise);
            stir(&noise, &mut self.state);
            self.latest = Field::zeros(device, 2).unwrap();
            [self.state.to_vec(), drawn(&mut self.latest), vec![roll(&self.state)]].concat()
        };
        (0..ticks).map(tick).collect()
    }
}

#[test]
fn a_rollback_repeats_skipped_swapped_and_new_fields() {
    for ticks_before in [0, 3] {
        let (bytes, expected) = agreed(|device| {
            let mut game = Game::new(device, &Layout::new());
            game.run(ticks_before);
            let (snapshot, expected) = (take(&game), game.run(3));
            for snapshot in [&snapshot, &through_bytes(&snapshot)] {
                snapshot.restore(&mut game).unwrap();
                assert_eq!(game.run(3), expected, "after {ticks_before} ticks");
            }
            (snapshot.to_bytes().unwrap(), expected)
        });
        all_differ(&expected.concat());
        everywhere(|device| {
            let mut other = Game::new(device, &Layout::new().pointer(2).dense(2));
            Snapshot::from_bytes(&bytes).unwrap().restore(&mut other).unwrap();
            assert!(take(&other).to_bytes().unwrap() == bytes);
            assert_eq!(other.run(3), expected, "after {ticks_before} ticks");
        });
    }
}

#[test]
fn a_rollback_leaves_other_systems_alone() {
    let [left_alone, beside_rollbacks] = [false, true].map(|rolls_back| {
        let device = &native();
        let (mut game, mut kept) = (Game::new(device, &Layout::new()), fresh(device));
        let snapshot = take(&game);
        let frame = |_| {
            game.run(1);
            if rolls_back {
                snapshot.restore(&mut game).unwrap();
            }
            [drawn(&mut kept), drawn(&mut fresh(device))]
        };
        Vec::from_iter((0..4).flat_map(frame))
    });
    assert_eq!(left_alone, beside_rollbacks);
    all_differ(&left_alone);
}

#[test]
fn a_field_that_is_made_after_a_restore_shares_no_stream_with_a_living_one() {
    let device = &native();
    let mut saved = fresh(device);
    let (snapshot, mut later) = (take(&saved), fresh(device));
    snapshot.restore(&mut saved).unwrap();
    all_differ(&[drawn(&mut fresh(device)), drawn(&mut later), drawn(&mut saved)]);

    let device = &native();
    let mut loaded = Field::zeros(device, 2).unwrap();
    through_bytes(&take(&later)).restore(&mut loaded).unwrap();
    let mut all = Vec::from_iter((0..3).flat_map(|_| [drawn(&mut loaded), drawn(&mut fresh(device))]));
    all.push(later.to_vec());
    all_differ(&all);
}
