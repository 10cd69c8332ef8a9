//! What tests need of a device: stand-ins for other machines, and a look inside.

use std::sync::OnceLock;

use crate::cpu::Cpu;
use crate::device::Engine;
use crate::gpu::{Candidate, Gpu};
use crate::opaque::Opaque;
use crate::{Backend, Device, Error};

static ISOLATED: OnceLock<&str> = OnceLock::new();

/// Hides the `#[func]` methods of each source file in `folder` from the kernels of all other files.
/// So one process can test many programs, which would each have had their own.
pub fn isolate_files_of(folder: &'static str) {
    _ = ISOLATED.set(folder);
}

/// Whether a kernel in the file `from` sees the methods in the file `to`.
pub(crate) fn sees(from: &str, to: &str) -> bool {
    ISOLATED.get().is_none_or(|folder| from == to || !to.starts_with(folder))
}

#[doc(hidden)]
impl Device {
    /// A GPU device with baseline WebGPU's features and limits only.
    pub fn baseline_gpu() -> Result<Self, Error> {
        Self::on_gpu(Candidate::find().map(Candidate::baseline))
    }

    /// A GPU device on OpenGL, whatever `WGPU_BACKEND` says.
    pub fn opengl_gpu() -> Result<Self, Error> {
        Self::on_gpu(Candidate::find_among(wgpu::Backends::GL))
    }

    fn on_gpu(candidate: Result<Candidate, String>) -> Result<Self, Error> {
        Self::start(|errors| match candidate.and_then(|gpu| gpu.open(errors.clone())) {
            Ok(gpu) => Ok(Engine::Gpu(Opaque::new(gpu))),
            Err(reason) => Err(Error::Unavailable { backend: Backend::Gpu, reason }),
        })
    }

    /// A CPU device as on another processor, with 4, 8 or 16 lanes.
    pub fn cpu_with(lanes: u32, threads: usize) -> Result<Self, Error> {
        Self::on_cpu(Cpu::new(Some(lanes), Some(threads)))
    }

    /// As [`Self::cpu_with`]. On x86-64, four lanes stand for the oldest processor, which has no FMA.
    pub fn deterministic_with(lanes: u32, threads: usize) -> Result<Self, Error> {
        Self::on_cpu(Cpu::new(Some(lanes), Some(threads)).map(Cpu::deterministic))
    }

    /// Destroys the wgpu device.
    pub fn destroy_gpu(&self) {
        self.gpu().inspect(|gpu| gpu.destroy());
    }

    /// Whether kernels can use 64-bit integers on it.
    pub fn has_int64(&self) -> bool {
        self.gpu().is_none_or(Gpu::has_int64)
    }

    /// The lines that kernels print during `work`.
    pub fn capture_output(&self, work: impl FnOnce()) -> Vec<String> {
        self.output().captured = Some(Vec::new());
        work();
        let mut output = self.output();
        output.drain(self.gpu(), true);
        output.captured.take().unwrap_or_default()
    }

    /// How often a launch has waited for the GPU.
    pub fn waits(&self) -> u64 {
        self.gpu().map_or(0, Gpu::waits)
    }

    /// How many loops have had to run on one thread.
    pub fn ordered_loops(&self) -> u64 {
        if let Engine::Cpu(cpu) = self.engine() { cpu.ordered_loops().unwrap_or(0) } else { 0 }
    }
}
