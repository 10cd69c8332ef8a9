//! Finds out whether the system has ended a compute pass early.
//!
//! Other APIs lose the device when their watchdog strikes. Metal only fails that command buffer, and wgpu takes it
//! for finished. So there each pass ends by adding one to a counter, and each submission by reading it.

use std::borrow::Cow;

use wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder, ComputePass, ComputePipeline};

use super::buffer;
use super::download::{Download, Spares};
use super::health::Health;
use super::pipelines::bind_group;

pub struct PassCounter {
    pipeline: ComputePipeline,
    counter: Buffer,
    group: BindGroup,
    /// The passes of the submission at hand.
    pub(super) passes: u32,
}

/// How many of a submission's passes have reached their end, and how many it has.
pub struct Receipt {
    pub counted: Download,
    passes: u32,
}

impl PassCounter {
    pub fn new(device: &wgpu::Device) -> Self {
        let (label, source) =
            (Some("eddy pass counter"), wgpu::ShaderSource::Naga(Cow::Owned(eddy_compiler::back::naga::counter())));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let counter = buffer(device, "eddy passes", 1, usage);
        let group = bind_group(device, &pipeline.get_bind_group_layout(0), [counter.as_entire_buffer_binding()]);
        Self { pipeline, counter, group, passes: 0 }
    }

    /// Goes last in each pass.
    pub fn count(&mut self, pass: &mut ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.passes += 1;
    }

    /// Goes last in a submission.
    pub fn finish(&mut self, device: &wgpu::Device, encoder: &mut CommandEncoder) -> Receipt {
        // A read that never happens gives zero, so that must not be the right count.
        if self.passes == 0 {
            self.count(&mut encoder.begin_compute_pass(&Default::default()));
        }
        let counted = Spares::default().download(device, 4);
        counted.encode(encoder, &self.counter);
        encoder.clear_buffer(&self.counter, 0, None);
        Receipt { counted, passes: std::mem::take(&mut self.passes) }
    }
}

impl Receipt {
    /// Whether the submission has run whole, once that is known.
    pub fn check(&self, health: &Health, wait: bool) -> Option<Result<(), String>> {
        let cut_off =
            "the system ended a launch early, as it does with one that takes seconds; split it into shorter ones";
        Some(if self.counted.receive(health, wait)? == [self.passes] { Ok(()) } else { Err(cut_off.into()) })
    }
}
