//! Runs a whole program with the compiler's interpreter, on buffers in main memory. It is slow, and serves the programs
//! that have neither machine code nor a Rust body.

use eddy_compiler::interpret::{self, Executor};

use crate::engine::Locked;
use crate::{Call, Compiled, Error, HostMemory};

/// Does what [`Engine::launch`](crate::Engine::launch) does.
pub fn launch(Call { kernel, words, buffers, order, .. }: Call) -> Result<Vec<u32>, Error> {
    let frame = HostMemory::zeroed(kernel.program.frame_words() as usize);
    let mut frame = frame.ok_or_else(|| kernel.out_of_memory())?;
    let buffers = Locked::all(&kernel.program, buffers).chain([Locked::Frame(&mut frame)]).collect();
    interpret::run(&kernel.program, words, &mut Interpreter { kernel, buffers, order })
}

struct Interpreter<'a> {
    kernel: &'a Compiled,
    buffers: Vec<Locked<'a>>,
    order: &'a mut [usize],
}

impl Interpreter<'_> {
    /// Reads a word, after it has written `new` there. An address counts short words, if the buffer has those.
    fn access(&mut self, buffer: usize, address: u32, new: Option<u32>) -> u32 {
        let size = self.kernel.program.buffers[buffer].word_bytes as usize;
        let (bytes, mut word) = (address as usize * size..(address as usize + 1) * size, [0; 4]);
        if let Some(new) = new {
            let words = self.buffers[buffer].written().words_mut();
            bytemuck::cast_slice_mut(words)[bytes.clone()].copy_from_slice(&new.to_le_bytes()[..size]);
        }
        word[..size].copy_from_slice(&bytemuck::cast_slice(self.buffers[buffer].words())[bytes]);
        u32::from_le_bytes(word)
    }
}

impl Executor for Interpreter<'_> {
    type Error = Error;

    fn launch(&mut self, task: usize, _: &[u32], values: &[u32]) -> Result<(), Error> {
        let kernel = self.kernel;
        interpret::run_task(&kernel.program.tasks[task], values, &mut |buffer, at, new| self.access(buffer, at, new))
            .map_err(|(site, values)| kernel.fault(site, &values))
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.buffers.swap(a, b);
        self.order.swap(a, b);
    }

    fn fetch(&mut self, word: u32) -> Result<u32, Error> {
        Ok(self.access(self.kernel.program.frame().index(), word, None))
    }

    fn fault(&mut self, site: u32, values: &[u32]) -> Error {
        self.kernel.fault(site, values)
    }
}
