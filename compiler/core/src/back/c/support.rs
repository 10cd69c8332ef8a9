//! The helper functions of generated C. A library gets only those that it uses, since compilers warn of the rest.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::arithmetic::{NUMBERS, binary, bits, c_type, from_bits, suffix};
use crate::ir::{Atomic, Type};
use crate::log;

/// The types of short words.
const SHORT: [Type; 2] = [Type::U8, Type::U16];

/// Each helper's name and definition. A helper uses only helpers that come before it.
static HELPERS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let templates = include_str!("support.c.in").replace('\r', "");
    let templates =
        templates.replace("$LINES", &log::LINES.to_string()).replace("$RECORD", &log::RECORD_WORDS.to_string());
    let mut helpers = Vec::new();
    // A helper starts with a line of `@`, its name, and after a colon the types that it is made for.
    for (head, text) in templates.split("@ ").filter_map(|helper| helper.split_once('\n')) {
        match head.split_once(": ") {
            None => helpers.push((head.into(), text.into())),
            Some((name, types)) => {
                let types = NUMBERS.into_iter().chain(SHORT).filter(|&ty| types.contains(&suffix(ty)));
                helpers.extend(types.map(|ty| (instance(name, ty), instance(text, ty))));
            }
        }
    }
    use Atomic::*;
    let ops = [Add, Min, Max, And, Or, Xor, Exchange, CompareExchange];
    helpers.extend(ops.into_iter().flat_map(|op| NUMBERS.map(|ty| atomic(op, ty))));
    helpers.extend([And, Or, Xor, CompareExchange].into_iter().flat_map(|op| SHORT.map(|ty| atomic(op, ty))));
    helpers
});

fn instance(template: &str, ty: Type) -> String {
    let beyond = 1_u128 << (ty.bits() - u32::from(ty.is_signed()));
    template
        .replace("$LEAST", &if ty.is_signed() { format!("-{beyond}.0") } else { "0.0".into() })
        .replace("$BEYOND", &format!("{beyond}.0"))
        .replace("$t", &suffix(ty))
        .replace("$T", c_type(ty))
        .replace("$U", c_type(ty.raw()))
        .replace("$B", &ty.bits().to_string())
}

/// The name and the definition of an atomic, as a compare-exchange loop. Without OpenMP it compiles to a load and a
/// store.
fn atomic(op: Atomic, ty: Type) -> (String, String) {
    let (expected, refusal) = match op {
        Atomic::CompareExchange => {
            (", $T expected", format!("        if (seen != {}) return old;\n", bits("expected", ty)))
        }
        _ => ("", String::new()),
    };
    let (name, old) = (format!("eddy_{}_$t", op.name()), from_bits("seen", ty));
    let (next, next_bits) = (op.binary().map_or("x".into(), |op| binary(op, ty, "old", "x")), bits("next", ty));
    let definition = format!(
        "static inline $T {name}(void *words, size_t at, $T x{expected})
{{
    for (;;) {{
        const $U seen = eddy_peek$B(words, at);
        const $T old = {old}, next = {next};
{refusal}        if (eddy_replace$B(words, at, seen, {next_bits})) return old;
    }}
}}
"
    );
    (instance(&name, ty), instance(&definition, ty))
}

/// The definitions of all helpers that `code` uses, directly or not.
pub fn needed_by(code: &str) -> String {
    fn names(text: &str) -> impl Iterator<Item = &str> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| word.starts_with("eddy_") || word.starts_with("EDDY_"))
    }
    let (mut named, mut needed): (HashSet<&str>, Vec<_>) = (names(code).collect(), Vec::new());
    for (name, definition) in HELPERS.iter().rev() {
        if named.contains(&**name) {
            named.extend(names(definition));
            needed.push(format!("\n{}\n", definition.trim_end()));
        }
    }
    needed.into_iter().rev().collect()
}
