//! Where a dense field's words lie, in numbers that a shader can take at run time.

use eddy_compiler::Members;
use glam::{IVec3, UVec3};

use crate::data::geometry::Geometry;

/// The numbers from which one formula finds an element in any dense layout. Axes that a field lacks have the extent 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The number of axes, which is 0 for a `Global`.
    pub rank: u32,
    /// The extents.
    pub shape: UVec3,
    /// The first index.
    pub origin: IVec3,
    /// The size of an element, in the buffer's words. Those are short if the size is no multiple of four bytes.
    pub element_words: u32,
    /// The distance from one word of an element to its next.
    pub stride: u32,
    /// The base-2 logarithm of a tile's side.
    tile: u32,
    /// The strides of the axes, in elements: from one tile to the next, and inside a tile.
    between: UVec3,
    inside: UVec3,
    /// The base-2 logarithm of the number of elements whose words are interleaved.
    block: u32,
}

impl Placement {
    /// A buffer that is drawn ends with this many words: [`Self::words`], and then a list's length.
    pub const TRAILER_WORDS: usize = eddy_device::Drawable::TRAILER_WORDS;

    pub(crate) fn new(geometry: &Geometry) -> Self {
        let extent = |axis: usize| if axis < geometry.rank { geometry.shape[axis] as u32 } else { 1 };
        let (block, stride) = match geometry.layout.members {
            Members::Structs => (0, 1),
            Members::Arrays => (31, geometry.stored as u32),
            Members::Blocks(bits) => (bits.into(), 1 << bits),
        };
        let steps = geometry.steps();
        Self {
            rank: geometry.rank as u32,
            shape: UVec3::from_array(std::array::from_fn(extent)),
            origin: geometry.origin.into(),
            element_words: geometry.encoding.element_words() as u32,
            stride,
            tile: geometry.layout.tile.into(),
            between: steps.map(|(between, _)| between as u32).into(),
            inside: steps.map(|(_, inside)| inside as u32).into(),
            block,
        }
    }

    /// The number of elements.
    pub fn count(&self) -> u32 {
        self.shape.x.wrapping_mul(self.shape.y).wrapping_mul(self.shape.z)
    }

    /// The place of the first word of the element at these offsets from the origin.
    pub fn first_word(&self, offsets: UVec3) -> u32 {
        let position = (offsets >> self.tile).dot(self.between) + (offsets & ((1 << self.tile) - 1)).dot(self.inside);
        let whole = position >> self.block << self.block;
        whole * self.element_words + position - whole
    }

    /// The words at the end of a drawn buffer, except the last. They start with the `Placement` struct that shaders
    /// read.
    pub fn words(&self) -> [u32; Self::TRAILER_WORDS - 1] {
        let rows = [
            self.shape.extend(self.count()),
            self.origin.as_uvec3().extend(self.tile),
            self.between.extend(self.block),
            self.inside.extend(self.stride),
            [self.element_words, self.rank, 0, 0].into(),
        ];
        std::array::from_fn(|word| rows[word / 4][word % 4])
    }
}
