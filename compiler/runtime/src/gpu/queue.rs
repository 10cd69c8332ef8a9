//! The one ordered list of what a GPU device is to do, and the faults that come back from it.
//!
//! Uploads are copies in this list, never `write_buffer`, which would jump ahead of the launches
//! that wait here.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use eddy_compiler::Grid;
use eddy_compiler::back::naga::{fault, launch};
use wgpu::{BindGroup, Buffer, BufferUsages, ComputePipeline};

use super::pipelines::bind_group;
use super::{buffer, guarded};
use crate::Error;
use crate::error::Errors;
use crate::kernel::Compiled;

/// The launch words that one uniform buffer takes.
const UNIFORM_WORDS: usize = 1 << 16;
/// The host runs at most this many submissions ahead of the GPU.
const MAX_IN_FLIGHT: usize = 8;
/// A device of Eddy's own submits this many commands by itself, to keep the GPU busy.
const BATCH: usize = 512;
/// A renderer's device does so only to bound memory, since it may then draw half a tick.
const SHARED_BATCH: usize = 1 << 16;

/// The workgroups of a dispatch.
pub enum Groups {
    Known([u32; 2]),
    InFrame { frame: Buffer, grid: Grid, rank: usize },
}

enum Command {
    /// `words` is where its launch words start in [`Queue::words`].
    Dispatch {
        pipeline: ComputePipeline,
        fields: BindGroup,
        words: usize,
        groups: Groups,
    },
    Upload {
        staging: Buffer,
        target: Buffer,
    },
    Clear(Buffer),
    Download {
        source: Buffer,
        download: Download,
    },
}

/// A buffer's words on their way to the host.
#[derive(Clone)]
pub struct Download {
    staging: Buffer,
    submission: Arc<OnceLock<wgpu::SubmissionIndex>>,
    mapped: Arc<OnceLock<Result<(), String>>>,
}

impl Download {
    /// The words, once. After an error, which it reports, there are none.
    pub fn receive(&self, device: &wgpu::Device, wait: bool, errors: &Errors) -> Option<Vec<u32>> {
        let submission_index = self.submission.get().cloned();
        let poll = if wait { wgpu::PollType::Wait { submission_index, timeout: None } } else { wgpu::PollType::Poll };
        if self.mapped.get().is_none()
            && let Err(error) = device.poll(poll)
        {
            _ = self.mapped.set(Err(error.to_string()));
        }
        // Another thread that polls may be the one that is running the callback.
        if let Err(error) = if wait { self.mapped.wait() } else { self.mapped.get()? } {
            errors.report(Error::Driver(format!("reading from the GPU failed: {error}")));
            return Some(Vec::new());
        }
        Some(bytemuck::pod_collect_to_vec(&self.staging.get_mapped_range(..)))
    }
}

pub struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    is_shared: bool,
    errors: Arc<Errors>,
    commands: Vec<Command>,
    /// The launch words of the waiting dispatches. They go to `uniforms`, a piece to each.
    words: Vec<u32>,
    alignment: usize,
    uniforms: Vec<(Buffer, BindGroup)>,
    common_layout: wgpu::BindGroupLayout,
    faults: Buffer,
    /// The workgroups of an indirect dispatch, which cannot stay in a frame that it binds.
    indirect: Buffer,
    /// The fault records of each submission that may not have finished.
    in_flight: VecDeque<Download>,
    kernels: HashMap<u32, &'static Compiled>,
    /// Each kernel's latest fault, and the launch that it was in.
    latest_faults: HashMap<u32, (u32, Error)>,
    /// Why the GPU cannot be trusted to have run what it was given.
    failure: Option<Error>,
}

impl Queue {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        common_layout: wgpu::BindGroupLayout,
        is_shared: bool,
        errors: Arc<Errors>,
    ) -> Self {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let faults = buffer(&device, "eddy faults", (fault::RECORDS * fault::WORDS) as u64, usage);
        let indirect = buffer(&device, "eddy workgroups", 3, BufferUsages::INDIRECT | BufferUsages::COPY_DST);
        let alignment = device.limits().min_uniform_buffer_offset_alignment as usize / 4;
        let (commands, words, uniforms, in_flight, kernels, latest_faults, failure) = Default::default();
        Self {
            device,
            queue,
            is_shared,
            errors,
            commands,
            words,
            alignment,
            uniforms,
            common_layout,
            faults,
            indirect,
            in_flight,
            kernels,
            latest_faults,
            failure,
        }
    }

    /// Whether a renderer decides when to submit.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Makes a kernel known, so that its faults can be read.
    pub fn introduce(&mut self, kernel: &'static Compiled) {
        self.kernels.insert(kernel.number, kernel);
    }

    fn push(&mut self, command: Command) {
        self.commands.push(command);
        if self.commands.len() >= if self.is_shared { SHARED_BATCH } else { BATCH } {
            self.submit();
        }
    }

    fn fail(&mut self, error: String) {
        let error = Error::Driver(format!("the GPU failed: {error}"));
        self.errors.report(error.clone());
        self.failure = Some(error);
    }

    pub fn dispatch(&mut self, pipeline: ComputePipeline, fields: BindGroup, words: &[u32], groups: Groups) {
        let mut start = self.words.len().next_multiple_of(self.alignment);
        if start % UNIFORM_WORDS + words.len() > UNIFORM_WORDS {
            start = start.next_multiple_of(UNIFORM_WORDS);
        }
        self.words.resize(start, 0);
        self.words.extend(words);
        self.push(Command::Dispatch { pipeline, fields, words: start, groups });
    }

    pub fn upload(&mut self, target: &Buffer, words: Option<&[u32]>) {
        let Some(words) = words.filter(|words| !words.is_empty()) else {
            return self.push(Command::Clear(target.clone()));
        };
        let (label, usage) = (Some("eddy upload"), BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label, size: target.size(), usage, mapped_at_creation: true };
        match guarded(&self.device, || self.device.create_buffer(&descriptor)) {
            Ok(staging) => {
                staging.get_mapped_range_mut(..).copy_from_slice(bytemuck::cast_slice(words));
                staging.unmap();
                self.push(Command::Upload { staging, target: target.clone() });
            }
            Err(error) => self.fail(error),
        }
    }

    pub fn download(&mut self, source: &Buffer) -> Download {
        let (download, command) = self.prepare_download(source);
        command.into_iter().for_each(|command| self.push(command));
        download
    }

    /// Without memory for it there is no command, and the download has failed.
    fn prepare_download(&self, source: &Buffer) -> (Download, Option<Command>) {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let (submission, mapped) = Default::default();
        match guarded(&self.device, || buffer(&self.device, "eddy download", source.size() / 4, usage)) {
            Ok(staging) => {
                let download = Download { staging, submission, mapped };
                (download.clone(), Some(Command::Download { source: source.clone(), download }))
            }
            Err(error) => (Download { staging: source.clone(), submission, mapped: Arc::new(Err(error).into()) }, None),
        }
    }

    pub fn submit(&mut self) {
        if self.commands.is_empty() {
            return;
        }
        let (records, read_records) = self.prepare_download(&self.faults);
        let mut commands = std::mem::take(&mut self.commands);
        commands.extend(read_records.into_iter().chain([Command::Clear(self.faults.clone())]));
        let submitted = guarded(&self.device.clone(), || {
            self.write_uniforms();
            self.queue.submit([self.encode(&commands)])
        });
        for command in &commands {
            let Command::Download { download, .. } = command else { continue };
            let (mapped, outcome) = (download.mapped.clone(), submitted.clone());
            let started = outcome.and_then(|submission| {
                _ = download.submission.set(submission);
                let finished =
                    move |result: Result<(), wgpu::BufferAsyncError>| _ = mapped.set(result.map_err(|e| e.to_string()));
                guarded(&self.device, || download.staging.map_async(wgpu::MapMode::Read, .., finished))
            });
            started.unwrap_or_else(|error| _ = download.mapped.set(Err(error)));
        }
        self.in_flight.push_back(records);
        self.collect(MAX_IN_FLIGHT);
    }

    /// This may jump the queue: it lands after every earlier submission, and before this one.
    fn write_uniforms(&mut self) {
        for (index, piece) in self.words.chunks(UNIFORM_WORDS).enumerate() {
            if index == self.uniforms.len() {
                let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
                let uniform = buffer(&self.device, "eddy launches", (UNIFORM_WORDS + launch::WORDS) as u64, usage);
                let words = wgpu::BufferBinding {
                    buffer: &uniform,
                    offset: 0,
                    size: wgpu::BufferSize::new(4 * launch::WORDS as u64),
                };
                let group =
                    bind_group(&self.device, &self.common_layout, [words, self.faults.as_entire_buffer_binding()]);
                self.uniforms.push((uniform, group));
            }
            self.queue.write_buffer(&self.uniforms[index].0, 0, bytemuck::cast_slice(piece));
        }
        self.words.clear();
    }

    fn encode(&self, commands: &[Command]) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("eddy") });
        let mut pass = None;
        for command in commands {
            if !matches!(command, Command::Dispatch { groups: Groups::Known(_), .. }) {
                pass = None;
            }
            match command {
                Command::Dispatch { pipeline, fields, words, groups } => {
                    let ((uniform, common), offset) =
                        (&self.uniforms[words / UNIFORM_WORDS], 4 * (words % UNIFORM_WORDS) as u64);
                    if let Groups::InFrame { frame, grid, rank } = groups {
                        // The iterations and the extents follow each other in both places.
                        let (start, sizes) = (4 * u64::from(grid.0), offset + 4 * launch::ITERATIONS as u64);
                        encoder.copy_buffer_to_buffer(frame, start, uniform, sizes, 4 * (1 + *rank as u64));
                        encoder.copy_buffer_to_buffer(
                            frame,
                            start + 4 * u64::from(Grid::GROUPS),
                            &self.indirect,
                            0,
                            12,
                        );
                    }
                    let descriptor = wgpu::ComputePassDescriptor { label: Some("eddy"), timestamp_writes: None };
                    let pass = pass.get_or_insert_with(|| encoder.begin_compute_pass(&descriptor).forget_lifetime());
                    pass.set_pipeline(pipeline);
                    pass.set_bind_group(0, common, &[offset as u32]);
                    pass.set_bind_group(1, fields, &[]);
                    match groups {
                        Groups::Known([x, y]) => pass.dispatch_workgroups(*x, *y, 1),
                        Groups::InFrame { .. } => pass.dispatch_workgroups_indirect(&self.indirect, 0),
                    }
                }
                Command::Upload { staging, target } => encoder.copy_buffer_to_buffer(staging, 0, target, 0, None),
                Command::Clear(target) => encoder.clear_buffer(target, 0, None),
                Command::Download { source, download } => {
                    encoder.copy_buffer_to_buffer(source, 0, &download.staging, 0, None)
                }
            }
        }
        drop(pass);
        encoder.finish()
    }

    /// Reports the faults of finished submissions, waiting until at most `unfinished` are left.
    pub fn collect(&mut self, unfinished: usize) {
        while let Some(oldest) = self.in_flight.front()
            && let Some(records) = oldest.receive(&self.device, self.in_flight.len() > unfinished, &self.errors)
        {
            self.in_flight.pop_front();
            if records.is_empty() {
                self.fail("the launches of one submission may not have run".into());
            }
            let mut taken: Vec<&[u32]> =
                records.chunks(fault::WORDS).filter(|record| record[fault::TAKEN] != 0).collect();
            taken.sort_by_key(|record| record[fault::SERIAL]);
            for record in taken {
                let error = read_fault(self.kernels[&record[fault::KERNEL]], record);
                self.errors.report(error.clone());
                self.latest_faults.insert(record[fault::KERNEL], (record[fault::SERIAL], error));
            }
        }
    }

    /// What went wrong in a launch, as far as it has been collected.
    pub fn outcome(&mut self, kernel: &Compiled, serial: u32) -> Result<(), Error> {
        let fault = self.latest_faults.remove(&kernel.number).filter(|&(launch, _)| launch == serial);
        self.failure.take().or(fault.map(|(_, error)| error)).map_or(Ok(()), Err)
    }
}

fn read_fault(kernel: &Compiled, record: &[u32]) -> Error {
    if record[fault::SITE] != fault::LOOP_CUT_OFF {
        return kernel.fault(record[fault::SITE], &record[fault::VALUES..]);
    }
    let message = "the graphics driver cut a loop off: Mesa's software adapter ends an iteration's loops after 65,535 \
                   rounds in all; make the long loop a `par` loop, or use another backend";
    kernel.fault_anywhere(message.into()).into()
}
