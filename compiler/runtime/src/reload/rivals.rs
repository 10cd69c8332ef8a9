//! A call that an edit adds may mean a method of a trait that has no `#[func]`, which only rustc can tell.

use std::collections::BTreeSet;

use eddy_syntax::{Callee, ExprKind, Function};

use super::outline::{Decl, Kind, Space, mentions};
use super::sources::{At, Sources};

/// The checker knows which `impl`s of the standard traits a type has.
const STANDARD: [&str; 6] = ["clone", "cmp", "default", "from", "into", "partial_cmp"];

/// The names of the methods and the associated functions that a body calls.
fn called(function: &Function) -> BTreeSet<&str> {
    let names = function.exprs.iter().filter_map(|expr| match &expr.kind {
        ExprKind::Call { callee: Callee::Method(name) | Callee::Associated(_, name, _), .. } => Some(&**name),
        _ => None,
    });
    names.filter(|name| !STANDARD.contains(name)).collect()
}

/// Whether this is a trait, or a member of a trait's `impl`, that has the method `name` and no `#[func]`.
fn is_unmarked_rival(decl: &Decl, name: &str) -> bool {
    match decl.kind {
        Kind::Host => decl.name == name && decl.label.starts_with('<'),
        Kind::Other if decl.spaces == [Space::Type] => {
            !mentions(&decl.text, "func") && decl.text.contains(&format!(" fn {name} "))
        }
        _ => false,
    }
}

impl Sources<'_> {
    /// Why a rebuild must check the calls that `new` has and `built` lacks, if their crate has a rival of one.
    pub fn rival_of_new_call(&mut self, at: At, built: Option<&Function>, new: &Function) -> Option<String> {
        let added = &called(new) - &built.map(called).unwrap_or_default();
        added.first()?;
        let files = self.own_crate(at).and_then(|root| self.files_in(root)).unwrap_or([at.file].into());
        let mut decls = files.into_iter().flat_map(|file| &self.files[file].outline.decls);
        decls.find_map(|decl| {
            let name = added.iter().find(|name| is_unmarked_rival(decl, name))?;
            Some(format!(
                "only rustc can tell whether `{name}` means the one in `{}`, which has no `#[func]`",
                decl.label
            ))
        })
    }
}
