//! Slices of arrays. `library/iterators.rs` compares each of their methods with Rust's.

use eddy_runtime::Error;

use super::*;

#[func]
fn ends(values: &[i32]) -> i32 {
    match values {
        [] => -1,
        [only] => *only,
        [first, .., last] => first * 100 + last,
    }
}

#[func]
fn double(values: &mut [i32]) {
    for value in values {
        *value *= 2;
    }
}

#[test]
fn a_slice_is_cut_passed_and_chosen() {
    #[kernel]
    fn run(rows: &mut Field<[i32; 5]>) {
        for i in par(&rows) {
            let n = i as usize;
            double(&mut rows[i][n..=3]);
            let (row, short) = (rows[i], [7, 8]);
            let chosen: &[i32] = if n < 2 { &short } else { &row };
            let pointers = [0, 4].map(|index| &row[index]);
            rows[i] = [ends(&row[1..][..n]), ends(chosen), chosen[n], ends(&[]), pointers[n % 2] + ends(&chosen[n..])];
        }
    }
    let found = as_native(|device| {
        let mut rows = field(device, &[[1, 2, 3, 4, 5]; 4]);
        run(&mut rows);
        rows.to_vec()
    });
    assert_eq!(found[..3], [[-1, 708, 7, -1, 710], [4, 708, 8, -1, 13], [206, 105, 6, -1, 606]]);
}

#[test]
fn a_slice_out_of_range_faults_as_in_rust() {
    #[kernel]
    fn pick(row: &Global<[i32; 4]>, start: usize, end: usize) -> i32 {
        row[start..end][1]
    }
    let messages = as_native(|device| {
        let row = Global::new(device, [1, 2, 3, 4]).unwrap();
        assert_eq!(pick(&row, 1, 3), 3);
        let message = |(start, end)| {
            pick(&row, start, end);
            let Err(Error::Fault(fault)) = device.sync() else { panic!("expected a fault") };
            fault.message
        };
        [(5, 6), (1, 5), (3, 2), (1, 2)].map(message).into()
    });
    assert_eq!(messages[3], "index out of bounds: the len is 1 but the index is 1");
}
