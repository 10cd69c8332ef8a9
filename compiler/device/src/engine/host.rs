//! Buffers in main memory, which the CPU and native backends use.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use eddy_compiler::Program;

use super::{Drawable, Memory, Read, Staged};
use crate::Error;
use crate::allocation::room;

/// The words of a cache line.
const ALIGNMENT: usize = 16;

/// Words that are aligned and padded, as vector code needs them.
pub struct HostMemory {
    allocation: Vec<u32>,
    start: usize,
    len: usize,
    /// Working memory that an engine keeps with this buffer from one launch to the next.
    pub scratch: Option<Box<dyn Any + Send + Sync>>,
}

impl HostMemory {
    /// The words on each side of a buffer, which vector code may read and ignore.
    pub const PADDING: usize = 512;
    /// The size of the largest buffer. Vector code addresses words with an `i32`.
    pub const MAX_WORDS: u64 = i32::MAX as u64 - Self::PADDING as u64;

    /// Gives `None` if there is not that much memory.
    pub fn zeroed(len: usize) -> Option<Self> {
        let allocation: Vec<u32> = bytemuck::try_zeroed_vec(len + 2 * Self::PADDING + ALIGNMENT).ok()?;
        let start = Self::PADDING + allocation.as_ptr().align_offset(4 * ALIGNMENT).min(ALIGNMENT);
        Some(Self { allocation, start, len, scratch: None })
    }

    /// Its words, without the padding.
    pub fn words(&self) -> &[u32] {
        &self.allocation[self.start..][..self.len]
    }

    /// Its words, without the padding.
    pub fn words_mut(&mut self) -> &mut [u32] {
        &mut self.allocation[self.start..][..self.len]
    }

    /// A pointer to the first word, through which the padding may be read too.
    pub fn as_ptr(&self) -> *const u32 {
        self.allocation.as_ptr().wrapping_add(self.start)
    }

    /// As [`Self::as_ptr`], for writing.
    pub fn as_mut_ptr(&mut self) -> *mut u32 {
        self.allocation.as_mut_ptr().wrapping_add(self.start)
    }
}

/// A buffer in main memory, which launches on several threads can share.
pub struct Host {
    memory: RwLock<HostMemory>,
    writes: AtomicU64,
}

impl Host {
    pub(super) fn zeroed(len: usize) -> Option<Self> {
        Some(Self { memory: HostMemory::zeroed(len)?.into(), writes: AtomicU64::new(0) })
    }

    /// The `Host` behind a buffer in main memory. It panics for any other buffer.
    pub fn of(memory: &dyn Memory) -> &Self {
        memory.host().expect("an engine gets only its own buffers")
    }

    /// Locks it for reading.
    pub fn read(&self) -> RwLockReadGuard<'_, HostMemory> {
        self.memory.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks it for writing, and counts that as a change.
    pub fn write(&self) -> RwLockWriteGuard<'_, HostMemory> {
        let guard = self.memory.write().unwrap_or_else(PoisonError::into_inner);
        self.writes.fetch_add(1, Relaxed);
        guard
    }
}

/// A buffer for as long as a launch uses it.
pub enum Locked<'a> {
    Read(RwLockReadGuard<'a, HostMemory>),
    Written(RwLockWriteGuard<'a, HostMemory>),
    Frame(&'a mut HostMemory),
}

#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "only machine code takes pointers"))]
impl<'a> Locked<'a> {
    /// Locks each of a program's buffers but its frame, for what the program does with it.
    pub fn all(program: &Program, buffers: &[&'a dyn Memory]) -> impl Iterator<Item = Self> {
        buffers.iter().zip(&program.buffers).map(|(&memory, buffer)| match buffer.written {
            true => Self::Written(Host::of(memory).write()),
            false => Self::Read(Host::of(memory).read()),
        })
    }

    pub fn written(&mut self) -> &mut HostMemory {
        match self {
            Self::Written(memory) => memory,
            Self::Frame(memory) => memory,
            Self::Read(_) => unreachable!("the program says which buffers it writes"),
        }
    }

    pub fn words(&self) -> &[u32] {
        match self {
            Self::Read(memory) => memory.words(),
            Self::Written(memory) => memory.words(),
            Self::Frame(memory) => memory.words(),
        }
    }

    pub fn len(&self) -> usize {
        self.words().len()
    }

    pub fn pointer(&mut self) -> *mut u32 {
        if let Self::Read(memory) = self { memory.as_ptr().cast_mut() } else { self.written().as_mut_ptr() }
    }
}

impl Memory for Host {
    fn upload(&self, words: Staged) {
        match words.as_ref().and_then(|words| words.downcast_ref::<Vec<u32>>()) {
            Some(words) => self.write().words_mut().copy_from_slice(words),
            None => self.write().words_mut().fill(0),
        }
    }

    fn copy_from(&self, source: &dyn Memory) {
        self.write().words_mut().copy_from_slice(Self::of(source).read().words());
    }

    fn download(&self, runs: Vec<Range<usize>>) -> Result<Read, Error> {
        let (memory, mut words) = (self.read(), room(runs.iter().map(Range::len).sum())?);
        runs.into_iter().for_each(|run| words.extend_from_slice(&memory.words()[run]));
        Ok(Box::new(move |_| Some(Ok(std::mem::take(&mut words)))))
    }

    fn version(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    fn host(&self) -> Option<&Host> {
        Some(self)
    }

    fn inspect(&self, look: &mut dyn FnMut(Drawable)) {
        look(Drawable::Host(self.read().words()));
    }
}
