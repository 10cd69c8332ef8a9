//! The members of a file's `impl` blocks that have no `#[func]`, for the cases in which rustc cannot be asked about them.

use std::cell::RefCell;

use eddy_syntax::parse::name_of;
use quote::ToTokens;
use syn::visit::{self, Visit};

use crate::links::mentions;
use crate::source;

/// What tells the methods of `impl` blocks apart, as far as their text shows.
#[derive(Clone)]
pub struct Method {
    name: String,
    /// The type without its path and its arguments, and the whole of it.
    family: String,
    owner: String,
    /// The trait without its path.
    implemented: Option<String>,
}

thread_local! {
    /// The text that was parsed last, and its methods without `#[func]`.
    static LAST: RefCell<(String, Vec<Method>)> = RefCell::default();
}

impl Method {
    pub fn new(block: &syn::ItemImpl, name: &syn::Ident) -> Self {
        let text = |tokens: &dyn ToTokens| tokens.to_token_stream().to_string().replace(char::is_whitespace, "");
        let last = if let syn::Type::Path(ty) = &*block.self_ty { ty.path.segments.last() } else { None };
        let owner = last.map_or_else(|| text(&block.self_ty), |last| text(last));
        Self {
            name: name_of(name),
            family: last.map_or(owner.clone(), |last| name_of(&last.ident)),
            owner,
            implemented: block.trait_.as_ref().map(|(_, path, _)| text(&path.segments.last())),
        }
    }

    /// Those without `#[func]` in the file of `name` that have this method's name, for a type of the same family.
    fn rivals(&self, name: &syn::Ident) -> Vec<Method> {
        if source::count_functions(name) < 2 {
            return Vec::new();
        }
        let text = source::with_lines(name.span(), |lines| lines.join("\n"));
        LAST.with_borrow_mut(|(last, methods)| {
            if *last != text {
                methods.clear();
                syn::parse_file(&text).iter().for_each(|file| Unmarked(methods).visit_file(file));
                *last = text;
            }
            methods.iter().filter(|it| (&it.name, &it.family) == (&self.name, &self.family)).cloned().collect()
        })
    }

    /// Whether a call that names no trait may mean a rival: the type's own, or if the method `is_generic` another trait's.
    /// `is_open` says that the block is for a whole family of types.
    pub fn may_be_hidden(&self, name: &syn::Ident, is_open: bool, is_generic: bool) -> bool {
        let is_other_trait = |rival: &Method| is_generic && rival.implemented != self.implemented;
        let fits = |rival: &Method| rival.owner == self.owner || is_open && rival.implemented.is_none();
        self.rivals(name).iter().any(|rival| fits(rival) && (rival.implemented.is_none() || is_other_trait(rival)))
    }

    /// Whether any call may mean a rival. That is one in a trait of the same name, or for a type that misses some bounds.
    pub fn has_double(&self, name: &syn::Ident, is_bounded: bool) -> bool {
        let is_double = |rival: &Method| is_bounded || rival.owner == self.owner && self.implemented.is_some();
        self.rivals(name).iter().any(|rival| rival.implemented == self.implemented && is_double(rival))
    }
}

struct Unmarked<'a>(&'a mut Vec<Method>);

impl Visit<'_> for Unmarked<'_> {
    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let is_plain = |attr: &syn::Attribute| {
            attr.path().is_ident("doc")
                || !["func", "cfg"].iter().any(|name| mentions(attr.meta.to_token_stream(), name))
        };
        for item in block.items.iter().filter(|_| block.attrs.iter().all(is_plain)) {
            if let syn::ImplItem::Fn(function) = item
                && function.attrs.iter().all(is_plain)
            {
                self.0.push(Method::new(block, &function.sig.ident));
            }
        }
        visit::visit_item_impl(self, block);
    }
}
