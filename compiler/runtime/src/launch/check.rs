//! The part of `eddy_check` that runs in a game's crate: it checks that crate's kernels, and prints what it finds.
//!
//! Only a build by `eddy_check` lists kernels here, and only the program that it links calls [`print_findings`]. A game
//! itself contains neither.

use eddy_compiler::front::all_errors;
use eddy_device::error::refusal;
use eddy_device::process::threads::{self, on_large_stack};
use serde_json::json;

use super::kernel::{Kernel, methods, registered};
use crate::{Error, Location};

/// An entry in the list of the kernels of the crate that is being checked.
pub struct Checked {
    /// The kernel.
    pub kernel: fn() -> &'static Kernel,
    /// Whether it has generic parameters, which only a launch gives.
    pub is_generic: bool,
    /// The line and the column of its name.
    pub position: (u32, u32),
}
inventory::collect!(Checked);

/// An error, or a note that a kernel cannot be checked.
struct Finding {
    level: &'static str,
    location: Location,
    message: String,
    /// The kernels that have the error.
    kernels: Vec<&'static str>,
}

impl Checked {
    fn findings(&self) -> Vec<Finding> {
        let (kernel, (line, column)) = ((self.kernel)(), self.position);
        let (name, item) = (kernel.name(), kernel.item());
        let text = item.lines.iter().find(|it| it.0 == line).map_or("", |it| it.1).into();
        let own = Location::of(&eddy_compiler::Location { file: item.file.into(), line, column, text });
        if self.is_generic {
            let message = format!("kernel `{name}` is generic, so it is not checked before its first launch");
            return vec![Finding { level: "note", location: own, message, kernels: Vec::new() }];
        }
        let Err(first) = kernel.for_default_layouts() else { return Vec::new() };
        let others = on_large_stack(name, || Ok(all_errors(item, &methods()))).unwrap_or_default();
        let others = others.into_iter().map(|error| refusal(name, Location::of(&error.location), error.message));
        let finding = |error| {
            let (location, message) = match error {
                Error::Compile { location, message, .. } => (location, message),
                other => (own.clone(), other.to_string()),
            };
            Finding { level: "error", location, message, kernels: vec![name] }
        };
        [first].into_iter().chain(others).map(finding).collect()
    }
}

/// Checks the listed kernels, and prints a line of JSON for each finding, in the order of the source. An error that
/// several kernels share is printed once.
pub fn print_findings() -> Result<(), Error> {
    let listed = Vec::from_iter(registered::<Checked>());
    let mut all = Vec::from_iter(threads::map(listed.len(), |index| listed[index].findings())?.into_iter().flatten());
    all.sort_by_cached_key(|Finding { location: at, message, .. }| {
        (at.file.clone(), at.line, at.column, message.clone())
    });
    all.dedup_by(|later, first| {
        let is_same = (&later.location, &later.message) == (&first.location, &first.message);
        first.kernels.extend(later.kernels.iter().filter(|_| is_same));
        is_same
    });
    for Finding { level, location, message, mut kernels } in all {
        kernels.sort_unstable();
        kernels.dedup();
        let (excerpt, Location { file, line, column, .. }) = (location.excerpt(), location);
        let finding = json!({
            "level": level, "message": message, "kernels": kernels,
            "file": file, "line": line, "column": column, "excerpt": excerpt,
        });
        println!("{finding}");
    }
    Ok(())
}
