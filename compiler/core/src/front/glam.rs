//! The types of glam and of Rust that are structs in a kernel, and the names that the library knows them by.

use super::{Scalar, Traits, Ty};

/// The standard traits that all of these types have. `Ordering` has the longer list.
const COMMON: &[&str] = &["Clone", "Debug", "PartialEq"];
const ORDERED: &[&str] = &["Clone", "Debug", "PartialEq", "PartialOrd", "Ord"];

impl Ty {
    /// One of glam's `f32` types, `EulerRot`, `Ordering`, `FpCategory` or a type of the extension, by its name.
    pub fn glam(name: &str) -> Option<Self> {
        let vector = |size| Self::vector(Scalar::F32.into(), size);
        let affine = |size| vec![Self::matrix(size), vector(size)];
        let structure = |name, members: &'static [_], types, default: Option<fn() -> Vec<u32>>| {
            Self::structure(name, members, types, Traits::built_in(default, COMMON))
        };
        let enumeration =
            |name, variants: &'static [_], derives| Self::enumeration(name, variants, Traits::built_in(None, derives));
        Some(match name {
            "Vec2" => vector(2),
            "Vec3" => vector(3),
            "Vec3A" => vector(3).aligned(),
            "Affine3A" => Self::glam("Affine3")?.aligned(),
            "Vec4" => vector(4),
            "Mat2" => Self::matrix(2),
            "Mat3" => Self::matrix(3),
            "Mat4" => Self::matrix(4),
            "Quat" => {
                let identity = || [0.0, 0.0, 0.0, 1.0].map(f32::to_bits).into();
                structure("glam::Quat", &["x", "y", "z", "w"], vec![Scalar::F32.into(); 4], Some(identity))
            }
            "Affine2" => structure("glam::Affine2", &["matrix2", "translation"], affine(2), Some(identity::<2>)),
            "Affine3" => structure("glam::Affine3", &["matrix3", "translation"], affine(3), Some(identity::<3>)),
            "EulerRot" => {
                let members = vec![Self::vector(Scalar::U32.into(), 3), Scalar::Bool.into()];
                structure("glam::EulerRot", &["axes", "extrinsic"], members, None)
            }
            "Ordering" => enumeration("Ordering", &[("Less", -1), ("Equal", 0), ("Greater", 1)], ORDERED),
            "FpCategory" => {
                let variants = &[("Nan", 0), ("Infinite", 1), ("Zero", 2), ("Subnormal", 3), ("Normal", 4)];
                enumeration("FpCategory", variants, COMMON)
            }
            _ => return super::extension::named(name),
        })
    }
}

/// The words of the identity transform in `N` dimensions.
fn identity<const N: usize>() -> Vec<u32> {
    (0..N * (N + 1)).map(|index| f32::from(index % (N + 1) == 0).to_bits()).collect()
}
