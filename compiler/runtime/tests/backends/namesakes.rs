//! Functions and methods that share a name with another. `errors.rs` has the calls that are refused.

use super::*;

#[func]
trait Ranked: Copy + std::ops::Add<Output = Self> {
    fn count_ones(self) -> u32;
    fn doubled(self) -> Self;
}

#[func]
impl Ranked for u16 {
    fn count_ones(self) -> u32 {
        100 + self as u32
    }

    fn doubled(self) -> u16 {
        2 * self
    }
}

#[test]
fn a_generic_type_has_the_traits_method_and_a_concrete_one_its_own() {
    #[derive(Element, Clone, Copy)]
    struct Boxed<T>(T);
    #[func]
    fn same<T>(value: T) -> T {
        value
    }
    #[func]
    fn counts<T: Ranked>(generic: T, concrete: u16) -> [u32; 10] {
        let (both, literal) = ((generic, concrete), 7_u16);
        [
            generic.count_ones(),
            (generic + generic).count_ones(),
            generic.doubled().count_ones(),
            same(both.0).count_ones(),
            Boxed(generic).0.count_ones(),
            concrete.count_ones(),
            (concrete + literal).count_ones(),
            same(both.1).count_ones(),
            u16::count_ones(concrete.doubled()),
            <u16 as Ranked>::count_ones(concrete),
        ]
    }
    let found = as_native(|device| mapped!(device, [3], |n, u16| -> [u32; 10] { counts(n, n) }));
    assert_eq!(found, [[103, 106, 106, 103, 103, 2, 2, 2, 2, 103]]);
}

#[test]
fn a_member_that_only_calls_the_types_own_is_never_ambiguous() {
    trait Directed: Copy {
        fn turned(self) -> Self;
        fn perp_dot(self, other: Self) -> f32;
    }
    #[func]
    impl Directed for Vec2 {
        fn turned(self) -> Self {
            self.perp()
        }

        fn perp_dot(self, other: Self) -> f32 {
            Vec2::perp_dot(self, other)
        }
    }
    #[func]
    fn area<V: Directed>(side: V) -> f32 {
        side.turned().perp_dot(side)
    }
    everywhere(|device| assert_eq!(mapped!(device, [vec2(1.0, 2.0)], |v, Vec2| -> f32 { area(v) }), [-5.0]));
}

#[test]
fn traits_that_are_not_in_scope_leave_the_built_in_methods_alone() {
    macro_rules! give {
        ($module:ident) => {
            mod $module {
                use eddy_runtime::prelude::*;

                trait Measured {
                    fn length_recip(self) -> f32;
                    fn wzyx(self) -> f32;
                }

                #[func]
                impl Measured for Vec4 {
                    fn length_recip(self) -> f32 {
                        -1.0
                    }

                    fn wzyx(self) -> f32 {
                        -1.0
                    }
                }
            }
        };
    }
    give!(first);
    give!(second);
    everywhere(|device| {
        let found = mapped!(device, [2.0], |x, f32| -> [f32; 2] {
            let vector = Vec4::W * x;
            [vector.length_recip(), vector.wzyx().x]
        });
        assert_eq!(found, [[0.5, 2.0]]);
    });
}

#[test]
fn a_bound_without_func_has_its_supertraits() {
    trait Base: Copy {
        fn base(self) -> i32;
    }
    trait Derived: Base {}
    #[func]
    impl Base for i32 {
        fn base(self) -> i32 {
            self + 1
        }
    }
    #[func]
    impl Derived for i32 {}
    #[func]
    #[expect(overflowing_literals, reason = "the copy of the body that rustc checks must allow it too")]
    fn marked(value: i32) -> i32 {
        base_of(value) | 0x8000_0000
    }
    #[func]
    fn base_of(value: impl Derived) -> i32 {
        value.base()
    }
    everywhere(|device| assert_eq!(mapped!(device, [2], |n, i32| -> i32 { marked(n) }), [i32::MIN + 3]));
}

#[test]
fn a_trait_can_provide_a_method_that_changes_its_receiver() {
    #[func]
    trait Counter {
        fn count(&mut self) -> &mut i32;

        fn advance(&mut self) {
            *self.count() += 1;
        }
    }
    #[func]
    impl<T> Counter for (i32, T) {
        fn count(&mut self) -> &mut i32 {
            &mut self.0
        }
    }
    everywhere(|device| {
        let found = mapped!(device, [(1, true)], |mut pair, (i32, bool)| -> i32 {
            pair.advance();
            *pair.count()
        });
        assert_eq!(found, [2]);
    });
}

#[test]
fn a_literal_may_get_its_type_from_the_call_that_it_stands_in() {
    #[func]
    fn twice<T>(start: T, step: impl Fn(T) -> T) -> T {
        step(step(start))
    }
    everywhere(|device| {
        let found = mapped!(device, [1.0], |x, f32| -> Vec3 {
            let four = 4.0;
            let two: f32 = twice(16.0, |value| value.sqrt());
            vec3(four, four.sqrt(), two + x)
        });
        assert_eq!(found, [vec3(4.0, 2.0, 3.0)]);
    });
}

#[test]
fn an_aligned_type_has_its_own_impl() {
    #[func]
    trait Padded {
        fn padding(self) -> i32;
    }
    #[func]
    impl Padded for Vec3 {
        fn padding(self) -> i32 {
            0
        }
    }
    #[func]
    impl Padded for Vec3A {
        fn padding(self) -> i32 {
            4
        }
    }
    #[func]
    fn padding_of(value: impl Padded) -> i32 {
        value.padding()
    }
    let found = as_native(|device| {
        mapped!(device, [(Vec3::X, Vec3A::Y)], |(plain, aligned), (Vec3, Vec3A)| -> [[i32; 6]; 2] {
            let (to_plain, to_aligned): (Vec3, Vec3A) = (aligned.into(), plain.into());
            [
                [
                    plain.padding(),
                    (2.0 * plain).normalize().padding(),
                    to_plain.padding(),
                    Mat3::IDENTITY.x_axis.padding(),
                    Vec3::from(aligned).zyx().padding(),
                    padding_of(plain),
                ],
                [
                    plain.to_vec3a().padding(),
                    (2.0 * aligned).normalize().padding(),
                    to_aligned.padding(),
                    Affine3A::IDENTITY.matrix3.x_axis.padding(),
                    Vec3A::from(plain).zyx().padding(),
                    padding_of(aligned),
                ],
            ]
        })
    });
    assert_eq!(found, [[[0; 6], [4; 6]]]);
}

mod mem {
    #[eddy_runtime::func]
    pub fn swap(a: &mut i32, b: &mut i32) {
        *a += *b;
    }
}

mod cmp {
    #[eddy_runtime::func]
    pub fn max(a: i32, b: i32) -> i32 {
        a * b
    }
}

mod array {
    pub use std::array::*;

    #[eddy_runtime::func]
    pub fn pair(value: i32) -> [i32; 2] {
        [value, -value]
    }
}

#[test]
fn the_users_functions_may_be_named_like_the_standard_librarys() {
    #[func]
    fn default() -> i32 {
        7
    }
    let found = as_native(|device| {
        mapped!(device, [3], |mut a, i32| -> ([i32; 4], [[i32; 2]; 2]) {
            let mut b = default();
            mem::swap(&mut a, &mut b);
            {
                use std::mem;
                mem::swap(&mut a, &mut b);
            }
            ([a, b, cmp::max(a, b), std::cmp::max(a, b)], [array::pair(a), array::from_fn(|i| i as i32)])
        })
    });
    assert_eq!(found, [([7, 10, 70, 10], [[7, -7], [0, 1]])]);
}

#[test]
#[expect(non_upper_case_globals, non_snake_case, reason = "that is what is tested")]
fn a_name_in_a_pattern_is_a_constant_only_if_there_is_one() {
    const water: i32 = 3;
    mod kinds {
        pub const lava: i32 = 4;
    }
    use kinds::*;
    let found = as_native(|device| {
        mapped!(device, [1, 3, 4], |kind, i32| -> [i32; 6] {
            const ice: i32 = 1;
            [
                match kind {
                    water => 1,
                    _ => 0,
                },
                match (kind, Some(kind)) {
                    (lava, _) => lava,
                    (_, Some(ice | water)) => 1,
                    _ => 0,
                },
                if let Some(water) = Some(kind) { water } else { 0 },
                i32::from(matches!(kind, ice)),
                match kind {
                    0 => 0,
                    Other => Other,
                },
                {
                    let level = kind;
                    level + {
                        use kinds::lava as level;
                        level
                    }
                },
            ]
        })
    });
    assert_eq!(found, [[0, 1, 0, 1, 1, 5], [1, 1, 3, 0, 3, 7], [0, 4, 0, 0, 4, 8]]);
}

#[test]
fn a_marked_trait_may_give_a_number_a_method_that_glam_has_too() {
    mod without_glam {
        use eddy_runtime::func;

        pub trait Between {
            fn lerp(self, a: f32, b: f32) -> f32;
        }

        #[func]
        impl Between for f32 {
            fn lerp(self, a: f32, b: f32) -> f32 {
                a + (b - a) * self
            }
        }

        #[func]
        pub fn between(t: f32) -> f32 {
            <f32 as Between>::lerp(t, 10.0, 20.0)
        }
    }
    let found = as_native(|device| mapped!(device, [0.25], |t, f32| -> f32 { without_glam::between(t) }));
    assert_eq!(found, [12.5]);
}

/// Stands for Bevy's crate, which these tests do not link.
mod bevy_utils {
    pub mod default {
        pub fn default<T: Default>() -> T {
            T::default()
        }
    }
}

#[test]
fn bevys_default_is_that_of_the_type() {
    use bevy_utils::default::default;
    everywhere(|device| {
        assert_eq!(mapped!(device, [2.0], |x, f32| -> Vec2 { Vec2 { x, ..default() } }), [vec2(2.0, 0.0)]);
    });
}
