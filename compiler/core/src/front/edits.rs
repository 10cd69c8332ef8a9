//! Source that has changed since the build, and what resolving its names takes.

use super::check::check;
use super::definition::Definitions;
use super::marks::View;
use super::ty::Kind;
use super::{Item, Link, Method, Ty, lower};
use crate::{Error, Instantiation};

/// What stands in for the functions that were built. A compilation asks about all that it depends on.
pub trait Edits {
    /// What a function has become, if it has changed.
    fn replacement(&self, item: &'static Item) -> Option<&Replacement>;

    /// The methods of this name that the build lacks.
    fn added_methods(&self, name: &str) -> Vec<&'static Method>;
}

/// An [`Item`] that is made at run time.
pub struct Replacement {
    /// Its syntax tree, encoded.
    pub tree: Vec<u8>,
    /// What each of the tree's links means.
    pub links: Vec<Link>,
    /// Whether rustc has never seen it. A function that has only moved is not.
    pub is_unchecked: bool,
    /// Its source file.
    pub file: &'static str,
    /// The source lines that errors can point at, by number.
    pub lines: &'static [(u32, &'static str)],
}

/// Infers the types of a function, unless only a caller can say what they are.
pub fn check_alone(item: &'static Item, methods: &[&'static Method], edits: &dyn Edits) -> Result<(), Error> {
    let mut definitions = Definitions::edited(methods, Some(edits));
    let definition = definitions.item(item);
    if definition.ast.generics.is_empty() { check(&mut definitions, definition, Vec::new()).map(drop) } else { Ok(()) }
}

/// What the function of [`evaluate`] replaces.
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
    let mut definitions = Definitions::edited(methods, Some(&function));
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
    let mut definitions = Definitions::new(methods);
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
    /// One of an enum's variants, as a constant.
    pub fn variant(&self, name: &str) -> Option<Link> {
        let Kind::Struct(info) = self.kind else { return None };
        let position = info.variants.iter().position(|&(variant, _)| variant == name)?;
        Some(Link::Constant(self.clone(), vec![position as u32]))
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number(_))
    }
}
