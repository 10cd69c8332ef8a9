//! Copies of a field's memory in the field's own layout, which are quick to take and to put back.

use std::sync::{Arc, Mutex};

use eddy_device::Effort;

use super::randomness::Resumption;
use crate::data::cells::Cells;
use crate::data::geometry::Geometry;
use crate::device::storage::{Storage, Upload};
use crate::{Device, Element, Error, Readback};
use eddy_device::allocation::copied;

/// A copy of the stored words of some cells.
pub struct Buffer {
    pub geometry: Geometry,
    /// Where the copy is, and the download that is moving it to the host, if one has begun.
    state: Mutex<(Source, Option<Readback<Vec<u32>>>)>,
}

#[derive(Clone)]
enum Source {
    Device(Arc<Storage>),
    Host(Arc<Vec<u32>>),
}

/// The last step of restoring some cells: their new words, and the state of their random stream. Applying it cannot
/// fail.
pub struct Fill(pub Upload, pub Option<Resumption>);

impl Buffer {
    pub fn of<T: Element>(cells: &Cells<T>) -> Result<Self, Error> {
        let (storage, geometry) = (cells.flushed()?, cells.geometry().clone());
        crate::device::observer::note_read(storage);
        let source = match storage.host() {
            Some(memory) => Source::Host(copied(memory.read().words())?.into()),
            None => {
                let copy = geometry.allocate(&storage.device)?;
                copy.memory().copy_from(storage.memory());
                Source::Device(copy.into())
            }
        };
        Ok(Self { geometry, state: Mutex::new((source, None)) })
    }

    /// Starts or continues to move the copy to the host. It gives the words if they have arrived, or waits for them if
    /// `wait` is set.
    pub fn fetch(&self, wait: bool) -> Result<Option<Arc<Vec<u32>>>, Error> {
        let (source, coming) = &mut *crate::lock(&self.state);
        let read = match source {
            Source::Host(words) => return Ok(Some(words.clone())),
            Source::Device(storage) => coming.take().map_or_else(|| storage.download(), Ok)?,
        };
        let Some(words) = coming.insert(read).take(if wait { Effort::Wait } else { Effort::Submit }) else {
            return Ok(None);
        };
        *coming = None;
        let words = Arc::new(words.map_err(|error| match error {
            Error::Driver(_) => Error::Driver("the GPU failed before a snapshot had moved from it to the host".into()),
            Error::CannotWait(_) => Error::CannotWait("call `try_move_to_host` until it gives `true`".into()),
            error => error,
        })?);
        *source = Source::Host(words.clone());
        Ok(Some(words))
    }

    pub fn words(&self) -> Result<Arc<Vec<u32>>, Error> {
        Ok(self.fetch(true)?.expect("waited for"))
    }

    /// Whether cells of the `other` geometry have each word in the same place, so that the copy can be restored as it
    /// is.
    pub fn suits(&self, other: &Geometry) -> bool {
        let places = |of: &Geometry| (of.rank, of.shape, of.layout, of.tree.map(|tree| tree.capacity));
        places(&self.geometry) == places(other)
    }

    /// Prepares an upload of the copy to `device`. A copy that is on that device already stays there.
    pub fn upload(&self, device: &Device) -> Result<Upload, Error> {
        let source = crate::lock(&self.state).0.clone();
        match source {
            Source::Device(storage) if storage.device == *device => Ok(Upload::Copy(storage)),
            _ => Upload::of(self.words()?, device),
        }
    }
}

impl Fill {
    pub fn apply<T: Element>(self, cells: &mut Cells<T>) {
        self.1.into_iter().for_each(|resumption| resumption.apply(cells.storage()));
        cells.overwritten().upload(self.0);
    }
}
