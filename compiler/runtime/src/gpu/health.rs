//! Whether a GPU is still there, and where its errors go.
//!
//! wgpu tells of a loss through one callback, which belongs to the renderer. Otherwise a lost device
//! is silent: it makes invalid objects with no error, and panics if they are mapped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{buffer, guarded};
use crate::Error;
use crate::error::Errors;

pub struct Health {
    pub device: wgpu::Device,
    errors: Arc<Errors>,
    is_lost: AtomicBool,
}

impl Health {
    pub fn new(device: wgpu::Device, errors: Arc<Errors>) -> Self {
        Self { device, errors, is_lost: AtomicBool::new(false) }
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
