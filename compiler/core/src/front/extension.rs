//! An *extension* adds the types of another crate to the built-in library, with their methods. A game engine's plugin
//! has one for the engine's transforms and shapes.
//!
//! Its types are ordinary structs to the checker. Its functions are written as those of the built-in library are, and
//! are found beside them.

use std::sync::{Arc, OnceLock};

use eddy_syntax::{Function, LinkId, Type};

use super::definition::Definition;
use super::ty::Kind;
use super::{LangItem, Link, Traits, Ty};

/// The tables of an extension.
pub struct Extension {
    /// Each name, sorted, with the encoded functions of that name.
    pub functions: &'static [(&'static str, &'static [u8])],
    /// The type that those functions mean by a name.
    pub named: fn(&str) -> Option<Ty>,
    /// The crates that declare its types and traits.
    pub crates: &'static [&'static str],
}

/// The program's extension, and for each of its names the functions, once a kernel has used that name.
struct Installed(Extension, Box<[OnceLock<Vec<Arc<Definition>>>]>);

static INSTALLED: OnceLock<Installed> = OnceLock::new();

impl Extension {
    /// Makes this the program's extension, unless it has one.
    pub fn install(self) {
        let count = self.functions.len();
        INSTALLED.get_or_init(|| Installed(self, (0..count).map(|_| OnceLock::new()).collect()));
    }
}

/// The extension's functions of this name, free or not.
pub(super) fn functions(name: &str) -> impl Iterator<Item = Arc<Definition>> + use<> {
    let found = INSTALLED.get().and_then(|Installed(extension, decoded)| {
        let index = extension.functions.binary_search_by_key(&name, |&(name, _)| name).ok()?;
        let decode = || eddy_syntax::decode(extension.functions[index].1).into_iter().map(define).collect();
        Some(decoded[index].get_or_init(decode))
    });
    found.into_iter().flatten().cloned()
}

pub(super) fn all_functions() -> impl Iterator<Item = Arc<Definition>> {
    INSTALLED.get().into_iter().flat_map(|installed| installed.0.functions).flat_map(|(name, _)| functions(name))
}

/// Resolves the `Self` type here, once, since every call of a common name such as `new` is matched against it.
fn define(mut ast: Function) -> Arc<Definition> {
    let owner = if let Some(Type::Named(name, _)) = &ast.owner { Ty::glam(name) } else { None };
    if owner.is_some() {
        ast.owner = Some(Type::Link(LinkId(0)));
    }
    let mut definition = Definition::of_library(ast);
    (definition.links, definition.is_extension) = (Vec::from_iter(owner.map(Link::Type)), true);
    Arc::new(definition)
}

pub(super) fn named(name: &str) -> Option<Ty> {
    (INSTALLED.get()?.0.named)(name)
}

/// Whether the full name of a type, a trait or a function is in one of the extension's crates.
pub(super) fn declares(path: &str) -> bool {
    let root = path.split("::").next().unwrap_or_default();
    INSTALLED.get().is_some_and(|installed| installed.0.crates.contains(&root))
}

impl Ty {
    /// A struct of an extension, whose members have the types in the tuple `types`. A *wrapper* dereferences to its one
    /// member.
    pub fn of_extension(
        name: &'static str,
        members: &'static [&'static str],
        types: &Ty,
        default: Option<fn() -> Vec<u32>>,
        derives: &'static [&'static str],
        is_wrapper: bool,
    ) -> Self {
        let traits =
            Traits { lang_item: is_wrapper.then_some(LangItem::Wrapper), ..Traits::built_in(default, derives) };
        Self::structure(name, members, types.args.to_vec(), traits)
    }

    /// An enum of an extension, whose variants hold no data.
    pub fn enum_of_extension(
        name: &'static str,
        variants: &'static [(&'static str, i64)],
        derives: &'static [&'static str],
    ) -> Self {
        Self::enumeration(name, variants, Traits::built_in(None, derives))
    }

    pub(super) fn is_of_extension(&self) -> bool {
        matches!(self.kind, Kind::Struct(info) if declares(info.name))
    }

    /// What a wrapper dereferences to, or any other type itself. The two have the same leaves, and so the same place.
    pub(super) fn unwrapped(&self) -> &Ty {
        if self.is(LangItem::Wrapper) { self.inner() } else { self }
    }
}
