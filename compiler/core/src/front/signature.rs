//! Spells plain types for snapshot files. Files outlive releases, so a spelling must never change.

use super::ty::{Kind, LangItem, Ty};

impl Ty {
    /// The structure of a plain type. It names members and variants but no types, so a type can be renamed or moved.
    pub fn signature(&self) -> String {
        let list = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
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
            (Kind::Struct(info), _) if !info.variants.is_empty() => {
                format!("enum {{{}}}", list(&mut info.variants.iter().map(|&(name, _)| name.into())))
            }
            (Kind::Struct(info), types) => {
                let member = |(name, ty): (&&str, &Ty)| format!("{name}: {}", ty.signature());
                format!("{{{}}}", list(&mut info.members.iter().zip(types).map(member)))
            }
            _ => self.to_string(),
        }
    }
}
