//! Taking a snapshot.

use glam::UVec3;

use super::buffer::Buffer;
use super::member::{Data, Elements, Kind, Member, Type, normalise};
use super::randomness::{Randomness, fields_of};
use super::{Cursor, Snapshot};
use crate::allocation::zeroed;
use crate::cells::{Cells, encode, encode_into};
use crate::contents::Contents;
use crate::storage::Storage;
use crate::streams::Sources;
use crate::{Element, Error, KernelArg};

/// Collects the members of a value.
#[derive(Default)]
pub struct Saver {
    cursor: Cursor,
    members: Vec<Member>,
    randomness: Randomness,
    sources: Sources,
    /// Whether elements are being left out.
    is_zeroing: bool,
}

impl Saver {
    /// Adds a part of the value at hand.
    pub fn member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        self.inside(name, |saver| value.snapshot_into(saver))
    }

    /// The same, as if its fields held zeros and its lists nothing.
    pub fn zeroed_member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        let outer = std::mem::replace(&mut self.is_zeroing, true);
        self.member(name, value)?;
        self.is_zeroing = outer;
        Ok(())
    }

    /// Adds only how the random numbers of a part's fields go on.
    pub fn skipped_member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        self.inside(name, |saver| {
            for (index, storage) in (0..).zip(fields_of(value)) {
                saver.cursor.skipped_device.get_or_insert_with(|| storage.device.clone());
                saver.stream(index, &storage);
            }
            Ok(())
        })
    }

    /// Adds the stream of one of the fields of the value at hand, and gives its count of launches.
    pub(crate) fn stream(&mut self, index: u32, Storage { stream, device, .. }: &Storage) -> u64 {
        let position = stream.position(device.streams());
        let launches = position.launches;
        self.randomness.streams.insert((self.cursor.path.clone(), index), position);
        self.sources |= stream.sources();
        launches
    }

    /// Adds the value at hand, which is plain data.
    pub fn plain<T: Element>(&mut self, value: &T) -> Result<(), Error> {
        let (path, ty) = (self.cursor.path.clone(), Type::of::<T>(Kind::Plain, 0));
        let data = Data::Ordered(Elements::first(1, encode(&[*value])));
        self.members.push(Member { path, ty, launches: [0; 2], origin: Vec::new(), shape: Vec::new(), data });
        Ok(())
    }

    pub(crate) fn inside(&mut self, name: &str, add: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let outer = self.cursor.enter(name);
        add(self)?;
        self.cursor.path.truncate(outer);
        Ok(())
    }

    pub(crate) fn refuse(&self, problem: &str) -> Error {
        self.cursor.mismatch(problem)
    }

    pub(crate) fn global<T: Element>(&mut self, cells: &Cells<T>) -> Result<(), Error> {
        self.add(Kind::Global, cells, 0, || copies::<T>([Buffer::of(cells)]))
    }

    /// The last word of `len` is the list's length.
    pub(crate) fn list<T: Element>(&mut self, items: &Cells<T>, len: &Cells<i32>) -> Result<(), Error> {
        let length_launches = self.stream(1, len.storage());
        self.add(Kind::List, items, length_launches, || copies::<T>([Buffer::of(items), Buffer::of(len)]))
    }

    pub(crate) fn field<T: Element, const RANK: usize>(&mut self, field: &Contents<T, RANK>) -> Result<(), Error> {
        self.add(Kind::Field, &field.cells, 0, || match field.sparse.as_deref().zip(field.cells.geometry().tree) {
            None => copies::<T>([Buffer::of(&field.cells)]),
            // A native kernel has left deactivations for later, so the memory alone does not tell.
            Some((sparse, tree)) if sparse.is_due() => {
                let mirror = field.cells.fetch_mirror()?;
                let mut pool = zeroed(mirror.len() * T::WORDS)?;
                encode_into(mirror, &mut pool);
                let cell = |(index, place): (UVec3, usize)| (index, &pool[place * T::WORDS..][..T::WORDS]);
                Elements::scattered(&field.shape(), T::WORDS, sparse.cells(&tree).map(cell)).map(Data::Ordered)
            }
            Some((sparse, _)) => copies::<T>([Buffer::of(&field.cells), Buffer::of(&sparse.words.0.cells)]),
        })
    }

    fn add<T: Element>(
        &mut self,
        kind: Kind,
        cells: &Cells<T>,
        length_launches: u64,
        data: impl FnOnce() -> Result<Data, Error>,
    ) -> Result<(), Error> {
        self.cursor.meet(cells.device())?;
        let data = match (self.is_zeroing, kind) {
            (false, _) => data().map_err(|error| self.cursor.locate(error))?,
            (true, Kind::Global) => Data::Ordered(Elements::first(1, vec![0; T::WORDS])),
            (true, _) => Data::Ordered(Elements::default()),
        };
        let (geometry, launches) = (cells.geometry(), self.stream(0, cells.storage()));
        self.members.push(Member {
            path: self.cursor.path.clone(),
            ty: Type::of::<T>(kind, geometry.rank),
            launches: [launches, length_launches],
            origin: geometry.origin[..geometry.rank].into(),
            shape: geometry.shape[..geometry.rank].into(),
            data,
        });
        Ok(())
    }

    pub(super) fn finish(mut self) -> Snapshot {
        self.members.sort_by(|a, b| a.path.cmp(&b.path));
        let streams = self.cursor.found_device().map(crate::Device::streams);
        self.randomness.sites = streams.map(|streams| streams.counts(self.sources)).unwrap_or_default();
        Snapshot {
            seed: streams.map_or(0, |streams| streams.seed()),
            members: self.members.into_iter().map(Into::into).collect(),
            randomness: self.randomness.into(),
        }
    }
}

fn copies<T: Element>(buffers: impl IntoIterator<Item = Result<Buffer, Error>>) -> Result<Data, Error> {
    Ok(Data::Copied { buffers: buffers.into_iter().collect::<Result<_, _>>()?, normalise: normalise::<T> })
}
