//! Fields' words in main memory.

/// The words on each side of a buffer, which vector code may read and ignore.
pub const PADDING: usize = 512;
/// A cache line.
const ALIGNMENT: usize = 16;

/// Zeroed, aligned and padded words.
pub struct HostMemory {
    allocation: Vec<u32>,
    start: usize,
    len: usize,
    /// What the CPU backend's threads add into.
    #[cfg_attr(not(feature = "llvm"), allow(dead_code))]
    pub copies: crate::cpu::Copies,
}

impl HostMemory {
    /// Vector code addresses words with an `i32`.
    pub const MAX_WORDS: u64 = i32::MAX as u64 - PADDING as u64;

    /// `None` if there is not that much memory.
    pub fn zeroed(len: usize) -> Option<Self> {
        let allocation: Vec<u32> = bytemuck::try_zeroed_vec(len + 2 * PADDING + ALIGNMENT).ok()?;
        let start = PADDING + allocation.as_ptr().align_offset(4 * ALIGNMENT).min(ALIGNMENT);
        Some(Self { allocation, start, len, copies: Default::default() })
    }

    pub fn words(&self) -> &[u32] {
        &self.allocation[self.start..][..self.len]
    }

    pub fn words_mut(&mut self) -> &mut [u32] {
        &mut self.allocation[self.start..][..self.len]
    }
}

#[cfg_attr(not(feature = "llvm"), allow(dead_code))]
impl HostMemory {
    /// The first word, from which the padding can be read too.
    pub fn as_ptr(&self) -> *const u32 {
        self.allocation.as_ptr().wrapping_add(self.start)
    }

    pub fn as_mut_ptr(&mut self) -> *mut u32 {
        self.allocation.as_mut_ptr().wrapping_add(self.start)
    }
}
