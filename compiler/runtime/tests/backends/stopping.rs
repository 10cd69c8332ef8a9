//! A fault ends its launch: all before it has happened, no later loop or statement does, and later launches run.

use eddy_runtime::Error;

use super::*;

/// The message of the one fault since the last `sync`.
fn fault(device: &Device) -> String {
    match device.sync() {
        Err(Error::Fault(fault)) => fault.message,
        other => panic!("expected one fault, found {other:?}"),
    }
}

/// Each case faults in another kind of code, if `gate[0]` is zero. What follows has every kind of task.
#[kernel]
fn stages(case: i32, gate: &Field<i32>, before: &mut Field<i32>, after: &mut Field<i32>, total: &mut Global<i32>) {
    for i in par(&before) {
        before[i] = 7;
    }
    before[0] = 8;
    println!("before");
    assert!(case != 0, "on the host");
    assert!(case != 1 || gate[0] != 0, "in serial code");
    for i in par(0..1000) {
        assert!(case != 2 || i != 777 || gate[0] != 0, "in a loop");
    }
    for i in par(&after) {
        after[i] += 10;
        **total += 1;
    }
    after[1] += 100;
    println!("after");
    for i in par(0..gate[1]) {
        after[i] += 1000;
    }
}

#[test]
fn nothing_after_a_fault_runs_and_the_next_launch_does() {
    everywhere(|device| {
        let (shut, open) = (field(device, &[0, 2]), field(device, &[1, 2]));
        for (case, message) in (0..).zip(["on the host", "in serial code", "in a loop"]) {
            let (mut before, mut after) = (field(device, &[0; 3]), field(device, &[1, 2, 3]));
            let mut total = Global::new(device, 0).unwrap();
            let lines = device.capture_output(|| {
                stages(case, &shut, &mut before, &mut after, &mut total);
                stages(3, &open, &mut field(device, &[0]), &mut after, &mut total);
                stages(case, &shut, &mut before, &mut after, &mut total);
            });
            assert_eq!(fault(device), message);
            assert_eq!((before.to_vec(), after.to_vec(), *total), (vec![8, 7, 7], vec![1011, 1112, 13], 3));
            assert_eq!(lines, ["before", "before", "after", "before"]);
        }
    });
}

#[test]
fn neighbouring_loops_are_not_joined_across_a_fault() {
    #[kernel]
    fn asserts(cells: &mut Field<i32>, bad: i32) {
        for i in par(&cells) {
            cells[i] = 1;
        }
        for i in par(&cells) {
            assert!(i != bad, "at {i}");
        }
        for i in par(&cells) {
            cells[i] = 2;
        }
    }
    #[kernel]
    fn overruns(cells: &mut Field<i32>, short: &mut Field<i32>, flag: &mut Global<i32>) {
        for i in par(&cells) {
            short[i] = 3;
        }
        for i in par(&cells) {
            cells[i] = short[i];
        }
        for i in par(&cells) {
            cells[i] += 1;
        }
        **flag = 1;
    }
    everywhere(|device| {
        let (mut cells, mut flag) = (field(device, &[0; 5000]), Global::new(device, 0).unwrap());
        asserts(&mut cells, 2500);
        assert!(fault(device) == "at 2500" && cells.to_vec() == [1; 5000]);
        overruns(&mut cells, &mut field(device, &[0; 4999]), &mut flag);
        assert!(fault(device).contains("index 4999 is out of range") && cells.to_vec() == [1; 5000] && *flag == 0);
        overruns(&mut cells, &mut field(device, &[0; 5000]), &mut flag);
        assert!(cells.to_vec() == [4; 5000] && *flag == 1);
    });
}

/// A GPU gets these rounds in several submissions.
#[test]
fn a_fault_ends_the_serial_loop_around_it() {
    #[kernel]
    fn count(cells: &mut Field<i32>, last: &Global<i32>, rounds: i32) {
        for round in 0..rounds {
            for i in par(&cells) {
                cells[i] += 1;
            }
            assert!(round != **last, "in round {round}");
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[0; 3]);
        count(&mut cells, &Global::new(device, 4).unwrap(), 600);
        assert_eq!((fault(device), cells.to_vec()), ("in round 4".into(), vec![5; 3]));
    });
}

#[test]
fn only_the_first_fault_of_a_launch_counts_and_each_launch_has_its_own() {
    #[kernel]
    fn twice(cells: &mut Field<i32>, divisor: i32) {
        assert!(cells[0] != 0, "first");
        for i in par(&cells) {
            cells[i] += 1;
        }
        cells[0] = 1 / divisor;
    }
    everywhere(|device| {
        let (mut zero, mut one) = (field(device, &[0]), field(device, &[1, 1]));
        twice(&mut zero, 0);
        assert_eq!(fault(device), "first");
        // A GPU's fault records come round in these.
        let rounds = if device.backend() == Backend::Gpu { 600 } else { 2 };
        for _ in 0..rounds {
            twice(&mut zero, 1);
            twice(&mut one, 1);
        }
        twice(&mut one, 0);
        let errors = device.sync().unwrap_err().to_string();
        assert!(matches!(Vec::from_iter(errors.lines())[..], [a, b] if a.ends_with("first") && b.ends_with("by zero")));
        assert_eq!((zero.to_vec(), one.to_vec()), (vec![0], vec![2, 2 + rounds]));
    });
}

#[test]
fn a_full_sparse_field_with_a_cell_held_across_a_loop_still_reads_zero() {
    #[kernel]
    fn hold(cells: &mut Field<i32>, other: &mut Field<i32>, at: i32) {
        let cell = &mut cells[at];
        for i in par(&other) {
            other[i] += 1;
        }
        *cell = 5;
    }
    #[kernel]
    fn sum(cells: &Field<i32>) -> i32 {
        let mut sum = 0;
        for i in par(0..cells.len()) {
            sum += cells[i];
        }
        sum
    }
    for layout in [Layout::new().pointer(64).dense(8), Layout::new().hashed().bitmasked(8)] {
        everywhere(|device| {
            let mut cells = Field::with_layout(device, 8192, &layout.clone().capacity(1)).unwrap();
            let mut other = field(device, &[0]);
            [0, 100, 200, 300].into_iter().for_each(|at| hold(&mut cells, &mut other, at));
            assert!(fault(device).contains("is full"));
            assert_eq!((sum(&cells), cells.to_vec().iter().sum(), other[0]), (5, 5, 1));
            cells.deactivate_all();
            assert_eq!((sum(&cells), cells.active_blocks()), (0, Some(0)));
        });
    }
}

#[test]
fn a_list_is_whole_after_a_fault_in_or_after_retain() {
    #[kernel]
    fn thin(list: &mut List<i32>, bad: i32, divisor: i32) -> i32 {
        list.retain(|&value| {
            assert!(value != bad, "it is bad");
            value % 2 == 1
        });
        1 / divisor
    }
    #[kernel]
    fn flood(list: &mut List<i32>, count: i32) {
        for i in par(0..count) {
            list.push(1);
            assert!(i < count - 1, "at the end");
        }
    }
    everywhere(|device| {
        let mut list = List::with_capacity(device, 8).unwrap();
        list.extend_from_slice(&[1, 2, 3, 4, 5]).unwrap();
        thin(&mut list, 4, 1);
        assert_eq!((fault(device), list.to_vec()), ("it is bad".into(), vec![1, 2, 3, 4, 5]));
        thin(&mut list, 0, 0);
        assert_eq!((fault(device), list.to_vec()), ("attempt to divide by zero".into(), vec![1, 3, 5]));
        flood(&mut list, 10_000);
        assert_eq!(fault(device), "at the end");
        thin(&mut list, 0, 1);
        assert_eq!(list.to_vec(), [1, 3, 5, 1, 1, 1, 1, 1][..list.len().max(3) as usize]);
    });
}

#[kernel]
fn mark_and_count(cells: &mut Field<i32>) -> i32 {
    cells[cells[0]] = 1;
    cells.len()
}

#[test]
fn a_result_that_needs_nothing_from_the_device_is_zero_after_a_fault_too() {
    everywhere(|device| {
        assert_eq!(mark_and_count(&mut field(device, &[1, 0])), 2);
        assert_eq!(mark_and_count(&mut field(device, &[2, 0])), 0);
        assert_eq!(super::narrow::fault_message(device), "index 2 is out of range for a field of shape 2");
    });
}
