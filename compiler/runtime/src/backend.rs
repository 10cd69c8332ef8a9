//! The backends, and how one is chosen.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Error;
use crate::cpu::Cpu;
use crate::device::Engine;
use crate::error::Errors;
use crate::gpu::{Candidate, SharedGpu};
use crate::opaque::Opaque;

/// Where kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The backend that the environment variable `EDDY_BACKEND` names. Without it, the first that
    /// works of: a hardware GPU, the CPU backend, a software GPU, the native backend.
    #[default]
    Auto,
    /// Compute shaders, through wgpu.
    Gpu,
    /// Vector code from LLVM, on a thread pool.
    Cpu,
    /// The kernel's own Rust body, on the calling thread. A debugger can step through it.
    Native,
}

/// `auto`, `gpu`, `cpu` or `native`.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Backend {
    /// This backend, with `EDDY_BACKEND` in the place of `Auto`.
    pub(crate) fn or_environment(self) -> Result<Self, Error> {
        let name = std::env::var_os("EDDY_BACKEND").unwrap_or_default();
        match name.to_string_lossy().trim() {
            name if self != Self::Auto || name.is_empty() => Ok(self),
            name => [Self::Auto, Self::Gpu, Self::Cpu, Self::Native]
                .into_iter()
                .find(|backend| name.eq_ignore_ascii_case(&backend.to_string()))
                .ok_or_else(|| Error::UnknownBackend(name.to_owned())),
        }
    }
}

/// Why a backend was chosen.
pub(crate) enum Reason {
    /// The program has named it.
    Named,
    /// `EDDY_BACKEND` has named it.
    Environment,
    /// `Auto` passed this one over.
    Not(Backend, String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named => f.write_str("the program asks for it"),
            Self::Environment => f.write_str("EDDY_BACKEND asks for it"),
            Self::Not(backend, cause) => write!(f, "not {backend}, because {cause}"),
        }
    }
}

/// Starts a backend, and logs which and why. `shared` is the only GPU considered, if there is one.
pub(crate) fn start(backend: Backend, shared: Option<SharedGpu>, errors: &Arc<Errors>) -> Result<Engine, Error> {
    static ADVISED: AtomicBool = AtomicBool::new(false);
    let (engine, reasons) = choose(backend, shared, errors)?;
    let why = String::from_iter(reasons.iter().map(|reason| format!("; {reason}")));
    let line = format!("kernels run on the {} backend ({engine}){why}", engine.backend());
    // `Auto` has then found neither a graphics card nor LLVM.
    let is_slow = reasons.iter().any(|reason| matches!(reason, Reason::Not(Backend::Cpu, _)));
    match is_slow && !ADVISED.swap(true, Relaxed) {
        true => log::warn!("{line}. That is slow, and a graphics driver or LLVM would make it fast"),
        false => log::info!("{line}"),
    }
    Ok(engine)
}

/// A backend that has started, and why it is that one.
pub(crate) fn choose(
    backend: Backend,
    shared: Option<SharedGpu>,
    errors: &Arc<Errors>,
) -> Result<(Engine, Vec<Reason>), Error> {
    let gpu = || shared.map_or_else(Candidate::find, Candidate::shared);
    let open = |candidate: Candidate| candidate.open(errors.clone()).map(Opaque::new).map(Engine::Gpu);
    let cpu = || Cpu::new(None, None).map(Engine::Cpu);
    let asker = if backend == Backend::Auto { Reason::Environment } else { Reason::Named };
    let backend = backend.or_environment()?;
    let mut passed_over = Vec::new();
    let engine = match backend {
        Backend::Gpu => gpu().and_then(open),
        Backend::Cpu => cpu(),
        Backend::Native => Ok(Engine::Native),
        Backend::Auto => {
            Ok(first_that_works(gpu(), Candidate::software, open, cpu, &mut passed_over).unwrap_or(Engine::Native))
        }
    };
    let engine = engine.map_err(|reason| Error::Unavailable { backend, reason })?;
    Ok((engine, if backend == Backend::Auto { passed_over } else { vec![asker] }))
}

/// The order of `Auto`. `software` gives the name of an adapter that is no hardware.
fn first_that_works<G, E>(
    gpu: Result<G, String>,
    software: impl Fn(&G) -> Option<String>,
    open: impl Fn(G) -> Result<E, String>,
    cpu: impl FnOnce() -> Result<E, String>,
    passed_over: &mut Vec<Reason>,
) -> Option<E> {
    let mut attempt =
        |backend, result: Result<E, String>| result.map_err(|cause| passed_over.push(Reason::Not(backend, cause))).ok();
    let (hardware, fallback) = match gpu.map(|gpu| (software(&gpu), gpu)) {
        Ok((Some(name), gpu)) => (Err(format!("{name} is a software adapter")), Some(gpu)),
        gpu => (gpu.and_then(|(_, gpu)| open(gpu)), None),
    };
    attempt(Backend::Gpu, hardware)
        .or_else(|| attempt(Backend::Cpu, cpu()))
        .or_else(|| attempt(Backend::Gpu, open(fallback?)))
}

#[cfg(test)]
mod tests {
    use super::first_that_works;

    #[test]
    fn auto_prefers_hardware_then_llvm_then_software() {
        let choose = |gpu: Result<&'static str, String>, has_llvm: bool| {
            let software = |gpu: &&str| gpu.starts_with("soft").then(|| gpu.to_string());
            let open = |gpu: &'static str| if gpu.ends_with("broken") { Err("it is broken".into()) } else { Ok(gpu) };
            let cpu = || if has_llvm { Ok("cpu") } else { Err("no LLVM".into()) };
            let mut why = Vec::new();
            let chosen = first_that_works(gpu, software, open, cpu, &mut why);
            (chosen, String::from_iter(why.iter().map(|reason| format!("; {reason}"))))
        };
        assert_eq!(choose(Ok("card"), true), (Some("card"), String::new()));
        assert_eq!(choose(Ok("broken"), true), (Some("cpu"), "; not gpu, because it is broken".into()));
        assert_eq!(choose(Ok("soft"), true), (Some("cpu"), "; not gpu, because soft is a software adapter".into()));
        assert_eq!(choose(Ok("soft"), false).0, Some("soft"));
        assert_eq!(choose(Ok("soft broken"), false).0, None);
        assert_eq!(
            choose(Err("none".into()), false),
            (None, "; not gpu, because none; not cpu, because no LLVM".into())
        );
    }
}
