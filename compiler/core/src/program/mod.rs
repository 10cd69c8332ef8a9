//! A compiled kernel, before any backend has seen it.
//!
//! A [`Program`] is plain data that can be saved and loaded. The front end and the passes make one, and the backends
//! run one. This module must not know of syntax or of the kernel language's types.

mod bytes;
mod location;
pub(crate) mod packing;
mod signature;
mod site;

use std::fmt;

pub use bytes::{FINGERPRINT, LoadError};
pub use location::Location;
pub use packing::{Bits, Packing};
use serde::{Deserialize, Serialize};
pub use signature::{DataType, Signature, Structure};
pub(crate) use site::{Format, Hole, Shown};
pub use site::{Site, log};

use crate::ir::{BufferId, Function, Inst, Memory, Order, Reg, buffer_accesses};
use crate::{Grid, Layout};

/// What the front end gives to the passes: a whole kernel as one function, which takes the words of its arguments.
/// The other members are as in a [`Program`], but there is no frame among the buffers yet.
pub(crate) struct Lowered {
    pub location: Location,
    pub signature: Signature,
    pub function: Function,
    pub buffers: Vec<Buffer>,
    pub sites: Vec<Site>,
}

impl Lowered {
    /// The number of buffers that are arguments.
    pub fn arguments(&self) -> usize {
        arguments(&self.buffers)
    }
}

fn arguments(buffers: &[Buffer]) -> usize {
    buffers.partition_point(|buffer| buffer.role == Role::Argument)
}

/// A kernel as host code, and the tasks that the host code launches on a device.
#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    /// Where the kernel is declared.
    pub location: Location,
    /// What the kernel takes and returns.
    pub signature: Signature,
    /// The host code. It takes the words of the arguments and two words of a random key, and yields the result's words.
    pub host: Function,
    /// The tasks that `launch` instructions refer to.
    pub tasks: Vec<Task>,
    /// The kernel's fields and `Global`s in argument order, then the other buffers that it needs, and last its frame.
    pub buffers: Vec<Buffer>,
    /// The messages that `check` instructions and the records of `println!` refer to.
    pub sites: Vec<Site>,
}

impl Program {
    /// The indices of the argument buffers that the kernel writes. A write to a sparse field's tree counts as a write
    /// to its cells too.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        (0..self.arguments()).filter(|&index| {
            self.buffers[index].written || self.buffers[index].layout.tree.is_some() && self.buffers[index + 1].written
        })
    }

    /// The indices of the buffers that a task reads, and that the kernel does not write.
    pub fn only_read(&self) -> impl Iterator<Item = usize> {
        let mut is_touched = vec![false; self.buffers.len()];
        for task in &self.tasks {
            buffer_accesses(&task.function.body).keys().for_each(|buffer| is_touched[buffer.index()] = true);
        }
        (0..self.buffers.len()).filter(move |&index| is_touched[index] && !self.buffers[index].written)
    }

    /// A path such as `fluid.grid` for each buffer that is an argument.
    pub fn argument_names(&self) -> Vec<String> {
        self.signature.fields(&self.buffers).into_iter().map(|(path, _)| path).collect()
    }

    /// The parameters of the host code that hold the random key.
    pub fn key(&self) -> impl Iterator<Item = Reg> {
        self.host.body.params.iter().rev().take(2).copied()
    }

    /// Whether the kernel draws random numbers, which it does if it reads the key.
    pub fn draws(&self) -> bool {
        let uses = self.host.use_counts();
        self.key().any(|key| uses[key.index()] > 0)
    }

    /// A program with only the task of this index, and no host code. It has all that a code generator needs for that task.
    pub fn only_task(&self, index: usize) -> Self {
        let (location, signature, buffers) = (self.location.clone(), self.signature.clone(), self.buffers.clone());
        let tasks = vec![self.tasks[index].clone()];
        Self { location, signature, host: Function::default(), tasks, buffers, sites: Vec::new() }
    }

    /// The number of buffers that are arguments.
    pub fn arguments(&self) -> usize {
        arguments(&self.buffers)
    }

    /// The buffer that carries values from one task to the next. The whole buffer is one element.
    pub fn frame(&self) -> BufferId {
        BufferId(self.buffers.len() as u32 - 1)
    }

    /// The size of the frame in words.
    pub fn frame_words(&self) -> u32 {
        self.buffers[self.frame().index()].element_words
    }
}

/// One parallel loop, or one stretch of serial code, that runs on the device.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Task {
    /// The number of axes of the loop. Serial code has none, and runs once.
    pub rank: usize,
    /// Where in the frame the loop's extents are, if only the device knows them.
    pub grid: Option<Grid>,
    /// The code of one iteration. It takes an index for each axis, and then values that the host supplies.
    pub function: Function,
    /// How much the order of the iterations can affect the result.
    pub order: Order,
}

impl Task {
    pub(crate) fn new(rank: usize, function: Function) -> Self {
        Self { rank, grid: None, function, order: Order::FREE }
    }

    /// Whether its iterations are tiles, which have `par` loops inside.
    pub fn is_tiled(&self) -> bool {
        self.function.body.any(&Inst::is_inner_par)
    }
}

/// Device memory that a kernel can reach.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Buffer {
    /// The size of one element in words.
    pub element_words: u32,
    /// The size of a word, which is 4 unless the elements are [packed](crate::Packing) into short words.
    pub word_bytes: u32,
    /// Whether any task writes the buffer.
    pub written: bool,
    /// How the elements are arranged in memory.
    pub layout: Layout,
    /// What the buffer is for.
    pub role: Role,
}

impl Buffer {
    pub(crate) fn plain(element_words: u32, role: Role) -> Self {
        Self { element_words, word_bytes: 4, written: role == Role::Frame, layout: Layout::PLAIN, role }
    }

    /// The size of the words of `memory`, if it is one of `buffers` and they are short.
    pub(crate) fn short_words(buffers: &[Self], memory: Memory) -> Option<u32> {
        let Memory::Buffer(buffer) = memory else { return None };
        buffers.get(buffer.index()).map(|buffer| buffer.word_bytes).filter(|&bytes| bytes < 4)
    }
}

/// What a buffer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// A field, a `Global` or a sparse field's tree.
    Argument,
    /// The records that `println!` writes.
    Log,
    /// The list of active blocks that a loop over a sparse field makes. It must have room for any argument's blocks.
    Listing,
    /// The values that outlive a task.
    Frame,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "host {}", self.host)?;
        for (index, task) in self.tasks.iter().enumerate() {
            write!(f, "task {index} of rank {} {}", task.rank, task.function)?;
        }
        Ok(())
    }
}
