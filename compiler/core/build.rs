//! Parses the built-in library, so that the compiler needs no Rust parser when it runs.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut paths = fs::read_dir("library")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    let mut functions = Vec::new();
    for path in paths {
        let parsed = eddy_syntax::parse::library(&fs::read_to_string(&path)?);
        functions.extend(parsed.map_err(|error| format!("{}:{}: {error}", path.display(), error.span().start().line))?);
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("library.bin"), eddy_syntax::encode(&functions))?;
    Ok(())
}
