//! A compiled kernel, before any backend has seen it.

use std::fmt;

use crate::ir::{BufferId, Function, Order};
use crate::{Grid, Layout, Location, Site};

/// Host code that launches tasks on a device.
#[derive(Debug)]
pub struct Program {
    /// Where the kernel is declared.
    pub location: Location,
    /// Takes the words of the kernel's arguments and two of a random key, and yields those of its result.
    pub host: Function,
    /// What `launch` instructions refer to.
    pub tasks: Vec<Task>,
    /// The kernel's fields and `Global`s in argument order, the other buffers that it needs, and last its frame.
    pub buffers: Vec<Buffer>,
    /// What `check` instructions refer to.
    pub sites: Vec<Site>,
}

impl Program {
    /// The number of buffers that are arguments.
    pub fn arguments(&self) -> usize {
        self.buffers.partition_point(|buffer| buffer.role == Role::Argument)
    }

    /// The buffer that carries values from one task to the next. Its one element is all of it.
    pub fn frame(&self) -> BufferId {
        BufferId(self.buffers.len() as u32 - 1)
    }

    /// The size of the frame in words.
    pub fn frame_words(&self) -> u32 {
        self.buffers[self.frame().index()].element_words
    }
}

/// One parallel loop, or one stretch of serial code, that runs on the device.
#[derive(Clone, Debug, Hash)]
pub struct Task {
    /// The number of axes of the loop. Serial code has none, and runs once.
    pub rank: usize,
    /// Where its extents are, if only the device knows them.
    pub grid: Option<Grid>,
    /// One iteration. It takes an index for each axis, then values that the host supplies.
    pub function: Function,
    /// What the order of its iterations can change.
    pub order: Order,
}

impl Task {
    pub(crate) fn new(rank: usize, function: Function) -> Self {
        Self { rank, grid: None, function, order: Order::FREE }
    }
}

/// Device memory that a kernel can reach.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Buffer {
    /// The size of one element.
    pub element_words: u32,
    /// Whether any task changes it.
    pub written: bool,
    /// How its elements lie.
    pub layout: Layout,
    /// What it is for.
    pub role: Role,
}

impl Buffer {
    pub(crate) fn plain(element_words: u32, role: Role) -> Self {
        Self { element_words, written: role == Role::Frame, layout: Layout::PLAIN, role }
    }
}

/// What a buffer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A field, a `Global` or a sparse field's tree.
    Argument,
    /// What `println!` writes.
    Log,
    /// Where a loop over a sparse field lists its blocks. It must have room for those of any argument.
    Listing,
    /// What outlives a task.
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
