//! The derivatives of a compiled kernel. Each is compiled when a tape first needs it, and is kept like the kernel itself.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use eddy_compiler::{Dependence, Differentiable, Marks, Request, Sweep};
use eddy_device::files::{Dump, Recorder};
use eddy_device::process::threads::on_large_stack;
use eddy_device::{Compiled, OnceMap};

use crate::Error;

pub struct Derivable {
    pub source: Differentiable,
    /// The parameters that only `host!` can use.
    pub unused: &'static [&'static str],
    dependences: OnceMap<[Vec<Marks>; 2], Result<Arc<Dependence>, Error>>,
    programs: OnceMap<(Sweep, Request), Result<&'static Compiled, Error>>,
}

impl Derivable {
    /// That of `kernel`. The first call for it gets its source from `lower`.
    pub fn of(
        kernel: &Compiled,
        unused: &'static [&'static str],
        lower: impl FnOnce() -> Result<Differentiable, Error>,
    ) -> Result<&'static Self, Error> {
        static ALL: LazyLock<OnceMap<u32, Result<&'static Derivable, Error>>> = LazyLock::new(OnceMap::default);
        let new = |source| {
            &*Box::leak(Box::new(Self {
                source,
                unused,
                dependences: OnceMap::default(),
                programs: OnceMap::default(),
            }))
        };
        ALL.get_or_make(kernel.number, || lower().map(new))
    }

    /// See [`Differentiable::dependence`].
    pub fn dependence(&self, name: &str, buffers: Vec<Marks>, words: Vec<Marks>) -> Result<Arc<Dependence>, Error> {
        let analyse = || on_large_stack(name, || Ok(self.source.dependence(&buffers, &words).into()));
        self.dependences.get_or_make([buffers.clone(), words.clone()], analyse)
    }

    pub fn program(&self, kernel: &Compiled, sweep: Sweep, request: &Request) -> Result<&'static Compiled, Error> {
        self.programs.get_or_make((sweep, request.clone()), || {
            let name = &*format!("{}_{sweep}", kernel.name).leak();
            let _span = tracing::info_span!("compile", kernel = name).entered();
            let compiled = on_large_stack(name, || {
                let dump = Dump::new(name);
                let observer = dump.as_ref().map(|dump| |pass: &str, ir: &dyn Display| dump.pass(pass, ir));
                let program = self.source.derive(sweep, request, kernel.options, observer.as_ref().map(|it| it as _));
                dump.iter().for_each(|dump| dump.write("program.ir", &program));
                Recorder::current().map_or(Ok(()), |recorder| recorder.save(name, &program))?;
                Ok(Compiled::new(name, program, kernel.options, kernel.is_cached, dump))
            })?;
            Ok(Box::leak(Box::new(compiled)))
        })
    }
}
