//! Kernels beyond the compiler's limits are refused, and each refusal of the checker reads as in its snapshot.

use eddy_runtime::prelude::*;

/// Defines functions that each do what `$body` does with the one before.
macro_rules! tower {
    (|$x:ident, $inner:ident| $body:expr; $first:ident $second:ident $($rest:ident)*) => {
        #[func]
        fn $second($x: i32) -> i32 {
            use $first as $inner;
            $body
        }
        tower!(|$x, $inner| $body; $second $($rest)*);
    };
    (|$x:ident, $inner:ident| $body:expr; $last:ident) => {};
}

#[func]
fn a(x: i32) -> i32 {
    x ^ (x >> 3)
}

tower!(|x, inner| inner(inner(inner(inner(x)))); a b c d e f g h i j k l m n o p);

#[kernel]
fn explode(cells: &mut Field<i32>) {
    cells[0] = p(cells[1]);
}

#[func]
fn forever(depth: i32) -> i32 {
    let again = |depth| forever(depth - 1);
    if depth > 0 { again(depth) } else { 0 }
}

#[kernel]
fn descend(cells: &mut Field<i32>) {
    cells[0] = forever(cells[1]);
}

#[kernel]
fn hoard(cells: &mut Field<i32>) {
    let table = [[0; 1000]; 1000];
    cells[0] = table[cells[1] as usize][0];
}

#[kernel]
fn race(cells: &mut Field<i32>) {
    let mut product = 1;
    for i in par(&cells) {
        product *= cells[i];
    }
    cells[0] = product;
}

#[kernel]
fn stray(cells: &mut Field<i32>) {
    let mut scale = 0.5;
    scale += 1.0;
    cells[0] = scale as i32;
}

#[kernel]
fn adapter(cells: &mut Field<i32>) {
    cells[0] = [cells[1], cells[2]].to_vec()[0];
}

#[kernel]
fn swap_in_parallel(left: &mut Field<i32>, right: &mut Field<i32>) {
    for _ in par(0..2) {
        std::mem::swap(left, right);
    }
}

#[derive(Element, Clone, Copy)]
struct Rough(f32);

impl PartialEq for Rough {
    fn eq(&self, other: &Self) -> bool {
        (self.0 - other.0).abs() < 0.01
    }
}

#[kernel]
fn compare(cells: &Field<Rough>) -> bool {
    cells[0] == cells[1]
}

#[test]
fn the_errors_match_their_snapshot() {
    let found = check_kernels().unwrap_err().to_string().replace('\\', "/") + "\n";
    if std::env::var("TRYBUILD").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write("tests/checker.txt", &found).unwrap();
    }
    assert_eq!(
        found,
        std::fs::read_to_string("tests/checker.txt").unwrap(),
        "`TRYBUILD=overwrite` renews the snapshot"
    );
    assert_eq!(found.matches("cannot be compiled").count(), 8);
    // The kernels never run, so this is what uses them.
    let _ = ([explode, descend, hoard, race, stray, adapter], swap_in_parallel, compare);
}
