//! Devices.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::cpu::Cpu;
use crate::error::Errors;
use crate::gpu::{Frame, Gpu, SharedGpu};
use crate::kernel::Compiled;
use crate::meter::Meter;
use crate::opaque::Opaque;
use crate::output::Output;
use crate::storage::Storage;
use crate::streams::Streams;
use crate::warm_up::{Progress, Stage, WarmUp};
use crate::{Backend, Error, backend};

/// Where fields live and kernels run.
///
/// A clone is the same device. Any number of devices can exist, and any thread can use them.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    engine: Arc<Engine>,
    errors: Arc<Errors>,
    meter: Meter,
    streams: Streams,
    output: Mutex<Output>,
    warm_up: Arc<WarmUp>,
    #[cfg(feature = "hot_reload")]
    revision: crate::reload::Current,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.warm_up.cancel();
    }
}

pub(crate) enum Engine {
    Gpu(Opaque<Gpu>),
    Cpu(Cpu),
    Foreign(Box<dyn crate::foreign::Runner>),
    Native,
}

impl Engine {
    pub fn backend(&self) -> Backend {
        match self {
            Self::Gpu(_) => Backend::Gpu,
            Self::Cpu(_) | Self::Foreign(_) => Backend::Cpu,
            Self::Native => Backend::Native,
        }
    }

    /// Does what a kernel's first launch would wait for. If that fails, the launch says so too.
    pub fn prepare(&self, kernel: &'static Compiled) -> Result<(), Error> {
        match self {
            Self::Gpu(gpu) => gpu.prepare(kernel),
            Self::Cpu(cpu) => cpu.prepare(kernel),
            Self::Foreign(_) | Self::Native => Ok(()),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Gpu(gpu) => gpu.fmt(f),
            Self::Cpu(cpu) => cpu.fmt(f),
            Self::Foreign(runner) => runner.fmt(f),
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
        self.require_present().unwrap_or_else(|lost| self.report(lost));
        self.0.errors.take()
    }

    /// Whether it is a GPU that has been lost, as in a driver's reset. All that uses its fields then gives
    /// [`Error::Lost`]. Make a new device, and restore a [`Snapshot`](crate::Snapshot) that had moved to the host.
    pub fn is_lost(&self) -> bool {
        self.gpu().is_some_and(Gpu::is_lost)
    }

    /// Makes a GPU count as lost, because its renderer has left it.
    #[doc(hidden)]
    pub fn abandon(&self) {
        self.gpu().inspect(|gpu| gpu.abandon());
    }

    pub(crate) fn require_present(&self) -> Result<(), Error> {
        if self.is_lost() { Err(Error::Lost) } else { Ok(()) }
    }

    /// Starts the values of [`random`](crate::random) anew, from `seed`. A new device has the seed 0.
    ///
    /// Code that sets a seed, makes its fields and launches its kernels gets the same values whatever ran before it.
    pub fn set_seed(&self, seed: u64) {
        self.0.streams.set_seed(seed);
    }

    /// Starts to compile every kernel in the program for this device, on background threads, and
    /// returns at once. A second call does nothing. `EddyPlugin` calls it when the app starts.
    ///
    /// Kernels can be launched meanwhile, and a first launch waits for its own kernel only. A generic or
    /// `lazy` kernel, and one for fields of another [`Layout`](crate::Layout), is left to its first launch.
    ///
    /// The errors of [`check_kernels`](crate::check_kernels) go to [`sync`](Self::sync). That a kernel
    /// cannot run on this very device is reported only if it is launched. Dropping the device, or
    /// ending the process, waits for the kernels that have begun to compile.
    ///
    /// ```
    /// # use eddy_runtime::prelude::*;
    /// let device = Device::new(Backend::Auto)?;
    /// device.warm_up();
    /// println!("{:.0}% so far", 100.0 * device.warm_up_progress().fraction());
    /// device.wait_for_warm_up();
    /// device.sync()?;
    /// # Ok::<(), eddy_runtime::Error>(())
    /// ```
    pub fn warm_up(&self) {
        self.0.warm_up.start(&self.0.engine, &self.0.errors);
    }

    /// How far [`warm_up`](Self::warm_up) has come. It does not wait.
    pub fn warm_up_progress(&self) -> Progress {
        self.0.warm_up.progress()
    }

    /// Waits for [`warm_up`](Self::warm_up) to end, and first starts it if nothing has.
    pub fn wait_for_warm_up(&self) {
        self.warm_up();
        self.0.warm_up.wait_out(Stage::Compiling);
    }

    /// Waits until a warm-up that has started has reported its errors.
    #[doc(hidden)]
    pub fn wait_for_checks(&self) {
        self.0.warm_up.wait_out(Stage::Checking);
    }

    #[cfg(feature = "hot_reload")]
    pub(crate) fn revision(&self) -> &crate::reload::Current {
        &self.0.revision
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.0.meter
    }

    pub(crate) fn streams(&self) -> &Streams {
        &self.0.streams
    }

    pub(crate) fn output(&self) -> MutexGuard<'_, Output> {
        crate::lock(&self.0.output)
    }

    pub(crate) fn start(start: impl FnOnce(&Arc<Errors>) -> Result<Engine, Error>) -> Result<Self, Error> {
        let errors = Arc::default();
        let (meter, streams, output, warm_up) = Default::default();
        Ok(Self(Arc::new(Inner {
            engine: start(&errors)?.into(),
            errors,
            meter,
            streams,
            output,
            warm_up,
            #[cfg(feature = "hot_reload")]
            revision: Default::default(),
        })))
    }

    /// A native device for the runtime's own use, which logs nothing.
    pub(crate) fn host() -> Self {
        Self::start(|_| Ok(Engine::Native)).expect("the native backend always starts")
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        if let Engine::Gpu(gpu) = self.engine() { Some(gpu) } else { None }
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

    /// As [`Self::submit`], and keeps later launches out of a renderer's sight while the result lives.
    /// The storages must be this device's.
    #[doc(hidden)]
    pub fn show(&self, drawn: &[Arc<Storage>]) -> Frame {
        let buffers = drawn.iter().map(|storage| storage.gpu_buffer().clone());
        self.gpu().map(|gpu| gpu.show(buffers)).unwrap_or_default()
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
