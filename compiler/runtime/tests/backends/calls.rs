//! Functions, methods, constants and `host!`.

use super::*;

mod physics {
    use std::ops::{Add, AddAssign, Mul, Neg};

    use eddy_runtime::prelude::*;

    pub const DRAG: f32 = 0.5;

    #[derive(Element, Clone, Copy, Debug, PartialEq)]
    pub struct Body {
        pub position: Vec2,
        pub mass: f32,
    }

    impl Default for Body {
        fn default() -> Self {
            Self { position: Vec2::Y, mass: 2.0 }
        }
    }

    #[func]
    impl Body {
        const HEAVY: f32 = 8.0;

        pub fn at(position: Vec2) -> Self {
            Self { position, ..Default::default() }
        }

        pub fn is_heavy(&self) -> bool {
            self.mass >= Self::HEAVY
        }

        pub fn mass_mut(&mut self) -> &mut f32 {
            &mut self.mass
        }
    }

    #[func]
    impl Add for Body {
        type Output = Self;
        fn add(self, other: Self) -> Self::Output {
            Body { position: self.position + other.position, mass: self.mass + other.mass }
        }
    }

    #[func]
    impl AddAssign<f32> for Body {
        fn add_assign(&mut self, mass: f32) {
            *self.mass_mut() += mass;
        }
    }

    #[func]
    impl Mul<Body> for f32 {
        type Output = Body;
        fn mul(self, body: Body) -> Body {
            Body { mass: self * body.mass, ..body }
        }
    }

    #[func]
    impl Neg for Body {
        type Output = Self;
        fn neg(self) -> Self {
            Self::at(-self.position)
        }
    }

    #[func]
    pub fn slow(velocity: &mut Vec2) {
        *velocity *= DRAG;
    }
}

use physics::{Body, slow as brake};

#[test]
fn methods_operators_and_renames_resolve_as_in_rust() {
    let found = as_native(|device| {
        mapped!(device, [vec2(1.0, 2.0), vec2(-4.0, 0.5)], |position, Vec2| -> (Body, Body, bool) {
            use std::f32::consts::PI as HALF_TURN;
            const LIFT: Vec2 = vec2(0.0, physics::DRAG);
            let mut body = Body::at(position + LIFT) + 2.0 * Body::default();
            body += position.y;
            brake(&mut body.position);
            physics::slow(&mut body.position);
            (body, Body { mass: HALF_TURN, ..-body }, body.is_heavy())
        })
    });
    assert_eq!(found[0].0, Body { position: vec2(0.25, 0.875), mass: 8.0 });
}

#[test]
fn a_reduction_follows_its_place_through_methods() {
    #[kernel]
    fn load(body: &mut Global<Body>) {
        for _ in par(0..1000) {
            **body += 0.5;
        }
    }
    everywhere(|device| {
        let mut body = Global::new(device, Body::default()).unwrap();
        load(&mut body);
        assert_eq!(body.mass, 502.0);
    });
}

#[test]
fn generic_functions_are_instantiated_at_their_calls() {
    #[func]
    fn sum<T: Copy + std::ops::Add<Output = T>, const N: usize>(values: [T; N]) -> T {
        let mut total = values[0];
        for value in values.iter().step_by(N - 1).rev() {
            total = total + *value;
        }
        total
    }
    #[func]
    fn last<T: Element>(field: &Field<T>) -> T {
        field[field.len() - 1]
    }
    #[kernel]
    fn run(numbers: &Field<i32>, bodies: &Field<Body>) -> (i32, Body) {
        (sum([last(numbers), 100, 3]), sum::<Body, 2>([last(bodies); 2]))
    }
    everywhere(|device| {
        let found = run(&field(device, &[1, 20]), &field(device, &[Body::default()]));
        assert_eq!(found, (43, Body { position: vec2(0.0, 3.0), mass: 6.0 }));
    });
}

#[test]
fn host_expressions_run_once_before_the_launch() {
    #[kernel]
    fn label(out: &mut Field<u32>, name: &str, calls: &mut Vec<i32>) {
        for i in par(&out) {
            out[i] = host!(name.len() as u32) + i as u32;
            if i > 100 {
                out[host!(calls.len() as i32)] = host!({
                    calls.push(out.len());
                    calls.iter().map(|i| *i as u32).sum::<u32>()
                });
            }
        }
    }
    everywhere(|device| {
        let mut calls = Vec::new();
        assert_eq!(output(device, 3, |out| label(out, "four", &mut calls)), [4, 5, 6]);
        assert_eq!(calls, [3]);
    });
}

#[test]
fn arguments_nest() {
    #[derive(KernelArg)]
    struct Settings {
        weights: [f32; 3],
        flip: bool,
    }
    #[derive(KernelArg)]
    struct Scene<'a> {
        levels: [Field<f32>; 2],
        total: &'a mut Global<f32>,
        settings: Settings,
    }
    #[func]
    fn weigh(total: &mut f32, value: &f32, settings: &Settings, i: i32) {
        *total += value * settings.weights[i as usize] * if settings.flip { -1.0 } else { 1.0 };
    }
    #[kernel]
    fn restrict(scene: &mut Scene) {
        let [fine, coarse] = &mut scene.levels;
        for i in par(&coarse) {
            coarse[i] = fine[2 * i] + fine[2 * i + 1];
            weigh(scene.total, &coarse[i], &scene.settings, i);
        }
    }
    everywhere(|device| {
        let mut total = Global::new(device, 0.5).unwrap();
        let levels = [field(device, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), field(device, &[0.0; 3])];
        restrict(&mut Scene {
            levels,
            total: &mut total,
            settings: Settings { weights: [1.0, 10.0, 100.0], flip: true },
        });
        assert_eq!(*total, -1172.5);
    });
}

#[test]
fn a_kernel_can_call_a_kernel() {
    #[kernel]
    fn double(values: &mut Field<i32>) {
        for i in par(&values) {
            values[i] *= 2;
        }
    }
    #[kernel]
    fn quadruple(values: &mut Field<i32>) {
        double(values);
        double(values);
    }
    everywhere(|device| {
        let mut values = field(device, &[1, 2]);
        quadruple(&mut values);
        assert_eq!(values.to_vec(), [4, 8]);
    });
}

#[test]
fn an_unused_field_still_chooses_the_device() {
    #[kernel]
    fn add(_on: &Field<f32>, _note: String, a: i32, b: i32) -> i32 {
        a + b
    }
    everywhere(|device| assert_eq!(add(&field(device, &[]), String::new(), 2, 3), 5));
}

#[test]
fn a_macros_variables_are_apart_from_those_passed_to_it() {
    macro_rules! kernel_with {
        ($given:ident) => {
            #[kernel]
            fn difference(cells: &Field<i32>) -> i32 {
                let $given = cells[0];
                let value = cells[1];
                $given - value
            }
        };
    }
    kernel_with!(value);
    everywhere(|device| assert_eq!(difference(&field(device, &[9, 2])), 7));
}

#[test]
fn a_closure_takes_its_types_from_the_call_whatever_follows_it() {
    #[func]
    fn doubled(combine: impl Fn(&(i32, i32)) -> i32, x: i32) -> i32 {
        combine(&(x, 2))
    }
    everywhere(|device| {
        assert_eq!(mapped!(device, [3], |x, i32| -> i32 { doubled(|(a, b)| a * b, x + 1) }), [8]);
    });
}

#[test]
fn a_struct_can_be_indexed() {
    #[derive(KernelArg)]
    struct Ring {
        cells: Field<IVec2>,
    }
    #[func]
    impl std::ops::Index<i32> for Ring {
        type Output = IVec2;
        fn index(&self, i: i32) -> &IVec2 {
            &self.cells[i.rem_euclid(self.cells.len())]
        }
    }
    #[func]
    impl std::ops::IndexMut<i32> for Ring {
        fn index_mut(&mut self, i: i32) -> &mut Self::Output {
            let i = i.rem_euclid(self.cells.len());
            &mut self.cells[i]
        }
    }
    #[kernel]
    fn spread(ring: &mut Ring) {
        for i in par(0..300) {
            ring[i].y += ring[i - 1].x;
        }
    }
    everywhere(|device| {
        let mut ring = Ring { cells: field(device, &[ivec2(1, 0), ivec2(2, 0), ivec2(3, 0)]) };
        spread(&mut ring);
        assert_eq!(ring.cells.to_vec(), [ivec2(1, 300), ivec2(2, 100), ivec2(3, 200)]);
    });
}

#[test]
fn conversions_take_literals() {
    everywhere(|device| {
        let found = mapped!(device, [3.0], |x, f32| -> [Vec2; 3] {
            let literal: Vec2 = (1.0, 2.0).into();
            [Vec2::from((x, 4.0)), literal, [x, 0.5].into()]
        });
        assert_eq!(found, [[vec2(3.0, 4.0), vec2(1.0, 2.0), vec2(3.0, 0.5)]]);
    });
}

#[test]
fn host_expressions_can_stand_in_a_macro() {
    #[kernel]
    fn classify(out: &mut Field<bool>, mut names: Vec<&str>) {
        for i in par(&out) {
            out[i] = matches!((i, host!(names.pop().unwrap().len())), (n @ 1.., 3) if n > host!(names.len() as i32));
        }
    }
    everywhere(|device| {
        assert_eq!(output(device, 4, |out| classify(out, vec!["a", "one"])), [false, false, true, true]);
    });
}

#[test]
fn a_kernel_that_is_called_may_ignore_parameters() {
    #[kernel]
    fn bump(_: u8, values: &mut Field<i32>, _note: Option<String>, step: i32, _spare: i32) {
        values[0] += step;
    }
    #[kernel]
    fn run(values: &mut Field<i32>) {
        let (small, mut count) = (200, 0);
        bump(small, values, None, 5, atomic_add(&mut count, 1000));
        values[1] = (small << 1) as i32 + count;
    }
    everywhere(|device| assert_eq!(output(device, 2, run), [5, 1144]));
}

/// As a game's own names do with those of Bevy's prelude.
mod shadowing_a_glob {
    use super::*;

    #[allow(dead_code)]
    mod engine {
        pub struct Node;
        pub type Pair = ();
        pub fn px() {}
    }
    #[allow(unused_imports)]
    use engine::*;

    #[derive(Element, Clone, Copy, Default)]
    struct Node {
        mass: i32,
    }

    #[derive(Element, Clone, Copy)]
    struct Pair<T: Element> {
        a: T,
        b: T,
    }

    #[func]
    fn px(value: i32) -> i32 {
        2 * value
    }

    #[test]
    fn own_names_win() {
        everywhere(|device| {
            let found = mapped!(device, [3], |x, i32| -> i32 {
                let pair = Pair { a: Node::default(), b: Node { mass: px(x) } };
                pair.a.mass + pair.b.mass
            });
            assert_eq!(found, [6]);
        });
    }
}
