//! A kernel's compute pipelines, and their bind groups.

use std::borrow::Cow;

use eddy_compiler::back::naga::{self, Binding, Spread, Use, launch};
use eddy_compiler::ir::BufferId;
use wgpu::{BindGroup, BindGroupLayout, BufferBindingType};

use super::bind_groups::BindGroups;
use super::health::Health;
use super::{Gpu, GpuBuffer, Queue, new_id, packing};
use crate::process::exit;
use crate::process::threads::{in_parallel, on_large_stack};
use crate::{Compiled, Engine, Error};

/// The deepest nesting of control flow on Mesa's software adapter. It keeps execution masks for 80 levels, and the code
/// that Eddy and wgpu add takes some of those.
const MESA_NESTING_LIMIT: usize = 64;

/// A kernel on one device: a pipeline for each task, and the buffer that carries values from one task to the next.
pub struct Pipelines {
    pub tasks: Vec<Task>,
    pub frame: GpuBuffer,
    /// Whether any task has a check.
    pub can_fault: bool,
}

/// The pipelines of one task. It has one, unless its buffers are too many to bind. Then it has one for each way in which
/// they have been packed, which depends on their sizes, and the first is made by its first dispatch.
pub struct Task {
    pipelines: Vec<Pipeline>,
    uses: Vec<Use>,
    /// How many bindings the GPU has for those buffers.
    bindings: usize,
}

pub struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub spread: Spread,
    pub packs: Vec<Vec<BufferId>>,
    pub has_immediates: bool,
    /// Whether it has never been dispatched.
    pub is_fresh: bool,
    layout: BindGroupLayout,
    bindings: Vec<Binding>,
    /// A reused vector for the key of a bind group. Its first word is always the pipeline's own id.
    key: Vec<u64>,
}

fn layout(
    device: &wgpu::Device,
    buffers: impl IntoIterator<Item = BufferBindingType>,
    has_dynamic_offset: bool,
) -> BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("eddy"), entries: &entries })
}

/// The layout of the uniform buffer that holds a launch's words, in a shader that does not get them as immediate data.
pub fn words_layout(device: &wgpu::Device) -> BindGroupLayout {
    layout(device, [BufferBindingType::Uniform], true)
}

#[allow(unsafe_code, reason = "it turns one of wgpu's checks off")]
fn shader_module(device: &wgpu::Device, label: Option<&str>, module: wgpu::naga::Module) -> wgpu::ShaderModule {
    let descriptor = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Naga(Cow::Owned(module)) };
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: wgpu bounds loops because a driver may assume that one with no effects ends. Each loop of
    // Eddy's shaders counts up to a limit, or does an atomic in each round.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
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
        log::debug!("the GPU compiles kernel `{}`", kernel.name);
        let unfit = |reason| Error::Limit(format!("kernel `{}` cannot run on this GPU: {reason}", kernel.name));
        on_large_stack(kernel.name, || naga::supports(&kernel.program, gpu.options).map_err(unfit))?;
        let tasks = in_parallel(kernel.name, kernel.program.tasks.len(), |task| Task::new(gpu, kernel, task))?;
        let frame = GpuBuffer::new(gpu, kernel.program.frame_words().into());
        let can_fault = kernel.program.tasks.iter().any(|task| task.function.body.any(&|inst| inst.is_check()));
        Ok(Self { tasks, frame: frame.map_err(|error| refused(kernel.name, error))?, can_fault })
    }
}

pub fn refused(kernel: &str, error: String) -> Error {
    Error::Driver(format!("the GPU refused kernel `{kernel}`: {error}"))
}

impl Task {
    fn new(gpu: &Gpu, kernel: &Compiled, index: usize) -> Result<Self, Error> {
        let (uses, bindings) = naga::uses(&kernel.program, index, gpu.options);
        let whole = (uses.len() <= bindings).then(|| Pipeline::new(gpu, kernel, index, Vec::new())).transpose()?;
        Ok(Self { pipelines: Vec::from_iter(whole), uses, bindings })
    }

    /// The pipeline for buffers of these sizes, and how the task uses its buffers.
    pub fn pipeline(
        &mut self,
        (gpu, kernel, index): (&Gpu, &Compiled, usize),
        bytes: impl Fn(BufferId) -> u64,
    ) -> Result<(&mut Pipeline, &[Use]), Error> {
        let Self { pipelines, uses, bindings } = self;
        if uses.len() <= *bindings {
            return Ok((&mut pipelines[0], uses));
        }
        let most_bytes = 4 * gpu.properties().max_words;
        let packs = packing::choose(uses, bytes, *bindings, most_bytes).ok_or_else(|| {
            Error::Limit(format!(
                "one loop of kernel `{}` uses {} buffers, which do not fit in the {bindings} bindings of {most_bytes} bytes \
                 that this GPU allows; split the loop",
                kernel.name,
                uses.len()
            ))
        })?;
        if !pipelines.iter().any(|pipeline| pipeline.packs == packs) {
            let compile = || on_large_stack(kernel.name, || Pipeline::new(gpu, kernel, index, packs.clone()));
            pipelines.push(exit::compiling(compile)?);
        }
        Ok((pipelines.iter_mut().find(|pipeline| pipeline.packs == packs).expect("it has been made"), uses))
    }
}

impl Pipeline {
    fn new(gpu: &Gpu, kernel: &Compiled, index: usize, packs: Vec<Vec<BufferId>>) -> Result<Self, Error> {
        let (name, task) = (kernel.name, &kernel.program.tasks[index]);
        let _span = tracing::info_span!("shader", kernel = name, task = index).entered();
        let naga::Shader { module, bindings, immediate_words, spread } =
            naga::shader(&kernel.program, index, gpu.options, &packs);
        if let Some(dump) = &kernel.dump {
            dump.write(
                &format!("task{index}.wgsl"),
                &naga::languages::wgsl(&module).unwrap_or_else(|error| format!("// {error}")),
            );
        }
        if gpu.options.is_llvmpipe && task.function.body.depth() > MESA_NESTING_LIMIT {
            return Err(Error::Limit(format!(
                "branches, match arms, early exits and loops nest over {MESA_NESTING_LIMIT} deep in kernel `{name}`, and Mesa's \
                 software adapter would run it wrongly; use a table in the place of a long `match`, or use another backend"
            )));
        }
        let (words, most_words) =
            (task.function.body.params.len() + packs.concat().len(), launch::WORDS - launch::VALUES);
        if words > most_words {
            return Err(Error::Limit(format!(
                "kernel `{name}` uses {words} numbers of its plain arguments, but a GPU takes {most_words}; put them in a field"
            )));
        }
        let (device, label) = (&gpu.device, Some(name));
        let create = || {
            let types = bindings.iter().map(|binding| match *binding {
                Binding::Buffer(_, written) | Binding::Pack(_, written) => {
                    BufferBindingType::Storage { read_only: !written }
                }
                Binding::Faults | Binding::NextSize => BufferBindingType::Storage { read_only: false },
                Binding::Size => BufferBindingType::Uniform,
            });
            let (layout, has_immediates) = (layout(device, types, false), immediate_words.is_some());
            let groups = [Some(&layout), Some(&gpu.words_layout)];
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts: if has_immediates { &groups[..1] } else { &groups },
                    immediate_size: 4 * immediate_words.unwrap_or(0) as u32,
                })),
                module: &shader_module(device, label, module),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            Self { pipeline, spread, packs, has_immediates, is_fresh: true, layout, bindings, key: vec![new_id()] }
        };
        gpu.health.guarded(create).map_err(|error| refused(name, error))
    }

    /// Gives bind group 0 for a dispatch, and counts a write of each buffer that the task changes.
    pub fn bind<'a>(
        &mut self,
        health: &Health,
        queue: &Queue,
        groups: &mut BindGroups,
        packs: &[GpuBuffer],
        buffer: impl Fn(usize) -> &'a GpuBuffer,
    ) -> Result<BindGroup, String> {
        self.key.truncate(1);
        for binding in &self.bindings {
            let (buffer, is_written) = match *binding {
                Binding::Buffer(id, is_written) => (buffer(id.index()), is_written),
                Binding::Pack(index, is_written) => (&packs[index], is_written),
                Binding::Faults | Binding::NextSize | Binding::Size => continue,
            };
            self.key.push(buffer.id);
            if is_written {
                buffer.count_write();
            }
        }
        if let Some(group) = groups.get(&self.key) {
            return Ok(group.clone());
        }
        let buffers = self.bindings.iter().map(|binding| match binding {
            Binding::Buffer(id, _) => buffer(id.index()).binding(),
            Binding::Pack(index, _) => packs[*index].binding(),
            Binding::Faults => queue.faults.records.as_entire_buffer_binding(),
            Binding::NextSize | Binding::Size => queue.size.as_entire_buffer_binding(),
        });
        let group = health.guarded(|| bind_group(&health.device, &self.layout, buffers))?;
        groups.insert(&self.key, group.clone());
        Ok(group)
    }
}
