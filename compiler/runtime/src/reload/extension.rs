//! The names of the extension, for hot reload. An item's path is `extension::` and its name.

use eddy_compiler::front::{Link, Ty};
use extension::names::*;

use crate::KernelArg;
use crate::data::extension::named;
use crate::links::constant_link;

/// The path of the module or the item that the extension knows under `name`, in the module `outer`.
pub fn inside(outer: &str, name: &str) -> Option<String> {
    let item = || extension::declares(outer, name).then(|| format!("extension::{name}"));
    extension::module(outer, name).map(String::from).or_else(item)
}

/// The link of a type or a free function.
pub fn link(name: &str) -> Option<Link> {
    let function = || extension::LIBRARY.iter().find(|&&(known, _)| known == name).map(|(name, _)| Link::Library(name));
    named(name).map(Link::Type).or_else(function)
}

macro_rules! constants {
    ($($ty:ident: $($constant:ident)*;)*) => {
        /// A constant of one of the types.
        pub fn associated(ty: &Ty, name: &str) -> Option<Link> {
            $($(if name == stringify!($constant) && *ty == $ty::ty() {
                return Some(constant_link($ty::$constant));
            })*)*
            None
        }
    };
}

extension::constants!(constants);
