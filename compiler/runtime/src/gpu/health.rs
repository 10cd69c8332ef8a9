//! Whether a GPU is still there, and where its errors go.
//!
//! wgpu tells of a loss through one callback, which belongs to the renderer. Otherwise a lost device
//! is silent: it makes invalid objects with no error, and panics if they are mapped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use wgpu::{PollError, PollType, SubmissionIndex};

use super::{buffer, guarded};
use crate::error::Errors;
use crate::{Error, exit};

/// A wait is cut into waits of this length. On Metal wgpu goes on waiting for a command buffer that has failed, and
/// sees that it is over only after a timeout. On OpenGL it gives up after four seconds, whatever it is asked.
const SLICE: Duration = Duration::from_millis(100);

pub struct Health {
    pub device: wgpu::Device,
    errors: Arc<Errors>,
    is_lost: AtomicBool,
}

impl Health {
    pub fn new(device: wgpu::Device, errors: Arc<Errors>) -> Arc<Self> {
        let health = Arc::new(Self { device, errors, is_lost: AtomicBool::new(false) });
        exit::finish_first(Arc::<Self>::downgrade(&health));
        health
    }

    /// What has been found so far. It costs nothing.
    pub fn is_known_lost(&self) -> bool {
        self.is_lost.load(Relaxed)
    }

    /// It asks the device for a buffer with no use. Only a lost one does not object.
    pub fn is_lost(&self) -> bool {
        let useless = || buffer(&self.device, "eddy probe", 1, wgpu::BufferUsages::empty());
        if !self.is_known_lost() && guarded(&self.device, useless).is_ok() {
            self.lose();
        }
        self.is_known_lost()
    }

    pub fn lose(&self) {
        self.is_lost.store(true, Relaxed);
    }

    /// Does something that panics on a lost device, unless it is known to be lost.
    pub fn survive<T>(&self, work: impl FnOnce() -> T) -> Result<T, String> {
        let _inside = exit::enter();
        let outcome = (!self.is_known_lost()).then(|| catch_unwind(AssertUnwindSafe(work)).ok()).flatten();
        outcome.ok_or_else(|| {
            self.lose();
            "it is lost".into()
        })
    }

    /// As [`Self::survive`], but it asks first, so that the usual loss prints no panic.
    pub fn touch<T>(&self, work: impl FnOnce() -> T) -> Result<T, String> {
        self.is_lost();
        self.survive(work)
    }

    /// Runs the callbacks of the submissions that have finished.
    pub fn poll(&self) -> Result<(), String> {
        self.survive(|| self.device.poll(PollType::Poll))?.map(drop).map_err(|error| error.to_string())
    }

    /// Waits for a submission, or for all, however long that takes.
    pub fn wait_for(&self, submission_index: Option<SubmissionIndex>) -> Result<(), String> {
        let slice = PollType::Wait { submission_index, timeout: Some(SLICE) };
        loop {
            match self.survive(|| self.device.poll(slice.clone()))? {
                Err(PollError::Timeout) => {}
                outcome => return outcome.map(drop).map_err(|error| error.to_string()),
            }
        }
    }

    /// Reports a failure, as a loss if that is the cause.
    pub fn fail(&self, message: String) -> Error {
        let error = if self.is_lost() { Error::Lost } else { Error::Driver(message) };
        self.report(error.clone());
        error
    }

    pub fn report(&self, error: Error) {
        self.errors.report(error);
    }
}

/// A software driver runs submissions on threads of this process, and compiles there too.
impl exit::Background for Health {
    fn finish(&self) {
        _ = self.wait_for(None);
    }
}
