//! Typed elements on a device, and their mirror on the host.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::arguments::{Arguments, Held};
use crate::geometry::Geometry;
use crate::readback::Readback;
use crate::storage::Storage;
use crate::{Backend, Device, Element, Error};

/// The part of a field that changes hands when a kernel swaps two.
#[derive(Clone)]
pub struct Slot {
    pub storage: Arc<Storage>,
    pub geometry: Geometry,
}

/// What fields and `Global`s are made of.
///
/// Host code reads and writes the mirror, which is fetched when first needed and kept until a
/// kernel takes the cells by `&mut`. Native kernels are host code, so there it is kept for good.
pub struct Cells<T> {
    slot: Slot,
    mirror: OnceLock<Vec<T>>,
    /// Whether the mirror has changes that the storage lacks.
    ahead: Mutex<bool>,
}

impl<T: Element> Cells<T> {
    pub fn zeros(device: &Device, geometry: Geometry) -> Result<Self, Error> {
        let storage = Arc::new(Storage::new(device, geometry.stored, T::WORDS, &|| geometry.describe())?);
        Ok(Self { slot: Slot { storage, geometry }, mirror: OnceLock::new(), ahead: Mutex::new(false) })
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.slot.geometry
    }

    pub fn bytes(&self) -> u64 {
        (4 * T::WORDS) as u64 * self.geometry().stored as u64
    }

    /// Goes on with the random numbers of the cells that these replace.
    pub fn succeed(&mut self, old: &Self) {
        self.slot.storage.launches.copy_from(&old.slot.storage.launches);
    }

    /// How many launches have counted on them since the seed was set.
    pub fn launches(&self) -> u64 {
        self.slot.storage.launches.get(self.device().seed())
    }

    pub fn set_launches(&mut self, count: u64) {
        self.slot.storage.launches.set(self.device().seed(), count);
    }

    /// The storage, for a caller that replaces all its words.
    pub fn overwritten(&mut self) -> &Storage {
        (self.mirror, self.ahead) = Default::default();
        &self.slot.storage
    }

    pub fn device(&self) -> &Device {
        &self.slot.storage.device
    }

    pub fn is_native(&self) -> bool {
        self.device().backend() == Backend::Native
    }

    #[inline]
    pub fn mirror(&self) -> &[T] {
        self.mirror.get_or_init(|| self.fetch())
    }

    #[inline]
    pub fn mirror_mut(&mut self) -> &mut [T] {
        self.mirror();
        *self.ahead.get_mut().unwrap_or_else(PoisonError::into_inner) = true;
        self.mirror.get_mut().expect("just fetched")
    }

    pub fn to_vec(&self) -> Vec<T> {
        self.mirror.get().cloned().unwrap_or_else(|| self.fetch())
    }

    /// The mirror, if there is one and no GPU, whose failure would have left zeros in it.
    pub fn mirror_without_gpu(&self) -> Option<&[T]> {
        self.mirror.get().filter(|_| self.device().gpu().is_none()).map(Vec::as_slice)
    }

    /// The storage, up to date.
    pub fn flushed(&self) -> &Storage {
        self.flush();
        &self.slot.storage
    }

    pub fn read_async(&self) -> Readback<Vec<T>> {
        self.flush();
        self.download()
    }

    /// After a failure, which the device reports, the elements are zero bits.
    fn fetch(&self) -> Vec<T> {
        self.download().wait().unwrap_or_else(|_| decode(&[], self.geometry().len as usize))
    }

    fn download(&self) -> Readback<Vec<T>> {
        let geometry = self.geometry().clone();
        Readback::of_words(self.slot.storage.download(), geometry.stored as usize * T::WORDS, self.device())
            .map(move |stored| decode(&geometry.gather(stored, T::WORDS), geometry.len as usize))
    }

    fn arranged(&self, plain: Vec<u32>) -> Vec<u32> {
        self.geometry().arrange(plain, T::WORDS)
    }

    /// Replaces every element. `values` has as many as there are.
    pub fn write(&mut self, values: &[T]) {
        self.replace(Some(&self.arranged(encode(values))));
    }

    pub fn fill(&mut self, value: T) {
        let words = encode(&[value]);
        let all = || self.arranged(words.repeat(self.geometry().len as usize));
        let all = words.iter().any(|&word| word != 0).then(all);
        self.replace(all.as_deref());
    }

    fn replace(&mut self, words: Option<&[u32]>) {
        (self.mirror, self.ahead) = Default::default();
        self.slot.storage.upload(words);
    }

    /// Brings the storage up to date.
    fn flush(&self) {
        let mut ahead = crate::lock(&self.ahead);
        if std::mem::take(&mut *ahead) {
            self.slot.storage.upload(Some(&self.arranged(encode(self.mirror()))));
        }
    }

    /// The storage, up to date, for a renderer.
    pub fn share(&self) -> Arc<Storage> {
        self.slot.storage.mark_drawn();
        self.flush();
        self.slot.storage.clone()
    }

    pub fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        if !self.is_native() || self.slot.storage.is_drawn() {
            self.flush();
        }
        self.geometry().pack(&mut args.words);
        args.buffers.push(Held::Read(&self.slot));
    }

    pub fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        if !self.is_native() {
            self.flush();
            self.mirror.take();
        }
        self.geometry().pack(&mut args.words);
        args.buffers.push(Held::Writable(&mut self.slot));
    }
}

pub fn decode<T: Element>(mut words: &[u32], count: usize) -> Vec<T> {
    (0..count).map(|_| T::read_words(&mut words)).collect()
}

pub fn encode<T: Element>(values: &[T]) -> Vec<u32> {
    let mut words = Vec::with_capacity(values.len() * T::WORDS);
    values.iter().for_each(|value| value.write_words(&mut words));
    words
}
