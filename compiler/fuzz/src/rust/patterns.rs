//! Generates programs with names in patterns. Rust tells a constant from a new variable by what is in scope, and not by
//! the name's case.

use super::program::{Case, refusal_unless};
use crate::random::Random;

/// A pattern, and a value for it to match. `@` stands for the name in the pattern, and for the inner value.
const PLACES: [(&str, &str); 9] = [
    ("@", "@"),
    ("@", "@"),
    ("Some(@)", "Some(@)"),
    ("(@, 0..)", "(@, b)"),
    ("[@, ..]", "[@; 2]"),
    ("Boxed { inner: @ }", "(Boxed { inner: @ })"),
    ("&@", "&@"),
    ("_whole @ (@, _)", "(@, b)"),
    ("(@, 1) | (@, 5)", "(@, b)"),
];

/// Expressions that match a `VALUE` against a `PATTERN` and give an `i32`. `INSIDE` is their result if it matches.
const TESTS: [&str; 7] = [
    "match VALUE { PATTERN => INSIDE, _ => -1 }",
    "match VALUE { PATTERN if c > 0 => INSIDE, _ => -1 }",
    "if let PATTERN = VALUE { INSIDE } else { -1 }",
    "if c > 0 && let PATTERN = VALUE { INSIDE } else { -1 }",
    "'found: { let (PATTERN) = VALUE else { break 'found -1 }; INSIDE }",
    "matches!(VALUE, PATTERN) as i32",
    "let mut sum = 0; while let PATTERN = VALUE { sum += INSIDE; break; } sum",
];

pub fn case(random: &mut Random) -> Case {
    let (is_constant, is_conventional) = (!random.one_in(3), random.one_in(3));
    let name = match is_constant == is_conventional {
        true => random.pick(&["WATER", "Water", "W"]),
        false => random.pick(&["water", "w", "_water"]),
    };
    let (mut value, mut prefix, mut is_inside_body) = ("a", String::new(), false);
    let number = random.pick(&[1, 3, 7]);
    let constant = format!("pub const {name}: i32 = {number};");
    let items = match random.below(8) {
        // A constant of that name is declared, but has no effect, since it is not in scope.
        0 if !is_constant => format!("mod inner {{ {constant} }}"),
        _ if !is_constant => String::new(),
        0 => format!("mod inner {{ {constant} }}\nuse inner::*;"),
        1 => format!("mod inner {{ pub const OTHER: i32 = {number}; }}\nuse inner::OTHER as {name};"),
        2 => {
            (prefix, is_inside_body) = (format!("use inner::{name}; "), true);
            format!("mod inner {{ {constant} }}")
        }
        3 => {
            (prefix, is_inside_body) = (format!("const {name}: i32 = {number}; "), true);
            String::new()
        }
        4 => {
            value = "(if a < b { Kind::Air } else { Kind::NAME })";
            format!("#[derive(Element, Clone, Copy)]\nenum Kind {{ Air, {name} }}\nuse Kind::*;")
        }
        5 => {
            value = "Pair(a, b)";
            format!("const {name}: Pair = Pair(7, 4);")
        }
        _ => constant,
    };
    let (pattern, holder) = random.pick(&PLACES);
    let inside = if is_constant { "9".into() } else { format!("{name} * 31") };
    let test = random.pick(&TESTS).replace("INSIDE", &inside);
    let pattern = pattern.replace('@', name).replace(&format!("_whole {name}"), "_whole @");
    let body = test.replace("PATTERN", &pattern).replace("VALUE", &holder.replace('@', &value.replace("NAME", name)));
    let is_ordinary = is_conventional && !is_inside_body;
    Case { items, body: prefix + &body, leeway: refusal_unless(is_ordinary) }
}
