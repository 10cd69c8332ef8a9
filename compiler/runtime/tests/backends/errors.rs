//! Kernels that rustc accepts and the checker refuses.
#![allow(dead_code, reason = "they are checked, and most are never launched")]

mod doubles;
mod written;

use std::path::Path;

use eddy_runtime::Error;

use super::*;

#[derive(KernelArg)]
struct Counted {
    cells: Field<i32>,
    count: i32,
}

#[derive(Element, Clone, Copy)]
struct Plain(f32);

impl Plain {
    fn doubled(self) -> f32 {
        2.0 * self.0
    }
}

#[kernel]
fn overwrite(cells: &mut Field<i32>) {
    let mut last = 0;
    for i in par(&cells) {
        last = i; // error: race: every iteration of the `par` loop would write this outer variable
    }
    cells[0] = last;
}

#[kernel]
fn read_while_reducing(cells: &mut Field<i32>) {
    let mut sum = 0;
    for i in par(&cells) {
        cells[i] = sum; // error: race: this reads an outer variable that the `par` loop reduces into
        sum += i;
    }
}

#[kernel]
fn write_an_argument(counted: &mut Counted) {
    counted.count += counted.cells[0]; // error: keep this value in a `Global`
}

#[kernel]
fn stray_double(cells: &mut Field<i32>) {
    cells[0] = (cells[1] as f64 * 0.5) as i32; // error: write `_f32` after the literal
}

#[kernel]
fn field_of_doubles(cells: &mut Field<f64>, // error: opt in with `#[kernel(f64)]`
) {
    cells[0] = cells[1];
}

#[kernel]
fn half_arithmetic(cells: &mut Field<f16>) {
    cells[0] = cells[1] * cells[2]; // error: `f16` is for storage
}

#[kernel]
fn unknown_method(cells: &mut Field<f32>) {
    _ = cells[1].to_le_bytes(); // error: `f32::to_le_bytes` is not available in kernels
}

impl From<f32> for Plain {
    fn from(value: f32) -> Self {
        Self(value)
    }
}

#[kernel]
fn unmarked_conversion(cells: &mut Field<f32>) {
    let plain: Plain = cells[1].into(); // error: a kernel cannot use `Plain::from`; put `#[func]`
    cells[0] = plain.0;
}

#[kernel]
fn unmarked_method(cells: &mut Field<f32>) {
    cells[0] = Plain(1.0).doubled(); // error: put `#[func]` on the `impl` block
}

#[kernel]
fn hosted(cells: &mut Field<i32>, step: i32) {
    cells[0] += host!(2 * step);
}

#[kernel]
fn call_hosted(cells: &mut Field<i32>) {
    hosted(cells, 1); // error: `hosted` uses `host!`, which runs only at a launch
}

trait Odd: Copy {
    fn signum(self) -> Self;
    fn swap_bytes(&self) -> Self;
    fn narrowed(self) -> i8;
}

#[func]
impl Odd for i8 {
    fn signum(self) -> Self {
        5
    }

    fn swap_bytes(&self) -> Self {
        6
    }

    fn narrowed(self) -> i8 {
        self
    }
}

#[kernel]
fn borrowed_namesake(cells: &mut Field<i8>) {
    let number = &cells[1];
    cells[0] = number.swap_bytes(); // error: cannot tell `i8::swap_bytes` from `Odd::swap_bytes`
}

#[func]
fn sign_of(value: impl Odd) -> i8 {
    value.narrowed().signum() // error: write `Type::signum(..)` or `<Type as Odd>::signum(..)`
}

#[kernel]
fn generic_or_not(cells: &mut Field<i8>) {
    cells[0] = sign_of(cells[1]);
}

mod unmarked {
    use super::*;

    trait Hidden {
        fn isqrt(self) -> Self;
    }

    impl Hidden for i32 {
        fn isqrt(self) -> Self {
            -1
        }
    }

    #[kernel]
    pub fn open_number(cells: &mut Field<i32>) {
        cells[0] = 9.isqrt(); // error: the type of this number is still open
    }

    fn default() -> i32 {
        1
    }

    #[kernel]
    fn own_default(cells: &mut Field<i32>) {
        cells[0] = default(); // error: unmarked::default` is not available in kernels
    }

    #[func]
    fn root<T: Hidden>(value: T) -> T {
        value.isqrt() // error: put `#[func]` on that trait's `impl` for `i32`
    }

    #[kernel]
    fn generic(cells: &mut Field<i32>) {
        cells[0] = root(cells[1]);
    }
}

trait Lanes {
    fn lanes(self) -> i32;
}

#[func]
impl Lanes for Vec3 {
    fn lanes(self) -> i32 {
        3
    }
}

impl Lanes for Vec3A {
    fn lanes(self) -> i32 {
        4
    }
}

#[kernel]
fn unmarked_twin(cells: &Field<Vec3A>) -> i32 {
    cells[0].lanes() // error: put `#[func]` on its `impl` for `Vec3A`
}

#[kernel]
fn either_twin(cells: &Field<Vec3A>) -> i32 {
    (Quat::IDENTITY * cells[0]).lanes() // error: or for its aligned twin; give the value a `let` with its type
}

#[derive(Element, Clone, Copy)]
struct Component(f32);

#[func]
impl From<Vec3> for Component {
    fn from(vector: Vec3) -> Self {
        Self(vector.x)
    }
}

impl From<Vec3A> for Component {
    fn from(vector: Vec3A) -> Self {
        Self(vector.y)
    }
}

#[kernel]
fn twin_as_argument(cells: &Field<Vec3A>) -> Component {
    Component::from(cells[0]) // error: put `#[func]` on the one for `Vec3A`
}

#[kernel]
fn nearest(cells: &Field<i32>, best: &mut Global<(i32, i32)>) {
    for i in par(cells) {
        **best = (**best).min((cells[i], i)); // error: `min` and `max` of a `(i32, i32)` are not atomic
    }
}

#[kernel]
fn last_positive(cells: &Field<i32>) -> i32 {
    let mut found = None;
    for i in 0..cells.len() {
        if cells[i] > 0 {
            found = Some(&cells[i]); // error: cannot reassign what holds a reference
        }
    }
    *found.unwrap_or(&0)
}

#[derive(Element, Clone, Copy)]
struct Filled<T>(T);

impl Default for Filled<i32> {
    fn default() -> Self {
        Self(1)
    }
}

#[kernel]
fn unmarked_default(cells: &mut Field<Filled<i32>>) {
    cells[0] = Filled::default(); // error: put `#[func]` on its `impl Default`
}

#[func]
fn factorial(n: i32) -> i32 {
    if n < 2 { 1 } else { n * one_less(n) }
}

#[func]
fn one_less(n: i32) -> i32 {
    factorial(n - 1) // error: `factorial` calls itself
}

#[kernel]
fn advance(cells: &Field<i32>) -> i32 {
    let mut rest = cells.iter();
    rest.next(); // error: cannot advance an iterator that it keeps
    rest.sum()
}

#[rustfmt::skip]
#[kernel]
fn advance_a_box(cells: &mut Field2<i32>) {
    let mut rest = ndrange(IVec2::ZERO, cells.shape());
    for cell in &mut rest /* error: cannot advance an `ndrange` */ {
        cells[cell] = 1;
    }
}

#[kernel]
fn two_filters(cells: &Field<i32>) -> usize {
    cells.iter().filter(|x| **x > 0).zip(cells.iter().filter(|x| **x < 0)).count() // error: cannot `zip` these
}

#[kernel]
fn recurse(cells: &mut Field<i32>) {
    cells[0] = factorial(cells[1]);
}

#[func]
#[rustfmt::skip]
fn clear(cells: &mut Field<i32>) {
    for i in par(&cells) { // error: `par` inside `par`
        cells[i] = 0;
    }
}

#[kernel]
fn nest(cells: &mut Field<i32>) {
    for _ in par(0..2) {
        clear(cells);
    }
}

trait Holds<K> {}
impl Holds<u8> for bool {}

#[func]
fn doubles_to_less<K: Copy + PartialOrd + std::ops::Shl<u32, Output = K>, S: Holds<K>>(_: S, value: K) -> bool {
    value << 1 < value
}

#[kernel]
fn bound_literal(cells: &mut Field<bool>) {
    cells[0] = doubles_to_less(true, 200); // error: only a bound says what `K` is
}

#[kernel]
fn product(cells: &mut Field<i32>) {
    for i in par(1..cells.len()) {
        cells[0] *= cells[i]; // error: race: several iterations of the `par` loop read this place and write it back
    }
}

#[kernel]
fn nearest_pair(cells: &Field<i32>, best: &mut Global<(i32, i32)>) {
    for i in par(cells) {
        if cells[i] < best.0 {
            **best = (cells[i], i); // error: race: several iterations
        }
    }
}

#[kernel]
fn running_mean(cells: &Field<f32>, mean: &mut Global<f32>) {
    for i in par(cells) {
        let old = **mean;
        **mean = old + (cells[i] - old) * 0.1; // error: race: several iterations
    }
}

#[kernel]
fn limited(cells: &mut Field<i32>) {
    for _ in par(0..100) {
        if cells[0] < 50 {
            cells[0] += 1; // error: race: several iterations
        }
    }
}

#[kernel]
fn by_another_index(cells: &mut Field<i32>) {
    for _ in par(0..100) {
        cells[cells.len() - 1] = cells[3] + 1; // error: race: several iterations
    }
}

#[kernel]
fn by_a_chosen_reference(cells: &mut Field<i32>) {
    for i in par(0..100) {
        let cell = if i % 2 == 0 { &mut cells[0] } else { &mut cells[1] };
        *cell *= 3; // error: race: several iterations
    }
}

#[kernel]
fn no_field(a: i32) -> i32 /* error: it takes no field */ {
    a
}

#[test]
fn each_error_points_at_its_line() {
    let Err(Error::Several(errors)) = check_kernels() else { panic!("expected several errors") };
    let files = [
        ("errors.rs", include_str!("errors.rs")),
        ("errors/doubles.rs", include_str!("errors/doubles.rs")),
        ("errors/written.rs", include_str!("errors/written.rs")),
    ];
    let lines = files.into_iter().flat_map(|(file, text)| (1..).zip(text.lines()).map(move |line| (file, line)));
    let marked = lines.filter_map(|(file, (line, text))| {
        let (_, expected) = text.split_once(concat!(" error", ": "))?;
        Some((file, line, expected.trim_end_matches(" */ {")))
    });
    let marked: Vec<(&str, u32, &str)> = marked.collect();
    for (file, line, expected) in &marked {
        let path = Path::new(file!()).with_file_name(file);
        let is_it = |error: &Error| {
            matches!(error, Error::Compile { location, message, .. }
                if Path::new(&location.file) == path && location.line == *line && message.contains(expected))
        };
        assert!(errors.iter().any(is_it), "no `{expected}` on line {line} of {file} among {errors:#?}");
    }
    assert_eq!(errors.len(), marked.len(), "every other kernel of this suite compiles: {errors:#?}");
}

#[test]
fn a_refused_kernel_does_not_run_on_any_backend() {
    let kernels =
        [overwrite, read_while_reducing, stray_double, recurse, nest, product, written::equal, written::own_min];
    everywhere(|device| {
        for kernel in kernels {
            let mut cells = field(device, &[3, 4]);
            kernel(&mut cells);
            assert!(matches!(device.sync(), Err(Error::Compile { .. })) && cells.to_vec() == [3, 4]);
        }
        write_an_argument(&mut Counted { cells: field(device, &[1]), count: 0 });
        [unknown_method, unmarked_method].iter().for_each(|kernel| kernel(&mut field(device, &[0.0; 2])));
        assert!(matches!(device.sync(), Err(Error::Several(errors)) if errors.len() == 3));
        borrowed_namesake(&mut field(device, &[0; 2]));
        unmarked::open_number(&mut field(device, &[0; 2]));
        assert_eq!(unmarked_twin(&field(device, &[Vec3A::ONE])), 0);
        assert!(matches!(device.sync(), Err(Error::Several(errors)) if errors.len() == 3));
    });
}

#[test]
#[should_panic(expected = "kernel `no_field` cannot run: it takes no field")]
fn a_launch_with_no_device_to_tell_panics() {
    no_field(1);
}
