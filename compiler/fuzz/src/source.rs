//! Turns text into a kernel with no rustc, by resolving the few names that generated kernels use.

use std::sync::{Mutex, MutexGuard, PoisonError};

use eddy_compiler::Options;
use eddy_runtime::__private::{Item, Kernel, Link, type_link};
use eddy_runtime::{Field, Field2, Global};
use eddy_syntax::parse::{self, LinkTarget, Role};

use crate::buffers::{Buffer, Cell, Small};
use crate::tree;

/// An item's links come from a function pointer, which can hold no data. So these functions read them from `CURRENT`.
const LINKS: [fn() -> Vec<Link>; 3] = [links::<0>, links::<1>, links::<2>];
static CURRENT: Mutex<Vec<Function>> = Mutex::new(Vec::new());
/// A lock that is held for as long as `CURRENT` must not change.
static TURN: Mutex<()> = Mutex::new(());

/// A kernel that has been printed and parsed.
pub struct Source {
    /// The helpers, then the kernel.
    functions: Vec<Function>,
    pub buffers: Vec<Buffer>,
}

#[derive(Clone)]
struct Function {
    name: String,
    item: &'static Item,
    /// The last segment of the path of each link.
    links: Vec<String>,
}

impl Source {
    pub fn of(kernel: &tree::Kernel) -> Self {
        Self::parse(&kernel.to_string(), kernel.buffers())
    }

    /// `buffers` are those that [`launch`](crate::launch::launch) is to give the kernel.
    pub fn parse(text: &str, buffers: Vec<Buffer>) -> Self {
        let read = |(item, links): (&syn::Item, _)| {
            let syn::Item::Fn(f) = item else { unreachable!("only functions are printed") };
            let parsed = parse::function(Role::Func, None, &f.attrs, &f.sig, &f.block)?;
            let tree = eddy_syntax::encode(std::slice::from_ref(&parsed.function)).leak();
            let item = Box::leak(Box::new(Item { tree, file: "generated", lines: &[], links }));
            let links = parsed.links.iter().map(|link| name_of(&link.target)).collect();
            Ok(Function { name: parsed.function.name, item, links })
        };
        let functions = syn::parse_file(text).and_then(|file| file.items.iter().zip(LINKS).map(read).collect());
        let functions = functions.unwrap_or_else(|error| panic!("line {}: {error}\n{text}", error.span().start().line));
        Self { functions, buffers }
    }

    /// Gives `launch` a kernel that is not compiled yet. Kernels are statics, so it is never freed.
    pub fn with_kernel<T>(&self, options: Options, launch: impl FnOnce(&'static Kernel) -> T) -> T {
        let _turn = lock(&TURN);
        lock(&CURRENT).clone_from(&self.functions);
        let item = Item { ..*self.functions[self.functions.len() - 1].item };
        launch(Box::leak(Box::new(Kernel::new("generated", item, &[]).with_options(options))))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A short name for the target of a link. For example, `Field<f32>` becomes `Field f32`.
fn name_of(target: &LinkTarget) -> String {
    let path = match target {
        LinkTarget::Type(syn::Type::Path(syn::TypePath { path, .. }))
        | LinkTarget::Callee(path)
        | LinkTarget::Glam(path) => path,
        // This is how `mem::swap` comes, which the library has by its own name.
        LinkTarget::Entry(_) => return "swap".into(),
        LinkTarget::IfConstant(_) | LinkTarget::Resolved(_) => return String::new(),
        _ => unreachable!("generated kernels name only types and functions"),
    };
    let last = &path.segments[path.segments.len() - 1];
    match &last.arguments {
        syn::PathArguments::AngleBracketed(args)
            if let syn::GenericArgument::Type(ty @ syn::Type::Path(_)) = &args.args[0] =>
        {
            format!("{} {}", last.ident, name_of(&LinkTarget::Type(ty.clone())))
        }
        _ => last.ident.to_string(),
    }
}

fn links<const FUNCTION: usize>() -> Vec<Link> {
    let functions = lock(&CURRENT);
    let link = |name: &String| match name.as_str() {
        // No name in a generated pattern is a constant, and no call has a namesake.
        "" => Link::Foreign,
        "bool" => type_link::<bool>(),
        "i8" => type_link::<i8>(),
        "u8" => type_link::<u8>(),
        "i16" => type_link::<i16>(),
        "u16" => type_link::<u16>(),
        "i64" => type_link::<i64>(),
        "u64" => type_link::<u64>(),
        "i32" => type_link::<i32>(),
        "u32" => type_link::<u32>(),
        "usize" => type_link::<usize>(),
        "f32" => type_link::<f32>(),
        "Field i32" => type_link::<Field<i32>>(),
        "Field f32" => type_link::<Field<f32>>(),
        "Field Cell" => type_link::<Field<Cell>>(),
        "Field i8" => type_link::<Field<i8>>(),
        "Field Small" => type_link::<Field<Small>>(),
        "Field2" => type_link::<Field2<(u32, f32)>>(),
        "Global" => type_link::<Global<(i32, u32, f32)>>(),
        _ => match functions.iter().find(|function| function.name == *name) {
            Some(helper) => Link::Function(helper.item),
            None => Link::Library(name.clone().leak()),
        },
    };
    functions[FUNCTION].links.iter().map(link).collect()
}
