//! The command as a user runs it: its options, the run of cargo, and the report.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::{Parser, ValueEnum};
use serde_json::Value;

use crate::{IS_WRAPPER, Result};

/// Checks the kernels of a workspace's libraries, binaries and examples, without running any of them.
#[derive(Parser)]
#[command(version)]
pub struct Options {
    /// How to print the errors
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,

    /// The Cargo.toml of the workspace, or of a package in it
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,

    /// Only this package, and not the whole workspace
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,

    /// Only the libraries
    #[arg(long)]
    lib: bool,

    /// Only this binary
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,

    /// Only this example
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,

    /// Further options for cargo, such as `--features` or `--release`
    #[arg(last = true, value_name = "CARGO OPTIONS")]
    others: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For people
    Human,
    /// Cargo's JSON messages
    Json,
    /// The same, with colours in their rendered text
    JsonDiagnosticRenderedAnsi,
}

impl Options {
    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.arg(subcommand).stderr(Stdio::inherit());
        cargo.args(self.manifest_path.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
        cargo
    }

    /// Whether any chosen package has a library. Cargo refuses `--lib` if none has.
    fn has_library(&self) -> Result<bool> {
        let output = self.cargo("metadata").args(["--no-deps", "--format-version=1"]).output().map_err(no_cargo)?;
        let metadata: Value = serde_json::from_slice(&output.stdout).map_err(|_| "cargo cannot read the workspace")?;
        let is_chosen = |it: &&Value| self.package.is_empty() || self.package.iter().any(|name| it["name"] == *name);
        let targets = items(&metadata["packages"]).filter(is_chosen).flat_map(|package| items(&package["targets"]));
        let mut kinds = targets.flat_map(|target| items(&target["kind"])).filter_map(Value::as_str);
        Ok(kinds.any(|kind| kind.ends_with("lib")))
    }

    /// Cargo's options for the chosen packages and targets.
    fn selection(&self) -> Result<Vec<String>> {
        let mut chosen = Vec::from_iter(self.bin.iter().map(|name| format!("--bin={name}")));
        chosen.extend(self.example.iter().map(|name| format!("--example={name}")));
        let is_all = chosen.is_empty() && !self.lib;
        if is_all {
            chosen.extend(["--bins".into(), "--examples".into()]);
        }
        chosen.extend((self.lib || is_all && self.has_library()?).then(|| "--lib".into()));
        chosen.extend(self.package.iter().map(|name| format!("--package={name}")));
        chosen.extend(self.package.is_empty().then(|| "--workspace".into()));
        Ok(chosen)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn no_cargo(error: io::Error) -> String {
    format!("cannot run cargo: {error}")
}

/// Checks the chosen targets and prints each diagnostic once. It returns whether there was no error.
pub fn run(options: &Options) -> Result<bool> {
    let is_human = options.message_format == Format::Human;
    let has_colours = options.message_format == Format::JsonDiagnosticRenderedAnsi
        || is_human && io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
    // Cargo gives the builds of tests files of their own on every platform, so these never replace the game's.
    let mut cargo = options.cargo("test");
    cargo.arg("--no-run").args(options.selection()?).args(&options.others);
    cargo.args(["--message-format", if has_colours { "json-diagnostic-rendered-ansi" } else { "json" }]);
    cargo.env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?).env(IS_WRAPPER, "1");
    let mut cargo = cargo.stdout(Stdio::piped()).spawn().map_err(no_cargo)?;

    let (mut seen, mut errors) = (HashSet::new(), 0);
    for line in BufReader::new(cargo.stdout.take().expect("it is piped")).split(b'\n') {
        // What is not JSON is the output of a procedural macro.
        let Ok(mut message @ Value::Object(_)) = serde_json::from_slice(&line?) else { continue };
        if message["reason"] == "compiler-message" {
            // A library is built for itself and for its users, and several crates can call one `#[func]`.
            let diagnostic = &message["message"];
            let has_no_place = items(&diagnostic["spans"]).next().is_none();
            let detail = if has_no_place { &diagnostic["children"] } else { &diagnostic["spans"] };
            if !seen.insert(format!("{}{detail}", diagnostic["message"])) {
                continue;
            }
            errors += usize::from(diagnostic["level"].as_str().is_some_and(|level| level.starts_with("error")));
            if is_human {
                write!(io::stderr(), "{}", diagnostic["rendered"].as_str().unwrap_or_default())?;
            }
        } else if message["reason"] == "build-finished" && errors > 0 {
            message["success"] = false.into();
        }
        if !is_human {
            writeln!(io::stdout(), "{message}")?;
        }
    }
    let is_built = cargo.wait()?.success();
    if is_human && errors > 0 {
        eprintln!("error: the check has found {errors} error{}", if errors == 1 { "" } else { "s" });
    }
    Ok(is_built && errors == 0)
}
