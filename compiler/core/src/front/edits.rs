//! What hot reload needs from the front end: replacing functions whose source has changed, and resolving the constants
//! and the generic structs that they name.

use super::check::check;
use super::definition::Definitions;
use super::marks::View;
use super::ty::Kind;
use super::{Instantiation, Item, Link, Method, Ty, lower};
use crate::Error;

/// The changes to the source since the build. A compilation asks about every function that it depends on.
pub trait Edits {
    /// The new version of a function, if it has changed.
    fn replacement(&self, item: &'static Item) -> Option<&Replacement>;

    /// The methods of this name that have been added since the build.
    fn added_methods(&self, name: &str) -> Vec<&'static Method>;
}

/// An [`Item`] that is made at run time.
pub struct Replacement {
    /// The syntax tree, encoded.
    pub tree: Vec<u8>,
    /// What each of the tree's links means.
    pub links: Vec<Link>,
    /// Whether rustc has never seen this code. That is false for a function that has only moved in its file.
    pub is_unchecked: bool,
    /// The path of the source file.
    pub file: &'static str,
    /// The source lines that errors can point at, by number.
    pub lines: &'static [(u32, &'static str)],
}

/// Infers the types of a function without compiling a kernel. A generic function is skipped, since it needs a caller.
pub fn check_alone(item: &'static Item, methods: &[&'static Method], edits: &dyn Edits) -> Result<(), Error> {
    let mut definitions = Definitions::new(methods, Some(edits));
    let definition = definitions.item(item);
    if definition.ast.generics.is_empty() { check(&mut definitions, definition, Vec::new()).map(drop) } else { Ok(()) }
}

/// A placeholder item, which [`evaluate`] replaces by the function of a constant.
static CONSTANT: Item = Item { tree: &[], file: "", lines: &[], links: Vec::new };

impl Edits for Replacement {
    fn replacement(&self, item: &'static Item) -> Option<&Replacement> {
        std::ptr::eq(item, &CONSTANT).then_some(self)
    }

    fn added_methods(&self, _: &str) -> Vec<&'static Method> {
        Vec::new()
    }
}

/// The constant that a function of no parameters returns, if it folds to one.
pub fn evaluate(function: Replacement, methods: &[&'static Method]) -> Result<Option<Link>, Error> {
    let mut definitions = Definitions::new(methods, Some(&function));
    let definition = definitions.item(&CONSTANT);
    let ty = check(&mut definitions, definition, Vec::new())?.result.seen_as(View::Concrete);
    if !ty.is_plain() {
        return Ok(None);
    }
    let lowered = lower(&CONSTANT, methods, Instantiation { edits: Some(&function), ..Instantiation::default() })?;
    if let Some(site) = lowered.sites.first() {
        return Err(site.location.error(format!("this constant cannot be evaluated: {}", site.text.join("_"))));
    }
    let words = lowered.function.body.yields.iter().map(|value| Some(value.constant()?.bits as u32));
    Ok(words.collect::<Option<_>>().map(|words| Link::Constant(ty, words)))
}

/// The generic struct that has this full name, with these arguments, if there is one and it takes them.
pub fn instantiate(name: &str, generics: Vec<Ty>, methods: &[&'static Method]) -> Option<Ty> {
    let mut definitions = Definitions::new(methods, None);
    let templates = definitions.associated(&eddy_syntax::Associated::Struct.key(name.rsplit("::").next()?));
    let mut named = templates.iter().filter_map(|template| match template.links.last()? {
        Link::Type(Ty { kind: kind @ Kind::Struct(info), .. }) if info.name == name => Some((template.clone(), *kind)),
        _ => None,
    });
    let (template, kind) = named.next().filter(|_| named.next().is_none())?;
    let is_fit = |(declared, given): (&eddy_syntax::Generic, &Ty)| declared.ty.is_some() == given.is_number();
    let declared = &template.ast.generics;
    (declared.len() == generics.len() && declared.iter().zip(&generics).all(is_fit)).then_some(())?;
    let members = check(&mut definitions, template, generics.clone()).ok()?.params;
    Some(Ty::new(kind, [members, generics].concat()).seen_as(View::Concrete))
}

impl Ty {
    /// The generic struct that this type is an instance of, without its arguments.
    pub fn template(&self) -> Option<Link> {
        if let Kind::Struct(info) = self.kind { Some(Link::Template(info.name)) } else { None }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number(_))
    }
}
