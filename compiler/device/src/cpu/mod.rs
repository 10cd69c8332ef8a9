//! The CPU backend: vector code on a thread pool.
//!
//! A task's machine code is `prebuilt` and shipped with the game, or else the `jit` generates it with LLVM. `launch` runs
//! the tasks on the `pool`, with private `copies` of the buffers that they add to. In deterministic mode, `shares` divides
//! the work. A task that searches can also run in a sorted `order`, if that wins a `contest`.

mod contest;
mod copies;
mod crowding;
#[cfg(feature = "llvm")]
mod jit;
mod launch;
mod order;
mod platform;
mod pool;
mod prebuilt;
mod shares;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use contest::Contest;
use crowding::Finishes;
use eddy_compiler::back::abi::{self, Entry, Function, Sorted};
use eddy_compiler::ir::BufferId;
use jit::Jit;
#[cfg(feature = "llvm")]
pub use jit::load_llvm;
pub use platform::{Platform, Processor, System};
use pool::Pool;
pub use prebuilt::Index;
use prebuilt::Prebuilt;

use crate::OnceMap;
use crate::process::threads;
use crate::{Backend, Call, Compiled, Counts, Engine, Error, HostMemory, Properties};

const _: () = assert!(HostMemory::PADDING >= abi::PADDING);

/// The vector widths that code is generated for, in 32-bit lanes.
const LANES: [u32; 3] = [4, 8, 16];

pub(crate) struct Cpu {
    prebuilt: Option<Prebuilt>,
    /// LLVM takes long to load, so with prebuilt code that is put off until a kernel is missing from it.
    jit: OnceLock<Result<Jit, String>>,
    lanes: Option<u32>,
    is_deterministic: bool,
    pool: Pool,
    code: OnceMap<u32, Result<Arc<[Task]>, Error>>,
    /// How many loops deterministic mode has kept on one thread.
    ordered_loops: AtomicU64,
}

/// The machine code of one task, loaded into this process.
struct Task {
    entry: Entry,
    function: Function,
    /// For each buffer that has private copies, the function that adds one copy to the original.
    merges: Vec<(BufferId, Task)>,
    /// The code that runs it in a sorted order, and whether that has been faster.
    sorted: Option<Box<(Sorted<Task>, Mutex<Contest>)>>,
    finishes: Finishes,
}

impl Cpu {
    pub fn new(lanes: Option<u32>, threads: Option<usize>, is_deterministic: bool) -> Result<Self, String> {
        if let Some(lanes) = lanes.filter(|lanes| !LANES.contains(lanes)) {
            return Err(format!("no processor has {lanes} lanes"));
        }
        let (prebuilt, jit) = match Prebuilt::open(lanes, is_deterministic) {
            Ok(prebuilt) => (Some(prebuilt), OnceLock::new()),
            Err(lack) => {
                (None, Ok(Jit::new(lanes, is_deterministic).map_err(|why| format!("{lack}, and {why}"))?).into())
            }
        };
        let pool = Pool::new(threads.map_or_else(threads::count, Ok)?)?;
        Ok(Self {
            prebuilt,
            jit,
            lanes,
            is_deterministic,
            pool,
            code: OnceMap::default(),
            ordered_loops: AtomicU64::new(0),
        })
    }

    /// A kernel's machine code. The error is [`Error::Unavailable`] if there is neither prebuilt code for it nor LLVM.
    fn tasks(&self, kernel: &Compiled) -> Result<Arc<[Task]>, Error> {
        self.code.get_or_make(kernel.number, || {
            let jit = || self.jit.get_or_init(|| Jit::new(self.lanes, self.is_deterministic)).as_ref();
            let Some(prebuilt) = &self.prebuilt else { return jit().expect("it has started").tasks(kernel) };
            if let Some(tasks) = prebuilt.tasks(kernel)? {
                return Ok(tasks);
            }
            let name = kernel.name;
            let lack = format!(
                "{prebuilt} has no code for kernel `{name}`, which has changed or was not launched in prebuilding"
            );
            match jit() {
                Ok(jit) => {
                    log::warn!("{lack}, so LLVM compiles it");
                    jit.tasks(kernel)
                }
                Err(why) => {
                    if !self.is_deterministic {
                        log::warn!("{lack}, so it runs as plain Rust on one thread");
                    }
                    Err(Error::Unavailable { backend: Backend::Cpu, reason: format!("{lack}, and {why}") })
                }
            }
        })
    }
}

impl Engine for Cpu {
    fn properties(&self) -> Properties {
        Properties { is_deterministic: self.is_deterministic, ..Properties::HOST }
    }

    /// A kernel's Rust body gives other bits than its vector code, so deterministic mode never leaves a kernel to it.
    fn declines(&self, kernel: &Compiled) -> bool {
        self.prebuilt.is_some()
            && !self.is_deterministic
            && matches!(self.tasks(kernel), Err(Error::Unavailable { .. }))
    }

    fn launch(&self, call: Call) -> Result<Vec<u32>, Error> {
        launch::run(self, &self.tasks(call.kernel)?, call)
    }

    fn prepare(&self, kernel: &'static Compiled) -> Result<(), Error> {
        self.tasks(kernel).map(drop)
    }

    fn counts(&self) -> Counts {
        Counts { ordered_loops: self.ordered_loops.load(Relaxed), ..Counts::default() }
    }
}

impl Task {
    /// Finds a function and those that it names. `entry` looks a symbol up.
    fn find(mut function: Function, entry: &impl Fn(&str) -> Result<Entry, String>) -> Result<Self, String> {
        let merges = function.private.drain(..).map(|(buffer, merge)| Ok((buffer, Self::find(merge, entry)?)));
        let merges = merges.collect::<Result<_, String>>()?;
        let sorted = function.sorted.take().map(|sorted| {
            let Sorted { keys, body, table, lengths } = *sorted;
            let sorted = Sorted { keys: Self::find(keys, entry)?, body: Self::find(body, entry)?, table, lengths };
            Ok::<_, String>(Box::new((sorted, Mutex::default())))
        });
        Ok(Self {
            entry: entry(&function.name)?,
            function,
            merges,
            sorted: sorted.transpose()?,
            finishes: Finishes::default(),
        })
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (threads, mode) = (self.pool.threads(), if self.is_deterministic { ", deterministic" } else { "" });
        match (&self.prebuilt, self.jit.get()) {
            (Some(prebuilt), _) => write!(f, "{threads} threads of {} lanes{mode}, with {prebuilt}", prebuilt.lanes),
            (None, Some(Ok(jit))) => write!(f, "{threads} threads of {} lanes{mode}, with {jit}", jit.lanes()),
            (None, _) => unreachable!("it would not have started"),
        }
    }
}

/// What takes the place of the code generator in a build without the feature `llvm`. It never starts.
#[cfg(not(feature = "llvm"))]
mod jit {
    use super::*;

    pub enum Jit {}

    impl Jit {
        pub fn new(_: Option<u32>, _: bool) -> Result<Self, String> {
            Err("this build cannot generate code; turn on Eddy's `llvm` feature".into())
        }

        pub fn lanes(&self) -> u32 {
            match *self {}
        }

        pub(super) fn tasks(&self, _: &Compiled) -> Result<Arc<[Task]>, Error> {
            match *self {}
        }
    }

    impl fmt::Display for Jit {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            match *self {}
        }
    }
}
