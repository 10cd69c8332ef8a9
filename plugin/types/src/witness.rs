//! A type on which the check of a call can try the generic methods of `BoundingVolume`.

use bevy_math::bounding::BoundingVolume;

/// A volume that is never made, and whose generic methods take `()` for every argument.
pub struct NoVolume(());

macro_rules! uncallable {
    ($(fn $name:ident($($param:tt)*) $(-> $result:ty)?;)*) => {
        $(fn $name($($param)*) $(-> $result)? {
            unreachable!("no such volume is ever made")
        })*
    };
}

impl BoundingVolume for NoVolume {
    type Translation = ();
    type Rotation = ();
    type HalfSize = ();

    uncallable! {
        fn center(&self);
        fn half_size(&self);
        fn visible_area(&self) -> f32;
        fn contains(&self, _: &Self) -> bool;
        fn merge(&self, _: &Self) -> Self;
        fn grow(&self, _: impl Into<()>) -> Self;
        fn shrink(&self, _: impl Into<()>) -> Self;
        fn scale_around_center(&self, _: impl Into<()>) -> Self;
        fn translate_by(&mut self, _: impl Into<()>);
        fn rotate_by(&mut self, _: impl Into<()>);
    }
}
