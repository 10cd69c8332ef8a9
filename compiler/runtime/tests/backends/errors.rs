//! Kernels that rustc accepts and the checker refuses.
#![allow(dead_code, reason = "they are checked, and most are never launched")]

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
    if n < 2 { 1 } else { n * factorial(n - 1) } // error: `factorial` calls itself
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

mod written {
    use super::*;

    #[derive(Element, Copy)]
    struct Edge(i32, i32);

    impl PartialEq for Edge {
        fn eq(&self, other: &Self) -> bool {
            self.0 + self.1 == other.0 + other.1
        }
    }

    #[expect(clippy::non_canonical_clone_impl)]
    impl Clone for Edge {
        fn clone(&self) -> Self {
            Self(self.1, self.0)
        }
    }

    impl Debug for Edge {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            write!(f, "{}-{}", self.0, self.1)
        }
    }

    #[kernel]
    pub fn equal(cells: &mut Field<i32>) {
        cells[0] = i32::from(Edge(cells[0], cells[1]) == Edge(2, 1)); // error: put `#[func]` on its `impl` block
    }

    #[kernel]
    fn equal_inside(edges: &Field<Edge>) -> bool {
        (1, Some(edges[0])) != (1, Some(edges[1])) // error: kernels have no `eq` operator for `Edge`
    }

    #[kernel]
    #[expect(clippy::clone_on_copy)]
    fn cloned(edges: &mut Field<Edge>) {
        edges[0] = edges[1].clone(); // error: a kernel cannot see `Edge::clone`
    }

    #[kernel]
    fn shown(edges: &Field<Edge>) {
        println!("{:?}", edges[0]); // error: can show only a derived `Debug`
    }

    #[derive(Element, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    struct Rank(i32);

    impl Rank {
        pub fn default() -> Self {
            Self(9)
        }

        fn min(self, _: Self) -> Self {
            self
        }
    }

    #[kernel]
    fn own_default(ranks: &mut Field<Rank>) {
        ranks[0] = Rank::default(); // error: put `#[func]` on its `impl` block
    }

    #[kernel]
    pub fn own_min(cells: &mut Field<i32>) {
        cells[0] = Rank(cells[1]).min(Rank(0)).0; // error: `Rank` has a `min` of its own
    }

    #[func]
    trait Scored: Sized {
        fn score(&self) -> i32;

        fn bonus(&self) -> i32 {
            1
        }
    }

    #[derive(Element, Clone, Copy)]
    struct Player(i32);

    #[func]
    impl Scored for Player {
        fn score(&self) -> i32 {
            self.0
        }
    }

    impl Player {
        fn score(&self) -> i32 {
            0
        }

        fn bonus(&self) -> i32 {
            0
        }
    }

    #[kernel]
    fn hidden(players: &Field<Player>) -> i32 {
        players[0].score() // error: `Player` has a `score` of its own
    }

    #[kernel]
    fn hidden_provision(players: &Field<Player>) -> i32 {
        players[0].bonus() // error: `Player` has a `bonus` of its own
    }

    impl From<Rank> for i32 {
        fn from(rank: Rank) -> Self {
            -rank.0
        }
    }

    #[kernel]
    fn converted(ranks: &Field<Rank>) -> i32 {
        i32::from(ranks[0]) // error: put `#[func]` on the `impl` that Rust calls here
    }

    #[kernel]
    fn converted_into(ranks: &Field<Rank>) -> i32 {
        ranks[0].into() // error: put `#[func]` on the `impl` that Rust calls here
    }

    mod library {
        #[eddy_runtime::func]
        pub fn damped(x: i32) -> i32 {
            x / 2
        }
    }

    use library::*;

    fn damped(x: i32) -> i32 {
        x
    }

    #[func]
    fn damp<T>(x: i32, _: T) -> i32 {
        damped(x) // error: written::damped` is not available in kernels
    }

    #[kernel]
    fn shadowed_in_generic_code(cells: &mut Field<i32>) {
        cells[0] = damp(cells[1], true);
    }

    #[kernel]
    fn shadowed(cells: &mut Field<i32>) {
        cells[0] = damped(cells[1]); // error: written::damped` is not available in kernels
    }
}

mod doubles {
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
    let marked = (1..).zip(include_str!("errors.rs").lines()).filter_map(|(line, text)| {
        let (_, expected) = text.split_once(concat!(" error", ": "))?;
        Some((line, expected.trim_end_matches(" */ {")))
    });
    let marked: Vec<(u32, &str)> = marked.collect();
    for (line, expected) in &marked {
        let is_it = |error: &Error| {
            matches!(error, Error::Compile { location, message, .. }
                if location.file == file!() && location.line == *line && message.contains(expected))
        };
        assert!(errors.iter().any(is_it), "no `{expected}` on line {line} among {errors:#?}");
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
