//! Typed elements on a device, and their *mirror*, the copy on the host that indexing reads and writes.
//!
//! The native backend's kernels work on the mirror itself. On the other backends the two are synchronised lazily:
//!
//! ```text
//! let x = field[0];     waits for the device and fetches the mirror, if there is none
//! field[1] = x;         changes only the mirror
//! kernel(&field);       uploads the mirror's changes, and keeps the mirror
//! kernel(&mut field);   uploads the mirror's changes, and drops the mirror
//! ```

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::data::arguments::{Arguments, Held};
use crate::data::drawn::Drawn;
use crate::data::encoding::Encoding;
use crate::data::geometry::Geometry;
use crate::data::mirror::Mirror;
use crate::device::observer;
use crate::device::readback::Readback;
use crate::device::storage::{Storage, Upload};
use crate::{Device, Element, Error};
use eddy_device::allocation::{copied, or_panic, room, zeroed};

/// The part of a field that a launch sees.
#[derive(Clone)]
pub struct Slot {
    pub storage: Arc<Storage>,
    pub geometry: Geometry,
    /// The field's identity for a renderer. It stays when a kernel swaps the storage and the geometry with another
    /// field's.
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

/// What fields and `Global`s are made of: storage on a device, and a *mirror*, which is a vector of the elements in
/// row-major order.
///
/// Host code reads and writes the mirror. It is fetched when first needed, and kept until a kernel takes the cells by
/// `&mut`. Native kernels are host code, so on that backend it is kept for good.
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
    /// The mirror has changes, and only these cells know of them.
    Private,
    /// The mirror has changes and the cells are drawn, so the storage [watches](Storage::watch) it, and can upload them
    /// for a renderer.
    Watched,
}

impl<T: Element> Cells<T> {
    pub fn zeros(device: &Device, geometry: Geometry) -> Result<Self, Error> {
        let storage = Arc::new(geometry.allocate(device)?);
        let slot = Slot { storage, geometry, drawn: OnceLock::new() };
        Ok(Self { slot, mirror: OnceLock::new(), changes: Mutex::default() })
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.slot.geometry
    }

    pub fn bytes(&self) -> u64 {
        self.slot.storage.bytes()
    }

    fn encoding(&self) -> &Encoding {
        &self.geometry().encoding
    }

    /// Makes these cells take the place of `old`: they continue its random stream, and are drawn instead of it. They
    /// must already hold their contents.
    pub fn succeed(&mut self, old: &Self) {
        self.slot.storage.stream.succeed(&old.slot.storage.stream);
        if let Some(drawn) = old.slot.drawn.get() {
            or_panic(self.flush());
            self.slot.identify_as(Some(drawn.clone()));
        }
    }

    /// Starts their random stream, which depends on the caller's position in the source.
    #[track_caller]
    pub fn begin_stream(&self) {
        self.slot.storage.stream.begin(self.device().streams(), std::panic::Location::caller());
    }

    /// The storage, which may lack what host code has written.
    pub fn storage(&self) -> &Storage {
        &self.slot.storage
    }

    /// Drops the mirror and gives the storage, for a caller that replaces all its words.
    pub fn overwritten(&mut self) -> &Storage {
        *self.slot.storage.watch() = None;
        (self.mirror, self.changes) = Default::default();
        &self.slot.storage
    }

    pub fn device(&self) -> &Device {
        &self.slot.storage.device
    }

    /// Whether kernels work on the mirror, because the device runs their native bodies.
    pub fn is_native(&self) -> bool {
        !self.device().0.properties.runs_programs && !observer::is_on()
    }

    #[inline]
    #[track_caller]
    pub fn mirror(&self) -> &[T] {
        match self.mirror.get() {
            Some(mirror) => mirror.get(),
            None => or_panic(self.fetch_mirror()),
        }
    }

    /// Gives the mirror, and fetches it if there is none. After this, using it cannot run out of memory.
    #[cold]
    #[track_caller]
    pub fn fetch_mirror(&self) -> Result<&[T], Error> {
        if let Some(mirror) = self.mirror.get() {
            return Ok(mirror.get());
        }
        if self.device().is_asynchronous() {
            let (what, at) = (|| self.geometry().describe(), std::panic::Location::caller());
            self.device().0.reports.stall(|| format!("{at}: host code that uses {} with `{}` in it", what(), T::ty()));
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
            let stored = move || {
                watcher.changed_words()?.map(|words| geometry.arrange(geometry.encoding.pack(words)?)).transpose()
            };
            *self.slot.storage.watch() = Some(Box::new(stored));
        }
        mirror.announce_write();
    }

    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.mirror.get().map_or_else(|| self.fetch(), |mirror| copied(mirror.get()))
    }

    /// The mirror, if there is one that is sure to be right. A read from an asynchronous device can fail, and leave
    /// zeros in it.
    pub fn reliable_mirror(&self) -> Option<&[T]> {
        self.mirror.get().filter(|_| !self.device().is_asynchronous()).map(Mirror::get)
    }

    /// The storage, up to date.
    pub fn flushed(&self) -> Result<&Storage, Error> {
        self.flush()?;
        Ok(&self.slot.storage)
    }

    pub fn read_async(&self) -> Readback<Vec<T>> {
        if !self.device().is_asynchronous() {
            return Readback::finished(self.to_vec());
        }
        let (len, encoding) = (self.len(), self.encoding().clone());
        Readback::started(self.flush().and_then(|()| self.download()))
            .try_map(move |words| encoding.decode(&words, len))
    }

    /// The number of elements in the mirror.
    fn len(&self) -> usize {
        self.geometry().len as usize
    }

    /// The storage, if it is in main memory and has its words in the mirror's order.
    fn in_order(&self) -> Option<&eddy_device::Host> {
        self.slot.storage.host().filter(|_| self.geometry().is_plain())
    }

    /// Reads all elements. It fails if memory runs out. After any other failure, which the device reports, they are
    /// zero bits.
    fn fetch(&self) -> Result<Vec<T>, Error> {
        match self.read_words(|words| self.encoding().decode(words, self.len())) {
            Err(Error::Lost | Error::Driver(_)) => zeros(self.len()),
            fetched => fetched,
        }
    }

    /// Calls `look` with the words of the storage in row-major order. It waits for the device.
    pub fn read_words<R>(&self, look: impl FnOnce(&[u32]) -> Result<R, Error>) -> Result<R, Error> {
        observer::note_read(&self.slot.storage);
        match self.in_order() {
            Some(memory) => look(memory.read().words()),
            None => look(&self.download()?.wait()?),
        }
    }

    fn download(&self) -> Result<Readback<Vec<u32>>, Error> {
        let geometry = self.geometry().clone();
        Ok(self.slot.storage.download()?.try_map(move |stored| geometry.row_major(stored)))
    }

    /// Replaces every element. `values` must have one for each. After an error nothing has changed.
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        let encoding = self.encoding().clone();
        self.write_words(|words| encoding.encode(values, words))
    }

    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        // Four elements are a whole number of words.
        let (mut four, bytes) = (self.encoding().zeroed(4)?, self.len() * self.encoding().element_bytes);
        self.encoding().encode(&[value; 4], &mut four);
        if four.iter().all(|&word| word == 0) {
            self.clear();
            return Ok(());
        }
        let four: &[u8] = bytemuck::cast_slice(&four);
        self.write_words(|words| {
            let all = &mut bytemuck::cast_slice_mut(words)[..bytes];
            all.chunks_mut(four.len()).for_each(|some| some.copy_from_slice(&four[..some.len()]));
        })
    }

    /// Sets every element to zero bits.
    pub fn clear(&mut self) {
        self.overwritten().upload(Upload::ZEROS);
        self.slot.storage.note_replacement(true);
    }

    /// Replaces the elements by the words that `fill` writes, in row-major order. Words that it leaves may keep their
    /// old values, or be zero.
    pub fn write_words(&mut self, fill: impl FnOnce(&mut [u32])) -> Result<(), Error> {
        self.store(fill)?;
        self.slot.storage.note_replacement(false);
        (self.mirror, self.changes) = Default::default();
        Ok(())
    }

    fn store(&self, fill: impl FnOnce(&mut [u32])) -> Result<(), Error> {
        let storage = &self.slot.storage;
        let mut watch = storage.watch();
        if let Some(memory) = self.in_order() {
            fill(memory.write().words_mut());
        } else {
            let mut plain = self.encoding().zeroed(self.len())?;
            fill(&mut plain);
            storage.upload(Upload::of(self.geometry().arrange(plain)?, self.device())?);
        }
        *watch = None;
        Ok(())
    }

    /// Brings the storage up to date.
    pub fn flush(&self) -> Result<(), Error> {
        let mut changes = crate::lock(&self.changes);
        if *changes != Changes::None {
            self.store(|words| self.encoding().encode(self.mirror(), words))?;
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

/// A vector of elements whose bits are all zero. For numbers it uses [`zeroed`], so a sparse field's empty regions take
/// no memory.
pub fn zeros<T: Element>(len: usize) -> Result<Vec<T>, Error> {
    macro_rules! numbers {
        ($($number:ty)*) => {$(
            if TypeId::of::<T>() == TypeId::of::<$number>() {
                let all: Box<dyn Any> = Box::new(zeroed::<$number>(len)?);
                return Ok(*all.downcast().expect("the types are the same"));
            }
        )*};
    }
    numbers!(bool i8 u8 i16 u16 i32 u32 i64 u64 usize f32 f64);
    let mut all = room(len)?;
    all.resize(len, T::read_words(&mut [].as_slice()));
    Ok(all)
}
