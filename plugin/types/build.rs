//! Parses the kernel versions of Bevy's methods, which are in `library/`, and lists them for the compiler and for rustc.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, error::Error, fs};

use eddy_syntax::{Function, Type, name_number, operator_trait};

/// The methods of `BoundingVolume` that are generic in Bevy. They have a row of their own in `traits!`.
const GENERIC: &str = "grow shrink scale_around_center translate_by translated_by rotate_by rotated_by transform_by \
                       transformed_by";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=library");
    let files = fs::read_dir("library")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<BTreeSet<_>>>()?;
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for path in files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let parsed = eddy_syntax::parse::library(&fs::read_to_string(path)?);
        for function in parsed.map_err(|error| format!("{}:{}: {error}", path.display(), error.span().start().line))? {
            by_name.entry(function.name.clone()).or_default().push(function);
        }
    }
    let rows =
        by_name.iter().map(|(name, all)| format!("({name:?}, b\"{}\"),\n", eddy_syntax::encode(all).escape_ascii()));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("library.rs"), format!("&[\n{}]", String::from_iter(rows)))?;

    // A direction has `into` itself, so a call of that does not go on to the direction's vector.
    let standard = ["Dir2", "Dir3", "Dir3A"].map(|owner| format!("({} ByValue of {owner})\n", name_number("into")));
    let rows = BTreeSet::from_iter(by_name.values().flatten().filter_map(method_row).chain(standard));
    let table = format!(
        "/// Calls a macro with a row for each method: the hash of its name, how it takes `self`, and what has it.\n\
         #[macro_export]\nmacro_rules! methods {{ ($each:ident) => {{ $each! {{\n{}}} }} }}",
        String::from_iter(rows)
    );
    Ok(fs::write(out.join("methods.rs"), table)?)
}

/// The row of a method. Associated functions have none, and nor do the operators of numbers and of glam's types.
fn method_row(function: &Function) -> Option<String> {
    let name = &*function.name;
    if !function.is_method {
        return None;
    }
    let kind = match function.params[0].ty {
        Type::Ref { mutable: true, .. } => "ByMut",
        Type::Ref { .. } => "ByRef",
        _ => "ByValue",
    };
    let source = match (&function.implements, &function.owner) {
        (Some(_), _) if GENERIC.split(' ').any(|generic| generic == name) => "in GenericVolume".into(),
        (Some(implemented), _) => format!("in {implemented}"),
        (None, Some(Type::Named(owner, _))) if let Some(implemented) = operator_trait(name) => {
            if ["f32", "Quat"].contains(&&**owner) {
                return None;
            }
            format!("in {implemented} for {owner}")
        }
        (None, Some(Type::Named(owner, _))) => format!("of {owner}"),
        (None, _) => panic!("the inherent method `{name}` needs a named type"),
    };
    Some(format!("({} {kind} {source})\n", name_number(name)))
}
