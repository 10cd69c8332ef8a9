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

    #[func]
    pub fn without_bevys_traits(x: f32, aabb: Aabb2d) -> f32 {
        x.squared() + aabb.center()
    }
}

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
}
