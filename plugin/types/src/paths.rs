//! Where Bevy has the items that kernels know. Hot reload resolves the names in an edit from this, without rustc.

const PRIMITIVES: &str = "Circle Sphere Plane2d InfinitePlane3d";
const MATH: &str = "Dir2 Dir3 Dir3A Isometry2d Isometry3d Ray2d Ray3d Rect Rot2";
const TRANSFORMS: &str = "Transform GlobalTransform";
const BOUNDING: &str = "Aabb2d Aabb3d AabbCast2d AabbCast3d BoundingCircle BoundingCircleCast BoundingSphere \
                        BoundingSphereCast RayCast2d RayCast3d";
const OPS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 exp_m1 floor fract \
                   hypot ln ln_1p log10 log2 powf rem_euclid round sin sin_cos sinh sqrt tan tanh";

/// The usual path of the module that the module `outer` has under `name`. The outermost module has the empty path.
pub fn module(outer: &str, name: &str) -> Option<&'static str> {
    Some(match (outer, name) {
        ("", "bevy_math") | ("bevy", "math") => "bevy::math",
        ("", "bevy_color") | ("bevy", "color") => "bevy::color",
        ("", "bevy_transform") | ("bevy", "transform") => "bevy::transform",
        ("bevy::prelude" | "bevy::math", "ops") => "bevy::math::ops",
        ("bevy::math", "bounding") => "bevy::math::bounding",
        ("bevy::math", "primitives") => "bevy::math::primitives",
        ("bevy::transform", "components") => "bevy::transform::components",
        _ => return None,
    })
}

/// Whether a module has a type or a function of this name that kernels know.
pub fn declares(module: &str, name: &str) -> bool {
    let lists: &[&str] = match module {
        "bevy::prelude" => &[MATH, PRIMITIVES, TRANSFORMS, "LinearRgba"],
        "bevy::math" => &[MATH, "InvalidDirectionError"],
        "bevy::math::bounding" => &[BOUNDING],
        "bevy::math::ops" => &[OPS],
        "bevy::math::primitives" => &[PRIMITIVES],
        "bevy::transform::components" => &[TRANSFORMS],
        "bevy::color" => &["LinearRgba"],
        _ => &[],
    };
    lists.iter().flat_map(|list| list.split(' ')).any(|known| known == name)
}

/// Calls a macro with the associated constants of each type.
#[macro_export]
macro_rules! constants {
    ($each:ident) => {
        $each! {
            Transform: IDENTITY;
            GlobalTransform: IDENTITY;
            Isometry2d: IDENTITY;
            Isometry3d: IDENTITY;
            Rect: EMPTY;
            Rot2: IDENTITY PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8;
            Dir2: X Y NEG_X NEG_Y AXES CARDINALS DIAGONALS ALL_NEIGHBORS NORTH SOUTH EAST WEST NORTH_EAST NORTH_WEST
                SOUTH_EAST SOUTH_WEST;
            Dir3: X Y Z NEG_X NEG_Y NEG_Z AXES CARDINALS ALL_VERTICES ALL_EDGES ALL_NEIGHBORS;
            Dir3A: X Y Z NEG_X NEG_Y NEG_Z AXES;
            LinearRgba: BLACK WHITE NONE RED GREEN BLUE NAN;
        }
    };
}
