//! Refuses allocation and recursion before anything is expanded. rustc would otherwise complain about the link table, in
//! words that do not name the cause, or accept what fails only when the game runs.

use eddy_syntax::parse::{self, name_of};
use syn::visit::{self, Visit};

use crate::source::declarations;
use crate::syntax::is_generic;

/// The standard types that allocate, each with what a kernel can use instead.
const ALLOCATING: [(&[&str], &str); 4] = [
    (&["Vec", "VecDeque", "BinaryHeap"], "use an array, a `ShortList` or a `List`"),
    (&["HashMap", "HashSet", "BTreeMap", "BTreeSet"], "use an array, or a sparse field"),
    (&["String"], "use numbers, and `println!` to show them"),
    (&["Box"], "use the value itself, or a reference"),
];

/// Fails at each use of an allocating type in kernel code, and at each call of a function by itself.
pub fn refuse(item: &syn::Item) -> syn::Result<()> {
    let mut finder = Finder::default();
    match item {
        // A kernel's parameter may have any type if only `host!` uses it, so the signature is left to the link table.
        syn::Item::Fn(function) => {
            finder.own = Some(&function.sig.ident).filter(|name| !is_generic(&function.sig) && !binds(function, name));
            finder.visit_block(&function.block);
        }
        _ => finder.visit_item(item),
    }
    let combine = |mut all: syn::Error, error| {
        all.combine(error);
        all
    };
    finder.errors.into_iter().reduce(combine).map_or(Ok(()), Err)
}

#[derive(Default)]
struct Finder<'a> {
    /// The function's name, where a call of that name is certainly endless recursion.
    own: Option<&'a syn::Ident>,
    errors: Vec<syn::Error>,
}

impl Finder<'_> {
    /// Refuses a path that is written as that of an allocating type, unless the file has a type of that name.
    fn refuse_type(&mut self, path: &syn::Path) {
        let (root, Some(last)) = (&path.segments[0].ident, path.segments.last()) else { return };
        let is_standard =
            root == "std" || path.segments.len() == 1 && !declarations::declares(&["struct", "enum", "type"], root);
        if let Some((_, advice)) =
            ALLOCATING.iter().find(|(names, _)| is_standard && names.iter().any(|it| last.ident == it))
        {
            let message = format!("kernels cannot allocate, so they have no `{}`; {advice}", last.ident);
            self.errors.push(syn::Error::new_spanned(path, message));
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        // A `Vec` or a `Box` with no arguments is a type of the user's.
        if ty.path.segments.last().is_some_and(|last| !last.arguments.is_none() || last.ident == "String") {
            self.refuse_type(&ty.path);
        }
        visit::visit_type_path(self, ty);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func {
            if let Some(own) = self.own.filter(|&own| path.is_ident(own)) {
                self.errors.push(syn::Error::new_spanned(call, eddy_syntax::recursion(&name_of(own))));
            }
            // A `Vec::new(x, y)` or a `Box::new(min, max)` is a function of the user's.
            if let Some((owner, name)) = parse::split_type(path)
                && (name != "new" || call.args.len() == usize::from(parse::ends_in(&owner, "Box")))
                && ["new", "with_capacity", "from_iter", "from"].contains(&&*name)
            {
                self.refuse_type(&owner);
            }
        }
        visit::visit_expr_call(self, call);
    }

    /// A closure may never be called, or its calls may end on a constant.
    fn visit_expr_closure(&mut self, closure: &syn::ExprClosure) {
        let own = self.own.take();
        visit::visit_expr_closure(self, closure);
        self.own = own;
    }

    /// rustc evaluates constants, and a function inside the body may be only for `host!`.
    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        if !matches!(statement, syn::Stmt::Item(_)) {
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_expr_const(&mut self, _: &syn::ExprConst) {}
}

/// Whether anything in a function may give `name` another meaning.
fn binds(function: &syn::ItemFn, name: &syn::Ident) -> bool {
    struct Search<'a>(&'a syn::Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            self.1 |= pat.ident == *self.0;
            visit::visit_pat_ident(self, pat);
        }

        fn visit_item(&mut self, item: &syn::Item) {
            self.1 |= matches!(item, syn::Item::Use(_)) || matches!(item, syn::Item::Fn(it) if it.sig.ident == *self.0);
        }
    }
    let mut search = Search(name, false);
    search.visit_item_fn(function);
    search.1
}
