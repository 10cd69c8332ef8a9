//! Generates enums with data, which a program makes, compares and takes apart, and passes through `Result` and through
//! functions that are values or that stand in its body.

use super::program::{Case, Leeway};
use super::values::{digest, make};
use crate::random::Random;

const MEMBERS: [&str; 7] = ["i32", "u8", "bool", "(i32,i32)", "[i32;2]", "Option<i32>", "Pair"];

/// Uses of the `Token`s `p` and `q`, which give an `i32`. The function `weigh` turns a `Token` into one.
const USES: [&str; 13] = [
    "weigh(p) * 3 + weigh(q)",
    "(p == q) as i32 + 2 * (p < q) as i32",
    "weigh(p.max(q))",
    "{ const FACTOR: i32 = 3 + 4; FACTOR * weigh(p) }",
    "{ let mut all = [p, q, p]; for it in all.iter_mut().skip((c & 1) as usize) { *it = (*it).min(q); } weigh(all[0]) - weigh(all[2]) }",
    "{ fn last(all: &[Token]) -> Token { all[all.len() - 1] } weigh(last(&[p, q, p][..2 + (c & 1) as usize])) }",
    "{ let mut sum = weigh(p); for given in eddy_runtime::par(inputs.iter()) { sum += given[0] & 7; } sum }",
    "[p, q].into_iter().map(weigh).fold(0, i32::wrapping_sub)",
    "{ let mut both = [p, q]; both[(c & 1) as usize] = q; both[..1 + (d & 1) as usize].iter().copied().map(weigh).sum::<i32>() }",
    "{ let mut it = p; if c > 1 { it = q; } (it == p) as i32 + weigh(it) }",
    "{ let chosen: fn(Token) -> i32 = if c > d { weigh } else { |_| 5 }; chosen(q) }",
    "{ let run = || -> Result<i32, Token> { let x = if c > 1 { Ok(d) } else { Err(p) }?; Ok(x + (a > b).then_some(b).ok_or(q)?) }; \
     run().unwrap_or_else(weigh) }",
    "match (if a > c { Ok(p) } else { Err(q) }) { Ok(it) | Err(it) if it > q => 1, Ok(it) => weigh(it), Err(_) => -1 }",
];

/// A variant's declaration, an expression that makes it from `X` and `Y`, and the arm of a `match` that weighs it.
fn variant(random: &mut Random, number: u32, prefix: &str) -> [String; 3] {
    let types = Vec::from_iter((0..random.below(3)).map(|_| random.pick(&MEMBERS)));
    let has_names = random.one_in(2);
    let spell = |part: &dyn Fn(usize, &str) -> String| {
        let label = |index| if has_names { format!("m{index}: ") } else { String::new() };
        let parts =
            Vec::from_iter(types.iter().enumerate().map(|(index, ty)| label(index) + &part(index, ty))).join(", ");
        match (types.is_empty(), has_names) {
            (true, _) => format!("Kind{number}"),
            (_, true) => format!("Kind{number} {{ {parts} }}"),
            (_, false) => format!("Kind{number}({parts})"),
        }
    };
    let weight = String::from_iter(
        types.iter().enumerate().map(|(index, ty)| format!(" + {}", digest(ty, &format!("v{index}")))),
    );
    [
        spell(&|_, ty| ty.into()),
        format!("{prefix}{}", spell(&|_, ty| make(ty, "X", "Y"))),
        format!("{prefix}{} => {number}00{weight},", spell(&|index, _| format!("v{index}"))),
    ]
}

pub fn case(random: &mut Random) -> Case {
    let (count, is_imported, is_inside) = (1 + random.below(4), random.one_in(3), random.one_in(2));
    let variants =
        Vec::from_iter((0..count).map(|number| variant(random, number, if is_imported { "" } else { "Token::" })));
    let declared = Vec::from_iter(variants.iter().map(|[declared, ..]| &**declared)).join(", ");
    let mut items =
        format!("#[derive(Element, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]\nenum Token {{ {declared} }}\n");
    items += if is_imported { "use Token::*;\n" } else { "" };
    let arms = String::from_iter(variants.iter().map(|[.., arm]| &**arm));
    let weigh = format!("fn weigh(token: Token) -> i32 {{ match token {{ {arms} }} }}\n");
    let made = |x: &str, y: &str| {
        let arm = |(number, [_, made, _]): (usize, &[String; 3])| {
            format!("..={number} => {},", made.replace('X', x).replace('Y', y))
        };
        format!(
            "match ({x} + {y}) & 3 {{ {} _ => {} }}",
            String::from_iter(variants.iter().enumerate().map(arm)),
            variants[0][1].replace('X', y).replace('Y', x)
        )
    };
    let body = format!("let (p, q) = ({}, {});\n    {}", made("a", "b"), made("c", "d"), random.pick(&USES));
    match is_inside {
        true => Case { items, body: weigh + &body, leeway: Leeway::None },
        false => Case { items: format!("{items}#[func]\n{weigh}"), body, leeway: Leeway::None },
    }
}
