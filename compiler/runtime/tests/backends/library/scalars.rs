//! Floats, `Ordering`, arrays and what all plain data has.

use super::*;

const FLOATS: [f32; 21] = [
    0.0,
    -0.0,
    0.3,
    -0.5,
    0.499_999_97,
    1.0,
    -1.0,
    1.5,
    -2.5,
    2.75,
    7.0,
    -27.0,
    1e-6,
    8_388_607.5,
    -3e9,
    1e30,
    1e-40,
    f32::MIN_POSITIVE,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

fn doubles() -> Vec<f64> {
    [&FLOATS.map(f64::from)[..], &[0.5_f64.next_down(), -4_503_599_627_370_495.5, 1e-310, f64::MIN_POSITIVE]].concat()
}

macro_rules! floats {
    ($ty:ident, $values:expr; #[$($option:ident)?; $gpus:ident] $name:ident, #[$last_gpus:ident] $last_name:ident) => {
        compare! {
            #[$($option)?; $gpus] $name((x, y) in pairs(&$values) => ($ty, $ty)) {}
            bits bool = [
                x.is_nan(), x.is_infinite(), x.is_finite(), x.is_normal(), x.is_subnormal(), x.is_sign_negative(),
                x.is_sign_positive(), x.classify() == FpCategory::Subnormal,
            ];
            bits $ty = [x.copysign(y), x.next_up(), x.next_down()];
            bits (FpCategory, Ordering) = [(x.classify(), x.total_cmp(&y))];
            bits Option<Ordering> = [if x.is_subnormal() || y.is_subnormal() { None } else { x.partial_cmp(&y) }];
            same $ty = [
                x.floor(), x.ceil(), x.trunc(), x.round(), x.round_ties_even(), x.abs(), x.signum(), x.min(y), x.max(y),
                x.clamp(-1.0, 2.0), x.saturate(), x.step(y), x % y, $ty::from_bits(x.to_bits() ^ 1), $ty::from(x.is_nan()),
            ];
            same_or_flushed $ty = [x.fract(), x.fract_gl(), x.rem_euclid(y), x.midpoint(y)];
            close_or_flushed $ty = [x.div_euclid(y), x.mul_add(y, 1.0)];
            close $ty = [
                x.recip(), x.hypot(y), x.sqrt(), x.powi(3), x.powi(-2), x.powi(0),
                x.to_degrees(), x.to_radians(), x.lerp(y, 0.25), $ty::inverse_lerp(-1.0, 3.0, x),
                x.clamp(-3.0, 3.0).remap(-4.0, 4.0, y, 9.0),
            ];
        }

        compare! {
            #[$($option)?; $last_gpus] $last_name((x, y) in pairs(&$values) => ($ty, $ty)) {
                // A GPU's sine is accurate near zero only.
                let turn = x.clamp(-3.0, 3.0);
            }
            close $ty = [
                x.cbrt(), x.ln(), x.log2(), x.log10(), x.log(y), x.ln_1p(), x.powf(y.clamp(-3.0, 3.0)), x.exp(), x.exp2(),
                x.exp_m1(), turn.sin(), turn.cos(), turn.tan(), turn.sin_cos().0, turn.sin_cos().1, x.asin(), x.acos(),
                x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(),
            ];
        }
    };
}

floats!(f32, FLOATS; #[; All] f32s, #[All] f32_transcendentals);
floats!(f64, doubles(); #[f64; Wide] f64s, #[None] f64_transcendentals);

compare! {
    orderings((a, b) in pairs(&pairs(&[-1, 0, 7])) => ((i32, i32), (i32, i32))) {
        let (first, second) = (a.0.cmp(&b.0), a.1.cmp(&b.1));
    }
    bits bool = [
        first.is_eq(), first.is_ne(), first.is_lt(), first.is_le(), first.is_gt(), first.is_ge(), first == second,
        first < second,
    ];
    bits Ordering = [first.reverse(), first.then(second), first.then_with(|| second.reverse())];
    bits i32 = [first as i32, match first { Ordering::Less => 5, Ordering::Equal => 6, Ordering::Greater => 8 }];
}

compare! {
    data((a, b) in pairs(&INTEGERS) => (i32, i32)) {
        let start = [a, 3, b, -7, 10];
        let (mut swapped, mut filled, mut reversed) = (start, start, start);
        swapped.swap(a as usize & 3, b as usize & 3);
        filled.fill(b);
        reversed.reverse();
    }
    bits [i32; 5] = [swapped, filled, reversed, <[i32; 5]>::clone(&start), <[i32; 5]>::default()];
    bits bool = [start.contains(&31), start.is_empty(),  [ivec2(a, b)].contains(&IVec2::ONE)];
    bits usize = [start.len(), (a < b).into()];
}

#[kernel]
fn shapes(line: &Field<f32>, grid: &Field2<f32>, volume: &Field3<f32>) -> ([i32; 4], IVec2, IVec3, [bool; 3]) {
    let empty = [line.is_empty(), grid.is_empty(), volume.is_empty()];
    ([line.shape(), line.len(), grid.len(), volume.len()], grid.shape(), volume.shape(), empty)
}
inventory::submit!(Compared(<shapes as Callee>::link));

#[test]
fn fields_know_their_shapes() {
    as_native(|device| {
        let launch = |n| {
            let (grid, volume) = (Field2::zeros(device, [n, 3]).unwrap(), Field3::zeros(device, [2, n, 5]).unwrap());
            shapes(&Field::zeros(device, n).unwrap(), &grid, &volume)
        };
        vec![launch(0), launch(4)]
    });
}

#[kernel]
fn activity(line: &mut Field<f32>, grid: &mut Field2<f32>, volume: &mut Field3<f32>) -> [[bool; 3]; 3] {
    let (a, b, c) = (line.origin() + 1, grid.origin() + 1, volume.origin() + 1);
    let mut seen = [[false; 3]; 3];
    for (step, seen) in seen.iter_mut().enumerate() {
        let _ = (line.activate(a), grid.activate(b), volume.activate(c));
        let _ = match step {
            0 => ((), (), ()),
            1 => (line.deactivate(a), grid.deactivate(b), volume.deactivate(c)),
            _ => (line.deactivate_all(), grid.deactivate_all(), volume.deactivate_all()),
        };
        *seen = [line.is_active(a), grid.is_active(b), volume.is_active(c)];
    }
    seen
}
inventory::submit!(Compared(<activity as Callee>::link));

#[test]
fn fields_know_what_is_active() {
    let layout = Layout::new().pointer(2).dense(2);
    everywhere(|device| {
        let mut line = Field::with_layout(device, 4, &layout.clone().origin([-9])).unwrap();
        let mut grid = Field2::with_layout(device, [4; 2], &layout.clone().origin([5, -9])).unwrap();
        let mut volume = Field3::with_layout(device, [4; 3], &layout.clone().origin([5, 7, -9])).unwrap();
        assert_eq!(activity(&mut line, &mut grid, &mut volume), [[true; 3], [false; 3], [false; 3]]);
    });
}

#[test]
fn a_conversion_of_the_user_is_not_taken_for_a_cast() {
    #[derive(Element, Clone, Copy)]
    struct Percent(i32);

    #[func]
    impl From<Percent> for f32 {
        fn from(percent: Percent) -> f32 {
            percent.0 as f32 / 100.0
        }
    }
    everywhere(|device| {
        let found = mapped!(device, [Percent(50)], |share, Percent| -> [f32; 2] { [f32::from(share), share.into()] });
        assert_eq!(found, [[0.5; 2]]);
    });
}

compare! {
    functions((a, b) in pairs(&[-7, 0, 3, 1000]) => (i32, i32)) {
        let (mut cell, mut cells) = (a, 0);
        let olds = [
            atomic_add(&mut cell, b), atomic_sub(&mut cell, 3), atomic_min(&mut cell, b), atomic_max(&mut cell, a),
            atomic_and(&mut cell, !b), atomic_or(&mut cell, 9), atomic_xor(&mut cell, b), atomic_exchange(&mut cell, a),
            atomic_compare_exchange(&mut cell, b, 5),
        ];
        for at in ndrange(IVec2::ZERO, ivec2(a, b) % 5) {
            cells += at.x + 7 * at.y;
        }
    }
    bits ([i32; 9], i32, i32) = [(olds, cell, cells)];
}
