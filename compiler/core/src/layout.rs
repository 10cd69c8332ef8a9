//! How a field is stored, and the address of each of its words. A kernel is compiled for the layouts of the fields that
//! it is given.
//!
//! Word `w` of an element lies at `first_word(position(index)) + w * word_stride()`. These formulas are generic over
//! [`Arithmetic`], so the same code emits a kernel's addresses and computes those of the host's uploads.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::ir::Arithmetic;
use crate::ir::Binary::{Add, And, Mul, Shr};

/// A number for each axis of a field, or two with tiles.
type Axes<T> = SmallVec<[T; 6]>;

/// The part of a field's layout that is constant in compiled code.
///
/// Among a kernel's arguments, a field is passed as its shape, then its origin if it has one, then the stride of
/// [`Members::Arrays`], and then the sizes of its tree. The tree's own words are passed as one more field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// How the words of neighbouring elements are interleaved.
    pub members: Members,
    /// The axes from the slowest to the fastest. Axes beyond the field's rank keep their places.
    pub order: [u8; 3],
    /// The base-2 logarithm of a tile's side.
    pub tile: u8,
    /// Whether the field's first index is other than zero.
    pub has_origin: bool,
    /// For a sparse field, the first words of the runtime's `Tree`.
    pub tree: Option<[u8; 7]>,
}

/// Where word `w` of the element at position `n` lies, for elements of `W` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Members {
    /// An array of structs: at `n * W + w`.
    Structs,
    /// A struct of arrays: at `w * stride + n`.
    Arrays,
    /// Arrays within blocks of `B` elements: at `(n / B * W + w) * B + n % B`. This holds the base-2 logarithm of `B`.
    Blocks(u8),
}

impl Layout {
    /// Whole elements, with the last index contiguous.
    pub const PLAIN: Self =
        Self { members: Members::Structs, order: [0, 1, 2], tile: 0, has_origin: false, tree: None };

    /// How many words that describe a tree are passed as arguments.
    pub const TREE_SIZES: u32 = 16;

    /// The number of words that a field with `rank` axes takes among a kernel's arguments.
    pub(crate) fn argument_words(&self, rank: usize) -> usize {
        let (origin, stride) = (usize::from(self.has_origin) * rank, usize::from(self.members == Members::Arrays));
        rank + origin + stride + self.tree.map_or(0, |_| Self::TREE_SIZES as usize + 1)
    }

    /// Whether the stored words are the elements, whole and in order.
    pub fn is_in_order(&self) -> bool {
        self.members == Members::Structs && self.order.is_sorted() && self.tile == 0
    }

    /// Reorders one value for each axis, so that they go from the slowest axis to the fastest.
    ///
    /// One index alone is a position in the stored order, whatever the field's rank.
    pub fn ordered<T: Copy>(&self, axes: &[T]) -> Axes<T> {
        let axis = |place: usize| self.order.get(place).filter(|_| axes.len() > 1).map_or(place, |&axis| axis.into());
        (0..axes.len()).map(|place| axes[axis(place)]).collect()
    }

    /// The extents of the row-major box in which a field is stored, padding included.
    ///
    /// Tiles double the axes: a 10 × 6 field with tiles of 4 × 4 is stored as a box of 3 × 2 × 4 × 4.
    pub fn stored_extents<A: Arithmetic>(&self, a: &mut A, extents: &[A::Word]) -> Axes<A::Word> {
        let (mut stored, side) = (self.ordered(extents), 1 << self.tile);
        if self.tile > 0 {
            for extent in &mut stored {
                let padded = a.with(Add, *extent, side - 1);
                *extent = split(a, padded, self.tile).0;
            }
            stored.resize(2 * extents.len(), a.word(side));
        } else if let (Members::Blocks(bits), None, [_, .., row]) = (self.members, self.tree, &mut *stored) {
            // Each row starts a new block, so that a vector of a row's elements stays inside one.
            let padded = a.with(Add, *row, (1 << bits) - 1);
            *row = a.with(And, padded, u32::MAX << bits);
        }
        stored
    }

    /// The *position* of an element: how many are stored before it. `indices` count from the field's origin.
    pub fn position<A: Arithmetic>(&self, a: &mut A, indices: &[A::Word], extents: &[A::Word]) -> A::Word {
        let mut indices = self.ordered(indices);
        if self.tile > 0 {
            let (tiles, inside): (Axes<_>, Axes<_>) = indices.iter().map(|&index| split(a, index, self.tile)).unzip();
            indices = tiles.into_iter().chain(inside).collect();
        }
        let extents = self.stored_extents(a, extents);
        a.row_major(&indices, &extents)
    }

    /// The address of the first word of the element at `position`.
    #[inline]
    pub fn first_word<A: Arithmetic>(&self, a: &mut A, position: A::Word, element_words: u32) -> A::Word {
        match self.members {
            Members::Structs => a.with(Mul, position, element_words),
            Members::Arrays => position,
            Members::Blocks(bits) => {
                let (block, inside) = split(a, position, bits);
                let start = a.with(Mul, block, element_words << bits);
                a.apply(Add, start, inside)
            }
        }
    }

    /// The distance from one word of an element to its next. `array_stride` is that of [`Members::Arrays`].
    pub fn word_stride(&self, array_stride: u32) -> u32 {
        match self.members {
            Members::Structs => 1,
            Members::Arrays => array_stride,
            Members::Blocks(bits) => 1 << bits,
        }
    }
}

/// The quotient and the remainder of a division by `1 << bits`.
fn split<A: Arithmetic>(a: &mut A, x: A::Word, bits: u8) -> (A::Word, A::Word) {
    (a.with(Shr, x, bits.into()), a.with(And, x, (1 << bits) - 1))
}
