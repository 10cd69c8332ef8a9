//! Memory stays flat. This is a program of its own, since it looks at the whole process.

mod common;

use eddy_runtime::prelude::*;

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
    let resident = || memory_stats::memory_stats().unwrap().physical_mem;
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
