//! Runs a program's host code: the serial control flow that decides what to launch. The same interpreter runs the tasks of
//! a program that has neither machine code nor a Rust body, which is a derivative on the native backend.

use std::cell::Cell;

use crate::ir::{Atomic, Block, Const, Inst, Memory, Op, Reg, Type, Value, evaluate, portable};
use crate::{Grid, Program, Task};

/// The device, as host code sees it.
pub trait Executor {
    /// Why a launch stops early.
    type Error;

    /// Runs a task. `values` starts with `extents`, one for each axis and none zero, and goes on
    /// with the task's uniform values.
    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Self::Error>;

    /// Runs a task whose extents are in the frame. `values` starts with a placeholder for each extent.
    fn launch_indirect(&mut self, task: usize, grid: Grid, rank: usize, values: &mut [u32]) -> Result<(), Self::Error> {
        for (word, extent) in (grid.0..).zip(&mut values[..rank]) {
            *extent = self.fetch(word)?;
        }
        if values[..rank].contains(&0) { Ok(()) } else { self.launch(task, &values[..rank], values) }
    }

    /// Whether host code must give the same bits on every machine.
    fn is_deterministic(&self) -> bool {
        false
    }

    /// Exchanges two buffers.
    fn swap(&mut self, a: usize, b: usize);

    /// Does what [`Self::fetch`] does, or gives 1 if waiting for the device would be slow.
    fn peek(&mut self, word: u32) -> Result<u32, Self::Error> {
        self.fetch(word)
    }

    /// Reads a word of the frame, once every task launched so far has finished.
    fn fetch(&mut self, word: u32) -> Result<u32, Self::Error>;

    /// The error for a check that failed in host code.
    fn fault(&mut self, site: u32, values: &[u32]) -> Self::Error;
}

thread_local! {
    /// The `regs` and `words` of this thread's last run, kept so that a launch need not allocate. A register is set
    /// before it is read, so none needs clearing.
    static SPARE: Cell<(Vec<u64>, Vec<u32>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// Runs `program` on the words of its arguments, and gives the words of its result.
pub fn run<E: Executor>(program: &Program, arguments: &[u32], executor: &mut E) -> Result<Vec<u32>, E::Error> {
    let (mut error, is_deterministic) = (None, executor.is_deterministic());
    let mut device = |op, words: &mut [u32]| execute(program, executor, op, words).map_err(|it| error = Some(it));
    interpret(program, arguments, is_deterministic, &mut device).map_err(|()| error.expect("the executor has failed"))
}

/// Gives the executor an instruction that needs it, with the words of its operands. One with no result gives 0.
fn execute<E: Executor>(program: &Program, executor: &mut E, op: Op, words: &mut [u32]) -> Result<u32, E::Error> {
    match op {
        Op::Check(site) => return Err(executor.fault(site, &words[1..])),
        Op::Peek(word) => return executor.peek(word),
        Op::Fetch(word) => return executor.fetch(word),
        Op::Swap(a, b) => executor.swap(a.index(), b.index()),
        Op::Launch(task) => match program.tasks[task as usize] {
            Task { rank, grid: Some(grid), .. } => executor.launch_indirect(task as usize, grid, rank, words)?,
            Task { rank, .. } if words[..rank].contains(&0) => {}
            Task { rank, .. } => executor.launch(task as usize, &words[..rank], words)?,
        },
        _ => unreachable!("`{op}` is not in host code"),
    }
    Ok(0)
}

/// [`execute`], with the executor's type and its error hidden. The interpreter is then not generic, and so is compiled
/// in this crate, which a debug build can optimise.
type Device<'a> = &'a mut dyn FnMut(Op, &mut [u32]) -> Result<u32, ()>;

fn interpret(program: &Program, arguments: &[u32], is_deterministic: bool, device: Device) -> Result<Vec<u32>, ()> {
    let body = &program.host.body;
    let (mut regs, words) = SPARE.try_with(Cell::take).unwrap_or_default();
    regs.resize(regs.len().max(program.host.regs as usize), 0);
    let mut machine = Machine { device, is_deterministic, regs, words };
    for (param, &word) in body.params.iter().zip(arguments) {
        machine.regs[param.index()] = word.into();
    }
    machine.block(body)?;
    machine.read(&body.yields);
    let result = machine.words.clone();
    _ = SPARE.try_with(|spare| spare.set((machine.regs, machine.words)));
    Ok(result)
}

/// Runs the iterations of a task in order. `values` is as for [`Executor::launch`]. `access` reads the word of a buffer at
/// an address, after it has written a new one if it is given one. An error has the site and the values of a failed check.
pub fn run_task(
    Task { rank, function, .. }: &Task,
    values: &[u32],
    access: &mut dyn FnMut(usize, u32, Option<u32>) -> u32,
) -> Result<(), (u32, Vec<u32>)> {
    let (mut locals, mut fault) = (Vec::from_iter(function.locals.iter().map(|words| vec![0; words.len()])), None);
    let mut device = |op: Op, words: &mut [u32]| {
        match (op, op.touched(), &*words) {
            (_, Some(Memory::Buffer(buffer)), &[element, word, ref new @ ..]) => {
                return Ok(access(buffer.index(), element.wrapping_add(word), new.first().copied()));
            }
            (_, Some(Memory::Local(local)), []) => locals[local.index()].fill(0),
            (_, Some(Memory::Local(local)), &[_, word]) => return Ok(locals[local.index()][word as usize]),
            (_, Some(Memory::Local(local)), &[_, word, new]) => locals[local.index()][word as usize] = new,
            (Op::Check(site), ..) => fault = Some((site, words[1..].to_vec())),
            _ => unreachable!("`{op}` is not in a task"),
        }
        if fault.is_some() { Err(()) } else { Ok(0) }
    };
    let regs = vec![0; function.regs as usize];
    let mut machine = Machine { device: &mut device, is_deterministic: false, regs, words: Vec::new() };
    function.body.params.iter().zip(values).for_each(|(param, &word)| machine.regs[param.index()] = word.into());
    machine.iterate(&function.body, &values[..*rank], 0).map_err(|()| fault.expect("only a check fails"))
}

/// The interpreter's state during one launch.
struct Machine<'a> {
    device: Device<'a>,
    is_deterministic: bool,
    regs: Vec<u64>,
    /// The values last passed to `read`.
    words: Vec<u32>,
}

impl Machine<'_> {
    fn get(&self, value: Value) -> Const {
        match value {
            Value::Reg(reg) => Const::wrapping(reg.ty, self.regs[reg.index()]),
            Value::Const(constant) => constant,
        }
    }

    fn holds(&self, condition: Value) -> bool {
        self.get(condition).bits != 0
    }

    fn read(&mut self, values: &[Value]) {
        self.words.clear();
        for &value in values {
            self.words.push(self.get(value).word());
        }
    }

    fn assign(&mut self, regs: &[Reg], values: &[Value]) {
        self.read(values);
        for (reg, &word) in regs.iter().zip(&self.words) {
            self.regs[reg.index()] = word.into();
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), ()> {
        block.insts.iter().try_for_each(|inst| self.inst(inst))
    }

    /// Runs the block of a `par` for all the indices from `axis` on.
    fn iterate(&mut self, block: &Block, extents: &[u32], axis: usize) -> Result<(), ()> {
        let Some(&extent) = extents.get(axis) else { return self.block(block) };
        (0..extent).try_for_each(|index| {
            self.regs[block.params[axis].index()] = index.into();
            self.iterate(block, extents, axis + 1)
        })
    }

    /// Does an atomic as loads and stores, and gives the old value.
    fn atomic(&mut self, op: Atomic, memory: Memory, args: &[Value], ty: Type) -> Result<Const, ()> {
        let [element, first] = [0, 1].map(|index| self.get(args[index]).word());
        let (words, operand) = (first..first + ty.size(), self.get(args[2]));
        let old: Result<Vec<u32>, ()> =
            words.clone().map(|at| (self.device)(Op::Load(memory), &mut [element, at])).collect();
        let old = Const::from_words(ty, &mut old?.into_iter());
        let new = match (op.binary(), args.get(3)) {
            (Some(op), _) => evaluate(Op::Binary(op), ty, &[old, operand]).expect("the verifier has passed it"),
            (None, Some(&expected)) if self.get(expected) != old => old,
            (None, _) => operand,
        };
        for (at, shift) in words.zip([0, 32]) {
            (self.device)(Op::Store(memory), &mut [element, at, (new.bits >> shift) as u32])?;
        }
        Ok(old)
    }

    fn inst(&mut self, Inst { op, args, results, blocks, .. }: &Inst) -> Result<(), ()> {
        match *op {
            Op::Check(_) if self.holds(args[0]) => {}
            Op::If => {
                let taken = &blocks[usize::from(!self.holds(args[0]))];
                self.block(taken)?;
                self.assign(results, &taken.yields);
            }
            Op::Loop => {
                let (head, body) = (&blocks[0], &blocks[1]);
                self.assign(&head.params, args);
                self.block(head)?;
                while self.holds(head.yields[0]) {
                    self.block(body)?;
                    self.assign(&head.params, &body.yields);
                    self.block(head)?;
                }
                self.assign(results, &head.yields[1..]);
            }
            Op::InnerPar => {
                self.read(args);
                self.iterate(&blocks[0], &self.words.clone(), 0)?;
            }
            Op::Atomic(op, memory) => {
                let old = self.atomic(op, memory, args, args[2].ty())?;
                results.iter().for_each(|result| self.regs[result.index()] = old.bits);
            }
            op if !op.is_pure() => {
                self.read(args);
                let word = (self.device)(op, &mut self.words)?;
                results.iter().for_each(|result| self.regs[result.index()] = word.into());
            }
            op => {
                let mut operands = [Const::from(false); 3];
                operands.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = self.get(arg));
                let evaluate = if self.is_deterministic { portable::evaluate } else { evaluate };
                let result = evaluate(op, results[0].ty, &operands[..args.len()]);
                self.regs[results[0].index()] = result.expect("the pipeline has laid out all fields").bits;
            }
        }
        Ok(())
    }
}
