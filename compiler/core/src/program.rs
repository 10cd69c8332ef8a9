//! A compiled kernel, before any backend has seen it.

use std::fmt;

use crate::front::{Form, Ty};
use crate::ir::{BufferId, Function, Order, Reg};
use crate::{Grid, Layout, Location, Site};

/// Host code that launches tasks on a device.
#[derive(Debug)]
pub struct Program {
    /// Where the kernel is declared.
    pub location: Location,
    /// What it takes and gives.
    pub signature: Signature,
    /// Takes the words of the kernel's arguments and two of a random key, and yields those of its result.
    pub host: Function,
    /// What `launch` instructions refer to.
    pub tasks: Vec<Task>,
    /// The kernel's fields and `Global`s in argument order, the other buffers that it needs, and last its frame.
    pub buffers: Vec<Buffer>,
    /// What `check` instructions refer to.
    pub sites: Vec<Site>,
}

/// A kernel's types.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The parameters that its body uses, and then one for each `host!`.
    pub params: Vec<(String, Ty)>,
    /// Plain data.
    pub result: Ty,
}

impl Program {
    /// The arguments that it writes. Writing a sparse field's tree counts for its cells too.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        (0..self.arguments()).filter(|&index| {
            self.buffers[index].written || self.buffers[index].layout.tree.is_some() && self.buffers[index + 1].written
        })
    }

    /// A path such as `fluid.grid` for each buffer that is an argument.
    pub fn argument_names(&self) -> Vec<String> {
        fn paths(path: String, ty: &Ty) -> Vec<String> {
            let members = match (ty.referent().as_field(), ty.referent().form()) {
                (Some(_), _) => return vec![path],
                (_, Form::Members(members)) => members,
                (_, Form::Array(element, length)) => (0..length).map(|index| (index.to_string(), element)).collect(),
                _ => Vec::new(),
            };
            members.into_iter().flat_map(|(name, ty)| paths(format!("{path}.{name}"), ty)).collect()
        }
        let mut names = Vec::new();
        for path in self.signature.params.iter().flat_map(|(name, ty)| paths(name.clone(), ty)) {
            let tree = self.buffers[names.len()].layout.tree.map(|_| format!("{path}.tree"));
            names.extend([path].into_iter().chain(tree));
        }
        names
    }

    /// The parameters of the host code that hold the random key.
    pub fn key(&self) -> impl Iterator<Item = Reg> {
        self.host.body.params.iter().rev().take(2).copied()
    }

    /// Whether it reads its random key.
    pub fn draws(&self) -> bool {
        let uses = self.host.use_counts();
        self.key().any(|key| uses[key.index()] > 0)
    }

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
