//! A name that Bevy shares with the game means what it means in Rust, and what kernels lack is refused.

use super::*;

/// A game's own functions and traits, with Bevy's names.
mod own {
    use bevy_math::Dir3;
    use bevy_math::bounding::Aabb2d;
    use eddy_runtime::prelude::*;

    #[func]
    pub fn cos(x: f32) -> f32 {
        x + 100.0
    }

    #[func]
    pub fn floor<T: Copy>(pair: (T, T)) -> T {
        pair.1
    }

    pub fn tan(x: f32) -> f32 {
        x
    }

    #[func]
    pub trait Own: Sized {
        fn squared(self) -> f32 {
            7.0
        }

        fn center(&self) -> f32 {
            9.0
        }
    }

    #[func]
    impl Own for f32 {}

    #[func]
    impl Own for Aabb2d {}

    #[func]
    pub trait Kind {
        fn kind(self) -> f32;
    }

    #[func]
    impl Kind for Vec3 {
        fn kind(self) -> f32 {
            1.0
        }
    }

    #[func]
    impl Kind for Vec3A {
        fn kind(self) -> f32 {
            2.0
        }
    }

    #[func]
    pub trait Measure {
        fn length(self) -> f32;
    }

    #[func]
    impl Measure for Dir3 {
        fn length(self) -> f32 {
            5.0
        }
    }

    pub trait Unmarked: Sized {
        fn add_assign(self, _: Vec3) {}

        fn half_size(&self) -> Vec2 {
            Vec2::ZERO
        }
    }

    impl Unmarked for Vec3 {}

    impl Unmarked for Aabb2d {}

    #[func]
    pub fn by_path<T>(aabb: Aabb2d, _: T) -> f32 {
        Aabb2d::half_size(&aabb).x
    }

    #[func]
    pub fn without_bevys_traits(x: f32, aabb: Aabb2d) -> f32 {
        x.squared() + aabb.center()
    }
}

use std::ops::{Mul, MulAssign, Neg};

use ops::{cos as sinh, sin};
use own::Kind;

#[func]
fn in_generic_code<V: BoundingVolume, F: FloatPow>(volume: &V, number: F, x: f32) -> (f32, F) {
    (volume.merge(volume).visible_area() + sin(x) + ops::cos(x) + own::cos(x) + own::floor((x, 3.0)), number.cubed())
}

compare! {
    shared(p, t, x) { let (aabb, isometry) = (Aabb2d::new(p.xy(), Vec2::ONE), t.to_isometry()); }
    f32 = [
        sin(x), sinh(x), own::cos(x), own::floor((x, 3.0)), own::without_bevys_traits(x, aabb),
        <Aabb2d as BoundingVolume>::center(&aabb).x, Aabb2d::center(&aabb).y, <Aabb2d as own::Own>::center(&aabb),
        isometry.translation.kind(), isometry.transform_point(p).kind(), (isometry * p).kind(),
        (isometry * isometry.translation).kind(), GlobalTransform::from(t).compute_transform().translation.kind(),
        t.compute_affine().translation.kind(), (*t.up()).kind(), <Dir3 as own::Measure>::length(t.up()),
    ];
    (f32, f32) = [in_generic_code(&aabb, x, x)];
}

#[func]
fn by_trait<T>(aabb: Aabb2d, _: T) -> Vec2 {
    <Aabb2d as BoundingVolume>::half_size(&aabb) + Vec2::interpolate_stable(&aabb.min, &aabb.max, 0.25)
}

compare! {
    by_name(p, d, t, u, x) { let (aabb, lent) = (Aabb2d::new(p.xy(), Vec2::ONE), &&d); }
    Vec3 = [
        d.mul(x), *t.rotation.mul(d), t.rotation.mul(p), after(t.rotation, |turn| turn.mul_assign(u.rotation)).neg().mul(p),
        [t.rotation].iter().map(|turn| turn.mul(p)).sum(), Mat3::from_quat(t.rotation).mul(p), *d.neg(), t.mul(p), t.mul(u).translation, Vec3::from_array(d.to_array()),
        Vec3::from_array(lent.to_array()), lent.zyx(), after(d, |d| *d = Dir3::new_unchecked(d.yzx())).cross(p),
    ];
    Vec2 = [by_trait(aabb, x), after(Rot2::PI, |turn| turn.mul_assign(Rot2::radians(x))) * p.xy()];
}

macro_rules! refused {
    ($($name:ident: $value:expr => $message:literal;)*) => {$(
        #[test]
        fn $name() {
            #[kernel(lazy)]
            fn run(out: &mut Global<f32>) {
                **out = $value;
            }
            let refusal = refusal(run);
            assert!(refusal.contains($message), "{refusal}");
        }
    )*};
}

refused! {
    a_missing_method: Rect::EMPTY.as_irect().min.x as f32 => "`Rect::as_irect` is not available in kernels";
    a_missing_method_of_a_trait: Circle::new(1.0).perimeter() => "`Circle::perimeter` is not available in kernels";
    an_unmarked_function: own::tan(1.0) => "own::tan` is not available in kernels; write it as a `#[func]`";
    a_trait_of_the_wrapped_vector: Dir3::X.kind() => "write `(*value).kind(..)`";
    a_method_of_both: { use own::Measure; Dir3::X.length() } => "cannot tell the `length` of `Dir3` from that of `Vec3`";
    a_mutable_method_of_the_vector: { use own::Unmarked; Dir3::X.add_assign(Vec3::X); 0.0 } => "cannot see the `add_assign`";
    an_operator_of_a_number: 2_f32.mul(Dir3::X).x => "which trait's `mul` this is; write `a * b`";
    a_path_in_generic_code: own::by_path(Aabb2d::new(Vec2::X, Vec2::X), 0) => "write `<Aabb2d as BoundingVolume>::half_size(..)`";
}
