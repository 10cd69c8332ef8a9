//! Parses the built-in library, so that the compiler needs no Rust parser at run time, and lists the library's methods
//! for rustc. It also hashes the crate's sources, so that a cache can tell this compiler's code from another's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, io};

use eddy_syntax::{Function, Type};

fn main() -> Result<(), Box<dyn Error>> {
    let (library, sources) = (rust_files("library".as_ref())?, rust_files("src".as_ref())?);
    println!("cargo::rerun-if-changed=library\ncargo::rerun-if-changed=src");
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for path in &library {
        let parsed = eddy_syntax::parse::library(&fs::read_to_string(path)?);
        for function in parsed.map_err(|error| format!("{}:{}: {error}", path.display(), error.span().start().line))? {
            by_name.entry(function.name.clone()).or_default().push(function);
        }
    }
    let rows =
        by_name.iter().map(|(name, all)| format!("({name:?}, b\"{}\"),\n", eddy_syntax::encode(all).escape_ascii()));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("library.rs"), format!("&[\n{}]", String::from_iter(rows)))?;
    fs::write(out.join("methods.rs"), method_table(by_name.values().flatten()))?;

    // Kernels are prebuilt on one system for others, so the hash must not depend on line endings or on the toolchain.
    let mut hasher = blake3::Hasher::new();
    for path in library.iter().chain(&sources) {
        hasher.update(fs::read_to_string(path)?.replace("\r\n", "\n").as_bytes());
    }
    println!("cargo::rustc-env=EDDY_FINGERPRINT={}-{}", env!("CARGO_PKG_VERSION"), &hasher.finalize().to_hex()[..16]);

    println!("cargo::rustc-check-cfg=cfg(llvm)");
    if cfg!(feature = "llvm") && ["x86_64", "aarch64"].contains(&&*env::var("CARGO_CFG_TARGET_ARCH")?) {
        println!("cargo::rustc-cfg=llvm");
    }
    Ok(())
}

/// The source of the macro `library_methods!`, which the runtime's module `lookup` turns into trait impls. Each row has
/// the hash of a method's name, the class of types or the trait that has the method, and how the method takes `self`.
/// An operator's row ends with its trait.
fn method_table<'a>(functions: impl Iterator<Item = &'a Function>) -> String {
    // This method is not in the library. The parser knows it by name.
    let mut rows = BTreeSet::from([("contains", "Ranges", "ByRef")]);
    for function in
        functions.filter(|function| function.is_method && eddy_syntax::swizzle_size(&function.name).is_none())
    {
        for class in classes(function) {
            let class = match (&*function.name, class) {
                ("lerp" | "inverse_lerp" | "remap" | "fract_gl" | "step" | "saturate", "Floats") => "FloatExt",
                ("clone", _) => "Clone",
                ("cmp", _) => "Ord",
                ("partial_cmp", _) => "PartialOrd",
                // References implement `Ord` too, so rustc finds these methods without dereferencing the receiver.
                ("min" | "max" | "clamp", "Integers") => "AnyReceiver",
                ("into" | "into_iter", _) => continue,
                _ => class,
            };
            let kind = match function.params[0].ty {
                _ if function.name == "as_slice" => "ByRef",
                Type::Ref { .. } if class == "Arrays" || class == "Slices" => "AsSlice",
                Type::Ref { mutable: true, .. } => "ByMut",
                Type::Ref { .. } => "ByRef",
                _ => "ByValue",
            };
            rows.insert((&function.name, class, kind));
            // A `&mut [T]` is borrowed again for a method that takes `&self`, so a trait's method may come first.
            if class == "Slices" && function.receiver_borrow() == Some(false) {
                rows.insert((&function.name, "MutableSlices", "ByMut"));
            }
        }
    }
    let rows = rows.iter().map(|(name, class, kind)| {
        let operator = eddy_syntax::operator_trait(name).unwrap_or_default();
        format!("{} {class} {kind} {operator};\n", eddy_syntax::name_number(name))
    });
    format!(
        "/// Gives a macro the built-in library's methods.\n#[macro_export]\n\
         macro_rules! library_methods {{ ($each:ident) => {{ $each! {{\n{}}} }} }}",
        String::from_iter(rows)
    )
}

/// The classes of types in which some type has this method.
fn classes(function: &Function) -> Vec<&'static str> {
    match &function.owner {
        Some(Type::Generic(index)) => {
            let has = |bounds: &[&str]| function.generics[*index].bounds.iter().any(|bound| bounds.contains(&&**bound));
            let integers = (!has(&["Float"])).then_some("Integers");
            let floats = (!has(&["Integer", "Fixed", "Unsigned"])).then_some("Floats");
            [integers, floats, (!has(&["Scalar"])).then_some("Vectors")].into_iter().flatten().collect()
        }
        Some(Type::Array(..)) => vec!["Arrays"],
        Some(Type::Slice(_)) => vec!["Slices"],
        Some(Type::Named(name, _)) => vec![match &**name {
            "AnyIterator" => "Iterator",
            "Result" => "Results",
            "f32" | "f64" => "Floats",
            "bool" | "f16" | "Ordering" => "Words",
            "Option" => "Options",
            "Quat" => "Quats",
            name if name.starts_with("Field") => "Fields",
            name if name.contains("Vec") => "Vectors",
            name if name.contains("Mat") || name.starts_with("Affine") => "Matrices",
            _ => "Integers",
        }],
        _ => Vec::new(),
    }
}

/// The Rust files in `folder` and its subfolders, sorted by path.
fn rust_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => paths.extend(rust_files(&path)?),
            path => paths.extend(path.extension().is_some_and(|extension| extension == "rs").then_some(path)),
        }
    }
    paths.sort();
    Ok(paths)
}
