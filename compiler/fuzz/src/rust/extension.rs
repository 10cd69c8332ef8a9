//! Generates expressions of the types that the runtime's extension adds, which are Bevy's, and namesakes of their methods.
//!
//! All numbers are small multiples of a power of two, and all rotations exchange axes, so no backend rounds.

use super::program::{Case, Leeway, mark};
use crate::random::Random;

const IMPORTS: &str = "use eddy_runtime::__private::extension::bevy_color::{Alpha, ColorToComponents, LinearRgba, Mix};
use eddy_runtime::__private::extension::bevy_math::bounding::{Aabb3d, BoundingSphere, IntersectsVolume, RayCast3d};
use eddy_runtime::__private::extension::bevy_math::prelude::*;
use eddy_runtime::__private::extension::bevy_transform::components::{GlobalTransform, Transform};
";

const TRAITS: &str = "use eddy_runtime::__private::extension::bevy_math::{FloatPow, bounding::BoundingVolume};\n";

/// For the letter of each type, its expressions, with `|` between them. `$` and a letter stand for an operand. The first
/// has only operands whose types come earlier, so that an expression can end.
const GRAMMAR: [(char, &str); 13] = [
    ('N', "(a as f32)|(b as f32)|(c as f32)|(d as f32)"),
    ('F', "$N|ops::abs($F)|ops::floor($F)|$N.squared()|$D.y|$D.dot($V)|$R.width()|$C.alpha()|$V.x|$V.z|$W.y"),
    (
        'V',
        "vec3($N, $N, $N)|($T * $V)|$G.transform_point($V)|($I * $V)|($D * $F)|(*$D)|$D.cross($V)|$D.zxy()|$T.translation\
           |$G.translation()|Vec3::from($B.center())|Vec3::from($B.closest_point($V))|$C.to_vec3()\
           |Ray3d::new($V, $D).get_point($F)|Vec3::from(BoundingSphere::new($V, 2.0).rotated_by($Q).aabb_3d().max)",
    ),
    (
        'W',
        "vec2($N, $N)|($O * $W)|$R.center()|$R.size()|Isometry2d::new($W, $O).inverse_transform_point($W)|*($O * Dir2::Y)",
    ),
    (
        'Q',
        "[Quat::IDENTITY, quat(0.0, 1.0, 0.0, 0.0), quat(0.5, 0.5, -0.5, 0.5)][(a & 1) as usize + (b & 1) as usize]\
           |$T.rotation|$I.rotation",
    ),
    (
        'O',
        "[Rot2::PI, Rot2::FRAC_PI_2][(c & 1) as usize]|($O * $O)|$O.inverse()|($O * Dir2::X).rotation_to(Dir2::NEG_Y)",
    ),
    (
        'D',
        "Dir3::CARDINALS[(d & 3) as usize]|(-$D)|($Q * $D)|$T.forward()|$G.up()|Dir3::new($V * Vec3::Y).unwrap_or($D)|($I * $D)",
    ),
    (
        'T',
        "Transform::from_translation($V).with_rotation($Q)|($T * $T)|Transform { scale: Vec3::splat(2.0), ..$T }\
           |Transform::from_isometry($I)|({ let mut t = $T; t.rotate_around($V, $Q); t })|Transform::default()",
    ),
    ('G', "GlobalTransform::from($T)|($G * $T)|($T * $G)|GlobalTransform::from_isometry($I)"),
    ('I', "Isometry3d::new($V, $Q)|$I.inverse()|($I * $I)|$T.to_isometry()|$I.inverse_mul($I)"),
    (
        'B',
        "Aabb3d::new($V, Vec3::ONE)|$B.merge(&$B)|$B.grow($V.abs())|$B.transformed_by($V, $Q)\
           |(if RayCast3d::new($V + 0.015625, $D, 20.0).intersects(&$B) { $B } else { $B })",
    ),
    ('R', "Rect::from_corners($W, $W)|$R.union($R)|$R.intersect($R)|$R.inflate($F)|$R.union_point($W)"),
    ('C', "LinearRgba::rgb($N, $N, $N)|($C + $C)|(2.0 * $C)|$C.mix(&$C, 0.5)|$C.with_alpha($F)|(-$C)"),
];

/// The letter of a type, a type that the user's trait is implemented for, and a method that the first has already.
const NAMESAKES: [(char, &str, &str); 8] = [
    ('D', "Dir3", "length"),
    ('D', "Vec3", "length"),
    ('D', "Dir3", "element_sum"),
    ('B', "Aabb3d", "visible_area"),
    ('R', "Rect", "area"),
    ('O', "Rot2", "length_squared"),
    ('C', "LinearRgba", "alpha"),
    ('F', "f32", "squared"),
];

fn expression(random: &mut Random, letter: char, depth: u32) -> String {
    let (_, forms) = GRAMMAR.iter().find(|&&(other, _)| other == letter).expect("the grammar has each letter");
    let forms = Vec::from_iter(forms.split('|'));
    let form = if depth == 0 && letter != 'N' { forms[0] } else { random.pick(&forms) };
    let mut parts = form.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(start, |text, part| {
        text + &expression(random, char::from(part.as_bytes()[0]), depth.saturating_sub(1)) + &part[1..]
    });
    if text.starts_with('*') || text.starts_with("Transform {") { format!("({text})") } else { text }
}

pub fn case(random: &mut Random) -> Case {
    let (items, value, leeway) = match random.below(4) {
        0 => {
            let (letter, ty, name) = random.pick(&NAMESAKES);
            let (receiver, traits) = (random.pick(&["self", "&self"]), random.pick(&["", TRAITS]));
            let (mark, import) = (mark(random.one_in(2)), random.pick(&["", "use own::Own;"]));
            let items = format!(
                "{traits}mod own {{\nuse super::*;\npub trait Own {{ fn {name}({receiver}) -> f32; }}\n\
                 {mark}impl Own for {ty} {{ fn {name}({receiver}) -> f32 {{ 77.0 }} }}\n}}\n{import}\n"
            );
            (items, format!("{}.{name}()", expression(random, letter, 0)), Leeway::Refusal)
        }
        1 if random.one_in(2) => {
            let own = format!("{}pub fn floor(x: f32) -> f32 {{ x + 50.0 }}", mark(random.one_in(2)));
            let import = random.pick(&["ops::*", "own::*", "ops::floor", "own::floor", "ops::ceil as floor"]);
            (
                format!("mod own {{\nuse super::*;\n{own}\n}}\nuse {import};\n"),
                "floor(a as f32 + 0.5)".into(),
                Leeway::Refusal,
            )
        }
        _ => (TRAITS.into(), format!("{}.dot(vec3(1.0, 3.0, 7.0))", expression(random, 'V', 3)), Leeway::None),
    };
    Case { items: format!("{IMPORTS}{items}"), body: format!("({value} * 64.0).round() as i32"), leeway }
}
