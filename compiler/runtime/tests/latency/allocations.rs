//! What a warm launch allocates.
#![allow(unsafe_code, reason = "it defines an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use eddy_runtime::prelude::*;

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it leaves all the work to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[kernel]
fn accumulate(from: &Field<f32>, to: &mut Field<f32>, rounds: i32, factor: f32) {
    for _ in 0..rounds {
        for i in par(from) {
            to[i] += from[i] * host!(factor + 1.0);
        }
    }
}

/// On a GPU, wgpu allocates as it records commands.
#[test]
fn a_small_launch_on_the_host_allocates_nothing() {
    for backend in [Backend::Native, Backend::Cpu] {
        let device = Device::new(backend).unwrap();
        let from = Field::from_slice(&device, 2, &[1.0, 2.0]).unwrap();
        let mut to = Field::zeros(&device, 2).unwrap();
        let counts = [(); 3].map(|()| {
            let before = COUNT.get();
            accumulate(&from, &mut to, 2, 4.0);
            COUNT.get() - before
        });
        assert!(counts[0] > 0 && counts[1..] == [0, 0], "on {backend}: {counts:?}");
        assert_eq!(to.to_vec(), [30.0, 60.0]);
    }
}
