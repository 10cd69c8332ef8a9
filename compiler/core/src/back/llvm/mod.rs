//! A program's tasks as vector code.
//!
//! Each SIMD lane runs one iteration, as in ISPC. Values that all lanes share stay scalar, and
//! divergent control flow runs under masks. LLVM only selects instructions and allocates registers.
//!
//! # What the caller must provide
//!
//! Each function is an [`Entry`]. Every buffer has [`PADDING`] readable words on both sides,
//! because idle lanes load too. A buffer in [`Function::private`] belongs to one thread at a time.
//! It runs in [`float_mode::flushing`](crate::float_mode::flushing).

mod access;
mod addresses;
mod arithmetic;
mod atomics;
mod bodies;
mod checks;
mod control;
mod elementary;
mod emit;
mod entry;
mod exact;
mod groups;
mod interior;
mod lanes;
mod loads;
mod math;
mod pieces;
mod privatise;
mod rows;
mod shapes;
mod shuffles;
mod stores;
mod subnormals;

pub use checks::fault_values;
pub use exact::{Schedule, Sum};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};
pub use math::{HELPERS, Helpers, PORTABLE_HELPERS};

use crate::ir::{BufferId, Op};
use crate::{Observer, Options, Program, Task};

/// The readable words before and after each buffer.
pub const PADDING: usize = 512;
/// The words that one of [`Binding::marks`] stands for.
pub const PAGE: usize = 1024;
/// How many words at the start of a page a mark on the one before it covers too.
pub const OVERHANG: usize = 2 * groups::REACH as usize;

/// The most iterations that run at once.
const MOST_LANES: usize = 32;

/// Each check is an exit from the loop, and LLVM's loop passes take a time of the square of their number.
const MOST_CHECKS: usize = 256;

/// A buffer, as one thread sees it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Binding {
    /// Its first word.
    pub words: *mut u32,
    /// Null, or for a private copy a byte for each [`PAGE`], which is set to 1 when that is written.
    pub marks: *mut u8,
}

/// Runs the vectors `begin..end` of a task, and gives 0, or one more than the site of a fault,
/// whose values [`fault_values`] then finds in `scratch`.
///
/// `buffers` is indexed by [`BufferId`]. `values` holds the extents, then the uniform values.
/// Vectors are numbered row by row, and each row of the last axis starts a new one.
pub type Entry = unsafe extern "C" fn(
    buffers: *const Binding,
    values: *const u32,
    begin: u64,
    end: u64,
    scratch: *mut u32,
    helpers: *const Helpers,
) -> u32;

/// A processor.
#[derive(Clone, Debug, Hash)]
pub struct Target {
    triple: String,
    cpu: String,
    features: String,
    /// The 32-bit lanes in one of its vector registers: 4, 8 or 16.
    pub lanes: u32,
    has_fma: bool,
    /// Whether code must give the same bits as on every other processor.
    pub is_deterministic: bool,
    /// Whether the linker may put an object's constants gigabytes away from its code.
    pub has_far_sections: bool,
}

impl Target {
    /// The processor that this runs on. LLVM must be loaded.
    pub fn host() -> Result<Self, String> {
        targets::Target::initialize_native(&InitializationConfig::default())?;
        let features = TargetMachine::get_host_cpu_features().to_string();
        let has = |feature: &str| features.split(',').any(|other| other == feature);
        let lanes =
            [("+avx512f", 16), ("+avx2", 8)].into_iter().find(|(feature, _)| has(feature)).map_or(4, |(_, n)| n);
        let has_fma = cfg!(target_arch = "aarch64") || has("+fma");
        let triple = TargetMachine::get_default_triple().as_str().to_string_lossy().into_owned();
        Ok(Self {
            triple,
            cpu: TargetMachine::get_host_cpu_name().to_string(),
            features,
            lanes,
            has_fma,
            is_deterministic: false,
            has_far_sections: false,
        })
    }

    /// Any arm64 processor under Linux, for tests on another machine. LLVM must be loaded.
    pub fn arm64() -> Self {
        let config = InitializationConfig { asm_parser: false, disassembler: false, ..Default::default() };
        targets::Target::initialize_aarch64(&config);
        let [triple, cpu, features] = ["aarch64-unknown-linux-gnu", "generic", "+neon"].map(String::from);
        Self { triple, cpu, features, lanes: 4, has_fma: true, is_deterministic: false, has_far_sections: false }
    }

    /// The first processor of its kind, if that is another.
    pub fn oldest(self) -> Self {
        match cfg!(target_arch = "x86_64") {
            true => Self { cpu: "x86-64".into(), features: String::new(), lanes: 4, has_fma: false, ..self },
            false => self,
        }
    }

    fn is_arm64(&self) -> bool {
        self.triple.starts_with("aarch64") || self.triple.starts_with("arm64")
    }

    fn register(&self) -> usize {
        (if self.is_deterministic { exact::LANES } else { self.lanes }) as usize
    }

    fn machine(&self, options: Options) -> Result<TargetMachine, String> {
        let triple = TargetTriple::create(&self.triple);
        let target = targets::Target::from_triple(&triple).map_err(|error| error.to_string())?;
        let level = if options.optimise { OptimizationLevel::Default } else { OptimizationLevel::None };
        // The large model has each address whole in the code, which takes an instruction more. Windows on arm64 has none.
        let (relocation, model) = match self.has_far_sections && !(self.is_arm64() && self.triple.contains("windows")) {
            true => (RelocMode::Static, CodeModel::Large),
            false => (RelocMode::PIC, CodeModel::Small),
        };
        let machine = target.create_target_machine(&triple, &self.cpu, &self.features, level, relocation, model);
        machine.ok_or_else(|| format!("LLVM cannot generate code for {}", self.triple))
    }
}

/// Machine code for a program.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Object {
    /// An object file.
    pub bytes: Vec<u8>,
    /// One for each of the program's tasks.
    pub tasks: Vec<Function>,
}

/// How to call one function of an [`Object`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The iterations in a vector.
    pub lanes: u32,
    /// It is fastest on a multiple of this many vectors.
    pub together: u32,
    /// The words of scratch memory that a thread needs.
    pub scratch_words: usize,
    /// About how many instructions a vector takes.
    pub cost: u64,
    /// The buffers that it adds to without atomics. All threads but one get a zeroed copy, and the
    /// function beside it then adds a copy (buffer 1) to the original (buffer 0) and zeroes it again.
    /// That one runs over the buffer's words.
    pub private: Vec<(BufferId, Function)>,
    /// For a task in deterministic mode, which takes [`PORTABLE_HELPERS`].
    pub schedule: Option<Schedule>,
}

/// Compiles every task. Each symbol starts with `prefix`. `observer` sees the LLVM IR as `ll`, and the
/// assembly as `s`.
pub fn object(
    program: &Program,
    prefix: &str,
    target: &Target,
    options: Options,
    observer: Observer,
) -> Result<Object, String> {
    let (context, machine) = (Context::create(), target.machine(options)?);
    let module = context.create_module(prefix);
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());

    let (is_exact, has_fma) = (target.is_deterministic, target.has_fma && !target.is_deterministic);
    let emit = |name: String, bodies: &_| entry::function(&module, name, bodies, target);
    let tasks = program.tasks.iter().enumerate().map(|(index, task)| {
        let exact = is_exact.then(|| exact::with_one_nan(task));
        let task = &subnormals::with_exact_subnormals(exact.as_ref().unwrap_or(task), is_exact);
        let plan = if options.optimise { privatise::plan(task) } else { Default::default() };
        let merge = |&buffer: &BufferId| {
            let (merge, plan) = plan.merge(buffer, &program.buffers);
            let merge =
                if is_exact { subnormals::with_exact_subnormals(&exact::with_one_nan(&merge), true) } else { merge };
            (buffer, emit(format!("{prefix}_{index}_merge{}", buffer.0), &bodies::merging(merge, &plan)).0)
        };
        let bodies = bodies::bodies(task, &plan, target.register(), has_fma, options.optimise);
        let (function, sums) = emit(format!("{prefix}_{index}"), &bodies);
        let schedule = is_exact.then(|| exact::schedule(task.order, &bodies, &program.buffers, sums));
        Function { private: plan.private.iter().map(merge).collect(), schedule, ..function }
    });
    let tasks = tasks.collect();

    if cfg!(debug_assertions) {
        module.verify().map_err(|error| error.to_string())?;
    }
    // No `instcombine`: it narrows masks to `i1`, which x86 then widens again in every block.
    let hoisting = if program.tasks.iter().all(|task| checks(task) <= MOST_CHECKS) { "loop-mssa(licm)," } else { "" };
    let passes = format!("function(lower-expect,mem2reg,early-cse,simplifycfg,{hoisting}adce)");
    if options.optimise {
        module.run_passes(&passes, &machine, PassBuilderOptions::create()).map_err(|error| error.to_string())?;
    }
    if let Some(observe) = observer {
        observe("ll", &module.print_to_string().to_string());
        // Generating code changes a module, and being observed must not change the object.
        let assembly =
            machine.write_to_memory_buffer(&module.clone(), FileType::Assembly).map_err(|error| error.to_string())?;
        observe("s", &String::from_utf8_lossy(assembly.as_slice()).trim_end_matches('\0'));
    }
    let buffer = machine.write_to_memory_buffer(&module, FileType::Object).map_err(|error| error.to_string())?;
    Ok(Object { bytes: buffer.as_slice().to_vec(), tasks })
}

fn checks(task: &Task) -> usize {
    let mut count = 0;
    task.function.body.walk(&mut |inst| count += usize::from(matches!(inst.op, Op::Check(_))));
    count
}

/// A loop's trip count is unknown, so it is taken to be long.
fn cost(block: &crate::ir::Block) -> u64 {
    let costs = block.insts.iter().map(|inst| match inst.op {
        Op::Loop => inst.blocks.iter().map(cost).sum::<u64>() * 256,
        op if op.memory().is_some() => 4,
        op if math::index(op, inst.results.first().map(|reg| reg.ty).filter(|ty| ty.is_wide())).is_some() => 128,
        _ => 1 + inst.blocks.iter().map(cost).sum::<u64>(),
    });
    costs.sum::<u64>().clamp(1, 1 << 20)
}
