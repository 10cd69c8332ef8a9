//! The types of enums.
//!
//! An enum is a struct whose first member, `#`, is the position of its variant. The members of all its variants follow
//! side by side, under names such as `Circle.0` and `Rectangle.width`. Those of the other variants always have zero bits,
//! so two values can be compared and ordered word by word.

use std::ops::Range;

use super::Link;
use super::ty::{Kind, Scalar, Struct, Traits, Ty};

impl Ty {
    /// An enum with these names and discriminants, whose variants hold no data.
    pub fn enumeration(name: &'static str, variants: &'static [(&'static str, i64)], traits: Traits) -> Self {
        Self::new(Kind::Struct(Struct { name, members: &["#"], traits, variants }), [Scalar::U32.into()])
    }

    /// This enum with data. `members` and `types` are as for [`Self::structure`], and start with the variant's position.
    pub fn with_data(self, members: &'static [&'static str], types: Vec<Ty>) -> Self {
        let Kind::Struct(info) = self.kind else { unreachable!("an enum is a struct") };
        Self::new(Kind::Struct(Struct { members, ..info }), types)
    }

    /// `Result<value, error>`.
    pub fn result(value: Ty, error: Ty) -> Self {
        let traits = Traits::built_in(None, &["Clone", "Debug", "PartialEq", "PartialOrd", "Ord"]);
        let types = vec![Scalar::U32.into(), value.clone(), error.clone(), value, error];
        Self::enumeration("Result", &[("Ok", 0), ("Err", 1)], traits).with_data(&["#", "Ok.0", "Err.0"], types)
    }

    /// One of an enum's variants, as a constant. Its data, if it has any, is zero.
    pub fn variant(&self, name: &str) -> Option<Link> {
        self.variant_position(name).map(|position| self.variant_at(position))
    }

    /// As [`Self::variant`], by its position.
    pub fn variant_at(&self, position: usize) -> Link {
        let words = (0..self.size()).map(|word| if word == 0 { position as u32 } else { 0 });
        Link::Constant(self.clone(), words.collect())
    }

    /// The names of an enum's variants. Any other type has none.
    pub(super) fn variant_names(&self) -> Vec<String> {
        let Kind::Struct(info) = self.kind else { return Vec::new() };
        info.variants.iter().map(|&(name, _)| name.into()).collect()
    }

    pub(super) fn is_enum(&self) -> bool {
        matches!(self.kind, Kind::Struct(info) if !info.variants.is_empty())
    }

    pub(super) fn variant_position(&self, name: &str) -> Option<usize> {
        let Kind::Struct(info) = self.kind else { return None };
        info.variants.iter().position(|&(variant, _)| variant == name)
    }

    /// The indices of a variant's members or, with no variant, of all the type's parts.
    pub(super) fn parts_of(&self, variant: Option<usize>) -> Range<usize> {
        let (Kind::Struct(info), Some(variant)) = (self.kind, variant) else { return 0..self.parts() };
        let is_own = |name: &&&str| name.split_once('.').is_some_and(|(owner, _)| owner == info.variants[variant].0);
        let first = info.members.iter().take_while(|name| !is_own(name)).count();
        first..first + info.members.iter().filter(is_own).count()
    }

    /// The names of a variant's members or, with no variant, of a struct's.
    pub(super) fn names_in(&self, variant: Option<usize>) -> Vec<&'static str> {
        let Kind::Struct(info) = self.kind else { return Vec::new() };
        info.members[self.parts_of(variant)].iter().filter_map(|name| name.rsplit('.').next()).collect()
    }

    /// As [`Self::member`], for a member of `variant` if there is one.
    pub(super) fn member_in(&self, variant: Option<usize>, name: &str) -> Option<(usize, Ty)> {
        match (self.kind, variant) {
            (Kind::Struct(info), Some(variant)) => self.member(&format!("{}.{name}", info.variants[variant].0)),
            _ => self.member(name),
        }
    }
}
