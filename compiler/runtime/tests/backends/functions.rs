//! Functions as values, and the items inside a body.

use super::*;

#[func]
fn square(x: i32) -> i32 {
    x * x
}

#[func]
fn same<T>(value: T) -> T {
    value
}

#[func]
fn twice(change: fn(i32) -> i32, x: i32) -> i32 {
    change(change(x))
}

mod elsewhere {
    #[eddy_runtime::func]
    pub fn negated(x: i32) -> i32 {
        -x
    }

    #[allow(non_upper_case_globals, reason = "it must look like a function")]
    pub const offset: i32 = 5;
}

#[derive(Element, Clone, Copy)]
struct Metres(i32);

#[func]
impl Metres {
    fn new(count: i32) -> Self {
        Self(count + 1)
    }

    fn count(&self) -> i32 {
        self.0
    }
}

#[test]
fn a_functions_name_is_a_value() {
    let found = as_native(|device| {
        mapped!(device, [3, -2], |x, i32| -> [i32; 7] {
            use elsewhere::offset;
            let chosen: fn(i32) -> i32 = if x > 0 { square } else { elsewhere::negated };
            [
                twice(square, x),
                chosen(x) + offset * elsewhere::offset,
                [x, 1].map(Metres::new).iter().map(Metres::count).map(same).sum(),
                (x..4).map(i32::abs).fold(0, std::cmp::max),
                [x as f32, 0.5].into_iter().reduce(f32::min).map_or(0.0, f32::floor) as i32,
                [x as i8].map(i32::from).map(Some)[0].unwrap(),
                (x != 0).then_some(vec2(x as f32, 4.0)).map(Vec2::length_squared).unwrap() as i32,
            ]
        })
    });
    assert_eq!(found, [[81, 34, 6, 3, 0, 3, 25], [16, 27, 1, 3, -2, -2, 20]]);
}

#[test]
fn a_body_can_have_constants_and_functions() {
    #[kernel]
    fn run(cells: &mut Field<IVec2>, step: i32) {
        const fn doubled(x: usize) -> usize {
            2 * x
        }
        const COUNT: usize = doubled(2);
        fn bump(cells: &mut Field<IVec2>, i: i32) {
            cells[i].x += square(cells[i].y).min(40);
        }
        // It hides the `#[func]` of this name.
        fn square(x: i32) -> i32 {
            if x < 0 {
                return 0;
            }
            x * 10
        }
        for i in par(&cells) {
            bump(cells, i);
            let square = [1; COUNT].map(square)[doubled(1)];
            cells[i].y = square + host!(step + 1);
        }
    }
    everywhere(|device| {
        let mut cells = field(device, &[ivec2(1, 2), ivec2(1, -2), ivec2(1, 9)]);
        run(&mut cells, 3);
        assert_eq!(cells.to_vec(), [ivec2(21, 14), ivec2(1, 14), ivec2(41, 14)]);
    });
}
