//! Typed elements on a device, and their mirror on the host.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::allocation::{copied, or_panic, room, zeroed, zeros};
use crate::arguments::{Arguments, Held};
use crate::drawn::Drawn;
use crate::geometry::Geometry;
use crate::mirror::Mirror;
use crate::readback::Readback;
use crate::storage::{Storage, Upload};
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
    mirror: OnceLock<Mirror<T>>,
    changes: Mutex<Changes>,
}

/// Whether the mirror has changes that the storage may lack.
#[derive(Clone, Copy, Default, PartialEq)]
enum Changes {
    #[default]
    None,
    Private,
    /// The cells are drawn, so the storage [watches](Storage::watch) the mirror.
    Watched,
}

impl<T: Element> Cells<T> {
    pub fn zeros(device: &Device, geometry: Geometry) -> Result<Self, Error> {
        let storage = Arc::new(Storage::new(device, geometry.stored, T::WORDS, &|| geometry.describe())?);
        let slot = Slot { storage, geometry, drawn: OnceLock::new() };
        Ok(Self { slot, mirror: OnceLock::new(), changes: Mutex::default() })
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
            or_panic(self.flush());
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
        *self.slot.storage.watch() = None;
        (self.mirror, self.changes) = Default::default();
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
            Some(mirror) => mirror.get(),
            None => or_panic(self.fetch_mirror()),
        }
    }

    /// After this, using the mirror cannot run out of memory.
    #[cold]
    #[track_caller]
    pub fn fetch_mirror(&self) -> Result<&[T], Error> {
        if let Some(mirror) = self.mirror.get() {
            return Ok(mirror.get());
        }
        if self.device().gpu().is_some() {
            let (what, at) = (|| self.geometry().describe(), std::panic::Location::caller());
            self.device().meter().stall(|| format!("{at}: host code that uses {} with `{}` in it", what(), T::ty()));
        }
        let elements = self.fetch()?;
        Ok(self.mirror.get_or_init(|| Mirror::new(elements)).get())
    }

    /// Gives new cells, which hold only zeros, their mirror without reading the device.
    pub fn mirror_zeros(&mut self) -> Result<(), Error> {
        self.mirror = Mirror::new(zeros(self.len())?).into();
        Ok(())
    }

    #[inline]
    #[track_caller]
    pub fn mirror_mut(&mut self) -> &mut [T] {
        if *self.changes.get_mut().unwrap_or_else(PoisonError::into_inner) != Changes::Private {
            self.prepare_write();
        }
        self.mirror.get_mut().expect("it has been fetched").get_mut()
    }

    #[track_caller]
    fn prepare_write(&mut self) {
        self.mirror();
        let mirror = self.mirror.get().expect("just fetched");
        let changes = self.changes.get_mut().unwrap_or_else(PoisonError::into_inner);
        if *changes == Changes::None && self.slot.drawn.get().is_none() {
            return *changes = Changes::Private;
        }
        if std::mem::replace(changes, Changes::Watched) == Changes::None {
            let (watcher, geometry) = (mirror.watch(), self.slot.geometry.clone());
            let stored = move || watcher.changed_words()?.map(|words| geometry.arrange(words, T::WORDS)).transpose();
            *self.slot.storage.watch() = Some(Box::new(stored));
        }
        mirror.announce_write();
    }

    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.mirror.get().map_or_else(|| self.fetch(), |mirror| copied(mirror.get()))
    }

    /// The mirror, if there is one and no GPU, whose failure would have left zeros in it.
    pub fn mirror_without_gpu(&self) -> Option<&[T]> {
        self.mirror.get().filter(|_| self.device().gpu().is_none()).map(Mirror::get)
    }

    /// The storage, up to date.
    pub fn flushed(&self) -> Result<&Storage, Error> {
        self.flush()?;
        Ok(&self.slot.storage)
    }

    pub fn read_async(&self) -> Readback<Vec<T>> {
        if self.device().gpu().is_none() {
            return Readback::finished(self.to_vec());
        }
        let len = self.len();
        Readback::started(self.flush().and_then(|()| self.download())).try_map(move |words| decode(&words, len))
    }

    /// The elements that the host sees.
    fn len(&self) -> usize {
        self.geometry().len as usize
    }

    /// Whether the storage is the host's elements, in order and in main memory.
    fn is_at_hand(&self) -> bool {
        self.geometry().is_plain() && self.device().gpu().is_none()
    }

    /// It fails if memory runs out. After any other failure, which the device reports, the elements are zero bits.
    fn fetch(&self) -> Result<Vec<T>, Error> {
        match self.read_words(|words| decode(words, self.len())) {
            Err(Error::Lost | Error::Driver(_)) => zeros(self.len()),
            fetched => fetched,
        }
    }

    /// Shows the words of the storage in the host's order. It waits for the device.
    pub fn read_words<R>(&self, look: impl FnOnce(&[u32]) -> Result<R, Error>) -> Result<R, Error> {
        match self.is_at_hand() {
            true => look(self.slot.storage.read_host().words()),
            false => look(&self.download()?.wait()?),
        }
    }

    fn download(&self) -> Result<Readback<Vec<u32>>, Error> {
        let geometry = self.geometry().clone();
        Ok(Readback::of_words(self.slot.storage.download()?, geometry.stored as usize * T::WORDS, self.device())
            .try_map(move |stored| geometry.gather(stored, T::WORDS)))
    }

    /// Replaces every element. `values` has as many as there are. After an error nothing has changed.
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        self.write_words(|words| encode_into(values, words))
    }

    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        let one = encode(&[value]);
        if one.iter().all(|&word| word == 0) {
            self.clear();
            return Ok(());
        }
        self.write_words(|words| words.chunks_exact_mut(T::WORDS).for_each(|element| element.copy_from_slice(&one)))
    }

    /// Sets every element to zero bits.
    pub fn clear(&mut self) {
        self.overwritten().upload(Upload::Zeros);
    }

    /// Replaces the elements by the words that `fill` writes, in the host's order. Words that it leaves may keep their values.
    pub fn write_words(&mut self, fill: impl FnOnce(&mut [u32])) -> Result<(), Error> {
        self.store(fill)?;
        (self.mirror, self.changes) = Default::default();
        Ok(())
    }

    fn store(&self, fill: impl FnOnce(&mut [u32])) -> Result<(), Error> {
        let storage = &self.slot.storage;
        let mut watch = storage.watch();
        if self.is_at_hand() {
            fill(storage.write_host().words_mut());
        } else {
            let mut plain = zeroed(self.len() * T::WORDS)?;
            fill(&mut plain);
            storage.upload(Upload::of(self.geometry().arrange(plain, T::WORDS)?, self.device())?);
        }
        *watch = None;
        Ok(())
    }

    /// Brings the storage up to date.
    pub fn flush(&self) -> Result<(), Error> {
        let mut changes = crate::lock(&self.changes);
        if *changes != Changes::None {
            self.store(|words| encode_into(self.mirror(), words))?;
            *changes = Changes::None;
        }
        Ok(())
    }

    /// Their identity for a renderer, with the storage up to date.
    pub fn share(&self) -> Result<Arc<Drawn>, Error> {
        self.flush()?;
        Ok(self.slot.drawn.get_or_init(|| Arc::new(Drawn::new(&self.slot))).clone())
    }

    pub fn pack<'a>(&'a self, args: &mut Arguments<'a>) {
        if args.needs_contents && (!self.is_native() || self.slot.drawn.get().is_some()) {
            or_panic(self.flush());
        }
        self.geometry().pack(&mut args.words);
        args.buffers.push(Held::Read(&self.slot));
    }

    pub fn pack_mut<'a>(&'a mut self, args: &mut Arguments<'a>) {
        if !self.is_native() {
            or_panic(self.flush());
            self.mirror.take();
        }
        self.geometry().pack(&mut args.words);
        args.buffers.push(Held::Writable(&mut self.slot));
    }
}

pub fn decode<T: Element>(mut words: &[u32], count: usize) -> Result<Vec<T>, Error> {
    let mut values = room(count)?;
    values.extend((0..count).map(|_| T::read_words(&mut words)));
    Ok(values)
}

/// `words` has room for exactly those of the `values`.
pub fn encode_into<T: Element>(values: &[T], mut words: &mut [u32]) {
    for some in values.chunks(4096_usize.div_ceil(T::WORDS.max(1))).map(encode) {
        words.split_off_mut(..some.len()).expect("there is room").copy_from_slice(&some);
    }
}

/// For a few values.
pub fn encode<T: Element>(values: &[T]) -> Vec<u32> {
    let mut words = Vec::with_capacity(values.len() * T::WORDS);
    values.iter().for_each(|value| value.write_words(&mut words));
    words
}
