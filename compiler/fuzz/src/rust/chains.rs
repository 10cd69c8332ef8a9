//! Generates iterator chains over ranges, arrays, slices and a field. Some closures count their calls in `log`, so a chain
//! must also compute the items that Rust computes, in the same order.

use super::program::{Case, Leeway};
use crate::random::Random;

/// What an iterator can do besides giving its next item, as Rust's traits and the manual have it.
#[derive(Clone, Copy)]
struct Abilities {
    reverses: bool,
    has_length: bool,
    /// Whether a closure writes `log`. Only one can borrow it, and Rust does not promise when `zip` runs it.
    logs: bool,
}

/// Iterators over `i32`s, which have every ability.
const SOURCES: [&str; 11] = [
    "(a..b)",
    "(c..9)",
    "row.into_iter()",
    "row.iter().copied()",
    "row[n..].iter().copied()",
    "row[1..=n].iter().cloned()",
    "row.windows(n + 1).map(|run| run[0] - run[n])",
    "row.chunks(n + 1).map(|run| run.iter().sum::<i32>())",
    "eddy_runtime::glam::ivec3(a, b, c).to_array().into_iter()",
    "inputs.iter().map(|all| all[n])",
    "(0..2_usize).map(|i| inputs.get(i).map_or(inputs[i - i][1], |all| all[2]))",
];

/// The ends of a chain, which give an `i32`. `CHAIN` stands for the chain.
const CONSUMERS: [&str; 17] = [
    "CHAIN.sum::<i32>()",
    "CHAIN.product::<i32>()",
    "CHAIN.count() as i32",
    "CHAIN.fold(1, |all, x| all * 31 + x)",
    "CHAIN.reduce(|all, x| all * 3 - x).unwrap_or(-77)",
    "CHAIN.any(|x| x > c) as i32",
    "CHAIN.all(|x| x != d) as i32",
    "CHAIN.find(|x| *x > b).unwrap_or(-77)",
    "CHAIN.find_map(|x| c.checked_div(x)).unwrap_or(-77)",
    "CHAIN.position(|x| x == d).map_or(-77, |at| at as i32)",
    "CHAIN.nth(n).unwrap_or(-77)",
    "CHAIN.last().unwrap_or(-77)",
    "CHAIN.max().map_or(-77, i32::abs)",
    "CHAIN.min_by_key(|x| x % 3).unwrap_or(-77)",
    "*CHAIN.map(|x| &row[x as usize % 4]).max_by(|x, y| (*x & 3).cmp(&(*y & 3))).unwrap_or(&-77)",
    "{ let mut all = 0; CHAIN.for_each(|x| all = all * 7 + x); all }",
    "{ let mut all = 0; for x in CHAIN { if x == c { continue; } if x == 8 { break; } all = all * 7 + x; } all }",
];

pub fn case(random: &mut Random) -> Case {
    let mut chain = random.pick(&SOURCES).to_owned();
    let mut abilities = Abilities { reverses: true, has_length: true, logs: false };
    for _ in 0..random.below(5) {
        chain += &adapter(random, &mut abilities);
    }
    let value = random.pick(&CONSUMERS).replace("CHAIN", &chain);
    let body = format!(
        "let (row, n, mut log) = ([a, b, 7, d, c], (d & 3) as usize, 0);\n    let value = {value};\n    value * 1009 + log"
    );
    Case { items: String::new(), body, leeway: Leeway::None }
}

/// One more adapter that an iterator with these abilities can take. It updates them.
fn adapter(random: &mut Random, abilities: &mut Abilities) -> String {
    let Abilities { reverses, has_length, logs } = *abilities;
    let (counts, other) = (reverses && has_length, random.pick(&SOURCES));
    // The adapter, and whether the result reverses and has a length.
    let (text, reverses, has_length): (String, _, _) = match random.below(16) {
        0 | 1 if !logs => {
            abilities.logs = true;
            (".map(|x| { log = log * 5 + x; x + 1 })".into(), reverses, has_length)
        }
        2 | 3 if reverses => (".rev()".into(), true, has_length),
        4 => (".take(n)".into(), counts, has_length),
        5 => (".skip(n)".into(), counts, has_length),
        6 => (".step_by(n + 1)".into(), counts, has_length),
        7 => (".enumerate().map(|(i, x)| x * 3 + i as i32)".into(), counts, has_length),
        8 if !logs => (".zip(&row).map(|(x, y)| x - y)".into(), counts, has_length),
        9 => (format!(".chain({other})"), reverses, false),
        10 => (".filter(|x| x % 3 != 1)".into(), reverses, false),
        11 => (".filter_map(|x| (x > a).then_some(x - 2))".into(), reverses, false),
        12 => (format!(".flat_map(|x| {})", random.pick(&["0..x & 3", "[x, c]", "x.checked_rem(d)"])), reverses, false),
        13 => (".take_while(|x| *x < 8)".into(), false, false),
        14 => (".skip_while(|x| *x < c)".into(), false, false),
        _ => (".map(|x| x ^ b)".into(), reverses, has_length),
    };
    *abilities = Abilities { reverses, has_length, ..*abilities };
    text
}
