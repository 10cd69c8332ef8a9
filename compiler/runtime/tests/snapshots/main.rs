//! Snapshots of what each pass and each backend makes of a few small kernels.
//!
//! A test fails when the compiler's output changes. If the change is meant, renew the files in `expected/` with
//! `INSTA_UPDATE=always cargo test --workspace --test snapshots`, and read their diff.

mod forms;

use eddy_runtime::prelude::*;
use forms::Forms;

fn zeros<T: Element>(device: &Device) -> Field<T> {
    Field::zeros(device, 8).unwrap()
}

/// The simplest kernel, in every backend. Its `+=` starts as an atomic, and is demoted.
#[test]
fn add() {
    #[kernel]
    fn add(values: &mut Field<f32>, amount: f32) {
        for i in par(&values) {
            values[i] += amount;
        }
    }
    Forms::of("add", |device| add(&mut zeros(device), 1.0)).check(&["passes", "plan", "llvm", "wgsl", "c"]);
}

/// A stencil. Its short loop is unrolled, and its interior needs no clamps.
#[test]
fn blur() {
    #[kernel]
    fn blur(from: &Field<f32>, to: &mut Field<f32>) {
        for i in par(&to) {
            let mut sum = 0.0;
            for back in 0..2 {
                sum += from[(i - back).max(0)];
            }
            to[i] = sum;
        }
    }
    Forms::of("blur", |device| blur(&zeros(device), &mut zeros(device))).check(&["passes", "plan"]);
}

/// Two loops that are fused and reduce into a spilled variable, and a third that fills a histogram.
#[test]
fn tally() {
    #[kernel]
    fn tally(keys: &mut Field<i32>, counts: &mut Field<i32>) -> i32 {
        let mut total = 0;
        for i in par(&keys) {
            keys[i] &= 7;
        }
        for i in par(&keys) {
            total += keys[i];
        }
        for i in par(&keys) {
            counts[keys[i]] += 1;
        }
        total
    }
    Forms::of("tally", |device| _ = tally(&mut zeros(device), &mut zeros(device)))
        .check(&["passes", "plan", "wgsl", "c"]);
}

/// A counted loop around a `par`, which the device leaves early. It is predicated, so the host need not wait.
#[test]
fn grow() {
    #[kernel]
    fn grow(values: &mut Field<i32>, steps: u32) {
        for _ in 0..steps {
            for i in par(&values) {
                values[i] = 1;
            }
            if values[0] > 0 {
                break;
            }
        }
    }
    Forms::of("grow", |device| grow(&mut zeros(device), 3)).check(&["passes"]);
}

/// A search through a cell's members. It gets a second function, which runs the iterations in the order of their cells.
#[test]
fn search() {
    #[kernel]
    fn search(cells: &Field<i32>, members: &Field<IVec2>, sums: &mut Field<i32>) {
        for i in par(cells) {
            for other in members[cells[i]].x..members[cells[i]].y {
                sums[i] ^= cells[other];
            }
        }
    }
    Forms::of("search", |device| search(&zeros(device), &zeros(device), &mut zeros(device))).check(&["plan"]);
}

/// A loop that does little but gather, and so becomes scalar code.
#[test]
fn follow() {
    #[kernel]
    fn follow(links: &Field<i32>, sums: &mut Field<i32>, len: i32) {
        for i in par(&sums) {
            for k in i * len..(i + 1) * len {
                sums[i] ^= links[links[links[k]]];
            }
        }
    }
    Forms::of("follow", |device| follow(&zeros(device), &mut zeros(device), 1)).check(&["plan"]);
}

/// Each of this loop's loads waits for the one before, so it keeps many lanes.
#[test]
fn chase() {
    #[kernel]
    fn chase(links: &Field<i32>, ends: &mut Field<i32>, len: i32) {
        for i in par(&ends) {
            let mut end = i;
            for _ in 0..len {
                end = links[end];
            }
            ends[i] = end;
        }
    }
    Forms::of("chase", |device| chase(&zeros(device), &mut zeros(device), 1)).check(&["plan"]);
}

/// A stencil on bytes. Its interior has four registers' worth of lanes, and its last vector overlaps the one before.
#[test]
fn erode() {
    #[kernel]
    fn erode(from: &Field<u8>, to: &mut Field<u8>) {
        for i in par(&to) {
            to[i] = from[i].min(from[(i - 1).max(0)]);
        }
    }
    Forms::of("erode", |device| erode(&zeros(device), &mut zeros(device))).check(&["plan"]);
}

/// An iterator chain gives the same program as the loop that one would write for it.
#[test]
fn chain() {
    mod chained {
        use super::*;

        #[kernel]
        pub fn chain(rows: &Field<[i32; 40]>, sums: &mut Field<i32>) {
            for i in par(&sums) {
                let scaled = rows[i].iter().zip(0..).map(|(x, j)| x * j).filter(|x| *x > 3).sum::<i32>();
                sums[i] = scaled + rows[i].iter().any(|x| *x > scaled) as i32;
            }
        }
    }
    mod looped {
        use super::*;

        #[kernel]
        pub fn chain(rows: &Field<[i32; 40]>, sums: &mut Field<i32>) {
            for i in par(&sums) {
                let (row, mut scaled) = (&rows[i], 0);
                for j in 0..40 {
                    let x = row[j as usize] * j;
                    if x > 3 {
                        scaled += x;
                    }
                }
                let is_found = 'search: {
                    for j in 0..40 {
                        if row[j as usize] > scaled {
                            break 'search true;
                        }
                    }
                    false
                };
                sums[i] = scaled + is_found as i32;
            }
        }
    }
    let forms = Forms::of("chain", |device| {
        chained::chain(&zeros(device), &mut zeros(device));
        looped::chain(&zeros(device), &mut zeros(device));
    });
    let [chained, looped] = forms.programs();
    assert_eq!(chained, looped);
}
