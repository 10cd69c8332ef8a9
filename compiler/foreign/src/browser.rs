//! Runs each task's WGSL on the WebGPU of a headless Chromium.
//!
//! A browser cannot wait for its GPU, and tests do. So the host code runs here, and hands its dispatches in batches to
//! `release/web/dispatcher.mjs`, which answers with the buffers as they then are.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use eddy_compiler::Grid;
use eddy_compiler::back::naga::{self, Binding, Options, Spread, fault, indirect, launch};
use eddy_compiler::interpret::{self, Executor};
use eddy_device::process::threads::on_large_stack;
use eddy_device::{Backend, Error, Properties};
use eddy_runtime::Device;
use serde_json::{Value, json};

use crate::job::{Failure, Job, Runner, device_of};
use crate::process::Process;

/// What the GPU backend finds in a browser.
pub const BROWSER_OPTIONS: Options = Options {
    float_atomics: false,
    int64: false,
    float64: false,
    int64_atomics: false,
    subgroups: false,
    immediate_words: 0,
    storage_bindings: 8,
    is_llvmpipe: false,
    loses_loop_values: false,
    checks_bounds: true,
};
const TICKET: u32 = 1;
/// The dispatches between two looks at a loop's condition.
const BATCH: usize = 4096;

/// A device whose kernels run in Chromium. `release/browser.sh` installs what it needs.
pub fn chromium() -> Device {
    device_of(Chromium)
}

struct Chromium;

struct Shader {
    wgsl: String,
    bindings: Vec<Binding>,
    spread: Spread,
}

/// The shaders of each kernel, by its number.
type Kernels = BTreeMap<u32, Vec<Shader>>;

/// The one browser of this process.
static BROWSER: LazyLock<Mutex<(Process, Kernels)>> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../release/web/dispatcher.mjs");
    Mutex::new((Process::spawn(Command::new("node").arg(script), None).expect("Node starts"), BTreeMap::new()))
});

impl fmt::Display for Chromium {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("WebGPU in Chromium")
    }
}

fn translate(job: &Job) -> Result<Vec<Shader>, Error> {
    let unfit = |reason| Error::Limit(format!("kernel `{}` cannot run on this GPU: {reason}", job.name));
    naga::supports(job.program, BROWSER_OPTIONS).map_err(unfit)?;
    let shader = |index| {
        let naga::Shader { module, bindings, spread, .. } = naga::shader(job.program, index, BROWSER_OPTIONS, &[]);
        Ok(Shader { wgsl: naga::languages::wgsl(&module).map_err(Error::Driver)?, bindings, spread })
    };
    (0..job.program.tasks.len()).map(shader).collect()
}

impl Runner for Chromium {
    fn properties(&self) -> Properties {
        let (backend, max_words) = (Backend::Gpu, wgpu::Limits::defaults().max_storage_buffer_binding_size / 4);
        Properties { backend, is_asynchronous: true, has_many_threads: true, max_words, ..Properties::HOST }
    }

    fn run(&self, job: &mut Job) -> Result<Vec<u32>, Failure> {
        let (process, kernels) = &mut *eddy_device::lock(&BROWSER);
        if let Entry::Vacant(entry) = kernels.entry(job.number) {
            entry.insert(on_large_stack(job.name, || translate(job)).map_err(Failure::Refusal)?);
        }
        let (program, words, frame) = (job.program, job.words, job.buffers.len());
        job.buffers.extend([program.frame_words() as usize, 2 * fault::WORDS, indirect::WORDS].map(|len| vec![0; len]));
        let mut launch = Launch { shaders: &kernels[&job.number], job, process, frame, dispatches: Vec::new() };
        let outcome = interpret::run(program, words, &mut launch);
        // A task's fault comes before one that the host code meets later.
        let outcome = launch.flush().and(outcome);
        job.buffers.truncate(frame);
        outcome
    }
}

struct Launch<'a, 'b> {
    job: &'a mut Job<'b>,
    process: &'a mut Process,
    shaders: &'a [Shader],
    /// The frame's place among the job's buffers. The fault records and the size of an indirect dispatch follow it.
    frame: usize,
    dispatches: Vec<(usize, Value)>,
}

impl Launch<'_, '_> {
    fn dispatch(&mut self, task: usize, extents: Option<&[u32]>, values: &[u32]) {
        let Shader { bindings, spread, .. } = &self.shaders[task];
        let (shape, groups) = extents.map(|extents| spread.of(extents)).unzip();
        let bound = Vec::from_iter(bindings.iter().map(|binding| match *binding {
            Binding::Buffer(id, is_written) => (
                self.job.order.get(id.index()).map_or(self.frame, |&it| it),
                if is_written { "storage" } else { "read-only-storage" },
            ),
            Binding::Faults => (self.frame + 1, "storage"),
            Binding::NextSize => (self.frame + 2, "storage"),
            Binding::Size => (self.frame + 2, "uniform"),
            Binding::Pack(..) => unreachable!("no packs were asked for"),
        }));
        let words = [&launch::header(TICKET, shape.unwrap_or(0)), values].concat();
        let shader = format!("{} {task}", self.job.number);
        self.dispatches.push((task, json!({ "shader": shader, "bound": bound, "words": words, "groups": groups })));
    }

    /// Runs the dispatches so far.
    fn flush(&mut self) -> Result<(), Failure> {
        if self.dispatches.is_empty() {
            return Ok(());
        }
        let source = |&(task, _): &(usize, _)| (format!("{} {task}", self.job.number), &self.shaders[task].wgsl);
        let sources = BTreeMap::from_iter(self.dispatches.iter().map(source));
        let dispatches = Vec::from_iter(self.dispatches.drain(..).map(|(_, dispatch)| dispatch));
        let mut request = json!({ "sources": sources, "dispatches": dispatches }).to_string().into_bytes();
        request.resize(request.len().next_multiple_of(4), b' ');
        let answer = self.process.ask(&mut self.job.buffers, &[bytemuck::pod_collect_to_vec(&request)])?;
        let record = &self.job.buffers[self.frame + 1][TICKET as usize * fault::WORDS..];
        match String::from_utf8_lossy(bytemuck::cast_slice(&answer[0])).trim() {
            "" if record[fault::TICKET] != TICKET => Ok(()),
            "" => Err(Failure::Fault(record[fault::SITE] - 1, record[fault::VALUES..].into())),
            error => Err(Failure::Tool(error.into())),
        }
    }
}

impl Executor for Launch<'_, '_> {
    type Error = Failure;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Failure> {
        self.dispatch(task, Some(extents), values);
        Ok(())
    }

    fn launch_indirect(&mut self, task: usize, _: Grid, _: usize, values: &mut [u32]) -> Result<(), Failure> {
        self.dispatch(task, None, values);
        Ok(())
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.job.order.swap(a, b);
    }

    fn peek(&mut self, word: u32) -> Result<u32, Failure> {
        if self.dispatches.len() < BATCH { Ok(1) } else { self.fetch(word) }
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Failure> {
        self.flush().map(|()| self.job.buffers[self.frame][word as usize])
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Failure {
        Failure::Fault(site, values.into())
    }
}
