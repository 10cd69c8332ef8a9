//! Restoring a snapshot. All that can fail comes first, and then the value changes.

use rustc_hash::FxHashSet;

use super::buffer::Fill;
use super::member::{Elements, Kind, Member, Type, name, normalise};
use super::randomness::{Resumption, fields_of};
use super::{Cursor, Snapshot, SnapshotError};
use crate::allocation::{no_memory, zeroed};
use crate::cells::Cells;
use crate::contents::Contents;
use crate::geometry::Geometry;
use crate::sparse::Tree;
use crate::storage::{Storage, Upload};
use crate::streams::Sources;
use crate::{Device, Element, Error, Field, KernelArg};

/// Finds each part of a value in a snapshot, and plans how to overwrite it.
pub struct Restorer<'a> {
    snapshot: &'a Snapshot,
    cursor: Cursor,
    /// Which members it has used. Attachments count as used.
    is_found: Vec<bool>,
    steps: Vec<Box<dyn FnOnce() + 'a>>,
    /// The sites of the streams that it restores.
    sites: Vec<u64>,
    /// Those of the value, both as it is and as it was.
    sources: Sources,
}

impl<'a> Restorer<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, path: &str) -> Self {
        let cursor = Cursor { path: path.into(), ..Cursor::default() };
        let is_found =
            Vec::from_iter(snapshot.members.iter().map(|member| member.path.starts_with(super::attachments::MARK)));
        Self { snapshot, cursor, is_found, steps: Vec::new(), sites: Vec::new(), sources: 0 }
    }

    /// Restores a part of the value at hand.
    pub fn member<T: KernelArg>(&mut self, name: &str, value: &'a mut T) -> Result<(), Error> {
        self.inside(name, |restorer| value.restore_from(restorer))
    }

    /// Restores only how the random numbers of a part's fields go on.
    pub fn skipped_member<T: KernelArg>(&mut self, name: &str, value: &mut T) -> Result<(), Error> {
        self.inside(name, |restorer| {
            (0..).zip(fields_of(value)).try_for_each(|(index, storage)| {
                restorer.cursor.skipped_device.get_or_insert_with(|| storage.device.clone());
                let resumption = restorer.stream(index, &storage, 0);
                restorer.later(move || resumption.apply(&storage))
            })
        })
    }

    /// How one of the fields of the value at hand is to go on. `launches` is for a snapshot that lacks its stream.
    pub(crate) fn stream(&mut self, index: u32, storage: &Storage, launches: u64) -> Resumption {
        let saved = &self.snapshot.randomness;
        let position = saved.position(&(self.cursor.path.clone(), index), launches);
        let sources = storage.device.streams().sources_of(&saved.sites);
        self.sites.push(position.identity.site);
        self.sources |= sources | storage.stream.sources();
        Resumption(position, sources)
    }

    /// Restores the value at hand, which is plain data.
    pub fn plain<T: Element>(&mut self, value: &'a mut T) -> Result<(), Error> {
        let saved = self.read()?;
        self.later(move || *value = saved)
    }

    pub(crate) fn inside<R>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let outer = self.cursor.enter(name);
        let result = work(self)?;
        self.cursor.path.truncate(outer);
        Ok(result)
    }

    pub(crate) fn refuse(&self, problem: &str) -> Error {
        self.cursor.mismatch(problem)
    }

    /// Runs `step` once nothing can fail any more.
    pub(crate) fn later(&mut self, step: impl FnOnce() + 'a) -> Result<(), Error> {
        self.steps.push(Box::new(step));
        Ok(())
    }

    /// What `make` gives, if the value at hand `differs` from the snapshot's in its sizes.
    pub(crate) fn anew<V>(&self, differs: bool, make: impl FnOnce() -> Result<V, Error>) -> Result<Option<V>, Error> {
        differs.then(make).transpose().map_err(|error| self.cursor.locate(error))
    }

    pub(crate) fn read<T: Element>(&mut self) -> Result<T, Error> {
        Ok(T::read_words(&mut self.find(Type::of::<T>(Kind::Plain, 0))?.elements()?.words.as_slice()))
    }

    fn find(&mut self, ty: Type) -> Result<&'a Member, Error> {
        let members: &'a [_] = &self.snapshot.members;
        let Ok(index) = members.binary_search_by(|member| member.path.cmp(&self.cursor.path)) else {
            let names = Vec::from_iter(members.iter().take(12).map(|member| match member.path.as_str() {
                "" => format!("one `{}`", member.ty),
                path => format!("`{path}`"),
            }));
            let (names, more) = (names.join(", "), if members.len() > names.len() { " and more" } else { "" });
            let names = if names.is_empty() { "nothing" } else { &names };
            return Err(self.cursor.mismatch(format!("is missing from the snapshot, which has {names}{more}")));
        };
        let member = &members[index];
        if member.ty != ty {
            return Err(self.cursor.mismatch(format!("is a `{ty}`, but in the snapshot it is a `{}`", member.ty)));
        }
        self.is_found[index] = true;
        Ok(member)
    }

    fn find_like<T: Element>(&mut self, kind: Kind, cells: &Cells<T>) -> Result<&'a Member, Error> {
        self.cursor.meet(cells.device())?;
        self.find(Type::of::<T>(kind, cells.geometry().rank))
    }

    pub(crate) fn global<T: Element>(&mut self, cells: &Cells<T>) -> Result<Fill, Error> {
        let member = self.find_like(Kind::Global, cells)?;
        Ok(Fill(dense(member, cells)?, Some(self.stream(0, cells.storage(), member.launches[0]))))
    }

    /// The list that `items` and `len` are to become.
    pub(crate) fn list<T: Element>(&mut self, items: &Cells<T>, len: &Cells<i32>) -> Result<SavedList<'a>, Error> {
        let member = self.find_like(Kind::List, items)?;
        let items = self.stream(0, items.storage(), member.launches[0]);
        Ok(SavedList(member, [items, self.stream(1, len.storage(), member.launches[1])]))
    }

    pub(crate) fn field<T: Element, const RANK: usize>(
        &mut self,
        field: &'a mut Contents<T, RANK>,
    ) -> Result<(), Error> {
        let member = self.find_like(Kind::Field, &field.cells)?;
        let (new, cells, tree) = plan_field(member, field).map_err(|error| self.cursor.locate(error))?;
        let resumption = self.stream(0, field.cells.storage(), member.launches[0]);
        self.later(move || {
            new.into_iter().for_each(|new| field.replace(new));
            Fill(cells, Some(resumption)).apply(&mut field.cells);
            if let Some((sparse, tree)) = field.sparse.as_mut().zip(tree) {
                sparse.forget_marks();
                Fill(tree, None).apply(&mut sparse.words.0.cells);
            }
        })
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        let root = self.cursor.path.as_str();
        let is_inside = |path: &str| {
            root.is_empty() || path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut members = self.snapshot.members.iter().zip(self.is_found);
        if let Some((extra, _)) = members.find(|(member, is_found)| !is_found && is_inside(&member.path)) {
            let extra = name(&extra.path);
            let message = format!("the value lacks the snapshot's {extra}; `restore_member` restores only a part");
            return Err(SnapshotError::Mismatch(message).into());
        }
        if let Some(device) = self.cursor.found_device() {
            device.streams().rewind(self.snapshot.seed, &self.snapshot.randomness.sites, &self.sites, self.sources);
        }
        self.steps.into_iter().for_each(|step| step());
        Ok(())
    }
}

/// A list in a snapshot.
pub struct SavedList<'a>(&'a Member, [Resumption; 2]);

impl SavedList<'_> {
    pub fn capacity(&self) -> i32 {
        self.0.shape[0]
    }

    /// What to fill `items` and `len` with. Unless their memory can be copied as it lies, `settle`
    /// gets the words of the elements and their number, may reorder them, and gives the words of `len`.
    pub fn fills<T: Element>(
        self,
        (items, len): (&Cells<T>, &Cells<i32>),
        settle: impl FnOnce(&mut [u32], usize) -> Result<Vec<u32>, Error>,
    ) -> Result<[Fill; 2], Error> {
        let (member, device) = (self.0, items.device());
        let (items, len) = match member.buffers() {
            [first, second] if first.suits(items.geometry()) && second.suits(len.geometry()) => {
                (first.upload(device)?, second.upload(device)?)
            }
            _ => {
                let elements = member.elements()?;
                let mut words = elements.dense(self.capacity() as usize, T::WORDS)?;
                let len = settle(&mut words[..elements.words.len()], elements.len())?;
                (stored(words, items)?, Upload::of(len, device)?)
            }
        };
        let [first, second] = self.1.map(Some);
        Ok([Fill(items, first), Fill(len, second)])
    }
}

/// From the words of the host's elements.
fn stored<T: Element>(mut plain: Vec<u32>, cells: &Cells<T>) -> Result<Upload, Error> {
    normalise::<T>(&mut plain);
    Upload::of(cells.geometry().arrange(plain, T::WORDS)?, cells.device())
}

/// What dense cells of the member's shape are to hold.
fn dense<T: Element>(member: &Member, cells: &Cells<T>) -> Result<Upload, Error> {
    match (member.buffers(), cells.geometry()) {
        ([buffer], geometry) if buffer.suits(geometry) => buffer.upload(cells.device()),
        (_, geometry) => stored(member.elements()?.dense(geometry.len as usize, T::WORDS)?, cells),
    }
}

/// New memory if the field needs any, and what its cells and its tree are to hold.
type Plan<T, const RANK: usize> = (Option<Contents<T, RANK>>, Upload, Option<Upload>);

fn plan_field<T: Element, const RANK: usize>(
    member: &Member,
    field: &Contents<T, RANK>,
) -> Result<Plan<T, RANK>, Error> {
    let (device, old) = (field.cells.device(), field.cells.geometry());
    let shape: [i32; RANK] = std::array::from_fn(|axis| member.shape[axis]);
    let mut layout = old.asked.clone();
    if field.origin() != *member.origin {
        layout.origin = Some(member.origin.clone());
    }
    let anew = |layout: &crate::Layout| {
        (shape != field.shape() || *layout != old.asked).then(|| Contents::new(device, shape, layout)).transpose()
    };
    let geometry = Geometry::new::<T>(&shape, &layout)?;
    let Some(tree) = geometry.tree else {
        let new = anew(&layout)?;
        let cells = dense(member, &new.as_ref().unwrap_or(field).cells)?;
        return Ok((new, cells, None));
    };
    if let [cells, words] = member.buffers()
        && cells.suits(&geometry)
    {
        return Ok((anew(&layout)?, cells.upload(device)?, Some(words.upload(device)?)));
    }
    let elements = member.elements()?;
    let blocks = count_blocks(&tree, member, &elements)?;
    if blocks > tree.capacity as usize {
        // With no room to spare, the next launch would likely overflow it.
        layout.capacity = Some(i32::try_from(2 * blocks).unwrap_or(i32::MAX));
    }
    let new = anew(&layout)?;
    let cells = &new.as_ref().unwrap_or(field).cells;
    let [pool, words] = grow(&cells.geometry().tree.expect("it has the same levels"), member, &elements)?;
    let cells = stored(pool, cells)?;
    Ok((new, cells, Some(Upload::of(words, device)?)))
}

/// How many blocks of a tree hold `elements`.
fn count_blocks(tree: &Tree, member: &Member, elements: &Elements) -> Result<usize, Error> {
    let mut blocks = FxHashSet::default();
    for index in elements.indices(member.extents()) {
        blocks.try_reserve(1).map_err(|_| no_memory(2 * blocks.len() * size_of_val(&index)))?;
        blocks.insert(index >> tree.leaf_span());
    }
    Ok(blocks.len())
}

/// The pool and the words of a tree in which `elements` are active.
fn grow(tree: &Tree, member: &Member, elements: &Elements) -> Result<[Vec<u32>; 2], Error> {
    let size = member.ty.words;
    let mut pool = zeroed(tree.pool_cells() as usize * size)?;
    let mut words = Field::zeros(&Device::host(), tree.words() as i32)?;
    words.0.cells.mirror_zeros()?;
    let (mut next, mut place) = (None, 0);
    for (number, index) in elements.indices(member.extents()).enumerate() {
        let is_in_same_unit = next == Some(index) && index.z.trailing_zeros() < tree.unit;
        place = if is_in_same_unit { place + 1 } else { tree.activate(&mut words, index) as usize };
        next = Some(index.with_z(index.z + 1));
        pool[place * size..][..size].copy_from_slice(&elements.words[number * size..][..size]);
    }
    Ok([pool, words.0.to_vec()?])
}
