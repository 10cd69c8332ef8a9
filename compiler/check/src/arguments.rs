//! The arguments that cargo gives rustc.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Result;

/// The options of rustc that cargo writes with their value as the next argument, as far as they matter here.
const SEPARATE: [&str; 7] = ["--crate-name", "--crate-type", "--out-dir", "--extern", "--cfg", "-C", "-L"];

/// A call of rustc, in which each option and its value are one argument, such as `--cfg=test` or `-Cmetadata=1f`.
#[derive(Clone)]
pub struct Rustc {
    program: String,
    arguments: Vec<String>,
}

impl Rustc {
    pub fn new(program: String, given: impl Iterator<Item = String>) -> Result<Self> {
        let mut expanded = Vec::new();
        for argument in given {
            // Cargo puts the arguments in a file if they are too long for the system.
            match argument.strip_prefix('@') {
                Some(file) => expanded.extend(fs::read_to_string(file)?.lines().map(String::from)),
                None => expanded.push(argument),
            }
        }
        let (mut arguments, mut rest) = (Vec::new(), expanded.into_iter());
        while let Some(mut argument) = rest.next() {
            if SEPARATE.contains(&&*argument) {
                argument += if argument.starts_with("--") { "=" } else { "" };
                argument.extend(rest.next());
            }
            arguments.push(argument);
        }
        Ok(Self { program, arguments })
    }

    pub fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|it| it == argument)
    }

    /// What follows `prefix` in each argument that starts with it.
    pub fn values(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(move |argument| argument.strip_prefix(prefix))
    }

    pub fn value(&self, prefix: &str) -> Result<&str> {
        Ok(self.values(prefix).next().ok_or(format!("cargo has not given rustc `{prefix}`"))?)
    }

    pub fn without(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.arguments.retain(|argument| !is_unwanted(argument));
        self
    }

    /// Adds an option that ends in `=`, in the place of any that has the same name.
    pub fn set(self, option: &str, value: impl std::fmt::Display) -> Self {
        self.without(|argument| argument.starts_with(option)).with(format!("{option}{value}"))
    }

    pub fn with(mut self, argument: String) -> Self {
        self.arguments.push(argument);
        self
    }

    /// The command, which reads its arguments from a file in `folder`, since there may be too many for the system.
    pub fn command(&self, folder: &Path) -> Result<Command> {
        let (file, mut command) = (folder.join("arguments"), Command::new(&self.program));
        fs::write(&file, self.arguments.join("\n"))?;
        command.arg(format!("@{}", file.display()));
        Ok(command)
    }

    /// The folder of the standard library for the target.
    pub fn standard_library(&self) -> Result<String> {
        let output = Command::new(&self.program).arg("--print=target-libdir").output()?;
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }
}
