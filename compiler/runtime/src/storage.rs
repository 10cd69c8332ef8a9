//! The untyped memory of one field, on any backend.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::allocation::{copied, room};
use crate::gpu::{Download, Gpu, GpuBuffer};
use crate::host_memory::HostMemory;
use crate::opaque::Opaque;
use crate::streams::Stream;
use crate::{Device, Error};

/// Packed 32-bit words on a device.
pub struct Storage {
    pub(crate) device: Device,
    pub(crate) element_words: usize,
    pub(crate) stream: Stream,
    /// For a sparse field's cells, where loops list its blocks.
    pub(crate) listing: Mutex<Option<Arc<Storage>>>,
    watch: Mutex<Option<Watch>>,
    memory: Memory,
    bytes: u64,
    /// How often host memory has been written.
    version: AtomicU64,
}

/// Gives all the stored words, if host code has written the field's mirror since the last call.
pub(crate) type Watch = Box<dyn Fn() -> Result<Option<Vec<u32>>, Error> + Send>;

enum Memory {
    Host(RwLock<HostMemory>),
    Gpu(Opaque<GpuBuffer>),
}

/// What a renderer can draw from.
pub enum Drawable<'a> {
    /// The very buffer that kernels write. It ends with room for a [`Placement`](crate::placement::Placement).
    Gpu(&'a wgpu::Buffer),
    /// Words to upload.
    Host(&'a [u32]),
}

/// Words on their way to the host.
pub(crate) enum Words {
    Here(Vec<u32>),
    Coming(Opaque<Download>),
}

/// Words that can replace those of a storage without failing.
pub(crate) enum Upload {
    Zeros,
    Host(Arc<Vec<u32>>),
    Staged(wgpu::Buffer),
    /// Memory of the same size on the same GPU.
    Copy(Arc<Storage>),
}

fn no_gpu_memory(words: usize, reason: &str) -> Error {
    Error::Limit(format!("{} more bytes are needed, but the GPU's memory ran out: {reason}", 4 * words))
}

impl Upload {
    pub fn of(words: impl Into<Arc<Vec<u32>>>, device: &Device) -> Result<Self, Error> {
        let words = words.into();
        let Some(gpu) = device.gpu() else { return Ok(Self::Host(words)) };
        let staged = gpu.stage(&words).map_err(|reason| no_gpu_memory(words.len(), &reason))?;
        Ok(staged.map_or(Self::Zeros, Self::Staged))
    }
}

impl Words {
    fn coming(download: Download, words: usize) -> Result<Self, Error> {
        let refusal = download.refusal();
        refusal.map_or(Ok(Self::Coming(Opaque::new(download))), |reason| Err(no_gpu_memory(words, &reason)))
    }

    /// The words, once, if they have arrived or `wait` is set.
    pub fn take(&mut self, gpu: Option<&Gpu>, wait: bool) -> Option<Result<Vec<u32>, Error>> {
        match self {
            Self::Here(words) => Some(Ok(std::mem::take(words))),
            Self::Coming(download) => gpu?.receive(download, wait),
        }
    }
}

impl Storage {
    /// Zeroed memory. `what` describes it in errors.
    pub(crate) fn new(
        device: &Device,
        elements: u128,
        element_words: usize,
        what: &dyn Fn() -> String,
    ) -> Result<Self, Error> {
        let words = elements.saturating_mul(element_words as u128).min(u128::MAX / 4);
        let limit = device.gpu().map_or(HostMemory::MAX_WORDS, |gpu| gpu.max_words());
        let refuse = |reason: String| Error::Limit(format!("{} needs {} bytes, but {reason}", what(), 4 * words));
        if words > limit.into() {
            return Err(refuse(format!(
                "the limit of the {} backend on this device is {}",
                device.backend(),
                4 * limit
            )));
        }
        if elements > i32::MAX as u128 {
            return Err(Error::Limit(format!("{} has {elements} elements, but the limit is {}", what(), i32::MAX)));
        }
        let memory = match device.gpu() {
            Some(gpu) => {
                let buffer = gpu.allocate(words as u64);
                device.require_present()?;
                Memory::Gpu(Opaque::new(buffer.map_err(|error| refuse(format!("the GPU says: {error}")))?))
            }
            None => {
                Memory::Host(HostMemory::zeroed(words as usize).ok_or_else(|| refuse("memory ran out".into()))?.into())
            }
        };
        device.meter().bytes.fetch_add(4 * words as u64, Relaxed);
        Ok(Self {
            device: device.clone(),
            element_words,
            stream: Stream::default(),
            listing: Mutex::default(),
            watch: Mutex::default(),
            memory,
            bytes: 4 * words as u64,
            version: AtomicU64::new(0),
        })
    }

    pub(crate) fn gpu_buffer(&self) -> &GpuBuffer {
        let Memory::Gpu(buffer) = &self.memory else { unreachable!("a GPU device makes GPU buffers only") };
        buffer
    }

    fn host(&self) -> &RwLock<HostMemory> {
        let Memory::Host(memory) = &self.memory else { unreachable!("only a GPU device makes GPU buffers") };
        memory
    }

    pub(crate) fn read_host(&self) -> RwLockReadGuard<'_, HostMemory> {
        self.host().read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write_host(&self) -> RwLockWriteGuard<'_, HostMemory> {
        let guard = self.host().write().unwrap_or_else(PoisonError::into_inner);
        self.version.fetch_add(1, Relaxed);
        guard
    }

    /// Replaces all the words, after every launch so far.
    pub(crate) fn upload(&self, upload: Upload) {
        match (self.device.gpu(), upload) {
            (_, Upload::Copy(source)) => self.copy_from(&source),
            (_, Upload::Host(words)) => self.write_host().words_mut().copy_from_slice(&words),
            (Some(gpu), Upload::Staged(words)) => gpu.upload(self.gpu_buffer(), Some(words)),
            (Some(gpu), Upload::Zeros) => gpu.upload(self.gpu_buffer(), None),
            (None, _) => self.write_host().words_mut().fill(0),
        }
    }

    /// What watches the mirror of a drawn field. The field ends that before it replaces the words itself.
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

    /// As [`Self::upload`], from memory of the same size on the same GPU.
    pub(crate) fn copy_from(&self, source: &Self) {
        self.device.gpu().expect("it has a GPU's buffer").copy(source.gpu_buffer(), self.gpu_buffer());
    }

    /// The words as every launch so far leaves them.
    pub(crate) fn download(&self) -> Result<Words, Error> {
        match self.device.gpu() {
            Some(gpu) => Words::coming(gpu.download(self.gpu_buffer()), self.bytes as usize / 4),
            None => copied(self.read_host().words()).map(Words::Here),
        }
    }

    /// The same for some runs of words, joined. There is at least one word.
    pub(crate) fn download_runs(&self, runs: Vec<Range<usize>>) -> Result<Words, Error> {
        let len = runs.iter().map(Range::len).sum();
        if let Some(gpu) = self.device.gpu() {
            return Words::coming(gpu.download_runs(self.gpu_buffer(), runs), len);
        }
        let (memory, mut words) = (self.read_host(), room(len)?);
        runs.into_iter().for_each(|run| words.extend_from_slice(&memory.words()[run]));
        Ok(Words::Here(words))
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
        match &self.memory {
            Memory::Gpu(buffer) => buffer.writes(),
            Memory::Host(_) => self.version.load(Relaxed),
        }
    }

    /// Shows the memory to a renderer.
    pub fn inspect<R>(&self, look: impl FnOnce(Drawable) -> R) -> R {
        match &self.memory {
            Memory::Gpu(buffer) => look(Drawable::Gpu(&buffer.buffer)),
            Memory::Host(_) => look(Drawable::Host(self.read_host().words())),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.stream.end(self.device.streams());
        self.device.meter().bytes.fetch_sub(self.bytes, Relaxed);
        if let Some(gpu) = self.device.gpu() {
            gpu.release(self.gpu_buffer());
        }
    }
}
