//! A program as engines take it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use eddy_compiler::{Options, Program};

use crate::files::Dump;
use crate::{Error, Fault, Location};

/// A kernel's program, with what engines need to generate its code. It lives as long as the process.
#[non_exhaustive]
pub struct Compiled {
    /// A number that is unique in this process.
    pub number: u32,
    /// The kernel's name.
    pub name: &'static str,
    /// What to run.
    pub program: Program,
    /// Whether the program draws random numbers.
    pub draws: bool,
    /// How the program was compiled.
    pub options: Options,
    /// Whether its machine code goes through the disk cache.
    pub is_cached: bool,
    pub(crate) dump: Option<Dump>,
}

impl Compiled {
    /// Wraps a program. If there is a `dump`, engines write the code that they generate into it.
    pub fn new(name: &'static str, program: Program, options: Options, is_cached: bool, dump: Option<Dump>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self { number: COUNT.fetch_add(1, Relaxed), name, draws: program.draws(), program, options, is_cached, dump }
    }

    /// Makes the error for a failed check, from the index of the check's site and the words of the values in its
    /// message.
    pub fn fault(&self, site: u32, values: &[u32]) -> Error {
        let site = &self.program.sites[site as usize];
        Fault { kernel: self.name, location: Location::of(&site.location), message: site.message(values) }.into()
    }

    pub(crate) fn out_of_memory(&self) -> Error {
        Error::Limit(format!("memory ran out in kernel `{}`", self.name))
    }

    /// A fault that belongs to no line, and so has the location of the whole kernel.
    pub fn fault_anywhere(&self, message: String) -> Fault {
        Fault { kernel: self.name, location: Location::of(&self.program.location), message }
    }
}
