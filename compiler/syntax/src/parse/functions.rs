//! Parses the `fn` items inside a body. Such a function sees no outer variable, so each use of its name is read as a
//! closure with the function's parameters and body.

use quote::ToTokens;
use syn::visit::Visit;

use super::*;

impl Parser {
    /// The closure that `name` stands for, if it means a function inside the body.
    pub(super) fn inner_function(&mut self, name: &syn::Ident) -> Result<Option<ExprKind>> {
        let Some((depth, function)) = self.find_inner(name) else { return Ok(None) };
        let (function, key) = (function.clone(), (name_of(name), depth));
        let sig = &function.sig;
        refuse_qualifiers(sig)?;
        if self.inner_functions.contains(&key) {
            return Err(Error::new_spanned(name, recursion(&key.0)));
        } else if sig.generics.params.len() > sig.generics.lifetimes().count() {
            let message = "a function inside kernel code cannot be generic; move it out, and put `#[func]` on it";
            return Err(Error::new_spanned(&sig.generics, message));
        }
        self.inner_functions.push(key);
        let (items, role) = (self.items.split_off(depth), std::mem::replace(&mut self.role, Role::Func));
        let outer = (std::mem::take(&mut self.visible), std::mem::take(&mut self.targets));
        let generics = std::mem::take(&mut self.generics);
        let closure = self.as_closure(sig, &function.block)?;
        (self.visible, self.targets) = outer;
        (self.generics, self.role) = (generics, role);
        self.items.extend(items);
        self.inner_functions.pop();
        Ok(Some(closure))
    }

    /// The function inside the body that `name` means, and the number of blocks around it.
    pub(super) fn find_inner(&self, name: &syn::Ident) -> Option<(usize, &syn::ItemFn)> {
        let variable = self.visible.iter().rev().find(|(visible, ..)| name_of(visible) == name_of(name));
        let blocks = self.items.iter().enumerate().skip(variable.map_or(0, |&(.., depth)| depth)).rev();
        let mut items = blocks.flat_map(|(index, items)| items.iter().map(move |item| (index + 1, item)));
        items.find_map(|(depth, item)| match item {
            syn::Item::Fn(function) if function.sig.ident == *name => Some(Some((depth, function))),
            syn::Item::Const(constant) if constant.ident == *name => Some(None),
            syn::Item::Use(import) if imports(&import.tree, name) => Some(None),
            _ => None,
        })?
    }

    /// The items that a link sees. A constant can call a `const fn`, and only a `host!` can call any other function.
    pub(super) fn scopes_of(&self, target: &LinkTarget) -> Vec<Vec<syn::Item>> {
        let mut names = pat::Names::default();
        if let LinkTarget::Host(expr) = target {
            names.visit_expr(expr);
        }
        let calls_one = names.used.iter().any(|name| self.find_inner(name).is_some());
        let is_seen =
            |item: &&syn::Item| !matches!(item, syn::Item::Fn(it) if it.sig.constness.is_none() && !calls_one);
        let scopes = self.items.iter().map(|items| Vec::from_iter(items.iter().filter(is_seen).cloned()));
        scopes.filter(|items| !items.is_empty()).collect()
    }
}

/// Whether a `use` brings in `name`, other than by a glob.
fn imports(tree: &syn::UseTree, name: &syn::Ident) -> bool {
    match tree {
        syn::UseTree::Path(path) => imports(&path.tree, name),
        syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { rename: ident, .. }) => {
            ident == name
        }
        syn::UseTree::Group(group) => group.items.iter().any(|tree| imports(tree, name)),
        syn::UseTree::Glob(_) => false,
    }
}

pub(super) fn refuse_qualifiers(sig: &syn::Signature) -> Result<()> {
    let qualifier = sig.asyncness.map(ToTokens::into_token_stream).or(sig.unsafety.map(ToTokens::into_token_stream));
    qualifier.map_or(Ok(()), |word| Err(Error::new_spanned(&word, format!("kernel code cannot be `{word}`"))))
}
