//! Taking a snapshot: walks a value, and copies each field, list, `Global` and plain member in it.

use super::buffer::Buffer;
use super::member::{Data, Elements, Kind, Member, Type, normalise};
use super::randomness::{Randomness, fields_of};
use super::{Cursor, Snapshot};
use crate::data::cells::Cells;
use crate::data::encoding::encode;
use crate::device::storage::Storage;
use crate::device::streams::Sources;
use crate::{Element, Error, KernelArg};

/// Collects the members of a value.
#[derive(Default)]
pub struct Saver {
    cursor: Cursor,
    members: Vec<Member>,
    randomness: Randomness,
    sources: Sources,
    /// Whether fields are being saved as zeros, for [`Self::zeroed_member`].
    is_zeroing: bool,
}

impl Saver {
    /// Adds a named member of the current value.
    pub fn member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        self.inside(name, |saver| value.snapshot_into(saver))
    }

    /// As [`Self::member`], but as if the member's fields held zeros and its lists were empty.
    pub fn zeroed_member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        let outer = std::mem::replace(&mut self.is_zeroing, true);
        self.member(name, value)?;
        self.is_zeroing = outer;
        Ok(())
    }

    /// Adds only the random streams of a member's fields, and not their contents.
    pub fn skipped_member<T: KernelArg>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        self.inside(name, |saver| {
            for (index, storage) in (0..).zip(fields_of(value)) {
                saver.cursor.skipped_device.get_or_insert_with(|| storage.device.clone());
                saver.stream(index, &storage);
            }
            Ok(())
        })
    }

    /// Adds the stream of the current value's field with this `index`, and gives its count of launches.
    pub(crate) fn stream(&mut self, index: u32, Storage { stream, device, .. }: &Storage) -> u64 {
        let position = stream.position(device.streams());
        let launches = position.launches;
        self.randomness.streams.insert((self.cursor.path.clone(), index), position);
        self.sources |= stream.sources();
        launches
    }

    /// Adds the current value, which is plain data.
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

    /// Adds the current value as a list. The last word of `len` is its length.
    pub(crate) fn list<T: Element>(&mut self, items: &Cells<T>, len: &Cells<i32>) -> Result<(), Error> {
        let length_launches = self.stream(1, len.storage());
        self.add(Kind::List, items, length_launches, || copies::<T>([Buffer::of(items), Buffer::of(len)]))
    }

    pub(crate) fn add<T: Element>(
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

pub fn copies<T: Element>(buffers: impl IntoIterator<Item = Result<Buffer, Error>>) -> Result<Data, Error> {
    Ok(Data::Copied { buffers: buffers.into_iter().collect::<Result<_, _>>()?, normalise: normalise::<T> })
}
