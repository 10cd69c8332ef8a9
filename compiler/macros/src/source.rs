//! The text of the files that a macro's input stands in.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::SystemTime;

use proc_macro2::Span;

/// The attributes of an item, with the documentation between them, are looked for within this many lines.
const LINES_OF_ATTRIBUTES: usize = 200;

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

/// The outer attributes of the type that a derive is called on. rustc gives a derive neither its own attribute nor the
/// `derive`s above it. In a `macro_rules!` some of those may stand at the derive, and others at the type's name.
pub fn attributes_of(name: &syn::Ident) -> Vec<syn::Attribute> {
    let at_derive = around(Span::call_site()).and_then(|(before, after)| {
        let rest = after.split_inclusive(']').next().filter(|rest| !rest.contains("#["))?;
        last_attributes(&(before + rest))
    });
    let at_name = around(name.span()).and_then(|(before, _)| {
        last_attributes(["struct", "enum"].iter().find_map(|it| before.trim_end().strip_suffix(it)).unwrap_or(&before))
    });
    at_derive.into_iter().chain(at_name).flatten().collect()
}

/// Some lines before the start of `span`, and some after it.
fn around(span: Span) -> Option<(String, String)> {
    let position = span.start();
    with_lines(span, |lines| {
        let (above, [line, below @ ..]) = lines.split_at_checked(position.line.checked_sub(1)?)? else { return None };
        let (left, right) = line.split_at(line.char_indices().nth(position.column)?.0);
        let before = above[above.len().saturating_sub(LINES_OF_ATTRIBUTES)..].join("\n");
        let after = below[..below.len().min(LINES_OF_ATTRIBUTES)].join("\n");
        Some((format!("{before}\n{left}"), format!("{right}\n{after}")))
    })
}

/// The attributes that some text ends in, apart from a visibility.
fn last_attributes(text: &str) -> Option<Vec<syn::Attribute>> {
    // Text in a comment or a string may look like the start of one, so a few that do not parse are passed over.
    const PATIENCE: usize = 4;
    let parse = |input: syn::parse::ParseStream| {
        let attributes = syn::Attribute::parse_outer(input)?;
        input.parse::<syn::Visibility>().map(|_| attributes)
    };
    let is_code = |&start: &usize| !text[..start].rsplit('\n').next().is_some_and(|line| line.contains("//"));
    let (mut longest, mut failures) = (None, 0);
    for start in text.rmatch_indices("#[").map(|(start, _)| start).filter(is_code) {
        match syn::parse::Parser::parse_str(parse, &text[start..]) {
            Ok(attributes) => (longest, failures) = (Some(attributes), 0),
            Err(_) if failures == PATIENCE => break,
            Err(_) => failures += 1,
        }
    }
    longest
}

/// A line that declares a name.
struct Declaration<'a> {
    above: &'a [String],
    /// What stands before the keyword, and after the name.
    before: &'a str,
    after: &'a str,
    below: &'a [String],
}

impl Declaration<'_> {
    /// Whether it has `#[func]` or `#[kernel]`.
    fn is_marked(&self) -> bool {
        let own = self.before.rsplit(['{', '}', ';']).next().unwrap_or_default();
        let code = self.above.iter().rev().map(|line| line.split("//").next().unwrap_or_default().trim());
        let above = code.take_while(|line| own == self.before && (line.is_empty() || line.ends_with(']')));
        above.chain([own]).any(|line| ["func]", "kernel]", "kernel("].iter().any(|mark| line.contains(mark)))
    }
}

/// What `look` makes of each line that has `name` after `keyword`.
fn declarations<T>(keyword: &str, name: &syn::Ident, look: impl Fn(Declaration) -> T) -> Vec<T> {
    let wanted = format!("{keyword} {name}");
    with_lines(name.span(), |lines| {
        let found = lines.iter().enumerate().filter_map(|(number, line)| {
            let (before, after) = line.split_once(&wanted)?;
            let is_code = !before.contains("//") && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            is_code.then(|| look(Declaration { above: &lines[..number], before, after, below: &lines[number + 1..] }))
        });
        found.collect()
    })
}

/// What all of some findings say, if there are any and they agree.
fn agreed<T: PartialEq>(mut found: Vec<T>) -> Option<T> {
    found.pop().filter(|last| found.iter().all(|other| other == last))
}

/// Whether the types of this name that its file declares are generic, if it has some and they agree.
pub fn is_generic(name: &syn::Ident) -> Option<bool> {
    let has_parameters = |declaration: Declaration| {
        let list = declaration.after.strip_prefix('<').and_then(|rest| rest.split('>').next());
        list.is_some_and(|list| list.split(',').any(|parameter| !parameter.trim_start().starts_with('\'')))
    };
    agreed(["struct", "enum"].map(|keyword| declarations(keyword, name, has_parameters)).concat())
}

/// Whether its file declares a `#[func]` or a kernel of this name.
pub fn declares_callee(name: &syn::Ident) -> bool {
    declarations("fn", name, |it| it.is_marked()).contains(&true)
}

/// Whether its file declares a function or a method of this name that has no `#[func]` of its own.
pub fn declares_unmarked(name: &syn::Ident) -> bool {
    declarations("fn", name, |it| it.is_marked()).contains(&false)
}

/// How many functions and methods of this name its file declares.
pub fn count_functions(name: &syn::Ident) -> usize {
    let wanted = format!("fn {name}");
    with_lines(name.span(), |lines| lines.iter().map(|line| line.matches(&wanted).count()).sum())
}

/// Whether the traits of this name that its file declares have `#[func]`, if it has some and they agree.
pub fn declares_marked_trait(name: &syn::Ident) -> Option<bool> {
    agreed(declarations("trait", name, |it| it.is_marked()))
}

/// The names of the supertraits that its file declares for the trait of this name.
pub fn supertraits(name: &syn::Ident) -> Vec<String> {
    let read = |Declaration { after, below, .. }: Declaration| {
        let text = format!("{after}\n{}", below[..below.len().min(LINES_OF_ATTRIBUTES)].join("\n"));
        let header = syn::parse_str::<syn::ItemTrait>(&format!("trait Any{} {{}}", text.split_once('{')?.0)).ok()?;
        Some(Vec::from_iter(header.supertraits.iter().filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => Some(bound.path.segments.last()?.ident.to_string()),
            _ => None,
        })))
    };
    agreed(declarations("trait", name, read)).flatten().unwrap_or_default()
}
