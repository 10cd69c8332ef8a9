//! Enums with data, `Result`, and the patterns that take them apart.

use super::*;

#[derive(Element, Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Shape {
    #[default]
    Empty,
    Circle(f32),
    Rectangle {
        size: Vec1,
        filled: bool,
    },
    Ring(f32, u8),
}

#[derive(Element, Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Vec1(f32);

#[func]
impl Shape {
    fn width(self) -> f32 {
        match self {
            Self::Empty => 0.0,
            Self::Circle(radius) | Self::Ring(radius, ..) => 2.0 * radius,
            Self::Rectangle { size: Vec1(width), .. } => width,
        }
    }
}

const SHAPES: [Shape; 5] = [
    Shape::Empty,
    Shape::Circle(1.5),
    Shape::Circle(4.0),
    Shape::Rectangle { size: Vec1(2.0), filled: true },
    Shape::Ring(3.0, 7),
];

#[test]
fn a_field_holds_enums_with_data() {
    #[kernel]
    fn grow(shapes: &mut Field<Shape>, first: Shape) -> f32 {
        use Shape::*;
        let mut widths = 0.0;
        for shape in par(shapes.iter_mut()) {
            widths += shape.width();
            match shape {
                Empty => *shape = first,
                Circle(radius) if *radius > 2.0 => *shape = Rectangle { filled: false, size: Vec1(*radius) },
                Circle(radius) => *radius += 1.0,
                Rectangle { filled: true, .. } => *shape = Shape::default(),
                other => *other = Shape::Circle(other.width()),
            }
        }
        widths
    }
    everywhere(|device| {
        let mut shapes = field(device, &SHAPES);
        let saved = Snapshot::take(&shapes).unwrap();
        assert_eq!(grow(&mut shapes, Shape::Ring(0.5, 2)), 19.0);
        let rectangle = Shape::Rectangle { size: Vec1(4.0), filled: false };
        assert_eq!(
            shapes.to_vec(),
            [Shape::Ring(0.5, 2), Shape::Circle(2.5), rectangle, Shape::Empty, Shape::Circle(6.0)]
        );
        saved.restore(&mut shapes).unwrap();
        assert_eq!(shapes.to_vec(), SHAPES);
    });
}

#[test]
fn enums_are_compared_and_shown_as_their_derives_do() {
    #[kernel]
    fn show(shapes: &Field<Shape>) {
        for &shape in shapes.iter() {
            let width: Result<f32, ()> = if shape == Shape::Empty { Err(()) } else { Ok(shape.width()) };
            println!("{shape:?} {width:?} {:?}", width.ok().map(|width| [width > 3.0]));
        }
    }
    as_native(|device| {
        mapped!(device, pairs(&SHAPES), |(a, b), (Shape, Shape)| -> [bool; 4] {
            [
                a == b,
                a < b,
                Some(&a) != (b != Shape::Empty).then_some(&b),
                matches!(a, Shape::Circle(1.5) | Shape::Ring(_, 7)),
            ]
        })
    });
    let lines = as_native(|device| device.capture_output(|| show(&field(device, &SHAPES))));
    assert_eq!(lines[3], "Rectangle { size: Vec1(2.0), filled: true } Ok(2.0) Some([false])");
}

#[derive(Element, Clone, Copy, Debug, Default, PartialEq)]
enum Either<A, B> {
    Left(A),
    Right(B),
    #[default]
    Neither,
}

#[func]
impl<A: Element, B: Element> Either<A, B> {
    fn flipped(self) -> Either<B, A> {
        match self {
            Self::Left(a) => Either::Right(a),
            Either::Right(b) => Either::Left(b),
            Self::Neither => Either::Neither,
        }
    }
}

#[test]
fn an_enum_can_be_generic() {
    let found = as_native(|device| {
        mapped!(device, [Either::Left(3), Either::Right(true), Either::Neither], |it, Either<i32, bool>| -> (Either<bool, i32>, i32) {
            let (mut a, mut b) = (1, 2);
            let chosen = if let Either::Left(n) = it { Either::Left((&mut a, n)) } else { Either::Right(&mut b) };
            match chosen {
                Either::Left((place, n)) => *place += n,
                Either::Right(place) => *place = 0,
                Either::Neither => unreachable!(),
            }
            (it.flipped(), a * 10 + b + i32::from(it == Either::default()))
        })
    });
    assert_eq!(found, [(Either::Right(3), 42), (Either::Left(true), 10), (Either::Neither, 11)]);
}

#[derive(Element, Clone, Copy, Debug, PartialEq)]
enum Problem {
    Zero,
    Negative(i32),
}

#[func]
impl From<i32> for Problem {
    fn from(number: i32) -> Self {
        Self::Negative(number)
    }
}

#[func]
fn positive(number: &i32) -> Result<&i32, i32> {
    if *number < 0 { Err(*number) } else { Ok(number) }
}

#[func]
fn ratio(a: i32, b: i32) -> Result<i32, Problem> {
    let quotient = positive(&a)?.checked_div(b).ok_or(Problem::Zero)?;
    Ok(quotient + 1)
}

#[test]
fn the_question_mark_returns_and_converts_an_error() {
    let found = as_native(|device| {
        mapped!(device, [(6, 2), (6, 0), (-6, 0)], |(a, b), (i32, i32)| -> Result<i32, Problem> { ratio(a, b) })
    });
    assert_eq!(found, [Ok(4), Err(Problem::Zero), Err(Problem::Negative(-6))]);
}

#[test]
fn a_guard_is_tried_with_each_side_of_an_alternative() {
    let found = as_native(|device| {
        mapped!(device, [(1, 9), (9, 2), (0, 3), (-2, 2)], |pair, (i32, i32)| -> i32 {
            match Some(pair) {
                Some((n, _) | (_, n)) if n > 5 => n,
                Some((a, b))
                    if let Some(quotient) = b.checked_div(a)
                        && quotient < 0 =>
                {
                    quotient
                }
                Some((0, mut n) | (mut n, _)) => {
                    n += 10;
                    n
                }
                None => 0,
            }
        })
    });
    assert_eq!(found, [9, 9, 13, -1]);
}
