//! A kernel's compute pipelines, and their bind groups.

use std::borrow::Cow;
use std::collections::HashMap;

use eddy_compiler::back::naga::{self, launch};
use eddy_compiler::ir::BufferId;
use wgpu::{BindGroup, BindGroupLayout, BufferBindingType};

use super::{Gpu, GpuBuffer, guarded};
use crate::Error;
use crate::kernel::Compiled;
use crate::threads::in_parallel;

/// Its compiler keeps the masks of 80 levels, and a few of them go to code of our own and of wgpu's.
const MESA_NESTING_LIMIT: usize = 64;

/// A kernel on one device. It owns every object that is made for it.
pub struct Pipelines {
    pub tasks: Vec<Pipeline>,
    pub frame: GpuBuffer,
}

pub struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    layout: BindGroupLayout,
    buffers: Vec<BufferId>,
    /// By the ids of the buffers in them.
    bind_groups: HashMap<Vec<u64>, BindGroup>,
}

fn layout(device: &wgpu::Device, buffers: impl IntoIterator<Item = BufferBindingType>) -> BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == BufferBindingType::Uniform,
            min_binding_size: None,
        },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("eddy"), entries: &entries })
}

/// The launch's words, and the fault records.
pub fn common_layout(device: &wgpu::Device) -> BindGroupLayout {
    layout(device, [BufferBindingType::Uniform, BufferBindingType::Storage { read_only: false }])
}

pub fn bind_group<'a>(
    device: &wgpu::Device,
    layout: &BindGroupLayout,
    buffers: impl IntoIterator<Item = wgpu::BufferBinding<'a>>,
) -> BindGroup {
    let entry = |(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(buffer) };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("eddy"), layout, entries: &entries })
}

impl Pipelines {
    pub fn new(gpu: &Gpu, kernel: &Compiled) -> Result<Self, Error> {
        naga::supports(&kernel.program, gpu.options)
            .map_err(|reason| Error::Limit(format!("kernel `{}` cannot run on this GPU: {reason}", kernel.name)))?;
        let tasks = in_parallel(kernel.name, kernel.program.tasks.len(), |task| Pipeline::new(gpu, kernel, task))?;
        Ok(Self {
            tasks,
            frame: gpu.allocate(kernel.program.frame_words().into()).map_err(|error| refused(kernel.name, error))?,
        })
    }

    pub fn release(&mut self, buffer: &GpuBuffer) {
        self.tasks.iter_mut().for_each(|task| task.bind_groups.retain(|ids, _| !ids.contains(&buffer.id)));
    }
}

pub fn refused(kernel: &str, error: String) -> Error {
    Error::Driver(format!("the GPU refused kernel `{kernel}`: {error}"))
}

impl Pipeline {
    fn new(gpu: &Gpu, kernel: &Compiled, index: usize) -> Result<Self, Error> {
        let (name, task) = (kernel.name, &kernel.program.tasks[index]);
        let naga::Shader { module, bindings } = naga::shader(task, gpu.options);
        if let Some(dump) = &kernel.dump {
            dump.write(
                &format!("task{index}.wgsl"),
                &naga::wgsl(&module).unwrap_or_else(|error| format!("// {error}")),
            );
        }
        if gpu.options.cuts_loops && task.function.body.depth() > MESA_NESTING_LIMIT {
            return Err(Error::Limit(format!(
                "branches, match arms, early exits and loops nest over {MESA_NESTING_LIMIT} deep in kernel `{name}`, and Mesa's \
                 software adapter would run it wrongly; use a table in the place of a long `match`, or use another backend"
            )));
        }
        // The fault records take one binding.
        let (buffers, most_buffers) = (bindings.len(), gpu.limits.max_storage_buffers_per_shader_stage as usize - 1);
        if buffers > most_buffers {
            return Err(Error::Limit(format!(
                "one loop of kernel `{name}` uses {buffers} fields and `Global`s, counting its outer variables as one and each list or sparse field as two or three, but \
                 this GPU allows {most_buffers}; make fields of one shape members of one `Element` struct, or split the loop"
            )));
        }
        let (words, most_words) = (task.function.body.params.len(), launch::WORDS - launch::VALUES);
        if words > most_words {
            return Err(Error::Limit(format!(
                "kernel `{name}` uses {words} numbers of its plain arguments, but a GPU takes {most_words}; put them in a field"
            )));
        }
        let (device, label) = (&gpu.device, Some(name));
        let create = || {
            let layout =
                layout(device, bindings.iter().map(|&(_, written)| BufferBindingType::Storage { read_only: !written }));
            let bind_group_layouts = &[Some(&gpu.common_layout), Some(&layout)];
            let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts,
                    immediate_size: 0,
                })),
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            Self {
                pipeline,
                layout,
                buffers: bindings.iter().map(|&(buffer, _)| buffer).collect(),
                bind_groups: HashMap::new(),
            }
        };
        guarded(device, create).map_err(|error| refused(name, error))
    }

    /// Bind group 1, for a launch that has `all` these buffers.
    pub fn bind(&mut self, device: &wgpu::Device, all: &[&GpuBuffer]) -> Result<BindGroup, String> {
        let buffers = || self.buffers.iter().map(|buffer| all[buffer.index()]);
        let ids: Vec<u64> = buffers().map(|buffer| buffer.id).collect();
        if let Some(group) = self.bind_groups.get(&ids) {
            return Ok(group.clone());
        }
        let group = guarded(device, || {
            bind_group(device, &self.layout, buffers().map(|b| b.buffer.as_entire_buffer_binding()))
        })?;
        self.bind_groups.insert(ids, group.clone());
        Ok(group)
    }
}
