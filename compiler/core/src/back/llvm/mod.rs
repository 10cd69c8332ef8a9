//! The CPU backend, which compiles a program's tasks to vector code.
//!
//! Each SIMD lane runs one iteration, as in ISPC. Values that all lanes share stay scalar, and divergent control flow
//! runs under masks. `passes/simd` makes the decisions, this module prints them as LLVM IR, and LLVM does little but
//! select instructions and allocate registers. [`abi`](super::abi) says how to call the result.

mod access;
mod arithmetic;
mod atomics;
mod checks;
mod control;
mod deterministic;
mod emit;
mod entry;
mod extremes;
mod lanes;
mod loads;
mod rows;
mod short;
mod shuffles;
mod stores;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};

use super::abi::{Function, Sorted};
use crate::ir::{BufferId, Inst};
use crate::passes::simd::deterministic::{LANES, schedule};
use crate::passes::simd::{self, Machine, SortedPlan};
use crate::{Observer, Options, Program, Task};

/// Each check is an exit from the loop, and LLVM's loop passes take quadratic time in the number of exits. They do not
/// run on a task with more checks than this.
const MOST_CHECKS: usize = 256;

/// The processor to generate code for.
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
        let cpu = TargetMachine::get_host_cpu_name().to_string();
        Ok(Self { triple, cpu, features, lanes, has_fma, is_deterministic: false, has_far_sections: false })
    }

    /// A processor of any machine, by LLVM's names for its system and its model. LLVM must be loaded.
    pub fn named(triple: &str, cpu: &str, lanes: u32, has_fma: bool) -> Self {
        let [triple, cpu, features] = [triple, cpu, ""].map(String::from);
        let target = Self { triple, cpu, features, lanes, has_fma, is_deterministic: false, has_far_sections: false };
        let config = InitializationConfig { asm_parser: false, disassembler: false, ..Default::default() };
        match target.is_arm64() {
            true => targets::Target::initialize_aarch64(&config),
            false => targets::Target::initialize_x86(&config),
        }
        target
    }

    /// The baseline x86-64 processor, on that architecture. Any other target stays as it is.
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
        (if self.is_deterministic { LANES } else { self.lanes }) as usize
    }

    fn machine(&self, options: Options) -> Result<TargetMachine, String> {
        let triple = TargetTriple::create(&self.triple);
        let target = targets::Target::from_triple(&triple).map_err(|error| error.to_string())?;
        let level = if options.optimise { OptimizationLevel::Default } else { OptimizationLevel::None };
        // The large code model puts whole addresses in the code, which takes one more instruction. Windows on arm64
        // lacks it.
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

/// Compiles every task. Each symbol starts with `prefix`. `observer` sees each task's lanes, bodies and private buffers
/// as `plan`, the LLVM IR before and after LLVM's passes as `raw.ll` and `ll`, and the assembly as `s`.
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

    let Target { is_deterministic, has_fma, .. } = *target;
    let (register, has_fma) = (target.register(), has_fma && !is_deterministic);
    let vector_machine = Machine { register, has_fma, is_deterministic, optimise: options.optimise };
    let emit = |name: String, bodies: &_| entry::function(&module, name, (bodies, &program.buffers), target);
    let tasks = program.tasks.iter().enumerate().map(|(index, task)| {
        let plan = simd::plan(task, &program.buffers, vector_machine);
        observer.inspect(|observe| observe("plan", &plan));
        let (function, sums) = emit(format!("{prefix}_{index}"), &plan.bodies);
        let schedule = is_deterministic.then(|| schedule(task.order, &plan.bodies, &program.buffers, sums));
        // A merge has buffers of its own, whose words are never short.
        let merge = |(id, bodies): &(BufferId, _)| {
            (*id, entry::function(&module, format!("{prefix}_{index}_merge{}", id.0), (bodies, &[]), target).0)
        };
        let private = Vec::from_iter(plan.merges.iter().map(merge));
        let sorted = plan.sorted.map(|SortedPlan { keys, body, table, lengths }| {
            let body = Function { private: private.clone(), ..emit(format!("{prefix}_{index}_sorted"), &body).0 };
            Box::new(Sorted { keys: emit(format!("{prefix}_{index}_keys"), &keys).0, body, table, lengths })
        });
        Function { private, schedule, sorted, ..function }
    });
    let tasks = tasks.collect();
    observer.inspect(|observe| observe("raw.ll", &module.print_to_string().to_string()));

    if cfg!(debug_assertions) {
        module.verify().map_err(|error| error.to_string())?;
    }
    // `instcombine` is left out because it narrows masks to `i1`, which x86 then widens again in every block.
    let checks = |task: &Task| task.function.body.filter(Inst::is_check).len();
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
