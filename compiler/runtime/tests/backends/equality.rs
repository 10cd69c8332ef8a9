//! `==` and the other standard traits, derived and written. `errors.rs` has those that are refused.

use super::*;

/// It has no direction.
#[derive(Element, Clone, Copy, Debug)]
struct Edge(i32, i32);

#[func]
impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        (self.0, self.1) == (other.0, other.1) || (self.0, self.1) == (other.1, other.0)
    }
}

#[test]
fn a_written_eq_holds_inside_whatever_is_compared() {
    #[derive(Element, Clone, Copy, PartialEq)]
    struct Spring {
        ends: Edge,
        length: f32,
    }
    #[derive(Element, Clone, Copy, PartialEq)]
    struct Boxed<T>(T);
    #[func]
    fn same<T: PartialEq>(a: T, b: T) -> bool {
        a == b
    }
    let inputs = [(Edge(1, 2), Edge(2, 1)), (Edge(1, 2), Edge(1, 3))];
    let found = as_native(|device| {
        mapped!(device, inputs, |(a, b), (Edge, Edge)| -> [bool; 10] {
            let differ = [Some(a)] != [Some(b)];
            [
                a == b,
                Some(a) == Some(b),
                (1, a) == (1, b),
                [a, b] == [b, a],
                Spring { ends: a, length: 1.0 } == Spring { ends: b, length: 1.0 },
                Boxed(Boxed(a)) == Boxed(Boxed(b)),
                same(Some((a, true)), Some((b, true))),
                same(&a, &b),
                !differ,
                matches!(Some(a), Some(it) if it == b),
            ]
        })
    });
    assert_eq!(found, [[true; 10], [false; 10]]);
}

#[test]
fn a_written_eq_runs_only_where_rust_runs_it() {
    #[derive(Element, Clone, Copy)]
    struct Ratio(i32, i32);
    #[func]
    impl PartialEq for Ratio {
        fn eq(&self, other: &Self) -> bool {
            self.0 / self.1 == other.0 / other.1
        }
    }
    let found = as_native(|device| {
        mapped!(device, [0], |zero, i32| -> [bool; 3] {
            let (none, broken) = ((zero == 1).then_some(Ratio(zero, zero)), Ratio(1, zero));
            let nothing = none;
            [none == nothing, (zero, broken) == (1, broken), none == Some(broken)]
        })
    });
    assert_eq!(found, [[true, false, false]]);
}

#[test]
#[expect(clippy::partialeq_ne_impl, reason = "that is what is tested")]
fn a_written_ne_is_called() {
    #[derive(Element, Clone, Copy)]
    struct Unknown(i32);
    #[func]
    impl PartialEq for Unknown {
        fn eq(&self, other: &Self) -> bool {
            self.0 > 0 && self.0 == other.0
        }

        fn ne(&self, other: &Self) -> bool {
            self.0 > 0 && self.0 != other.0
        }
    }
    let found = as_native(|device| {
        mapped!(device, [(0, 1), (1, 2)], |(a, b), (i32, i32)| -> [bool; 2] {
            [Unknown(a) == Unknown(b), Unknown(a) != Unknown(b)]
        })
    });
    assert_eq!(found, [[false, false], [false, true]]);
}

#[test]
fn an_enum_can_have_a_written_eq() {
    #[derive(Element, Clone, Copy)]
    enum Tile {
        Water,
        Ice,
        Rock,
    }
    #[func]
    impl PartialEq for Tile {
        fn eq(&self, other: &Self) -> bool {
            matches!(self, Tile::Rock) == matches!(other, Tile::Rock)
        }
    }
    let found = as_native(|device| {
        mapped!(device, [Tile::Water, Tile::Ice, Tile::Rock], |tile, Tile| -> bool { Some(tile) == Some(Tile::Ice) })
    });
    assert_eq!(found, [true, true, false]);
}

#[test]
fn a_derive_counts_wherever_it_is_written() {
    #[derive(PartialEq, PartialOrd)]
    /// Text between the lists.
    #[derive(Element, Clone, Copy)]
    struct Above(i32, f32);
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    #[cfg_attr(test, derive(std::cmp::PartialEq, Default))]
    struct Below<T>(T);
    macro_rules! declare {
        ($name:ident) => {
            #[derive(Element, Clone, Copy, PartialEq)]
            struct $name(i32);
        };
    }
    declare!(Expanded);
    macro_rules! pass_on {
        ($(#[$attr:meta])* struct $name:ident;) => {
            #[derive(Element, Clone, Copy)]
            $(#[$attr])*
            struct $name(i32);
        };
    }
    pass_on! {
        #[derive(PartialEq)]
        struct Passed;
    }
    let found = as_native(|device| {
        mapped!(device, [0, 1], |n, i32| -> [bool; 5] {
            [
                Above(n, 0.0) == Above(0, -0.0),
                Above(n, 0.0) < Above(0, 1.0),
                Below(n) == Below::default(),
                Expanded(n) == Expanded(0),
                Passed(n) == Passed(0),
            ]
        })
    });
    assert_eq!(found, [[true; 5], [false; 5]]);
}

#[test]
fn an_enum_is_ordered_by_its_discriminants() {
    #[derive(Element, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    enum Level {
        Low = -5,
        High = 9,
    }
    let found = as_native(|device| {
        mapped!(device, [Level::Low, Level::High], |level, Level| -> (bool, Level) {
            (level < Level::High, level.max(Level::Low))
        })
    });
    assert_eq!(found, [(true, Level::Low), (false, Level::High)]);
}

#[test]
#[expect(clippy::non_canonical_clone_impl, clippy::clone_on_copy, reason = "that is what is tested")]
fn a_written_clone_and_default_are_called() {
    #[derive(Element, Copy)]
    struct Copies(i32);
    #[func]
    impl Clone for Copies {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    #[func]
    impl Default for Copies {
        fn default() -> Self {
            Self(7)
        }
    }
    let found = as_native(|device| {
        mapped!(device, [1], |n, i32| -> [i32; 3] {
            let mut list = ShortList::<Copies, 2>::default();
            list.push(Copies(n));
            [Copies(n).clone().0, <(Copies, i32)>::default().0.0, list.len() + list[0].0]
        })
    });
    assert_eq!(found, [[2, 7, 2]]);
}
