//! A compiled kernel, before any backend has seen it.

use std::fmt;

use crate::Location;
use crate::ir::{BufferId, Const, Function, Type};

/// Host code that launches tasks on a device.
#[derive(Debug)]
pub struct Program {
    /// Where the kernel is declared.
    pub location: Location,
    /// Takes the words of the kernel's arguments, and yields those of its result.
    pub host: Function,
    /// What `launch` instructions refer to.
    pub tasks: Vec<Task>,
    /// The kernel's fields and `Global`s in argument order, and last its frame.
    pub buffers: Vec<Buffer>,
    /// What `check` instructions refer to.
    pub sites: Vec<Site>,
}

impl Program {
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
#[derive(Debug)]
pub struct Task {
    /// The number of axes of the loop. Serial code has none, and runs once.
    pub rank: usize,
    /// One iteration. It takes an index for each axis, then values that the host supplies.
    pub function: Function,
}

/// Device memory that a kernel can reach.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The size of one element.
    pub element_words: u32,
    /// Whether any task changes it.
    pub written: bool,
}

/// A place where a kernel can fault.
#[derive(Clone, Debug)]
pub struct Site {
    /// The user's code that would panic.
    pub location: Location,
    /// The pieces of the message, between which the values go.
    pub text: Vec<String>,
    /// The types of the values.
    pub types: Vec<Type>,
}

impl Site {
    /// The most words of values that a fault carries.
    pub const MAX_VALUES: usize = 8;

    /// The message, given the bits of the values.
    pub fn message(&self, values: &[u32]) -> String {
        let mut words = values.iter().copied();
        let values = self.types.iter().map(|&ty| Const::from_words(ty, &mut words).plain());
        let values = values.chain(std::iter::repeat(String::new()));
        self.text.iter().zip(values).map(|(text, value)| text.clone() + &value).collect()
    }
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
