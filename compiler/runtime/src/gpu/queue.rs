//! The one ordered list of what a GPU device is to do, and the faults that come back from it.
//!
//! Uploads are copies in this list, never `write_buffer`, which would jump ahead of the launches
//! that wait here.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use eddy_compiler::back::naga::{fault, indirect, launch};
use wgpu::{BindGroup, Buffer, BufferUsages, ComputePipeline};

use super::download::{Download, Spares};
use super::health::Health;
use super::pipelines::Pipeline;
use super::shown::{Frame, Shown};
use super::stopwatch::Stopwatch;
use super::words::{LaunchWords, Place};
use super::{GpuBuffer, buffer, guarded};
use crate::Error;
use crate::kernel::Compiled;
use crate::meter::Times;

/// The host runs at most this many submissions ahead of the GPU.
const MAX_IN_FLIGHT: usize = 8;
/// A device of Eddy's own submits this many commands by itself, to keep the GPU busy.
const BATCH: usize = 512;
/// A renderer's device does so only to bound memory, since drawn buffers may then have to be parked.
const SHARED_BATCH: usize = 1 << 16;

enum Command {
    /// With no `groups`, the task before it has put them in [`Queue::size`].
    Dispatch {
        kernel: &'static str,
        pipeline: ComputePipeline,
        buffers: BindGroup,
        words: Place,
        groups: Option<[u32; 3]>,
    },
    Copy {
        source: Buffer,
        target: Buffer,
        bytes: u64,
    },
    Clear(Buffer, u64),
    Download {
        source: Buffer,
        download: Download,
    },
}

/// The ticket and the kernel of each launch in a submission.
type Launches = Vec<(u32, &'static Compiled)>;

pub struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    is_shared: bool,
    health: Arc<Health>,
    stopwatch: Option<Stopwatch>,
    commands: Vec<Command>,
    launches: Launches,
    words: LaunchWords,
    spares: Spares,
    shown: Shown,
    pub faults: Buffer,
    /// The size of the next indirect dispatch.
    pub size: Buffer,
    /// The fault records of each submission that may not have finished.
    in_flight: VecDeque<(Download, Launches)>,
    /// Each kernel's latest fault, and the ticket of the launch that it was in.
    latest_faults: HashMap<u32, (u32, Error)>,
    /// Why the GPU cannot be trusted to have run what it was given.
    failure: Option<Error>,
}

impl Queue {
    pub fn new(health: Arc<Health>, queue: wgpu::Queue, words_layout: wgpu::BindGroupLayout, is_shared: bool) -> Self {
        let device = health.device.clone();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let faults = buffer(&device, "eddy faults", (fault::RECORDS * fault::WORDS) as u64, usage);
        let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        let size = buffer(&device, "eddy workgroups", indirect::WORDS as u64, usage);
        let words = LaunchWords::new(&device, words_layout);
        let (commands, launches, spares, shown, in_flight, latest_faults, failure) = Default::default();
        Self {
            device,
            queue,
            is_shared,
            health,
            stopwatch: None,
            commands,
            launches,
            words,
            spares,
            shown,
            faults,
            size,
            in_flight,
            latest_faults,
            failure,
        }
    }

    /// Whether a renderer decides when to submit.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    fn push(&mut self, command: Command) {
        self.commands.push(command);
        if self.commands.len() >= if self.is_shared { SHARED_BATCH } else { BATCH } {
            self.submit();
        }
    }

    fn fail(&mut self, error: String) {
        self.failure = Some(self.health.fail(format!("the GPU failed: {error}")));
    }

    pub fn time_kernels(&mut self) {
        self.stopwatch = self.stopwatch.take().or_else(|| Stopwatch::new(&self.device, &self.queue));
    }

    pub fn take_kernel_times(&mut self) -> Vec<Times> {
        self.stopwatch.as_mut().map_or(Vec::new(), |stopwatch| stopwatch.take(&self.health))
    }

    pub fn dispatch(
        &mut self,
        kernel: &'static Compiled,
        (task, buffers): (&Pipeline, BindGroup),
        (header, values): ([u32; launch::VALUES], &[u32]),
        groups: Option<[u32; 3]>,
    ) {
        if self.launches.last().is_none_or(|&(ticket, _)| ticket != header[launch::TICKET]) {
            self.launches.push((header[launch::TICKET], kernel));
        }
        let words = self.words.push(header, values, task.has_immediates);
        self.push(Command::Dispatch { kernel: kernel.name, pipeline: task.pipeline.clone(), buffers, words, groups });
    }

    pub fn upload(&mut self, target: &GpuBuffer, words: Option<&[u32]>) {
        target.count_write();
        let Some(words) = words.filter(|words| !words.is_empty()) else {
            return self.push(Command::Clear(target.buffer.clone(), target.bytes));
        };
        let (label, usage) = (Some("eddy upload"), BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label, size: target.bytes, usage, mapped_at_creation: true };
        let fill = |staging: Buffer| {
            staging.get_mapped_range_mut(..).copy_from_slice(bytemuck::cast_slice(words));
            staging.unmap();
            staging
        };
        let staging = guarded(&self.device, || self.device.create_buffer(&descriptor));
        match staging.and_then(|staging| self.health.touch(|| fill(staging))) {
            Ok(source) => self.push(Command::Copy { source, target: target.buffer.clone(), bytes: target.bytes }),
            Err(error) => self.fail(error),
        }
    }

    pub fn copy(&mut self, source: &GpuBuffer, target: &GpuBuffer) {
        target.count_write();
        self.push(Command::Copy { source: source.buffer.clone(), target: target.buffer.clone(), bytes: target.bytes });
    }

    pub fn download(&mut self, source: &GpuBuffer) -> Download {
        let download = self.spares.download(&self.device, source.bytes);
        self.push(Command::Download { source: source.buffer.clone(), download: download.clone() });
        download
    }

    pub fn download_runs(&mut self, source: &Buffer, runs: Vec<Range<usize>>) -> Download {
        let download = self.spares.download_runs(&self.device, runs);
        self.push(Command::Download { source: source.clone(), download: download.clone() });
        download
    }

    /// A buffer's words after all that is queued, whose faults are then collected.
    pub fn read(&mut self, source: &GpuBuffer) -> Vec<u32> {
        let download = self.download(source);
        self.submit();
        let words = download.receive(&self.health, true).unwrap_or_default();
        self.spares.keep(&self.health, download);
        self.collect(0);
        words
    }

    pub fn show(&mut self, buffers: impl Iterator<Item = GpuBuffer>) -> Frame {
        if self.shown.end() || !self.commands.is_empty() {
            self.submit_even_if_empty();
        }
        self.shown.begin(buffers)
    }

    pub fn submit(&mut self) {
        if !self.commands.is_empty() {
            self.submit_even_if_empty();
        }
    }

    fn submit_even_if_empty(&mut self) {
        let records = self.spares.download(&self.device, self.faults.size());
        let read_records = Command::Download { source: self.faults.clone(), download: records.clone() };
        self.commands.extend([read_records, Command::Clear(self.faults.clone(), self.faults.size())]);
        let (_span, mut timestamps) = (tracing::debug_span!("submit").entered(), None);
        let submitted = guarded(&self.device.clone(), || {
            self.words.upload(&self.device, &self.queue);
            let mut encoder = self.encode();
            timestamps = self.stopwatch.as_mut().and_then(|stopwatch| stopwatch.finish(&self.device, &mut encoder));
            self.queue.submit([encoder.finish()])
        });
        if let Some((stopwatch, timestamps)) = self.stopwatch.as_mut().zip(timestamps) {
            stopwatch.submitted(&self.device, timestamps, submitted.clone());
        }
        self.words.clear();
        for command in self.commands.drain(..) {
            if let Command::Download { download, .. } = command {
                download.start(&self.device, submitted.clone());
            }
        }
        let next = Vec::with_capacity(self.launches.len());
        self.in_flight.push_back((records, std::mem::replace(&mut self.launches, next)));
        self.collect(MAX_IN_FLIGHT);
    }

    fn encode(&mut self) -> wgpu::CommandEncoder {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("eddy") });
        self.shown.unpark(&self.device, &mut encoder);
        let mut pass = None;
        for command in &self.commands {
            let fits_pass = |kernel| self.stopwatch.as_ref().is_none_or(|stopwatch| stopwatch.is_timing(kernel));
            if !matches!(command, Command::Dispatch { kernel, .. } if fits_pass(kernel)) {
                pass = None;
            }
            match command {
                Command::Dispatch { kernel, pipeline, buffers, words, groups } => {
                    let pass = pass.get_or_insert_with(|| {
                        let timestamp_writes = self.stopwatch.as_mut().map(|it| it.time(&self.device, kernel));
                        let descriptor = wgpu::ComputePassDescriptor { label: Some("eddy"), timestamp_writes };
                        encoder.begin_compute_pass(&descriptor).forget_lifetime()
                    });
                    pass.set_pipeline(pipeline);
                    pass.set_bind_group(0, buffers, &[]);
                    self.words.bind(pass, words);
                    match *groups {
                        Some([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                        None => pass.dispatch_workgroups_indirect(&self.size, 0),
                    }
                }
                Command::Copy { source, target, bytes } => encoder.copy_buffer_to_buffer(source, 0, target, 0, *bytes),
                Command::Clear(target, bytes) => encoder.clear_buffer(target, 0, Some(*bytes)),
                Command::Download { source, download } => download.encode(&mut encoder, source),
            }
        }
        drop(pass);
        self.shown.park(&mut encoder);
        encoder
    }

    /// Reports the faults of finished submissions, waiting until at most `unfinished` are left.
    pub fn collect(&mut self, unfinished: usize) {
        while let Some((oldest, _)) = self.in_flight.front()
            && let Some(records) = oldest.receive(&self.health, self.in_flight.len() > unfinished)
            && let Some((download, launches)) = self.in_flight.pop_front()
        {
            self.spares.keep(&self.health, download);
            if records.is_empty() {
                self.fail("the launches of one submission may not have run".into());
            }
            let taken = Vec::from_iter(records.chunks(fault::WORDS).filter(|record| record[fault::TICKET] != 0));
            for (ticket, kernel) in launches {
                if let Some(record) = taken.iter().find(|record| record[fault::TICKET] == ticket) {
                    let error = read_fault(kernel, record);
                    self.health.report(error.clone());
                    self.latest_faults.insert(kernel.number, (ticket, error));
                }
            }
        }
    }

    /// What went wrong in a launch, as far as it has been collected.
    pub fn outcome(&mut self, kernel: &Compiled, ticket: u32) -> Result<(), Error> {
        let fault = self.latest_faults.remove(&kernel.number).filter(|&(launch, _)| launch == ticket);
        self.failure.take().or(fault.map(|(_, error)| error)).map_or(Ok(()), Err)
    }
}

fn read_fault(kernel: &Compiled, record: &[u32]) -> Error {
    if record[fault::SITE] != fault::LOOP_CUT_OFF {
        return kernel.fault(record[fault::SITE] - 1, &record[fault::VALUES..]);
    }
    let message = "the graphics driver cut a loop off: Mesa's software adapter ends an iteration's loops after 65,535 \
                   rounds in all; make the long loop a `par` loop, or use another backend";
    kernel.fault_anywhere(message.into()).into()
}
