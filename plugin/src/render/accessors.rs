//! Writes the WGSL module through which a user's shader reads a field.

use std::collections::HashMap;

use bevy::prelude::Result;
use eddy_runtime::__private::{Bits, Form, Packing, Placement, Scalar, Ty};
use wgpu::naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
use wgpu::naga::proc::Namer;

/// The WGSL that every module has after its `words`. `trailer` reads what [`Placement::words`] has written.
const COMMON: &str = "
fn trailer(word: u32) -> u32 {
    return words[arrayLength(&words) - TRAILER + word];
}

fn trailer_row(word: u32) -> vec3<u32> {
    return vec3(trailer(word), trailer(word + 1u), trailer(word + 2u));
}

fn where_words_lie() -> Placement {
    return Placement(
        trailer_row(0u), trailer(3u), bitcast<vec3<i32>>(trailer_row(4u)), trailer(7u),
        trailer_row(8u), trailer(11u), trailer_row(12u), trailer(15u), trailer(16u),
    );
}
";

/// WGSL that converts an `f64` to an `f32`, since few GPUs have an `f64`. It drops the extra digits, and saturates.
const NARROW: &str = "
fn narrow(low: u32, high: u32) -> f32 {
    let exponent = i32((high >> 20u) & 0x7FFu) - 896;
    var bits = (u32(exponent) << 23u) | ((high & 0xFFFFFu) << 3u) | (low >> 29u);
    bits = select(select(bits, 0u, exponent < 1), 0x7F7FFFFFu, exponent > 254);
    return bitcast<f32>(bits | (high & 0x80000000u));
}
";

/// The module's own names, which a generated struct must not take.
const TAKEN: [&str; 6] = ["Placement", "TRAILER", "load", "len", "shape", "origin"];

/// Writes the module for a field of `rank` axes, or for a list.
pub(super) fn module(path: &str, binding: u32, element: &Ty, rank: u32, is_list: bool) -> Result<String> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if !path.split("::").all(is_name) {
        return Err(format!("`{path}` is no WGSL import path; write one such as `water::particles`").into());
    }
    if size(element) == 0 {
        return Err(format!("`{element}` holds nothing that a shader could read").into());
    }
    let mut types = Types::default();
    TAKEN.iter().for_each(|name| _ = types.names.call(name));
    let (ty, value) = types.read(element, 0);
    let (items, trailer_words) = (word_reader(element.packing()) + &types.items, Placement::TRAILER_WORDS);
    let len = if is_list { "min(trailer(TRAILER - 1u), trailer(3u))" } else { "trailer(3u)" };
    let (index, axes, padded) = match rank {
        0 | 1 => ("i32", "x", "vec3(index, 0, 0)"),
        2 => ("vec2<i32>", "xy", "vec3(index, 0)"),
        _ => ("vec3<i32>", "xyz", "index"),
    };
    let (parameter, padded) = if rank == 0 { (String::new(), "vec3(0)") } else { (format!("index: {index}"), padded) };
    let is_inside = if is_list { "offsets.x < u32(len())" } else { "all(offsets < p.shape)" };
    Ok(format!(
        "#define_import_path {path}
#import bevy_eddy::placement::{{Placement, first_word}}

#ifdef MATERIAL_BIND_GROUP
@group(#{{MATERIAL_BIND_GROUP}}) @binding({binding}) var<storage, read> words: array<u32>;
#else
@group(1) @binding({binding}) var<storage, read> words: array<u32>;
#endif

const TRAILER: u32 = {trailer_words}u;
{COMMON}{NARROW}{items}
fn len() -> i32 {{
    return i32({len});
}}

fn shape() -> {index} {{
    return vec3<i32>(trailer_row(0u)).{axes};
}}

fn origin() -> {index} {{
    return bitcast<vec3<i32>>(trailer_row(4u)).{axes};
}}

fn load({parameter}) -> {ty} {{
    let p = where_words_lie();
    let offsets = bitcast<vec3<u32>>({padded} - p.origin);
    var element: {ty};
    if {is_inside} {{
        let start = vec2(first_word(p, offsets), p.stride);
        let at = 0u;
        element = {value};
    }}
    return element;
}}
"
    ))
}

/// Writes the function that gives the unpacked word `at` of an element. `start` has the element's first word and its stride.
fn word_reader(packing: Option<Packing>) -> String {
    let body = packing.map_or("return words[start.x + at * start.y];".into(), |packing| {
        let place =
            |&Bits { offset, width, is_signed }| format!("vec3({offset}u, {width}u, {}u)", u32::from(is_signed));
        let (places, bits) = (Vec::from_iter(packing.places.iter().map(place)).join(", "), 8 * packing.word_bytes());
        format!(
            "let place = array({places})[at];
    let number = start.x + place.x / {bits}u * start.y;
    let word = words[number / {0}u];
    let offset = number % {0}u * {bits}u + place.x % {bits}u;
    let signed_bits = extractBits(bitcast<i32>(word), offset, place.y);
    return select(extractBits(word, offset, place.y), bitcast<u32>(signed_bits), place.z == 1u);",
            32 / bits
        )
    });
    format!("\nfn read_word(start: vec2<u32>, at: u32) -> u32 {{\n    {body}\n}}\n")
}

/// The structs of an element, and the functions that read them and its arrays.
#[derive(Default)]
struct Types {
    items: String,
    names: Namer,
    /// For each Rust type seen so far, its WGSL type and the name of the function that reads it.
    known: HashMap<Ty, (String, String)>,
}

fn size(ty: &Ty) -> usize {
    ty.scalar_sizes().sum()
}

impl Types {
    /// Returns the WGSL type for `ty`, and an expression that reads a value which starts `offset` words after `at`.
    fn read(&mut self, ty: &Ty, offset: usize) -> (String, String) {
        let made_of = |ty: String, parts: Vec<String>| (ty.clone(), format!("{ty}({})", parts.join(", ")));
        let (name, function) = match ty.form() {
            Form::Scalar(kind) => return scalar(kind, offset),
            Form::Vector(kind, length) => {
                let part = |index| scalar(kind, offset + index * size(ty) / length);
                let ty = match kind {
                    Scalar::I64 | Scalar::U64 => format!("array<vec2<u32>, {length}>"),
                    _ => format!("vec{length}<{}>", part(0).0),
                };
                return made_of(ty, (0..length).map(|index| part(index).1).collect());
            }
            Form::Matrix(side) => {
                let parts = (0..side * side).map(|index| scalar(Scalar::F32, offset + index).1);
                return made_of(format!("mat{side}x{side}<f32>"), parts.collect());
            }
            _ if let Some(known) = self.known.get(ty) => known.clone(),
            Form::Array(element, length) => {
                let ((part, value), step) = (self.read(element, 0), size(element));
                let name = format!("array<{part}, {length}>");
                let body = format!(
                    "var parts: {name};
    for (var i = 0u; i < {length}u; i++) {{
        let at = first + i * {step}u;
        parts[i] = {value};
    }}
    return parts;"
                );
                self.function(ty, name, "first", &body)
            }
            Form::Members(members) => {
                let (name, values) = self.structure(ty, &members);
                self.function(ty, name.clone(), "at", &format!("return {};", made_of(name, values).1))
            }
        };
        (name, format!("{function}(start, at + {offset}u)"))
    }

    /// Declares a struct, and gives its name and the expressions that read its members.
    fn structure(&mut self, ty: &Ty, members: &[(String, &Ty)]) -> (String, Vec<String>) {
        let (mut names, mut offset, mut declared, mut values) = (Namer::default(), 0, String::new(), Vec::new());
        for (name, member) in members.iter().filter(|(_, member)| size(member) > 0) {
            let letter = name.parse().ok().and_then(|position| ('a'..='z').nth(position)).map(String::from);
            let (part, value) = self.read(member, offset);
            declared += &format!("    {}: {part},\n", unreserved(names.call(letter.as_ref().unwrap_or(name)), &[]));
            values.push(value);
            offset += size(member);
        }
        let name = ty.to_string();
        let name = name.split('<').next().filter(|name| !name.starts_with('(')).unwrap_or("Tuple");
        let name = unreserved(self.names.call(name), BUILTIN_IDENTIFIERS);
        self.items += &format!("\nstruct {name} {{\n{declared}}}\n");
        (name, values)
    }

    fn function(&mut self, ty: &Ty, name: String, word: &str, body: &str) -> (String, String) {
        let function = format!("read_part_{}", self.known.len());
        self.items += &format!("\nfn {function}(start: vec2<u32>, {word}: u32) -> {name} {{\n    {body}\n}}\n");
        self.known.entry(ty.clone()).or_insert((name, function)).clone()
    }
}

/// Appends an underscore to a reserved name, because Bevy refuses a module with a name that naga would change.
fn unreserved(name: String, also_reserved: &[&str]) -> String {
    if RESERVED.iter().chain(also_reserved).any(|&word| word == name) { name + "_" } else { name }
}

fn scalar(kind: Scalar, offset: usize) -> (String, String) {
    let [word, next] = [offset, offset + 1].map(|offset| format!("read_word(start, at + {offset}u)"));
    let (ty, value) = match kind {
        Scalar::Bool => ("bool", format!("({word} != 0u)")),
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::Usize => ("u32", word),
        Scalar::I8 | Scalar::I16 | Scalar::I32 => ("i32", format!("bitcast<i32>({word})")),
        Scalar::I64 | Scalar::U64 => ("vec2<u32>", format!("vec2({word}, {next})")),
        Scalar::F16 => ("f32", format!("unpack2x16float({word}).x")),
        Scalar::F32 => ("f32", format!("bitcast<f32>({word})")),
        Scalar::F64 => ("f32", format!("narrow({word}, {next})")),
    };
    (ty.into(), value)
}
