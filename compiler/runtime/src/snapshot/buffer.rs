//! Copies of a field's memory, as it lies.

use std::sync::{Arc, Mutex};

use super::randomness::Resumption;
use crate::allocation::copied;
use crate::cells::Cells;
use crate::geometry::Geometry;
use crate::storage::{Storage, Upload, Words};
use crate::{Device, Element, Error};

/// A copy of some cells.
pub struct Buffer {
    pub geometry: Geometry,
    /// Where it is, and its words if they are on their way to the host.
    state: Mutex<(Source, Option<Words>)>,
}

/// The stored words of some cells.
#[derive(Clone)]
enum Source {
    Gpu(Arc<Storage>),
    Host(Arc<Vec<u32>>),
}

/// Overwrites cells, and says how their random numbers go on. It cannot fail.
pub struct Fill(pub Upload, pub Option<Resumption>);

impl Buffer {
    pub fn of<T: Element>(cells: &Cells<T>) -> Result<Self, Error> {
        let (storage, geometry) = (cells.flushed()?, cells.geometry().clone());
        let source = match storage.device.gpu() {
            Some(_) => {
                let copy = Storage::new(&storage.device, geometry.stored, T::WORDS, &|| geometry.describe())?;
                copy.copy_from(storage);
                Source::Gpu(copy.into())
            }
            None => Source::Host(copied(storage.read_host().words())?.into()),
        };
        Ok(Self { geometry, state: Mutex::new((source, None)) })
    }

    /// Moves it to the host, and gives its words if they have arrived or `wait` is set.
    pub fn fetch(&self, wait: bool) -> Result<Option<Arc<Vec<u32>>>, Error> {
        let (source, coming) = &mut *crate::lock(&self.state);
        let storage = match source {
            Source::Host(words) => return Ok(Some(words.clone())),
            Source::Gpu(storage) => storage,
        };
        let download = coming.take().map_or_else(|| storage.download(), Ok)?;
        let arrived = coming.insert(download).take(storage.device.gpu(), wait);
        let Some(words) = arrived else { return Ok(None) };
        *coming = None;
        let mut words = words?;
        let len = self.geometry.stored as usize * storage.element_words;
        if words.len() < len {
            storage.device.require_present()?;
            return Err(Error::Driver("the GPU failed before a snapshot had moved from it to the host".into()));
        }
        words.truncate(len);
        let words = Arc::new(words);
        *source = Source::Host(words.clone());
        Ok(Some(words))
    }

    pub fn words(&self) -> Result<Arc<Vec<u32>>, Error> {
        Ok(self.fetch(true)?.expect("waited for"))
    }

    /// Whether cells of this geometry have each word in the same place.
    pub fn suits(&self, other: &Geometry) -> bool {
        let places = |of: &Geometry| (of.rank, of.shape, of.layout, of.tree.map(|tree| tree.capacity));
        places(&self.geometry) == places(other)
    }

    /// Its words, where `device` can reach them.
    pub fn upload(&self, device: &Device) -> Result<Upload, Error> {
        let source = crate::lock(&self.state).0.clone();
        match source {
            Source::Gpu(storage) if storage.device == *device => Ok(Upload::Copy(storage)),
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
