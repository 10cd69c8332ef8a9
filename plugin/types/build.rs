//! Parses the kernel versions of Bevy's methods, which are in `library/`, and lists them for the compiler and for rustc.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, error::Error, fs};

use eddy_syntax::{Function, Type, name_number};

/// The traits' methods that are generic in Bevy. rustc cannot be asked whether their trait is in scope, since that
/// takes a call with arguments of unknown types.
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

    // A direction has these from standard traits, so a call of one does not go on to the direction's vector.
    let standard = ["Dir2", "Dir3", "Dir3A"]
        .into_iter()
        .flat_map(|owner| ["into", "mul", "neg"].map(|name| format!("({} ByValue of {owner})\n", name_number(name))));
    let rows = BTreeSet::from_iter(by_name.values().flatten().filter_map(method_row).chain(standard));
    let table = format!(
        "/// Calls a macro with a row for each method: the hash of its name, how it takes `self`, and what has it.\n\
         #[macro_export]\nmacro_rules! methods {{ ($each:ident) => {{ $each! {{\n{}}} }} }}",
        String::from_iter(rows)
    );
    Ok(fs::write(out.join("methods.rs"), table)?)
}

/// The row of a method. Operators and associated functions have none.
fn method_row(function: &Function) -> Option<String> {
    let name = &*function.name;
    if !function.is_method || ["add", "sub", "mul", "div", "neg"].contains(&name.trim_end_matches("_assign")) {
        return None;
    }
    let kind = match function.params[0].ty {
        Type::Ref { mutable: true, .. } => "ByMut",
        Type::Ref { .. } => "ByRef",
        _ => "ByValue",
    };
    let source = match (&function.implements, &function.owner) {
        (Some(_), _) if GENERIC.split(' ').any(|generic| generic == name) => "generic".into(),
        (Some(implemented), _) => format!("in {implemented}"),
        (None, Some(Type::Named(owner, _))) => format!("of {owner}"),
        (None, _) => panic!("the inherent method `{name}` needs a named type"),
    };
    Some(format!("({} {kind} {source})\n", name_number(name)))
}
