//! A field's shape, and where each of its words lies.

use eddy_compiler::Members;
use eddy_compiler::ir::HostArithmetic;

use super::encoding::Encoding;
use super::tree::Tree;
use crate::device::storage::Storage;
use crate::{Device, Element, Error, Layout};

/// A box in a field, as offsets from its origin. An axis that the field lacks has `0..1`.
pub type Region = [std::ops::Range<usize>; 3];

/// An index or a shape, as errors show it.
pub fn show(axes: &[i32]) -> String {
    if let [only] = axes { only.to_string() } else { format!("{axes:?}") }
}

#[derive(Clone)]
pub struct Geometry {
    pub rank: usize,
    /// In these two, the axes that it lacks are 0.
    pub shape: [i32; 3],
    pub origin: [i32; 3],
    pub asked: Layout,
    pub layout: eddy_compiler::Layout,
    pub tree: Option<Tree>,
    pub encoding: Encoding,
    /// The elements that the host sees: all in row-major order, or those of a tree's pool.
    pub len: u128,
    /// Those and the padding.
    pub stored: u128,
}

impl Geometry {
    pub fn new<T: Element>(shape: &[i32], asked: &Layout) -> Result<Self, Error> {
        if shape.iter().any(|&extent| extent < 0) {
            return Err(Error::Shape(format!("a field cannot have the negative shape {}", show(shape))));
        }
        let encoding = Encoding::of::<T>();
        let splits = || encoding.element_words() > 1 && T::ty().scalar_sizes().all(|size| size == 1);
        let mut layout = asked.constants(shape.len(), *asked != Layout::new() && splits())?;
        // Finding a scalar in a shared word needs a constant distance between words.
        if layout.members == Members::Arrays && encoding.packing.as_ref().is_some_and(|it| it.has_shared_words()) {
            layout.members = Members::Blocks(4);
        }
        let origin = asked.origin.as_deref().unwrap_or_default();
        if origin.iter().zip(shape).any(|(first, &extent)| first.checked_add(extent).is_none()) {
            let (shape, origin) = (show(shape), show(origin));
            return Err(Error::Shape(format!("a field of shape {shape} from {origin} would end beyond `i32::MAX`")));
        }
        let tree = (!asked.levels.is_empty()).then(|| Tree::new(shape, asked)).transpose()?;
        layout.tree = tree.as_ref().map(Tree::form);

        let product = |extents: &[u32]| extents.iter().map(|&extent| u128::from(extent)).product::<u128>();
        let extents = Vec::from_iter(shape.iter().map(|&extent| extent as u32));
        let len = tree.map_or(product(&extents), |tree| tree.pool_cells());
        let padded = if tree.is_some() { len } else { product(&layout.stored_extents(&mut HostArithmetic, &extents)) };
        let stored = match layout.members {
            Members::Structs => padded,
            Members::Blocks(bits) => padded.next_multiple_of(1 << bits),
            // An odd number of cache lines keeps the arrays out of each other's cache sets.
            Members::Arrays => padded.next_multiple_of(16) | 16,
        };
        let three = |axes: &[i32]| std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(0));
        let (rank, asked) = (shape.len(), asked.clone());
        Ok(Self { rank, shape: three(shape), origin: three(origin), asked, layout, tree, encoding, len, stored })
    }

    /// Memory for the field, which holds zeros.
    pub fn allocate(&self, device: &Device) -> Result<Storage, Error> {
        Storage::new(device, self.stored, [self.encoding.element_bytes, self.encoding.word_bytes], &|| self.describe())
    }

    /// The size of that memory.
    pub fn bytes(&self) -> u64 {
        (self.stored as u64 * self.encoding.element_bytes as u64).next_multiple_of(4)
    }

    /// The field, for errors.
    pub fn describe(&self) -> String {
        match (self.rank, &self.tree) {
            (0, _) => "a `Global`".into(),
            (rank, None) => format!("a field of shape {}", show(&self.shape[..rank])),
            (_, Some(tree)) => format!("a sparse field of {} blocks", tree.capacity),
        }
    }

    /// Adds what [`eddy_compiler::Layout`] lists to a kernel's arguments.
    pub fn pack(&self, words: &mut Vec<u32>) {
        let origin = if self.layout.has_origin { &self.origin[..self.rank] } else { &[] };
        words.extend(self.shape[..self.rank].iter().chain(origin).map(|&word| word as u32));
        words.extend((self.layout.members == Members::Arrays).then_some(self.stored as u32));
        if let Some(tree) = &self.tree {
            tree.pack_sizes(words);
        }
    }

    /// Whether the stored words are the elements whole and in order.
    pub fn is_plain(&self) -> bool {
        self.layout.is_in_order()
    }

    /// The stored words, given those of the elements in row-major order.
    pub fn arrange(&self, plain: Vec<u32>) -> Result<Vec<u32>, Error> {
        self.moved(plain, self.stored, |word, place| (word, place))
    }

    /// The inverse of [`Self::arrange`].
    pub fn row_major(&self, stored: Vec<u32>) -> Result<Vec<u32>, Error> {
        self.moved(stored, self.len, |word, place| (place, word))
    }

    /// Moves each word into new memory for `count` elements. `route` gets the word's row-major position and its address, and
    /// gives where it comes from and where it goes.
    fn moved(
        &self,
        from: Vec<u32>,
        count: u128,
        route: impl Fn(usize, usize) -> (usize, usize),
    ) -> Result<Vec<u32>, Error> {
        if self.is_plain() {
            return Ok(from);
        }
        let all = match self.tree.is_some() || self.len == 0 {
            true => [0..self.len as usize, 0..1, 0..1],
            false => self.shape.map(|extent| 0..extent.max(1) as usize),
        };
        let mut to = self.encoding.zeroed(count as usize)?;
        macro_rules! copy {
            ($word:ty) => {{
                let (from, to): (&[$word], &mut [$word]) =
                    (bytemuck::cast_slice(&from), bytemuck::cast_slice_mut(&mut to));
                self.each_word_in(&all, |word, place| to[route(word, place).1] = from[route(word, place).0])
            }};
        }
        match self.encoding.word_bytes {
            1 => copy!(u8),
            2 => copy!(u16),
            _ => copy!(u32),
        }
        Ok(to)
    }

    /// Visits each word of a region's elements, counted from 0, with its address in the stored words.
    pub fn each_word_in(&self, region: &Region, mut visit: impl FnMut(usize, usize)) {
        let ([x, y, z], element_words) = (&self.contributions(region), self.encoding.element_words());
        let (stride, mut word) = (self.layout.word_stride(self.stored as u32) as usize, 0);
        let rows = x.clone().flat_map(|x| y.clone().map(move |y| x + y));
        for position in rows.flat_map(|xy| z.clone().map(move |z| xy + z)) {
            let first = self.layout.first_word(&mut HostArithmetic, position as u32, element_words as u32) as usize;
            (0..element_words).for_each(|index| visit(word + index, first + index * stride));
            word += element_words;
        }
    }

    /// The term that each index of a region adds to an element's position, which is a sum with one term for each axis.
    fn contributions(&self, region: &Region) -> [impl Iterator<Item = usize> + Clone; 3] {
        let (steps, tile) = match self.tree.is_some() || self.len == 0 {
            true => ([(1, 0), (0, 0), (0, 0)], 0),
            false => (self.steps(), self.layout.tile),
        };
        [0, 1, 2].map(|axis| {
            let (between, inside) = steps[axis];
            region[axis].clone().map(move |i| (i >> tile) * between + (i & ((1 << tile) - 1)) * inside)
        })
    }

    /// How much a step along each axis adds to an element's position in a dense field: from tile to tile, and inside
    /// one.
    pub fn steps(&self) -> [(usize, usize); 3] {
        let extents = self.shape.map(|extent| extent as u32);
        let step = |axis: usize, length: u32| {
            let indices = [0, 1, 2].map(|other| if other == axis { length } else { 0 });
            self.layout.position(&mut HostArithmetic, &indices[..self.rank], &extents[..self.rank]) as usize
        };
        [0, 1, 2].map(|axis| (step(axis, 1 << self.layout.tile), step(axis, 1)))
    }
}
