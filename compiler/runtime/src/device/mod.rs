//! The lowest layer: a device, untyped memory on it, and what comes back from it. It knows nothing of types or kernels.

mod meter;
pub mod observer;
pub mod output;
pub mod progress;
pub mod readback;
pub mod storage;
pub mod streams;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use eddy_device::gpu::{Candidate, FrameGuard, Gpu, SharedGpu};
use eddy_device::{Effort, Engine, Native, Properties, Reports, choice};
use web_time::Instant;

use crate::{Backend, Error};
use meter::Meter;
use output::Output;
use progress::WarmUp;
use readback::Readback;
use storage::Storage;
use streams::Streams;

/// Where fields live and kernels run.
///
/// A clone is the same device. Any number of devices can exist, and any thread can use them.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub engine: Arc<dyn Engine>,
    pub properties: Properties,
    pub reports: Arc<Reports>,
    pub meter: Meter,
    pub streams: Streams,
    pub warm_up: Arc<WarmUp>,
    output: Mutex<Output>,
    #[cfg(feature = "hot_reload")]
    pub reloaded: Arc<eddy_reload::Target>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.warm_up.cancel();
    }
}

impl Device {
    /// Starts a backend. One that is named, here or by `EDDY_BACKEND`, never falls back to another.
    pub fn new(backend: Backend) -> Result<Self, Error> {
        Self::sharing(backend, None)
    }

    /// As [`Device::new`], which in a browser cannot start the GPU backend, since that has to wait for the browser.
    pub async fn new_async(backend: Backend) -> Result<Self, Error> {
        let gpu = cfg_select! {
            target_family = "wasm" => Some(Candidate::request().await),
            _ => None,
        };
        Self::with_engine(|reports| choice::start(backend, gpu, reports))
    }

    /// A device on which the same launches on the same state always give the same bits.
    ///
    /// `Auto` and `Cpu` start the CPU backend, where that holds with any number of threads and any
    /// vector width. Loops whose iterations may race then run on one thread. `Native` has one thread
    /// anyway, but other bits than the CPU backend, so `Auto` never falls back to it. `Gpu` is an error.
    pub fn deterministic(backend: Backend) -> Result<Self, Error> {
        Self::with_engine(|reports| choice::start_deterministic(backend, reports))
    }

    /// The backend that was started, which is never `Auto`.
    pub fn backend(&self) -> Backend {
        self.0.properties.backend
    }

    /// Whether the same launches on the same state always give the same bits, as on a native device.
    pub fn is_deterministic(&self) -> bool {
        self.0.properties.is_deterministic
    }

    /// Whether launches run later than they are made, as on a GPU. Host code that reads their results then has to wait,
    /// so a loop that could stop early may be faster if it runs a fixed number of rounds instead.
    pub fn is_asynchronous(&self) -> bool {
        self.0.properties.is_asynchronous
    }

    /// Whether the calls that wait for launches work. They do everywhere but on a GPU in a browser, where they give
    /// [`Error::CannotWait`].
    pub fn can_wait(&self) -> bool {
        self.0.properties.can_wait
    }

    /// Waits for every launch so far, then reports and clears the errors and faults since the last call.
    pub fn sync(&self) -> Result<(), Error> {
        if !self.can_wait() {
            return Err(Error::CannotWait("call `sync_async` in the place of `sync`".into()));
        }
        self.poll(Effort::Wait);
        self.errors()
    }

    /// As [`Self::sync`], but it does not wait. The result arrives when the launches so far have finished.
    pub fn sync_async(&self) -> Readback<()> {
        let device = self.clone();
        self.finish_time().try_map(move |_| device.errors())
    }

    fn errors(&self) -> Result<(), Error> {
        self.require_present().unwrap_or_else(|lost| self.report(lost));
        self.0.reports.take_errors()
    }

    /// Whether it is a GPU that has been lost, as in a driver's reset. All that uses its fields then gives
    /// [`Error::Lost`]. Make a new device, and restore a [`Snapshot`](crate::Snapshot) that had moved to the host.
    pub fn is_lost(&self) -> bool {
        self.0.engine.is_lost()
    }

    /// Starts the values of [`random`](crate::random) anew, from `seed`. A new device has the seed 0.
    ///
    /// Code that sets a seed, makes its fields and launches its kernels gets the same values whatever ran before it.
    pub fn set_seed(&self, seed: u64) {
        self.0.streams.set_seed(seed);
    }

    /// A native device for the runtime's own use. Unlike `Device::new`, this logs nothing.
    pub(crate) fn host() -> Self {
        Self::with_engine(|_| Ok(Arc::new(Native))).expect("the native backend always starts")
    }

    pub(crate) fn require_present(&self) -> Result<(), Error> {
        if self.is_lost() { Err(Error::Lost) } else { Ok(()) }
    }

    pub(crate) fn streams(&self) -> &Streams {
        &self.0.streams
    }

    pub(crate) fn output(&self) -> MutexGuard<'_, Output> {
        crate::lock(&self.0.output)
    }

    pub(crate) fn report(&self, error: Error) {
        self.0.reports.report(error);
    }

    /// Collects the faults and the printed lines of the launches that have finished.
    fn poll(&self, effort: Effort) {
        self.0.engine.poll(effort);
        self.output().drain(if effort == Effort::Wait { effort } else { Effort::Submit });
    }
}

/// What `bevy_eddy` needs to run a device in an app, and to share its GPU with a renderer.
#[doc(hidden)]
impl Device {
    /// A device on the engine that `start` gives.
    pub fn with_engine(start: impl FnOnce(&Arc<Reports>) -> Result<Arc<dyn Engine>, Error>) -> Result<Self, Error> {
        let (reports, meter, streams, warm_up, output) = Default::default();
        let engine = start(&reports)?;
        Ok(Self(Arc::new(Inner {
            #[cfg(feature = "hot_reload")]
            reloaded: eddy_reload::Target::new(engine.clone()).into(),
            properties: engine.properties(),
            engine,
            reports,
            meter,
            streams,
            warm_up,
            output,
        })))
    }

    /// As [`Device::new`], with a renderer's GPU in the place of one of its own.
    pub fn sharing(backend: Backend, gpu: Option<SharedGpu>) -> Result<Self, Error> {
        Self::with_engine(|reports| choice::start(backend, gpu.map(Candidate::shared), reports))
    }

    /// The engine that runs its kernels.
    pub fn engine(&self) -> &dyn Engine {
        &*self.0.engine
    }

    /// Hands the launches so far to the GPU, and does not wait for them.
    pub fn submit(&self) {
        self.0.engine.poll(Effort::Submit);
    }

    /// Submits the launches so far, and reads the time at which they finish.
    pub fn finish_time(&self) -> Readback<Instant> {
        let (device, fence) = (self.clone(), self.0.engine.fence());
        Readback::new(move |_| {
            device.poll(Effort::Look);
            fence.get().copied().map(Ok)
        })
    }

    /// Reports and clears the errors and faults that are known by now, and does not wait.
    pub fn take_errors(&self) -> Result<(), Error> {
        self.poll(Effort::Look);
        self.0.reports.take_errors()
    }

    /// As [`Self::submit`], and hides later launches' changes to `drawn` from a renderer for as long as the result
    /// lives. The storages must be this device's.
    pub fn show(&self, drawn: &[Arc<Storage>]) -> FrameGuard {
        Gpu::of(self.engine()).map(|gpu| gpu.show(drawn.iter().map(|storage| storage.memory()))).unwrap_or_default()
    }

    /// Runs `work` while no other thread can submit through this device.
    pub fn without_submitting(&self, work: impl FnOnce()) {
        let _held = Gpu::of(self.engine()).map(Gpu::hold);
        work();
    }

    /// Makes a GPU count as lost, because its renderer has stopped using it.
    pub fn abandon(&self) {
        Gpu::of(self.engine()).inspect(|gpu| gpu.abandon());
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
