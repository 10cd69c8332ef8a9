//! Prints a kernel's public function, which holds its host code, and a static function for each of its tasks.

use std::collections::BTreeSet;

use super::arithmetic::from_bits;
use super::code::{Code, word};
use super::names::{Names, string_literal};
use super::types::{Part, Slot, Types};
use super::{Kernel, messages};
use crate::analysis::Reductions;
use crate::ir::*;
use crate::{Packing, Program, Role, Task};

/// The prototype of a kernel's public function. It takes a context, then the parameters, and last a pointer to the
/// result.
pub struct Interface {
    /// The name of the function.
    pub function: String,
    /// The parameters, without those whose size is zero.
    pub params: Vec<Param>,
    /// The C type of the result, unless its size is zero.
    pub result: Option<String>,
    /// A name for each of the program's buffers.
    buffers: Vec<String>,
}

/// A parameter of a public function.
pub struct Param {
    /// The name in C.
    pub name: String,
    /// The type in C.
    pub ty: String,
    /// Whether the parameter holds fields. It is then passed by pointer, and otherwise by value.
    pub holds_fields: bool,
    /// The words and the buffers that the parameter gives to a launch.
    pub parts: Vec<Part>,
}

impl Interface {
    pub(super) fn new(Kernel { name, program, .. }: &Kernel, types: &mut Types) -> Self {
        let (mut names, mut buffers) = (Names::in_function(), program.buffers.iter());
        let param = |(name, ty): &(String, _)| {
            let shape = types.named(ty, &mut buffers)?;
            let (name, holds_fields) = (names.fresh(name), shape.holds_fields());
            let mut parts = shape.parts_of(&if holds_fields { format!("(*{name})") } else { name.clone() });
            parts.iter_mut().for_each(|it| it.lvalue = it.lvalue.replace(&format!("(*{name})."), &format!("{name}->")));
            Some(Param { name, ty: shape.name, holds_fields, parts })
        };
        let params = Vec::from_iter(program.signature.params.iter().filter_map(param));
        let result = types.named(&program.signature.result, &mut [].iter()).map(|shape| shape.name);
        let function = types.names.fresh(&format!("{}_{name}", types.prefix));
        let mut interface = Self { function, params, result, buffers: Vec::new() };
        let arguments = interface.fields().map(|Part { lvalue, slot }| names.fresh(&slot.pointer(lvalue)));
        let others = program.buffers[program.arguments()..].iter().map(|it| format!("{:?}", it.role).to_lowercase());
        interface.buffers = arguments.chain(others.map(|name| name.replace("log", "lines"))).collect();
        interface
    }

    /// The parts of all parameters, in order.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.params.iter().flat_map(|param| &param.parts)
    }

    /// The part for each buffer that is an argument of the program.
    pub fn fields(&self) -> impl Iterator<Item = &Part> {
        self.parts().filter(|part| !matches!(part.slot, Slot::Words(_)))
    }

    pub(super) fn prototype(&self, prefix: &str) -> String {
        let params =
            self.params.iter().map(|it| format!(", {} {}{}", it.ty, if it.holds_fields { "*" } else { "" }, it.name));
        let result = self.result.iter().map(|ty| format!(", {ty} *result"));
        format!("int {}({prefix}_Context *context{})", self.function, String::from_iter(params.chain(result)))
    }
}

/// The C source of a kernel. `counting` holds the statements that count the launch and define its random `key`.
pub fn definition(prefix: &str, kernel: &Kernel, interface: &Interface, counting: &[String]) -> String {
    let &Kernel { name, program, .. } = kernel;
    // The pipeline legalises only tasks, since the interpreter has Rust's arithmetic. C needs it for host code too.
    let host = crate::passes::legalised(&program.host);
    let prints = program.buffers.iter().any(|buffer| buffer.role == Role::Log);
    let mut sites = BTreeSet::from_iter(0..if prints { program.sites.len() as u32 } else { 0 });
    let mut launched = BTreeSet::new();
    host.body
        .walk(&mut |inst| launched.extend(if let Op::Launch(task) = inst.op { Some(task as usize) } else { None }));
    for function in launched.iter().map(|&task| &program.tasks[task].function).chain([&host]) {
        function.body.walk(&mut |inst| sites.extend(if let Op::Check(site) = inst.op { Some(site) } else { None }));
    }
    let packings = program.signature.packings(&program.buffers);
    let shares_words = packings.iter().map(|it| it.as_ref().is_some_and(Packing::has_shared_words)).collect();
    let (writer, describe) =
        (Writer { prefix, program, interface, shares_words }, format!("{}__describe", interface.function));
    let mut text = String::from_iter(launched.iter().map(|&task| writer.task(task)));
    if !sites.is_empty() {
        text += &messages::describer(&describe, prefix, &program.sites, &sites);
    }

    let host_only = |code: &mut Code, inst: &Inst| writer.host_only(code, inst);
    let mut code = Code::new(&host, &interface.buffers, program, "goto end");
    code.host = Some(&host_only);
    writer.prologue(&mut code, &host, counting);
    code.declare_variables();
    code.block(&host.body);
    for (index, &x) in host.body.yields.iter().enumerate() {
        code.line(format!("eddy_store_u32(result, {index}, {});", word(x)));
    }
    if code.text.contains("goto end") {
        code.text += "end:\n";
    }
    if prints && !sites.is_empty() {
        code.line(format!("eddy_print(context, {describe});"));
    }
    if !sites.is_empty() {
        code.open("if (context->fault.site) {");
        code.line(format!("context->fault.kernel = {};", string_literal(name)));
        code.line(format!("{describe}(&context->fault, context->fault.site - 1u, context->fault.values);"));
        code.line("return 1;");
        code.close();
    }
    text + &format!("\n{}\n{{\n{}    return 0;\n}}\n", interface.prototype(prefix), code.text)
}

struct Writer<'a> {
    prefix: &'a str,
    program: &'a Program,
    interface: &'a Interface,
    /// For each argument's buffer, whether several scalars share a word.
    shares_words: Vec<bool>,
}

fn can_fault(task: &Task) -> bool {
    task.function.body.any(&|inst| matches!(inst.op, Op::Check(_)))
}

fn follows(value: Value, regs: &BTreeSet<Reg>) -> bool {
    value.reg().is_some_and(|reg| regs.contains(&reg))
}

impl Writer<'_> {
    /// Writes the start of the public function, which finds the buffers, counts the launch and reads the arguments.
    fn prologue(&self, code: &mut Code, host: &Function, counting: &[String]) {
        let Self { program, interface, .. } = self;
        let fields = Vec::from_iter(interface.fields());
        for (index, (buffer, name)) in program.buffers.iter().zip(&interface.buffers).enumerate() {
            match buffer.role {
                Role::Argument => {
                    code.line(format!("void *{name} = {};", fields[index].slot.pointer(&fields[index].lvalue)))
                }
                Role::Frame => code.line(format!("uint32_t frame[{}] = {{0}};", program.frame_words().max(1))),
                Role::Log => code.line(format!("void *{name} = memset(context->log, 0, sizeof context->log);")),
                Role::Listing => {
                    code.line("void *listing = NULL;");
                    code.line("uint32_t listing_words = 0;");
                    for Part { lvalue: field, .. } in fields.iter().filter(|part| part.slot == Slot::Tree) {
                        let take = format!("listing = {field}.listing, listing_words = {field}.listing_words");
                        code.line(format!("if ({field}.listing_words > listing_words) {take};"));
                    }
                }
            }
        }
        let names = interface.params.iter().map(|param| &param.name).chain(&interface.buffers);
        code.line(Vec::from_iter(names.map(|name| format!("(void){name};"))).join(" "));
        code.line("context->fault.site = 0;");
        if interface.result.is_some() {
            code.line("memset(result, 0, sizeof *result);");
        }

        counting.iter().for_each(|line| code.line(line.clone()));
        let words = interface.parts().flat_map(|Part { lvalue, slot }| {
            let count = if let Slot::Words(count) = *slot { count } else { 0 };
            (0..count).map(move |index| format!("eddy_load_u32(&{lvalue}, {index})"))
        });
        let key = ["(uint32_t)key".into(), "(uint32_t)(key >> 32)".into()];
        for (&param, word) in host.body.params.iter().zip(words.chain(key)) {
            if code.is_used(param) {
                code.define(param, &from_bits(&word, param.ty));
            }
        }
    }

    fn host_only(&self, code: &mut Code, Inst { op, args, results, .. }: &Inst) {
        match *op {
            Op::Fetch(word) | Op::Peek(word) => {
                code.define(results[0], &from_bits(&format!("frame[{word}]"), results[0].ty))
            }
            Op::Swap(a, b) => {
                let [a, b] = [a, b].map(BufferId::index);
                let (names, fields) = (&self.interface.buffers, Vec::from_iter(self.interface.fields()));
                code.line(format!("eddy_swap(&{0}, &{1}, sizeof {0});", names[a], names[b]));
                if fields[a].slot == Slot::Cells {
                    code.line(format!("eddy_swap(&{0}, &{1}, sizeof {0});", fields[a].lvalue, fields[b].lvalue));
                }
            }
            Op::Launch(index) => self.launch(code, index as usize, args),
            _ => unreachable!("tasks have `{op}` too"),
        }
    }

    fn launch(&self, code: &mut Code, index: usize, args: &[Value]) {
        let (task, mut values) = (&self.program.tasks[index], Vec::from_iter(args.iter().map(|&arg| word(arg))));
        if let Some(grid) = task.grid {
            (grid.0..).zip(&mut values[..task.rank]).for_each(|(word, extent)| *extent = format!("frame[{word}]"));
        }
        let params = Vec::from_iter(self.params(task).into_iter().map(|(_, name)| name)).join(", ");
        let call = format!("{}__task{index}({params})", self.interface.function);
        code.open("{");
        if !values.is_empty() {
            code.line(format!("const uint32_t values[] = {{{}}};", values.join(", ")));
        }
        code.line(if task.rank == 0 { format!("{call};") } else { format!("EDDY_PARALLEL(values[0], {call});") });
        if can_fault(task) {
            code.line("if (context->fault.site) goto end;");
        }
        code.close();
    }

    /// The types and the names of a task's parameters.
    fn params(&self, task: &Task) -> Vec<(String, &str)> {
        let mut params = Vec::from_iter(can_fault(task).then(|| (format!("{}_Context *", self.prefix), "context")));
        for (buffer, accesses) in buffer_accesses(&task.function.body) {
            let qualifier = if accesses.iter().any(|inst| inst.op.written().is_some()) { "" } else { "const " };
            params.push((format!("{qualifier}void *restrict "), &self.interface.buffers[buffer.index()]));
        }
        params.extend((!task.function.body.params.is_empty()).then(|| ("const uint32_t *".into(), "values")));
        params.extend(["begin", "end"].map(|name| ("uint32_t ".into(), name)).into_iter().filter(|_| task.rank > 0));
        params
    }

    fn task(&self, index: usize) -> String {
        let task @ Task { rank, function, order, .. } = &self.program.tasks[index];
        let (indices, uniforms) = function.body.params.split_at(*rank);
        let mut varying = BTreeSet::from_iter(indices.iter().copied());
        function.body.walk(&mut |inst| {
            if inst.args.iter().any(|&arg| follows(arg, &varying)) {
                varying.extend(&inst.results);
            }
        });
        let mut code = Code::new(function, &self.interface.buffers, self.program, "return");
        for (buffer, accesses) in buffer_accesses(&function.body).into_iter().filter(|_| *rank > 0) {
            // Several iterations may store the same value in the same place. `order` allows that, but to C it is a data
            // race.
            let stores_alike = |inst: &&Inst| matches!(inst.op, Op::Store(_)) && !follows(inst.args[2], &varying);
            let is_written = accesses.iter().any(|inst| inst.op.written().is_some());
            // `order` is about scalars, and one iteration may write a packed word while another reads the rest of it.
            let may_race = order.longest == 0 || self.shares_words.get(buffer.index()) == Some(&true);
            if may_race && is_written || accesses.iter().any(stores_alike) {
                code.shared.insert(buffer);
            }
            let reductions = Reductions::of(&accesses);
            let is_fixed = |arg: &Value| arg.reg().is_none_or(|reg| uniforms.contains(&reg));
            let is_reduction = |inst: &&Inst| reductions.is_undisturbed(inst) && inst.args[..2].iter().all(is_fixed);
            code.sums.extend(accesses.into_iter().filter(is_reduction));
        }
        for (word, &param) in function.body.params.iter().enumerate().skip(*rank) {
            code.define(param, &from_bits(&format!("values[{word}]"), param.ty));
        }
        if *rank == 1 && uniforms.is_empty() {
            code.line("(void)values;");
        }
        code.declare_variables();
        for (axis, Reg { id, .. }) in indices.iter().enumerate() {
            let (first, end) = if axis == 0 { ("begin", "end".into()) } else { ("0", format!("values[{axis}]")) };
            code.open(format!("for (uint32_t v{id} = {first}; v{id} < {end}; v{id}++) {{"));
        }
        code.block(&function.body);
        indices.iter().for_each(|_| code.close());
        code.apply_sums();
        let params = Vec::from_iter(self.params(task).into_iter().map(|(ty, name)| ty + name)).join(", ");
        let params = if params.is_empty() { "void" } else { &params };
        format!("\nstatic void {}__task{index}({params})\n{{\n{}}}\n", self.interface.function, code.text)
    }
}
