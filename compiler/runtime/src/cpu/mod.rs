//! The CPU backend: vector code from LLVM, on a thread pool.

mod copies;
mod jit;
mod launch;
mod library;
mod objects;
mod pool;
mod shares;
mod symbols;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use eddy_compiler::back::llvm::{self, Entry, Function, Target};
use eddy_compiler::ir::BufferId;

use crate::kernel::Compiled;
use crate::launch::Call;
use crate::threads::{self, in_parallel};
use crate::{Error, exit};
pub use copies::Copies;
use pool::Pool;

const _: () = assert!(crate::host_memory::PADDING >= llvm::PADDING);

/// The register widths that code is generated for.
const LANES: [u32; 3] = [4, 8, 16];

pub struct Cpu {
    library: &'static library::Llvm,
    target: Target,
    pool: Pool,
    /// How many loops deterministic mode has kept on one thread.
    ordered_loops: AtomicU64,
}

/// A kernel's tasks for each of [`LANES`], without deterministic mode and with it. All devices share them.
pub type MachineCode = [[OnceLock<Result<Vec<Task>, Error>>; 2]; LANES.len()];

/// A function that is loaded.
pub struct Task {
    entry: Entry,
    function: Function,
    merges: Vec<(BufferId, Task)>,
}

impl Cpu {
    /// By default with the processor's own lanes, and [`threads::count`].
    pub fn new(lanes: Option<u32>, threads: Option<usize>) -> Result<Self, String> {
        let (library, mut target) = exit::compiling(|| Ok::<_, String>((library::load()?, Target::host()?)))?;
        target.has_far_sections = jit::places_sections_apart(std::env::consts::OS, library.build.0[0]);
        target.lanes = lanes.unwrap_or(target.lanes);
        if !LANES.contains(&target.lanes) {
            return Err(format!("no processor has {} lanes", target.lanes));
        }
        let threads = threads.map_or_else(threads::count, Ok)?;
        exit::compiling(jit::start)?;
        Ok(Self { library, target, pool: Pool::new(threads)?, ordered_loops: AtomicU64::new(0) })
    }

    /// The same, in deterministic mode. With fewer lanes than its own, which tests ask for, it is as old as can be.
    pub fn deterministic(mut self) -> Self {
        if self.target.lanes == LANES[0] && exit::compiling(Target::host).is_ok_and(|host| host.lanes > LANES[0]) {
            self.target = self.target.oldest();
        }
        self.target.is_deterministic = true;
        self
    }

    /// `None` unless it is in deterministic mode.
    pub fn ordered_loops(&self) -> Option<u64> {
        self.target.is_deterministic.then(|| self.ordered_loops.load(Relaxed))
    }

    /// Runs a kernel to its end, and gives the words of its result.
    pub fn launch(&self, call: Call) -> Result<Vec<u32>, Error> {
        launch::run(self, self.tasks(call.kernel).as_ref().map_err(Error::clone)?, call)
    }

    /// Compiles a kernel ahead of its first launch.
    pub fn prepare(&self, kernel: &Compiled) -> Result<(), Error> {
        self.tasks(kernel).as_ref().map(drop).map_err(Error::clone)
    }

    fn tasks<'a>(&self, kernel: &'a Compiled) -> &'a Result<Vec<Task>, Error> {
        let failed = |reason| Error::Driver(format!("LLVM failed on kernel `{}`: {reason}", kernel.name));
        let task =
            |index| objects::load(kernel, index, self.library, &self.target).and_then(Task::find).map_err(failed);
        let code = &kernel.machine_code[LANES.partition_point(|&lanes| lanes < self.target.lanes)];
        let code = &code[usize::from(self.target.is_deterministic)];
        code.get_or_init(|| exit::compiling(|| in_parallel(kernel.name, kernel.program.tasks.len(), task)))
    }
}

impl Task {
    fn find(mut function: Function) -> Result<Self, String> {
        let merges = function.private.drain(..).map(|(buffer, merge)| Ok((buffer, Self::find(merge)?)));
        let merges = merges.collect::<Result<_, String>>()?;
        Ok(Self { entry: jit::entry(&function.name)?, function, merges })
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mode = if self.target.is_deterministic { ", deterministic" } else { "" };
        write!(f, "{} threads of {} lanes{mode}, with {}", self.pool.threads(), self.target.lanes, self.library.path)
    }
}
