//! A function without `#[func]` that hides an imported one which has it.
//!
//! A callee is linked through its companion type, and such a function leaves that type visible. rustc names the real
//! callee only outside generic code, so there the source file is searched for it.

use quote::ToTokens;
use syn::visit::{self, Visit};

use crate::links::mentions;
use crate::source;

/// What stands in the place of the callee while its file is parsed, since those tokens have no positions.
const MARK: &str = "__eddy_callee";

/// Whether the nearest declaration of `callee` in the scopes around it is a function without `#[func]`.
pub fn is_unmarked_here(callee: &syn::Ident) -> bool {
    let (name, start) = (callee.to_string(), callee.span().start());
    let marked_file = |lines: &[String]| {
        let mut lines = lines.to_vec();
        let line = lines.get_mut(start.line.checked_sub(1)?)?;
        let (offset, _) = line.char_indices().nth(start.column)?;
        *line = format!("{}{MARK}{}", &line[..offset], line[offset..].strip_prefix(&name)?);
        syn::parse_file(&lines.join("\n")).ok()
    };
    let file = source::declares_unmarked(callee).then(|| source::with_lines(callee.span(), marked_file)).flatten();
    file.is_some_and(|file| {
        let mut search = Search { name: &name, modules: Vec::new(), is_unmarked: false, found: false };
        // The first visit finds the modules, which an import may name before they are declared.
        search.enter(&file.items, false, |search| visit::visit_file(search, &file));
        search.enter(&file.items, false, |search| visit::visit_file(search, &file));
        search.found
    })
}

struct Search<'a> {
    name: &'a str,
    /// The inline modules in which the name means a function without `#[func]`.
    modules: Vec<String>,
    /// What the name means in the scope that is being visited.
    is_unmarked: bool,
    found: bool,
}

impl Search<'_> {
    /// Visits a scope that declares `items`, and that otherwise has the meaning `outer`.
    fn enter<'i>(
        &mut self,
        items: impl IntoIterator<Item = &'i syn::Item>,
        outer: bool,
        visit: impl FnOnce(&mut Self),
    ) {
        let is_harmless = |attr: &syn::Attribute| {
            let path = attr.meta.to_token_stream();
            !["func", "kernel", "cfg"].iter().any(|name| mentions(path.clone(), name))
        };
        let own = items.into_iter().find_map(|item| match item {
            syn::Item::Fn(function) if function.sig.ident == self.name => Some(function.attrs.iter().all(is_harmless)),
            syn::Item::Use(import) if mentions(import.tree.to_token_stream(), self.name) => {
                Some(self.modules.iter().any(|module| mentions(import.tree.to_token_stream(), module)))
            }
            _ => None,
        });
        let before = std::mem::replace(&mut self.is_unmarked, own.unwrap_or(outer));
        visit(self);
        self.is_unmarked = before;
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let items = module.content.iter().flat_map(|(_, items)| items);
        self.enter(items, false, |search| {
            search.modules.extend(search.is_unmarked.then(|| module.ident.to_string()));
            visit::visit_item_mod(search, module);
        });
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let items = block.stmts.iter().filter_map(|it| if let syn::Stmt::Item(item) = it { Some(item) } else { None });
        self.enter(items, self.is_unmarked, |search| visit::visit_block(search, block));
    }

    fn visit_ident(&mut self, ident: &syn::Ident) {
        self.found |= self.is_unmarked && ident == MARK;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.found |= self.is_unmarked && mentions(call.tokens.clone(), MARK);
    }
}
