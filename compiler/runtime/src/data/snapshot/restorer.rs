//! Restoring a snapshot, in two phases, so that an error leaves the value unchanged.
//!
//! The first phase walks the value and does all that can fail: it matches members, allocates memory and prepares
//! uploads. It leaves a list of steps that cannot fail, and the second phase runs them.

use super::buffer::Fill;
use super::member::{Kind, Member, Type, name, normalise};
use super::randomness::{Resumption, fields_of};
use super::{Cursor, Snapshot, SnapshotError};
use crate::data::cells::Cells;
use crate::device::storage::{Storage, Upload};
use crate::device::streams::Sources;
use crate::{Element, Error, KernelArg};

/// Finds each part of a value in a snapshot, and plans how to overwrite it.
pub struct Restorer<'a> {
    snapshot: &'a Snapshot,
    pub(crate) cursor: Cursor,
    /// For each member of the snapshot, whether the value has a match for it. Attachments count as matched.
    is_found: Vec<bool>,
    steps: Vec<Box<dyn FnOnce() + 'a>>,
    /// The sites of the streams that it restores.
    sites: Vec<u64>,
    /// The sources of the value, both now and when the snapshot was taken.
    sources: Sources,
}

impl<'a> Restorer<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, path: &str) -> Self {
        let cursor = Cursor { path: path.into(), ..Cursor::default() };
        let is_found =
            Vec::from_iter(snapshot.members.iter().map(|member| member.path.starts_with(super::attachments::MARK)));
        Self { snapshot, cursor, is_found, steps: Vec::new(), sites: Vec::new(), sources: 0 }
    }

    /// Restores a named member of the current value.
    pub fn member<T: KernelArg>(&mut self, name: &str, value: &'a mut T) -> Result<(), Error> {
        self.inside(name, |restorer| value.restore_from(restorer))
    }

    /// Restores only the random streams of a member's fields, and not their contents.
    pub fn skipped_member<T: KernelArg>(&mut self, name: &str, value: &mut T) -> Result<(), Error> {
        self.inside(name, |restorer| {
            (0..).zip(fields_of(value)).try_for_each(|(index, storage)| {
                restorer.cursor.skipped_device.get_or_insert_with(|| storage.device.clone());
                let resumption = restorer.stream(index, &storage, 0);
                restorer.later(move || resumption.apply(&storage))
            })
        })
    }

    /// Plans how to restore the stream of the current value's field with this `index`. `launches` is used if the
    /// snapshot lacks that stream.
    pub(crate) fn stream(&mut self, index: u32, storage: &Storage, launches: u64) -> Resumption {
        let saved = &self.snapshot.randomness;
        let position = saved.position(&(self.cursor.path.clone(), index), launches);
        let sources = storage.device.streams().sources_of(&saved.sites);
        self.sites.push(position.identity.site);
        self.sources |= sources | storage.stream.sources();
        Resumption(position, sources)
    }

    /// Restores the current value, which is plain data.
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

    /// Makes a replacement for the current value, if its size `differs` from the snapshot's. An error gets the member's
    /// name.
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

    pub(crate) fn find_like<T: Element>(&mut self, kind: Kind, cells: &Cells<T>) -> Result<&'a Member, Error> {
        self.cursor.meet(cells.device())?;
        self.find(Type::of::<T>(kind, cells.geometry().rank))
    }

    pub(crate) fn global<T: Element>(&mut self, cells: &Cells<T>) -> Result<Fill, Error> {
        let member = self.find_like(Kind::Global, cells)?;
        Ok(Fill(dense(member, cells)?, Some(self.stream(0, cells.storage(), member.launches[0]))))
    }

    /// Finds the saved list that is to be restored into `items` and `len`.
    pub(crate) fn list<T: Element>(&mut self, items: &Cells<T>, len: &Cells<i32>) -> Result<SavedList<'a>, Error> {
        let member = self.find_like(Kind::List, items)?;
        let items = self.stream(0, items.storage(), member.launches[0]);
        Ok(SavedList(member, [items, self.stream(1, len.storage(), member.launches[1])]))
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

    /// Prepares the new contents of `items` and `len`. If their layouts match the saved ones, the buffers are copied as
    /// they are. Otherwise `settle` gets the words of the elements and their number, may reorder them, and gives the
    /// words of `len`.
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

/// Prepares an upload to `cells`, from the words of their elements in row-major order.
pub fn stored<T: Element>(mut plain: Vec<u32>, cells: &Cells<T>) -> Result<Upload, Error> {
    normalise::<T>(&mut plain);
    let geometry = cells.geometry();
    Upload::of(geometry.arrange(geometry.encoding.pack(plain)?)?, cells.device())
}

/// Prepares an upload of a member's elements to dense cells of the same shape.
pub fn dense<T: Element>(member: &Member, cells: &Cells<T>) -> Result<Upload, Error> {
    match (member.buffers(), cells.geometry()) {
        ([buffer], geometry) if buffer.suits(geometry) => buffer.upload(cells.device()),
        (_, geometry) => stored(member.elements()?.dense(geometry.len as usize, T::WORDS)?, cells),
    }
}
