//! The text of the file that the macro stands in.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::SystemTime;

use proc_macro2::Span;

/// An editor keeps the macros loaded while a file changes.
type Version = Option<(PathBuf, SystemTime)>;

thread_local! {
    /// The file that was read last, and its lines.
    static LAST: RefCell<(Version, Vec<String>)> = RefCell::default();
}

/// Gives `read` the lines, or none if there is no file.
pub fn with_lines<T>(read: impl FnOnce(&[String]) -> T) -> T {
    let file = Span::call_site().local_file();
    let version = file.and_then(|path| Some((path.canonicalize().ok()?, path.metadata().ok()?.modified().ok()?)));
    LAST.with_borrow_mut(|(last, lines)| {
        if *last != version {
            let text = version.as_ref().and_then(|(path, _)| std::fs::read_to_string(path).ok()).unwrap_or_default();
            (*last, *lines) = (version, text.lines().map(str::to_owned).collect());
        }
        read(lines)
    })
}

/// The names in the `derive(..)` that called this macro. rustc leaves that list out of the input.
pub fn derives() -> Vec<String> {
    let start = Span::call_site().start();
    let list = |lines: &[String]| {
        let (above, [line, below @ ..]) = lines.split_at_checked(start.line.checked_sub(1)?)? else { return None };
        let (left, right) = line.split_at(line.char_indices().nth(start.column)?.0);
        let (before, after) = (above.join("\n") + "\n" + left, format!("{right}\n{}", below.join("\n")));
        let list = [before.rsplit_once("derive(")?.1, after.split_once(')')?.0].concat();
        let paths = syn::punctuated::Punctuated::<syn::Path, syn::Token![,]>::parse_terminated;
        let paths = syn::parse::Parser::parse_str(paths, &list).ok()?;
        Some(paths.iter().filter_map(|path| Some(path.get_ident()?.to_string())).collect())
    };
    with_lines(list).unwrap_or_default()
}
