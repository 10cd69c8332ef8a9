//! The names of Rust, glam, Bevy and Eddy that kernels can use, each under one path.

use std::cmp::Ordering;
use std::num::FpCategory;

use eddy_compiler::front::{Link, Ty};
use glam::*;
use half::f16;

use crate::KernelArg;
use crate::links::{Callee, constant_link, type_link};

/// The path of what the module `outer` is known to have under `name`. The outermost module has no path.
pub fn inside(outer: &str, name: &str) -> Option<String> {
    #[cfg(feature = "extension")]
    if let Some(path) = super::extension::inside(outer, name) {
        return Some(path);
    }
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let at = |module: &str| Some(format!("{module}::{name}")).filter(|path| link(path).is_some());
    let path = match (outer, name) {
        ("", "std" | "core") => "std",
        ("", "bevy_eddy" | "eddy_runtime") => "eddy",
        ("" | "eddy", "glam") | ("bevy", "math") => "glam",
        ("bevy::math", _) => return at("glam"),
        ("", "bevy") => "bevy",
        ("eddy", "prelude") => "eddy::prelude",
        ("bevy", "prelude") => "bevy::prelude",
        ("eddy" | "eddy::prelude", "f16") => "f16",
        ("" | "std", _) if name != "f16" && primitive(name).is_some() => name,
        ("std", "mem" | "cmp" | "array" | "num") | ("f32" | "f64", "consts") => {
            return Some(format!("{outer}::{name}"));
        }
        ("eddy::prelude", _) if is_among(PRELUDES) || is_among("Affine2 Affine3 Affine3A") => return at("glam"),
        ("eddy::prelude", _) => return at("eddy"),
        ("bevy::prelude", _) if is_among(PRELUDES) => return at("glam"),
        _ => return at(outer),
    };
    Some(path.into())
}

/// What both Bevy's prelude and Eddy's have of glam.
const PRELUDES: &str = "BVec2 BVec3 BVec3A BVec4 BVec4A EulerRot IVec2 IVec3 IVec4 Mat2 Mat3 Mat3A Mat4 Quat UVec2 UVec3 \
                        UVec4 Vec2 Vec3 Vec3A Vec4 bvec2 bvec3 bvec3a bvec4 bvec4a ivec2 ivec3 ivec4 mat2 mat3 mat3a \
                        mat4 quat uvec2 uvec3 uvec4 vec2 vec3 vec3a vec4";

/// Gives `$link!` of the one of `$each` that is called `$name`.
macro_rules! find {
    ($name:expr, $module:ident: $($each:ident)*, $link:ident) => {
        $(if $name == stringify!($each) { Some($link!($module::$each)) } else)* { None }
    };
}

macro_rules! constant {
    ($value:path) => {
        constant_link($value)
    };
}

macro_rules! library {
    ($module:ident::$name:ident) => {{
        let _exists = $module::$name;
        Link::Library(stringify!($name))
    }};
}

macro_rules! callee {
    ($function:ty) => {
        <$function as Callee>::link()
    };
}

/// What a path means. That of a generic type is a template with the name that [`generic`] takes.
pub fn link(path: &str) -> Option<Link> {
    use {crate as eddy, std::f32::consts as singles, std::f64::consts as doubles};
    macro_rules! mathematics {
        ($name:expr, $module:ident) => {
            find!($name, $module: E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_PI FRAC_2_PI FRAC_PI_2
                FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 FRAC_1_SQRT_2 FRAC_2_SQRT_PI, constant)
        };
    }
    let library =
        |names: &[&'static str], name| names.iter().find(|&&known| known == name).map(|name| Link::Library(name));
    match path.rsplit_once("::").unwrap_or(("", path)) {
        ("", name) => primitive(name).map(Link::Type),
        ("f32::consts", name) => mathematics!(name, singles),
        ("f64::consts", name) => mathematics!(name, doubles),
        ("std::mem", name) => library(&["swap", "replace", "take"], name),
        ("std::cmp", "Ordering") => Some(type_link::<Ordering>()),
        ("std::cmp", name) => library(&["min", "max"], name),
        ("std::array", name) => library(&["from_fn"], name),
        ("std::num", "FpCategory") => Some(type_link::<FpCategory>()),
        ("bevy::prelude", name) => library(&["default"], name),
        #[cfg(feature = "extension")]
        ("extension", name) => super::extension::link(name),
        ("glam", name) => glam_type(name).map(Link::Type).or_else(|| {
            find!(name, glam: vec2 vec3 vec3a vec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 bvec2 bvec3 bvec3a bvec4 bvec4a dvec2
                dvec3 dvec4 i8vec2 i8vec3 i8vec4 u8vec2 u8vec3 u8vec4 i16vec2 i16vec3 i16vec4 u16vec2 u16vec3 u16vec4
                i64vec2 i64vec3 i64vec4 u64vec2 u64vec3 u64vec4 mat2 mat3 mat3a mat4 quat, library)
        }),
        ("eddy", "List") => crate::List::<f32>::ty().template(),
        ("eddy", "ShortList") => crate::ShortList::<f32, 1>::ty().template(),
        ("eddy", name) if let Some(name) = ["Field", "Field2", "Field3", "Global"].into_iter().find(|&it| it == name) => {
            Some(Link::Template(name))
        }
        ("eddy", name) => find!(name, eddy: atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor
            atomic_exchange atomic_compare_exchange ndrange random random_normal with_derivative without_derivative, callee),
        (owner, name) => match link(owner)? {
            Link::Type(ty) => associated(&ty, name),
            _ => None,
        },
    }
}

/// One of the generic types that are no struct to a kernel.
pub fn generic(name: &str, args: &[Ty]) -> Option<Ty> {
    let [inner] = args else { return None };
    match name {
        "Field" => Some(Ty::field(inner.clone(), 1)),
        "Field2" => Some(Ty::field(inner.clone(), 2)),
        "Field3" => Some(Ty::field(inner.clone(), 3)),
        "Global" => Some(Ty::global(inner.clone())),
        _ => None,
    }
}

/// Each row has some types, and the constants that they all have.
macro_rules! types {
    ($(fn $finder:ident { $($($ty:ident)*: $constants:tt;)* })*) => {
        $(fn $finder(name: &str) -> Option<Ty> {
            $($(if name == stringify!($ty) { return Some(<$ty>::ty()); })*)*
            None
        })*

        /// A constant or a variant of a type.
        pub fn associated(ty: &Ty, name: &str) -> Option<Link> {
            $($($(if *ty == <$ty>::ty() { return types!(name, $ty, $constants); })*)*)*
            #[cfg(feature = "extension")]
            if let Some(link) = super::extension::associated(ty, name) {
                return Some(link);
            }
            ty.variant(name)
        }
    };
    ($name:ident, $ty:ident, [$($constant:ident)*]) => {
        find!($name, $ty: $($constant)*, constant)
    };
}

types! {
    fn primitive {
        bool: [];
        i8 u8 i16 u16 i32 u32 i64 u64 usize: [MIN MAX BITS];
        f32 f64: [MIN MAX EPSILON MIN_POSITIVE INFINITY NEG_INFINITY NAN];
        f16: [ZERO ONE NEG_ONE MIN MAX EPSILON MIN_POSITIVE INFINITY NEG_INFINITY NAN];
    }
    fn glam_type {
        Vec2 DVec2: [ZERO ONE NEG_ONE MIN MAX NAN INFINITY NEG_INFINITY X Y NEG_X NEG_Y AXES];
        Vec3 Vec3A DVec3: [ZERO ONE NEG_ONE MIN MAX NAN INFINITY NEG_INFINITY X Y Z NEG_X NEG_Y NEG_Z AXES];
        Vec4 DVec4: [ZERO ONE NEG_ONE MIN MAX NAN INFINITY NEG_INFINITY X Y Z W NEG_X NEG_Y NEG_Z NEG_W AXES];
        IVec2 I8Vec2 I16Vec2 I64Vec2: [ZERO ONE NEG_ONE MIN MAX X Y NEG_X NEG_Y AXES];
        IVec3 I8Vec3 I16Vec3 I64Vec3: [ZERO ONE NEG_ONE MIN MAX X Y Z NEG_X NEG_Y NEG_Z AXES];
        IVec4 I8Vec4 I16Vec4 I64Vec4: [ZERO ONE NEG_ONE MIN MAX X Y Z W NEG_X NEG_Y NEG_Z NEG_W AXES];
        UVec2 U8Vec2 U16Vec2 U64Vec2: [ZERO ONE MIN MAX X Y AXES];
        UVec3 U8Vec3 U16Vec3 U64Vec3: [ZERO ONE MIN MAX X Y Z AXES];
        UVec4 U8Vec4 U16Vec4 U64Vec4: [ZERO ONE MIN MAX X Y Z W AXES];
        BVec2 BVec3 BVec3A BVec4 BVec4A: [FALSE TRUE];
        Mat2 Mat3 Mat3A Mat4 Affine2 Affine3 Affine3A: [ZERO IDENTITY NAN];
        Quat: [IDENTITY NAN];
        EulerRot: [ZYX ZXY YXZ YZX XYZ XZY ZYZ ZXZ YXY YZY XYX XZX ZYXEx ZXYEx YXZEx YZXEx XYZEx XZYEx ZYZEx ZXZEx YXYEx
            YZYEx XYXEx XZXEx];
    }
}
