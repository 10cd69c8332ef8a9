//! The fields that a generated kernel can take as arguments, and the members of their elements.

use eddy_runtime::Element;

use crate::ty::Ty;

/// The element of `cells`.
#[derive(Element, Clone, Copy)]
pub struct Cell {
    key: i32,
    mass: f32,
    bits: u32,
    live: bool,
    tiny: i8,
    short: u16,
    slots: [i32; 3],
}

/// The element of `smalls`. It takes three words of 16 bits, two of which are shared.
#[derive(Element, Clone, Copy)]
pub struct Small {
    short: i16,
    live: bool,
    slots: [u8; 3],
}

/// A field or a `Global`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Buffer {
    Ints,
    Floats,
    Cells,
    Grid,
    Total,
    Bytes,
    Smalls,
}

/// One member of each element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    pub buffer: Buffer,
    pub member: &'static str,
    pub ty: Ty,
    /// The member's first word in the element.
    pub word: usize,
    /// The member's number of words, which is more than one for an array.
    pub words: usize,
}

impl Buffer {
    pub const ALL: [Self; 7] =
        [Self::Ints, Self::Floats, Self::Cells, Self::Grid, Self::Total, Self::Bytes, Self::Smalls];

    /// Whether its words are shorter than 32 bits.
    pub fn is_small(self) -> bool {
        matches!(self, Self::Bytes | Self::Smalls)
    }

    /// The name and the type of the kernel's parameter for this buffer.
    pub fn parameter(self) -> (&'static str, &'static str) {
        match self {
            Self::Ints => ("ints", "Field<i32>"),
            Self::Floats => ("floats", "Field<f32>"),
            Self::Cells => ("cells", "Field<Cell>"),
            Self::Grid => ("grid", "Field2<(u32, f32)>"),
            Self::Total => ("total", "Global<(i32, u32, f32)>"),
            Self::Bytes => ("bytes", "Field<i8>"),
            Self::Smalls => ("smalls", "Field<Small>"),
        }
    }

    /// The type of each word of an element.
    pub fn element(self) -> &'static [Ty] {
        use Ty::*;
        match self {
            Self::Ints => &[I32],
            Self::Floats => &[F32],
            Self::Cells => &[I32, F32, U32, Bool, I8, U16, I32, I32, I32],
            Self::Grid => &[U32, F32],
            Self::Total => &[I32, U32, F32],
            Self::Bytes => &[I8],
            Self::Smalls => &[I16, Bool, U8, U8, U8],
        }
    }

    pub fn columns(self) -> impl Iterator<Item = Column> {
        let members: &[&str] = match self {
            Self::Ints | Self::Floats | Self::Bytes => &[""],
            Self::Smalls => &[".short", ".live", ".slots"],
            Self::Cells => &[".key", ".mass", ".bits", ".live", ".tiny", ".short", ".slots"],
            Self::Grid => &[".0", ".1"],
            Self::Total => &[".0", ".1", ".2"],
        };
        members.iter().enumerate().map(move |(word, &member)| {
            let words = if member == ".slots" { 3 } else { 1 };
            Column { buffer: self, member, ty: self.element()[word], word, words }
        })
    }
}
