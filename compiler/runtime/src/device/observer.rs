//! Tells a tape which storages host code reads while the tape records. A derivative cannot follow a value from there.

use std::cell::RefCell;

use super::storage::Storage;

thread_local! {
    /// The addresses of the storages that this thread has read. It is `None` unless the thread is observed.
    static READS: RefCell<Option<Vec<usize>>> = const { RefCell::new(None) };
}

/// What identifies a storage for as long as a strong or weak reference to it exists.
pub fn address(storage: &Storage) -> usize {
    std::ptr::from_ref(storage).addr()
}

/// Runs `work` with this thread observed.
pub fn during<R>(work: impl FnOnce() -> R) -> R {
    /// Puts the enclosing state back, after a panic too.
    struct Outer(Option<Vec<usize>>);
    impl Drop for Outer {
        fn drop(&mut self) {
            READS.set(self.0.take());
        }
    }
    let _outer = Outer(READS.replace(Some(Vec::new())));
    work()
}

/// Whether this thread is observed. Its kernels then work on storages, even on the native backend.
pub fn is_on() -> bool {
    READS.try_with(|reads| reads.borrow().is_some()).unwrap_or(false)
}

pub fn note_read(storage: &Storage) {
    _ = READS.try_with(|reads| reads.borrow_mut().iter_mut().for_each(|reads| reads.push(address(storage))));
}

/// The reads since the last call.
pub fn take_reads() -> Vec<usize> {
    READS.with_borrow_mut(|reads| reads.as_mut().map(std::mem::take).unwrap_or_default())
}
