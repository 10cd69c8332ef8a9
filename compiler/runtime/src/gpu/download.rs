//! Reading a buffer back.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wgpu::{Buffer, BufferUsages, SubmissionIndex};

use super::health::Health;
use super::watchdog::Receipt;
use super::{buffer, guarded};
use crate::Error;
use crate::allocation::words_of;

/// A buffer's words on their way to the host.
#[derive(Clone)]
pub struct Download {
    /// There is none if memory ran out.
    staging: Option<Buffer>,
    /// The words that it copies, if not all.
    runs: Option<Arc<Vec<Range<usize>>>>,
    submission: Arc<OnceLock<Submitted>>,
    mapped: Arc<OnceLock<Result<(), String>>>,
}

/// A submission, and where passes are counted its receipt.
pub type Submitted = (SubmissionIndex, Option<Arc<Receipt>>);

/// Staging buffers that have been read, for the next fault records and frames.
#[derive(Default)]
pub struct Spares(Vec<Buffer>);

impl Spares {
    /// Enough for every submission in flight, and the frames of a few kernels.
    const MOST: usize = 24;

    /// A download of some runs of a buffer's words.
    pub fn download_runs(&mut self, device: &wgpu::Device, runs: Vec<Range<usize>>) -> Download {
        let download = self.download(device, runs.iter().map(|run| 4 * run.len() as u64).sum());
        Download { runs: Some(runs.into()), ..download }
    }

    /// A download of a buffer's first bytes, which has not started.
    pub fn download(&mut self, device: &wgpu::Device, bytes: u64) -> Download {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let staging = match self.0.iter().rposition(|spare| spare.size() == bytes) {
            Some(index) => Ok(self.0.remove(index)),
            None => guarded(device, || buffer(device, "eddy download", bytes / 4, usage)),
        };
        let mapped = staging.clone().err().map_or_else(OnceLock::new, |error| Err(error).into());
        Download { staging: staging.ok(), runs: None, submission: Arc::default(), mapped: mapped.into() }
    }

    /// Takes the buffer of a download that has been received, and that nothing else holds.
    pub fn keep(&mut self, health: &Health, download: Download) {
        if let (Some(staging), Some(Ok(()))) = (download.staging, download.mapped.get())
            && !health.is_known_lost()
            && guarded(&health.device, || staging.unmap()).is_ok()
        {
            if self.0.len() == Self::MOST {
                self.0.remove(0);
            }
            self.0.push(staging);
        }
    }

    /// Keeps one of each size. A device at rest then has the same buffers, however far the host has once run ahead.
    pub fn thin_out(&mut self) {
        self.0.sort_by_key(Buffer::size);
        self.0.dedup_by_key(|spare| spare.size());
    }
}

impl Download {
    /// The size of its staging buffer.
    pub(super) fn bytes(&self) -> u64 {
        self.staging.as_ref().map_or(0, Buffer::size)
    }

    pub(super) fn encode(&self, encoder: &mut wgpu::CommandEncoder, source: &Buffer) {
        let Some(staging) = &self.staging else { return };
        let Some(runs) = &self.runs else {
            return encoder.copy_buffer_to_buffer(source, 0, staging, 0, staging.size());
        };
        let mut filled = 0;
        for run in runs.iter() {
            encoder.copy_buffer_to_buffer(source, 4 * run.start as u64, staging, filled, 4 * run.len() as u64);
            filled += 4 * run.len() as u64;
        }
    }

    /// Asks for the words, once the submission that copies them has finished.
    pub(super) fn start(&self, device: &wgpu::Device, submitted: Result<Submitted, String>) {
        let (Some(staging), mapped) = (&self.staging, self.mapped.clone()) else { return };
        let started = submitted.and_then(|submission| {
            _ = self.submission.set(submission);
            let finished =
                move |result: Result<(), wgpu::BufferAsyncError>| _ = mapped.set(result.map_err(|e| e.to_string()));
            guarded(device, || staging.map_async(wgpu::MapMode::Read, .., finished))
        });
        started.unwrap_or_else(|error| _ = self.mapped.set(Err(error)));
    }

    /// What the driver said, if it had no memory for the staging buffer.
    pub fn refusal(&self) -> Option<String> {
        self.mapped.get().filter(|_| self.staging.is_none())?.clone().err()
    }

    /// As [`Self::try_receive`], for a few words.
    pub fn receive(&self, health: &Health, wait: bool) -> Option<Vec<u32>> {
        self.try_receive(health, wait).map(Result::unwrap_or_default)
    }

    /// The words, once. It fails if the host has no room for them. After any other error, which it reports, there are none.
    pub fn try_receive(&self, health: &Health, wait: bool) -> Option<Result<Vec<u32>, Error>> {
        let (index, receipt) = self.submission.get().cloned().unzip();
        if self.mapped.get().is_none()
            && let Err(error) = if wait { health.wait_for(index) } else { health.poll() }
        {
            _ = self.mapped.set(Err(error));
        }
        // Another thread that polls may be the one that is running the callback.
        let mapped = if wait { self.mapped.wait() } else { self.mapped.get()? };
        let whole = receipt.flatten().filter(|_| mapped.is_ok()).map_or(Some(Ok(())), |it| it.check(health, wait))?;
        let read = || self.staging.as_ref().map(|staging| words_of(&staging.get_mapped_range(..)));
        mapped.clone().and(whole).and_then(|()| health.touch(read)).unwrap_or_else(|error| {
            health.fail(format!("reading from the GPU failed: {error}"));
            Some(Ok(Vec::new()))
        })
    }
}
