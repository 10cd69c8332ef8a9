//! The functions that kernels can call, and how the checker finds them.
//!
//! A free function is reached through the link table of its caller. Methods are found by name, in a registry that holds
//! the members of all `#[func]` blocks and of the built-in library.

use std::sync::{Arc, OnceLock};

use eddy_syntax::{Function, Span};
use rustc_hash::FxHashMap;

use super::check::recovery::Recovery;
use super::{Edits, Replacement, Ty};
use crate::Location;

/// A function as `#[kernel]` or `#[func]` stores it in a static. `Definition` is its decoded form.
pub struct Item {
    /// The syntax tree, encoded.
    pub tree: &'static [u8],
    /// The path of the source file.
    pub file: &'static str,
    /// The number and the text of each source line that an error can point at, sorted by number.
    pub lines: &'static [(u32, &'static str)],
    /// The link table: what rustc has resolved each of the tree's links to.
    pub links: fn() -> Vec<Link>,
}

/// What a name in a function means.
#[derive(Clone)]
pub enum Link {
    /// A type.
    Type(Ty),
    /// A generic struct, by its path as written, whose arguments are to be inferred. In a constant's place it is a
    /// variant of a generic enum.
    Template(&'static str),
    /// Something that kernels do not know: the type of an ignored parameter, a name that is not a constant, or a
    /// function that rustc could not name.
    Foreign,
    /// A constant that holds this `usize`, which is too large for a kernel.
    Oversized(usize),
    /// The function that rustc has resolved a called path to, by its full name as `type_name` gives it.
    Resolved(&'static str),
    /// A constant and its words. A 64-bit number has two, the low one first.
    Constant(Ty, Vec<u32>),
    /// A `#[func]` or a kernel.
    Function(&'static Item),
    /// A free function of the built-in library.
    Library(&'static str),
}

/// An entry of the registry: a member of a `#[func] impl` block or trait.
///
/// Associated types and constants are stored as functions too. Each trait and each `impl` of a trait also gets a
/// *marker*, an entry with an empty function, which records that it exists and carries its [`Facts`].
pub struct Method {
    /// The key in the registry. For a function it is the name, and `eddy_syntax::Associated::key` makes the others.
    pub name: &'static str,
    /// The kind of block that the member is in.
    pub origin: Origin,
    /// The function.
    pub item: Item,
    /// What rustc knows about the member's type and trait.
    pub facts: fn() -> Facts,
}

/// What rustc and the macros have found out about an entry of the registry. The checker sees only code with `#[func]`,
/// so it needs these facts to notice when Rust would resolve a call to other code. `macros/src/facts.rs` fills them in.
#[derive(Clone, Copy)]
pub struct Facts {
    /// The member's full name, as `type_name` gives it, unless it is generic.
    pub path: Option<&'static str>,
    /// Whether the `Self` type has an inherent member with a given name, which would hide the trait's. It answers for
    /// the member's own name, or in the marker of an `impl` for the names of the trait's default members. In the marker
    /// of a trait it says instead whether the trait declares a function of that name.
    pub has_member: fn(&str) -> bool,
    /// Whether the trait is also implemented with `i32` or `f64` in the place of this `impl`'s number type. rustc would
    /// then give a literal such as `2` that default type, so the checker must not infer its type from this `impl`.
    pub yields_literals: bool,
    /// Whether an `impl` without `#[func]` has this member too, and only bounds or a trait's path tell the two apart.
    pub has_double: bool,
    /// In the marker of an `impl`, the supertraits of its trait, if the trait is declared in the same file.
    pub supertraits: &'static [&'static str],
}

impl Default for Facts {
    fn default() -> Self {
        Self { path: None, has_member: |_| false, yields_literals: false, has_double: false, supertraits: &[] }
    }
}

/// The trait in a function's full name, such as `core::ops::arith::Mul` in `<f32 as core::ops::arith::Mul<S>>::mul`.
pub fn trait_in(path: &str) -> Option<&str> {
    let mut depth = 0;
    let (start, _) = path.strip_prefix('<')?.char_indices().find(|&(index, c)| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0 && path[index + 1..].starts_with(" as ")
    })?;
    path[start + "< as ".len()..].split(['<', '>']).next()
}

/// Where a function is defined. Among methods of one name, rustc prefers the earlier origin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A free function, or an inherent `impl` block.
    User,
    /// The built-in library.
    Library,
    /// One of Eddy's traits. They are in its prelude, so they are taken to be in scope.
    EddyTrait,
    /// An `impl` of another trait.
    UserTrait,
    /// A trait's default method, for the types that do not override it.
    Provided,
}

/// A decoded function.
pub struct Definition {
    pub ast: Function,
    pub links: Vec<Link>,
    pub origin: Origin,
    pub facts: Facts,
    /// Whether the function was hot-reloaded, so that rustc has never seen it.
    pub is_unchecked: bool,
    /// Whether the function is one that an extension adds to the library.
    pub is_extension: bool,
    file: &'static str,
    lines: &'static [(u32, &'static str)],
}

impl Definition {
    pub fn of_library(ast: Function) -> Self {
        let (links, origin, facts, file) = (Vec::new(), Origin::Library, Facts::default(), "Eddy's library");
        Self { ast, links, origin, facts, is_unchecked: false, is_extension: false, file, lines: &[] }
    }

    /// Whether the function belongs to one of `traits`.
    pub fn is_in(&self, traits: &[String]) -> bool {
        self.ast.implements.as_ref().is_some_and(|name| traits.contains(name))
    }

    /// Whether the function belongs to an `impl` of the standard library's trait `name`.
    pub fn is_standard(&self, name: &str) -> bool {
        match self.facts.path.and_then(trait_in) {
            Some(path) => path.starts_with("core::") && path.rsplit("::").next() == Some(name),
            None => self.ast.implements.as_deref() == Some(name),
        }
    }

    /// The file, the position and the line's text for a span in this function, as an error shows them.
    pub fn location(&self, Span { line, column }: Span) -> Location {
        let text =
            self.lines.binary_search_by_key(&line, |&(number, _)| number).map_or("", |found| self.lines[found].1);
        Location { file: self.file.into(), line, column, text: text.into() }
    }
}

/// Each name in the built-in library, sorted, with the encoded functions of that name. `build.rs` writes this table.
const LIBRARY: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// The library's functions of one name. They are decoded when a kernel first uses that name, since decoding the whole
/// library would take milliseconds.
fn library_entry(index: usize) -> impl Iterator<Item = Arc<Definition>> {
    static DECODED: [OnceLock<Vec<Arc<Definition>>>; LIBRARY.len()] = [const { OnceLock::new() }; LIBRARY.len()];
    let define = Definition::of_library;
    let decode = || eddy_syntax::decode(LIBRARY[index].1).into_iter().map(define).map(Arc::new).collect();
    DECODED[index].get_or_init(decode).iter().cloned()
}

/// Decodes each of the user's functions once, when a kernel first names it.
pub struct Definitions<'a> {
    /// The registry.
    methods: &'a [&'static Method],
    /// The functions that hot reload has replaced or added, if there are any.
    edits: Option<&'a dyn Edits>,
    decoded: FxHashMap<*const Item, Arc<Definition>>,
    /// A cache for [`Self::associated`].
    found: FxHashMap<String, Vec<Arc<Definition>>>,
    /// Where the checker notes errors, if it is to go on after them.
    pub recovery: Option<Recovery>,
}

impl<'a> Definitions<'a> {
    pub fn new(methods: &'a [&'static Method], edits: Option<&'a dyn Edits>) -> Self {
        Self { methods, edits, decoded: FxHashMap::default(), found: FxHashMap::default(), recovery: None }
    }

    /// The definition of a kernel or a free function.
    pub fn item(&mut self, item: &'static Item) -> Arc<Definition> {
        self.decode(item, Origin::User, Facts::default)
    }

    fn decode(&mut self, item: &'static Item, origin: Origin, facts: fn() -> Facts) -> Arc<Definition> {
        let decode = || {
            let (tree, links, is_unchecked, file, lines) = match self.edits.and_then(|edits| edits.replacement(item)) {
                Some(Replacement { tree, links, is_unchecked, file, lines }) => {
                    (&**tree, links.clone(), *is_unchecked, *file, *lines)
                }
                None => (item.tree, (item.links)(), false, item.file, item.lines),
            };
            let mut ast = eddy_syntax::decode(tree).swap_remove(0);
            // A lone name in a pattern may be a new variable or a constant, and only the link table tells which.
            ast.settle_names(|link| !matches!(links[link.index()], Link::Foreign));
            Arc::new(Definition { ast, links, origin, facts: facts(), is_unchecked, is_extension: false, file, lines })
        };
        self.decoded.entry(item).or_insert_with(decode).clone()
    }

    /// Whether any function that has been decoded so far was hot-reloaded.
    pub fn has_unchecked(&self) -> bool {
        self.decoded.values().any(|definition| definition.is_unchecked)
    }

    /// The library's functions of this name, free or not.
    pub fn library(name: &str) -> impl Iterator<Item = Arc<Definition>> {
        let built_in = LIBRARY.binary_search_by_key(&name, |&(name, _)| name).into_iter().flat_map(library_entry);
        built_in.chain(super::extension::functions(name))
    }

    pub fn whole_library() -> impl Iterator<Item = Arc<Definition>> {
        (0..LIBRARY.len()).flat_map(library_entry)
    }

    /// Every method and associated function of this name, of any type.
    pub fn associated(&mut self, name: &str) -> Vec<Arc<Definition>> {
        if let Some(found) = self.found.get(name) {
            return found.clone();
        }
        let added = self.edits.map_or(Vec::new(), |edits| edits.added_methods(name));
        let users = self.methods.iter().filter(|method| method.name == name).chain(&added);
        let users = users.map(|m| self.decode(&m.item, m.origin, m.facts));
        let found =
            Vec::from_iter(users.chain(Self::library(name).filter(|definition| definition.ast.owner.is_some())));
        self.found.insert(name.to_owned(), found.clone());
        found
    }
}
