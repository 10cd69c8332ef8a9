//! A task as a compute shader.
//!
//! Bind group 0 holds the launch's words as a uniform buffer, laid out as [`launch`] says, and the
//! fault records, laid out as [`fault`] says. Group 1 holds [`Shader::bindings`].

mod arithmetic;
mod code;
mod control;
mod elementary;
mod entry;
mod memory;
mod wide;

use std::collections::BTreeMap;

use naga::{Expression, Handle, Module};

use crate::Task;
use crate::ir::{BufferId, LocalId, Value};
use code::Code;
pub use wide::supports;

/// The positions of the words that each dispatch gets.
pub mod launch {
    /// A number for the kernel, which selects its fault record.
    pub const KERNEL: usize = 0;
    /// A number for this launch of it.
    pub const SERIAL: usize = 1;
    /// The product of the extents.
    pub const ITERATIONS: usize = 2;
    /// The extents, and then the task's uniform values.
    pub const VALUES: usize = 3;
    /// The size of the binding, which is the least that any adapter allows.
    pub const WORDS: usize = 4096;
}

/// The positions of the words in a fault record. The first fault in a record stays.
pub mod fault {
    /// Not zero once the record is in use.
    pub const TAKEN: usize = 0;
    /// As in the launch's words.
    pub const KERNEL: usize = 1;
    /// As in the launch's words.
    pub const SERIAL: usize = 2;
    /// The site of the check, or [`LOOP_CUT_OFF`].
    pub const SITE: usize = 3;
    /// The check's values.
    pub const VALUES: usize = 4;
    /// The size of a record.
    pub const WORDS: usize = VALUES + crate::Site::MAX_VALUES;
    /// The number of records. A kernel uses the one at its number modulo this.
    pub const RECORDS: usize = 64;
    /// The site of a loop that the driver ended early.
    pub const LOOP_CUT_OFF: u32 = u32::MAX;
}

/// What the adapter can do, and what it gets wrong.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether `atomic<f32>` exists. Without it a float is added in a compare-exchange loop.
    pub float_atomics: bool,
    /// Whether `i64` and `u64` exist.
    pub int64: bool,
    /// Whether `f64` exists.
    pub float64: bool,
    /// Whether `atomic<u64>` exists, with a compare-exchange.
    pub int64_atomics: bool,
    /// Whether the driver silently ends long loops, so that each must check how it ended.
    pub cuts_loops: bool,
}

/// A compute shader whose entry point is its only one.
pub struct Shader {
    /// The code.
    pub module: Module,
    /// The storage buffers of group 1, and whether each is written.
    pub bindings: Vec<(BufferId, bool)>,
}

/// A shader's module as text, or why naga cannot print it.
pub fn wgsl(module: &Module) -> Result<String, String> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
    let info = info.map_err(|error| format!("{error:?}"))?;
    naga::back::wgsl::write_string(module, &info, naga::back::wgsl::WriterFlags::empty())
        .map_err(|error| error.to_string())
}

/// Translates one task of a program that the adapter [`supports`].
pub fn shader(task: &Task, options: Options) -> Shader {
    let mut code = Code::new("iteration");
    let report = entry::Report::declare(&mut code);
    let (storage, bindings) = memory::declare_buffers(&mut code, task, options);
    let values = vec![None; task.function.regs as usize];
    let mut writer = Writer { code, task, options, report, storage, locals: BTreeMap::new(), values };
    writer.parameters();
    writer.block(&task.function.body);
    Shader { module: entry::finish(writer.code, task, &writer.report), bindings }
}

type Expr = Handle<Expression>;

/// Writes the function that runs one iteration.
struct Writer<'a> {
    code: Code,
    task: &'a Task,
    options: Options,
    report: entry::Report,
    storage: BTreeMap<BufferId, memory::Storage>,
    locals: BTreeMap<LocalId, Expr>,
    values: Vec<Option<Expr>>,
}

impl Writer<'_> {
    fn value(&mut self, value: Value) -> Expr {
        match value {
            Value::Reg(reg) => self.values[reg.index()].expect("the IR is verified"),
            Value::Const(constant) => self.code.constant(constant),
        }
    }

    fn values(&mut self, values: &[Value]) -> Vec<Expr> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn define(&mut self, regs: &[crate::ir::Reg], values: impl IntoIterator<Item = Expr>) {
        regs.iter().zip(values).for_each(|(reg, value)| self.values[reg.index()] = Some(value));
    }
}
