//! Doctests of calls that must not build, since Rust takes them for a game's trait that has no `#[func]`. Unlike
//! trybuild, rustdoc uses the crates that are built already.

macro_rules! source {
    ($($attribute:meta)?; $owner:ident::$name:ident $params:tt, $receiver:ident.$args:tt) => {
        stringify!({
            use bevy_math::{Dir3, Quat, Rot2, Vec3, bounding::Aabb3d};
            use eddy_runtime::{Field, kernel};
            trait Own: Sized {
                fn $name $params -> u8 { 7 }
            }
            impl Own for $owner {}
            $(#[$attribute])?
            fn call(values: &Field<$receiver>) {
                let mut value = values[0];
                let _: u8 = value.$name $args;
            }
        })
    };
}

/// Each case has a trait's method and a call of it. One more test builds all the cases as plain Rust, which shows that
/// they call the trait's method and have no other mistake.
macro_rules! refused {
    ($($case:ident: $owner:ident::$name:ident $params:tt on $receiver:ident $args:tt;)*) => {
        $(
            #[doc = concat!("```compile_fail\n", source!(kernel; $owner::$name $params, $receiver.$args), "\n```")]
            mod $case {}
        )*

        #[doc = concat!("```no_run,standalone_crate\n", $(source!(; $owner::$name $params, $receiver.$args),)* "\n```")]
        mod as_plain_rust {}
    };
}

refused! {
    generic_by_reference: Aabb3d::grow(&self, _: Vec3) on Aabb3d(Vec3::X);
    generic_by_value: Aabb3d::translated_by(self, _: Vec3) on Aabb3d(Vec3::X);
    generic_and_mutable: Aabb3d::translate_by(&mut self, _: Vec3) on Aabb3d(Vec3::X);
    operator: Rot2::mul(self, _: Rot2) on Rot2(Rot2::PI);
    operator_of_glam: Quat::mul(self, _: Vec3) on Quat(Vec3::X);
    assigning_operator: Quat::mul_assign(&mut self, _: f32) on Quat(2.0);
    of_a_direction: Dir3::length(&self) on Dir3();
    operator_of_a_direction: Dir3::neg(self) on Dir3();
    before_the_vectors_own: Vec3::to_array(self) on Dir3();
    swizzle_of_the_vector: Vec3::xy(self) on Dir3();
}
