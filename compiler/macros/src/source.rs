//! The text of the files that a macro's input stands in.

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

/// Gives `read` the lines of the file that `span` is in, or none if there is no file.
pub fn with_lines<T>(span: Span, read: impl FnOnce(&[String]) -> T) -> T {
    let file = span.local_file();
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
    with_lines(Span::call_site(), list).unwrap_or_default()
}

/// What follows `name` in each line that has it after `keyword`, with the lines above that one.
fn declarations<T>(keyword: &str, name: &syn::Ident, look: impl Fn(&str, &[String]) -> T) -> Vec<T> {
    let wanted = format!("{keyword} {name}");
    with_lines(name.span(), |lines| {
        let found = lines.iter().enumerate().filter_map(|(number, line)| {
            let (before, after) = line.split_once(&wanted)?;
            let is_code = !before.contains("//") && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            is_code.then(|| look(after, &lines[..=number]))
        });
        found.collect()
    })
}

/// Whether the types of this name that its file declares are generic, if it has some and they agree.
pub fn is_generic(name: &syn::Ident) -> Option<bool> {
    let has_parameters = |after: &str, _: &[String]| {
        let list = after.strip_prefix('<').and_then(|rest| rest.split('>').next());
        list.is_some_and(|list| list.split(',').any(|parameter| !parameter.trim_start().starts_with('\'')))
    };
    let found = ["struct", "enum"].map(|keyword| declarations(keyword, name, has_parameters)).concat();
    found.first().copied().filter(|first| found.iter().all(|other| other == first))
}

/// Whether its file declares a `#[func]` or a kernel of this name.
pub fn declares_callee(name: &syn::Ident) -> bool {
    let is_marked = |_: &str, lines: &[String]| {
        let above = lines.iter().rev().skip(1).take_while(|line| line.trim_start().starts_with(['#', '/']));
        above.chain(lines.last()).any(|line| ["func]", "kernel]", "kernel("].iter().any(|mark| line.contains(mark)))
    };
    declarations("fn", name, is_marked).contains(&true)
}
