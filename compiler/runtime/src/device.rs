//! Devices.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::cpu::Cpu;
use crate::error::Errors;
use crate::generator::Seed;
use crate::gpu::{Candidate, Gpu, SharedGpu};
use crate::output::Output;
use crate::{Backend, Error, backend};

/// Where fields live and kernels run.
///
/// A clone is the same device. Any number of devices can exist, and any thread can use them.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    engine: Engine,
    errors: Arc<Errors>,
    seed: Mutex<Seed>,
    output: Mutex<Output>,
}

pub(crate) enum Engine {
    Gpu(Box<Gpu>),
    Cpu(Cpu),
    Native,
}

impl Engine {
    pub fn backend(&self) -> Backend {
        match self {
            Self::Gpu(_) => Backend::Gpu,
            Self::Cpu(_) => Backend::Cpu,
            Self::Native => Backend::Native,
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Gpu(gpu) => gpu.fmt(f),
            Self::Cpu(cpu) => cpu.fmt(f),
            Self::Native => f.write_str("plain Rust on one thread"),
        }
    }
}

impl Device {
    /// Starts a backend. One that is named, here or by `EDDY_BACKEND`, never falls back to another.
    pub fn new(backend: Backend) -> Result<Self, Error> {
        Self::sharing(backend, None)
    }

    /// The backend that was started, which is never `Auto`.
    pub fn backend(&self) -> Backend {
        self.0.engine.backend()
    }

    /// Waits for every launch so far, then reports and clears the errors and faults since the last call.
    pub fn sync(&self) -> Result<(), Error> {
        if let Some(gpu) = self.gpu() {
            gpu.finish();
        }
        self.output().drain(self.gpu(), true);
        self.0.errors.take()
    }

    /// Starts the values of [`random`](crate::random) anew, from `seed`. A new device has the seed 0.
    pub fn set_seed(&self, seed: u64) {
        let mut current = crate::lock(&self.0.seed);
        *current = Seed { value: seed, generation: current.generation + 1 };
    }

    pub(crate) fn seed(&self) -> Seed {
        *crate::lock(&self.0.seed)
    }

    pub(crate) fn output(&self) -> MutexGuard<'_, Output> {
        crate::lock(&self.0.output)
    }

    /// The lines that kernels print during `work`, for tests.
    #[doc(hidden)]
    pub fn capture_output(&self, work: impl FnOnce()) -> Vec<String> {
        self.output().captured = Some(Vec::new());
        work();
        let mut output = self.output();
        output.drain(self.gpu(), true);
        output.captured.take().unwrap_or_default()
    }

    /// How often a launch has waited for the GPU, for tests.
    #[doc(hidden)]
    pub fn waits(&self) -> u64 {
        self.gpu().map_or(0, Gpu::waits)
    }

    fn start(start: impl FnOnce(&Arc<Errors>) -> Result<Engine, Error>) -> Result<Self, Error> {
        let errors = Arc::default();
        Ok(Self(Arc::new(Inner { engine: start(&errors)?, errors, seed: Mutex::default(), output: Mutex::default() })))
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        if let Engine::Gpu(gpu) = &self.0.engine { Some(gpu) } else { None }
    }

    pub(crate) fn report(&self, error: Error) {
        self.0.errors.report(error);
    }

    /// As [`Device::new`], with a renderer's GPU in the place of one of its own.
    #[doc(hidden)]
    pub fn sharing(backend: Backend, gpu: Option<SharedGpu>) -> Result<Self, Error> {
        Self::start(|errors| backend::start(backend, gpu, errors))
    }

    /// Hands the launches so far to the GPU, and does not wait for them.
    #[doc(hidden)]
    pub fn submit(&self) {
        if let Some(gpu) = self.gpu() {
            gpu.flush();
        }
    }

    /// Runs `work` while no other thread can submit through this device.
    #[doc(hidden)]
    pub fn without_submitting(&self, work: impl FnOnce()) {
        let _held = self.gpu().map(Gpu::hold);
        work();
    }

    /// Reports and clears the errors and faults that are known by now, and does not wait.
    #[doc(hidden)]
    pub fn take_errors(&self) -> Result<(), Error> {
        if let Some(gpu) = self.gpu() {
            gpu.collect();
        }
        self.output().drain(self.gpu(), false);
        self.0.errors.take()
    }

    /// A GPU device with baseline WebGPU's features and limits only, for tests.
    #[doc(hidden)]
    pub fn baseline_gpu() -> Result<Self, Error> {
        Self::start(|errors| match Candidate::find().and_then(|gpu| gpu.baseline().open(errors.clone())) {
            Ok(gpu) => Ok(Engine::Gpu(Box::new(gpu))),
            Err(reason) => Err(Error::Unavailable { backend: Backend::Gpu, reason }),
        })
    }

    /// A CPU device as on another processor, with 4, 8 or 16 lanes, for tests.
    #[doc(hidden)]
    pub fn cpu_with(lanes: u32, threads: usize) -> Result<Self, Error> {
        let cpu = Cpu::new(Some(lanes), Some(threads)).map(Engine::Cpu);
        Self::start(|_| cpu.map_err(|reason| Error::Unavailable { backend: Backend::Cpu, reason }))
    }
}

/// Whether both are the same device.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// The backend, and what it runs on.
impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.backend(), self.0.engine)
    }
}
