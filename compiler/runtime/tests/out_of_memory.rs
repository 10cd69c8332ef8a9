//! Running out of memory is an error or a panic, and never aborts. This is a program of its own, since it has an
//! allocator that fails on request.
#![allow(unsafe_code, reason = "it defines an allocator")]

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use eddy_runtime::prelude::*;
use eddy_runtime::{Error, Readback};

const BACKENDS: [Backend; 3] = [Backend::Native, Backend::Cpu, Backend::Gpu];
/// The elements of each field here. An allocation of twice as many bytes counts as large.
const LEN: i32 = 1 << 15;

thread_local! {
    /// How many more large allocations of this thread succeed, if not all.
    static ALLOWED: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Rationed;

// SAFETY: it leaves all the work to `System`, or fails.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        if is_granted(layout) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: alloc::Layout) -> *mut u8 {
        // SAFETY: as above.
        if is_granted(layout) { unsafe { System.alloc_zeroed(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

/// A panic's backtrace may take what it needs.
fn is_granted(layout: alloc::Layout) -> bool {
    let is_rationed = layout.size() >= 2 * LEN as usize && !std::thread::panicking();
    let Some(allowed) = ALLOWED.get().filter(|_| is_rationed) else { return true };
    ALLOWED.set(Some(allowed.saturating_sub(1)));
    allowed > 0
}

#[track_caller]
fn names_a_size(message: &str) {
    assert!(message.contains(" bytes") && message.contains("memory ran out"), "{message}");
}

/// The message of a call that must panic if it fails.
fn panic_of<R>(call: impl FnOnce() -> R) -> Result<(), Error> {
    catch_unwind(AssertUnwindSafe(call)).map(drop).map_err(|panic| Error::Limit(*panic.downcast().unwrap()))
}

fn arrival<V: Send + Sync + 'static>(mut read: Readback<V>) -> Result<(), Error> {
    loop {
        match read.try_take() {
            Some(value) => return value.map(drop),
            None => std::thread::yield_now(),
        }
    }
}

type Call<'a, V> = (&'a str, &'a dyn Fn(&mut V) -> Result<(), Error>);

/// Lets the first large allocation of each call fail, then the second, and so on until the call succeeds.
/// No failure may change what `contents` gives.
fn starve<V, C: PartialEq>(make: impl Fn() -> V, contents: impl Fn(&V) -> C, calls: &[Call<V>]) {
    let (expected, mut failures) = (contents(&make()), 0);
    for (name, call) in calls {
        for allowed in 0.. {
            let mut value = make();
            ALLOWED.set(Some(allowed));
            let outcome = call(&mut value);
            ALLOWED.set(None);
            match outcome {
                Ok(()) => break,
                Err(Error::Limit(message)) => names_a_size(&message),
                Err(other) => panic!("`{name}` gave: {other}"),
            }
            assert!(contents(&value) == expected, "`{name}` has changed the value, after {allowed} allocations");
            failures += 1;
        }
    }
    assert!(failures >= calls.len() / 2, "only {failures} allocations failed");
}

fn on_each_backend(test: impl Fn(&Device)) {
    for device in BACKENDS.map(|backend| Device::new(backend).unwrap()) {
        test(&device);
        device.sync().unwrap();
    }
}

/// A value with no mirror on the host, as a kernel leaves it.
fn restored<V: KernelArg>(snapshot: &Snapshot, mut value: V) -> V {
    snapshot.restore(&mut value).unwrap();
    value
}

#[test]
fn fields_survive_the_failure_of_each_large_allocation() {
    let values = Vec::from_iter((0..LEN).map(|i| ivec2(i, -i)));
    let layouts = [Layout::new(), Layout::new().struct_of_arrays(), Layout::new().pointer(64).dense(64)];
    on_each_backend(|device| {
        for layout in &layouts {
            let new = |len| Field::with_layout(device, len, layout).unwrap();
            let mut full = new(LEN);
            full.write(&values).unwrap();
            let saved = Snapshot::take(&full).unwrap();
            let bytes = Snapshot::take(&full).unwrap().to_bytes().unwrap();
            let loaded = Snapshot::from_bytes(&bytes).unwrap();
            let calls: [Call<Field<IVec2>>; _] = [
                ("from_slice", &|_| Field::from_slice(device, LEN, &values).map(drop)),
                ("to_vec", &|field| panic_of(|| field.to_vec())),
                ("active_cells", &|field| panic_of(|| field.active_cells())),
                ("[]", &|field| panic_of(|| field[0].x += 1)),
                ("fill", &|field| panic_of(|| field.fill(IVec2::ONE))),
                ("write", &|field| field.write(&values)),
                ("read_async", &|field| arrival(field.read_async())),
                ("resize", &|field| field.resize(LEN + 64)),
                ("hash", &|field| Snapshot::take(field)?.hash().map(drop)),
                ("from_bytes", &|_| Snapshot::from_bytes(&bytes).map(drop)),
                ("restore", &|field| loaded.restore(field)),
            ];
            starve(|| restored(&saved, new(LEN)), Field::to_vec, &calls);
        }
    });
}

#[test]
fn lists_ranges_and_grids_survive_them_too() {
    let values = Vec::from_iter((0..LEN).map(|i| vec2(i as f32, 1.0)));
    on_each_backend(|device| {
        let new = || List::with_layout(device, 2 * LEN, &Layout::new().struct_of_arrays()).unwrap();
        let mut list = new();
        list.extend_from_slice(&values).unwrap();
        let saved = Snapshot::take(&list).unwrap();
        let other = Snapshot::take(&List::<Vec2>::with_capacity(device, LEN).unwrap()).unwrap();
        let mut grid = NeighbourGrid::new(device, LEN, 1.0).unwrap();
        grid.build(&list);
        let grid = Snapshot::from_bytes(&Snapshot::take(&grid).unwrap().to_bytes().unwrap()).unwrap();
        let calls: [Call<List<Vec2>>; _] = [
            ("extend_from_slice", &|list| list.extend_from_slice(&values)),
            ("set_capacity", &|list| list.set_capacity(LEN)),
            ("read_range", &|list| arrival(list.read_range(1..LEN)?)),
            ("read_async", &|list| arrival(list.read_async())),
            ("restore", &|list| other.restore(list)),
            ("restore a grid", &|_| grid.restore(&mut NeighbourGrid::<Vec2>::new(device, 1, 1.0)?)),
        ];
        starve(|| restored(&saved, new()), |list| (list.to_vec(), list.capacity()), &calls);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_with_a_limit_on_its_memory_carries_on() {
    const NAME: &str = "a_process_with_a_limit_on_its_memory_carries_on";
    const IS_CHILD: &str = "EDDY_TEST_LIMITED";
    if std::env::var_os(IS_CHILD).is_none() {
        for backend in BACKENDS {
            let mut child = std::process::Command::new("sh");
            child.args(["-c", r#"ulimit -v 4000000 && exec "$@""#, "sh"]).arg(std::env::current_exe().unwrap());
            // Each thread's arena and stack count against the limit, and a machine may have any number of cores.
            child.env(IS_CHILD, "").env("EDDY_BACKEND", backend.to_string());
            child.envs([("MALLOC_ARENA_MAX", "1"), ("LP_NUM_THREADS", "2"), ("EDDY_THREADS", "2")]);
            let output = child.args([NAME, "--exact"]).output().unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success() && printed.contains("1 passed"), "{backend}: {}: {printed}", output.status);
        }
        return;
    }
    let device = Device::new(Backend::Auto).unwrap();
    let mut sparse = Field3::with_layout(&device, [1024; 3], &Layout::new().pointer(128).dense(8)).unwrap();
    sparse[[1, 2, 3]] = 4.0_f32;
    for outcome in [panic_of(|| sparse.to_vec()), arrival(sparse.read_async())] {
        assert_eq!(outcome.unwrap_err().to_string(), "4294967296 more bytes are needed, but memory ran out");
    }
    assert_eq!(sparse[[1, 2, 3]], 4.0);

    if device.backend() == Backend::Gpu {
        // A software GPU's memory is this process's. Once that is full there is no room to stage a transfer either.
        const LEN: i32 = 20 << 20;
        let (mut field, values) = (Field::<u32>::zeros(&device, LEN).unwrap(), vec![1; LEN as usize]);
        let ballast = std::iter::from_fn(|| bytemuck::try_zeroed_vec::<u32>(LEN as usize).ok());
        let mut ballast = Vec::from_iter(ballast);
        ballast.pop();
        let spare = bytemuck::zeroed_vec::<u32>(LEN as usize / 2);
        let outcomes = [field.write(&values), field.resize(LEN + 1), panic_of(|| field.to_vec())];
        drop((ballast, spare));
        assert!(outcomes[1..].iter().all(Result::is_err) || !format!("{device:?}").contains("llvmpipe"));
        for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            assert!(matches!(error, Error::Limit(message) if message.contains(" bytes")), "{error}");
        }
        assert_eq!(field.to_vec().iter().sum::<u32>(), if outcomes[0].is_ok() { LEN as u32 } else { 0 });
        device.sync().unwrap();
    } else {
        let mut large = Field::<f32>::zeros(&device, 400_000_000).unwrap();
        names_a_size(&large.resize(700_000_000).unwrap_err().to_string());
        assert_eq!(large.len(), 400_000_000);
        // The field and its new self fit, and no copy of either would.
        large.resize(1000).unwrap();
        large.resize(400_000_000).unwrap();
        let _ballast = Field::<f32>::zeros(&device, 300_000_000).unwrap();
        names_a_size(&panic_of(|| large[0]).unwrap_err().to_string());
    }
}
