//! Prints each instruction as one C statement.

use std::collections::BTreeSet;

use super::arithmetic::{binary, bits, c_type, expression, from_bits, suffix, value};
use super::names::comment;
use crate::ir::*;
use crate::{Buffer, Program};

/// C99 guarantees only 127 levels of nested blocks. Branches and loops that are deeper than this use `goto`.
const DEEPEST: usize = 50;

type HostOnly<'a> = &'a dyn Fn(&mut Code, &Inst);

/// Writes one function's body.
pub struct Code<'a> {
    pub text: String,
    pub depth: usize,
    function: &'a Function,
    uses: Vec<u32>,
    /// The name of the pointer to each buffer.
    buffers: &'a [String],
    program: &'a Program,
    /// The statement that leaves the function after a failed check.
    leave: &'static str,
    /// The buffers in which another thread may touch the same words.
    pub shared: BTreeSet<BufferId>,
    /// The reductions, which accumulate in a variable and update memory once, at the end of the function.
    pub sums: Vec<&'a Inst>,
    /// Writes the instructions that only host code has.
    pub host: Option<HostOnly<'a>>,
    labels: u32,
}

impl<'a> Code<'a> {
    pub fn new(function: &'a Function, buffers: &'a [String], program: &'a Program, leave: &'static str) -> Self {
        let (text, shared, sums) = Default::default();
        let uses = function.use_counts();
        Self { text, depth: 1, function, uses, buffers, program, leave, shared, sums, host: None, labels: 0 }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.depth), line.as_ref());
    }

    pub fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn is_used(&self, reg: Reg) -> bool {
        self.uses[reg.index()] > 0
    }

    pub fn define(&mut self, reg: Reg, expression: &str) {
        self.declare("const ", reg, &format!(" = {expression}"));
    }

    fn declare(&mut self, qualifier: &str, reg: Reg, initialiser: &str) {
        let unused = if self.is_used(reg) { String::new() } else { format!(" (void)v{};", reg.id) };
        self.line(format!("{qualifier}{} v{}{initialiser};{unused}", c_type(reg.ty), reg.id));
    }

    pub fn declare_variables(&mut self) {
        let mut locals = BTreeSet::new();
        self.function
            .body
            .walk(&mut |inst| locals.extend(if let Op::Declare(local) = inst.op { Some(local) } else { None }));
        for local in locals {
            self.line(format!("uint32_t local{}[{}];", local.0, self.function.locals[local.index()].len().max(1)));
        }
        for (index, sum) in self.sums.clone().into_iter().enumerate() {
            self.line(format!("{} sum{index} = 0;", c_type(sum.access_type())));
            self.line(format!("int has{index} = 0;"));
        }
    }

    pub fn apply_sums(&mut self) {
        for (index, sum) in std::mem::take(&mut self.sums).into_iter().enumerate() {
            self.line(format!("if (has{index}) {};", self.atomic(sum, &format!("sum{index}"))));
        }
    }

    pub fn block(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        let Inst { op, args, results, blocks, .. } = inst;
        match *op {
            Op::Declare(local) => self.line(format!("memset(local{0}, 0, sizeof local{0});", local.0)),
            Op::Load(memory) => {
                let (place, ty) = (self.place(inst), self.word_type(inst));
                let loaded = match ty {
                    _ if self.is_shared(memory) => from_bits(&format!("eddy_peek{}({place})", ty.bits()), ty),
                    Type::Bool => from_bits(&format!("eddy_load_u32({place})"), ty),
                    _ => format!("eddy_load_{}({place})", suffix(ty)),
                };
                self.define(results[0], &loaded);
            }
            Op::Store(memory) => {
                let (place, ty) = (self.place(inst), self.word_type(inst));
                self.line(match ty {
                    _ if self.is_shared(memory) => format!("eddy_poke{}({place}, {});", ty.bits(), word(args[2])),
                    Type::Bool => format!("eddy_store_u32({place}, {});", word(args[2])),
                    _ => format!("eddy_store_{}({place}, {});", suffix(ty), value(args[2])),
                });
            }
            Op::Atomic(op, _) => {
                let x = Vec::from_iter(args[2..].iter().map(|&arg| value(arg))).join(", ");
                match (self.sums.iter().position(|&sum| sum.id == inst.id), op.binary(), results.first()) {
                    (Some(index), Some(op), _) => {
                        let next = binary(op, inst.access_type(), &format!("sum{index}"), &x);
                        self.line(format!("sum{index} = has{index} ? {next} : {x}, has{index} = 1;"));
                    }
                    (.., Some(&old)) => self.define(old, &self.atomic(inst, &x)),
                    _ => self.line(self.atomic(inst, &x) + ";"),
                }
            }
            Op::Check(site) => {
                let values = String::from_iter(args[1..].iter().map(|&arg| format!(", {}", word(arg))));
                let location = &self.program.sites[site as usize].location;
                let source = comment(&format!("{}: {:.70}", location.line, location.text.trim()));
                self.line(format!("EDDY_CHECK({}, {}, {site}{values}); /* {source} */", value(args[0]), self.leave));
            }
            Op::If => self.branch(value(args[0]), results, &blocks[0], &blocks[1]),
            Op::InnerPar => {
                for (Reg { id, .. }, &extent) in blocks[0].params.iter().zip(args) {
                    self.open(format!("for (uint32_t v{id} = 0; v{id} != {}; v{id}++) {{", value(extent)));
                }
                self.block(&blocks[0]);
                args.iter().for_each(|_| self.close());
            }
            Op::Loop => self.repeat(args, results, &blocks[0], &blocks[1]),
            Op::Launch(_) | Op::Swap(..) | Op::Fetch(_) | Op::Peek(_) => {
                self.host.expect("it is host code")(self, inst)
            }
            op => self.define(results[0], &expression(op, args, results[0].ty)),
        }
    }

    /// The type that an access has in memory.
    fn word_type(&self, inst: &Inst) -> Type {
        match inst.op.memory().and_then(|memory| Buffer::short_words(&self.program.buffers, memory)) {
            Some(1) => Type::U8,
            Some(_) => Type::U16,
            None => inst.access_type(),
        }
    }

    fn is_shared(&self, memory: Memory) -> bool {
        matches!(memory, Memory::Buffer(buffer) if self.shared.contains(&buffer))
    }

    /// The two arguments that address an access: the pointer and the offset in words.
    fn place(&self, inst: &Inst) -> String {
        let (element, word) = (value(inst.args[0]), value(inst.args[1]));
        match (inst.op.memory().expect("it is an access"), inst.constant_word()) {
            // Only an access that is never reached can be out of range, but C compilers would warn of it.
            (Memory::Local(local), Some(word)) if word as usize >= self.function.locals[local.index()].len() => {
                format!("local{}, 0", local.0)
            }
            (Memory::Local(local), _) => format!("local{}, {word}", local.0),
            (Memory::Tile, _) => unreachable!("one thread runs a whole tile, in its own variables"),
            (Memory::Buffer(buffer), Some(0)) => format!("{}, {element}", self.buffers[buffer.index()]),
            (Memory::Buffer(buffer), _) => format!("{}, (size_t){element} + {word}", self.buffers[buffer.index()]),
        }
    }

    fn atomic(&self, inst: &Inst, operands: &str) -> String {
        let Op::Atomic(op, _) = inst.op else { unreachable!("it is an atomic") };
        format!("eddy_{}_{}({}, {operands})", op.name(), suffix(self.word_type(inst)), self.place(inst))
    }

    /// Assigns all registers at once, since the values that a loop carries may exchange places.
    fn assign(&mut self, regs: &[Reg], values: &[Value]) {
        let moves = Vec::from_iter(regs.iter().zip(values).filter(|&(&reg, &from)| from != reg.into()));
        let is_overwritten = |from: &Value| from.reg().is_some_and(|from| regs.contains(&from));
        for (reg, &from) in moves.iter().copied().filter(|(_, from)| is_overwritten(from)) {
            self.line(format!("const {} next{} = {};", c_type(reg.ty), reg.id, value(from)));
        }
        for (reg, from) in moves {
            let from = if is_overwritten(from) { format!("next{}", reg.id) } else { value(*from) };
            self.line(format!("v{} = {from};", reg.id));
        }
    }

    fn label(&mut self) -> Option<u32> {
        self.labels += 1;
        (self.depth >= DEEPEST).then_some(self.labels)
    }

    fn branch(&mut self, condition: String, results: &[Reg], then: &Block, otherwise: &Block) {
        results.iter().for_each(|&reg| self.declare("", reg, ""));
        let label = self.label();
        match label {
            Some(label) => self.line(format!("if (!{condition}) goto else{label};")),
            None => self.open(format!("if ({condition}) {{")),
        }
        self.block(then);
        self.assign(results, &then.yields);
        if let Some(label) = label {
            self.line(format!("goto after{label}; else{label}:;"));
        } else if !otherwise.insts.is_empty() || !results.is_empty() {
            self.depth -= 1;
            self.open("} else {");
        }
        self.block(otherwise);
        self.assign(results, &otherwise.yields);
        match label {
            Some(label) => self.line(format!("after{label}:;")),
            None => self.close(),
        }
    }

    fn repeat(&mut self, initial: &[Value], results: &[Reg], head: &Block, body: &Block) {
        for (&reg, &first) in head.params.iter().zip(initial) {
            self.declare("", reg, &format!(" = {}", value(first)));
        }
        results.iter().for_each(|&reg| self.declare("", reg, ""));
        let label = self.label();
        match label {
            Some(label) => self.line(format!("again{label}:;")),
            None => self.open("for (;;) {"),
        }
        self.block(head);
        self.open(format!("if (!{}) {{", value(head.yields[0])));
        self.assign(results, &head.yields[1..]);
        self.line(label.map_or("break;".into(), |label| format!("goto after{label};")));
        self.close();
        self.block(body);
        self.assign(&head.params, &body.yields);
        match label {
            Some(label) => self.line(format!("goto again{label}; after{label}:;")),
            None => self.close(),
        }
    }
}

/// An expression for the bits of a value, as a `uint32_t`.
pub fn word(x: Value) -> String {
    bits(&value(x), x.ty())
}
