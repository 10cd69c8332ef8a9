//! Parses the built-in library, so that the compiler needs no Rust parser when it runs, and hashes
//! the crate's sources, so that a cache can tell this compiler's code from another's.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, io};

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
    fs::write(Path::new(&env::var("OUT_DIR")?).join("library.rs"), format!("&[\n{}]", String::from_iter(rows)))?;

    let mut hasher = DefaultHasher::new();
    for path in library.iter().chain(&sources) {
        fs::read(path)?.hash(&mut hasher);
    }
    println!("cargo::rustc-env=EDDY_FINGERPRINT={}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    Ok(())
}

/// Those at any depth, in order.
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
