//! Typed elements on a device, and their mirror on the host.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::arguments::{Arguments, Held};
use crate::drawn::Drawn;
use crate::geometry::Geometry;
use crate::readback::Readback;
use crate::storage::Storage;
use crate::{Backend, Device, Element, Error};

/// The part of a field that a launch sees.
#[derive(Clone)]
pub struct Slot {
    pub storage: Arc<Storage>,
    pub geometry: Geometry,
    /// It stays when a kernel swaps the other two with another field's.
    pub drawn: OnceLock<Arc<Drawn>>,
}

impl Slot {
    pub fn take_memory_of(&mut self, other: &Self) {
        (self.storage, self.geometry) = (other.storage.clone(), other.geometry.clone());
        self.drawn.get().inspect(|drawn| drawn.move_to(self));
    }

    pub fn identify_as(&mut self, drawn: Option<Arc<Drawn>>) {
        if self.drawn.get().map(Arc::as_ptr) != drawn.as_ref().map(Arc::as_ptr) {
            self.drawn = drawn.inspect(|drawn| drawn.move_to(self)).map_or_else(OnceLock::new, OnceLock::from);
        }
    }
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
        let slot = Slot { storage, geometry, drawn: OnceLock::new() };
        Ok(Self { slot, mirror: OnceLock::new(), ahead: Mutex::new(false) })
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.slot.geometry
    }

    pub fn bytes(&self) -> u64 {
        (4 * T::WORDS) as u64 * self.geometry().stored as u64
    }

    /// Takes the place of other cells, once these are filled: goes on with their random numbers, and is drawn as they were.
    pub fn succeed(&mut self, old: &Self) {
        self.slot.storage.stream.succeed(&old.slot.storage.stream);
        if let Some(drawn) = old.slot.drawn.get() {
            self.flush();
            self.slot.identify_as(Some(drawn.clone()));
        }
    }

    /// Gives them random numbers of their own, as the next field that the caller's line makes.
    #[track_caller]
    pub fn begin_stream(&self) {
        self.slot.storage.stream.begin(self.device().streams(), std::panic::Location::caller());
    }

    /// The storage, which may lack what host code has written.
    pub fn storage(&self) -> &Storage {
        &self.slot.storage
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
    #[track_caller]
    pub fn mirror(&self) -> &[T] {
        match self.mirror.get() {
            Some(mirror) => mirror,
            None => self.fetch_mirror(),
        }
    }

    #[cold]
    #[track_caller]
    fn fetch_mirror(&self) -> &[T] {
        if self.device().gpu().is_some() {
            let (what, at) = (|| self.geometry().describe(), std::panic::Location::caller());
            self.device().meter().stall(|| format!("{at}: host code that uses {} with `{}` in it", what(), T::ty()));
        }
        self.mirror.get_or_init(|| self.fetch())
    }

    #[inline]
    #[track_caller]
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

    /// Their identity for a renderer, with the storage up to date.
    pub fn share(&self) -> Arc<Drawn> {
        self.flush();
        self.slot.drawn.get_or_init(|| Arc::new(Drawn::new(&self.slot))).clone()
    }

    pub fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        if !self.is_native() || self.slot.drawn.get().is_some() {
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
