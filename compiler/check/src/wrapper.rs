//! Stands in for rustc on the crates of the workspace.
//!
//! A crate that others depend on is built as usual. Where cargo asks for a crate's tests, the crate is checked instead,
//! as it is without `cfg(test)`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::arguments::Rustc;
use crate::{Result, diagnostic};

/// The variable that makes `#[kernel]` list each kernel for the check.
const LISTS_KERNELS: &str = "EDDY_CHECK_LISTS_KERNELS";
/// The crates through which a game can have Eddy.
const RUNTIMES: [&str; 2] = ["eddy_runtime", "bevy_eddy"];
/// The variable in which the system looks for shared libraries.
const LIBRARY_PATH: &str = cfg_select! {
    windows => "PATH",
    target_os = "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
    _ => "LD_LIBRARY_PATH",
};

/// Does what cargo has asked of rustc, and returns whether cargo should go on.
pub fn run() -> Result<bool> {
    let mut given = env::args().skip(1);
    let (program, given) = (given.next().ok_or("cargo has not named rustc")?, Vec::from_iter(given));
    let rustc = Rustc::new(program.clone(), given.iter().cloned())?;
    // A target that has no harness gets only the second of these.
    let is_for_tests = |argument: &str| argument == "--test" || argument == "--cfg=test";
    if !rustc.has("--test") && !rustc.has("--cfg=test") {
        return Ok(Command::new(program).args(given).status()?.success());
    }
    let out = PathBuf::from(rustc.value("--out-dir=")?);
    let stem = [rustc.value("--crate-name=")?, rustc.value("-Cextra-filename=")?].concat();
    let folder = tempfile::tempdir_in(&out)?;
    let rustc = rustc.without(is_for_tests).set("-Cdebuginfo=", 0);
    let is_right = Target { rustc, out: &out, stem: &stem, folder: folder.path() }.check()?;

    // Cargo takes a target as done while its executable exists, and then only repeats its diagnostics. It is not told of
    // errors, since it would stop at the first target that has any.
    let executable = out.join(stem + env::consts::EXE_SUFFIX);
    match is_right {
        true => fs::write(executable, "")?,
        false => _ = fs::remove_file(executable),
    }
    Ok(true)
}

/// A library, a binary or an example that is to be checked.
struct Target<'a> {
    rustc: Rustc,
    /// The folder in which cargo expects the output, and the output's name.
    out: &'a Path,
    stem: &'a str,
    /// A folder for files that are not kept.
    folder: &'a Path,
}

impl Target<'_> {
    /// Prints the diagnostics of rustc and of the kernels, and returns whether there was no error.
    fn check(&self) -> Result<bool> {
        let kind = match env::var_os("CARGO_BIN_NAME") {
            Some(_) => "bin",
            None if self.rustc.has("--extern=proc_macro") => "proc-macro",
            None => "rlib",
        };
        let runtime = self.runtime().filter(|_| kind != "proc-macro");
        let (library, metadata) = (self.folder.join("libchecked.rlib"), self.folder.join("libchecked.rmeta"));
        let (link, depend) = (format!("link={}", library.display()), self.out.join(format!("{}.d", self.stem)));
        let is_linked = runtime.is_some() && kind == "rlib";
        let emit = if is_linked { link.clone() } else { format!("metadata={}", metadata.display()) };
        let rustc = self.rustc.clone().set("--out-dir=", self.folder.display());
        let first = rustc.clone().set("--crate-type=", kind).set("--emit=", emit);
        let first = first.with(format!("--emit=dep-info={}", depend.display()));
        let status = first.command(self.folder)?.env(LISTS_KERNELS, "1").status()?;
        // rustc exits with 1 if it has reported errors.
        if !status.success() {
            return if status.code() == Some(1) { Ok(false) } else { Err(format!("rustc failed: {status}").into()) };
        }
        let Some(runtime) = runtime else { return Ok(true) };
        if !is_linked {
            // In a library `main` is unused, so the lints of this build are wrong.
            let second = rustc.clone().set("--crate-type=", "rlib").set("--emit=", link).set("--cap-lints=", "allow");
            succeed("rustc", second.command(self.folder)?.env(LISTS_KERNELS, "1"))?;
        }
        let checker = self.link_checker(rustc, runtime, &library)?;
        let printed = succeed("the check of the kernels", Command::new(checker).env(LIBRARY_PATH, self.libraries()?))?;
        let mut is_right = true;
        for finding in printed.stdout.split(|&byte| byte == b'\n').filter_map(|it| serde_json::from_slice(it).ok()) {
            let diagnostic = diagnostic::of(&finding);
            is_right &= diagnostic["level"] != "error";
            eprintln!("{diagnostic}");
        }
        Ok(is_right)
    }

    /// The name by which the target knows Eddy. A target that does not depend on Eddy has no kernels.
    fn runtime(&self) -> Option<&str> {
        let mut externs = self.rustc.values("--extern=").filter_map(|it| it.split_once('='));
        let is_runtime = |path: &str| {
            let file = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
            RUNTIMES.contains(&file.trim_start_matches("lib").split('-').next().unwrap_or_default())
        };
        externs.find(|(_, path)| is_runtime(path)).map(|(name, _)| name)
    }

    /// Links the target's `library` into a program that prints the findings of its kernels.
    fn link_checker(&self, rustc: Rustc, runtime: &str, library: &Path) -> Result<PathBuf> {
        let source = self.folder.join("checker.rs");
        let main = format!("fn main() -> impl std::process::Termination {{ {runtime}::__private::print_findings() }}");
        fs::write(&source, format!("extern crate eddy_checked as _;\n{main}\n"))?;
        let checker = source.with_extension(env::consts::EXE_EXTENSION);
        let is_source = |argument: &str| argument.ends_with(".rs") && !argument.starts_with('-');
        let rustc = rustc
            .without(|argument| is_source(argument) || argument.starts_with("-Cincremental="))
            .with(source.display().to_string())
            .with(format!("--extern=eddy_checked={}", library.display()))
            .set("--crate-name=", "eddy_checker")
            .set("--crate-type=", "bin")
            .set("--emit=", format!("link={}", checker.display()))
            .set("--cap-lints=", "allow")
            .set("-Cstrip=", "debuginfo");
        succeed("linking the check of the kernels", &mut rustc.command(self.folder)?).map(|_| checker)
    }

    /// The folders of the shared libraries that the target may need, as with Bevy's `dynamic_linking`.
    fn libraries(&self) -> Result<std::ffi::OsString> {
        let (standard, inherited) = (self.rustc.standard_library()?, env::var_os(LIBRARY_PATH).unwrap_or_default());
        let searched = self.rustc.values("-L").map(|it| it.split_once('=').map_or(it, |(_, folder)| folder));
        let inherited = env::split_paths(&inherited).filter(|folder| folder != Path::new(""));
        Ok(env::join_paths(searched.chain([&*standard]).map(PathBuf::from).chain(inherited))?)
    }
}

/// Runs a step that should not fail. What it prints as errors is shown only if it does.
fn succeed(what: &str, command: &mut Command) -> Result<Output> {
    let output = command.output().map_err(|error| format!("{what} cannot start: {error}"))?;
    if !output.status.success() {
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("{what} failed: {}", output.status).into());
    }
    Ok(output)
}
