//! The untyped memory of one field: a backend's buffer, with what the runtime keeps for each buffer.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use eddy_device::{Drawable, Host, HostMemory, Memory, Staged};

use super::readback::Readback;
use super::streams::Stream;
use super::{Device, observer};
use crate::Error;

/// Packed 32-bit words on a device, with the stream of random numbers that goes with them.
pub struct Storage {
    memory: Box<dyn Memory>,
    bytes: u64,
    pub(crate) device: Device,
    pub(crate) stream: Stream,
    /// For the cells of a sparse field: the scratch buffer in which a loop over that field lists its active blocks.
    pub(crate) listing: Mutex<Option<Arc<Storage>>>,
    watch: Mutex<Option<Watch>>,
    /// The version after host code last replaced all the words, and whether it wrote zeros.
    replacement: Mutex<(u64, bool)>,
}

/// A function that gives all the words to store, if host code has written the field's mirror since its last call.
pub(crate) type Watch = Box<dyn Fn() -> Result<Option<Vec<u32>>, Error> + Send>;

/// New words for a storage, prepared so that uploading them cannot fail.
pub(crate) enum Upload {
    Staged(Staged),
    /// Another storage of the same size on the same device.
    Copy(Arc<Storage>),
}

impl Upload {
    pub const ZEROS: Self = Self::Staged(None);

    pub fn of(words: impl Into<Arc<Vec<u32>>>, device: &Device) -> Result<Self, Error> {
        device.0.engine.stage(words.into()).map(Self::Staged)
    }
}

impl Storage {
    /// Allocates zeros for elements and words of the given sizes. `what` describes the storage in errors.
    pub(crate) fn new(
        device: &Device,
        elements: u128,
        [element_bytes, word_bytes]: [usize; 2],
        what: &dyn Fn() -> String,
    ) -> Result<Self, Error> {
        let words = (elements.saturating_mul(element_bytes as u128).min(u128::MAX - 3)).div_ceil(4);
        let (backend, limit) = (device.backend(), device.0.properties.max_words);
        let refuse = |reason: String| Error::Limit(format!("{} needs {} bytes, but {reason}", what(), 4 * words));
        if words > limit.into() {
            return Err(refuse(format!("the limit of the {backend} backend on this device is {}", 4 * limit)));
        }
        if elements > i32::MAX as u128 {
            return Err(Error::Limit(format!("{} has {elements} elements, but the limit is {}", what(), i32::MAX)));
        }
        // An address counts short words, if the buffer has those.
        if 4 * words > u128::from(HostMemory::MAX_WORDS) * word_bytes as u128 {
            let limit = HostMemory::MAX_WORDS * word_bytes as u64;
            return Err(refuse(format!("the limit for elements of {element_bytes} bytes is {limit}")));
        }
        let memory = device.0.engine.clone().allocate(words as usize);
        device.require_present()?;
        let (memory, bytes, (stream, listing, watch)) = (memory.map_err(refuse)?, 4 * words as u64, Default::default());
        device.0.meter.bytes.fetch_add(bytes, Relaxed);
        let replacement = Mutex::new((memory.version(), true));
        Ok(Self { memory, bytes, device: device.clone(), stream, listing, watch, replacement })
    }

    pub(crate) fn memory(&self) -> &dyn Memory {
        &*self.memory
    }

    /// Its words, if they are in main memory.
    pub(crate) fn host(&self) -> Option<&Host> {
        self.memory.host()
    }

    /// Notes that host code has just replaced all the words, by some that do not come from them.
    pub(crate) fn note_replacement(&self, is_zero: bool) {
        *crate::lock(&self.replacement) = (self.version(), is_zero);
    }

    pub(crate) fn last_replacement(&self) -> (u64, bool) {
        *crate::lock(&self.replacement)
    }

    /// Replaces all the words, after every launch so far.
    pub(crate) fn upload(&self, upload: Upload) {
        match upload {
            Upload::Staged(words) => self.memory.upload(words),
            Upload::Copy(source) => self.memory.copy_from(source.memory()),
        }
    }

    /// Locks the watch on a drawn field's mirror. The field removes the watch when it replaces the words itself.
    pub(crate) fn watch(&self) -> MutexGuard<'_, Option<Watch>> {
        crate::lock(&self.watch)
    }

    /// Uploads what host code has written to the mirror of a drawn field.
    pub(crate) fn catch_up(&self) {
        let watch = self.watch();
        let Some(words) = watch.as_ref().and_then(|changed_words| changed_words().transpose()) else { return };
        match words.and_then(|words| Upload::of(words, &self.device)) {
            Ok(upload) => self.upload(upload),
            Err(error) => self.device.report(error),
        }
    }

    /// Starts to read all the words, as every launch so far leaves them.
    pub(crate) fn download(&self) -> Result<Readback<Vec<u32>>, Error> {
        self.download_runs(std::iter::once(0..self.bytes as usize / 4).collect())
    }

    /// As [`Self::download`], for some ranges of words, which arrive concatenated.
    pub(crate) fn download_runs(&self, runs: Vec<Range<usize>>) -> Result<Readback<Vec<u32>>, Error> {
        observer::note_read(self);
        self.memory.download(runs).map(Readback::new)
    }

    /// The device that it lives on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The size of its words.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// A number that grows whenever the words may have changed.
    pub fn version(&self) -> u64 {
        self.memory.version()
    }

    /// Calls `look` with the memory, in the form that a renderer needs.
    pub fn inspect<R>(&self, look: impl FnOnce(Drawable) -> R) -> R {
        let (mut look, mut seen) = (Some(look), None);
        self.memory.inspect(&mut |memory| seen = look.take().map(|look| look(memory)));
        seen.expect("memory shows itself once")
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.stream.end(self.device.streams());
        self.device.0.meter.bytes.fetch_sub(self.bytes, Relaxed);
    }
}
