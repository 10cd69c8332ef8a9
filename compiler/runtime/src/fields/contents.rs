//! The implementation that `Field`, `Field2` and `Field3` share, for dense and sparse layouts.
//!
//! An *index* is what the user writes, *offsets* are an index minus the field's origin, and a *place* is a position in
//! the mirror. In a dense field the place is the row-major position of the offsets. In a sparse field the tree gives
//! it.

use glam::UVec3;

use crate::data::arguments::Arguments;
use crate::data::cells::{Cells, zeros};
use crate::data::geometry::{Geometry, show};
use crate::data::tree::Tree;
use crate::fields::sparse::Sparse;
use crate::{Device, Element, Error, KernelArg, Layout, Readback};
use eddy_device::allocation::collect;

/// A field with `RANK` axes.
pub struct Contents<T, const RANK: usize> {
    pub cells: Cells<T>,
    pub sparse: Option<Box<Sparse>>,
}

fn zero<T: Element>() -> T {
    T::read_words(&mut [].as_slice())
}

/// Pads offsets to three axes with leading zeros, as a [`Tree`] takes them.
fn padded<const RANK: usize>(offsets: [u32; RANK]) -> UVec3 {
    UVec3::from_array(std::array::from_fn(|axis| (axis + RANK).checked_sub(3).map_or(0, |axis| offsets[axis])))
}

/// The inverse of [`padded`]. It gives `None` for offsets beyond the shape, which a block at the edge can have.
fn trimmed<const RANK: usize>(index: UVec3, shape: [i32; RANK]) -> Option<[u32; RANK]> {
    let offsets = *index.to_array().last_chunk::<RANK>()?;
    (0..RANK).all(|axis| offsets[axis] < shape[axis] as u32).then_some(offsets)
}

#[inline]
fn row_major<const RANK: usize>(offsets: [u32; RANK], shape: [i32; RANK]) -> usize {
    (0..RANK).fold(0, |position, axis| position * shape[axis] as usize + offsets[axis] as usize)
}

/// Every offset in a shape, in row-major order.
fn all_offsets<const RANK: usize>(shape: [i32; RANK]) -> impl Iterator<Item = [u32; RANK]> {
    (0..shape.iter().map(|&extent| extent as usize).product()).map(move |mut position: usize| {
        let mut offsets = [0; RANK];
        for axis in (0..RANK).rev() {
            (position, offsets[axis]) = (position / shape[axis] as usize, (position % shape[axis] as usize) as u32);
        }
        offsets
    })
}

impl<T: Element, const RANK: usize> Contents<T, RANK> {
    pub fn new(device: &Device, shape: [i32; RANK], layout: &Layout) -> Result<Self, Error> {
        let cells = Cells::zeros(device, Geometry::new::<T>(&shape, layout)?)?;
        let sparse = cells.geometry().tree.map(|tree| Sparse::new(device, &tree).map(Box::new)).transpose()?;
        Ok(Self { cells, sparse })
    }

    #[inline]
    pub fn shape(&self) -> [i32; RANK] {
        *self.cells.geometry().shape.first_chunk().expect("at most three axes")
    }

    #[inline]
    pub fn origin(&self) -> [i32; RANK] {
        *self.cells.geometry().origin.first_chunk().expect("at most three axes")
    }

    pub fn len(&self) -> u128 {
        self.shape().iter().map(|&extent| extent as u128).product()
    }

    #[inline]
    fn tree(&self) -> Option<(&Sparse, &Tree)> {
        Some((self.sparse.as_deref()?, self.cells.geometry().tree.as_ref()?))
    }

    /// Gives a sparse field's tree for changing, after it has swept the deactivations that are due.
    #[inline]
    fn tree_mut(&mut self) -> Option<(&mut Sparse, Tree)> {
        let (sparse, tree) = (self.sparse.as_deref_mut()?, self.cells.geometry().tree?);
        sparse.sweep(&tree, |place| self.cells.mirror_mut()[place] = zero());
        Some((sparse, tree))
    }

    #[inline]
    fn offsets(&self, index: [i32; RANK]) -> Option<[u32; RANK]> {
        let (shape, origin, mut offsets) = (self.shape(), self.origin(), [0; RANK]);
        for axis in 0..RANK {
            offsets[axis] = index[axis].wrapping_sub(origin[axis]) as u32;
            if offsets[axis] >= shape[axis] as u32 {
                return None;
            }
        }
        Some(offsets)
    }

    #[inline]
    #[track_caller]
    fn checked_offsets(&self, index: [i32; RANK]) -> [u32; RANK] {
        if let Some(offsets) = self.offsets(index) {
            return offsets;
        }
        let spans = |axis: usize| self.origin()[axis]..self.origin()[axis] + self.shape()[axis];
        let field = match (0..RANK).find(|&axis| !spans(axis).contains(&index[axis])) {
            Some(axis) if self.cells.geometry().layout.has_origin => {
                format!("whose axis {axis} spans {:?}", spans(axis))
            }
            _ => format!("of shape {}", show(&self.shape())),
        };
        panic!("index {} is out of range for a field {field}", show(&index))
    }

    #[inline]
    #[track_caller]
    pub fn get(&self, index: [i32; RANK]) -> &T {
        let offsets = self.checked_offsets(index);
        &self.cells.mirror()[match self.tree() {
            None => row_major(offsets, self.shape()),
            Some((sparse, tree)) => sparse.find(tree, padded(offsets)),
        }]
    }

    #[inline]
    #[track_caller]
    pub fn get_mut(&mut self, index: [i32; RANK]) -> &mut T {
        let (offsets, shape) = (self.checked_offsets(index), self.shape());
        let place = match self.tree_mut() {
            None => row_major(offsets, shape),
            Some((sparse, tree)) => {
                tree.require_room(sparse.has_room(&tree, padded(offsets)));
                tree.activate(&mut sparse.words, padded(offsets)) as usize
            }
        };
        &mut self.cells.mirror_mut()[place]
    }

    #[inline]
    pub fn contains(&self, index: [i32; RANK]) -> bool {
        self.offsets(index).is_some()
    }

    /// The cells of a dense field, whose mirror has them in row-major order.
    #[track_caller]
    pub fn dense(&self) -> &Cells<T> {
        assert!(self.sparse.is_none(), "a sparse field has no `iter` or `iter_mut`; loop over `par(&field)`");
        &self.cells
    }

    pub fn is_active(&self, index: [i32; RANK]) -> bool {
        self.offsets(index)
            .is_some_and(|at| self.tree().is_none_or(|(sparse, tree)| sparse.is_active(tree, padded(at))))
    }

    #[track_caller]
    pub fn deactivate(&mut self, index: [i32; RANK]) {
        let offsets = self.checked_offsets(index);
        let Some((sparse, tree)) = self.tree_mut() else { return *self.get_mut(index) = zero() };
        sparse.mark(&tree, padded(offsets));
        self.tree_mut();
    }

    pub fn deactivate_all(&mut self) {
        self.sparse.iter_mut().for_each(|sparse| sparse.clear());
        self.cells.clear();
    }

    /// Fetches the mirrors of the cells and of the tree. After this, host code that uses the field cannot run out of
    /// memory.
    #[track_caller]
    fn fetch_mirrors(&self) -> Result<(), Error> {
        self.cells.fetch_mirror()?;
        self.fetch_tree()
    }

    #[track_caller]
    fn fetch_tree(&self) -> Result<(), Error> {
        match &self.sparse {
            Some(sparse) => sparse.words.0.cells.fetch_mirror().map(drop),
            None => Ok(()),
        }
    }

    /// Uploads what host code has written. After this, passing the field to a kernel cannot run out of memory.
    pub fn flush(&self) -> Result<(), Error> {
        self.cells.flush()?;
        self.sparse.iter().try_for_each(|sparse| sparse.words.0.cells.flush())
    }

    /// The offsets of each active cell of a sparse field, and its place in the mirror. They come block by block.
    fn scattered(&self) -> impl Iterator<Item = ([u32; RANK], usize)> {
        let cells = self.tree().into_iter().flat_map(|(sparse, tree)| sparse.cells(tree));
        cells.filter_map(|(index, place)| Some((trimmed(index, self.shape())?, place)))
    }

    /// As [`Self::scattered`], in row-major order.
    fn sorted(&self) -> Result<Vec<([u32; RANK], usize)>, Error> {
        self.fetch_tree()?;
        let mut cells = collect(self.scattered())?;
        cells.sort_unstable();
        Ok(cells)
    }

    fn index(&self, offsets: [u32; RANK]) -> [i32; RANK] {
        std::array::from_fn(|axis| self.origin()[axis] + offsets[axis] as i32)
    }

    #[track_caller]
    pub fn active_cells<I>(&self, convert: impl Fn([i32; RANK]) -> I) -> Result<Vec<(I, T)>, Error> {
        let mirror = self.cells.fetch_mirror()?;
        let cell = |(offsets, place): (_, usize)| (convert(self.index(offsets)), mirror[place]);
        match self.sparse {
            None => collect(all_offsets(self.shape()).zip(0..).map(cell)),
            Some(_) => collect(self.sorted()?.into_iter().map(cell)),
        }
    }

    /// The iterations of a loop over a sparse field, each with its number and its index. It gives `None` for a dense
    /// field.
    pub fn iterations<I>(&self, convert: impl Fn([i32; RANK]) -> I) -> Result<Option<Vec<(u32, I)>>, Error> {
        let Some((_, tree)) = self.tree() else { return Ok(None) };
        let iteration = |(offsets, _)| (tree.iteration(padded(offsets)), convert(self.index(offsets)));
        collect(self.sorted()?.into_iter().map(iteration)).map(Some)
    }

    /// The number of blocks that a sparse field has in use.
    pub fn blocks(&self) -> Option<i32> {
        self.tree().map(|(sparse, tree)| sparse.blocks(tree) as i32)
    }

    pub fn bytes(&self) -> u64 {
        self.cells.bytes()
            + self.tree().map_or(0, |(sparse, tree)| sparse.words.memory() + 4 * u64::from(tree.listing_words()))
    }

    #[track_caller]
    fn readable_len(&self) -> usize {
        let too_many = "this sparse field has too many cells to read them all; use `active_cells`";
        i32::try_from(self.len()).expect(too_many) as usize
    }

    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        if self.sparse.is_none() {
            return self.cells.to_vec();
        }
        let mut all = zeros(self.readable_len())?;
        self.fetch_mirrors()?;
        self.scattered().for_each(|(at, place)| all[row_major(at, self.shape())] = self.cells.mirror()[place]);
        Ok(all)
    }

    #[track_caller]
    pub fn read_async(&self) -> Readback<Vec<T>> {
        let Some((sparse, &tree)) = self.tree() else { return self.cells.read_async() };
        if self.cells.is_native() {
            return Readback::finished(self.to_vec());
        }
        let (shape, len) = (self.shape(), self.readable_len());
        self.cells.read_async().zip(sparse.words.read_async()).try_map(move |(pool, words)| {
            let mut all = zeros(len)?;
            let cells = tree.cells_in(&words).filter_map(|(index, place)| Some((trimmed(index, shape)?, place)));
            cells.for_each(|(at, place)| all[row_major(at, shape)] = pool[place]);
            Ok(all)
        })
    }

    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        if self.sparse.is_none() {
            return self.cells.fill(value);
        }
        self.fetch_mirrors()?;
        let shape = self.shape();
        let (_, tree) = self.tree_mut().expect("it is sparse");
        let (cells, mirror) = (self.sparse.iter().flat_map(|sparse| sparse.cells(&tree)), self.cells.mirror_mut());
        cells.filter(|&(index, _)| trimmed(index, shape).is_some()).for_each(|(_, place)| mirror[place] = value);
        Ok(())
    }

    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        if values.len() as u128 != self.len() {
            let (shape, len, given) = (show(&self.shape()), self.len(), values.len());
            return Err(Error::Shape(format!("a field of shape {shape} has {len} elements, but {given} were given")));
        }
        if self.sparse.is_none() {
            return self.cells.write(values);
        }
        let all = all_offsets(self.shape()).zip(values.iter().copied());
        let span = self.tree().map_or(0, |(_, tree)| tree.leaf_span());
        self.require_room(self.shape().iter().map(|&extent| (extent as u32).div_ceil(1 << span) as usize).product())?;
        self.fetch_mirrors()?;
        all.for_each(|(offsets, value)| *self.get_mut(self.index(offsets)) = value);
        Ok(())
    }

    fn require_room(&self, blocks: usize) -> Result<(), Error> {
        match self.tree() {
            Some((_, tree)) if blocks > tree.capacity as usize => Err(Error::Limit(format!(
                "this needs {blocks} blocks of the sparse field, but its capacity is {}",
                tree.capacity
            ))),
            _ => Ok(()),
        }
    }

    /// Moves the field into new memory with this shape and capacity, and drops the elements beyond the shape. After an
    /// error nothing has changed.
    pub fn rebuild(&mut self, shape: [i32; RANK], capacity: Option<i32>) -> Result<(), Error> {
        let mut layout = self.cells.geometry().asked.clone();
        layout.capacity = capacity.or(layout.capacity);
        let mut new = Self::new(self.cells.device(), shape, &layout)?;
        match self.tree() {
            None => {
                // Each row is copied at once, from where its first element lies.
                let mut rows = std::array::from_fn(|axis| shape[axis].min(self.shape()[axis]));
                let size = self.cells.geometry().encoding.element_bytes;
                let row = rows[RANK - 1] as usize * size;
                rows[RANK - 1] = row.min(1) as i32;
                let start = |at, shape| row_major(at, shape) * size;
                self.cells.flush()?;
                self.cells.read_words(|from| {
                    new.cells.write_words(|to| {
                        let (from, to): (&[u8], &mut [u8]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
                        for at in all_offsets(rows) {
                            to[start(at, shape)..][..row].copy_from_slice(&from[start(at, self.shape())..][..row]);
                        }
                    })
                })?;
            }
            Some((sparse, tree)) => {
                self.fetch_mirrors()?;
                let cells = || sparse.cells(tree).filter(|&(index, _)| trimmed(index, shape).is_some());
                let (blocks, mut last) = (cells().map(|(_, place)| place >> tree.leaf_bits()), None);
                new.require_room(blocks.filter(|&block| last.replace(block) != Some(block)).count())?;
                let (from, new_tree) =
                    (self.cells.mirror(), new.cells.geometry().tree.expect("it has the same levels"));
                let words = &mut new.sparse.as_mut().expect("so it is sparse").words;
                words.0.cells.mirror_zeros()?;
                new.cells.mirror_zeros()?;
                let to = new.cells.mirror_mut();
                // Each unit is activated once, at its first cell. Its other cells follow, and move by the same
                // distance.
                let mut moved = 0;
                for (index, place) in cells() {
                    if index >> tree.unit << tree.unit == index {
                        moved = (new_tree.activate(words, index) as usize).wrapping_sub(place);
                    }
                    to[place.wrapping_add(moved)] = from[place];
                }
                new.flush()?;
            }
        }
        self.replace(new);
        Ok(())
    }

    /// Replaces the field by `new`, which continues its random stream and is drawn in its place.
    pub fn replace(&mut self, mut new: Self) {
        new.cells.succeed(&self.cells);
        if let (Some(new), Some(old)) = (&mut new.sparse, &self.sparse) {
            new.words.0.cells.succeed(&old.words.0.cells);
        }
        *self = new;
    }

    pub fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        self.cells.pack(args);
        self.sparse.iter().for_each(|sparse| sparse.words.pack(args));
    }

    pub fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        // A kernel that has run as plain Rust may have left deactivations for the host to sweep. It comes here once more
        // when it has ended, so that a program which then only reads the field sees none of those cells.
        self.tree_mut();
        self.cells.pack_mut(args);
        self.sparse.iter_mut().for_each(|sparse| sparse.words.pack_mut(args));
    }
}
