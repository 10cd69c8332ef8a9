//! Memory stays flat. This is a program of its own, since it looks at the whole process.

mod common;

use std::sync::{Mutex, PoisonError};

use eddy_runtime::prelude::*;

/// The tests take turns.
static TURN: Mutex<()> = Mutex::new(());

fn resident() -> usize {
    memory_stats::memory_stats().unwrap().physical_mem
}

#[kernel]
fn touch(dense: &mut Field<f32>, sparse: &mut Field<f32>, list: &mut List<f32>) {
    sparse[7] = 1.0;
    for i in par(&sparse) {
        dense[i] = sparse[i];
        list.push(1.0);
    }
}

/// Makes and drops three fields, which have 48 KiB of elements between them.
fn round(device: &Device, launches: bool) {
    let mut dense = Field::from_slice(device, 4096, &[1.0; 4096]).unwrap();
    let mut sparse = Field::with_layout(device, 4096, &Layout::new().pointer(16).dense(256)).unwrap();
    let mut list = List::with_capacity(device, 4096).unwrap();
    if launches {
        touch(&mut dense, &mut sparse, &mut list);
    }
}

#[test]
fn ten_thousand_fields_leave_nothing_behind() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    common::everywhere(|device| {
        // Nothing waits for the device meanwhile, as in a game.
        let rounds = |count: usize| {
            (0..count).for_each(|index| round(device, index % 8 == 0));
            device.sync().unwrap();
            resident()
        };
        let (before, after) = (rounds(1500), rounds(3334));
        assert!(after < before + (8 << 20), "memory grew from {before} to {after} bytes");
    });
}

#[kernel]
fn spread(cells: &mut Field<u32>, list: &mut List<u32>) {
    for page in par(0..cells.len() / 1024) {
        cells[1024 * page] += 1;
    }
    list.push(1);
}

#[test]
fn large_fields_that_are_dropped_with_no_sync_do_not_pile_up() {
    const LEN: i32 = 4 << 20;
    type Round = fn(&mut Field<u32>, &mut List<u32>);
    fn fresh(like: &Field<u32>) -> Field<u32> {
        Field::zeros(like.device(), LEN).unwrap()
    }
    let rounds: [(&str, Round); 5] = [
        ("fields", |kept, list| spread(&mut fresh(kept), list)),
        ("lists", |kept, _| spread(kept, &mut List::with_capacity(kept.device(), LEN).unwrap())),
        ("uploads", |kept, _| kept.fill(1)),
        ("reads", |kept, _| drop(kept.read_async())),
        ("snapshots", |kept, _| drop(Snapshot::take(kept).unwrap())),
    ];
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for device in ["gpu", "opengl"].map(common::named) {
        let (mut kept, mut list) = (Field::zeros(&device, LEN).unwrap(), List::with_capacity(&device, 100).unwrap());
        spread(&mut kept, &mut list);
        for (name, round) in rounds {
            device.sync().unwrap();
            let (before, counted) = (resident(), device.memory());
            let sizes = (0..24).map(|_| (round(&mut kept, &mut list), resident()).1);
            let growth = sizes.max().unwrap().saturating_sub(before) >> 20;
            assert!(growth < 160, "24 {name} of 16 MiB took {growth} MiB on {device:?}");
            assert_eq!(device.memory(), counted);
        }
        device.sync().unwrap();
    }
}
