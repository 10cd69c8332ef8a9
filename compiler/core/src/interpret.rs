//! Runs a program's host code: the serial control flow that decides what to launch.

use std::cell::Cell;

use crate::ir::{Block, Const, Inst, Op, Reg, Value, evaluate};
use crate::{Grid, Program, portable};

/// The device, as host code sees it.
pub trait Executor {
    /// Why a launch stops early.
    type Error;

    /// Runs a task. `values` starts with `extents`, one for each axis and none zero, and goes on
    /// with the task's uniform values.
    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Self::Error>;

    /// Runs a task whose extents are in the frame. `values` has their places, but not them.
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

    /// As [`Self::fetch`], or 1 where that would be slow.
    fn peek(&mut self, word: u32) -> Result<u32, Self::Error> {
        self.fetch(word)
    }

    /// Reads a word of the frame, once every task launched so far has finished.
    fn fetch(&mut self, word: u32) -> Result<u32, Self::Error>;

    /// The error for a check that failed in host code.
    fn fault(&mut self, site: u32, values: &[u32]) -> Self::Error;
}

thread_local! {
    /// The last run's `regs` and `words`. A register is set before it is read, so none needs clearing.
    static SPARE: Cell<(Vec<u64>, Vec<u32>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// Runs `program` on the words of its arguments, and gives the words of its result.
pub fn run<E: Executor>(program: &Program, arguments: &[u32], executor: &mut E) -> Result<Vec<u32>, E::Error> {
    let mut erased = Erased { executor, error: None };
    run_erased(program, arguments, &mut erased).map_err(|Stopped| erased.error.expect("an executor has stopped it"))
}

/// An executor has given an error, which its [`Erased`] keeps.
struct Stopped;

/// Hides an executor's type. The interpreter is then compiled in this crate alone, which a debug build can optimise.
struct Erased<'a, E: Executor> {
    executor: &'a mut E,
    error: Option<E::Error>,
}

impl<E: Executor> Erased<'_, E> {
    fn keep(&mut self, error: E::Error) -> Stopped {
        self.error = Some(error);
        Stopped
    }
}

impl<E: Executor> Executor for Erased<'_, E> {
    type Error = Stopped;

    fn launch(&mut self, task: usize, extents: &[u32], values: &[u32]) -> Result<(), Stopped> {
        self.executor.launch(task, extents, values).map_err(|error| self.keep(error))
    }

    fn launch_indirect(&mut self, task: usize, grid: Grid, rank: usize, values: &mut [u32]) -> Result<(), Stopped> {
        self.executor.launch_indirect(task, grid, rank, values).map_err(|error| self.keep(error))
    }

    fn is_deterministic(&self) -> bool {
        self.executor.is_deterministic()
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.executor.swap(a, b);
    }

    fn peek(&mut self, word: u32) -> Result<u32, Stopped> {
        self.executor.peek(word).map_err(|error| self.keep(error))
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Stopped> {
        self.executor.fetch(word).map_err(|error| self.keep(error))
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Stopped {
        let error = self.executor.fault(site, values);
        self.keep(error)
    }
}

fn run_erased(
    program: &Program,
    arguments: &[u32],
    executor: &mut dyn Executor<Error = Stopped>,
) -> Result<Vec<u32>, Stopped> {
    let body = &program.host.body;
    let (mut regs, words) = SPARE.try_with(Cell::take).unwrap_or_default();
    regs.resize(regs.len().max(program.host.regs as usize), 0);
    let mut machine = Machine { program, is_deterministic: executor.is_deterministic(), executor, regs, words };
    for (param, &word) in body.params.iter().zip(arguments) {
        machine.regs[param.index()] = word.into();
    }
    machine.block(body)?;
    machine.read(&body.yields);
    let result = machine.words.clone();
    _ = SPARE.try_with(|spare| spare.set((machine.regs, machine.words)));
    Ok(result)
}

struct Machine<'a> {
    program: &'a Program,
    executor: &'a mut dyn Executor<Error = Stopped>,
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

    fn block(&mut self, block: &Block) -> Result<(), Stopped> {
        block.insts.iter().try_for_each(|inst| self.inst(inst))
    }

    fn inst(&mut self, Inst { op, args, results, blocks }: &Inst) -> Result<(), Stopped> {
        match *op {
            Op::Check(_) if self.holds(args[0]) => {}
            Op::Check(site) => {
                self.read(&args[1..]);
                return Err(self.executor.fault(site, &self.words));
            }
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
            Op::Launch(task) => {
                self.read(args);
                let (task, &crate::Task { rank, grid, .. }) = (task as usize, &self.program.tasks[task as usize]);
                match grid {
                    Some(grid) => self.executor.launch_indirect(task, grid, rank, &mut self.words)?,
                    None if self.words[..rank].contains(&0) => {}
                    None => self.executor.launch(task, &self.words[..rank], &self.words)?,
                }
            }
            Op::Swap(a, b) => self.executor.swap(a.index(), b.index()),
            Op::Peek(word) => self.regs[results[0].index()] = self.executor.peek(word)?.into(),
            Op::Fetch(word) => self.regs[results[0].index()] = self.executor.fetch(word)?.into(),
            op => {
                let mut operands = [Const::from(false); 3];
                operands.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = self.get(arg));
                let evaluate = if self.is_deterministic { portable::evaluate } else { evaluate };
                let result = evaluate(op, results[0].ty, &operands[..args.len()]);
                self.regs[results[0].index()] = result.expect("host code touches no memory").bits;
            }
        }
        Ok(())
    }
}
