//! Spells plain types for snapshot files. Files outlive releases, so a spelling must never change.

use super::ty::{Kind, LangItem, Ty};

impl Ty {
    /// The structure of a plain type. It names members and variants but no types, so a type can be renamed or moved.
    pub fn signature(&self) -> String {
        let list = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
        let members = |variant| {
            let member = |(name, index)| format!("{name}: {}", self.part(index).signature());
            format!("{{{}}}", list(&mut self.names_in(variant).into_iter().zip(self.parts_of(variant)).map(member)))
        };
        match (self.kind, &*self.args) {
            (Kind::Vector, [scalar, length]) => format!("vec{length}<{scalar}>"),
            (Kind::Matrix, [_, size]) => format!("mat{size}<f32>"),
            (Kind::Array, [element, length]) => format!("[{}; {length}]", element.signature()),
            (Kind::Tuple, members) => format!("({})", list(&mut members.iter().map(Self::signature))),
            (Kind::Option, [_, value]) => format!("option<{}>", value.signature()),
            (_, [.., element, most]) if self.is(LangItem::ShortList) => {
                format!("list<{}; {most}>", element.signature())
            }
            (_, [word, bits, fraction @ ..]) if self.is(LangItem::BitField) => {
                format!("bits<{word}; {}>", list(&mut [bits].into_iter().chain(fraction).map(Self::to_string)))
            }
            (Kind::Struct(_), _) if self.is_enum() => {
                let variant = |(position, name)| match self.parts_of(Some(position)).is_empty() {
                    true => name,
                    false => format!("{name} {}", members(Some(position))),
                };
                format!("enum {{{}}}", list(&mut self.variant_names().into_iter().enumerate().map(variant)))
            }
            (Kind::Struct(_), _) => members(None),
            _ => self.to_string(),
        }
    }
}
