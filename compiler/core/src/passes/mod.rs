//! The pipeline from a lowered kernel to a [`Program`]. Each pass is one function in one file.

mod dead;
mod demote;
pub mod differentiate;
mod fuse;
pub mod hoist;
mod layout;
mod legalise;
mod order;
mod pack;
mod predicate;
mod promote;
#[cfg_attr(not(llvm), allow(unused, reason = "only the LLVM backend makes vector code"))]
pub mod simd;
mod spill;
mod split;
#[cfg(test)]
mod tests;
pub mod tiles;
mod unroll;
pub mod workgroups;

use crate::ir::{BufferId, Function, buffer_accesses, rewrite, verify};
use crate::program::Lowered;
use crate::{Buffer, Observer, Options, Program, Role};

/// Runs the whole pipeline, in order. The front end has inlined every call and split every aggregate.
pub fn pipeline(
    Lowered { location, signature, function, mut buffers, sites }: Lowered,
    options: Options,
    observer: Observer,
) -> Program {
    let verified = |pass: &str, function| observed(pass, verified(pass, function), observer);
    let tidy = |pass: &str, function| match options.optimise {
        true => observed(pass, tidy(pass, function), observer),
        false => dead::remove(verified(pass, function)),
    };
    // An optional pass gives `None` if it has nothing to do, since copying the kernel is most of what a pass costs.
    let optional = |pass: &str, run: &dyn Fn(&Function) -> Option<Function>, f| {
        let changed = if options.optimise { run(&f) } else { None };
        observed(pass, changed.map_or(f, |changed| dead::remove(self::verified(pass, changed))), observer)
    };

    let f = differentiate::drop_derivatives(verified("lower", function));
    // Loop counters must be values before their trip counts show, and for the host to run a loop.
    let f = tidy("promote", promote::promote(&f, promote::Indices::Constant));
    // Unrolling makes the indices of small arrays constant, which frees more variables.
    let f = optional("unroll", &unroll::unroll, f);
    let f = if options.optimise { tidy("promote", promote::promote(&f, promote::Indices::Any)) } else { f };
    let f = options.extra_pass.into_iter().fold(f, |f, pass| verified("extra", pass(f)));
    // These four come before `layout`, since they need `locate` to see which iteration owns an element.
    let f = optional("fuse", &|f| fuse::fuse(f, &buffers), f);
    let f = optional("demote", &demote::demote, f);
    let f = order::mark(f);
    // All passes so far have seen a word for each scalar, and so can tell apart the scalars that share a packed word.
    let packings = signature.packings(&buffers);
    let f = pack::pack(&f, &packings).map_or(f, |packed| observed("pack", self::verified("pack", packed), observer));
    for (buffer, packing) in buffers.iter_mut().zip(&packings).filter_map(|(it, packing)| Some((it, packing.as_ref()?)))
    {
        (buffer.element_words, buffer.word_bytes) = (packing.bytes() / packing.word_bytes(), packing.word_bytes());
    }
    let f = tidy("layout", layout::layout(&f, &buffers));

    let mut frame = FrameAllocator { buffer: BufferId(buffers.len() as u32), words: 0 };
    let f = verified("spill", spill::spill(&f, &mut frame).unwrap_or(f));
    // This comes after `spill`, so that a variable which a `par` reduces into counts as being on the device.
    let f = verified("predicate", dead::remove(predicate::predicate(&f).unwrap_or(f)));
    let (host, mut tasks) = split::split(&f, &mut frame);
    buffers.push(Buffer::plain(frame.words.next_multiple_of(2), Role::Frame));
    // Host code is interpreted with Rust's own arithmetic, so only tasks need this.
    for task in &mut tasks {
        task.function = observed("legalise", legalised(&task.function), observer);
        observer.inspect(|observe| observe("workgroups", &workgroups::WorkgroupPlan::of(task, &buffers)));
        for (buffer, accesses) in buffer_accesses(&task.function.body) {
            buffers[buffer.index()].written |= accesses.iter().any(|inst| inst.op.written().is_some());
        }
    }
    Program { location, signature, host: verified("split", dead::remove(host)), tasks, buffers, sites }
}

pub(crate) fn legalised(function: &Function) -> Function {
    verified("legalise", dead::remove(legalise::legalise(function)))
}

/// Baseline WebGPU binds eight buffers to a task, and the frame and the fault records may take two.
const BUFFERS_BESIDE_FRAME: usize = 6;

/// Gives out the words of the *frame*: the buffer that carries values from one task to later ones and to the host.
struct FrameAllocator {
    buffer: BufferId,
    words: u32,
}

impl FrameAllocator {
    /// Reserves `words` words, and gives the first. A run of several starts at an even word, as a GPU's 64-bit atomics
    /// need.
    fn reserve(&mut self, words: u32) -> u32 {
        self.words = self.words.next_multiple_of(words.clamp(1, 2)) + words;
        self.words - words
    }
}

/// Simplifies what `pass` has made. Removing dead code leaves branches small enough to become selects, and that leaves
/// more dead code.
pub(crate) fn tidy(pass: &str, function: Function) -> Function {
    let function = dead::remove(verified(pass, function));
    verified("simplify", dead::remove(rewrite(&function, ())))
}

fn observed(pass: &str, function: Function, observer: Observer) -> Function {
    if let Some(observe) = observer {
        observe(pass, &function);
    }
    function
}

fn verified(pass: &str, function: Function) -> Function {
    if cfg!(debug_assertions)
        && let Err(problem) = verify(&function)
    {
        panic!("the `{pass}` pass made invalid IR: {problem}\n{function}");
    }
    function
}
