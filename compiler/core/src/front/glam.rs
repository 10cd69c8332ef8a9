//! The types of glam and of Rust that are structs in a kernel, and the names that the library knows them by.

use super::{Scalar, Traits, Ty};

/// The standard traits that all of them have, and those of `Ordering`.
const COMMON: &[&str] = &["Clone", "Debug", "PartialEq"];
const ORDERED: &[&str] = &["Clone", "Debug", "PartialEq", "PartialOrd", "Ord"];

impl Ty {
    /// One of glam's `f32` types, `EulerRot`, `Ordering` or `FpCategory`, by its name.
    /// An aligned type has its plain twin's.
    pub fn glam(name: &str) -> Option<Self> {
        let vector = |size| Self::vector(Scalar::F32.into(), size);
        let affine = |size| vec![Self::matrix(size), vector(size)];
        let with_default = |default: fn() -> Vec<u32>| Traits::built_in(Some(default), COMMON);
        Some(match name {
            "Vec2" => vector(2),
            "Vec3" => vector(3),
            "Vec4" => vector(4),
            "Mat2" => Self::matrix(2),
            "Mat3" => Self::matrix(3),
            "Mat4" => Self::matrix(4),
            "Quat" => {
                let identity = || [0.0, 0.0, 0.0, 1.0].map(f32::to_bits).into();
                Self::structure(
                    "glam::Quat",
                    &["x", "y", "z", "w"],
                    vec![Scalar::F32.into(); 4],
                    with_default(identity),
                )
            }
            "Affine2" => {
                Self::structure("glam::Affine2", &["matrix2", "translation"], affine(2), with_default(identity::<2>))
            }
            "Affine3" => {
                Self::structure("glam::Affine3", &["matrix3", "translation"], affine(3), with_default(identity::<3>))
            }
            "EulerRot" => {
                let members = vec![Self::vector(Scalar::U32.into(), 3), Scalar::Bool.into()];
                Self::structure("glam::EulerRot", &["axes", "extrinsic"], members, Traits::built_in(None, COMMON))
            }
            "Ordering" => Self::enumeration(
                "Ordering",
                &[("Less", -1), ("Equal", 0), ("Greater", 1)],
                Traits::built_in(None, ORDERED),
            ),
            "FpCategory" => {
                let variants = &[("Nan", 0), ("Infinite", 1), ("Zero", 2), ("Subnormal", 3), ("Normal", 4)];
                Self::enumeration("FpCategory", variants, Traits::built_in(None, COMMON))
            }
            _ => return None,
        })
    }
}

/// The words of the affine transform that changes nothing.
fn identity<const N: usize>() -> Vec<u32> {
    (0..N * (N + 1)).map(|index| f32::from(index % (N + 1) == 0).to_bits()).collect()
}
