//! Calls of a `#[func]` that has a rival without one, which rustc chooses.

use super::*;

#[derive(Element, Clone, Copy)]
struct Boxed<T>(T);

trait Light {}

impl Light for f32 {}

#[func]
impl<T: Light> Boxed<T> {
    fn weight(self) -> i32 {
        1
    }
}

impl Boxed<i32> {
    fn weight(self) -> i32 {
        2
    }
}

#[kernel]
fn bounded(cells: &Field<Boxed<i32>>) -> i32 {
    cells[0].weight() // error: cannot tell which `impl` gives `Boxed<i32>` its `weight`
}

trait Graded {
    fn grade(self) -> i32;
}

#[func]
impl Graded for inner::Stone {
    fn grade(self) -> i32 {
        1
    }
}

mod inner {
    use super::*;

    #[derive(Element, Clone, Copy)]
    pub struct Stone(i32);

    impl Stone {
        fn grade(self) -> i32 {
            2
        }
    }

    #[kernel]
    fn private(stones: &Field<Stone>) -> i32 {
        stones[0].grade() // error: `Stone` has a `grade` of its own
    }

    pub fn random_normal() -> f32 {
        0.0
    }
}

#[func]
trait Larger {
    fn max(&self, other: i32) -> i32;
}

impl Larger for i32 {
    fn max(&self, _: i32) -> i32 {
        0
    }
}

#[func]
fn larger(value: impl Larger) -> i32 {
    value.max(1) // error: this is `Larger::max`; put `#[func]` on its `impl` for `i32`
}

#[kernel]
fn through_a_bound(cells: &Field<i32>) -> i32 {
    larger(cells[0])
}

use inner::random_normal;

#[func]
fn noise<T>(_: T) -> f32 {
    random_normal() // error: doubles::random_normal` is not available in kernels
}

#[kernel]
fn imported(cells: &mut Field<f32>) {
    cells[0] = noise(true);
}
