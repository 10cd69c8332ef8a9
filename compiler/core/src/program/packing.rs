//! Where the scalars of an element lie, if some are shorter than 32 bits.
//!
//! The front end, the host and snapshot files see an element *unpacked*, with a 32-bit word for each scalar. In a buffer it is
//! *packed* as a C compiler would lay it out, if that makes it smaller. For example, `(f32, u8, bool, u16)` takes 8 bytes
//! and not 16. Bit fields follow each other closely, but none crosses a multiple of 32 bits.
//!
//! A buffer whose elements are no multiple of four bytes has *short words*, of one or two bytes. Addresses count those.

use crate::ir::Type;
use crate::{DataType, Structure};

/// How the elements of one type are packed.
#[derive(Debug)]
pub struct Packing {
    pub(crate) element: Part,
    /// The place of each word of an unpacked element.
    pub places: Vec<Bits>,
}

/// The bits of an element that hold one of its unpacked words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// The lowest of them, counted from the start of the element.
    pub offset: u32,
    /// Their number.
    pub width: u32,
    /// Whether the highest is copied into the rest of the unpacked word.
    pub is_signed: bool,
}

/// The layout of a type, or of one of its members. Sizes and offsets are in bits.
#[derive(Debug)]
pub(crate) struct Part {
    pub size: u32,
    /// It is 1 for a *loose* part: up to 32 bits of bit fields, which can start anywhere.
    pub alignment: u32,
    /// The words that it has when it is unpacked.
    pub words: u32,
    pub contents: Contents,
}

#[derive(Debug)]
pub(crate) enum Contents {
    /// A scalar of this type, or a half of one.
    Number(Type),
    Array {
        element: Box<Part>,
        stride: u32,
    },
    Members(Vec<(u32, Part)>),
}

impl Packing {
    /// Gives `None` for a type that packing would not make smaller.
    pub fn of(ty: &DataType) -> Option<Self> {
        let mut element = Part::of(ty)?;
        if element.alignment == 1 {
            element.size = element.size.next_power_of_two().max(8);
        }
        (u64::from(element.size) < 32 * u64::from(element.words)).then(|| {
            let mut places = Vec::new();
            element.list(0, &mut places);
            Self { element, places }
        })
    }

    /// The size of an element.
    pub fn bytes(&self) -> u32 {
        self.element.size / 8
    }

    /// The size of a buffer's words: 4, 2 or 1.
    pub fn word_bytes(&self) -> u32 {
        1 << self.bytes().trailing_zeros().min(2)
    }

    /// Whether some word of a buffer holds anything other than exactly one scalar.
    pub fn has_shared_words(&self) -> bool {
        let bits = 8 * self.word_bytes();
        !(0..).zip(&self.places).all(|(word, place)| (place.offset, place.width) == (word * bits, bits))
    }

    /// Packs the `words` of one element into its bytes, which must be zero.
    #[inline]
    pub fn pack(&self, words: &[u32], element: &mut [u8]) {
        for (&Bits { offset, width, .. }, &word) in self.places.iter().zip(words) {
            let bytes = ((word << (32 - width) >> (32 - width)) << (offset % 8)).to_le_bytes();
            let covered = &mut element[offset as usize / 8..(offset + width).div_ceil(8) as usize];
            covered.iter_mut().zip(bytes).for_each(|(byte, new)| *byte |= new);
        }
    }

    /// The inverse of [`Self::pack`].
    #[inline]
    pub fn unpack(&self, element: &[u8], words: &mut [u32]) {
        for (&Bits { offset, width, is_signed }, word) in self.places.iter().zip(words) {
            let covered = &element[offset as usize / 8..(offset + width).div_ceil(8) as usize];
            let bits = covered.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let raised = bits >> (offset % 8) << (32 - width);
            *word = if is_signed { (raised as i32 >> (32 - width)) as u32 } else { raised >> (32 - width) };
        }
    }
}

impl Part {
    /// Gives `None` if the type holds a field or an impossible bit field, or has more bits than a `u32` counts.
    fn of(ty: &DataType) -> Option<Self> {
        match ty.structure {
            Structure::Scalar(scalar) => Some(Self::scalar(scalar)),
            Structure::BitField(scalar, size) => {
                (1..=32).contains(&size).then(|| Self { size, alignment: 1, ..Self::scalar(scalar) })
            }
            Structure::Enum(_) => Some(Self::scalar(Type::U32)),
            Structure::Vector(scalar, length) => Self::scalar(scalar).repeated(length),
            Structure::Matrix(side) => Self::scalar(Type::F32).repeated(side * side),
            Structure::Array(ref element, length) => Self::of(element)?.repeated(length),
            Structure::Members(ref members) => {
                Self::in_order(members.iter().map(|(_, member)| Self::of(member)).collect::<Option<_>>()?)
            }
            Structure::Field(..) => None,
        }
    }

    fn scalar(ty: Type) -> Self {
        let size = if ty == Type::Bool { 8 } else { ty.bits() };
        let word = Self { size: size.min(32), alignment: size.min(32), words: 1, contents: Contents::Number(ty) };
        match ty.is_wide() {
            true => Self { alignment: 64, ..word.repeated(2).expect("that is small") },
            false => word,
        }
    }

    fn repeated(self, length: usize) -> Option<Self> {
        let length = u32::try_from(length).ok()?;
        let (stride, alignment) = match self.alignment {
            _ if self.size.checked_mul(length)? == 0 => (0, 1),
            1 if self.size * length > 32 => (self.size.next_power_of_two(), 32),
            alignment => (self.size, alignment),
        };
        let (size, words) = (stride.checked_mul(length)?.checked_next_multiple_of(alignment)?, self.words * length);
        Some(Self { size, alignment, words, contents: Contents::Array { element: self.into(), stride } })
    }

    fn in_order(parts: Vec<Self>) -> Option<Self> {
        let (mut end, mut members) = (0_u32, Vec::new());
        let mut alignment = parts.iter().map(|part| part.alignment).max().unwrap_or(1);
        let has_loose = parts.iter().any(|part| part.alignment == 1 && part.size > 0);
        for part in parts {
            let crosses = part.alignment == 1 && end % 32 + part.size > 32;
            let offset = end.checked_next_multiple_of(if crosses { 32 } else { part.alignment })?;
            end = offset.checked_add(part.size)?;
            members.push((offset, part));
        }
        // No bit field may cross a word, wherever this part is put.
        if has_loose && (alignment > 1 || end > 32) {
            alignment = alignment.max(end.min(32).next_power_of_two());
        }
        let (size, words) = (end.checked_next_multiple_of(alignment)?, members.iter().map(|(_, it)| it.words).sum());
        Some(Self { size, alignment, words, contents: Contents::Members(members) })
    }

    fn list(&self, offset: u32, places: &mut Vec<Bits>) {
        match self.contents {
            Contents::Number(ty) => places.push(Bits { offset, width: self.size, is_signed: ty.is_signed() }),
            Contents::Array { ref element, stride } => {
                let length = self.words.checked_div(element.words).unwrap_or(0);
                (0..length).for_each(|index| element.list(offset + index * stride, places));
            }
            Contents::Members(ref members) => members.iter().for_each(|(at, part)| part.list(offset + at, places)),
        }
    }

    /// Whether this part, or one inside it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.contents {
                Contents::Number(_) => false,
                Contents::Array { element, .. } => element.any(test),
                Contents::Members(members) => members.iter().any(|(_, part)| part.any(test)),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Type::*;

    fn ty(structure: Structure) -> DataType {
        DataType { name: String::new(), structure }
    }

    fn tuple(members: impl IntoIterator<Item = Structure>) -> Structure {
        Structure::Members(members.into_iter().map(|member| (String::new(), ty(member))).collect())
    }

    /// The bytes of an element and of a word, and the offsets in bits.
    fn packed(structure: Structure) -> Option<(u32, u32, Vec<u32>)> {
        let packing = Packing::of(&ty(structure))?;
        Some((packing.bytes(), packing.word_bytes(), packing.places.iter().map(|place| place.offset).collect()))
    }

    #[test]
    fn scalars_lie_as_in_c() {
        let scalars = |types: &[Type]| packed(tuple(types.iter().map(|&ty| Structure::Scalar(ty))));
        assert_eq!(scalars(&[Bool]), Some((1, 1, vec![0])));
        assert_eq!(scalars(&[U8, U8, I8]), Some((3, 1, vec![0, 8, 16])));
        assert_eq!(scalars(&[U8, F16, U8]), Some((6, 2, vec![0, 16, 32])));
        assert_eq!(scalars(&[F32, U8, Bool, U16]), Some((8, 4, vec![0, 32, 40, 48])));
        assert_eq!(scalars(&[U8, U8, U8, U64]), Some((16, 4, vec![0, 8, 16, 64, 96])));
    }

    #[test]
    fn what_would_not_shrink_is_not_packed() {
        for types in [&[F32, Bool][..], &[U8, F32, I16], &[U8, U8, U64], &[]] {
            assert_eq!(packed(tuple(types.iter().map(|&ty| Structure::Scalar(ty)))), None, "{types:?}");
        }
    }

    #[test]
    fn no_bit_field_crosses_a_word() {
        let bits = |width| Structure::BitField(U32, width);
        let array = |width, length| Structure::Array(ty(bits(width)).into(), length);
        assert_eq!(packed(bits(3)), Some((1, 1, vec![0])));
        assert_eq!(packed(tuple([array(10, 3), bits(2)])), Some((4, 4, vec![0, 10, 20, 30])));
        assert_eq!(packed(tuple([bits(20), bits(13), bits(1)])), Some((8, 4, vec![0, 32, 45])));
        assert_eq!(packed(array(10, 4)), Some((8, 4, vec![0, 16, 32, 48])));
        let mixed = tuple([Structure::Scalar(U8), bits(12)]);
        assert_eq!(packed(tuple([Structure::Scalar(U16), mixed])), Some((8, 4, vec![0, 32, 40])));
    }
}
