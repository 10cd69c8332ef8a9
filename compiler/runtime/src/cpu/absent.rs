//! What stands for the CPU backend in a build that has none.

use std::fmt;

use crate::Error;
use crate::kernel::Compiled;
use crate::launch::Call;

pub enum Cpu {}

pub type MachineCode = ();
pub type Copies = ();

impl Cpu {
    pub fn new(_lanes: Option<u32>, _threads: Option<usize>) -> Result<Self, String> {
        Err("this build has none; turn on Eddy's `llvm` feature, on an x86-64 or arm64 processor".into())
    }

    pub fn deterministic(self) -> Self {
        self
    }

    pub fn ordered_loops(&self) -> Option<u64> {
        match *self {}
    }

    pub fn prepare(&self, _: &Compiled) -> Result<(), Error> {
        match *self {}
    }

    pub fn launch(&self, _: Call) -> Result<Vec<u32>, Error> {
        match *self {}
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        match *self {}
    }
}
