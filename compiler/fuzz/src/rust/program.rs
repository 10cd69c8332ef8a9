//! Generates a whole program: some items, and a kernel that computes an `i32` from four others.

use super::{chains, enums, extension, methods, operators, patterns, shadows, sizes, values};
use crate::random::Random;

/// What may happen to a program besides giving the native values.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Leeway {
    /// Nothing else may happen, because the manual promises all that the program does.
    None,
    Refusal,
    /// The program may be refused, or may fault on the compiled backends.
    Fault,
}

/// The part of a program that a family generates. Its code has the `i32`s `a`, `b`, `c` and `d` in scope, and the field
/// `inputs` that holds them.
pub struct Case {
    pub items: String,
    /// Statements, and last an `i32`.
    pub body: String,
    pub leeway: Leeway,
}

pub struct Program {
    pub seed: u64,
    pub family: &'static str,
    pub leeway: Leeway,
    pub source: String,
}

type Family = (&'static str, fn(&mut Random) -> Case);

/// The families of programs. Those with the most variety are listed twice.
const FAMILIES: [Family; 13] = [
    ("trait methods", methods::of_a_trait),
    ("comparisons", operators::comparison),
    ("own methods", methods::inherent),
    ("shadowed names", shadows::case),
    ("trait methods", methods::of_a_trait),
    ("patterns", patterns::case),
    ("comparisons", operators::comparison),
    ("usize", sizes::case),
    ("operators", operators::other),
    ("iterators", chains::case),
    ("enums", enums::case),
    ("iterators", chains::case),
    ("the extension's types", extension::case),
];

/// Imports that leave the prelude's traits out of scope, so that a user's method can take the place of one of theirs.
const FEW_NAMES: &str = "use eddy_runtime::glam::{IVec2, Vec2, ivec2, vec2};
use eddy_runtime::{Element, Field, func, kernel, par};";

/// The start of a kernel that also takes a struct with a member that only the host can use.
const WITH_HOST_MEMBER: &str = "#[derive(eddy_runtime::KernelArg)]
struct HeldByHost { note: String, offset: i32 }
pub fn run(inputs: &Field<[i32; 4]>, outputs: &mut Field<i32>) {
    run_holding(inputs, outputs, &HeldByHost { note: String::new(), offset: 5 });
}
#[kernel]
fn run_holding(inputs: &Field<[i32; 4]>, outputs: &mut Field<i32>, held: &HeldByHost)";

impl Program {
    /// Generates the program of a seed. A later `attempt` is used when the earlier ones are not valid Rust.
    pub fn new(seed: u64, attempt: u64) -> Self {
        let (family, make) = FAMILIES[(seed % FAMILIES.len() as u64) as usize];
        let random = &mut Random::new(seed ^ attempt << 48);
        let Case { items, body, leeway } = make(random);
        let imports = if random.one_in(3) { FEW_NAMES } else { "use eddy_runtime::prelude::*;" };
        let parameters = "inputs: &Field<[i32; 4]>, a: i32, b: i32, c: i32, d: i32";
        let (callee, value) = match random.below(6) {
            0 => (
                format!("#[func]\nfn probe({parameters}) -> i32 {{\n    {body}\n}}\n"),
                "probe(inputs, a, b, c, d)".into(),
            ),
            1 => (
                format!(
                    "#[derive(Element, Clone, Copy)]\nstruct Probe<X>(X);\n\
                     #[func]\nimpl<X: Element> Probe<X> {{\n    fn probe(self, {parameters}) -> i32 {{ {body} }}\n}}\n"
                ),
                "Probe(true).probe(inputs, a, b, c, d)".into(),
            ),
            2 => (
                String::new(),
                format!("{{ let probe = |{parameters}| -> i32 {{ {body} }}; probe(inputs, a, b, c, d) }}"),
            ),
            _ => (String::new(), format!("{{ {body} }}")),
        };
        // One `par` loop cannot be inside another.
        let indices = if body.contains("par(") || random.one_in(4) { "0..1" } else { "eddy_runtime::par(0..1)" };
        let types = values::declarations(&format!("{items}{body}"));
        let (head, value) = match seed % 7 {
            3 => (WITH_HOST_MEMBER, format!("i32::wrapping_add({value}, held.offset)")),
            _ => ("#[kernel]\npub fn run(inputs: &Field<[i32; 4]>, outputs: &mut Field<i32>)", value),
        };
        let source = format!(
            "{imports}\n{types}{items}\n{callee}{head} {{
    for row in {indices} {{
        let [a, b, c, d] = inputs[row];
        outputs[row] = {value};
    }}
}}
"
        );
        // If each program's method has a name of its own, more programs can share a crate.
        Self { seed, family, leeway, source: source.replace("blend", &format!("blend_{seed}")) }
    }

    /// The name of the method that the program declares in a trait. rustc's checks see every `#[func] impl` of a crate,
    /// so this method can change the outcome for another program in that crate that calls the same name.
    pub fn trait_method(&self) -> Option<&str> {
        let declaration = self.source.split_once("trait Own")?.1;
        declaration.split_once("fn ")?.1.split('(').next()
    }

    /// The program as plain Rust, without Eddy's attributes.
    pub fn without_attributes(&self) -> String {
        let plain = self.source.replace("#[func]", "").replace("#[eddy_runtime::func]", "").replace("#[kernel]", "");
        plain.replace("derive(Element, ", "derive(").replace("<X: Element>", "<X>")
    }
}

/// The attribute `#[func]`, if the item is to be marked with it.
pub fn mark(is_marked: bool) -> &'static str {
    if is_marked { "#[func]\n" } else { "" }
}

pub fn refusal_unless(is_ordinary: bool) -> Leeway {
    if is_ordinary { Leeway::None } else { Leeway::Refusal }
}
