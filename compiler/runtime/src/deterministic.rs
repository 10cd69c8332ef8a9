//! Devices on which a run is the same every time.

use crate::cpu::Cpu;
use crate::device::Engine;
use crate::{Backend, Device, Error};

const ON_GPU: &str = "a deterministic device was asked for, and a GPU's atomics and rounding differ between runs \
                      and drivers; use the cpu backend";

impl Device {
    /// A device on which the same launches on the same state always give the same bits.
    ///
    /// `Auto` and `Cpu` start the CPU backend, where that holds with any number of threads and any
    /// vector width. Loops whose iterations may race then run on one thread. `Native` has one thread
    /// anyway, but other bits than the CPU backend, so `Auto` never falls back to it. `Gpu` is an error.
    pub fn deterministic(backend: Backend) -> Result<Self, Error> {
        let device = match backend.or_environment()? {
            Backend::Gpu => return Err(Error::Unavailable { backend: Backend::Gpu, reason: ON_GPU.into() }),
            Backend::Native => return Self::new(Backend::Native),
            Backend::Auto | Backend::Cpu => Self::on_cpu(Cpu::new(None, None).map(Cpu::deterministic))?,
        };
        log::info!("kernels run on the cpu backend ({}); a deterministic device was asked for", device.engine());
        Ok(device)
    }

    /// Whether the same launches on the same state always give the same bits, as on a native device.
    pub fn is_deterministic(&self) -> bool {
        match self.engine() {
            Engine::Cpu(cpu) => cpu.ordered_loops().is_some(),
            engine => engine.backend() == Backend::Native,
        }
    }

    pub(crate) fn on_cpu(cpu: Result<Cpu, String>) -> Result<Self, Error> {
        Self::start(|_| cpu.map(Engine::Cpu).map_err(|reason| Error::Unavailable { backend: Backend::Cpu, reason }))
    }
}
