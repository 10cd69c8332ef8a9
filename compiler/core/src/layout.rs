//! How a field is stored. A kernel is compiled for the layouts of the fields that it is given.

/// The part of a field's layout that is constant in compiled code.
///
/// Among a kernel's arguments a field is its shape, then its origin if it has one, then the words
/// between its [`Members::Arrays`], then the rest of its tree. A tree's words are one more field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// How the words of neighbouring elements mix.
    pub members: Members,
    /// The axes from the slowest to the fastest. Those beyond the field's rank keep their places.
    pub order: [u8; 3],
    /// The base-2 logarithm of a tile's side.
    pub tile: u8,
    /// Whether its first index is not zero.
    pub has_origin: bool,
    /// For a sparse field, the first words of the runtime's `Tree`.
    pub tree: Option<[u8; 7]>,
}

/// Where word `w` of the element at position `n` lies, for elements of `W` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Members {
    /// At `n * W + w`.
    Structs,
    /// At `w * stride + n`.
    Arrays,
    /// At `(n / B * W + w) * B + n % B`, where this is the base-2 logarithm of `B`.
    Blocks(u8),
}

impl Layout {
    /// Whole elements, with the last index contiguous.
    pub const PLAIN: Self =
        Self { members: Members::Structs, order: [0, 1, 2], tile: 0, has_origin: false, tree: None };

    /// The words of a tree that are arguments.
    pub const TREE_SIZES: u32 = 16;

    /// Whether the stored words are the elements, whole and in order.
    pub fn is_in_order(&self) -> bool {
        self.members == Members::Structs && self.order.is_sorted() && self.tile == 0
    }

    /// What the extent of the fastest axis is rounded up to in a dense field with no tiles.
    pub fn row_multiple(&self) -> u32 {
        if let (Members::Blocks(bits), 0, None) = (self.members, self.tile, self.tree) { 1 << bits } else { 1 }
    }

    /// One value for each axis, from the slowest axis to the fastest.
    pub fn ordered<T: Copy>(&self, axes: &[T]) -> Vec<T> {
        (0..axes.len()).map(|place| axes[self.order[place] as usize]).collect()
    }
}
