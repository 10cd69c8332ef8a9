//! Enums, `Option` and closures.

use super::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
enum Matter {
    Ice = -4,
    #[default]
    Water = 10,
    Steam,
}

#[func]
impl Matter {
    fn heated(self) -> Option<Self> {
        match self {
            Self::Ice => Some(Matter::Water),
            Matter::Water => Some(Self::Steam),
            Matter::Steam => None,
        }
    }
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    matter: Matter,
    target: Option<IVec2>,
}

#[test]
fn enums_match_compare_and_cast() {
    everywhere(|device| {
        let found = mapped!(device, [Matter::Ice, Matter::Water, Matter::Steam], |matter,
                                                                                  Matter|
         -> (
            Option<Matter>,
            i32,
            bool,
            bool,
            Cell
        ) {
            let cell = Cell { matter, ..Default::default() };
            (
                matter.heated(),
                matter as i32,
                cell == Cell::default(),
                matches!(matter, Matter::Ice | Matter::Steam),
                Cell::default(),
            )
        });
        let cell = Cell::default();
        assert_eq!(
            found,
            [
                (Some(Matter::Water), -4, false, true, cell),
                (Some(Matter::Steam), 10, true, false, cell),
                (None, 11, false, true, cell)
            ]
        );
        assert_eq!(Field::<Matter>::zeros(device, 1).unwrap()[0], Matter::Ice, "zero bits are the first variant");
    });
}

#[test]
fn options() {
    #[func]
    fn half(n: i32) -> Option<i32> {
        (n % 2 == 0).then_some(n / 2)
    }
    #[func]
    fn quarter(n: i32) -> Option<i32> {
        half(half(n)?)
    }
    as_native(|device| {
        mapped!(device, Vec::from_iter(0..37), |n, i32| -> (Cell, [Option<i32>; 4], [i32; 4], bool) {
            let mut cell = Cell { matter: Matter::Ice, target: half(n).map(|x| ivec2(x, n)) };
            if let Some(IVec2 { y, .. }) = &mut cell.target {
                *y += 1;
            }
            let (mut best, mut current, mut halvings) = (None, Some(n + 1), 0);
            for k in 1..n % 6 {
                if best.is_none_or(|best| k * n % 7 > best) {
                    best = Some(k * n % 7);
                }
            }
            while let Some(value) = current.take() {
                (current, halvings) = (half(value), halvings + 1);
            }
            let Some(first) = quarter(n).or(Some(-1)) else { unreachable!() };
            (
                cell,
                [best, quarter(n), half(n).filter(|&x| x > 3), half(n).and_then(|x| (x > 9).then(|| x * x))],
                [first, halvings, best.unwrap_or_default(), half(2 * n).unwrap()],
                best == quarter(n) || half(n).zip(best) != Some((2, 4)),
            )
        })
    });
}

#[test]
fn closures_are_passed_called_and_capture() {
    #[func]
    fn for_neighbours(centre: IVec2, mut visit: impl FnMut(IVec2, f32)) {
        for offset in ndrange(IVec2::NEG_ONE, IVec2::splat(2)) {
            visit(centre + offset, 1.0 / (1 << offset.length_squared()) as f32);
        }
    }
    #[func]
    fn twice<T, F>(change: &F, value: T) -> T
    where
        F: Fn(T) -> T,
    {
        change(change(value))
    }
    #[kernel]
    fn spread(cells: &mut Field2<f32>, out: &mut Field<(f32, i32, [i32; 3], i32)>) {
        for i in par(&out) {
            let mut sum = 0.0;
            for_neighbours(ivec2(1 + i % 3, 2), |cell, weight| {
                if cell.x == 2 {
                    return;
                }
                cells[cell] += weight;
                for_neighbours(cell, |_, inner| sum += weight * inner);
            });
            let mut calls = i;
            let mut count = move || {
                calls += 1;
                calls
            };
            let triple = |x: i32| 3 * x + i;
            let counted = count() + count();
            calls -= 7;
            out[i] = (sum, twice(&triple, 1), std::array::from_fn(|k| triple(k as i32)).map(|x| -x), counted + calls);
        }
    }
    as_native(|device| {
        let mut cells = Field2::zeros(device, [5, 4]).unwrap();
        vec![(output(device, 21, |out| spread(&mut cells, out)), cells.to_vec())]
    });
}

#[test]
fn enums_tuples_and_options_are_ordered() {
    #[derive(Element, Clone, Copy, PartialEq, PartialOrd)]
    enum Heat {
        Cold,
        Warm,
        Hot,
    }
    everywhere(|device| {
        let inputs = [(Heat::Cold, 9), (Heat::Warm, -1), (Heat::Warm, 2), (Heat::Hot, 0)];
        let found = mapped!(device, inputs, |(heat, x), (Heat, i32)| -> [bool; 4] {
            [heat >= Heat::Warm, (heat, x) < (Heat::Warm, 2), [x, 1] <= [2, 1], (x != 0).then_some(x) > Some(-5)]
        });
        let expected = [[0, 1, 0, 1], [1, 1, 1, 1], [1, 0, 1, 1], [1, 0, 1, 0]];
        assert_eq!(found, expected.map(|row| row.map(|bit| bit == 1)));
    });
}

#[derive(Element, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Low,
    Middle,
    High,
}

#[test]
fn whatever_is_ordered_has_min_and_max() {
    use Level::*;
    let found = as_native(|device| {
        mapped!(device, pairs(&[Low, Middle, High]), |(a, b), (Level, Level)| -> ([Level; 4], [i32; 3], bool) {
            let (first, x, y) = (&a, &(a as i32), &(b as i32));
            let levels = [a.max(b), std::cmp::min(a, b), a.clamp(Middle, High), *first.min(&b)];
            (levels, [*x.max(y), *std::cmp::min(x, y), (b, *x).max((a, 7)).1], (a == b).max(a == Low))
        })
    });
    assert_eq!(found[2], ([High, Low, Middle, Low], [2, 0, 0], true));
}

#[test]
fn a_struct_that_derives_its_order_compares_its_members_in_turn() {
    #[derive(Element, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Task(Level, i8);
    let tasks = [Task(Level::Low, 5), Task(Level::High, -1), Task(Level::High, 2)];
    let found = as_native(|device| {
        mapped!(device, pairs(&tasks), |(a, b), (Task, Task)| -> (bool, bool, Task) { (a < b, a >= b, a.max(b)) })
    });
    assert_eq!(found[5], (true, false, tasks[2]));
}

#[test]
fn the_maximum_of_an_enum_is_a_reduction() {
    #[kernel]
    fn highest(levels: &Field<Level>, least: &mut Global<Level>) -> (Level, bool) {
        let (mut most, mut any) = (Level::Low, false);
        for i in par(levels) {
            most = most.max(levels[i]);
            **least = std::cmp::min(**least, levels[i]);
            any = any.max(levels[i] > Level::Low);
        }
        (most, any)
    }
    everywhere(|device| {
        let levels = Vec::from_iter((0..999).map(|i| if i == 500 { Level::Middle } else { Level::Low }));
        let mut least = Global::new(device, Level::High).unwrap();
        assert_eq!((highest(&field(device, &levels), &mut least), *least), ((Level::Middle, true), Level::Low));
    });
}

#[test]
fn a_function_can_return_a_closure() {
    #[func]
    fn counter(mut count: i32, step: i32) -> impl FnMut() -> i32 + Copy {
        move || {
            count += step;
            count
        }
    }
    #[func]
    fn scaled(cells: &Field<i32>, factor: i32) -> impl Fn(i32) -> i32 {
        let table = [factor, -factor];
        move |i| cells[i] * table[i as usize % 2]
    }
    #[kernel]
    fn run(cells: &Field<i32>, out: &mut Field<[i32; 4]>) {
        let lookup = scaled(cells, cells[0]);
        for i in par(&out) {
            let mut next = if i > 0 { counter(i, 10) } else { counter(0, 20) };
            next();
            let mut copy = next;
            let chosen: &dyn Fn(i32) -> i32 = if i > 0 { &lookup } else { &move |n| n + i - 1 };
            out[i] = [next() + next(), copy(), lookup(i), chosen(0)];
        }
    }
    everywhere(|device| {
        let found = output(device, 2, |out| run(&field(device, &[2, 3]), out));
        assert_eq!(found, [[100, 40, 4, -1], [52, 21, -6, 4]]);
    });
}
